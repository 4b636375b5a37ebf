"""One frozen section a stage. The defaults are the `paper` design; docs/design.md lists every field."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field

from fixedvq.design.formats import Overflow, Rounding

MAX_COMPONENTS = 512
MAX_DIMENSIONS = 64
MAX_TRAINING_FRAMES = 4_000_000  # eleven hours of speech at 10 ms
MEL_FLOOR_LOG2 = -6  # of a filter's power, in squared sample steps: under the rounding noise of 16-bit audio
PACKED_BITS = 15  # magnitude bits of the packed FFT's data
LONG_BITS = 30  # and of the long FFT's
MOST_RADIX = 80  # of the first stage of an FFT whose size is no power of two; its cost grows as the square
GRID_AXES = 4  # that one-pass VQ divides into cells, at most
SPREAD_FRAMES = 512  # or up to twice as many, from which it chooses them
NARROWEST_CELL = 1 / 15  # of a standard deviation, so that an axis has under 128 cells
FLOOR_RISE_S, FLOOR_FALL_S = 0.04, 0.5  # time constants of the level that the filters' floor follows
LEVEL_SPAN_S = 0.01  # a period of the buzz of 50 Hz mains, whose level would swing over any less
STRAY_S = 0.25  # less talk than this is a click, and no attempt
BRIEF_GAP_S = 0.4  # a gap in speech that still counts as talk
FAINT_DB = 15.0  # sound this far under an attempt's talk is part of a pause
MEMORY_S = 10.0  # of quiet, after which a talker's level and an undecided attempt are forgotten
TALK_LEVEL_S = 0.7  # the most that the level of talk is averaged over

BackgroundTrainer = Literal["kmeans", "lbg", "em", "onepass"]
Trainer = Literal[BackgroundTrainer, "map", "segmental"]
WindowShape = Literal["hamming", "hann", "povey", "blackman", "rectangular"]
WINDOWS: dict[WindowShape, Callable[[int], NDArray[Any]]] = {
    "hamming": np.hamming,
    "hann": np.hanning,
    "povey": lambda length: np.hanning(length) ** 0.85,
    "blackman": np.blackman,
    "rectangular": np.ones,
}


@dataclass(frozen=True)
class Steps:
    """The values of a field that `optimize` tries, in rising order.

    They end before decisions fail in ways that a corpus of speech does not show. Past a hop of 40 ms, for example,
    loops of a syllable are taken for speech.
    """

    values: tuple[float, ...]
    word_length: bool = False  # or a table's size; the other fields are a design's structure


def _between(default: float | None, low: float, high: float, description: str, steps: tuple[float, ...] = ()) -> Any:
    return _searched(Field(default, ge=low, le=high, description=description), Steps(steps))


def _bits(default: int | None, low: int, high: int, description: str, steps: tuple[int, ...]) -> Any:
    return _searched(Field(default, ge=low, le=high, description=description), Steps(steps, word_length=True))


def _choice(default: object, description: str, steps: tuple[float, ...] = ()) -> Any:
    return _searched(Field(default, description=description), Steps(steps))


def _searched(field: Any, steps: Steps) -> Any:
    field.metadata.append(steps)
    return field


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)


class Frontend(Section):
    """From samples to the log of each mel filter's power."""

    sample_rate: int = _between(16000, 4000, 48000, "samples a second")
    window_ms: float = _between(
        20.0, 4, 512, "frame length; an even number of samples, unless `fft` is `long`", (12.0, 16.0, 20.0, 32.0)
    )
    hop_ms: float = _between(
        10.0, 1, 200, "time between frames; it may exceed the window", (10.0, 12.5, 16.0, 20.0, 25.0, 32.0, 40.0)
    )
    fft_size: int | None = _between(
        None, 64, 2048, "a power of two, unless `long`; unset: the least that holds a window"
    )
    fft: Literal["wide", "packed", "long"] = _choice(
        "wide", "its data: `fft_bits`, 16-bit pairs for DSP cores, or 31 bits"
    )
    preemphasis: float = _between(31 / 32, 0, 1, "coefficient; the integers round it to 1/32, or `long` to 1/8192")
    emphasis_in_frame: bool = _choice(False, "as Kaldi does: each frame alone, after its mean is removed")
    remove_dc: bool = _choice(True, "subtract each frame's mean")
    window_shape: WindowShape = _choice("hamming", "`povey` is Kaldi's: Hann's to the power of 0.85")
    periodic: bool = _choice(False, "as librosa's windows are: a symmetric one of one more sample, less its last")
    taper_ms: float | None = _between(None, 2, 512, "a shorter window, centred in the frame; unset: the whole frame")
    mel_scale: Literal["htk", "kaldi", "slaney"] = _choice("htk", "`kaldi` is `htk` with sides straight in mels")
    filters: int = _between(24, 4, 128, "triangular mel filters", (20, 24, 32))
    low_hz: float = _between(20.0, 0, 24000, "lower edge of the first filter")
    high_hz: float | None = _between(None, 100, 24000, "upper edge of the last filter; unset: 95% of half the rate")
    window_bits: int = _bits(12, 2, 14, "fraction bits of the window", (3, 4, 6, 8, 10, 12))
    fft_bits: int = _bits(
        20, 12, 22, "`wide`: magnitude bits of the FFT's data, under one exponent a frame", (12, 14, 16, 18, 20)
    )
    twiddle_bits: int = _bits(12, 3, 14, "fraction bits of the twiddles", (4, 6, 8, 10, 12))
    spectrum_bits: int = _bits(16, 8, 16, "`wide`: magnitude bits of a bin before it is squared", (8, 10, 12, 14, 16))
    mel_bits: int | None = _bits(
        None, 3, 12, "fraction bits of the filter weights; unset: the most that fit", (3, 4, 6, 8)
    )
    log_table_bits: int = _bits(5, 1, 8, "the log table has 2^n + 1 entries, interpolated", (1, 2, 3, 5))
    log_bits: int = _bits(16, 6, 16, "word length of a log power, 6 bits of it whole", (6, 8, 10, 12, 16))
    rounding: Rounding = _choice(Rounding.NEAREST, "before a bin is squared, and after the log")
    fft_rounding: Rounding = _choice(Rounding.FLOOR, "after the window and each twiddle")

    @property
    def window(self) -> int:
        step = 1 if self.long else 2
        return step * round(self.window_ms * self.sample_rate / (1000 * step))

    @property
    def taper(self) -> int:
        return round(self.taper_ms * self.sample_rate / 1000) if self.taper_ms else self.window

    @property
    def window_weights(self) -> NDArray[np.float64]:
        weights, spare = WINDOWS[self.window_shape](self.taper + self.periodic), self.window - self.taper
        return np.pad(weights[: self.taper], (spare // 2, spare - spare // 2))

    @property
    def level_span(self) -> range:
        """The samples that give a level without the FFT: the middle half of the window or more, in whole eights."""
        wanted = max(self.window / 2, LEVEL_SPAN_S * self.sample_rate)
        eights = min(math.ceil(wanted / 8), self.window // 8 - 1)
        first = max(1, (self.window // 8 - eights) // 2)
        return range(8 * first, 8 * (first + eights))

    @property
    def hop(self) -> int:
        return round(self.hop_ms * self.sample_rate / 1000)

    @property
    def points(self) -> int:
        return self.fft_size or max(64, 1 << (self.window - 1).bit_length())

    @property
    def mixed_radix(self) -> int:
        """The FFT's size without its factors of four, or 0 if it is a power of two."""
        twos = self.points & -self.points
        return 0 if twos == self.points else self.points // 4 ** ((twos.bit_length() - 1) // 2)

    @property
    def packed(self) -> bool:
        return self.fft == "packed"

    @property
    def long(self) -> bool:
        return self.fft == "long"

    @property
    def table_bits(self) -> tuple[int, int]:
        """Fraction bits of the window and of the twiddles."""
        return (15, 15) if self.long else (self.window_bits, self.twiddle_bits)

    @property
    def data_bits(self) -> tuple[int, int]:
        """Magnitude bits of the FFT's data, and of a bin before it is squared."""
        fixed = {"packed": (PACKED_BITS, PACKED_BITS), "long": (LONG_BITS, 15)}
        return fixed.get(self.fft, (self.fft_bits, self.spectrum_bits))

    @property
    def frames_per_second(self) -> float:
        return self.sample_rate / self.hop

    @property
    def top_hz(self) -> float:
        return self.high_hz or 0.475 * self.sample_rate

    @property
    def edges(self) -> NDArray[np.float64]:
        """The filters' edges and centres in FFT bins, evenly spaced on the mel scale."""
        if self.mel_scale == "slaney":  # 15 mels in a straight line to 1 kHz, then 27 for each factor of 6.4
            khz = np.array([self.low_hz, self.top_hz]) / 1000
            low, high = 15 * np.minimum(khz, 1) + 27 * np.log(np.maximum(khz, 1)) / np.log(6.4)
            mels = np.linspace(low, high, self.filters + 2)
            hertz = 1000 * np.where(mels < 15, mels / 15, 6.4 ** ((mels - 15) / 27))
        else:
            hertz = np.geomspace(700 + self.low_hz, 700 + self.top_hz, self.filters + 2) - 700
        return np.round(hertz * self.points / self.sample_rate, 9)

    def filter_axis(self, bins: NDArray[np.float64]) -> NDArray[np.float64]:
        """Where bins lie on the axis along which the filters' sides are straight."""
        return np.log(700 + bins * self.sample_rate / self.points) if self.mel_scale == "kaldi" else bins

    def frames_in(self, samples: int) -> int:
        """Only whole windows make frames."""
        return max(0, (samples - self.window) // self.hop + 1)

    def frames_for(self, seconds: float) -> int:
        return max(1, round(seconds * self.frames_per_second))


class Silence(Section):
    """A frame is speech if it stands above the quietest frame of the last one to two blocks."""

    margin_db: float = _between(4.3, -1, 40, "how far above; -1 keeps every frame, for audio that is already trimmed")
    block_ms: float = _between(256.0, 50, 10000, "length of a block")
    floor_db: float | None = _between(None, 10, 90, "each filter is raised to this far under the running level")
    skip_fft: bool = _choice(False, "find speech from the samples; other frames skip the FFT, and their cepstra are 0")


class Features(Section):
    """From log powers to the vectors that models see."""

    cepstra: int = _between(20, 1, MAX_DIMENSIONS - 1, "c1 and up", (16, 18, 20, 23))
    pca: int = _between(0, 0, MAX_DIMENSIONS - 1, "principal components of the cepstra to keep; 0: no PCA")
    dct_bits: int = _bits(13, 3, 15, "fraction bits of the DCT table", (4, 6, 8, 10, 13))
    deltas: bool = _choice(False, "append each coefficient's slope over five frames")
    mean_share: float = _between(
        0.0, 0, 1, "share of the running mean to subtract; the integers round it to 1/8", (0.0, 0.25, 0.5, 0.75)
    )
    mean_frames: Literal[8, 16, 32, 64, 128, 256, 512] = _choice(128, "time constant of the running mean")
    bits: int = _bits(8, 2, 8, "word length of a feature, which spans ±4 standard deviations", (2, 3, 4, 5, 6, 8))
    rounding: Rounding = _choice(Rounding.NEAREST, "after the DCT and when a feature is narrowed")
    overflow: Overflow = _choice(Overflow.SATURATE, "when a feature is narrowed")

    @property
    def statics(self) -> int:
        return self.pca or self.cepstra

    @property
    def dimensions(self) -> int:
        return self.statics * (2 if self.deltas else 1)


class Output(Section):
    """Another library's units, for `features` and a front end that is exported alone. A verifier takes none of them."""

    c0: bool = _choice(False, "put c0 before the other cepstra")
    lifter: float = _between(
        0.0, 0, 100, "L: cepstrum k is multiplied by 1 + L/2 sin(π (k + lifter_from) / L); 0: none"
    )
    lifter_from: int = _between(0, 0, 1, "0 in Kaldi, and 1 in librosa")
    decibels: bool = _choice(False, "logs are in decibels, and not in nats")
    unit_samples: bool = _choice(False, "full scale counts as 1, and not as 32768")
    equal_area: bool = _choice(False, "Slaney's gains: each filter has an area of 1 Hz, and not a height of 1")
    floor: float | None = _between(None, 1e-20, 1e6, "the least power of a filter, which digital silence gives")

    @property
    def plain(self) -> bool:
        return not any(vars(self).values())


class Background(Section):
    """The model of everyone else."""

    trainer: BackgroundTrainer | None = _choice(None, "unset: the speakers' trainer, or `em` if that cannot")
    components: int = _between(64, 1, MAX_COMPONENTS, "Gaussians", (16, 24, 32, 48, 64, 96, 128))


class Training(Section):
    """How a speaker's model is made. The background's trainer shares the iteration counts, floor and seed."""

    trainer: Trainer = _choice("kmeans", "`map` adapts the background; `segmental` makes a pass-phrase HMM")
    components: int = _between(
        32, 1, MAX_COMPONENTS, "Gaussians, over all states; `map` has the background's", (16, 24, 32, 64)
    )
    start: Literal["random", "onepass"] = _choice("random", "first means of K-means, and so of EM")
    iterations: int = _between(10, 1, 1000, "most K-means iterations; it stops when no frame moves")
    lbg_passes: int = _between(1, 1, 100, "iterations at each LBG level")
    em_iterations: int = _between(10, 1, 1000, "EM iterations after K-means")
    states: int = _between(8, 1, 32, "HMM states of `segmental`")
    variance_floor: float = _between(0.04, 0.001, 1, "as a share of the background's variance")
    mean_relevance: int = _between(2, 1, 256, "`map`: frames that the background's mean is worth")
    variance_relevance: int = _between(32, 1, 4096, "`map`: frames that the background's variance is worth")
    seed: int = _between(0, 0, 2**31 - 1, "chooses the random start")


class OnePass(Section):
    """One-pass VQ, as a trainer or as a start. Li's own form sets a radius, and a weight of 1.4 falling by 0.005."""

    radius: float | None = _between(None, 0.1, 64, "Li's D, for his own form; unset: the form for many dimensions")
    weight: float = _between(2.0, 0.01, 64, "Li's W: a code vector prunes this many even shares of the frames left")
    weight_step: float = _between(0.0, 0, 0.25, "the weight falls by this after each code vector")
    ignore_outliers: bool = _choice(False, "the closing iteration sees only the pruned frames")

    def cell_side(self, interquartile_range: float, axes: int, codes: int) -> float:
        """Two thirds of the radius, or else 2.6 standard deviations over the code vectors along an axis."""
        return 2 / 3 * self.radius if self.radius else 2.6 * interquartile_range / 1.349 / codes ** (1 / axes)


class Model(Section):
    """Word lengths of a stored Gaussian."""

    mean_bits: int = _bits(
        12, 3, 12, "spans ±4 standard deviations; 8 or fewer halves the model's size", (4, 5, 6, 8, 10, 12)
    )
    precision_bits: int = _bits(8, 5, 8, "word length of 1 / variance, 5 bits of it whole", (5, 6, 7, 8))


class Scoring(Section):
    """From a frame to its log-likelihood ratio."""

    method: Literal["logsumexp", "best", "codebook"] = _choice("logsumexp", "all components, the best few, or means")
    best: int = _between(
        1, 1, 16, "components that `best` sums; with `map` the background picks them for both", (1, 2, 3)
    )
    exp_table_bits: int = _bits(8, 3, 8, "the exp table has 2^n entries over 8 nats", (3, 4, 5, 8))
    lowest_ratio: float = _between(-127.0, -127, -0.25, "a frame's ratio is clamped to this, in nats")
    highest_ratio: float = _between(127.0, 0.25, 127, "and to this")
    frame_step: int = _between(1, 1, 16, "score every n-th frame of speech", (1, 2, 3, 4))


class Network(Section):
    """A small neural network, whose embeddings of the enrolment and of an attempt are compared beside the mixtures."""

    enabled: bool = _choice(False, "its weights ship with the package, and suit only `accurate`'s mel filters")


class Decision(Section):
    """From frames' ratios to a verdict. `train` fits the rest."""

    window_s: float = _between(4.0, 0.4, 30, "an attempt is scored on at most this much of its latest speech")
    blocks: Literal[2, 4, 8] = _choice(8, "parts that the window is forgotten in; fewer take less RAM", (4, 8))
    least_speech_s: float = _between(1.0, 0.05, 10, "talk that a decision needs")
    least_enrolment_s: float = _between(4.0, 0, 120, "speech that an enrolment needs")
    pause_s: float = _between(0.85, 0.1, 10, "a pause that ends an attempt; twice this early in it")
    takes: int = _between(0, 0, 20, "takes of a pass-phrase that an enrolment should have; 0: free speech")


class Firmware(Section):
    """Choices that change the C's size and speed, and none of its results."""

    unroll: bool = _choice(True, "unroll loops, which spends flash to save instructions")

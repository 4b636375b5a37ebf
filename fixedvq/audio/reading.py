"""Files and arrays as mono 16-bit PCM at the design's rate."""

import math
import warnings
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache, partial, reduce
from os import PathLike
from pathlib import Path

import numpy as np
import soxr
from numpy.typing import ArrayLike

from fixedvq.audio.decoders import TRUNCATED, Decoder, open_decoder
from fixedvq.audio.framing import Pcm
from fixedvq.audio.raw import RawPcm, raw_pcm
from fixedvq.errors import InputError, InputWarning
from fixedvq.files.outputs import as_path

AudioSource = str | PathLike[str] | ArrayLike  # a file, or samples as `as_pcm` takes them
Span = tuple[float | None, float | None]  # start and end in seconds; None is the edge of the file

FULL_SCALE = 32768
MAX_HOURS = 24
MIN_RATE, MAX_RATE = 1000, 768_000
MIN_RATE_RATIO = 0.95  # filters stop at 95% of the band, so a board clocked at 15,625 Hz serves a 16 kHz design
MAX_FLOAT_PEAK = 8.0  # a float array that passes this holds PCM values, not a loud signal
END_SLACK = 0.02  # seconds by which a rounded end time may pass the end of its file
BLOCK_FRAMES = 1 << 17
SEEK_FRAMES = 1 << 13  # a shorter gap is quicker to decode than to jump
OPPOSED = -0.5  # under this correlation, the mean of two equal channels is at least 6 dB below either
POLARITY_SECONDS, MOST_LEAD_IN = 10, 600  # the sound that shows it, and the seconds in which that is looked for
SOUND_POWER = 1e-5  # 50 dB under full scale

_NO_SAMPLES = "it holds no samples; record or copy it again"


def read_blocks(
    path: str | PathLike[str],
    rate: int,
    *,
    start: float | None = None,
    end: float | None = None,
    raw_rate: int | None = None,
    raw_format: str | None = None,
) -> Iterator[Pcm]:
    """Yield a file from `start` to `end` seconds in non-empty blocks, in memory that does not grow with its length."""
    return span_blocks(path, rate, (start, end), raw_pcm(raw_rate, raw_format))


def span_blocks(
    path: str | PathLike[str], rate: int, span: Span, raw: RawPcm | None, channel: int | None = None
) -> Iterator[Pcm]:
    for _, block, _ in _cut(as_path(path, "an audio file"), rate, [span], raw, channel):
        if len(block):
            yield block


def source_blocks(source: AudioSource, rate: int, raw: RawPcm | None = None) -> Iterator[Pcm]:
    """Yield a whole file, or samples that are at `rate` already."""
    if isinstance(source, str | PathLike):
        yield from span_blocks(source, rate, (None, None), raw)
    else:
        yield as_pcm(source)


def read_audio(
    path: str | PathLike[str],
    rate: int,
    *,
    start: float | None = None,
    end: float | None = None,
    raw_rate: int | None = None,
    raw_format: str | None = None,
) -> Pcm:
    """Return a file from `start` to `end` seconds. `raw_rate` and `raw_format` are for a file without a header."""
    [(_, samples)] = read_spans(path, rate, [(start, end)], raw_pcm(raw_rate, raw_format))
    return samples


def read_spans(
    path: str | PathLike[str], rate: int, spans: Sequence[Span], raw: RawPcm | None = None, channel: int | None = None
) -> Iterator[tuple[int, Pcm]]:
    """Yield each span's index and the samples that `read_audio` gives for it, in one pass over the file.

    With a `channel`, counted from 0, that one is read in place of their mean.
    """
    unfinished: dict[int, list[Pcm]] = {}
    for index, block, last in _cut(as_path(path, "an audio file"), rate, spans, raw, channel):
        unfinished.setdefault(index, []).append(block)
        if last:
            yield index, np.concatenate(unfinished.pop(index))


def duration(
    path: str | PathLike[str], raw: RawPcm | None = None, *, rate: int | None = None, channel: int | None = None
) -> float:
    """Return a file's length in seconds, from its header if that has one. Refuse a file too narrow for `rate`."""
    path = Path(path)
    with _open(path, rate, raw, channel) as decoder:
        frames = decoder.frames or 0
        while decoder.frames is None and (count := len(decoder.read(BLOCK_FRAMES))):
            frames += count
            _check_length(path, frames, decoder.rate)
        if not frames:
            raise InputError(f"{path}: {_NO_SAMPLES}")
        return frames / decoder.rate


def check_span(source: object, span: Span, seconds: float = MAX_HOURS * 3600) -> None:
    """Refuse a span that is empty or does not lie within that many seconds of audio."""
    start, end = span[0] or 0.0, span[1]
    if not 0 <= start < (math.inf if end is None else end):
        until = "the end" if end is None else f"{end:g} s"
        raise InputError(f"{source}: there is no audio from {start:g} s to {until}; give 0 <= start < end, in seconds")
    if start >= seconds:
        raise InputError(f"{source}: start {start:g} s is beyond the audio's {seconds:g} s; give an earlier start")
    if end is not None and end > seconds + END_SLACK:
        raise InputError(f"{source}: end {end:g} s is beyond the audio's {seconds:g} s; give an earlier end or none")


def as_pcm(array: ArrayLike) -> Pcm:
    """Return a caller's mono samples as contiguous int16.

    Floats have a full scale of ±1, and are rounded and saturated. Integers are PCM, and must fit 16 bits.
    """
    try:
        samples = np.asarray(array)
    except ValueError as error:
        raise InputError("samples: the rows differ in length; pass one 1-D array") from error
    if samples.dtype.kind not in "if":
        raise InputError(f"samples: type {samples.dtype} is not audio; pass int16 PCM, or floats within ±1")
    if samples.ndim != 1:
        raise InputError(f"samples: shape {samples.shape} is not mono; pass a 1-D array, such as one channel")
    if samples.dtype == np.int16 or not samples.size:
        return np.ascontiguousarray(samples, np.int16)
    low, high = samples.min().item(), samples.max().item()
    if samples.dtype.kind == "i":
        if low < -FULL_SCALE or high >= FULL_SCALE:
            raise InputError(f"samples: integers from {low} to {high} do not fit 16 bits; shift them down to int16")
        return samples.astype(np.int16)
    peak = max(-low, high)
    if 1 < peak < math.inf and (peak > MAX_FLOAT_PEAK or np.array_equal(samples, np.rint(samples))):
        raise InputError(f"samples: floats reach {peak:g} but full scale is ±1; divide PCM values by 32768")
    _warn_saturated("samples", _count_overs("samples", samples))
    return _round_to_pcm(samples.astype(np.float64))


class _Converter:
    """Mixes down and resamples one stream."""

    def __init__(self, source_rate: int, rate: int, signs: np.ndarray | None) -> None:
        self._signs = signs
        self._resampler = None if source_rate == rate else soxr.ResampleStream(source_rate, rate, 1)

    def convert(self, frames: np.ndarray, last: bool) -> Pcm:
        if frames.dtype != np.int16:
            frames = frames.clip(-1, 1)
        elif self._resampler is None and frames.shape[1] == 1:
            return frames[:, 0]
        else:
            frames = frames / np.float32(FULL_SCALE)
        frames = frames if self._signs is None else frames * self._signs
        mono = reduce(np.add, frames.T) / np.float32(frames.shape[1])  # far quicker than a mean along the short axis
        return _round_to_pcm(mono if self._resampler is None else self._resampler.resample_chunk(mono, last))


def _cut(
    path: Path, rate: int, spans: Sequence[Span], raw: RawPcm | None, channel: int | None
) -> Iterator[tuple[int, Pcm, bool]]:
    """Yield (span index, block, whether it is the span's last). Spans are cut at the file's rate, then resampled."""
    with _open(path, rate, raw, channel) as decoder:
        for span in spans:
            check_span(path, span, decoder.frames / decoder.rate if decoder.frames else MAX_HOURS * 3600)
        signs = _polarities(path, raw) if decoder.channels > 1 and channel is None else None
        firsts = [round((start or 0) * decoder.rate) for start, _ in spans]
        stops = [math.inf if end is None else round(end * decoder.rate) for _, end in spans]
        waiting = deque(sorted(range(len(spans)), key=firsts.__getitem__))
        active: dict[int, _Converter] = {}
        position = overs = 0
        while waiting or active:
            if not active and firsts[waiting[0]] - position > SEEK_FRAMES:
                position += decoder.skip(firsts[waiting[0]] - position)
            needed = max(stops[index] for index in active or [waiting[0]]) - position
            frames = decoder.read(int(min(max(needed, 1), BLOCK_FRAMES)))
            frames = frames if channel is None else frames[:, [channel]]
            after, ended = position + len(frames), not len(frames)
            _check_length(path, after, decoder.rate)
            overs += _count_overs(path, frames)
            if ended:
                _check_end(path, decoder, position, [spans[index] for index in (*active, *waiting)])
            while waiting and (ended or firsts[waiting[0]] < after):
                active[waiting.popleft()] = _Converter(decoder.rate, rate, signs)
            for index in list(active):
                last = ended or stops[index] <= after
                part = frames[max(firsts[index] - position, 0) : int(min(stops[index], after)) - position]
                yield index, (active.pop(index) if last else active[index]).convert(part, last), last
            position = after
        _warn_saturated(path, overs)


def _polarities(path: Path, raw: RawPcm | None) -> np.ndarray | None:
    """-1 for each channel that would cancel the loudest, as a miswired microphone's does. None if there is none.

    They are judged on the file's first sound, so that every span of it is mixed in the same way.
    """
    with open_decoder(path, raw, lambda _: None) as decoder:
        scatter, read, heard = np.zeros((decoder.channels, decoder.channels)), 0, 0
        while heard < POLARITY_SECONDS * decoder.rate and read < MOST_LEAD_IN * decoder.rate:
            if not len(frames := decoder.read(BLOCK_FRAMES)):
                break
            scaled = frames / FULL_SCALE if frames.dtype == np.int16 else np.nan_to_num(frames).clip(-1, 1)
            rows = np.array(scaled.T, np.float32, order="C")
            rows -= rows.mean(axis=1, keepdims=True)
            scatter += (products := rows @ rows.T)
            read += len(frames)
            heard += len(frames) * (products.max() > SOUND_POWER * len(frames))
    powers = scatter.diagonal()
    opposed = scatter[powers.argmax()] < OPPOSED * np.sqrt(powers * powers.max())
    return np.where(opposed, np.float32(-1), np.float32(1)) if opposed.any() else None


@contextmanager
def _open(path: Path, rate: int | None, raw: RawPcm | None, channel: int | None) -> Iterator[Decoder]:
    if raw:
        _check_rates("--raw-rate", raw.rate, None)
    with open_decoder(path, raw, cache(partial(_warn, path))) as decoder:
        _check_rates(path, decoder.rate, rate)
        _check_length(path, decoder.frames or 0, decoder.rate)
        if channel is not None and channel >= decoder.channels:
            raise InputError(
                f"{path}: it has no channel {channel}; channels count from 0, and it has {decoder.channels}"
            )
        yield decoder


def _check_rates(source: object, source_rate: int, rate: int | None) -> None:
    for hertz in (source_rate, source_rate if rate is None else rate):
        if not isinstance(hertz, int | np.integer) or not MIN_RATE <= hertz <= MAX_RATE:
            cure = f"give a whole number from {MIN_RATE} to {MAX_RATE}"
            raise InputError(f"{source}: a rate of {hertz!r} Hz cannot be used; {cure}")
    if rate is not None and source_rate < MIN_RATE_RATIO * rate:
        raise InputError(
            f"{source}: {source_rate} Hz audio would leave the upper bands of a {rate} Hz design empty; "
            f"record at {rate} Hz, or use a design or model made with "
            f"--set frontend.sample_rate={min(source_rate, 8000)}"
        )


def _check_length(path: Path, frames: int, rate: int) -> None:
    if frames > MAX_HOURS * 3600 * rate:
        raise InputError(f"{path}: it is longer than the limit of {MAX_HOURS} hours; split it into shorter files")


def _check_end(path: Path, decoder: Decoder, frames: int, unfinished: Sequence[Span]) -> None:
    """Hold the header and the spans to the length that decoding found."""
    if not frames:
        raise InputError(f"{path}: {_NO_SAMPLES}")
    if frames + decoder.slack < (decoder.frames or 0):
        _warn(path, TRUNCATED)
    elif decoder.frames:
        return
    for span in unfinished:
        check_span(path, span, frames / decoder.rate)


def _count_overs(source: object, samples: np.ndarray) -> int:
    if samples.dtype == np.int16:
        return 0
    if not np.isfinite(samples).all():
        raise InputError(f"{source}: some samples are NaN or infinite; mend the step that made them")
    return int(np.count_nonzero(np.abs(samples) > 1))


def _warn_saturated(source: object, count: int) -> None:
    if count:
        _warn(source, f"{count} samples beyond full scale were saturated; lower the gain")


def _warn(source: object, fault: str) -> None:
    warnings.warn(f"{source}: {fault}", InputWarning, 4)


def _round_to_pcm(samples: np.ndarray) -> Pcm:
    return np.rint(samples * FULL_SCALE).clip(-FULL_SCALE, FULL_SCALE - 1).astype(np.int16)

"""The summary of some speech, in float."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import astuple, dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from fixedvq.design import Design
from fixedvq.design.sections import MEL_FLOOR_LOG2
from fixedvq.reference.frontend import Analysis, Frames
from fixedvq.reference.mixture import Floats
from fixedvq.reference.scorer import Scorer
from fixedvq.reference.scoring import Probe

DELTA_REACH = 4  # frames
DEVIATIONS = (-4.0, 3.75)  # the range of a frame's cepstrum, so that an outlier cannot rule a covariance
# Added to every variance, so that a second of speech gives a covariance that has an inverse. The kernels add 1/16, and
# get the rest by rounding each cepstrum to a quarter.
RIDGE = 1 / 16 + 1 / 192
MOST_FLUX = 4.0  # octaves
WORST_MISS, MISS_MEMORY = 1.5, 64  # nats, and the lag steps over which misses are averaged


@dataclass(frozen=True)
class Attempt:
    """Frames `start` to `stop` of a recording, of which `talk` were speech or brief gaps in it."""

    start: int
    stop: int
    talk: int

    def within(self, recording: Analysis) -> Analysis:
        frames = slice(self.start, self.stop)
        return Analysis(recording.logs[frames], recording.speech[frames], recording.levels[frames])

    def for_features(self, recording: Analysis) -> Analysis:
        """With the frames before it that its deltas reach, marked as silence."""
        earlier = min(self.start, DELTA_REACH)
        longer = replace(self, start=self.start - earlier).within(recording)
        return replace(longer, speech=longer.speech & (np.arange(len(longer.speech)) >= earlier))


def block_frames(design: Design) -> int:
    """Scored frames in each of the parts that the decision's window is forgotten in."""
    return design.frontend.frames_for(design.decision.window_s / design.decision.blocks / design.scoring.frame_step)


def fading(count: int, most: int) -> Floats:
    """The weights of some frames in a sum that is halved whenever they add up to `most`."""
    halvings = np.maximum(np.arange(count) // (most // 2) - 1, 0)
    return 2.0 ** (halvings - halvings.max(initial=0))


def size(squared_length: float | Floats) -> Floats:
    return np.log2(np.maximum(squared_length, 0) + 1 / 64)


def log2_determinant(matrices: Floats) -> Floats:
    return np.linalg.slogdet(matrices)[1] / math.log(2)


@dataclass(frozen=True, eq=False)
class Summary:
    """Means over some scored frames."""

    frames: int
    cost: float  # the background's, in nats
    spread: float  # octaves by which the level is above the loudest filter
    flux: float  # octaves that the level moves from frame to frame
    visited: float  # the share of the background's components that were ever the likeliest
    repetition: float  # the least miss of any lag, over the mean miss
    cepstra: Floats  # in standard deviations of the background, with no running mean taken off
    products: Floats  # of each two cepstra

    @staticmethod
    def merged(parts: Sequence[Summary]) -> Summary:
        frames, *fields = zip(*map(astuple, parts), strict=True)
        means: list[Any] = [np.average(each, axis=0, weights=frames) for each in fields]
        return Summary(sum(frames), *means)

    @cached_property
    def covariance(self) -> Floats:
        return self.products - np.outer(self.cepstra, self.cepstra) + RIDGE * np.eye(len(self.cepstra))

    @cached_property
    def volume(self) -> float:
        return float(log2_determinant(self.covariance))

    @cached_property
    def voice_inputs(self) -> Floats:
        """What both networks read."""
        mean_energy = self.cepstra @ self.cepstra
        sizes = size(np.array([self.products.trace() - mean_energy, mean_energy]))
        return np.array([math.log2(max(self.frames, 1)), *sizes, self.volume / 16, self.cost / 4])

    @property
    def speech_inputs(self) -> Floats:
        return np.array([*self.voice_inputs, self.spread, self.flux, self.visited, self.repetition])


class Measures:
    """What each scored frame of a stretch of sound adds to a summary."""

    def __init__(
        self, scorer: Scorer, sound: Analysis, cepstra: Floats, features: Floats, loud: NDArray[np.bool_]
    ) -> None:
        """`cepstra` and `features` have a row for each frame of speech, before and after the running mean.

        Only the scored frames that are `loud` count in the cepstra's moments.
        """
        self.loud = loud
        design, background, step = scorer.design, scorer.background, scorer.design.scoring.frame_step
        statics, self.components = design.features.statics, design.background.components
        self.positions, values = np.flatnonzero(sound.speech)[::step], features[::step]
        self.cepstra = np.clip(cepstra[::step, :statics], *DEVIATIONS)
        probe = Probe(design, background, Frames.of(features))
        self.costs, self.bests = -probe.baseline - values.shape[1] * math.log(2 * math.pi) / 2, probe.likeliest()
        octaves = sound.levels / math.log(2)
        self.spreads = (octaves - sound.logs.max(axis=1) / math.log(2))[self.positions]
        self.fluxes = np.minimum(np.abs(np.diff(octaves, prepend=MEL_FLOOR_LOG2)), MOST_FLUX)[self.positions]
        self.window = design.decision.blocks * block_frames(design)
        self.compared, self.misses = _misses(design, sound)

    def __len__(self) -> int:
        return len(self.positions)

    def summary(self, start: int, first: int, stop: int, last_frame: int) -> Summary:
        """Of scored frames `start` to `stop`, once the sound has passed up to `last_frame`.

        The scalars have forgotten those before `first`. The cepstra's weights halve whenever they add up to a window.
        """
        rows, count = slice(first, stop), max(stop - first, 1)
        recent = self.misses[: np.searchsorted(self.compared, last_frame, "right")][-16 * MISS_MEMORY :]
        misses = (1 - 1 / MISS_MEMORY) ** np.arange(len(recent))[::-1] @ recent
        cepstra = self.cepstra[start:stop][self.loud[start:stop]]
        weights = fading(len(cepstra), self.window)
        weighted = cepstra.T * weights / (weights.sum() or 1)
        return Summary(
            frames=stop - first,
            cost=self.costs[rows].sum() / count,
            spread=self.spreads[rows].sum() / count,
            flux=self.fluxes[rows].sum() / count,
            visited=len(np.unique(self.bests[start:stop])) / self.components,
            repetition=misses.min() / misses.mean() if misses.any() else 0,
            cepstra=weighted.sum(axis=1),
            products=weighted @ cepstra,
        )


def _misses(design: Design, sound: Analysis) -> tuple[NDArray[np.intp], Floats]:
    """The frames of speech that are compared, and for each, how far its level is from that of 0.1 to 1.3 s before.

    All but the start of a pause is skipped, so that gaps cannot hide a loop.
    """
    frames, times = design.frontend.frames_for, np.arange(len(sound.speech))
    step = frames(0.02)
    first_lag, last_lag = frames(0.1 / step), frames(1.3 / step)
    since_speech = times - np.maximum.accumulate(np.where(sound.speech, times, -1))
    seen = np.flatnonzero(since_speech <= frames(0.2))[::step]
    history = sliding_window_view(np.concatenate([np.full(last_lag + 1, -np.inf), sound.levels[seen]]), last_lag + 1)
    rows = history[1:][sound.speech[seen]]
    return seen[sound.speech[seen]], np.minimum(np.abs(rows[:, -1:] - rows[:, : last_lag - first_lag + 1]), WORST_MISS)

"""Scoring in float."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from fixedvq.design import Design
from fixedvq.reference.frontend import Frames
from fixedvq.reference.mixture import Floats, Gmm, Model, log_sum_exp

Picks = NDArray[np.intp] | None

FRAMES_AT_ONCE = 2048  # so that their densities stay in the cache, however long a recording is


def align(ratios: Floats) -> tuple[float, NDArray[np.intp]]:
    """The best left-to-right path's summed ratio, and each frame's state on it. Ties hold the state."""
    frames, states = ratios.shape
    best = np.full((frames + 1, states + 1), -np.inf)  # with a frame before the first, and a state before the first
    best[0, 0] = 0
    for t in range(frames):
        best[t + 1, 1:] = np.maximum(best[t, 1:], best[t, :-1]) + ratios[t]
    path, state = np.empty(frames, np.intp), states
    for t in reversed(range(frames)):
        path[t] = state - 1
        state -= int(best[t, state - 1] > best[t, state])
    return float(best[-1, -1]), path


class Probe:
    """Test recordings with the background's side of each frame's ratio."""

    def __init__(self, design: Design, background: Gmm, frames: Frames) -> None:
        self.design, self.background, scoring = design, background, design.scoring
        recordings = [each[:: scoring.frame_step] for each in np.split(frames.values, np.cumsum(frames.lengths)[:-1])]
        values, self.ends = np.concatenate(recordings), np.cumsum([len(each) for each in recordings])
        self.few = {"logsumexp": None, "best": scoring.best, "codebook": 1}[scoring.method]
        self.blocks = np.array_split(values, 1 + len(values) // FRAMES_AT_ONCE)
        self.picks, baselines = zip(*(self._likelihoods(background, each, None) for each in self.blocks), strict=True)
        self.baseline = np.concatenate(baselines)

    def _likelihoods(self, gmm: Gmm, values: Floats, picks: Picks) -> tuple[Picks, Floats]:
        """Sum over the components given, or else over the mixture's own best few, or else over all."""
        densities = gmm.log_densities(values)
        if picks is None and self.few:
            picks = np.argpartition(-densities, self.few - 1, axis=1)[:, : self.few].copy()
        return picks, log_sum_exp(densities if picks is None else np.take_along_axis(densities, picks, axis=1))

    def likeliest(self) -> NDArray[np.intp]:
        """Each frame's likeliest component of the background."""
        return np.concatenate([self.background.log_densities(each).argmax(axis=1) for each in self.blocks])

    def ratios(self, speaker: Model) -> Floats:
        """Frames x states, in nats."""
        shared = self.picks if self.design.adapted else [None] * len(self.blocks)
        blocks = list(zip(self.blocks, shared, strict=True))
        columns = [np.concatenate([self._likelihoods(state, *each)[1] for each in blocks]) for state in speaker]
        scoring = self.design.scoring
        return np.clip(np.stack(columns, axis=1) - self.baseline[:, None], scoring.lowest_ratio, scoring.highest_ratio)

    def scores(self, speaker: Model) -> Floats:
        """Each recording's mean ratio in nats a frame, or minus infinity if it has too little speech to score."""
        ratios, lengths = self.ratios(speaker), np.diff(self.ends, prepend=0)
        scored, scores = lengths >= len(speaker), np.full(len(lengths), -np.inf)
        starts, ends = (self.ends - lengths)[scored], self.ends[scored]
        if len(speaker) == 1:
            totals = np.add.reduceat(ratios[:, 0], starts)
        else:
            totals = np.array([align(ratios[start:end])[0] for start, end in zip(starts, ends, strict=True)])
        scores[scored] = totals / lengths[scored]
        return scores

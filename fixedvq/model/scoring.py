"""Scores of test recordings against speakers' models."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from fixedvq.design import Design
from fixedvq.design.formats import RATIO
from fixedvq.errors import InputError
from fixedvq.frontend import Frames
from fixedvq.kernels.model import scoring, viterbi
from fixedvq.model.mixture import Mixture


def align(ratios: NDArray[np.int16]) -> tuple[int, NDArray[np.uint16]]:
    """The best path's summed ratio, and each frame's state on it, for ratios of shape frames x states."""
    frames, states = ratios.shape
    if not states <= frames <= viterbi.LONGEST_PHRASE:
        raise InputError(f"a phrase of {frames} speech frames needs from {states} to {viterbi.LONGEST_PHRASE}")
    trellis, path = np.empty(ratios.shape, np.int32), np.empty(frames, np.uint16)
    return viterbi.best_path(np.ascontiguousarray(ratios), frames, states, trellis, path), path


class Probe:
    """Test recordings with the background's side of each frame's ratio, which every speaker shares."""

    def __init__(self, design: Design, background: Mixture, frames: Frames) -> None:
        step = design.scoring.frame_step
        recordings = np.split(frames.values, np.cumsum(frames.lengths)[:-1])
        self.values = np.concatenate([each[::step] for each in recordings])
        self.bounds = np.cumsum([0, *(-(-length // step) for length in frames.lengths)])
        self.background = background
        self.costs, self.picks = background.costs(self.values)

    def ratios(self, speaker: Mixture) -> NDArray[np.int16]:
        """Frames x states, Q7.8 nats."""
        plan = self.background.plan
        if speaker.words.shape[1] != plan.mixture.words(plan.speaker_components):
            raise InputError("this speaker's model has another design than the background; enrol again")
        ratios = np.empty((len(speaker.words), len(self.values)), np.int16)
        for state, out in zip(speaker.words, ratios, strict=True):
            scoring.speaker_ratios(plan, self.values, len(self.values), state, self.costs, self.picks, out)
        return ratios.T

    def scores(self, speaker: Mixture) -> NDArray[np.float64]:
        """Each recording's mean ratio in nats a frame, or minus infinity if it has too little speech to score."""
        ratios, lengths, states = self.ratios(speaker), np.diff(self.bounds), len(speaker.words)
        scored, scores = lengths >= states, np.full(len(lengths), -np.inf)
        starts = self.bounds[:-1][scored]
        if states == 1:
            totals = np.add.reduceat(ratios[:, 0], starts, dtype=np.int64)
        else:
            totals = np.array([align(ratios[a:b])[0] for a, b in zip(starts, self.bounds[1:][scored], strict=True)])
        scores[scored] = RATIO.real(totals) / lengths[scored]
        return scores

"""A recording cut into attempts, and the sums over an attempt's recent speech."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fixedvq.design import Design
from fixedvq.kernels import attempts, recent, summary
from fixedvq.kernels.features import DELTA_HISTORY
from fixedvq.verifier.frontend import Analysis, Transform
from fixedvq.verifier.scorer import Scorer


@dataclass(frozen=True, eq=False)
class Attempt:
    """Frames `start` to `stop` of a recording. They include the silence before the talk, and the pause that ends it."""

    recording: Analysis
    start: int
    stop: int
    talk: int  # frames

    @property
    def speech(self) -> NDArray[np.bool_]:
        return self.recording.speech[self.start : self.stop]

    @property
    def logs(self) -> NDArray[np.uint16]:
        return self.recording.logs[self.start : self.stop]

    def vectors(self, transform: Transform) -> NDArray[np.int16]:
        """Every frame's cepstra and deltas. The deltas reach back before the attempt, as they do on the device."""
        frames = slice(max(0, self.start - DELTA_HISTORY), self.stop)
        vectors = transform.vectors(Analysis(self.recording.logs[frames], self.recording.speech[frames]))
        return vectors[self.start - frames.start :]


def cut_at_pauses(design: Design, recording: Analysis) -> Iterator[Attempt]:
    """Cover a recording with attempts. Some may hold only a click, and the last is whatever follows the last pause."""
    plan, start = attempts.AttemptPlan.of(design), 0
    while True:
        state, logs, speech = attempts.AttemptState.zeroed(), recording.logs[start:], recording.speech[start:]
        length = attempts.find_end(plan, state, logs, logs.shape[1], speech.view(np.uint8), len(logs))
        yield Attempt(recording, start, start + (length or len(logs)), talk=state.talk)
        if not length:
            return
        start += length


def spoken_attempts(design: Design, recording: Analysis) -> list[Attempt]:
    """The attempts that get a verdict. If there are none, the recording's end stands for one that is too short."""
    every = list(cut_at_pauses(design, recording))
    return [each for each in every if each.talk >= attempts.AttemptPlan.of(design).stray_frames] or every[-1:]


def joined(recordings: Sequence[Analysis]) -> Analysis:
    logs, speech = [each.logs for each in recordings], [each.speech for each in recordings]
    return Analysis(np.concatenate(logs), np.concatenate(speech))


class RecentSpeech:
    """The device's sums, without a speaker's ratios, since all else is the same for every speaker."""

    def __init__(self, scorer: Scorer) -> None:
        self.scorer, self.plan = scorer, summary.SummaryPlan.of(scorer.design)
        plan = self.plan.recent
        self.state, self.sums = recent.RecentState.zeroed(), np.zeros(plan.recent_words, np.int32)
        self.loudness = np.zeros(plan.last_lag, np.uint8)
        self.misses = np.zeros(plan.last_lag - plan.first_lag + 1, np.uint16)

    def follow(
        self,
        logs: NDArray[np.uint16],
        speech: NDArray[np.bool_],
        vectors: NDArray[np.int16],
        costs: NDArray[np.int32],
        bests: NDArray[np.uint16],
        most_scored: int = -1,
    ) -> int:
        """Pass frames until `most_scored` have been scored or they run out, and return how many passed.

        `costs` and `bests` are the background's cost and likeliest component for each frame that is scored.
        """
        return recent.follow(
            self.plan.recent,
            self.state,
            self.sums,
            self.loudness,
            self.misses,
            self.scorer.features.scaling,
            logs,
            vectors,
            speech.view(np.uint8),
            len(logs),
            costs,
            bests,
            most_scored,
        )

    def summary(self) -> NDArray[np.int32]:
        words = np.empty(self.plan.summary_words, np.int32)
        summary.summarise(self.plan, self.sums, self.misses, words)
        return words

    def forget_speech(self) -> None:
        self.sums[:] = 0

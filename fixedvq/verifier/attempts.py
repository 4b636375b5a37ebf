"""A recording cut into attempts, by the kernels that cut a device's stream."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fixedvq.design import Design
from fixedvq.frontend import Analysis, Transform
from fixedvq.kernels.frontend.features import DELTA_HISTORY
from fixedvq.kernels.verifier import attempts, loudness


@dataclass(frozen=True, eq=False)
class Attempt:
    """Frames `start` to `stop` of a recording. They include the silence before the talk, and the pause that ends it."""

    recording: Analysis
    start: int
    stop: int
    talk: int  # frames
    spoken: bool  # it is more than a click, and so gets a verdict
    overruled: bool  # at its last frame, an earlier attempt's verdict still stands
    afresh: bool  # no earlier attempt's evidence can count toward it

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


def without_faint(design: Design, recording: Analysis, margin: int) -> Analysis:
    """Sound that is more than `margin` under the talker's peak level is no longer marked as speech."""
    logs, speech = recording.logs, recording.speech.copy()
    loudness.unmark_faint(
        loudness.LoudnessPlan.of(design), margin, logs, logs.shape[1], speech.view(np.uint8), len(logs)
    )
    return Analysis(logs, speech)


def cut_at_pauses(design: Design, recording: Analysis) -> Iterator[Attempt]:
    """Cover a recording with attempts. Some may hold only a click, and the last is whatever follows the last pause."""
    plan, turn, start = attempts.AttemptPlan.of(design), attempts.Turn.zeroed(), 0
    while True:
        logs, speech = recording.logs[start:], recording.speech[start:].view(np.uint8)
        length = attempts.find_end(plan, turn, logs, logs.shape[1], speech, len(logs))
        stop, spoken = start + (length or len(logs)), attempts.is_talking(plan, turn)
        yield Attempt(
            recording, start, stop, turn.talk, spoken, overruled=turn.held_for > 0, afresh=not turn.remembered_for
        )
        if not length:
            return
        attempts.end_turn(plan, turn)
        start = stop


def spoken_attempts(design: Design, recording: Analysis) -> list[Attempt]:
    """The attempts that get a verdict. If there are none, the recording's end stands for one that is too short."""
    every = list(cut_at_pauses(design, recording))
    return [each for each in every if each.spoken] or every[-1:]


def last_run(spoken: Sequence[Attempt]) -> Sequence[Attempt]:
    """The last attempt, and those before it whose evidence may count toward it."""
    return spoken[max((n for n, each in enumerate(spoken) if each.afresh), default=0) :]


def joined(recordings: Sequence[Analysis]) -> Analysis:
    logs, speech = [each.logs for each in recordings], [each.speech for each in recordings]
    return Analysis(np.concatenate(logs), np.concatenate(speech))

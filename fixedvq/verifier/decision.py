"""Runs the device's decision window over a recording."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from fixedvq.design.formats import RATIO
from fixedvq.errors import InputError
from fixedvq.kernels import decision
from fixedvq.kernels.stored import MOST_ANCHOR
from fixedvq.verifier.frontend import Analysis
from fixedvq.verifier.mixture import Mixture
from fixedvq.verifier.pipeline import Verifier


class Decision(IntEnum):
    """The values are those of the C library, and the exit status of `verify`."""

    ACCEPT = decision.ACCEPT
    REJECT = decision.REJECT
    TOO_LITTLE_SPEECH = decision.TOO_LITTLE_SPEECH


@dataclass(frozen=True)
class Verdict:
    decision: Decision
    score_q8: int
    frames: int
    total_q8: int

    @staticmethod
    def of(words: Sequence[int]) -> Verdict:
        return Verdict(Decision(words[0]), *words[1:])

    @property
    def score(self) -> float | None:
        """Nats a frame, or None without a frame of speech."""
        return float(RATIO.real(self.total_q8)) / self.frames if self.frames else None


@dataclass(frozen=True)
class Hearing:
    latest: Verdict  # at the last frame of talk
    final: Verdict  # after the last sample, however long the silence before it
    trusted_frames: int  # scored frames at which the guards passed


class Listener:
    """A recording's frames, with the work that is the same for every speaker done once."""

    def __init__(self, verifier: Verifier, recording: Analysis) -> None:
        self.plan, self.recording = decision.DecisionPlan.of(verifier.design), recording
        self.probe = verifier.probe([recording])
        self.bests = self.probe.picks[:, 0].copy()

    def hear(self, speaker: Mixture | None, thresholds_q8: NDArray[np.int16], anchor_q8: int) -> Hearing:
        """Pass the recording through a fresh window. Without a speaker, every ratio is zero."""
        plan, logs, speech = self.plan, self.recording.logs, self.recording.speech.view(np.uint8)
        if thresholds_q8.shape != (len(decision.LENGTHS),) or abs(anchor_q8) > MOST_ANCHOR:
            raise InputError(f"a decision needs {len(decision.LENGTHS)} thresholds, and an anchor of 16 bits")
        shape = len(self.bests), plan.states
        ratios = np.ascontiguousarray(self.probe.ratios(speaker)) if speaker else np.zeros(shape, np.int16)
        if ratios.shape != shape:
            raise InputError("this speaker's model has another number of states than the design; enrol again")
        window, loudness = np.zeros(plan.window_words, np.int32), np.zeros(plan.last_lag, np.uint8)
        misses = np.zeros(plan.last_lag - plan.first_lag + 1, np.uint16)
        latest, final = decision.Verdict.zeroed(), decision.Verdict.zeroed()
        decision.judge(plan, window, misses, thresholds_q8, anchor_q8, latest)
        trusted = decision.follow(
            *(plan, decision.WindowState.zeroed(), window, loudness, misses),
            *(logs, speech, len(logs), self.bests, ratios),
            *(thresholds_q8, anchor_q8, latest),
        )
        decision.judge(plan, window, misses, thresholds_q8, anchor_q8, final)
        return Hearing(Verdict.of(latest.tolist()), Verdict.of(final.tolist()), trusted)


def hear(
    verifier: Verifier, speaker: Mixture | None, recording: Analysis, thresholds_q8: NDArray[np.int16], anchor_q8: int
) -> Hearing:
    return Listener(verifier, recording).hear(speaker, thresholds_q8, anchor_q8)


def joined(recordings: Sequence[Analysis]) -> Analysis:
    logs, speech = [each.logs for each in recordings], [each.speech for each in recordings]
    return Analysis(np.concatenate(logs), np.concatenate(speech))


def trusted_frames(verifier: Verifier, recordings: Sequence[Analysis]) -> int:
    """How many scored frames passed the guards. The recordings share a window, so that single words add up."""
    no_thresholds = np.zeros(len(decision.LENGTHS), np.int16)
    return hear(verifier, None, joined(recordings), no_thresholds, 0).trusted_frames if recordings else 0

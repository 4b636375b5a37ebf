"""The verifier: verdicts on attempts, as the device gives them."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from fixedvq.errors import InputError
from fixedvq.kernels import decision
from fixedvq.kernels.summary import FRAMES
from fixedvq.verifier.attempts import Attempt, RecentSpeech, spoken_attempts
from fixedvq.verifier.decision import DEFAULT_RATE, Verdict
from fixedvq.verifier.frontend import Analysis, Frames
from fixedvq.verifier.models import Background, Speaker
from fixedvq.verifier.scoring import Probe, align

VERDICT = np.dtype([(name, np.int32) for name in decision.Verdict.__annotations__])


class Verifier:
    """Some attempts, with the work that is the same for every speaker done once."""

    def __init__(self, background: Background, attempts: Sequence[Attempt]) -> None:
        scorer, self.background, self.attempts = background.scorer, background, attempts
        vectors = [each.vectors(scorer.features.transform) for each in attempts]
        values = [scorer.features.normalised(own[each.speech]) for each, own in zip(attempts, vectors, strict=True)]
        self.features = np.concatenate(values)
        positions = np.arange(len(self.features), dtype=np.int32)
        self.probe = Probe(scorer.design, scorer.background, Frames(self.features, positions, (*map(len, values),)))
        costs, bests = self.probe.costs, self.probe.picks[:, 0].copy()
        self.summaries = np.empty((len(attempts), background.plan.summary.summary_words), np.int32)
        self.reasons = np.empty(len(attempts), np.int32)
        for n, attempt in enumerate(attempts):
            recent, first = RecentSpeech(scorer), self.probe.bounds[n]
            recent.follow(attempt.logs, attempt.speech, vectors[n], costs[first:], bests[first:])
            self.summaries[n] = recent.summary()
            self.reasons[n] = decision.hindrance(background.plan, self.summaries[n], attempt.talk)

    @staticmethod
    def of_recordings(background: Background, recordings: Sequence[Analysis]) -> Verifier:
        """A recording is judged by its last attempt, so that an earlier speaker never answers for a later one."""
        return Verifier(background, [spoken_attempts(background.design, each)[-1] for each in recordings])

    def totals_q8(self, speaker: Speaker) -> NDArray[np.int32]:
        """Each attempt's summed ratio over its window, which holds its last scored frames."""
        if speaker.background.fingerprint != self.background.fingerprint:
            raise InputError("this speaker's model has another background or design; enrol again")
        ratios, stops = self.probe.ratios(speaker.mixture), self.probe.bounds[1:]
        starts, states = stops - self.summaries[:, FRAMES], ratios.shape[1]
        if states > 1:
            spans = zip(starts, stops, strict=True)
            return np.array([align(ratios[a:b])[0] if b - a >= states else 0 for a, b in spans], np.int32)
        edges = np.column_stack([starts, stops]).ravel()
        sums = np.add.reduceat(np.append(ratios[:, 0], np.int16(0)), edges, dtype=np.int32)[::2]
        return np.where(stops > starts, sums, np.int32(0))

    def verdicts(self, speaker: Speaker, rate: float = DEFAULT_RATE) -> NDArray[np.void]:
        """A record of a Verdict's fields for each attempt."""
        plan, verdicts = self.background.plan, np.empty(len(self.reasons), VERDICT)
        decision.judge_attempts(
            *(plan, speaker.profile, self.summaries, self.totals_q8(speaker), self.reasons, len(verdicts)),
            *(self.background.threshold_q8(rate), decision.Verdict.zeroed(), verdicts.view(np.int32)),
        )
        return verdicts

    def verdict(self, speaker: Speaker, rate: float = DEFAULT_RATE) -> Verdict:
        """The verdict on the last attempt."""
        return Verdict.of(self.verdicts(speaker, rate)[-1].tolist())

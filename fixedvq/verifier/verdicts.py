"""The verifier: verdicts on attempts, as the device gives them."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fixedvq.errors import InputError
from fixedvq.frontend import Analysis, Frames
from fixedvq.kernels.verifier import decision, recent, summary
from fixedvq.model.scoring import Probe, align
from fixedvq.verifier.attempts import Attempt, last_run
from fixedvq.verifier.decision import DEFAULT_RATE, Verdict
from fixedvq.verifier.embedding import Embedder
from fixedvq.verifier.models import Background, Speaker


class Likeness(NamedTuple):
    """Of each attempt to one speaker."""

    totals_q8: NDArray[np.int32]  # the summed ratio over its window, which holds its last scored frames
    wholes: recent.Whole
    cosines_q14: NDArray[np.int32]  # between the embeddings; 0 without a speaker network


class Verifier:
    """Attempts in turn, with the work that is the same for every speaker done once. `answers` get a verdict."""

    def __init__(
        self, background: Background, attempts: Sequence[Attempt], answers: slice | NDArray[np.intp] = slice(None)
    ) -> None:
        self.answers, self.afresh = answers, np.array([each.afresh for each in attempts], np.uint8)
        scorer, self.background, self.attempts = background.scorer, background, attempts
        vectors = [each.vectors(scorer.features.transform) for each in attempts]
        values = [scorer.features.normalised(own[each.speech]) for each, own in zip(attempts, vectors, strict=True)]
        self.features = np.concatenate(values)
        positions = np.arange(len(self.features), dtype=np.int32)
        self.probe = Probe(scorer.design, scorer.background, Frames(self.features, positions, (*map(len, values),)))
        costs, bests = self.probe.costs, self.probe.picks[:, 0].copy()
        plan, scaling = background.plan, scorer.features.scaling
        self.summaries = summary.Summary.zeroed(plan, len(attempts))
        self.reasons = np.empty(len(attempts), np.int32)
        for n, attempt in enumerate(attempts):
            sums, first, own = recent.RecentSpeech.zeroed(plan), self.probe.bounds[n], self.summaries[n]
            heard = attempt.logs, vectors[n], attempt.speech.view(np.uint8), len(attempt.logs)
            recent.follow(
                plan.summary.recent, sums, plan.loud_margin, scaling, *heard, costs[first:], bests[first:], -1
            )
            summary.summarise(plan.summary, sums, own)
            self.reasons[n] = decision.hindrance(plan, own.measures, attempt.talk)
        if scorer.design.has_network:
            self.embeddings = np.array([*map(Embedder.of(scorer.design).of_attempt, attempts)])

    @staticmethod
    def of_recordings(background: Background, recordings: Sequence[Analysis]) -> Verifier:
        """Each recording is judged by its last attempt, so that an earlier accept never answers for a later talker."""
        runs = [last_run(background.attempts(each)) for each in recordings]
        return Verifier(background, [*chain(*runs)], np.cumsum([*map(len, runs)]) - 1)

    def likeness(self, speaker: Speaker) -> Likeness:
        if speaker.background.fingerprint != self.background.fingerprint:
            raise InputError("this speaker's model has another background or design; enrol again")
        ratios, wholes = self.probe.ratios(speaker.mixture), recent.Whole.zeroed(count=len(self.attempts))
        bounds = np.asarray(self.probe.bounds, np.int32)
        recent.sum_attempts(
            self.background.plan.summary.recent, np.ascontiguousarray(ratios), bounds, len(wholes), wholes
        )
        cosines = np.zeros(len(wholes), np.int32)
        if self.background.design.has_network:
            cosines = Embedder.cosines(self.embeddings, speaker.profile.embedding["words"].view(np.int8))[:, 0].copy()
        return Likeness(self._totals_q8(ratios), wholes, cosines)

    def _totals_q8(self, ratios: NDArray[np.int16]) -> NDArray[np.int32]:
        stops = self.probe.bounds[1:]
        starts, states = stops - self.summaries["measures"]["frames"], ratios.shape[1]
        if states > 1:
            spans = zip(starts, stops, strict=True)
            return np.array([align(ratios[a:b])[0] if b - a >= states else 0 for a, b in spans], np.int32)
        edges = np.column_stack([starts, stops]).ravel()
        sums = np.add.reduceat(np.append(ratios[:, 0], np.int16(0)), edges, dtype=np.int32)[::2]
        return np.where(stops > starts, sums, np.int32(0))

    def verdicts(self, speaker: Speaker, rate: float = DEFAULT_RATE) -> NDArray[np.void]:
        """A record of a Verdict's fields for each of the answers."""
        verdicts, threshold = decision.Verdict.zeroed(count=len(self.reasons)), self.background.threshold_q8(rate)
        heard = self.summaries, *self.likeness(speaker), self.reasons, self.afresh, len(verdicts)
        decision.judge_attempts(self.background.plan, speaker.profile, *heard, threshold, verdicts)
        return verdicts.view(np.ndarray)[self.answers]

    def verdict(self, speaker: Speaker, rate: float = DEFAULT_RATE) -> Verdict:
        """The verdict on the last attempt."""
        return Verdict.of(self.verdicts(speaker, rate)[-1].tolist())

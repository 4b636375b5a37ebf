"""Error rates of the integer verifier and of its float twin, on the same trials and starts."""

from __future__ import annotations

from collections.abc import Container, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from fixedvq.corpus import Corpus
from fixedvq.design import Design
from fixedvq.errors import InputError
from fixedvq.evaluation.experiment import Analysed, enroll_speakers, score_trials
from fixedvq.evaluation.intervals import Floats, Interval
from fixedvq.evaluation.metrics import eer, eer_draws, min_dcf
from fixedvq.progress import Progress

MAX_SEEDS = 100


@dataclass(frozen=True, eq=False)
class Run:
    """One system, trained from one seed, and its score for each trial."""

    scorer: Any
    speakers: Sequence[Any]
    scores: Floats

    @property
    def first_enrolled(self) -> int:
        return next(number for number, model in enumerate(self.speakers) if model is not None)

    @staticmethod
    def of(system: type[Any], design: Design, analysed: Analysed[Any], progress: Progress) -> Run:
        """`system` is the integer `Scorer` or the float one."""
        background = analysed.of(analysed.corpus.background)
        (scorer,) = (system.train(each, background) for each in progress([design], 1, "Background model"))
        return Run.against(scorer, analysed, progress)

    @staticmethod
    def against(scorer: Any, analysed: Analysed[Any], progress: Progress, left_out: Container[int] = ()) -> Run:
        """With a background that is trained already. The speakers numbered in `left_out` get no model."""
        speakers = enroll_speakers(scorer, analysed, progress, left_out)
        return Run(scorer, speakers, score_trials(scorer, speakers, analysed, progress))


@dataclass(frozen=True, eq=False)
class Accuracy:
    """Rates are fractions, and means over the seeds. Intervals are 95%, and resample speakers."""

    scores: Floats  # seeds x trials, in nats a frame; minus infinity for a test with too little speech
    eer: Interval
    eer_by_seed: tuple[float, ...]
    min_dcf: float
    loss: Interval | None  # this EER minus the float reference's

    def summary(self) -> dict[str, Any]:
        return {
            **self.eer.percent("eer"),
            "eer_percent_by_seed": [100 * each for each in self.eer_by_seed],
            "min_dcf": self.min_dcf,
            **(self.loss.percent("loss") if self.loss else {}),
        }


def seeded(design: Design, seeds: int) -> list[Design]:
    """The design with its own seed and with those that follow."""
    if not isinstance(seeds, int | np.integer) or not 1 <= seeds <= MAX_SEEDS:
        raise InputError(f"--seeds {seeds}: give a whole number from 1 to {MAX_SEEDS}")
    return [design.with_settings({"training.seed": design.training.seed + step}) for step in range(seeds)]


def accuracies(corpus: Corpus, systems: Sequence[Sequence[Floats]]) -> list[Accuracy]:
    """The accuracy of each system's scores, which are by seed. All but the first get a loss against it."""
    target, found = corpus.trial_target, list[Accuracy]()
    draws = [eer_draws(rows, target, corpus.speaker_pairs()) for rows in systems]
    for rows, own in zip(systems, draws, strict=True):
        by_seed, cost = tuple(eer(row, target) for row in rows), float(np.mean([min_dcf(row, target) for row in rows]))
        found.append(Accuracy(np.array(rows), own.interval(), by_seed, cost, own.minus(draws[0]) if found else None))
    return found

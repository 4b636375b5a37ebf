"""What one evaluation found, and its forms for scripts."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from fixedvq.api import brief_repr
from fixedvq.corpus import Clip, Corpus
from fixedvq.costs.operations import FrameOperations, TrainingOperations
from fixedvq.design import Design
from fixedvq.evaluation.accuracy import Accuracy
from fixedvq.evaluation.decisions import OUTCOME_NAMES, Decisions
from fixedvq.evaluation.projection import Projection
from fixedvq.evaluation.signals import SignalUse
from fixedvq.files.text import csv_text
from fixedvq.model.scorer import Scorer
from fixedvq.version import __version__

if TYPE_CHECKING:
    from fixedvq.evaluation.budget import Budget, BudgetEntry
    from fixedvq.evaluation.stages import SilenceAgreement, StageError

ROWS_AT_ONCE = 1 << 14  # of scores.csv; a Python object for every cell would outweigh the text
DAMAGED_DB = 10.0  # of the frames' ratios: their error is a third of their size


@dataclass(frozen=True, eq=False)
class Comparison:
    """The part of an evaluation that needs the float reference."""

    reference: Accuracy
    scoring_alone: Accuracy  # float-trained models, quantised, behind the integer front end and scorer
    stages: tuple[StageError, ...]
    budget: Budget | None  # None if the sample of tests holds no speech
    silence: SilenceAgreement
    projection: Projection | None

    def snr_db(self, stage: str) -> float | None:
        return next(each.snr_db for each in self.stages if each.stage == stage)


@dataclass(frozen=True, eq=False)
class Sample:
    """What the counting builds saw of one speaker's enrolment and a few tests."""

    speaker: str
    tests: int
    training: TrainingOperations
    frame: FrameOperations
    signals: tuple[SignalUse, ...]


@dataclass(frozen=True, eq=False)
class Evaluation:
    """Whatever is not a mean over seeds, `scorer` included, comes from the first seed."""

    name: str
    design: Design
    corpus: Corpus
    scorer: Scorer
    fixed: Accuracy
    decisions: Decisions | None  # None if they were not asked for, or a warning says why
    comparison: Comparison | None
    sample: Sample
    warnings: tuple[str, ...]
    synthetic: bool = False

    __repr__ = brief_repr

    @property
    def seeds(self) -> range:
        return range(self.design.training.seed, self.design.training.seed + len(self.fixed.scores))

    @property
    def tests_without_speech(self) -> tuple[Clip, ...]:
        return tests_without_speech(self.corpus, self.fixed)

    @property
    def background_given(self) -> bool:
        """Whether every figure is of a stored background, so that none was trained on the corpus."""
        return self.decisions is not None and self.decisions.source == "given"

    @property
    def error_budget(self) -> tuple[BudgetEntry, ...]:
        """The most harmful setting first. It is empty without the float reference."""
        return self.comparison.budget.entries if self.comparison and self.comparison.budget else ()

    @property
    def damaged(self) -> bool:
        """Whether the frames' ratios are far from float's, or the trials show a loss that some setting explains.

        The EER alone can miss it, since training in the same arithmetic learns around some errors.
        """
        if not (self.comparison and self.comparison.budget):
            return False
        lost = any(each.loss and each.loss.low > 0 for each in (self.fixed, self.comparison.scoring_alone))
        if self.decisions and (exact := self.decisions.in_float):
            ours = self.decisions.operating
            lost |= ours.false_reject.low > exact.false_reject.high or ours.false_accept.low > exact.false_accept.high
        far = (self.comparison.snr_db("frame ratios") or np.inf) < DAMAGED_DB
        return far or (lost and bool(self.comparison.budget.causes))

    @property
    def damaged_by(self) -> tuple[BudgetEntry, ...]:
        return self.comparison.budget.causes if self.damaged and self.comparison and self.comparison.budget else ()

    def summary(self) -> dict[str, Any]:
        """The content of result.json. With --no-float, the keys that need float are null, and `fixed` has no loss.

        decisions        false_accept_percent, false_reject_percent and too_little_speech_percent at false_accept_rate,
                         each with an _interval_percent. The same under `float`, for the decision's float twin, and
                         under `by_rate`, for each calibrated rate. Counts in `by_speaker`. Which `background` it was.
        fixed, float, scoring_alone
                         eer_percent, eer_interval_percent, eer_percent_by_seed and min_dcf. All but `float` add
                         loss_percent and loss_interval_percent, in points of EER above float.
        stages, silence  Each stage's snr_db, rms and largest error. The frames on which the two silence rules differ.
        error_budget     An entry for each setting, the most harmful first:
            field, value   The setting.
            own_snr_db     The SNR of the frames' ratios against the longest words. Null if it adds no error.
            snr_db         Their SNR against float with only this setting short: its own error plus the floor's.
            next_value     One bit more, or the better mode. Null if the design allows neither.
            gain_db        What that bit adds to snr_db, or what that mode gains in the whole design.
        floor_snr_db     The SNR with every word at its longest.
        damaged          Whether the report opens with damage. `damaged_by` lists the settings that it blames.
        counts           The keys of `cost --json`, for the first enrolled speaker.
        signals          Each one's format, extremes and `overflows`, saturated or wrapped. `saturations` is the same.

        The other keys say what was run, and give the warnings and the names of the tests without speech.
        """
        corpus, comparison, sample = self.corpus, self.comparison, self.sample
        targets = int(corpus.trial_target.sum())
        return {
            "version": __version__,
            "corpus": self.name,
            "synthetic": self.synthetic,
            "seeds": list(self.seeds),
            "speakers": len(corpus.speakers),
            "target_trials": targets,
            "impostor_trials": len(corpus.trial_target) - targets,
            "tests_without_speech": [clip.name for clip in self.tests_without_speech],
            "decisions": self.decisions and self.decisions.summary(),
            "fixed": self.fixed.summary(),
            "float": comparison and comparison.reference.summary(),
            "scoring_alone": comparison and comparison.scoring_alone.summary(),
            "stages": comparison and [asdict(stage) for stage in comparison.stages],
            "error_budget": comparison and [asdict(entry) for entry in self.error_budget],
            "floor_snr_db": comparison and comparison.budget and comparison.budget.floor_snr_db,
            "damaged": comparison and self.damaged,
            "damaged_by": comparison and [entry.field for entry in self.damaged_by],
            "silence": comparison and asdict(comparison.silence),
            "counts": sample.training.summary() | sample.frame.summary(),
            "signals": {
                each.name: {"format": str(each.word), "bits": each.word.bits, "bits_used": each.bits_used}
                | asdict(each.seen)
                | {"overflows": each.seen.saturations}
                for each in sample.signals
            },
            "warnings": list(self.warnings),
            "design": self.design.model_dump(mode="json"),
        }

    def scores_csv(self) -> Iterator[str]:
        """A row a trial, in pieces. Names repeat millions of times in a long list, so each is quoted once."""
        corpus = self.corpus
        speakers = [csv_text([[name, ""]])[:-1] for name in corpus.speakers]
        tests = [csv_text([[clip.name, ""]])[:-1] for clip in corpus.tests]
        exact = self.comparison.reference.scores[0] if self.comparison else np.full(len(corpus.trial_test), -np.inf)
        outcomes, names = (self.decisions.outcomes, OUTCOME_NAMES) if self.decisions else (corpus.trial_target, {})
        columns = (corpus.trial_model, corpus.trial_test, corpus.trial_target, self.fixed.scores[0], exact, outcomes)

        def lines(first: int) -> str:
            rows = zip(*(each[first : first + ROWS_AT_ONCE].tolist() for each in columns), strict=True)
            return "".join(
                f"{speakers[model]}{tests[test]}{target:d},{_score(fixed)},{_score(real)},{names.get(outcome, '')}\n"
                for model, test, target, fixed, real, outcome in rows
            )

        yield "speaker,test,target,fixed,float,decision\n"
        yield from map(lines, range(0, len(exact), ROWS_AT_ONCE))


def tests_without_speech(corpus: Corpus, fixed: Accuracy) -> tuple[Clip, ...]:
    scored = np.bincount(corpus.trial_test, np.isfinite(fixed.scores[0]))
    return tuple(corpus.tests[test] for test in np.flatnonzero(scored == 0))


def _score(nats: float) -> str:
    return f"{nats:.9g}" if nats > -np.inf else ""

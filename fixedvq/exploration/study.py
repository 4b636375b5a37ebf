"""What a sweep or a search found, and its forms for scripts."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from fixedvq.api import brief_repr
from fixedvq.corpus import Corpus
from fixedvq.costs.estimates import Estimate
from fixedvq.design import Design
from fixedvq.evaluation.decisions import Decisions
from fixedvq.evaluation.result import Evaluation
from fixedvq.exploration.confirming import Attempt
from fixedvq.exploration.evaluator import Outcome
from fixedvq.exploration.goal import EER, Goal
from fixedvq.exploration.grid import Value, written
from fixedvq.exploration.points import COLUMNS, Curve, Point, changed_settings
from fixedvq.exploration.resources import Resource
from fixedvq.files.text import csv_text


@dataclass(frozen=True, eq=False)
class Study:
    """Points that were evaluated on the same trials and seeds, one of them chosen."""

    corpus: Corpus
    speaker: str  # whose enrolment is priced
    start: Design
    start_cost: Estimate | None  # None if it cannot be trained
    objective: Resource
    max_eer_loss: float | None  # percentage points
    seeds: int
    points: tuple[Point, ...]
    chosen: Point
    curves: tuple[Curve, ...]
    evaluation: Evaluation  # of the chosen design, with one seed; it has the signals' ranges and the warnings

    @property
    def decided(self) -> bool:
        """False if the trials are too few to rank the points, and show none of them to be within the budget."""
        budget = self.max_eer_loss
        return self.chosen.outcome.draws.size.ample or (budget is not None and self.chosen.within(budget))

    def summary(self) -> dict[str, Any]:
        reference = self.chosen.reference
        return {
            "corpus": self.evaluation.name,
            "profile": self.chosen.cost.profile.name,
            "objective": self.objective.name,
            "max_eer_loss": self.max_eer_loss,
            "seeds": self.seeds,
            "enrolled_speaker": self.speaker,
            "float_eer_percent": reference and 100 * reference.eer.value,
            "settings": changed_settings(self.chosen.design, self.start),
            "chosen": self.chosen.figures(),
        }


@dataclass(frozen=True, eq=False)
class Row:
    settings: dict[str, Value]
    point: Point | None
    reason: str = ""  # why there is no point


@dataclass(frozen=True, eq=False)
class Sweep:
    study: Study
    rows: tuple[Row, ...]  # in the grid's order
    resumed: int  # points that an earlier run had evaluated
    ties: tuple[Point, ...]  # that cost the same as the chosen one, and that the trials cannot tell apart

    __repr__ = brief_repr

    @property
    def invalid(self) -> list[Row]:
        return [row for row in self.rows if not row.point]

    @property
    def chosen(self) -> Point | None:
        return self.study.chosen if self.study.decided else None

    def summary(self) -> dict[str, Any]:
        counts = {"points": len(self.rows), "invalid": len(self.invalid), "resumed": self.resumed}
        return self.study.summary() | counts | ({} if self.chosen else {"settings": None, "chosen": None})

    def points_csv(self) -> str:
        """A row a point: its settings, its figures, and the reason if it is invalid. Every cost is an estimate.

        eer_percent, loss_percent    Means over seeds. Each has _low_ and _high_ columns for its 95% interval.
        min_dcf                      At a target prior of 0.01.
        instructions_per_second, energy_uj_per_second, mhz
                                     To verify one speaker while every frame is speech; `mhz` is millions of cycles.
        deadline_mhz                 The clock at which no frame is late.
        flash_bytes, ram_bytes       A build that only verifies. `area_um2` needs a profile that gives it.
        training_frames              One speaker's frames of speech.
        training_add ... _sqrt       Table 3's six operations in the whole training; `training_operations` is their sum.
        training_cycles, _energy_uj  That training.
        enroll_cycles, _energy_uj    The whole enrolment. `enroll_ram_bytes` is empty if only the host runs the trainer.
        """

        def cells(row: Row) -> list[object]:
            figures = row.point.figures() if row.point else dict.fromkeys(COLUMNS)
            return [*map(written, row.settings.values()), *figures.values(), row.reason]

        return csv_text([[*self.rows[0].settings, *COLUMNS, "reason"], *map(cells, self.rows)])


@dataclass(frozen=True, eq=False)
class Optimum:
    study: Study  # on the speakers of the search
    confirming: Corpus
    attempts: tuple[Attempt, ...]  # best first; only the last held
    goal: Goal
    named: dict[str, Outcome]  # the named designs that fit the limits, on the confirming speakers
    start_decisions: Decisions  # the starting design's, made in the same way as `decisions`
    unmeasured: str  # why the candidates were not run on an emulated core, if they were not

    __repr__ = brief_repr

    @property
    def design(self) -> Design:
        return self.study.chosen.design

    @property
    def confirmed(self) -> Point:
        return self.attempts[-1].confirmed

    @property
    def decisions(self) -> Decisions:
        """Of the confirming speakers' trials, with a background that was trained on the other speakers."""
        assert self.attempts[-1].decisions
        return self.attempts[-1].decisions

    def summary(self) -> dict[str, Any]:
        """What `optimize --json` prints.

        confirmed        The chosen design's figures on the confirming speakers.
        decisions        Its false accepts and false rejects there. `start_decisions` has the starting design's.
        limits           Its estimates. `measured` has its costs on the emulated core.
        named_designs    With --minimize eer, how it compares with each named design that also fits.
        """
        cost, own = self.confirmed.cost, self.confirmed.outcome
        return self.study.summary() | {
            "objective": EER if self.goal.minimize_eer else self.goal.resource.name,
            "limits": {
                each.name: {"limit": most, "estimate": each.of(cost)} for each, most in self.goal.limits.items()
            },
            "measured": {each.column: amount for each, amount in self.attempts[-1].measured.items()} or None,
            "confirmed": self.confirmed.figures(),
            "decisions": self.decisions.operating.summary(),
            "start_decisions": self.start_decisions.operating.summary(),
            "named_designs": {
                name: each.eer.percent("eer") | own.loss(each).percent("chosen_minus_it")
                for name, each in self.named.items()
            },
            "designs_judged": len(self.study.points),
            "candidates_failed": len(self.attempts) - 1,
            "search_speakers": list(self.study.corpus.trial_speakers),
            "confirming_speakers": list(self.confirming.trial_speakers),
        }

    def points_csv(self) -> str:
        """A row for each design on each set of speakers, with the settings that any of them changed."""
        searched = self.study.points
        evaluated = [("search", point) for point in searched]
        evaluated += [("curves", point) for each in self.study.curves for point in each.points if point not in searched]
        evaluated += [("confirm", each.confirmed) for each in self.attempts]
        changed = {key for _, point in evaluated for key in changed_settings(point.design, self.study.start)}
        keys = [key for key in self.design.settings() if key in changed]

        def cells(speakers: str, point: Point) -> list[object]:
            chosen, settings = point in (self.study.chosen, self.confirmed), point.design.settings()
            return [speakers, int(chosen), *(written(settings[key]) for key in keys), *point.figures().values()]

        return csv_text([["speakers", "chosen", *keys, *COLUMNS], *(cells(*each) for each in evaluated)])

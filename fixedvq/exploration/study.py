"""What a sweep or a search found, and its forms for scripts."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from fixedvq.corpus import Corpus
from fixedvq.design import Design
from fixedvq.evaluation.result import Evaluation
from fixedvq.exploration.grid import Value, written
from fixedvq.exploration.points import COLUMNS, Curve, Point, Resource, changed_settings
from fixedvq.files.text import csv_text


@dataclass(frozen=True, eq=False)
class Study:
    """Points that were judged on the same trials and seeds, one of them chosen."""

    corpus: Corpus
    start: Design
    objective: Resource
    max_eer_loss: float  # percentage points
    seeds: int
    points: tuple[Point, ...]
    chosen: Point
    curves: tuple[Curve, ...]
    evaluation: Evaluation  # of the chosen design, with one seed; it has the signals' ranges and the warnings

    def summary(self) -> dict[str, Any]:
        reference = self.chosen.reference
        return {
            "corpus": self.evaluation.name,
            "profile": self.chosen.cost.profile.name,
            "objective": self.objective.name,
            "max_eer_loss": self.max_eer_loss,
            "seeds": self.seeds,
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
    resumed: int  # points that an earlier run had judged

    @property
    def invalid(self) -> list[Row]:
        return [row for row in self.rows if not row.point]

    def summary(self) -> dict[str, Any]:
        return self.study.summary() | {"points": len(self.rows), "invalid": len(self.invalid), "resumed": self.resumed}

    def points_csv(self) -> str:
        def cells(row: Row) -> list[object]:
            figures = row.point.figures() if row.point else dict.fromkeys(COLUMNS)
            return [*map(written, row.settings.values()), *figures.values(), row.reason]

        return csv_text([[*self.rows[0].settings, *COLUMNS, "reason"], *map(cells, self.rows)])


@dataclass(frozen=True, eq=False)
class Attempt:
    """A candidate on the speakers of the search, and on the others."""

    searched: Point
    confirmed: Point


@dataclass(frozen=True, eq=False)
class Optimum:
    study: Study  # on the speakers of the search
    confirming: Corpus
    attempts: tuple[Attempt, ...]  # cheapest first; only the last held the budget
    limits: dict[Resource, float]

    @property
    def design(self) -> Design:
        return self.study.chosen.design

    @property
    def confirmed(self) -> Point:
        return self.attempts[-1].confirmed

    def summary(self) -> dict[str, Any]:
        return self.study.summary() | {
            "confirmed": self.confirmed.figures(),
            "designs_judged": len(self.study.points),
            "candidates_failed": len(self.attempts) - 1,
            "search_speakers": list(self.study.corpus.trial_speakers),
            "confirming_speakers": list(self.confirming.trial_speakers),
        }

    def points_csv(self) -> str:
        """A row for each design on each half, with the settings that any of them changed."""
        judged = [("search", point) for point in self.study.points]
        judged += [("confirm", each.confirmed) for each in self.attempts]
        changed = {key for _, point in judged for key in changed_settings(point.design, self.study.start)}
        keys = [key for key in self.design.settings() if key in changed]

        def cells(speakers: str, point: Point) -> list[object]:
            chosen, settings = point in (self.study.chosen, self.confirmed), point.design.settings()
            return [speakers, int(chosen), *(written(settings[key]) for key in keys), *point.figures().values()]

        return csv_text([["speakers", "chosen", *keys, *COLUMNS], *(cells(*each) for each in judged)])

"""A design with its accuracy and its cost, and what a set of them has to show."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import astuple, dataclass
from functools import cached_property
from typing import Any

from fixedvq.costs.estimates import EnrolmentEstimate, Estimate
from fixedvq.costs.table3 import OPERATIONS
from fixedvq.design import Design
from fixedvq.errors import InputError
from fixedvq.evaluation.intervals import Interval
from fixedvq.exploration.evaluator import Outcome
from fixedvq.exploration.resources import CLOCK, ENERGY, FLASH, INSTRUCTIONS, RAM

COLUMNS = (
    *(f"{rate}{end}_percent" for rate in ("eer", "loss") for end in ("", "_low", "_high")),
    "min_dcf",
    *(each.column for each in (INSTRUCTIONS, ENERGY, FLASH, RAM)),
    "area_um2",
    "mhz",
    *(f"training_{name}" for name in ("frames", *OPERATIONS, "operations", "cycles", "energy_uj")),
    *(f"enroll_{name}" for name in ("cycles", "energy_uj", "ram_bytes")),
    CLOCK.column,
)


@dataclass(frozen=True, eq=False)
class Point:
    cost: Estimate
    outcome: Outcome
    reference: Outcome | None  # the starting design in float, on the same trials

    @property
    def design(self) -> Design:
        return self.cost.design

    @property
    def enrolment(self) -> EnrolmentEstimate:
        """Of one speaker of the corpus."""
        assert self.cost.enrolment
        return self.cost.enrolment

    @property
    def eer(self) -> Interval:
        return self.outcome.eer

    @cached_property
    def loss(self) -> Interval | None:
        return self.outcome.loss(self.reference) if self.reference else None

    def within(self, max_eer_loss: float) -> bool:
        """By the mean loss. On few trials the mean shows little, so there the whole interval must be within."""
        if self.loss is None:
            return False
        return 100 * (self.loss.value if self.outcome.draws.size.ample else self.loss.high) <= max_eer_loss

    def figures(self) -> dict[str, Any]:
        """By COLUMNS, to six decimals."""
        rates = [*astuple(self.eer), *(astuple(self.loss) if self.loss else [math.nan] * 3)]
        costs = [each.of(self.cost) for each in (INSTRUCTIONS, ENERGY, FLASH, RAM)]
        percents = [None if math.isnan(each) else 100 * each for each in rates]
        values = [*percents, self.outcome.min_dcf, *costs, self.cost.area_um2, self.cost.cycles_per_second / 1e6]
        enrolment = self.enrolment
        values += [enrolment.frames, *astuple(enrolment.operations), enrolment.operations.total]
        values += [round(enrolment.training_cycles), enrolment.training_energy_uj]
        values += [round(enrolment.cycles), enrolment.energy_uj, enrolment.ram_bytes, CLOCK.of(self.cost)]
        return {name: value and round(value, 6) for name, value in zip(COLUMNS, values, strict=True)}


@dataclass(frozen=True, eq=False)
class Curve:
    """Points that differ from the chosen one in a single setting."""

    key: str
    points: Sequence[Point]


def pareto_front(points: Iterable[Point], price: Callable[[Estimate], float]) -> list[Point]:
    """Those that no other point beats in both price and EER, cheapest first."""
    front: list[Point] = []
    for point in sorted(points, key=lambda each: (price(each.cost), each.eer.value)):
        if not front or point.eer.value < front[-1].eer.value:
            front.append(point)
    return front


def check_budget(max_eer_loss: float) -> None:
    if not abs(max_eer_loss) <= 50:
        raise InputError(f"--max-eer-loss {max_eer_loss:g}: give percentage points from -50 to 50, such as 0.25")


def changed_settings(design: Design, start: Design) -> dict[str, Any]:
    before = start.settings()
    return {key: value for key, value in design.settings().items() if value != before[key]}

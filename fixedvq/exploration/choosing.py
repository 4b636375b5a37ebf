"""Which point of a sweep to keep."""

from __future__ import annotations

import math
from collections.abc import Sequence

from fixedvq.design import Design
from fixedvq.exploration.points import Point, changed_settings
from fixedvq.exploration.resources import Resource

SAME_COST = 0.005  # as a share; a smaller difference is within the estimates' noise


def best_of(points: Sequence[Point], objective: Resource, max_eer_loss: float) -> Point:
    """The cheapest within the budget, or else the most accurate."""
    if within := [point for point in points if point.within(max_eer_loss)]:
        return min(within, key=lambda point: (objective.of(point.cost), point.eer.value))
    return min(points, key=lambda point: (point.eer.value, objective.of(point.cost)))


def ties(points: Sequence[Point], objective: Resource, max_eer_loss: float) -> list[Point]:
    """The points that cost the same as the best, and that the trials cannot tell from it.

    Which side of the budget such a point falls is luck too, unless its whole interval is outside.
    """
    best = best_of(points, objective, max_eer_loss)
    cost = objective.of(best.cost)

    def may_be_within(point: Point) -> bool:
        ample = point.outcome.draws.size.ample
        return point.within(max_eer_loss) or bool(ample and point.loss and 100 * point.loss.low <= max_eer_loss)

    equal = [each for each in points if math.isclose(objective.of(each.cost), cost, rel_tol=SAME_COST)]
    equal = [each for each in equal if may_be_within(each) or not best.within(max_eer_loss)]
    most_accurate = min(equal, key=lambda each: each.eer.value)
    return [each for each in equal if not each.outcome.loss(most_accurate.outcome).low > 0]


def nearest(points: Sequence[Point], start: Design) -> Point:
    return min(points, key=lambda each: (_distance(each.design, start), each.eer.value))


def _distance(design: Design, start: Design) -> float:
    """A changed name or switch counts one, and a number by the share that it moved."""
    before = start.settings()

    def moved(old: object, new: object) -> float:
        if isinstance(old, int | float) and isinstance(new, int | float):
            return abs(new - old) / max(abs(new), abs(old))
        return 1

    return sum(moved(before[key], value) for key, value in changed_settings(design, start).items())

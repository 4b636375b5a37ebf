"""The designs that a search has evaluated, all on one set of speakers."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cache, partial

from fixedvq.costs.estimates import Estimate, estimate
from fixedvq.design import Design
from fixedvq.errors import InputError
from fixedvq.exploration.enrolment import Enrolment
from fixedvq.exploration.evaluator import Evaluator, Outcome, score_key
from fixedvq.exploration.executors import threads
from fixedvq.exploration.goal import Goal
from fixedvq.exploration.moves import WORD_LENGTHS, Move, applied
from fixedvq.exploration.points import Curve, Point
from fixedvq.progress import Progress


class Search:
    """`reference` is the starting design in float. `points` holds every design that could be evaluated."""

    def __init__(
        self, evaluator: Evaluator, enrolment: Enrolment, reference: Outcome, goal: Goal, seeds: int, progress: Progress
    ) -> None:
        self.evaluator, self.reference, self.goal = evaluator, reference, goal
        self.seeds, self.progress = seeds, progress
        self.points: dict[Design, Point] = {}
        self._outcomes: dict[str, Outcome | str] = {}
        self._estimated = cache(partial(estimate, profile=goal.profile))
        self._trained = cache(partial(enrolment.cost, profile=goal.profile))

    def cost(self, design: Design) -> Estimate:
        """A training is run only if its cost is the goal."""
        if self.goal.resource.is_training:
            with suppress(InputError):  # too little speech for this design, so it will never be a point
                return self._trained(design)
        return self._estimated(design)

    def fits(self, design: Design) -> bool:
        return not self.goal.broken(self.cost(design))

    def evaluate(self, designs: Sequence[Design]) -> list[Point]:
        """The points of those designs that can be trained on this corpus."""
        new = {key: design for design in designs if (key := score_key(design)) not in self._outcomes}
        with threads() as pool:
            outcomes = pool.map(lambda design: self.evaluator.outcome(design, self.seeds), new.values())
            shown = self.progress(outcomes, len(new), f"Search, {len(self._outcomes)} designs so far")
            self._outcomes.update(zip(new, shown, strict=True))
        for design in designs:
            if design not in self.points and isinstance(outcome := self._outcomes[score_key(design)], Outcome):
                self.points[design] = Point(self._trained(design), outcome, self.reference)
        return [self.points[design] for design in designs if design in self.points]

    def after(self, point: Point, moves: Iterable[Move]) -> list[tuple[Move, Point]]:
        """Each of the moves that leads to a usable design, with that design's point."""
        moved = {design: move for move in moves if (design := applied(point.design, move))}
        return [(moved[each.design], each) for each in self.evaluate(list(moved))]

    def word_length_curves(self, chosen: Point) -> tuple[Curve, ...]:
        def curve(key: str) -> Curve:
            others = (point for _, point in self.after(chosen, ({key: bits} for bits in WORD_LENGTHS[key])))
            return Curve(key, sorted([chosen, *others], key=lambda each: each.design.settings()[key] or math.inf))

        return tuple(each for each in map(curve, WORD_LENGTHS) if len(each.points) > 1)

"""Greedy descents toward the cheapest design whose EER is within a budget."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from operator import itemgetter

import numpy as np

from fixedvq.costs.estimates import Estimate
from fixedvq.design import Design
from fixedvq.exploration.moves import WORD_LENGTHS, Move, applied, directions
from fixedvq.exploration.points import Point
from fixedvq.exploration.search import Search

# Savings are logs of the price. A smaller one is not worth a harm that the corpus may be too small to show.
LEAST_SAVING, LEAST_WORD_SAVING = 0.025, 0.005
MOST_FREE_COST = 0.1
LEAST_HARM = 0.0002  # of EER, as a fraction
RATE_SPREAD = 2  # a round takes the moves whose harm for their saving is within this factor of the best


def descend(search: Search, starts: Sequence[Design], max_eer_loss: float) -> list[Point]:
    """Return the points that the descents pass through. A descent ends where it meets an earlier one.

    Within the budget a step gives up accuracy to save cost, and outside it a step pays to regain accuracy.
    """
    descent, path = _Descent(search, max_eer_loss), list[Point]()
    for start in starts:
        steps = search.evaluate([start])
        while steps and steps[-1] not in path:
            path += steps
            steps = (descent.cheaper if steps[-1].within(max_eer_loss) else descent.more_accurate)(steps[-1])
    return path


@dataclass(frozen=True)
class _Descent:
    search: Search
    max_eer_loss: float

    def cheaper(self, point: Point) -> list[Point]:
        """Try each saving alone. Then take, one after another, those that give most for their harm."""
        savings = (next((move for move in way if self._pays(point, move)), None) for way in directions(point.design))
        offers = [
            (_harm(point, after) / self._saving(point, after.cost), move)
            for move, after in self.search.after(point, filter(None, savings))
            if after.within(self.max_eer_loss)
        ]
        steps = [point]
        for rate, move in sorted(offers, key=itemgetter(0)):
            if rate <= RATE_SPREAD * min(map(itemgetter(0), offers)) and self._pays(steps[-1], move):
                steps += [after for _, after in self.search.after(steps[-1], [move]) if after.within(self.max_eer_loss)]
        return steps[1:]

    def more_accurate(self, point: Point) -> list[Point]:
        """The move that lowers the EER most for what it costs."""

        def worth(after: Point) -> float:
            return (point.eer.value - after.eer.value) / (MOST_FREE_COST + max(0, -self._saving(point, after.cost)))

        tried = self.search.after(point, (way[0] for way in directions(point.design) if way))
        better = (after for _, after in tried if after.eer.value < point.eer.value - LEAST_HARM)
        return sorted(better, key=worth)[-1:]

    def _pays(self, point: Point, move: Move) -> bool:
        design = applied(point.design, move)
        least = LEAST_WORD_SAVING if move.keys() <= WORD_LENGTHS.keys() else LEAST_SAVING
        return design is not None and self._saving(point, self.search.cost(design)) >= least

    def _saving(self, point: Point, cost: Estimate) -> float:
        return self.search.goal.price(point.cost) - self.search.goal.price(cost)


def _harm(before: Point, after: Point) -> float:
    """The rise in EER plus its standard error. A fall counts for nothing: on so few speakers it is mostly luck."""
    rises = after.outcome.draws.values - before.outcome.draws.values
    return max(float(rises[0]), 0) + float(np.nanstd(rises[1:])) + LEAST_HARM

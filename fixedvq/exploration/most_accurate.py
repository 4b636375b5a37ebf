"""A local search for the lowest EER within limits on cost.

At a limit, a move that gains accuracy must be paid for by another. So each round measures every move alone, predicts
their combinations as the product of their effects, and evaluates the most promising. It steers by the smoothed EER,
since the plain one rests on a handful of errors and would follow their luck.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from itertools import combinations, islice

import numpy as np

from fixedvq.design import Design
from fixedvq.exploration.moves import WORD_LENGTHS, Move, applied, directions
from fixedvq.exploration.points import Point
from fixedvq.exploration.search import Search

MOVES_AT_ONCE = 4
COMBINATIONS_TRIED = 8  # in a round
LEAST_GAIN = 0.02  # of the log of the smoothed EER, for each move that is taken
LEAST_WORD_SAVING = 0.005  # of a limited resource, for a shorter word to be tried
MOST_OVERSHOOT = 1.75  # times a limit. Other moves could not pay for one that costs more


def improve(search: Search, starts: Sequence[Design]) -> None:
    """Search from the best of `starts` until a round gains nothing. The results are in `search.points`."""

    def badness(point: Point) -> float:
        return _log_error(point) + search.goal.penalty(point.cost)

    best = min(search.evaluate(starts), key=badness, default=None)
    while best:
        singles = search.after(best, _worth_trying(search, best))
        combined = search.evaluate(list(islice(_combined(search, best, singles), COMBINATIONS_TRIED)))
        better = min([*(point for _, point in singles), *combined], key=badness, default=best)
        best = better if badness(better) < badness(best) - LEAST_GAIN else None


def _worth_trying(search: Search, point: Point) -> Iterator[Move]:
    """The nearest step in each direction, and the longest that spends more and still fits, whose gain is easier to see.

    A shorter word gains nothing itself, so it is tried only where it frees something.
    """
    settings, now = point.design.settings(), _usage(search, point.design)
    for way in directions(point.design):
        steps = [(move, _usage(search, design)) for move in way if (design := applied(point.design, move))]
        if any(key in WORD_LENGTHS and way[0][key] < (settings[key] or math.inf) for key in (way[0] if way else ())):
            steps = [(move, usage) for move, usage in steps if (now - usage > LEAST_WORD_SAVING).any()][:1]
        yield from (move for move, usage in steps[:1] if (usage <= np.maximum(now, MOST_OVERSHOOT)).all())
        yield from [move for move, usage in steps[1:] if (usage <= 1).all() and (usage > now).any()][-1:]


def _combined(search: Search, point: Point, singles: Sequence[tuple[Move, Point]]) -> Iterator[Design]:
    """Yield the designs of several moves that are expected to fit, the most accurate by prediction first."""
    now = _usage(search, point.design)
    effects = [
        (move, _log_error(after) - _log_error(point) + LEAST_GAIN, _usage(search, after.design) / now)
        for move, after in singles
    ]
    useful = [each for each in effects if each[1] < 0 or (each[2] < 1 - LEAST_WORD_SAVING).any()]
    ranked: list[tuple[float, float, list[int]]] = []
    for count in range(2, min(MOVES_AT_ONCE, len(useful)) + 1):
        sets = np.array(list(combinations(range(len(useful)), count)))
        errors = np.array([each[1] for each in useful])[sets].sum(axis=1)
        usages = now * np.array([each[2] for each in useful])[sets].prod(axis=1)
        excesses = np.maximum(usages - 1, 0).sum(axis=1)
        ranked += zip(excesses.tolist(), errors.tolist(), sets.tolist(), strict=True)
    for excess, _, members in sorted(ranked):
        moves = [useful[index][0] for index in members]
        merged = {key: value for move in moves for key, value in move.items()}
        design = applied(point.design, merged) if len(merged) == sum(map(len, moves)) else None
        if design and design not in search.points and (excess or search.fits(design)):
            yield design


def _usage(search: Search, design: Design) -> np.ndarray:
    """The share of each limit that a design takes."""
    return np.array([each.of(search.cost(design)) / search.goal.usable(each) for each in search.goal.limits])


def _log_error(point: Point) -> float:
    return math.log(max(point.outcome.smoothed_eer, 1e-9))

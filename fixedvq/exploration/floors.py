"""Refuses a limit that no design of the search comes near. It needs estimates only, and no audio."""

from __future__ import annotations

from collections.abc import Sequence

from fixedvq.costs.estimates import estimate
from fixedvq.design import Design
from fixedvq.errors import InputError
from fixedvq.exploration.goal import Goal
from fixedvq.exploration.moves import applied, directions
from fixedvq.exploration.resources import Resource

NEAR = 0.85  # of the least that is found here. The search may do a little better, so it is left to try above that
LEAST_FALL = 0.9  # a pass over the moves that leaves more than this share is the last


def check_limits(goal: Goal, starts: Sequence[Design]) -> None:
    for resource, limit in goal.limits.items():
        if (least := _least(goal, resource, starts, limit / NEAR)) > limit / NEAR:
            raise InputError(
                f"nothing fits: --max-{resource.name} {limit:.10g} binds; whatever its accuracy, the smallest design "
                f"found needs an estimated {resource.shown(least)}; raise that"
            )


def _least(goal: Goal, resource: Resource, starts: Sequence[Design], enough: float) -> float:
    """Take the longest step in each direction if it saves anything. Stop at `enough`."""

    def needs(design: Design) -> float:
        return resource.of(estimate(design, goal.profile))

    design = min(starts, key=needs)
    least, before = needs(design), float("inf")
    while enough < least < LEAST_FALL * before:
        before = least
        for way in list(directions(design)):
            moved = next(filter(None, (applied(design, move) for move in reversed(way))), None)
            if least > enough and moved and (amount := needs(moved)) < least:
                design, least = moved, amount
    return least

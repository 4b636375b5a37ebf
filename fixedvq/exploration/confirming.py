"""Tries a search's candidates, best first, on speakers that it never heard."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache

from fixedvq.design import Design
from fixedvq.errors import InputError
from fixedvq.evaluation.decisions import Decisions
from fixedvq.exploration.evaluator import Evaluator
from fixedvq.exploration.goal import HEADROOM, Goal
from fixedvq.exploration.moves import structure
from fixedvq.exploration.points import Point
from fixedvq.exploration.search import Search

LEAST_STEP_BACK = 1.08  # in cost. Among many near twins, one would pass by luck.
MOST_FALSE_ACCEPTS = 0.02
MOST_FALSE_REJECTS, MOST_TIMES_THE_START = 0.15, 2  # a design fails only if it passes both
MOST_DECISIONS = 8  # trained for candidates, since each takes long

Decider = Callable[[Design], Decisions]  # trains on the search's speakers, and decides the confirming ones' trials


@dataclass(frozen=True, eq=False)
class Attempt:
    """A candidate on the speakers of the search, and on the others."""

    searched: Point
    confirmed: Point
    decisions: Decisions | None  # None if it failed before any were made
    fault: str = ""  # why it was passed over


def candidates(goal: Goal, points: Sequence[Point], last_resort: Sequence[Point] = ()) -> list[Point]:
    """Those of the points that meet the goal on the search's speakers, best first. If none does, an error says why."""
    points = list(dict.fromkeys([*points, *last_resort]))
    if not points:
        raise InputError("no design could be trained on the search's speakers; run `evaluate` on the start to see why")
    if not (accurate := [each for each in points if goal.max_eer_loss is None or each.within(goal.max_eer_loss)]):
        raise _over_budget(goal, points)
    if not (fitting := [each for each in accurate if not goal.broken(each.cost)]):
        raise _over_limit(goal, min(accurate, key=lambda each: goal.price(each.cost)))
    if goal.minimize_eer:
        return sorted(fitting, key=lambda each: (each.eer.value, each.outcome.smoothed_eer, goal.price(each.cost)))
    spaced: list[Point] = []
    for point in sorted(fitting, key=lambda each: (goal.price(each.cost), each.eer.value)):
        least = LEAST_STEP_BACK * goal.resource.of(spaced[-1].cost) if spaced else 0
        if goal.resource.of(point.cost) >= least or point in last_resort:
            spaced.append(point)
    return spaced


def confirm(
    search: Search, ranked: Sequence[Point], evaluator: Evaluator, start: Design, decide: Decider
) -> list[Attempt]:
    """Every attempt up to the first that holds. A structure whose decisions failed is not tried again."""
    goal, attempts, decide = search.goal, list[Attempt](), cache(decide)
    reference, refused = evaluator.float_outcome(start, search.seeds, search.progress), set[str]()
    reason = ""
    for point in ranked:
        if structure(point.design) in refused or len(refused) == MOST_DECISIONS:
            continue
        if isinstance(outcome := evaluator.outcome(point.design, search.seeds), str):
            reason = outcome
            continue
        confirmed = Point(point.cost, outcome, reference)
        if goal.max_eer_loss is not None and not confirmed.within(goal.max_eer_loss):
            loss = 100 * outcome.loss(reference).value
            attempts.append(Attempt(point, confirmed, None, f"its loss of {loss:+.2f} points is not within the budget"))
            continue
        try:
            decisions = decide(point.design)
            attempts.append(Attempt(point, confirmed, decisions, _fault(decisions, lambda: decide(start))))
        except InputError as error:
            attempts.append(Attempt(point, confirmed, None, f"its decisions cannot be measured: {error}"))
        if not attempts[-1].fault:
            return attempts
        refused.add(structure(point.design))
    if not attempts:
        raise InputError(f"no candidate can be trained on the confirming speakers: {reason}")
    options = ["--max-eer-loss"] * (goal.max_eer_loss is not None) + [f"--max-{each.name}" for each in goal.limits]
    raise InputError(
        f"nothing fits: all {len(attempts)} candidates failed on the confirming speakers, the last because "
        f"{attempts[-1].fault}; {''.join(f'raise {each}, ' for each in options)}give more speakers, "
        "or start from another --design"
    )


def _fault(decisions: Decisions, of_start: Callable[[], Decisions]) -> str:
    accepts, rejects = decisions.operating.false_accept.value, decisions.operating.false_reject.value
    if not accepts <= MOST_FALSE_ACCEPTS:
        return f"it accepts {accepts:.1%} of impostors, which is over {MOST_FALSE_ACCEPTS:.0%}"
    if rejects > MOST_FALSE_REJECTS:
        before = of_start().operating.false_reject.value
        if rejects > MOST_TIMES_THE_START * before:
            return f"it rejects {rejects:.1%} of owners, where the starting design rejects {before:.1%}"
    return ""


def _over_budget(goal: Goal, points: Sequence[Point]) -> InputError:
    least = min((each.loss for each in points if each.loss), key=lambda loss: loss.value)
    if goal.max_eer_loss is not None and 100 * least.value <= goal.max_eer_loss:
        return InputError(
            f"too few trials to show that any design is within --max-eer-loss {goal.max_eer_loss:g}: the least loss "
            f"could be up to {100 * least.high:+.2f} points; give more speakers and tests, or raise it"
        )
    return InputError(
        f"nothing fits: --max-eer-loss {goal.max_eer_loss:g} binds; on the search's speakers, the least loss "
        f"was {100 * least.value:+.2f} points; raise it, or start from another --design"
    )


def _over_limit(goal: Goal, nearest: Point) -> InputError:
    broken, budgeted = goal.broken(nearest.cost), goal.max_eer_loss is not None
    return InputError(
        f"nothing fits: {' and '.join(f'--max-{each.name} {goal.limits[each]:.10g}' for each in broken)} "
        f"{'binds' if len(broken) == 1 else 'bind'}; {'within the EER budget, ' * budgeted}the nearest design needs an "
        f"estimated {' and '.join(each.shown(each.of(nearest.cost)) for each in broken)}, and {HEADROOM:.0%} of a "
        f"limit is kept free; raise that{', or --max-eer-loss' * budgeted}"
    )

"""Tries a search's candidates, best first, on speakers that it did not use."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from fixedvq.design import Design
from fixedvq.errors import InputError
from fixedvq.evaluation.decisions import Decisions
from fixedvq.exploration.evaluator import Evaluator, Outcome
from fixedvq.exploration.goal import HEADROOM, Goal
from fixedvq.exploration.moves import structure
from fixedvq.exploration.points import Point
from fixedvq.exploration.resources import Resource
from fixedvq.exploration.search import Search

LEAST_STEP_BACK = 1.08  # in cost, from one candidate to the next
MOST_FALSE_ACCEPTS = 0.02
MOST_FALSE_REJECTS, MOST_TIMES_THE_START = 0.15, 2  # a design fails only if it is over both
MOST_DECISIONS = 8  # trained for candidates, since each takes long

# Trains on the search's speakers, and decides the confirming ones' trials. It is asked for the start often.
Decide = Callable[[Design], Decisions]
# Builds a design and runs it on an emulated core.
Measure = Callable[[Design], Mapping[Resource, float]]


@dataclass(frozen=True, eq=False)
class Attempt:
    """A candidate on the speakers of the search, and on the others."""

    searched: Point
    confirmed: Point
    decisions: Decisions | None  # None if it failed before any were made
    fault: str = ""  # why it was passed over
    measured: Mapping[Resource, float] = field(default_factory=dict)  # empty if it was not run on a core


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
    search: Search,
    ranked: Sequence[Point],
    evaluator: Evaluator,
    start: Design,
    decide: Decide,
    named: Mapping[Design, Outcome],
    measure: Measure | None = None,
) -> list[Attempt]:
    """Every attempt up to the first that holds. It must do as well on these speakers as the `named` designs.

    Among near twins one would pass by luck, so a structure that failed is not tried again. One that passes is
    measured, and if it breaks a limit then, the estimates of those after it must be lower by as much.
    """
    goal, attempts = search.goal, list[Attempt]()
    reference, failed = evaluator.float_outcome(start, search.seeds, search.progress), set[str]()
    reason, trained, ceilings = "", 0, dict[Resource, float]()
    for point in ranked:
        if trained == MOST_DECISIONS:
            break
        if structure(point.design) in failed and point.design not in (start, *named):
            continue
        if any(each.of(point.cost) > most for each, most in ceilings.items()):
            continue
        if isinstance(outcome := evaluator.outcome(point.design, search.seeds), str):
            reason = outcome
            continue
        confirmed, decisions = Point(point.cost, outcome, reference), None
        if not (fault := _eer_fault(goal, confirmed, named)):
            trained += 1
            try:
                decisions = decide(point.design)
                fault = _decisions_fault(decisions, decide(start))
            except InputError as error:
                fault = f"its decisions cannot be measured: {error}"
        measured = measure(point.design) if measure and not fault else {}
        for each, most in goal.limits.items():
            if measured.get(each, 0) > most:
                fault = f"it was measured at {each.shown(measured[each])}, which is over the limit"
                ceilings[each] = each.of(point.cost) * most / measured[each]
        attempts.append(Attempt(point, confirmed, decisions, fault, measured))
        if not fault:
            return attempts
        if (decisions or goal.minimize_eer) and not measured:  # otherwise, other word lengths may be the cure
            failed.add(structure(point.design))
    if not attempts:
        raise InputError(f"no candidate can be trained on the confirming speakers: {reason}")
    options = ["--max-eer-loss"] * (goal.max_eer_loss is not None) + [f"--max-{each.name}" for each in goal.limits]
    raise InputError(
        f"nothing fits: all {len(attempts)} candidates failed on the confirming speakers, the last because "
        f"{attempts[-1].fault}; {('raise ' + ' or '.join(options) + ', ') * bool(options)}give more speakers, "
        "or start from another --design"
    )


def _eer_fault(goal: Goal, confirmed: Point, named: Mapping[Design, Outcome]) -> str:
    if goal.max_eer_loss is not None and confirmed.loss and not confirmed.within(goal.max_eer_loss):
        return f"its loss of {100 * confirmed.loss.value:+.2f} points is not within the budget"
    if any(each.eer.value < confirmed.eer.value for each in named.values()):
        return "its EER is above that of a named design that fits"
    return ""


def _decisions_fault(decisions: Decisions, of_start: Decisions) -> str:
    accepts, rejects = decisions.operating.false_accept.value, decisions.operating.false_reject.value
    if not accepts <= MOST_FALSE_ACCEPTS:
        return f"it accepts {accepts:.1%} of impostors, which is over {MOST_FALSE_ACCEPTS:.0%}"
    before = of_start.operating.false_reject.value
    if rejects > max(MOST_FALSE_REJECTS, MOST_TIMES_THE_START * before):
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

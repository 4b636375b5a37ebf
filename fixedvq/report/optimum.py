"""The page of a search for the cheapest design, or for the most accurate."""

from __future__ import annotations

from fixedvq.exploration.confirming import MOST_FALSE_ACCEPTS, MOST_FALSE_REJECTS, Attempt
from fixedvq.exploration.resources import FLASH, RAM, Resource, figure
from fixedvq.exploration.study import Optimum
from fixedvq.report import operating_point, trade_off, training
from fixedvq.report.fronts import front_figure, varies
from fixedvq.report.intervals import in_brackets, percent, rate_card, with_span
from fixedvq.report.page import Block, Cell, Headlines, Page, Section, Table


def optimum_page(optimum: Optimum, design_file: str, points_file: str) -> Page:
    study, goal = optimum.study, optimum.goal
    sections = [
        _answer(optimum),
        trade_off.chosen_design(study, design_file),
        _confirmation(optimum, points_file),
        _measured(optimum),
        trade_off.fronts(study, _pictured(optimum)),
        training.section(study, [], [study.chosen], _pictured(optimum)),
        trade_off.curves(study, "EER against word length"),
        trade_off.stages(study),
        trade_off.ranges(study),
    ]
    terms = [resource.shown(limit) for resource, limit in goal.limits.items()]
    if goal.max_eer_loss is not None:
        terms.insert(0, f"{goal.max_eer_loss:g} points of EER over the starting design in float")
    title = f"The {'most accurate' if goal.minimize_eer else 'cheapest'} design found for {study.evaluation.name}"
    budget = f"at most {', and '.join(terms)}" if terms else "with no limit on cost"
    return Page(title, sections, f"On {goal.profile.name}, {budget}. Error rates are of the confirming speakers.")


def verdict(optimum: Optimum) -> list[str]:
    """The answer in a few sentences: the costs, the error rates, and how they compare."""
    goal, confirmed, rates = optimum.goal, optimum.confirmed, optimum.decisions.operating
    used = [each.shown(each.of(confirmed.cost)) for each in goal.limits if each is not goal.resource]
    lines = [
        f"The chosen design needs {trade_off.saving(optimum.study)}." + f" It takes {' and '.join(used)}." * bool(used),
        f"On the confirming speakers its EER is {percent(confirmed.eer)} {in_brackets(confirmed.eer)}. With a decision "
        f"trained on the others, it has {percent(rates.false_accept)} false accepts {in_brackets(rates.false_accept)} "
        f"and {percent(rates.false_reject)} false rejects {in_brackets(rates.false_reject)}.",
    ]
    if measured := optimum.attempts[-1].measured:
        shown = [
            each.shown(measured[each]) for each in dict.fromkeys([goal.resource, *goal.limits]) if each in measured
        ]
        lines[0] += f" On the emulated core it was measured at {' and '.join(shown)}." * bool(shown)
    if goal.max_eer_loss is not None and confirmed.loss and (searched := optimum.study.chosen.loss):
        lines.append(
            f"Its EER minus the float reference's is {100 * searched.value:+z.2f} points on the search's speakers, and "
            f"{100 * confirmed.loss.value:+z.2f} on the confirming ones {in_brackets(confirmed.loss, '+')}."
            + trade_off.doubt(confirmed, goal.max_eer_loss)
        )
    for name, other in optimum.named.items():
        gap = confirmed.outcome.loss(other)
        lines.append(
            f"`{name}` fits too, with an EER of {percent(other.eer)}. The chosen design's differs by "
            f"{100 * gap.value:+z.2f} points {in_brackets(gap, '+')}: "
            + ("it is better on these speakers." if gap.high < 0 else "these trials cannot tell the two apart.")
        )
    if failed := len(optimum.attempts) - 1:
        lines.append(f"Candidates that failed before it: {failed}.")
    return lines


def _pictured(optimum: Optimum) -> list[Resource]:
    """What was minimised, and each limit."""
    goal = optimum.goal
    return list(dict.fromkeys([*([] if goal.minimize_eer else [goal.resource]), *goal.limits])) or [goal.resource]


def _answer(optimum: Optimum) -> Section:
    study, goal, pictured = optimum.study, optimum.goal, _pictured(optimum)
    memory = [each for each in (FLASH, RAM) if each.name not in {other.name for other in pictured}]
    cards = [rate_card("EER", optimum.confirmed.eer), *operating_point.cards(optimum.decisions.operating)]
    cards += trade_off.cost_cards(study.chosen.cost, [*pictured, *memory], goal.limits)
    caption = f"Every design that was tried, on the search's speakers. {trade_off.method(study)}"
    pictured = [each for each in pictured if varies(study, each)]
    figures = [
        front_figure(caption * (each is pictured[0]), study, each, len(pictured) == 1, goal) for each in pictured
    ]
    return Section("The answer", [Headlines(cards), *figures, *verdict(optimum), *trade_off.warning_notes(study)])


def _confirmation(optimum: Optimum, points_file: str) -> Section:
    study, start = optimum.study, optimum.start_decisions.operating
    parts = (("search", study.corpus, study.chosen), ("confirm", optimum.confirming, optimum.confirmed))
    rates: list[list[Cell]] = [
        [name, with_span(point.reference.eer) if point.reference else None, *trade_off.rate_cells(point)]
        for name, _, point in parts
    ]

    def cells(attempt: Attempt) -> list[Cell]:
        eers = (with_span(each.eer) for each in (attempt.searched, attempt.confirmed))
        decided = operating_point.rate_cells(attempt.decisions.operating)[:2] if attempt.decisions else [None, None]
        return [study.objective.of(attempt.searched.cost), *eers, *decided, attempt.fault or "chosen"]

    header = [study.objective.unit, "EER, search", "EER, confirm", *operating_point.RATES_HEADER[:2], "result"]
    members = [[name, ", ".join(corpus.trial_speakers)] for name, corpus, _ in parts]
    blocks: list[Block] = [
        f"The search evaluated {len(study.points):,} designs on {trade_off.trials(study.corpus)}. Its candidates were "
        f"then tried, best first, on the other {trade_off.trials(optimum.confirming)}. EERs are means over "
        f"training seeds ({study.seeds}), with 95% intervals that resample speakers. A negative loss is a gain.",
        Table(["speakers", "float start, EER %", "chosen, EER %", "loss, points"], rates),
        "Each candidate's decision was trained on the background's and the search's speakers. It must accept at most "
        f"{MOST_FALSE_ACCEPTS:.0%} of the confirming impostors, and reject at most {MOST_FALSE_REJECTS:.0%} of the "
        "owners or twice as many as the starting design. The first candidate to hold is taken, so each failure before "
        "it makes its figures a little more hopeful.",
        Table(header, [cells(each) for each in optimum.attempts], "Candidates, as tried."),
        f"The starting design has {percent(start.false_accept)} false accepts and {percent(start.false_reject)} false "
        "rejects on the same trials.",
        f"The sections below use the search's speakers, and `{points_file}` has their data.",
        Table(["speakers", "names"], members, "Who was in each set", folded=True),
    ]
    return Section("Search and confirmation", blocks)


def _measured(optimum: Optimum) -> Section:
    heading, finalists = "Estimated and measured", [each for each in optimum.attempts if each.measured]
    if not finalists:
        cause = f"was not run: {optimum.unmeasured}" if optimum.unmeasured else "failed"
        return Section(heading, [f"Every cost here is an estimate. `measure` {cause}."])
    rows: list[list[Cell]] = [
        [
            "passed over" if attempt.fault else "chosen",
            each.unit,
            figure(estimated),
            figure(amount),
            f"{estimated / amount - 1:+z.1%}",
        ]
        for attempt in finalists
        for each, amount in attempt.measured.items()
        if (estimated := each.of(attempt.searched.cost))
    ]
    caption = f"Each candidate that held was built, and run on an emulated {optimum.goal.profile.core}."
    return Section(heading, [Table(["candidate", "cost", "estimated", "measured", "error"], rows, caption)])

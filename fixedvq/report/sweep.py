"""The page of a sweep."""

from __future__ import annotations

from fixedvq.evaluation.intervals import AMPLE_SPEAKERS, AMPLE_TRIALS
from fixedvq.exploration import choosing
from fixedvq.exploration.grid import written
from fixedvq.exploration.points import Point
from fixedvq.exploration.resources import FLASH, RAM, RESOURCES, Resource, figure
from fixedvq.exploration.study import Sweep
from fixedvq.report import trade_off, training
from fixedvq.report.fronts import front_figure, varies
from fixedvq.report.intervals import difference_card, percent, rate_card
from fixedvq.report.page import Block, Headlines, Page, Section, Table

CHOSEN = "chosen.toml"
MOST_ROWS = 500


def sweep_page(sweep: Sweep) -> Page:
    study, keys, lead = sweep.study, list(sweep.rows[0].settings), _lead(sweep)
    costs = [trade_off.fronts(study, lead), training.section(study, keys, study.points[:MOST_ROWS], lead)]
    sections = [_answer(sweep), *(reversed(costs) if _about_training(sweep) else costs), _points(sweep)]
    if sweep.chosen:
        sections.insert(-1 if lead else 1, trade_off.curves(study, "EER against each setting"))
        sections += [trade_off.chosen_design(study, CHOSEN), trade_off.stages(study), trade_off.ranges(study)]
    named = ", ".join(f"`{key}`" for key in keys)
    return Page(f"A sweep on {study.evaluation.name}", sections, f"{len(sweep.rows):,} points over {named}.")


def _about_training(sweep: Sweep) -> bool:
    study, keys = sweep.study, sweep.rows[0].settings
    trainers = {each.design.training.trainer for each in study.points}
    only_training = not varies(study, study.objective) and any(
        key.startswith(("training.", "onepass.")) for key in keys
    )
    return study.objective.is_training or len(trainers) > 1 or only_training


def _lead(sweep: Sweep) -> list[Resource]:
    """The cost in the first picture, if it varies."""
    resource = training.resource_of(sweep.study) if _about_training(sweep) else sweep.study.objective
    return [resource] if varies(sweep.study, resource) else []


def verdict(sweep: Sweep) -> list[str]:
    """The choice, why it and not its equals, and for a sweep over trainers the cheapest to train."""
    study, chosen, most = sweep.study, sweep.chosen, sweep.study.max_eer_loss
    assert most is not None  # only `optimize` can do without a budget
    budget = f"within {most:g} points of the starting design in float"
    if not chosen:
        size = study.chosen.outcome.draws.size
        return [
            f"No point is chosen: {size.speakers} speakers with {size.trials} target trials are too few to show that "
            f"one is {budget}. Give at least {AMPLE_SPEAKERS} speakers and {AMPLE_TRIALS} target trials."
        ]
    within = [each for each in study.points if each.within(most)]
    which = (
        f"The cheapest point {budget}" if chosen.within(most) else "The choice" if within else "The most accurate point"
    )
    missed = f"No point is {budget}. " if chosen.loss and not within else ""
    doubt = trade_off.doubt(chosen, most) if chosen.within(most) else ""
    lines = [
        f"{missed}{which} is {_named(sweep, chosen)}: EER {percent(chosen.eer)}, for {trade_off.saving(study)}.{doubt}"
    ]
    if len(sweep.ties) > 1:
        lowest = min(sweep.ties, key=lambda each: each.eer.value)
        luck = f", even from {_named(sweep, lowest)} at {percent(lowest.eer)}" * (lowest.eer.value < chosen.eer.value)
        over = " Its own loss is over the budget, by no more than chance." * bool(within and chosen not in within)
        lines.append(
            f"Of {len(sweep.ties)} points that cost the same, it is the nearest to the starting design; these trials "
            f"cannot tell it from the others{luck}.{over}"
        )
    if within and _about_training(sweep) and not study.objective.is_training:
        resource = training.resource_of(study)
        quickest = choosing.nearest(choosing.ties(study.points, resource, most), study.start)
        other = f"{_named(sweep, quickest)}: EER {percent(quickest.eer)}, for {figure(resource.of(quickest.cost))}"
        lines.append(
            f"It takes an estimated {resource.shown(resource.of(chosen.cost))}. `--minimize training` would choose "
            f"{'it too' if quickest is chosen else other}."
        )
    return lines


def _named(sweep: Sweep, point: Point) -> str:
    return trade_off.assignments(next(row.settings for row in sweep.rows if row.point is point))


def _answer(sweep: Sweep) -> Section:
    study, chosen = sweep.study, sweep.chosen
    blocks: list[Block] = [front_figure(trade_off.method(study), study, each, wide=True) for each in _lead(sweep)]
    blocks = [*blocks, *verdict(sweep)] if blocks else [*verdict(sweep), trade_off.method(study)]
    if chosen:
        cards = [rate_card("EER of the chosen point", chosen.eer)]
        cards += [difference_card("Loss against float", chosen.loss)] if chosen.loss else []
        cards += trade_off.cost_cards(chosen.cost, [*_lead(sweep), study.objective, FLASH, RAM], {})
        caution = "It was chosen on the same speakers that measure it. `optimize` confirms its choice on others."
        blocks = [Headlines(cards), *blocks, caution]
    return Section("The answer", [*blocks, *trade_off.warning_notes(study)])


def _points(sweep: Sweep) -> Section:
    keys, invalid = list(sweep.rows[0].settings), sweep.invalid
    costs = [each for each in (*RESOURCES.values(), training.resource_of(sweep.study)) if varies(sweep.study, each)]
    evaluated = [
        [
            *(str(written(value)) for value in row.settings.values()),
            *trade_off.rate_cells(row.point),
            *(figure(each.of(row.point.cost)) for each in costs),
        ]
        for row in sweep.rows
        if row.point
    ]
    header = [*keys, "EER, %", "loss, points", *(each.unit for each in costs)]
    blocks: list[Block] = [
        f"{len(evaluated):,} points were evaluated, and {len(invalid):,} are invalid. `points.csv` has them all; a "
        f"table here shows at most {MOST_ROWS}. Loss is EER minus that of the starting design in float.",
        Table(header, evaluated[:MOST_ROWS], "Evaluated points", folded=len(evaluated) > 20),
    ]
    if invalid:
        reasons = [[*(str(written(value)) for value in row.settings.values()), row.reason] for row in invalid]
        blocks.append(Table([*keys, "reason"], reasons[:MOST_ROWS], "Invalid points", folded=len(invalid) > 20))
    return Section("Every point", blocks)

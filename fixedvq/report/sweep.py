"""The page of a sweep."""

from __future__ import annotations

from fixedvq.evaluation.intervals import AMPLE_SPEAKERS, AMPLE_TRIALS
from fixedvq.exploration.grid import written
from fixedvq.exploration.resources import FLASH, RAM
from fixedvq.exploration.study import Sweep
from fixedvq.report import trade_off
from fixedvq.report.intervals import difference_card, percent, rate_card
from fixedvq.report.page import Block, Headlines, Page, Section, Table

CHOSEN = "chosen.toml"
MOST_ROWS = 500


def sweep_page(sweep: Sweep) -> Page:
    study = sweep.study
    sections = [_answer(sweep), _points(sweep)]
    if sweep.chosen:
        sections[1:1] = [trade_off.fronts(study), trade_off.curves(study, "EER against each setting")]
        sections += [trade_off.chosen_design(study, CHOSEN), trade_off.stages(study), trade_off.ranges(study)]
    keys = ", ".join(f"`{key}`" for key in sweep.rows[0].settings)
    return Page(f"A sweep on {study.evaluation.name}", sections, f"{len(sweep.rows):,} points over {keys}.")


def verdict(sweep: Sweep) -> str:
    study, chosen, most = sweep.study, sweep.chosen, sweep.study.max_eer_loss
    assert most is not None  # only `optimize` can do without a budget
    budget = f"within {most:g} points of the starting design in float"
    if not chosen:
        size = study.chosen.outcome.draws.size
        return (
            f"No point is chosen: {size.speakers} speakers with {size.trials} target trials are too few to show that "
            f"one is {budget}. Give at least {AMPLE_SPEAKERS} speakers and {AMPLE_TRIALS} target trials."
        )
    settings = trade_off.assignments(next(row.settings for row in sweep.rows if row.point is chosen))
    which = f"The cheapest point {budget}" if chosen.within(most) else "The most accurate point"
    missed = f"No point is {budget}. " if chosen.loss and not chosen.within(most) else ""
    doubt = trade_off.doubt(chosen, most) if chosen.within(most) else ""
    return f"{missed}{which} is {settings}: EER {percent(chosen.eer)}, for {trade_off.saving(study)}.{doubt}"


def _answer(sweep: Sweep) -> Section:
    study, chosen = sweep.study, sweep.chosen
    if not chosen:
        return Section("The answer", [verdict(sweep), *trade_off.warning_notes(study)])
    cards = [rate_card("EER of the chosen point", chosen.eer)]
    cards += [difference_card("Loss against float", chosen.loss)] if chosen.loss else []
    cards += trade_off.cost_cards(chosen.cost, [study.objective, FLASH, RAM], {})
    caution = "It was chosen on the same speakers that measure it. `optimize` confirms its choice on others."
    return Section("The answer", [Headlines(cards), verdict(sweep), caution, *trade_off.warning_notes(study)])


def _points(sweep: Sweep) -> Section:
    keys, invalid = list(sweep.rows[0].settings), sweep.invalid
    evaluated = [
        [*(str(written(value)) for value in row.settings.values()), *trade_off.point_cells(row.point)]
        for row in sweep.rows
        if row.point
    ]
    blocks: list[Block] = [
        f"{len(evaluated):,} points were evaluated, and {len(invalid):,} are invalid. `points.csv` has them all; a "
        f"table here shows at most {MOST_ROWS}. Loss is EER minus that of the starting design in float.",
        Table([*keys, *trade_off.POINT_HEADER], evaluated[:MOST_ROWS], "Evaluated points", folded=len(evaluated) > 20),
    ]
    if invalid:
        reasons = [[*(str(written(value)) for value in row.settings.values()), row.reason] for row in invalid]
        blocks.append(Table([*keys, "reason"], reasons[:MOST_ROWS], "Invalid points", folded=len(invalid) > 20))
    return Section("Every point", blocks)

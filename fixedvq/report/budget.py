"""Which word lengths do harm: the sentences that lead a damaged evaluation, and the error budget's section."""

from __future__ import annotations

from typing import TYPE_CHECKING

from fixedvq.design import Design
from fixedvq.design.formats import PRECISION
from fixedvq.evaluation.result import DAMAGED_DB, Evaluation
from fixedvq.report.drawing import COLOURS, GREY, draw
from fixedvq.report.intervals import percent
from fixedvq.report.page import Cell, Figure, Section, Table

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from fixedvq.evaluation.budget import Budget, BudgetEntry

MOST_CAUSES = 4


def damage(evaluation: Evaluation) -> list[str]:
    """What short words have done, and which they are. It is empty if they have done little."""
    comparison = evaluation.comparison
    if not (evaluation.damaged and comparison and comparison.budget):
        return []
    ratios, features = (decibels(comparison.snr_db(stage)) for stage in ("frame ratios", "features"))
    causes = [_blamed(each) for each in evaluation.damaged_by[:MOST_CAUSES]]
    if not causes or comparison.budget.floor_snr_db < DAMAGED_DB:
        causes.insert(0, _floor_cause(evaluation.design, comparison.budget))
    named = ", then ".join(causes)
    text = (
        f"The arithmetic damages the scores. The cause is {named}. Against float, the frames' ratios have an SNR of "
        f"{ratios} dB, and the features {features} dB. Float-trained models score at "
        f"{percent(comparison.scoring_alone.eer)} EER in this arithmetic, and at {percent(comparison.reference.eer)} "
        "in float."
    )
    if evaluation.background_given and evaluation.decisions and (exact := evaluation.decisions.in_float):
        ours = evaluation.decisions.operating
        text += (
            f" False rejects are {percent(ours.false_reject)} against {percent(exact.false_reject)}, "
            f"and false accepts {percent(ours.false_accept)} against {percent(exact.false_accept)}."
        )
    return [text]


def _floor_cause(design: Design, budget: Budget) -> str:
    floor, least = design.training.variance_floor, 1 / float(PRECISION.real(PRECISION.highest))
    if floor < least:
        return f"`training.variance_floor = {floor:g}` (a stored variance is never under {least:.3f})"
    return f"the floor, which no longer word lowers ({decibels(budget.floor_snr_db)} dB)"


def _blamed(cause: BudgetEntry) -> str:
    if cause.is_harmful_mode:
        return f"`{cause}` ({cause.next_value} gains {decibels(cause.gain_db)} dB)"
    return f"`{cause}` ({decibels(cause.snr_db)} dB alone)"


def error_budget(evaluation: Evaluation) -> Section | None:
    if not (evaluation.comparison and (budget := evaluation.comparison.budget)):
        return None
    rows: list[list[Cell]] = [
        [
            each.field,
            "unset" if each.value is None else str(each.value),
            decibels(each.snr_db),
            decibels(each.own_snr_db),
            None if each.next_value is None else str(each.next_value),
            None if each.gain_db is None else f"{each.gain_db:+z.1f}",
        ]
        for each in budget.entries
    ]
    return Section(
        "Error budget",
        [
            f"The SNR of {budget.frames:,} frames' ratios under a float-trained model, worst first. With every word at "
            f"its longest it is {decibels(budget.floor_snr_db)} dB against float: that floor comes of 8-bit features "
            "and precisions, of clipping at ±4σ, and of any change in which components are best. Each row puts one "
            "setting back to this design's value, and adds the power of its own error to the floor.",
            *([_figure(budget)] if budget.causes else []),
            Table(["setting", "value", "SNR alone, dB", "its own error, dB", "next value", "which gains, dB"], rows),
            "A setting with no error of its own is at its longest, or unused. One with no next value is at the end of "
            "its range, or needs another word to be shorter first. A mode costs more as words shorten, so its gain is "
            "that of the whole design.",
        ],
    )


def _figure(budget: Budget) -> Figure:
    errors = {str(each): -each.own_snr_db for each in budget.entries if each.own_snr_db is not None}
    left = min([*errors.values(), -budget.floor_snr_db]) - 5

    def paint(axes: Axes) -> None:
        colours = [COLOURS[each > -budget.floor_snr_db] for each in errors.values()]
        axes.barh(list(errors), [each - left for each in errors.values()], left=left, color=colours)
        axes.axvline(-budget.floor_snr_db, color=GREY, linestyle="--", label="floor: every word at its longest")
        axes.invert_yaxis()
        axes.grid(False, axis="y")
        axes.set(xlabel="Own error in the frames' ratios, dB against their power")
        axes.legend(loc="lower right")

    caption = "Each setting's own error. Those past the floor are the ones to lengthen."
    return draw(caption, paint, name="error-budget", wide=True, height=1.2 + 0.3 * len(errors))


def decibels(snr_db: float | None) -> str:
    return "–" if snr_db is None else f"{snr_db:z.1f}"

"""The sections that the pages of `sweep` and `optimize` share."""

from __future__ import annotations

import math
from collections.abc import Container, Iterable, Mapping
from dataclasses import replace
from typing import Any

from fixedvq.corpus import Corpus
from fixedvq.costs.estimates import Estimate, estimate
from fixedvq.exploration.grid import written
from fixedvq.exploration.points import Point, changed_settings
from fixedvq.exploration.resources import ENERGY, FLASH, INSTRUCTIONS, RAM, Resource, figure
from fixedvq.exploration.study import Study
from fixedvq.report import evaluation, trade_off_plots
from fixedvq.report.evaluation import MOST_WARNINGS
from fixedvq.report.fronts import FEW_POINTS, front_figure, varies
from fixedvq.report.intervals import with_span
from fixedvq.report.page import Block, Cell, Headline, Notes, Section, Table


def assignments(settings: Mapping[str, Any]) -> str:
    return " ".join(f"{key}={written(value)}" for key, value in settings.items())


def rate_cells(point: Point) -> list[Cell]:
    return [with_span(point.eer), with_span(point.loss, "+") if point.loss else None]


def trials(corpus: Corpus) -> str:
    targets = int(corpus.trial_target.sum())
    impostors = len(corpus.trial_target) - targets
    return f"{len(corpus.trial_speakers):,} speakers, {targets:,} target and {impostors:,} impostor trials"


def saving(study: Study) -> str:
    after = study.objective.of(study.chosen.cost)
    before = study.objective.of(study.start_cost) if study.start_cost else 0
    return f"an estimated {study.objective.shown(after)} on {study.chosen.cost.profile.name}" + (
        f", {before / after:.1f}× less than the starting design" if math.inf > before > 1.05 * after > 0 else ""
    )


def doubt(point: Point, max_eer_loss: float | None) -> str:
    """A sentence, with a space before it, if only the mean of the loss is within the budget."""
    if max_eer_loss is None or not point.loss or 100 * point.loss.high <= max_eer_loss:
        return ""
    return f" The loss's 95% interval reaches {100 * point.loss.high:+.2f} points, so other speakers may lose more."


def cost_cards(cost: Estimate, resources: Iterable[Resource], limits: Mapping[Resource, float]) -> list[Headline]:
    def card(resource: Resource) -> Headline:
        limit = f"; the limit is {figure(limits[resource])}" if resource in limits else ""
        return Headline(resource.label, figure(resource.of(cost)), f"{resource.unit}, estimated{limit}")

    return [card(each) for each in dict.fromkeys(resources)]


def warning_notes(study: Study) -> list[Block]:
    return [Notes(notes, warning=True)] if (notes := study.evaluation.warnings[:MOST_WARNINGS]) else []


def chosen_design(study: Study, file: str) -> Section:
    before, cost = study.start.settings(), study.chosen.cost
    changes = changed_settings(cost.design, study.start)
    rows = [[key, str(written(before[key])), str(written(value))] for key, value in changes.items()]
    return Section(
        "The chosen design",
        [
            Table(["setting", "start", "chosen"], rows) if rows else "It is the starting design, unchanged.",
            f"It is saved as `{file}`. These commands train its background and decision on your corpus, write its C, "
            "and replace the estimates with counts from an emulated core:",
            Notes(
                [
                    f"`fixedvq train CORPUS --design {file} --out background.fvq`",
                    "`fixedvq export background.fvq --out firmware`",
                    "`fixedvq measure --model background.fvq`, with `--core` for another than `cortex-m0plus`",
                ]
            ),
        ],
    )


def fronts(study: Study, shown_before: Container[Resource] = ()) -> Section:
    resources = [each for each in (INSTRUCTIONS, ENERGY, FLASH, RAM) if each not in shown_before]
    level = [each.shown(each.of(study.chosen.cost)) for each in resources if not varies(study, each)]
    blocks: list[Block] = ["Costs are the profile's estimates for verifying one speaker while every frame is speech."]
    blocks += [f"Every design takes about {', '.join(level)}."] if level else []
    blocks += [front_figure("", study, each) for each in resources if varies(study, each)]
    return Section("The cost of verifying", blocks)


def method(study: Study) -> str:
    """How to read the pictures of EER against a cost."""
    seeds = f"a mean of {study.seeds} training seeds" if study.seeds > 1 else "from one training seed"
    luck = " The lowest of many noisy points is partly luck, so a front flatters its designs."
    return (
        f"Each point is a design. Its EER is {seeds}, on {trials(study.corpus)}. Bars are 95% intervals that resample "
        f"speakers.{luck * (len(study.points) > FEW_POINTS)}"
    )


def curves(study: Study, heading: str) -> Section:
    moving = [each for each in study.curves if len({point.eer.value for point in each.points}) > 1]
    level = ", ".join(f"`{each.key}`" for each in study.curves if each not in moving)
    blocks: list[Block] = [
        "One setting changes, and the others stay as in the chosen design (the ring). Bars are 95% intervals of "
        "the difference from it."
        if study.curves
        else "No setting has a second valid value beside the chosen design's."
    ]
    blocks += [f"The EER does not change with {level}."] if level else []
    return Section(heading, [*blocks, *trade_off_plots.curve_figures(moving, study.chosen)])


def ranges(study: Study) -> Section:
    section = evaluation.ranges(study.evaluation)
    caption = "Bits that the chosen design's signals were seen to use. Louder or stranger audio can use more."
    figure = trade_off_plots.range_figure(caption, study.evaluation.sample.signals)
    return replace(section, blocks=[figure, *section.blocks])


def stages(study: Study) -> Section:
    cost = study.chosen.cost
    before = estimate(study.start, cost.profile)
    rows: list[list[Cell]] = [
        [each.part, each.stage, round(each.instructions), round(each.cycles), each.energy_uj] for each in cost.stages
    ]
    caption = f"The chosen design's estimates for a second of speech on {cost.profile.name}"
    return Section(
        "Cost by stage",
        [
            *(trade_off_plots.stage_figure("", before, cost, energy) for energy in (False, True)),
            Table(["part", "stage", "instructions", "cycles", "µJ"], rows, caption, folded=True),
        ],
    )

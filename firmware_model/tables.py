"""A design's constants and tables, and a trained background, as C headers."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from firmware_model.ctext import Table, Templates
from firmware_model.sections import field_notes, in_c_names, stage_name
from fixedvq.compiler import kinds
from fixedvq.compiler.kinds import DTYPES, Array, Plan, fields_of
from fixedvq.kernels.decision import DecisionPlan
from fixedvq.kernels.features import FeaturePlan
from fixedvq.kernels.mel import MelPlan
from fixedvq.kernels.silence import SilencePlan
from fixedvq.kernels.stored import SpeakerPlan
from fixedvq.kernels.training import TrainingPlan
from fixedvq.verifier.scorer import Scorer


@dataclass(frozen=True)
class Constant:
    name: str
    value: int
    note: str = ""
    stage: str = ""  # the module of its plan


def plans(scorer: Scorer, decision: DecisionPlan | None) -> list[Plan]:
    stages = (MelPlan, SilencePlan, FeaturePlan, SpeakerPlan, TrainingPlan)
    whole: list[Plan] = [*(stage.of(scorer.design) for stage in stages), scorer.features.transform.plan]
    whole += [decision] if decision else []
    return [part for plan in whole for part in _parts(plan)]


def _parts(plan: Plan) -> Iterator[Plan]:
    """The plans that a plan holds, and then itself."""
    for value in vars(plan).values():
        if isinstance(value, Plan):
            yield from _parts(value)
    yield plan


def plan_values(scorer: Scorer, decision: DecisionPlan | None = None) -> dict[str, Any]:
    return kinds.plan_values(*plans(scorer, decision))


def _entries(plan: Plan, values: dict[str, Any]) -> Iterator[Constant | Table]:
    """A field's comment in the plan is its comment in C."""
    kind_of_plan: type = type(plan)
    notes = field_notes(kind_of_plan)
    for name, kind in fields_of(kind_of_plan).items():
        value, note = getattr(plan, name), in_c_names(notes.get(name, ""), values)
        if isinstance(kind, Array) and value.size:
            yield Table(name, value.astype(DTYPES[kind.element]), note, kind.element == "fast16")
        elif isinstance(kind, str):
            yield Constant(name, int(value), note, stage_name(kind_of_plan.__module__))


def design_entries(scorer: Scorer, decision: DecisionPlan | None = None) -> tuple[list[Constant], list[Table]]:
    entries: dict[str, Constant | Table] = {}
    values = plan_values(scorer, decision)
    for plan in plans(scorer, decision):
        entries |= {entry.name: entry for entry in _entries(plan, values) if entry.name not in entries}
    constants = [Constant("sample_rate", scorer.design.frontend.sample_rate)]
    constants += [each for each in entries.values() if isinstance(each, Constant)]
    return constants, [each for each in entries.values() if isinstance(each, Table)]


def background_tables(scorer: Scorer) -> list[Table]:
    return [
        Table("scaling", scorer.features.scaling, "for each dimension, its centre (Q7.8) and gain (2^19 / deviation)"),
        Table(
            "background",
            scorer.background.words,
            "groups of four Gaussians: their constants, then each dimension's words",
        ),
    ]


def table_headers(
    scorer: Scorer, decision: DecisionPlan | None = None, templates: Templates | None = None, source: str = ""
) -> dict[str, str]:
    """File names and texts: the constants, the front end's and scorer's tables, the background, and the design."""
    templates = templates or Templates(scorer.design)
    constants, tables = design_entries(scorer, decision)
    return {
        **templates.render("fvq_config.h", constants=constants),
        **templates.render("fvq_tables.h", tables=tables),
        **templates.render("fvq_background.h", tables=background_tables(scorer), source=source),
        **templates.render("design.toml"),
    }

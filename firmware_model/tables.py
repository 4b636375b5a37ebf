"""A design's constants and tables, and a trained background, as C headers."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from firmware_model.ctext import Table, Templates
from firmware_model.sections import field_notes, in_c_names, stage_name
from fixedvq.compiler.kinds import DTYPES, Array, Plan, fields_of, is_plan, plan_values
from fixedvq.kernels.frontend.mfcc import MfccPlan
from fixedvq.kernels.verifier.frames import BackgroundPlan
from fixedvq.kernels.verifier.stored import SpeakerPlan
from fixedvq.model.scorer import Scorer


@dataclass(frozen=True)
class Constant:
    name: str
    value: int
    note: str = ""
    stage: str = ""  # the module of its plan


def plans_of(scorer: Scorer) -> list[Plan]:
    """Those of a front end and a background that have no decision."""
    design, features = scorer.design, scorer.features
    learnt = BackgroundPlan(features.scaling, scorer.background.words)
    return [MfccPlan.of(design, features.transform.plan), SpeakerPlan.of(design), learnt]


def _entries(plans: Sequence[Plan]) -> list[Constant | Table]:
    """Each field once, a plan's parts before its own. A field's comment in the plan is its comment in C."""
    values, seen = plan_values(*plans), set[type]()

    def of(plan: Plan) -> Iterator[Constant | Table]:
        if (struct := type(plan)) in seen:
            return
        seen.add(struct)
        notes, kinds = field_notes(struct), fields_of(struct)
        for part in (name for name, kind in kinds.items() if is_plan(kind)):
            yield from of(getattr(plan, part))
        for name, kind in kinds.items():
            value, note = getattr(plan, name), in_c_names(notes.get(name, ""), values)
            if isinstance(kind, Array) and value.size:
                yield Table(name, value.astype(DTYPES[kind.element]), note, kind.element == "fast16")
            elif isinstance(kind, str):
                yield Constant(name, int(value), note, stage_name(struct.__module__))

    entries: dict[str, Constant | Table] = {}
    for entry in (entry for plan in plans for entry in of(plan)):
        entries.setdefault(entry.name, entry)
    return list(entries.values())


def constants_of(plans: Sequence[Plan]) -> list[Constant]:
    return [each for each in _entries(plans) if isinstance(each, Constant)]


def tables_of(plans: Sequence[Plan]) -> list[Table]:
    return [each for each in _entries(plans) if isinstance(each, Table)]


def table_headers(plans: Sequence[Plan], templates: Templates, source: str = "") -> dict[str, str]:
    """File names and texts: the constants, the tables, any background, and the design."""
    tables = tables_of(plans)
    learnt = [each for each in tables if each.name in fields_of(BackgroundPlan)]
    return {
        **templates.render("fvq_config.h", constants=constants_of(plans)),
        **templates.render("fvq_tables.h", tables=[each for each in tables if each not in learnt]),
        **(templates.render("fvq_background.h", tables=learnt, source=source) if learnt else {}),
        **(templates.render("design.toml") if templates.has_design else {}),
    }

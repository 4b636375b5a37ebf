"""Completes a handwritten shell with all that it needs: kernels, structs, constants, tables and each core's code.

The kernels fall into parts, and a part calls only those before it. So a shell for the front end alone, or for a
model alone, gets no file of the others.
"""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence

from firmware_model.ctext import Templates, template_names
from firmware_model.sections import Function, helpers_of, listing
from firmware_model.structs import struct_definitions, struct_name
from firmware_model.tables import table_headers
from firmware_model.translator import translated
from fixedvq.compiler.kinds import Plan, Record, plan_values
from fixedvq.kernels import all_definitions, all_kernels

PARTS = {
    "arithmetic": "What every part computes with",
    "frontend": "The front end: from samples to log mel powers and cepstra",
    "model": "The model: scoring and training codebooks and mixtures",
    "network": "The speaker network: from log mel powers to an embedding of the voice",
    "verifier": "The verifier: attempts, enrolment and the decision",
}
SHARED_HEADERS = ("fvq_primitives.h", "fvq_dsp.h", "fvq_thumb1.h")


def _part(function: Function) -> str:
    package = function.checked.kernel.function.__module__.split(".")[2]
    return package if package in PARTS else "arithmetic"


def completed(
    shell: Mapping[str, str], plans: Sequence[Plan], templates: Templates, source: str = ""
) -> dict[str, str]:
    """The shell's files and the rest. It calls kernels by name, without their plans, and includes fvq_kernels.h."""
    code = re.sub(r"/\*.*?\*/", "", "".join(shell.values()), flags=re.DOTALL)
    known, values, words = all_kernels(), plan_values(*plans), set(re.findall(r"\w+", code))
    functions = translated((known[name] for name in re.findall(r"\b(\w+)\(", code) if name in known), values)
    records = [each for each in all_definitions() if isinstance(each, type) and issubclass(each, Record)]
    used = [each for each in records if templates.prefixed(struct_name(each)) in words]
    used += [record for each in functions for record in each.records]
    files = table_headers(plans, templates, source) | templates.copied(*SHARED_HEADERS)
    files |= templates.render("fvq_types.h", structs=templates.prefixed(struct_definitions(used, values)))
    parts = {part: [each for each in functions if _part(each) == part] for part in PARTS}
    kept = [part for part, own in parts.items() if own or part == "arithmetic"]
    for part in kept:
        native = _native_headers(part, functions, templates)
        earlier = {_part(each) for each in functions for own in parts[part] if each.checked in own.callees}
        includes = [*(f"fvq_{each}_kernels.h" for each in kept[: kept.index(part)] if each in earlier | {kept[0]})]
        includes = includes or ["fvq_dsp.h", "fvq_primitives.h", "fvq_tables.h", "fvq_types.h"]
        includes += ["fvq_background.h"] * (part == "verifier")
        text = [helpers_of(functions) if part == "arithmetic" else "", listing(parts[part], values)]
        (header,) = templates.render(
            "fvq_part.h",
            part=part,
            title=PARTS[part],
            includes=[*map(templates.prefixed, includes), *native],
            kernels=templates.prefixed("\n\n".join(filter(None, text))),
        ).values()
        files |= native | {templates.prefixed(f"fvq_{part}_kernels.h"): header}
    return {**files, **templates.render("fvq_kernels.h", parts=kept[1:]), **shell}


def _native_headers(part: str, functions: Sequence[Function], templates: Templates) -> dict[str, str]:
    """A part's handwritten headers, if they stand in for any kernel that is called."""
    called = {callee.kernel.name for each in functions for callee in each.callees if callee.kernel.native}
    headers = templates.copied(*template_names(f"fvq_{part}_*.h"))
    return headers if called & set(re.findall(r"^\w.* (\w+)\(", "".join(headers.values()), re.MULTILINE)) else {}

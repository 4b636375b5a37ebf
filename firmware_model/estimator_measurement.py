"""Runs an estimator's C on an emulated core: compares every answer with Python, and counts cycles and bytes."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from firmware_model.cores import Core
from firmware_model.emulator import Call, Cost, Machine
from firmware_model.estimator import can_check_fit, estimator_sources, model_tables
from firmware_model.image import Image
from firmware_model.toolchain import Compiler, compiled
from fixedvq.api import brief_repr
from fixedvq.compiler.kinds import fields_of, layout
from fixedvq.estimators.device import Deployment
from fixedvq.kernels import all_kernels
from fixedvq.kernels.model.estimator import Likeliest, Nearest
from fixedvq.kernels.model.fitting import START_ROWS
from fixedvq.kernels.model.rows import AXES, CODES

MOST_FITTED_TERMS = 1 << 18  # rows x components x columns; a larger fit takes minutes to emulate
# The emulator passes four arguments at most.
FIT = """#include "fvq.h"
int fit(fvq_estimator *model, const fvq_word_t *features, int count, int64_t *work)
{ return fvq_fit(model, features, count, FVQ_SEED, work, FVQ_WORK_LENGTH(count)); }
"""


@dataclass(frozen=True)
class FitCost:
    rows: int
    cycles: int
    flash_bytes: int  # of a build that fits and answers
    ram_bytes: int  # the rows' features, the model, the working memory and the stack


@dataclass(frozen=True)
class EstimatorMeasurement:
    core: str
    compiler: str
    timing_source: str
    wait_states: int
    slow_multiplier: bool
    mismatches: tuple[str, ...]  # outputs that differ from Python
    rows: int
    cycles_per_row: float  # with the row's scaling
    instructions_per_row: float
    worst_row_cycles: int  # among those rows, and others far out
    stage_cycles: dict[str, float]  # in the mean row
    flash_bytes: int  # of a build that only answers, with its model
    model_bytes: int
    ram_bytes: int  # all of it is stack
    fit: FitCost | None  # None if the device does not fit such a model, or the fit is too large to emulate

    __repr__ = brief_repr

    @property
    def bit_exact(self) -> bool:
        return not self.mismatches

    def to_json(self) -> dict[str, Any]:
        return {"bit_exact": self.bit_exact, **asdict(self)}


def measure_estimator(
    deployment: Deployment, core: Core, compiler: Compiler, fits: bool = True
) -> EstimatorMeasurement:
    plan, count = deployment.model.plan, len(deployment.rows)
    expected = deployment.answers(deployment.checked_rows)
    fits = fits and can_check_fit(deployment) and count * plan.components * plan.columns <= MOST_FITTED_TERMS
    answer = "fvq_project" if plan.form == AXES else "fvq_predict"
    with compiled(estimator_sources(deployment) | ({"fit.c": FIT} if fits else {}), core, compiler) as link:
        image = link(answer, "fvq_trained")
        sharing = link("fvq_predict_proba", "fvq_trained") if "shares" in expected else None
        fitting = link(answer, "fvq_scale", "fit") if fits else None
    stage_of = {name: str(each.stage) for name, each in all_kernels().items() if each.stands_alone}
    machine = Machine(image, helpers={name for name in image.sizes if name.split(".")[0] not in (*stage_of, answer)})
    calls, found = (_projections if plan.form == AXES else _predictions)(machine, deployment)
    if sharing:
        found["shares"] = _shares(Machine(sharing, count=False), deployment)
    fit = None
    if fitting:
        fit, found["fit"], expected["fit"] = _fit(fitting, deployment)
    mean, stages = Cost.total((each.cost for each in calls[:count]), 1 / count), Counter[str]()
    for call in calls[:count]:
        for function, cost in call.by_function.items():
            stages[stage_of.get(function.split(".")[0], "shell")] += round(cost.cycles)
    return EstimatorMeasurement(
        core=core.name,
        compiler=str(compiler),
        timing_source=core.timing_source,
        wait_states=core.wait_states,
        slow_multiplier=core.slow_multiplier,
        mismatches=tuple(name for name, values in expected.items() if not np.array_equal(found[name], values)),
        rows=count,
        cycles_per_row=mean.cycles,
        instructions_per_row=mean.instructions,
        worst_row_cycles=round(max(each.cost.cycles for each in calls)),
        stage_cycles={stage: cycles / count for stage, cycles in stages.items()},
        flash_bytes=image.flash_bytes,
        model_bytes=deployment.model.bytes,
        ram_bytes=machine.stack_bytes,
        fit=fit,
    )


def _each_row(
    machine: Machine,
    function: str,
    rows: np.ndarray,
    output: np.dtype,
    arguments: Callable[[int, int], tuple[int, ...]],
) -> tuple[list[Call], np.ndarray]:
    """Call a function on each row, given the row's address and its output's. Each ends against unmapped memory."""
    row, out = machine.allocate(rows[0].nbytes), machine.allocate(output.itemsize)
    calls, results = [], bytearray()
    for values in rows:
        machine.write(row, values.tobytes())
        calls.append(machine.call(function, *arguments(row, out)))
        results += machine.read(out, output.itemsize)
    return calls, np.frombuffer(results, output)


def _predictions(machine: Machine, deployment: Deployment) -> tuple[list[Call], dict[str, np.ndarray]]:
    """Every core returns a struct of this size through a pointer that goes before the arguments."""
    model, rows = machine.image.symbol("fvq_trained").address, deployment.checked_rows
    record, score = (Nearest, "distances") if deployment.model.plan.form == CODES else (Likeliest, "log_densities")
    calls, found = _each_row(machine, "fvq_predict", rows, layout(record), lambda row, out: (out, model, row))
    return calls, {
        name: found[field] for name, field in zip((score, "labels", "clipped"), fields_of(record), strict=True)
    }


def _shares(machine: Machine, deployment: Deployment) -> np.ndarray:
    model, result = machine.image.symbol("fvq_trained").address, machine.allocate(layout(Likeliest).itemsize)
    rows, shares = deployment.checked_rows, np.dtype((np.uint16, (deployment.model.plan.components,)))
    return _each_row(machine, "fvq_predict_proba", rows, shares, lambda row, out: (result, model, row, out))[1]


def _projections(machine: Machine, deployment: Deployment) -> tuple[list[Call], dict[str, np.ndarray]]:
    model = machine.image.symbol("fvq_trained").address
    rows, axes = deployment.checked_rows, np.dtype((np.int32, (deployment.model.plan.components,)))
    calls, found = _each_row(machine, "fvq_project", rows, axes, lambda row, out: (model, row, out))
    return calls, {"projections": found, "clipped": np.array([each.result for each in calls])}


def _fit(image: Image, deployment: Deployment) -> tuple[FitCost, np.ndarray, np.ndarray]:
    """The fit's cost, and the bytes of the device's model and of Python's."""
    machine, plan, count = Machine(image), deployment.model.plan, len(deployment.rows)
    tables = model_tables(deployment.fitted(deployment.rows), "fitted")
    expected = np.frombuffer(b"".join(each.values.tobytes() for each in tables), np.uint8)
    words = np.dtype((tables[1].values.dtype, (plan.columns,)))
    features = _each_row(machine, "fvq_scale", deployment.rows, words, lambda row, out: (row, out))[1]
    work_bytes = 8 * max(plan.statistic_count, 0 if deployment.plan.grows_by_lbg else min(count, START_ROWS))
    model, work = map(machine.allocate, (expected.nbytes, work_bytes))
    rows = machine.allocate(features.tobytes())
    cycles = machine.call("fit", model, rows, count, work).cost.cycles
    ram_bytes = features.nbytes + expected.nbytes + work_bytes + machine.stack_bytes
    found = np.frombuffer(machine.read(model, expected.nbytes), np.uint8)
    return FitCost(count, round(cycles), image.flash_bytes, ram_bytes), found, expected

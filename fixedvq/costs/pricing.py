"""Weighs counted operations with a profile: by a core's fit, or by the profile's own weights."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from numbers import Real
from typing import get_args

from fixedvq.costs import asic
from fixedvq.costs.device import Task
from fixedvq.costs.fits import QUANTITIES, fit_of, weighed
from fixedvq.costs.functions import Function
from fixedvq.costs.profiles import DEFAULT_PROFILE, Operation, Profile, ProfileSource, load_profile
from fixedvq.design import Design
from fixedvq.errors import InputError

PARTS = ("frontend", "scoring", "decision", "training")


@dataclass(frozen=True)
class StageEstimate:
    """A stage's share of a second of speech, or of one enrolment."""

    part: str
    stage: str
    instructions: float
    cycles: float
    energy_uj: float


@dataclass(frozen=True)
class Price:
    """What some operations cost, with nothing around them."""

    instructions: float
    cycles: float
    seconds: float
    energy_uj: float


def price(counts: Mapping[str, float], profile: ProfileSource = DEFAULT_PROFILE) -> Price:
    """What counted operations on 16-bit words cost on a chip: a column of Table 3, or any dict of such counts.

    Table 3 has no loads, stores or loops, so a real training takes more; `estimate` prices those too.
    """
    known, chip = get_args(Operation), load_profile(profile)
    if not isinstance(counts, Mapping) or not all(name in known and isinstance(n, Real) for name, n in counts.items()):
        raise InputError(f"give a dict of counts, whose keys are among {', '.join(known)}")
    if chip.core:  # a fit spreads a fused instruction over several operations, but one alone takes a whole instruction
        fitted = fit_of(chip.core).prices["instructions"].operations
        counts = {name: count / min(fitted[name], 1) for name, count in counts.items()}
    task = Task("training", Function("counts"), "counts", "training", counts, 16, 16)
    (total,) = priced_stages(chip, Design(), [task])
    return Price(total.instructions, total.cycles, total.cycles / (1e6 * chip.clock_mhz), total.energy_uj)


def _instructions_and_cycles(profile: Profile, design: Design, task: Task) -> tuple[float, float]:
    """Of one run of a task."""
    if task.kind == asic.ENGINE:
        return task.counts.get("cycle", 0), task.counts.get("cycle", 0)
    counts = _in_words(profile, task) if not profile.core else task.counts
    extra = weighed(counts, profile.extra_cycles)
    if not profile.core:
        executed = weighed(counts, profile.weights(*_tables_for(design, task)))
        return executed, executed + extra
    executed, cycles, multiplies, reads = (
        fit_of(profile.core).prices[each].of(task.routine, counts) for each in QUANTITIES
    )
    cycles += multiplies * profile.extra_multiply_cycles + reads * profile.wait_states
    return profile.compiler_factor * executed, profile.compiler_factor * cycles + extra


def _tables_for(design: Design, task: Task) -> list[str]:
    """The names that a profile's table of weights for this task can have, the most particular first."""
    kind = task.kind if task.stage in ("shell", task.kind) else task.stage
    if task.part == "training" and kind not in ("assign", "gaussians", "best", "log-sum-exp", "ratio"):
        return ["training"]
    forms = [f"{kind} unrolled", kind] if design.firmware.unroll else [kind]
    if kind == "gaussians" and design.scoring.method == "codebook":
        return ["gaussians codebook", *forms]
    if kind == "gaussians" and design.model.mean_bits <= 8:
        return ["gaussians compact", *forms]
    return ["gaussians single", *forms] if task.function.name == "component_key" else forms


def _in_words(profile: Profile, task: Task) -> dict[str, float]:
    """An operation on several words is as many operations, and a product is one for each pair of words."""
    data, coefficient = (-(-bits // profile.word_bits) for bits in (task.data_bits, task.coefficient_bits))
    times = {"mul": data * coefficient, "loop": 1, "call": task.routine == task.function.form(task.function.name)}
    return {name: count * times.get(name, data) for name, count in task.counts.items()}


def priced_stages(profile: Profile, design: Design, tasks: Iterable[Task]) -> tuple[StageEstimate, ...]:
    totals: dict[tuple[str, str], list[float]] = {}
    for task in (task for task in tasks if task.runs):
        executed, cycles = _instructions_and_cycles(profile, design, task)
        energy_uj = 1e-6 * (cycles * profile.energy.cycle_pj + asic.switching_pj(profile.energy, task))
        total = totals.setdefault((task.part, task.stage), [0, 0, 0])
        for place, cost in enumerate((executed, cycles, energy_uj)):
            total[place] += cost * task.runs
    ordered = sorted(totals, key=lambda key: PARTS.index(key[0]))
    return tuple(StageEstimate(*key, *totals[key]) for key in ordered)

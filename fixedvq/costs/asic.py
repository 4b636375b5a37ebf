"""A custom datapath: the engines of `fixedvq.rtl`, and for each other stage one built from the same priced parts."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace
from math import prod

from fixedvq.costs import device, gates
from fixedvq.costs.device import Device, Task
from fixedvq.costs.engines import SHARE_FRACTION, Sizes, training_iterations
from fixedvq.costs.fits import OVERHEADS, weighed
from fixedvq.costs.functions import Function
from fixedvq.costs.gates import Part
from fixedvq.costs.memory import Build
from fixedvq.costs.profiles import Area, Energy
from fixedvq.design import Design
from fixedvq.design.formats import MEAN
from fixedvq.errors import InputError
from fixedvq.kernels.model.scoring import ScoringPlan
from fixedvq.model.mixture import Mixture
from fixedvq.model.training import Job

ENGINE = "engine"  # the kind of a task whose counts hold its `cycle`s, and the memory `bit`s that it moves
SCORING_KINDS = ("gaussians", "best", "log-sum-exp", "ratio")
TRAINING_KINDS = ("assign", "accumulate", "shares", "moments")
LOGIC_TABLES = ("log_table", "exp_table")  # small enough to be gates, as in the engines


def with_scoring_engine(design: Design, tasks: Iterable[Task], runs: float, speaker: bool = True) -> list[Task]:
    """The engine takes the place of the C that scores. Hardware keeps samples in a ring, and copies none."""
    sizes = Sizes.of("scoring", design)
    engine = _engine_tasks("scoring", sizes if speaker else replace(sizes, mixtures=sizes.mixtures[:1]), runs)
    return [*(task for task in tasks if task.part != "scoring" and task.kind != "shell"), *engine]


def enrolment(job: Job, pause_frames: int) -> tuple[list[Task], list[Task]]:
    """As `device.enrolment`. The engines take every iteration of the textbook's training that the design allows."""
    design, job = job.design, _with_plain_means(job)
    listening, training = device.enrolment(job, pause_frames)
    if runs := training_iterations(design):
        training = [task for task in device.host_training(job) if task.kind not in TRAINING_KINDS + SCORING_KINDS]
        training += (
            task for sizes, times in runs for task in _engine_tasks("training", sizes, times * len(job.frames))
        )
    return with_scoring_engine(design, listening, len(job.frames), speaker=False), training


def with_plain_fft(design: Design) -> Design:
    """The packed FFT's pairs of words suit a processor. Hardware has an ordinary FFT of the same word lengths."""
    if design.frontend.long:
        raise InputError("frontend.fft = long: a datapath has no such FFT; use wide, or the profile of a processor")
    data_bits, bin_bits = design.frontend.data_bits
    return design.with_settings(
        {"frontend.fft": "wide", "frontend.fft_bits": data_bits, "frontend.spectrum_bits": bin_bits}
    )


def _with_plain_means(job: Job) -> Job:
    """The same training, with means too long for the C to pack into bytes."""
    assert job.background is not None
    design = job.design.with_settings({"model.mean_bits": MEAN.bits})
    return replace(
        job, design=design, background=Mixture.quantised(ScoringPlan.of(design), *job.background.parameters())
    )


def _engine_tasks(part: str, sizes: Sizes, runs: float) -> Iterator[Task]:
    """A frame in an engine: one task for each multiplier, since each has word lengths of its own."""
    components, function = sum(sizes.scored), Function(sizes.engine, stage=f"{sizes.engine} engine")
    terms, feature, share = components * sizes.dimensions, sizes.feature_bits, SHARE_FRACTION + 1

    def task(data_bits: int, coefficient_bits: int, **counts: float) -> Task:
        return Task(part, function, function.name, ENGINE, counts, data_bits, coefficient_bits, runs)

    read = terms * (feature + sizes.mean_bits + sizes.precision_bits) + components * sizes.constant_bits
    yield task(sizes.total_bits, 0, cycle=sizes.cycles_per_frame, bit=read, compare=components * max(1, sizes.best))
    yield task(sizes.gap_bits, sizes.precision_bits or sizes.gap_bits, mul=terms, add=terms)
    if sizes.precision_bits:
        yield task(sizes.slope_bits, feature, mul=terms, add=terms)
    if sizes.best != 1:
        summed = sum(sizes.best or each for each in sizes.scored)
        yield task(sizes.exp_sum_bits, 12, exp=summed, add=summed, log=len(sizes.scored))
    if sizes.engine == "kmeans":
        yield task(sizes.sum_bits, 0, add=sizes.dimensions, bit=2 * sizes.dimensions * sizes.sum_bits)
    if sizes.engine == "em":
        yield task(share, feature, mul=terms, add=terms, exp=components, bit=2 * terms * sizes.sum_bits)
        yield task(share + feature, feature, mul=terms, add=terms, bit=2 * terms * sizes.square_bits)


def _sum_bits(task: Task) -> int:
    return min(32, task.data_bits + task.coefficient_bits)


def switching_pj(energy: Energy, task: Task) -> float:
    """Of one run of a task. Shifts by a constant and masks are wires."""
    data, coefficient, bit = task.data_bits, task.coefficient_bits, energy.memory_pj_per_bit
    add, mul = energy.add_pj_per_bit * _sum_bits(task), energy.mul_pj_per_bit_pair * data * coefficient
    each = {
        **dict.fromkeys(("add", "compare", "saturate", "wide"), add),
        **dict.fromkeys(("div", "sqrt"), 32 * add),  # a bit at a time
        "mul": mul,
        "bit": bit,
        "load": bit * (data + coefficient) / 2,
        "store": bit * data,
        "exp": bit * 16 + add,
        "log": bit * 32 + mul + 3 * add,  # two entries, interpolated
    }
    return weighed(task.counts, each)


def area_by_part(design: Design, area: Area, ram_bytes: int) -> dict[str, float]:
    """In µm². No multiplier is shared between stages, so each is only as wide as its own signals."""
    parts: dict[str, set[tuple[str, Part]]] = {}
    for task in with_scoring_engine(design, device.speech_frames(design)[1], 1):
        if task.kind != ENGINE and task.stage != "shell" and task.counts.keys() - {"load", "store", *OVERHEADS}:
            name, unit = (task.stage, task.kind) if task.part == "frontend" else (task.part, task.part)
            parts.setdefault(name, set()).update((unit, each) for each in _datapath(design, task))
    logic = {name: sum(_um2(area, part) for part in _widest(found)) for name, found in parts.items()}
    (factor, control), scorer = gates.correction("scoring"), gates.engine_parts(Sizes.of("scoring", design))
    rom_bits = sum(each.bits for each in Build(Device.of(design)).tables(2) if each.name not in LOGIC_TABLES)
    ram_bits = 8 * ram_bytes - design.frontend.points * (31 - design.frontend.fft_bits)
    return logic | {
        "scoring": factor * sum(_um2(area, part) for part in scorer) + control * area.gate_um2,
        "control": area.control_um2,
        "rom": area.rom_um2_per_bit * rom_bits,
        "ram": area.ram_um2_per_bit * ram_bits,
    }


def _datapath(design: Design, task: Task) -> Iterator[Part]:
    """An operand's register, an adder with its accumulator, and a unit for each other operation of the task."""
    multiplies = task.counts.get("mul")
    total = _sum_bits(task) if multiplies else task.data_bits
    yield from (Part("register", (task.data_bits,)), Part("adder", (total,)), Part("kept register", (total,)))
    if multiplies:
        yield Part("multiplier", (task.data_bits, task.coefficient_bits))
    if task.counts.get("div"):
        yield Part("divider", (_sum_bits(task), task.coefficient_bits, task.data_bits))
    if task.counts.get("log"):
        yield Part("logarithm", (32, design.frontend.log_table_bits))


def _widest(parts: Iterable[tuple[str, Part]]) -> Iterable[Part]:
    """The tasks of one unit take turns, so it needs only its largest part of each kind."""
    return {(unit, part.kind): part for unit, part in sorted(parts, key=lambda each: (each[1].gates, each))}.values()


def _um2(area: Area, part: Part) -> float:
    if part.kind == "adder" and area.add_um2_per_bit is not None:
        return area.add_um2_per_bit * part.widths[0]
    if part.kind == "multiplier" and area.mul_um2_per_bit_pair is not None:
        return area.mul_um2_per_bit_pair * prod(part.widths)
    return area.gate_um2 * part.gates

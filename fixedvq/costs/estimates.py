"""Weighs a design's operations and bytes with a profile. Nothing here is measured; `measure` is the check."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, fields
from functools import cached_property
from typing import Any

from fixedvq.costs import memory, workload
from fixedvq.costs.observed import stand_in_frames
from fixedvq.costs.profiles import DEFAULT_PROFILE, Profile, ProfileSource, load_profile
from fixedvq.costs.workload import Task
from fixedvq.design import Design, DesignSource, load_design
from fixedvq.errors import InputError
from fixedvq.verifier.training import Job

PARTS = ("frontend", "scoring", "decision")


@dataclass(frozen=True)
class StageEstimate:
    """A stage's share of a second of speech, or of one enrolment."""

    part: str
    stage: str
    instructions: float
    cycles: float
    energy_uj: float


@dataclass(frozen=True)
class EnrolmentEstimate:
    frames: int  # of speech
    stages: tuple[StageEstimate, ...]
    instructions: float  # to take the audio and train
    training_instructions: float  # of those, after the last sample
    cycles: float
    seconds: float  # of the processor's time at the profile's clock
    training_seconds: float
    energy_uj: float
    flash_bytes: int  # of a build that verifies and enrols, with one stored model
    ram_bytes: int  # an enroller and its stack; a verifier can share that memory


@dataclass(frozen=True)
class Estimate:
    """Verifying one speaker when every frame is speech. Names that `measure` also has mean the same."""

    design: Design
    profile: Profile
    enrolment_frames: int  # of speech on offer; the device may keep fewer
    stages: tuple[StageEstimate, ...]
    instructions_per_frame: Mapping[str, float]  # of a scored frame, by part
    instructions_per_second: float
    cycles_per_second: float
    load: float  # seconds of the processor's time in a second, at the profile's clock
    energy_uj_per_second: float  # while it computes; sleep comes on top
    flash_bytes: int  # of a build that only verifies, with the background and one speaker
    table_bytes: int  # of those, the exact part: tables and models
    ram_bytes: int
    stack_bytes: int  # included in ram_bytes
    area_um2: float | None

    @cached_property
    def enrolment(self) -> EnrolmentEstimate | None:
        """None if only the host runs the trainer. This runs it too, and so waits until it is asked for."""
        design, profile, most = self.design, self.profile, memory.enrolment_frames(self.design)
        if most is None:
            return None
        frames = min(self.enrolment_frames, most)
        job = Job(design, stand_in_frames(frames, design.features.dimensions), design.speaker_components)
        trained = _stages(profile, workload.training(job), 1)
        stages = (*_stages(profile, workload.listening(design), frames), *trained)
        cycles, hertz = sum(each.cycles for each in stages), 1e6 * profile.clock_mhz
        return EnrolmentEstimate(
            frames=frames,
            stages=stages,
            instructions=sum(each.instructions for each in stages),
            training_instructions=sum(each.instructions for each in trained),
            cycles=cycles,
            seconds=cycles / hertz,
            training_seconds=sum(each.cycles for each in trained) / hertz,
            energy_uj=sum(each.energy_uj for each in stages),
            flash_bytes=self.table_bytes + _code_bytes(design, profile, enrols=True),
            ram_bytes=memory.enroller_bytes(design, most) + _stack_bytes(design, profile, enrols=True),
        )

    def summary(self) -> dict[str, Any]:
        """The `estimate` of `cost --profile P --json`; docs/cost-profiles.md describes it."""
        inputs = ("design", "profile", "enrolment_frames")
        figures = {each.name: getattr(self, each.name) for each in fields(self) if each.name not in inputs}
        return {
            "profile": self.profile.name,
            "clock_mhz": self.profile.clock_mhz,
            **figures,
            "stages": [asdict(each) for each in self.stages],
            "enrolment": self.enrolment and asdict(self.enrolment),
        }


def estimate(
    design: DesignSource = "paper", profile: ProfileSource = DEFAULT_PROFILE, *, enrolment_frames: int | None = None
) -> Estimate:
    """What a design costs on a chip, without audio or a C compiler. An enrolment is 24 s of speech by default."""
    design, profile = design if isinstance(design, Design) else load_design(design), load_profile(profile)
    if enrolment_frames is None:
        enrolment_frames = max(design.frontend.frames_for(memory.ENROLMENT_SECONDS), design.speaker_components)
    if enrolment_frames < design.speaker_components:
        raise InputError(f"{enrolment_frames} frames cannot train {design.speaker_components} components; give more")
    tasks, tables = workload.verification(design), memory.tables(design, profile.twiddle_bytes)
    stages = _stages(profile, tasks, design.frontend.frames_per_second)
    cycles, table_bytes = sum(each.cycles for each in stages), sum(table.bytes for table in tables)
    stack = _stack_bytes(design, profile, enrols=False)
    ram = memory.verifier_bytes(design) + stack
    return Estimate(
        design=design,
        profile=profile,
        enrolment_frames=enrolment_frames,
        stages=stages,
        instructions_per_frame={
            part: sum(instructions(profile, each) * in_scored_frame(each) for each in tasks if each.part == part)
            for part in PARTS
        },
        instructions_per_second=sum(each.instructions for each in stages),
        cycles_per_second=cycles,
        load=cycles / (1e6 * profile.clock_mhz),
        energy_uj_per_second=sum(each.energy_uj for each in stages),
        flash_bytes=table_bytes + _code_bytes(design, profile, enrols=False),
        table_bytes=table_bytes,
        ram_bytes=ram,
        stack_bytes=stack,
        area_um2=_area_um2(design, profile, sum(table.bits for table in tables), ram),
    )


def instructions(profile: Profile, task: Task) -> float:
    """Of one run of a task."""
    return _weighed(_in_words(profile, task), profile.weights(task.kind))


def in_scored_frame(task: Task) -> float:
    """A scored frame runs every task, but the guard against loops keeps a slower beat of its own."""
    return task.runs if task.stage == "repetition" else 1


def _weighed(counts: Mapping[Any, float], weights: Mapping[Any, float]) -> float:
    return sum(count * weights.get(name, 0) for name, count in counts.items())


def _in_words(profile: Profile, task: Task) -> dict[str, float]:
    """An operation on several words is as many operations, and a product is one for each pair of words."""
    data, coefficient = (-(-bits // profile.word_bits) for bits in (task.data_bits, task.coefficient_bits))
    times = {"mul": data * coefficient, "loop": 1, "call": 1}
    return {name: count * times.get(name, data) for name, count in task.counts.items()}


def _sum_bits(task: Task) -> int:
    return min(32, task.data_bits + task.coefficient_bits)


def _datapath_pj(profile: Profile, task: Task) -> float:
    energy, data, coefficient = profile.energy, task.data_bits, task.coefficient_bits
    add, mul = energy.add_pj_per_bit * _sum_bits(task), energy.mul_pj_per_bit_pair * data * coefficient
    bit = energy.memory_pj_per_bit
    each = {
        **dict.fromkeys(("add", "compare", "shift", "logic", "saturate", "wide"), add),
        **dict.fromkeys(("div", "sqrt"), 32 * add),  # a bit at a time
        "mul": mul,
        "load": bit * (data + coefficient) / 2,
        "store": bit * data,
        "exp": bit * 16 + add,
        "log": bit * 32 + mul + 3 * add,  # two entries, interpolated
    }
    return _weighed(task.counts, each)


def _stages(profile: Profile, tasks: Iterable[Task], frames: float) -> tuple[StageEstimate, ...]:
    totals: dict[tuple[str, str], list[float]] = {}
    for task in tasks:
        executed = instructions(profile, task)
        cycles = executed + _weighed(_in_words(profile, task), profile.extra_cycles)
        energy_uj = 1e-6 * (cycles * profile.energy.cycle_pj + _datapath_pj(profile, task))
        total = totals.setdefault((task.part, task.stage), [0, 0, 0])
        for place, cost in enumerate((executed, cycles, energy_uj)):
            total[place] += cost * task.runs * frames
    return tuple(StageEstimate(*key, *total) for key, total in totals.items())


def _code_bytes(design: Design, profile: Profile, enrols: bool) -> int:
    parts = (each for each in memory.code_pieces(design).items() if enrols or each[0] != "enrolment")
    return round(sum(_weighed(pieces, profile.code_bytes.get(part, {})) for part, pieces in parts))


def _stack_bytes(design: Design, profile: Profile, enrols: bool) -> int:
    paths = (each for each in memory.local_arrays(design).items() if enrols or each[0] != "training")
    return round(max(arrays + profile.stack_bytes[path] for path, arrays in paths))


def _area_um2(design: Design, profile: Profile, rom_bits: int, ram_bytes: int) -> float | None:
    """One multiplier and one adder, each as wide as any stage needs, and memories at the design's word lengths."""
    if not (area := profile.area):
        return None
    tasks, front = workload.verification(design), design.frontend
    products = max(task.data_bits * task.coefficient_bits for task in tasks if task.counts.get("mul"))
    ram_bits = 8 * ram_bytes - front.points * (31 - front.fft_bits)
    logic = area.control_um2 + area.add_um2_per_bit * max(map(_sum_bits, tasks)) + area.mul_um2_per_bit_pair * products
    return logic + area.rom_um2_per_bit * rom_bits + area.ram_um2_per_bit * ram_bits

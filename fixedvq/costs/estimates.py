"""Weighs a design's operations and bytes with a profile. Nothing here is measured; `measure` is the check."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, fields, replace
from functools import cached_property
from typing import Any, NamedTuple

from fixedvq.api import brief_repr
from fixedvq.costs import asic, memory, workload
from fixedvq.costs.engines import ENGINES, Sizes
from fixedvq.costs.fits import QUANTITIES, fit_of, weighed
from fixedvq.costs.functions import reached
from fixedvq.costs.gates import EngineCost
from fixedvq.costs.observed import stand_in_job
from fixedvq.costs.profiles import DEFAULT_PROFILE, Profile, ProfileSource, load_profile
from fixedvq.costs.workload import Task, Tasks
from fixedvq.design import Design, DesignSource, load_design
from fixedvq.errors import InputError

PARTS = ("frontend", "scoring", "decision")


@dataclass(frozen=True)
class StageEstimate:
    """A stage's share of a second of speech, or of one enrolment."""

    part: str
    stage: str
    instructions: float
    cycles: float
    energy_uj: float


class Memory(NamedTuple):
    flash_bytes: int
    table_bytes: int
    ram_bytes: int
    stack_bytes: int


@dataclass(frozen=True)
class EnrolmentEstimate:
    frames: int  # of speech
    pause_frames: int  # that are taken to lie between them
    stages: tuple[StageEstimate, ...]
    instructions: float  # to take the audio and train
    training_instructions: float  # of those, after the last sample
    cycles: float
    training_cycles: float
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
    pause_frames: int | None  # that lie between them; None takes a synthetic voice's share
    stages: tuple[StageEstimate, ...]
    instructions_per_frame: Mapping[str, float]  # of a scored frame, by part
    instructions_per_second: float
    cycles_per_frame: Mapping[str, float]
    cycles_per_second: float
    load: float  # seconds of the processor's time in a second, at the profile's clock
    energy_uj_per_second: float  # of computing, and of a datapath's leakage; sleep comes on top
    flash_bytes: int  # of a build that only verifies, with the background and one speaker
    table_bytes: int  # of those, the exact part: tables and models
    ram_bytes: int
    stack_bytes: int  # included in ram_bytes
    area_um2: float | None
    area_by_part: Mapping[str, float] | None
    engines: Mapping[str, EngineCost] | None  # what `synthesize` should find

    __repr__ = brief_repr

    @cached_property
    def _enrolling(self) -> Memory | None:
        """A short training reaches the same code and tables as a long one."""
        design, most = _as_built(self.design, self.profile), memory.enrolment_frames(self.design)
        if most is None:
            return None
        short = workload.training(stand_in_job(design, design.speaker_components, design.features.dimensions))
        tasks = Tasks.joined([workload.verification(design), workload.listening(design), short])
        return _memory(self.profile, tasks, max(memory.enroller_bytes(design, most), memory.verifier_bytes(design)))

    @property
    def enroll_flash_bytes(self) -> int | None:
        """Of a build that verifies and enrols, with one stored model. None if only the host runs the trainer."""
        return self._enrolling.flash_bytes if self._enrolling else None

    @property
    def enroll_ram_bytes(self) -> int | None:
        """An enroller and its stack. A verifier can share that memory."""
        return self._enrolling.ram_bytes if self._enrolling else None

    @cached_property
    def enrolment(self) -> EnrolmentEstimate | None:
        """None if only the host runs the trainer. This runs it too, and so waits until it is asked for."""
        design, profile = _as_built(self.design, self.profile), self.profile
        most = memory.enrolment_frames(design)
        if most is None or self._enrolling is None:
            return None
        frames = min(self.enrolment_frames, most)
        job, pauses = workload.stand_in_enrolment(
            asic.with_plain_means(design) if profile.is_datapath else design, frames
        )
        if self.pause_frames is not None:
            pauses = self.pause_frames / self.enrolment_frames
        if profile.is_datapath:
            training, listening = asic.training(design, job), asic.listening(design, pauses)
        else:
            training, listening = workload.training(job), workload.listening(design, pauses)
        trained, hertz = _stages(profile, design, training, 1), 1e6 * profile.clock_mhz
        awake = frames * (1 + pauses) / design.frontend.frames_per_second + sum(each.cycles for each in trained) / hertz
        stages = (*_stages(profile, design, listening, frames), *trained, *_leakage(profile, self.area_um2, awake))
        cycles = sum(each.cycles for each in stages)
        return EnrolmentEstimate(
            frames=frames,
            pause_frames=round(pauses * frames),
            stages=stages,
            instructions=sum(each.instructions for each in stages),
            training_instructions=sum(each.instructions for each in trained),
            cycles=cycles,
            training_cycles=sum(each.cycles for each in trained),
            seconds=cycles / hertz,
            training_seconds=sum(each.cycles for each in trained) / hertz,
            energy_uj=sum(each.energy_uj for each in stages),
            flash_bytes=self._enrolling.flash_bytes,
            ram_bytes=self._enrolling.ram_bytes,
        )

    def summary(self) -> dict[str, Any]:
        """The `estimate` of `cost --profile P --json`; docs/cost-profiles.md describes it."""
        inputs = ("design", "profile", "enrolment_frames", "pause_frames")
        figures = {each.name: getattr(self, each.name) for each in fields(self) if each.name not in inputs}
        return {
            "profile": self.profile.name,
            "clock_mhz": self.profile.clock_mhz,
            **figures,
            "stages": [asdict(each) for each in self.stages],
            "engines": self.engines and {name: asdict(each) for name, each in self.engines.items()},
            "enrolment": self.enrolment and asdict(self.enrolment),
        }


def estimate(
    design: DesignSource = "paper",
    profile: ProfileSource = DEFAULT_PROFILE,
    *,
    enrolment_frames: int | None = None,
    pause_frames: int | None = None,
) -> Estimate:
    """What a design costs on a chip, without audio or a C compiler.

    By default an enrolment is 24 s of speech, with a synthetic voice's share of pauses.
    """
    if pause_frames is not None and pause_frames < 0:
        raise InputError(f"{pause_frames} frames of pause: give none or more")
    asked, profile = design if isinstance(design, Design) else load_design(design), load_profile(profile)
    design = _as_built(asked, profile)
    if enrolment_frames is None:
        enrolment_frames = max(design.frontend.frames_for(memory.ENROLMENT_SECONDS), design.speaker_components)
    if enrolment_frames < design.speaker_components:
        raise InputError(f"{enrolment_frames} frames cannot train {design.speaker_components} components; give more")
    tasks = asic.verification(design) if profile.is_datapath else workload.verification(design)
    sizes = _memory(profile, workload.verification(design), memory.verifier_bytes(design))
    areas = asic.area_by_part(design, profile.area, sizes.ram_bytes) if profile.area else None
    area_um2 = sum(areas.values()) if areas else None
    stages = (*_stages(profile, design, tasks, design.frontend.frames_per_second), *_leakage(profile, area_um2, 1))
    scored = _stages(profile, design, (replace(task, runs=1) for task in tasks if task.runs), 1)
    cycles = sum(each.cycles for each in stages)
    return Estimate(
        design=asked,
        profile=profile,
        enrolment_frames=enrolment_frames,
        pause_frames=pause_frames,
        stages=stages,
        instructions_per_frame={part: sum(each.instructions for each in scored if each.part == part) for part in PARTS},
        instructions_per_second=sum(each.instructions for each in stages),
        cycles_per_frame={part: sum(each.cycles for each in scored if each.part == part) for part in PARTS},
        cycles_per_second=cycles,
        load=cycles / (1e6 * profile.clock_mhz),
        energy_uj_per_second=sum(each.energy_uj for each in stages),
        **sizes._asdict(),
        area_um2=area_um2,
        area_by_part=areas,
        engines={name: EngineCost.estimated(Sizes.of(name, design)) for name in ENGINES} if areas else None,
    )


def _as_built(design: Design, profile: Profile) -> Design:
    return asic.with_plain_fft(design) if profile.is_datapath else design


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
        fit_of(profile.core).of_run(each, task.function, counts) for each in QUANTITIES
    )
    cycles += multiplies * profile.extra_multiply_cycles + reads * profile.wait_states
    return profile.compiler_factor * executed, profile.compiler_factor * cycles + extra


def _tables_for(design: Design, task: Task) -> list[str]:
    """The names that a profile's table of weights for this task can have, the most particular first."""
    kind = task.kind if task.stage in ("shell", task.kind) else task.stage
    if task.part == "training" and kind not in ("assign", "gaussians", "best", "log-sum-exp", "ratio"):
        return ["training"]
    if task.function.name == "component_key":
        packing = "compact" if design.model.mean_bits <= 8 else "single"
        return [f"gaussians {'codebook' if design.scoring.method == 'codebook' else packing}", kind]
    return [f"{kind} unrolled", kind] if design.firmware.unroll else [kind]


def _in_words(profile: Profile, task: Task) -> dict[str, float]:
    """An operation on several words is as many operations, and a product is one for each pair of words."""
    data, coefficient = (-(-bits // profile.word_bits) for bits in (task.data_bits, task.coefficient_bits))
    times = {"mul": data * coefficient, "loop": 1, "call": 1}
    return {name: count * times.get(name, data) for name, count in task.counts.items()}


def _stages(profile: Profile, design: Design, tasks: Iterable[Task], frames: float) -> tuple[StageEstimate, ...]:
    totals: dict[tuple[str, str], list[float]] = {}
    for task in (task for task in tasks if task.runs):
        executed, cycles = _instructions_and_cycles(profile, design, task)
        energy_uj = 1e-6 * (cycles * profile.energy.cycle_pj + asic.switching_pj(profile.energy, task))
        total = totals.setdefault((task.part, task.stage), [0, 0, 0])
        for place, cost in enumerate((executed, cycles, energy_uj)):
            total[place] += cost * task.runs * frames
    return tuple(StageEstimate(*key, *total) for key, total in totals.items())


def _memory(profile: Profile, tasks: Tasks, state_bytes: int) -> Memory:
    design, chip = tasks.design, fit_of(profile.core) if profile.core else profile
    arrays, frames = memory.local_arrays(design, tasks), dict[str, float](chip.stack_bytes.items())
    stack = round(max(size + frames.get(path, frames["scoring"]) for path, size in arrays.items()))
    stored, code = memory.tables(design, chip.twiddle_bytes, tasks), 0.0
    tables = sum(-(-table.bits // 8) if profile.is_datapath else table.bytes for table in stored)
    if profile.counts_code:
        fit, factor = profile.code_fit
        shells = [each for each in memory.shell_code(design).items() if each[0] == "shell" or "training" in arrays]
        code = fit.code(reached(task.function for task in tasks).values())
        code = factor * (code + sum(weighed(terms, fit.code_bytes[name]) for name, terms in shells))
    return Memory(tables + round(code), tables, state_bytes + stack, stack)


def _leakage(profile: Profile, area_um2: float | None, seconds: float) -> list[StageEstimate]:
    energy_uj = profile.energy.leakage_uw_per_mm2 * 1e-6 * (area_um2 or 0) * seconds
    return [StageEstimate("chip", "leakage", 0, 0, energy_uj)] if energy_uj else []

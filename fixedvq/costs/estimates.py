"""What a design costs on a chip, by its profile. Nothing here is measured; `measure` is the check."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields, replace
from functools import cached_property
from typing import Any, NamedTuple

from fixedvq.api import brief_repr
from fixedvq.compiler.counting import observe
from fixedvq.costs import asic, device
from fixedvq.costs.device import Device, scaled
from fixedvq.costs.engines import ENGINES, Sizes
from fixedvq.costs.fits import fit_of
from fixedvq.costs.gates import EngineCost
from fixedvq.costs.memory import Build
from fixedvq.costs.operations import Operations
from fixedvq.costs.pricing import StageEstimate, priced_stages
from fixedvq.costs.profiles import DEFAULT_PROFILE, Profile, ProfileSource, load_profile
from fixedvq.costs.table3 import Counts
from fixedvq.design import Design, DesignSource, load_design
from fixedvq.errors import InputError
from fixedvq.kernels.verifier import enroller
from fixedvq.model.training import Job, train

PARTS = ("frontend", "scoring", "decision")
ON_REQUEST = ("idle_cycles_per_second", "idle_load", "idle_energy_uj_per_second", "deadline_mhz")


class Memory(NamedTuple):
    flash_bytes: int
    table_bytes: int
    ram_bytes: int
    stack_bytes: int


@dataclass(frozen=True)
class EnrolmentEstimate:
    frames: int  # of speech
    pause_frames: int  # that lie between them
    operations: Counts  # of the whole training, as Table 3 counts them
    stages: tuple[StageEstimate, ...]
    instructions: float  # to take the audio and train
    training_instructions: float  # of those, after the last sample
    cycles: float
    training_cycles: float
    seconds: float  # of the processor's time at the profile's clock
    training_seconds: float
    energy_uj: float
    training_energy_uj: float
    flash_bytes: int | None  # of a build that verifies and enrols; None if only the host runs the trainer
    ram_bytes: int | None  # an enroller and its stack; a verifier can share that memory


@dataclass(frozen=True)
class Estimate:
    """Verifying one speaker when every frame is speech. Names that `measure` also has mean the same."""

    design: Design
    profile: Profile
    enrolment_frames: int  # of speech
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

    def _enrolling(self, frames: int) -> tuple[int, int] | tuple[None, None]:
        """The flash and RAM of a build that keeps so many frames, or as many as the default one if that is more."""
        if enroller.enrolment_frames(self.design) is None:
            return None, None
        sizes = _memory(self.profile, Build(Device.of(self._built), frames))
        return sizes.flash_bytes, sizes.ram_bytes

    @cached_property
    def _built(self) -> Design:
        return _as_built(self.design, self.profile)

    @cached_property
    def _idle(self) -> tuple[StageEstimate, ...]:
        tasks = device.idle_frame(self._built)
        tasks = asic.with_scoring_engine(self._built, tasks, 0) if self.profile.is_datapath else tasks
        second = scaled(tasks, self.design.frontend.frames_per_second)
        return (*priced_stages(self.profile, self._built, second), *_leakage(self.profile, self.area_um2, 1))

    @property
    def idle_cycles_per_second(self) -> float:
        """For a second of a quiet room, in which no one speaks."""
        return sum(each.cycles for each in self._idle)

    @property
    def idle_load(self) -> float:
        return self.idle_cycles_per_second / (1e6 * self.profile.clock_mhz)

    @property
    def idle_energy_uj_per_second(self) -> float:
        return sum(each.energy_uj for each in self._idle)

    @cached_property
    def deadline_mhz(self) -> float:
        """The least clock at which every frame is done before the next, even those that make a decision."""
        design, frames = self._built, device.ending_frames(self._built)
        if self.profile.is_datapath:
            frames = (asic.with_scoring_engine(design, tasks, 1) for tasks in frames)
        worst = max(sum(each.cycles for each in priced_stages(self.profile, design, tasks)) for tasks in frames)
        return worst * design.frontend.frames_per_second / 1e6

    @cached_property
    def enroll_flash_bytes(self) -> int | None:
        """Of a build that verifies and enrols, with one stored model. None if only the host runs the trainer."""
        return self._enrolling(self.enrolment_frames)[0]

    @cached_property
    def enroll_ram_bytes(self) -> int | None:
        """An enroller and its stack. A verifier can share that memory."""
        return self._enrolling(self.enrolment_frames)[1]

    @cached_property
    def enrolment(self) -> EnrolmentEstimate | None:
        """On a synthetic voice, or None if only the host runs the trainer. It trains, so it waits to be asked for."""
        if enroller.enrolment_frames(self.design) is None:
            return None
        job, pauses = device.stand_in_enrolment(self.design, self.enrolment_frames)
        return self.enrolment_on(job, pauses if self.pause_frames is None else self.pause_frames)

    def enrolment_on(self, job: Job, pause_frames: int = 0) -> EnrolmentEstimate:
        """Run a training of this design, and price it with the listening to its frames and to the pauses among them."""
        design, profile, frames = self._built, self.profile, len(job.frames)
        with observe() as seen:
            train(design.training.trainer, job)
        hardware = asic if profile.is_datapath else device
        listening, training = hardware.enrolment(replace(job, design=design), pause_frames)
        trained, hertz = priced_stages(profile, design, training), 1e6 * profile.clock_mhz
        training_cycles, (flash_bytes, ram_bytes) = sum(each.cycles for each in trained), self._enrolling(frames)
        awake = (frames + pause_frames) / design.frontend.frames_per_second + training_cycles / hertz
        stages = (*priced_stages(profile, design, listening + training), *_leakage(profile, self.area_um2, awake))
        cycles, leaked = sum(each.cycles for each in stages), _leakage(profile, self.area_um2, training_cycles / hertz)
        return EnrolmentEstimate(
            frames=frames,
            pause_frames=pause_frames,
            operations=Operations.of(seen).counts,
            stages=stages,
            instructions=sum(each.instructions for each in stages),
            training_instructions=sum(each.instructions for each in trained),
            cycles=cycles,
            training_cycles=training_cycles,
            seconds=cycles / hertz,
            training_seconds=training_cycles / hertz,
            energy_uj=sum(each.energy_uj for each in stages),
            training_energy_uj=sum(each.energy_uj for each in (*trained, *leaked)),
            flash_bytes=flash_bytes,
            ram_bytes=ram_bytes,
        )

    def summary(self) -> dict[str, Any]:
        """The `estimate` of `cost --profile P --json`; docs/cost-profiles.md describes it."""
        inputs = ("design", "profile", "enrolment_frames", "pause_frames")
        figures = {each.name: getattr(self, each.name) for each in fields(self) if each.name not in inputs}
        return {
            "profile": self.profile.name,
            "clock_mhz": self.profile.clock_mhz,
            **figures,
            **{name: getattr(self, name) for name in ON_REQUEST},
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
        enrolment_frames = max(design.frontend.frames_for(enroller.ENROLMENT_SECONDS), design.speaker_components)
    if enrolment_frames < design.speaker_components:
        raise InputError(f"{enrolment_frames} frames cannot train {design.speaker_components} components; give more")
    mean, scored = device.speech_frames(design)
    if profile.is_datapath:
        mean = asic.with_scoring_engine(design, mean, 1 / design.scoring.frame_step)
        scored = asic.with_scoring_engine(design, scored, 1)
    sizes = _memory(profile, Build(Device.of(design)))
    areas = asic.area_by_part(design, profile.area, sizes.ram_bytes) if profile.area else None
    area_um2 = sum(areas.values()) if areas else None
    second = scaled(mean, design.frontend.frames_per_second)
    stages = (*priced_stages(profile, design, second), *_leakage(profile, area_um2, 1))
    frame = priced_stages(profile, design, scored)
    cycles = sum(each.cycles for each in stages)
    return Estimate(
        design=asked,
        profile=profile,
        enrolment_frames=enrolment_frames,
        pause_frames=pause_frames,
        stages=stages,
        instructions_per_frame={part: sum(each.instructions for each in frame if each.part == part) for part in PARTS},
        instructions_per_second=sum(each.instructions for each in stages),
        cycles_per_frame={part: sum(each.cycles for each in frame if each.part == part) for part in PARTS},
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


def _memory(profile: Profile, build: Build) -> Memory:
    fit = fit_of(profile.core) if profile.core else None
    frames = dict[str, float]((fit or profile).stack_bytes.items())
    stack = round(max(size + frames.get(path, frames["scoring"]) for path, size in build.local_bytes().items()))
    stored = build.tables((fit or profile).twiddle_bytes)
    tables = sum(-(-table.bits // 8) if profile.is_datapath else table.bytes for table in stored)
    code = fit.code_bytes(build.roots) + fit.other_code_bytes[build.name] if fit else 0
    return Memory(tables + round(code), tables, build.state_bytes + stack, stack)


def _leakage(profile: Profile, area_um2: float | None, seconds: float) -> list[StageEstimate]:
    energy_uj = profile.energy.leakage_uw_per_mm2 * 1e-6 * (area_um2 or 0) * seconds
    return [StageEstimate("chip", "leakage", 0, 0, energy_uj)] if energy_uj else []

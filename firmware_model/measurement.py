"""Runs the C library on an emulated core: compares each stage with Python, and counts cycles and bytes."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from firmware_model.cores import Core
from firmware_model.ctext import Table, Templates
from firmware_model.deadline import Deadline
from firmware_model.emulator import Call, Cost, Machine
from firmware_model.image import Image
from firmware_model.library import Options, library_sources
from firmware_model.structs import struct_name
from firmware_model.toolchain import Compiler, compiled
from firmware_model.vectors import Trace, can_train_on, enrolled_on_any_sound, frames_of, learnt_from, trace_recording
from fixedvq.api import brief_repr
from fixedvq.audio.framing import Pcm
from fixedvq.compiler.kinds import layout
from fixedvq.design import Design
from fixedvq.errors import InputError
from fixedvq.kernels import all_kernels
from fixedvq.kernels.frontend.mel import MelPlan
from fixedvq.kernels.verifier import decision
from fixedvq.kernels.verifier.attempts import MOST_TALK
from fixedvq.kernels.verifier.enroller import Enroller, EnrollerPlan
from fixedvq.kernels.verifier.frames import Frame, FrameScore
from fixedvq.kernels.verifier.verifier import Verifier
from fixedvq.verifier.decision import DEFAULT_RATE, Verdict
from fixedvq.verifier.models import Background, Speaker

VERIFY = ("fvq_init", "fvq_reset", "fvq_push", "fvq_decide", "fvq_take_verdict")
ENROLL = ("fvq_enroll_begin", "fvq_enroll_next_recording", "fvq_enroll_push", "fvq_enroll_finish")
STAGEWISE = ("fvq_end_attempt", "fvq_frontend_push", "fvq_push_frame", "fvq_power_spectrum")
PARTS = ("frontend", "scoring", "decision")
DECISION_STAGES = (
    "attempts",
    "window sums",
    "moments",
    "repetition",
    "viterbi",
    "summary",
    "network",
    "decision",
    "checksum",
)
CHUNK = 97  # samples a call where the whole stream is pushed: no frame's length divides by it

FrameCost = dict[tuple[str, str], Cost]  # by part and stage


@dataclass(frozen=True)
class StageCost:
    """A stage's instructions and cycles in a scored frame."""

    part: str  # frontend, scoring or decision
    stage: str
    mean: float
    worst: int
    mean_cycles: float
    worst_cycles: int


@dataclass(frozen=True)
class EnrolmentCost:
    flash_bytes: int  # of a build that verifies and enrols, with one stored model
    ram_bytes: int  # an enroller and its stack; a verifier can share that memory
    instructions: int  # to take the audio and train
    training_instructions: int  # of those, after the last sample
    cycles: int
    training_cycles: int
    frames: int  # of speech
    pause_frames: int  # that it also heard


@dataclass(frozen=True)
class Measurement:
    core: str
    compiler: str
    timing_source: str
    wait_states: int
    slow_multiplier: bool
    mismatches: tuple[str, ...]  # stages that differ from Python
    scored_frames: int
    stages: tuple[StageCost, ...]
    instructions_per_frame: dict[str, float]
    worst_frame: dict[str, int]
    instructions_per_second: float  # if every frame is speech
    cycles_per_frame: dict[str, float]
    worst_frame_cycles: dict[str, int]
    cycles_per_second: float
    cycles_per_second_of_audio: float  # as it is, with its silence and its decisions
    speech_is_synthetic: bool  # the audio had too little, so the other figures are of a synthetic voice
    costs: dict[str, Cost]  # of a second, a frame and each call, under the keys that `to_json` lists
    deadline: Deadline | None  # None without a clock
    flash_bytes: int  # of a build that only verifies, with the background and one speaker
    frontend_flash_bytes: int  # of a build that only makes features
    ram_bytes: int
    stack_bytes: int  # included in ram_bytes
    enrolment: EnrolmentCost | None  # None if the trainer runs only on the host

    __repr__ = brief_repr

    @property
    def bit_exact(self) -> bool:
        return not self.mismatches

    def to_json(self) -> dict[str, Any]:
        """What `measure --json` prints, after the core, the compiler and the timing that were used.

        bit_exact, mismatches
            Whether all agreed with Python, and the stages that did not.
        instructions_per_frame, cycles_per_frame, worst_frame, worst_frame_cycles
            The mean and the most over `scored_frames`, for frontend, scoring and decision. The decision's worst
            includes the end of an attempt.
        stages
            The same for each part and stage. A stage is its C functions and their helpers, so `fft` includes
            windowing and squaring.
        instructions_per_second, cycles_per_second, cycles_per_second_of_audio
            If every frame is speech; and for the audio as it is, with its silence and decisions.
        speech_is_synthetic
            The audio had too little speech, so a synthetic voice gave the other figures.
        costs
            For second, second_of_audio, mean_frame, worst_frame, attempt_end (its share of a decision), decision
            (fvq_decide), forced_end (fvq_end_attempt), init, enrolment and training: instructions, cycles, the range
            least_cycles to most_cycles, multiplies, flash_reads, and the split_transfers that unaligned accesses add.
        deadline
            Null without --mhz. It has mhz, load, hop_ms, worst_frame_ms, decision_ms, holds, least_mhz, and
            buffer_samples, which is null if the core cannot keep up.
        flash_bytes, frontend_flash_bytes
            A build that verifies, with the background and one speaker; and one that only makes features. Neither has
            start-up code or a vector table.
        ram_bytes, stack_bytes
            A verifier with its measured stack; and that stack.
        enroll_flash_bytes, enroll_ram_bytes
            A build that also enrols, in the verifier's memory. Null for a trainer that runs only on the host.
        enroll_instructions, enroll_cycles, enroll_frames, enroll_pause_frames
            To enrol on the audio; and its frames of speech and of pause.
        enroll_training_instructions, enroll_training_cycles
            Of those, after the last sample.

        With --only frontend there are `frames` and `stage_cycles`, and no keys of scoring or enrolment.
        """
        fields = asdict(self)
        enrolment = fields.pop("enrolment") or dict.fromkeys(EnrolmentCost.__annotations__)
        return {"bit_exact": self.bit_exact, **fields, **{f"enroll_{key}": each for key, each in enrolment.items()}}


class Device:
    """A build with all of the library in it, and the layouts of its structs."""

    def __init__(self, image: Image, background: Background) -> None:
        self.stage_of = {name: each.stage for name, each in all_kernels().items() if each.stands_alone}
        own = (*self.stage_of, *VERIFY, *ENROLL, *STAGEWISE)
        self.machine = Machine(image, helpers={name for name in image.sizes if name.split(".")[0] not in own})
        self.plan, self.hop = Options().plan(background), background.design.frontend.hop
        self.frame, self.score = layout(Frame, self.plan), layout(FrameScore, self.plan)
        self.verifier_bytes = layout(Verifier, self.plan).itemsize

    @property
    def enroller_bytes(self) -> int:
        return layout(Enroller, self.plan).itemsize

    def verifier_at(self, address: int) -> Verifier:
        """A copy of the core's."""
        return self.read(address, layout(Verifier, self.plan)).copy().view(Verifier)

    def read(self, address: int, dtype: np.dtype, count: int = 1) -> np.ndarray:
        return np.frombuffer(self.machine.read(address, dtype.itemsize * count), dtype)

    def start(self) -> tuple[int, Cost]:
        """A new verifier, with its model in flash as a device has it."""
        verifier, model = self.machine.allocate(self.verifier_bytes), self.machine.image.symbol("fvq_model")
        return verifier, self.machine.call("fvq_init", verifier, model.address, model.size).cost

    def start_enrolment(self) -> int:
        enroller = self.machine.allocate(self.enroller_bytes)
        self.machine.call("fvq_enroll_begin", enroller)
        self.machine.write(enroller + _offset(layout(Enroller, self.plan), "keeps_all"), b"\1")
        return enroller

    def stream(self, function: str, state: int, pcm: Pcm, chunk: int) -> Cost:
        samples = self.machine.allocate(pcm.tobytes())
        chunks = ((samples + 2 * start, min(chunk, len(pcm) - start)) for start in range(0, len(pcm), chunk))
        return self.machine.calls(function, ((state, *each) for each in chunks))[1]

    def verdict(self, verifier: int) -> tuple[Verdict, Cost]:
        fields = layout(decision.Verdict)
        cost = self.machine.call("fvq_decide", verifier, address := self.machine.allocate(fields.itemsize)).cost
        return Verdict.of(self.read(address, fields).item()), cost

    def longest_decision(self, verifier: int, pcm: Pcm) -> tuple[dict[str, Cost], list[Cost]]:
        """The costs of the calls that decide at once, and what a decision adds to each of the frames that share it.

        An attempt that is short, or is not speech, skips most of the work. So its talk is lengthened, and the network
        that finds speech is given zeros, with which it passes everything. Speech follows the attempt at once.
        """
        machine, state, frame = self.machine, self.verifier_at(verifier), Frame.zeroed(self.plan)
        state.turn.talk, state.turn.held_for, state.frontend.attempt.talk = MOST_TALK, 0, MOST_TALK
        frame.ready, frame.speech, frame.talk = True, True, 1
        samples = machine.allocate(pcm[: self.hop].tobytes())
        speech = machine.allocate(frame.tobytes()), machine.allocate(self.score.itemsize)
        networks = [each for each in machine.image.symbols if each.name.startswith("fvq_speech_network")]
        weights = {each.address: machine.read(each.address, each.size) for each in networks}

        def call(function: str, *arguments: int, pause: int = 0) -> Cost:
            state.frontend.attempt.pause = pause
            machine.write(verifier, state.tobytes())
            return machine.call(function, verifier, *arguments).cost

        def next_frames() -> list[Cost]:
            return [machine.call("fvq_push_frame", verifier, *speech).cost for _ in range(self.plan.by_name["delay"])]

        for address, table in weights.items():
            machine.write(address, bytes(len(table)))
        calls = {"decision": call("fvq_decide", 0), "forced_end": call("fvq_end_attempt")}
        deciding = [call("fvq_push", samples, self.hop, pause=MOST_TALK), *next_frames()]
        plain = [call("fvq_push", samples, self.hop)]
        machine.call("fvq_reset", verifier)
        for address, table in weights.items():
            machine.write(address, table)
        return calls, [
            Cost.total([a, Cost.total([b], -1)]) for a, b in zip(deciding, plain + next_frames(), strict=True)
        ]


def _offset(record: Any, field: str) -> int:
    return record.fields[field][1]


def _by_stage(front: Call, back: Call, stage_of: dict[str, Any]) -> FrameCost:
    found = defaultdict(list)
    for part, call in (("frontend", front), ("scoring", back)):
        for function, cost in call.by_function.items():
            stage = stage_of.get(function.split(".")[0], "shell")
            found["decision" if stage in DECISION_STAGES else part, stage].append(cost)
    return {key: Cost.total(costs) for key, costs in found.items()}


def _run_frames(device: Device, pcm: Pcm) -> tuple[np.ndarray, np.ndarray, list[FrameCost], int]:
    """Every frame's results and cost, and a verifier as it stood in the attempt with the most talk."""
    machine = device.machine
    verifier, samples = device.start()[0], machine.allocate(pcm.tobytes())
    frame, score = machine.allocate(device.frame.itemsize), machine.allocate(device.score.itemsize)
    frames, scores, costs, done = [np.empty(0, device.frame)], [np.empty(0, device.score)], [], 0
    fullest, most_talk = machine.allocate(device.verifier_bytes), -1
    frontend = verifier + _offset(layout(Verifier, device.plan), "frontend")
    while done < len(pcm):
        front = machine.call("fvq_frontend_push", frontend, samples + 2 * done, len(pcm) - done, frame)
        done += front.result
        if device.read(frame, device.frame)["ready"]:
            back = machine.call("fvq_push_frame", verifier, frame, score)
            frames.append(device.read(frame, device.frame))
            scores.append(device.read(score, device.score))
            costs.append(_by_stage(front, back, device.stage_of))
            if (state := device.verifier_at(verifier)).turn.talk > most_talk and not state.shares_left:
                most_talk = state.turn.talk
                machine.write(fullest, state.tobytes())
    return np.concatenate(frames), np.concatenate(scores), costs, fullest


def _spectra(device: Device, design: Design, expected: Trace) -> dict[str, np.ndarray]:
    plan, machine = MelPlan.of(design), device.machine
    frames = frames_of(design, expected["samples"])[expected.frames.get("power", slice(None))]
    samples = machine.allocate(2 * (plan.spectrum.window_length + 1))
    work = machine.allocate(4 * plan.spectrum.fft.work_words)
    powers = np.empty((len(frames), len(plan.band_words)), np.uint32)

    def arguments() -> Iterator[tuple[int, int]]:
        for frame, power in zip(frames, powers, strict=True):
            machine.write(samples, frame.tobytes())
            yield samples, work  # the call is made here
            power[:] = device.read(work, np.dtype("<u4"), plan.spectrum.fft.work_words)[plan.band_words]

    exponents, _, _ = machine.calls("fvq_power_spectrum", arguments())
    return {"power": powers, "exponent": np.array(exponents)}


def _differences(expected: Trace, frames: np.ndarray, scores: np.ndarray, spectra: dict[str, np.ndarray]) -> list[str]:
    found = spectra | {name: frames[name] for name in ("logs", "speech", "cepstra")}
    found["features"] = frames["features"][frames["speech"] != 0]
    found |= {name: scores[name][scores["scored"] != 0] for name in ("background_cost", "best", "ratios")}
    return [name for name, values in found.items() if not np.array_equal(values, expected[name])]


def _same_verdict(device: Device, expected: Trace) -> bool:
    verifier = device.start()[0]
    device.stream("fvq_push", verifier, expected["samples"], CHUNK)
    return device.verdict(verifier)[0] == expected.verdict


def _enroll(device: Device, speaker: Speaker, pcm: Pcm, most_frames: int) -> tuple[bool, Cost, Cost]:
    """Whether the device trains Python's model, its cost in all, and its cost after the last sample."""
    machine, expected = device.machine, enrolled_on_any_sound(speaker.background, pcm, most_frames)
    enroller = device.start_enrolment()
    listening = device.stream("fvq_enroll_push", enroller, pcm, speaker.background.design.frontend.hop)
    finish = machine.call("fvq_enroll_finish", enroller)
    same = bool(finish.result) and machine.read(finish.result % 2**32, expected.words.nbytes) == expected.to_bytes()
    return same, Cost.total([listening, finish.cost]), finish.cost


def sources_for_cores(speaker: Speaker) -> dict[str, str]:
    background, plan = speaker.background, Options().plan(speaker.background)
    records = [Frame, FrameScore, Verifier, *([Enroller] if isinstance(plan, EnrollerPlan) else [])]
    sizes = {struct_name(each): layout(each, plan).itemsize for each in records}
    beside = Templates(background.design).render("layout.c", model=Table("model", speaker.words), sizes=sizes)
    return library_sources(background, Options()) | beside


def _mean(costs: Sequence[Cost]) -> Cost:
    return Cost.total(costs, 1 / len(costs))


def _worst(costs: Sequence[Cost]) -> Cost:
    return Cost(*map(max, zip(*(vars(cost).values() for cost in costs), strict=True)))


def _stage_cost(part: str, stage: str, frames: Sequence[FrameCost]) -> StageCost:
    costs = [frame.get((part, stage), Cost()) for frame in frames]
    mean, worst = _mean(costs), _worst(costs)
    return StageCost(part, stage, mean.instructions, round(worst.instructions), mean.cycles, round(worst.cycles))


def measure_core(
    speaker: Speaker,
    core: Core,
    pcm: Pcm,
    *,
    compiler: Compiler | None = None,
    mhz: float | None = None,
    enrol: bool = True,
    stand_in: Pcm | None = None,
) -> Measurement:
    """If `pcm` holds too little speech, it gives only the cost of its own second, and `stand_in` gives the rest."""
    design, compiler = speaker.background.design, compiler or Compiler()
    expected = given = trace_recording(speaker.background, speaker, pcm, DEFAULT_RATE)

    def suffices() -> bool:
        return len(expected["features"]) >= design.scoring.frame_step and can_train_on(speaker.background, pcm)

    if stand_in is not None and not suffices():
        pcm, expected = stand_in, trace_recording(speaker.background, speaker, stand_in, DEFAULT_RATE)
    speech_frames = len(expected["features"])
    if not suffices():
        raise InputError(f"the audio has only {speech_frames} frames of speech to measure; give a few seconds of talk")
    most_frames = Options().enrolled_frames(speaker.background) if enrol else None
    verifying = (*VERIFY, "fvq_model")
    with compiled(sources_for_cores(speaker), core, compiler) as link:
        device = Device(link(*verifying, *STAGEWISE, *(ENROLL if most_frames else ())), speaker.background)
        flash, frontend_flash = (
            link(*verifying).flash_bytes,
            link("fvq_frontend_push", "fvq_frontend_reset").flash_bytes,
        )
        enrolment_flash = link(*verifying, *ENROLL).flash_bytes if most_frames else 0

    init, runs = (
        device.start()[1],
        {each: _run_frames(device, each["samples"]) for each in dict.fromkeys([given, expected])},
    )
    mismatches = [] if all(_same_verdict(device, each) for each in runs) else ["verdict"]
    frames, scores, by_stage, fullest = runs[expected]
    long_calls, shares = device.longest_decision(fullest, pcm)
    ending = _worst(shares)
    stack = device.machine.stack_bytes
    for each, run in runs.items():
        mismatches += _differences(each, *run[:2], _spectra(device, design, each))

    # Any frame may have a share of a decision, so that is costed apart and added to the worst.
    plain = np.convolve(frames["ends_attempt"], np.ones(len(shares)))[: len(frames)] == 0
    whole = [Cost.total(by_stage[t].values()) for t in np.flatnonzero(plain)]
    scored = [by_stage[t] for t in np.flatnonzero(plain & (scores["scored"] != 0))]
    spoken = [whole[t] for t in np.flatnonzero(frames["speech"][plain])]
    parts = {
        part: [Cost.total(cost for key, cost in frame.items() if key[0] == part) for frame in scored] for part in PARTS
    }
    worst = {part: _worst(each) for part, each in parts.items()}
    worst["decision"] = Cost.total([worst["decision"], ending])
    second = Cost.total(spoken, design.frontend.frames_per_second / len(spoken))
    heard = [Cost.total(frame.values()) for frame in runs[given][2]]
    costs = {
        "second": second,
        "second_of_audio": Cost.total(heard, design.frontend.frames_per_second / len(heard)),
        "mean_frame": Cost.total(_mean(each) for each in parts.values()),
        "worst_frame": Cost.total([_worst(whole), ending]),
        "attempt_end": ending,
        **long_calls,
        "init": init,
    }
    enrolment = None
    if most_frames:
        same, total, training = _enroll(device, speaker, pcm, most_frames)
        mismatches += [] if same else ["enrolled model"]
        costs |= {"enrolment": total, "training": training}
        learnt = learnt_from(speaker.background, pcm).speech
        enrolment = EnrolmentCost(
            flash_bytes=enrolment_flash,
            ram_bytes=max(device.enroller_bytes, device.verifier_bytes) + device.machine.stack_bytes,
            instructions=int(total.instructions),
            training_instructions=int(training.instructions),
            cycles=int(total.cycles),
            training_cycles=int(training.cycles),
            frames=min(int(learnt.sum()), most_frames),
            pause_frames=int(np.sum(~learnt & (learnt.cumsum() < most_frames))),
        )
    slowest = [frame.most_cycles for frame in whole]
    return Measurement(
        core=core.name,
        compiler=str(compiler),
        timing_source=core.timing_source,
        wait_states=core.wait_states,
        slow_multiplier=core.slow_multiplier,
        mismatches=tuple(dict.fromkeys(mismatches)),
        scored_frames=len(scored),
        stages=tuple(_stage_cost(*key, scored) for key in dict.fromkeys(key for frame in scored for key in frame)),
        instructions_per_frame={part: _mean(each).instructions for part, each in parts.items()},
        worst_frame={part: round(each.instructions) for part, each in worst.items()},
        instructions_per_second=second.instructions,
        cycles_per_frame={part: _mean(each).cycles for part, each in parts.items()},
        worst_frame_cycles={part: round(each.cycles) for part, each in worst.items()},
        cycles_per_second=second.cycles,
        cycles_per_second_of_audio=costs["second_of_audio"].cycles,
        speech_is_synthetic=expected is not given,
        costs=costs,
        deadline=Deadline.of(design, mhz, second.most_cycles, slowest, *(each.most_cycles for each in shares))
        if mhz
        else None,
        flash_bytes=flash,
        frontend_flash_bytes=frontend_flash,
        ram_bytes=device.verifier_bytes + stack,
        stack_bytes=stack,
        enrolment=enrolment,
    )

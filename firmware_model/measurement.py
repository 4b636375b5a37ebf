"""Runs the C library on an emulated core: compares each stage with Python, and counts instructions and bytes."""

from __future__ import annotations

from collections import Counter
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from firmware_model.cores import Core
from firmware_model.ctext import Table, Templates
from firmware_model.emulator import Machine
from firmware_model.library import Options, kernels_by_name, library_sources
from firmware_model.toolchain import cross_compile
from firmware_model.vectors import Trace, enrolled_unguarded, frames_of, trace_recording
from fixedvq.audio.framing import Pcm
from fixedvq.costs.memory import enrolment_frames
from fixedvq.design import Design
from fixedvq.errors import InputError
from fixedvq.kernels.mel import MelPlan
from fixedvq.verifier.decision import Verdict
from fixedvq.verifier.models import Speaker
from fixedvq.verifier.thresholds import DEFAULT_RATE

VERIFY = ("fvq_init", "fvq_reset", "fvq_push", "fvq_decide")
ENROLL = ("fvq_enroll_begin", "fvq_enroll_next_recording", "fvq_enroll_push", "fvq_enroll_finish")
STAGEWISE = ("fvq_frontend_push", "fvq_push_frame", "fvq_power_spectrum")
DECISION_STAGES = ("decision", "repetition", "viterbi")
CHUNK = 97  # samples a call where the whole stream is pushed: no frame's length divides by it


@dataclass(frozen=True)
class StageCost:
    """Instructions in a scored frame."""

    part: str  # frontend, scoring or decision
    stage: str
    mean: float
    worst: int


@dataclass(frozen=True)
class EnrolmentCost:
    flash_bytes: int  # of a build that verifies and enrols, with one stored model
    ram_bytes: int  # an enroller and its stack; a verifier can share that memory
    instructions: int  # to take the audio and train
    training_instructions: int  # of those, after the last sample
    frames: int  # of speech


@dataclass(frozen=True)
class Measurement:
    core: str
    mismatches: tuple[str, ...]  # stages that differ from Python
    scored_frames: int
    stages: tuple[StageCost, ...]
    instructions_per_frame: dict[str, float]
    worst_frame: dict[str, int]
    instructions_per_second: float  # if every frame is speech
    flash_bytes: int  # of a build that only verifies, with the background and one speaker
    frontend_flash_bytes: int  # of a build that only makes features
    ram_bytes: int
    stack_bytes: int  # included in ram_bytes
    enrolment: EnrolmentCost | None  # None if the trainer runs only on the host

    @property
    def bit_exact(self) -> bool:
        return not self.mismatches

    def to_json(self) -> dict[str, Any]:
        fields = asdict(self)
        enrolment = fields.pop("enrolment") or dict.fromkeys(EnrolmentCost.__annotations__)
        return {"bit_exact": self.bit_exact, **fields, **{f"enroll_{key}": each for key, each in enrolment.items()}}


class _Device:
    """A build with all of the library in it, and the layouts of its structs."""

    def __init__(self, sources: dict[str, str], design: Design, core: Core, roots: tuple[str, ...]) -> None:
        self.machine = Machine(cross_compile(sources, core, keep=[*roots, "fvq_layout"]))
        layout = np.frombuffer(self.machine.read("fvq_layout", 16), "<i4").tolist()
        self.verifier_bytes, self.frontend_offset, self.enroller_bytes, self.trusted_offset = layout
        filters, dimensions = design.frontend.filters, design.features.dimensions
        self.frame = np.dtype(
            [
                *(("logs", "<u2", filters + 1), ("cepstra", "<i2", (dimensions,)), ("features", "i1", (dimensions,))),
                *(("ready", "u1"), ("speech", "u1")),
            ],
            align=True,
        )
        words = [(name, "<i4") for name in ("scored", "background_cost", "best")]
        self.score = np.dtype([*words, ("ratios", "<i2", (design.states,))], align=True)

    def read(self, address: int, layout: np.dtype, count: int = 1) -> np.ndarray:
        return np.frombuffer(self.machine.read(address, layout.itemsize * count), layout)

    def start(self, model: bytes) -> int:
        verifier = self.machine.allocate(self.verifier_bytes)
        self.machine.call("fvq_init", verifier, self.machine.allocate(model), len(model))
        return verifier

    def stream(self, function: str, state: int, pcm: Pcm) -> int:
        samples = self.machine.allocate(pcm.tobytes())
        chunks = ((samples + 2 * start, min(CHUNK, len(pcm) - start)) for start in range(0, len(pcm), CHUNK))
        return sum(self.machine.call(function, state, *chunk).instructions for chunk in chunks)

    def verdict(self, verifier: int) -> Verdict:
        words = self.machine.allocate(16)
        self.machine.call("fvq_decide", verifier, words)
        return Verdict.of(self.read(words, np.dtype("<i4"), 4).tolist())


def _run_frames(
    device: _Device, model: bytes, pcm: Pcm
) -> tuple[np.ndarray, np.ndarray, list[Counter[tuple[str, str]]]]:
    """Every frame's results, and its instructions by part and stage."""
    machine, stage_of = device.machine, {name: each.stage for name, each in kernels_by_name().items() if each.stage}
    verifier, samples = device.start(model), machine.allocate(pcm.tobytes())
    frame, score = machine.allocate(device.frame.itemsize), machine.allocate(device.score.itemsize)
    frames, scores, costs, done = [np.empty(0, device.frame)], [np.empty(0, device.score)], [], 0
    while done < len(pcm):
        front = machine.call(
            "fvq_frontend_push", verifier + device.frontend_offset, samples + 2 * done, len(pcm) - done, frame
        )
        done += front.result
        if device.read(frame, device.frame)["ready"]:
            back = machine.call("fvq_push_frame", verifier, frame, score)
            frames.append(device.read(frame, device.frame))
            scores.append(device.read(score, device.score))
            costs.append(Counter[tuple[str, str]]())
            for part, call in (("frontend", front), ("scoring", back)):
                for function, instructions in call.by_function.items():
                    stage = stage_of.get(function.split(".")[0], "shell")
                    costs[-1]["decision" if stage in DECISION_STAGES else part, stage] += instructions
    return np.concatenate(frames), np.concatenate(scores), costs


def _spectra(device: _Device, design: Design, pcm: Pcm) -> dict[str, np.ndarray]:
    plan, machine, frames = MelPlan.of(design), device.machine, frames_of(design, pcm)
    samples, work = machine.allocate(2 * (plan.window_length + 1)), machine.allocate(4 * (plan.fft_size + 1))
    powers, exponents = np.empty((len(frames), len(plan.band_words)), np.uint32), np.empty(len(frames), np.int32)
    for t, frame in enumerate(frames):
        machine.write(samples, frame.tobytes())
        exponents[t] = machine.call("fvq_power_spectrum", samples, work).result
        powers[t] = device.read(work, np.dtype("<u4"), plan.fft_size)[plan.band_words]
    return {"power": powers, "exponent": exponents}


def _differences(expected: Trace, frames: np.ndarray, scores: np.ndarray, spectra: dict[str, np.ndarray]) -> list[str]:
    found = spectra | {name: frames[name] for name in ("logs", "speech", "cepstra")}
    found["features"] = frames["features"][frames["speech"] != 0]
    found |= {name: scores[name][scores["scored"] != 0] for name in ("background_cost", "best", "ratios")}
    return [name for name, values in found.items() if not np.array_equal(values, expected[name])]


def _enroll(device: _Device, speaker: Speaker, pcm: Pcm, most_frames: int) -> tuple[bool, int, int]:
    """Whether the device trains Python's model, its instructions in all, and those after the last sample."""
    machine, expected = device.machine, enrolled_unguarded(speaker.background, pcm, most_frames)
    enroller = machine.allocate(device.enroller_bytes)
    machine.call("fvq_enroll_begin", enroller)
    machine.write(enroller + device.trusted_offset, (2**30).to_bytes(4, "little"))  # waives the guards
    listening = device.stream("fvq_enroll_push", enroller, pcm)
    finish = machine.call("fvq_enroll_finish", enroller)
    same = bool(finish.result) and machine.read(finish.result % 2**32, expected.words.nbytes) == expected.to_bytes()
    return same, listening + finish.instructions, finish.instructions


def sources_for_cores(speaker: Speaker) -> dict[str, str]:
    templates = Templates(speaker.background.design)
    model = Table("model", speaker.words)
    return library_sources(speaker.background, Options()) | templates.render("layout.c", model=model)


def measure_core(speaker: Speaker, core: Core, pcm: Pcm, *, enrol: bool = True) -> Measurement:
    design, model, sources = speaker.background.design, speaker.to_bytes(), sources_for_cores(speaker)
    expected = trace_recording(speaker.background, speaker, pcm, DEFAULT_RATE)
    if (speech_frames := len(expected["features"])) < design.speaker_components:
        raise InputError(f"the audio has only {speech_frames} frames of speech to measure; give a few seconds of talk")
    most_frames = enrolment_frames(design) if enrol else None
    roots = (*VERIFY, *STAGEWISE, *(ENROLL if most_frames else ()))

    def flash(*kept: str) -> int:
        return cross_compile(sources, core, keep=kept).flash_bytes

    device = _Device(sources, design, core, roots)
    verifier = device.start(model)
    device.stream("fvq_push", verifier, pcm)
    mismatches = [] if device.verdict(verifier) == expected.verdict else ["verdict"]
    stack = device.machine.stack_bytes
    frames, scores, costs = _run_frames(device, model, pcm)
    mismatches += _differences(expected, frames, scores, _spectra(device, design, pcm))
    enrolment_cost = None
    if most_frames:
        same, instructions, training = _enroll(device, speaker, pcm, most_frames)
        mismatches += [] if same else ["enrolled model"]
        ram = max(device.enroller_bytes, device.verifier_bytes) + device.machine.stack_bytes
        used = min(speech_frames, most_frames)
        enrolment_cost = EnrolmentCost(flash(*VERIFY, *ENROLL, "fvq_model"), ram, instructions, training, used)

    scored = [cost for cost, score in zip(costs, scores, strict=True) if score["scored"]]
    spoken = [cost.total() for cost, frame in zip(costs, frames, strict=True) if frame["speech"]]
    parts = {
        part: [sum(count for key, count in cost.items() if key[0] == part) for cost in scored]
        for part in ("frontend", "scoring", "decision")
    }
    return Measurement(
        core=core.name,
        mismatches=tuple(mismatches),
        scored_frames=len(scored),
        stages=tuple(
            StageCost(*key, float(np.mean([cost[key] for cost in scored])), max(cost[key] for cost in scored))
            for key in sum(scored, Counter())
        ),
        instructions_per_frame={part: float(np.mean(counts)) for part, counts in parts.items()},
        worst_frame={part: max(counts) for part, counts in parts.items()},
        instructions_per_second=float(np.mean(spoken)) * design.frontend.frames_per_second,
        flash_bytes=flash(*VERIFY, "fvq_model"),
        frontend_flash_bytes=flash("fvq_frontend_push", "fvq_frontend_reset"),
        ram_bytes=device.verifier_bytes + stack,
        stack_bytes=stack,
        enrolment=enrolment_cost,
    )

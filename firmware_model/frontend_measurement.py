"""Runs the front end alone on an emulated core: compares every frame with Python, and counts cycles and bytes."""

from __future__ import annotations

from dataclasses import asdict, dataclass, replace
from itertools import compress
from typing import Any

import numpy as np

from firmware_model.cores import Core
from firmware_model.deadline import Deadline
from firmware_model.emulator import Call, Cost, Machine
from firmware_model.frontend import FrontEnd
from firmware_model.toolchain import Compiler, compiled
from fixedvq.api import brief_repr
from fixedvq.audio.framing import Pcm
from fixedvq.errors import InputError
from fixedvq.kernels import all_kernels

PUBLIC = ("fvq_mfcc_push", "fvq_mfcc_reset")


@dataclass(frozen=True)
class FrontendMeasurement:
    """A name that a verifier's measurement also has means the same here."""

    core: str
    compiler: str
    timing_source: str
    wait_states: int
    slow_multiplier: bool
    mismatches: tuple[str, ...]  # outputs that differ from Python
    frames: int
    stage_cycles: dict[str, float]  # in the mean frame that has its FFT
    instructions_per_frame: dict[str, float]  # of the one part, `frontend`
    cycles_per_frame: dict[str, float]
    worst_frame_cycles: dict[str, int]
    cycles_per_second: float
    cycles_per_second_of_audio: float  # less, if silence skips the FFT
    speech_is_synthetic: bool
    costs: dict[str, Cost]  # of a `second`, a `second_of_audio`, the `mean_frame` and the `worst_frame`
    deadline: Deadline | None  # None without a clock
    flash_bytes: int
    ram_bytes: int  # the state, a frame's results and the stack
    stack_bytes: int

    __repr__ = brief_repr

    @property
    def bit_exact(self) -> bool:
        return not self.mismatches

    def to_json(self) -> dict[str, Any]:
        return {"bit_exact": self.bit_exact, **asdict(self)}


def measure_frontend(
    front: FrontEnd, core: Core, compiler: Compiler, mhz: float | None, stand_in: Pcm
) -> FrontendMeasurement:
    """If every frame of the audio skips the FFT, it gives only the cost of its own second, and `stand_in` the rest."""
    design, expected = front.transform.design, {each.name: each.values for each in front.vectors()[1:]}
    fields = [(name, values.dtype, values.shape[1:]) for name, values in expected.items()]
    frame = np.dtype([*fields, ("ready", np.uint8)], align=True)
    with compiled(front.library(), core, compiler) as link:
        image = link(*PUBLIC)
    stage_of = {name: str(each.stage) for name, each in all_kernels().items() if each.stands_alone}
    helpers = {name for name in image.sizes if name.split(".")[0] not in (*stage_of, *PUBLIC)}
    machine = Machine(image, helpers=helpers)
    calls, found = _run(machine, front, frame)

    heard = steady = calls[1:] or calls  # the first frame copies a whole window
    is_synthetic = design.silence.skip_fft and not found["speech"].any()
    if design.silence.skip_fft:
        calls, marked = _run(machine, replace(front, pcm=stand_in), frame) if is_synthetic else (calls, found)
        steady = list(compress(calls, marked["speech"]))
        if not steady:
            raise InputError("no frame is taken for speech, so none has an FFT to measure; lower silence.margin_db")
    of_audio = Cost.total((each.cost for each in heard), design.frontend.frames_per_second / len(heard))
    mean, stages = Cost.total((each.cost for each in steady), 1 / len(steady)), dict[str, float]()
    for call in steady:
        for function, cost in call.by_function.items():
            stage = stage_of.get(function.split(".")[0], "shell")
            stages[stage] = stages.get(stage, 0) + cost.cycles / len(steady)
    worst = max((each.cost for each in calls), key=lambda cost: cost.cycles)
    second, slowest = Cost.total([mean], design.frontend.frames_per_second), [each.cost.most_cycles for each in calls]
    return FrontendMeasurement(
        core=core.name,
        compiler=str(compiler),
        timing_source=core.timing_source,
        wait_states=core.wait_states,
        slow_multiplier=core.slow_multiplier,
        mismatches=tuple(name for name, values in expected.items() if not np.array_equal(found[name], values)),
        frames=len(steady) if design.silence.skip_fft else len(calls),
        stage_cycles=stages,
        instructions_per_frame={"frontend": mean.instructions},
        cycles_per_frame={"frontend": mean.cycles},
        worst_frame_cycles={"frontend": round(worst.cycles)},
        cycles_per_second=second.cycles,
        cycles_per_second_of_audio=of_audio.cycles,
        speech_is_synthetic=is_synthetic,
        costs={"second": second, "second_of_audio": of_audio, "mean_frame": mean, "worst_frame": worst},
        deadline=Deadline.of(design, mhz, second.most_cycles, slowest, 0) if mhz else None,
        flash_bytes=image.flash_bytes,
        ram_bytes=front.state_bytes + frame.itemsize + machine.stack_bytes,
        stack_bytes=machine.stack_bytes,
    )


def _run(machine: Machine, front: FrontEnd, frame: np.dtype) -> tuple[list[Call], np.ndarray]:
    """The call that makes each frame, and its results."""
    state, samples, out = map(machine.allocate, (bytes(front.state_bytes), front.pcm.tobytes(), bytes(frame.itemsize)))
    calls, frames, done = [], [], 0
    while done < len(front.pcm):
        call = machine.call("fvq_mfcc_push", state, samples + 2 * done, len(front.pcm) - done, out)
        done += call.result
        if (result := np.frombuffer(machine.read(out, frame.itemsize), frame))["ready"]:
            calls.append(call)
            frames.append(result)
    return calls, np.concatenate(frames)

"""Our cycle counts beside simulators that we did not write: python benchmarks/simulators.py [--random N]

The exported C runs on the RTL of Ibex and PicoRV32 under Verilator, and on the Cortex-M0+ of rp2040js. It needs the
`bench` extra, a C++ compiler, make and npm. The first run installs rp2040js and builds the two cores, in the cache.
"""

from __future__ import annotations

import argparse
import hashlib
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from importlib import import_module
from importlib.metadata import version
from pathlib import Path

import numpy as np
from programs import cross_compile
from random_designs import checked_designs

import fixedvq
from firmware_model.cores import THUMB, Core, core_named
from firmware_model.emulator import Machine
from firmware_model.image import Image
from firmware_model.measurement import sources_for_cores
from firmware_model.toolchain import cache_folder
from fixedvq.audio.synthetic import voice
from fixedvq.design import Design
from fixedvq.kernels.verifier.enroller import enrolment_frames
from fixedvq.workflows.device import example_for, models_for

BENCHES = Path(__file__).with_name("benches")
SIMULATORS = {"cortex-m0plus": "rp2040js", "ibex": "RTL", "picorv32": "RTL"}
RP2040JS = "rp2040js@1.4.3"
PHASES = ("nothing", "init", "first frames", "frames", "decision", "enrolment")  # as phases.c numbers them
FRAMES = 12  # in the phase "frames": every frame step in the random designs divides it


@dataclass(frozen=True)
class Check:
    design: str
    core: str
    phase: str
    simulated: int  # cycles
    measured: int  # by the timing table
    predicted: float | None  # by the profile, for the frames


def output_of(*command: object, **variables: str) -> str:
    done = subprocess.run(list(map(str, command)), env=os.environ | variables, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"{command[0]} failed:\n{done.stdout[-2000:]}{done.stderr[-2000:]}")
    return done.stdout


def verilated(core: str) -> Path:
    """The core's bench as a program, which is built once."""
    rtl = Path(import_module(f"pythondata_cpu_{core}").data_location)
    ours = [BENCHES / name for name in ("memory.sv", f"{core}.sv", "clock.cpp")]
    key = b"".join(path.read_bytes() for path in ours) + version(f"pythondata-cpu-{core}").encode()
    folder = cache_folder() / "benches" / f"{core}-{hashlib.sha256(key).hexdigest()[:12]}"
    if not (folder / "Vbench").exists():
        library = rtl / "vendor" / "lowrisc_ip"
        searched = (
            rtl / "rtl",
            library / "ip/prim/rtl",
            library / "dv/sv/dv_utils",
            rtl / "dv/uvm/core_ibex/common/prim",
        )
        ibex = [
            library / "ip/prim/rtl/prim_cipher_pkg.sv",
            rtl / "rtl/ibex_pkg.sv",
            *(f"-I{each}" for each in searched),
        ]
        folder.mkdir(parents=True, exist_ok=True)
        output_of(
            *(Path(sys.executable).with_name("verilator-cli"), "--cc", "--exe", "--build", "--Mdir", folder),
            *(
                "--top-module",
                "bench",
                "--no-timing",
                "-DSYNTHESIS",
                "-Wno-fatal",
                "-Wno-lint",
                "--timescale",
                "1ns/1ns",
            ),
            *("-MAKEFLAGS", "CFG_CXXFLAGS_PCH_I=-include OPT_FAST=-O1 OPT_GLOBAL=-O0"),
            *(ibex if core == "ibex" else [rtl / "picorv32.v"]),
            *ours,
        )
    return folder / "Vbench"


def simulate(image: Image, phases: int) -> list[tuple[int, int]]:
    """Each phase's cycles and result. The library has no variables to initialise, so flash is all there is to load."""
    segments = [each for each in image.segments if not each.writable]
    flash = bytearray(segments[-1].address + segments[-1].size - image.code.address)
    for each in segments:
        flash[each.address - image.code.address : each.address - image.code.address + len(each.data)] = each.data
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "flash")
        if image.core.architecture is THUMB:
            modules = cache_folder() / RP2040JS / "node_modules"
            if not modules.exists():
                output_of("npm", "install", "--ignore-scripts", "--prefix", modules.parent, RP2040JS)
            file.write_bytes(flash)
            entry = image.symbol("phase").address
            printed = output_of("node", BENCHES / "rp2040.cjs", file, entry, phases, NODE_PATH=str(modules))
        else:
            np.savetxt(file, np.frombuffer(flash + bytes(-len(flash) % 4), "<u4"), "%08x")
            printed = output_of(verilated(image.core.name), f"+image={file}", f"+phases={phases}")
    rows = (line.split()[1:] for line in printed.splitlines() if line.startswith("phase"))
    return [(int(cycles), int(result)) for cycles, result in rows]


def program(design: Design, core: Core, enrols: bool) -> Image:
    front, frames = design.frontend, max(2 * FRAMES, enrols * design.speaker_components)
    pcm = voice(0, 0, (front.window + frames * front.hop) / front.sample_rate, front.sample_rate)
    constants = {"SAMPLES": len(pcm), "TIMED": FRAMES * front.hop, "ENROLS": int(enrols)}
    audio = "".join(f"#define {name} {value}\n" for name, value in constants.items())
    audio += f"static const int16_t samples[] = {{{','.join(map(str, pcm))}}};\n"
    on_arm = core.architecture is THUMB
    ours = {name: (BENCHES / name).read_text("utf-8") for name in ("start.S", "phases.c")[on_arm:]}
    library = sources_for_cores(example_for(*models_for([], design), None, None).speaker)
    return cross_compile(ours | {"audio.h": audio} | library, core, keep=["phase" if on_arm else "start", "phase"])


def check(name: str, design: Design, enrols: bool, cores: Sequence[str] = tuple(SIMULATORS)) -> Iterator[Check]:
    """Every frame is taken as speech, as the profiles take it. The cost of calling a phase is left out."""
    design, enrols = design.with_settings({"silence.margin_db": -1}), enrols and bool(enrolment_frames(design))
    phases = PHASES if enrols else PHASES[:-1]
    for core in cores:
        image = program(design, core_named(core), enrols)
        machine, simulated = Machine(image), simulate(image, len(phases))
        calls = [machine.call("phase", number) for number in range(len(phases))]
        frame = fixedvq.estimate(design, core).cycles_per_second / design.frontend.frames_per_second
        for phase, call, (cycles, result) in list(zip(phases, calls, simulated, strict=True))[1:]:
            if result != call.result % 2**32:
                raise RuntimeError(f"{name} on {core}: the simulator's {phase} gave other bits than the emulator's")
            measured, predicted = int(call.cost.cycles - calls[0].cost.cycles), FRAMES * frame
            yield Check(name, core, phase, cycles - simulated[0][0], measured, predicted if phase == "frames" else None)


def run(random_designs: int) -> list[Check]:
    """`lean` and `paper` in every phase, and designs that are in no fit without their enrolments."""
    named = [each for name in ("lean", "paper") for each in check(name, fixedvq.load_design(name), enrols=True)]
    drawn = checked_designs(random_designs).items()
    return named + [each for seed, design in drawn for each in check(f"random {seed}", design, enrols=False)]


def main() -> None:
    parser = argparse.ArgumentParser(description="Our cycle counts beside simulators that we did not write.")
    parser.add_argument("--random", type=int, default=10, help="random designs to run beside the named ones")
    checks = run(parser.parse_args().random)
    print(f"{'design':14}{'core':15}{'phase':14}{'simulated':>12}{'measure':>9}{'profile':>9}")
    for each in checks:
        errors = (f"{cycles / each.simulated - 1:+9.2%}" for cycles in (each.measured, each.predicted) if cycles)
        print(f"{each.design:14}{each.core:15}{each.phase:14}{each.simulated:12,}{''.join(errors)}")


if __name__ == "__main__":
    main()

"""Enrolment by each trainer and scoring by each form of model, by two compilers, and K-means's search in plain C."""

from __future__ import annotations

import shutil
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

import numpy as np
from device_peers import COMMON_FLAGS, OPTIMISATION_LEVELS, PEERS_FOLDER, Pcm
from programs import cross_compile

import fixedvq
from firmware_model.cores import THUMB, Core, core_named
from firmware_model.emulator import Machine
from firmware_model.measurement import Measurement, measure_core
from firmware_model.toolchain import Compiler
from fixedvq.audio.reading import read_audio
from fixedvq.costs.operations import Operations
from fixedvq.costs.table3 import Counts
from fixedvq.frontend import analyse
from fixedvq.model.scorer import Scorer
from fixedvq.model.training import Job, kmeans, train
from fixedvq.workflows.sources import open_background

TIMED_CORES = [core_named(name) for name in ("cortex-m0plus", "cortex-m4", "rv32imc")]
TRAINERS = ("kmeans", "lbg", "em", "map")
SCORERS: dict[str, dict[str, str | int]] = {
    "default": {},
    "codebook": {"scoring.method": "codebook"},
    "8-bit means": {"model.mean_bits": 8},
}
CLANG, GCC = "clang", "GCC"
CROWD, CROWD_SECONDS, PEER_FRAMES = 16, 6, 32


@dataclass(frozen=True)
class Training:
    terms: int  # frames x means x dimensions x iterations, of the K-means that was run
    trainers: dict[tuple[str, str, str], Measurement]  # by trainer, compiler and core
    scorers: dict[tuple[str, str, str], Measurement]  # by form of model, compiler and core
    peers: dict[tuple[str, str], float]  # cycles a term, by peer and core
    operations: dict[str, tuple[Counts, Counts]]  # of each trainer: the textbook's, and the shortcut's


@lru_cache(1)
def _crowd(speech: Path, rate: int) -> list[Pcm]:
    folders = sorted((speech / "speakers").iterdir())[-CROWD:]
    return [read_audio(min(folder.iterdir()), rate, end=CROWD_SECONDS) for folder in folders]


def speaker_under(settings: Mapping[str, object], speech: Path, enrolment: Pcm) -> fixedvq.Speaker:
    """`paper` with these settings, and both mixtures trained on real speech. Its decision is not fitted to them."""
    design = fixedvq.load_design("paper", dict(settings))
    scorer = Scorer.train(design, [analyse(design, [pcm]) for pcm in _crowd(speech, design.frontend.sample_rate)])
    return replace(open_background("paper"), scorer=scorer).fit([analyse(design, [enrolment])])


def _builds() -> Iterator[tuple[str, Compiler, Core]]:
    for core in TIMED_CORES:
        yield CLANG, Compiler(), core
        gcc = "arm-none-eabi-gcc" if core.architecture is THUMB else "riscv64-unknown-elf-gcc"
        if shutil.which(gcc):
            yield GCC, Compiler.of(gcc), core


def _peer_cycles(job: Job, core: Core, in_float: bool) -> float:
    """A term, by the fastest of three builds. The labels must be ours."""
    clusters, kind = kmeans.started(job), "<f4" if in_float else "<i2"
    frames, means = 16 * job.frames.values[:PEER_FRAMES].astype(int), clusters.means.copy()
    clusters.improve(1)
    flags = [*COMMON_FLAGS, f"-DMEANS={len(means)}", f"-DDIMENSIONS={means.shape[1]}", *["-DIN_FLOAT"] * in_float]
    sources, cycles = {"peer.c": (PEERS_FOLDER / "nearest_mean.c").read_text()}, []
    for level in OPTIMISATION_LEVELS:
        machine = Machine(cross_compile(sources, core, keep=["label"], flags=[level, *flags]))
        at_frames, at_means = (machine.allocate(each.astype(kind).tobytes()) for each in (frames, means))
        labels = machine.allocate(2 * PEER_FRAMES)
        cycles.append(machine.call("label", at_frames, PEER_FRAMES, at_means, labels).cost.cycles)
        if not np.array_equal(
            np.frombuffer(machine.read(labels, 2 * PEER_FRAMES), "<u2"), clusters.labels[:PEER_FRAMES]
        ):
            raise RuntimeError(f"the peer's labels differ from ours on {core.name}")
    return min(cycles) / (PEER_FRAMES * means.size)


def _counts(trainer: str, job: Job) -> Counts:
    with fixedvq.observe() as seen:
        train(trainer, job)
    return Operations.of(seen).counts


def run(speech: Path, enrolment: Pcm, talk: Pcm) -> Training:
    trained = {name: speaker_under({"training.trainer": name}, speech, enrolment) for name in TRAINERS}
    scored = {name: speaker_under(settings, speech, enrolment) for name, settings in SCORERS.items()}
    trainers, scorers = {}, {}
    for label, compiler, core in _builds():
        for name, speaker in trained.items():
            trainers[name, label, core.name] = measure_core(speaker, core, enrolment, compiler=compiler)
        for name, speaker in scored.items():
            scorers[name, label, core.name] = measure_core(speaker, core, talk, compiler=compiler, enrol=False)
    scorer = trained["kmeans"].background.scorer
    job = Job(
        scorer.design, scorer.features.frames([analyse(scorer.design, [enrolment])]), scorer.design.speaker_components
    )
    iterations = kmeans.started(job).improve(job.design.training.iterations)
    peers = {
        (name, core.name): _peer_cycles(job, core, in_float)
        for name, in_float in (("unrolled float C", True), ("unrolled 16-bit C", False))
        for core in TIMED_CORES
    }
    operations = {name: (_counts(name, job), _counts(name, replace(job, on_device=True))) for name in TRAINERS[:3]}
    return Training(job.frames.values.size * job.components * iterations, trainers, scorers, peers, operations)

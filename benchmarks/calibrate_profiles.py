"""Refit the four cores' profiles to `measure`: python benchmarks/calibrate_profiles.py [--designs N]

It measures random designs on each emulated core, and rewrites the fitted end of fixedvq/costs/named/CORE.toml.
"""

from __future__ import annotations

import argparse
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, get_args

import numpy as np
import tomli_w
from scipy.optimize import least_squares, nnls

from firmware_model.cores import CORES, Core
from firmware_model.library import kernels_by_name
from firmware_model.measurement import VERIFY, Measurement, measure_core, sources_for_cores
from firmware_model.toolchain import cross_compile
from fixedvq.audio.framing import Pcm
from fixedvq.audio.synthetic import voice
from fixedvq.cli.terminal import progress_bar
from fixedvq.costs import memory, workload
from fixedvq.costs.estimates import in_scored_frame
from fixedvq.costs.profiles import NAMED_PROFILES, CallPath, Operation, load_profile
from fixedvq.costs.sampling import CALIBRATION_SEEDS, random_design
from fixedvq.costs.workload import Task
from fixedvq.design import Design
from fixedvq.kernels.decision import LENGTHS
from fixedvq.verifier.frontend import analyse
from fixedvq.verifier.models import Background, Speaker
from fixedvq.verifier.pipeline import Verifier
from fixedvq.verifier.thresholds import Thresholds
from fixedvq.verifier.training import Job

MARK = "# Fitted by benchmarks/calibrate_profiles.py"
PULL = 0.01  # toward the prior; it decides between operations that always occur together
FIRST_GUESS = dict.fromkeys(get_args(Operation), 1.0) | {"loop": 3, "exp": 5, "call": 15, "log": 20, "div": 100}

Terms = Mapping[tuple[str, str], float]  # by table and name
Tables = dict[str, dict[str, float]]


@dataclass(frozen=True)
class Sample:
    design: Design
    training: Sequence[Task]  # observed on the frames that the device trained on
    measured: Measurement
    symbol_bytes: Mapping[str, int]


def calibration_design(seed: int) -> Design:
    """Some are made to adapt an unrolled background, which users often choose and chance seldom does."""
    design = random_design(seed).with_settings({"silence.margin_db": -1})
    if seed % 13 not in (6, 12):
        return design
    scoring = {"scoring.method": "best" if seed % 3 else "logsumexp", "scoring.best": 1, "model.mean_bits": 12}
    return design.with_settings(scoring | {"training.trainer": "map", "firmware.unroll": True})


def subject(seed: int) -> tuple[Speaker, Pcm, Sequence[Task]]:
    """A random design's speaker, and a synthetic voice that is just long enough and counts as speech throughout."""
    design = calibration_design(seed)
    front, frames = design.frontend, max(40, design.training.components, design.background.components) + 8
    pcm = voice(0, 0, (front.window + frames * front.hop) / front.sample_rate, front.sample_rate)
    recordings = [analyse(design, [pcm])]
    verifier = Verifier.train(design, recordings)
    speaker = Background(verifier, Thresholds((0.001, 0.1), np.zeros((2, len(LENGTHS)), np.int16))).fit(recordings)
    job = Job(design, verifier.features.frames(recordings), design.speaker_components)
    return speaker, pcm, workload.training(job) if memory.enrolment_frames(design) else ()


def samples_of(seed: int) -> dict[str, Sample]:
    speaker, pcm, training = subject(seed)

    def sample(core: Core) -> Sample:
        sizes = cross_compile(sources_for_cores(speaker), core, keep=(*VERIFY, "fvq_model")).sizes
        return Sample(speaker.background.design, training, measure_core(speaker, core, pcm, enrol=seed % 2 == 0), sizes)

    return {core.name: sample(core) for core in CORES}


def fit(rows: Sequence[tuple[Terms, float]], prior: Mapping[str, float], known: Tables | None = None) -> Tables:
    """Weights of no sign but plus, with the least relative error, for the tables that are not `known` yet."""
    known = known or {}
    names = sorted({name for terms, _ in rows for name, value in terms.items() if value})
    shares = np.array([[terms.get(name, 0) / total for name in names] for terms, total in rows])
    free = np.array([table not in known for table, _ in names])
    start = np.array([known.get(table, prior).get(name, 0) for table, name in names])
    pull = PULL * np.sqrt(np.mean(shares[:, free] ** 2, axis=0))
    wanted = np.concatenate([1 - shares[:, ~free] @ start[~free], pull * start[free]])
    weights, _ = nnls(np.vstack([shares[:, free], np.diag(pull)]), wanted, maxiter=10_000)
    tables: Tables = defaultdict(dict)
    for (table, name), weight in zip((name for name in names if name[0] not in known), weights, strict=True):
        tables[table] |= {name: float(f"{weight:.4g}")} if weight else {}
    return dict(tables)


def terms_of(tasks: Iterable[tuple[Task, float]]) -> Terms:
    terms: dict[tuple[str, str], float] = defaultdict(float)
    for task, runs in tasks:
        for name, count in task.counts.items():
            terms[task.kind, name] += count * runs
    return terms


def fit_instructions(samples: Sequence[Sample]) -> Tables:
    rows = defaultdict(list)
    for sample in samples:
        tasks = workload.verification(sample.design)
        for cost in sample.measured.stages:
            if cost.stage == "repetition" and sample.design.scoring.frame_step > 1:
                continue  # its share of the scored frames depends on how two beats fall
            own = [
                (each, in_scored_frame(each)) for each in tasks if (each.part, each.stage) == (cost.part, cost.stage)
            ]
            if own:
                rows[cost.part, cost.stage].append((terms_of(own), cost.mean))
    pooled = [(_pooled(terms), total) for stage in rows.values() for terms, total in stage]
    default = FIRST_GUESS | fit(pooled, FIRST_GUESS)["default"]
    tables = {"default": default}
    for stage in rows.values():
        tables |= fit(stage, default)
    enrolled = [(each, each.measured.enrolment) for each in samples if each.measured.enrolment]
    trained = [(terms_of((task, 1) for task in each.training), cost.training_instructions) for each, cost in enrolled]
    tables |= fit(trained, default, tables)
    heard = [
        (
            terms_of((task, task.runs * cost.frames) for task in workload.listening(each.design)),
            cost.instructions - cost.training_instructions,
        )
        for each, cost in enrolled
    ]
    return tables | fit(heard, default, tables)


def _pooled(terms: Terms) -> Terms:
    pooled: dict[tuple[str, str], float] = defaultdict(float)
    for (_, name), count in terms.items():
        pooled["default", name] += count
    return pooled


def fit_code(samples: Sequence[Sample], twiddle_bytes: int) -> Tables:
    stage_of = {name: kernel.stage for name, kernel in kernels_by_name().items()}
    rows: dict[str, list[tuple[Terms, float]]] = defaultdict(list)
    for sample in samples:
        pieces, measured, sizes = memory.code_pieces(sample.design), sample.measured, Counter[Any]()
        for symbol, size in sample.symbol_bytes.items():
            if (stage := stage_of.get(symbol.split(".")[0])) in pieces:
                sizes[stage] += size
        tables = sum(table.bytes for table in memory.tables(sample.design, twiddle_bytes))
        sizes["rest"] = measured.flash_bytes - tables - sizes.total()
        if measured.enrolment:
            sizes["enrolment"] = measured.enrolment.flash_bytes - measured.flash_bytes
        for part, size in sizes.items():
            rows[part].append(({(part, name): float(count) for name, count in pieces[part].items()}, size))
    return {part: fit(each, {})[part] for part, each in sorted(rows.items())}


def fit_stack(samples: Sequence[Sample]) -> dict[str, int]:
    """The stack is as deep as the deepest path of calls. The last path is taken only by an enrolment."""
    paths, rows = get_args(CallPath), []
    for sample in samples:
        design, measured = sample.design, sample.measured
        arrays = [float(memory.local_arrays(design)[path]) for path in paths]
        rows.append(([*arrays[:-1], -np.inf], memory.verifier_bytes(design), measured.ram_bytes))
        if measured.enrolment and (frames := memory.enrolment_frames(design)):
            rows.append((arrays, memory.enroller_bytes(design, frames), measured.enrolment.ram_bytes))
    depths, state, total = map(np.array, zip(*rows, strict=True))
    frames_bytes = least_squares(
        lambda extra: 100 * (((depths + extra).max(axis=1) + state) / total - 1), [200] * len(paths), bounds=(0, 1000)
    ).x
    return dict(zip(paths, map(round, frames_bytes), strict=True))


def rewrite(core: str, samples: Sequence[Sample]) -> None:
    path = NAMED_PROFILES[core]
    fitted = {
        "instructions": fit_instructions(samples),
        "code_bytes": fit_code(samples, load_profile(core).twiddle_bytes),
        "stack_bytes": fit_stack(samples),
    }
    note = (
        f"{MARK} to `measure` on {len(samples)} random designs; it rewrites all below.\n"
        "# Operations that occur together share their cost, so trust a table's sum more than any one weight.\n"
    )
    path.write_text(path.read_text("utf-8").partition(MARK)[0] + note + tomli_w.dumps(fitted), "utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(description="Refit the cores' profiles to `measure`.")
    parser.add_argument("--designs", type=int, default=100, help="random designs to measure, from 40 to 1000")
    count = parser.parse_args().designs
    if not 40 <= count <= len(CALIBRATION_SEEDS):
        parser.error("give from 40 to 1000 designs; fewer leave some forms of the code unseen")
    samples = [samples_of(seed) for seed in progress_bar(CALIBRATION_SEEDS[:count], count, "Measuring")]
    for core in CORES:
        rewrite(core.name, [each[core.name] for each in samples])
        print(f"Rewrote {NAMED_PROFILES[core.name]}")


if __name__ == "__main__":
    main()

"""Refit the cores' profiles to the emulator: python benchmarks/calibrate_profiles.py [--designs N] [--jobs N]

It runs random designs on each core, and fits each C function's cost to the operations that its kernel was observed to
execute. It rewrites fixedvq/costs/fitted/CORE.json. Run it after a change to the kernels, the C or the compiler.
"""

from __future__ import annotations

import argparse
import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from itertools import groupby
from typing import NamedTuple

import numpy as np
from random_designs import CALIBRATION_SEEDS, calibration_design
from scipy.optimize import least_squares, lsq_linear

from firmware_model.cores import CORES
from firmware_model.emulator import Call, Cost
from firmware_model.measurement import ENROLL, VERIFY, Device, sources_for_cores
from firmware_model.toolchain import Compiler, compiled
from fixedvq.audio.framing import Pcm
from fixedvq.audio.synthetic import voice
from fixedvq.cli.terminal import progress_bar
from fixedvq.costs import fits, memory, workload
from fixedvq.costs.functions import reached
from fixedvq.costs.workload import Task, Tasks
from fixedvq.design import Design
from fixedvq.kernels.enrolment import EnrolmentPlan
from fixedvq.verifier.decision import Decider
from fixedvq.verifier.frontend import analyse
from fixedvq.verifier.models import Background, Speaker
from fixedvq.verifier.scorer import Scorer
from fixedvq.verifier.training import Job

FRAMES = 24  # that are timed: every frame step in the random designs divides it
PULL = 0.01  # toward the weights of all functions together; it decides between operations that always occur together
CHOICE_PULL = 0.25  # toward no effect
OUTLIER = 0.05  # an error at which a run counts half
NEGLIGIBLE = 5e-4  # a term that explains less is left out
LEAST_SUPPORT = 3  # runs that must have made a choice for it to get a weight

Terms = Mapping[tuple[str, str], float]  # by function and name


class Row(NamedTuple):
    terms: Terms
    measured: float
    whole: float  # that it is a part of: an error matters less in a small part


@dataclass(frozen=True)
class Run:
    """What one design took on one core."""

    seed: int
    phases: Mapping[str, Mapping[str, Cost]]  # by function, for a frame of verifying and for a whole enrolment
    code_bytes: Counter[str]  # by function
    flash_bytes: Sequence[int]  # to verify, and to enrol too
    stack_bytes: Sequence[int]


def subject(seed: int) -> tuple[Speaker, Pcm, Job]:
    """A random design's speaker, a voice that is just long enough and is speech throughout, and the training on it."""
    design = calibration_design(seed)
    front, frames = design.frontend, max(2 * FRAMES, design.training.components, design.background.components) + 8
    pcm = voice(0, 0, (front.window + frames * front.hop) / front.sample_rate, front.sample_rate)
    recordings = [analyse(design, [pcm])]
    scorer = Scorer.train(design, recordings)
    speaker = Background(scorer, Decider.blank()).fit(recordings)
    return (
        speaker,
        pcm,
        Job(design, scorer.features.frames(recordings), design.speaker_components, scorer.background),
    )


def runs_of(seed: int) -> dict[str, Run]:
    speaker, pcm, _ = subject(seed)
    design, sources, runs = speaker.background.design, sources_for_cores(speaker), {}
    roots = [(*VERIFY, "fvq_model"), (*VERIFY, *ENROLL, "fvq_model")][: 2 if memory.enrolment_frames(design) else 1]
    for _, (first, *alike) in groupby(CORES, lambda core: core.target):
        with compiled(sources, first, Compiler()) as link:
            images = [link(*each, "fvq_layout") for each in roots]
        sizes = Counter[str]()
        for name, size in images[-1].sizes.items():
            sizes[name.split(".")[0]] += size
        for core in (first, *alike):
            phases, stacks = run(Device(replace(images[-1], core=core), design), design, pcm)
            flash = [image.flash_bytes - sizes["fvq_layout"] for image in images]
            runs[core.name] = Run(seed, phases, sizes, flash, stacks)
    return runs


def run(device: Device, design: Design, pcm: Pcm) -> tuple[dict[str, dict[str, Cost]], list[int]]:
    machine, timed = device.machine, FRAMES * design.frontend.hop
    samples = machine.allocate(pcm.tobytes())

    def costs(*calls: Call, times: int = 1) -> dict[str, Cost]:
        found = defaultdict(list)
        for name, cost in (each for call in calls for each in call.by_function.items()):
            found[name.split(".")[0]].append(cost)
        return {name: Cost.total(each, 1 / times) for name, each in found.items()}

    verifier, _ = device.start()
    machine.call("fvq_push", verifier, samples, len(pcm) - timed)
    phases = {
        "verifying": costs(machine.call("fvq_push", verifier, samples + 2 * (len(pcm) - timed), timed), times=FRAMES)
    }
    device.longest_decision(verifier, pcm)
    stacks = [machine.stack_bytes]
    if memory.enrolment_frames(design):
        enroller = device.start_enrolment()
        heard = machine.call("fvq_enroll_push", enroller, samples, len(pcm))
        phases["enrolling"] = costs(heard, machine.call("fvq_enroll_finish", enroller))
        stacks.append(machine.stack_bytes)
    return phases, stacks


def tasks_of(seed: int) -> dict[str, Tasks]:
    job = subject(seed)[2]
    design, frames, phases = job.design, len(job.frames), {"verifying": workload.verification(job.design)}
    if memory.enrolment_frames(design):
        segments = 1 + frames // (EnrolmentPlan.of(design).segment_frames * design.scoring.frame_step)
        heard = workload.listening(design, segments=segments / frames)
        heard[:] = (replace(task, runs=task.runs * frames) for task in heard)
        phases["enrolling"] = Tasks.joined([heard, workload.training(job)])
    return phases


def solve(rows: Sequence[Row], prior: Mapping[str, float], known: fits.Weights) -> dict[str, dict[str, float]]:
    """The weights with the least relative error, for the functions that are not `known`. Only a choice can save."""
    support = Counter(name for row in rows for name, value in row.terms.items() if value and name[0] not in known)
    names = sorted(
        name for name, n in support.items() if not name[1].startswith("if ") or LEAST_SUPPORT <= n < len(rows)
    )
    scales = np.array([np.sqrt(max(row.measured, 0.01 * row.whole) * row.whole) or 1 for row in rows])
    shares = np.array([[row.terms.get(name, 0) for name in names] for row in rows]) / scales[:, None]
    explained = [sum(n * known.get(f, {}).get(term, 0) for (f, term), n in row.terms.items()) for row in rows]
    left = (np.array([row.measured for row in rows]) - explained) / scales
    is_choice = np.array([term.startswith(("if ", "unrolled")) for _, term in names])
    size = np.sqrt(np.sum(shares**2, axis=0) / np.count_nonzero(shares, axis=0))
    pull, start = np.where(is_choice, CHOICE_PULL, PULL), size * [prior.get(term, 0) for _, term in names]
    bounds = np.where(is_choice, -np.inf, 0), np.inf
    trust = np.ones(len(rows))
    for _ in range(3):  # a design for which the compiler removes a whole loop must not bend the others' weights
        system = np.vstack([trust[:, None] * shares / size, np.diag(pull)])
        solved = lsq_linear(system, np.r_[trust * left, pull * start], bounds, "bvls")
        trust = 1 / np.hypot(1, (shares / size @ solved.x - left) / OUTLIER)
    weights: dict[str, dict[str, float]] = defaultdict(dict)
    for (function, term), weight, share in zip(names, solved.x / size, solved.x, strict=True):
        weights[function] |= {term: float(f"{weight:.3g}")} if abs(share) > NEGLIGIBLE else {}
    return dict(weights)


def terms_of(tasks: Iterable[Task]) -> Terms:
    terms: dict[tuple[str, str], float] = defaultdict(float)
    for task in tasks:
        for name, count in task.function.terms(task.counts).items():
            terms[task.function.name, name] += count * task.runs
    return terms


def pooled_weights(rows: Iterable[Row]) -> dict[str, float]:
    pooled = []
    for terms, measured, whole in rows:
        sums = Counter[tuple[str, str]]()
        for (_, term), count in terms.items():
            sums[fits.DEFAULT, term] += count * (not term.startswith(("if ", "unrolled")))
        pooled.append(Row(sums, measured, whole))
    return solve(pooled, {}, {})[fits.DEFAULT]


def fit_running(quantity: str, runs: Sequence[Run], tasks: Mapping[int, Mapping[str, Tasks]]) -> fits.Weights:
    """Each function that the device has is fitted alone. What is left is the handwritten C.

    In the front end that only moves samples. Elsewhere the host's loops over frames stand for it.
    """
    own, rest, unused = defaultdict(list), defaultdict(list), set[str]()
    for each in runs:
        for phase, costs in each.phases.items():
            whole = getattr(Cost.total(costs.values()), quantity)
            left, running = dict(costs), [task for task in tasks[each.seed][phase] if task.runs]
            for name in {task.function.name for task in running}.intersection(costs):
                terms = terms_of(task for task in running if task.function.name == name)
                own[name].append(Row(terms, getattr(left.pop(name), quantity), whole))
            others = [task for task in running if task.function.name not in costs]
            if phase == "verifying":
                front = terms_of(task for task in others if task.part == "frontend" and not task.function.operations)
                unused |= {
                    task.function.name for task in others if task.part == "frontend" and task.function.operations
                }
                rest["frontend"].append(Row(front, getattr(left.pop("fvq_frontend_push"), quantity), whole))
                others = [task for task in others if task.part != "frontend"]
            rest[phase].append(Row(terms_of(others), getattr(Cost.total(left.values()), quantity), whole))
    default = pooled_weights(row for rows in own.values() for row in rows)
    weights = {fits.DEFAULT: default} | {name: {} for name in unused}
    for rows in (*own.values(), *rest.values()):
        weights |= solve(rows, default, weights)
    return weights


def fit_code(runs: Sequence[Run], tasks: Mapping[int, Mapping[str, Tasks]], twiddle_bytes: int) -> fits.Weights:
    rows: dict[str, list[Row]] = defaultdict(list)
    for each in runs:
        phases, seen, counted = tasks[each.seed], set[str](), 0
        design = phases["verifying"].design
        builds = {"shell": phases["verifying"], "enrolment": Tasks.joined(phases.values())}
        for (shell, built), flash in zip(builds.items(), each.flash_bytes, strict=False):
            functions = reached(task.function for task in built)
            new = {name: functions[name] for name in sorted(functions.keys() & each.code_bytes.keys() - seen)}
            # A kernel that this core does not inline is a symbol of its own, which its callers share.
            callers = Counter(symbol for name in new for symbol in {name, *new[name].inlined} - seen)
            for name, function in new.items():
                terms = {(name, term): count for term, count in function.terms(function.operations).items()}
                size = sum(each.code_bytes[own] / callers[own] for own in {name, *function.inlined} - seen)
                rows[name].append(Row(terms, size, flash))
            seen |= callers.keys()
            left = flash - sum(each.code_bytes[name] for name in seen) - counted
            left -= sum(table.bytes for table in memory.tables(design, twiddle_bytes, built))
            rows[shell].append(
                Row({(shell, term): n for term, n in memory.shell_code(design)[shell].items()}, left, flash)
            )
            counted += left
    default = pooled_weights(row for name in rows if name not in builds for row in rows[name])
    return {name: solve(each, default, {})[name] for name, each in rows.items()}


def fit_stack(runs: Sequence[Run], tasks: Mapping[int, Mapping[str, Tasks]]) -> dict[str, int]:
    """The stack is as deep as the deepest path of calls."""
    paths, rows = ("fft", "mel", "scoring", "decision", "training"), []
    for each in runs:
        phases = tasks[each.seed]
        for built, stack in zip((phases["verifying"], Tasks.joined(phases.values())), each.stack_bytes, strict=False):
            arrays = memory.local_arrays(built.design, built)
            rows.append(([arrays.get(path, -np.inf) for path in paths], stack))
    depths, stacks = map(np.array, zip(*rows, strict=True))
    solved = least_squares(
        lambda more: (depths + more).max(axis=1) / stacks - 1, [200] * len(paths), bounds=(0, 2000), x_scale=100
    )
    return dict(zip(paths, map(round, solved.x), strict=True))


def lines_of(runs: Sequence[Run], tasks: Mapping[int, Mapping[str, Tasks]]) -> Iterator[str]:
    """The members of a fit's JSON, with a line for each function."""
    twiddles = ((each, tasks[each.seed]["verifying"].fields["twiddles"].size) for each in runs)
    twiddle_bytes = max(each.code_bytes["fvq_twiddles"] // entries for each, entries in twiddles if entries)
    yield f'"about": "Written by benchmarks/calibrate_profiles.py from {len(runs)} random designs. Do not edit it."'
    yield f'"twiddle_bytes": {twiddle_bytes}'
    yield f'"stack_bytes": {json.dumps(fit_stack(runs, tasks))}'
    tables = {quantity: fit_running(quantity, runs, tasks) for quantity in fits.QUANTITIES}
    for name, weights in {"code_bytes": fit_code(runs, tasks, twiddle_bytes), **tables}.items():
        rows = ",\n".join(f'  "{function}": {json.dumps(each)}' for function, each in sorted(weights.items()))
        yield f'"{name}": {{\n{rows}\n}}'


def write_fits(samples: Sequence[Mapping[str, Run]]) -> None:
    tasks = {run.seed: tasks_of(run.seed) for sample in samples for run in list(sample.values())[:1]}
    for core in CORES:
        members = ",\n".join(lines_of([sample[core.name] for sample in samples], tasks))
        (fits.FOLDER / f"{core.name}.json").write_text(f"{{\n{members}\n}}\n", "utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(description="Refit the cores' profiles to the emulator.")
    parser.add_argument("--designs", type=int, default=80, help="random designs to run, from 40 to 1000")
    parser.add_argument("--jobs", type=int, help="processes; by default one for each processor")
    arguments = parser.parse_args()
    if not 40 <= arguments.designs <= len(CALIBRATION_SEEDS):
        parser.error("give from 40 to 1000 designs; fewer leave some forms of the code unseen")
    with ProcessPoolExecutor(arguments.jobs) as pool:
        samples = pool.map(runs_of, CALIBRATION_SEEDS[: arguments.designs])
        write_fits(list(progress_bar(samples, arguments.designs, "Measuring")))
    print(f"Rewrote {fits.FOLDER}")


if __name__ == "__main__":
    main()

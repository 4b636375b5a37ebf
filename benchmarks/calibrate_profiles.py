"""Refit the cores' profiles to the emulator: python benchmarks/calibrate_profiles.py [--designs N] [--jobs N]

It runs the named designs and random ones on each core, and fits the cost of each C function to the operations that its
kernels were counted to execute. It rewrites fixedvq/costs/fitted/CORE.toml. Run it after a change to a kernel or the C.
"""

from __future__ import annotations

import argparse
import ast
import hashlib
import inspect
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path
from typing import NamedTuple, get_args

import numpy as np
from random_designs import CALIBRATION_SEEDS, calibration_design
from scipy.optimize import least_squares, nnls

import firmware_model
from firmware_model import measurement
from firmware_model.cores import CORES
from firmware_model.emulator import Call, Cost
from firmware_model.measurement import ENROLL, VERIFY, sources_for_cores
from firmware_model.toolchain import Compiler, compiled
from fixedvq.audio.framing import Pcm
from fixedvq.audio.synthetic import voice
from fixedvq.cli.terminal import progress_bar
from fixedvq.costs import fits
from fixedvq.costs.device import Device, Stream, Task, make_attempt_long, room_noise
from fixedvq.costs.functions import reached
from fixedvq.costs.memory import Build
from fixedvq.costs.profiles import Operation
from fixedvq.design import Design
from fixedvq.frontend import analyse
from fixedvq.kernels import all_kernels
from fixedvq.kernels.verifier import enroller, verifier
from fixedvq.model.scorer import Scorer
from fixedvq.verifier.decision import Decider
from fixedvq.verifier.models import Background, Speaker

FRAMES = 24  # that are timed: every frame step in the random designs divides it
ENDING_FRAMES = 12  # that follow an attempt's end, and share its decision
TRAINING_TERMS = 150_000  # frames x components x dimensions, which the emulator trains on in well under a second
OPERATION_PULL = 0.1  # toward a price of one. It decides between operations that always occur together
ROUTINE_PULL = 0.05  # toward the operations' prices
VARIANT_PULL = 0.3  # toward its routine's
OUTLIER = 0.05  # an error at which a run counts half
NEGLIGIBLE = 0.004  # a routine gets a row only if that moves some design's total by this share
LEAST_PRICES = {"instructions": 0.5, "cycles": 0.5, "multiplies": 0, "flash_reads": 0.2, "code_bytes": 1}
OPERATIONS = get_args(Operation)


class Row(NamedTuple):
    """One function in one design."""

    counts: Sequence[tuple[str, Mapping[str, float]]]  # by routine
    measured: float
    whole: float  # that it is a part of: an error matters less in a small part


@dataclass(frozen=True)
class Counted:
    """What the host finds for one design."""

    phases: Mapping[str, list[Task]]
    builds: Sequence[Build]
    enroller: bytes = b""  # once it has heard all the audio


@dataclass(frozen=True)
class Run:
    """What one design took on one core."""

    phases: Mapping[str, Mapping[str, Cost]]  # by function
    code_bytes: Counter[str]  # by symbol
    flash_bytes: Sequence[int]  # of each build
    stack_bytes: Sequence[int]


Sample = tuple[Counted, Run]


def sample(seed: int) -> tuple[Counted, dict[str, Run]]:
    """Run one design's speaker and voice on the host and on each core."""
    design = calibration_design(seed)
    front, components = design.frontend, max(design.training.components, design.background.components)
    frames = max(
        min(TRAINING_TERMS // (design.speaker_components * design.features.dimensions), 300), 3 * components // 2, 64
    )
    seconds = (front.window + frames * front.hop) / front.sample_rate
    pcm = voice(0, 0, seconds if design.silence.margin_db < 0 else max(2 * seconds, 3), front.sample_rate)
    recordings = [analyse(design, [pcm])]
    speaker = Background(Scorer.train(design, recordings), Decider.blank()).fit(recordings)
    counted, sources, runs = count(speaker, pcm), sources_for_cores(speaker), {}
    roots = [(*VERIFY, "fvq_model"), (*VERIFY, *ENROLL, "fvq_model")][: len(counted.builds)]
    for _, (first, *alike) in groupby(CORES, lambda core: core.target):
        with compiled(sources, first, Compiler()) as link:
            images = [link(*each) for each in roots]
        sizes = Counter[str]()
        for name, size in images[-1].sizes.items():
            sizes[name.split(".")[0]] += size
        for core in (first, *alike):
            phases, stacks = emulate(
                measurement.Device(replace(images[-1], core=core), speaker.background), pcm, counted
            )
            runs[core.name] = Run(phases, sizes, [image.flash_bytes for image in images], stacks)
    return counted, runs


def count(speaker: Speaker, pcm: Pcm) -> Counted:
    design = speaker.background.design
    device, most = Device(design, speaker.background.stream_plan), enroller.enrolment_frames(design)
    stream = Stream(device, pcm, speaker.words)
    phases = {"verifying": stream.hear(FRAMES)}
    make_attempt_long(stream.state)
    with device.counted() as phases["deciding"]:
        verifier.decide(device.stream, stream.state, speaker.words)
    phases["ending"] = stream.hear(ENDING_FRAMES)
    phases["idle"] = Stream(device, room_noise(design, FRAMES), speaker.words).hear(FRAMES)
    if not most:
        return Counted(phases, [Build(device)])
    state, heard = enroller.Enroller.zeroed(plan := device.enroller_plan()), 0
    for phase, stop in (("listening", _timed_samples(design)), ("untimed", len(pcm))):
        with device.counted() as phases[phase]:
            while heard < stop:
                heard += enroller.enrol_frame(plan, state, speaker.words, pcm[heard:], stop - heard)
    full = state.tobytes()
    with device.counted() as phases["training"]:
        assert enroller.finish_enrolment(plan, state, speaker.words, 0)
    return Counted(phases, [Build(device), Build(device, most)], full)


def _timed_samples(design: Design) -> int:
    return design.frontend.window + (FRAMES - 1) * design.frontend.hop


def emulate(board: measurement.Device, pcm: Pcm, counted: Counted) -> tuple[dict[str, dict[str, Cost]], list[int]]:
    """The phases that `count` runs, and the stack of each build."""
    machine, design = board.machine, counted.builds[0].device.design
    timed = _timed_samples(design)
    samples, (address, _) = machine.allocate(pcm.tobytes()), board.start()
    calls = {"verifying": machine.call("fvq_push", address, samples, timed)}
    state = board.verifier_at(address)
    make_attempt_long(state)
    machine.write(address, state.tobytes())
    calls["deciding"] = machine.call("fvq_decide", address, 0)
    calls["ending"] = machine.call("fvq_push", address, samples + 2 * timed, ENDING_FRAMES * design.frontend.hop)
    if design.silence.margin_db >= 0:
        noise = machine.allocate(room_noise(design, FRAMES).tobytes())
        calls["idle"] = machine.call("fvq_push", board.start()[0], noise, timed)
    stacks = [machine.stack_bytes]
    if "training" in counted.phases:
        address = machine.allocate(len(counted.enroller))
        calls["listening"] = machine.call("fvq_enroll_push", address, samples, timed)
        machine.write(address, counted.enroller)
        calls["training"] = machine.call("fvq_enroll_finish", address)
        stacks.append(machine.stack_bytes)
    return {phase: _by_function(call) for phase, call in calls.items()}, stacks


def _by_function(call: Call) -> dict[str, Cost]:
    """The compiler names its copies of a function `name.suffix`."""
    found = defaultdict(list)
    for name, cost in call.by_function.items():
        found[name.split(".")[0]].append(cost)
    return {name: Cost.total(each) for name, each in found.items()}


def kernels_hash() -> str:
    """Of the kernels, their constants and the library's handwritten C, without comments, docstrings or layout."""
    parts = []
    for _, kernel in sorted(all_kernels().items()):
        tree = ast.parse(inspect.getsource(kernel.function))
        function = tree.body[0]
        assert isinstance(function, ast.FunctionDef)
        function.body = function.body[bool(ast.get_docstring(function)) :]
        named = map(kernel.outside.get, kernel.function.__code__.co_names)
        parts += [ast.unparse(tree), *(str(each) for each in named if isinstance(each, int))]
    for path in sorted(Path(firmware_model.__file__).with_name("templates").glob("*.[ch]")):
        parts += re.sub(r"/\*.*?\*/", " ", path.read_text("utf-8"), flags=re.DOTALL).split()
    return hashlib.sha256(" ".join(parts).encode()).hexdigest()[:16]


def solve(rows: Sequence[Row], terms: np.ndarray, prior: np.ndarray, pull: float, least: float = 0) -> np.ndarray:
    """The terms' weights that give the least relative error, and stay near the prior where the rows leave a choice."""
    scales = np.array([np.sqrt(max(row.measured, 0.01 * row.whole) * row.whole) or 1 for row in rows])
    shares, wanted = terms / scales[:, None], (np.array([row.measured for row in rows]) - least * terms.sum(1)) / scales
    sizes = np.sqrt(np.sum(shares**2, axis=0) / np.maximum(np.count_nonzero(shares, axis=0), 1))
    sizes[sizes == 0] = 1
    shares, start, trust = shares / sizes, sizes * (prior - least), np.ones(len(rows))
    for _ in range(3):  # a design for which the compiler removes a whole loop must not bend the others' weights
        root = np.linalg.cholesky(shares.T * trust @ shares + pull**2 * np.eye(len(prior)))
        solved, _ = nnls(root.T, np.linalg.solve(root, shares.T @ (trust * wanted) + pull**2 * start))
        trust = 1 / (1 + ((shares @ solved - wanted) / OUTLIER) ** 2)
    return least + solved / sizes


def fit_prices(quantity: str, rows: Sequence[Row]) -> fits.Prices:
    """First one price for each operation, then how each routine differs, and then each variant of a routine."""
    totals = np.array([[sum(each.get(name, 0) for _, each in row.counts) for name in OPERATIONS] for row in rows])
    least = LEAST_PRICES[quantity]
    prior = np.array([1 if least else name == "mul" for name in OPERATIONS], float)
    each_price = _rounded(solve(rows, totals, prior, OPERATION_PULL, least))
    prices = fits.Prices(dict(zip(OPERATIONS, each_price, strict=True)), {})
    by_routine = [row._replace(counts=[(name.partition(",")[0], each) for name, each in row.counts]) for row in rows]
    return _refined(_refined(prices, by_routine, ROUTINE_PULL), rows, VARIANT_PULL)


def _refined(prices: fits.Prices, rows: Sequence[Row], pull: float) -> fits.Prices:
    """The prices, with a row of its own for each routine that needs one."""
    names = sorted({routine for row in rows for routine, _ in row.counts})
    terms, before = np.zeros((len(rows), len(names), 3)), np.array([prices.row(name) for name in names])
    for row, own in zip(rows, terms, strict=True):
        for routine, counts in row.counts:
            own[names.index(routine)] += prices.terms(counts)
    weights = solve(rows, terms.reshape(len(rows), -1), before.ravel(), pull).reshape(-1, 3)
    wholes = np.array([row.whole or 1 for row in rows])
    for name, own, fitted in zip(names, terms.swapaxes(0, 1), weights, strict=True):  # a routine before its variants
        if np.max(np.abs(own @ (fitted - prices.row(name))) / wholes) > NEGLIGIBLE:
            prices = replace(prices, routines=dict(sorted({**prices.routines, name: _rounded(fitted)}.items())))
    return prices


def _rounded(values: np.ndarray) -> list[float]:
    return [float(f"{round(each, 3):.3g}") for each in values]


def running_rows(quantity: str, counted: Counted, run: Run) -> Iterator[Row]:
    """A row for each function, and one for the public ones. A core's own code may do its callees' work too."""
    for phase, costs in run.phases.items():
        counts, whole = defaultdict(list), sum(getattr(each, quantity) for each in costs.values())
        functions = reached({task.function: None for task in counted.phases[phase]}).values()
        callers = {callee: each.name for each in functions for callee in each.callees}
        for task in counted.phases[phase]:
            name = task.function.name
            while name and name not in costs:
                name = callers.get(name, "")
            counts[name].append((task.routine, task.counts))
        rest = Cost.total(cost for name, cost in costs.items() if name not in counts)
        yield from (Row(each, getattr(costs.get(name, rest), quantity), whole) for name, each in counts.items())


def code_rows(counted: Counted, run: Run) -> Iterator[Row]:
    """A kernel that this core does not inline is a symbol of its own, which its callers share."""
    functions = [each for each in reached(counted.builds[-1].roots).values() if all_kernels()[each.name].stands_alone]
    callers = Counter(symbol for each in functions for symbol in {each.name, *each.inlined})
    for each in functions:
        size = sum(run.code_bytes[symbol] / callers[symbol] for symbol in sorted({each.name, *each.inlined}))
        yield Row(each.code, size, run.flash_bytes[0])


def fit_other_code(samples: Sequence[Sample], fit: fits.Fit) -> dict[str, int]:
    left = defaultdict(list)
    for counted, run in samples:
        for build, flash in zip(counted.builds, run.flash_bytes, strict=True):
            tables = sum(table.bytes for table in build.tables(fit.twiddle_bytes))
            left[build.name].append(flash - tables - fit.code_bytes(build.roots))
    return {name: round(np.median(each)) for name, each in left.items()}


def fit_stack(samples: Sequence[Sample]) -> dict[str, int]:
    """The stack is as deep as the deepest path of calls."""
    paths = ("fft", "mel", "scoring", "decision", "training")
    arrays = [build.local_bytes() for counted, _ in samples for build in counted.builds]
    depths = np.array([[each.get(path, -np.inf) for path in paths] for each in arrays])
    stacks = [stack for _, run in samples for stack in run.stack_bytes]
    solved = least_squares(
        lambda more: (depths + more).max(axis=1) / stacks - 1, [200] * len(paths), bounds=(0, 2000), x_scale=100
    )
    return dict(zip(paths, map(round, solved.x), strict=True))


def fit_core(samples: Sequence[Sample]) -> fits.Fit:
    rows = {name: [row for each in samples for row in running_rows(name, *each)] for name in fits.QUANTITIES}
    rows["code_bytes"] = [row for each in samples for row in code_rows(*each)]
    twiddles = ((run, counted.builds[0].device.constants["twiddles"].size) for counted, run in samples)
    twiddle_bytes = max(run.code_bytes["fvq_twiddles"] // entries for run, entries in twiddles if entries)
    prices = {quantity: fit_prices(quantity, each) for quantity, each in rows.items()}
    fit = fits.Fit(kernels_hash(), twiddle_bytes, fit_stack(samples), {}, prices)
    return replace(fit, other_code_bytes=fit_other_code(samples, fit))


def lines_of(fit: fits.Fit, designs: int) -> Iterator[str]:
    yield f"# Written by benchmarks/calibrate_profiles.py from {designs} designs. Do not edit it."
    yield "# A routine's row holds the price of a call, that of a pass of its loops, and a factor on the prices of its"
    yield "# other operations. A variant, after a comma, may have its own. With no row, those prices hold.\n"
    yield f'kernels_hash = "{fit.kernels_hash}"\ntwiddle_bytes = {fit.twiddle_bytes}'
    tables: dict[str, Mapping[str, object]] = {"stack_bytes": fit.stack_bytes, "other_code_bytes": fit.other_code_bytes}
    for quantity, prices in fit.prices.items():
        tables |= {f"{quantity}.operations": prices.operations, f"{quantity}.routines": prices.routines}
    for title, table in tables.items():
        yield f"\n[{title}]"
        yield from (f'"{name}" = {value}' if " " in name else f"{name} = {value}" for name, value in table.items())


def write_fits(results: Sequence[tuple[Counted, Mapping[str, Run]]]) -> None:
    for core in CORES:
        fit = fit_core([(counted, runs[core.name]) for counted, runs in results])
        (fits.FOLDER / f"{core.name}.toml").write_text("\n".join([*lines_of(fit, len(results)), ""]), "utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(description="Refit the cores' profiles to the emulator.")
    parser.add_argument("--designs", type=int, default=54, help="random designs to run, from 40 to 1000")
    parser.add_argument("--jobs", type=int, help="processes; by default one for each processor")
    arguments = parser.parse_args()
    if not 40 <= arguments.designs <= len(CALIBRATION_SEEDS):
        parser.error("give from 40 to 1000 designs; fewer leave some forms of the code unseen")
    with ProcessPoolExecutor(arguments.jobs) as pool:
        results = pool.map(sample, CALIBRATION_SEEDS[: arguments.designs])
        write_fits(list(progress_bar(results, arguments.designs, "Measuring")))
    print(f"Rewrote {fits.FOLDER}")


if __name__ == "__main__":
    main()

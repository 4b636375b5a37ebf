from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from fixedvq.cli import options
from fixedvq.cli.terminal import print_json, printable

if TYPE_CHECKING:
    from firmware_model.deadline import Deadline
    from firmware_model.estimator_measurement import EstimatorMeasurement
    from firmware_model.frontend_measurement import FrontendMeasurement
    from firmware_model.measurement import Measurement
    from fixedvq.report.page import Cell, Table

app = typer.Typer()

CORES_HELP = "cortex-m0plus, cortex-m3, cortex-m4, cortex-m33, rv32imc, ibex or picorv32."
LABELS = {
    "second": "A second of speech",
    "second_of_audio": "A second of this audio",
    "mean_frame": "The mean scored frame",
    "worst_frame": "The worst frame",
    "attempt_end": "Of that, its share of a decision",
    "decision": "fvq_decide",
    "forced_end": "fvq_end_attempt",
    "init": "fvq_init",
    "enrolment": "An enrolment on this audio",
    "training": "Its training, at the end",
}


@app.command()
def measure(
    core: Annotated[str, Option(help=CORES_HELP)] = "cortex-m0plus",
    model: options.Model = None,
    design: options.OptionalDesign = None,
    settings: options.Settings = None,
    trainer: options.Trainer = None,
    seed: options.Seed = None,
    only: options.Only = None,
    audio: options.SampleAudio = None,
    raw_rate: options.RawRate = None,
    raw_format: options.RawFormat = None,
    cc: Annotated[str | None, Option(help="Your GCC or clang, such as arm-none-eabi-gcc; by default Zig's.")] = None,
    cflags: Annotated[str, Option(help="Flags for the compiler, after -O2 and the core's own.")] = "",
    mhz: Annotated[float | None, Option(help="The clock: gives times, the load and the deadline.")] = None,
    wait_states: Annotated[int, Option(help="Cycles that each 32-bit read from flash waits.")] = 0,
    slow_multiplier: Annotated[bool, Option("--slow-multiplier", help="The core's small, iterative one.")] = False,
    input_fraction: options.InputFraction = None,
    as_json: options.Json = False,
) -> None:
    """Run the C on an emulated core: cycles, flash and RAM. Exit 1 if any stage differs from Python."""
    from fixedvq.workflows.measure import measure

    result = measure(
        core,
        options.design_over(model, design, settings, trainer, seed),
        model=model,
        only=only,
        audio=audio,
        raw_rate=raw_rate,
        raw_format=raw_format,
        cc=cc,
        cflags=cflags,
        mhz=mhz,
        wait_states=wait_states,
        slow_multiplier=slow_multiplier,
        input_fraction=input_fraction,
    )
    if as_json:
        print_json(result.to_json())
    else:
        print(*_summary(result), sep="\n")
    raise typer.Exit(not result.bit_exact)


def _summary(result: Measurement | FrontendMeasurement | EstimatorMeasurement) -> Iterator[str]:
    from firmware_model.estimator_measurement import EstimatorMeasurement

    multiplier = " and the slow multiplier" if result.slow_multiplier else ""
    yield f"{result.core}, with {result.wait_states} wait state{'s' * (result.wait_states != 1)}{multiplier}"
    yield f"Built by {printable(result.compiler)}. Timed from {result.timing_source}.\n"
    yield from _estimator(result) if isinstance(result, EstimatorMeasurement) else _stream(result)
    differences = ", ".join(result.mismatches)
    yield f"DIFFERS from Python in: {differences}" if differences else "Every stage is bit-exact with Python"


def _estimator(result: EstimatorMeasurement) -> Iterator[str]:
    from fixedvq.report.page import Table

    cycles = [*result.stage_cycles.items(), ("all", result.cycles_per_row), ("worst row", result.worst_row_cycles)]
    yield Table(("Stage", "Cycles"), [(name, round(each)) for name, each in cycles], f"A row, of {result.rows}").text()
    yield f"\nThe model is {result.model_bytes:,} bytes"
    yield f"To answer: {result.flash_bytes:,} bytes of flash with it, {result.ram_bytes:,} of stack"
    if fit := result.fit:
        yield f"To fit them too: {fit.cycles:,} cycles, {fit.flash_bytes:,} bytes of flash, {fit.ram_bytes:,} of RAM"


def _stream(result: Measurement | FrontendMeasurement) -> Iterator[str]:
    from firmware_model.frontend_measurement import FrontendMeasurement

    yield (_frontend_stages(result) if isinstance(result, FrontendMeasurement) else _stages(result)).text() + "\n"
    yield _costs(result).text() + "\n"
    if result.speech_is_synthetic:
        yield "The audio holds too little speech to measure, so the other figures are of a synthetic voice.\n"
    if result.deadline:
        yield from _deadline(result.deadline)
    purpose = "The front end" if isinstance(result, FrontendMeasurement) else "To verify"
    yield f"{purpose}: {result.flash_bytes:,} bytes of flash, {result.ram_bytes:,} of RAM with the stack"
    if not isinstance(result, FrontendMeasurement) and (enrolment := result.enrolment):
        yield f"To enrol too: {enrolment.flash_bytes:,} bytes of flash, {enrolment.ram_bytes:,} of RAM"


def _stages(result: Measurement) -> Table:
    from fixedvq.report.page import Table

    rows: list[tuple[Cell, ...]] = []
    for part, mean in result.instructions_per_frame.items():
        rows += [
            (part, each.stage, round(each.mean), each.worst, round(each.mean_cycles), each.worst_cycles)
            for each in result.stages
            if each.part == part
        ]
        if part == "decision":
            ending = result.costs["attempt_end"]
            rows.append((part, "attempt's end", None, round(ending.instructions), None, round(ending.cycles)))
        cycles = round(result.cycles_per_frame[part]), result.worst_frame_cycles[part]
        rows.append((part, "all", round(mean), result.worst_frame[part], *cycles))
    header = ("Part", "Stage", "Mean instructions", "Worst", "Mean cycles", "Worst")
    return Table(header, rows, f"In each of {result.scored_frames} scored frames")


def _frontend_stages(result: FrontendMeasurement) -> Table:
    from fixedvq.report.page import Table

    rows = [(stage, round(cycles)) for stage, cycles in result.stage_cycles.items()]
    return Table(("Stage", "Mean cycles"), rows, f"In each of {result.frames} frames")


def _costs(result: Measurement | FrontendMeasurement) -> Table:
    from fixedvq.report.page import Table

    costs = result.costs.values()
    columns: dict[str, list[Cell]] = {
        "": [LABELS[name] for name in result.costs],
        "Instructions": [round(cost.instructions) for cost in costs],
        "Cycles": [round(cost.cycles) for cost in costs],
    }
    if any(cost.least_cycles != cost.most_cycles for cost in costs):
        columns["At least"] = [round(cost.least_cycles) for cost in costs]
        columns["At most"] = [round(cost.most_cycles) for cost in costs]
    if result.deadline:
        columns["ms, at most"] = [f"{cost.most_cycles / (1e3 * result.deadline.mhz):.3f}" for cost in costs]
    return Table(list(columns), list(zip(*columns.values(), strict=True)), "In all")


def _deadline(deadline: Deadline) -> Iterator[str]:
    yield f"At {deadline.mhz:g} MHz the load is {deadline.load:.1%} if every frame is speech."
    yield (
        f"The worst frame takes {deadline.worst_frame_ms:.3g} ms, and {'meets' if deadline.holds else 'MISSES'} the "
        f"deadline of {deadline.hop_ms:.3g} ms, which needs {deadline.least_mhz:.3g} MHz."
    )
    if deadline.buffer_samples is None:
        yield "The core cannot keep up, so no buffer is long enough.\n"
    else:
        yield f"Buffer {deadline.buffer_samples:,} samples: so many can arrive during the frames and a decision.\n"

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from fixedvq.cli import options
from fixedvq.cli.terminal import print_json, printable

if TYPE_CHECKING:
    from firmware_model.differences import DumpCheck

app = typer.Typer()


@app.command()
def export(
    out: options.OutFolder,
    models: Annotated[
        list[Path] | None, Argument(help="Speakers that share a background, a background, or an estimator.")
    ] = None,
    design: options.OptionalDesign = None,
    settings: options.Settings = None,
    trainer: options.Trainer = None,
    seed: options.Seed = None,
    only: options.Only = None,
    audio: options.SampleAudio = None,
    prefix: Annotated[str, Option(help="Start of every C name and file name.")] = "fvq",
    false_accept_rate: options.FalseAcceptRate = 0.01,
    enrolment_seconds: Annotated[float, Option(help="Speech that K-means, LBG or EM buffers on the device.")] = 24.0,
    raw_rate: options.RawRate = None,
    raw_format: options.RawFormat = None,
    input_fraction: options.InputFraction = None,
    as_json: options.Json = False,
) -> None:
    """Write the C library, with its models and golden vectors."""
    from fixedvq.files.outputs import check_folder
    from fixedvq.workflows.export import export

    check_folder(out, "export", ["design.toml"], [design])
    files = export(
        models or [],
        out,
        options.design_over(models[0] if models else None, design, settings, trainer, seed),
        only=only,
        audio=audio,
        prefix=prefix,
        false_accept_rate=false_accept_rate,
        enrolment_seconds=enrolment_seconds,
        raw_rate=raw_rate,
        raw_format=raw_format,
        input_fraction=input_fraction,
    )
    if as_json:
        print_json({"files": list(map(str, files))})
    else:
        print(f"Wrote {len(files)} files to {printable(str(out))}. Run `make check` there, and read INTEGRATION.md.")


@app.command()
def trace(
    audio: options.Audio,
    out: Annotated[Path | None, Option(help="Folder to write into.")] = None,
    against: Annotated[Path | None, Option(help="A folder of your dumps, each named STAGE.csv or STAGE.hex.")] = None,
    model: options.Model = None,
    design: options.OptionalDesign = None,
    settings: options.Settings = None,
    trainer: options.Trainer = None,
    seed: options.Seed = None,
    raw_rate: options.RawRate = None,
    raw_format: options.RawFormat = None,
    as_json: options.Json = False,
) -> None:
    """Write each stage's integers, or compare your hardware's with them. Exit 1 if they differ.

    With --model, --set may change word lengths and rounding; the model is then quantised again.
    """
    from fixedvq.errors import InputError
    from fixedvq.report.page import Table
    from fixedvq.workflows.trace import trace

    if out is None and against is None:
        raise InputError("give --out to write the stages, or --against to compare dumps with them")
    chosen = options.design_over(model, design, settings, trainer, seed)
    result = trace(audio, out, chosen, model=model, against=against, raw_rate=raw_rate, raw_format=raw_format)
    if result.dumps is not None:
        if as_json:
            print_json(result.dumps.summary())
        else:
            _show_dumps(result.dumps)
        raise typer.Exit(not result.dumps)
    if as_json:
        print_json({each.name: {"shape": each.values.shape, "note": each.note} for each in result.stages})
    else:
        rows = [(each.name, " x ".join(map(str, each.values.shape)), each.note) for each in result.stages]
        print(Table(("Stage", "Shape", "Values"), rows, f"Wrote CSV and hex to {printable(str(out))}").text())


def _show_dumps(dumps: DumpCheck) -> None:
    from fixedvq.report.page import Cell, Table

    rows: list[list[Cell]] = []
    for each in dumps.stages:
        compared, first = min(each.expected_values, each.dumped_values), each.first_difference
        errors = (each.largest_error, f"{each.mean_error:+.2f}") if each.largest_error else (None, None)
        rows.append([each.file, compared, each.differing, each.unknown, *errors, first.frame if first else None])
    header = ("Dump", "Compared", "Differ", "Unknown", "Largest error", "Mean error", "First frame")
    caption = "The dumps agree, bit for bit." if dumps else f"First difference: {dumps.first_difference}"
    print(Table(header, rows, caption).text(), *(line for each in dumps.stages for line in each.remarks), sep="\n")
    if dumps.ignored:
        print(f"Not compared, since no stage of this design has that name: {printable(', '.join(dumps.ignored)):.300}")

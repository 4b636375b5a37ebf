from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from fixedvq.cli import options
from fixedvq.cli.terminal import print_json, printable

app = typer.Typer()


@app.command()
def export(
    out: options.OutFolder,
    models: Annotated[list[Path] | None, Argument(help="Speakers that share a background, or a background.")] = None,
    design: options.OptionalDesign = None,
    settings: options.Settings = None,
    trainer: options.Trainer = None,
    seed: options.Seed = None,
    audio: options.SampleAudio = None,
    prefix: Annotated[str, Option(help="Start of every C name and file name.")] = "fvq",
    false_accept_rate: options.FalseAcceptRate = 0.01,
    enrolment_seconds: Annotated[float, Option(help="Speech that K-means, LBG or EM buffers on the device.")] = 24.0,
    raw_rate: options.RawRate = None,
    raw_format: options.RawFormat = None,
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
        audio=audio,
        prefix=prefix,
        false_accept_rate=false_accept_rate,
        enrolment_seconds=enrolment_seconds,
        raw_rate=raw_rate,
        raw_format=raw_format,
    )
    if as_json:
        print_json({"files": list(map(str, files))})
    else:
        print(f"Wrote {len(files)} files to {printable(str(out))}. Run `make check` there, and read INTEGRATION.md.")


@app.command()
def trace(
    audio: options.Audio,
    out: options.OutFolder,
    model: options.Model = None,
    design: options.OptionalDesign = None,
    settings: options.Settings = None,
    trainer: options.Trainer = None,
    seed: options.Seed = None,
    raw_rate: options.RawRate = None,
    raw_format: options.RawFormat = None,
    as_json: options.Json = False,
) -> None:
    """Write each stage's integers, for bringing up hardware."""
    from fixedvq.report.page import Table
    from fixedvq.workflows.trace import trace

    chosen = options.design_over(model, design, settings, trainer, seed)
    stages = trace(audio, out, chosen, model=model, raw_rate=raw_rate, raw_format=raw_format).stages
    if as_json:
        print_json({each.name: {"shape": each.values.shape, "note": each.note} for each in stages})
    else:
        rows = [(each.name, " x ".join(map(str, each.values.shape)), each.note) for each in stages]
        print(Table(("Stage", "Shape", "Values"), rows, f"Wrote CSV and hex to {printable(str(out))}").text())

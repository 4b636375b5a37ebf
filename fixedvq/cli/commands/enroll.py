from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from fixedvq.cli import options
from fixedvq.cli.terminal import print_json, printable, progress_bar

app = typer.Typer()


@app.command()
def enroll(
    audio: Annotated[list[Path], typer.Argument(help="Recordings of one person: 20 s or more in all.")],
    out: options.OutFile,
    background: Annotated[
        str | None, typer.Option(help="A file from `train`, or a design's name. By default, that of --design.")
    ] = None,
    name: Annotated[str | None, typer.Option(help="The speaker's name. By default, that of --out.")] = None,
    update: Annotated[
        Path | None, typer.Option(help="A model to add this speech to. Be sure that it is the same person.")
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Update even if the model rejects the voice.")] = False,
    overwrite: options.Overwrite = False,
    design: options.OptionalDesign = None,
    settings: options.Settings = None,
    trainer: options.Trainer = None,
    seed: options.Seed = None,
    raw_rate: options.RawRate = None,
    raw_format: options.RawFormat = None,
    as_json: options.Json = False,
) -> None:
    """Make a speaker's model from their recordings.

    The design is by default `accurate`. Exit 3 if there is too little speech.
    """
    from fixedvq.workflows.enroll import enroll
    from fixedvq.workflows.inspect import inspect

    model, its_background = (update, background) if update else (background, None)
    chosen = options.design_over(model, design, settings, trainer, seed, background=its_background, default="accurate")
    speaker = enroll(
        audio,
        out,
        chosen,
        background=background,
        name=name,
        update=update,
        force=force,
        overwrite=overwrite,
        raw_rate=raw_rate,
        raw_format=raw_format,
        progress=progress_bar,
    )
    if as_json:
        return print_json(inspect(speaker).to_json())
    done = "Updated" if update else "Enrolled"
    print(printable(f"{done} {speaker.name} in {out}, on {speaker.speech_seconds:.1f} s of speech."))

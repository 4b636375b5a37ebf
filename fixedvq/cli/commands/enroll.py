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
        str | None, typer.Option(help="A file from `train`. By default, the design's shipped background.")
    ] = None,
    name: Annotated[str | None, typer.Option(help="The speaker's name. By default, that of --out.")] = None,
    update: Annotated[
        Path | None, typer.Option(help="A model to add this speech to. Be sure that it is the same person.")
    ] = None,
    design: options.OptionalDesign = None,
    settings: options.Settings = None,
    trainer: options.Trainer = None,
    seed: options.Seed = None,
    raw_rate: options.RawRate = None,
    raw_format: options.RawFormat = None,
    as_json: options.Json = False,
) -> None:
    """Make a self-contained model of a speaker, by default for `accurate`. Exit 3 if there is too little speech."""
    from fixedvq.design import load_design
    from fixedvq.workflows.enroll import enroll
    from fixedvq.workflows.inspect import inspect
    from fixedvq.workflows.sources import open_background, open_speaker

    if update:
        base = design or open_speaker(update, background).background.design
    else:
        base = design or (open_background(background).design if background else "accurate")
    chosen = load_design(base, options.changes(settings, trainer, seed))
    speaker = enroll(
        audio,
        out,
        chosen,
        background=background,
        name=name,
        update=update,
        raw_rate=raw_rate,
        raw_format=raw_format,
        progress=progress_bar,
    )
    if as_json:
        return print_json(inspect(speaker).to_json())
    done = "Updated" if update else "Enrolled"
    print(printable(f"{done} {speaker.name} in {out}, on {speaker.speech_seconds:.1f} s of speech."))

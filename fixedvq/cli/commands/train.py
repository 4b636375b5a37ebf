from __future__ import annotations

from typing import Annotated

import typer

from fixedvq.cli import options
from fixedvq.cli.terminal import print_json, printable, progress_bar

app = typer.Typer()


@app.command()
def train(
    corpus: options.Corpus,
    out: options.OutFile,
    design: options.DesignName = "accurate",
    settings: options.Settings = None,
    trainer: options.Trainer = None,
    seed: options.Seed = None,
    credit: Annotated[str | None, typer.Option(help="Where the speech is from, kept in the model.")] = None,
    raw_rate: options.RawRate = None,
    raw_format: options.RawFormat = None,
    as_json: options.Json = False,
) -> None:
    """Train a background model on some of a corpus's speakers, and calibrate its thresholds on the others."""
    from fixedvq.workflows.inspect import inspect
    from fixedvq.workflows.train import train

    chosen = options.chosen_design(design, settings, trainer, seed)
    background = train(
        corpus, out, chosen, credit=credit, raw_rate=raw_rate, raw_format=raw_format, progress=progress_bar
    )
    if as_json:
        return print_json(inspect(background).to_json())
    origin = background.origin
    print(f"Trained on {origin.speakers} speakers, with thresholds from {origin.calibration_speakers} held out.")
    print(f"Wrote {printable(str(out))}; give it to `enroll` as --background.")

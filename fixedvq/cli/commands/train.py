from __future__ import annotations

from pathlib import Path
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
    rooms: Annotated[Path | None, typer.Option(help="A folder of rooms' impulse responses, to simulate.")] = None,
    noise: Annotated[Path | None, typer.Option(help="A folder of recorded noise, to simulate.")] = None,
    effort: Annotated[float, typer.Option(help="Scales the simulated audio, and so the time.")] = 1.0,
    raw_rate: options.RawRate = None,
    raw_format: options.RawFormat = None,
    as_json: options.Json = False,
) -> None:
    """Train a background and its decision on a corpus.

    The speech passes through simulated rooms, noise and codecs.
    """
    from fixedvq.workflows.inspect import inspect
    from fixedvq.workflows.train import train

    chosen = options.chosen_design(design, settings, trainer, seed)
    background = train(
        corpus,
        out,
        chosen,
        credit=credit,
        rooms=rooms,
        noise=noise,
        effort=effort,
        raw_rate=raw_rate,
        raw_format=raw_format,
        progress=progress_bar,
    )
    if as_json:
        return print_json(inspect(background).to_json())
    print(f"Trained on {background.origin.speakers} speakers.")
    print(f"Wrote {printable(str(out))}; give it to `enroll` as --background.")

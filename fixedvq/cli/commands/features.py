from __future__ import annotations

from typing import Annotated

import typer

from fixedvq.cli import options
from fixedvq.cli.terminal import print_json, progress_bar

app = typer.Typer()


@app.command()
def features(
    audio: options.Audio,
    out: options.OutFile,
    log_mel: Annotated[bool, typer.Option("--log-mel", help="Save the filters' logs, and not the cepstra.")] = False,
    reference: Annotated[bool, typer.Option("--float", help="Use the float reference.")] = False,
    overwrite: options.Overwrite = False,
    design: options.DesignName = "paper",
    settings: options.Settings = None,
    trainer: options.Trainer = None,
    seed: options.Seed = None,
    raw_rate: options.RawRate = None,
    raw_format: options.RawFormat = None,
    as_json: options.Json = False,
) -> None:
    """Save a recording's cepstra or log mel powers as a NumPy array, a frame a row."""
    from fixedvq.workflows.features import features

    chosen = options.chosen_design(design, settings, trainer, seed)
    found = features(
        audio,
        out,
        chosen,
        log_mel=log_mel,
        reference=reference,
        overwrite=overwrite,
        raw_rate=raw_rate,
        raw_format=raw_format,
        progress=progress_bar,
    )
    if as_json:
        frames, columns = found.values.shape
        print_json(
            {"frames": frames, "filters" if log_mel else "cepstra": columns, "speech_frames": int(found.speech.sum())}
        )

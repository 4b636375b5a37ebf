from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from fixedvq.cli import options
from fixedvq.cli.commands.verify import sentence
from fixedvq.cli.terminal import print_json, printable, progress_bar

app = typer.Typer()


@app.command()
def identify(
    audio: options.Audio,
    models: Annotated[list[Path], typer.Argument(help="Speakers' models that share a background.")],
    false_accept_rate: options.FalseAcceptRate = 0.01,
    background: options.DeviceBackground = None,
    raw_rate: options.RawRate = None,
    raw_format: options.RawFormat = None,
    as_json: options.Json = False,
) -> None:
    """Say which of several speakers a recording is of, if any.

    It prints each one's verdict, the likeliest first. Exit 0 if it names someone, 1 if no one, 3 for more speech.
    """
    from fixedvq.workflows.identify import identify

    result = identify(
        audio,
        models,
        false_accept_rate,
        background=background,
        raw_rate=raw_rate,
        raw_format=raw_format,
        progress=progress_bar,
    )
    unheard = result.ranking[0].confidence is None
    if as_json:
        print_json(result.to_json())
    else:
        print("\n".join(map(sentence, result.ranking[:1] if unheard else result.ranking)))
        if not unheard:
            print(printable(f"Named: {result.speaker}" if result else f"Named: no one ({result.reason})"))
    raise typer.Exit(result.decision.exit_status)

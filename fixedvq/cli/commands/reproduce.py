from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from fixedvq.cli import options
from fixedvq.cli.terminal import print_json, printable, progress_bar

app = typer.Typer()


@app.command()
def reproduce(
    out: options.OutFolder,
    corpora: Annotated[
        list[Path] | None, typer.Argument(metavar="[CORPUS]...", help="Corpora, or folders of spoken digits.")
    ] = None,
    design: options.DesignName = "paper",
    settings: options.Settings = None,
    seed: options.Seed = None,
    seeds: options.Seeds = 1,
    raw_rate: options.RawRate = None,
    raw_format: options.RawFormat = None,
    as_json: options.Json = False,
) -> None:
    """Set both papers' tables beside ours."""
    from fixedvq.report.papers import findings
    from fixedvq.workflows.reproduce import REPORT, reproduce

    chosen = options.chosen_design(design, settings, seed=seed)
    found = reproduce(
        corpora or (), out, chosen, seeds=seeds, raw_rate=raw_rate, raw_format=raw_format, progress=progress_bar
    )
    if as_json:
        print_json(found.summary())
        return
    for line in (*findings(found), f"Report: {out / REPORT}"):
        print(printable(line))

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from fixedvq.cli import options
from fixedvq.cli.terminal import print_json, printable, progress_bar

app = typer.Typer()

MOST_REASONS = 5

Profile = Annotated[str, Option(help="A hardware profile's name, or a TOML file.")]
RESOURCES = "instructions (the default; energy on an ASIC), mhz, energy, flash, ram or training."


@app.command()
def sweep(
    corpus: options.Corpus,
    vary: Annotated[list[str], Option(metavar="KEY=A,B", help="A setting and its values; 4..8 is a range.")],
    out: options.OutFolder,
    design: options.DesignName = "paper",
    settings: options.Settings = None,
    trainer: options.Trainer = None,
    seed: options.Seed = None,
    seeds: options.Seeds = 1,
    profile: Profile = "cortex-m0plus",
    max_eer_loss: Annotated[float, Option(help="Choose the cheapest point within this many points of float.")] = 0.25,
    minimize: Annotated[str | None, Option(help=RESOURCES)] = None,
    trials: options.Trials = None,
    raw_rate: options.RawRate = None,
    raw_format: options.RawFormat = None,
    scheduler: Annotated[str | None, Option(metavar="ADDRESS", help="Run on this Dask scheduler's workers.")] = None,
    as_json: options.Json = False,
) -> None:
    """Measure accuracy and cost over a grid of settings. Repeat the command to resume."""
    from fixedvq.exploration.grid import parse_vary
    from fixedvq.report.sweep import verdict
    from fixedvq.report.trade_off import assignments
    from fixedvq.workflows.sweep import check_outputs, sweep

    check_outputs(out, [design])
    result = sweep(
        corpus,
        parse_vary(vary),
        out,
        options.chosen_design(design, settings, trainer, seed),
        profile=profile,
        max_eer_loss=max_eer_loss,
        minimize=minimize,
        seeds=seeds,
        trials=trials,
        raw_rate=raw_rate,
        raw_format=raw_format,
        scheduler=scheduler,
        progress=progress_bar,
    )
    if as_json:
        print_json(result.summary())
        return
    print(f"{len(result.rows):,} points: {len(result.invalid):,} invalid, {result.resumed:,} from an earlier run.")
    for row in result.invalid[:MOST_REASONS]:
        print(printable(f"  {assignments(row.settings)}: {row.reason}"))
    _show(verdict(result), out, "points.csv, chosen.toml and figures/" if result.chosen else "points.csv")


@app.command()
def optimize(
    corpus: options.Corpus,
    out: options.OutFolder,
    max_eer_loss: Annotated[float | None, Option(help="Points of EER over the starting design in float.")] = None,
    design: options.DesignName = "paper",
    settings: options.Settings = None,
    trainer: options.Trainer = None,
    seed: options.Seed = None,
    seeds: options.Seeds = 5,
    profile: Profile = "cortex-m0plus",
    minimize: Annotated[str | None, Option(help=f"eer, {RESOURCES}")] = None,
    max_flash: Annotated[float | None, Option(metavar="BYTES", help="Of a build that verifies.")] = None,
    max_ram: Annotated[float | None, Option(metavar="BYTES", help="Of a build that verifies, with its stack.")] = None,
    max_instructions: Annotated[float | None, Option(metavar="N", help="In a second of speech, such as 2e6.")] = None,
    max_mhz: Annotated[float | None, Option(metavar="MHZ", help="The clock at which no frame is late.")] = None,
    with_enrolment: Annotated[
        bool, Option("--with-enrolment", help="Count the flash and RAM of a build that also enrols.")
    ] = False,
    with_measure: Annotated[
        bool, Option("--measure/--no-measure", help="Run the finalists on the profile's emulated core.")
    ] = True,
    trials: options.Trials = None,
    raw_rate: options.RawRate = None,
    raw_format: options.RawFormat = None,
    as_json: options.Json = False,
) -> None:
    """Search for the best design within a budget.

    It finds the cheapest within --max-eer-loss, or with --minimize eer the most accurate within the limits. It searches
    on half of the speakers, and confirms its choice on the others.
    """
    from fixedvq.report.optimum import verdict
    from fixedvq.workflows.optimize import check_outputs, optimize

    check_outputs(out, [design])
    result = optimize(
        corpus,
        max_eer_loss,
        out,
        options.chosen_design(design, settings, trainer, seed),
        profile=profile,
        minimize=minimize,
        max_flash=max_flash,
        max_ram=max_ram,
        max_instructions=max_instructions,
        max_mhz=max_mhz,
        with_enrolment=with_enrolment,
        with_measure=with_measure,
        seeds=seeds,
        trials=trials,
        raw_rate=raw_rate,
        raw_format=raw_format,
        progress=progress_bar,
    )
    if as_json:
        print_json(result.summary())
        return
    _show(verdict(result), out, "design.toml, points.csv and figures/")


def _show(verdict: list[str], out: Path, beside: str) -> None:
    print(*map(printable, verdict), sep="\n")
    print(f"Report: {printable(str(out / 'report.html'))}, with {beside} beside it")

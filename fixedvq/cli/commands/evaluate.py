from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from fixedvq.cli import options
from fixedvq.cli.terminal import print_json, printable, progress_bar

if TYPE_CHECKING:
    from fixedvq.evaluation.result import Evaluation

app = typer.Typer()


@app.command()
def demo(
    out: options.OutFolder,
    design: options.DesignName = "paper",
    settings: options.Settings = None,
    trainer: options.Trainer = None,
    seed: options.Seed = None,
    as_json: options.Json = False,
) -> None:
    """Run `evaluate` on built-in synthetic voices."""
    from fixedvq.workflows.demo import demo
    from fixedvq.workflows.evaluate import check_outputs

    check_outputs(out, [design])
    _show(demo(out, options.chosen_design(design, settings, trainer, seed), progress=progress_bar), out, as_json)


@app.command()
def evaluate(
    corpus: options.Corpus,
    out: options.OutFolder,
    background: Annotated[
        str | None, typer.Option(help="Measure this background as it ships: a design's name, or a file from `train`.")
    ] = None,
    false_accept_rate: options.FalseAcceptRate = 0.01,
    design: options.OptionalDesign = None,
    settings: options.Settings = None,
    trainer: options.Trainer = None,
    seed: options.Seed = None,
    seeds: options.Seeds = 1,
    no_float: Annotated[bool, typer.Option("--no-float", help="Leave out the float reference.")] = False,
    no_decisions: Annotated[bool, typer.Option("--no-decisions", help="Measure only the EER.")] = False,
    trials: options.Trials = None,
    raw_rate: options.RawRate = None,
    raw_format: options.RawFormat = None,
    as_json: options.Json = False,
) -> None:
    """Measure error rates on a corpus, in integers and in float.

    It reports false accepts, false rejects, the EER and counts of operations, and which word length does most harm.
    The design is by default `paper`. With --background, --set may change its word lengths and rounding, for study.
    """
    from fixedvq.workflows.evaluate import check_outputs, evaluate

    check_outputs(out, [corpus, trials, design])
    evaluation = evaluate(
        corpus,
        out,
        options.design_over(background, design, settings, trainer, seed),
        background=background,
        false_accept_rate=false_accept_rate,
        with_float=not no_float,
        with_decisions=not no_decisions,
        trials=trials,
        seeds=seeds,
        raw_rate=raw_rate,
        raw_format=raw_format,
        progress=progress_bar,
    )
    _show(evaluation, out, as_json)


def _show(evaluation: Evaluation, out: Path, as_json: bool) -> None:
    from fixedvq.report.evaluation import SYNTHETIC, damage, verdict
    from fixedvq.workflows.evaluate import REPORT

    if as_json:
        print_json(evaluation.summary())
        return
    if evaluation.synthetic:
        print(SYNTHETIC)
    print(*damage(evaluation), *verdict(evaluation), sep="\n")
    print(f"Report: {printable(str(out / REPORT))}, with the scores and the C tables beside it")

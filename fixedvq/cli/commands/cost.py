from __future__ import annotations

from typing import Annotated

import typer

from fixedvq.cli import options
from fixedvq.cli.terminal import print_json, printable
from fixedvq.costs.table3 import Size
from fixedvq.errors import InputError

app = typer.Typer()

PROFILES = "cortex-m0plus, cortex-m3, cortex-m4, cortex-m33, rv32imc, ibex, picorv32, dsp16, asic"


@app.command()
def cost(
    trainer: options.Trainer = None,
    frames: Annotated[int | None, typer.Option(help=f"T: frames that train a model; by default {Size.frames}.")] = None,
    components: Annotated[int | None, typer.Option(help="M; by default the design's.")] = None,
    dims: Annotated[int | None, typer.Option(help="D; by default the design's.")] = None,
    design: options.OptionalDesign = None,
    settings: options.Settings = None,
    seed: options.Seed = None,
    published_only: Annotated[bool, typer.Option("--published-only", help="Table 3 alone; run no kernel.")] = False,
    profile: Annotated[str | None, typer.Option(help=f"Estimate for a chip: {PROFILES}, or a TOML file.")] = None,
    pause_frames: Annotated[int | None, typer.Option(help="Frames of pause in the enrolment, beside --frames.")] = None,
    as_json: options.Json = False,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print CSV, one figure a row.")] = False,
) -> None:
    """Count operations, or estimate a design's cost on a chip.

    The counts of training and verifying are set beside the paper's Table 3. With --profile, they are priced.
    """
    from fixedvq.report import counts, estimates
    from fixedvq.workflows.cost import cost

    if as_json and as_csv:
        raise InputError("--json and --csv both print the result; give one of them")
    changed = design or settings or seed is not None
    chosen = options.chosen_design(design or "paper", settings, trainer, seed) if changed else None
    result = cost(
        chosen,
        trainer=trainer,
        frames=frames,
        components=components,
        dims=dims,
        published_only=published_only,
        profile=profile,
        pause_frames=pause_frames,
    )
    if as_json:
        print_json(result.summary())
    elif as_csv:
        print(result.csv(), end="")
    elif result.estimate:
        print(f"Estimates for {printable(result.estimate.profile.name)}, from observed operations. None is measured.")
        print(*(table.text() for table in estimates.tables(result.estimate)), sep="\n\n")
    elif result.training and result.frame:
        print("Observed on seeded random frames. These are operations, not instructions.\n")
        print(counts.training_table(result.training).text(), *result.training.differences, "", sep="\n")
        print(counts.frame_table(result.frame).text())
    else:
        print(counts.published_table(result.trainer, result.size).text())

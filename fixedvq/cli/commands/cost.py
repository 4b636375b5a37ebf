from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer

from fixedvq.cli import options
from fixedvq.cli.terminal import print_json, printable
from fixedvq.costs.table3 import Size
from fixedvq.errors import InputError

if TYPE_CHECKING:
    from fixedvq.workflows.cost import Cost

app = typer.Typer()

PROFILES = "cortex-m0plus, cortex-m3, cortex-m4, cortex-m33, rv32imc, ibex, picorv32, dsp16, asic"
FRAMES_HELP = (
    f"T: frames that train a model. By default {Size.frames} for Table 3, and 24 s for an enrolment's estimate."
)


@app.command()
def cost(
    trainer: options.Trainer = None,
    frames: Annotated[int | None, typer.Option(help=FRAMES_HELP)] = None,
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
    else:
        print(*_paragraphs(result), sep="\n\n")


def _paragraphs(result: Cost) -> Iterator[str]:
    from fixedvq.report import counts, estimates

    if result.profile:
        yield f"Estimates for {printable(result.profile.name)}, from counted operations. None is measured."
    elif result.training:
        yield "Observed on seeded random frames. These are operations, not instructions."
    if result.training:
        notes = () if result.profile else result.training.differences
        yield "\n".join([counts.training_table(result.training).text(), *notes])
    else:
        yield counts.published_table(result.trainer, result.size).text()
    if result.profile:
        scope = result.training.scope if result.training else "one iteration"
        yield estimates.price_table(result.prices, result.profile, scope).text()
    if result.estimate:
        yield from (table.text() for table in estimates.tables(result.estimate))
    elif result.frame and result.profile:
        yield "--dims is not part of a design. To estimate the whole design too, use --set features.cepstra=N."
    elif result.frame:
        yield counts.frame_table(result.frame).text()

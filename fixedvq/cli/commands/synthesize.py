from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from fixedvq.cli import options
from fixedvq.cli.terminal import print_json, printable, progress_bar

app = typer.Typer()


@app.command()
def synthesize(
    out: options.OutFolder,
    design: options.DesignName = "paper",
    settings: options.Settings = None,
    trainer: options.Trainer = None,
    seed: options.Seed = None,
    audio: Annotated[Path | None, typer.Option(help="Speech for the benches; by default a synthetic voice.")] = None,
    liberty: Annotated[
        list[Path] | None, typer.Option(help="A cell library's .lib or .lib.gz, for areas in µm². Repeat it for more.")
    ] = None,
    raw_rate: options.RawRate = None,
    raw_format: options.RawFormat = None,
    as_json: options.Json = False,
) -> None:
    """Write Verilog engines, and count their cycles and gates. Exit 1 if one is not bit-exact."""
    from fixedvq.files.outputs import check_folder
    from fixedvq.report.page import Cell, Table
    from fixedvq.workflows.synthesize import synthesize

    check_folder(out, "synthesize", ["design.toml"], [design])
    chosen = options.chosen_design(design, settings, trainer, seed)
    found = synthesize(
        chosen, out, audio=audio, liberty=liberty, raw_rate=raw_rate, raw_format=raw_format, progress=progress_bar
    )
    if as_json:
        print_json(found.summary())
    else:
        engines = found.engines.values()
        rows: list[list[Cell]] = [
            ["cycles a frame", *(each.cycles_per_frame for each in engines)],
            ["cycles a model", *(each.cycles_per_model for each in engines)],
            ["gate equivalents", *(each.gate_equivalents for each in engines)],
            ["memory bits", *(each.memory_bits for each in engines)],
            ["iCE40 LUTs", *(each.ice40.luts for each in engines)],
            ["iCE40 flip-flops", *(each.ice40.flip_flops for each in engines)],
            ["iCE40 DSP blocks", *(each.ice40.dsps for each in engines)],
            ["iCE40 block RAMs", *(each.ice40.block_rams for each in engines)],
            *([["logic, µm²", *(each.area_um2 for each in engines)]] if liberty else []),
        ]
        print(Table(["", *found.engines], rows, "Simulated and synthesised, before placement.").text())
        differing = ", ".join(name for name, each in found.engines.items() if not each.bit_exact)
        print(f"\nDIFFERS from Python in: {differing}" if differing else "\nEvery engine is bit-exact with Python")
        print(f"Wrote the Verilog and its test benches to {printable(str(out))}.")
    raise typer.Exit(not found.bit_exact)

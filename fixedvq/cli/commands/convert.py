from __future__ import annotations

from typing import Annotated

import typer

from fixedvq.cli import options

app = typer.Typer()


@app.command()
def convert(
    model: options.SpeakerModel,
    out: options.OutFile,
    device: Annotated[bool, typer.Option("--device", help="Write the bytes that a device keeps in flash.")] = False,
    background: options.DeviceBackground = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Turn a speaker's model file into a device's bytes, or back."""
    from fixedvq.workflows.convert import convert

    convert(model, out, device=device, background=background, overwrite=overwrite)

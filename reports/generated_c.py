"""lean-kernels.h: the C that `export` makes of the kernels, for reading without an install."""

from __future__ import annotations

from pathlib import Path

from firmware_model.library import Options, library_sources
from firmware_model.parts import PARTS
from fixedvq.files.atomic import replace_files
from fixedvq.workflows.sources import open_background


def build(speech: Path, out: Path) -> None:
    sources = library_sources(open_background("lean"), Options())
    headers = filter(None, (sources.get(f"fvq_{part}_kernels.h") for part in PARTS))
    replace_files(out, {"lean-kernels.h": "\n".join(headers)})

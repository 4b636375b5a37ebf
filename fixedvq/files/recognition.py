"""Outputs in a folder that has no ledger, because release 0.1.0 wrote it or because it was copied without one.

A file counts only if both its name and its content are those that a command gave it. A user's copy of one does not.
"""

import re
from collections.abc import Iterator
from pathlib import Path

from fixedvq.files.kinds import head, is_stamped

REPORT_TITLES = {
    "evaluate": b"<title>Fixed-point speaker verification on ",
    "sweep": b"<title>A sweep on ",
    "optimize": b"<title>The cheapest design found for ",
    "reproduce": b"<title>The two papers, reproduced",
}
TABLE_HEADERS = ("_config.h", "_tables.h", "_background.h")
LIBRARY = (".c", ".h", "_kernels.h", "_primitives.h", "_models.h", "_vectors.h", "_check.c", "_example.c")
BUILD_FILES = ("Makefile", "CMakeLists.txt", "INTEGRATION.md")
TRACE_STAGES = (
    *("samples", "emphasised", "fft_first", "fft_middle", "power", "exponent", "logs", "speech"),
    *("cepstra", "features", "background_cost", "best", "ratios"),
)
RUN_SECONDS = 5  # within which one run's files are all written


def recognise(folder: Path) -> dict[str, list[str]]:
    """The names of each command's files."""
    found = {
        "evaluate": list(_evaluate(folder)),
        "sweep": list(_sweep(folder)),
        "optimize": list(_optimize(folder)),
        "export": list(_export(folder)),
        "trace": list(_trace(folder)),
    }
    for command, title in REPORT_TITLES.items():
        if is_stamped(folder / "report.html") and title in head(folder / "report.html"):
            found.setdefault(command, []).append("report.html")
    return found


def _evaluate(folder: Path) -> Iterator[str]:
    result, manifest = folder / "result.json", folder / "manifest.csv"
    if _starts(folder / "scores.csv", rb"speaker,test,target,fixed,float"):
        yield "scores.csv"
    if not _starts(result, rb'\{\s*"version": "[^"]*",\s*"corpus": ".*",\s*"synthetic"'):
        return
    yield result.name
    yield from _stamped(folder, *(f"fvq{end}" for end in TABLE_HEADERS))
    yield from _design_of_tables(folder)
    # A manifest has no room for a stamp. One that the run read, or that was saved after it, is the user's.
    if (
        _starts(manifest, rb"role,speaker,path,start,end,name\n")
        and b'"corpus": "manifest.csv"' not in head(result)
        and manifest.stat().st_mtime < result.stat().st_mtime + RUN_SECONDS
    ):
        yield manifest.name


def _sweep(folder: Path) -> Iterator[str]:
    if _starts(folder / "points.csv", rb".*,eer_percent,eer_low_percent,.*,reason\r?\n"):
        yield "points.csv"
        if _starts(folder / "chosen.toml", rb"\[frontend\]"):
            yield "chosen.toml"


def _optimize(folder: Path) -> Iterator[str]:
    if _starts(folder / "points.csv", rb"speakers,chosen,.*eer_percent,"):
        yield "points.csv"
        if _starts(folder / "design.toml", rb"# Made by fixedvq optimize"):
            yield "design.toml"


def _export(folder: Path) -> Iterator[str]:
    prefixes = {
        path.name.removesuffix(end)
        for end in ("_config.h", "_models.h")
        for path in folder.glob(f"*{end}")
        if f"#ifndef {path.stem.upper()}_H".encode(errors="replace") in head(path)
    }
    library = _stamped(folder, *BUILD_FILES, *(prefix + end for prefix in prefixes for end in LIBRARY))
    if library:  # the table headers alone may be those of `evaluate`
        yield from library
        yield from _stamped(folder, *(prefix + end for prefix in prefixes for end in TABLE_HEADERS))
        yield from _design_of_tables(folder)
    for path in sorted(folder.glob("hex/*.hex")):
        if path.stem not in TRACE_STAGES and _is_hex_of(path, path.stem.removeprefix("golden_")):
            yield f"hex/{path.name}"


def _trace(folder: Path) -> Iterator[str]:
    for stage in TRACE_STAGES:
        if _is_hex_of(folder / f"{stage}.hex", stage):
            yield f"{stage}.hex"
            if _starts(folder / f"{stage}.csv", rb"[-\d,\r\n]*$"):
                yield f"{stage}.csv"


def _design_of_tables(folder: Path) -> list[str]:
    return ["design.toml"] if _starts(folder / "design.toml", rb"# Made by fixedvq \S+ from design") else []


def _is_hex_of(path: Path, table: str) -> bool:
    return head(path).startswith(f"// {table}: ".encode(errors="replace")) and is_stamped(path)


def _stamped(folder: Path, *names: str) -> list[str]:
    return [name for name in names if is_stamped(folder / name)]


def _starts(path: Path, pattern: bytes) -> bool:
    return path.is_file() and re.match(pattern, head(path)) is not None

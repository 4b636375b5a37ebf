"""Manifests: CSV files with the columns role, speaker, path, start, end, name and channel_index."""

import csv
import difflib
import io
import os
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from fixedvq.audio.raw import RawPcm
from fixedvq.audio.reading import check_span
from fixedvq.corpus.clips import Clip, Listing, Roles, find_audio, parse_channel, plain_name, span_name
from fixedvq.errors import InputError
from fixedvq.files.text import cell_text, csv_text, read_text

COLUMNS = ("role", "speaker", "path", "start", "end", "name", "channel_index")
ROLES = ("background", "enroll", "test")
ENROLL_SPELLINGS = ("enrol", "enrolment", "enrollment")
DELIMITERS = ",;\t|"
HEADER_LINES = 50
UNIT = re.compile(r"(?<=\w)([ _]?time)?([ _](s|secs?|seconds)| ?[(\[](s|secs?|seconds)[)\]])?$")
TIME_LIKE = re.compile(r"(start|begin|offset|from|end|stop|to)(?![a-z])")
SECONDS = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?", re.IGNORECASE)
GROUPED = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")


def read_manifest(path: Path, raw: RawPcm | None = None) -> Listing:
    text = read_text(path)
    delimiter, header_line, header = _find_header(path, text)
    _check_header(f"{path}, line {header_line}", header)
    rows = [row for row in _rows(path, text, delimiter, header_line) if not _is_header(row[1])]
    times = [cell for _, cells in rows for name, cell in zip(header, cells, strict=False) if name in ("start", "end")]
    # The mark that clearly separates decimals somewhere in the file settles a value such as 1,250.
    marks = {mark for cell in times for mark in ".," if mark in cell and not GROUPED.fullmatch(cell)}
    if not marks:
        marks = {","} if delimiter == ";" else {"."}
    clips: list[Clip] = []
    by_role: dict[str, list[Clip]] = {role: [] for role in ROLES}
    for origin, cells in rows:
        if any(cells[len(header) :]):
            raise InputError(f"{origin}: more cells than columns; put quotes around a cell that holds {delimiter!r}")
        cell = dict(zip(header, map(cell_text, cells), strict=False))
        role = _role(origin, cell.get("role", "")) if "role" in header else None
        clips.append(_clip(origin, cell, path.parent, marks, raw))
        if role:
            by_role[role].append(clips[-1])
    roles = Roles(*(tuple(by_role[role]) for role in ROLES)) if "role" in header else None
    return Listing(tuple(clips), roles)


def manifest_text(roles: Roles, folder: Path) -> str:
    """Return a manifest whose paths are relative to `folder`."""
    base = folder.resolve()
    rows = [
        (role, clip.speaker, _relative(clip.path, base), clip.start, clip.end, clip.name, clip.channel)
        for role in ROLES
        for clip in getattr(roles, role)
    ]
    columns = len(COLUMNS) - all(row[-1] is None for row in rows)  # few corpora choose channels
    return csv_text(row[:columns] for row in (COLUMNS, *rows))


def _relative(path: Path, base: Path) -> str:
    path = path.parent.resolve() / path.name
    return (Path(os.path.relpath(path, base)) if path.drive == base.drive else path).as_posix()


def _find_header(path: Path, text: str) -> tuple[str, int, list[str]]:
    """Return the delimiter, the header's line number and its column names. Titles above it are passed over."""
    for number, line in enumerate(islice(io.StringIO(text), HEADER_LINES), 1):
        for delimiter in DELIMITERS:
            cells = next(csv.reader([line[:10_000]], delimiter=delimiter, skipinitialspace=True))
            if _is_header(cells):
                names = [UNIT.sub("", _label(cell)) for cell in cells]
                while not names[-1]:
                    names.pop()
                return delimiter, number, names
    raise InputError(f"{path}: no header row with the columns speaker and path; start with role,speaker,path,start,end")


def _label(cell: str) -> str:
    return cell.strip().lstrip("#\ufeff ").lower()


def _is_header(cells: list[str]) -> bool:
    return {"speaker", "path"} <= set(map(_label, cells))


def _check_header(origin: str, header: list[str]) -> None:
    """Refuse a header under which a column would be lost, and whole files read in place of their parts."""
    missing = [name for name in ("start", "end") if name not in header]
    for name in header:
        if name in COLUMNS:
            if header.count(name) > 1:
                raise InputError(f"{origin}: two columns are named {name}; remove or rename one")
        elif (
            (missing and TIME_LIKE.match(name))
            or (missing == ["end"] and name.startswith(("dur", "length")))
            or difflib.get_close_matches(name, missing, cutoff=0.8)
        ):
            raise InputError(f"{origin}: column {name!r} looks like a time; name times start and end, in seconds")


def _rows(path: Path, text: str, delimiter: str, header_line: int) -> Iterator[tuple[str, list[str]]]:
    """Yield where each row under the header is, and its cells. Empty rows and comments are left out."""
    reader = csv.reader(islice(io.StringIO(text), header_line, None), delimiter=delimiter, skipinitialspace=True)
    line = header_line + 1
    try:
        for row in reader:
            cells = [cell.strip() for cell in row]
            if any(cell.partition("\n")[2].count(delimiter) >= 2 for cell in row):
                raise InputError(f"{path}, line {line}: a quote swallows the rows below it; close or remove the quote")
            if any(cells) and not (cells[0].startswith("#") and not any(cells[1:])):
                yield f"{path}, line {line}", cells
            line = header_line + reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{path}, line {line}: {error}; check the quotes on this line") from error


def _role(origin: str, cell: str) -> str:
    role = "enroll" if cell.lower() in ENROLL_SPELLINGS else cell.lower()
    if role not in ROLES:
        raise InputError(f"{origin}: the role is {cell!r}; use background, enroll or test, or remove the row")
    return role


def _clip(origin: str, cell: dict[str, str], folder: Path, decimal_marks: set[str], raw: RawPcm | None) -> Clip:
    for column in ("speaker", "path"):
        if not cell.get(column, "").strip() or "\n" in cell[column]:
            raise InputError(f"{origin}: the {column} is empty or has a line break; give it on one line")
    start, end = (_seconds(origin, column, cell.get(column, ""), decimal_marks) for column in ("start", "end"))
    check_span(origin, (start, end))
    name = plain_name(cell.get("name", "")) or span_name(plain_name(cell["path"].replace("\\", "/")), start, end)
    path, channel = find_audio(origin, cell["path"], [folder]), parse_channel(origin, cell.get("channel_index", ""))
    return Clip(plain_name(cell["speaker"]), path, start, end, name, origin, raw, channel)


def _seconds(origin: str, column: str, cell: str, decimal_marks: set[str]) -> float | None:
    if not cell:
        return None
    if not SECONDS.fullmatch(cell):
        raise InputError(f"{origin}: {column} is {cell!r}; give seconds, such as 2.5, or leave it empty")
    if GROUPED.fullmatch(cell) and cell[-4] not in decimal_marks:
        raise InputError(f"{origin}: {column} {cell} may hold a thousands separator; write it as 1250 or 1.25")
    return float(cell.replace(",", "."))

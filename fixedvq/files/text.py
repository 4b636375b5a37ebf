"""Text files that users write, and CSV files that they open in a spreadsheet."""

import csv
import io
from collections.abc import Iterable
from os import PathLike
from pathlib import Path

from fixedvq.errors import InputError

MAX_TEXT_BYTES = 256 << 20
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def read_text(path: str | PathLike[str], max_bytes: int = MAX_TEXT_BYTES) -> str:
    """Return a UTF-8 file's text, without a byte-order mark and with every line ending in \\n."""
    path = Path(path)
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(max_bytes + 1) if path.stat().st_size <= max_bytes else None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}; check the path and its permissions") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: it is not UTF-8 text; save it as UTF-8 (in Excel, as 'CSV UTF-8')") from error
    if text is None or len(text) > max_bytes:
        raise InputError(f"{path}: it is larger than the limit of {max_bytes:,} bytes; check that it is the right file")
    if "\0" in text:
        raise InputError(f"{path}: it holds NUL bytes, so it is UTF-16 or not text; save it as UTF-8")
    return text


def text_cell(text: str) -> str:
    """Return text as a CSV cell that a spreadsheet will not run as a formula."""
    return f"'{text}" if text.lstrip("'").startswith(FORMULA_STARTS) else text


def cell_text(cell: str) -> str:
    """Undo `text_cell`."""
    return cell.removeprefix("'") if cell.lstrip("'").startswith(FORMULA_STARTS) else cell


def csv_text(rows: Iterable[Iterable[object]]) -> str:
    """Return rows as CSV. Strings go through `text_cell`, numbers stay numbers, and None is an empty cell."""
    output = io.StringIO()
    writer = csv.writer(output, lineterminator="\n")
    writer.writerows([text_cell(cell) if isinstance(cell, str) else cell for cell in row] for row in rows)
    return output.getvalue()

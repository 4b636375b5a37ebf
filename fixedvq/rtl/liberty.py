"""Liberty files as foundries ship them: compressed, in any 8-bit encoding, and split by kind of cell."""

from __future__ import annotations

import gzip
import io
import re
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path

from fixedvq.errors import InputError
from fixedvq.files.text import MAX_TEXT_BYTES

GZIP = b"\x1f\x8b"
# Comments and strings are tokens too, so that the braces in them do not count.
TOKEN = re.compile(
    r'/\*.*?(?:\*/|\Z)|//[^\n]*|"[^"]*"|\b(?P<group>library|cell)\s*\((?P<name>[^(){}]*)\)|(?P<brace>[{}])', re.DOTALL
)


def merged(paths: Sequence[Path]) -> str:
    """One library with all that is in every library of these files. Of cells that share a name, the first is kept.

    The cells are sorted, since their order breaks the mapper's ties.
    """
    shared: list[str] = []
    cells: dict[str, str] = {}
    for cell, text in (piece for path in paths for piece in _contents(path)):
        if cell is None:
            shared.append(text)
        else:
            cells.setdefault(cell, text)
    return "\n".join(["library (merged) {", *shared, *(cells[name] for name in sorted(cells)), "}\n"])


def _contents(path: Path) -> Iterator[tuple[str | None, str]]:
    """The text inside each library, in pieces: each cell with its name, and what lies between with none."""
    text, depth, start, libraries, cell = _text(path), 0, 0, 0, None
    for token in TOKEN.finditer(text):
        if token["group"] == "library" and depth == 0:
            libraries += 1
        elif token["group"] == "cell" and depth == 1:
            yield None, text[start : token.start()]
            start, cell = token.start(), token["name"].strip().strip('"')
        elif token["brace"] == "{":
            start, depth = start if depth else token.end(), depth + 1
        elif token["brace"] == "}" and (depth := depth - 1) == 0:
            yield None, text[start : token.start()]
        elif token["brace"] == "}" and depth == 1 and cell is not None:
            yield cell, text[start : token.end()]
            start, cell = token.end(), None
    if not libraries:
        raise InputError(f"{path}: it has no `library` group; give a Liberty file, as text (.lib) or gzipped")
    if depth:
        raise InputError(
            f"{path}: its braces do not balance, so it may be cut short; give a Liberty file that is whole"
        )


def _text(path: Path) -> str:
    """The syntax is ASCII. Other bytes stand only in comments and descriptions, where nothing reads them."""
    try:
        with path.open("rb") as file:
            unpacked = gzip.GzipFile(fileobj=file) if file.peek().startswith(GZIP) else file
            with io.TextIOWrapper(unpacked, "utf-8-sig", errors="replace") as lines:
                text = lines.read(MAX_TEXT_BYTES + 1)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{path}: it is gzipped, but damaged or cut short; copy it again") from error
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}; check the path and its permissions") from error
    if len(text) > MAX_TEXT_BYTES:
        raise InputError(f"{path}: its text is over the limit of {MAX_TEXT_BYTES:,} bytes; give the NLDM library")
    if "\0" in text:
        raise InputError(f"{path}: it is UTF-16 or not text; give a Liberty file, as UTF-8 (.lib) or gzipped")
    return text

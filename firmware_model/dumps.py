"""A user's dump of one stage, as simulators, C programs and spreadsheets save it."""

from __future__ import annotations

import csv
import io
import re
from array import array
from collections.abc import Iterator
from decimal import Decimal
from itertools import repeat
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from firmware_model.ctext import Table
from fixedvq.errors import InputError
from fixedvq.files.text import read_text

Values = NDArray[np.int64]

UNKNOWN = -(2**63)  # an x or a z, or an address that was never written
SPARE_ADDRESSES = 1 << 20  # that a memory may have past a stage's end
HEX_SUFFIXES, DECIMAL_SUFFIXES = (".hex", ".mem", ".memh", ".vmem"), (".csv", ".tsv")

COMMENT = re.compile(r"(?://|# ).*|/\*(?s:.*?)(?:\*/|\Z)")
HEX_LINES = re.compile(r"(?:.*\n?){1,16384}")  # the words of a long file would not fit in memory at once
UNKNOWN_HEX = re.compile(r"[\da-f_xzuw?]+", re.IGNORECASE)  # VHDL adds u and w
UNKNOWN_DECIMAL = re.compile(r"[xzuw?]+|nan|inf(inity)?|#?n/a|", re.IGNORECASE)
THOUSANDS = re.compile(r"(?<=\d)[,.'’\s](?=\d{3}(?!\d))")
NUMBER = re.compile(r"[-+]?\d[\d.]*(e[-+]?\d\d?)?", re.IGNORECASE)


def read_dump(path: Path, stage: Table) -> Values:
    """The file's values in order, with the sign that the stage's words have."""
    text = COMMENT.sub(lambda comment: "\n" * comment[0].count("\n"), read_text(path))
    try:
        if path.suffix.lower() in HEX_SUFFIXES:
            return _signed(*_hex_words(text, stage.values.size + SPARE_ADDRESSES), stage)
        return _signed(_decimals(text, stage), 0, stage)
    except (InputError, csv.Error) as error:
        raise InputError(f"{path}: {error}") from None


def width_of(stage: Table) -> int:
    """Values in a row."""
    return int(np.prod(stage.values.shape[1:]))


def _hex_words(text: str, addresses: int) -> tuple[Values, int]:
    """What $readmemh would load, and the digits of the longest word."""
    if not re.search(r"(?<![^\s,])(?!0[xX]|@)[^\s,]", text):  # among other words, 0x12 has an unknown digit
        text = re.sub(r"\b0[xX](?=\w)", "", text)
    words, digits, address, line = array("Q"), 0, 0, 1
    for lines in HEX_LINES.findall(text):
        tokens = lines.replace(",", " ").replace("_", "").split()
        digits = max([digits, *(len(each) for each in tokens if each[0] != "@")])
        try:
            plain = None if re.search("[^0-9a-fA-F\\s]", lines) else array("Q", map(int, tokens, repeat(16)))
        except OverflowError:
            plain = None
        for piece in [plain] if plain is not None else _hex_pieces(lines, line, addresses):
            if isinstance(piece, int):
                words.extend(array("Q", [-UNKNOWN]) * (piece - len(words)))
                address = piece
            else:
                words[address : address + len(piece)] = piece
                address += len(piece)
        line += lines.count("\n")
    return np.array(words, np.uint64).view(np.int64), digits


def _hex_pieces(lines: str, first: int, addresses: int) -> Iterator[int | array[int]]:
    """Each token as an address, or as an array of one word."""
    for number, line in enumerate(lines.split("\n"), first):
        for token in line.replace(",", " ").replace("_", "").split():
            if re.fullmatch("@[0-9a-fA-F]+", token) and int(token[1:], 16) < addresses:
                yield int(token[1:], 16)
            elif len(token) > 16 or not UNKNOWN_HEX.fullmatch(token):
                raise InputError(
                    f"line {number}: {token!r:.40} is not a hex word of up to 64 bits, or an address from the stage's "
                    "first value; write a word for each value, or name a decimal dump .csv"
                )
            else:
                yield array("Q", [int(token, 16) if re.fullmatch("[0-9a-fA-F]+", token) else -UNKNOWN])


def _decimals(text: str, stage: Table) -> Values:
    """A frame a row, or a value a row. Titles, a header and a column that numbers the rows are left out."""
    values, width, columns, ragged = array("q"), width_of(stage), 0, 0
    for line, cells in _rows(text):
        if not values and _is_heading(cells, stage):
            continue
        while len(cells) > width and not cells[0].strip():
            del cells[0]
        try:
            row = array("q", map(int, cells))
        except (ValueError, OverflowError):
            row = array("q", (_integer(each, line) for each in cells))
        columns = columns or len(row)
        if ragged or len(row) > columns:
            raise InputError(f"line {ragged or line} does not have the {columns} values of the first row; mend it")
        ragged = line if len(row) < columns else 0  # a dump may stop within its last row
        values += row
    flat = np.array(values, np.int64)
    if columns == width + 1 and (np.diff(flat[::columns]) > 0).all():
        flat, columns = np.delete(flat, slice(None, None, columns)), width
    if columns not in (1, width) and len(flat) > columns:
        raise InputError(
            f"its rows have {columns} values, and a frame of {stage.name} has {width} ({stage.note}); "
            "check the design, and write a frame a row or a value a row"
        )
    return flat


def _is_heading(cells: list[str], stage: Table) -> bool:
    """A row that is mostly words, or that holds the columns' numbers as pandas writes them."""
    numbers = [str(each) for each in range(width_of(stage))]
    if len(cells) > 1 and (cells == numbers or (cells[1:] == numbers and not cells[0].strip().isdigit())):
        return not np.array_equal(stage.values.ravel()[: len(cells)], range(len(cells)))
    filled = [each for each in cells if each.strip()]
    return 2 * sum(_number(each) is None and not re.fullmatch(r"\W*\d+\W*", each) for each in filled) >= len(filled)


def _rows(text: str) -> Iterator[tuple[int, list[str]]]:
    """Each row that is not empty, with its line. The last lines tell the delimiter, since no title is among them."""
    tail = re.sub('"[^"]*"', "", "\n".join(text.rstrip().rsplit("\n", 3)[-3:]))
    delimiter = next((each for each in ";\t,|" if each in tail), " ")
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    for cells in reader:
        while cells and not cells[-1].strip():
            cells.pop()
        if cells:
            yield reader.line_num, cells


def _number(cell: str) -> Decimal | None:
    cell = cell.strip().lstrip("'").replace("−", "-")
    if UNKNOWN_DECIMAL.fullmatch(cell):
        return Decimal(UNKNOWN)
    if re.fullmatch(r"[-+]?[1-9]\d{0,2}(\D\d{3})+([.,]00?)?", cell):
        cell = THOUSANDS.sub("", cell)
    cell = cell.replace(",", ".")
    return Decimal(cell) if NUMBER.fullmatch(cell) and cell.count(".") < 2 else None


def _integer(cell: str, line: int) -> int:
    number = _number(cell)
    if number is None or not UNKNOWN <= number < -UNKNOWN or number != int(number):
        raise InputError(
            f"line {line}: {cell!r:.40} is not a whole number; dump the words as integers, and name a hex dump .hex"
        )
    return int(number)


def _signed(values: Values, digits: int, stage: Table) -> Values:
    """A dump shows a word's bits, and not always its sign. A register may also be shorter or longer than our word.

    Of our word's length and those that the hex `digits` allow, take the one that puts most values in the stage's range.
    """
    bits, known = 8 * stage.values.itemsize, values != UNKNOWN
    low, high = int(stage.values.min(initial=0)), int(stage.values.max(initial=0))
    if stage.values.dtype.kind == "u":
        return np.where((values < 0) & (values >= -(1 << bits - 1)), values + (1 << bits), values)
    if (values[known] < 0).any():
        return values

    def read_as(length: int) -> Values:
        return np.where(values >> length - 1 == 1, values - (1 << length), values)

    needed = max(high, ~low).bit_length() + 1
    lengths = [bits, *range(min(4 * digits, 62), max(4 * digits - 4, needed - 1), -1)]
    return max(map(read_as, lengths), key=lambda each: np.count_nonzero((low <= each) & (each <= high)))

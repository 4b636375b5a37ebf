"""A page is a title and sections; a section is a heading and blocks. All text is escaped."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from fixedvq.version import __version__

Cell = str | int | float | None

FIGURES = "figures/"
PAGE_WIDTH, LONG_CELL, CELL_MARGIN = 125, 40, 3  # in characters. A longer cell always wraps
NUMBER = re.compile(r"[-+−≤≥<>± ]*[\d.,]+(\s?(%|×|[a-zA-Z]{1,3}))?( (to|\().*)?|–")


@dataclass(frozen=True)
class Table:
    """Integers get thousands separators, floats four figures and None a dash. Columns of numbers align right."""

    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    caption: str = ""
    folded: bool = False  # only the caption shows until the reader opens it

    @property
    def texts(self) -> list[list[str]]:
        return [[_cell_text(cell) for cell in row] for row in self.rows]

    @property
    def numeric(self) -> list[bool]:
        return [all(NUMBER.fullmatch(text) for text in column if text) for column in zip(*self.texts, strict=True)]

    @property
    def crowded(self) -> bool:
        """Whether it would be wider than the page unless its cells wrap."""
        words = [[max(name.split(), key=len, default="") for name in self.header], *self.texts]
        widths = (min(max(map(len, column)), LONG_CELL) for column in zip(*words, strict=True))
        return sum(width + CELL_MARGIN for width in widths) > PAGE_WIDTH

    def text(self) -> str:
        """For a terminal."""
        lines = [self.header, *self.texts]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        formats = [f"{'>' if numeric else '<'}{width}" for numeric, width in zip(self.numeric, widths, strict=True)]
        return "\n".join([self.caption, *("  ".join(map(format, line, formats)).rstrip() for line in lines)])


@dataclass(frozen=True)
class Figure:
    """Made by `draw`. Neighbours stand side by side where there is room, unless they are wide."""

    svg: str
    png: bytes
    caption: str
    wide: bool
    name: str = ""  # of its files; by default, its section's heading


@dataclass(frozen=True)
class Headline:
    label: str
    value: str
    detail: str = ""


@dataclass(frozen=True)
class Headlines:
    """The few figures that answer the page's question."""

    items: Sequence[Headline]


@dataclass(frozen=True)
class Notes:
    """A list, set off in colour if it holds warnings."""

    items: Sequence[str]
    warning: bool = False


Block = str | Table | Figure | Headlines | Notes  # a string is a paragraph, in which `backticks` mark code


@dataclass(frozen=True)
class Section:
    heading: str
    blocks: Sequence[Block]


@dataclass(frozen=True)
class Page:
    title: str
    sections: Sequence[Section]
    subtitle: str = ""

    def files(self, name: str = "report.html") -> dict[str, str | bytes]:
        """The page, and each picture as SVG and PNG in `figures/`. A page with another name has a folder in there."""
        folder = FIGURES if name == "report.html" else f"{FIGURES}{Path(name).stem}/"
        files: dict[str, str | bytes] = {name: self.html()}
        used = Counter[str]()
        for section in self.sections:
            for figure in (block for block in section.blocks if isinstance(block, Figure)):
                stem = "-".join(re.findall("[a-z0-9]+", (figure.name or section.heading).lower()))[:80] or "figure"
                used[stem] += 1
                path = folder + stem + f"_{used[stem]}" * (used[stem] > 1)
                files |= {f"{path}.svg": figure.svg, f"{path}.png": figure.png}
        return files

    def html(self) -> str:
        """The same page always gives the same text."""
        from jinja2 import Environment, FileSystemLoader, StrictUndefined

        environment = Environment(
            loader=FileSystemLoader(Path(__file__).with_name("templates")),
            autoescape=True,
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            keep_trailing_newline=True,
        )
        return environment.get_template("page.html").render(page=self, long_cell=LONG_CELL, version=__version__)


def _cell_text(cell: Cell) -> str:
    if cell is None:
        return "–"
    if isinstance(cell, str):
        return cell
    if isinstance(cell, int):
        return f"{cell:,}"
    return f"{cell:,.0f}" if abs(cell) >= 1000 else f"{cell:.4g}"

"""Figures in one style, as SVG and PNG."""

from __future__ import annotations

import io
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from fixedvq.report.page import Figure

if TYPE_CHECKING:
    from matplotlib.axes import Axes

COLOURS = ("#0b62a4", "#d9730d", "#1a8a68", "#b0457e", "#6b5bb5", "#8a6d1f")  # the first is fixed point, then float
MARKERS = "osD^vP<X"
GREY, INK = "#66707c", "#1c2530"

HALF_INCHES, FULL_INCHES = 5.0, 10.3
PNG_DPI = 200  # a wide figure fills a slide of 1,920 pixels
MARGIN_INCHES = (0.68, 0.52, 0.12, 0.1)  # left, bottom, right and top: room for short ticks and one label an axis

STYLE: dict[Any, Any] = {
    "axes.prop_cycle": f"cycler(color={list(COLOURS)})",
    "axes.axisbelow": True,
    "axes.edgecolor": GREY,
    "axes.grid": True,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "font.sans-serif": ["DejaVu Sans", "Verdana"],
    "font.size": 10,
    "grid.color": "#e4e8ec",
    "legend.edgecolor": "none",
    "lines.linewidth": 1.6,
    "svg.fonttype": "none",
    "svg.hashsalt": "fixedvq",  # or identifiers would be random
    "text.parse_math": False,  # a speaker named $a$ stays text
    "xtick.color": GREY,
    "ytick.color": GREY,
}


def draw(
    caption: str,
    paint: Callable[[Axes], object],
    *,
    name: str = "",
    wide: bool = False,
    height: float = 3.8,
    fit: bool = True,
) -> Figure:
    """Call `paint` on fresh axes. `name` is for its files.

    Without `fit` the margins are fixed, which halves the time to draw. Matplotlib's settings are global, so draw
    from one thread at a time.
    """
    import matplotlib
    import matplotlib.figure

    width, svg, png = FULL_INCHES if wide else HALF_INCHES, io.StringIO(), io.BytesIO()
    with matplotlib.rc_context():
        matplotlib.rcdefaults()
        matplotlib.rcParams.update(STYLE)
        figure = matplotlib.figure.Figure((width, height), layout="constrained" if fit else None)
        if not fit:
            left, bottom, right, top = MARGIN_INCHES
            figure.subplots_adjust(left / width, bottom / height, 1 - right / width, 1 - top / height)
        paint(figure.add_subplot())
        figure.savefig(svg, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
        figure.set_layout_engine(None)  # the layout is done
        figure.savefig(png, format="png", dpi=PNG_DPI, metadata={"Software": None})
    text = svg.getvalue()
    return Figure(text[text.index("<svg") :], png.getvalue(), caption, wide, name)

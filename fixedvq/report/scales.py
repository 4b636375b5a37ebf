"""Axes for error rates and for costs, which hold every point and bar."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from fixedvq.evaluation.intervals import Interval

if TYPE_CHECKING:
    from matplotlib.axes import Axes

WIDE_RANGE = 6  # from the least to the most; past it an axis is logarithmic
MARGIN = 0.09  # of an axis, at each end


def bar(interval: Interval) -> tuple[float, float]:
    """Its ends in percent. An interval that is not known has no length."""
    return (100 * interval.low, 100 * interval.high) if interval.known else (100 * interval.value,) * 2


def eer_axis(axes: Axes, bars: Sequence[tuple[float, float]]) -> None:
    """Where some designs fail, it is logarithmic above 1%, so that they do not flatten the others."""
    lowest, tops = min(low for low, _ in bars), [high for _, high in bars]
    if max(tops) > WIDE_RANGE * max(min(tops), 1):
        axes.set_yscale("symlog", linthresh=1, linscale=0.4)
        axes.set_yticks([0, 1, 2, 5, 10, 20, 50])
        axes.yaxis.set_major_formatter("{x:g}")
        axes.set(ylim=(-0.15 if lowest < 1 else lowest / 1.2, 1.2 * max(tops)), ylabel="EER, %, log above 1")
    else:
        margin = MARGIN * (max(tops) - lowest) or 0.1
        axes.set(ylim=(max(lowest - margin, -margin / 2), max(tops) + margin), ylabel="EER, %")


def cost_axis(axes: Axes, costs: Sequence[float], label: str) -> None:
    from matplotlib.ticker import EngFormatter, LogLocator, NullFormatter

    low, high = min(costs), max(costs)
    if high > WIDE_RANGE * low > 0:
        margin = (high / low) ** MARGIN
        axes.set(xscale="log", xlim=(low / margin, high * margin))
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 100 * low else (1,)))
        axes.xaxis.set_minor_formatter(NullFormatter())
    else:
        margin = MARGIN * ((high - low) or high)
        axes.set_xlim(low - margin, high + margin)
        axes.locator_params("x", nbins=5)
    axes.xaxis.set_major_formatter(EngFormatter() if high >= 1000 else "{x:g}")
    axes.set_xlabel(label)

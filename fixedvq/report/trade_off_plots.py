"""Pictures of one chosen design: its neighbours, its signals and its stages."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from fixedvq.costs.estimates import Estimate
from fixedvq.evaluation.signals import SignalUse
from fixedvq.exploration.grid import written
from fixedvq.exploration.points import Curve, Point
from fixedvq.report.drawing import COLOURS, INK, draw
from fixedvq.report.page import Figure
from fixedvq.report.scales import bar, eer_axis

if TYPE_CHECKING:
    from matplotlib.axes import Axes

BLUE, PALE = COLOURS[0], "#c3cad2"
MOST_TICKS = 12


def curve_figures(curves: Sequence[Curve], chosen: Point) -> list[Figure]:
    """All on one scale, so that a setting that does not matter looks flat."""
    centre = 100 * chosen.eer.value

    def band(point: Point) -> tuple[float, float]:
        low, high = bar(point.outcome.loss(chosen.outcome))
        return (centre, centre) if point is chosen else (max(centre + low, 0), centre + high)

    bands = {point: band(point) for curve in curves for point in curve.points}

    def figure(curve: Curve) -> Figure:
        def paint(axes: Axes) -> None:
            values = [written(each.design.settings()[curve.key]) for each in curve.points]
            numeric = not any(isinstance(each, str) for each in values)
            places = np.array(values) if numeric else np.arange(len(values))
            order, rates = np.argsort(places, kind="stable"), np.array([100 * each.eer.value for each in curve.points])
            axes.vlines(places, *np.transpose([bands[each] for each in curve.points]), color=BLUE, alpha=0.45)
            axes.plot(places[order], rates[order], "o-" if numeric else "o", color=BLUE, markersize=7)
            own = places[curve.points.index(chosen)]
            axes.plot(own, centre, "o", color=INK, fillstyle="none", markersize=16, markeredgewidth=1.8, clip_on=False)
            if not numeric or len(values) <= MOST_TICKS:
                every = -(-len(values) // MOST_TICKS)
                axes.set_xticks(places[::every], list(map(str, values[::every])))
            eer_axis(axes, list(bands.values()))
            axes.set(xlabel=curve.key, xmargin=0.08)

        return draw("", paint, name=f"eer-against-{curve.key}", height=2.7, fit=False)

    return list(map(figure, curves))


def range_figure(caption: str, signals: Sequence[SignalUse]) -> Figure:
    def paint(axes: Axes) -> None:
        names = [each.name for each in signals]
        axes.barh(names, [each.word.bits for each in signals], color=PALE, label="format")
        axes.barh(names, [each.bits_used for each in signals], height=0.45, color=BLUE, label="used")
        axes.set(xlabel="Bits", xticks=range(0, 33, 8))
        _finish_bars(axes)

    return draw(caption, paint, name="bits-used", height=4.2)


def stage_figure(caption: str, before: Estimate, after: Estimate, energy: bool) -> Figure:
    def by_stage(cost: Estimate) -> dict[str, float]:
        totals: dict[str, float] = {}
        for each in cost.stages:
            totals[each.stage] = totals.get(each.stage, 0) + (each.energy_uj if energy else each.instructions / 1000)
        return totals

    def paint(axes: Axes) -> None:
        old, new = by_stage(before), by_stage(after)
        names = [name for name in old | new if old.get(name) or new.get(name)]
        axes.barh(names, [old.get(name, 0) for name in names], color=PALE, label="starting design")
        axes.barh(names, [new.get(name, 0) for name in names], height=0.45, color=BLUE, label="chosen")
        axes.set(xlabel="Estimated µJ a second" if energy else "Estimated thousand instructions a second")
        _finish_bars(axes)

    return draw(caption, paint, name=f"{'energy' if energy else 'instructions'}-by-stage", height=4.2)


def _finish_bars(axes: Axes) -> None:
    axes.invert_yaxis()
    axes.margins(y=0.01)
    axes.grid(False, axis="y")
    axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2)

"""Pictures of accuracy against cost."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from fixedvq.costs.estimates import Estimate
from fixedvq.evaluation.intervals import Interval
from fixedvq.evaluation.signals import SignalUse
from fixedvq.exploration.goal import Goal
from fixedvq.exploration.grid import written
from fixedvq.exploration.points import Curve, Point, pareto_front
from fixedvq.exploration.resources import Resource
from fixedvq.exploration.study import Study
from fixedvq.report.drawing import COLOURS, GREY, draw
from fixedvq.report.page import Figure

if TYPE_CHECKING:
    from matplotlib.axes import Axes

BLUE, ORANGE, GREEN, PURPLE = COLOURS[:4]
PALE, RED = "#c3cad2", "#c0392b"
MOST_TICKS = 12
HIGHEST_SHOWN = 3  # times the front's highest EER, so that a design that fails does not flatten the picture


def front_figure(
    caption: str, study: Study, resource: Resource, wide: bool = False, goal: Goal | None = None
) -> Figure:
    """With a `goal`, its limit on this resource is drawn, and designs that pass another limit are not on the front."""
    others = [each for each in study.points if goal and set(goal.broken(each.cost)) - {resource}]
    eligible = [each for each in study.points if each not in others]

    def places(points: Sequence[Point]) -> tuple[list[float], list[float]]:
        return [resource.of(each.cost) for each in points], [100 * each.eer.value for each in points]

    def paint(axes: Axes) -> None:
        from matplotlib.ticker import EngFormatter, LogLocator, NullFormatter

        front, (costs, _) = pareto_front(eligible, resource.of), places(study.points)
        axes.plot(*places(eligible), ".", color=GREY, alpha=0.45, markeredgewidth=0, label="designs")
        if others:
            axes.plot(*places(others), "x", color=PALE, markersize=3, zorder=1, label="past another limit")
        if goal and resource in goal.limits:
            axes.axvline(goal.limits[resource], color=RED, linewidth=1.2, linestyle="--", label="limit")
            costs.append(goal.limits[resource])
        axes.vlines(places(front)[0], *_ends([each.eer for each in front]), color=BLUE, alpha=0.25)
        axes.step(*places(front), "o-", where="post", color=BLUE, markersize=3.5, label="Pareto front")
        if starts := [each for each in study.points if each.design == study.start]:
            axes.plot(*places(starts), "s", color=PURPLE, label="starting design")
        axes.plot(*places([study.chosen]), "*", color=GREEN, ms=14, mec="white", clip_on=False, label="chosen")
        if (reference := study.chosen.reference) and study.max_eer_loss is not None:
            axes.axhline(100 * reference.eer.value, color=ORANGE, linewidth=1, label="start, in float")
            budget = 100 * reference.eer.value + study.max_eer_loss
            axes.axhline(budget, color=ORANGE, linewidth=1, linestyle=":", label="budget")
        if max(costs) > 4 * min(costs) > 0:
            axes.set_xscale("log")
            axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
            axes.xaxis.set_minor_formatter(NullFormatter())
        else:
            axes.locator_params("x", nbins=5)
        axes.xaxis.set_major_formatter(EngFormatter() if max(costs) >= 1000 else "{x:g}")
        axes.set(xlabel=f"Estimated {resource.unit}, {study.chosen.cost.profile.name}", ylabel="EER, %")
        axes.set_ylim(0, min(axes.get_ylim()[1], HIGHEST_SHOWN * 100 * front[0].eer.value + 1))
        axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=6 if wide else 3, fontsize=8.5, columnspacing=1)

    return draw(caption, paint, wide=wide, height=3.4)


def curve_figures(curves: Sequence[Curve], chosen: Point) -> list[Figure]:
    """All on one scale, so that a setting that does not matter looks flat."""
    centre = 100 * chosen.eer.value
    bands = [centre + _ends([each.outcome.loss(chosen.outcome) for each in curve.points]) for curve in curves]
    low, high = min((band.min() for band in bands), default=0), max((band.max() for band in bands), default=0)
    limits = max(0, low - 0.05), min(high, 3 * centre + 1) + 0.05

    def figure(curve: Curve, band: np.ndarray) -> Figure:
        def paint(axes: Axes) -> None:
            values = [written(each.design.settings()[curve.key]) for each in curve.points]
            numeric, rates = (
                not any(isinstance(each, str) for each in values),
                [each.eer.value for each in curve.points],
            )
            places = np.array(values) if numeric else np.arange(len(values))
            order = np.argsort(places, kind="stable")
            axes.vlines(places, *band, color=BLUE, alpha=0.3, linewidth=4)
            axes.plot(places[order], 100 * np.array(rates)[order], "o-" if numeric else "o", color=BLUE, markersize=4)
            own = values.index(written(chosen.design.settings()[curve.key]))
            axes.plot(places[own], centre, "*", color=GREEN, markersize=14, markeredgecolor="white")
            if not numeric or len(values) <= MOST_TICKS:
                every = -(-len(values) // MOST_TICKS)
                axes.set_xticks(places[::every], list(map(str, values[::every])))
            axes.set(xlabel=curve.key, ylabel="EER, %", ylim=limits)

        over = [each for each in curve.points if 100 * each.eer.value > limits[1]]
        listed = (f"{100 * each.eer.value:.1f}% at {written(each.design.settings()[curve.key])}" for each in over[:6])
        return draw(f"Off the scale: {', '.join(listed)}." if over else "", paint, height=2.1, fit=False)

    return [figure(*each) for each in zip(curves, bands, strict=True)]


def range_figure(caption: str, signals: Sequence[SignalUse]) -> Figure:
    def paint(axes: Axes) -> None:
        names = [each.name for each in signals]
        axes.barh(names, [each.word.bits for each in signals], color=PALE, label="format")
        axes.barh(names, [each.bits_used for each in signals], height=0.45, color=BLUE, label="used")
        axes.set(xlabel="Bits", xticks=range(0, 33, 8))
        _finish_bars(axes)

    return draw(caption, paint)


def stage_figure(caption: str, before: Estimate, after: Estimate, energy: bool) -> Figure:
    def by_stage(cost: Estimate) -> dict[str, float]:
        totals: dict[str, float] = {}
        for each in cost.stages:
            totals[each.stage] = totals.get(each.stage, 0) + (each.energy_uj if energy else each.instructions / 1000)
        return totals

    def paint(axes: Axes) -> None:
        old, new = by_stage(before), by_stage(after)
        names = list(old | new)
        axes.barh(names, [old.get(name, 0) for name in names], color=PALE, label="starting design")
        axes.barh(names, [new.get(name, 0) for name in names], height=0.45, color=BLUE, label="chosen")
        axes.set(xlabel="Estimated µJ a second" if energy else "Estimated thousand instructions a second")
        _finish_bars(axes)

    return draw(caption, paint, height=4.2)


def _finish_bars(axes: Axes) -> None:
    axes.invert_yaxis()
    axes.margins(y=0.01)
    axes.grid(False, axis="y")
    axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2)


def _ends(intervals: Sequence[Interval]) -> np.ndarray:
    """Lows and highs, in percent."""
    return 100 * np.array([[each.low for each in intervals], [each.high for each in intervals]])

"""Pictures of EER against a cost. One setting colours the points, and the others name them if they are few."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from fixedvq.exploration.goal import Goal
from fixedvq.exploration.grid import written
from fixedvq.exploration.points import Point, pareto_front
from fixedvq.exploration.resources import OPERATIONS, Resource, differ
from fixedvq.exploration.study import Study
from fixedvq.report.drawing import COLOURS, GREY, INK, MARKERS, draw
from fixedvq.report.page import Figure
from fixedvq.report.scales import bar, cost_axis, eer_axis

if TYPE_CHECKING:
    from matplotlib.axes import Axes

TRAINER = "training.trainer"
RED = "#c0392b"
FEW_POINTS = 24  # each has its bar and its name; of more, only the front's have bars
MOST_KEYS = 8  # of a setting's values in the legend
SIDE_STEP, MOST_SIDE_STEPS = 9, 6  # in typographic points, between designs of equal cost


def varies(study: Study, resource: Resource) -> bool:
    return differ([amount for each in study.points if (amount := resource.of(each.cost)) < math.inf])


def front_figure(
    caption: str, study: Study, resource: Resource, wide: bool = False, goal: Goal | None = None
) -> Figure:
    """With a `goal`, its limit on this resource is drawn, and designs that pass another limit are not on the front."""
    points = [each for each in study.points if resource.of(each.cost) < math.inf]
    eligible = [each for each in points if not (goal and set(goal.broken(each.cost)) - {resource})]
    front, few = pareto_front(eligible, resource.of), len(points) <= FEW_POINTS
    settings = {each: each.design.settings() for each in points}
    keys = [key for key, value in settings[points[0]].items() if any(each[key] != value for each in settings.values())]
    colouring = _colouring(keys, settings, resource)
    naming = [key for key in keys if key != colouring] if few and len(keys) <= 3 else []
    places = {each: (resource.of(each.cost), 100 * each.eer.value) for each in points}
    shifts = _side_by_side(points, resource) if few else dict.fromkeys(points, 0.0)

    def paint(axes: Axes) -> None:
        from matplotlib.transforms import offset_copy

        def at(point: Point) -> Any:
            return offset_copy(axes.transData, axes.get_figure(), shifts[point], units="points")  # type: ignore[arg-type]

        for label, style, members in _series(settings, colouring):
            style |= {"markersize": 9 if few else 6.5, "markeredgecolor": "white", "markeredgewidth": 0.6}
            axes.plot([], [], linestyle="", label=label, **style)
            if len(naming) == 1 and not any(shifts.values()):
                axes.plot(*np.transpose(sorted(places[each] for each in members)), color=style["color"], alpha=0.35)
            for each in members:
                alpha = 1 if each in eligible else 0.25
                axes.plot(*places[each], transform=at(each), alpha=alpha, zorder=3, **style)
                if few or each in front:
                    upright = [places[each][0]] * 2
                    axes.plot(
                        upright, bar(each.eer), transform=at(each), color=style["color"], alpha=0.45, linewidth=1.3
                    )
        if not few and front:
            axes.step(
                *np.transpose([places[each] for each in front]),
                where="post",
                color=INK,
                linewidth=1,
                label="Pareto front",
            )
        ring: dict[str, Any] = {"linestyle": "", "color": INK, "fillstyle": "none", "zorder": 4}
        for each in points:
            if each.design == study.start:
                axes.plot(*places[each], marker="s", markersize=13, transform=at(each), label="start", **ring)
            if each is study.chosen and study.decided:
                axes.plot(*places[each], marker="o", markersize=19, mew=1.8, transform=at(each), label="chosen", **ring)
        levels = _levels(axes, study)
        limits = [goal.limits[resource]] if goal and resource in goal.limits else []
        for limit in limits:
            axes.axvline(limit, color=RED, linewidth=1.2, linestyle="--", label="limit")
        bars = [bar(each.eer) if few or each in front else (places[each][1],) * 2 for each in points]
        eer_axis(axes, [*bars, *((level, level) for level in levels)])
        cost_axis(axes, [*(cost for cost, _ in places.values()), *limits], _cost_label(study, resource))
        _legend(axes, colouring, naming, wide)
        ringed = {each for each in points if each is study.chosen or each.design == study.start}
        names = {each: ", ".join(str(written(settings[each][key])) for key in naming) for each in points}
        _name_points(axes, [(names[each], places[each], shifts[each], each in ringed) for each in points if naming])

    aside = " Points of equal cost stand side by side." * any(shifts.values())
    faint = " Faint points are past another limit." * (len(eligible) < len(points))
    name = f"eer-against-{resource.column}"
    return draw((caption + aside + faint).strip(), paint, name=name, wide=wide, height=4.6 if wide else 4.2)


def _colouring(keys: Sequence[str], settings: dict[Point, dict[str, Any]], resource: Resource) -> str | None:
    """The trainer, among few points or in a picture of training. Otherwise the setting that explains most."""
    if TRAINER in keys and (resource.is_training or len(settings) <= FEW_POINTS):
        return TRAINER
    logs = np.log([[resource.of(each.cost) + 1e-9, each.eer.value + 0.001] for each in settings])
    logs = (logs - logs.mean(axis=0)) / (logs.std(axis=0) + 1e-9)

    def explained(key: str) -> float:
        values = np.array([str(each[key]) for each in settings.values()])
        groups = [logs[values == value] for value in np.unique(values)]
        return sum(len(group) * float(np.sum(group.mean(axis=0) ** 2)) for group in groups) - 2 * len(groups)

    return max(keys, key=explained, default=None)


def _series(settings: dict[Point, dict[str, Any]], key: str | None) -> list[tuple[str, dict[str, Any], list[Point]]]:
    """Each value's label, style and points. Names get distinct colours, and numbers a ramp."""
    from matplotlib import colormaps

    members = defaultdict(list)
    for point, own in settings.items():
        members[written(own[key]) if key else "designs"].append(point)
    if any(isinstance(value, str) for value in members):
        values, colours = list(members), [COLOURS[n % len(COLOURS)] for n in range(len(members))]
    else:
        values, colours = sorted(members), list(colormaps["viridis"](np.linspace(0.85, 0, len(members))))
    every = -(-len(values) // MOST_KEYS)
    return [
        ("" if n % every else str(value), {"color": colours[n], "marker": MARKERS[n % len(MARKERS)]}, members[value])
        for n, value in enumerate(values)
    ]


def _side_by_side(points: Sequence[Point], resource: Resource) -> dict[Point, float]:
    """How far to shift each point, so that the bars of equal costs do not hide one another."""
    groups: list[list[Point]] = []
    for point in sorted(points, key=lambda each: resource.of(each.cost)):
        if not groups or differ([resource.of(groups[-1][0].cost), resource.of(point.cost)]):
            groups.append([])
        groups[-1].append(point)
    return {
        point: (n - (len(group) - 1) / 2) * SIDE_STEP * min(1, MOST_SIDE_STEPS / len(group))
        for group in groups
        for n, point in enumerate(sorted(group, key=points.index))
    }


def _levels(axes: Axes, study: Study) -> list[float]:
    if not (reference := study.chosen.reference) or study.max_eer_loss is None:
        return []
    exact = 100 * reference.eer.value
    axes.axhline(exact, color=GREY, linewidth=1, label="start, in float")
    axes.axhline(exact + study.max_eer_loss, color=GREY, linewidth=1, linestyle=":", label="budget")
    return [exact, exact + study.max_eer_loss]


def _cost_label(study: Study, resource: Resource) -> str:
    if resource is OPERATIONS:
        return "Operations to train one speaker, as Table 3 counts them"
    return f"Estimated {resource.unit}, {study.chosen.cost.profile.name}"


def _legend(axes: Axes, colouring: str | None, naming: Sequence[str], wide: bool) -> None:
    lines = [f"colour: {colouring}"] * bool(colouring) + [f"labels: {', '.join(naming)}"] * bool(naming)
    options: dict[str, Any] = {"title": "\n".join(lines), "title_fontsize": 9, "fontsize": 9, "handletextpad": 0.4}
    options["markerscale"] = 0.8
    if wide:
        axes.legend(loc="upper left", bbox_to_anchor=(1, 1), labelspacing=1, alignment="left", **options)
    else:
        axes.legend(loc="lower center", bbox_to_anchor=(0.47, 1), ncols=4, columnspacing=0.9, **options)


def _name_points(axes: Axes, named: Sequence[tuple[str, tuple[float, float], float, bool]]) -> None:
    """Put each name at the corner of its point that is furthest from the other points and names.

    Each has its text, its point's place and shift, and whether the point has a ring to clear.
    """
    width, height = 72 * axes.get_figure().get_size_inches() * (0.8, 0.65)  # type: ignore[union-attr]
    to_points = axes.transScale + axes.transLimits
    centres = [to_points.transform(place) * (width, height) + (shift, 0) for _, place, shift, _ in named]
    taken = list(centres)
    for (text, place, shift, ringed), centre in zip(named, centres, strict=True):
        reach = np.array([6 + 2.8 * len(text), 10]) + 4 * ringed
        corners = [np.array(signs) * reach for signs in ((1, 1), (-1, 1), (1, -1), (-1, -1))]

        def room(corner: np.ndarray, centre: np.ndarray = centre, reach: np.ndarray = reach) -> float:
            inside = reach[0] - 7 < centre[0] + corner[0] < width - reach[0] + 7 and centre[1] + corner[1] > 4
            gaps = (np.max(np.abs(centre + corner - other) / reach) for other in taken if other is not centre)
            return inside * min([1.5, *gaps])

        corner = max(corners, key=room)
        taken.append(centre + corner)
        offset = (corner[0] + shift, corner[1])
        axes.annotate(text, place, offset, textcoords="offset points", ha="center", va="center", fontsize=9, color=INK)

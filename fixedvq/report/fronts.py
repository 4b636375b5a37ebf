"""Pictures of EER against a cost. One setting colours the points; if they are few, the others shape and name them."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import cycle
from typing import TYPE_CHECKING, Any

import numpy as np

from fixedvq.exploration.goal import Goal
from fixedvq.exploration.grid import written
from fixedvq.exploration.points import Point, pareto_front
from fixedvq.exploration.resources import OPERATIONS, Resource
from fixedvq.exploration.study import Study
from fixedvq.report.drawing import COLOURS, GREY, INK, MARKERS, draw
from fixedvq.report.page import Figure
from fixedvq.report.scales import bar, cost_axis, eer_axis

if TYPE_CHECKING:
    from matplotlib.axes import Axes

TRAINER, RED = "training.trainer", "#c0392b"
LEAST_SPREAD = 0.01  # of a cost, for it to be worth an axis
FEW_POINTS = 24  # each has its bar and its name; of more, only the front's have bars
MOST_ENTRIES = 8  # of one setting in the legend
SIDE_STEP, MOST_SIDE_STEPS = 9, 4  # in typographic points, between designs of equal cost


def varies(study: Study, resource: Resource) -> bool:
    amounts = [amount for each in study.points if (amount := resource.of(each.cost)) < math.inf]
    return max(amounts, default=0) > (1 + LEAST_SPREAD) * min(amounts, default=0)


@dataclass(frozen=True)
class _Key:
    """Which of the settings that vary are shown, and how."""

    settings: dict[Point, dict[str, Any]]
    colour: str
    shape: str  # the same as `colour`, unless names alone would be long
    names: Sequence[str]

    @staticmethod
    def of(points: Sequence[Point], resource: Resource) -> _Key:
        settings = {each: {key: written(value) for key, value in each.design.settings().items()} for each in points}
        values = {key: [own[key] for own in settings.values()] for key in settings[points[0]]}
        keys, few = [key for key in values if len(set(values[key])) > 1], len(points) <= FEW_POINTS
        logs = np.log([[resource.of(each.cost) + 1e-9, each.eer.value + 0.001] for each in points])
        logs = (logs - logs.mean(axis=0)) / (logs.std(axis=0) + 1e-9)

        def explained(key: str) -> float:
            """The variance between its values' points, less what so many values would explain by chance."""
            groups = [logs[[each == value for each in values[key]]] for value in dict.fromkeys(values[key])]
            return sum(len(group) * float(np.sum(group.mean(axis=0) ** 2)) - 2 for group in groups)

        colour = (
            TRAINER
            if TRAINER in keys and (few or resource.is_training or resource is OPERATIONS)
            else max(keys, key=explained)
        )
        # The setting whose values take longest to write is the one to show by shape.
        others = sorted((key for key in keys if key != colour), key=lambda key: -len(str(values[key])))
        if not few or len(others) > 3:
            return _Key(settings, colour, colour, ())
        return _Key(settings, colour, others.pop(0) if len(others) > 1 else colour, others)

    def values(self, key: str) -> list[Any]:
        found = list(dict.fromkeys(own[key] for own in self.settings.values()))
        return found if any(isinstance(each, str) for each in found) else sorted(found)

    def colours(self) -> dict[Any, Any]:
        """Names get distinct colours, and numbers a ramp."""
        from matplotlib import colormaps

        values = self.values(self.colour)
        if any(isinstance(each, str) for each in values):
            return dict(zip(values, cycle(COLOURS), strict=False))
        return dict(zip(values, colormaps["viridis"](np.linspace(0.75, 0, len(values))), strict=True))

    def markers(self) -> dict[Any, str]:
        return dict(
            zip(self.values(self.shape), cycle(MARKERS if len(self.settings) <= FEW_POINTS else "osD"), strict=False)
        )

    def name(self, point: Point) -> str:
        return ", ".join(str(self.settings[point][key]) for key in self.names)

    def add_entries(self, axes: Axes) -> None:
        colours, markers, shaped = self.colours(), self.markers(), self.shape != self.colour
        entries = [(value, colour, "o" if shaped else markers[value]) for value, colour in colours.items()]
        entries = entries[:: -(-len(entries) // MOST_ENTRIES)]
        for value, colour, marker in entries + [(value, GREY, each) for value, each in markers.items() if shaped]:
            axes.plot([], [], marker, color=colour, markersize=8, label=str(value))

    @property
    def title(self) -> str:
        uses = {
            "colour": self.colour,
            "shape": self.shape * (self.shape != self.colour),
            "label": ", ".join(self.names),
        }
        return "\n".join(f"{use}: {key}" for use, key in uses.items() if key)


def front_figure(
    caption: str, study: Study, resource: Resource, wide: bool = False, goal: Goal | None = None
) -> Figure:
    """With a `goal`, its limit on this resource is drawn, and designs that pass another limit are not on the front."""
    points = [each for each in study.points if resource.of(each.cost) < math.inf]
    eligible = [each for each in points if not (goal and set(goal.broken(each.cost)) - {resource})]
    front, few, key = pareto_front(eligible, resource.of), len(points) <= FEW_POINTS, _Key.of(points, resource)
    places = {each: (resource.of(each.cost), 100 * each.eer.value) for each in points}
    bars = {each: bar(each.eer) for each in (points if few else front)}
    shifts = _side_by_side(places) if few else dict.fromkeys(points, 0.0)
    rings = [(each, "start", "s", 13) for each in points if each.design == study.start]
    rings += [(each, "chosen", "o", 19) for each in points if each is study.chosen and study.decided]
    limits = [goal.limits[resource]] if goal and resource in goal.limits else []

    def paint(axes: Axes) -> None:
        from matplotlib.transforms import offset_copy

        figure: Any = axes.figure
        at = {each: offset_copy(axes.transData, figure, shift, units="points") for each, shift in shifts.items()}
        colours, markers = key.colours(), key.markers()
        key.add_entries(axes)
        for each, own in key.settings.items():
            style: dict[str, Any] = {"color": colours[own[key.colour]], "transform": at[each]}
            marker, size, alpha = markers[own[key.shape]], 9 if few else 7, 1 if each in eligible else 0.25
            axes.plot(*places[each], marker, ms=size, mec="white", mew=0.6, alpha=alpha, zorder=3, **style)
            if each in bars:
                axes.plot([places[each][0]] * 2, bars[each], linewidth=1.3, alpha=0.45, **style)
        if len(key.names) == 1 and key.shape == key.colour and not any(shifts.values()):
            for value, colour in colours.items():
                line = sorted(places[each] for each, own in key.settings.items() if own[key.colour] == value)
                axes.plot(*np.transpose(line), color=colour, alpha=0.35)
        if front and not few:
            steps = np.transpose([places[each] for each in front])
            axes.step(*steps, where="post", color=INK, linewidth=1, label="Pareto front")
        for each, label, marker, size in rings:
            axes.plot(
                *places[each],
                marker,
                ms=size,
                color=INK,
                mfc="none",
                mew=1.5,
                zorder=4,
                transform=at[each],
                label=label,
            )
        for limit in limits:
            axes.axvline(limit, color=RED, linewidth=1.2, linestyle="--", label="limit")
        heights = [*_levels(axes, study), *(eer for each, (_, eer) in places.items() if each not in bars)]
        eer_axis(axes, [*bars.values(), *zip(heights, heights, strict=True)])
        cost_axis(axes, [*(cost for cost, _ in places.values()), *limits], _cost_label(study, resource))
        _legend(axes, key.title, wide)
        ringed = {each for each, *_ in rings}
        _name_points(
            axes, [(key.name(each), places[each], shifts[each], each in ringed) for each in points if key.names]
        )

    aside = " Points of equal cost stand side by side." * any(shifts.values())
    faint = " Faint points are past another limit." * (len(eligible) < len(points))
    name = f"eer-against-{resource.column}"
    return draw((caption + aside + faint).strip(), paint, name=name, wide=wide, height=4.6 if wide else 4.2)


def _side_by_side(places: dict[Point, tuple[float, float]]) -> dict[Point, float]:
    """How far to shift each point, so that the bars of equal costs do not hide one another."""
    logs = {each: math.log(cost + 1e-9) for each, (cost, _) in places.items()}
    unseen, groups = (max(logs.values()) - min(logs.values())) / 300, list[list[Point]]()
    for point in sorted(logs, key=logs.__getitem__):
        if not groups or logs[point] - logs[groups[-1][0]] > unseen:
            groups.append([])
        groups[-1].append(point)
    return {
        point: (n - (len(group) - 1) / 2) * SIDE_STEP * min(1, MOST_SIDE_STEPS / len(group))
        for group in groups
        for n, point in enumerate(each for each in places if each in group)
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


def _legend(axes: Axes, title: str, wide: bool) -> None:
    style: dict[str, Any] = {
        "title": title,
        "title_fontsize": 9,
        "fontsize": 9,
        "markerscale": 0.8,
        "alignment": "left",
    }
    if wide:
        axes.legend(loc="upper left", bbox_to_anchor=(1, 1), labelspacing=1, **style)
    else:
        axes.legend(loc="lower left", bbox_to_anchor=(-0.05, 1), ncols=4, columnspacing=0.9, handletextpad=0.4, **style)


def _name_points(axes: Axes, named: Sequence[tuple[str, tuple[float, float], float, bool]]) -> None:
    """Put each name at the corner of its point that is furthest from the other points and names, if there is room.

    Each has its text, its point's place and shift, and whether the point has a ring to clear.
    """
    width, height = 72 * axes.get_figure().get_size_inches() * (0.78, 0.65)  # type: ignore[union-attr]
    to_points = axes.transScale + axes.transLimits
    centres = [to_points.transform(place) * (width, height) + (shift, 0) for _, place, shift, _ in named]
    taken = list(centres)
    for (text, place, shift, ringed), centre in zip(named, centres, strict=True):
        reach = np.array([6 + 3.1 * len(text), 10]) + 4 * ringed
        corners = [np.array(signs) * reach for signs in ((1, 1), (-1, 1), (1, -1), (-1, -1))]

        def room(corner: np.ndarray, centre: np.ndarray = centre, reach: np.ndarray = reach) -> float:
            inside = reach[0] - 7 < centre[0] + corner[0] < width - reach[0] + 7 and centre[1] + corner[1] > 4
            gaps = (np.max(np.abs(centre + corner - other) / reach) for other in taken if other is not centre)
            return inside * min([1.5, *gaps])

        if room(corner := max(corners, key=room)) < 0.9:
            continue
        taken.append(centre + corner)
        offset = (corner[0] + shift, corner[1])
        behind = {"facecolor": "white", "edgecolor": "none", "alpha": 0.8, "pad": 0.5}
        axes.annotate(
            text, place, offset, textcoords="offset points", ha="center", va="center", bbox=behind, zorder=2.5
        )

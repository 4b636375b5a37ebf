"""Pictures of scores and of frames."""

from __future__ import annotations

from collections.abc import Mapping
from statistics import NormalDist
from typing import TYPE_CHECKING, Any

import numpy as np

from fixedvq.evaluation.decisions import Decisions
from fixedvq.evaluation.intervals import Floats, Labels
from fixedvq.evaluation.metrics import det_curve
from fixedvq.evaluation.projection import Projection
from fixedvq.report.drawing import COLOURS, GREY, draw
from fixedvq.report.page import Figure

if TYPE_CHECKING:
    from matplotlib.axes import Axes

DET_PERCENT = (0.02, 0.1, 0.5, 2, 10, 30, 60)
DET_POINTS = 600
BINS = 60
DASHES = ("-", "--", ":")

_deviate = np.vectorize(NormalDist().inv_cdf)


def det_figure(
    caption: str, systems: Mapping[str, Floats], target: Labels, decisions: Decisions | None = None
) -> Figure:
    """False rejects against false accepts, both on the normal deviate scale."""
    ticks, labels = _deviate(np.array(DET_PERCENT) / 100), [f"{each:g}" for each in DET_PERCENT]

    def paint(axes: Axes) -> None:
        axes.plot(ticks[[0, -1]], ticks[[0, -1]], color=GREY, linewidth=0.6)
        for index, (name, scores) in enumerate(systems.items()):
            axes.plot(*_det_line(scores, target), linestyle=DASHES[index % len(DASHES)], label=name)
        if decisions and np.isfinite(decisions.operating.false_accept.value):
            counted, rates = decisions.counted, decisions.operating
            axes.plot(*_det_line(decisions.margins[counted], target[counted]), color=COLOURS[3], label="decision")
            point = np.clip([rates.false_accept.value, rates.false_reject.value], *np.take(DET_PERCENT, [0, -1]) / 100)
            style: dict[str, Any] = {"color": COLOURS[3], "markersize": 8, "markeredgecolor": "white"}
            axes.plot(*_deviate(point), "o", label="operating point", clip_on=False, zorder=3, **style)
        axes.set_xticks(ticks, labels)
        axes.set_yticks(ticks, labels)
        axes.set(xlim=ticks[[0, -1]], ylim=ticks[[0, -1]], xlabel="False accepts, %", ylabel="False rejects, %")
        axes.legend(loc="upper right")

    return draw(caption, paint, name="det", fit=False)


def _det_line(scores: Floats, target: Labels) -> Floats:
    curve = det_curve(scores, target)
    reachable = curve.thresholds > -np.inf  # no threshold accepts a trial without a score
    rates = np.clip([curve.false_accept[reachable], curve.false_reject[reachable]], 1e-9, 1 - 1e-9)
    kept = np.linspace(0, rates.shape[1] - 1, min(rates.shape[1], DET_POINTS)).round().astype(int)
    return _deviate(rates[:, kept])


def histogram_figure(caption: str, fixed: Floats, exact: Floats | None, target: Labels) -> Figure:
    scored = fixed[np.isfinite(fixed)]
    edges = np.histogram_bin_edges(scored, BINS)

    def percent(scores: Floats) -> Floats:
        return 100 * np.histogram(scores, edges)[0] / len(scores)

    def paint(axes: Axes) -> None:
        for name, chosen, colour in (("impostors", ~target, GREY), ("targets", target, COLOURS[0])):
            axes.stairs(percent(fixed[chosen]), edges, fill=True, color=colour, alpha=0.5, label=name)
        if exact is not None:
            axes.stairs(percent(exact[target]), edges, color=COLOURS[1], label="float")
            axes.stairs(percent(exact[~target]), edges, color=COLOURS[1])
        axes.set(xlabel="Score, nats a frame", ylabel="Trials of that kind, %")
        axes.locator_params(nbins=5)
        axes.legend(loc="upper left")

    return draw(caption, paint, name="scores", fit=False)


def projection_figure(caption: str, projection: Projection) -> Figure:
    def paint(axes: Axes) -> None:
        levels = max(projection.density.max(), 1) * np.array([0.01, 0.05, 0.15, 0.35, 0.65, 1.01])
        greys = [str(shade) for shade in (0.95, 0.9, 0.84, 0.77, 0.69)]
        axes.contourf(projection.centres, projection.centres, projection.density, levels, colors=greys)
        axes.plot(*projection.background.T, "o", markersize=5, label="background")
        axes.plot(*projection.speaker.T, "^", markersize=6.5, color=COLOURS[3], label="one speaker")
        axes.set(xlabel="First principal axis, σ", ylabel="Second principal axis, σ")
        axes.grid(False)
        axes.legend(loc="upper right")

    return draw(caption, paint, name="code-vectors", fit=False)

"""Li's Tables 2.1 to 2.5 beside ours, and his figures redrawn."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from fixedvq.model.training import onepass
from fixedvq.papers import li
from fixedvq.papers.li import Distortions, Draw, ImageExample
from fixedvq.reference.full_covariance import FullGmm
from fixedvq.reference.mixture import Floats
from fixedvq.report.drawing import COLOURS, GREY, draw
from fixedvq.report.page import Cell, Figure, Section, Table

if TYPE_CHECKING:
    from matplotlib.axes import Axes

ONE_PASS, TWO_MORE = "one-pass", "one-pass, then 2 iterations"
BOOK_COVARIANCE = ((1.23, 0.45), (0.45, 0.89))


@dataclass(frozen=True)
class Row:
    tables: str
    source: li.Source
    method: str | int  # a number is that many iterations of the book's "LBG"
    mse: float

    def ours(self, found: Sequence[Distortions]) -> Floats:
        own = next(each for each in found if each.source == self.source)
        if isinstance(self.method, int):
            return own.kmeans[:, self.method - 1]
        return own.one_pass if self.method == ONE_PASS else own.two_more

    def reproduces(self, found: Sequence[Distortions]) -> bool:
        ours = self.ours(found)
        return bool(ours.mean() - 2 * ours.std() <= self.mse)

    def verdict(self, found: Sequence[Distortions]) -> str:
        excess = self.ours(found).mean() / self.mse - 1
        if self.reproduces(found):
            return "yes" if excess <= 0 else f"within the spread: {excess:.0%} more"
        if self.source == li.LAPLACE and isinstance(self.method, str):
            return "no: the book gives no W here; it takes a larger one"
        return f"no: {excess:.0%} more than the book's one draw"


ROWS = (
    Row("2.1, 2.2", li.GAUSSIAN, ONE_PASS, 0.218),
    Row("2.1, 2.2", li.GAUSSIAN, TWO_MORE, 0.211),
    Row("2.2", li.GAUSSIAN, 9, 0.218),
    Row("2.1, 2.2", li.GAUSSIAN, 20, 0.211),
    Row("2.3", li.GAUSSIAN_4D, ONE_PASS, 0.35054),
    Row("2.3", li.GAUSSIAN_4D, 5, 0.34919),
    Row("2.4", li.CORRELATED, ONE_PASS, 0.1351),
    Row("2.4", li.CORRELATED, TWO_MORE, 0.1279),
    Row("2.5", li.LAPLACE, ONE_PASS, 0.262),
    Row("2.5", li.LAPLACE, TWO_MORE, 0.259),
    Row("2.5", li.LAPLACE, 7, 0.260),
    Row("2.5", li.TUNED_LAPLACE, ONE_PASS, 0.262),
    Row("2.5", li.TUNED_LAPLACE, TWO_MORE, 0.259),
)
BOOK_COSTS = ((1.5, 4.8), (None, 2.12), (1.51, None), (1.5, 3.9), (1.5, 3.9))  # Mflops and speed-up, by li.SOURCES
QUOTED = (
    ("2.1", "strictly polar", 0.240),
    ("2.1", "unrestricted polar", 0.218),
    ("2.1", "scalar (Max)", 0.236),
    ("2.1", "Dirichlet polar", 0.239),
    ("2.1", "Dirichlet rotated polar", 0.222),
    ("2.3", "LBG, by Huang and Harris", 0.41791),
    ("2.3", "directed-search binary splitting", 0.42202),
    ("2.3", "pairwise nearest neighbour", 0.42975),
    ("2.3", "simulated annealing", 0.41166),
    ("2.3", "fuzzy c-means", 0.51628),
    ("2.4", "block VQ", 0.1478),
    ("2.5", "UDQ", 0.302),
    ("2.5", "scalar (Max)", 0.352),
    ("2.5", "LBG, by Swaszek", 0.264),
)


def finding(found: Sequence[Distortions]) -> str:
    missed = [row for row in ROWS if not row.reproduces(found)]
    misses = f" Missed: {'; '.join(f'{row.source.name}, {row.method}' for row in missed)}." if missed else ""
    met = f"{len(ROWS) - len(missed)} of {len(ROWS)}"
    return f"In {met} rows of Li's tables, the book's MSE is within the spread of our draws, or above it.{misses}"


def tables_section(found: Sequence[Distortions], example: ImageExample) -> Section:
    method = (
        f"Li's own form of one-pass VQ, in integers, with {li.CODES} code vectors. The book's figures are one draw. "
        f"Ours is the mean and standard deviation of {li.DRAWS}, and a row reproduces unless the book's lies more than "
        "two deviations below it. MSE is per vector, but per dimension in 4-D. The book's “LBG” is run as K-means from "
        "a random start, which it behaves like. Its CPU seconds are not compared."
    )
    rows: list[list[Cell]] = [
        [
            row.tables,
            row.source.name,
            row.method if isinstance(row.method, str) else f"“LBG”, {row.method} iterations",
            f"{row.mse:.3f}",
            f"{row.ours(found).mean():.3f} ({row.ours(found).std():.3f})",
            row.verdict(found),
        ]
        for row in ROWS
    ]
    medians: list[list[Cell]] = [
        [
            each.source.name,
            each.source.radius,
            each.source.weight,
            *(f"{mse.mean():.3f}" for mse in (each.one_pass, each.direct, each.principal)),
        ]
        for each in found
    ]
    return Section(
        "Li, Tables 2.1 to 2.5: one-pass VQ",
        [
            method,
            Table(("table", "source", "method", "book's MSE", "our MSE", "reproduces"), rows),
            Table(
                ("source", "D", "W", "integer", "float", "float, principal-component medians"),
                medians,
                "Settings, and MSE by arithmetic and kind of median. The book gives D and W for the first source only.",
            ),
            _costs_table(found),
            _example_table(example),
            Table(("table", "quantiser", "MSE"), QUOTED, "Rows that the book quotes from others: not run.", True),
        ],
    )


def _costs_table(found: Sequence[Distortions]) -> Table:
    def verdict(ours: float, book: float | None) -> str:
        if book is None:
            return "not in the book"
        return "yes" if ours >= book else "no: a random start catches up sooner"

    rows: list[list[Cell]] = [
        [
            each.source.name,
            flops,
            f"{each.one_pass_operations / 1e6:.2f}",
            f"{each.one_pass_operations / each.iteration_operations:.2f}",
            each.iterations_to_match,
            speed_up,
            f"{each.speed_up:.2f}",
            verdict(each.speed_up, speed_up),
        ]
        for each, (flops, speed_up) in zip(found, BOOK_COSTS, strict=True)
    ]
    header = ("source", "book's Mflops", "million operations", "in iterations", "iterations to match")
    caption = (
        "One pass with its closing iteration, against K-means from a random start run to the same mean MSE. Ours are "
        "observed adds, multiplies, divides, compares, shifts and masks; the book's are its interpreter's count."
    )
    return Table((*header, "book's speed-up", "our speed-up", "reproduces"), rows, caption)


def _example_table(example: ImageExample) -> Table:
    rows: list[list[Cell]] = [
        [name, f"{book:.2f}", formula, observed, "yes" if round(formula / 1e6, 2) == book else "no"]
        for name, book, formula, observed in (
            ("placing the code vectors", 21.89, example.formula_selection, example.observed_selection),
            ("one iteration", 50.33, example.formula_iteration, example.observed_iteration),
        )
    ]
    caption = (
        "Section 2.4.3's worst case: 16,384 vectors, 16 dimensions, 64 code vectors. Observed is our form for many "
        "dimensions on Gaussian vectors; it selects by counting where the book sorts."
    )
    return Table(("step", "book, millions", "its formula", "observed", "formula reproduces"), rows, caption)


def figures_section() -> Section:
    gaussian, laplace = Draw(li.GAUSSIAN, 0), Draw(li.TUNED_LAPLACE, 0)
    figures = [
        _gaussian_figure(),
        _residual_figure("Fig. 2.6: the Gaussian source after four code vectors have cut their holes.", gaussian, 4),
        _residual_figure("Fig. 2.7: its residual data after all 16, and the centroids.", gaussian, li.CODES),
        _residual_figure("Fig. 2.8: the same for the Laplace source, with the tuned W.", laplace, li.CODES),
    ]
    return Section("Li's figures, redrawn", figures)


def _gaussian_figure() -> Figure:
    variances, directions = np.linalg.eigh(BOOK_COVARIANCE)
    gaussian = FullGmm(np.ones(1), np.zeros((1, 2)), variances[None], directions[None])
    grid = np.stack(np.meshgrid(*[np.linspace(-3.5, 3.5, 41)] * 2), axis=-1)
    density = np.exp(gaussian.log_likelihoods(grid.reshape(-1, 2))).reshape(grid.shape[:2])

    def paint(axes: Axes) -> None:
        filled = axes.contourf(grid[..., 0], grid[..., 1], density, 8, cmap="Blues")
        axes.figure.colorbar(filled, label="Density")
        for direction, variance in zip(directions.T, variances, strict=True):
            axes.plot(*np.outer(direction, (-2, 2)) * variance**0.5, color=COLOURS[1])
        axes.set(aspect="equal", xlabel="x₁", ylabel="x₂")

    caption = "Figs. 2.1 to 2.3: the book's bivariate Gaussian, with its principal axes drawn to ±2σ."
    return draw(caption, paint, name="li-gaussian")


def _residual_figure(caption: str, sample: Draw, placed: int) -> Figure:
    means, pruned_by = onepass.place(sample.job)
    residual = sample.points[(pruned_by == 0) | (pruned_by > placed)]

    def paint(axes: Axes) -> None:
        # As an image, because thousands of vector markers would outweigh the rest of the page.
        axes.plot(*residual.T, ".", color=GREY, markersize=2.5, markeredgewidth=0, rasterized=True, label="residual")
        axes.plot(*sample.centres(means[:placed]).T, "x", color=COLOURS[2], label="placed")
        if placed == li.CODES:
            axes.plot(*sample.one_pass().T, "+", color=COLOURS[0], markersize=9, label="one pass")
            axes.plot(*sample.one_pass(2).T, "o", color=COLOURS[1], markerfacecolor="none", label="2 more")
        axes.set(aspect="equal", xlim=(-4, 4), ylim=(-4, 4), xlabel="x₁", ylabel="x₂")
        axes.legend(loc="upper left", bbox_to_anchor=(1, 1), handletextpad=0.1)

    return draw(caption, paint, name="li-residual")

"""Li's Tables 2.1 to 2.5: one-pass VQ in his own form, on fresh draws from his sources."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from fixedvq.compiler.counting import observe
from fixedvq.costs.operations import Operations
from fixedvq.design import Design
from fixedvq.design.formats import MEAN
from fixedvq.estimators.scaling import NarrowScaling
from fixedvq.frontend import Frames
from fixedvq.model.training import Job, kmeans, onepass
from fixedvq.reference import training as float_training
from fixedvq.reference.frontend import Frames as FloatFrames
from fixedvq.reference.mixture import Floats
from fixedvq.reference.training import onepass as float_onepass
from fixedvq.reference.training.job import nearest

CODES, DRAWS, MOST_ITERATIONS = 16, 20, 20
WEIGHT, WEIGHT_STEP = 1.4, 0.005


@dataclass(frozen=True)
class Source:
    name: str
    sample: Callable[[np.random.Generator], Floats]
    radius: float
    weight: float = WEIGHT
    per_dimension: bool = False  # how the book gives its MSE


GAUSSIAN = Source("Gaussian, 2-D", lambda random: random.normal(size=(4000, 2)), 0.65)
GAUSSIAN_4D = Source("Gaussian, 4-D", lambda random: random.normal(size=(1600, 4)), 1.3, per_dimension=True)
CORRELATED = Source("Correlated Gaussian", lambda random: random.normal(size=(4000, 2)) @ [[1, 0.8], [0, 0.6]], 0.65)
LAPLACE = Source("Laplace", lambda random: random.laplace(scale=0.5**0.5, size=(4000, 2)), 1.0)
TUNED_LAPLACE = replace(LAPLACE, name="Laplace, tuned", weight=2.5)
SOURCES = (GAUSSIAN, GAUSSIAN_4D, CORRELATED, LAPLACE, TUNED_LAPLACE)


class Draw:
    """One training set from a source, scaled onto the features as an estimator would scale it."""

    def __init__(self, source: Source, seed: int) -> None:
        self.source, self.points = source, source.sample(np.random.default_rng(seed))
        self.scaling = NarrowScaling.learn(self.points, one_unit=True)
        settings = {
            "onepass.radius": source.radius / float(self.scaling.unit[0]),
            "onepass.weight": source.weight,
            "onepass.weight_step": WEIGHT_STEP,
            "training.seed": seed,
        }
        self.job = Job(Design().with_settings(settings), Frames.of(self.scaling.narrow(self.points)), CODES)

    def centres(self, means_q9: NDArray[np.int32]) -> Floats:
        return self.scaling.undo(MEAN.real(means_q9))

    def mse(self, centres: Floats) -> float:
        errors = (self.points - centres[nearest(self.points, centres)]) ** 2
        return float(errors.mean() if self.source.per_dimension else errors.sum(axis=1).mean())

    def one_pass(self, more_iterations: int = 0) -> Floats:
        clusters = onepass.cluster(self.job)
        clusters.improve(more_iterations)
        return self.centres(clusters.means)

    def float_one_pass(self, medians: float_onepass.Medians) -> Floats:
        job = float_training.Job(self.job.design, FloatFrames.of(self.scaling.apply(self.points)), CODES)
        return self.scaling.undo(float_onepass.cluster(job, medians)[0])

    def kmeans_curve(self) -> list[float]:
        """The MSE after each iteration from a random start."""
        clusters, curve = kmeans.started(self.job), []
        for _ in range(MOST_ITERATIONS):
            clusters.improve(1)
            curve.append(self.mse(self.centres(clusters.means)))
        return curve


@dataclass(frozen=True, eq=False)
class Distortions:
    """The MSE of each draw, and the observed operations of the first."""

    source: Source
    one_pass: Floats
    two_more: Floats  # K-means iterations after it
    direct: Floats  # the float reference
    principal: Floats  # the float reference with principal-component medians
    kmeans: Floats  # draws x iterations
    one_pass_operations: int
    iteration_operations: int

    @staticmethod
    def of(source: Source) -> Distortions:
        draws = [Draw(source, seed) for seed in range(DRAWS)]

        def of_each(centres: Callable[[Draw], Floats]) -> Floats:
            return np.array([draw.mse(centres(draw)) for draw in draws])

        return Distortions(
            source,
            of_each(Draw.one_pass),
            of_each(lambda draw: draw.one_pass(2)),
            of_each(lambda draw: draw.float_one_pass(float_onepass.direct_medians)),
            of_each(lambda draw: draw.float_one_pass(float_onepass.principal_medians)),
            np.array([draw.kmeans_curve() for draw in draws]),
            *operations(draws[0].job),
        )

    @property
    def iterations_to_match(self) -> int:
        """Those that K-means from a random start needs to reach one-pass VQ's mean MSE; at most all that ran."""
        return min(1 + int(np.count_nonzero(self.kmeans.mean(axis=0) > self.one_pass.mean())), MOST_ITERATIONS)

    @property
    def speed_up(self) -> float:
        return self.iterations_to_match * self.iteration_operations / self.one_pass_operations


def operations(job: Job) -> tuple[int, int]:
    """Those of one-pass VQ with its closing iteration, and of one K-means iteration.

    Shifts and masks count too, because the sorting and selection are made of them.
    """

    def counted(run: Callable[[], object]) -> int:
        with observe() as seen:
            run()
        totals = Operations.of(seen).totals
        return round(sum(totals.get(name, 0) for name in ("add", "mul", "div", "compare", "shift", "logic")))

    clusters = kmeans.started(job)
    return counted(lambda: onepass.cluster(job)), counted(lambda: clusters.improve(1))


@dataclass(frozen=True)
class ImageExample:
    """Section 2.4.3's worst case: 16,384 vectors of 16 dimensions and 64 code vectors."""

    formula_selection: int
    formula_iteration: int
    observed_selection: int
    observed_iteration: int

    @staticmethod
    def count() -> ImageExample:
        m, n, r, k, bins = 16384, 16, 64, 4, 8
        cells, window = m // 2, k * m // r
        each_code = cells * math.log2(cells) + 3 * n * window + (n + 1) * window * math.log2(window)
        points = np.random.default_rng(0).normal(size=(m, n))
        frames = Frames.of(NarrowScaling.learn(points, one_unit=True).narrow(points))
        whole, iteration = operations(Job(Design(), frames, r))
        return ImageExample(round(n * m * math.log2(bins) + r * each_code), 3 * n * m * r, whole - iteration, iteration)

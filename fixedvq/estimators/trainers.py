"""The trainers of kernels/model/fitting.py on the host: their starts, their order and their working memory."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from fixedvq.design import Design
from fixedvq.design.formats import COST, FEATURE, MEAN, Q
from fixedvq.estimators.arrays import Floats
from fixedvq.estimators.scaling import feature_format
from fixedvq.estimators.words import LEAST_WEIGHT, Features, IntegerModel
from fixedvq.frontend import Frames
from fixedvq.kernels.model import fitting
from fixedvq.kernels.model.rows import DIAGONAL, MOST_BITS, MOST_COLUMNS, ModelPlan
from fixedvq.model import training
from fixedvq.model.training import onepass, segmental
from fixedvq.reference import segments
from fixedvq.reference.training.job import start_ranks

SPREAD = "k-means++"
FAR_Q14 = 1 << 30  # stands for any greater cost when a path is sought
Means = NDArray[np.int16]
Start = str | Floats | None  # SPREAD, means in the features' units, or None for the design's start


@dataclass(frozen=True, eq=False)
class Job:
    design: Design
    rows: Features
    bits: int
    start: Start = None

    @cached_property
    def plan(self) -> ModelPlan:
        return ModelPlan.of(DIAGONAL, self.design.speaker_components, self.rows.shape[1], self.bits)

    @cached_property
    def statistics(self) -> NDArray[np.int64]:
        return np.empty(self.plan.statistic_count, np.int64)

    def blank_means(self) -> Means:
        return np.empty((self.plan.components, self.plan.columns), np.int16)


def floor_q8(design: Design, bits: int) -> int:
    """The least variance, in squared steps."""
    floor = design.training.variance_floor * 4.0 ** feature_format(bits).fraction
    return max(round(floor * 256), fitting.LEAST_VARIANCE_Q8)


def spread_means(plan: ModelPlan, rows: Features, seed: int) -> Means:
    means, nearest = np.empty((plan.components, plan.columns), np.int16), np.empty(fitting.START_ROWS, np.int64)
    fitting.spread_means(plan, rows, len(rows), seed, means, nearest)
    return means


def spread_float_means(values: Floats, count: int, seed: int) -> Floats:
    """The rows that the integer trainers start from. Of too many columns, the widest choose them."""
    widest = np.sort(np.argsort(-values.std(axis=0), kind="stable")[:MOST_COLUMNS])
    words = np.ascontiguousarray(feature_format(MOST_BITS).quantise(values[:, widest]), np.int16)
    means = spread_means(ModelPlan.of(DIAGONAL, count, len(widest), MOST_BITS), words, seed)
    return values[[(words == mean).all(axis=1).argmax() for mean in means]]


def _placed(job: Job) -> tuple[Means, NDArray[np.bool_]]:
    """One-pass VQ's code vectors, and the rows that they pruned. Its histogram reads the rows as Q2.5."""
    word = feature_format(job.bits)
    excess = word.fraction - FEATURE.fraction
    coarse = ((job.rows >> excess - 1) + 1 >> 1 if excess > 1 else job.rows << 1 - excess >> 1).clip(-128, 127)
    means, pruned_by = onepass.place(training.Job(job.design, Frames.of(coarse.astype(np.int8)), job.plan.components))
    return word.quantise(MEAN.real(means)).astype(np.int16), pruned_by > 0


def _first_means(job: Job) -> Means:
    settings = job.design.training
    if isinstance(job.start, np.ndarray):
        return feature_format(job.bits).quantise(job.start).astype(np.int16, order="C")
    if job.start == SPREAD:
        return spread_means(job.plan, job.rows, settings.seed)
    if settings.start == "onepass":
        return _placed(job)[0]
    ranks = start_ranks(settings.seed, np.arange(len(job.rows))).astype(np.int64) << 32 | np.arange(len(job.rows))
    return job.rows[np.sort(np.partition(ranks, job.plan.components - 1)[: job.plan.components]) & 2**32 - 1]


def _improved(job: Job, means: Means, iterations: int) -> Means:
    fitting.improve_means(job.plan, job.rows, len(job.rows), means, len(means), iterations, job.statistics)
    return means


def cluster(job: Job) -> tuple[Job, Means]:
    """The job with only the rows that the last iteration saw, and the means."""
    settings = job.design.training
    if settings.trainer == "lbg":
        means = job.blank_means()
        fitting.grow_means(job.plan, job.rows, len(job.rows), means, settings.lbg_passes, job.statistics)
        return job, means
    if settings.trainer == "onepass":
        means, pruned = _placed(job)
        job = replace(job, rows=job.rows[pruned]) if job.design.onepass.ignore_outliers else job
        return job, _improved(job, means, 1)
    return job, _improved(job, _first_means(job), settings.iterations)


def _mixture_of_clusters(job: Job, means: Means) -> IntegerModel:
    model = IntegerModel.blank(job.plan)
    fitting.tally_clusters(job.plan, job.rows, len(job.rows), means, len(means), True, job.statistics)
    fitting.fit_gaussians(job.plan, job.statistics, 1, floor_q8(job.design, job.bits), model.constants, model.words)
    return model


def mixture(job: Job) -> IntegerModel:
    model, settings = _mixture_of_clusters(*cluster(job)), job.design.training
    if settings.trainer == "em":
        arguments = model.constants, model.words, settings.em_iterations, floor_q8(job.design, job.bits)
        fitting.improve_gaussians(job.plan, job.rows, len(job.rows), *arguments, job.statistics)
    return model


def adapted(job: Job, background: IntegerModel) -> IntegerModel:
    prior, settings = background.parameters(), job.design.training
    weight_costs = COST.quantise(-np.log(np.maximum(prior.weights, LEAST_WEIGHT))).astype(np.int32)
    variances = Q(41, 2 * feature_format(job.bits).fraction + 8).quantise(prior.covariances.ravel())
    model = IntegerModel(job.plan, weight_costs, background.words.copy())
    fitting.adapt_gaussians(
        *(job.plan, job.rows, len(job.rows), background.costs(job.rows)[0], variances),
        *(settings.mean_relevance, settings.variance_relevance, floor_q8(job.design, job.bits)),
        *(model.constants, model.words, job.statistics),
    )
    return model


def align(states: tuple[IntegerModel, ...], rows: Features, lengths: tuple[int, ...]) -> NDArray[np.intp]:
    """Each row's state on the best path through its take."""
    costs = np.stack([state.costs(rows)[1] for state in states])
    return segmental.align(np.minimum(costs - costs.min(axis=0), FAR_Q14).astype(np.int32), lengths)


def segmented(job: Job, lengths: tuple[int, ...]) -> tuple[IntegerModel, ...]:
    """Cluster each state's rows and realign the takes, until the path holds."""
    design, path = job.design, segments.uniform_path(lengths, job.design.states)

    def jobs() -> list[Job]:
        shares = (segments.members(path, state, job.plan.components) for state in range(design.states))
        return [replace(job, rows=job.rows[own]) for own in shares]

    means, iterations = [_first_means(each) for each in jobs()], design.training.iterations
    for _ in range(iterations):
        pairs = zip(jobs(), means, strict=True)
        states = tuple(_mixture_of_clusters(own, _improved(own, moved, iterations)) for own, moved in pairs)
        before, path = path, align(states, job.rows, lengths)
        if np.array_equal(path, before):
            break
    return states

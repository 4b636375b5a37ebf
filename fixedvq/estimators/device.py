"""An estimator as a device holds it, and the answers that the device must give."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fixedvq.design import Design
from fixedvq.design.formats import COST
from fixedvq.errors import InputError
from fixedvq.estimators import trainers
from fixedvq.estimators.arithmetic import log_normaliser
from fixedvq.estimators.arrays import Floats
from fixedvq.estimators.base import Estimator, with_training
from fixedvq.estimators.scaling import INPUT, WideScaling, feature_format
from fixedvq.estimators.words import Features, IntegerModel
from fixedvq.kernels.model.estimator import EstimatorPlan
from fixedvq.kernels.model.rows import AXES, CODES, DIAGONAL, ModelPlan

Integers = NDArray[np.int32]  # rows x columns, as the C takes them
DRAWN_ROWS = 128  # or two for each component, if that is more
MOST_ROWS = 4096  # that a device is checked on


@dataclass(frozen=True, eq=False)
class Deployment:
    estimator: Estimator
    model: IntegerModel
    fractions: NDArray[np.int64]  # bits below the point in each column's input
    rows: Integers  # that it is checked and timed on
    rows_are_drawn: bool  # from the model, and not the user's

    @staticmethod
    def of(estimator: Estimator, rows: ArrayLike | None, input_fraction: ArrayLike | None) -> Deployment:
        model = estimator.integer_model()
        fractions = estimator.scaling_.fractions(input_fraction)
        integers = estimator.integer_rows(_drawn(estimator, model.plan) if rows is None else rows, fractions)
        if len(integers) > MOST_ROWS:
            raise InputError(f"rows: {len(integers):,} are over the limit of {MOST_ROWS:,} here; give a sample of them")
        return Deployment(estimator, model, fractions, integers, rows is None)

    @property
    def scaling(self) -> WideScaling:
        return self.estimator.scaling_

    @property
    def fits(self) -> bool:
        """Whether the device can train such a model."""
        return self.model.plan.form in (CODES, DIAGONAL)

    @cached_property
    def design(self) -> Design:
        """The estimator's, with the usual trainer in place of one that runs only on the host."""
        design = self.estimator.design_
        usual = "kmeans" if self.model.plan.form == CODES else "em"
        return design if design.training.trainer in ("kmeans", "lbg") else with_training(design, trainer=usual)

    @cached_property
    def plan(self) -> EstimatorPlan:
        own, training = self.model.plan, self.design.training
        return EstimatorPlan(
            model=ModelPlan.of(own.form, own.components, own.columns, own.bits, block=1),
            inputs=self.scaling.input_plan(own.feature_bits, self.fractions),
            log_normaliser=int(COST.quantise(log_normaliser(self.scaling.unit))),
            grows_by_lbg=training.trainer == "lbg",
            iterations=training.lbg_passes if training.trainer == "lbg" else training.iterations,
            em_iterations=training.em_iterations if training.trainer == "em" else 0,
            variance_floor=trainers.floor_q8(self.design, own.bits),
        )

    @property
    def fingerprint(self) -> int:
        """Of all that gives a model's words their meaning. It does not change when the device fits another."""
        plan = self.model.plan
        shape = np.array([plan.form, plan.components, plan.bits, *self.fractions], "<i4")
        digest = hashlib.sha256(shape.tobytes() + np.asarray(self.plan.inputs.input_scaling, "<i4").tobytes()).digest()
        return int.from_bytes(digest[:4], "little")

    @property
    def output_unit(self) -> float:
        """One step of a squared distance or of a projection, in the units of X."""
        plan, unit = self.model.plan, float(self.scaling.unit[0])
        if plan.form == AXES:
            return unit * 2.0**-self.model.projection_format.fraction
        return (unit * 2.0 ** -feature_format(plan.bits).fraction) ** 2

    @cached_property
    def checked_rows(self) -> Integers:
        """The rows, and then others that lie far out, on the ends of the range and beyond them."""
        plan, random = self.plan.inputs, np.random.default_rng(0)
        low, high = plan.input_scaling[:, :2].T.astype(np.int64) << (plan.unused_bits if plan.coarsens else 0)
        ends = np.array([low, high, low - 1, high + 1, low * 0 + INPUT.min, low * 0 + INPUT.max])
        mixed = np.take_along_axis(ends, random.integers(len(ends), size=(4, plan.columns)), axis=0)
        far = random.integers(low, high, (6, plan.columns), endpoint=True)
        return np.vstack([self.rows, far, ends, mixed]).clip(INPUT.min, INPUT.max).astype(np.int32)

    def features(self, rows: Integers) -> Features:
        return self.scaling.features(np.ldexp(rows.astype(np.float64), -self.fractions), self.model.plan.feature_bits)

    def answers(self, rows: Integers) -> dict[str, NDArray[np.integer]]:
        """What the C gives for each row, by the host's own path from floats."""
        plan, features = self.model.plan, self.features(rows)
        beyond = self.scaling.beyond(np.ldexp(rows.astype(np.float64), -self.fractions), plan.feature_bits)
        clipped: dict[str, np.ndarray] = {"clipped": beyond.sum(axis=1, dtype=np.int32)}
        if plan.form == AXES:
            return {"projections": self.model.project(features)} | clipped
        if plan.form == CODES:
            codes, distances = self.model.nearest(features)
            return {"distances": distances, "labels": codes.astype(np.int32), **clipped}
        labels, costs, shares = self.model.costs(features, shares=True)
        return {"log_densities": self.plan.log_normaliser - costs, "labels": labels, "shares": shares, **clipped}

    def fitted(self, rows: Integers) -> IntegerModel:
        """The model that the device trains on these rows, from the estimator's seed."""
        job = trainers.Job(self.design, self.features(rows), self.model.plan.bits, trainers.SPREAD)
        if self.model.plan.form == DIAGONAL:
            return trainers.mixture(job)
        return IntegerModel.of_codes(feature_format(job.bits).real(trainers.cluster(job)[1]), job.bits)


def _drawn(estimator: Estimator, plan: ModelPlan) -> Floats:
    """Rows like those that the model was fitted on."""
    random, scaling = np.random.default_rng(0), estimator.scaling_
    noise = random.normal(size=(count := max(DRAWN_ROWS, 2 * plan.components), plan.columns))
    learnt = estimator.learnt()
    if plan.form == AXES:
        return scaling.undo(noise)
    if plan.form == CODES:
        return random.choice(learnt["cluster_centers_"], count) + noise * scaling.unit / 4
    own = random.choice(plan.components, count, p=learnt["weights_"] / learnt["weights_"].sum())
    covariances = learnt["covariances_"]
    if plan.form == DIAGONAL:
        return learnt["means_"][own] + noise * np.sqrt(covariances[own])
    return learnt["means_"][own] + np.einsum("tij,tj->ti", np.linalg.cholesky(covariances)[own], noise)

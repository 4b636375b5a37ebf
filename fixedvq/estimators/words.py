"""A model as the integer kernels hold it: made from real parameters, read back, and run on rows of features."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fixedvq.design.formats import COST, Overflow, Q
from fixedvq.errors import InputError
from fixedvq.estimators.arrays import Floats
from fixedvq.estimators.scaling import feature_format
from fixedvq.kernels.model import densities
from fixedvq.kernels.model.rows import AXES, CODES, DIAGONAL, FULL, TIED, ModelPlan

Features = NDArray[np.signedinteger]  # rows x columns, of the plan's `feature_bits`
LEAST_WEIGHT = 1e-300
STEEPEST_SHIFT = -16  # of a triangle's row. Its z then moves in steps of 64


class Parameters(NamedTuple):
    """A mixture in the features' units. Covariances are components x columns, or whole matrices."""

    weights: Floats
    means: Floats
    covariances: Floats


@dataclass(frozen=True, eq=False)
class IntegerModel:
    """kernels/model/rows.py gives the layout of each form."""

    plan: ModelPlan
    constants: NDArray[np.int32]
    words: NDArray[np.int16]

    @staticmethod
    def blank(plan: ModelPlan) -> IntegerModel:
        return IntegerModel(plan, np.zeros(plan.constant_count, np.int32), np.zeros(plan.word_count, np.int16))

    @staticmethod
    def of_codes(means: Floats, bits: int) -> IntegerModel:
        model = IntegerModel.blank(ModelPlan.of(CODES, *means.shape, bits))
        model.words[:] = feature_format(bits).quantise(means).ravel()
        densities.code_norms(model.plan, model.words, len(means), model.constants)
        return model

    @staticmethod
    def of_axes(axes: Floats, mean: Floats, bits: int) -> IntegerModel:
        """Axes of length 1, and the point that projects to zero."""
        plan = ModelPlan.of(AXES, *axes.shape, bits)
        gains = Q(bits, bits - 1).quantise(axes) << _container_bits(plan) - bits
        return IntegerModel(plan, _offsets(plan, gains, mean).astype(np.int32), gains.astype(np.int16).ravel())

    @staticmethod
    def of_mixture(mixture: Parameters, bits: int) -> IntegerModel:
        return (_diagonal if mixture.covariances.ndim == 2 else _full)(mixture, bits)

    @property
    def bytes(self) -> int:
        """On the device."""
        return self.constants.nbytes + self.words.size * _container_bits(self.plan) // 8

    def _terms(self) -> tuple[np.ndarray, np.ndarray]:
        """A diagonal mixture's gains and means, as components x columns."""
        plan, width = self.plan, _container_bits(self.plan)
        pairs = self.words.astype(np.int64).reshape(plan.components, -1, 6)
        both = pairs[..., 1:4:2] << width | pairs[..., 0:4:2] & 2**width - 1, -pairs[..., 4:]
        gains, means = (each.reshape(plan.components, -1)[:, : plan.columns] for each in both)
        return gains, means

    def parameters(self) -> Parameters:
        """Of a diagonal mixture, as it is stored."""
        plan, word = self.plan, feature_format(self.plan.bits)
        gains, means = self._terms()
        deviations = np.ldexp(1 / gains, _gain_format(plan).fraction)
        weights = np.exp(np.log(deviations).sum(axis=1) - COST.real(self.constants))
        return Parameters(weights / weights.sum(), word.real(means), deviations**2)

    def nearest(self, rows: Features) -> tuple[NDArray[np.intp], NDArray[np.int64]]:
        """Each row's code, and its squared distance in squared steps."""
        keys = np.empty(len(rows), np.int64)
        densities.nearest_keys(self.plan, rows, len(rows), self.constants, self.words, self.plan.components, keys)
        return keys & 511, keys >> 9

    def costs(self, rows: Features, shares: bool = False) -> tuple[NDArray[np.int32], NDArray[np.int64], np.ndarray]:
        """Each row's likeliest component, its cost in Q14 nats and, if asked for, each component's UQ1.15 share."""
        count, wanted = len(rows), self.plan.components * shares
        totals, labels, out = np.empty(count, np.int64), np.empty(count, np.int32), np.empty((count, wanted), np.uint16)
        unread = np.empty(0, np.int32 if self.plan.form == DIAGONAL else np.int16)
        short, fine = (rows, unread) if self.plan.form == DIAGONAL else (unread, rows.astype(np.int32, copy=False))
        densities.score_rows(self.plan, short, fine, count, self.constants, self.words, totals, labels, wanted, out)
        return labels, totals, out

    @property
    def projection_format(self) -> Q:
        """In the features' units."""
        return Q(32, _sum_fraction(self.plan) + _container_bits(self.plan) - 1)

    def project(self, rows: Features) -> NDArray[np.int32]:
        out = np.empty((len(rows), self.plan.components), np.int32)
        densities.project_rows(self.plan, rows.astype(np.int32, copy=False), len(rows), self.constants, self.words, out)
        return out

    def is_safe_to_run(self) -> bool:
        """Whether words from a file are within the ranges that the kernels rely on."""
        plan = self.plan
        if (len(self.constants), len(self.words)) != (plan.constant_count, plan.word_count):
            return False
        top = 2 ** (_container_bits(plan) - 1)
        ranges: list[tuple[np.ndarray, int, int]] = [(self.words, -top, top - 1), (self.constants, -(2**30), 2**30)]
        if plan.form == DIAGONAL:
            ranges += [(self._terms()[0], 1, _gain_format(plan).highest)]
        else:
            lines = np.arange(plan.columns)
            triangles = self.words.reshape(-1, plan.columns * (plan.columns + 3) // 2)
            ranges += [(triangles[:, lines * (lines + 3) // 2], STEEPEST_SHIFT, 31)]
        return all(low <= values.min() and values.max() <= high for values, low, high in ranges)


def whiteners(covariances: Floats) -> Floats:
    """The inverse of each matrix's Cholesky factor."""
    try:
        return np.tril(np.linalg.inv(np.linalg.cholesky(covariances)))
    except np.linalg.LinAlgError:
        raise _singular(int(np.linalg.eigvalsh(covariances)[:, 0].argmin())) from None


def _singular(component: int) -> InputError:
    cure = "add a little to its diagonal, as scikit-learn's reg_covar does, or drop a column that the others determine"
    return InputError(f"covariances: that of component {component} is singular or not positive definite; {cure}")


def _container_bits(plan: ModelPlan) -> int:
    return 8 if plan.byte_words else 16


def _sum_fraction(plan: ModelPlan) -> int:
    """The bits below the point in `row_product`, if its gains were whole numbers."""
    return feature_format(plan.feature_bits).fraction - (0 if plan.byte_words else 16)


def _offsets(plan: ModelPlan, gains: NDArray[np.int64], means: Floats) -> NDArray[np.int64]:
    """What brings each `row_product` to exactly zero at the means, however large the gains."""
    products = gains * feature_format(plan.feature_bits).quantise(means)[..., None, :]
    return -(products >> (0 if plan.byte_words else 16)).sum(axis=-1)


def _constants(weights: Floats, gains: Floats) -> NDArray[np.int64]:
    return COST.quantise(-np.log(np.maximum(weights, LEAST_WEIGHT)) - np.log(gains).sum(axis=-1))


def _gain_format(plan: ModelPlan) -> Q:
    """Of a diagonal Gaussian's 1 / sigma, with sigma in units. It ends at two for each step of a feature."""
    bits = 15 if plan.byte_words else 27
    return Q(bits, bits - 1 - feature_format(plan.bits).fraction, signed=False)


def _diagonal(mixture: Parameters, bits: int) -> IntegerModel:
    """A deviation under half a step gets the gain of half a step, and keeps its own c: a row on the mean is right."""
    plan, exact = ModelPlan.of(DIAGONAL, *mixture.means.shape, bits), mixture.covariances**-0.5
    width, terms = (
        _container_bits(plan),
        (_gain_format(plan).quantise(exact).clip(1), feature_format(bits).quantise(-mixture.means)),
    )
    gains, means = (np.pad(each, ((0, 0), (0, plan.columns % 2))).reshape(-1, 2) for each in terms)
    halves = np.stack([Q(width, 0).quantise(gains, overflow=Overflow.WRAP), gains >> width], axis=2)
    words = np.column_stack([halves.reshape(-1, 4), means]).astype(np.int16)
    return IntegerModel(plan, _constants(mixture.weights, exact).astype(np.int32), words.ravel())


def _full(mixture: Parameters, bits: int) -> IntegerModel:
    weights, means, covariances = mixture
    tied = len(weights) > 1 and (covariances == covariances[0]).all()
    plan = ModelPlan.of(TIED if tied else FULL, *means.shape, bits)
    triangles, spare = whiteners(covariances[:1] if tied else covariances), _container_bits(plan) - bits
    exponents = bits - 1 - np.frexp(np.abs(triangles).max(axis=2))[1]
    exponents = np.minimum(exponents, 31 + densities.Z_FRACTION - _sum_fraction(plan) - spare)
    gains = Q(bits, 0).quantise(np.ldexp(triangles, exponents[..., None])) << spare
    shifts = exponents + spare + _sum_fraction(plan) - densities.Z_FRACTION
    if shifts.min() < STEEPEST_SHIFT:
        raise _singular(int(shifts.min(axis=1).argmin()))
    offsets = _offsets(plan, gains, means) + (1 << shifts.clip(0, 29).astype(np.int64) >> 1)  # z rounds to the nearest
    constants = np.column_stack([_constants(weights, triangles.diagonal(axis1=1, axis2=2)), offsets])
    lines = np.concatenate([shifts[..., None], gains], axis=2)
    words = lines[:, np.tri(plan.columns, plan.columns + 1, 1, dtype=bool)]
    return IntegerModel(plan, constants.astype(np.int32).ravel(), words.astype(np.int16).ravel())

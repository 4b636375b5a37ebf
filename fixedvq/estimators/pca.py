"""Principal components of any array."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike

from fixedvq.errors import InputError
from fixedvq.estimators.arithmetic import FloatArithmetic
from fixedvq.estimators.arrays import Floats, Rows, checked_rows, is_feature_format, largest
from fixedvq.estimators.base import Estimator, Learnt
from fixedvq.estimators.words import IntegerModel
from fixedvq.kernels.model.rows import AXES
from fixedvq.reference.principal_axes import axes_of_scatter

if TYPE_CHECKING:
    from fxpmath import Fxp

SUMMED_ROWS = 1 << 14  # at once in the rows' own precision; those sums are added in float64


@dataclass(eq=False)
class PCA(Estimator):
    """The axes are fitted in float; `arithmetic` is that of the projection, which `observed_counts` counts.

    `fit` sets `components_`, `mean_`, `explained_variance_` and `explained_variance_ratio_`.
    """

    n_components: int = 2

    components_, mean_, explained_variance_, explained_variance_ratio_ = Learnt(), Learnt(), Learnt(), Learnt()

    _FORM = AXES
    _ONE_UNIT = True
    _ARITHMETICS = ("integer", "float")

    def transform(self, X: ArrayLike | Fxp) -> Floats:
        return self._train(self._frames(X)) * self.scaling_.unit[0]

    def fit_transform(self, X: ArrayLike | Fxp, y: None = None) -> Floats:
        return self.fit(X).transform(X)

    def transform_fxp(self, X: ArrayLike | Fxp) -> Fxp:
        """The projection as the kernel gives it, in the features' units."""
        frames, word = self._frames(X), self._words().projection_format
        return word.fxp(word.quantise(self._train(frames)))

    def inverse_transform(self, X: ArrayLike | Fxp) -> Floats:
        self._check_fitted()
        rows, _ = checked_rows(X, self._engine.most_columns)
        if rows.shape[1] != len(self.components_):
            raise InputError(f"X: it has {rows.shape[1]} columns; give the {len(self.components_)} of transform")
        return rows @ self.components_ + self.mean_

    def _parameters(self) -> dict[str, Any]:
        count, most = self.n_components, self.n_features_in_
        if isinstance(count, bool) or not isinstance(count, int | np.integer) or not 1 <= count <= most:
            raise InputError(f"n_components = {count!r}: give a whole number from 1 to X's {most} columns")
        return {}

    def _least_rows(self) -> int:
        return self.n_components

    def _fit(self, X: ArrayLike | Fxp, **options: Any) -> Self:
        """Fitting runs no kernel, so the rows are not narrowed."""
        copy = replace(self)
        rows = copy._measure(X)
        copy._warn_of_clipping(rows, vars(copy).pop("_bounds"))
        vars(self).update(vars(copy))
        return self

    def _scaling(self, rows: Rows, given: Any) -> Any:
        scaling = super()._scaling(rows, given)
        if is_feature_format(given):  # nothing has measured the rows
            self._moments(rows, scaling.centre, scaling.unit)
        return scaling

    def _moments(self, rows: Rows, centre: Floats, spread: Floats) -> Floats:
        """One pass gives the scaling its moments, and the axes their scatter."""
        squares_fit = spread[0] > 1e-9 and largest(np.abs(self._bounds)) < 1e9  # then float32 rows stay float32
        # Columns that lie around zero lose no precision in their squares, so they are not moved first.
        in_place = squares_fit and largest(np.abs(centre)) < 2 * spread[0]
        origin = (0 * centre if in_place else centre).astype(rows.dtype if squares_fit else np.float64)
        total, products = np.zeros(rows.shape[1]), np.zeros((rows.shape[1],) * 2)
        ones = np.ones(min(len(rows), SUMMED_ROWS), origin.dtype)
        for start in range(0, len(rows), SUMMED_ROWS):
            block = rows[start : start + SUMMED_ROWS]
            gaps = block if in_place else block - origin
            total += ones[: len(gaps)] @ gaps
            products += gaps.T @ gaps
        self._mean = origin + (total := total / len(rows))
        self._covariance = products / len(rows) - total[:, None] * total
        offset = self._mean - centre
        return np.array([offset, self._covariance.diagonal() + offset * offset])

    def _measure(self, X: ArrayLike | Fxp) -> Rows:
        rows = super()._measure(X)
        covariance = vars(self).pop("_covariance")
        axes = axes_of_scatter(covariance, self.n_components)
        spreads = np.maximum((axes @ covariance * axes).sum(axis=1), 0)
        self._learnt = {
            "components_": axes,
            "mean_": vars(self).pop("_mean"),
            "explained_variance_": spreads * (len(rows) / max(len(rows) - 1, 1)),
            "explained_variance_ratio_": spreads / (covariance.trace() or 1),
        }
        return rows

    def _train(self, frames: Any) -> Floats:
        if isinstance(self._engine, FloatArithmetic):
            return (frames.values - self.scaling_.apply(self.mean_)) @ self.components_.T
        model = self._words()
        return model.projection_format.real(model.project(frames.values))

    def _shapes(self) -> dict[str, tuple[int, ...]]:
        axes, columns = self.n_components, self.n_features_in_
        variances = dict.fromkeys(("explained_variance_", "explained_variance_ratio_"), (axes,))
        return {"components_": (axes, columns), "mean_": (columns,), **variances}

    def _adopt(self, learnt: dict[str, Floats]) -> None:
        if np.abs(learnt["components_"]).max() > 1 + 1e-6:
            raise InputError("components: an entry is beyond ±1; give axes of length 1")
        self._scaled_means("mean", learnt["mean_"])
        self._learnt = learnt

    def _words(self) -> IntegerModel:
        return IntegerModel.of_axes(self.components_, self.scaling_.apply(self.mean_), self._bits)

"""Principal components of any array."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike

from fixedvq.errors import InputError
from fixedvq.estimators.arrays import Floats, Rows, checked_rows
from fixedvq.estimators.base import Estimator
from fixedvq.kernels.projection import PROJECTION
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

    _ONE_UNIT = True

    def transform(self, X: ArrayLike | Fxp) -> Floats:
        frames = self._frames(X)
        offset = self.components_ @ self.scaling_.apply(self.mean_)
        return (self._engine.project(frames, self.components_) - offset) * self.scaling_.unit[0]

    def fit_transform(self, X: ArrayLike | Fxp, y: None = None) -> Floats:
        return self.fit(X).transform(X)

    def transform_fxp(self, X: ArrayLike | Fxp) -> Fxp:
        """The projection as the kernel gives it: of the scaled features, in Q6.9, before its mean is removed."""
        frames = self._frames(X)
        return PROJECTION.fxp(PROJECTION.quantise(self._engine.project(frames, self.components_)))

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
        copy._engine.warn_if_saturated(rows, copy.scaling_)
        vars(self).update(vars(copy))
        return self

    def _measure(self, X: ArrayLike | Fxp) -> Rows:
        rows = super()._measure(X)
        scaling, count = self.scaling_, len(rows)
        squares_fit = scaling.fits_all and 1e-9 < scaling.unit[0] < 1e9  # then float32 rows stay float32
        # Columns that lie around zero lose no precision in their squares, so they are not moved first.
        in_place = squares_fit and scaling.spans_zero
        centre = (0 * scaling.centre if in_place else scaling.centre).astype(rows.dtype if squares_fit else np.float64)
        total, products = np.zeros(rows.shape[1]), np.zeros((rows.shape[1],) * 2)
        ones = np.ones(min(count, SUMMED_ROWS), centre.dtype)
        for start in range(0, count, SUMMED_ROWS):
            block = rows[start : start + SUMMED_ROWS]
            gaps = block if in_place else block - centre
            total += (ones[: len(gaps)] @ gaps).astype(np.float64)
            products += (gaps.T @ gaps).astype(np.float64)
        scatter = products - total[:, None] * (total / count)
        self.components_, self.mean_ = axes_of_scatter(scatter, self.n_components), centre + total / count
        spreads = np.maximum((self.components_ @ scatter * self.components_).sum(axis=1), 0)
        self.explained_variance_ = spreads / max(count - 1, 1)
        self.explained_variance_ratio_ = spreads / (scatter.trace() or 1)
        return rows

    def _train(self, frames: Any) -> Floats:
        return self._engine.project(frames, self.components_)

"""Vector quantisers. They scale all columns alike, so that the nearest code vector is the same before and after."""

from __future__ import annotations

import warnings
from dataclasses import KW_ONLY, dataclass, replace
from numbers import Real
from typing import TYPE_CHECKING, Any, ClassVar, Literal

import numpy as np
from numpy.typing import ArrayLike

from fixedvq.errors import InputError, InputWarning
from fixedvq.estimators.arithmetic import Labels
from fixedvq.estimators.arrays import Floats, Rows, middles
from fixedvq.estimators.base import Estimator, Learnt, Seed
from fixedvq.estimators.loops import distortions, extremes
from fixedvq.estimators.scaling import NARROW_FENCE, WideScaling
from fixedvq.estimators.words import IntegerModel
from fixedvq.kernels.model.rows import CODES
from fixedvq.reference.training.onepass import principal_medians

if TYPE_CHECKING:
    from fxpmath import Fxp


@dataclass(eq=False)
class Codebook(Estimator):
    """`fit` sets `cluster_centers_`, `labels_` and `inertia_`, in the units of X."""

    n_clusters: int = 8

    cluster_centers_ = Learnt()

    _FORM = CODES
    _ONE_UNIT = True
    _TRAINER: ClassVar[str]

    @property
    def means_fxp_(self) -> Fxp:
        """The code vectors as the kernels hold them: scaled, and in words."""
        return self._means_fxp(self.cluster_centers_)

    def predict(self, X: ArrayLike | Fxp) -> Labels:
        """Each row's nearest code vector."""
        frames = self._frames(X)
        return self._engine.nearest(self.design_, frames, self._means)

    def fit_predict(self, X: ArrayLike | Fxp, y: None = None) -> Labels:
        return self.fit(X).labels_

    def transform(self, X: ArrayLike | Fxp) -> Floats:
        """Each row's distance from every code vector."""
        rows = self._rows(X)[0]
        labels = (np.full(len(rows), code) for code in range(len(self.cluster_centers_)))
        return np.sqrt(np.stack([distortions(rows, self.cluster_centers_, each) for each in labels], axis=1))

    def fit_transform(self, X: ArrayLike | Fxp, y: None = None) -> Floats:
        return self.fit(X).transform(X)

    def score_samples(self, X: ArrayLike | Fxp) -> Floats:
        """Minus each row's squared distance from its code vector. That distance is never clipped."""
        return -distortions(self._rows(X)[0], self.cluster_centers_, self.predict(X))

    def score(self, X: ArrayLike | Fxp, y: None = None) -> float:
        """Minus the summed distortion, as scikit-learn's K-means has it."""
        return float(self.score_samples(X).sum())

    def _parameters(self) -> dict[str, Any]:
        return super()._parameters() | {"trainer": self._TRAINER}

    def _train(self, frames: Any) -> Floats:
        return self._engine.codebook(self.design_, frames, self._start())

    def _publish(self, trained: Floats, rows: Rows, frames: Any) -> None:
        self._means, self._learnt = trained, {"cluster_centers_": self.scaling_.undo(trained)}
        self.labels_ = self._engine.nearest(self.design_, frames, trained)
        self.inertia_ = float(distortions(rows, self.cluster_centers_, self.labels_).sum())
        if (used := np.count_nonzero(np.bincount(self.labels_))) < len(trained):
            message = f"only {used} of {len(trained)} clusters hold rows; X may have too few distinct ones for so many"
            warnings.warn(message, InputWarning, 5)

    def _fitness(self, frames: Any) -> float:
        return -self.inertia_

    def _shapes(self) -> dict[str, tuple[int, ...]]:
        return {"cluster_centers_": (self.design_.speaker_components, self.n_features_in_)}

    def _adopt(self, learnt: dict[str, Floats]) -> None:
        self._means, self._learnt = self._scaled_means("cluster_centers_", learnt["cluster_centers_"]), learnt

    def _words(self) -> IntegerModel:
        return IntegerModel.of_codes(self._means, self._bits)


@dataclass(eq=False)
class KMeans(Codebook):
    """K-means, until no mean moves or for `max_iter` iterations. Of `n_init` starts, the best is kept.

    `init` is "k-means++", "random", "onepass" or an array of means. Unset, it is k-means++, or the verifier's "random".
    """

    _: KW_ONLY
    init: str | ArrayLike | None = None
    n_init: int = 1
    max_iter: int = 100
    random_state: Seed = 0

    _TRAINER = "kmeans"


@dataclass(eq=False)
class LBG(Codebook):
    """Splits every mean in two, with `n_passes` K-means iterations a level. `n_clusters` is a power of two."""

    _: KW_ONLY
    n_passes: int = 1

    _TRAINER = "lbg"


@dataclass(eq=False)
class OnePassVQ(Codebook):
    """One-pass VQ. A `radius`, in the units of X, selects Li's own form; `random_state` shifts the histogram's grid."""

    _: KW_ONLY
    radius: float | None = None
    weight: float = 2.0
    weight_step: float = 0.0
    medians: Literal["direct", "principal"] = "direct"
    ignore_outliers: bool = False
    random_state: Seed = 0

    _TRAINER = "onepass"

    def _parameters(self) -> dict[str, Any]:
        parameters, allowed = super()._parameters(), ("direct", "principal")[: 1 + (self.arithmetic == "float")]
        if not isinstance(self.medians, str) or self.medians not in allowed:
            raise InputError(f"medians = {self.medians!r}: use 'direct', or 'principal' with arithmetic='float'")
        if isinstance(self.radius, Real):
            unit = float(self.scaling_.unit[0])
            if not 0.1 <= (radius := float(self.radius) / unit) <= 64:
                raise InputError(f"radius = {self.radius}: for this X, give {0.1 * unit:.3g} to {64 * unit:.3g}")
            parameters["radius"] = radius
        return parameters

    def _wide_scaling(self, given: Any, rows: Rows, means: Floats | None = None) -> WideScaling:
        """Outliers that are ignored must not widen the scale either, since the histogram spans ±4 of its units."""
        scaling, (centre, spread) = super()._wide_scaling(given, rows, means), middles(rows, one_unit=True)
        if self.ignore_outliers and spread.any():
            inliers = rows[(np.abs(rows - centre) <= NARROW_FENCE * spread).all(axis=1)]
            if len(inliers):
                own = WideScaling.learn(inliers, extremes(inliers), True, self._bits, self.reach, means, self._moments)
                return replace(own, input_fraction=scaling.input_fraction)
        return scaling

    def _prepare(self, X: ArrayLike | Fxp) -> tuple[Rows, Any]:
        rows, frames = super()._prepare(X)
        if self.ignore_outliers:
            self._outliers = np.flatnonzero((np.abs(self.scaling_.apply(rows)) > 4).any(axis=1))  # of the histogram
        return rows, frames

    def _train(self, frames: Any) -> Floats:
        if self.ignore_outliers:  # saturation would heap the farthest in the corners, and the heaps look like clusters
            frames = type(frames).of(np.delete(frames.values, self._outliers, axis=0))
        if self.medians == "principal":
            return self._engine.codebook(self.design_, frames, None, principal_medians)
        return super()._train(frames)

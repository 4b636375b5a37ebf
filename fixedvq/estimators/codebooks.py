"""Vector quantisers. They scale all columns alike, so that the nearest code vector is the same before and after."""

from __future__ import annotations

import warnings
from dataclasses import KW_ONLY, dataclass
from numbers import Real
from typing import TYPE_CHECKING, Any, ClassVar, Literal

import numpy as np
from numpy.typing import ArrayLike

from fixedvq.design.formats import MEAN
from fixedvq.errors import InputError, InputWarning
from fixedvq.estimators.arithmetic import Labels
from fixedvq.estimators.arrays import Floats, Rows
from fixedvq.estimators.base import Estimator, Seed
from fixedvq.estimators.loops import distortions
from fixedvq.reference.training.onepass import principal_medians

if TYPE_CHECKING:
    from fxpmath import Fxp


@dataclass(eq=False)
class Codebook(Estimator):
    """`fit` sets `cluster_centers_`, `labels_` and `inertia_`, in the units of X."""

    n_clusters: int = 8

    _ONE_UNIT = True
    _TRAINER: ClassVar[str]

    @property
    def means_fxp_(self) -> Fxp:
        """The code vectors as the kernels hold them: scaled, in Q2.9."""
        if not hasattr(self, "_means"):
            raise AttributeError("means_fxp_ exists after fit(X)")
        return MEAN.fxp(MEAN.quantise(self._means))

    def predict(self, X: ArrayLike | Fxp) -> Labels:
        """Each row's nearest code vector."""
        frames = self._frames(X)
        return self._engine.nearest(self.design_, frames, self._means)

    def fit_predict(self, X: ArrayLike | Fxp, y: None = None) -> Labels:
        return self.fit(X).labels_

    def score_samples(self, X: ArrayLike | Fxp) -> Floats:
        """Minus each row's squared distance from its code vector."""
        return -distortions(self._rows(X), self.cluster_centers_, self.predict(X))

    def score(self, X: ArrayLike | Fxp, y: None = None) -> float:
        """Minus the summed distortion, as scikit-learn's K-means has it."""
        return float(self.score_samples(X).sum())

    def _parameters(self) -> dict[str, Any]:
        return super()._parameters() | {"trainer": self._TRAINER}

    def _train(self, frames: Any) -> Floats:
        return self._engine.codebook(self._TRAINER, self.design_, frames)

    def _publish(self, trained: Floats, rows: Rows, frames: Any) -> None:
        self._means, self.cluster_centers_ = trained, self.scaling_.undo(trained)
        self.labels_ = self._engine.nearest(self.design_, frames, trained)
        self.inertia_ = float(distortions(rows, self.cluster_centers_, self.labels_).sum())
        if (used := np.count_nonzero(np.bincount(self.labels_))) < len(trained):
            message = f"only {used} of {len(trained)} clusters hold rows; X may have too few distinct ones for so many"
            warnings.warn(message, InputWarning, 4)


@dataclass(eq=False)
class KMeans(Codebook):
    """K-means from seeded random rows or from one-pass VQ. It stops when no mean moves, or after `max_iter`."""

    _: KW_ONLY
    init: Literal["random", "onepass"] = "random"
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

    def _prepare(self, X: ArrayLike | Fxp) -> tuple[Rows, Any]:
        rows, frames = super()._prepare(X)
        self._outliers = self.scaling_.outliers(rows)
        return rows, frames

    def _train(self, frames: Any) -> Floats:
        if self.ignore_outliers:  # saturation would heap the farthest in the corners, and the heaps look like clusters
            frames = type(frames).of(np.delete(frames.values, self._outliers, axis=0))
        if self.medians == "principal":
            return self._engine.codebook(self._TRAINER, self.design_, frames, principal_medians)
        return super()._train(frames)

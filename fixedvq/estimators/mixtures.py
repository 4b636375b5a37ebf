"""Gaussian mixtures. They scale each column by itself, and `variance_floor` is in those scaled units."""

from __future__ import annotations

from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, Any, Literal, get_args

import numpy as np
from numpy.typing import ArrayLike

from fixedvq.design.formats import MEAN
from fixedvq.design.sections import BackgroundTrainer
from fixedvq.errors import InputError
from fixedvq.estimators.arithmetic import Labels
from fixedvq.estimators.arrays import Floats, Rows, Scaling
from fixedvq.estimators.base import Estimator, Seed
from fixedvq.reference import full_covariance
from fixedvq.reference.training import Job

if TYPE_CHECKING:
    from fxpmath import Fxp


class Density(Estimator):
    """`fit` sets `weights_`, `means_` and `covariances_`, in the units of X, and `model_`, which the scorers read."""

    @property
    def means_fxp_(self) -> Fxp:
        """The means as the kernels hold them: scaled, in Q2.9."""
        return MEAN.fxp(MEAN.quantise(self.scaling_.apply(self.means_)))

    def predict(self, X: ArrayLike | Fxp) -> Labels:
        """Each row's likeliest component."""
        frames = self._frames(X)
        return self._engine.likeliest(self.model_, frames)

    def fit_predict(self, X: ArrayLike | Fxp, y: None = None) -> Labels:
        return self.fit(X).predict(X)

    def score_samples(self, X: ArrayLike | Fxp) -> Floats:
        """Each row's log density, in nats."""
        return self._log_densities(self._frames(X))[:, 0]

    def score(self, X: ArrayLike | Fxp, y: None = None) -> float:
        return float(self.score_samples(X).mean())

    def _log_densities(self, frames: Any) -> Floats:
        return self._engine.log_likelihoods(self.model_, frames) - np.log(self.scaling_.unit).sum()

    def _train(self, frames: Any) -> Any:
        return self._engine.train(self.design_, frames)

    def _publish(self, trained: Any, rows: Rows, frames: Any) -> None:
        self.model_ = trained
        weights, means, variances = (
            self._of_states(each) for each in zip(*self._engine.parameters(trained), strict=True)
        )
        self.weights_, self.means_ = weights, self.scaling_.undo(means)
        self.covariances_ = variances * self.scaling_.unit**2

    def _of_states(self, arrays: tuple[Floats, ...]) -> Floats:
        return arrays[0]


@dataclass(eq=False)
class GaussianMixture(Density):
    """Diagonal Gaussians by `max_iter` K-means and `em_iter` EM iterations, or from the clusters of a VQ `trainer`."""

    n_components: int = 1
    _: KW_ONLY
    trainer: BackgroundTrainer = "em"
    init: Literal["random", "onepass"] = "random"
    max_iter: int = 10
    em_iter: int = 10
    variance_floor: float = 0.04
    random_state: Seed = 0

    def _parameters(self) -> dict[str, Any]:
        parameters = super()._parameters()
        if self.trainer not in get_args(BackgroundTrainer):
            raise InputError(f"trainer = {self.trainer!r}: use one of {', '.join(get_args(BackgroundTrainer))}")
        return parameters


@dataclass(eq=False)
class AdaptedMixture(Density):
    """MAP adaptation of a fitted `background` of the same arithmetic, on its scaling. `clone` leaves it fitted."""

    background: GaussianMixture
    _: KW_ONLY
    mean_relevance: int = 2
    variance_relevance: int = 32

    def _scaling(self, rows: Rows, bounds: Floats, already_features: bool) -> Scaling:
        prior = self.background
        if not isinstance(prior, GaussianMixture) or not hasattr(prior, "model_"):
            raise InputError("background: it is not a fitted GaussianMixture; give GaussianMixture(n).fit(X)")
        if type(prior._engine) is not type(self._engine):
            raise InputError(f"arithmetic = {self.arithmetic!r}: the background was fitted in the other; use the same")
        prior._rows(rows[:1])  # refuses another width
        return Scaling(prior.scaling_.centre, prior.scaling_.unit)

    def _parameters(self) -> dict[str, Any]:
        prior = self.background.design_.training
        inherited = {"trainer": "map", "n_components": prior.components, "variance_floor": prior.variance_floor}
        return super()._parameters() | inherited

    def _train(self, frames: Any) -> Any:
        return self._engine.train(self.design_, frames, self.background.model_)


@dataclass(eq=False)
class FullGaussian(Density):
    """Gaussians with full `covariances_`, one for each K-means cluster. It runs in float only."""

    n_components: int = 1
    _: KW_ONLY
    arithmetic: Literal["float"] = "float"
    max_iter: int = 10
    variance_floor: float = 0.001
    random_state: Seed = 0

    def _parameters(self) -> dict[str, Any]:
        if self.arithmetic != "float":
            raise InputError("FullGaussian has no integer form; use arithmetic='float', or GaussianMixture")
        return super()._parameters()

    def _train(self, frames: Any) -> Any:
        return (full_covariance.train(Job(self.design_, frames, self.design_.speaker_components)),)

    def _publish(self, trained: Any, rows: Rows, frames: Any) -> None:
        super()._publish(trained, rows, frames)
        self.covariances_ = trained[0].covariances * np.outer(self.scaling_.unit, self.scaling_.unit)

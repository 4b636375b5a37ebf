"""Gaussian mixtures. They scale each column by itself, and `variance_floor` is in those scaled units."""

from __future__ import annotations

from collections.abc import Iterator
from copy import copy as shallow_copy
from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, Any, Self, get_args

import numpy as np
from numpy.typing import ArrayLike

from fixedvq.design.sections import BackgroundTrainer
from fixedvq.errors import InputError
from fixedvq.estimators.arithmetic import FloatArithmetic, IntegerArithmetic, Labels
from fixedvq.estimators.arrays import LARGEST, Floats, Rows
from fixedvq.estimators.base import REACH, Arithmetic, Estimator, Learnt, Seed, with_training
from fixedvq.estimators.scaling import WideScaling
from fixedvq.estimators.trainers import SPREAD
from fixedvq.estimators.words import LEAST_WEIGHT, IntegerModel, Parameters, whiteners
from fixedvq.kernels.model.rows import DIAGONAL, FULL
from fixedvq.reference import full_covariance

if TYPE_CHECKING:
    from fxpmath import Fxp

UNEVEN = 3  # a ratio of two columns' units


class Density(Estimator):
    """`fit` sets `weights_`, `means_` and `covariances_`, in the units of X, and `model_`, which the scorers read."""

    weights_, means_, covariances_ = Learnt(), Learnt(), Learnt()

    _HAS_STATES = False

    @property
    def means_fxp_(self) -> Fxp:
        """The means as the kernels hold them: scaled, and in words."""
        return self._means_fxp(self.means_)

    def predict(self, X: ArrayLike | Fxp) -> Labels:
        """Each row's likeliest component."""
        frames = self._frames(X)
        return self._engine.likeliest(self.model_, frames)

    def fit_predict(self, X: ArrayLike | Fxp, y: None = None) -> Labels:
        return self.fit(X).predict(X)

    def predict_proba(self, X: ArrayLike | Fxp) -> Floats:
        """Each component's posterior probability for each row."""
        frames = self._frames(X)
        shares = self._engine.shares(self.model_, frames)
        return shares / shares.sum(axis=1, keepdims=True)

    def score_samples(self, X: ArrayLike | Fxp) -> Floats:
        """Each row's log density, in nats."""
        return self._log_densities(self._frames(X))[:, 0]

    def score(self, X: ArrayLike | Fxp, y: None = None) -> float:
        return float(self.score_samples(X).mean())

    def _log_densities(self, frames: Any) -> Floats:
        return self._engine.log_densities(self.model_, frames, self.scaling_.unit)

    def _fitness(self, frames: Any) -> float:
        return float(self._log_densities(frames).sum())

    def _train(self, frames: Any) -> Any:
        return self._engine.train(self.design_, frames, self._start())

    def _publish(self, trained: Any, rows: Rows, frames: Any) -> None:
        stacked = map(np.stack, zip(*self._engine.parameters(trained), strict=True))
        self.model_, self._learnt = (
            trained,
            self._in_units(*(each if self._HAS_STATES else each[0] for each in stacked)),
        )

    def _squared_unit(self) -> Floats:
        return self.scaling_.unit**2

    def _in_units(self, weights: Floats, means: Floats, covariances: Floats) -> dict[str, Floats]:
        covariances = covariances * self._squared_unit()
        return {"weights_": weights, "means_": self.scaling_.undo(means), "covariances_": covariances}

    def _shapes(self) -> dict[str, tuple[int, ...]]:
        weights = (self.design_.states,) * self._HAS_STATES + (self.design_.speaker_components,)
        means, covariances = (*weights, self.n_features_in_), (*weights, *self._squared_unit().shape)
        return {"weights_": weights, "means_": means, "covariances_": covariances}

    def _adopt(self, learnt: dict[str, Floats]) -> None:
        weights, covariances = learnt["weights_"], learnt["covariances_"] / self._squared_unit()
        if weights.min() < 0 or not np.allclose(weights.sum(axis=-1), 1, atol=1e-4):
            raise InputError("weights: give values of 0 or more that add up to 1")
        self._check_covariances(covariances)
        whole = Parameters(
            np.maximum(weights, LEAST_WEIGHT), self._scaled_means("means", learnt["means_"]), covariances
        )
        states = list(map(Parameters, *whole)) if self._HAS_STATES else [whole]
        self.model_, self._learnt = self._engine.mixture(self.design_, states), learnt

    def _check_covariances(self, covariances: Floats) -> None:
        if not covariances.min() > 1 / LARGEST:
            raise InputError("covariances: a variance is zero or less, so the model is singular; give it a floor")

    def _words(self) -> IntegerModel:
        return self.model_[0]


class ClusteredDensity(Density):
    """A mixture that starts from K-means."""

    init: str | None
    means_init: ArrayLike | None

    def _trained_copies(self, rows: Rows, frames: Any) -> Iterator[Self]:
        """Scaling each column by itself magnifies one that holds only noise, and K-means then splits along it.

        So where the columns' units differ much, the default start has a second try, from K-means in the units of X.
        """
        unit, by_default = self.scaling_.unit, self.init is None and self.means_init is None and self._start() == SPREAD
        tries_again = (
            by_default and self.design_.training.trainer in ("em", "kmeans") and unit.max() > UNEVEN * unit.min()
        )
        for own in super()._trained_copies(rows, frames):
            yield own
            if tries_again:
                other = shallow_copy(self)
                other.means_init, other.design_ = own._unscaled_start(rows), with_training(own.design_, iterations=1)
                other._publish(other._train(frames), rows, frames)
                other.means_init, other.design_ = None, own.design_
                yield other

    def _unscaled_start(self, rows: Rows) -> Floats:
        engine = self._engine if self._FORM == DIAGONAL else FloatArithmetic()
        even = WideScaling.spanning(self.scaling_.centre, REACH * self.scaling_.unit, one_unit=True)
        means = engine.codebook(with_training(self.design_, trainer="kmeans"), engine.frames(rows, even), SPREAD)
        limit = IntegerArithmetic.sure_reach
        return self.scaling_.undo(self.scaling_.apply(even.undo(means)).clip(-limit, limit))


@dataclass(eq=False)
class GaussianMixture(ClusteredDensity):
    """Diagonal Gaussians by `max_iter` K-means and `em_iter` EM iterations, or from the clusters of a VQ `trainer`.

    `init` and `n_init` are as for `KMeans`, and EM starts from the rows nearest to `means_init`, if it is given.
    Unset, `variance_floor` is the least that the words hold, or the verifier's 0.04.
    """

    n_components: int = 1
    _: KW_ONLY
    trainer: BackgroundTrainer = "em"
    init: str | None = None
    means_init: ArrayLike | None = None
    n_init: int = 1
    max_iter: int = 10
    em_iter: int = 10
    variance_floor: float | None = None
    random_state: Seed = 0

    def _parameters(self) -> dict[str, Any]:
        parameters = super()._parameters()
        if self.trainer not in get_args(BackgroundTrainer):
            raise InputError(f"trainer = {self.trainer!r}: use one of {', '.join(get_args(BackgroundTrainer))}")
        return parameters | ({"max_iter": 1} if self.trainer == "em" and self.means_init is not None else {})


@dataclass(eq=False)
class AdaptedMixture(Density):
    """MAP adaptation of a fitted `background` of the same arithmetic, on its scaling. `clone` leaves it fitted."""

    background: GaussianMixture
    _: KW_ONLY
    mean_relevance: int = 2
    variance_relevance: int = 32

    def _scaling(self, rows: Rows, given: Any) -> Any:
        prior = self.background
        if not isinstance(prior, GaussianMixture) or not hasattr(prior, "model_"):
            raise InputError("background: it is not a fitted GaussianMixture; give GaussianMixture(n).fit(X)")
        if prior._engine != self._engine:
            raise InputError("arithmetic and bits: the background was fitted with others; use the same")
        prior._rows(rows[:1])  # refuses another width
        return prior.scaling_

    def _parameters(self) -> dict[str, Any]:
        prior = self.background.design_.training
        inherited = {"trainer": "map", "n_components": prior.components, "variance_floor": prior.variance_floor}
        return super()._parameters() | inherited

    def _train(self, frames: Any) -> Any:
        return self._engine.train(self.design_, frames, None, self.background.model_)


@dataclass(eq=False)
class FullGaussian(ClusteredDensity):
    """Gaussians with full `covariances_`, one for each K-means cluster. `init` and the rest are `GaussianMixture`'s.

    They are always fitted in float, and `arithmetic` is that of the scoring.
    """

    n_components: int = 1
    _: KW_ONLY
    arithmetic: Arithmetic = "float"
    init: str | None = None
    means_init: ArrayLike | None = None
    n_init: int = 1
    max_iter: int = 10
    variance_floor: float | None = None
    random_state: Seed = 0

    _FORM = FULL
    _ARITHMETICS = ("integer", "float")

    def _prepare(self, X: ArrayLike | Fxp) -> tuple[Rows, Any]:
        self._training_rows, frames = super()._prepare(X)
        return self._training_rows, frames

    def _train(self, frames: Any) -> Any:
        exact = FloatArithmetic()
        job = exact.job(self.design_, exact.frames(self._training_rows, self.scaling_), self._start())
        return full_covariance.train(job)

    def _publish(self, trained: Any, rows: Rows, frames: Any) -> None:
        del self._training_rows
        self._adopt(self._in_units(trained.weights, trained.means, trained.covariances))

    def _squared_unit(self) -> Floats:
        return np.outer(self.scaling_.unit, self.scaling_.unit)

    def _check_covariances(self, covariances: Floats) -> None:
        if np.abs(covariances - covariances.transpose(0, 2, 1)).max() > 1e-4 * np.abs(covariances).max():
            raise InputError("covariances: a matrix is not symmetric; give covariances, and not their Cholesky factors")
        whiteners(covariances)

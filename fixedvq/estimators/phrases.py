"""A left-to-right HMM for any sequence of rows."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike

from fixedvq.errors import InputError
from fixedvq.estimators.arithmetic import Labels
from fixedvq.estimators.arrays import Floats, Rows
from fixedvq.estimators.base import Seed
from fixedvq.estimators.mixtures import Density
from fixedvq.estimators.words import IntegerModel
from fixedvq.reference.segments import check_takes

if TYPE_CHECKING:
    from fxpmath import Fxp

Lengths = Sequence[int] | None


@dataclass(eq=False)
class SegmentalKMeans(Density):
    """`n_states` states that share `n_components` Gaussians evenly; unset, each has one.

    X holds takes end to end, and `lengths` their numbers of rows; unset, it is one take.
    The first axis of `weights_`, `means_` and `covariances_` is the state.
    """

    n_states: int = 8
    _: KW_ONLY
    n_components: int | None = None
    max_iter: int = 10
    variance_floor: float | None = None
    random_state: Seed = 0

    _HAS_STATES = True

    def fit(self, X: ArrayLike | Fxp, y: None = None, *, lengths: Lengths = None) -> Self:
        return self._fit(X, lengths=lengths)

    def predict(self, X: ArrayLike | Fxp, *, lengths: Lengths = None) -> Labels:
        """Each row's state on the Viterbi path through its take."""
        frames = self._takes(self._frames(X), lengths)
        return self._engine.align(self.model_, frames)

    def fit_predict(self, X: ArrayLike | Fxp, y: None = None, *, lengths: Lengths = None) -> Labels:
        return self.fit(X, lengths=lengths).predict(X, lengths=lengths)

    def predict_proba(self, X: ArrayLike | Fxp, *, lengths: Lengths = None) -> Floats:
        """1 for each row's state on that path, and 0 for the others."""
        path = self.predict(X, lengths=lengths)
        return np.eye(self.design_.states)[path]

    def score_samples(self, X: ArrayLike | Fxp, *, lengths: Lengths = None) -> Floats:
        """Each row's log density in that state, in nats."""
        frames = self._takes(self._frames(X), lengths)
        path = self._engine.align(self.model_, frames)
        return self._log_densities(frames)[np.arange(len(path)), path]

    def score(self, X: ArrayLike | Fxp, y: None = None, *, lengths: Lengths = None) -> float:
        return float(self.score_samples(X, lengths=lengths).mean())

    def _prepare(self, X: ArrayLike | Fxp, lengths: Lengths = None) -> tuple[Rows, Any]:
        rows, frames = super()._prepare(X)
        return rows, self._takes(frames, lengths)

    def _takes(self, frames: Any, lengths: Lengths) -> Any:
        rows = len(frames.values)
        given = np.array([rows] if lengths is None else lengths, object)
        if given.ndim != 1 or not all(isinstance(each, int | np.integer) for each in given) or given.sum() != rows:
            raise InputError(f"lengths: give a whole number for each take, and make them add up to X's {rows} rows")
        check_takes(given.tolist(), self.design_.states)
        return replace(frames, lengths=tuple(map(int, given)))

    def _parameters(self) -> dict[str, Any]:
        parameters = super()._parameters() | {"trainer": "segmental"}
        return parameters | ({"n_components": parameters["n_states"]} if self.n_components is None else {})

    def _words(self) -> IntegerModel:
        raise InputError("SegmentalKMeans has no C of its own; export a GaussianMixture for each state")

"""An integer Gaussian mixture, as the device stores it."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fixedvq.design.formats import COST, MEAN, PRECISION, Q
from fixedvq.errors import InputError
from fixedvq.kernels.model import gaussians, scoring
from fixedvq.kernels.model.scoring import ScoringPlan

Floats = NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class Mixture:
    """One mixture for each HMM state; a model that is not a pass-phrase has one state."""

    plan: ScoringPlan
    components: int
    words: NDArray[np.int32]  # states x words, laid out as kernels/model/gaussians.py describes

    def __post_init__(self) -> None:
        if not 0 < self.components <= self.plan.mixture.most_components:
            raise InputError(f"a mixture of {self.components} components does not belong to this design")
        if self.words.ndim != 2 or self.words.shape[1] != self.plan.mixture.words(self.components):
            raise InputError(f"words of shape {self.words.shape} are not a mixture of this design")

    @staticmethod
    def blank(plan: ScoringPlan, components: int) -> Mixture:
        """Zeros, for a kernel to fill."""
        return Mixture(plan, components, np.zeros((1, plan.mixture.words(components)), np.int32))

    @staticmethod
    def quantised(plan: ScoringPlan, weights: Floats, means: Floats, variances: Floats) -> Mixture:
        """Narrow parameters that are in units of the background's standard deviation."""
        if not means.shape == variances.shape == (len(weights), plan.mixture.dimensions):
            raise InputError(f"means and variances must both have shape ({len(weights)}, {plan.mixture.dimensions})")
        mixture = Mixture.blank(plan, len(weights))
        costs, centres, spreads = (
            np.ascontiguousarray(word.quantise(values), np.int32)
            for word, values in (
                (Q(21, COST.fraction), -np.log(np.maximum(weights, 1e-12))),
                (MEAN, means),
                (Q(31, 2 * MEAN.fraction), variances),
            )
        )
        gaussians.pack_mixture(plan.mixture, costs, centres, spreads, len(weights), mixture.words)
        return mixture

    @staticmethod
    def of_states(states: list[Mixture]) -> Mixture:
        return Mixture(states[0].plan, states[0].components, np.concatenate([state.words for state in states]))

    def parameters(self, state: int = 0) -> tuple[Floats, Floats, Floats]:
        """Weights, means and variances, exactly as stored. A codebook has equal weights and unit variances."""
        costs, shape = np.zeros(self.components, np.int32), (self.components, self.plan.mixture.dimensions)
        means, precisions = np.empty(shape, np.int32), np.full(shape, 2**PRECISION.fraction, np.int32)
        gaussians.unpack_mixture(self.plan.mixture, self.words[state], self.components, costs, means, precisions)
        weights = np.exp(-COST.real(costs))
        return weights / weights.sum(), MEAN.real(means), 1 / PRECISION.real(precisions)

    def costs(self, values: NDArray[np.int8]) -> tuple[NDArray[np.int32], NDArray[np.uint16]]:
        """Each frame's cost under the first state (Q14 nats), and its best components."""
        self.check_frames(values)
        costs, picks = np.empty(len(values), np.int32), np.empty((len(values), self.plan.pick_count), np.uint16)
        scoring.mixture_costs(self.plan, values, len(values), self.words, self.components, costs, picks)
        return costs, picks

    def check_frames(self, values: NDArray[np.int8]) -> None:
        columns = self.plan.mixture.dimensions
        if values.ndim != 2 or values.shape[1] != columns:
            raise InputError(f"frames of shape {values.shape} do not have this model's {columns} columns")

    def is_safe_to_score(self) -> bool:
        return all(gaussians.is_safe_to_score(self.plan.mixture, state, self.components) for state in self.words)

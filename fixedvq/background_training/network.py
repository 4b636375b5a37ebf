"""Fits a network of one layer of rectifiers, with a linear term, by logistic loss."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from fixedvq.background_training.recipe import RECIPE
from fixedvq.kernels.verifier.decision import MOST_VALUE
from fixedvq.verifier.decision import WEIGHT, Network

Floats = NDArray[np.float32]

DESCENT = RECIPE.descent


@dataclass(frozen=True, eq=False)
class Examples:
    inputs_q8: NDArray[np.int32]  # examples x inputs
    positive: NDArray[np.bool_]
    weights: NDArray[np.float64]  # within its own class

    @staticmethod
    def joined(parts: list[Examples]) -> Examples:
        return Examples(*(np.concatenate(each) for each in zip(*(vars(part).values() for part in parts), strict=True)))

    @property
    def inputs(self) -> Floats:
        return (self.inputs_q8.clip(-MOST_VALUE, MOST_VALUE) / 256).astype(np.float32)


def outputs(network: Network, inputs: Floats) -> NDArray[np.float64]:
    """What the kernel gives, but for its rounding."""
    hidden, output = WEIGHT.real(network.hidden), WEIGHT.real(network.output)
    rectified = (inputs @ hidden[:, 1:].T + hidden[:, 0]).clip(0, MOST_VALUE / 256)
    return np.concatenate([inputs, rectified], axis=-1) @ output[1:] + output[0]


@dataclass(frozen=True, eq=False)
class Ensemble:
    """Small networks side by side. An example's first input is the constant 1."""

    hidden: Floats  # inputs x rectifiers, which are shared out among the members in order
    direct: Floats  # inputs x members: the linear terms
    output: Floats  # rectifiers

    @property
    def parameters(self) -> list[Floats]:
        return [self.hidden, self.direct, self.output]

    @cached_property
    def _belongs(self) -> Floats:
        """Rectifiers x members."""
        members = self.direct.shape[1]
        return np.eye(members, dtype=np.float32).repeat(len(self.output) // members, axis=0)

    def odds(self, x: Floats) -> Floats:
        """Examples x members."""
        return (np.maximum(x @ self.hidden, 0) * self.output) @ self._belongs + x @ self.direct

    def gradients(self, x: Floats, labels: Floats, costs: Floats) -> list[Floats]:
        """Of the mean of the examples' logistic losses times their costs, summed over the members."""
        rectified = np.maximum(x @ self.hidden, 0)
        errors = (expit(self.odds(x)) - labels[:, None]) * costs[:, None] / len(x)
        of_units = errors @ self._belongs.T
        return [x.T @ (of_units * self.output * (rectified > 0)), x.T @ errors, (rectified * of_units).sum(axis=0)]


def fit_network(
    examples: Examples,
    units: int,
    steps: int,
    decay: float,
    seed: int,
    negative_cost: float = 1,
    prior: float = 0,
    members: int = 1,
) -> Network:
    """Return a network for the log-odds of a positive, plus a `prior`.

    In the loss, all the negatives together weigh `negative_cost` times the positives. The units are shared out among
    `members`, each with a loss of its own, and the network is their mean.
    """
    rng, raw = np.random.default_rng(seed), examples.inputs
    centre, scale = raw.mean(axis=0), np.maximum(raw.std(axis=0), 0.1)
    x = np.hstack([np.ones((len(raw), 1), np.float32), (raw - centre) / scale])
    hidden = rng.normal(0, raw.shape[1] ** -0.5, (x.shape[1], units)).astype(np.float32)
    hidden[~x.any(axis=0)] = 0  # an input that never varies gets no weight
    direct, output = np.zeros((x.shape[1], members), np.float32), rng.normal(0, 0.1, units).astype(np.float32)
    ensemble, decays = Ensemble(hidden, direct, output), (decay, decay / 10, decay)
    adam, labels = _Adam(ensemble.parameters), np.repeat(np.array([1, 0], np.float32), DESCENT.half_batch)
    for step in range(steps):
        if (turn := step % DESCENT.round) == 0:
            rows, costs = draw_batches(examples, ensemble.odds(x).mean(axis=1), negative_cost, rng)
        gradients = zip(
            ensemble.gradients(x[rows[turn]], labels, costs[turn]), decays, ensemble.parameters, strict=True
        )
        rate = DESCENT.learning_rate * min(1, (step + 1) / DESCENT.ramp) * (1 - step / steps)
        adam.step([gradient + pull * each for gradient, pull, each in gradients], rate)
    direct[0] += np.log(negative_cost) + prior
    return _quantised(hidden, direct.mean(axis=1), output / np.float32(members), centre, scale)


def draw_batches(
    examples: Examples, odds: Floats, negative_cost: float, rng: np.random.Generator
) -> tuple[NDArray[np.intp], Floats]:
    """A round's batches, each of positives and then negatives: their rows, and their costs.

    Most negatives are easy. Drawing the hard ones more often, at less cost, leaves the expected loss the same.
    """
    positives, negatives = np.flatnonzero(examples.positive), np.flatnonzero(~examples.positive)
    share, negative_share = (examples.weights[each] / examples.weights[each].sum() for each in (positives, negatives))
    hardness = expit(odds[negatives]) + DESCENT.least_hardness
    mean = negative_share @ hardness
    drawn = rng.choice(len(negatives), (DESCENT.round, DESCENT.half_batch), p=negative_share * hardness / mean)
    rows = np.hstack([rng.choice(positives, drawn.shape, p=share), negatives[drawn]])
    return rows, np.hstack([np.ones(drawn.shape), negative_cost * mean / hardness[drawn]]).astype(np.float32)


class _Adam:
    def __init__(self, parameters: list[Floats]) -> None:
        self.states = [(each, np.zeros_like(each), np.zeros_like(each)) for each in parameters]

    def step(self, gradients: list[Floats], rate: float) -> None:
        for (parameter, mean, square), gradient in zip(self.states, gradients, strict=True):
            mean += 0.1 * (gradient - mean)
            square += 0.01 * (gradient * gradient - square)
            parameter -= rate * mean / (np.sqrt(square) + 1e-8)


def _quantised(hidden: Floats, direct: Floats, output: Floats, centre: Floats, scale: Floats) -> Network:
    """Fold the inputs' scaling into the weights. Each bias is found after its row is rounded, to take up that error."""
    rows = np.vstack([hidden.T, direct]).astype(np.float64)
    # A rectifier's size is free, since its output weight can undo it, so one that would not fit is made smaller.
    biases = rows[:, 0] - rows[:, 1:] / scale @ centre
    shrink = np.maximum(np.maximum(np.abs(biases), np.abs(rows[:, 1:] / scale).sum(axis=1))[:-1] / 48, 1)
    rows[:-1] /= shrink[:, None]
    weights = WEIGHT.quantise(rows[:, 1:] / scale)
    table = np.column_stack([WEIGHT.quantise(rows[:, 0] - WEIGHT.real(weights) @ centre), weights]).astype(np.int16)
    return Network(table[:-1], np.concatenate([table[-1], WEIGHT.quantise(output * shrink).astype(np.int16)]))

"""Fits a network of one layer of rectifiers, with a linear term, by logistic loss."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from fixedvq.kernels.decision import MOST_VALUE
from fixedvq.verifier.decision import WEIGHT, Network

Floats = NDArray[np.float32]

HALF_BATCH = 256  # positives in a batch, and as many negatives
ROUND = 250  # steps between draws of the hard negatives
LEARNING_RATE = 0.01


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
    return np.hstack([inputs, rectified]) @ output[1:] + output[0]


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
    parameters, adam = [hidden, direct, output], _Adam([hidden, direct, output])
    positives, negatives = np.flatnonzero(examples.positive), np.flatnonzero(~examples.positive)
    share, negative_share = (examples.weights[each] / examples.weights[each].sum() for each in (positives, negatives))
    labels, decays = np.repeat(np.array([1, 0], np.float32), HALF_BATCH), (decay, decay / 10, decay)
    belongs = np.eye(members, dtype=np.float32).repeat(units // members, axis=0)  # units x members
    for step in range(steps):
        if step % ROUND == 0:
            # Most negatives are easy. Drawing the hard ones more often, at less weight, leaves the loss the same.
            hardness = expit((np.maximum(x @ hidden, 0) @ output + x @ direct.sum(axis=1)) / members)[negatives] + 0.01
            drawn = rng.choice(
                len(negatives), (ROUND, HALF_BATCH), p=negative_share * hardness / (negative_share @ hardness)
            )
            rows = np.hstack([rng.choice(positives, drawn.shape, p=share), negatives[drawn]])
            costs = np.hstack([np.ones(drawn.shape), negative_cost * (negative_share @ hardness) / hardness[drawn]])
        batch = x[rows[step % ROUND]]
        rectified = np.maximum(batch @ hidden, 0)
        misses = expit((rectified * output) @ belongs + batch @ direct) - labels[:, None]
        errors = (misses * costs[step % ROUND, :, None]).astype("f") / len(batch)
        of_units = errors @ belongs.T
        gradients = [
            batch.T @ (of_units * output * (rectified > 0)),
            batch.T @ errors,
            (rectified * of_units).sum(axis=0),
        ]
        pulled = [gradient + pull * each for gradient, pull, each in zip(gradients, decays, parameters, strict=True)]
        adam.step(pulled, LEARNING_RATE * min(1, (step + 1) / 100) * (1 - step / steps))
    direct[0] += np.log(negative_cost) + prior
    return _quantised(hidden, direct.mean(axis=1), output / np.float32(members), centre, scale)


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

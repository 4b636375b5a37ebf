"""Levels the impostors' odds across enrolments, so that one threshold gives about one false-accept rate on every path.

True log-odds do not do that: the less a path leaves of a voice, the more impostors pass. So the odds that the best of
them reach are regressed on what is known of the enrolment, and the fit is taken off the network's linear term.
"""

from __future__ import annotations

from functools import partial

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit

from fixedvq.background_training.network import Floats, outputs
from fixedvq.compiler.language import place_of
from fixedvq.kernels.decision import OWNER_INPUTS, OwnerInputs
from fixedvq.verifier.decision import WEIGHT, Network

column = partial(place_of, OwnerInputs)
ENROLLED_LENGTH = column("enrolled.length")
SHARE = 0.05  # of the impostors, whose odds are levelled; fewer would make the fit noisy
SOFTNESS = 0.25  # nats over which the loss's corner is rounded
# Sampling error keeps impostors out, and falls as one over the enrolment's length. That curve is followed between these
# octaves from an ample enrolment, with a rectifier for each. It is flat beyond, or more speech would lock an owner out.
KNOTS = np.array([-1, 0, 1, 2])
SLOPES = np.array([2, 1, 0.5, 0.25, 0])
SAMPLING_NATS = 1.5  # what the error of an ample enrolment is worth, until many groups say otherwise


def levelled(network: Network, impostors: Floats, places: list[int], ample_frames: float, decay: float) -> Network:
    """Level against the inputs at `places`, given rows of the `impostors`' inputs.

    The network must not read the enrolment's length yet. It gains a rectifier for each knot.
    """
    knots, bends, length = np.log2(ample_frames) + KNOTS, np.diff(SLOPES), ENROLLED_LENGTH
    curved = impostors.astype(np.float64)
    curved[:, length] = SLOPES[0] * curved[:, length] + np.maximum(curved[:, [length]] - knots, 0) @ bends
    gains = np.zeros(OWNER_INPUTS)
    gains[length] = -SAMPLING_NATS
    gains[places] -= _quantile_slopes(curved[:, places], outputs(network, impostors) + curved @ gains, decay)
    bias, bent = -curved.mean(axis=0) @ gains, gains[length] * bends
    gains[length] *= SLOPES[0]
    hidden = np.zeros((len(knots), 1 + OWNER_INPUTS))
    hidden[:, 0], hidden[:, 1 + length] = -knots, 1
    output = np.pad(WEIGHT.real(network.output), (0, len(knots)))
    output[: 1 + len(gains)] += bias, *gains
    output[-len(knots) :] = bent
    return Network(
        np.vstack([network.hidden, WEIGHT.quantise(hidden)]).astype(np.int16), WEIGHT.quantise(output).astype(np.int16)
    )


def _quantile_slopes(inputs: NDArray[np.float64], odds: NDArray[np.float64], decay: float) -> NDArray[np.float64]:
    """Linear quantile regression: the slopes of the plane that SHARE of the odds lie above."""
    scale = np.maximum(inputs.std(axis=0), 0.1)
    x = np.column_stack([np.ones(len(odds)), (inputs - inputs.mean(axis=0)) / scale])
    decays = decay * (np.arange(x.shape[1]) > 0)

    def loss(weights: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        above = (odds - x @ weights) / SOFTNESS
        value = weights[0] + SOFTNESS / SHARE * np.logaddexp(0, above).mean() + decays @ weights**2 / 2
        return value, x.T @ (1 - expit(above) / SHARE) / len(odds) + decays * weights

    return minimize(loss, np.zeros(x.shape[1]), jac=True, method="L-BFGS-B").x[1:] / scale

"""Levels the impostors' odds across enrolments, so that one threshold gives about one false-accept rate everywhere.

True log-odds do not do that: the less a channel leaves of a voice, the more impostors pass. So the odds that the best
of them reach are regressed on what is known of the enrolment, and the fit is taken off the network's linear term.
"""

from __future__ import annotations

from functools import partial

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit

from fixedvq.background_training.network import Floats, outputs
from fixedvq.background_training.recipe import RECIPE
from fixedvq.compiler.language import place_of
from fixedvq.kernels.verifier.decision import OwnerInputs
from fixedvq.verifier.decision import WEIGHT, Network

Doubles = NDArray[np.float64]

column = partial(place_of, OwnerInputs)
ENROLLED_LENGTH = column("enrolled.length")
THRESHOLDS = RECIPE.thresholds
# Sampling error keeps impostors out, and falls as one over the enrolment's length. That curve is followed between these
# octaves from an ample enrolment, with a rectifier for each. It is flat beyond, or more speech would lock an owner out.
KNOTS = np.array([-1, 0, 1, 2])
SLOPES = np.array([2, 1, 0.5, 0.25, 0])


def levelled(
    network: Network, impostors: Floats, places: list[int], ample_frames: float, share: float, decay: float
) -> Network:
    """Level against the inputs at `places`, given rows of the `impostors`' inputs.

    The network must not read the enrolment's length yet. It gains a rectifier for each knot.
    """
    knots, bends, length = np.log2(ample_frames) + KNOTS, np.diff(SLOPES), ENROLLED_LENGTH
    curved = impostors.astype(np.float64)
    curved[:, length] = SLOPES[0] * curved[:, length] + np.maximum(curved[:, [length]] - knots, 0) @ bends
    gains = np.zeros(impostors.shape[1])
    gains[length] = -THRESHOLDS.sampling_nats
    gains[places] -= _quantile_slopes(curved[:, places], outputs(network, impostors) + curved @ gains, share, decay)
    bias, bent = -curved.mean(axis=0) @ gains, gains[length] * bends
    gains[length] *= SLOPES[0]
    hidden = np.zeros((len(knots), 1 + len(gains)))
    hidden[:, 0], hidden[:, 1 + length] = -knots, 1
    output = np.pad(WEIGHT.real(network.output), (0, len(knots)))
    output[: 1 + len(gains)] += bias, *gains
    output[-len(knots) :] = bent
    return Network(
        np.vstack([network.hidden, WEIGHT.quantise(hidden)]).astype(np.int16), WEIGHT.quantise(output).astype(np.int16)
    )


def _quantile_slopes(inputs: Doubles, odds: Doubles, share: float, decay: float) -> Doubles:
    """Linear quantile regression: the slopes of the plane that a share of the odds lie above."""
    scale = np.maximum(inputs.std(axis=0), 0.1)
    x = np.column_stack([np.ones(len(odds)), (inputs - inputs.mean(axis=0)) / scale])
    decays = decay * (np.arange(x.shape[1]) > 0)
    return (
        minimize(quantile_loss, np.zeros(x.shape[1]), (x, odds, decays, share), jac=True, method="L-BFGS-B").x[1:]
        / scale
    )


def quantile_loss(weights: Doubles, x: Doubles, odds: Doubles, decays: Doubles, share: float) -> tuple[float, Doubles]:
    """The loss and its gradient. The first column of x is 1, and the others have a mean of 0."""
    softness = THRESHOLDS.softness_nats
    above = (odds - x @ weights) / softness
    value = weights[0] + softness / share * np.logaddexp(0, above).mean() + decays @ weights**2 / 2
    return value, x.T @ (1 - expit(above) / share) / len(odds) + decays * weights

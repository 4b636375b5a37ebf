"""From the trained model to 8-bit weights. Batch normalisation folds into each channel's bias and gain."""

from __future__ import annotations

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from fixedvq.design.network import (
    ACTIVATION_BITS,
    ACTIVATION_ZERO,
    LAYER_GAIN_FRACTION,
    STATISTIC_FRACTION,
    Layer,
    Weights,
)
from fixedvq.network_training.learning import INPUT_SCALE, Model, as_steps
from fixedvq.reference.frontend import Floats

UNSATURATED = 0.9999  # share of a channel's activations
STATISTIC_DEVIATIONS = 5  # each way that a standardised statistic spans
PROJECTED_STEP = 1 / 128  # of a deviation
WHITENING_FLOOR = 0.2  # added to each variance, whose mean is 1, so that faint directions stay faint
UNIT_GAIN = 2**LAYER_GAIN_FRACTION


@torch.no_grad()
def quantised(model: Model, inputs: Tensor, credit: str) -> Weights:
    """`inputs` are typical pieces, which set each channel's range. A `step` is what 1 stands for in an integer."""
    model.eval()
    x, convolutions = as_steps(inputs), []
    step, zero = np.full(x.shape[-1], INPUT_SCALE), ACTIVATION_ZERO
    for layer in model.layers:
        x = layer(x)
        ranges = np.quantile(x.flatten(0, 2).numpy(), UNSATURATED, axis=0)
        weights, biases = _folded(layer.weight, layer.norm)
        weights = weights.reshape(-1, *layer.span).transpose(0, 2, 1, 3) * step
        step = np.maximum(ranges, np.median(ranges) / 16) / (2**ACTIVATION_BITS - 1)
        convolutions.append(_rounded(weights / step[:, None, None, None], biases / step, zero))
        zero = 0
    centres, deviations = _moments(model.pooled_norm)
    step = np.tile(step, 2) / 2**STATISTIC_FRACTION
    gains = np.rint(UNIT_GAIN * ACTIVATION_ZERO / STATISTIC_DEVIATIONS * step / deviations).clip(1, UNIT_GAIN)
    standardising = Layer(np.ones(len(gains), np.int8), -np.rint(centres / step).astype("i4"), gains.astype("i4"))
    weights, biases = _folded(model.projection.weight, model.embedding_norm)
    whitening = whitening_of(model(inputs).numpy())
    weights, biases = whitening @ weights, whitening @ biases
    weights *= step / deviations * UNIT_GAIN / gains
    projection = _rounded(weights[:, None, None] / PROJECTED_STEP, biases / PROJECTED_STEP, ACTIVATION_ZERO)
    return Weights(tuple(convolutions), standardising, projection, credit)


def whitening_of(embeddings: Floats) -> Floats:
    """Otherwise a few directions, such as that of the talker's sex, would decide most of a cosine."""
    variances, axes = np.linalg.eigh(np.cov(embeddings.T))
    return (axes / np.sqrt(variances + WHITENING_FLOOR)) @ axes.T


def _moments(norm: nn.BatchNorm1d) -> tuple[Floats, Floats]:
    return np.asarray(norm.running_mean, float), np.sqrt(np.asarray(norm.running_var, float) + norm.eps)


def _folded(weight: Tensor, norm: nn.BatchNorm1d) -> tuple[Floats, Floats]:
    """The weights and biases of a linear map and the normalisation after it."""
    centres, deviations = _moments(norm)
    gains, offsets = (norm.weight.detach().numpy(), norm.bias.detach().numpy()) if norm.affine else (1, 0)
    return weight.detach().numpy() * (gains / deviations)[:, None], offsets - centres * gains / deviations


def _rounded(weights: Floats, biases: Floats, zero: int) -> Layer:
    """Each channel gets the least gain with which its weights fit. `zero` stands for an input of zero."""
    gains = np.ceil(np.abs(weights).max(axis=(1, 2, 3)) * UNIT_GAIN / 127).clip(min=1)
    whole: NDArray[np.int8] = np.rint(weights * (UNIT_GAIN / gains)[:, None, None, None]).astype(np.int8)
    offsets = np.rint(biases * UNIT_GAIN / gains) - zero * whole.sum(axis=(1, 2, 3))
    return Layer(whole, offsets.astype(np.int32), gains.astype(np.int32))

"""The speaker network in float64. It has the same 8-bit weights, and rounds and saturates nothing."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from fixedvq.design import Design
from fixedvq.design.network import (
    ACTIVATION_ZERO,
    BAND_STRIDE,
    FRAMES_A_STEP,
    GATE_DB,
    INPUT_FRACTION,
    LAYER_GAIN_FRACTION,
    MEAN_FRAMES,
    MEAN_QUARTERS,
    STATISTIC_FRACTION,
    Layer,
    Weights,
)
from fixedvq.reference.frontend import Analysis, Floats, running_level


@dataclass(frozen=True, eq=False)
class Steps:
    values: Floats  # steps x the network's outputs
    positions: NDArray[np.intp]  # the frame that completed each, among all frames, silent ones included


@dataclass(frozen=True, eq=False)
class Embedder:
    design: Design
    weights: Weights

    @staticmethod
    def of(design: Design) -> Embedder:
        return Embedder(design, Weights.shipped())

    def heard(self, recording: Analysis) -> NDArray[np.intp]:
        """The numbers of the frames of loud speech."""
        lowest = running_level(self.design.frontend, recording.levels) - GATE_DB * np.log(10) / 10
        return np.flatnonzero(recording.speech & (recording.levels > lowest))

    def inputs(self, recording: Analysis) -> Floats:
        """The frames that the network hears, in quarters of an octave."""
        logs = np.column_stack([recording.logs, recording.levels])[self.heard(recording)]
        means, share = _running_means(logs), MEAN_QUARTERS / 4
        return (logs - share * means - (1 - share) * means[:, -1:])[:, :-1] / np.log(2) * 2**INPUT_FRACTION

    def outputs(self, recording: Analysis) -> Steps:
        """A step's outputs are ready with the third frame after it."""
        layers, inputs = self.weights.convolutions, self.inputs(recording)
        earlier = sum(each.weights.shape[2] - 1 for each in layers)
        positions = self.heard(recording)[(earlier + 2) * FRAMES_A_STEP - 2 :: FRAMES_A_STEP]
        if not len(positions):
            return Steps(np.empty((0, len(layers[-1].weights))), positions)
        steps = len(positions) + earlier
        x = inputs[: steps * FRAMES_A_STEP].reshape(steps, FRAMES_A_STEP, -1).transpose(0, 2, 1) + ACTIVATION_ZERO
        for layer in layers:
            spans = sliding_window_view(x, layer.weights.shape[1:3], axis=(1, 0))[:, ::BAND_STRIDE]
            x = np.maximum(_scaled(layer, np.tensordot(spans, layer.weights, ((3, 4, 2), (1, 2, 3)))), 0)
        return Steps(x[:, 0], positions)

    def embed(self, values: Floats, weights: Floats | None = None) -> Floats:
        """Pool some steps' values into a vector of length 1, or of zeros if there are none."""
        projection = self.weights.projection
        if not len(values):
            return np.zeros(len(projection.weights))
        means = np.average(values, axis=0, weights=weights)
        statistics = np.r_[means, np.sqrt(np.average(np.square(values - means), axis=0, weights=weights))]
        x = _scaled(self.weights.standardising, statistics * 2**STATISTIC_FRACTION) + ACTIVATION_ZERO
        projected = _scaled(projection, projection.weights[:, 0, 0] @ x)
        return projected / np.linalg.norm(projected)

    def embedding(self, recording: Analysis) -> Floats:
        return self.embed(self.outputs(recording).values)

    @staticmethod
    def cosines(a: Floats, b: Floats) -> Floats:
        return a @ b.T


def _running_means(logs: Floats) -> Floats:
    """The mean so far, until there are frames enough to start forgetting."""
    from scipy.signal import lfilter

    means = np.cumsum(logs, axis=0) / np.arange(1, len(logs) + 1)[:, None]
    if len(logs) > MEAN_FRAMES:
        kept, start = 1 - 1 / MEAN_FRAMES, means[MEAN_FRAMES - 1 : MEAN_FRAMES]
        means[MEAN_FRAMES:] = lfilter([1 - kept], [1, -kept], logs[MEAN_FRAMES:], axis=0, zi=kept * start)[0]
    return means


def _scaled(layer: Layer, totals: Floats) -> Floats:
    return (totals + layer.biases) * (layer.gains / 2**LAYER_GAIN_FRACTION)

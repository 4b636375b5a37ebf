"""The speaker network that ships with the package: its weights, and the front end that they were trained on.

A few convolutions over time and band turn log mel frames into 128 outputs a step. The mean and the deviation of each
output over an utterance are projected to an embedding, and two embeddings of one speaker have a high cosine.
"""

from __future__ import annotations

import hashlib
from dataclasses import dataclass, fields
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

WEIGHTS_PATH = Path(__file__).with_name("named") / "network.npz"
FRONT_END = {
    "frontend.sample_rate": 16000,
    "frontend.window_ms": 20.0,
    "frontend.hop_ms": 10.0,
    "frontend.preemphasis": 31 / 32,
    "frontend.window_shape": "hamming",
    "frontend.taper_ms": None,
    "frontend.mel_scale": "htk",
    "frontend.filters": 24,
    "frontend.low_hz": 20.0,
    "frontend.high_hz": None,
    "silence.floor_db": 48.0,
}

FRAMES_A_STEP = 4  # frames that the network hears between its outputs
BAND_STRIDE = 2  # between the places at which a layer is applied
GATE_DB = 12.0  # speech further than this under the running level is mostly noise, echo or someone else
MEAN_FRAMES = 128  # time constant of the filters' running means
MEAN_QUARTERS = 3  # of a filter's running mean that is subtracted; the level's mean makes up the rest
INPUT_FRACTION = 2  # an input is in quarters of an octave
ACTIVATION_BITS = 7  # so that two products with weights add up within half a word
ACTIVATION_ZERO = 64  # stands for zero in the inputs and the pooled statistics, which are signed
STATISTIC_FRACTION = 7  # fraction bits of a pooled mean or deviation
LAYER_GAIN_FRACTION = 14  # fraction bits of a channel's gain


@dataclass(frozen=True, eq=False)
class Layer:
    """Each output channel is (weights . inputs + bias) * gain / 2^LAYER_GAIN_FRACTION."""

    weights: NDArray[np.int8]  # outputs x bands x steps x input channels
    biases: NDArray[np.int32]
    gains: NDArray[np.int32]


@dataclass(frozen=True, eq=False)
class Weights:
    convolutions: tuple[Layer, ...]  # each is rectified
    standardising: Layer  # of the means and then the deviations, in Q7; each has one weight, of 1
    projection: Layer
    credit: str  # of the speech that they were trained on

    @staticmethod
    @cache
    def shipped() -> Weights:
        with np.load(WEIGHTS_PATH) as file:
            count = len(file) // len(fields(Layer))
            layers = [Layer(*(file[f"{each.name}_{n}"] for each in fields(Layer))) for n in range(count)]
            return Weights(tuple(layers[:-2]), layers[-2], layers[-1], str(file["credit"]))

    @cached_property
    def arrays(self) -> dict[str, NDArray[Any]]:
        layers = (*self.convolutions, self.standardising, self.projection)
        return {f"{name}_{n}": array for n, layer in enumerate(layers) for name, array in vars(layer).items()}

    @cached_property
    def digest(self) -> str:
        """Embeddings compare only if they come from weights with the same digest."""
        values = np.concatenate([each.ravel() for each in self.arrays.values()])
        return hashlib.sha256(values.astype("<i4").tobytes()).hexdigest()[:16]

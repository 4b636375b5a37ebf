"""Frames and code vectors on the frames' first two principal axes."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fixedvq.design.formats import FEATURE
from fixedvq.frontend import Frames
from fixedvq.model.mixture import Mixture
from fixedvq.reference.principal_axes import principal_axes

CELLS, REACH = 24, 5.0  # along each axis, and in standard deviations to each side
MOST_FRAMES = 50_000


@dataclass(frozen=True, eq=False)
class Projection:
    """It holds a density, so no frame of anyone's speech can be read from it."""

    centres: NDArray[np.float64]  # of the cells, along either axis
    density: NDArray[np.float64]  # frames in each cell, second axis first
    background: NDArray[np.float64]  # means x 2
    speaker: NDArray[np.float64]

    @staticmethod
    def of(frames: Frames, background: Mixture, speaker: Mixture) -> Projection | None:
        """None if there is only one dimension."""
        values = FEATURE.real(frames.values[:: 1 + len(frames) // MOST_FRAMES])
        if values.shape[1] < 2:
            return None
        axes, edges = principal_axes(values, 2).T, np.linspace(-REACH, REACH, CELLS + 1)
        across, up = (values @ axes).T
        density = np.histogram2d(up, across, (edges, edges))[0]
        return Projection((edges[1:] + edges[:-1]) / 2, density, _means(background) @ axes, _means(speaker) @ axes)


def _means(mixture: Mixture) -> NDArray[np.float64]:
    return np.concatenate([mixture.parameters(state)[1] for state in range(len(mixture.words))])

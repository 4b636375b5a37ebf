"""Principal component analysis, which is always fitted in float."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray


def principal_axes(vectors: NDArray[np.float64], count: int) -> NDArray[np.float64]:
    """The `count` directions of most variance, as rows. Each points the way of its largest entry."""
    centred = vectors - vectors.mean(axis=0)
    return axes_of_scatter(centred.T @ centred, count)


def axes_of_scatter(scatter: NDArray[np.float64], count: int) -> NDArray[np.float64]:
    axes = np.linalg.eigh(scatter).eigenvectors.T[::-1][:count]
    return axes * np.sign(axes.take(np.abs(axes).argmax(axis=1), axis=1).diagonal())[:, None]

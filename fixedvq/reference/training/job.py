"""What every float trainer is given, and the steps that they share."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fixedvq.design import Design
from fixedvq.errors import InputError
from fixedvq.reference.frontend import Frames
from fixedvq.reference.mixture import Floats, Gmm

Labels = NDArray[np.intp]

BLOCK = 4096  # frames at once, which keeps frames x components in the cache


@dataclass(frozen=True, eq=False)
class Job:
    design: Design
    frames: Frames
    components: int  # in each state
    background: Gmm | None = None
    first_means: Callable[[Floats], Floats] | None = None  # of some frames, in place of the design's start

    def __post_init__(self) -> None:
        if (count := len(self.frames.values)) < self.components:
            raise InputError(f"{count} frames cannot train {self.components} components; give more speech or use fewer")


def blocks(values: Floats) -> Iterator[Floats]:
    return (values[start : start + BLOCK] for start in range(0, len(values), BLOCK))


def start_ranks(seed: int, positions: NDArray[np.intp]) -> NDArray[np.uint32]:
    """The hash from which the integer trainers draw their starts too."""
    mixed = (positions + seed * 0x1E3779B9).astype(np.uint32)
    for multiplier in (0x7FEB352D, 0x2C1B3C6D):
        mixed = (mixed ^ (mixed >> 16)) * np.uint32(multiplier)
    return (mixed >> 2).astype(np.uint32)


def nearest(values: Floats, means: Floats) -> Labels:
    return np.concatenate([((means**2).sum(axis=1) - 2 * block @ means.T).argmin(axis=1) for block in blocks(values)])


def sums_by_label(values: Floats, labels: Labels, components: int) -> Floats:
    return np.stack([np.bincount(labels, column, components) for column in values.T], axis=1)


def moments(values: Floats, labels: Labels, components: int) -> tuple[Floats, Floats, Floats]:
    """Each cluster's count, sums and sums of squares."""
    counts = np.bincount(labels, minlength=components).astype(np.float64)
    return counts, sums_by_label(values, labels, components), sums_by_label(values**2, labels, components)


def improve(values: Floats, means: Floats, iterations: int) -> tuple[Floats, Labels]:
    """K-means. An empty cluster keeps its mean."""
    for _ in range(iterations):
        labels, before = nearest(values, means), means
        counts = np.bincount(labels, minlength=len(means))[:, None]
        means = np.where(counts > 0, sums_by_label(values, labels, len(means)) / np.maximum(counts, 1), means)
        if np.array_equal(means, before):
            break
    return means, labels


def mixture_of_clusters(job: Job, labels: Labels) -> Gmm:
    gmm = Gmm.fit(*moments(job.frames.values, labels, job.components), job.design.training.variance_floor)
    return gmm.as_codebook() if job.design.scoring.method == "codebook" else gmm

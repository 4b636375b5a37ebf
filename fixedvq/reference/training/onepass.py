"""One-pass VQ in float, on the same grid as the integer trainer, with direct or principal-component medians."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from fixedvq.design.sections import GRID_AXES, NARROWEST_CELL, SPREAD_FRAMES
from fixedvq.reference.frontend import Frames
from fixedvq.reference.mixture import Floats, Model
from fixedvq.reference.principal_axes import principal_axes
from fixedvq.reference.training.job import Job, Labels, improve, mixture_of_clusters, start_ranks

Medians = Callable[[Floats], Floats]


def direct_medians(window: Floats) -> Floats:
    middle = (len(window) - 1) // 2
    return np.partition(window, middle, axis=0)[middle]


def principal_medians(window: Floats) -> Floats:
    axes = principal_axes(window, window.shape[1])
    return direct_medians(window @ axes.T) @ axes


def _cells(job: Job) -> tuple[Floats, Labels]:
    """The occupied cells' coordinates in the order of the integer keys, and each frame's cell."""
    values = job.frames.values
    low, high = np.quantile(values[:: max(1, len(values) // SPREAD_FRAMES)], (0.25, 0.75), axis=0, method="lower")
    axes = np.argsort(low - high, kind="stable")[:GRID_AXES]
    side = job.design.onepass.cell_side((high - low)[axes].mean(), len(axes), job.components)
    shifts = start_ranks(job.design.training.seed, np.arange(len(axes))) % 256 / 256
    coordinates = np.floor(values[:, axes] / max(side, NARROWEST_CELL) - shifts)
    return np.unique(coordinates[:, ::-1], axis=0, return_inverse=True)


def place(job: Job, medians: Medians = direct_medians) -> tuple[Floats, NDArray[np.intp]]:
    """The code vectors, and for each frame the one that pruned it, counted from 1; 0 marks the residual data."""
    values, settings, (cells, cell_of) = job.frames.values, job.design.onepass, _cells(job)
    cell_of = cell_of.ravel()
    means, pruned_by = np.empty((job.components, values.shape[1])), np.zeros(len(values), np.intp)
    left = np.argsort(cell_of, kind="stable")
    for code, to_place in enumerate(range(job.components, 0, -1)):
        fullest = np.bincount(cell_of[left]).argmax()
        window = left[(np.abs(cells - cells[fullest]) <= 1).all(axis=1)[cell_of[left]]]
        centre = medians(values[window]) if settings.radius else values[window[cell_of[window] == fullest][0]]
        distances = ((values[window] - centre) ** 2).sum(axis=1)
        share = int((settings.weight - code * settings.weight_step) * len(left) / to_place)
        most = np.count_nonzero(distances <= settings.radius**2) if settings.radius else len(window) // 2
        pruned = window[np.argsort(distances, kind="stable")[: np.clip(min(share, most), 1, len(left) - to_place + 1)]]
        means[code], pruned_by[pruned] = centre if settings.radius else medians(values[pruned]), code + 1
        left = left[pruned_by[left] == 0]
    return means, pruned_by


def _finish(job: Job, medians: Medians) -> tuple[Job, Floats, Labels]:
    """The job with only the frames that the closing iteration saw, the means, and those frames' labels."""
    means, pruned_by = place(job, medians)
    if job.design.onepass.ignore_outliers:
        job = replace(job, frames=Frames.of(job.frames.values[pruned_by > 0]))
    return job, *improve(job.frames.values, means, 1)


def cluster(job: Job, medians: Medians = direct_medians) -> tuple[Floats, Labels]:
    return _finish(job, medians)[1:]


def train(job: Job) -> Model:
    seen, _, labels = _finish(job, direct_medians)
    return (mixture_of_clusters(seen, labels),)

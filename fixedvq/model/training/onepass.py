"""One-pass VQ: code vectors placed one by one, then a single K-means iteration."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from fixedvq.frontend import Frames
from fixedvq.kernels.model import onepass
from fixedvq.model.mixture import Mixture
from fixedvq.model.training.job import Clusters, Job


def place(job: Job) -> tuple[NDArray[np.int32], NDArray[np.uint16]]:
    """The Q2.9 code vectors, and for each frame the one that pruned it, counted from 1; 0 marks the residual data."""
    count, dimensions = job.frames.values.shape
    means, pruned_by = np.empty((job.components, dimensions), np.int32), np.zeros(count, np.uint16)
    plan, work = onepass.OnePassPlan.of(job.design, *means.shape[::-1]), np.empty(onepass.work_words(count), np.int32)
    onepass.place_codes(plan, job.frames.values, count, means, pruned_by, work)
    return means, pruned_by


def cluster(job: Job) -> Clusters:
    means, pruned_by = place(job)
    if job.design.onepass.ignore_outliers:
        job = replace(job, frames=Frames.of(job.frames.values[pruned_by > 0]))
    clusters = Clusters(job)
    clusters.means = means
    clusters.improve(1)
    return clusters


def train(job: Job) -> Mixture:
    return cluster(job).mixture()

"""K-means from a seeded start."""

from __future__ import annotations

import numpy as np

from fixedvq.kernels.model import clustering
from fixedvq.model.mixture import Mixture
from fixedvq.model.training import onepass
from fixedvq.model.training.job import Clusters, Job


def started(job: Job) -> Clusters:
    clusters, frames = Clusters(job), job.frames
    if job.design.training.start == "onepass":
        clusters.means, _ = onepass.place(job)
        return clusters
    ranks, picks = np.empty((2, job.components), np.int32)
    clustering.pick_starts(frames.positions, len(frames), job.design.training.seed, job.components, ranks, picks)
    clustering.means_from_picks(job.plan, frames.values, picks, job.components, clusters.means)
    return clusters


def cluster(job: Job) -> Clusters:
    clusters = started(job)
    clusters.improve(job.design.training.iterations)
    return clusters


def train(job: Job) -> Mixture:
    return cluster(job).mixture()

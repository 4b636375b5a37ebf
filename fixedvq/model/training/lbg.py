"""Linde, Buzo and Gray's splitting."""

from __future__ import annotations

from fixedvq.errors import InputError
from fixedvq.kernels.model import clustering
from fixedvq.model.mixture import Mixture
from fixedvq.model.training.job import Clusters, Job


def cluster(job: Job) -> Clusters:
    if job.components & (job.components - 1):
        raise InputError(f"LBG doubles its clusters, so it cannot make {job.components}; use a power of two")
    clusters, frames = Clusters(job), job.frames
    levels, passes = job.components.bit_length() - 1, job.design.training.lbg_passes
    work = clusters.labels, clusters.statistics, clusters.screen
    clustering.lbg(job.search, frames.values, len(frames), clusters.means, levels, passes, *work)
    return clusters


def train(job: Job) -> Mixture:
    return cluster(job).mixture()

"""K-means in float, from the same frames as the integer trainer."""

from __future__ import annotations

import numpy as np

from fixedvq.reference.mixture import Floats, Model
from fixedvq.reference.training import onepass
from fixedvq.reference.training.job import Job, Labels, improve, mixture_of_clusters, start_ranks


def start(job: Job) -> Floats:
    """The one-pass code vectors, or the frames whose positions have the lowest hash."""
    if job.first_means:
        return job.first_means(job.frames.values)
    if job.design.training.start == "onepass":
        return onepass.place(job)[0]
    ranks = start_ranks(job.design.training.seed, job.frames.positions)
    return job.frames.values[np.argsort(ranks, kind="stable")[: job.components]]


def cluster(job: Job) -> tuple[Floats, Labels]:
    return improve(job.frames.values, start(job), job.design.training.iterations)


def train(job: Job) -> Model:
    return (mixture_of_clusters(job, cluster(job)[1]),)

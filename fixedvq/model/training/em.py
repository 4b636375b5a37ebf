"""EM, started by K-means."""

from __future__ import annotations

import numpy as np

from fixedvq.kernels.model.em import em_iteration
from fixedvq.model.mixture import Mixture
from fixedvq.model.training import kmeans
from fixedvq.model.training.job import Job


def improve(job: Job, mixture: Mixture, iterations: int) -> Mixture:
    mixture.check_frames(job.frames.values)
    words, statistics = mixture.words.copy(), np.empty(job.plan.statistics_length(mixture.components), np.int32)
    for _ in range(iterations):
        em_iteration(job.search, job.frames.values, len(job.frames), words, mixture.components, statistics)
    return Mixture(mixture.plan, mixture.components, words)


def train(job: Job) -> Mixture:
    return improve(job, kmeans.train(job), job.design.training.em_iterations)

"""Segmental K-means: cluster each state's frames, realign every take by Viterbi, and repeat until the path holds."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from fixedvq.frontend import Frames
from fixedvq.kernels.model.segmental import ratios_to_best_state
from fixedvq.model import scoring
from fixedvq.model.mixture import Mixture
from fixedvq.model.training import kmeans
from fixedvq.model.training.job import Clusters, Job
from fixedvq.reference import segments


def state_costs(model: Mixture, frames: Frames) -> NDArray[np.int32]:
    """States x frames, Q14 nats."""
    return np.stack([replace(model, words=state[None]).costs(frames.values)[0] for state in model.words])


def align(costs: NDArray[np.int32], lengths: tuple[int, ...]) -> NDArray[np.intp]:
    """Each frame's state on the best path through its take."""
    ratios = np.empty(costs.shape[::-1], np.int16)
    ratios_to_best_state(costs, len(ratios), len(costs), ratios)
    return np.concatenate([scoring.align(take)[1] for take in np.split(ratios, np.cumsum(lengths)[:-1])], dtype=np.intp)


def _state_jobs(job: Job, path: NDArray[np.intp]) -> list[Job]:
    shares = (segments.members(path, state, job.components) for state in range(job.design.states))
    return [
        replace(job, frames=Frames(job.frames.values[own], job.frames.positions[own], (len(own),))) for own in shares
    ]


def train(job: Job) -> Mixture:
    iterations, path = job.design.training.iterations, segments.uniform_path(job.frames.lengths, job.design.states)
    means = [kmeans.started(each).means for each in _state_jobs(job, path)]
    for _ in range(iterations):
        mixtures = []
        for own, own_means in zip(_state_jobs(job, path), means, strict=True):
            clusters = Clusters(own)
            clusters.means = own_means  # each round moves the last one's means, so that the rounds settle
            clusters.improve(iterations)
            mixtures.append(clusters.mixture())
        model = Mixture.of_states(mixtures)
        before, path = path, align(state_costs(model, job.frames), job.frames.lengths)
        if np.array_equal(path, before):
            break
    return model

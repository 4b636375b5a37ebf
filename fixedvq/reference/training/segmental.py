"""Segmental K-means in float."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from fixedvq.reference import scoring, segments
from fixedvq.reference.frontend import Frames
from fixedvq.reference.mixture import Floats, Model
from fixedvq.reference.training import kmeans
from fixedvq.reference.training.job import Job, Labels, improve, mixture_of_clusters


def state_log_likelihoods(model: Model, frames: Frames) -> Floats:
    """Frames x states."""
    return np.stack([state.log_likelihoods(frames.values) for state in model], axis=1)


def align(log_likelihoods: Floats, lengths: tuple[int, ...]) -> Labels:
    return np.concatenate([scoring.align(take)[1] for take in np.split(log_likelihoods, np.cumsum(lengths)[:-1])])


def _state_jobs(job: Job, path: Labels) -> list[Job]:
    shares = (segments.members(path, state, job.components) for state in range(job.design.states))
    return [
        replace(job, frames=Frames(job.frames.values[own], job.frames.positions[own], (len(own),))) for own in shares
    ]


def train(job: Job) -> Model:
    iterations, path = job.design.training.iterations, segments.uniform_path(job.frames.lengths, job.design.states)
    means = [kmeans.start(each) for each in _state_jobs(job, path)]
    for _ in range(iterations):
        mixtures = []
        for state, own in enumerate(_state_jobs(job, path)):
            means[state], labels = improve(own.frames.values, means[state], iterations)
            mixtures.append(mixture_of_clusters(own, labels))
        before, path = path, align(state_log_likelihoods(tuple(mixtures), job.frames), job.frames.lengths)
        if np.array_equal(path, before):
            break
    return tuple(mixtures)

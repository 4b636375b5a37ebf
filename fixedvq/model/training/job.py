"""What every trainer is given, and the clusters that the VQ trainers end with."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from fixedvq.design import Design
from fixedvq.design.sections import MAX_DIMENSIONS, MAX_TRAINING_FRAMES
from fixedvq.errors import InputError
from fixedvq.frontend import Frames
from fixedvq.kernels.model import clustering, gaussians
from fixedvq.kernels.model.scoring import ScoringPlan
from fixedvq.kernels.model.screening import SearchPlan
from fixedvq.model.mixture import Mixture


@dataclass(frozen=True, eq=False)
class Job:
    design: Design
    frames: Frames
    components: int  # in each state
    background: Mixture | None = None
    on_device: bool = False  # take the device's shortcuts: the same model, from other operations

    def __post_init__(self) -> None:
        count, dimensions = self.frames.values.shape
        if not 0 < dimensions <= MAX_DIMENSIONS:
            raise InputError(f"frames have {dimensions} dimensions; give 1 to {MAX_DIMENSIONS}")
        if count > MAX_TRAINING_FRAMES:
            raise InputError(f"{count:,} frames are over the limit of {MAX_TRAINING_FRAMES:,}; train on fewer")
        if count < self.components:
            raise InputError(f"{count} frames cannot train {self.components} components; give more speech or use fewer")
        if not 0 < self.components <= self.plan.most_components or len(self.frames.positions) != count:
            raise InputError(f"{self.components} components, or these frames' positions, do not fit the design")

    @cached_property
    def plan(self) -> gaussians.MixturePlan:
        return gaussians.MixturePlan.of(self.design, self.frames.values.shape[1])

    @property
    def search(self) -> SearchPlan:
        return SearchPlan.of(self.design, self.plan.dimensions, self.on_device)

    def blank(self, components: int) -> Mixture:
        return Mixture.blank(ScoringPlan.of(self.design, self.plan.dimensions), components)


class Clusters:
    """The working memory of K-means: Q2.9 means, each frame's label, and the statistics of the last iteration."""

    def __init__(self, job: Job) -> None:
        self.job = job
        self.means: NDArray[np.int32] = np.zeros((job.components, job.plan.dimensions), np.int32)
        self.labels: NDArray[np.uint16] = np.zeros(len(job.frames), np.uint16)
        self.statistics = np.zeros(job.plan.statistics_length(job.components), np.int32)
        self.screen = np.empty(job.search.screen_length(job.components), np.int32)

    def improve(self, iterations: int) -> int:
        """Run K-means from the present means, and return the iterations that it took."""
        frames, work = self.job.frames.values, (self.labels, self.statistics, self.screen)
        return clustering.kmeans(
            self.job.search, frames, len(frames), self.means, self.job.components, iterations, *work
        )

    def mixture(self) -> Mixture:
        """Weights are the clusters' shares, and variances their spreads. It completes the statistics: call it once."""
        job, frames, mixture = self.job, self.job.frames.values, self.job.blank(self.job.components)
        clustering.fit_clusters(
            job.plan, frames, len(frames), self.labels, job.components, self.statistics, mixture.words
        )
        return mixture

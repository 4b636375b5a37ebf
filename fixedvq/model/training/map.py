"""MAP adaptation of the background."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from fixedvq.errors import InputError
from fixedvq.frontend import Frames
from fixedvq.kernels.model import adaptation
from fixedvq.model.mixture import Mixture
from fixedvq.model.training.job import Job


def tally(plan: adaptation.AdaptationPlan, background: Mixture, frames: Frames) -> NDArray[np.int32]:
    """For each component, the count, sums and sums of squares of the frames that it fits best."""
    if len(frames) > (limit := adaptation.MOST_ADAPTED_FRAMES):
        raise InputError(f"{len(frames):,} frames of speech are over `map`'s limit of {limit:,}; enrol with less")
    _, picks = background.costs(frames.values)
    tallies = np.zeros((background.components, 2 * plan.mixture.dimensions + 1), np.int32)
    adaptation.tally_frames(plan, frames.values, len(frames), picks, tallies)
    return tallies


def train(job: Job) -> Mixture:
    plan, background = adaptation.AdaptationPlan.of(job.design, job.plan.dimensions), job.background
    if background is None or background.words.shape[1] != plan.mixture.words(plan.background_components):
        raise InputError("`map` adapts a background model; give it one of the same design")
    mixture = job.blank(background.components)
    adaptation.adapt(plan, background.words, tally(plan, background, job.frames), mixture.words)
    return mixture

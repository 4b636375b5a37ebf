"""The integer trainers and their float twins behind one interface. Results are real numbers, still scaled."""

from __future__ import annotations

import warnings
from dataclasses import replace
from importlib import import_module
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fixedvq.design import Design
from fixedvq.design.formats import COST, MEAN
from fixedvq.design.sections import MAX_DIMENSIONS
from fixedvq.errors import InputWarning
from fixedvq.estimators.arrays import Floats, Rows, Scaling
from fixedvq.kernels import clustering, projection
from fixedvq.kernels.gaussians import MixturePlan
from fixedvq.reference import frontend as float_frontend
from fixedvq.reference import training as float_training
from fixedvq.reference.mixture import Model
from fixedvq.reference.training import segmental as float_segmental
from fixedvq.reference.training.job import blocks, nearest
from fixedvq.verifier import frontend, training
from fixedvq.verifier.mixture import Mixture
from fixedvq.verifier.training import segmental

Labels = NDArray[np.intp]
Parameters = tuple[Floats, Floats, Floats]  # weights, means and variances


class IntegerArithmetic:
    most_columns = MAX_DIMENSIONS

    def frames(self, rows: Rows, scaling: Scaling) -> frontend.Frames:
        return frontend.Frames.of(scaling.narrow(rows))

    def warn_if_saturated(self, rows: Rows, scaling: Scaling) -> None:
        if count := len(scaling.outliers(rows)):
            message = f"X: {count:,} outlying rows saturate the 8-bit features; if they matter, use arithmetic='float'"
            warnings.warn(message, InputWarning, 4)

    def codebook(self, trainer: str, design: Design, frames: frontend.Frames) -> Floats:
        job = training.Job(design, frames, design.speaker_components)
        return MEAN.real(import_module(f"{training.__name__}.{trainer}").cluster(job).means)

    def nearest(self, design: Design, frames: frontend.Frames, means: Floats) -> Labels:
        labels, plan = np.empty(len(frames), np.uint16), MixturePlan.of(design, means.shape[1])
        clustering.assign(plan, frames.values, len(frames), MEAN.quantise(means).astype(np.int32), len(means), labels)
        return labels.astype(np.intp)

    def train(self, design: Design, frames: frontend.Frames, background: Mixture | None = None) -> Mixture:
        job = training.Job(design, frames, design.speaker_components, background)
        return training.train(design.training.trainer, job)

    def parameters(self, model: Mixture) -> list[Parameters]:
        return [model.parameters(state) for state in range(len(model.words))]

    def log_likelihoods(self, model: Mixture, frames: frontend.Frames) -> Floats:
        """Frames x states."""
        return -COST.real(segmental.state_costs(model, frames).T) - model.plan.mixture.dimensions / 2 * np.log(
            2 * np.pi
        )

    def likeliest(self, model: Mixture, frames: frontend.Frames) -> Labels:
        return model.costs(frames.values)[1][:, 0].astype(np.intp)

    def align(self, model: Mixture, frames: frontend.Frames) -> Labels:
        return segmental.align(segmental.state_costs(model, frames), frames.lengths)

    def project(self, frames: frontend.Frames, axes: Floats) -> Floats:
        table = np.ascontiguousarray(projection.AXIS.quantise(axes), np.int16)
        out = np.empty((len(frames), len(axes)), np.int16)
        projection.project(frames.values, len(frames), axes.shape[1], table, len(axes), out)
        return projection.PROJECTION.real(out)


class FloatArithmetic:
    most_columns = 4096

    def frames(self, rows: Rows, scaling: Scaling) -> float_frontend.Frames:
        return float_frontend.Frames.of(scaling.apply(rows))

    def warn_if_saturated(self, rows: Rows, scaling: Scaling) -> None:
        """Floats do not saturate."""

    def codebook(self, trainer: str, design: Design, frames: float_frontend.Frames, *options: Any) -> Floats:
        job = float_training.Job(design, frames, design.speaker_components)
        return import_module(f"{float_training.__name__}.{trainer}").cluster(job, *options)[0]

    def nearest(self, design: Design, frames: float_frontend.Frames, means: Floats) -> Labels:
        return nearest(frames.values, means)

    def train(self, design: Design, frames: float_frontend.Frames, background: Model | None = None) -> Model:
        job = float_training.Job(design, frames, design.speaker_components, background[0] if background else None)
        return float_training.train(design.training.trainer, job)

    def parameters(self, model: Model) -> list[Parameters]:
        return [(state.weights, state.means, state.variances) for state in model]

    def log_likelihoods(self, model: Model, frames: float_frontend.Frames) -> Floats:
        parts = (replace(frames, values=block) for block in blocks(frames.values))
        return np.concatenate([float_segmental.state_log_likelihoods(model, part) for part in parts])

    def likeliest(self, model: Model, frames: float_frontend.Frames) -> Labels:
        return np.concatenate([model[0].log_densities(block).argmax(axis=1) for block in blocks(frames.values)])

    def align(self, model: Model, frames: float_frontend.Frames) -> Labels:
        return float_segmental.align(self.log_likelihoods(model, frames), frames.lengths)

    def project(self, frames: float_frontend.Frames, axes: Floats) -> Floats:
        return frames.values @ axes.T

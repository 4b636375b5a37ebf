"""The three arithmetics behind one interface. Parameters and results are real numbers in the features' units."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fixedvq import frontend
from fixedvq.design import Design
from fixedvq.design.formats import COST, FEATURE, MEAN
from fixedvq.design.sections import MAX_DIMENSIONS
from fixedvq.estimators import trainers
from fixedvq.estimators.arrays import Floats, Rows
from fixedvq.estimators.scaling import NarrowScaling, WideScaling, feature_format
from fixedvq.estimators.trainers import SPREAD, Start
from fixedvq.estimators.words import IntegerModel, Parameters
from fixedvq.kernels.elementary import UNIT
from fixedvq.kernels.model import clustering
from fixedvq.kernels.model.gaussians import MixturePlan
from fixedvq.kernels.model.rows import MOST_COLUMNS
from fixedvq.kernels.model.scoring import ScoringPlan
from fixedvq.model import training
from fixedvq.model.mixture import Mixture
from fixedvq.model.training import segmental
from fixedvq.reference import frontend as float_frontend
from fixedvq.reference import training as float_training
from fixedvq.reference.full_covariance import FullGmm
from fixedvq.reference.mixture import Gmm, Model, log_sum_exp
from fixedvq.reference.training import segmental as float_segmental
from fixedvq.reference.training.job import blocks, nearest

Labels = NDArray[np.intp]
States = tuple[IntegerModel, ...]


def log_normaliser(unit: Floats) -> float:
    """What every log density lacks while it is minus a cost: the Gaussian's constant, and the change of units."""
    return -float(np.log(np.sqrt(2 * np.pi) * unit).sum())


@dataclass(frozen=True)
class IntegerArithmetic:
    """The estimators' own kernels, which `export` turns into C."""

    bits: int
    feature_bits: int
    most_columns = MOST_COLUMNS
    sure_reach = 14  # units within which no value is `beyond`, at any word length

    def frames(self, rows: Rows, scaling: WideScaling) -> frontend.Frames:
        return frontend.Frames.of(scaling.features(rows, self.feature_bits))

    def beyond(self, rows: Rows, scaling: WideScaling) -> NDArray[np.bool_]:
        return scaling.beyond(rows, self.feature_bits)

    def codebook(self, design: Design, frames: frontend.Frames, start: Start) -> Floats:
        return feature_format(self.bits).real(
            trainers.cluster(trainers.Job(design, frames.values, self.bits, start))[1]
        )

    def nearest(self, design: Design, frames: frontend.Frames, means: Floats) -> Labels:
        return IntegerModel.of_codes(means, self.bits).nearest(frames.values)[0]

    def train(self, design: Design, frames: frontend.Frames, start: Start, background: States = ()) -> States:
        job = trainers.Job(design, frames.values, self.bits, start)
        if design.training.trainer == "segmental":
            return trainers.segmented(job, frames.lengths)
        return (trainers.adapted(job, *background) if background else trainers.mixture(job),)

    def mixture(self, design: Design, states: list[Parameters]) -> States:
        return tuple(IntegerModel.of_mixture(each, self.bits) for each in states)

    def parameters(self, model: States) -> list[Parameters]:
        return [state.parameters() for state in model]

    def log_densities(self, model: States, frames: frontend.Frames, unit: Floats) -> Floats:
        """Frames x states."""
        costs = np.stack([state.costs(frames.values)[1] for state in model], axis=1)
        return COST.real(COST.quantise(log_normaliser(unit)) - costs)

    def likeliest(self, model: States, frames: frontend.Frames) -> Labels:
        return model[0].costs(frames.values)[0].astype(np.intp)

    def shares(self, model: States, frames: frontend.Frames) -> Floats:
        return UNIT.real(model[0].costs(frames.values, shares=True)[2])

    def align(self, model: States, frames: frontend.Frames) -> Labels:
        return trainers.align(model, frames.values, frames.lengths)


@dataclass(frozen=True)
class VerifierArithmetic:
    """The verifier's 8-bit kernels."""

    most_columns = MAX_DIMENSIONS
    sure_reach = 4

    def frames(self, rows: Rows, scaling: NarrowScaling) -> frontend.Frames:
        return frontend.Frames.of(scaling.narrow(rows))

    def beyond(self, rows: Rows, scaling: NarrowScaling) -> NDArray[np.bool_]:
        return np.abs(scaling.apply(rows)) > self.sure_reach

    def codebook(self, design: Design, frames: frontend.Frames, start: None) -> Floats:
        job = training.Job(design, frames, design.speaker_components)
        return MEAN.real(import_module(f"{training.__name__}.{design.training.trainer}").cluster(job).means)

    def nearest(self, design: Design, frames: frontend.Frames, means: Floats) -> Labels:
        labels, plan = np.empty(len(frames), np.uint16), MixturePlan.of(design, means.shape[1])
        clustering.assign(plan, frames.values, len(frames), MEAN.quantise(means).astype(np.int32), len(means), labels)
        return labels.astype(np.intp)

    def train(self, design: Design, frames: frontend.Frames, start: None, background: Mixture | None = None) -> Mixture:
        job = training.Job(design, frames, design.speaker_components, background)
        return training.train(design.training.trainer, job)

    def mixture(self, design: Design, states: list[Parameters]) -> Mixture:
        plan = ScoringPlan.of(design, states[0].means.shape[1])
        return Mixture.of_states([Mixture.quantised(plan, *each) for each in states])

    def parameters(self, model: Mixture) -> list[Parameters]:
        return [Parameters(*model.parameters(state)) for state in range(len(model.words))]

    def log_densities(self, model: Mixture, frames: frontend.Frames, unit: Floats) -> Floats:
        return log_normaliser(unit) - COST.real(segmental.state_costs(model, frames).T)

    def likeliest(self, model: Mixture, frames: frontend.Frames) -> Labels:
        return model.costs(frames.values)[1][:, 0].astype(np.intp)

    def shares(self, model: Mixture, frames: frontend.Frames) -> Floats:
        """In float, from the stored words: the verifier's scorer reports no shares."""
        stored = float_frontend.Frames.of(FEATURE.real(frames.values))
        return FloatArithmetic().shares((Gmm(*model.parameters()),), stored)

    def align(self, model: Mixture, frames: frontend.Frames) -> Labels:
        return segmental.align(segmental.state_costs(model, frames), frames.lengths)


@dataclass(frozen=True)
class FloatArithmetic:
    most_columns = 4096
    sure_reach = np.inf

    def frames(self, rows: Rows, scaling: WideScaling) -> float_frontend.Frames:
        return float_frontend.Frames.of(scaling.apply(rows))

    def beyond(self, rows: Rows, scaling: WideScaling) -> NDArray[np.bool_]:
        return np.zeros(rows.shape, np.bool_)

    def job(self, design: Design, frames: Any, start: Start, background: Model = ()) -> float_training.Job:
        count, first_means = design.speaker_components, None
        if isinstance(start, np.ndarray):
            first_means = partial(lambda means, _: means, start)
        elif start == SPREAD:
            first_means = partial(trainers.spread_float_means, count=count, seed=design.training.seed)
        return float_training.Job(design, frames, count, background[0] if background else None, first_means)

    def codebook(self, design: Design, frames: float_frontend.Frames, start: Start, *options: Any) -> Floats:
        trainer = import_module(f"{float_training.__name__}.{design.training.trainer}")
        return trainer.cluster(self.job(design, frames, start), *options)[0]

    def nearest(self, design: Design, frames: float_frontend.Frames, means: Floats) -> Labels:
        return nearest(frames.values, means)

    def train(self, design: Design, frames: float_frontend.Frames, start: Start, background: Model = ()) -> Model:
        return float_training.train(design.training.trainer, self.job(design, frames, start, background))

    def mixture(self, design: Design, states: list[Parameters]) -> Model:
        return tuple(
            Gmm(*each) if each.covariances.ndim == 2 else FullGmm(*each[:2], *np.linalg.eigh(each.covariances))
            for each in states
        )

    def parameters(self, model: Model) -> list[Parameters]:
        return [Parameters(state.weights, state.means, state.variances) for state in model]

    @np.errstate(under="ignore")  # a far component's share is zero, whatever the caller's settings
    def log_densities(self, model: Model, frames: float_frontend.Frames, unit: Floats) -> Floats:
        parts = (replace(frames, values=block) for block in blocks(frames.values))
        return (
            np.concatenate([float_segmental.state_log_likelihoods(model, part) for part in parts]) - np.log(unit).sum()
        )

    def likeliest(self, model: Model, frames: float_frontend.Frames) -> Labels:
        return np.concatenate([model[0].log_densities(block).argmax(axis=1) for block in blocks(frames.values)])

    @np.errstate(under="ignore")
    def shares(self, model: Model, frames: float_frontend.Frames) -> Floats:
        parts = (model[0].log_densities(block) for block in blocks(frames.values))
        return np.concatenate([np.exp(part - log_sum_exp(part)[:, None]) for part in parts])

    def align(self, model: Model, frames: float_frontend.Frames) -> Labels:
        return float_segmental.align(self.log_densities(model, frames, np.ones(1)), frames.lengths)

"""Runs the counting builds of the kernels on one training, and on a frame's way from samples to its ratio."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from fixedvq.compiler.counting import observe
from fixedvq.costs.operations import FrameOperations, Operations, TrainingOperations
from fixedvq.costs.table3 import Size
from fixedvq.design import Design
from fixedvq.design.sections import MAX_DIMENSIONS, MAX_TRAINING_FRAMES
from fixedvq.errors import InputError
from fixedvq.frontend import FeatureMap, Frames, analyse
from fixedvq.kernels.model import clustering
from fixedvq.model.mixture import Mixture
from fixedvq.model.scoring import Probe
from fixedvq.model.training import Job, em, kmeans, lbg, train
from fixedvq.model.training.job import Clusters

MAX_TERMS = 20_000_000_000  # frames x components x dimensions: 100 minutes of speech at the largest model
PHRASE_FRAMES = 128  # stand-in frames come as recordings of at least this length, which a pass-phrase model can align
UNIT_UNIFORM = 55  # Q2.5 values within this have a standard deviation of one

LBG_DIFFERENCES = ("add: D − 1 more. A split moves every one of the nD coordinates; Table 3 has (n − 1)D + 1.",)
EM_DIFFERENCES = (
    "add, mul: a Gaussian is a dot product with [x, x²], 2D of each, and only shares that do not round to zero are "
    "added to the moments, so these counts depend on the frames. Table 3 adds all M shares of every frame.",
    "div: none for a frame, since a share is the exp of a difference of logs. All are in the new model, 5 for each of "
    "its MD terms: mean, variance, precision, its limit, and the constant.",
    "compare: the least of a frame's M costs, which keeps exp in range, the M tests for a zero share, and the "
    "model's floors. Table 3 works on probabilities, which underflow in fixed point.",
    "exp: twice as many, each one look-up in a table: M for a frame's total, and M for its shares.",
    "sqrt: none. Logs take their place: one for a frame, and D + 2 for a component.",
)


def count_training(job: Job) -> TrainingOperations:
    """Count the design's trainer on a job. A trainer without iterations of Table 3's kind is counted whole."""
    trainer, (frames, dimensions) = job.design.training.trainer, job.frames.values.shape
    size, whole = Size(frames, job.components * job.design.states, dimensions), _work(lambda: train(trainer, job))
    if trainer == "em":
        start = kmeans.train(job)
        iteration = _work(lambda: em.improve(job, start, 1))
        return TrainingOperations(trainer, size, "one iteration", iteration, None, whole, EM_DIFFERENCES)
    if trainer == "kmeans":
        clusters = kmeans.started(job)
        iteration = _work(lambda: clusters.improve(1))
        return TrainingOperations(trainer, size, "one iteration", iteration, _work(clusters.mixture), whole, ())
    if trainer == "lbg":
        iteration, clusters = _last_level(job)
        notes = LBG_DIFFERENCES if job.components > 1 else ("add: one fewer, since one cluster needs no split.",)
        return TrainingOperations(trainer, size, "the last level", iteration, _work(clusters.mixture), whole, notes)
    return TrainingOperations(trainer, size, "a whole training", whole, None, whole, ())


def count_training_both_ways(job: Job) -> TrainingOperations:
    """Also count the whole training as the device runs it, if that takes shortcuts."""
    work = count_training(job)
    if work.trainer not in ("kmeans", "lbg", "em"):
        return work
    return replace(work, shortcut=_work(lambda: train(work.trainer, replace(job, on_device=True))))


def count_frame(features: FeatureMap, background: Mixture, speaker: Mixture) -> FrameOperations:
    """Count the front end and the scorer on noise that is taken as speech; what a frame holds hardly matters."""
    design = features.transform.design
    with observe() as seen:
        features.frames([analyse(design.without_silence_removal(), [_noise(design)])])
    count = PHRASE_FRAMES * design.scoring.frame_step
    with observe() as scored:
        Probe(design, background, Frames.of(stand_in_frames(count, background.plan.mixture.dimensions).values)).scores(
            speaker
        )
    return FrameOperations(Operations.of(seen, PHRASE_FRAMES), Operations.of(scored, count))


def count_design(design: Design, frames: int, dimensions: int = 0) -> tuple[TrainingOperations, FrameOperations]:
    """Count without audio, on seeded random frames. `dimensions` replaces the design's in training and scoring."""
    job = stand_in_job(design, frames, dimensions or design.features.dimensions)
    assert job.background is not None
    features = FeatureMap.learn(design, [analyse(design.without_silence_removal(), [_noise(design)])])
    return count_training_both_ways(job), count_frame(features, job.background, train(design.training.trainer, job))


def stand_in_job(design: Design, frames: int, dimensions: int) -> Job:
    """A speaker's training on seeded random frames, with a background to adapt."""
    everyone, components = design.background.components, design.speaker_components
    for name, value, limit in (
        ("frames", frames, MAX_TRAINING_FRAMES),
        ("dimensions", dimensions, MAX_DIMENSIONS),
        ("frames × components × dimensions", frames * components * dimensions, MAX_TERMS),
    ):
        if value > limit:
            raise InputError(f"{name} = {value:,} is over the limit of {limit:,}; lower it, or use --published-only")
    background = kmeans.train(Job(design, stand_in_frames(16 * everyone, dimensions), everyone))
    return Job(design, stand_in_frames(frames, dimensions), components, background)


def _last_level(job: Job) -> tuple[Operations, Clusters]:
    clusters, half = Clusters(job), job.components // 2
    if half:
        clusters.means[:half] = lbg.cluster(replace(job, components=half)).means
    with observe() as seen:
        clustering.split(job.plan, clusters.means, half)
        clusters.improve(1)
    return Operations.of(seen), clusters


def _work(run: Callable[[], object]) -> Operations:
    with observe() as seen:
        run()
    return Operations.of(seen)


def stand_in_frames(count: int, dimensions: int) -> Frames:
    values = np.random.default_rng(0).integers(-UNIT_UNIFORM, UNIT_UNIFORM, (count, dimensions), np.int8, endpoint=True)
    edges = np.linspace(0, count, max(1, count // PHRASE_FRAMES) + 1, dtype=int)
    return replace(Frames.of(values), lengths=tuple(np.diff(edges).tolist()))


def _noise(design: Design) -> np.ndarray:
    samples = design.frontend.window + (PHRASE_FRAMES - 1) * design.frontend.hop
    return np.random.default_rng(0).integers(-4096, 4096, samples, np.int16)

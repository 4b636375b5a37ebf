"""What an engine is given, and what the kernels say that it must give back."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fixedvq.costs.engines import Sizes
from fixedvq.design.formats import MEAN, PRECISION, Q
from fixedvq.frontend import Frames
from fixedvq.kernels.model import clustering
from fixedvq.kernels.model.em import em_iteration
from fixedvq.kernels.model.gaussians import GROUP, MixturePlan, fit_mixture
from fixedvq.kernels.model.screening import SearchPlan
from fixedvq.model.mixture import Mixture
from fixedvq.model.scoring import Probe
from fixedvq.model.training import Job, kmeans, train

Features = NDArray[np.int8]

TRAINING_FRAMES, SCORED_FRAMES = 24, 8  # in a bench made from speech


@dataclass(frozen=True)
class Vectors:
    model: list[int]
    frames: list[list[int]]
    expected: list[int]

    @staticmethod
    def of_speech(sizes: Sizes, speech: Features) -> Vectors:
        """Models are trained on all the frames, which are repeated if they are too few. The last few are streamed."""
        design, components = sizes.design, sizes.mixtures[-1]
        pool = np.resize(speech, (max(len(speech), TRAINING_FRAMES, 2 * sizes.components), sizes.dimensions))
        job = Job(design, Frames.of(pool), components)
        if sizes.engine == "kmeans":
            return Vectors.of_kmeans(sizes, kmeans.cluster(job).means, pool[-TRAINING_FRAMES:])
        if sizes.engine == "em":
            return Vectors.of_em(sizes, kmeans.train(job), pool[-TRAINING_FRAMES:])
        background = train(design.background_trainer, Job(design, job.frames, sizes.mixtures[0]))
        parts = np.array_split(pool[len(pool) // 2 :], design.states)
        trainer = "kmeans" if design.states > 1 else design.training.trainer
        states = [train(trainer, Job(design, Frames.of(part), components, background)) for part in parts]
        spread = np.linspace(0, len(pool) - 1, SCORED_FRAMES, dtype=int)
        return Vectors.of_scoring(sizes, background, Mixture.of_states(states), pool[spread])

    @staticmethod
    def of_kmeans(sizes: Sizes, means_q9: NDArray[np.int32], frames: Features) -> Vectors:
        means, labels, count = means_q9.copy(), np.empty(len(frames), np.uint16), len(means_q9)
        plan = SearchPlan.of(sizes.design, shortcuts=False)
        statistics, no_screen = np.empty(plan.mixture.statistics_length(count), np.int32), np.empty(1, np.int32)
        clustering.kmeans(plan, frames, len(frames), means, count, 1, labels, statistics, no_screen)
        expected = [*labels.tolist(), *means.ravel().tolist()]
        return Vectors([count - 1, *means_q9.ravel().tolist()], _narrow(sizes, frames), expected)

    @staticmethod
    def of_em(sizes: Sizes, start: Mixture, frames: Features) -> Vectors:
        plan, count = MixturePlan.of(sizes.design), start.components
        improved, plain = Mixture(start.plan, count, start.words.copy()), Mixture.blank(start.plan, count)
        statistics = np.empty(plan.statistics_length(count), np.int32)
        em_iteration(
            SearchPlan.of(sizes.design, shortcuts=False), frames, len(frames), improved.words, count, statistics
        )
        # The kernels store precision x mean, rounded. Fitted again with unit variances, that is the mean itself.
        fit_mixture(plan, statistics, count, 1 << 29, plain.words)
        return Vectors(_terms(sizes, start), _narrow(sizes, frames), _terms(sizes, improved, means_of=plain))

    @staticmethod
    def of_scoring(sizes: Sizes, background: Mixture, speaker: Mixture, frames: Features) -> Vectors:
        probe = Probe(sizes.design.with_settings({"scoring.frame_step": 1}), background, Frames.of(frames))
        expected = np.column_stack([probe.costs, probe.ratios(speaker)]).ravel().tolist()
        return Vectors(_terms(sizes, background) + _terms(sizes, speaker), _narrow(sizes, frames), expected)

    def stimulus(self, bits: int) -> list[int]:
        """The words to stream, each with `in_last` above it."""
        words = [word % 2**bits for word in (*self.model, *(x for frame in self.frames for x in frame))]
        return [*words[:-1], words[-1] | 1 << bits]


def _narrow(sizes: Sizes, frames: Features) -> list[list[int]]:
    return (frames >> sizes.feature_dropped).tolist()


def _terms(sizes: Sizes, mixture: Mixture, means_of: Mixture | None = None) -> list[int]:
    """Words of {constant, precision, mean}, at the design's word lengths."""
    words = []
    for state, stored in enumerate(mixture.words):
        means, variances = (means_of or mixture).parameters(state)[1], mixture.parameters(state)[2]
        terms = Q(sizes.mean_bits, MEAN.fraction - sizes.mean_dropped).quantise(means) % 2**sizes.mean_bits
        terms |= PRECISION.quantise(1 / variances) >> sizes.precision_dropped << sizes.mean_bits
        constants = stored.reshape(-(-mixture.components // GROUP), -1)[:, :GROUP].ravel()[: mixture.components]
        terms[:, -1] |= constants.astype(np.int64) % 2**sizes.constant_bits << sizes.mean_bits + sizes.precision_bits
        words += terms.ravel().tolist()
    return words

"""The sizes, word lengths and schedules of the engines in `fixedvq.rtl`. Nothing here needs Amaranth."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Literal, get_args

from fixedvq.design import Design
from fixedvq.design.formats import FEATURE, MEAN, PRECISION
from fixedvq.kernels.verifier.enroller import ENROLMENT_SECONDS

EngineName = Literal["kmeans", "em", "scoring"]
ENGINES: tuple[EngineName, ...] = get_args(EngineName)

KEY_SHIFT = 9  # a component's cost is rounded from Q14 to 1/32 nat before it is compared or summed
SHARE_FRACTION = 8
CENTROID_BITS = 12  # of the largest quotient in K-means, a mean
VARIANCE_BITS = 22  # of the largest quotient in EM, a variance
SERIAL_BITS = 16  # of the serial multiplier's shorter operand


def index_bits(count: int) -> int:
    return max(1, (count - 1).bit_length())


@dataclass(frozen=True)
class Sizes:
    """An engine drops the low bits that a short word leaves zero, so each signal is only as wide as the design asks."""

    engine: EngineName
    design: Design
    mixtures: tuple[int, ...]  # components in each mixture that it holds
    mean_bits: int
    precision_bits: int  # 0: it has no variances, and finds distances
    best: int  # components that a mixture's cost sums; 0: all

    @staticmethod
    def of(engine: EngineName, design: Design) -> Sizes:
        model, speaker = design.model, (design.speaker_components,)
        if engine == "kmeans":  # means keep Q9 until training ends, and an LBG split can push one past -4
            return Sizes(engine, design, speaker, MEAN.bits + 1, 0, 1)
        if engine == "em":
            summed = design.with_settings({"scoring.method": "logsumexp"})
            return Sizes(engine, summed, speaker, model.mean_bits, model.precision_bits, 0)
        mixtures, scoring = (design.background.components, *speaker * design.states), design.scoring
        if scoring.method == "codebook":
            return Sizes(engine, design, mixtures, min(model.mean_bits, FEATURE.bits), 0, 1)
        best = scoring.best if scoring.method == "best" else 0
        return Sizes(engine, design, mixtures, model.mean_bits, model.precision_bits, best)

    @property
    def dimensions(self) -> int:
        return self.design.features.dimensions

    @property
    def components(self) -> int:
        return sum(self.mixtures)

    @property
    def terms(self) -> int:
        return self.components * self.dimensions

    @property
    def most_frames(self) -> int:
        """In one iteration of training."""
        return max(self.design.frontend.frames_for(ENROLMENT_SECONDS), self.components)

    @property
    def shares_picks(self) -> bool:
        """Whether the speaker's mixture is scored only on the background's best components."""
        return self.engine == "scoring" and self.design.adapted and self.best > 0

    @property
    def feature_bits(self) -> int:
        return self.design.features.bits

    @property
    def feature_dropped(self) -> int:
        return FEATURE.bits - self.feature_bits

    @property
    def mean_dropped(self) -> int:
        return max(0, MEAN.bits - self.mean_bits)

    @property
    def precision_dropped(self) -> int:
        return PRECISION.bits - self.precision_bits

    @property
    def feature_shift(self) -> int:
        """From a feature's own word to Q9: x for a distance, and x / 2 for a Gaussian."""
        return self.feature_dropped + MEAN.fraction - FEATURE.fraction - (self.precision_bits > 0)

    @property
    def gap_dropped(self) -> int:
        return min(self.feature_shift, self.mean_dropped)

    @property
    def gap_bits(self) -> int:
        return max(self.feature_bits + self.feature_shift, self.mean_bits + self.mean_dropped) + 1 - self.gap_dropped

    @property
    def slope_rounded(self) -> int:
        """Bits rounded away from precision x gap to give a x + b. With short words there are none."""
        return max(0, PRECISION.fraction - self.precision_dropped - self.gap_dropped)

    @property
    def slope_dropped(self) -> int:
        return max(0, self.precision_dropped + self.gap_dropped - PRECISION.fraction)

    @property
    def slope_bits(self) -> int:
        """The kernels limit a precision so that a x + b fits 16 bits."""
        return 16 - self.slope_dropped

    @property
    def total_bits(self) -> int:
        """Of the sum of a component's terms, with its sign."""
        term = 24 - self.slope_dropped - self.feature_dropped if self.precision_bits else 2 * self.gap_bits - 1
        return term + (self.dimensions - 1).bit_length()

    @property
    def total_dropped(self) -> int:
        """From that sum to a cost: a Q18 distance in K-means, and otherwise Q14 nats."""
        if self.precision_bits:
            return self.slope_dropped + self.feature_dropped
        return 2 * self.gap_dropped - (0 if self.engine == "kmeans" else 5)

    @property
    def cost_bits(self) -> int:
        return self.total_bits + self.total_dropped

    @property
    def constant_bits(self) -> int:
        return self.cost_bits - 1 if self.precision_bits else 0

    @property
    def key_bits(self) -> int:
        return self.cost_bits - KEY_SHIFT

    @property
    def weight_bits(self) -> int:
        """Of a cluster's count of frames, or of a Gaussian's sum of shares."""
        return self.most_frames.bit_length() + SHARE_FRACTION * (self.engine == "em")

    @property
    def sum_bits(self) -> int:
        return self.weight_bits + self.feature_bits

    @property
    def square_bits(self) -> int:
        return self.weight_bits + 2 * self.feature_bits - 2

    @property
    def exp_sum_bits(self) -> int:
        return 15 + (self.best or max(self.mixtures)).bit_length()

    @property
    def scored(self) -> tuple[int, ...]:
        """Components of each mixture whose cost a frame needs."""
        return (self.mixtures[0], *(self.best if self.shares_picks else each for each in self.mixtures[1:]))

    @property
    def cycles_per_frame(self) -> int:
        """A cycle for each feature taken in, each term and each exponential, and a few to empty the pipelines."""
        taking, costs = self.dimensions, sum(self.scored) * self.dimensions
        if self.engine == "kmeans":
            return taking + costs + 3 + self.dimensions
        combining = sum(4 if self.best == 1 else 9 + (self.best or each) for each in self.scored)
        return taking + costs + combining + (self.terms if self.engine == "em" else 0)

    @property
    def cycles_per_model(self) -> int:
        """Those that no frame needs: to load the model and, in training, to work out the next one."""
        if self.engine == "kmeans":
            return self.terms * (2 + CENTROID_BITS + 3) + 2
        refit = 3 + 5 * (VARIANCE_BITS + 3) + 4 * (SERIAL_BITS + 1)
        return self.terms * (2 + refit) + 1 if self.engine == "em" else self.terms


def training_iterations(design: Design) -> list[tuple[Sizes, int]]:
    """The engines that train a speaker, and the most iterations of each. No engine serves the other trainers."""
    kmeans, training = Sizes.of("kmeans", design), design.training
    if training.trainer == "lbg":
        levels = [2**level for level in range(1, kmeans.components.bit_length())] or [1]
        return [(replace(kmeans, mixtures=(clusters,)), training.lbg_passes) for clusters in levels]
    start = [(kmeans, training.iterations)]
    return {"kmeans": start, "em": [*start, (Sizes.of("em", design), training.em_iterations)]}.get(training.trainer, [])

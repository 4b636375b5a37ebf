"""MAP adaptation of the background's means and variances, in one pass that keeps no frames.

Each frame is assigned to the background's likeliest component. A component's tallies are 32-bit words: its count of
frames n, then sum(x) for each dimension (Q5), then sum(x^2) for each dimension (Q10).

A second sitting needs to know how many frames each component has had. So log2(1 + frames), in quarter octaves, replaces
the low six bits of its constant. That moves its cost by under 1/256 nat.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache

from fixedvq.compiler.language import In, Index, Out, Plan, i8, i32, i64, kernel, u16
from fixedvq.design import Design
from fixedvq.kernels.elementary import log2_q15
from fixedvq.kernels.model.gaussians import (
    CODEBOOK,
    UNIT_VARIANCE,
    MixturePlan,
    finish_component,
    mean_q9_of,
    precision_of,
    put_term,
    scatter_q18,
    shape_cost,
    start_component,
)
from fixedvq.kernels.model.scoring import ScoringPlan
from fixedvq.kernels.primitives import divide, minimum

MOST_ADAPTED_FRAMES = 2**17 - 1  # x^2 is at most 2^14, so this many fit a tally
FRAMES_MASK = 63


@dataclass(frozen=True, eq=False)
class AdaptationPlan(Plan):
    mixture: MixturePlan
    background_components: Index
    pick_count: Index  # likeliest components whose numbers the scorer reports
    mean_relevance: Index  # frames that the background's mean is worth
    variance_relevance: Index  # frames that the background's variance is worth

    @staticmethod
    @lru_cache
    def of(design: Design, dimensions: int = 0) -> AdaptationPlan:
        scoring = ScoringPlan.of(design, dimensions)
        return AdaptationPlan(
            mixture=scoring.mixture,
            background_components=scoring.background_components,
            pick_count=scoring.pick_count,
            mean_relevance=design.training.mean_relevance,
            variance_relevance=design.training.variance_relevance,
        )


@kernel("accumulate")
def tally_frame(d: MixturePlan, frame: In[i8], best: Index, tallies: Out[i32]) -> None:
    """Add a Q2.5 frame to the tallies of component `best`."""
    sums = tallies[best * (2 * d.dimensions + 1) :]
    sums[0] += 1
    for i in range(d.dimensions):
        sums[1 + i] += frame[i]
        sums[1 + d.dimensions + i] += frame[i] * frame[i]


@kernel("accumulate")
def tally_frames(d: AdaptationPlan, frames: In[i8], count: Index, picks: In[u16], tallies: Out[i32]) -> None:
    for t in range(count):
        tally_frame(d.mixture, frames[t * d.mixture.dimensions :], Index(picks[t * d.pick_count]), tallies)


@kernel(inline=True)
def note_frames(d: MixturePlan, group: Out[i32], member: Index, frames: i32) -> None:
    quarter_octaves = minimum(log2_q15(d.log, 1 + frames) >> 13, FRAMES_MASK)
    group[member] += quarter_octaves - (group[member] & FRAMES_MASK)


@kernel(inline=True)
def noted_frames(constant: i32) -> i32:
    """Return the frames that `note_frames` was given, to within a seventh."""
    return (((4 + (constant & 3)) << ((constant & FRAMES_MASK) >> 2)) >> 2) - 1


@kernel("model")
def adapt_component(d: AdaptationPlan, prior: In[i32], had: i32, sums: In[i32], group: Out[i32], member: Index) -> None:
    """Adapt one member of a group, and keep its weight. With relevances r and s, and h frames that it has had before:

    mean     = (sum(x) + (r + h) prior mean) / (n + r + h)                                                 Q2.9
    variance = (sum((x - mean)^2) + (s + h) prior variance + h (prior mean - mean)^2) / (n + s + h)        Q18
    """
    mixture, dimensions = d.mixture, d.mixture.dimensions
    start_component(mixture, group, member)
    for i in range(dimensions):
        prior_q9 = mean_q9_of(mixture, prior, member, i)
        total_q9 = (i64(sums[1 + i]) << 4) + (d.mean_relevance + had) * prior_q9
        mean_q9 = divide(total_q9, sums[0] + d.mean_relevance + had)
        variance_q18: i32 = UNIT_VARIANCE
        if mixture.layout != CODEBOOK:
            prior_q18 = divide(8 * UNIT_VARIANCE, precision_of(mixture, prior, member, i))
            scatter = scatter_q18(sums[0], sums[1 + i], sums[1 + dimensions + i], mean_q9)
            scatter += i64(prior_q18 + (prior_q9 - mean_q9) * (prior_q9 - mean_q9)) * had
            variance_q18 = divide(scatter + i64(prior_q18) * d.variance_relevance, sums[0] + d.variance_relevance + had)
        put_term(mixture, group, member, i, mean_q9, variance_q18)
    if mixture.layout != CODEBOOK:
        finish_component(mixture, group, member, prior[member] - shape_cost(mixture, prior, member))
        note_frames(mixture, group, member, had + sums[0])


@kernel("model")
def adapt(d: AdaptationPlan, background: In[i32], tallies: In[i32], model: Out[i32]) -> None:
    """Write the speaker's mixture. `model` may overlap `tallies`, if it starts at least one group before them."""
    for m in range(d.background_components):
        start, sums = (m >> 2) * d.mixture.group_words, tallies[m * (2 * d.mixture.dimensions + 1) :]
        adapt_component(d, background[start:], 0, sums, model[start:], m & 3)

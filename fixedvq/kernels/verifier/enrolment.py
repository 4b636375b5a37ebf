"""A speaker's profile, which is what the decision knows of an enrolment, and adding a second sitting to a model.

Enrolment is heard in segments. Each one that sounds like speech is merged into the profile's summary, and its frames
train the mixture.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache

from fixedvq.compiler.language import Const, In, Index, Out, Plan, Record, i8, i32, i64, kernel, scratch
from fixedvq.design import Design
from fixedvq.kernels.elementary import exp_negative_q15
from fixedvq.kernels.model.adaptation import (
    MOST_ADAPTED_FRAMES,
    AdaptationPlan,
    adapt_component,
    noted_frames,
    tally_frame,
)
from fixedvq.kernels.model.gaussians import CODEBOOK, MixturePlan, mean_q9_of, precision_of, shape_cost
from fixedvq.kernels.model.scoring import ScoringPlan, mixture_cost, prepare_terms, ratio_q8
from fixedvq.kernels.network.embedding import Embedding, EmbeddingPlan, Pool, blend_embedding
from fixedvq.kernels.primitives import NEAREST, divide, divide_unsigned, maximum, minimum, rescale, saturate
from fixedvq.kernels.verifier.moments import merge_gaussian
from fixedvq.kernels.verifier.summary import Summary, SummaryPlan, finish_summary, size_q8

# In nats. The first lets 95% of owners update on another day; a phrase's odds are closer together.
UPDATE_MARGIN, PHRASE_UPDATE_MARGIN = 6.5, 3.0
# New speech has over twice the first, and a copy under 5. Takes of a phrase are more alike.
LEAST_NOVELTY, PHRASE_LEAST_NOVELTY = 300, 20


@dataclass(frozen=True, eq=False)
class EnrolmentPlan(Plan):
    summary: SummaryPlan
    mixture: MixturePlan
    scoring: ScoringPlan
    adaptation: AdaptationPlan
    embedding: EmbeddingPlan
    adapted: Index  # the speaker's components are the background's
    states: Index
    state_words: Index
    segment_frames: Index  # scored frames in a segment
    least_enrolled: Index  # frames of speech that an enrolment needs
    ample_enrolled: Index  # frames of speech that make a good model
    update_margin_q8: Index  # nats under the usual threshold at which an update is refused
    least_novelty: Index  # an update with less is a copy

    @staticmethod
    @lru_cache
    def of(design: Design) -> EnrolmentPlan:
        summary, mixture = SummaryPlan.of(design), MixturePlan.of(design)
        least = round(design.decision.least_enrolment_s * design.frontend.frames_per_second)
        least = max(least, design.states if design.states > 1 else design.speaker_components)
        return EnrolmentPlan(
            summary=summary,
            mixture=mixture,
            scoring=ScoringPlan.of(design),
            adaptation=AdaptationPlan.of(design),
            embedding=EmbeddingPlan.of(design),
            adapted=design.adapted,
            states=design.states,
            state_words=mixture.words(design.speaker_components),
            segment_frames=max(1, 3 * summary.recent.blocks * summary.recent.block_frames // 8),
            least_enrolled=least,
            ample_enrolled=3 * least,
            update_margin_q8=round(256 * (PHRASE_UPDATE_MARGIN if design.takes else UPDATE_MARGIN)),
            least_novelty=PHRASE_LEAST_NOVELTY if design.takes else LEAST_NOVELTY,
        )


class Traits(Record):
    """Inputs of the decision, in Q8."""

    dispersion: i32  # the size of the distance of a segment's mean cepstra from the whole enrolment's
    stranger_ratio: i32  # the mean ratio at the background's means, moved by twice the speaker's centre, in nats
    centre: i32  # the squared length of that centre, the average of the speaker's means, weighted by precision


class Profile(Record):
    traits: Traits
    summary: Summary
    embedding: Embedding


@kernel("profile")
def merged_mean(mean: i32, new: i32, new_frames: i32, all_frames: i32) -> i32:
    return mean + divide(i64(new - mean) * new_frames, all_frames)


@kernel("profile")
def merge_segment(d: SummaryPlan, summary: Summary, segment: Const[Summary]) -> None:
    """Make each mean of a summary the mean over its frames and the segment's."""
    own, new = summary.measures, segment.measures
    added, frames = new.frames, own.frames + new.frames
    if added == 0:
        return
    own.voice.cost = merged_mean(own.voice.cost, new.voice.cost, added, frames)
    own.spread = merged_mean(own.spread, new.spread, added, frames)
    own.flux = merged_mean(own.flux, new.flux, added, frames)
    own.visited = merged_mean(own.visited, new.visited, added, frames)
    own.repetition = merged_mean(own.repetition, new.repetition, added, frames)
    own.mean_energy_q12 = merged_mean(own.mean_energy_q12, new.mean_energy_q12, added, frames)
    merge_gaussian(d.moments, summary.gaussian, segment.gaussian, added, frames)
    own.frames = minimum(frames, MOST_ADAPTED_FRAMES)


@kernel("profile")
def stranger_ratio_q8(d: EnrolmentPlan, background: In[i32], speaker: In[i32], offset_q9: In[i32]) -> i32:
    """Score a frame at each of the background's means, moved by an offset, and return the mean ratio."""
    mixture, scoring = d.mixture, d.scoring
    x, terms, picks = (
        scratch(i8, mixture.dimensions),
        scratch(i32, mixture.dimensions),
        scratch(i32, scoring.pick_count),
    )
    total_q8: i32 = 0
    for m in range(scoring.background_components):
        for i in range(mixture.dimensions):
            moved_q9 = mean_q9_of(mixture, background[(m >> 2) * mixture.group_words :], m & 3, i) + offset_q9[i]
            x[i] = saturate(rescale(moved_q9, 4, NEAREST), 8)
        prepare_terms(mixture, x, terms)
        cost = mixture_cost(scoring, terms, background, scoring.background_components, picks)
        total_q8 += ratio_q8(scoring, terms, speaker, picks, cost)
    return divide(total_q8, scoring.background_components)


@kernel("profile")
def find_centre(d: EnrolmentPlan, speaker: In[i32], doubled_q9: Out[i32]) -> i32:
    """Write twice the average of a speaker's means. Return the average's squared length over the cepstra, in Q8.

    Each cepstrum counts in proportion to the speaker's precision, as it does in a ratio.
    """
    mixture, components = d.mixture, d.scoring.speaker_components
    squares_q18: i64 = 0
    precisions: i32 = 0
    for i in range(mixture.dimensions):
        total_q9: i32 = 0
        precision: i32 = 1
        for state in range(d.states):
            for m in range(components):
                group = speaker[state * d.state_words + (m >> 2) * mixture.group_words :]
                total_q9 += mean_q9_of(mixture, group, m & 3, i)
                if mixture.layout != CODEBOOK:
                    precision += precision_of(mixture, group, m & 3, i)
        centre_q9 = divide(total_q9, d.states * components)
        doubled_q9[i] = centre_q9 << 1
        if i < d.summary.statics:
            squares_q18 += i64(centre_q9 * centre_q9) * precision
            precisions += precision
    return divide(squares_q18 * d.summary.statics, precisions) >> 10


@kernel("profile")
def finish_profile(d: EnrolmentPlan, background: In[i32], speaker: In[i32], profile: Profile) -> None:
    """Fill a profile's inputs, once its segments are merged and the speaker's mixture is trained."""
    traits, offset_q9 = profile.traits, scratch(i32, d.mixture.dimensions)
    mean_energy_q12 = finish_summary(d.summary, profile.summary)
    traits.dispersion = size_q8(d.summary, profile.summary.measures.mean_energy_q12 - mean_energy_q12)
    traits.centre = find_centre(d, speaker, offset_q9)
    traits.stranger_ratio = stranger_ratio_q8(d, background, speaker, offset_q9)


@kernel("profile")
def add_embedding(d: EnrolmentPlan, pool: Const[Pool], earlier_frames: i32, profile: Profile) -> None:
    """Give a sitting its share of a profile's embedding, once its segments are merged."""
    share_q8 = merged_mean(256, 0, earlier_frames, maximum(profile.summary.measures.frames, 1))
    blend_embedding(d.embedding, profile.embedding, pool, share_q8)


@kernel("accumulate")
def tally_own_components(d: EnrolmentPlan, frames: In[i8], count: Index, speaker: In[i32], tallies: Out[i32]) -> None:
    """Tally each frame under the likeliest component of a mixture that was not adapted from the background."""
    terms, picks = scratch(i32, d.mixture.dimensions), scratch(i32, d.scoring.pick_count)
    for t in range(count):
        frame = frames[t * d.mixture.dimensions :]
        prepare_terms(d.mixture, frame, terms)
        mixture_cost(d.scoring, terms, speaker, d.scoring.speaker_components, picks)
        tally_frame(d.mixture, frame, Index(picks[0]), tallies)


@kernel("model")
def add_sitting(
    d: EnrolmentPlan, profile: Const[Profile], earlier: In[i32], tallies: In[i32], speaker: Out[i32]
) -> None:
    """Adapt an earlier mixture, whose every component is worth the frames that it has had.

    An adapted Gaussian has a note of those. Any other component has had its weight's share of the profile's frames.
    """
    mixture, components = d.mixture, d.scoring.speaker_components
    frames = profile.summary.measures.frames * d.summary.recent.frame_step
    for m in range(components):
        start, member = (m >> 2) * mixture.group_words, m & 3
        share_q15 = divide(1 << 15, components)
        if not d.adapted and mixture.layout != CODEBOOK:
            weight_cost = earlier[start + member] - shape_cost(mixture, earlier[start:], member)
            share_q15 = exp_negative_q15(mixture.exp, maximum(weight_cost, 0))
        had = divide(i64(frames) * share_q15, d.states << 15)
        if d.adapted and mixture.layout != CODEBOOK:
            had = noted_frames(earlier[start + member])
        sums = tallies[m * (2 * mixture.dimensions + 1) :]
        adapt_component(d.adaptation, earlier[start:], had, sums, speaker[start:], member)


@kernel("profile")
def progress_percent(frames: i32, ample: i32) -> i32:
    """Return the share of an ample enrolment that `frames` of speech are, floored, and at most 100."""
    return divide_unsigned(i64(minimum(frames, ample)) * 100, ample)

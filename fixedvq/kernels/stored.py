"""A speaker's model as the device keeps it in flash: little-endian words, a header and then the mixtures.

The anchor is this speaker's own part of the threshold. It allows for what raises every impostor's score: the owner's
microphone, which an impostor shares, and the length of the enrolment. A shift of every frame by one offset raises the
ratio by about its square, so an offset larger than voices have, as a narrow band gives, raises the anchor as much.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache

from fixedvq.compiler.language import In, Index, Out, Plan, i8, i32, i64, kernel, scratch
from fixedvq.design import Design
from fixedvq.kernels.adaptation import AdaptationPlan
from fixedvq.kernels.elementary import log2_q15
from fixedvq.kernels.gaussians import CODEBOOK, MixturePlan, coefficients, is_safe_to_score, mean_q9_of
from fixedvq.kernels.primitives import NEAREST, clamp, divide, magnitude, maximum, rescale, saturate
from fixedvq.kernels.scoring import ScoringPlan, mixture_cost, prepare_terms, ratio_q8

SIGNATURE, FINGERPRINT, CHECKSUM, ANCHOR, HEADER_WORDS = 0, 1, 2, 3, 4
SIGNATURE_1 = 0x01515646  # "FVQ", then the layout's version
CRC_POLYNOMIAL = -0x12477CE0  # 0xEDB88320, as in zlib
SOUND, FOREIGN, OTHER_BACKGROUND, DAMAGED = 0, 1, 2, 3
MOST_ANCHOR = 32767
OVERFIT_Q8 = 240  # a fitted model's anchor falls by this for each parameter, over the frames that it was fitted to


@dataclass(frozen=True, eq=False)
class SpeakerPlan(Plan):
    mixture: MixturePlan
    scoring: ScoringPlan
    adaptation: AdaptationPlan
    statics: Index
    states: Index
    state_words: Index
    model_words: Index
    overfit_q8: Index
    length_gain_q8: Index
    mismatch_gain_q8: Index
    usual_offset_q8: Index  # squared, and summed over the cepstra

    @staticmethod
    @lru_cache
    def of(design: Design, dimensions: int = 0) -> SpeakerPlan:
        plan = MixturePlan.of(design, dimensions)
        state_words = plan.words(design.speaker_components)
        parameters = design.training.components * plan.dimensions * (1 if plan.layout == CODEBOOK else 2)
        offset_left = design.decision.usual_offset * (1 - design.features.mean_share)
        return SpeakerPlan(
            mixture=plan,
            scoring=ScoringPlan.of(design, dimensions),
            adaptation=AdaptationPlan.of(design, dimensions),
            statics=min(design.features.statics, plan.dimensions),
            states=design.states,
            state_words=state_words,
            model_words=HEADER_WORDS + design.states * state_words,
            overfit_q8=OVERFIT_Q8 * parameters,
            length_gain_q8=round(256 * design.decision.length_gain),
            mismatch_gain_q8=round(256 * design.decision.mismatch_gain),
            usual_offset_q8=round(256 * design.features.statics * offset_left**2),
        )


@kernel("anchor")
def mean_feature_q9(d: SpeakerPlan, tallies: In[i32], frames: i32, offset_q9: Out[i32]) -> None:
    for i in range(d.mixture.dimensions):
        total: i32 = 0
        for m in range(d.scoring.background_components):
            total += tallies[m * (2 * d.mixture.dimensions + 1) + 1 + i]
        offset_q9[i] = divide(i64(total) << 4, frames)


@kernel("anchor")
def squared_length_q8(d: SpeakerPlan, speaker: In[i32], offset_q9: In[i32]) -> i32:
    """Square an offset of the cepstra. Each counts in proportion to the speaker's precision, as it does in a ratio."""
    total_q18: i64 = 0
    precisions: i32 = 0
    for i in range(d.statics):
        precision: i32 = 1
        for m in range(d.scoring.speaker_components if d.mixture.layout != CODEBOOK else 0):
            precision += coefficients(d.mixture, speaker, (m >> 2) * d.mixture.group_words, m & 3, i) & 255
        total_q18 += i64(offset_q9[i] * offset_q9[i]) * precision
        precisions += precision
    return divide(total_q18 * d.statics, precisions) >> 10


@kernel("anchor")
def squared_centre_q8(d: SpeakerPlan, speaker: In[i32]) -> i32:
    """Return the squared length of the plain average of a speaker's means."""
    centre_q9 = scratch(i32, d.statics)
    for i in range(d.statics):
        total_q9: i32 = 0
        for state in range(d.states):
            for m in range(d.scoring.speaker_components):
                total_q9 += mean_q9_of(
                    d.mixture, speaker[state * d.state_words + (m >> 2) * d.mixture.group_words :], m & 3, i
                )
        centre_q9[i] = divide(total_q9, d.states * d.scoring.speaker_components)
    return squared_length_q8(d, speaker, centre_q9)


@kernel("anchor")
def mismatch_q8(d: SpeakerPlan, squared_offset_q8: i32) -> i32:
    return (maximum(squared_offset_q8 - d.usual_offset_q8, 0) * d.mismatch_gain_q8) >> 8


@kernel("anchor")
def adapted_anchor_q8(d: SpeakerPlan, background: In[i32], speaker: In[i32], offset_q9: In[i32], frames: i32) -> i32:
    """Score an average voice on the owner's microphone: the background's means, moved by twice the mean feature."""
    probe, terms, picks = (
        scratch(i8, d.mixture.dimensions),
        scratch(i32, d.mixture.dimensions),
        scratch(i32, d.scoring.pick_count),
    )
    total_q8: i32 = 0
    for m in range(d.scoring.background_components):
        for i in range(d.mixture.dimensions):
            moved_q9 = mean_q9_of(d.mixture, background[(m >> 2) * d.mixture.group_words :], m & 3, i) + (
                offset_q9[i] << 1
            )
            probe[i] = saturate(rescale(moved_q9, 4, NEAREST), 8)
        prepare_terms(d.mixture, probe, terms)
        cost = mixture_cost(d.scoring, terms, background, d.scoring.background_components, picks)
        total_q8 += ratio_q8(d.scoring, terms, speaker, picks, cost)
    mismatch = mismatch_q8(d, (squared_length_q8(d, speaker, offset_q9) + squared_centre_q8(d, speaker)) >> 1)
    length = (log2_q15(d.mixture.log, frames) * d.length_gain_q8) >> 15
    return clamp(divide(total_q8, 4 * d.scoring.background_components) + mismatch + length, -MOST_ANCHOR, MOST_ANCHOR)


@kernel("anchor")
def fitted_anchor_q8(d: SpeakerPlan, speaker: In[i32], frames: i32) -> i32:
    mismatch = mismatch_q8(d, squared_centre_q8(d, speaker))
    length = (log2_q15(d.mixture.log, frames) >> 8) - divide(
        d.overfit_q8, frames
    )  # the first is half a nat for each doubling
    return clamp(mismatch + length, -MOST_ANCHOR, MOST_ANCHOR)


@kernel("checksum")
def checksum(words: In[i32], count: Index) -> i32:
    """Return the CRC-32 of the words' little-endian bytes."""
    crc: i32 = -1
    for word in range(count):
        crc ^= words[word]
        for _ in range(32):
            crc = ((crc >> 1) & 0x7FFFFFFF) ^ (CRC_POLYNOMIAL if (crc & 1) != 0 else 0)
    return crc ^ -1


@kernel("checksum")
def seal(d: SpeakerPlan, model: Out[i32], fingerprint: i32, anchor_q8: i32) -> None:
    model[SIGNATURE], model[FINGERPRINT], model[ANCHOR] = SIGNATURE_1, fingerprint, anchor_q8
    model[CHECKSUM] = checksum(model[ANCHOR:], d.model_words - ANCHOR)


@kernel("checksum")
def examine(d: SpeakerPlan, model: In[i32], fingerprint: i32) -> i32:
    """Return SOUND, or what is wrong with a stored model."""
    if model[SIGNATURE] != SIGNATURE_1:
        return FOREIGN
    if model[FINGERPRINT] != fingerprint:
        return OTHER_BACKGROUND
    if model[CHECKSUM] != checksum(model[ANCHOR:], d.model_words - ANCHOR) or magnitude(model[ANCHOR]) > MOST_ANCHOR:
        return DAMAGED
    for state in range(d.states):
        if not is_safe_to_score(d.mixture, model[HEADER_WORDS + state * d.state_words :], d.scoring.speaker_components):
            return DAMAGED
    return SOUND

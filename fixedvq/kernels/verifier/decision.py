"""The decision: two small networks that training fits, and a threshold for the false-accept rate that was asked for.

An impostor shares the owner's microphone, room and noise, and a model learns those along with the voice. How high a
stranger scores therefore differs by whole nats from place to place, and no fixed threshold on the score can serve.
The owner network reads the score beside summaries of the enrolment and of the attempt, and how far apart their two
Gaussians lie. It gives the log-odds that the owner is talking. The speech network reads the attempt's summary alone,
and says whether it is speech at all.

Odds a little under the threshold are undecided, and count toward the next attempt. After k such looks, that accepts if
the mean odds pass threshold - bonus (1 - 1/k): a mean varies less than one look, so it needs less of a margin.

A network has one layer of rectifiers. Values are Q8 and limited to 14 bits; weights are Q6.9. Each rectifier has a row
of weights: one for the constant 1, then one for each input. The output's row has one for each rectifier after those.
"""

from __future__ import annotations

from dataclasses import dataclass

from fixedvq.compiler.language import (
    Const,
    In,
    Index,
    Out,
    Plan,
    Record,
    as_words,
    clear,
    i16,
    i32,
    i64,
    kernel,
    local,
    place_of,
    u8,
)
from fixedvq.kernels.network.embedding import EmbeddingPlan
from fixedvq.kernels.primitives import NEAREST, clamp, divide, rescale
from fixedvq.kernels.verifier.attempts import AttemptPlan
from fixedvq.kernels.verifier.enrolment import Profile, Traits
from fixedvq.kernels.verifier.moments import Factor, log2_q8, mean_of, pool
from fixedvq.kernels.verifier.recent import Whole
from fixedvq.kernels.verifier.summary import Measures, Summary, SummaryPlan, Voice, size_q8

# An accept is four bits or more from the others, and from zero.
ACCEPT, REJECT, TOO_LITTLE_SPEECH = 0x5C, 1, 3
NO_REASON, OTHER_VOICE, TOO_SHORT, NOT_SPEECH, NO_MODEL, MUST_ENROLL_AGAIN, UNDECIDED = 0, 1, 2, 3, 4, 5, 6
JUDGED = (NO_REASON, OTHER_VOICE, UNDECIDED)  # the verdicts that have odds

MOST_VALUE = 8191
WEIGHT_FRACTION = 9
SPEECH_UNITS = 8
OWNER_UNITS = 16


class OwnerInputs(Record):
    score: i32  # the mean ratio in nats
    heard: Voice
    traits: Traits
    enrolled: Voice
    divergence: i32  # the size of the pooled covariance's volume less the two sides' own; least if they are equal
    distance: i32  # the size of the gap between the mean cepstra, in units of that covariance
    # A pass-phrase, or a decision of format 2, reads no further.
    whole_length: i32  # log2 of the whole attempt's frames
    whole_score: i32  # and their mean ratio
    cosine: i32  # between the speaker network's two embeddings, if there is one


SPEECH_INPUTS, OWNER_INPUTS = place_of(Measures, "frames"), place_of(OwnerInputs, "cosine") + 1
VOICE_WORDS, TRAIT_WORDS = place_of(Measures, "spread"), place_of(Profile, "summary")


@dataclass(frozen=True, eq=False)
class DecisionPlan(Plan):
    attempts: AttemptPlan
    summary: SummaryPlan
    embedding: EmbeddingPlan
    retired: Index  # 1 for a background from release 0.1.0, which accepts no one
    layout_signature: Index  # of its speakers' stored models
    loud_margin: Index  # UQ6.10 octaves under the peak level, within which a frame is in the moments
    learnt_margin: Index  # and within which an enrolment hears it
    faint_margin: Index  # and a verifier
    most_looks: Index  # attempts whose evidence adds up
    doubt_q8: Index  # nats under the threshold that are undecided
    bonus_q8: Index  # nats that an undecided attempt adds to its own shortfall
    owner_input_count: Index
    rate_count: Index
    speech_network: In[i16]  # Q6.9: a row of weights for each rectifier, then the output's
    owner_network: In[i16]  # Q6.9: a row of weights for each rectifier, then the output's
    thresholds: In[i32]  # pairs of a false-accept rate in parts per million, ascending, and its threshold in Q8 nats


class Verdict(Record):
    decision: i32
    score_q8: i32  # nats a frame
    frames: i32
    total_q8: i32
    reason: i32
    odds_q8: i32  # the confidence: the log-odds, in nats, that the owner is talking


class Evidence(Record):
    """Of the undecided attempts a moment ago."""

    carried_q8: i16  # nats
    looks: u8


@kernel("network")
def weighted_sum(weights: In[i16], values: In[i32], count: Index) -> i32:
    """Return a row's bias plus its weights times the limited values, in Q17."""
    total: i32 = weights[0] << 8
    for i in range(count):
        total += weights[1 + i] * clamp(values[i], -MOST_VALUE, MOST_VALUE)
    return total


@kernel("network")
def network_q8(weights: In[i16], values: In[i32], inputs: Index, units: Index) -> i32:
    """Return a network's output for its input `values`."""
    output = weights[units * (1 + inputs) :]
    total = weighted_sum(output, values, inputs)
    for unit in range(units):
        unit_q8 = rescale(weighted_sum(weights[unit * (1 + inputs) :], values, inputs), WEIGHT_FRACTION, NEAREST)
        total += output[1 + inputs + unit] * clamp(unit_q8, 0, MOST_VALUE)
    return rescale(total, WEIGHT_FRACTION, NEAREST)


@kernel("network", inline=True)
def sounds_like_speech(d: DecisionPlan, measures: Const[Measures]) -> bool:
    return network_q8(d.speech_network, as_words(measures), SPEECH_INPUTS, SPEECH_UNITS) >= 0


@kernel()
def copy_words(source: In[i32], count: Index, target: Out[i32]) -> None:
    for i in range(count):
        target[i] = source[i]


@kernel("decision", inline=True)
def owner_inputs(
    d: DecisionPlan,
    profile: Const[Profile],
    heard: Const[Measures],
    pooled: Const[Factor],
    score: i32,
    whole: Const[Whole],
    cosine_q14: i32,
    inputs: OwnerInputs,
) -> None:
    enrolled = profile.summary.measures
    inputs.score, inputs.cosine = score, cosine_q14 >> 6
    copy_words(as_words(heard.voice), VOICE_WORDS, as_words(inputs.heard))
    copy_words(as_words(profile.traits), TRAIT_WORDS, as_words(inputs.traits))
    copy_words(as_words(enrolled.voice), VOICE_WORDS, as_words(inputs.enrolled))
    inputs.divergence = size_q8(d.summary, (4 * pooled.volume_q8 - 3 * enrolled.volume_q8 - heard.volume_q8) << 2)
    inputs.distance = size_q8(d.summary, pooled.distance_q12)
    inputs.whole_length = log2_q8(d.summary.log, whole.frames)
    inputs.whole_score = mean_of(whole.ratios_q8, whole.frames)


@kernel("decision", inline=True)
def shortfall(d: DecisionPlan, frames: i32, talk: i32) -> i32:
    """Return why no one can be accepted on so many scored frames and frames of talk, or NO_REASON."""
    if d.retired:
        return MUST_ENROLL_AGAIN
    return TOO_SHORT if talk < d.attempts.least_talk or frames < d.summary.recent.states else NO_REASON


@kernel("decision")
def hindrance(d: DecisionPlan, measures: Const[Measures], talk: i32) -> i32:
    """Return a `shortfall`, or else whether the sound is not speech."""
    reason = shortfall(d, measures.frames, talk)
    return NOT_SPEECH if reason == NO_REASON and not sounds_like_speech(d, measures) else reason


@kernel("decision", inline=True)
def begin_verdict(verdict: Verdict, frames: i32, total_q8: i32, reason: i32) -> None:
    """Write a verdict that accepts no one, given an attempt's summed ratio and any reason against it."""
    verdict.frames, verdict.total_q8, verdict.score_q8 = frames, total_q8, mean_of(total_q8, frames)
    verdict.decision, verdict.reason, verdict.odds_q8 = TOO_LITTLE_SPEECH, reason, 0


@kernel("decision")
def owner_odds_q8(
    d: DecisionPlan,
    profile: Const[Profile],
    heard: Const[Measures],
    pooled: Const[Factor],
    score: i32,
    whole: Const[Whole],
    cosine_q14: i32,
) -> i32:
    """Return the log-odds of one attempt alone."""
    inputs = local(OwnerInputs, d)
    owner_inputs(d, profile, heard, pooled, score, whole, cosine_q14, inputs)
    return network_q8(d.owner_network, as_words(inputs), d.owner_input_count, OWNER_UNITS)


@kernel("decision")
def summary_odds_q8(
    d: DecisionPlan, profile: Const[Profile], heard: Const[Summary], score: i32, whole: Const[Whole], cosine_q14: i32
) -> i32:
    pooled = local(Factor, d)
    pool(d.summary.moments, pooled, profile.summary.gaussian, heard.gaussian)
    return owner_odds_q8(d, profile, heard.measures, pooled, score, whole, cosine_q14)


@kernel("decision", inline=True)
def judge(d: DecisionPlan, evidence: Const[Evidence], odds_q8: i32, threshold: i32, verdict: Verdict) -> None:
    """Finish a verdict that nothing hinders."""
    verdict.odds_q8 = odds_q8 + evidence.carried_q8
    if verdict.odds_q8 > threshold:
        verdict.decision = ACCEPT
    elif verdict.odds_q8 > threshold - d.doubt_q8 and evidence.looks + 1 < d.most_looks:
        verdict.reason = UNDECIDED
    else:
        verdict.decision, verdict.reason = REJECT, OTHER_VOICE


@kernel("decision", inline=True)
def carry_evidence(d: DecisionPlan, evidence: Evidence, threshold: i32, verdict: Const[Verdict]) -> None:
    """Note the verdict on an attempt that has ended. One that was too short changes nothing."""
    if verdict.reason == UNDECIDED:
        evidence.carried_q8 = clamp(verdict.odds_q8 - threshold, -d.doubt_q8, 0) + d.bonus_q8
        evidence.looks += 1
    elif verdict.reason != TOO_SHORT:
        evidence.carried_q8, evidence.looks = 0, 0


@kernel("decision")
def threshold_q8(d: DecisionPlan, parts_per_million: i32) -> i32:
    """Return the threshold for a rate within the table's, interpolated in the log of the rate."""
    for entry in range(1, d.rate_count):
        lower, higher = d.thresholds[2 * entry - 2 :], d.thresholds[2 * entry :]
        if parts_per_million < higher[0]:
            low = log2_q8(d.summary.log, lower[0])
            part, whole = log2_q8(d.summary.log, parts_per_million) - low, log2_q8(d.summary.log, higher[0]) - low
            return lower[1] + divide(i64(higher[1] - lower[1]) * part, whole if whole > 0 else 1)
    return d.thresholds[2 * d.rate_count - 1]


@kernel("decision")
def inputs_of_attempts(
    d: DecisionPlan,
    profile: Const[Profile],
    summaries: Const[Summary],
    totals_q8: In[i32],
    wholes: Const[Whole],
    cosines_q14: In[i32],
    count: Index,
    inputs: OwnerInputs,
) -> None:
    pooled = local(Factor, d)
    for n in range(count):
        heard = summaries[n].measures
        pool(d.summary.moments, pooled, profile.summary.gaussian, summaries[n].gaussian)
        owner_inputs(
            d, profile, heard, pooled, mean_of(totals_q8[n], heard.frames), wholes[n], cosines_q14[n], inputs[n]
        )


@kernel("decision")
def judge_attempts(
    d: DecisionPlan,
    profile: Const[Profile],
    summaries: Const[Summary],
    totals_q8: In[i32],
    wholes: Const[Whole],
    cosines_q14: In[i32],
    reasons: In[i32],
    afresh: In[u8],
    count: Index,
    threshold: i32,
    verdicts: Verdict,
) -> None:
    """Judge attempts in turn. One that starts `afresh` has no earlier evidence."""
    evidence = local(Evidence, d)
    for n in range(count):
        if n == 0 or afresh[n] != 0:
            clear(evidence)
        begin_verdict(verdicts[n], summaries[n].measures.frames, totals_q8[n], reasons[n])
        if reasons[n] == NO_REASON:
            odds_q8 = summary_odds_q8(d, profile, summaries[n], verdicts[n].score_q8, wholes[n], cosines_q14[n])
            judge(d, evidence, odds_q8, threshold, verdicts[n])
        carry_evidence(d, evidence, threshold, verdicts[n])

"""The decision: two small networks that `train` fits, and a threshold for the false-accept rate that was asked for.

An impostor shares the owner's microphone, room and noise, and a model learns those along with the voice. How high a
stranger scores therefore differs by whole nats from place to place, and no fixed threshold on the score can serve.
The owner network reads the score beside summaries of the enrolment and of the attempt, and how far apart their two
Gaussians lie. It gives the log-odds that the owner is talking. The speech network reads the attempt's summary alone,
and says whether it is speech at all.

A network has one layer of rectifiers. Values are Q8 and limited to 14 bits; weights are Q6.9. Each rectifier has a row
of weights: one for the constant 1, then one for each input. The output's row has one for each rectifier after those.
"""

from __future__ import annotations

from dataclasses import dataclass

from fixedvq.compiler.language import In, Index, Out, Plan, Record, i16, i32, i64, kernel, scratch
from fixedvq.kernels.attempts import AttemptPlan
from fixedvq.kernels.enrolment import PROFILE_SUMMARY
from fixedvq.kernels.moments import log2_q8, mean_of, pool
from fixedvq.kernels.primitives import NEAREST, clamp, divide, rescale
from fixedvq.kernels.summary import COST, FRAMES, GAUSSIAN, LENGTH, REPETITION, VOLUME, SummaryPlan, size_q8

ACCEPT, REJECT, TOO_LITTLE_SPEECH = (
    0x5C,
    1,
    3,
)  # an accept is four bits or more from the others, and from zero
NO_REASON, OTHER_VOICE, TOO_SHORT, NOT_SPEECH, NO_MODEL, MUST_ENROLL_AGAIN = 0, 1, 2, 3, 4, 5
VERDICT_WORDS = 6

MOST_VALUE = 8191
WEIGHT_FRACTION = 9
SPEECH_INPUTS = REPETITION + 1
SPEECH_UNITS = 8
OWNER_UNITS = 16

SCORE = 0  # the places of the owner network's inputs; this one is the mean ratio in nats
OF_ATTEMPT = 1  # the attempt's summary, up to its cost
OF_PROFILE = OF_ATTEMPT + COST + 1  # the profile, up to its summary's cost
ENROLLED_LENGTH = OF_PROFILE + PROFILE_SUMMARY + LENGTH
# The size of the pooled covariance's volume less the two sides' own, which is zero if their covariances are equal.
DIVERGENCE = OF_PROFILE + PROFILE_SUMMARY + COST + 1
DISTANCE = DIVERGENCE + 1  # the size of the gap between the mean cepstra, in units of that covariance
OWNER_INPUTS = DISTANCE + 1


@dataclass(frozen=True, eq=False)
class DecisionPlan(Plan):
    attempts: AttemptPlan
    summary: SummaryPlan
    retired: Index  # 1 for a background from release 0.1.0, which accepts no one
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
def sounds_like_speech(d: DecisionPlan, summary: In[i32]) -> bool:
    return network_q8(d.speech_network, summary, SPEECH_INPUTS, SPEECH_UNITS) >= 0


@kernel("decision", inline=True)
def owner_inputs(d: DecisionPlan, profile: In[i32], summary: In[i32], score_q8: i32, inputs: Out[i32]) -> None:
    enrolled = profile[PROFILE_SUMMARY:]
    inputs[SCORE] = score_q8
    for i in range(COST + 1):
        inputs[OF_ATTEMPT + i] = summary[i]
    for i in range(PROFILE_SUMMARY + COST + 1):
        inputs[OF_PROFILE + i] = profile[i]
    distance_q12 = pool(d.summary.moments, enrolled[GAUSSIAN:], summary[GAUSSIAN:], inputs[DIVERGENCE:])
    inputs[DIVERGENCE] = size_q8(d.summary, (4 * inputs[DIVERGENCE] - 3 * enrolled[VOLUME] - summary[VOLUME]) << 2)
    inputs[DISTANCE] = size_q8(d.summary, distance_q12)


@kernel("decision")
def hindrance(d: DecisionPlan, summary: In[i32], talk: i32) -> i32:
    """Return why no speaker can be accepted on an attempt with `talk` frames of talk, or NO_REASON."""
    if d.retired:
        return MUST_ENROLL_AGAIN
    if talk < d.attempts.least_talk or summary[FRAMES] < d.summary.recent.states:
        return TOO_SHORT
    return NO_REASON if sounds_like_speech(d, summary) else NOT_SPEECH


@kernel("decision")
def judge(
    d: DecisionPlan, profile: In[i32], summary: In[i32], total_q8: i32, reason: i32, threshold: i32, verdict: Verdict
) -> None:
    """Decide on an attempt, given its summed ratio and its `hindrance`. An accept needs odds over the threshold."""
    values = scratch(i32, OWNER_INPUTS)
    verdict.frames, verdict.total_q8, verdict.score_q8 = summary[FRAMES], total_q8, mean_of(total_q8, summary[FRAMES])
    verdict.decision, verdict.reason, verdict.odds_q8 = TOO_LITTLE_SPEECH, reason, 0
    if reason == NO_REASON:
        owner_inputs(d, profile, summary, verdict.score_q8, values)
        verdict.odds_q8 = network_q8(d.owner_network, values, OWNER_INPUTS, OWNER_UNITS)
        verdict.decision = ACCEPT if verdict.odds_q8 > threshold else REJECT
        verdict.reason = NO_REASON if verdict.decision == ACCEPT else OTHER_VOICE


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
    d: DecisionPlan, profile: In[i32], summaries: In[i32], totals_q8: In[i32], count: Index, inputs: Out[i32]
) -> None:
    for n in range(count):
        summary = summaries[n * d.summary.summary_words :]
        owner_inputs(d, profile, summary, mean_of(totals_q8[n], summary[FRAMES]), inputs[n * OWNER_INPUTS :])


@kernel("decision")
def judge_attempts(
    d: DecisionPlan,
    profile: In[i32],
    summaries: In[i32],
    totals_q8: In[i32],
    reasons: In[i32],
    count: Index,
    threshold: i32,
    verdict: Verdict,
    verdicts: Out[i32],
) -> None:
    """Write a row of a verdict's fields for each attempt. `verdict` is room to work in."""
    for n in range(count):
        judge(d, profile, summaries[n * d.summary.summary_words :], totals_q8[n], reasons[n], threshold, verdict)
        out = verdicts[n * VERDICT_WORDS :]
        out[0], out[1], out[2] = verdict.decision, verdict.score_q8, verdict.frames
        out[3], out[4], out[5] = verdict.total_q8, verdict.reason, verdict.odds_q8

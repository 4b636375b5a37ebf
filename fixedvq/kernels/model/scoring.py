"""Scoring: the cost of a frame under a mixture, and the log-likelihood ratio of a speaker against the background.

A cost is a negative log-likelihood in Q14 nats. With at most 64 dimensions, a x + b within 16 bits and c within 2^28,
it stays within 2^29. A key is a component's cost, rounded to the nearest 1/32 nat, with the component's number in its
low 9 bits. The least key therefore gives both the least cost and the component that has it.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache

from fixedvq.compiler.language import (
    In,
    Index,
    Out,
    Plan,
    Variant,
    cursor,
    i8,
    i16,
    i32,
    kernel,
    lanes,
    row,
    scratch,
    signal,
    u16,
    unrolled_by,
)
from fixedvq.design import Design
from fixedvq.design.formats import RATIO
from fixedvq.kernels.elementary import exp_negative_q15, log2_q15, nats_q14
from fixedvq.kernels.model.gaussians import CODEBOOK, COMPACT, GROUP, WIDE, MixturePlan
from fixedvq.kernels.model.model_primitives import add_narrow_gap, may_skip, narrow_quadratic, narrow_term, running
from fixedvq.kernels.primitives import (
    NEAREST,
    clamp,
    minimum,
    quadratic,
    quadratic_shortfall,
    quadratic_term,
    rescale,
)

IMPOSSIBLE = 1 << 30  # more than any cost
KEY_STEP = 512  # 1/32 nat in Q14
CODE_BIAS = 32  # half a key's step, as a squared distance in Q10


@dataclass(frozen=True, eq=False)
class ScoringPlan(Plan):
    mixture: MixturePlan
    background_components: Index
    speaker_components: Index
    best_few: Index  # likeliest components that are summed; 0 sums them all
    pick_count: Index  # likeliest components whose numbers are reported
    shares_picks: Variant  # an adapted speaker is scored only on the background's likeliest components
    lowest_ratio: Index  # Q7.8 nats
    highest_ratio: Index  # Q7.8 nats

    @staticmethod
    @lru_cache
    def of(design: Design, dimensions: int = 0) -> ScoringPlan:
        scoring = design.scoring
        best_few = {"logsumexp": 0, "best": scoring.best, "codebook": 1}[scoring.method]
        return ScoringPlan(
            mixture=MixturePlan.of(design, dimensions),
            background_components=design.background.components,
            speaker_components=design.speaker_components,
            best_few=best_few,
            pick_count=max(best_few, 1),
            shares_picks=design.adapted and best_few > 0,
            lowest_ratio=int(RATIO.quantise(scoring.lowest_ratio)),
            highest_ratio=int(RATIO.quantise(scoring.highest_ratio)),
        )


@kernel("gaussians", inline=True)
def prepare_terms(d: MixturePlan, features: In[i8], terms: Out[i32]) -> None:
    """Put a frame's Q2.5 features in the form that every component's cost is computed from."""
    for i in unrolled_by(64, d.dimensions):
        terms[i] = quadratic_term(features[i]) if d.layout == WIDE else narrow_term(features[i])


@kernel(counts_as=(), inline=True)
def cost_bias(d: MixturePlan, terms: In[i32]) -> i32:
    """Return what is added to every c: half a key's step, to round to the nearest, and what `quadratic` leaves out."""
    total: i32 = KEY_STEP >> 1
    for i in unrolled_by(64, d.dimensions if d.layout == WIDE else 0):
        total += quadratic_shortfall(terms[i])
    return total


@kernel(counts_as=("logic",), inline=True)
def cost_of(key: i32) -> i32:
    return key & -KEY_STEP


@kernel(counts_as=("logic",), inline=True)
def key_of(cost: i32, m: Index) -> i32:
    """Return component m's key, given its cost with the bias added."""
    return cost_of(cost) + m


@kernel(inline=True)
def add_term(d: MixturePlan, cost: i32, words: In[i32], at: Index, member: Index, term: i32) -> i32:
    """Add a x^2 + b x for the dimension whose words start `at`. A codebook adds (x - mean)^2, in Q10."""
    if d.layout == WIDE:
        return quadratic(cost, words[at + member], term)
    if d.layout == COMPACT:
        return narrow_quadratic(cost, words, at, member, term)
    return add_narrow_gap(cost, words, at, member, term)


@kernel(inline=True)
def code_key(distance_q10: i32, m: Index) -> i32:
    """A code vector's cost is half its squared distance, which was started at CODE_BIAS to round it."""
    return ((distance_q10 >> 6) << 9) + m


@kernel("gaussians")
def component_key(d: MixturePlan, terms: In[i32], model: In[i32], m: Index, bias: i32) -> i32:
    """Return the key of c + sum(a x^2 + b x), or of a code vector."""
    start, member = (m >> 2) * d.group_words, m & 3
    cost: i32 = CODE_BIAS if d.layout == CODEBOOK else model[start + member] + bias
    for i in range(d.dimensions):
        cost = add_term(d, cost, model, start + GROUP + d.layout * i, member, terms[i])
    return code_key(cost, m) if d.layout == CODEBOOK else key_of(cost, m)


@kernel("gaussians", inline=True, native="FVQ_THUMB1")
def group_keys(d: MixturePlan, group: In[i32], terms: In[i32], bias: i32, keys: Out[i32], m: Index, least: i32) -> i32:
    """Write the keys of a group, whose first member is component m. Return the least of them and `least`."""
    cost_0, cost_1, cost_2, cost_3 = group[0] + bias, group[1] + bias, group[2] + bias, group[3] + bias
    words, x = group[GROUP - d.layout :], terms
    for _ in unrolled_by(64, d.dimensions):
        words, term, x = words[d.layout :], x[0], x[1:]
        if not d.unrolls:
            words, x = cursor(words), cursor(x)
        cost_0, cost_1 = add_term(d, cost_0, words, 0, 0, term), add_term(d, cost_1, words, 0, 1, term)
        cost_2, cost_3 = add_term(d, cost_2, words, 0, 2, term), add_term(d, cost_3, words, 0, 3, term)
    key_0, key_1, key_2, key_3 = key_of(cost_0, m), key_of(cost_1, m + 1), key_of(cost_2, m + 2), key_of(cost_3, m + 3)
    keys[0], keys[1], keys[2], keys[3] = key_0, key_1, key_2, key_3
    return minimum(minimum(minimum(minimum(least, key_0), key_1), key_2), key_3)


@kernel(counts_as=(), inline=True)
def all_reach(bound: i32, a: i32, b: i32, c: i32, e: i32) -> bool:
    return may_skip(a >= bound and b >= bound and c >= bound and e >= bound)


@kernel("gaussians", inline=True, native="FVQ_NEAREST_CODE")
def nearest_code(d: MixturePlan, terms: In[i32], model: In[i32], codes: Index) -> i32:
    """Return the least key of a codebook's whole groups. A device leaves a group once none of it can win."""
    least: i32 = IMPOSSIBLE
    bound_q10: i32 = IMPOSSIBLE
    words = model
    for m in range(0, codes, GROUP):
        sum_0: i32 = CODE_BIAS
        sum_1: i32 = CODE_BIAS
        sum_2: i32 = CODE_BIAS
        sum_3: i32 = CODE_BIAS
        for i in unrolled_by(64, d.dimensions):
            at, term = GROUP + i, terms[i]
            sum_0, sum_1 = add_narrow_gap(sum_0, words, at, 0, term), add_narrow_gap(sum_1, words, at, 1, term)
            sum_2, sum_3 = add_narrow_gap(sum_2, words, at, 2, term), add_narrow_gap(sum_3, words, at, 3, term)
            if i > 4 and i & 3 == 3 and all_reach(bound_q10, sum_0, sum_1, sum_2, sum_3):
                break
        if not all_reach(bound_q10, sum_0, sum_1, sum_2, sum_3):
            least = minimum(minimum(least, code_key(sum_0, m)), code_key(sum_1, m + 1))
            least = minimum(minimum(least, code_key(sum_2, m + 2)), code_key(sum_3, m + 3))
            bound_q10 = cost_of(least) >> 3
        words = cursor(words[d.group_words :])
    return least


@kernel("gaussians")
def component_keys(d: MixturePlan, terms: In[i32], model: In[i32], components: Index, keys: Out[i32]) -> i32:
    """Return the least of the components' keys. Write them all, unless the mixture is a codebook."""
    least: i32 = IMPOSSIBLE
    bias, grouped = cost_bias(d, terms), (components >> 2) << 2
    if d.layout == CODEBOOK:
        least = nearest_code(d, terms, model, grouped)
    else:
        group = model
        for m in range(0, grouped, GROUP):
            least = group_keys(d, group, terms, bias, keys[m:], m, least)
            group = cursor(group[d.group_words :])
    for m in range(grouped, components):
        keys[m] = component_key(d, terms, model, m, bias)
        least = minimum(least, keys[m])
    return least


@kernel("log-sum-exp")
def combined_cost(d: MixturePlan, keys: In[i32], count: Index, least: i32) -> i32:
    """Return -ln(sum(exp(-cost))) = least - ln(sum(exp(least - cost))) in Q14 nats. The sum is Q15, and at least 1."""
    # Half a table step rounds each difference to the nearest. The numbers in the keys are too small to change that.
    base = cost_of(least) - cost_of(1 << (d.exp.exp_shift - 1))
    total_q15: i32 = 0
    for m in unrolled_by(2, count):
        total_q15 += exp_negative_q15(d.exp, keys[m] - base)
    return cost_of(least) - nats_q14(log2_q15(d.log, total_q15) - (15 << 15))


@kernel(counts_as=(), inline=True)
def reaches(bound: i32, key: i32) -> bool:
    return may_skip(key >= bound)


@kernel("best")
def next_key(keys: In[i32], count: Index, after: i32) -> i32:
    """Return the least key above `after`. No two keys are equal."""
    least: i32 = IMPOSSIBLE
    for m in unrolled_by(8, count):
        key = keys[m]
        if not reaches(least, key):
            least = running(minimum(least, key) if key > after else least)
    return least


@kernel("log-sum-exp", inline=True)
def cost_of_few(d: ScoringPlan, few: In[i32], least: i32) -> i32:
    """Return the combined cost of the likeliest components, given their keys and the least of those."""
    if d.best_few == 1:
        return cost_of(least)
    return combined_cost(d.mixture, few, d.best_few, least)


@kernel("best")
def mixture_cost(d: ScoringPlan, terms: In[i32], model: In[i32], count: Index, picks: Out[i32]) -> i32:
    """Return a frame's cost in Q14 nats, and write to `picks` the numbers of the likeliest components, best first."""
    keys = scratch(i32, d.mixture.most_components)
    least = component_keys(d.mixture, terms, model, count, keys)
    picks[0] = least & (KEY_STEP - 1)
    if d.best_few == 0:
        return signal("costs", combined_cost(d.mixture, keys, count, least))
    few = scratch(i32, d.pick_count)
    few[0] = least
    for rank in range(1, d.best_few):
        few[rank] = next_key(keys, count, few[rank - 1])
        picks[rank] = few[rank] & (KEY_STEP - 1)
    return signal("costs", cost_of_few(d, few, least))


@kernel("ratio")
def ratio_q8(d: ScoringPlan, terms: In[i32], speaker: In[i32], picks: In[i32], background_cost: i32) -> i32:
    """Return the background's cost less the speaker's: a frame's log-likelihood ratio, in Q7.8 nats, clamped."""
    few = scratch(i32, d.pick_count)
    cost: i32 = IMPOSSIBLE
    if d.shares_picks:
        bias = cost_bias(d.mixture, terms)
        for rank in range(d.best_few):
            few[rank] = component_key(d.mixture, terms, speaker, Index(picks[rank]), bias)
            cost = minimum(cost, few[rank])
        cost = cost_of_few(d, few, cost)
    else:
        cost = mixture_cost(d, terms, speaker, d.speaker_components, few)
    return signal("ratios", clamp(rescale(background_cost - cost, 6, NEAREST), d.lowest_ratio, d.highest_ratio))


@kernel("ratio")
def mixture_costs(
    d: ScoringPlan, frames: In[i8], count: Index, model: In[i32], components: Index, costs: Out[i32], picks: Out[u16]
) -> None:
    for t in lanes(count):
        terms, best = scratch(i32, d.mixture.dimensions), scratch(i32, d.pick_count)
        prepare_terms(d.mixture, row(frames, t, d.mixture.dimensions, d.mixture.dimensions), terms)
        costs[t] = mixture_cost(d, terms, model, components, best)
        for rank in range(d.pick_count):
            picks[t * d.pick_count + rank] = best[rank]


@kernel("ratio")
def speaker_ratios(
    d: ScoringPlan, frames: In[i8], count: Index, speaker: In[i32], costs: In[i32], picks: In[u16], ratios: Out[i16]
) -> None:
    for t in lanes(count):
        terms, best = scratch(i32, d.mixture.dimensions), scratch(i32, d.pick_count)
        prepare_terms(d.mixture, row(frames, t, d.mixture.dimensions, d.mixture.dimensions), terms)
        for rank in range(d.best_few if d.shares_picks else 0):
            best[rank] = picks[t * d.pick_count + rank]
        ratios[t] = ratio_q8(d, terms, speaker, best, costs[t])

"""Stored mixtures: the form that the scorer reads, and how means and variances are put into it.

The cost of a Q2.5 frame x under a Gaussian is -ln(weight * likelihood), without the (D / 2) ln(2 pi) that all share:

    cost = c + sum(a x^2 + b x)                         Q14 nats
    a    = 1 / variance                                 UQ5.3, from 1 to 255 (so a / 2 is Q4)
    b    = -a * mean                                    Q9, such that a x + b fits 16 bits
    c    = -ln(weight) + sum(a mean^2 - ln(a)) / 2      Q14, under 2^28

Components are stored in groups of four members, so that one load of x serves all four. A group holds its four c and
then, for each dimension, the words of its layout. Member 0 has the first word, or the lowest byte.

    WIDE       four words, each b 2^16 + a
    COMPACT    a word of four Q2.5 means, then a word of four a; b follows from them
    CODEBOOK   a word of four Q2.5 means; a is the same for all, and c is zero

A mixture is fitted to statistics: for each component its count, then its sums (Q5) and its sums of squares (Q10) for
each of the D dimensions. These 2 D + 1 words of every component are followed by as many again, which count the carries
of 2^16 out of each. So a frame is added in 32 bits, and any number of frames fits.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache

from fixedvq.compiler.language import In, Index, Out, Plan, Variant, i32, i64, kernel, signal, unrolled_by
from fixedvq.design import Design
from fixedvq.design.formats import FEATURE, MEAN, PRECISION, Q
from fixedvq.kernels.elementary import ExpPlan, LogPlan, log2_q15, nats_q14
from fixedvq.kernels.primitives import (
    NEAREST,
    absolute,
    byte_of,
    clamp,
    divide,
    divide_unsigned,
    magnitude,
    maximum,
    rescale,
    saturate,
    with_byte,
    wrap,
)

GROUP = 4  # components
WIDE, COMPACT, CODEBOOK = 4, 2, 1  # a layout's value is its words for each dimension of a group
UNIT_VARIANCE = 1 << 18  # Q18; features are scaled so that the background has this variance
PRECISION_LIMIT = 8 * 32766  # a x + b fits 16 bits if a (|mean_q9| + 1024) is at most this


@dataclass(frozen=True, eq=False)
class MixturePlan(Plan):
    log: LogPlan
    exp: ExpPlan
    dimensions: Index  # of a feature vector
    most_components: Index  # of the background or a speaker
    unrolls: Index  # the design spends flash on unrolled loops
    layout: Variant  # WIDE, COMPACT or CODEBOOK
    group_words: Index  # in a group of four components
    mean_bits: Index
    mean_dropped: Index  # low bits of a Q2.9 mean that stay zero
    precision_dropped: Index  # low bits of a UQ5.3 precision that stay zero
    variance_floor: Index  # Q18

    @staticmethod
    @lru_cache
    def of(design: Design, dimensions: int = 0) -> MixturePlan:
        """`dimensions` replaces the design's, for vectors that are not its features."""
        dimensions = dimensions or design.features.dimensions
        layout = CODEBOOK if design.scoring.method == "codebook" else COMPACT if design.model.mean_bits <= 8 else WIDE
        mean_bits = design.model.mean_bits if layout == WIDE else min(design.model.mean_bits, FEATURE.bits)
        return MixturePlan(
            log=LogPlan.of(design),
            exp=ExpPlan.of(design),
            dimensions=dimensions,
            most_components=max(design.background.components, design.speaker_components),
            unrolls=design.firmware.unroll,
            layout=layout,
            group_words=GROUP + layout * dimensions,
            mean_bits=mean_bits,
            mean_dropped=MEAN.bits - mean_bits,
            precision_dropped=PRECISION.bits - design.model.precision_bits,
            variance_floor=int(Q(32, 2 * MEAN.fraction).quantise(design.training.variance_floor)),
        )

    def words(self, components: int) -> int:
        """Return the length of a mixture, whose last group is padded with zeros."""
        return -(-components // GROUP) * self.group_words

    def statistics_length(self, components: int) -> int:
        return 2 * components * (2 * self.dimensions + 1)


@kernel(inline=True)
def coefficients(d: MixturePlan, model: In[i32], start: Index, member: Index, i: Index) -> i32:
    """Return b 2^16 + a for one dimension of one member of the group at `start`."""
    word = start + GROUP + d.layout * i
    if d.layout == WIDE:
        return model[word + member]
    mean_q5 = wrap(byte_of(model[word], member), 8)
    return byte_of(model[word + 1], member) * (1 - (mean_q5 << 17))  # b = -2 a mean_q5


@kernel(inline=True)
def precision_of(d: MixturePlan, group: In[i32], member: Index, i: Index) -> i32:
    """Return a, UQ5.3. A codebook has none."""
    return coefficients(d, group, 0, member, i) & 255


@kernel()
def mean_q9_of(d: MixturePlan, group: In[i32], member: Index, i: Index) -> i32:
    """Return the mean that is stored, -b / a, in Q2.9."""
    if d.layout == CODEBOOK:
        return wrap(byte_of(group[GROUP + i], member), 8) << 4
    word = coefficients(d, group, 0, member, i)
    return divide(-(word >> 16) << 3, word & 255)


@kernel()
def shape_cost(d: MixturePlan, group: In[i32], member: Index) -> i32:
    """Return c without the weight's part: sum(b^2 / a - ln(a)) / 2, in Q14 nats."""
    total: i32 = 0
    for i in range(d.dimensions):
        word = coefficients(d, group, 0, member, i)
        a, b = word & 255, word >> 16
        total += divide(b * b, a << 2) - (nats_q14(log2_q15(d.log, a) - (3 << 15)) >> 1)
    return total


@kernel()
def put_term(d: MixturePlan, group: Out[i32], member: Index, i: Index, exact_mean_q9: i32, variance_q18: i32) -> None:
    """Round one dimension's mean and variance to the design's word lengths, and store them in a started group."""
    mean_q9 = signal("means", saturate(rescale(exact_mean_q9, d.mean_dropped, NEAREST), d.mean_bits)) << d.mean_dropped
    words = group[GROUP + d.layout * i :]
    if d.layout != WIDE:
        words[0] = with_byte(words[0], member, (mean_q9 >> 4) & 255)
    if d.layout != CODEBOOK:
        limit = divide_unsigned(PRECISION_LIMIT, absolute(mean_q9) + 1024) >> d.precision_dropped
        steps = divide((8 * UNIT_VARIANCE) >> d.precision_dropped, maximum(variance_q18, d.variance_floor))
        a = signal("precisions", clamp(steps, 1, limit)) << d.precision_dropped
        if d.layout == WIDE:
            words[member] = (rescale(-a * mean_q9, 3, NEAREST) << 16) + a
        else:
            words[1] = with_byte(words[1], member, a)


@kernel()
def start_component(d: MixturePlan, group: Out[i32], member: Index) -> None:
    """Clear a group before its first member is written."""
    if member == 0:
        for i in range(d.group_words):
            group[i] = 0


@kernel()
def finish_component(d: MixturePlan, group: Out[i32], member: Index, weight_cost: i32) -> None:
    """Store c, given -ln(weight) in Q14 nats, once every dimension has been put."""
    if d.layout != CODEBOOK:
        group[member] = weight_cost + shape_cost(d, group, member)


@kernel(inline=True)
def scatter_q18(weight: i32, total: i64, squares: i64, mean_q9: i32) -> i64:
    """Return sum((x - mean)^2) in Q18, given the count, sum(x) and sum(x^2) of Q5 values."""
    return (squares << 8) - mean_q9 * ((total << 5) - i64(mean_q9) * weight)


@kernel("accumulate")
def clear_statistics(d: MixturePlan, statistics: Out[i32], components: Index) -> None:
    for i in unrolled_by(2, 2 * components * (2 * d.dimensions + 1)):
        statistics[i] = 0


@kernel("bookkeeping")
def carry(d: MixturePlan, statistics: Out[i32], components: Index) -> None:
    """Leave each sum under 2^16, so that it has room for more frames."""
    carries = statistics[components * (2 * d.dimensions + 1) :]
    for i in range(components * (2 * d.dimensions + 1)):
        carries[i] += statistics[i] >> 16
        statistics[i] &= 65535


@kernel(counts_as=("load",), inline=True)
def long_sum(sums: In[i32], carries: In[i32], i: Index) -> i64:
    return (i64(carries[i]) << 16) + sums[i]


@kernel("model")
def fit_mixture(d: MixturePlan, statistics: In[i32], components: Index, one_frame: i32, model: Out[i32]) -> None:
    """Make a mixture from each component's n, sum(x) and sum(x^2), in which one frame adds `one_frame` to n.

    weight = n / sum(n), mean = sum(x) / n, and variance = sum((x - mean)^2) / n. A component with under two frames
    takes the background's variance. An empty one also takes the background's mean, and counts as n = 1.
    """
    stride = 2 * d.dimensions + 1
    total_weight: i32 = 0
    for m in range(components):
        total_weight += maximum(i32(long_sum(statistics, statistics[components * stride :], m * stride)), 1)
    for m in range(components):
        sums, carries = statistics[m * stride :], statistics[(components + m) * stride :]
        group, member = model[(m >> 2) * d.group_words :], m & 3
        weight = maximum(i32(long_sum(sums, carries, 0)), 1)
        start_component(d, group, member)
        for i in range(d.dimensions):
            total, squares = long_sum(sums, carries, 1 + i), long_sum(sums, carries, 1 + d.dimensions + i)
            mean_q9 = divide(total << 4, weight)
            variance_q18 = divide(scatter_q18(weight, total, squares, mean_q9), weight)
            put_term(d, group, member, i, mean_q9, variance_q18 if weight >= one_frame << 1 else UNIT_VARIANCE)
        finish_component(d, group, member, nats_q14(log2_q15(d.log, total_weight) - log2_q15(d.log, weight)))


@kernel("model")
def pack_mixture(
    d: MixturePlan, weight_costs: In[i32], means_q9: In[i32], variances_q18: In[i32], components: Index, model: Out[i32]
) -> None:
    """Make a mixture of parameters that were trained elsewhere."""
    for m in range(components):
        group, member = model[(m >> 2) * d.group_words :], m & 3
        start_component(d, group, member)
        for i in range(d.dimensions):
            put_term(d, group, member, i, means_q9[m * d.dimensions + i], variances_q18[m * d.dimensions + i])
        finish_component(d, group, member, weight_costs[m])


@kernel("model")
def unpack_mixture(
    d: MixturePlan, model: In[i32], components: Index, weight_costs: Out[i32], means_q9: Out[i32], precisions: Out[i32]
) -> None:
    """Read a mixture's parameters back: -ln(weight) in Q14 nats, Q2.9 means and UQ5.3 precisions."""
    for m in range(components):
        group, member = model[(m >> 2) * d.group_words :], m & 3
        if d.layout != CODEBOOK:
            weight_costs[m] = group[member] - shape_cost(d, group, member)
        for i in range(d.dimensions):
            means_q9[m * d.dimensions + i] = mean_q9_of(d, group, member, i)
            if d.layout != CODEBOOK:
                precisions[m * d.dimensions + i] = precision_of(d, group, member, i)


@kernel("model")
def is_safe_to_score(d: MixturePlan, model: In[i32], components: Index) -> bool:
    """Return whether a mixture's a, b and c are within the ranges that keep the scorer from overflowing."""
    for m in range(components):
        group, member = model[(m >> 2) * d.group_words :], m & 3
        if magnitude(group[member]) >= (1 if d.layout == CODEBOOK else 1 << 28):
            return False
        for i in range(d.dimensions if d.layout != CODEBOOK else 0):
            words = group[GROUP + d.layout * i :]
            a, b = byte_of(words[1], member), wrap(byte_of(words[0], member), 8) << 1
            b *= a
            if d.layout == WIDE:
                a, b = words[member] & 65535, words[member] >> 16
            if a == 0 or (a << 7) + absolute(b) > 32767 or absolute(b) > (a << 8) + 1:
                return False
    return True

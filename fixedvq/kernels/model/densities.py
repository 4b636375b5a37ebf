"""What an estimator says of a row x: its nearest code, its cost under a mixture, or its projection.

A Gaussian's cost is -ln(weight * density), without the terms that all share:

    cost = c + sum(z^2) / 2                 Q21 nats in 64 bits, so that a far row never costs less than a near one
    z    = (x - mean) * gain                diagonal: the gain is 1 / sigma
    z    = (offset + W x) >> shift          full: W is the inverse of the covariance's Cholesky factor, a triangle
    c    = -ln(weight) + sum(ln(sigma))     Q14

A z is Q10 and under 2^27, so 128 of their squares fit. A key is a cost or a distance with its component's number in
the low 9 bits. The least key therefore gives both the least value and the component that has it.
"""

from __future__ import annotations

from fixedvq.compiler.language import (
    In,
    Index,
    Out,
    cursor,
    i32,
    i64,
    kernel,
    lanes,
    row,
    scratch,
    u16,
    unrolled_by,
    word,
)
from fixedvq.kernels.elementary import EXP_RANGE_BITS, log2_q15, nats_q14
from fixedvq.kernels.model.rows import DIAGONAL, FULL, ModelPlan
from fixedvq.kernels.pairs import add_dot, add_scaled
from fixedvq.kernels.primitives import pair, saturate

Z_FRACTION, Z_BITS = 10, 28
Q14_TO_Q21 = 7
NO_SHARE_Q21 = 1 << (EXP_RANGE_BITS + 21)  # a component that costs this much more than the best is left out


@kernel(counts_as=("mul", "add", "wide"), native="FVQ_THUMB1")
def add_square(total: i64, x: i32) -> i64:
    """Return total + x^2."""
    return total + i64(x) * x


@kernel("bookkeeping", inline=True)
def split_row(d: ModelPlan, x: In[word], halves: Out[i32]) -> i64:
    """Write -2 x as a pair of high bytes and a pair of low bytes for each two columns, and return |x|^2.

    An odd last column is written as -x.
    """
    norm: i64 = 0
    for n in range(0, d.columns - 1, 2):
        first, second = x[n], x[n + 1]
        first_high, second_high = (first + 128) >> 8, (second + 128) >> 8
        halves[n] = pair(-2 * first_high, -2 * second_high)
        halves[n + 1] = pair(2 * ((first_high << 8) - first), 2 * ((second_high << 8) - second))
        norm += i64(first * first) + second * second
    if d.columns & 1:
        halves[d.columns - 1] = -x[d.columns - 1]
        norm += x[d.columns - 1] * x[d.columns - 1]
    return norm


@kernel(counts_as=(), inline=True)
def add_low_bytes(total: i32, means: i32, low_bytes: i32) -> i32:
    """Finish two products that the high bytes began. A 16-bit datapath would make each in one step."""
    return add_dot(total, means, low_bytes)


@kernel(inline=True)
def code_excess(d: ModelPlan, halves: In[i32], norms: In[i32], means: In[word], m: Index) -> i64:
    """Return |mean|^2 - 2 x . mean, the part of a squared distance that differs between codes.

    It is exact. With x split into bytes, each of the two sums fits 32 bits.
    """
    high, low, mean = norms[2 * m], norms[2 * m + 1], means[m * d.columns :]
    for n in unrolled_by(8, 0, d.columns - 1, 2):
        both = pair(mean[n], mean[n + 1])
        high, low = add_dot(high, both, halves[n]), add_low_bytes(low, both, halves[n + 1])
    excess = (i64(high) << 8) + low
    if d.columns & 1:
        excess += i64(mean[d.columns - 1] * halves[d.columns - 1]) << 1
    return excess


@kernel("bookkeeping")
def code_norms(d: ModelPlan, means: In[word], codes: Index, norms: Out[i32]) -> None:
    """Write a codebook's constants."""
    for m in range(codes):
        norm: i64 = 0
        for i in range(d.columns):
            norm = add_square(norm, means[m * d.columns + i])
        norms[2 * m], norms[2 * m + 1] = i32(norm >> 8), i32(norm) & 255


@kernel("assign")
def nearest_key(d: ModelPlan, x: In[word], norms: In[i32], means: In[word], codes: Index) -> i64:
    """Return 512 times the squared distance to the nearest code, plus its number. Ties go to the lowest."""
    halves = scratch(i32, d.columns)
    norm = split_row(d, x, halves)
    least: i64 = i64(1) << 62
    for m in range(codes):
        key = (code_excess(d, halves, norms, means, m) << 9) + m
        least = key if key < least else least
    return least + (norm << 9)


@kernel("assign")
def nearest_keys(
    d: ModelPlan, rows: In[word], count: Index, norms: In[i32], means: In[word], codes: Index, keys: Out[i64]
) -> None:
    for t in lanes(count, 64):
        keys[t] = nearest_key(d, row(rows, t, d.columns, d.columns), norms, means, codes)


@kernel(inline=True)
def keep_key(cost: i64, m: Index, keys: Out[i64], least: i64) -> i64:
    """Write component m's key, and return the least so far."""
    key = (cost & -512) | m
    keys[m] = key
    return key if key < least else least


@kernel(counts_as=("add", "mul", "shift"), inline=True)
def deviations(d: ModelPlan, x: i32, minus_mean: i32, low: i32, high: i32) -> i32:
    """Return z, given the two words of a gain. With long words it is (x gain >> 16) + (-mean gain >> 16) + 1.

    The 1 is what the two shifts lose on average.
    """
    if d.byte_words:
        return ((x + minus_mean) * ((high << 8) | (low & 255))) >> 4
    return (x + minus_mean) * high + ((x * (low & 65535)) >> 16) + ((minus_mean * (low & 65535)) >> 16) + 1


@kernel(inline=True, native="FVQ_OWN_DIAGONAL")
def add_deviations(d: ModelPlan, c: i64, x: In[word], terms: In[word]) -> i64:
    """Return the cost under one diagonal Gaussian, given its c in Q21."""
    cost = c
    for i in unrolled_by(16, d.columns):
        term, second = terms[6 * (i >> 1) :], i & 1
        cost = add_square(cost, deviations(d, x[i], term[4 + second], term[2 * second], term[2 * second + 1]))
    return cost


@kernel("gaussians")
def diagonal_keys(d: ModelPlan, x: In[word], constants: In[i32], words: In[word], keys: Out[i64]) -> i64:
    """Write every Gaussian's key, and return the least."""
    least: i64 = i64(1) << 62
    terms = words
    for m in range(d.components):
        cost = add_deviations(d, i64(constants[m]) << Q14_TO_Q21, x, terms)
        least = keep_key(cost, m, keys, least)
        terms = cursor(terms[d.component_words :])
    return least


@kernel(inline=True)
def row_product(d: ModelPlan, x: In[i32], gains: In[word], length: Index) -> i32:
    """Return the sum of x gain. Each product is cut to 23 bits, unless the gains are bytes and it has no more."""
    total: i32 = 0
    for i in unrolled_by(16, length):
        total = total + x[i] * gains[i] if d.byte_words else add_scaled(total, x[i], gains[i])
    return total


@kernel("gaussians")
def full_keys(d: ModelPlan, x: In[i32], constants: In[i32], words: In[word], keys: Out[i64]) -> i64:
    """Write every Gaussian's key, and return the least."""
    sums = scratch(i32, d.columns)
    least: i64 = i64(1) << 62
    for m in range(d.components):
        own, triangle = constants[m * (d.columns + 1) :], m * d.component_words
        cost = i64(own[0]) << Q14_TO_Q21
        for j in unrolled_by(16, d.columns):
            line = words[(triangle if d.form == FULL else 0) + ((j * (j + 3)) >> 1) :]
            if d.form == FULL or m == 0:
                sums[j] = row_product(d, x, line[1:], j + 1)
            z, shift = sums[j] + own[1 + j], Index(line[0])
            z = saturate(z >> shift, Z_BITS) if shift >= 0 else saturate(z, Z_BITS + shift) << -shift
            cost = add_square(cost, z)
        least = keep_key(cost, m, keys, least)
    return least


@kernel(counts_as=("exp",), inline=True)
def share_q15(d: ModelPlan, key: i64, total: i64) -> i32:
    """Return exp(total - key), by the nearest entry of the table. The key is no less than the total."""
    shift = d.exp.exp_shift + Q14_TO_Q21
    excess, half = key - total, 1 << (shift - 1)
    return d.exp.exp_table[Index((i32(excess) + half) >> shift)] if excess < NO_SHARE_Q21 - half else 0


@kernel("log-sum-exp")
def total_cost(d: ModelPlan, keys: In[i64], least: i64) -> i64:
    """Return -ln(sum(exp(-cost))) = least - ln(sum(exp(least - cost))), in Q21 nats."""
    total_q15: i32 = 0
    for m in unrolled_by(8, d.components):
        total_q15 += share_q15(d, keys[m], least)
    return (least & -512) - (nats_q14(log2_q15(d.log, total_q15) - (15 << 15)) << Q14_TO_Q21)


@kernel("shares")
def component_shares(d: ModelPlan, keys: In[i64], total: i64, shares: Out[u16]) -> None:
    """Write each component's posterior probability, UQ1.15."""
    for m in range(d.components):
        shares[m] = share_q15(d, keys[m], total)


@kernel("gaussians")
def score_rows(
    d: ModelPlan,
    rows: In[word],
    fine_rows: In[i32],
    count: Index,
    constants: In[i32],
    words: In[word],
    totals: Out[i64],
    labels: Out[i32],
    wanted: Index,
    shares: Out[u16],
) -> None:
    """Score many rows, of whichever width the form reads. `wanted` is the number of components, or 0 for no shares."""
    for t in lanes(count, 32):
        keys, own = scratch(i64, d.components), scratch(u16, d.components)
        least: i64 = 0
        if d.form == DIAGONAL:
            least = diagonal_keys(d, row(rows, t, d.columns, d.columns), constants, words, keys)
        else:
            least = full_keys(d, row(fine_rows, t, d.columns, d.columns), constants, words, keys)
        total = total_cost(d, keys, least)
        totals[t], labels[t] = total >> Q14_TO_Q21, i32(least) & 511
        if wanted > 0:
            component_shares(d, keys, total, own)
            for m in range(wanted):
                shares[t * wanted + m] = own[m]


@kernel("projection")
def project_rows(d: ModelPlan, rows: In[i32], count: Index, offsets: In[i32], axes: In[word], out: Out[i32]) -> None:
    """Write offset + axis . x for each row and axis."""
    for t in lanes(count):
        x, own = row(rows, t, d.columns, d.columns), scratch(i32, d.components)
        for k in range(d.components):
            own[k] = offsets[k] + row_product(d, x, axes[k * d.columns :], d.columns)
        for k in range(d.components):
            out[t * d.components + k] = own[k]

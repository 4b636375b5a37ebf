"""The FFT of a real frame of N samples, in place, with 32-bit products only.

It reduces the frame, as a polynomial, modulo ever smaller factors of z^N - 1, so it needs no closing split of a
complex result. The work array has N/2 slots of two values, and each stage splits every block of slots in four. The
first block is always real, with x[n] and x[n + half its length] in slot n. Every other block is complex, and has one
twiddle w for all its butterflies. In the end each slot holds one bin, and bin_offsets says which.

In the wide form a slot is two words, and values keep one scale. None exceeds the sum of the frame's magnitudes. In the
packed form a slot is a pair of 16-bit values in one word. Each stage after the first halves its results, which keeps
the energy of the whole array the same, and under 2^30. No value can then reach 2^15. The long form is the
wide one with values of up to 2^30, whose products keep their top 32 bits of 48.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fixedvq.compiler.language import (
    In,
    Index,
    Out,
    Plan,
    Variant,
    cursor,
    fast16,
    i16,
    i32,
    kernel,
    signal,
    unrolled,
    unrolled_by,
)
from fixedvq.design import Design
from fixedvq.design.bounds import spectrum_shift
from fixedvq.design.formats import Q, Rounding
from fixedvq.design.sections import Frontend
from fixedvq.kernels.pairs import (
    ONES,
    add_pairs,
    add_product_im,
    add_product_re,
    add_scaled,
    add_times_i,
    halving_add,
    halving_subtract,
    pair_of_highs,
    pair_of_lows,
    subtract_pairs,
    subtract_times_i,
)
from fixedvq.kernels.primitives import barrier, mac, pair, wrapping_mac, wrapping_multiply


def block_turns(front: Frontend) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Return the roots of unity, in turns, of the complex blocks that are split, in order, and of the final slots."""
    quarters = (0, 1 / 2, 1 / 4, 3 / 4)
    if front.mixed_radix:
        stages = [np.arange(front.mixed_radix // 2 + 1) / front.mixed_radix]
        while len(stages[-1]) <= front.points // 2:
            stages.append(np.add.outer(stages[-1] / 4, quarters).ravel())
        return np.concatenate(stages[:-1]), stages[-1]
    turns = [0, 1 / 4, 1 / 8, 5 / 8]  # block g splits into blocks 4g to 4g + 3
    for block in range(1, front.points // 8):
        turns += [turns[block] / 4 + each for each in quarters]
    return np.array(turns[1 : front.points // 8]), np.array(turns)


def coefficients(values: ArrayLike, fraction: int) -> NDArray[np.int64]:
    """Round values within ±1 to 16-bit words that can be negated."""
    return np.maximum(Q(16, fraction).quantise(values), -32767)


@dataclass(frozen=True, eq=False)
class FftPlan(Plan):
    fft_size: Variant
    packed: Variant
    long_words: Variant
    fft_slots: Variant
    slot_words: Variant
    work_words: Index  # the slots, and one word for the frame's sum or mean
    first_radix: Variant  # 2 if log2 of the size is even, and 4 if it is odd
    mixed_radix: Variant  # of the first stage, if the size is no power of two; then the rest are radix 4
    middle_stages: Index  # radix-4 stages between the first stage and the last
    fft_rounding: Variant  # 0 floors, and 1 rounds to the nearest
    twiddle_fraction: Index
    twiddle_half: Variant  # added to a product before its fraction is dropped
    root_half: Index  # sqrt(1/2), as a twiddle
    spectrum_shift: Index  # bits dropped from a bin before it is squared
    power_half: Index  # added to a bin before that shift
    twiddles: In[fast16]  # for each complex block, cos and sin of w, w^2 and w^3, with twiddle_fraction bits
    twiddle_pairs: In[i32]  # packed: the same, as Q15 pairs
    radix_roots: In[i16]  # for each block k, and j from 1 to half of mixed_radix: cos and sin of j k turns over it

    @staticmethod
    @lru_cache
    def of(design: Design) -> FftPlan:
        front, bits = design.frontend, design.frontend.table_bits[1]
        levels = front.points.bit_length() - 2
        (split, final), low = block_turns(front), np.arange(front.mixed_radix // 2 + 1)
        powers = np.exp(0.5j * np.pi * np.outer(split, (1, 2, 3)))
        roots = np.exp(2j * np.pi * np.outer(low, low[1:]) / (front.mixed_radix or 1))
        twiddles = coefficients(powers.view(np.float64).ravel(), bits)
        halves = np.clip(twiddles.astype(np.int32) << 15 - bits, -32768, 32767).astype("<i2")
        slot_words, shift = 1 if front.packed else 2, spectrum_shift(front) if front.fft == "wide" else 0
        return FftPlan(
            fft_size=front.points,
            packed=front.packed,
            long_words=front.long,
            fft_slots=len(final),
            slot_words=slot_words,
            work_words=slot_words * len(final) + 1,
            fft_rounding=front.fft_rounding == Rounding.NEAREST,
            first_radix=2 if levels % 2 else 4,
            mixed_radix=front.mixed_radix,
            middle_stages=0 if front.mixed_radix else (levels - 3) // 2,
            twiddle_fraction=bits,
            twiddle_half=(front.fft_rounding == Rounding.NEAREST) << bits - 1,
            root_half=int(coefficients(0.5**0.5, bits)),
            spectrum_shift=shift,
            power_half=(front.rounding == Rounding.NEAREST) << shift >> 1,
            twiddles=twiddles[:0] if front.packed else twiddles,
            twiddle_pairs=(halves if front.packed else halves[:0]).view("<i4"),
            radix_roots=coefficients(roots.ravel().view(np.float64), 15),
        )


@kernel(inline=True)
def product(x: i32, w: i32, half: Index) -> i32:
    """Return x w, plus the half that makes a later shift round to the nearest, if there is one."""
    if half > 0:
        return mac(half, x, w)
    return x * w


@kernel(inline=True)
def long_product(x: i32, w: i32) -> i32:
    """Return x w, floored, for a Q15 twiddle."""
    return add_scaled(0, x << 1, w)


@kernel(inline=True)
def product_re(d: FftPlan, x: In[i32], w: In[fast16], half: Index) -> i32:
    if d.long_words:
        return long_product(x[0], w[0]) - long_product(x[1], w[1])
    return product(x[0], w[0], half) - x[1] * w[1]


@kernel(inline=True)
def product_im(d: FftPlan, x: In[i32], w: In[fast16], half: Index) -> i32:
    if d.long_words:
        # As a difference, so that the two floors cancel on average.
        return long_product(x[0], w[1]) - long_product(x[1], -w[0])
    return product(x[0], w[1], half) + x[1] * w[0]


@kernel(inline=True)
def drop_fraction(d: FftPlan, twiddled: i32) -> i32:
    if d.long_words:
        return twiddled
    return signal("twiddle product", twiddled) >> d.twiddle_fraction


@kernel(inline=True)
def times_root_half(d: FftPlan, x: i32) -> i32:
    if d.long_words:
        return long_product(x, d.root_half)
    return drop_fraction(d, product(x, d.root_half, d.twiddle_half))


@kernel(inline=True)
def put_slot(d: FftPlan, slot: Out[i32], first: i32, second: i32) -> None:
    if d.packed:
        slot[0] = pair(signal("fft", first), signal("fft", second))
    else:
        slot[0], slot[1] = first, second


@kernel(inline=True)
def real_butterfly(
    d: FftPlan, x: Out[i32], step: Index, x0: i32, x1: i32, x2: i32, x3: i32, x4: i32, x5: i32, x6: i32, x7: i32
) -> None:
    """Split eight evenly spaced real values into one real slot and three complex ones, which lie `step` words apart.

    With s[k] = x[k] + x[k+4] and d[k] = x[k] - x[k+4], the slots become (s0 + s2, s1 + s3), (s0 - s2) + i (s1 - s3),
    and (d0 + i d2) +- (d1 + i d3) (1 + i) sqrt(1/2).
    """
    s0, s2, d0, d2 = x0 + x4, x2 + x6, x0 - x4, x2 - x6
    s1, s3, d1, d3 = x1 + x5, x3 + x7, x1 - x5, x3 - x7
    put_slot(d, x, s0 + s2, s1 + s3)
    put_slot(d, x[step:], s0 - s2, s1 - s3)
    re, im = times_root_half(d, d1 - d3), times_root_half(d, d1 + d3)
    put_slot(d, x[2 * step :], d0 + re, d2 + im)
    put_slot(d, x[3 * step :], d0 - re, d2 - im)


@kernel("power", inline=True)
def power(d: FftPlan, re: i32, im: i32) -> i32:
    """Return re^2 + im^2 as an unsigned word, once both have lost spectrum_shift bits. They include power_half."""
    x, y = signal("spectrum", re >> d.spectrum_shift), signal("spectrum", im >> d.spectrum_shift)
    return wrapping_mac(wrapping_multiply(x, x), y, y)


@kernel(inline=True)
def butterfly(d: FftPlan, a: Out[i32], step: Index, w: In[fast16], last: Index) -> None:
    """Radix 4 on complex slots a, b, c and e, which lie `step` words apart. In the `last` stage, leave their powers.

    With sum = w b + w^3 e, gap = w b - w^3 e and turned = w^2 c, each rounded once, the slots become
    a + turned + sum, a + turned - sum, a - turned + i gap and a - turned - i gap.
    """
    b, c, e = a[step:], a[2 * step :], a[3 * step :]
    b_re, b_im = product_re(d, b, w, d.twiddle_half), product_im(d, b, w, d.twiddle_half)
    barrier(b_re, b_im)
    e_re, e_im = product_re(d, e, w[4:], 0), product_im(d, e, w[4:], 0)
    sum_re, gap_re, sum_im, gap_im = b_re + e_re, b_re - e_re, b_im + e_im, b_im - e_im
    barrier(sum_re, gap_re)
    barrier(sum_im, gap_im)
    half = d.twiddle_half + (d.power_half << d.twiddle_fraction if last else 0)
    c_re, c_im = product_re(d, c, w[2:], half), product_im(d, c, w[2:], half)
    barrier(c_re, c_im)
    c_re, c_im = drop_fraction(d, c_re), drop_fraction(d, c_im)
    sum_re, gap_re = drop_fraction(d, sum_re), drop_fraction(d, gap_re)
    sum_im, gap_im = drop_fraction(d, sum_im), drop_fraction(d, gap_im)
    plus_re, plus_im = a[0] + c_re, a[1] + c_im
    if last:
        # A power has no sign, so turned - a serves for a - turned. Then power_half, in turned, reaches all four bins.
        minus_re, minus_im = c_re - a[0], c_im - a[1]
        a[0], b[0] = power(d, plus_re + sum_re, plus_im + sum_im), power(d, plus_re - sum_re, plus_im - sum_im)
        c[0], e[0] = power(d, minus_re + gap_im, minus_im - gap_re), power(d, minus_re - gap_im, minus_im + gap_re)
    else:
        minus_re, minus_im = a[0] - c_re, a[1] - c_im
        a[0], a[1] = signal("fft", plus_re + sum_re), signal("fft", plus_im + sum_im)
        b[0], b[1] = signal("fft", plus_re - sum_re), signal("fft", plus_im - sum_im)
        c[0], c[1] = signal("fft", minus_re - gap_im), signal("fft", minus_im + gap_re)
        e[0], e[1] = signal("fft", minus_re + gap_im), signal("fft", minus_im - gap_re)


@kernel("fft", inline=True, native="FVQ_WIDE_THUMB1")
def split_real_block(d: FftPlan, block: Out[i32], step: Index) -> None:
    """Split the real block, of 4 `step` words, in four."""
    a = block
    for _ in range(step >> 1):
        b, c, e = a[step:], a[2 * step :], a[3 * step :]
        real_butterfly(d, a, step, a[0], b[0], c[0], e[0], a[1], b[1], c[1], e[1])
        a = cursor(a[2:])


@kernel("fft", inline=True, native="FVQ_WIDE_THUMB1")
def split_complex_block(d: FftPlan, block: Out[i32], step: Index, w: In[fast16]) -> None:
    """Split a complex block, of 4 `step` words, in four."""
    a = block
    for _ in unrolled_by(2, step >> 1):
        butterfly(d, a, step, w, 0)
        a = cursor(a[2:])


@kernel("fft", inline=True, native="FVQ_WIDE_THUMB1")
def finish_complex_blocks(d: FftPlan, blocks: Out[i32], twiddles: In[fast16]) -> None:
    """Turn every complex block of four slots into four powers, or in the long form four bins."""
    a, w = blocks, twiddles
    for _ in unrolled_by(3, 1, d.fft_size >> 3):
        butterfly(d, a, 2, w, 1 - d.long_words)
        a, w = cursor(a[8:]), cursor(w[6:])


@kernel(inline=True)
def half_product(d: FftPlan, x: i32, w: i32) -> i32:
    """Return the complex pair x w / 2, for a Q15 twiddle. Each part is rounded once."""
    return pair_of_highs(add_product_re(d.fft_rounding << 15, x, w), add_product_im(d.fft_rounding << 15, x, w))


@kernel(inline=True)
def packed_butterfly(d: FftPlan, x: Out[i32], step: Index, w1: i32, w2: i32, w3: i32) -> None:
    """Radix 4 on complex pairs a, b, c and e, which lie `step` words apart.

    With each term halved and rounded, the slots become a + w^2 c +- (w b + w^3 e) and a - w^2 c +- i (w b - w^3 e).
    """
    a, b, c, e = x[0], x[step], x[2 * step], x[3 * step]
    barrier(a, b)  # loads in a row overlap
    barrier(c, e)
    a, b = halving_add(a, d.fft_rounding * ONES), half_product(d, b, w1)
    c, e = half_product(d, c, w2), half_product(d, e, w3)
    plus, minus, both, gap = add_pairs(a, c), subtract_pairs(a, c), add_pairs(b, e), subtract_pairs(b, e)
    x[0], x[step] = add_pairs(plus, both), subtract_pairs(plus, both)
    x[2 * step], x[3 * step] = add_times_i(minus, gap), subtract_times_i(minus, gap)


@kernel(inline=True)
def split_packed_real_block(d: FftPlan, block: Out[i32], step: Index) -> None:
    """Do what real_butterfly does, two sums at a time, with each s and d halved and floored."""
    x, root = block, (d.root_half << (15 - d.twiddle_fraction)) * ONES
    for _ in unrolled_by(2, step):
        a, b, c, e = x[0], x[step], x[2 * step], x[3 * step]
        x01, x45, x23, x67 = pair_of_lows(a, b), pair_of_highs(a, b), pair_of_lows(c, e), pair_of_highs(c, e)
        s01, d01 = halving_add(x01, x45), halving_subtract(x01, x45)
        s23, d23 = halving_add(x23, x67), halving_subtract(x23, x67)
        x[0], x[step] = add_pairs(s01, s23), subtract_pairs(s01, s23)
        d02, d13 = pair_of_lows(d01, d23), pair_of_highs(d01, d23)
        half = d.fft_rounding << 14
        turned = pair(add_product_re(half, d13, root) >> 15, add_product_im(half, d13, root) >> 15)
        x[2 * step], x[3 * step] = add_pairs(d02, turned), subtract_pairs(d02, turned)
        x = cursor(x[1:])


@kernel(inline=True)
def split_packed_block(d: FftPlan, block: Out[i32], step: Index, w: In[i32]) -> None:
    x, w1, w2, w3 = block, w[0], w[1], w[2]
    for _ in range(step >> 2):
        for n in unrolled_by(4, 4):
            packed_butterfly(d, x[n:], step, w1, w2, w3)
        x = cursor(x[4:])


@kernel("fft")
def middle_stages(d: FftPlan, work: Out[i32]) -> None:
    """Split every block in four, until blocks have four slots."""
    for stage in unrolled(d.middle_stages):
        step, blocks = (4 * d.slot_words) << (2 * (d.middle_stages - 1 - stage)), d.first_radix << (2 * stage)
        block = work[4 * step :]
        if d.packed:
            split_packed_real_block(d, work, step)
            pairs = d.twiddle_pairs
            for _ in range(1, blocks):
                split_packed_block(d, block, step, pairs)
                block, pairs = cursor(block[4 * step :]), cursor(pairs[3:])
        else:
            split_real_block(d, work, step)
            w = d.twiddles
            for _ in range(1, blocks):
                split_complex_block(d, block, step, cursor(w))
                block, w = block[4 * step :], w[6:]


@kernel("fft")
def last_stage(d: FftPlan, work: Out[i32]) -> None:
    """Leave a bin in each slot: its power in the first word in the wide form, and otherwise the bin itself.

    Slot 0, which holds DC and half the sample rate, is in no filter, and is zeroed.
    """
    if d.packed:
        split_packed_real_block(d, work, 1)
        work[0] = 0
        x, w = work[4:], d.twiddle_pairs
        for _ in unrolled_by(3, 1, d.fft_size >> 3):
            packed_butterfly(d, x, 1, w[0], w[1], w[2])
            x, w = cursor(x[4:]), cursor(w[3:])
    else:
        split_real_block(d, work, 2)
        work[0] = 0
        if not d.long_words:
            for n in range(2, 8, 2):
                work[n] = power(d, work[n] + d.power_half, work[n + 1] + d.power_half)
        finish_complex_blocks(d, work[8:], d.twiddles)

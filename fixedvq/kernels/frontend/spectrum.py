"""From a frame of samples to its power spectrum: pre-emphasis, scaling, removal of the mean, the window and the FFT.

Each frame has one exponent, chosen so that the FFT cannot overflow: from the sum of the frame's magnitudes in the wide
form, from its energy in the packed form, and from its peak in the long form. The window also negates every other
sample, which mirrors the spectrum. The bias from flooring products then lands near half the sample rate, above the
filters, and not in the weak low bins.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from fixedvq.compiler.language import (
    In,
    Index,
    Out,
    Plan,
    Variant,
    cursor,
    i16,
    i32,
    i64,
    kernel,
    scratch,
    signal,
    unrolled,
    unrolled_by,
)
from fixedvq.design import Design
from fixedvq.design.bounds import HEADROOM_SHIFT, PREEMPHASIS_FRACTION, energy_growth
from fixedvq.design.formats import Rounding
from fixedvq.design.sections import LONG_BITS
from fixedvq.kernels.frontend.fft import (
    FftPlan,
    coefficients,
    last_stage,
    middle_stages,
    product,
    put_slot,
    real_butterfly,
)
from fixedvq.kernels.frontend.mixed_radix import split_blocks, split_frame
from fixedvq.kernels.pairs import ONES, add_dot, add_long_dot, add_long_lag, add_low_product, add_scaled, pair_at
from fixedvq.kernels.primitives import (
    add_if_negative,
    barrier,
    bit_length,
    low_half_of,
    mac,
    magnitude,
    maximum,
    multiplier,
    pair,
    unfused,
)

GUARD_BITS = 4  # packed: fraction bits beyond Q5 that a sample keeps until it is windowed
LONG_FRACTION = 13  # long: of the pre-emphasis coefficient, and so of a sample until it is windowed
# What pre-emphasis carries along a frame. A sum BELOW is over the negative samples alone.
EVEN, EVEN_BELOW, ODD, ODD_BELOW, OFFSET, PREVIOUS = 0, 1, 2, 3, 4, 5


@dataclass(frozen=True, eq=False)
class SpectrumPlan(Plan):
    fft: FftPlan
    window_length: Variant  # samples in a frame
    hop_length: Index  # samples from one frame's start to the next
    in_place: Variant  # frames do not overlap, so the device keeps no samples but those in the FFT's slots
    preemphasis: Index  # in 32nds; the long form has more bits
    in_frame: Variant  # a frame's first sample stands for the one before it, and the mean is that of the samples
    removes_dc: Variant
    mean_reciprocal: Index  # 2^(16 + mean_shift) / window_length
    mean_shift: Index
    input_shift: Index  # wide: from a frame that fills 31 bits to the FFT's word length
    peak_bits: Index  # long: of the FFT's largest input
    growth_q8: Index  # packed: the most that the FFT can multiply a frame's energy by
    window_fraction: Index
    window_half: Variant  # added to a product before its fraction is dropped
    window: In[i16]  # with window_fraction bits, and every other entry negated

    @staticmethod
    @lru_cache
    def of(design: Design) -> SpectrumPlan:
        front = design.frontend
        bits, octaves = front.table_bits[0], front.window.bit_length()
        mean_shift, fraction = {"wide": (octaves - 1, bits), "packed": (14, 14), "long": (octaves + 5, bits)}[front.fft]
        return SpectrumPlan(
            fft=FftPlan.of(design),
            window_length=front.window,
            hop_length=front.hop,
            in_place=front.hop >= front.window and front.fft == "wide",
            preemphasis=round(front.preemphasis * 2 ** (LONG_FRACTION if front.long else PREEMPHASIS_FRACTION)),
            in_frame=front.emphasis_in_frame,
            removes_dc=front.remove_dc,
            mean_reciprocal=round(2 ** (16 + mean_shift) / front.window),
            mean_shift=mean_shift,
            input_shift=32 - front.fft_bits,
            peak_bits=LONG_BITS - (front.points - 1).bit_length(),
            growth_q8=math.ceil(256 * energy_growth(front)),
            window_fraction=fraction,
            window_half=(front.fft_rounding == Rounding.NEAREST) << bits - 1,
            window=(coefficients(front.window_weights, bits) << fraction - bits) * (-1) ** np.arange(front.window),
        )


@kernel(inline=True)
def word_of_sample(d: SpectrumPlan, n: Index) -> Index:
    """Return where sample n lies in the work array, whose slot n starts as (x[n], x[n + fft_slots])."""
    return 2 * n if n < d.fft.fft_slots else 2 * (n - d.fft.fft_slots) + 1


@kernel(inline=True)
def sample(d: SpectrumPlan, in_line: In[i16], in_slot: In[i32]) -> i32:
    """Read a sample from whichever of the two places the design keeps it in."""
    if d.in_place:
        return low_half_of(in_slot)
    return in_line[0]


@kernel(inline=True)
def emphasised(x: i32, previous: i32, coefficient: i32, offset: i32) -> i32:
    """Return 32 x[n] - coefficient x[n-1] - offset, exactly: Q5 sample steps, of magnitude up to 2^21."""
    return signal("emphasised", (x << PREEMPHASIS_FRACTION) - mac(offset, previous, coefficient))


@kernel("window", inline=True, native="FVQ_WIDE_THUMB1")
def emphasise_run(d: SpectrumPlan, line: In[i16], slots: Out[i32], count: Index, sums: Out[i32]) -> None:
    """Pre-emphasise an even count of samples into every other word of `slots`, and bring `sums` up to date."""
    even, even_below, odd, odd_below = sums[EVEN], sums[EVEN_BELOW], sums[ODD], sums[ODD_BELOW]
    offset, previous, coefficient = sums[OFFSET], sums[PREVIOUS], multiplier(d.preemphasis)
    x, out = cursor(line), cursor(slots)
    for _ in unrolled_by(4, count >> 1):
        first = sample(d, x, out)
        y = emphasised(first, previous, coefficient, offset)
        out[0], even, even_below = y, even + y, add_if_negative(even_below, y)
        barrier(even, even_below)
        previous = sample(d, x[1:], out[2:])
        y = emphasised(previous, first, coefficient, offset)
        out[2], odd, odd_below = y, odd + y, add_if_negative(odd_below, y)
        barrier(odd, odd_below)
        x, out = x[0 if d.in_place else 2 :], out[4:]
    sums[EVEN], sums[EVEN_BELOW], sums[ODD], sums[ODD_BELOW] = even, even_below, odd, odd_below
    sums[PREVIOUS] = previous


@kernel("window")
def emphasise(d: SpectrumPlan, samples: In[i16], work: Out[i32]) -> i32:
    """Write the pre-emphasised frame y to the FFT's slots, and sum(y) after them. Return the frame's exponent.

    samples[0] is the sample before the frame. The frame follows it, or is in the slots already if it is `in_place`.
    Once the mean is removed, neither the even samples' magnitudes nor the odd ones' can sum to more than

        bound = max(sum(|y even|), sum(|y odd|)) + |sum(y)| / 2 + window_length / 2

    and the exponent is the left shift that makes bound * 33 / 32 fill 31 bits.
    """
    half, middle = d.fft.fft_size >> 1, d.window_length >> 1
    # The middle sample stands for a microphone's DC, to keep that out of the bound. The exact mean is removed later.
    centre = sample(d, samples[1 if d.in_place else middle + 1 :], work[word_of_sample(d, middle) :])
    sums = scratch(i32, PREVIOUS + 1)
    sums[EVEN], sums[EVEN_BELOW], sums[ODD], sums[ODD_BELOW] = 0, 0, 0, 0
    sums[OFFSET], sums[PREVIOUS] = ((1 << PREEMPHASIS_FRACTION) - d.preemphasis) * centre, samples[0]
    if not d.removes_dc:
        sums[OFFSET] = 0
    if d.in_frame:
        sums[PREVIOUS] = sample(d, samples[0 if d.in_place else 1 :], work)
    before = sums[PREVIOUS]
    for part in unrolled_by(2, 2 if d.window_length > half else 1):
        line, left = samples[1 if d.in_place else 1 + part * half :], d.window_length - part * half
        emphasise_run(d, line, work[part:], left if left < half else half, sums)
    total = sums[EVEN] + sums[ODD]
    if d.in_frame:
        total -= d.preemphasis * (sums[PREVIOUS] - before)
    if not d.removes_dc:
        total = 0
    even, odd = sums[EVEN] - sums[EVEN_BELOW] - sums[EVEN_BELOW], sums[ODD] - sums[ODD_BELOW] - sums[ODD_BELOW]
    work[d.fft.fft_size] = total
    bound = maximum(even, odd) + (magnitude(total) >> 1) + (d.window_length >> 1)
    return 31 - bit_length(bound + (bound >> HEADROOM_SHIFT))


@kernel("window")
def window_long_frame(d: SpectrumPlan, samples: In[i16], work: Out[i32]) -> i32:
    """Write the frame to the FFT's slots, pre-emphasised, less its mean, and windowed: Q12 sample steps.

    Return the right shift that brings its peak within peak_bits, so that no bin can pass 2^30.
    """
    previous, coefficient = samples[d.in_frame], multiplier(d.preemphasis)
    mean: i32 = 0
    if d.removes_dc:
        total: i32 = 0
        for n in unrolled_by(8, d.window_length):
            total += samples[n + 1]
        y_total = i64(total) * ((1 << LONG_FRACTION) - d.preemphasis)
        if not d.in_frame:
            y_total += coefficient * (samples[d.window_length] - previous)
        mean = i32((y_total * d.mean_reciprocal) >> (16 + d.mean_shift))
    peak: i32 = 0
    half, x, w = d.fft.fft_slots, cursor(samples[1:]), cursor(d.window)
    for part in unrolled(2):
        out, left = work[part:], d.window_length - part * half
        for _ in unrolled_by(4, left if left < half else half):
            value = add_scaled(0, (x[0] << LONG_FRACTION) - (mean + previous * coefficient), w[0])
            previous, peak = x[0], peak | magnitude(value)
            out[0] = value
            x, w, out = x[1:], w[1:], out[2:]
    return maximum(bit_length(peak) - d.peak_bits, 0)


@kernel("window", inline=True)
def windowed(d: SpectrumPlan, y: In[i32], w: In[i16], n: Index, ahead: Index, gain: i32, bias: i32) -> i32:
    """Return the FFT's input n + ahead: ((y gain + bias) >> input_shift) w. y and w point at sample n.

    The long form has windowed y already, and its gain is a right shift.
    """
    if n + ahead >= d.window_length:
        return 0
    if d.fft.long_words:
        return signal("windowed", (y[word_of_sample(d, ahead)] + bias) >> gain)
    scaled = mac(bias, y[word_of_sample(d, ahead)], gain) >> d.input_shift
    return signal("windowed", product(scaled, w[ahead], d.window_half) >> d.window_fraction)


@kernel("fft")
def first_stage(d: SpectrumPlan, work: Out[i32], exponent: i32) -> None:
    """Scale the frame by 2^exponent, remove its mean, window it and pad it with zeros, on its way into the FFT."""
    gain = -exponent if d.fft.long_words else multiplier(1 << exponent)
    bias: i32 = 0
    if d.fft.long_words:
        bias = (1 << gain) >> 1
    else:
        mean = (((work[d.fft.fft_size] * gain) >> 16) * d.mean_reciprocal) >> d.mean_shift
        bias = (1 << (d.input_shift - 1)) - mean
    span, x, w = d.fft.fft_size // (2 * d.fft.first_radix), work, cursor(d.window)
    for n in range(span):
        if d.fft.first_radix == 4:
            x0, x1 = windowed(d, x, w, n, 0, gain, bias), windowed(d, x, w, n, span, gain, bias)
            x2, x3 = windowed(d, x, w, n, 2 * span, gain, bias), windowed(d, x, w, n, 3 * span, gain, bias)
            x4, x5 = windowed(d, x, w, n, 4 * span, gain, bias), windowed(d, x, w, n, 5 * span, gain, bias)
            x6, x7 = windowed(d, x, w, n, 6 * span, gain, bias), windowed(d, x, w, n, 7 * span, gain, bias)
            real_butterfly(d.fft, x, 2 * span, x0, x1, x2, x3, x4, x5, x6, x7)
        else:
            x0, x2 = windowed(d, x, w, n, 0, gain, bias), windowed(d, x, w, n, 2 * span, gain, bias)
            x0 = unfused(x0)
            sum_0, gap_0 = x0 + x2, x0 - x2
            barrier(sum_0, gap_0)
            x1, x3 = windowed(d, x, w, n, span, gain, bias), windowed(d, x, w, n, 3 * span, gain, bias)
            x1 = unfused(x1)
            x[0], x[1] = sum_0, x1 + x3
            x[2 * span], x[2 * span + 1] = gap_0, x1 - x3
        x, w = cursor(x[2:]), cursor(w[1:])


@kernel("window")
def measure_frame(d: SpectrumPlan, samples: In[i16], work: Out[i32]) -> i32:
    """Write the pre-emphasised frame's mean, Q9, after the slots. Return the right shift that the packed FFT needs.

    With y = 32 x[n] - c x[n-1], both sum(y) and sum(y^2) follow from sums over x, which take two samples at a time.
    They share a word if samples[1] starts one. The shift is the least that brings 16 sum((y - mean)^2), times the FFT's
    growth, under 2^30.
    """
    total: i32 = 0
    squares: i64 = 0
    products: i64 = 0
    c, one, first, last = d.preemphasis, 1 << PREEMPHASIS_FRACTION, samples[d.in_frame], samples[d.window_length]
    x, before = samples[1:], first << 16
    for _ in unrolled_by(16, (d.window_length >> 1) & -16):
        now = pair_at(x, 0)
        squares, products = add_long_dot(squares, now, now), add_long_lag(products, before, now)
        total, before, x = add_dot(total, now, ONES), now, x[2:]
    for _ in range((d.window_length >> 1) & 15):  # apart, or clang unrolls the whole frame
        now = pair_at(x, 0)
        squares, products = add_long_dot(squares, now, now), add_long_lag(products, before, now)
        total, before, x = add_dot(total, now, ONES), now, x[2:]
    y_total = (one - c) * total + c * (last - first)
    y_squares = (one * one + c * c) * squares + c * c * i64(first * first - last * last) - 2 * one * c * products
    mean_q9: i32 = 0
    if d.removes_dc:
        removed = (one - c) * total if d.in_frame else y_total
        mean_q9 = i32((i64(removed) * d.mean_reciprocal) >> (16 + d.mean_shift - GUARD_BITS))
    work[d.fft.work_words - 1], mean = mean_q9, i64(mean_q9 >> GUARD_BITS)
    energy = y_squares - mean * (2 * i64(y_total) - mean * d.window_length)
    grown = ((energy >> 8) + 8) * d.growth_q8  # the 8 makes up for that shift, and for the mean's lost fraction
    return (bit_length(i32(grown >> 26)) + 1) >> 1


@kernel("window", inline=True)
def packed_input(
    d: SpectrumPlan, x: In[i16], w: In[i16], n: Index, odd: Index, taps: i32, bias: i32, shift: i32
) -> i32:
    """Return the FFT's input n: ((16 y + bias) w) >> (16 + shift), with 16 y = taps . (x[n-1], x[n]).

    x points at sample n - 1, and w at entry n of the Q14 window. The two samples share a word only if n is odd.
    """
    if n >= d.window_length:
        return 0
    half: i32 = 0
    if d.fft.fft_rounding:
        half = (1 << shift) >> 1
    y, weight = bias, w[0]
    if odd:
        both = pair_at(x, 0)
        barrier(both, weight)
        y = add_dot(y, both, taps)
    else:
        before, now = x[1 if d.in_frame and n == 0 else 0], x[1]
        barrier(before, now)
        y = add_low_product(y, before, taps) + (now << (PREEMPHASIS_FRACTION + GUARD_BITS))
    value = add_scaled(half, y, weight) >> shift
    barrier(value, value)
    return signal("windowed", value)


@kernel("fft")
def packed_first_stage(d: SpectrumPlan, samples: In[i16], work: Out[i32], shift: i32) -> None:
    """Pre-emphasise the frame, remove its mean, window it, scale it and pad it, on its way into the packed FFT."""
    bias, span = -work[d.fft.work_words - 1], d.fft.fft_size // (2 * d.fft.first_radix)
    taps = multiplier(pair(-(d.preemphasis << GUARD_BITS), 1 << (PREEMPHASIS_FRACTION + GUARD_BITS)))
    x, w, out = samples, cursor(d.window), work
    for first in unrolled_by(2, 0, span, 2):
        for n in unrolled(2):
            v = scratch(i32, 8)
            for k in unrolled(2 * d.fft.first_radix):
                v[k] = packed_input(d, x[n + k * span :], w[n + k * span :], first + n + k * span, n, taps, bias, shift)
            if d.fft.first_radix == 4:
                real_butterfly(d.fft, out[n:], span, v[0], v[1], v[2], v[3], v[4], v[5], v[6], v[7])
            else:
                put_slot(d.fft, out[n:], v[0] + v[2], v[1] + v[3])
                put_slot(d.fft, out[n + span :], v[0] - v[2], v[1] - v[3])
        x, w, out = cursor(x[2:]), cursor(w[2:]), cursor(out[2:])


@kernel(inline=True)
def start_fft(d: SpectrumPlan, samples: In[i16], work: Out[i32]) -> i32:
    """Take a frame through the first stage. Return g: the bins will be 2^g times their value in sample steps."""
    if d.fft.packed:
        shift = measure_frame(d, samples, work)
        packed_first_stage(d, samples, work, shift)
        return (PREEMPHASIS_FRACTION + GUARD_BITS + d.window_fraction - 16 - (d.fft.middle_stages + 1)) - shift
    if d.fft.long_words:
        dropped = window_long_frame(d, samples, work)
        if d.fft.mixed_radix:
            split_frame(d.fft, work, d.window_length, dropped)
        else:
            first_stage(d, work, -dropped)
        return LONG_FRACTION - 1 - dropped
    exponent = emphasise(d, samples, work)
    first_stage(d, work, exponent)
    return exponent + (PREEMPHASIS_FRACTION - d.input_shift - d.fft.spectrum_shift)


@kernel(inline=True)
def transform_frame(d: SpectrumPlan, samples: In[i16], work: Out[i32]) -> i32:
    """Take a frame through the FFT, in work_words. Return e: powers are 2^e times their value in squared steps."""
    gain_bits = start_fft(d, samples, work)
    if d.fft.mixed_radix:
        split_blocks(d.fft, work)
    else:
        middle_stages(d.fft, work)
        last_stage(d.fft, work)
    return 2 * gain_bits


@kernel(inline=True)
def power_spectrum(d: SpectrumPlan, samples: In[i16], work: Out[i32]) -> i32:
    """Do as transform_frame does, and square the other forms' bins too, which their mel sums do as they go."""
    exponent = transform_frame(d, samples, work)
    if d.fft.long_words:
        for n in range(0, 2 * d.fft.fft_slots, 2):
            re, im = work[n] >> 15, work[n + 1] >> 15
            work[n] = re * re + im * im
        return exponent - 30
    for n in range(d.fft.fft_size >> 1 if d.fft.packed else 0):
        work[n] = add_dot(0, work[n], work[n])
    return exponent


@kernel(inline=True)
def place_frame(d: SpectrumPlan, samples: In[i16], work: Out[i32]) -> None:
    """Copy a frame to the slots if it is `in_place`, as the device does while samples arrive."""
    if d.in_place:
        for n in range(d.window_length):
            work[word_of_sample(d, n)] = samples[n + 1]

"""From a frame of samples to its power spectrum: pre-emphasis, scaling, removal of the mean, the window and the FFT.

Each frame has one exponent, chosen so that the FFT cannot overflow. The window also negates every other sample, which
mirrors the spectrum. The bias from flooring products then lands near half the sample rate, above the filters, and not
in the weak low bins.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from fixedvq.compiler.language import In, Index, Out, Plan, cursor, i16, i32, kernel, scratch, signal, unrolled_by
from fixedvq.design import Design
from fixedvq.design.bounds import HEADROOM_SHIFT, PREEMPHASIS_FRACTION
from fixedvq.design.formats import Q, Rounding
from fixedvq.kernels.fft import FftPlan, last_stage, middle_stages, product, real_butterfly
from fixedvq.kernels.primitives import (
    add_if_negative,
    barrier,
    bit_length,
    low_half_of,
    mac,
    magnitude,
    maximum,
    multiplier,
)

# The running sums of pre-emphasis: of the even samples, of the negative ones among them, and the same of the odd.
EVEN, EVEN_BELOW, ODD, ODD_BELOW, OFFSET, PREVIOUS = 0, 1, 2, 3, 4, 5


@dataclass(frozen=True, eq=False)
class SpectrumPlan(Plan):
    fft: FftPlan
    window_length: Index  # samples in a frame
    hop_length: Index  # samples from one frame's start to the next
    in_place: Index  # frames do not overlap, so the device keeps no samples but those in the FFT's slots
    preemphasis: Index  # in 32nds
    mean_reciprocal: Index  # 2^(16 + mean_shift) / window_length
    mean_shift: Index
    input_shift: Index  # from a frame that fills 31 bits to the FFT's word length
    window_fraction: Index
    window_half: Index  # added to a product before its fraction is dropped
    window: In[i16]  # Hamming, with window_fraction bits, and every other entry negated

    @staticmethod
    @lru_cache
    def of(design: Design) -> SpectrumPlan:
        front = design.frontend
        mean_shift = front.window.bit_length() - 1
        return SpectrumPlan(
            fft=FftPlan.of(design),
            window_length=front.window,
            hop_length=front.hop,
            in_place=front.hop >= front.window,
            preemphasis=round(front.preemphasis * 2**PREEMPHASIS_FRACTION),
            mean_reciprocal=round(2 ** (16 + mean_shift) / front.window),
            mean_shift=mean_shift,
            input_shift=32 - front.fft_bits,
            window_fraction=front.window_bits,
            window_half=(front.fft_rounding == Rounding.NEAREST) << front.window_bits - 1,
            window=Q(16, front.window_bits).quantise(np.hamming(front.window)) * (-1) ** np.arange(front.window),
        )


@kernel(inline=True)
def word_of_sample(d: SpectrumPlan, n: Index) -> Index:
    """Return where sample n lies in the work array, whose slot n starts as (x[n], x[n + fft_size / 2])."""
    return 2 * n if 2 * n < d.fft.fft_size else 2 * n - d.fft.fft_size + 1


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


@kernel("window", inline=True, native="FVQ_THUMB1")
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
    for part in unrolled_by(2, 2 if d.window_length > half else 1):
        line, left = samples[1 if d.in_place else 1 + part * half :], d.window_length - part * half
        emphasise_run(d, line, work[part:], left if left < half else half, sums)
    total = sums[EVEN] + sums[ODD]
    even, odd = sums[EVEN] - sums[EVEN_BELOW] - sums[EVEN_BELOW], sums[ODD] - sums[ODD_BELOW] - sums[ODD_BELOW]
    work[d.fft.fft_size] = total
    bound = maximum(even, odd) + (magnitude(total) >> 1) + (d.window_length >> 1)
    return 31 - bit_length(bound + (bound >> HEADROOM_SHIFT))


@kernel("window", inline=True)
def windowed(d: SpectrumPlan, y: In[i32], w: In[i16], n: Index, ahead: Index, gain: i32, bias: i32) -> i32:
    """Return the FFT's input n + ahead: ((y gain + bias) >> input_shift) w. y and w point at sample n."""
    if n + ahead >= d.window_length:
        return 0
    scaled = mac(bias, y[word_of_sample(d, ahead)], gain) >> d.input_shift
    return signal("windowed", product(scaled, w[ahead], d.window_half) >> d.window_fraction)


@kernel("fft")
def first_stage(d: SpectrumPlan, work: Out[i32], exponent: i32) -> None:
    """Scale the frame by 2^exponent, remove its mean, window it and pad it with zeros, on its way into the FFT."""
    gain = multiplier(1 << exponent)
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
            sum_0, gap_0 = x0 + x2, x0 - x2
            barrier(sum_0, gap_0)
            x1, x3 = windowed(d, x, w, n, span, gain, bias), windowed(d, x, w, n, 3 * span, gain, bias)
            x[0], x[1] = sum_0, x1 + x3
            x[2 * span], x[2 * span + 1] = gap_0, x1 - x3
        x, w = cursor(x[2:]), cursor(w[1:])


@kernel(inline=True)
def power_spectrum(d: SpectrumPlan, samples: In[i16], work: Out[i32]) -> i32:
    """Fill `work`, of fft_size + 1 words, and return e: powers are 2^e times their value in squared sample steps."""
    exponent = emphasise(d, samples, work)
    first_stage(d, work, exponent)
    middle_stages(d.fft, work)
    last_stage(d.fft, work)
    return 2 * (exponent + (PREEMPHASIS_FRACTION - d.input_shift - d.fft.spectrum_shift))


@kernel(inline=True)
def place_frame(d: SpectrumPlan, samples: In[i16], work: Out[i32]) -> None:
    """Copy a frame to the slots if it is `in_place`, as the device does while samples arrive."""
    if d.in_place:
        for n in range(d.window_length):
            work[word_of_sample(d, n)] = samples[n + 1]

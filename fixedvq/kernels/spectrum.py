"""From a frame of samples to its power spectrum, with 32-bit products only.

The FFT is real from the start, so it has no closing split. It reduces the frame, as a polynomial, modulo ever smaller
factors of z^N - 1. The work array holds N/2 slots of two words. At every stage its first block is real, with x[n] and
x[n + half] in slot n; each other block is complex and has one set of twiddles. Bins come out in the order of
`slot_turns`, and mirrored: the window turns every other sign, so that the bias of flooring a product falls near half
the sample rate, above the filters, and not on the weak low bins.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from fixedvq.compiler.language import (
    In,
    Index,
    Out,
    Plan,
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
from fixedvq.design.bounds import HEADROOM_SHIFT, PREEMPHASIS_FRACTION, spectrum_shift
from fixedvq.design.formats import Q, Rounding
from fixedvq.kernels.primitives import add_if_negative, bit_length, held, in_turn, mac, magnitude, maximum, wrapping_mac


def slot_turns(slots: int) -> NDArray[np.float64]:
    """The root of unity, in turns, that each block is reduced at. Block g splits into blocks 4g to 4g + 3."""
    turns = [0, 1 / 4, 1 / 8, 5 / 8]
    for block in range(4, slots):
        turns.append(turns[block // 4] / 4 + (0, 1 / 2, 1 / 4, 3 / 4)[block % 4])
    return np.array(turns)


@dataclass(frozen=True, eq=False)
class SpectrumPlan(Plan):
    window_length: Index
    hop_length: Index
    in_place: Index  # frames do not overlap, so the device keeps no samples but those in the FFT's slots
    fft_size: Index
    first_radix: Index
    middle_stages: Index
    preemphasis: Index  # in 32nds
    mean_reciprocal: Index  # 2^(16 + mean_shift) / window_length
    mean_shift: Index
    input_shift: Index
    window_fraction: Index
    window_half: Index  # added to a product before that shift
    twiddle_fraction: Index
    twiddle_half: Index
    root_half: Index  # sqrt(1/2), as a twiddle
    spectrum_shift: Index
    power_half: Index  # added to a bin before that shift
    window: In[i16]  # Hamming, with window_fraction bits, and every other sign turned
    twiddles: In[fast16]  # for each complex block, cos and sin of w, w^2 and w^3, with twiddle_fraction bits

    @staticmethod
    @lru_cache
    def of(design: Design) -> SpectrumPlan:
        front, twiddle = design.frontend, Q(16, design.frontend.twiddle_bits)
        levels = front.points.bit_length() - 2
        mean_shift = front.window.bit_length() - 1
        powers = np.exp(0.5j * np.pi * np.outer(slot_turns(front.points // 8)[1:], (1, 2, 3)))
        return SpectrumPlan(
            window_length=front.window,
            hop_length=front.hop,
            in_place=front.hop >= front.window,
            fft_size=front.points,
            first_radix=2 if levels % 2 else 4,
            middle_stages=(levels - 3) // 2,
            preemphasis=round(front.preemphasis * 2**PREEMPHASIS_FRACTION),
            mean_reciprocal=round(2 ** (16 + mean_shift) / front.window),
            mean_shift=mean_shift,
            input_shift=32 - front.fft_bits,
            window_fraction=front.window_bits,
            window_half=(front.fft_rounding == Rounding.NEAREST) << front.window_bits - 1,
            twiddle_fraction=front.twiddle_bits,
            root_half=int(twiddle.quantise(0.5**0.5)),
            spectrum_shift=spectrum_shift(front),
            power_half=(front.rounding == Rounding.NEAREST) << spectrum_shift(front) >> 1,
            twiddle_half=(front.fft_rounding == Rounding.NEAREST) << front.twiddle_bits - 1,
            window=Q(16, front.window_bits).quantise(np.hamming(front.window)) * (-1) ** np.arange(front.window),
            twiddles=twiddle.quantise(powers.view(np.float64).ravel()),
        )


@kernel(inline=True)
def word_of_sample(d: SpectrumPlan, n: Index) -> Index:
    return 2 * n if 2 * n < d.fft_size else 2 * n - d.fft_size + 1


@kernel(inline=True)
def sample(d: SpectrumPlan, in_line: In[i16], in_slot: In[i32]) -> i32:
    if d.in_place:
        return in_slot[0]
    return in_line[0]


@kernel("window")
def emphasise(d: SpectrumPlan, samples: In[i16], work: Out[i32]) -> i32:
    """Pre-emphasise a frame into the FFT's slots, exactly. samples[0] is the sample before the frame.

    The frame follows it, or if it is `in_place` is in the slots already. Return the left shift that fills 31 bits
    with the larger of the even and the odd samples' summed magnitudes, and leave the frame's sum after the slots.
    """
    half, middle = d.fft_size >> 1, d.window_length >> 1
    # A rough offset keeps a microphone's DC out of the bound; the exact mean goes later.
    centre = sample(d, samples[1 if d.in_place else middle + 1 :], work[word_of_sample(d, middle) :])
    offset = ((1 << PREEMPHASIS_FRACTION) - d.preemphasis) * centre
    even: i32 = 0
    odd: i32 = 0
    even_below: i32 = 0
    odd_below: i32 = 0
    previous, weight = samples[0], held(d.preemphasis)
    x = cursor(samples[1:])
    for part in unrolled(2 if d.window_length > half else 1):
        left, slots = d.window_length - part * half, cursor(work[part:])
        for _ in unrolled_by(4, (left if left < half else half) >> 1):
            first = sample(d, x, slots)
            y = in_turn((first << PREEMPHASIS_FRACTION) - mac(offset, previous, weight))
            slots[0] = signal("emphasised", y)
            even, even_below = in_turn(even + y), add_if_negative(even_below, y)
            previous = sample(d, x[1:], slots[2:])
            y = in_turn((previous << PREEMPHASIS_FRACTION) - mac(offset, first, weight))
            slots[2] = signal("emphasised", y)
            odd, odd_below = in_turn(odd + y), add_if_negative(odd_below, y)
            x, slots = x[0 if d.in_place else 2 :], slots[4:]
    work[d.fft_size] = even + odd
    magnitudes = maximum(even - even_below - even_below, odd - odd_below - odd_below)
    bound = magnitudes + (magnitude(even + odd) >> 1) + (d.window_length >> 1)
    return 31 - bit_length(bound + (bound >> HEADROOM_SHIFT))


@kernel("window", inline=True)
def windowed(d: SpectrumPlan, x: In[i32], w: In[i16], n: Index, ahead: Index, gain: i32, bias: i32) -> i32:
    """Return sample n + ahead, scaled, less the mean, and windowed. x and w are at sample n. Padding is never read."""
    if n + ahead >= d.window_length:
        return 0
    scaled = mac(bias, x[word_of_sample(d, ahead)], gain) >> d.input_shift
    return signal("windowed", twiddled(scaled, w[ahead], d.window_half) >> d.window_fraction)


@kernel(inline=True)
def untwiddle(d: SpectrumPlan, product: i32) -> i32:
    return signal("twiddle product", product) >> d.twiddle_fraction


@kernel(inline=True)
def twiddled(x: i32, w: i32, half: Index) -> i32:
    """Return x w, with the half that a later shift needs to round, if it does."""
    if half > 0:
        return mac(half, x, w)
    return x * w


@kernel(inline=True)
def real_butterfly(
    d: SpectrumPlan, x: Out[i32], step: Index, x0: i32, x1: i32, x2: i32, x3: i32, x4: i32, x5: i32, x6: i32, x7: i32
) -> None:
    """Split eight evenly spaced real values into one real slot and three complex ones."""
    s0, s2, d0, d2 = x0 + x4, x2 + x6, x0 - x4, x2 - x6
    s1, s3, d1, d3 = x1 + x5, x3 + x7, x1 - x5, x3 - x7
    x[0], x[1] = s0 + s2, s1 + s3
    x[step], x[step + 1] = s0 - s2, s1 - s3
    re = untwiddle(d, twiddled(d1 - d3, d.root_half, d.twiddle_half))
    im = untwiddle(d, twiddled(d1 + d3, d.root_half, d.twiddle_half))
    x[2 * step], x[2 * step + 1] = d0 + re, d2 + im
    x[3 * step], x[3 * step + 1] = d0 - re, d2 - im


@kernel("fft")
def first_stage(d: SpectrumPlan, work: Out[i32], exponent: i32) -> None:
    """Scale, centre and window the frame on its way into the FFT."""
    gain = held(1 << exponent)
    mean = (((work[d.fft_size] * gain) >> 16) * d.mean_reciprocal) >> d.mean_shift
    bias = (1 << (d.input_shift - 1)) - mean
    span, x, w = d.fft_size // (2 * d.first_radix), work, cursor(d.window[0:])
    for n in range(span):
        x0, x1 = windowed(d, x, w, n, 0, gain, bias), windowed(d, x, w, n, span, gain, bias)
        x2, x3 = windowed(d, x, w, n, 2 * span, gain, bias), windowed(d, x, w, n, 3 * span, gain, bias)
        if d.first_radix == 4:
            x4, x5 = windowed(d, x, w, n, 4 * span, gain, bias), windowed(d, x, w, n, 5 * span, gain, bias)
            x6, x7 = windowed(d, x, w, n, 6 * span, gain, bias), windowed(d, x, w, n, 7 * span, gain, bias)
            real_butterfly(d, x, 2 * span, x0, x1, x2, x3, x4, x5, x6, x7)
        else:
            x[0], x[1] = x0 + x2, x1 + x3
            x[2 * span], x[2 * span + 1] = x0 - x2, x1 - x3
        x, w = cursor(x[2:]), cursor(w[1:])


@kernel("power", inline=True)
def power(d: SpectrumPlan, re: i32, im: i32) -> i32:
    """Return |bin|^2 as an unsigned word. The rounding's half is already in re and im."""
    x, y = signal("spectrum", re >> d.spectrum_shift), signal("spectrum", im >> d.spectrum_shift)
    return wrapping_mac(wrapping_mac(0, x, x), y, y)


@kernel(inline=True)
def butterfly(d: SpectrumPlan, x: Out[i32], step: Index, w: In[fast16], last: Index) -> None:
    """Radix 4 on slots a, b, c, e: a + w^2 c +- (w b + w^3 e) and a - w^2 c +- i (w b - w^3 e)."""
    b, c, e = x[step:], x[2 * step :], x[3 * step :]
    half = d.twiddle_half
    b_re, b_im = twiddled(b[0], w[0], half) - b[1] * w[1], twiddled(b[0], w[1], half) + b[1] * w[0]
    b_re, b_im = in_turn(b_re), in_turn(b_im)
    e_re, e_im = e[0] * w[4] - e[1] * w[5], e[0] * w[5] + e[1] * w[4]
    sum_re, gap_re, sum_im, gap_im = b_re + e_re, b_re - e_re, b_im + e_im, b_im - e_im
    sum_re, gap_re, sum_im, gap_im = in_turn(sum_re), in_turn(gap_re), in_turn(sum_im), in_turn(gap_im)
    c_half = half + (d.power_half << d.twiddle_fraction if last else 0)
    c_re, c_im = twiddled(c[0], w[2], c_half) - c[1] * w[3], twiddled(c[0], w[3], c_half) + c[1] * w[2]
    c_re, c_im = untwiddle(d, in_turn(c_re)), untwiddle(d, in_turn(c_im))
    sum_re, gap_re = untwiddle(d, sum_re), untwiddle(d, gap_re)
    sum_im, gap_im = untwiddle(d, sum_im), untwiddle(d, gap_im)
    plus_re, plus_im = x[0] + c_re, x[1] + c_im
    if last:
        # A power has no sign, so c - a will do for a - c, and then c brings the rounding half to all four.
        minus_re, minus_im = c_re - x[0], c_im - x[1]
        x[0], b[0] = power(d, plus_re + sum_re, plus_im + sum_im), power(d, plus_re - sum_re, plus_im - sum_im)
        c[0], e[0] = power(d, minus_re + gap_im, minus_im - gap_re), power(d, minus_re - gap_im, minus_im + gap_re)
    else:
        minus_re, minus_im = x[0] - c_re, x[1] - c_im
        x[0], x[1] = signal("fft", plus_re + sum_re), signal("fft", plus_im + sum_im)
        b[0], b[1] = signal("fft", plus_re - sum_re), signal("fft", plus_im - sum_im)
        c[0], c[1] = signal("fft", minus_re - gap_im), signal("fft", minus_im + gap_re)
        e[0], e[1] = signal("fft", minus_re + gap_im), signal("fft", minus_im - gap_re)


@kernel(inline=True)
def split_real_block(d: SpectrumPlan, work: Out[i32], step: Index) -> None:
    x = work
    for _ in range(step >> 1):
        b, c, e = x[step:], x[2 * step :], x[3 * step :]
        real_butterfly(d, x, step, x[0], b[0], c[0], e[0], x[1], b[1], c[1], e[1])
        x = cursor(x[2:])


@kernel("fft")
def middle_stages(d: SpectrumPlan, work: Out[i32]) -> None:
    """Split every block in four, until blocks have four slots. A butterfly's slots lie `step` words apart."""
    for stage in unrolled(d.middle_stages):
        step = 8 << (2 * (d.middle_stages - 1 - stage))
        split_real_block(d, work, step)
        x = work[4 * step :]
        for block in range(1, d.first_radix << (2 * stage)):
            w = cursor(d.twiddles[6 * (block - 1) :])
            for _ in unrolled_by(2, step >> 1):
                butterfly(d, x, step, w, 0)
                x = cursor(x[2:])
            x = x[3 * step :]


@kernel("fft")
def last_stage(d: SpectrumPlan, work: Out[i32]) -> None:
    """Leave each bin's power in the first word of its slot. Slot 0, DC and Nyquist, is in no filter, and is zeroed."""
    split_real_block(d, work, 2)
    work[0] = 0
    for n in range(2, 8, 2):
        work[n] = power(d, work[n] + d.power_half, work[n + 1] + d.power_half)
    x, w = work[8:], d.twiddles[0:]
    for _ in unrolled_by(3, 1, d.fft_size >> 3):
        butterfly(d, x, 2, w, 1)
        x, w = cursor(x[8:]), cursor(w[6:])


@kernel(inline=True)
def power_spectrum(d: SpectrumPlan, samples: In[i16], work: Out[i32]) -> i32:
    """Fill `work`, of fft_size + 1 words, and return e: powers are 2^e times their value in squared sample steps."""
    exponent = emphasise(d, samples, work)
    first_stage(d, work, exponent)
    middle_stages(d, work)
    last_stage(d, work)
    return 2 * (exponent + (PREEMPHASIS_FRACTION - d.input_shift - d.spectrum_shift))


@kernel(inline=True)
def place_frame(d: SpectrumPlan, samples: In[i16], work: Out[i32]) -> None:
    """Do for a frame that lies in one array what the device does as samples arrive."""
    if d.in_place:
        for n in range(d.window_length):
            work[word_of_sample(d, n)] = samples[n + 1]

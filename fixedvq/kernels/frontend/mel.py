"""From a power spectrum to the log of each triangular mel filter's power.

A segment is the bins between two centres, where one filter falls and the next rises. The falling weights lie on a
line, last + step * (bins to the segment's end), so with total = sum(p) and ramp = sum(p * bins to the end):

    falling = last * total + step * ramp
    rising  = total * 2^mel_fraction - falling

ramp is the sum of total's earlier values, so no bin needs a product. The results need up to 47 bits. Each sum is
therefore kept in two words: `whole` is exact modulo 2^32, and `high` is the same sum over the powers' top 16 bits.
The packed FFT's powers sum to under 2^30, so there one word is enough, with each product floored as it is added.

The long FFT's bins span too many bits for either. Each segment's bins are shifted to fit a word, so a sum there is a
word and an exponent, and each bin has its own weight.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from fixedvq.compiler.language import (
    In,
    Index,
    Out,
    Plan,
    Variant,
    cursor,
    i16,
    i32,
    kernel,
    lanes,
    row,
    scratch,
    signal,
    u16,
    unrolled,
)
from fixedvq.design import Design
from fixedvq.design.bounds import mel_fraction
from fixedvq.design.formats import LOG_MEL, Rounding
from fixedvq.kernels.elementary import LogPlan, log2_q15
from fixedvq.kernels.frontend.fft import block_turns, coefficients
from fixedvq.kernels.frontend.spectrum import SpectrumPlan, place_frame, transform_frame
from fixedvq.kernels.pairs import add_dot, add_scaled
from fixedvq.kernels.primitives import (
    barrier,
    bit_length,
    high_half,
    magnitude,
    maximum,
    minimum,
    rescale,
    word_at,
    wrapping_add,
    wrapping_mac,
    wrapping_multiply,
    wrapping_subtract,
)


def _falling_line(ideal: NDArray[np.float64], width: float, one: int) -> tuple[int, int]:
    """The last bin's weight and the step between bins that fit best, keeping every weight between 0 and `one`."""
    if not len(ideal):
        return 0, 0
    ideal, steps = one * ideal[::-1], np.arange(len(ideal))
    slope = min(int(one / width), one // max(1, len(ideal) - 1))
    lines = [(round((ideal - each * steps).mean()), each) for each in (slope, slope + 1) if each * steps[-1] <= one]
    lines = [(int(np.clip(base, 0, one - each * steps[-1])), each) for base, each in lines]
    return min(lines, key=lambda line: np.square(line[0] + line[1] * steps - ideal).sum())


@dataclass(frozen=True, eq=False)
class MelPlan(Plan):
    spectrum: SpectrumPlan
    log: LogPlan
    filters: Index
    mel_fraction: Index  # bits of a weight
    sum_words: Variant  # in a filter's power
    sum_fraction: Index  # bits of a filter's power
    floor_log2: Index  # of the power, in squared sample steps, whose log is zero
    bin_bits: Index  # long: magnitude bits of a segment's largest bin, once it is shifted
    log_dropped: Index  # low bits of a UQ6.10 log that stay zero
    log_rounding: Index
    bin_offsets: In[u16]  # of each bin in the work array, in bytes; offset 0 pads a segment to whole pairs
    mel_segments: In[u16]  # for each segment: its pairs of bins, its last falling weight, and the step; long: its bins
    bin_weights: In[i16]  # long: each bin's falling weight, Q15

    @property
    def band_words(self) -> NDArray[np.intp]:
        """Where each bin of the band lies in the work array, from low to high."""
        return np.array([offset // 4 for offset in self.bin_offsets[:] if offset], np.intp)

    @staticmethod
    @lru_cache
    def of(design: Design) -> MelPlan:
        front, fraction = design.frontend, 15 if design.frontend.long else mel_fraction(design.frontend)
        bin_in_slot = np.round(np.abs(block_turns(front)[1] - 0.5) * front.points)  # the window mirrors the spectrum
        slot_of_bin = np.zeros(front.points // 2 + 1, int)
        slot_of_bin[bin_in_slot.astype(int)] = np.arange(len(bin_in_slot))
        firsts = np.minimum(np.floor(front.edges).astype(int) + 1, front.points // 2)
        segments: list[tuple[int, ...]] = []
        listed, weights = [], []
        for (first, stop), (low, high) in zip(pairwise(firsts), pairwise(front.edges), strict=True):
            axis = front.filter_axis(np.array([low, high, *range(first, stop)]))
            falling = (axis[1] - axis[2:]) / (axis[1] - axis[0])
            if front.long:
                segments.append((stop - first,))
                weights += [*falling]
            else:
                segments.append(((stop - first + 1) // 2, *_falling_line(falling, high - low, 2**fraction)))
                listed += [0] * ((stop - first) % 2)
            listed += range(first, stop)
        spectrum, lines = SpectrumPlan.of(design), np.array(segments)
        if front.packed:
            lines[:, 1:], fraction = np.minimum(lines[:, 1:] << 15 - fraction, 32767), 15
        return MelPlan(
            spectrum=spectrum,
            log=LogPlan.of(design),
            filters=front.filters,
            mel_fraction=fraction,
            sum_words=1 if front.packed else 2,
            sum_fraction=fraction if front.fft == "wide" else -1,
            floor_log2=design.mel_floor_log2,
            bin_bits=(30 - int(np.diff(firsts).max()).bit_length()) // 2,
            log_rounding=front.rounding == Rounding.NEAREST,
            log_dropped=LOG_MEL.bits - front.log_bits,
            bin_offsets=4 * spectrum.fft.slot_words * slot_of_bin[listed],
            mel_segments=lines.ravel(),
            bin_weights=coefficients(np.array(weights), 15),
        )


@kernel(inline=True)
def log2_of_sum(d: MelPlan, words: In[i32], offset_q15: i32) -> i32:
    """Return the offset plus log2 of a sum, in Q15. A sum of 2^31 or more loses its low 16 bits first."""
    if d.spectrum.fft.packed:
        return log2_q15(d.log, words[0]) + offset_q15
    if d.spectrum.fft.long_words:
        return log2_q15(d.log, words[0]) + (words[1] << 15) + offset_q15
    high, whole = words[0], words[1]
    top = high + (wrapping_subtract(whole, wrapping_multiply(high, 1 << 16)) >> 16)  # sum >> 16, exactly
    large = top >= 1 << 15
    return log2_q15(d.log, top if large else whole) + (offset_q15 + (16 << 15) if large else offset_q15)


@kernel("mel", native="FVQ_WIDE_THUMB1")
def mel_sums(d: MelPlan, powers: In[i32], bin_offsets: In[u16], segments: In[u16], sums: Out[i32]) -> None:
    """Write (high, whole) of each filter's power, then of the band's. The first such pair is of no filter."""
    rising_high: i32 = 0
    rising_whole: i32 = 0
    band_high: i32 = 0
    band_whole: i32 = 0
    offsets, line, out = bin_offsets, segments, sums
    for _segment in range(d.filters + 1):
        high: i32 = 0
        whole: i32 = 0
        ramp_high: i32 = 0
        ramp_whole: i32 = 0
        pairs = Index(line[0])
        for _ in range(pairs):
            for k in unrolled(2):
                power = word_at(powers, Index(offsets[k]))
                ramp_high, ramp_whole = ramp_high + high, wrapping_add(ramp_whole, whole)
                barrier(ramp_high, ramp_whole)
                whole, high = wrapping_add(whole, power), high + high_half(power)
                barrier(high, whole)
            offsets = cursor(offsets[2:])
        band_high += high
        band_whole = wrapping_add(band_whole, whole)
        falling_high = line[1] * high + line[2] * ramp_high
        falling_whole = wrapping_mac(wrapping_multiply(line[1], whole), line[2], ramp_whole)
        out[0], out[1] = rising_high + falling_high, wrapping_add(rising_whole, falling_whole)
        rising_high = (high << d.mel_fraction) - falling_high
        rising_whole = wrapping_subtract(wrapping_multiply(whole, 1 << d.mel_fraction), falling_whole)
        line, out = cursor(line[3:]), out[2:]
    out[0], out[1] = band_high, band_whole


@kernel("mel")
def packed_mel_sums(d: MelPlan, bins: In[i32], sums: Out[i32]) -> None:
    """Write half of each filter's power, then of the band's. The first word is of no filter. Weights are Q15."""
    rising: i32 = 0
    band: i32 = 0
    offsets, line, out = d.bin_offsets, d.mel_segments, sums
    for _segment in range(d.filters + 1):
        total: i32 = 0
        falling: i32 = 0
        pairs, step = Index(line[0]), line[2]
        for _ in range(pairs):
            second = Index(offsets[1])
            barrier(second, second)  # in this order the four loads are in a row, and overlap
            y, x = word_at(bins, second), word_at(bins, Index(offsets[0]))
            barrier(x, y)
            falling, total = add_scaled(falling, total, step), add_dot(total, x, x)
            falling, total = add_scaled(falling, total, step), add_dot(total, y, y)
            offsets = cursor(offsets[2:])
        falling = add_scaled(falling, total, line[1])
        out[0], rising, band = rising + falling, (total >> 1) - falling, band + (total >> 1)
        line, out = line[3:], out[1:]
    out[0] = band


@kernel(inline=True)
def add_shifted(sum_and_exponent: Out[i32], x: i32, exponent: i32) -> None:
    """Add x 2^exponent to a sum, which takes the larger of the two exponents."""
    was = sum_and_exponent[1]
    now = maximum(was, exponent)
    sum_and_exponent[0] = (sum_and_exponent[0] >> minimum(now - was, 31)) + (x >> minimum(now - exponent, 31))
    sum_and_exponent[1] = now


@kernel("mel")
def long_mel_sums(d: MelPlan, bins: In[i32], sums: Out[i32]) -> None:
    """Write half of each filter's power, then of the band's, as (sum, exponent). The first pair is of no filter."""
    band = scratch(i32, 2)
    band[0], band[1], sums[0], sums[1] = 0, 0, 0, 0
    offsets, weights, out = d.bin_offsets, d.bin_weights, sums
    for segment in range(d.filters + 1):
        count = Index(d.mel_segments[segment])
        peak: i32 = 0
        for k in range(count):
            peak |= magnitude(word_at(bins, Index(offsets[k]))) | magnitude(word_at(bins[1:], Index(offsets[k])))
        shift = maximum(bit_length(peak) - d.bin_bits, 0)
        half = (1 << shift) >> 1
        total: i32 = 0
        falling: i32 = 0
        for k in range(count):
            re = (word_at(bins, Index(offsets[k])) + half) >> shift
            im = (word_at(bins[1:], Index(offsets[k])) + half) >> shift
            power = re * re + im * im
            falling, total = add_scaled(falling, power, weights[k]), total + power
        add_shifted(out, falling, 2 * shift)
        add_shifted(band, total >> 8, 2 * shift + 7)  # with room for every segment
        offsets, weights, out = offsets[count:], weights[count:], out[2:]
        out[0], out[1] = (total >> 1) - falling, 2 * shift
    out[0], out[1] = band[0], band[1]


@kernel("log")
def log_mel(d: MelPlan, work: In[i32], exponent: i32, logs: Out[u16]) -> None:
    """Write each filter's log2(power / floor), and then the level, which is that of the whole band. All are UQ6.10.

    The powers in `work` are 2^exponent times their value in squared sample steps. The floor is 2^floor_log2.
    """
    sums = scratch(i32, d.sum_words * (d.filters + 2))
    if d.spectrum.fft.packed:
        packed_mel_sums(d, work, sums)
    elif d.spectrum.fft.long_words:
        long_mel_sums(d, work, sums)
    else:
        mel_sums(d, work, d.bin_offsets, d.mel_segments, sums)
    offset_q15 = (-d.floor_log2 - d.sum_fraction - exponent) << 15
    words, out = sums, logs
    for _ in range(d.filters + 1):
        words = words[d.sum_words :]
        rounded = rescale(log2_of_sum(d, words, offset_q15), 5 + d.log_dropped, d.log_rounding)
        out[0] = signal("log mel", maximum(rounded, 0) << d.log_dropped)
        words, out = cursor(words), cursor(out[1:])
    if d.sum_fraction > 0:
        logs[d.filters] += d.mel_fraction << 10  # the band's sum has no weights, and so no fraction


@kernel("window")
def analyse_frames(d: MelPlan, samples: In[i16], hop: Index, frames: Index, out: Out[u16]) -> None:
    """Each frame is window_length + 1 samples, the first of them before it, and gives filters + 1 logs."""
    for t in lanes(frames, 8):
        frame = row(samples, t, hop, d.spectrum.window_length + 1)
        work, logs = scratch(i32, d.spectrum.fft.work_words), scratch(u16, d.filters + 1)
        place_frame(d.spectrum, frame, work)
        log_mel(d, work, transform_frame(d.spectrum, frame, work), logs)
        for i in range(d.filters + 1):
            out[t * (d.filters + 1) + i] = logs[i]

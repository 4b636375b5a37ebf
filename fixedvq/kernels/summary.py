"""A summary: the means of a window, or of a whole enrolment, in the form that the decision reads.

Its first ten words are inputs of the networks, in Q8. A size is log2(1/64 + a squared length).
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache

from fixedvq.compiler.language import In, Index, Out, Plan, i16, i32, kernel, u16
from fixedvq.design import Design
from fixedvq.kernels.elementary import LogPlan, log2_q15
from fixedvq.kernels.primitives import absolute, maximum, minimum
from fixedvq.kernels.window import (
    BLOCK_COST,
    BLOCK_ENERGY,
    BLOCK_FLUX,
    BLOCK_FRAMES,
    BLOCK_SPREAD,
    WindowPlan,
    window_sum,
)

LENGTH = 0  # log2 of the frames
VARIANCE = 1  # the size of a frame's distance from the mean cepstra
CEPSTRA_SIZE = 2  # the size of the mean cepstra
RESIDUAL_SIZE = 3  # the size of the mean residual
EVENNESS = 4  # log2 of the sum of the roots: highest where all components are visited alike
COST = 5  # the background's mean cost, in units of 4 nats
SPREAD = 6  # octaves by which the level is above the loudest filter: low for a tone, high for flat noise
FLUX = 7  # octaves that the level moves from frame to frame
VISITED = 8  # the share of the background's components that were visited
REPETITION = 9  # the least miss of any lag over the mean miss: low for a loop
FRAMES = 10  # scored frames
ENERGY = 11  # the mean squared length of a frame's cepstra, Q12
MEAN_ENERGY = 12  # the squared length of the mean cepstra, Q12; in an enrolment, the mean of that over its segments
VECTORS = 13  # Q12: the mean cepstra, the mean residual, and the square root of each component's share of the frames


@dataclass(frozen=True, eq=False)
class SummaryPlan(Plan):
    window: WindowPlan
    log: LogPlan
    statics: Index
    background_components: Index
    first_root: Index  # the place of the roots in a summary
    summary_words: Index

    @staticmethod
    @lru_cache
    def of(design: Design) -> SummaryPlan:
        window, statics = WindowPlan.of(design), design.features.statics
        return SummaryPlan(
            window=window,
            log=window.mixture.log,
            statics=statics,
            background_components=design.background.components,
            first_root=VECTORS + 2 * statics,
            summary_words=VECTORS + window.vector_words,
        )


@kernel("summary", counts_as=("div",))
def mean_of(total: i32, count: i32) -> i32:
    """Divide toward zero, up to 32767, by a count under 2^16. It keeps the C library's division out of a verifier."""
    left = absolute(total)
    mean: i32 = 0
    for step in range(14, -1, -1):
        if count > 0 and left >= count << step:
            left -= count << step
            mean += 1 << step
    return -mean if total < 0 else mean


@kernel(counts_as=("sqrt",))
def root_q12(x_q24: i32) -> i32:
    """Return the floor of the square root of 0 <= x < 4."""
    root: i32 = 0
    for step in range(12, -1, -1):
        trial = root + (1 << step)
        root = trial if trial * trial <= x_q24 else root
    return root


@kernel("summary")
def log2_q8(d: SummaryPlan, x: i32) -> i32:
    return log2_q15(d.log, x) >> 7


@kernel("summary")
def size_q8(d: SummaryPlan, squared_q12: i32) -> i32:
    return log2_q8(d, maximum(squared_q12, 0) + 64) - (12 << 8)


@kernel("summary")
def dot_q12(a: In[i32], b: In[i32], count: Index) -> i32:
    """Return the dot product of two Q12 vectors of 16 bits. Each factor is floored to Q8, and each product to Q14."""
    total_q14: i32 = 0
    for i in range(count):
        total_q14 += ((a[i] >> 4) * (b[i] >> 4)) >> 2
    return total_q14 >> 2


@kernel("summary")
def derive_inputs(d: SummaryPlan, summary: Out[i32]) -> i32:
    """Fill the words up to EVENNESS from those after FRAMES, and return the squared length of the mean cepstra."""
    cepstra, residual = summary[VECTORS:], summary[VECTORS + d.statics :]
    mean_energy = dot_q12(cepstra, cepstra, d.statics)
    roots: i32 = 0
    for m in range(d.background_components):
        roots += summary[d.first_root + m]
    summary[LENGTH] = log2_q8(d, summary[FRAMES])
    summary[VARIANCE] = size_q8(d, summary[ENERGY] - mean_energy)
    summary[CEPSTRA_SIZE] = size_q8(d, mean_energy)
    summary[RESIDUAL_SIZE] = size_q8(d, dot_q12(residual, residual, d.statics))
    summary[EVENNESS] = size_q8(d, roots)
    return mean_energy


@kernel("summary")
def summarise(d: SummaryPlan, sums: In[i32], vectors: In[i16], misses: In[u16], summary: Out[i32]) -> None:
    window = d.window
    frames = window_sum(window, sums, BLOCK_FRAMES)
    visited: i32 = 0
    for i in range(window.vector_words):
        total: i32 = 0
        for block in range(window.blocks):
            total += vectors[block * window.vector_words + i]
        if i < 2 * d.statics:
            summary[VECTORS + i] = mean_of(total << (8 + window.vector_shift), frames)
        else:
            summary[VECTORS + i] = root_q12(mean_of(total << 14, frames) << 10)
            visited += minimum(total, 1)
    lags = window.last_lag - window.first_lag + 1
    least, all_misses = misses[0], misses[0]
    for lag in range(1, lags):
        least = minimum(least, misses[lag])
        all_misses += misses[lag]
    summary[COST] = mean_of(window_sum(window, sums, BLOCK_COST), frames)
    summary[SPREAD] = mean_of(window_sum(window, sums, BLOCK_SPREAD), frames) >> 2
    summary[FLUX] = mean_of(window_sum(window, sums, BLOCK_FLUX), frames) >> 2
    summary[VISITED] = mean_of(visited << 8, d.background_components)
    summary[REPETITION] = mean_of(least << 8, mean_of(all_misses, lags))
    summary[FRAMES] = frames
    summary[ENERGY] = mean_of(window_sum(window, sums, BLOCK_ENERGY), frames) << 7
    mean_energy = derive_inputs(d, summary)
    summary[MEAN_ENERGY] = mean_energy

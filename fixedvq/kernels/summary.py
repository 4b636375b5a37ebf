"""A summary: the means of a window, or of a whole enrolment, in the form that the decision reads.

Its first nine words are inputs of the networks, in Q8. A size is log2(1/64 + a squared length).
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache

from fixedvq.compiler.language import In, Index, Out, Plan, i32, kernel, u16
from fixedvq.design import Design
from fixedvq.kernels.elementary import LogPlan
from fixedvq.kernels.moments import MomentPlan, entry_q10, fit_gaussian, log2_q8, mean_of, pool
from fixedvq.kernels.primitives import maximum, minimum
from fixedvq.kernels.recent import BLOCK_COST, BLOCK_FLUX, BLOCK_FRAMES, BLOCK_SPREAD, RecentPlan, recent_sum

LENGTH = 0  # log2 of the frames
VARIANCE = 1  # the size of a frame's distance from the mean cepstra
CEPSTRA_SIZE = 2  # the size of the mean cepstra
ENTROPY = 3  # a sixteenth of the volume: low where the sound varies in few ways
COST = 4  # the background's mean cost, in units of 4 nats
SPREAD = 5  # octaves by which the level is above the loudest filter: low for a tone, high for flat noise
FLUX = 6  # octaves that the level moves from frame to frame
VISITED = 7  # the share of the background's components that were the likeliest for some frame
REPETITION = 8  # the least miss of any lag over the mean miss: low for a loop
FRAMES = 9  # scored frames
MEAN_ENERGY = 10  # the squared length of the mean cepstra, Q12; in an enrolment, the mean of that over its segments
VOLUME = 11  # log2 of the covariance's determinant, Q8
GAUSSIAN = 12  # as kernels/moments.py lays it out


@dataclass(frozen=True, eq=False)
class SummaryPlan(Plan):
    recent: RecentPlan
    moments: MomentPlan
    log: LogPlan
    statics: Index
    background_components: Index
    summary_words: Index

    @staticmethod
    @lru_cache
    def of(design: Design) -> SummaryPlan:
        recent = RecentPlan.of(design)
        return SummaryPlan(
            recent=recent,
            moments=recent.moments,
            log=recent.moments.log,
            statics=design.features.statics,
            background_components=design.background.components,
            summary_words=GAUSSIAN + recent.moments.gaussian_words,
        )


@kernel("summary")
def size_q8(d: SummaryPlan, squared_q12: i32) -> i32:
    return log2_q8(d.log, maximum(squared_q12, 0) + 64) - (12 << 8)


@kernel("summary")
def derive_inputs(d: SummaryPlan, summary: Out[i32]) -> i32:
    """Fill the words that follow from the frames and the Gaussian, and return the squared length of its mean."""
    gaussian, place = summary[GAUSSIAN:], 0
    mean_energy: i32 = 0
    variance_q10: i32 = 0
    for i in range(d.statics):
        mean_q10 = entry_q10(gaussian, place)
        mean_energy += (mean_q10 * mean_q10) >> 8
        variance_q10 += entry_q10(gaussian, place + i + 1)
        place += i + 2
    pool(d.moments, gaussian, gaussian, summary[VOLUME:])
    summary[LENGTH] = log2_q8(d.log, summary[FRAMES])
    summary[VARIANCE] = size_q8(d, variance_q10 << 2)
    summary[CEPSTRA_SIZE] = size_q8(d, mean_energy)
    summary[ENTROPY] = summary[VOLUME] >> 4
    return mean_energy


@kernel("summary")
def summarise(d: SummaryPlan, sums: In[i32], misses: In[u16], summary: Out[i32]) -> None:
    recent = d.recent
    frames = recent_sum(recent, sums, BLOCK_FRAMES)
    lags = recent.last_lag - recent.first_lag + 1
    least, all_misses = misses[0], misses[0]
    for lag in range(1, lags):
        least = minimum(least, misses[lag])
        all_misses += misses[lag]
    summary[COST] = mean_of(recent_sum(recent, sums, BLOCK_COST), frames)
    summary[SPREAD] = mean_of(recent_sum(recent, sums, BLOCK_SPREAD), frames) >> 2
    summary[FLUX] = mean_of(recent_sum(recent, sums, BLOCK_FLUX), frames) >> 2
    summary[VISITED] = mean_of(sums[recent.first_visit] << 8, d.background_components)
    summary[REPETITION] = mean_of(least << 8, mean_of(all_misses, lags))
    summary[FRAMES] = frames
    fit_gaussian(d.moments, sums[recent.first_moment :], summary[GAUSSIAN:])
    mean_energy = derive_inputs(d, summary)
    summary[MEAN_ENERGY] = mean_energy

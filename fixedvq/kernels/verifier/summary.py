"""A summary: the means of a window, or of a whole enrolment, in the form that the decision reads.

The networks' inputs are in Q8. A size is log2(1/64 + a squared length).
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache

from fixedvq.compiler.language import Const, In, Index, Out, Plan, Record, i32, kernel, local, sized
from fixedvq.design import Design
from fixedvq.kernels.elementary import LogPlan
from fixedvq.kernels.primitives import maximum, minimum
from fixedvq.kernels.verifier.moments import Factor, MomentPlan, entry_q10, fit_gaussian, log2_q8, mean_of, pool
from fixedvq.kernels.verifier.recent import RecentPlan, RecentSpeech, ring_sum


@dataclass(frozen=True, eq=False)
class SummaryPlan(Plan):
    recent: RecentPlan
    moments: MomentPlan
    log: LogPlan
    statics: Index
    background_components: Index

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
        )


class Voice(Record):
    """What both networks read."""

    length: i32  # log2 of the frames
    variance: i32  # the size of a frame's distance from the mean cepstra
    cepstra_size: i32  # the size of the mean cepstra
    entropy: i32  # a sixteenth of the volume: low where the sound varies in few ways
    cost: i32  # the background's mean cost, in units of 4 nats


class Measures(Record):
    """Up to `frames`, these are the speech network's inputs."""

    voice: Voice
    spread: i32  # octaves by which the level is above the loudest filter: low for a tone, high for flat noise
    flux: i32  # octaves that the level moves from frame to frame
    visited: i32  # the share of the background's components that were the likeliest for some frame
    repetition: i32  # the least miss of any lag over the mean miss: low for a loop
    frames: i32  # that were scored
    mean_energy_q12: i32  # the squared length of the mean cepstra; in an enrolment, the mean of that over its segments
    volume_q8: i32  # log2 of the covariance's determinant


class Summary(Record):
    measures: Measures
    gaussian: Out[i32] = sized("gaussian_words")


@kernel("summary")
def size_q8(d: SummaryPlan, squared_q12: i32) -> i32:
    return log2_q8(d.log, maximum(squared_q12, 0) + 64) - (12 << 8)


@kernel("summary")
def measure_sums(d: SummaryPlan, recent: Const[RecentSpeech], measures: Measures) -> None:
    """Fill the measures that do not need the Gaussian."""
    sums, lags = recent.sums, d.recent.last_lag - d.recent.first_lag + 1
    frames = ring_sum(d.recent, sums.frames)
    least, all_misses = recent.misses[0], recent.misses[0]
    for lag in range(1, lags):
        least = minimum(least, recent.misses[lag])
        all_misses += recent.misses[lag]
    measures.voice.cost = mean_of(ring_sum(d.recent, sums.costs_q6), frames)
    measures.spread = mean_of(ring_sum(d.recent, sums.spreads), frames) >> 2
    measures.flux = mean_of(ring_sum(d.recent, sums.fluxes), frames) >> 2
    measures.visited = mean_of(sums.visited << 8, d.background_components)
    measures.repetition = mean_of(least << 8, mean_of(all_misses, lags))
    measures.frames = frames


@kernel("summary")
def measure_gaussian(d: SummaryPlan, gaussian: In[i32], volume_q8: i32, measures: Measures) -> i32:
    """Fill the measures that follow from the frames and the Gaussian, and return the squared length of its mean."""
    place = 0
    mean_energy_q12: i32 = 0
    variance_q10: i32 = 0
    for i in range(d.statics):
        mean = entry_q10(gaussian, place)
        mean_energy_q12 += (mean * mean) >> 8
        variance_q10 += entry_q10(gaussian, place + i + 1)
        place += i + 2
    measures.volume_q8 = volume_q8
    measures.voice.length = log2_q8(d.log, measures.frames)
    measures.voice.variance = size_q8(d, variance_q10 << 2)
    measures.voice.cepstra_size = size_q8(d, mean_energy_q12)
    measures.voice.entropy = volume_q8 >> 4
    return mean_energy_q12


@kernel("summary")
def finish_summary(d: SummaryPlan, summary: Summary) -> i32:
    """Do as `measure_gaussian` does, and find the volume for it."""
    factor = local(Factor, d)
    pool(d.moments, factor, summary.gaussian, summary.gaussian)
    return measure_gaussian(d, summary.gaussian, factor.volume_q8, summary.measures)


@kernel("summary")
def summarise(d: SummaryPlan, recent: Const[RecentSpeech], summary: Summary) -> None:
    measure_sums(d, recent, summary.measures)
    fit_gaussian(d.moments, recent.moments, summary.gaussian)
    mean_energy_q12 = finish_summary(d, summary)
    summary.measures.mean_energy_q12 = mean_energy_q12

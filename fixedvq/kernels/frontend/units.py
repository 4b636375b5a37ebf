"""Each filter's log power in the units of the design's `output`: nats or decibels, with any gain and floor."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from fixedvq.compiler.language import In, Index, Out, Plan, Variant, i16, i32, kernel, lanes, row, u16
from fixedvq.design import Design
from fixedvq.design.formats import LOG_MEL, Q
from fixedvq.kernels.primitives import NEAREST, maximum, rescale


def log_format(design: Design) -> Q:
    """It spans ±256 dB or ±64 nats."""
    return Q(16, 7 if design.output.decibels else 9)


@dataclass(frozen=True, eq=False)
class UnitsPlan(Plan):
    filters: Index
    log_mel_fraction: Index  # bits of a log in the output's units
    log_unit_q15: Index  # from a step of a UQ6.10 log to a step of that
    floored: Variant
    least_log: Index  # the floor, if `floored`
    log_offsets: In[i16]  # for each filter, what a UQ6.10 log of zero stands for

    @staticmethod
    @lru_cache
    def of(design: Design) -> UnitsPlan:
        front, output, word = design.frontend, design.output, log_format(design)
        per_octave = 10 * math.log10(2) if output.decibels else math.log(2)
        offsets = np.full(front.filters, design.mel_floor_log2 - 30.0 * output.unit_samples)
        if output.equal_area:
            offsets += np.log2(2 * front.points / front.sample_rate / (front.edges[2:] - front.edges[:-2]))
        return UnitsPlan(
            filters=front.filters,
            log_mel_fraction=word.fraction,
            log_unit_q15=round(per_octave * 2 ** (15 + word.fraction - LOG_MEL.fraction)),
            floored=output.floor is not None,
            least_log=int(word.quantise(per_octave * math.log2(output.floor or 1))),
            log_offsets=word.quantise(per_octave * offsets),
        )

    @property
    def span(self) -> tuple[int, int]:
        """The lowest and highest logs that can come out."""
        lowest = self.least_log if self.floored else int(np.min(self.log_offsets[:]))
        return lowest, max(lowest, int(np.max(self.log_offsets[:])) + 2 * self.log_unit_q15)


@kernel(inline=True)
def in_units(d: UnitsPlan, logs: In[u16], i: Index) -> i32:
    """Return one filter's log. The logs end with the frame's level, which is zero for digital silence."""
    value = rescale(logs[i] * d.log_unit_q15, 15, NEAREST) + d.log_offsets[i]
    if d.floored:
        return maximum(value, d.least_log) if logs[d.filters] > 0 else d.least_log
    return value


@kernel("log")
def logs_in_units(d: UnitsPlan, logs: In[u16], out: Out[i16]) -> None:
    for i in range(d.filters):
        out[i] = in_units(d, logs, i)


@kernel("log")
def frames_in_units(d: UnitsPlan, logs: In[u16], frames: Index, out: Out[i16]) -> None:
    for t in lanes(frames):
        frame = row(logs, t, d.filters + 1, d.filters + 1)
        for i in range(d.filters):
            out[t * d.filters + i] = in_units(d, frame, i)

"""The DCT from log powers (UQ6.10 octaves) to cepstra (Q7.8 nats), with any PCA folded into its table.

    c[k] = ln(2) sqrt(2 / filters) sum(logs[i] cos(pi k (i + 1/2) / filters)),  k from 1

The cosines are symmetric or antisymmetric about the middle filter, so odd orders need only the differences of mirrored
filters, and even orders only their sums. Each row over the sums adds up to zero, so the input's level changes nothing.
A middle filter is its own mirror, and has half the weight.

A design with an `output` takes the logs in its units, and may have c0 and a lifter. Its cepstra have as many fraction
bits as leave room for the largest.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from fixedvq.compiler.language import (
    In,
    Index,
    Out,
    Plan,
    Variant,
    i16,
    i32,
    kernel,
    lanes,
    row,
    scratch,
    signal,
    u16,
    unrolled,
    unrolled_by,
)
from fixedvq.design import Design
from fixedvq.design.formats import CEPSTRUM, LOG_MEL, Q, Rounding
from fixedvq.kernels.frontend.units import UnitsPlan, in_units
from fixedvq.kernels.pairs import add_dot, pair_at, pair_of_lows
from fixedvq.kernels.primitives import rescale, saturate, wrapping_mac

PACKED_SPAN = 30 << 10  # UQ6.10: after the packed FFT, no log lies further below the level


def _half_rows(design: Design) -> tuple[NDArray[np.float64], NDArray[np.intp]]:
    """The orthonormal DCT over the lower filters, with any lifter, and each row's order."""
    filters, output = design.frontend.filters, design.output
    orders, places = np.arange(1 - output.c0, design.features.cepstra + 1)[:, None], np.arange(0.5, filters / 2 + 0.1)
    rows = np.sqrt(np.where(orders, 2, 1) / filters) * np.cos(np.pi * orders * places / filters)
    if output.lifter:
        rows *= 1 + output.lifter / 2 * np.sin(np.pi * (orders + output.lifter_from) / output.lifter)
    rows[:, -1] /= 1 + filters % 2
    return rows, orders


@lru_cache
def _formats(design: Design) -> tuple[int, int, int]:
    """Fraction bits of the DCT's input, of its table, and of the cepstra."""
    if design.output.plain:
        return LOG_MEL.fraction, design.features.dct_bits, CEPSTRUM.fraction
    units, (rows, orders) = UnitsPlan.of(design), _half_rows(design)
    ends = np.multiply.outer(units.span, np.hstack([rows, rows * (-1) ** orders]))
    worst = max(ends.max(axis=0).sum(axis=1).max(), -ends.min(axis=0).sum(axis=1).min())
    # This much of a sum's fraction fits beside the largest sum in 30 bits, and beside the largest entry in 15.
    fits = 30 - math.frexp(worst)[1]
    table = min(fits, 15 - math.frexp(1.01 * np.abs(rows).max())[1], design.features.dct_bits)
    return units.log_mel_fraction, table, min(units.log_mel_fraction + fits - 15, CEPSTRUM.fraction)


@lru_cache
def cepstrum_format(design: Design) -> Q:
    return Q(16, _formats(design)[2])


def dct_table(design: Design, axes: NDArray[np.float64] | None = None) -> NDArray[np.int16]:
    """Rows over the differences, then the sums, of mirrored filters; from octaves to nats, unless there is an `output`.

    Without PCA `axes`, each row is zero over one of the two halves, and only the other is kept.
    """
    (rows, orders), plain, word = _half_rows(design), design.output.plain, Q(32, _formats(design)[1])
    rows *= np.log(2) if plain else 1
    over_gaps, over_sums = rows * (orders % 2), rows * (1 - orders % 2)
    if axes is not None:
        over_gaps, over_sums = axes @ over_gaps, axes @ over_sums

    def carried(half: NDArray[np.float64]) -> NDArray[np.int64]:
        """Rounding the running sum keeps each row's total, so that the input's level cannot leak in."""
        return np.diff(word.quantise(half.cumsum(axis=1)), axis=1, prepend=0)

    gaps, sums = word.quantise(over_gaps) if plain else carried(over_gaps), carried(over_sums)
    return (gaps + sums if axes is None else np.hstack([gaps, sums])).astype(np.int16)


def worst_sum(table: NDArray[np.int16], filters: int) -> int:
    """The largest magnitude that a row of a DCT table can give, for any log powers."""
    rows = table.astype(np.int64)
    odd_order = np.arange(1, len(rows) + 1)[:, None] % 2
    over_gaps, over_sums = (
        np.hsplit(rows, 2) if rows.shape[1] >= filters else (rows * odd_order, rows * (1 - odd_order))
    )
    weights = np.hstack([over_sums + over_gaps, over_sums - over_gaps])
    return int(max(np.maximum(sign * weights, 0).sum(axis=1).max() for sign in (1, -1))) * LOG_MEL.highest


@dataclass(frozen=True, eq=False)
class CepstrumPlan(Plan):
    units: UnitsPlan
    converts: Variant  # the logs are first put in the output's units
    with_c0: Variant
    cepstrum_fraction: Index  # bits
    filters: Index
    statics: Index  # cepstra, without their deltas
    dct_terms: Index  # in a row of the table
    dct_pairs: Variant  # the terms are taken two at a time, as 16-bit values
    dct_shift: Index  # from a row's total to a cepstrum
    feature_rounding: Index
    cepstra_saturate: Index  # this table can pass 16 bits
    dct: In[i16]  # statics rows of dct_terms: odd orders over differences of mirrored filters, even ones over sums

    @staticmethod
    def of(design: Design, table: NDArray[np.int16]) -> CepstrumPlan:
        (of_logs, of_table, of_cepstra), converts = _formats(design), not design.output.plain
        shift = of_logs + of_table - of_cepstra
        return CepstrumPlan(
            units=UnitsPlan.of(design),
            converts=converts,
            with_c0=design.output.c0,
            cepstrum_fraction=of_cepstra,
            filters=design.frontend.filters,
            statics=table.shape[0],
            dct_terms=table.shape[1],
            dct_pairs=design.frontend.packed and design.frontend.filters % 4 == 0 and not converts,
            dct_shift=shift,
            feature_rounding=design.features.rounding == Rounding.NEAREST,
            cepstra_saturate=converts or worst_sum(table, design.frontend.filters) >> shift >= CEPSTRUM.highest,
            dct=table.ravel(),
        )


@kernel(inline=True)
def project(d: CepstrumPlan, folded: In[i32], order: Index) -> i32:
    """Return one cepstrum. Partial sums may wrap, since the whole is known to fit."""
    weights = d.dct[order * d.dct_terms :]
    total: i32 = 0
    if d.dct_pairs:
        for i in unrolled(d.dct_terms >> 1):
            total = add_dot(total, pair_at(weights, 2 * i), folded[i])
    else:
        for i in unrolled(d.dct_terms):
            total = wrapping_mac(total, weights[i], folded[i])
    rounded = rescale(total, d.dct_shift, d.feature_rounding)
    if d.cepstra_saturate:
        return signal("cepstra", saturate(rounded, 16))
    return signal("cepstra", rounded)


@kernel(inline=True)
def dct_input(d: CepstrumPlan, logs: In[u16], i: Index) -> i32:
    if d.converts:
        return in_units(d.units, logs, i)
    return logs[i]


@kernel("dct")
def cepstrum(d: CepstrumPlan, logs: In[u16], cepstra: Out[i16]) -> None:
    """Write the cepstra of a frame's logs, which end with its level."""
    half, last = (d.filters + 1) >> (1 + d.dct_pairs), d.filters - 1
    folded = scratch(i32, 2 * ((d.filters + 1) >> (1 + d.dct_pairs)))
    if d.dct_pairs:
        centre = (logs[d.filters] << 1) - PACKED_SPAN  # each sum is within 16 bits of this, or a floor made all alike
        for i in unrolled_by(64, half):
            low, high, next_low, next_high = logs[2 * i], logs[last - 2 * i], logs[2 * i + 1], logs[last - 2 * i - 1]
            folded[i] = pair_of_lows(low - high, next_low - next_high)
            folded[half + i] = pair_of_lows(low + high - centre, next_low + next_high - centre)
    else:
        for i in unrolled_by(3, half):
            low, high = dct_input(d, logs, i), dct_input(d, logs, last - i)
            folded[i], folded[half + i] = low - high, low + high
    for parity in range(2):
        inputs = folded[parity * (2 * half - (d.dct_terms >> d.dct_pairs)) :]
        for order in range(parity ^ d.with_c0, d.statics, 2):
            cepstra[order] = project(d, inputs, order)


@kernel("dct")
def cepstra_of_frames(d: CepstrumPlan, logs: In[u16], frames: Index, out: Out[i16]) -> None:
    for t in lanes(frames):
        cepstra = scratch(i16, d.statics)
        cepstrum(d, row(logs, t, d.filters + 1, d.filters + 1), cepstra)
        for i in range(d.statics):
            out[t * d.statics + i] = cepstra[i]

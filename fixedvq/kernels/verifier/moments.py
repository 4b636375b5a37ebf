"""One Gaussian with a full covariance, of the cepstra in an attempt or an enrolment.

Comparing two of them needs no background. A smooth filter that both recordings share only moves their two means
alike, so it hardly changes their divergence and distance, as it does a score.

Both of these have a row for each cepstrum, and keep only a lower triangle:

    moments    a cepstrum's sum, and the sums of its products with the cepstra up to itself, padded to an even
               number. Each cepstrum is in quarters of the background's standard deviation. In a short window two
               rows share their words, and so their multiplies.
    Gaussian   a cepstrum's mean, and then its covariances, in Q5.10 and two to a word.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache
from itertools import chain, count

import numpy as np

from fixedvq.compiler.language import (
    Const,
    In,
    Index,
    Out,
    Plan,
    Record,
    cursor,
    i16,
    i32,
    kernel,
    scratch,
    sized,
    u16,
)
from fixedvq.design import Design
from fixedvq.kernels.elementary import LogPlan, log2_q15
from fixedvq.kernels.frontend.features import FeaturePlan, standardised_q9
from fixedvq.kernels.primitives import (
    NEAREST,
    absolute,
    clamp,
    divide,
    maximum,
    minimum,
    pair,
    rescale,
    saturate,
    wrapping_mac,
)

MOST_PAIRED_FRAMES = 127  # a product is at most 256, so the sum of this many fits half a word
RIDGE_Q24 = 1 << 20  # added to every variance, so that a second of speech gives a covariance that has an inverse


@cache
def _row_starts(statics: int) -> list[int]:
    """Row i of a Cholesky factor gains an entry with each column before i, and is last read for column i.

    So a row can start in the part of a longer one that is filled later. Each of the longest third gets such a partner.
    """
    starts: dict[int, int] = {}
    third = -(-statics // 3)
    partners = (row for longer in range(statics, statics - third, -1) for row in (longer, longer - third))
    for i in dict.fromkeys(chain(partners, range(statics, -1, -1))):
        clashes = (range(start - min(i, row + 1) + 1, start + min(row, i + 1)) for row, start in starts.items())
        taken = set(chain(*clashes))
        starts[i] = next(start for start in count() if start not in taken)
    return [starts[i] for i in range(statics + 1)]


@dataclass(frozen=True, eq=False)
class MomentPlan(Plan):
    features: FeaturePlan
    log: LogPlan
    statics: Index
    recent_frames: Index  # the sums are halved when they count this many, so that old speech fades
    paired_sums: Index
    row_groups: Index  # rows of sums
    moment_words: Index
    gaussian_words: Index
    factor_entries: Index  # that Cholesky's method needs at once
    row_starts: In[u16]  # where each row of the factor is kept

    @staticmethod
    def of(design: Design, recent_frames: int) -> MomentPlan:
        statics, paired = design.features.statics, recent_frames <= MOST_PAIRED_FRAMES
        starts = _row_starts(statics)
        return MomentPlan(
            features=FeaturePlan.of(design),
            log=LogPlan.of(design),
            statics=statics,
            recent_frames=recent_frames,
            paired_sums=paired,
            row_groups=len(range(0, statics, 1 + paired)),
            moment_words=sum(2 + (row | 1) for row in range(0, statics, 1 + paired)),
            gaussian_words=(statics * (statics + 3) // 2 + 1) // 2,
            factor_entries=max(start + i for i, start in enumerate(starts)),
            row_starts=np.array(starts),
        )


class Moments(Record):
    frames: i32
    rows: Out[i32] = sized("moment_words")


class Factor(Record):
    """The Cholesky factor of a pooled covariance, and what its columns so far give."""

    volume_q8: i32  # log2 of the determinant
    distance_q12: i32  # the squared Mahalanobis distance between the two means
    entries_q12: Out[i16] = sized("factor_entries")


@kernel("summary", counts_as=("div",))
def mean_of(total: i32, count: i32) -> i32:
    """Divide toward zero, up to 32767, by a count under 2^15. It keeps the C library's division out of a verifier.

    The quotient's bits enter the low end of the word as the remainder moves up. A count of zero gives zero.
    """
    divisor = count << 15
    both = minimum(absolute(total), divisor - 1)
    for _ in range(15):
        both <<= 1
        if both >= divisor:
            both -= divisor - 1
    return -(both & 32767) if total < 0 else both & 32767


@kernel(counts_as=("sqrt",))
def root_q12(x_q24: i32) -> i32:
    """Return the floor of the square root of 0 <= x < 64."""
    root: i32 = 0
    for step in range(14, -1, -1):
        trial = root + (1 << step)
        root = trial if trial * trial <= x_q24 else root
    return root


@kernel("summary")
def log2_q8(d: LogPlan, x: i32) -> i32:
    return log2_q15(d, x) >> 7


@kernel(counts_as=("load",), native="FVQ_LITTLE_ENDIAN")
def entry_q10(gaussian: In[i32], place: Index) -> i32:
    return i16(gaussian[place >> 1] >> ((place & 1) << 4))


@kernel(counts_as=("store",), native="FVQ_LITTLE_ENDIAN")
def put_entry(gaussian: Out[i32], place: Index, value_q10: i32) -> None:
    word = gaussian[place >> 1]
    gaussian[place >> 1] = pair(word, i16(value_q10)) if place & 1 else pair(value_q10, word >> 16)


@kernel("moments")
def in_quarters(d: MomentPlan, scaling: In[i16], cepstra: In[i16], z_q2: Out[i32]) -> None:
    """Write a frame's cepstra, from which no running mean has been subtracted, in quarters of a deviation."""
    centre_and_gain = scaling[0:]
    for i in range(d.statics):
        z_q2[i] = saturate(rescale(standardised_q9(d.features, centre_and_gain, cepstra[i:], 0), 7, NEAREST), 5)
        centre_and_gain = cursor(centre_and_gain[2:])


@kernel("moments")
def add_quarters(d: MomentPlan, moments: Moments, z_q2: Out[i32]) -> None:
    """`z_q2` has room for an even number of cepstra."""
    if moments.frames == d.recent_frames:
        moments.frames >>= 1
        for word in range(d.moment_words):
            # Clearing the lowest bit of the high sum keeps it from falling into the low one.
            odd = (moments.rows[word] + 32768) & 65536 if d.paired_sums else 0
            moments.rows[word] = (moments.rows[word] - odd) >> 1
    moments.frames += 1
    if d.statics & 1:
        z_q2[d.statics] = 0
    row = moments.rows
    for step in range((d.statics + d.paired_sums) >> d.paired_sums):
        i = step << d.paired_sums
        factor = z_q2[i] + (z_q2[i + 1] << 16) if d.paired_sums else z_q2[i]
        row[0] += factor << 2
        row, others = row[1:], z_q2[0:]
        for _ in range((i >> 1) + 1):
            first, second = row[0] + factor * others[0], row[1] + factor * others[1]
            row[0], row[1] = first, second
            row, others = cursor(row[2:]), cursor(others[2:])


@kernel("moments", inline=True)
def add_frame(d: MomentPlan, moments: Moments, scaling: In[i16], cepstra: In[i16]) -> None:
    z_q2 = scratch(i32, d.statics + (d.statics & 1))
    in_quarters(d, scaling, cepstra, z_q2)
    add_quarters(d, moments, z_q2)


@kernel(counts_as=("div",), inline=True)
def mean_q10(d: MomentPlan, total_q4: i32, frames: i32, reciprocal_q21: i32) -> i32:
    """Return `mean_of`. A paired sum is under 2^15, so the reciprocal of its frames gives that or one less."""
    if not d.paired_sums:
        return mean_of(total_q4 << 6, frames)
    size = absolute(total_q4)
    mean = (size * reciprocal_q21) >> 15
    mean += 1 if (size << 6) - mean * frames >= frames else 0
    return -mean if total_q4 < 0 else mean


@kernel("summary")
def fit_rows(d: MomentPlan, moments: Const[Moments], group: Index, gaussian: Out[i32]) -> None:
    """Write the Gaussian's rows for one row of sums, or for two that share their words. Groups are fitted in turn.

    The Gaussian may take the sums' own place, since it never reaches a later group's.
    """
    first, frames = group << d.paired_sums, maximum(moments.frames, 1)
    sums = scratch(i32, 2 + ((d.statics - 1) | 1))
    start = group * (group + 2) if d.paired_sums else 2 * first + ((first * first + 1) >> 1)
    for j in range(2 + (first | 1)):
        sums[j] = moments.rows[start + j]
    reciprocal_q21 = mean_of(1 << 14, frames) if d.paired_sums else 0
    if d.paired_sums:
        reciprocal_q21 = (reciprocal_q21 << 7) + mean_of((16384 - reciprocal_q21 * frames) << 7, frames)
    for i in range(first, first + 2 if d.paired_sums and first + 1 < d.statics else first + 1):
        place, other, mean = i * (i + 3) >> 1, 0, i32(0)
        for j in range(i + 2):
            total = sums[j]
            if d.paired_sums:
                # A negative sum in the low half of a word has borrowed from the high half.
                total = (total + 32768) >> 16 if i & 1 else i16(total)
            value = mean_q10(d, total, frames, reciprocal_q21)
            if j == 0:
                mean = value
            else:
                value -= (mean * entry_q10(gaussian, other)) >> 10
                other += j + 1
            put_entry(gaussian, place + j, value)
    if (d.statics * (d.statics + 3) >> 1) & 1 and group == d.row_groups - 1:
        put_entry(gaussian, 2 * d.gaussian_words - 1, 0)


@kernel("summary", inline=True)
def fit_gaussian(d: MomentPlan, moments: Const[Moments], gaussian: Out[i32]) -> None:
    for group in range(d.row_groups):
        fit_rows(d, moments, group, gaussian)


@kernel("profile")
def merge_gaussian(d: MomentPlan, gaussian: Out[i32], new: In[i32], new_frames: i32, all_frames: i32) -> None:
    """Make a Gaussian that of its own frames and some new ones. The gap between their means adds to the covariance."""
    gaps_q10, share_q14 = scratch(i32, d.statics + 1), divide(new_frames << 14, all_frames)
    both_q14 = (share_q14 * (16384 - share_q14)) >> 14
    place = 0
    for i in range(1, d.statics + 1):
        for j in range(i + 1):
            old = entry_q10(gaussian, place)
            gap = entry_q10(new, place) - old
            change_q24 = gap * share_q14
            if j == 0:
                gaps_q10[i] = saturate(gap, 14)
            else:
                change_q24 += ((gaps_q10[i] * gaps_q10[j]) >> 10) * both_q14
            put_entry(gaussian, place, saturate(old + rescale(change_q24, 14, NEAREST), 16))
            place += 1


@kernel("summary")
def pool_column(d: MomentPlan, enrolled: In[i32], heard: In[i32], j: Index, column_q24: Out[i32]) -> None:
    """Write column j of (3 enrolled + heard) / 4 from its diagonal down, and then the gap between the means, Q22."""
    mean = j * (j + 3) >> 1
    place, out = mean + 1 + j, column_q24
    for i in range(j, d.statics):
        out[0] = (3 * entry_q10(enrolled, place) + entry_q10(heard, place)) << 12
        place, out = place + i + 2, out[1:]
    out[0] = (entry_q10(heard, mean) - entry_q10(enrolled, mean)) << 12


@kernel(native=True)
def less_products(start: i32, a: In[i16], b: In[i16], count: Index) -> i32:
    """It wraps only for a stored matrix that is no covariance."""
    total = start
    for k in range(count):
        total = wrapping_mac(total, -a[k], b[k])
    return total


@kernel("summary")
def eliminate(d: MomentPlan, entries_q12: In[i16], j: Index, column_q24: Out[i32]) -> None:
    """Take from each entry of column j what the earlier columns explain."""
    starts, out = d.row_starts[j:], column_q24
    pivot_row = entries_q12[starts[0] :]
    for _ in range(j, d.statics + 1):
        out[0] = less_products(out[0], entries_q12[starts[0] :], pivot_row, j)
        starts, out = cursor(starts[1:]), cursor(out[1:])


@kernel("summary")
def scale_column(d: MomentPlan, column_q24: In[i32], j: Index, root: i32, entries_q12: Out[i16]) -> None:
    """Divide the entries below the diagonal by the root of the pivot. The limit keeps a quotient within 16 bits."""
    reciprocal_q12, most = mean_of(1 << 24, root), (root << 3) - 1
    starts, rest, in_column = d.row_starts[j:], column_q24, entries_q12[j:]
    for _ in range(j, d.statics):
        starts, rest = cursor(starts[1:]), cursor(rest[1:])
        in_column[starts[0]] = (clamp(rest[0] >> 12, -most, most) * reciprocal_q12) >> 12


@kernel("summary")
def factor_column(d: MomentPlan, factor: Factor, enrolled: In[i32], heard: In[i32], j: Index) -> None:
    """Find column j of L, where L L' = (3 enrolled + heard) / 4, by Cholesky's method. Columns are found in turn.

        L[j][j] = sqrt(pooled[j][j] + ridge - sum(L[j][k]^2))              k < j
        L[i][j] = (pooled[i][j] - sum(L[i][k] L[j][k])) / L[j][j]          Q12

    The gap between the means is treated as one more row, so that row of L is the whitened gap, Q10.
    """
    column_q24 = scratch(i32, d.statics + 1)
    pool_column(d, enrolled, heard, j, column_q24)
    eliminate(d, factor.entries_q12, j, column_q24)
    pivot_q24 = clamp(column_q24[0], 0, 1 << 29) + RIDGE_Q24
    scale_column(d, column_q24, j, root_q12(pivot_q24), factor.entries_q12)
    gap_q10 = factor.entries_q12[d.row_starts[d.statics] + j]
    if j == 0:
        factor.volume_q8, factor.distance_q12 = 0, 0
    factor.volume_q8 += log2_q8(d.log, pivot_q24) - (24 << 8)
    factor.distance_q12 += (gap_q10 * gap_q10) >> 8


@kernel("summary", inline=True)
def pool(d: MomentPlan, factor: Factor, enrolled: In[i32], heard: In[i32]) -> None:
    for j in range(d.statics):
        factor_column(d, factor, enrolled, heard, j)

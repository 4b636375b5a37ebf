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

from fixedvq.compiler.language import Const, In, Index, Out, Plan, Record, cursor, i16, i32, kernel, scratch, sized
from fixedvq.design import Design
from fixedvq.kernels.elementary import LogPlan, log2_q15
from fixedvq.kernels.features import FeaturePlan, standardised_q9
from fixedvq.kernels.primitives import NEAREST, absolute, clamp, divide, minimum, pair, rescale, saturate, wrapping_mac

MOST_PAIRED_FRAMES = 127  # a product is at most 256, so the sum of this many fits half a word
RIDGE_Q24 = 1 << 20  # added to every variance, so that a second of speech gives a covariance that has an inverse


@dataclass(frozen=True, eq=False)
class MomentPlan(Plan):
    features: FeaturePlan
    log: LogPlan
    statics: Index
    recent_frames: Index  # the sums are halved when they count this many, so that old speech fades
    paired_sums: Index
    moment_words: Index
    gaussian_words: Index
    factor_entries: Index  # that Cholesky's method needs at once

    @staticmethod
    def of(design: Design, recent_frames: int) -> MomentPlan:
        statics, paired = design.features.statics, recent_frames <= MOST_PAIRED_FRAMES
        return MomentPlan(
            features=FeaturePlan.of(design),
            log=LogPlan.of(design),
            statics=statics,
            recent_frames=recent_frames,
            paired_sums=paired,
            moment_words=sum(2 + (row | 1) for row in range(0, statics, 1 + paired)),
            gaussian_words=(statics * (statics + 3) // 2 + 1) // 2,
            factor_entries=sum(range(statics // 2 + 1, statics + 1)),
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


@kernel("summary", counts_as=("load",))
def entry_q10(gaussian: In[i32], place: Index) -> i32:
    return i16(gaussian[place >> 1] >> ((place & 1) << 4))


@kernel("moments")
def add_frame(d: MomentPlan, moments: Moments, scaling: In[i16], cepstra: In[i16]) -> None:
    """Add a frame's cepstra, from which no running mean has been subtracted."""
    if moments.frames == d.recent_frames:
        moments.frames >>= 1
        for word in range(d.moment_words):
            # Clearing the lowest bit of the high sum keeps it from falling into the low one.
            odd = (moments.rows[word] + 32768) & 65536 if d.paired_sums else 0
            moments.rows[word] = (moments.rows[word] - odd) >> 1
    moments.frames += 1
    z_q2 = scratch(i32, d.statics + (d.statics & 1))
    if d.statics & 1:
        z_q2[d.statics] = 0
    centre_and_gain = scaling[0:]
    for i in range(d.statics):
        z_q2[i] = saturate(rescale(standardised_q9(d.features, centre_and_gain, cepstra[i:], 0), 7, NEAREST), 5)
        centre_and_gain = cursor(centre_and_gain[2:])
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


@kernel("summary")
def fit_gaussian(d: MomentPlan, moments: Const[Moments], gaussian: Out[i32]) -> None:
    means_q10, row, place = scratch(i16, d.statics + 1), moments.rows, 0
    for i in range(d.statics):
        for j in range(i + 2):
            total = row[j]
            if d.paired_sums:
                # A negative sum in the low half of a word has borrowed from the high half.
                total = (total + 32768) >> 16 if i & 1 else i16(total)
            value = mean_of(total << 6, moments.frames)
            if j == 0:
                means_q10[i + 1] = value
            else:
                value -= (means_q10[i + 1] * means_q10[j]) >> 10
            gaussian[place >> 1] = pair(gaussian[place >> 1], value) if place & 1 else value & 65535
            place += 1
        if i & 1 or not d.paired_sums:
            row = row[2 + (i | 1) :]


@kernel("profile")
def merge_gaussian(d: MomentPlan, gaussian: Out[i32], new: In[i32], new_frames: i32, all_frames: i32) -> None:
    """Make a Gaussian that of its own frames and some new ones. The gap between their means adds to the covariance."""
    gaps_q10, share_q14 = scratch(i32, d.statics + 1), divide(new_frames << 14, all_frames)
    both_q14 = (share_q14 * (16384 - share_q14)) >> 14
    place = 0
    for i in range(1, d.statics + 1):
        for j in range(i + 1):
            word, old = gaussian[place >> 1], entry_q10(gaussian, place)
            gap = entry_q10(new, place) - old
            change_q24 = gap * share_q14
            if j == 0:
                gaps_q10[i] = saturate(gap, 14)
            else:
                change_q24 += ((gaps_q10[i] * gaps_q10[j]) >> 10) * both_q14
            value = saturate(old + rescale(change_q24, 14, NEAREST), 16)
            gaussian[place >> 1] = pair(word, value) if place & 1 else pair(value, word >> 16)
            place += 1


@kernel("summary")
def less_products(start: i32, a: In[i16], b: In[i16], count: Index) -> i32:
    """It wraps only for a stored matrix that is no covariance."""
    total = start
    for k in range(count):
        total = wrapping_mac(total, -a[k], b[k])
    return total


@kernel(inline=True)
def pooled_q24(enrolled: In[i32], heard: In[i32], place: Index) -> i32:
    return (3 * entry_q10(enrolled, place) + entry_q10(heard, place)) << 12


@kernel(inline=True)
def gap_q22(enrolled: In[i32], heard: In[i32], place: Index) -> i32:
    return (entry_q10(heard, place) - entry_q10(enrolled, place)) << 12


@kernel("summary")
def row_start(d: MomentPlan, i: Index) -> Index:
    """Return where row i of a Cholesky factor is kept, without its diagonal.

    Columns are found in turn, and row i is last read for column i. So each row of the upper half is kept at the end of
    one in the lower half, which is not filled until later.
    """
    upper, lower = d.statics >> 1, (d.statics + 1) >> 1
    offset = lower if i <= upper else 0
    return ((i + offset) * (i + offset - 1) >> 1) + offset - (upper * (upper + 1) >> 1)


@kernel("summary")
def factor_column(d: MomentPlan, factor: Factor, enrolled: In[i32], heard: In[i32], j: Index) -> None:
    """Find column j of L, where L L' = (3 enrolled + heard) / 4, by Cholesky's method. Columns are found in turn.

        L[j][j] = sqrt(pooled[j][j] + ridge - sum(L[j][k]^2))              k < j
        L[i][j] = (pooled[i][j] - sum(L[i][k] L[j][k])) / L[j][j]          Q12

    The gap between the means is treated as one more row, so that row of L is the whitened gap, Q10.
    """
    pivot_row, mean = factor.entries_q12[row_start(d, j) :], j * (j + 3) >> 1
    place = mean + 1 + j
    rest_q24 = less_products(pooled_q24(enrolled, heard, place), pivot_row, pivot_row, j)
    pivot_q24 = clamp(rest_q24, 0, 1 << 29) + RIDGE_Q24
    root = root_q12(pivot_q24)
    reciprocal_q12, most = mean_of(1 << 24, root), (root << 3) - 1  # the limit keeps a quotient within 16 bits
    entry: i32 = 0
    for i in range(j + 1, d.statics + 1):
        place += i + 1
        row = factor.entries_q12[row_start(d, i) :]
        start = pooled_q24(enrolled, heard, place) if i < d.statics else gap_q22(enrolled, heard, mean)
        entry = (clamp(less_products(start, row, pivot_row, j) >> 12, -most, most) * reciprocal_q12) >> 12
        row[j] = entry
    if j == 0:
        factor.volume_q8, factor.distance_q12 = 0, 0
    factor.volume_q8 += log2_q8(d.log, pivot_q24) - (24 << 8)
    factor.distance_q12 += (entry * entry) >> 8


@kernel("summary", inline=True)
def pool(d: MomentPlan, factor: Factor, enrolled: In[i32], heard: In[i32]) -> None:
    for j in range(d.statics):
        factor_column(d, factor, enrolled, heard, j)

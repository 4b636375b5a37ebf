"""One Gaussian with a full covariance, of the cepstra in an attempt or an enrolment.

Comparing two of them needs no background. A smooth filter that both recordings share only moves their two means
alike, so it hardly changes their divergence and distance, as it does a score.

Both of these have a row for each cepstrum, and keep only a lower triangle:

    moments    the frames, and then the rows: a cepstrum's sum, and the sums of its products with the cepstra up to
               itself, padded to an even number. Each cepstrum is in quarters of the background's standard deviation.
               In a short window two rows share their words, and so their multiplies.
    Gaussian   a cepstrum's mean, and then its covariances, in Q5.10 and two to a word.
"""

from __future__ import annotations

from dataclasses import dataclass

from fixedvq.compiler.language import In, Index, Out, Plan, cursor, i16, i32, kernel, scratch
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
            moment_words=1 + sum(2 + (row | 1) for row in range(0, statics, 1 + paired)),
            gaussian_words=(statics * (statics + 3) // 2 + 1) // 2,
            factor_entries=sum(range(statics // 2 + 1, statics + 1)),
        )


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
def add_frame(d: MomentPlan, moments: Out[i32], scaling: In[i16], cepstra: In[i16]) -> None:
    """Add a frame's cepstra, from which no running mean has been subtracted."""
    if moments[0] == d.recent_frames:
        for word in range(d.moment_words):
            # Clearing the lowest bit of the high sum keeps it from falling into the low one.
            odd = (moments[word] + 32768) & 65536 if d.paired_sums else 0
            moments[word] = (moments[word] - odd) >> 1
    moments[0] += 1
    z_q2 = scratch(i32, d.statics + (d.statics & 1))
    if d.statics & 1:
        z_q2[d.statics] = 0
    centre_and_gain = scaling[0:]
    for i in range(d.statics):
        z_q2[i] = saturate(rescale(standardised_q9(d.features, centre_and_gain, cepstra[i:], 0), 7, NEAREST), 5)
        centre_and_gain = cursor(centre_and_gain[2:])
    row = moments[1:]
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
def fit_gaussian(d: MomentPlan, moments: In[i32], gaussian: Out[i32]) -> None:
    means_q10, row, place = scratch(i16, d.statics + 1), moments[1:], 0
    for i in range(d.statics):
        for j in range(i + 2):
            total = row[j]
            if d.paired_sums:
                # A negative sum in the low half of a word has borrowed from the high half.
                total = (total + 32768) >> 16 if i & 1 else i16(total)
            value = mean_of(total << 6, moments[0])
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


@kernel(inline=True)
def less_products(start: i32, a: In[i16], b: In[i16], count: Index) -> i32:
    """It wraps only for a stored matrix that is no covariance."""
    total = start
    for k in range(count):
        total = wrapping_mac(total, -a[k], b[k])
    return total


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
def pool(d: MomentPlan, enrolled: In[i32], heard: In[i32], volume_q8: Out[i32]) -> i32:
    """Pool two covariances, three to one, and factor the result by Cholesky's method.

    Write the log2 of its determinant, and return the squared Mahalanobis distance between the two means, Q12. Their gap
    is treated as one more row of the matrix, so that row of the factor is the whitened gap, Q10.
    """
    factor_q12 = scratch(i16, d.factor_entries)
    distance_q12: i32 = 0
    volume_q8[0] = -(24 << 8) * d.statics
    for j in range(d.statics):
        pivot_row = factor_q12[row_start(d, j) :]
        reciprocal_q12: i32 = 0
        most: i32 = 0
        entry: i32 = 0
        for i in range(j, d.statics + 1):
            row, is_gap = factor_q12[row_start(d, i) :], i == d.statics
            place = j * (j + 3) >> 1 if is_gap else (i * (i + 3) >> 1) + 1 + j
            pooled = entry_q10(heard, place) + (-1 if is_gap else 3) * entry_q10(enrolled, place)
            rest = less_products(pooled << 12, row, pivot_row, j)
            if i == j:
                pivot_q24 = clamp(rest, 0, 1 << 29) + RIDGE_Q24
                root = root_q12(pivot_q24)
                reciprocal_q12, most = mean_of(1 << 24, root), (root << 3) - 1
                volume_q8[0] += log2_q8(d.log, pivot_q24)
            else:
                # The limit keeps the quotient within 16 bits.
                entry = (clamp(rest >> 12, -most, most) * reciprocal_q12) >> 12
                row[j] = entry
        distance_q12 += (entry * entry) >> 8
    return distance_q12

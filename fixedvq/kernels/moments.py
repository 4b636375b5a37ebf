"""One Gaussian with a full covariance, of the cepstra in an attempt or an enrolment.

Comparing two of them needs no background. Their divergence and distance are unchanged by a filter that both recordings
share, so they say the same thing on any microphone, as a score does not.

Both of these are lower triangles, kept row by row, for the vector (1, the cepstra):

    moments    sums of products, with each cepstrum in quarters of the background's standard deviation. Column 0 thus
               holds the count and the plain sums. In a short window two sums share a word, and so a multiply.
    Gaussian   rows 1 on, in Q5.10 and two to a word: each cepstrum's mean, and then its covariances.
"""

from __future__ import annotations

from dataclasses import dataclass

from fixedvq.compiler.language import In, Index, Out, Plan, i16, i32, kernel, scratch
from fixedvq.design import Design
from fixedvq.kernels.elementary import LogPlan, log2_q15
from fixedvq.kernels.features import FeaturePlan, standardised_q9
from fixedvq.kernels.primitives import NEAREST, absolute, clamp, divide, pair, rescale, saturate, wrapping_mac

ONE = 4  # Q2
MOST_PAIRED_FRAMES = 127  # a product is at most 256, so the sum of this many fits half a word
RIDGE_Q24 = 1 << 20  # added to every variance, so that a second of speech gives a covariance that has an inverse


@dataclass(frozen=True, eq=False)
class MomentPlan(Plan):
    features: FeaturePlan
    log: LogPlan
    statics: Index
    window_frames: Index  # the sums are halved when they count this many, so that old speech fades
    paired_sums: Index
    moment_words: Index
    gaussian_words: Index
    triangle: Index  # entries on and under a covariance's diagonal

    @staticmethod
    def of(design: Design, window_frames: int) -> MomentPlan:
        statics, paired = design.features.statics, window_frames <= MOST_PAIRED_FRAMES
        triangle = statics * (statics + 1) // 2
        return MomentPlan(
            features=FeaturePlan.of(design),
            log=LogPlan.of(design),
            statics=statics,
            window_frames=window_frames,
            paired_sums=paired,
            moment_words=sum((row >> paired) + 1 for row in range(statics + 1)),
            gaussian_words=(statics + triangle + 1) // 2,
            triangle=triangle,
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
    """Return the floor of the square root of 0 <= x < 64."""
    root: i32 = 0
    for step in range(14, -1, -1):
        trial = root + (1 << step)
        root = trial if trial * trial <= x_q24 else root
    return root


@kernel("summary")
def log2_q8(d: LogPlan, x: i32) -> i32:
    return log2_q15(d, x) >> 7


@kernel(inline=True)
def sum_at(d: MomentPlan, row: In[i32], column: Index) -> i32:
    """A negative sum in the low half of a word has borrowed from the high half."""
    if d.paired_sums:
        return (row[column >> 1] + 32768) >> 16 if column & 1 else i16(row[column >> 1])
    return row[column]


@kernel("summary", counts_as=("load",))
def entry_q10(gaussian: In[i32], place: Index) -> i32:
    return i16(gaussian[place >> 1] >> ((place & 1) << 4))


@kernel("moments")
def add_frame(d: MomentPlan, moments: Out[i32], scaling: In[i16], cepstra: In[i16]) -> None:
    """Add a frame's cepstra, from which no running mean has been subtracted."""
    if sum_at(d, moments, 0) == ONE * ONE * d.window_frames:
        for word in range(d.moment_words):
            # Clearing the lowest bit of the high sum keeps it from falling into the low one.
            odd = (moments[word] + 32768) & 65536 if d.paired_sums else 0
            moments[word] = (moments[word] - odd) >> 1
    values = scratch(i32, (d.statics >> d.paired_sums) + 1)
    values[0] = ONE
    moments[0] += ONE * ONE
    row = moments[1:]
    for i in range(1, d.statics + 1):
        z = saturate(rescale(standardised_q9(d.features, scaling, cepstra, i - 1), 7, NEAREST), 5)
        last = i >> d.paired_sums
        values[last] = values[last] + (z << 16) if i & d.paired_sums else z
        for word in range(last + 1):
            row[word] += z * values[word]
        row = row[last + 1 :]


@kernel("summary")
def fit_gaussian(d: MomentPlan, moments: In[i32], gaussian: Out[i32]) -> None:
    means_q10, frames, row = scratch(i16, d.statics + 1), sum_at(d, moments, 0) >> 4, moments[1:]
    place = 0
    for i in range(1, d.statics + 1):
        for j in range(i + 1):
            value = mean_of(sum_at(d, row, j) << 6, frames)
            if j == 0:
                means_q10[i] = value
            else:
                value -= (means_q10[i] * means_q10[j]) >> 10
            gaussian[place >> 1] = pair(gaussian[place >> 1], value) if place & 1 else value & 65535
            place += 1
        row = row[(i >> d.paired_sums) + 1 :]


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


@kernel("summary")
def over_root(rest: i32, reciprocal_q12: i32) -> i32:
    return saturate((saturate(rest >> 12, 17) * reciprocal_q12) >> 12, 16)


@kernel("summary")
def pool(d: MomentPlan, enrolled: In[i32], heard: In[i32], volume_q8: Out[i32]) -> i32:
    """Pool two covariances, three to one, and factor the result by Cholesky's method.

    Write the log2 of its determinant, and return the squared Mahalanobis distance between the two means, Q12.
    """
    lower_q12 = scratch(i16, d.triangle)  # the diagonal holds reciprocals
    whitened_q10 = scratch(i16, d.statics)
    distance_q12: i32 = 0
    volume_q8[0] = -(24 << 8) * d.statics
    place, row = 0, lower_q12[0:]
    for i in range(d.statics):
        gap_q10, above = entry_q10(heard, place) - entry_q10(enrolled, place), lower_q12[0:]
        for j in range(i + 1):
            place += 1
            rest_q24 = less_products((3 * entry_q10(enrolled, place) + entry_q10(heard, place)) << 12, row, above, j)
            if j < i:
                row[j] = over_root(rest_q24, above[j])
            else:
                pivot_q24 = clamp(rest_q24, 0, 1 << 29) + RIDGE_Q24
                row[j] = mean_of(1 << 24, root_q12(pivot_q24))
                volume_q8[0] += log2_q8(d.log, pivot_q24)
            above = above[j + 1 :]
        along_q10 = over_root(less_products(gap_q10 << 12, row, whitened_q10, i), row[i])
        whitened_q10[i] = along_q10
        distance_q12 += (along_q10 * along_q10) >> 8
        place, row = place + 1, row[i + 1 :]
    return distance_q12

"""K-means and LBG. An iteration labels each frame with its nearest mean, and moves each mean to its frames' centroid.

Frames are Q2.5 and means Q2.9. A cluster's count and sums always fit their words, so only its squares are carried.
"""

from __future__ import annotations

from fixedvq.compiler.language import (
    In,
    Index,
    Out,
    i8,
    i32,
    i64,
    kernel,
    lanes,
    row,
    scratch,
    signal,
    u16,
    unrolled_by,
)
from fixedvq.kernels.model.gaussians import CODEBOOK, MixturePlan, carry, clear_statistics, fit_mixture
from fixedvq.kernels.model.screening import NO_LABEL, SearchPlan, make_screen, nearest_means
from fixedvq.kernels.primitives import add_squared_gaps, divide, maximum, pair, wrapping_mac

# Table 3 counts the stages assign, accumulate, update and split. The rest of an iteration is bookkeeping.

SPLIT_Q9 = 5  # how far LBG moves each half of a split mean: a hundredth of a standard deviation
RELABELLED_FRAMES = 64  # whose old and new labels are held at once
SQUARED_FRAMES = 1 << 16  # whose squares fit a word
GOLDEN, MIX_1, MIX_2 = 0x1E3779B9, 0x7FEB352D, 0x2C1B3C6D  # odd multipliers that spread a word's bits


@kernel("start")
def start_rank(seed: i32, position: i32) -> i32:
    """Return a 30-bit hash of a frame's position. The frames of lowest rank become the first means.

    A position counts silent frames too, so one changed silence decision changes at most one of those means.
    """
    mixed = wrapping_mac(position, seed, GOLDEN)
    mixed = wrapping_mac(0, mixed ^ ((mixed >> 16) & 65535), MIX_1)
    mixed = wrapping_mac(0, mixed ^ ((mixed >> 16) & 65535), MIX_2)
    return (mixed >> 2) & ((1 << 30) - 1)


@kernel("start")
def offer_start(ranks: Out[i32], picks: Out[i32], clusters: Index, rank: i32, frame: Index) -> None:
    """Keep the `clusters` frames of lowest rank so far, sorted by insertion. Frames are offered in order, from 0."""
    last = frame if frame < clusters else clusters - 1
    if frame >= clusters and rank >= ranks[clusters - 1]:
        return
    place = last
    for _ in range(last):
        if ranks[place - 1] <= rank:
            break
        ranks[place], picks[place] = ranks[place - 1], picks[place - 1]
        place -= 1
    ranks[place], picks[place] = rank, frame


@kernel("start")
def pick_starts(positions: In[i32], count: Index, seed: i32, clusters: Index, ranks: Out[i32], picks: Out[i32]) -> None:
    """Write the numbers of the frames that K-means starts from."""
    for t in range(count):
        offer_start(ranks, picks, clusters, start_rank(seed, positions[t]), t)


@kernel("start")
def means_from_picks(d: MixturePlan, frames: In[i8], picks: In[i32], clusters: Index, means: Out[i32]) -> None:
    """Copy the picked frames, from Q2.5 to Q2.9."""
    for m in range(clusters):
        for i in range(d.dimensions):
            means[m * d.dimensions + i] = frames[Index(picks[m]) * d.dimensions + i] << 4


@kernel(counts_as=("add", "mul", "add", "mul", "add"), inline=True)
def squared_gaps(a: i32, b: i32) -> i32:
    """Return the sum of the squared gaps between the halves of two pairs."""
    return add_squared_gaps(0, a, b)


@kernel(inline=True)
def pack_frame(d: MixturePlan, frame: In[i8], pairs_q9: Out[i32]) -> None:
    """Put a frame in Q2.9, two values a word. With an odd number of dimensions, the first has a word to itself."""
    odd = d.dimensions & 1
    if odd:
        pairs_q9[0] = frame[0] << 4
    for i in unrolled_by(2, odd, (d.dimensions + 1) >> 1):
        pairs_q9[i] = pair(frame[2 * i - odd] << 4, frame[2 * i + 1 - odd] << 4)


@kernel(inline=True)
def distance_q18(d: MixturePlan, pairs_q9: In[i32], mean: In[i32]) -> i32:
    """Return the sum over the dimensions of (x - mean)^2, for a packed frame. Each term is at most 2^24."""
    odd = d.dimensions & 1
    total: i32 = 0
    if odd:
        gap = pairs_q9[0] - mean[0]
        total = gap * gap
    else:
        total = squared_gaps(pairs_q9[0], pair(mean[0], mean[1]))
    for i in range(1, (d.dimensions + 1) >> 1):
        total = add_squared_gaps(total, pairs_q9[i], pair(mean[2 * i - odd], mean[2 * i - odd + 1]))
    return total


@kernel("assign")
def assign(d: MixturePlan, frames: In[i8], count: Index, means: In[i32], clusters: Index, labels: Out[u16]) -> None:
    """Label each frame with its nearest mean. Ties go to the lowest index."""
    for t in lanes(count, 64):
        pairs_q9 = scratch(i32, (d.dimensions + 1) >> 1)
        pack_frame(d, row(frames, t, d.dimensions, d.dimensions), pairs_q9)
        least = distance_q18(d, pairs_q9, means)
        label: i32 = 0
        for m in range(1, clusters):
            distance = distance_q18(d, pairs_q9, means[m * d.dimensions :])
            closer = distance < least
            least = distance if closer else least
            label = m if closer else label
        signal("distances", least)
        labels[t] = label


@kernel("accumulate")
def accumulate(d: MixturePlan, frames: In[i8], count: Index, labels: In[u16], statistics: Out[i32]) -> None:
    """Add each frame to its cluster's count and sums."""
    for t in range(count):
        frame, sums = frames[t * d.dimensions :], statistics[Index(labels[t]) * (2 * d.dimensions + 1) :]
        sums[0] += 1
        for i in range(d.dimensions):
            sums[1 + i] += frame[i]


@kernel("accumulate")
def change_members(d: MixturePlan, frame: In[i8], label: Index, change: i32, statistics: Out[i32]) -> None:
    """Add a frame to a cluster if `change` is 1, or take it away if that is -1."""
    sums = statistics[label * (2 * d.dimensions + 1) :]
    sums[0] += change
    for i in unrolled_by(64, d.dimensions):
        sums[1 + i] += change * frame[i]


@kernel("screen")
def reassign(
    d: SearchPlan,
    frames: In[i8],
    count: Index,
    means: In[i32],
    clusters: Index,
    labels: Out[u16],
    statistics: Out[i32],
    screen: Out[i32],
) -> None:
    """Label the frames by the shortcut. Only a frame that changes its cluster changes the statistics."""
    dimensions, earlier = d.mixture.dimensions, scratch(u16, RELABELLED_FRAMES)
    make_screen(d, means, clusters, screen)
    for first in range(0, count, RELABELLED_FRAMES):
        block, own = frames[first * dimensions :], labels[first:]
        length = RELABELLED_FRAMES if first + RELABELLED_FRAMES < count else count - first
        for t in range(length):
            earlier[t] = own[t]
        nearest_means(d, block, length, means, screen, clusters, own)
        for t in range(length):
            if own[t] != earlier[t]:
                change_members(d.mixture, block[t * dimensions :], Index(own[t]), 1, statistics)
                if earlier[t] != NO_LABEL:
                    change_members(d.mixture, block[t * dimensions :], Index(earlier[t]), -1, statistics)


@kernel("accumulate")
def empty_clusters(d: SearchPlan, count: Index, clusters: Index, labels: Out[u16], statistics: Out[i32]) -> None:
    clear_statistics(d.mixture, statistics, clusters)
    for t in range(count if d.shortcuts else 0):
        labels[t] = NO_LABEL


@kernel("bookkeeping", inline=True)
def move_mean(mean: Out[i32], members: i32, centroid: i32) -> i32:
    """Move one coordinate unless its cluster is empty, and return the bits that changed."""
    before = mean[0]
    mean[0] = centroid if members > 0 else before
    return mean[0] ^ before


@kernel("bookkeeping", inline=True)
def divisor(members: i32) -> i32:
    """An empty cluster is divided by one, and its result is not used."""
    return maximum(members, 1)


@kernel("update")
def update_means(d: MixturePlan, statistics: In[i32], clusters: Index, means: Out[i32]) -> i32:
    """Set mean = 16 sum / count, from Q5 to Q9 and to the nearest step. Return zero if none moved."""
    moved: i32 = 0
    for m in range(clusters):
        sums = statistics[m * (2 * d.dimensions + 1) :]
        members = sums[0]
        size = divisor(members)
        for i in range(d.dimensions):
            moved |= move_mean(means[m * d.dimensions + i :], members, divide(i64(sums[1 + i]) << 4, size))
    return moved


@kernel("bookkeeping")
def kmeans(
    d: SearchPlan,
    frames: In[i8],
    count: Index,
    means: Out[i32],
    clusters: Index,
    iterations: Index,
    labels: Out[u16],
    statistics: Out[i32],
    screen: Out[i32],
) -> Index:
    """Improve `means` until none moves, and return the iterations that it took."""
    for iteration in range(iterations):
        if iteration == 0 or not d.shortcuts:
            empty_clusters(d, count, clusters, labels, statistics)
        if d.shortcuts:
            reassign(d, frames, count, means, clusters, labels, statistics, screen)
        else:
            assign(d.mixture, frames, count, means, clusters, labels)
            accumulate(d.mixture, frames, count, labels, statistics)
        if update_means(d.mixture, statistics, clusters, means) == 0:
            return iteration + 1
    return iterations


@kernel("first mean")
def first_mean(d: MixturePlan, frames: In[i8], count: Index, mean: Out[i32]) -> None:
    """Write the mean of all frames, which LBG starts from."""
    for i in range(d.dimensions):
        total: i32 = 0
        for t in range(count):
            total += frames[t * d.dimensions + i]
        mean[i] = divide(i64(total) << 4, count)


@kernel("split")
def split(d: MixturePlan, means: Out[i32], clusters: Index) -> None:
    """Double the means: mean m moves up by SPLIT_Q9, and mean m + clusters is a copy that moves down as far."""
    for i in range(clusters * d.dimensions):
        means[clusters * d.dimensions + i] = means[i] - SPLIT_Q9
        means[i] += SPLIT_Q9


@kernel("bookkeeping")
def lbg(
    d: SearchPlan,
    frames: In[i8],
    count: Index,
    means: Out[i32],
    levels: Index,
    passes: Index,
    labels: Out[u16],
    statistics: Out[i32],
    screen: Out[i32],
) -> None:
    """Grow 2^levels means from the mean of all frames. Each level splits them, and runs K-means `passes` times."""
    first_mean(d.mixture, frames, count, means)
    if levels == 0:
        kmeans(d, frames, count, means, 1, 1, labels, statistics, screen)
    for level in range(levels):
        split(d.mixture, means, 1 << level)
        kmeans(d, frames, count, means, 2 << level, passes, labels, statistics, screen)


@kernel("variances")
def fit_clusters(
    d: MixturePlan,
    frames: In[i8],
    count: Index,
    labels: In[u16],
    clusters: Index,
    statistics: Out[i32],
    model: Out[i32],
) -> None:
    """After the last iteration, add each frame's squares to its cluster's statistics, and make the mixture."""
    for t in range(0 if d.layout == CODEBOOK else count):
        frame, sums = frames[t * d.dimensions :], statistics[Index(labels[t]) * (2 * d.dimensions + 1) :]
        for i in unrolled_by(64, d.dimensions):
            sums[1 + d.dimensions + i] += frame[i] * frame[i]
        if (t + 1) & (SQUARED_FRAMES - 1) == 0:
            carry(d, statistics, clusters)
    fit_mixture(d, statistics, clusters, 1, model)

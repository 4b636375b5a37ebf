"""An estimator's trainers: k-means++, K-means, LBG, EM for diagonal Gaussians, and MAP adaptation.

They take rows a block at a time and keep no labels, so their memory does not grow with the rows. The statistics hold
2 D + 1 sums for each component: of the shares, and for each of the D columns of share x and share x^2.
"""

from __future__ import annotations

from fixedvq.compiler.language import In, Index, Out, i32, i64, kernel, lanes, quotient, row, scratch, u16, word
from fixedvq.kernels.elementary import log2_q15, nats_q14, square_root
from fixedvq.kernels.model.clustering import start_rank
from fixedvq.kernels.model.densities import (
    code_excess,
    code_norms,
    component_shares,
    diagonal_keys,
    nearest_key,
    split_row,
    total_cost,
)
from fixedvq.kernels.model.rows import WHOLE_BITS, ModelPlan
from fixedvq.kernels.primitives import NEAREST, divide, maximum, minimum, rescale, saturate, wrap

START_ROWS = 2048  # that k-means++ looks at, at most
GOLDEN_Q16 = 40503  # steps of this share of the rows meet every class, however the classes are ordered
ONE_ROW = 256  # a whole row's share in EM, UQ1.8
LEAST_VARIANCE_Q8 = 64  # in squared steps: a deviation of half a step


@kernel("start", inline=True)
def sampled_row(count: Index, n: Index) -> Index:
    return n if count <= START_ROWS else Index(i32((i64((n * GOLDEN_Q16) & 65535) * count) >> 16))


@kernel("bookkeeping", inline=True)
def copy_row(d: ModelPlan, source: In[word], target: Out[word]) -> None:
    for i in range(d.columns):
        target[i] = source[i]


@kernel("bookkeeping", inline=True)
def block_length(d: ModelPlan, first: Index, count: Index) -> Index:
    return d.block if first + d.block < count else count - first


@kernel("start")
def try_codes(
    d: ModelPlan, rows: In[word], count: Index, codes: In[word], tried: Index, nearest: Out[i64], totals: Out[i64]
) -> None:
    """For each code, sum what the sample's distances to their nearest means would be with it. A lone code is kept."""
    block, distances = scratch(word, d.block * d.columns), scratch(i64, d.block * d.trials)
    norms, sampled = scratch(i32, 2 * d.trials), count if count < START_ROWS else START_ROWS
    code_norms(d, codes, tried, norms)
    for n in range(tried):
        totals[n] = 0
    for first in range(0, sampled, d.block):
        length = block_length(d, first, sampled)
        for t in range(length):
            copy_row(d, rows[sampled_row(count, first + t) * d.columns :], block[t * d.columns :])
        for t in lanes(length, 32):
            halves = scratch(i32, d.columns)
            norm = split_row(d, row(block, t, d.columns, d.columns), halves)
            for n in range(tried):
                distances[t * tried + n] = norm + code_excess(d, halves, norms, codes, n)
        for n in range(tried):
            total = totals[n]
            for t in range(length):
                distance, before = distances[t * tried + n], nearest[first + t]
                distance = distance if distance < before else before
                total += distance
                if tried == 1:
                    nearest[first + t] = distance
            totals[n] = total


@kernel("start")
def draw_row(nearest: In[i64], sampled: Index, total: i64, rank: i32) -> Index:
    """Return a row of the sample, with a chance in proportion to its squared distance. `rank` is 30 random bits."""
    left = (total * (rank >> 18)) >> 12
    for t in range(sampled):
        left -= nearest[t]
        if left < 0:
            return t
    return 0


@kernel("start")
def spread_means(d: ModelPlan, rows: In[word], count: Index, seed: i32, means: Out[word], nearest: Out[i64]) -> None:
    """Greedy k-means++: for each mean, draw a few rows and keep the one that most lowers the summed distance.

    `nearest` is working memory, with a word for each row up to START_ROWS.
    """
    codes, totals = scratch(word, d.trials * d.columns), scratch(i64, d.trials)
    sampled = count if count < START_ROWS else START_ROWS
    for t in range(sampled):
        nearest[t] = i64(1) << 39  # over any squared distance
    total = i64(sampled) << 39
    for m in range(d.components):
        for n in range(d.trials):
            drawn = draw_row(nearest, sampled, total, start_rank(seed, m * d.trials + n))
            copy_row(d, rows[sampled_row(count, drawn) * d.columns :], codes[n * d.columns :])
        try_codes(d, rows, count, codes, d.trials, nearest, totals)
        best = 0
        for n in range(1, d.trials):
            best = n if totals[n] < totals[best] else best
        copy_row(d, codes[best * d.columns :], means[m * d.columns :])
        try_codes(d, rows, count, means[m * d.columns :], 1, nearest, totals)
        total = totals[0]


@kernel("accumulate")
def clear_sums(d: ModelPlan, statistics: Out[i64]) -> None:
    for i in range(d.components * (2 * d.columns + 1)):
        statistics[i] = 0


@kernel("moments")
def add_row(d: ModelPlan, x: In[word], share: i32, sums: Out[i64]) -> None:
    """Add a share of a row to one component's statistics."""
    sums[0] += share
    for i in range(d.columns):
        weighted = share * x[i]
        sums[1 + i] += weighted
        sums[1 + d.columns + i] += i64(weighted) * x[i]


@kernel("accumulate")
def tally_clusters(
    d: ModelPlan, rows: In[word], count: Index, means: In[word], codes: Index, squares: Index, statistics: Out[i64]
) -> None:
    """Add each row to the statistics of its nearest mean. Its squares are added only if `squares` is set."""
    norms, labels = scratch(i32, 2 * d.components), scratch(i32, d.block)
    code_norms(d, means, codes, norms)
    clear_sums(d, statistics)
    for first in range(0, count, d.block):
        block, length = rows[first * d.columns :], block_length(d, first, count)
        for t in lanes(length, 64):
            labels[t] = i32(nearest_key(d, row(block, t, d.columns, d.columns), norms, means, codes)) & 511
        for t in range(length):
            x, sums = block[t * d.columns :], statistics[Index(labels[t]) * (2 * d.columns + 1) :]
            if squares:
                add_row(d, x, 1, sums)
            else:
                sums[0] += 1
                for i in range(d.columns):
                    sums[1 + i] += x[i]


@kernel("update")
def improve_means(
    d: ModelPlan, rows: In[word], count: Index, means: Out[word], codes: Index, iterations: Index, statistics: Out[i64]
) -> None:
    """K-means: move each mean to the centroid of its rows, until none moves. An empty cluster keeps its mean."""
    for _ in range(iterations):
        tally_clusters(d, rows, count, means, codes, 0, statistics)
        moved: i32 = 0
        for m in range(codes):
            sums, mean = statistics[m * (2 * d.columns + 1) :], means[m * d.columns :]
            for i in range(d.columns if sums[0] > 0 else 0):
                centroid = divide(sums[1 + i], i32(sums[0]))
                moved |= centroid ^ mean[i]
                mean[i] = centroid
        if moved == 0:
            break


@kernel("split")
def grow_means(
    d: ModelPlan, rows: In[word], count: Index, means: Out[word], passes: Index, statistics: Out[i64]
) -> None:
    """LBG: from the mean of all rows, split every mean in two and run K-means, until there are enough."""
    for i in range(d.columns):
        means[i] = 0
    step, codes = 1 + ((1 << d.bits) >> 12), 1  # about a hundredth of a unit
    for _ in range(d.components):
        improve_means(d, rows, count, means, codes, passes, statistics)
        if codes == d.components:
            break
        for i in range(codes * d.columns):
            means[codes * d.columns + i] = saturate(means[i] - step, d.bits)
            means[i] = saturate(means[i] + step, d.bits)
        codes *= 2


@kernel(inline=True)
def scatter_about(weight: i32, total: i64, squares: i64, mean: i32) -> i64:
    """Return sum((x - mean)^2), given the count, sum(x) and sum(x^2)."""
    return squares - mean * (2 * total - i64(mean) * weight)


@kernel()
def put_column(d: ModelPlan, terms: Out[word], i: Index, mean: i32, scatter: i64, weight: i32, floor_q8: i64) -> i32:
    """Store a mean, and the gain for a variance of scatter / weight. Return ln(sigma) in Q14, with sigma in units."""
    spare = 0 if scatter >> 54 > 0 else 8
    variance_q8 = quotient(scatter << spare, weight) << (8 - spare)
    sigma_q12 = square_root((variance_q8 if variance_q8 > floor_q8 else floor_q8) << 16)
    width, gain_bits = 8 if d.byte_words else 16, 15 if d.byte_words else 27
    gain = minimum(divide(i64(1) << (gain_bits + 11), sigma_q12), (1 << gain_bits) - 1)
    term, second = terms[6 * (i >> 1) :], i & 1
    if i == d.columns - 1 and not second:
        term[2], term[3], term[5] = 0, 0, 0
    term[2 * second], term[2 * second + 1] = wrap(gain, width), gain >> width
    term[4 + second] = saturate(-mean, d.bits)
    return nats_q14(log2_q15(d.log, sigma_q12) - ((12 + d.bits - WHOLE_BITS) << 15))


@kernel("model")
def fit_gaussians(
    d: ModelPlan, statistics: In[i64], one_row: i32, floor_q8: i64, constants: Out[i32], words: Out[word]
) -> None:
    """weight = n / sum(n), mean = sum(x) / n, and variance = sum((x - mean)^2) / n, no less than the floor.

    A whole row adds `one_row` to n. A Gaussian with under two rows has a variance of one squared unit.
    """
    stride = 2 * d.columns + 1
    total_weight: i32 = 0
    for m in range(d.components):
        total_weight += maximum(i32(statistics[m * stride]), 1)
    for m in range(d.components):
        sums = statistics[m * stride :]
        weight = maximum(i32(sums[0]), 1)
        c = nats_q14(log2_q15(d.log, total_weight) - log2_q15(d.log, weight))
        for i in range(d.columns):
            mean = divide(sums[1 + i], weight)
            scatter = scatter_about(weight, sums[1 + i], sums[1 + d.columns + i], mean)
            if weight < 2 * one_row:
                scatter = (i64(weight) << (2 * d.bits)) >> (2 * WHOLE_BITS)
            c += put_column(d, words[m * d.component_words :], i, mean, scatter, weight, floor_q8)
        constants[m] = c


@kernel("shares")
def improve_gaussians(
    d: ModelPlan,
    rows: In[word],
    count: Index,
    constants: Out[i32],
    words: Out[word],
    iterations: Index,
    floor_q8: i64,
    statistics: Out[i64],
) -> None:
    """EM: share each row among the Gaussians by their posterior probabilities, and fit them again."""
    shares = scratch(u16, d.block * d.components)
    for _ in range(iterations):
        clear_sums(d, statistics)
        for first in range(0, count, d.block):
            block, length = rows[first * d.columns :], block_length(d, first, count)
            for t in lanes(length, 32):
                keys, own = scratch(i64, d.components), scratch(u16, d.components)
                least = diagonal_keys(d, row(block, t, d.columns, d.columns), constants, words, keys)
                component_shares(d, keys, total_cost(d, keys, least), own)
                for m in range(d.components):
                    shares[t * d.components + m] = own[m]
            for t in range(length):
                for m in range(d.components):
                    share = rescale(shares[t * d.components + m], 7, NEAREST)
                    if share > 0:
                        add_row(d, block[t * d.columns :], share, statistics[m * (2 * d.columns + 1) :])
        fit_gaussians(d, statistics, ONE_ROW, floor_q8, constants, words)


@kernel("adaptation")
def adapt_gaussians(
    d: ModelPlan,
    rows: In[word],
    count: Index,
    labels: In[i32],
    variances_q8: In[i64],
    mean_relevance: i32,
    variance_relevance: i32,
    floor_q8: i64,
    constants: Out[i32],
    words: Out[word],
    statistics: Out[i64],
) -> None:
    """MAP: the background's means and variances count as so many rows beside those that each Gaussian fits best.

    `words` start as the background's, and `constants` as its -ln(weight).
    """
    clear_sums(d, statistics)
    for t in range(count):
        add_row(d, rows[t * d.columns :], 1, statistics[Index(labels[t]) * (2 * d.columns + 1) :])
    for m in range(d.components):
        sums = statistics[m * (2 * d.columns + 1) :]
        members = i32(sums[0])
        for i in range(d.columns):
            terms = words[m * d.component_words :]
            prior = -terms[6 * (i >> 1) + 4 + (i & 1)]
            mean = divide(sums[1 + i] + mean_relevance * prior, members + mean_relevance)
            scatter = scatter_about(members, sums[1 + i], sums[1 + d.columns + i], mean)
            scatter += (variances_q8[m * d.columns + i] * variance_relevance) >> 8
            constants[m] += put_column(d, terms, i, mean, scatter, members + variance_relevance, floor_q8)

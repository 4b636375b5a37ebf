"""From the network's outputs to an embedding of the voice: pool them, project their means and deviations, and compare.

Pools add, so an embedding may come from any mix of attempts or recordings.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from fixedvq.compiler.language import (
    Const,
    In,
    Index,
    Out,
    Plan,
    Record,
    i32,
    i64,
    kernel,
    local,
    signal,
    sized,
    u8,
    u16,
)
from fixedvq.design import Design
from fixedvq.design.network import ACTIVATION_BITS, ACTIVATION_ZERO, LAYER_GAIN_FRACTION, STATISTIC_FRACTION, Weights
from fixedvq.kernels.network.network import (
    CHANNEL_HEAD,
    NetworkPlan,
    NetworkState,
    advance_network,
    four_outputs,
    network_output,
    packed,
    weights_excess,
)
from fixedvq.kernels.primitives import (
    NEAREST,
    byte_of,
    clamp,
    divide_unsigned,
    maximum,
    pair,
    rescale,
    saturate,
    with_byte,
    wrap,
)

MOST_POOLED = 32768  # steps, or about 40 minutes of talk; a fuller pool is halved, so no sum reaches 2^31
PARTS_OF_A_STAGE = 2  # the statistics and the projection are each made in so many parts
PROJECTED_BITS = 12  # a projected value has a deviation of about 128


@dataclass(frozen=True, eq=False)
class EmbeddingPlan(Plan):
    """Without a network, every size is zero."""

    network: NetworkPlan
    has_network: Index
    recent_steps: Index  # an attempt's pool is halved before a step would make it hold more
    embedding_length: Index
    embedding_parts: Index
    standardising: In[i32]  # for each output's mean, and then for each one's deviation: its bias and its gain
    projection_weights: In[i32]  # as network_weights

    @staticmethod
    @lru_cache
    def of(design: Design) -> EmbeddingPlan:
        if not design.has_network:
            return EmbeddingPlan(NetworkPlan.of(design), 0, 0, 0, 0, np.empty(0, np.int32), np.empty(0, np.int32))
        weights = Weights.shipped()
        return EmbeddingPlan(
            network=NetworkPlan.of(design),
            has_network=1,
            recent_steps=2 * design.frontend.frames_for(0.1 * design.decision.window_s),
            embedding_length=len(weights.projection.weights),
            embedding_parts=2 * PARTS_OF_A_STAGE + 1,
            standardising=np.column_stack([weights.standardising.biases, weights.standardising.gains]).ravel(),
            projection_weights=packed(weights.projection).ravel(),
        )


class Pool(Record):
    """Sums over the network's steps."""

    steps: i32
    sums: Out[i32] = sized("network_outputs")
    squares: Out[i32] = sized("network_outputs")


class Embedding(Record):
    words: Out[i32] = sized("embedding_length // 4")  # a vector of length 1 in Q0.7, four values to a word


class Projection(Record):
    """An embedding in the making."""

    statistics: Out[i32] = sized("network_outputs")  # as activations: the means, and then the deviations
    projected: Out[i32] = sized("embedding_length")


@kernel("pooling")
def fade_pool(d: EmbeddingPlan, pool: Pool, keep_q8: i32) -> None:
    """Keep a share of a pool's steps, from 0 to 256, as if they were typical of it."""
    steps = (pool.steps * keep_q8) >> 8
    share_q24 = divide_unsigned(i64(steps) << 24, maximum(pool.steps, 1))
    for i in range(d.network.network_outputs):
        pool.sums[i] = i32((i64(pool.sums[i]) * share_q24 + (1 << 23)) >> 24)
        pool.squares[i] = i32((i64(pool.squares[i]) * share_q24 + (1 << 23)) >> 24)
    pool.steps = steps


@kernel(inline=True)
def count_steps(d: EmbeddingPlan, pool: Pool, added: i32) -> None:
    pool.steps += added
    if pool.steps > MOST_POOLED:
        fade_pool(d, pool, 128)


@kernel(inline=True)
def pool_output(pool: Pool, i: Index, output: i32) -> None:
    pool.sums[i] += output
    pool.squares[i] += output * output


@kernel("pooling")
def pool_step(d: EmbeddingPlan, state: Const[NetworkState], pool: Pool) -> None:
    """Add the network's latest outputs."""
    for i in range(d.network.network_outputs >> 1):
        pool_output(pool, 2 * i, network_output(d.network, state, 2 * i))
        pool_output(pool, 2 * i + 1, network_output(d.network, state, 2 * i + 1))
    count_steps(d, pool, 1)


@kernel(inline=True)
def pool_frame(d: EmbeddingPlan, state: NetworkState, logs: In[u16], speech: bool, pool: Pool) -> None:
    """Take any frame, speech or not."""
    if advance_network(d.network, state, logs, speech):
        pool_step(d, state, pool)


@kernel(inline=True)
def pool_recent_frame(d: EmbeddingPlan, state: NetworkState, logs: In[u16], speech: bool, pool: Pool) -> None:
    """The same, but old steps fade, so that a stranger who talks on from the owner soon shows."""
    if advance_network(d.network, state, logs, speech):
        if pool.steps == d.recent_steps:
            fade_pool(d, pool, 128)
        pool_step(d, state, pool)


@kernel("pooling")
def pool_steps(d: EmbeddingPlan, outputs: In[u8], steps: Index, pool: Pool) -> None:
    for step in range(steps):
        for i in range(d.network.network_outputs):
            pool_output(pool, i, outputs[step * d.network.network_outputs + i])
        count_steps(d, pool, 1)


@kernel("pooling")
def add_pool(d: EmbeddingPlan, pool: Pool, other: Const[Pool]) -> None:
    for i in range(d.network.network_outputs):
        pool.sums[i] += other.sums[i]
        pool.squares[i] += other.squares[i]
    count_steps(d, pool, other.steps)


@kernel(counts_as=("sqrt",))
def short_square_root(x: i32) -> i32:
    """Return the floor of the square root of x < 2^30, and 0 if x is negative."""
    root: i32 = 0
    bit: i32 = 1 << 14
    for _ in range(15):
        trial = root | bit
        root = trial if trial * trial <= x else root
        bit >>= 1
    return root


@kernel(inline=True)
def put_statistic(d: EmbeddingPlan, work: Projection, n: Index, value_q7: i32) -> None:
    """Standardise a statistic, and keep it as an activation. An even n comes first."""
    scaled = rescale((value_q7 + d.standardising[2 * n]) * d.standardising[2 * n + 1], LAYER_GAIN_FRACTION, NEAREST)
    x = signal("statistics", saturate(scaled, ACTIVATION_BITS)) + ACTIVATION_ZERO
    work.statistics[n >> 1] = x if (n & 1) == 0 else pair(work.statistics[n >> 1], x)


@kernel("statistics")
def pooled_statistics(d: EmbeddingPlan, pool: Const[Pool], part: Index, work: Projection) -> None:
    outputs, reciprocal_q30 = d.network.network_outputs, divide_unsigned(1 << 30, maximum(pool.steps, 1))
    for i in range(part * (outputs // PARTS_OF_A_STAGE), (part + 1) * (outputs // PARTS_OF_A_STAGE)):
        mean_q7 = i32((i64(pool.sums[i]) * reciprocal_q30 + (1 << 22)) >> (30 - STATISTIC_FRACTION))
        square_q14 = i32((i64(pool.squares[i]) * reciprocal_q30) >> (30 - 2 * STATISTIC_FRACTION))
        put_statistic(d, work, i, mean_q7)
        put_statistic(d, work, outputs + i, short_square_root(square_q14 - mean_q7 * mean_q7))


@kernel("embedding")
def project_statistics(d: EmbeddingPlan, part: Index, work: Projection) -> None:
    span, groups = d.network.network_outputs >> 1, d.embedding_length // (4 * PARTS_OF_A_STAGE)
    excess = weights_excess(work.statistics, span)
    for i in range(part * groups, (part + 1) * groups):
        group = d.projection_weights[4 * i * (CHANNEL_HEAD + span) :]
        four_outputs(group, work.statistics, span, excess, work.projected[4 * i :])


@kernel("embedding")
def scale_to_unit_length(d: EmbeddingPlan, projected: Out[i32], is_empty: bool, embedding: Embedding) -> None:
    squares: i32 = 0
    for i in range(d.embedding_length):
        projected[i] = signal("projected", saturate(projected[i], PROJECTED_BITS))
        squares += projected[i] * projected[i]
    gain_q16 = 0 if is_empty else divide_unsigned(1 << 23, maximum(short_square_root(squares), 1))
    for i in range(d.embedding_length >> 2):
        word: i32 = 0
        for place in range(4):
            word = with_byte(word, place, saturate(rescale(projected[4 * i + place] * gain_q16, 16, NEAREST), 8) & 255)
        embedding.words[i] = word


@kernel()
def embed_part(d: EmbeddingPlan, pool: Const[Pool], part: Index, work: Projection, embedding: Embedding) -> None:
    """Do one of embedding_parts, in order, on a pool that stays as it is. The last one writes the embedding."""
    if part < PARTS_OF_A_STAGE:
        pooled_statistics(d, pool, part, work)
    elif part < 2 * PARTS_OF_A_STAGE:
        project_statistics(d, part - PARTS_OF_A_STAGE, work)
    else:
        scale_to_unit_length(d, work.projected, pool.steps == 0, embedding)


@kernel()
def embed(d: EmbeddingPlan, pool: Const[Pool], work: Projection, embedding: Embedding) -> None:
    """An empty pool's embedding is zero."""
    for part in range(d.embedding_parts):
        embed_part(d, pool, part, work, embedding)


@kernel(inline=True)
def embedded_q7(embedding: Const[Embedding], i: Index) -> i32:
    return wrap(byte_of(embedding.words[i >> 2], i & 3), 8)


@kernel("embedding")
def blend_embedding(d: EmbeddingPlan, embedding: Embedding, pool: Const[Pool], share_q8: i32) -> None:
    """Move an embedding toward a pool's, by a share from 0 to 256."""
    work, new = local(Projection, d), local(Embedding, d)
    embed(d, pool, work, new)
    for i in range(d.embedding_length):
        blended_q15 = embedded_q7(new, i) * share_q8 + embedded_q7(embedding, i) * (256 - share_q8)
        work.projected[i] = rescale(blended_q15, 16 - PROJECTED_BITS, NEAREST)
    scale_to_unit_length(d, work.projected, False, embedding)


@kernel("embedding")
def cosine_q14(d: EmbeddingPlan, a: Const[Embedding], b: Const[Embedding]) -> i32:
    total: i32 = 0
    for i in range(d.embedding_length):
        total += embedded_q7(a, i) * embedded_q7(b, i)
    return clamp(total, -(1 << 14), 1 << 14)


@kernel("embedding")
def cosine_of_pool_q14(d: EmbeddingPlan, pool: Const[Pool], other: Const[Embedding]) -> i32:
    work, own = local(Projection, d), local(Embedding, d)
    embed(d, pool, work, own)
    return cosine_q14(d, own, other)

"""The window: sums over an attempt's latest speech, from which a decision is made.

It is a ring of blocks, so that on a long attempt the oldest speech is forgotten whole and no sum grows. A block has
32-bit sums of five scalars, and 16-bit sums of three vectors:

    cepstra    each cepstrum in standard deviations of the background, before any running mean is subtracted, Q3.4
    residual   (x - mean) / variance under the background's likeliest component, for each cepstrum, Q3.4
    counts     how many frames each of the background's components was the likeliest for
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache

from fixedvq.compiler.language import In, Index, Out, Plan, Record, i8, i16, i32, kernel, scratch, u8, u16
from fixedvq.design import Design
from fixedvq.kernels.features import FeaturePlan, standardised_q9
from fixedvq.kernels.gaussians import CODEBOOK, MixturePlan, coefficients, mean_q9_of
from fixedvq.kernels.primitives import NEAREST, absolute, maximum, minimum, rescale, saturate, wrap
from fixedvq.kernels.viterbi import extend_paths

BLOCK_FRAMES = 0  # the places of a block's scalars; this one counts its frames
BLOCK_RATIO = 1  # Q7.8 nats
BLOCK_COST = 2  # the background's, Q9.6 nats
BLOCK_ENERGY = 3  # the squared length of `cepstra`, Q5
BLOCK_SPREAD = 4  # how far the level is above the loudest filter, UQ6.10 octaves
BLOCK_FLUX = 5  # how far the level moved since the frame before, UQ6.10 octaves
BLOCK_SCALARS = 6
MOST_FLUX = 4096  # four octaves
EIGHTHS_OF_A_NAT = 355  # a UQ6.10 log2 times this is in eighths of a nat, Q16
WORST_MISS = 12  # eighths of a nat


@dataclass(frozen=True, eq=False)
class WindowPlan(Plan):
    features: FeaturePlan
    mixture: MixturePlan
    filters: Index
    states: Index
    frame_step: Index
    background_components: Index
    blocks: Index
    block_frames: Index  # scored frames in a full block
    scalar_words: Index  # the blocks' scalars, then the HMM's paths
    vector_words: Index  # a block's three vectors
    vector_shift: Index  # bits dropped from a frame's cepstra and residual, so that a long block fits 16 bits
    lag_step: Index  # frames between the levels that are compared to find a loop
    longest_pause: Index  # frames of a pause that those comparisons see, so that gaps cannot hide a loop
    first_lag: Index  # in lag steps
    last_lag: Index  # in lag steps

    @staticmethod
    @lru_cache
    def of(design: Design) -> WindowPlan:
        front, step, blocks = design.frontend, design.scoring.frame_step, design.decision.blocks
        block_frames, lag_step = front.frames_for(design.decision.window_s / blocks / step), front.frames_for(0.02)
        return WindowPlan(
            features=FeaturePlan.of(design),
            mixture=MixturePlan.of(design),
            filters=front.filters,
            states=design.states,
            frame_step=step,
            background_components=design.background.components,
            blocks=blocks,
            block_frames=block_frames,
            scalar_words=blocks * BLOCK_SCALARS + design.states,
            vector_words=2 * design.features.statics + design.background.components,
            vector_shift=max(0, block_frames.bit_length() - 8),
            lag_step=lag_step,
            longest_pause=front.frames_for(0.2) + 1,
            first_lag=front.frames_for(0.1 / lag_step),
            last_lag=front.frames_for(1.3 / lag_step),
        )


class WindowState(Record):
    block: i32  # the open one
    level: i32  # the latest frame's, UQ6.10
    flux: i32  # how far that frame's level moved
    pause: i32  # frames since the last frame of speech
    lag_phase: i32
    step_phase: i32


@kernel("repetition")
def note_loudness(d: WindowPlan, loudness: Out[u8], misses: Out[u16], level: i32, speech: bool) -> None:
    """Keep, for each lag, a leaky sum of how far the level is from what it was that long ago. A loop has a low one."""
    now = ((level * EIGHTHS_OF_A_NAT) >> 16) & 255
    carried, compared = now, d.first_lag - 1 if speech else d.last_lag
    for lag in range(compared):
        older = loudness[lag]
        loudness[lag] = carried
        carried = older
    for lag in range(compared, d.last_lag):
        older, miss = loudness[lag], misses[lag + 1 - d.first_lag]
        loudness[lag] = carried
        carried = older
        misses[lag + 1 - d.first_lag] = miss - (miss >> 6) + (minimum(absolute(wrap(now - older, 8)), WORST_MISS) << 4)


@kernel("window sums")
def note_frame(
    d: WindowPlan, state: WindowState, loudness: Out[u8], misses: Out[u16], level: i32, speech: bool
) -> bool:
    """Let one frame pass, and say whether it is to be scored."""
    state.flux = minimum(absolute(level - state.level), MOST_FLUX)
    state.level = level
    state.pause = 0 if speech else minimum(state.pause + 1, d.longest_pause)
    if state.pause < d.longest_pause:
        if d.lag_step == 1 or state.lag_phase == 0:
            note_loudness(d, loudness, misses, level, speech)
        if d.lag_step > 1:
            state.lag_phase = state.lag_phase + 1 if state.lag_phase < d.lag_step - 1 else 0
    if d.frame_step == 1 or not speech:
        return speech
    phase = state.step_phase
    state.step_phase = phase + 1 if phase < d.frame_step - 1 else 0
    return phase == 0


@kernel("window sums")
def window_sum(d: WindowPlan, sums: In[i32], place: Index) -> i32:
    total: i32 = 0
    for block in range(d.blocks):
        total += sums[block * BLOCK_SCALARS + place]
    return total


@kernel("window sums", inline=True)
def clear_blocks(d: WindowPlan, sums: Out[i32], vectors: Out[i16], first: Index, stop: Index) -> None:
    for word in range(first * BLOCK_SCALARS, stop * BLOCK_SCALARS):
        sums[word] = 0
    for word in range(first * d.vector_words, stop * d.vector_words):
        vectors[word] = 0


@kernel(inline=True)
def residual_q9(d: MixturePlan, background: In[i32], best: Index, i: Index, feature: i32) -> i32:
    """Return (x - mean) / variance, which is the slope 2 a x + b of the component's cost."""
    start, member = (best >> 2) * d.group_words, best & 3
    if d.layout == CODEBOOK:
        return (feature << 4) - mean_q9_of(d, background[start:], member, i)
    word = coefficients(d, background, start, member, i)
    return (word & 255) * (feature << 1) + (word >> 16)


@kernel("window sums", inline=True)
def open_block(d: WindowPlan, state: WindowState, sums: Out[i32], vectors: Out[i16]) -> None:
    """Forget the oldest block. A pass-phrase cannot lose its start, so then the whole window is forgotten."""
    state.block = (state.block + 1) & (d.blocks - 1)
    block = Index(state.block)
    if d.states > 1 and sums[block * BLOCK_SCALARS + BLOCK_FRAMES] > 0:
        clear_blocks(d, sums, vectors, 0, d.blocks)
    clear_blocks(d, sums, vectors, block, block + 1)


@kernel("window sums")
def note_vectors(
    d: WindowPlan, block: Out[i16], scaling: In[i16], background: In[i32], cepstra: In[i16], x: In[i8], best: Index
) -> i32:
    """Add a frame to a block's vectors, and return the squared length of its cepstra in Q8."""
    statics = d.features.statics
    energy: i32 = 0
    for i in range(statics):
        z = saturate(rescale(standardised_q9(d.features, scaling, cepstra, i), 5, NEAREST), 8)
        energy += z * z
        block[i] += z >> d.vector_shift
    for i in range(statics):
        residual = saturate(rescale(residual_q9(d.mixture, background, best, i, x[i]), 5, NEAREST), 8)
        block[statics + i] += residual >> d.vector_shift
    block[2 * statics + best] += 1
    return energy


@kernel("window sums")
def note_score(
    d: WindowPlan,
    state: WindowState,
    sums: Out[i32],
    vectors: Out[i16],
    scaling: In[i16],
    background: In[i32],
    logs: In[u16],
    cepstra: In[i16],
    features: In[i8],
    cost_q14: i32,
    best: Index,
    ratios: In[i16],
) -> None:
    """Add a scored frame, given the background's cost and likeliest component, and a ratio for each state."""
    if sums[Index(state.block) * BLOCK_SCALARS + BLOCK_FRAMES] == d.block_frames:
        open_block(d, state, sums, vectors)
    if d.states > 1:
        paths = sums[d.blocks * BLOCK_SCALARS :]
        frames = window_sum(d, sums, BLOCK_FRAMES)
        extend_paths(paths, ratios, d.states, Index(frames), paths)
    block = sums[Index(state.block) * BLOCK_SCALARS :]
    energy = note_vectors(
        d, vectors[Index(state.block) * d.vector_words :], scaling, background, cepstra, features, best
    )
    loudest: i32 = 0
    for i in range(d.filters):
        loudest = maximum(loudest, logs[i])
    block[BLOCK_FRAMES] += 1
    block[BLOCK_RATIO] += ratios[0]
    block[BLOCK_COST] += saturate(cost_q14 >> 8, 16)
    block[BLOCK_ENERGY] += minimum(energy >> 3, 32767)
    block[BLOCK_SPREAD] += logs[d.filters] - loudest
    block[BLOCK_FLUX] += state.flux


@kernel("window sums", inline=True)
def total_ratio_q8(d: WindowPlan, sums: In[i32]) -> i32:
    """Return the window's summed ratio. A pass-phrase takes it along the best path, which needs a frame a state."""
    if d.states > 1:
        return sums[d.scalar_words - 1] if window_sum(d, sums, BLOCK_FRAMES) >= d.states else 0
    return window_sum(d, sums, BLOCK_RATIO)


@kernel("window sums")
def follow(
    d: WindowPlan,
    state: WindowState,
    sums: Out[i32],
    vectors: Out[i16],
    loudness: Out[u8],
    misses: Out[u16],
    scaling: In[i16],
    background: In[i32],
    logs: In[u16],
    cepstra: In[i16],
    speech: In[u8],
    count: Index,
    features: In[i8],
    costs: In[i32],
    bests: In[u16],
    most_scored: Index,
) -> i32:
    """Pass up to `count` frames with no speaker's ratios, until `most_scored` are scored. Return how many passed.

    `features`, `costs` and `bests` have a row for each scored frame, and the other arrays for each frame.
    """
    no_ratios = scratch(i16, d.states)
    for i in range(d.states):
        no_ratios[i] = 0
    scored = 0
    for t in range(count):
        frame = logs[t * (d.filters + 1) :]
        if note_frame(d, state, loudness, misses, frame[d.filters], speech[t] != 0):
            c, x = cepstra[t * d.features.dimensions :], features[scored * d.features.dimensions :]
            best = Index(bests[scored])
            note_score(d, state, sums, vectors, scaling, background, frame, c, x, costs[scored], best, no_ratios)
            scored += 1
            if scored == most_scored:
                return t + 1
    return count

"""Sums over an attempt's recent speech, from which a decision is made.

The sums of five scalars are in a ring of blocks, so that on a long attempt the oldest speech is forgotten whole and no
sum grows. After the ring come an HMM's paths, the count of the background's components that were visited and a bit for
each, and the cepstra's moments.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache

from fixedvq.compiler.language import In, Index, Out, Plan, Record, cursor, i16, i32, kernel, scratch, u8, u16
from fixedvq.design import Design
from fixedvq.kernels.moments import MomentPlan, add_frame
from fixedvq.kernels.primitives import absolute, maximum, minimum, saturate, wrap
from fixedvq.kernels.viterbi import extend_paths

BLOCK_FRAMES = 0  # the places of a block's scalars; this one counts its frames
BLOCK_RATIO = 1  # Q7.8 nats
BLOCK_COST = 2  # the background's, Q9.6 nats
BLOCK_SPREAD = 3  # how far the level is above the loudest filter, UQ6.10 octaves
BLOCK_FLUX = 4  # how far the level moved since the frame before, UQ6.10 octaves
BLOCK_SCALARS = 5
MOST_FLUX = 4096  # four octaves
EIGHTHS_OF_A_NAT = 355  # a UQ6.10 log2 times this is in eighths of a nat, Q16
WORST_MISS = 12  # eighths of a nat


@dataclass(frozen=True, eq=False)
class RecentPlan(Plan):
    moments: MomentPlan
    dimensions: Index
    filters: Index
    states: Index
    frame_step: Index
    blocks: Index
    block_frames: Index  # scored frames in a full block
    first_visit: Index  # places among the sums
    first_moment: Index
    recent_words: Index
    lag_step: Index  # frames between the levels that are compared to find a loop
    longest_pause: Index  # frames of a pause that those comparisons see, so that gaps cannot hide a loop
    first_lag: Index  # in lag steps
    last_lag: Index  # in lag steps

    @staticmethod
    @lru_cache
    def of(design: Design) -> RecentPlan:
        front, step, blocks = design.frontend, design.scoring.frame_step, design.decision.blocks
        block_frames, lag_step = front.frames_for(design.decision.window_s / blocks / step), front.frames_for(0.02)
        moments, first_visit = MomentPlan.of(design, blocks * block_frames), blocks * BLOCK_SCALARS + design.states
        first_moment = first_visit + 1 + -(-design.background.components // 16)
        return RecentPlan(
            moments=moments,
            dimensions=design.features.dimensions,
            filters=front.filters,
            states=design.states,
            frame_step=step,
            blocks=blocks,
            block_frames=block_frames,
            first_visit=first_visit,
            first_moment=first_moment,
            recent_words=first_moment + moments.moment_words,
            lag_step=lag_step,
            longest_pause=front.frames_for(0.2) + 1,
            first_lag=front.frames_for(0.1 / lag_step),
            last_lag=front.frames_for(1.3 / lag_step),
        )


class RecentState(Record):
    block: i32  # the open one
    level: i32  # the latest frame's, UQ6.10
    flux: i32  # how far that frame's level moved
    pause: i32  # frames since the last frame of speech
    lag_phase: i32
    step_phase: i32


@kernel("repetition")
def note_loudness(d: RecentPlan, loudness: Out[u8], misses: Out[u16], level: i32, speech: bool) -> None:
    """Keep, for each lag, a leaky sum of how far the level is from what it was that long ago. A loop has a low one."""
    now = ((level * EIGHTHS_OF_A_NAT) >> 16) & 255
    carried, compared = now, d.first_lag - 1 if speech else d.last_lag
    past, miss = loudness[0:], misses[0:]
    for _ in range(compared):
        older = past[0]
        past[0] = carried
        carried, past = older, past[1:]
    for _ in range(d.last_lag - compared):
        older = past[0]
        past[0] = carried
        miss[0] += (minimum(absolute(wrap(now - older, 8)), WORST_MISS) << 4) - (miss[0] >> 6)
        carried, past, miss = older, cursor(past[1:]), cursor(miss[1:])


@kernel("window sums")
def note_frame(
    d: RecentPlan, state: RecentState, loudness: Out[u8], misses: Out[u16], level: i32, speech: bool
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
def recent_sum(d: RecentPlan, sums: In[i32], place: Index) -> i32:
    total: i32 = 0
    for block in range(d.blocks):
        total += sums[block * BLOCK_SCALARS + place]
    return total


@kernel("window sums", inline=True)
def open_block(d: RecentPlan, state: RecentState, sums: Out[i32]) -> None:
    """Forget the oldest block. A pass-phrase cannot lose its start, so then all of it is forgotten."""
    state.block = (state.block + 1) & (d.blocks - 1)
    first = Index(state.block) * BLOCK_SCALARS
    if d.states > 1 and sums[first + BLOCK_FRAMES] > 0:
        for word in range(d.recent_words):
            sums[word] = 0
    for word in range(BLOCK_SCALARS):
        sums[first + word] = 0


@kernel("window sums")
def note_score(
    d: RecentPlan,
    state: RecentState,
    sums: Out[i32],
    scaling: In[i16],
    logs: In[u16],
    cepstra: In[i16],
    cost_q14: i32,
    best: Index,
    ratios: In[i16],
) -> None:
    """Add a scored frame, given the background's cost and likeliest component, and a ratio for each state."""
    if sums[Index(state.block) * BLOCK_SCALARS + BLOCK_FRAMES] == d.block_frames:
        open_block(d, state, sums)
    if d.states > 1:
        paths = sums[d.blocks * BLOCK_SCALARS :]
        frames = recent_sum(d, sums, BLOCK_FRAMES)
        extend_paths(paths, ratios, d.states, Index(frames), paths)
    block, visits = sums[Index(state.block) * BLOCK_SCALARS :], sums[d.first_visit + 1 + (best >> 4) :]
    loudest: i32 = 0
    for i in range(d.filters):
        loudest = maximum(loudest, logs[i])
    block[BLOCK_FRAMES] += 1
    block[BLOCK_RATIO] += ratios[0]
    block[BLOCK_COST] += saturate(cost_q14 >> 8, 16)
    block[BLOCK_SPREAD] += logs[d.filters] - loudest
    block[BLOCK_FLUX] += state.flux
    sums[d.first_visit] += 1 - ((visits[0] >> (best & 15)) & 1)
    visits[0] |= 1 << (best & 15)
    add_frame(d.moments, sums[d.first_moment :], scaling, cepstra)


@kernel("window sums", inline=True)
def total_ratio_q8(d: RecentPlan, sums: In[i32]) -> i32:
    """Return the summed ratio. A pass-phrase takes it along the best path, which needs a frame a state."""
    if d.states > 1:
        return sums[d.first_visit - 1] if recent_sum(d, sums, BLOCK_FRAMES) >= d.states else 0
    return recent_sum(d, sums, BLOCK_RATIO)


@kernel("window sums")
def follow(
    d: RecentPlan,
    state: RecentState,
    sums: Out[i32],
    loudness: Out[u8],
    misses: Out[u16],
    scaling: In[i16],
    logs: In[u16],
    cepstra: In[i16],
    speech: In[u8],
    count: Index,
    costs: In[i32],
    bests: In[u16],
    most_scored: Index,
) -> i32:
    """Pass up to `count` frames with no speaker's ratios, until `most_scored` are scored. Return how many passed.

    `costs` and `bests` have an entry for each scored frame, and the other arrays a row for each frame.
    """
    no_ratios = scratch(i16, d.states)
    for i in range(d.states):
        no_ratios[i] = 0
    scored = 0
    for t in range(count):
        frame = logs[t * (d.filters + 1) :]
        if note_frame(d, state, loudness, misses, frame[d.filters], speech[t] != 0):
            vector, best = cepstra[t * d.dimensions :], Index(bests[scored])
            note_score(d, state, sums, scaling, frame, vector, costs[scored], best, no_ratios)
            scored += 1
            if scored == most_scored:
                return t + 1
    return count

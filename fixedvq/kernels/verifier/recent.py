"""Sums over an attempt's latest speech, from which a decision is made.

Five scalars are summed in a ring of blocks, so that on a long attempt the oldest speech is forgotten whole and no sum
grows. The ratio is also summed over the whole attempt, of which only more than 10 s of speech fades.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache

from fixedvq.compiler.language import (
    Const,
    In,
    Index,
    Out,
    Plan,
    Record,
    clear,
    cursor,
    i16,
    i32,
    kernel,
    local,
    scratch,
    sized,
    u8,
    u16,
)
from fixedvq.design import Design
from fixedvq.design.sections import MEMORY_S
from fixedvq.kernels.model.viterbi import extend_paths
from fixedvq.kernels.primitives import absolute, maximum, minimum, saturate, wrap
from fixedvq.kernels.verifier.loudness import LoudnessPlan, next_peak
from fixedvq.kernels.verifier.moments import MomentPlan, Moments, add_frame

MOST_FLUX = 4096  # four octaves
EIGHTHS_OF_A_NAT = 355  # a UQ6.10 log2 times this is in eighths of a nat, Q16
WORST_MISS = 12  # eighths of a nat


@dataclass(frozen=True, eq=False)
class RecentPlan(Plan):
    moments: MomentPlan
    peaks: LoudnessPlan
    dimensions: Index
    filters: Index
    states: Index
    frame_step: Index
    blocks: Index
    block_frames: Index  # scored frames in a full block
    whole_frames: Index  # scored frames at which the sums over the whole attempt are halved
    path_count: Index  # an HMM's states, or 0
    visit_words: Index
    lag_step: Index  # frames between the levels that are compared to find a loop
    longest_pause: Index  # frames of a pause that those comparisons see, so that gaps cannot hide a loop
    first_lag: Index  # in lag steps
    last_lag: Index  # in lag steps

    @staticmethod
    @lru_cache
    def of(design: Design) -> RecentPlan:
        front, step, blocks = design.frontend, design.scoring.frame_step, design.decision.blocks
        block_frames, lag_step = front.frames_for(design.decision.window_s / blocks / step), front.frames_for(0.02)
        return RecentPlan(
            moments=MomentPlan.of(design, blocks * block_frames),
            peaks=LoudnessPlan.of(design),
            dimensions=design.features.dimensions,
            filters=front.filters,
            states=design.states,
            frame_step=step,
            blocks=blocks,
            block_frames=block_frames,
            whole_frames=2 * front.frames_for(MEMORY_S / 2 / step),
            path_count=design.states * (design.states > 1),
            visit_words=-(-design.background.components // 16),
            lag_step=lag_step,
            longest_pause=front.frames_for(0.2) + 1,
            first_lag=front.frames_for(0.1 / lag_step),
            last_lag=front.frames_for(1.3 / lag_step),
        )


class Whole(Record):
    frames: i32
    ratios_q8: i32


class Sums(Record):
    """Over scored frames. The first five have an entry for each block."""

    frames: Out[i32] = sized("blocks")
    ratios_q8: Out[i32] = sized("blocks")  # nats
    costs_q6: Out[i32] = sized("blocks")  # the background's, in nats
    spreads: Out[i32] = sized("blocks")  # how far the level is above the loudest filter, UQ6.10 octaves
    fluxes: Out[i32] = sized("blocks")  # how far the level moved since the frame before, UQ6.10 octaves
    paths_q8: Out[i32] = sized("path_count")  # the summed ratio along the best path into each state
    whole: Whole
    visited: u16  # the background's components that were the likeliest for some frame
    visits: Out[u16] = sized("visit_words")  # a bit for each


class RecentSpeech(Record):
    level: u16  # the latest frame's, UQ6.10
    flux: u16  # how far that frame's level moved
    pause: u16  # frames since the last frame of speech
    peak: u16  # the level of the louder frames
    sums: Sums
    misses: Out[u16] = sized("last_lag - first_lag + 1")
    loudness: Out[u8] = sized("last_lag")  # past levels, in eighths of a nat
    lag_phase: u8
    step_phase: u8
    block: u8  # the open one
    moments: Moments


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
def note_frame(d: RecentPlan, recent: RecentSpeech, level: i32, speech: bool) -> bool:
    """Let one frame pass, and say whether it is to be scored."""
    recent.flux = minimum(absolute(level - recent.level), MOST_FLUX)
    recent.level = level
    recent.pause = 0 if speech else minimum(recent.pause + 1, d.longest_pause)
    if recent.pause < d.longest_pause:
        if d.lag_step == 1 or recent.lag_phase == 0:
            note_loudness(d, recent.loudness, recent.misses, level, speech)
        if d.lag_step > 1:
            recent.lag_phase = recent.lag_phase + 1 if recent.lag_phase < d.lag_step - 1 else 0
    if d.frame_step == 1 or not speech:
        return speech
    phase = recent.step_phase
    recent.step_phase = phase + 1 if phase < d.frame_step - 1 else 0
    return phase == 0


@kernel("window sums")
def ring_sum(d: RecentPlan, blocks: In[i32]) -> i32:
    total: i32 = 0
    for block in range(d.blocks):
        total += blocks[block]
    return total


@kernel(inline=True)
def forget_speech(recent: RecentSpeech) -> None:
    clear(recent.sums)
    clear(recent.moments)


@kernel(inline=True)
def start_afresh(recent: RecentSpeech) -> None:
    """Forget all but the moments."""
    recent.block, recent.level, recent.pause, recent.lag_phase, recent.step_phase, recent.peak = 0, 0, 0, 0, 0, 0
    clear(recent.sums)
    clear(recent.misses)
    clear(recent.loudness)


@kernel("window sums", inline=True)
def open_block(d: RecentPlan, recent: RecentSpeech) -> None:
    """Forget the oldest block. A pass-phrase cannot lose its start, so then the whole window is forgotten."""
    sums, block = recent.sums, (Index(recent.block) + 1) & (d.blocks - 1)
    recent.block = block
    if d.states > 1 and sums.frames[block] > 0:
        forget_speech(recent)
    sums.frames[block], sums.ratios_q8[block], sums.costs_q6[block] = 0, 0, 0
    sums.spreads[block], sums.fluxes[block] = 0, 0


@kernel("window sums", inline=True)
def add_ratio(d: RecentPlan, whole: Whole, ratio_q8: i32) -> None:
    if whole.frames == d.whole_frames:
        whole.frames >>= 1
        whole.ratios_q8 >>= 1
    whole.frames += 1
    whole.ratios_q8 += ratio_q8


@kernel("window sums")
def sum_attempts(d: RecentPlan, ratios: In[i16], bounds: In[i32], count: Index, wholes: Whole) -> None:
    """Attempt n has the scored frames from bounds[n] to bounds[n + 1]."""
    for n in range(count):
        for t in range(Index(bounds[n]), Index(bounds[n + 1])):
            add_ratio(d, wholes[n], ratios[t * d.states])


@kernel("window sums")
def note_score(d: RecentPlan, recent: RecentSpeech, logs: In[u16], cost_q14: i32, best: Index, ratios: In[i16]) -> None:
    """Add a scored frame, given the background's cost and likeliest component, and a ratio for each state."""
    sums = recent.sums
    if sums.frames[Index(recent.block)] == d.block_frames:
        open_block(d, recent)
    if d.states > 1:
        frames = ring_sum(d, sums.frames)
        extend_paths(sums.paths_q8, ratios, d.states, Index(frames), sums.paths_q8)
    loudest: i32 = 0
    for i in range(d.filters):
        loudest = maximum(loudest, logs[i])
    block, visits = Index(recent.block), sums.visits[best >> 4 :]
    sums.frames[block] += 1
    sums.ratios_q8[block] += ratios[0]
    add_ratio(d, sums.whole, ratios[0])
    sums.costs_q6[block] += saturate(cost_q14 >> 8, 16)
    sums.spreads[block] += logs[d.filters] - loudest
    sums.fluxes[block] += recent.flux
    sums.visited += 1 - ((visits[0] >> (best & 15)) & 1)
    visits[0] |= 1 << (best & 15)


@kernel("window sums", inline=True)
def is_loud(d: RecentPlan, recent: RecentSpeech, margin: i32) -> bool:
    """Say whether a scored frame belongs in the moments. The weaker ones show more of the channel than of the voice."""
    if margin == 0:
        return True
    for _ in range(d.frame_step):
        recent.peak = next_peak(d.peaks, recent.peak, recent.level)
    return recent.level + margin >= recent.peak


@kernel("window sums")
def mark_loud(d: RecentPlan, margin: i32, levels: In[u16], count: Index, loud: Out[u8]) -> None:
    """Do as `is_loud` does for the levels of an attempt's scored frames."""
    recent = local(RecentSpeech, d)
    recent.peak = 0
    for t in range(count):
        recent.level = levels[t]
        loud[t] = 1 if is_loud(d, recent, margin) else 0


@kernel("window sums", inline=True)
def total_ratio_q8(d: RecentPlan, sums: Const[Sums]) -> i32:
    """Return the window's summed ratio. A pass-phrase takes it along the best path, which needs a frame a state."""
    if d.states > 1:
        return sums.paths_q8[d.states - 1] if ring_sum(d, sums.frames) >= d.states else 0
    return ring_sum(d, sums.ratios_q8)


@kernel("window sums")
def follow(
    d: RecentPlan,
    recent: RecentSpeech,
    loud_margin: i32,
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
        if note_frame(d, recent, frame[d.filters], speech[t] != 0):
            note_score(d, recent, frame, costs[scored], Index(bests[scored]), no_ratios)
            if is_loud(d, recent, loud_margin):
                add_frame(d.moments, recent.moments, scaling, cepstra[t * d.dimensions :])
            scored += 1
            if scored == most_scored:
                return t + 1
    return count

"""A decision over recent speech, and the guards that keep other sounds from being accepted.

The window is a ring of blocks. A block closes when it is full of speech or has been open too long, so the window is
bounded in time as well, and no sum grows on a stream that never ends.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import lru_cache

from fixedvq.compiler.language import In, Index, Out, Plan, Record, i16, i32, kernel, u8, u16
from fixedvq.design import Design
from fixedvq.design.formats import LOG_MEL
from fixedvq.kernels.primitives import maximum, minimum, wrap, wrapping_mac
from fixedvq.kernels.viterbi import extend_paths

ACCEPT, REJECT, TOO_LITTLE_SPEECH = 0, 1, 3
BLOCKS = 8
FRAMES, RATIO_SUM, SPREAD_SUM, VISITS = 0, 1, 2, 3  # a block's words; visits has a bit for each background component
LENGTHS = (1, 1.5, 2, 3)  # multiples of the least speech that each have a threshold
EIGHTHS_OF_A_NAT = 355  # a UQ6.10 log2 times this, Q16
WORST_MISS = 12


@dataclass(frozen=True, eq=False)
class DecisionPlan(Plan):
    filters: Index
    states: Index
    frame_step: Index
    block_frames: Index  # scored frames
    block_age: Index  # all frames
    block_words: Index
    window_words: Index  # the blocks, then the HMM's paths
    least_frames: Index
    least_trusted: Index  # scored frames that must pass the guards in an enrolment
    least_visits: Index
    least_spread: Index  # UQ6.10 octaves
    most_spread: Index
    lag_step: Index  # frames
    longest_pause: Index  # frames of a pause that the lags see, so that gaps cannot hide a loop
    first_lag: Index  # in lag steps
    last_lag: Index
    repetition: Index  # in 32nds

    @staticmethod
    @lru_cache
    def of(design: Design) -> DecisionPlan:
        decision, front, step = design.decision, design.frontend, design.scoring.frame_step
        block_words, lag_step = VISITS + -(-design.background.components // 32), front.frames_for(0.02)
        block_frames = front.frames_for(decision.window_s / BLOCKS / step)
        return DecisionPlan(
            filters=front.filters,
            states=design.states,
            frame_step=step,
            block_frames=block_frames,
            block_age=4 * block_frames * step,
            block_words=block_words,
            window_words=BLOCKS * block_words + design.states,
            least_frames=max(design.states, front.frames_for(decision.least_speech_s / step)),
            least_trusted=round(decision.least_enrolment_s * front.frames_per_second / step),
            least_visits=round(decision.variety * design.background.components),
            least_spread=int(LOG_MEL.quantise(decision.least_spread / math.log(2))),
            most_spread=int(LOG_MEL.quantise(decision.most_spread / math.log(2))),
            lag_step=lag_step,
            longest_pause=front.frames_for(0.2) + 1,
            first_lag=front.frames_for(0.1 / lag_step),
            last_lag=front.frames_for(1.3 / lag_step),
            repetition=round(32 * decision.repetition),
        )


class WindowState(Record):
    block: i32  # the open one
    age: i32  # frames since it opened
    pause: i32  # frames since the last of speech
    lag_phase: i32
    step_phase: i32


class Verdict(Record):
    decision: i32
    score_q8: i32  # nats a frame
    frames: i32
    total_q8: i32


@kernel("repetition")
def note_loudness(d: DecisionPlan, loudness: Out[u8], misses: Out[u16], level: i32, speech: bool) -> None:
    """Keep, for each lag, a leaky sum of how far the level is from what it was that long ago."""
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
        gap = wrap(now - older, 8)
        misses[lag + 1 - d.first_lag] = miss - (miss >> 6) + (minimum(maximum(gap, -gap), WORST_MISS) << 4)


@kernel("decision")
def window_sum(d: DecisionPlan, window: In[i32], word: Index) -> i32:
    total: i32 = 0
    for block in range(BLOCKS):
        total += window[block * d.block_words + word]
    return total


@kernel("decision")
def open_block(d: DecisionPlan, state: WindowState, window: Out[i32]) -> None:
    """Forget the oldest block. A pass-phrase cannot lose its start, so then it is forgotten whole."""
    state.block, state.age = (state.block + 1) & (BLOCKS - 1), 0
    first, stop = Index(state.block) * d.block_words, Index(state.block + 1) * d.block_words
    if d.states > 1 and window[first + FRAMES] > 0:
        first, stop = 0, BLOCKS * d.block_words
    for word in range(first, stop):
        window[word] = 0


@kernel("decision")
def note_frame(
    d: DecisionPlan, state: WindowState, window: Out[i32], loudness: Out[u8], misses: Out[u16], level: i32, speech: bool
) -> bool:
    """Let one frame pass, and say whether it is to be scored."""
    if state.age == d.block_age or window[Index(state.block) * d.block_words + FRAMES] == d.block_frames:
        open_block(d, state, window)
    state.age += 1
    state.pause = 0 if speech else minimum(state.pause + 1, d.longest_pause)
    if state.pause < d.longest_pause:
        if state.lag_phase == 0:
            note_loudness(d, loudness, misses, level, speech)
        state.lag_phase = state.lag_phase + 1 if state.lag_phase < d.lag_step - 1 else 0
    if not speech:
        return False
    phase = state.step_phase
    state.step_phase = phase + 1 if phase < d.frame_step - 1 else 0
    return phase == 0


@kernel("decision")
def note_score(
    d: DecisionPlan, state: WindowState, window: Out[i32], logs: In[u16], best: i32, ratios: In[i16]
) -> None:
    """Add a scored frame: its best background component, and its ratio for each state."""
    block = window[Index(state.block) * d.block_words :]
    if d.states > 1:
        paths = window[BLOCKS * d.block_words :]
        extend_paths(paths, ratios, d.states, Index(window_sum(d, window, FRAMES)), paths)
    loudest: i32 = 0
    for i in range(d.filters):
        loudest = maximum(loudest, logs[i])
    block[FRAMES] += 1
    block[RATIO_SUM] += ratios[0]
    block[SPREAD_SUM] += logs[d.filters] - loudest
    block[VISITS + (best >> 5)] |= wrapping_mac(0, 1 << (best & 15), 1 << (best & 16))


@kernel("decision")
def sounds_like_speech(d: DecisionPlan, window: In[i32], misses: In[u16]) -> bool:
    """Speech is long enough and varied, is neither a tone nor flat noise, and does not repeat."""
    frames, spread = window_sum(d, window, FRAMES), window_sum(d, window, SPREAD_SUM)
    visits: i32 = 0
    for word in range(VISITS, d.block_words):
        visited: i32 = 0
        for block in range(BLOCKS):
            visited |= window[block * d.block_words + word]
        for bit in range(32):
            visits += (visited >> bit) & 1
    least, total = misses[0], misses[0]
    for lag in range(1, d.last_lag - d.first_lag + 1):
        least = minimum(least, misses[lag])
        total += misses[lag]
    varied = visits >= d.least_visits and 32 * (d.last_lag - d.first_lag + 1) * least >= d.repetition * total
    return (
        frames >= d.least_frames and varied and spread >= d.least_spread * frames and spread <= d.most_spread * frames
    )


@kernel(counts_as=("div",))
def mean_q8(total_q8: i32, frames: i32) -> i32:
    """Divide, toward zero, where the result fits 16 bits. It keeps the C library's division out of a verifier."""
    left = maximum(total_q8, -total_q8)
    quotient: i32 = 0
    for step in range(15):
        if frames > 0 and left >= frames << (14 - step):
            left -= frames << (14 - step)
            quotient += 1 << (14 - step)
    return -quotient if total_q8 < 0 else quotient


@kernel("decision")
def length_class(d: DecisionPlan, frames: i32) -> i32:
    """Return the place of the last of LENGTHS that this many frames reach."""
    if frames >= 2 * d.least_frames:
        return 3 if frames >= 3 * d.least_frames else 2
    return 1 if frames << 1 >= 3 * d.least_frames else 0


@kernel("decision")
def judge(
    d: DecisionPlan, window: In[i32], misses: In[u16], thresholds_q8: In[i16], anchor_q8: i32, verdict: Verdict
) -> None:
    """Decide on the window as it stands. A short test takes its own, higher, threshold."""
    frames, total_q8 = window_sum(d, window, FRAMES), window_sum(d, window, RATIO_SUM)
    if d.states > 1:
        total_q8 = window[d.window_words - 1] if frames >= d.states else 0
    verdict.frames, verdict.total_q8, verdict.score_q8 = frames, total_q8, mean_q8(total_q8, frames)
    verdict.decision = TOO_LITTLE_SPEECH
    if sounds_like_speech(d, window, misses):
        threshold_q8 = thresholds_q8[length_class(d, frames)] + anchor_q8
        verdict.decision = ACCEPT if total_q8 > threshold_q8 * frames else REJECT


@kernel("decision")
def is_talking(d: DecisionPlan, block: i32, window: In[i32]) -> bool:
    """Say whether the last two blocks hold half a block of speech, which a click or two does not."""
    before = Index((block + BLOCKS - 1) & (BLOCKS - 1))
    recent = window[Index(block) * d.block_words + FRAMES] + window[before * d.block_words + FRAMES]
    return recent << 1 >= d.block_frames


@kernel("decision")
def follow(
    d: DecisionPlan,
    state: WindowState,
    window: Out[i32],
    loudness: Out[u8],
    misses: Out[u16],
    logs: In[u16],
    speech: In[u8],
    count: Index,
    bests: In[u16],
    ratios: In[i16],
    thresholds_q8: In[i16],
    anchor_q8: i32,
    latest: Verdict,
) -> i32:
    """Pass a recording whose scored frames' `bests` and `ratios` are known. Return how many passed the guards.

    `latest` is the verdict at the last frame of talk, however short: an earlier speaker does not answer for it.
    Stray frames after enough speech do not count, since by then the window has forgotten part of that speech.
    """
    scored = 0
    trusted: i32 = 0
    for t in range(count):
        frame = logs[t * (d.filters + 1) :]
        if note_frame(d, state, window, loudness, misses, frame[d.filters], speech[t] != 0):
            note_score(d, state, window, frame, bests[scored], ratios[scored * d.states :])
            scored += 1
            trusted += 1 if sounds_like_speech(d, window, misses) else 0
            if is_talking(d, state.block, window) or latest.frames < d.least_frames:
                judge(d, window, misses, thresholds_q8, anchor_q8, latest)
    return trusted

"""How far a frame is under the talker's own level, so that other talkers and a codec's leavings can be left out.

A peak level follows the louder frames. It rises at a limited rate, so that a thump hardly moves it, and sinks slowly.
Levels and margins are UQ6.10 octaves of power, and a margin of zero lets every frame through.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache

from fixedvq.compiler.language import In, Index, Out, Plan, Record, clear, i32, kernel, local, u8, u16
from fixedvq.design import Design
from fixedvq.design.formats import level_steps
from fixedvq.design.sections import MEMORY_S
from fixedvq.kernels.primitives import maximum, minimum

RISE_S = 0.35  # the most that the peak's time constant is
LARGEST_STEP = level_steps(12)  # a louder frame pulls the peak no harder than this
LARGEST_LAG = level_steps(36)  # the peak is never further under a frame, which gives it a start
FALL_DB_A_SECOND = 3.0
HANGOVER_S = 0.3  # in which a syllable dies away
DIED_AWAY = level_steps(30)  # under the peak


@dataclass(frozen=True, eq=False)
class LoudnessPlan(Plan):
    peak_shift: Index
    peak_fall: Index  # in a frame
    hangover: Index  # frames after a loud one that may be its tail
    memory_frames: Index  # with no loud one, after which a talker is forgotten

    @staticmethod
    @lru_cache
    def of(design: Design) -> LoudnessPlan:
        front = design.frontend
        return LoudnessPlan(
            peak_shift=front.frames_for(RISE_S).bit_length() - 1,
            peak_fall=level_steps(FALL_DB_A_SECOND / front.frames_per_second),
            hangover=front.frames_for(HANGOVER_S),
            memory_frames=front.frames_for(MEMORY_S),
        )


class Loudness(Record):
    peak: u16
    since: u16  # frames since the last loud one


@kernel("attempts")
def next_peak(d: LoudnessPlan, peak: i32, level: i32) -> i32:
    if level <= peak:
        return maximum(peak - d.peak_fall, level)
    return maximum(peak + (minimum(level - peak, LARGEST_STEP) >> d.peak_shift), level - LARGEST_LAG)


@kernel("attempts", inline=True)
def is_heard(d: LoudnessPlan, state: Loudness, margin: i32, level: i32, speech: bool) -> bool:
    """Let a frame pass, and say whether it is speech that is not faint. Faint sound does not lower the peak."""
    if margin == 0:
        return speech
    if speech and level + margin >= state.peak:
        state.peak, state.since = next_peak(d, state.peak, level), 0
    elif state.since < d.memory_frames:
        state.since += 1
    else:
        state.peak = 0
    return speech and state.since <= d.hangover and level + DIED_AWAY >= state.peak


@kernel("attempts")
def unmark_faint(d: LoudnessPlan, margin: i32, logs: In[u16], stride: Index, speech: Out[u8], count: Index) -> None:
    state = local(Loudness, d)
    clear(state)
    for t in range(count):
        speech[t] = 1 if is_heard(d, state, margin, logs[t * stride + stride - 1], speech[t] != 0) else 0

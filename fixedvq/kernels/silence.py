"""Silence removal: a frame is speech if its level is a margin above the lowest recent level.

Speech falls to the noise floor every half second or so, while a steady sound stays near its own minimum and so counts
as silence. Only minima are kept, over two blocks of frames, so a thump or a change of gain is soon forgotten.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import lru_cache

from fixedvq.compiler.language import In, Index, Out, Plan, Record, i32, kernel, u8, u16
from fixedvq.design import Design
from fixedvq.design.formats import LOG_MEL
from fixedvq.design.sections import MEL_FLOOR_LOG2
from fixedvq.kernels.primitives import maximum

LOUDEST = 65535  # the highest UQ6.10 level


@dataclass(frozen=True, eq=False)
class SilencePlan(Plan):
    silence_block: Index  # frames in a block
    silence_margin: Index  # UQ6.10 octaves of power
    quietest_level: Index  # UQ6.10; a little over the rounding noise of 16-bit audio

    @staticmethod
    @lru_cache
    def of(design: Design) -> SilencePlan:
        front = design.frontend
        return SilencePlan(
            silence_block=front.frames_for(design.silence.block_ms / 1000),
            silence_margin=round(design.silence.margin_db / 10 * math.log2(10) * 2**LOG_MEL.fraction),
            quietest_level=int(LOG_MEL.quantise(math.log2(front.window * front.points / 32) - MEL_FLOOR_LOG2)),
        )


class SilenceState(Record):
    """Levels are kept as depths below LOUDEST, so that a state of zeros means that nothing has been heard."""

    deepest: i32  # the lowest level of this block
    deepest_before: i32  # the lowest level of the block before
    age: i32  # frames in this block


@kernel("silence")
def is_speech(d: SilencePlan, state: SilenceState, level: i32) -> bool:
    """Return level > margin + the lowest level of this block and the one before. Levels are UQ6.10 octaves."""
    depth = LOUDEST - maximum(level, d.quietest_level)
    state.deepest = maximum(state.deepest, depth)
    speech = depth + d.silence_margin < maximum(state.deepest, state.deepest_before)
    state.age += 1
    if state.age == d.silence_block:
        state.deepest_before = state.deepest
        state.deepest, state.age = 0, 0
    return speech


@kernel("silence")
def mark_speech(d: SilencePlan, state: SilenceState, levels: In[u16], frames: Index, speech: Out[u8]) -> None:
    for t in range(frames):
        speech[t] = 1 if is_speech(d, state, levels[t]) else 0

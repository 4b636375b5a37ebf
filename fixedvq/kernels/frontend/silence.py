"""Silence removal: a frame is speech if its level is a margin above the lowest recent level.

Speech falls to the noise floor every half second or so, while a steady sound stays near its own minimum and so counts
as silence. Only minima are kept, over two blocks of frames, so a thump or a change of gain is soon forgotten.

A design may also floor each filter's power under a running level. A codec or a denoiser leaves deep holes in the
spectrum, which would otherwise outweigh the voice in the cepstra.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import lru_cache

from fixedvq.compiler.language import In, Index, Out, Plan, Record, i32, kernel, u8, u16
from fixedvq.design import Design
from fixedvq.design.formats import LOG_MEL, level_steps
from fixedvq.design.sections import FLOOR_FALL_S, FLOOR_RISE_S
from fixedvq.kernels.primitives import maximum

LOUDEST = 65535  # the highest UQ6.10 level


@dataclass(frozen=True, eq=False)
class SilencePlan(Plan):
    silence_block: Index  # frames in a block
    silence_margin: Index  # UQ6.10 octaves of power
    quietest_level: Index  # UQ6.10; a little over the rounding noise of 16-bit audio
    filters: Index
    floor_depth: Index  # UQ6.10 octaves under the running level; 0 for no floor
    floor_rise: Index  # Q8 share of the way up to a frame's level that the running level moves
    floor_fall: Index  # and of the way down

    @staticmethod
    @lru_cache
    def of(design: Design) -> SilencePlan:
        front = design.frontend
        return SilencePlan(
            silence_block=front.frames_for(design.silence.block_ms / 1000),
            silence_margin=level_steps(design.silence.margin_db),
            quietest_level=int(LOG_MEL.quantise(math.log2(front.window * front.points / 32) - design.mel_floor_log2)),
            filters=front.filters,
            floor_depth=level_steps(design.silence.floor_db or 0),
            floor_rise=math.ceil(-256 * math.expm1(-1 / FLOOR_RISE_S / front.frames_per_second)),
            floor_fall=math.ceil(-256 * math.expm1(-1 / FLOOR_FALL_S / front.frames_per_second)),
        )


class SilenceState(Record):
    """Levels are kept as depths below LOUDEST, so that a state of zeros means that nothing has been heard."""

    deepest: u16  # the lowest level of this block
    deepest_before: u16  # the lowest level of the block before
    age: u16  # frames in this block
    running: u16  # the level that the floor follows, UQ6.10; it is not a depth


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


@kernel(inline=True)
def followed(d: SilencePlan, running: i32, level: i32) -> i32:
    """Move a running level toward a frame's, quickly up and slowly down. Zero means that nothing has been heard."""
    step = level - running
    return running + (step if running == 0 else (step * (d.floor_rise if step > 0 else d.floor_fall)) >> 8)


@kernel("floor")
def floor_filters(d: SilencePlan, state: SilenceState, logs: Out[u16]) -> None:
    """Move the running level toward the frame's, and raise every filter to floor_depth under it."""
    state.running = followed(d, state.running, logs[d.filters])
    lowest = state.running - d.floor_depth
    for i in range(d.filters):
        logs[i] = maximum(logs[i], lowest)


@kernel("silence")
def mark_speech(d: SilencePlan, state: SilenceState, levels: In[u16], frames: Index, speech: Out[u8]) -> None:
    for t in range(frames):
        speech[t] = 1 if is_speech(d, state, levels[t]) else 0


@kernel("floor")
def floor_frames(d: SilencePlan, state: SilenceState, logs: Out[u16], frames: Index, has_spectrum: In[u8]) -> None:
    """The running level follows every frame, even one that has no filters to floor."""
    for t in range(frames):
        frame = logs[t * (d.filters + 1) :]
        if has_spectrum[t] != 0:
            floor_filters(d, state, frame)
        else:
            state.running = followed(d, state.running, frame[d.filters])

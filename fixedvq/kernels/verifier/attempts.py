"""Attempts: a stream is cut into stretches of talk, and each stretch gets one decision.

People pause as they talk, so a short pause ends an attempt only once it has enough talk for a decision and has lasted
three times that long. Talk is the frames of speech and the brief gaps between them, which makes its length much the
same in noise as in quiet.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache

from fixedvq.compiler.language import Const, In, Index, Plan, Record, clear, i32, kernel, local, u8, u16
from fixedvq.design import Design
from fixedvq.design.formats import level_steps
from fixedvq.design.sections import BRIEF_GAP_S, FAINT_DB, MEMORY_S, STRAY_S, TALK_LEVEL_S
from fixedvq.kernels.primitives import maximum, minimum

MOST_TALK = 32767  # frames; the count stops here
PAUSE_UNDONE = 4  # frames of pause that one frame of talk takes back, so that clicks cannot hold an attempt open


@dataclass(frozen=True, eq=False)
class AttemptPlan(Plan):
    stray_frames: Index  # less talk than this is a click, and no attempt
    least_talk: Index  # frames of talk that a decision needs
    least_age: Index  # frames from its first talk before a short pause can end an attempt
    brief_gap: Index  # the longest gap that counts as talk, in frames
    short_pause: Index  # frames
    long_pause: Index  # frames
    faint_level: Index  # UQ6.10 octaves; sound this far under the talk's level is part of a pause
    level_shift: Index  # the talk's level is a mean over 2^level_shift frames
    held_frames: Index  # how long a verdict stands
    evidence_frames: Index  # of quiet, for which an undecided attempt counts

    @staticmethod
    @lru_cache
    def of(design: Design) -> AttemptPlan:
        decision, frames = design.decision, design.frontend.frames_for
        return AttemptPlan(
            stray_frames=frames(min(STRAY_S, decision.least_speech_s)),
            least_talk=frames(decision.least_speech_s),
            least_age=frames(3 * decision.least_speech_s),
            brief_gap=frames(BRIEF_GAP_S),
            short_pause=frames(decision.pause_s),
            long_pause=frames(2 * decision.pause_s),
            faint_level=level_steps(FAINT_DB),
            level_shift=frames(TALK_LEVEL_S).bit_length() - 1,
            held_frames=min(frames(3 * decision.window_s), 65535),
            evidence_frames=frames(MEMORY_S),
        )


class AttemptState(Record):
    """All zeros means that no attempt is open."""

    talk: u16  # frames
    age: u16  # frames since the first of them
    gap: u16  # frames since the last frame of talk
    pause: u16  # frames of pause that talk has not taken back
    level: u16  # the talk's running mean level, UQ6.10


@kernel("attempts")
def ends_attempt(d: AttemptPlan, state: AttemptState, level: i32, speech: bool) -> bool:
    """Let one frame pass, and say whether it ends the attempt. The caller then reads `talk` and zeros the state."""
    settled = state.talk >= d.least_talk and state.age == d.least_age
    if speech and not (settled and level + d.faint_level < state.level):
        state.level = level if state.talk == 0 else state.level + ((level - state.level) >> d.level_shift)
        state.talk = minimum(state.talk + 1 + (state.gap if state.gap <= d.brief_gap else 0), MOST_TALK)
        state.gap = 0
        state.pause = maximum(state.pause - PAUSE_UNDONE, 0)
    elif state.talk > 0:
        state.gap += 1
        state.pause += 1
    state.age += 1 if state.talk > 0 and state.age < d.least_age else 0
    return state.pause >= (d.short_pause if settled else d.long_pause)


class Turn(Record):
    """Whose verdict stands. It counts talk for itself, since a front end that is shared does not see its resets."""

    held_for: u16  # frames for which the last attempt's verdict still stands
    talk: u16  # frames of it in the open attempt
    remembered_for: u16  # frames of quiet for which the evidence still counts
    untaken: bool  # that verdict has not yet been taken


@kernel(inline=True)
def is_talking(d: AttemptPlan, turn: Const[Turn]) -> bool:
    """Say whether an attempt is open, and is more than a click."""
    return turn.talk >= d.stray_frames


@kernel(inline=True)
def follow_talk(d: AttemptPlan, turn: Turn, talk: i32) -> None:
    """Let a frame pass that adds some talk. An earlier speaker's verdict never stands once someone is talking."""
    turn.talk += talk
    if is_talking(d, turn):
        turn.held_for = 0
    else:
        turn.held_for = maximum(turn.held_for - 1, 0)
        turn.remembered_for = maximum(turn.remembered_for - 1, 0)


@kernel(inline=True)
def end_turn(d: AttemptPlan, turn: Turn) -> None:
    """End the open attempt. If it is more than a click, its verdict now stands."""
    if is_talking(d, turn):
        turn.held_for = d.held_frames
        turn.untaken = True
    if turn.talk >= d.least_talk:
        turn.remembered_for = d.evidence_frames
    turn.talk = 0


@kernel("attempts")
def find_end(d: AttemptPlan, turn: Turn, logs: In[u16], stride: Index, speech: In[u8], count: Index) -> i32:
    """Return how many frames it takes to end a new attempt, or 0 if it is still open after all `count`."""
    state = local(AttemptState, d)
    clear(state)
    for t in range(count):
        talk_before = state.talk
        ends = ends_attempt(d, state, logs[t * stride + stride - 1], speech[t] != 0)
        follow_talk(d, turn, state.talk - talk_before)
        if ends:
            return t + 1
    return 0

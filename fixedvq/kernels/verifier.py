"""The verifier on a stream: it scores each frame of speech, and judges each attempt as it ends.

A `model` is a stored model's words. It is read only if the verifier `has_model`.
"""

from __future__ import annotations

from fixedvq.compiler.language import (
    Address,
    Const,
    In,
    Index,
    Record,
    as_record,
    clear,
    i16,
    i32,
    kernel,
    local,
)
from fixedvq.kernels.attempts import Turn, end_turn, follow_talk, is_talking
from fixedvq.kernels.decision import NO_MODEL, NO_REASON, Verdict, begin_verdict, hindrance, judge_summary
from fixedvq.kernels.frames import (
    Frame,
    FrameScore,
    Frontend,
    StreamPlan,
    add_to_recent,
    push_samples,
    score_frame,
    start_attempt,
)
from fixedvq.kernels.primitives import pair
from fixedvq.kernels.recent import RecentSpeech, note_frame, total_ratio_q8
from fixedvq.kernels.stored import StoredModel, quick_hash
from fixedvq.kernels.summary import Summary, summarise


class Verifier(Record):
    model: Address
    model_hash: i32
    threshold_q8: i32
    has_model: bool
    turn: Turn
    held: Verdict  # the latest
    recent: RecentSpeech
    frontend: Frontend


@kernel()
def reset(verifier: Verifier) -> None:
    """Forget all audio, and any verdict."""
    clear(verifier.turn)
    clear(verifier.held)
    clear(verifier.recent)
    clear(verifier.frontend)


@kernel(inline=True)
def start_verifier(d: StreamPlan, verifier: Verifier, model: In[i32], is_valid: bool, threshold_q8: i32) -> None:
    verifier.has_model, verifier.threshold_q8 = is_valid, threshold_q8
    verifier.model_hash = quick_hash(d.speaker, model) if is_valid else 0
    reset(verifier)


@kernel(inline=True)
def judge_in(d: StreamPlan, verifier: Verifier, model: In[i32], intact: bool, summary: Summary) -> None:
    summarise(d.decision.summary, verifier.recent, summary)
    reason = hindrance(d.decision, summary.measures, verifier.turn.talk) if intact else NO_MODEL
    total_q8 = total_ratio_q8(d.recent, verifier.recent.sums)
    begin_verdict(verifier.held, summary.measures.frames, total_q8, reason)
    if reason == NO_REASON:
        profile = as_record(StoredModel, d, model).profile
        judge_summary(d.decision, profile, summary, verifier.threshold_q8, verifier.held)


@kernel("decision")
def decide(d: StreamPlan, verifier: Verifier, model: In[i32]) -> None:
    """Judge the open attempt as it stands, unless an earlier verdict does. A model that has changed accepts no one."""
    intact = verifier.has_model and quick_hash(d.speaker, model) == verifier.model_hash
    if intact and verifier.turn.held_for > 0:
        return
    if d.lends_fft_words:
        # Between calls, each of the FFT's words holds only a 16-bit sample. Pairing them frees room for the summary.
        samples, half = verifier.frontend.mfcc.work, d.mfcc.spectrum.fft.fft_size >> 1
        for i in range(half):
            samples[i] = pair(samples[i], i16(samples[half + i]))
        judge_in(d, verifier, model, intact, as_record(Summary, d, samples[half:]))
        for i in range(half):
            samples[half + i] = samples[i] >> 16
    else:
        summary = local(Summary, d)
        judge_in(d, verifier, model, intact, summary)


@kernel(inline=True)
def take_verdict(verifier: Verifier) -> bool:
    """Say whether a verdict stands that has not been taken, and mark it as taken."""
    untaken = verifier.turn.untaken and verifier.turn.held_for > 0
    verifier.turn.untaken = False
    return untaken


@kernel()
def conclude(d: StreamPlan, verifier: Verifier, model: In[i32]) -> None:
    if is_talking(d.decision.attempts, verifier.turn):
        decide(d, verifier, model)
    end_turn(d.decision.attempts, verifier.turn)
    clear(verifier.recent)


@kernel(inline=True)
def end_attempt(d: StreamPlan, verifier: Verifier, model: In[i32]) -> None:
    conclude(d, verifier, model)
    start_attempt(verifier.frontend)


@kernel(inline=True)
def follow_frame(d: StreamPlan, verifier: Verifier, model: In[i32], frame: Const[Frame], score: FrameScore) -> bool:
    """Say whether the frame ends an attempt."""
    score.scored = False
    if not frame.ready:
        return False
    if verifier.has_model and note_frame(d.recent, verifier.recent, frame.logs[d.recent.filters], frame.speech):
        score.scored = True
        score_frame(d, frame, as_record(StoredModel, d, model).mixtures, True, score)
        add_to_recent(d, verifier.recent, frame, score)
    follow_talk(d.decision.attempts, verifier.turn, frame.talk)
    return frame.ends_attempt


@kernel("shell")
def push_frame(d: StreamPlan, verifier: Verifier, model: In[i32], frame: Const[Frame], score: FrameScore) -> None:
    if follow_frame(d, verifier, model, frame, score):
        conclude(d, verifier, model)


@kernel("shell")
def hear_frame(d: StreamPlan, verifier: Verifier, model: In[i32], samples: In[i16], count: Index) -> Index:
    """Take samples up to the end of a frame, and return how many, negated if that ends an attempt.

    It stands alone so that the frame is off the stack before a decision needs the room.
    """
    frame, score = local(Frame, d), local(FrameScore, d)
    taken = push_samples(d, verifier.frontend, samples, count, frame)
    return -taken if follow_frame(d, verifier, model, frame, score) else taken


@kernel(inline=True)
def hear(d: StreamPlan, verifier: Verifier, model: In[i32], samples: In[i16], count: Index) -> Index:
    """Take samples up to the end of a frame, and return how many."""
    taken = hear_frame(d, verifier, model, samples, count)
    if taken < 0:
        conclude(d, verifier, model)
    return -taken if taken < 0 else taken

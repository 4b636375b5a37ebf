"""The verifier on a stream: it scores each frame of speech, and judges each attempt in the frames after its end.

Until that verdict the attempt's moments hold its Gaussian, so the next attempt's frames wait to be added to them.
A `model` is a stored model's words. It is read only if the verifier `has_model`.
"""

from __future__ import annotations

from fixedvq.compiler.language import (
    Address,
    Const,
    In,
    Index,
    Out,
    Record,
    as_record,
    clear,
    i16,
    i32,
    kernel,
    local,
    scratch,
    sized,
    u8,
)
from fixedvq.kernels.network.embedding import pool_recent_frame
from fixedvq.kernels.network.network import NetworkState
from fixedvq.kernels.primitives import pair, wrap
from fixedvq.kernels.verifier.attempts import Turn, end_turn, follow_talk, is_talking
from fixedvq.kernels.verifier.decision import Evidence, Verdict, carry_evidence
from fixedvq.kernels.verifier.deliberation import Deliberation, deliberate, open_deliberation
from fixedvq.kernels.verifier.frames import (
    Frame,
    FrameScore,
    Frontend,
    StreamPlan,
    push_samples,
    score_frame,
    start_attempt,
)
from fixedvq.kernels.verifier.moments import add_quarters, in_quarters
from fixedvq.kernels.verifier.recent import RecentSpeech, is_loud, note_frame, note_score, start_afresh
from fixedvq.kernels.verifier.stored import StoredModel, quick_hash


class Verifier(Record):
    model: Address
    model_hash: i32
    threshold_q8: i32
    has_model: bool
    shares_left: u8  # of the decision on the attempt that has ended
    waiting: u8  # frames
    turn: Turn
    evidence: Evidence
    held: Verdict  # the latest
    recent: RecentSpeech
    frontend: Frontend
    network: NetworkState = sized("has_network")
    deliberation: Deliberation
    waiting_q2: Out[i32] = sized("statics")  # for each cepstrum, five bits of each waiting frame, the latest lowest


@kernel()
def reset(d: StreamPlan, verifier: Verifier) -> None:
    """Forget all audio, evidence and verdicts."""
    verifier.shares_left, verifier.waiting = 0, 0
    clear(verifier.waiting_q2)
    clear(verifier.turn)
    clear(verifier.held)
    clear(verifier.recent)
    clear(verifier.frontend)
    if d.decision.embedding.has_network:
        clear(verifier.network)
        clear(verifier.deliberation.pool)


@kernel(inline=True)
def start_verifier(d: StreamPlan, verifier: Verifier, model: In[i32], is_valid: bool, threshold_q8: i32) -> None:
    verifier.has_model, verifier.threshold_q8 = is_valid, threshold_q8
    verifier.model_hash = quick_hash(d.speaker, model) if is_valid else 0
    reset(d, verifier)


@kernel()
def is_intact(d: StreamPlan, verifier: Const[Verifier], model: In[i32]) -> bool:
    """A model that has changed since it was examined accepts no one."""
    return verifier.has_model and quick_hash(d.speaker, model) == verifier.model_hash


@kernel()
def open_decision(d: StreamPlan, verifier: Verifier, intact: bool) -> None:
    if verifier.turn.remembered_for == 0:
        verifier.evidence.carried_q8, verifier.evidence.looks = 0, 0
    open_deliberation(d.deliberation, verifier.deliberation, verifier.recent, verifier.turn.talk, intact, verifier.held)


@kernel(inline=True)
def take_shares(
    d: StreamPlan, verifier: Verifier, model: In[i32], first: Index, stop: Index, gaussian: Out[i32]
) -> None:
    own, moments = verifier.deliberation, verifier.recent.moments
    deliberate(
        d.deliberation,
        own,
        first,
        stop,
        moments,
        gaussian,
        model,
        verifier.evidence,
        verifier.threshold_q8,
        verifier.held,
    )


@kernel("moments")
def add_waiting(d: StreamPlan, verifier: Verifier) -> None:
    """Give the moments and the pool to the next attempt."""
    plan, moments = d.recent.moments, verifier.recent.moments
    z_q2 = scratch(i32, plan.statics + (plan.statics & 1))
    moments.frames = 0
    for word in range(plan.moment_words):
        moments.rows[word] = 0
    for t in range(Index(verifier.waiting) if d.most_waiting else 0):
        for i in range(plan.statics):
            z_q2[i] = wrap(verifier.waiting_q2[i] >> (5 * (Index(verifier.waiting) - 1 - t)), 5)
        add_quarters(plan, moments, z_q2)
    verifier.waiting = 0
    if d.decision.embedding.has_network:
        clear(verifier.deliberation.pool)


@kernel()
def advance(d: StreamPlan, verifier: Verifier, model: In[i32], most_shares: Index) -> None:
    """Go on with the decision on the attempt that has ended, if there is one."""
    left = Index(verifier.shares_left)
    if left > 0:
        first, taken = d.deliberation.delay + 1 - left, most_shares if most_shares < left else left
        verifier.shares_left = left - taken
        take_shares(d, verifier, model, first, first + taken, verifier.recent.moments.rows)
        if taken == left:
            carry_evidence(d.decision, verifier.evidence, verifier.threshold_q8, verifier.held)
            add_waiting(d, verifier)


@kernel(inline=True)
def finish_decision(d: StreamPlan, verifier: Verifier, model: In[i32]) -> None:
    advance(d, verifier, model, d.deliberation.delay + 1)


@kernel("decision")
def decide(d: StreamPlan, verifier: Verifier, model: In[i32]) -> None:
    """Judge the open attempt as it stands, unless an earlier verdict does. That adds nothing to the evidence."""
    finish_decision(d, verifier, model)
    intact = is_intact(d, verifier, model)
    if intact and verifier.turn.held_for > 0:
        return
    open_decision(d, verifier, intact)
    if d.lends_fft_words:
        # Between calls, each of the FFT's words holds only a 16-bit sample. Pairing them frees room for the Gaussian.
        samples, half = verifier.frontend.mfcc.work, d.mfcc.spectrum.fft.fft_size >> 1
        for i in range(half):
            samples[i] = pair(samples[i], i16(samples[half + i]))
        take_shares(d, verifier, model, 0, d.deliberation.delay + 1, samples[half:])
        for i in range(half):
            samples[half + i] = samples[i] >> 16
    else:
        gaussian = scratch(i32, d.recent.moments.gaussian_words)
        take_shares(d, verifier, model, 0, d.deliberation.delay + 1, gaussian)


@kernel(inline=True)
def take_verdict(verifier: Verifier) -> bool:
    """Say whether a verdict stands that has not been taken, and mark it as taken."""
    if verifier.shares_left > 0:
        return False
    untaken = verifier.turn.untaken and verifier.turn.held_for > 0
    verifier.turn.untaken = False
    return untaken


@kernel("decision")
def conclude(d: StreamPlan, verifier: Verifier, model: In[i32]) -> None:
    """End the open attempt. If it is more than a click, take the first share of its decision."""
    finish_decision(d, verifier, model)
    if is_talking(d.decision.attempts, verifier.turn):
        intact = is_intact(d, verifier, model)
        open_decision(d, verifier, intact)
        verifier.shares_left = d.deliberation.delay + 1
        advance(d, verifier, model, 1)
    else:
        add_waiting(d, verifier)
    end_turn(d.decision.attempts, verifier.turn)
    start_afresh(verifier.recent)
    if d.decision.embedding.has_network:
        clear(verifier.network)


@kernel(inline=True)
def end_attempt(d: StreamPlan, verifier: Verifier, model: In[i32]) -> None:
    conclude(d, verifier, model)
    finish_decision(d, verifier, model)
    start_attempt(verifier.frontend)


@kernel("moments")
def add_or_keep_waiting(d: StreamPlan, verifier: Verifier, cepstra: In[i16]) -> None:
    plan = d.recent.moments
    z_q2 = scratch(i32, plan.statics + (plan.statics & 1))
    in_quarters(plan, d.learnt.scaling, cepstra, z_q2)
    if d.most_waiting and verifier.shares_left > 0:
        for i in range(plan.statics):
            verifier.waiting_q2[i] = ((verifier.waiting_q2[i] & 0x1FFFFFF) << 5) | (z_q2[i] & 31)
        verifier.waiting += 1
    else:
        add_quarters(plan, verifier.recent.moments, z_q2)


@kernel("shell", inline=True)
def push_frame(d: StreamPlan, verifier: Verifier, model: In[i32], frame: Const[Frame], score: FrameScore) -> None:
    score.scored = False
    if not frame.ready:
        return
    advance(d, verifier, model, 1)
    if verifier.has_model and note_frame(d.recent, verifier.recent, frame.logs[d.recent.filters], frame.speech):
        score.scored = True
        score_frame(d, frame, as_record(StoredModel, d, model).mixtures, True, score)
        note_score(d.recent, verifier.recent, frame.logs, score.background_cost, score.best, score.ratios)
        if is_loud(d.recent, verifier.recent, d.decision.loud_margin):
            add_or_keep_waiting(d, verifier, frame.cepstra)
    if d.decision.embedding.has_network and verifier.has_model:
        pool_recent_frame(d.decision.embedding, verifier.network, frame.logs, frame.speech, verifier.deliberation.pool)
    follow_talk(d.decision.attempts, verifier.turn, frame.talk)
    if frame.ends_attempt:
        conclude(d, verifier, model)


@kernel("shell")
def follow_frame(d: StreamPlan, verifier: Verifier, model: In[i32], frame: Const[Frame]) -> None:
    """It stands alone so that the score is not on the stack beside the FFT's sums."""
    score = local(FrameScore, d)
    push_frame(d, verifier, model, frame, score)


@kernel(inline=True)
def hear(d: StreamPlan, verifier: Verifier, model: In[i32], samples: In[i16], count: Index) -> Index:
    """Take samples up to the end of a frame, and return how many."""
    frame = local(Frame, d)
    taken = push_samples(d, verifier.frontend, d.decision.faint_margin, samples, count, frame)
    if frame.ready:
        follow_frame(d, verifier, model, frame)
    return taken

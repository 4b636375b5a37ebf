"""Enrolment on a stream. Sound is heard in segments; a segment's frames are pending until it is judged to be speech.

Adaptation tallies each frame that is kept, and finishes the mixture in place: the mixture starts one group before the
tallies, and never overtakes them. Any other trainer keeps the frames themselves.
The `earlier` model is read only in an update.
"""

from __future__ import annotations

from dataclasses import dataclass

from fixedvq.compiler.language import (
    Address,
    Const,
    In,
    Index,
    Out,
    Plan,
    Record,
    as_record,
    clear,
    i8,
    i16,
    i32,
    kernel,
    local,
    sized,
    u16,
)
from fixedvq.design import Design
from fixedvq.kernels.model.adaptation import MOST_ADAPTED_FRAMES, adapt, tally_frame
from fixedvq.kernels.model.clustering import offer_start, start_rank
from fixedvq.kernels.model.training import TrainingMemory, TrainingPlan, train_mixture
from fixedvq.kernels.network.embedding import Pool, add_pool, cosine_of_pool_q14, pool_frame
from fixedvq.kernels.network.network import NetworkState
from fixedvq.kernels.primitives import wrapping_add
from fixedvq.kernels.verifier.decision import DecisionPlan, copy_words, sounds_like_speech
from fixedvq.kernels.verifier.enrolment import (
    EnrolmentPlan,
    add_embedding,
    add_sitting,
    finish_profile,
    merge_segment,
    progress_percent,
    tally_own_components,
)
from fixedvq.kernels.verifier.frames import Frame, FrameScore, Frontend, StreamPlan, push_samples, score_frame
from fixedvq.kernels.verifier.moments import add_frame
from fixedvq.kernels.verifier.recent import (
    RecentSpeech,
    forget_speech,
    is_loud,
    note_frame,
    note_score,
    ring_sum,
    total_ratio_q8,
)
from fixedvq.kernels.verifier.stored import VALID, StoredModel, seal
from fixedvq.kernels.verifier.summary import Summary, summarise
from fixedvq.kernels.verifier.updates import Guard, is_copy, is_firmly_rejected, judge_segment

ENROLMENT_SECONDS = 24.0  # of speech that a trainer with a frame buffer keeps
ENROLL_AGAIN = 4  # after the faults of a stored model


def enrolment_frames(design: Design, seconds: float = ENROLMENT_SECONDS) -> int | None:
    """The most frames of speech that the device enrols with, or None if the trainer runs only on the host."""
    training = design.training
    if design.adapted:
        return MOST_ADAPTED_FRAMES
    if training.trainer == "lbg" or (training.trainer in ("kmeans", "em") and training.start == "random"):
        seconds = min(seconds, design.takes * design.decision.window_s or seconds)  # no take outlasts the window
        kept = design.frontend.frames_for(max(seconds, 2 * design.decision.least_enrolment_s))
        return max(kept, training.components)
    return None


@dataclass(frozen=True, eq=False)
class EnrollerPlan(Plan):
    stream: StreamPlan
    enrolment: EnrolmentPlan
    training: TrainingPlan
    enroll_frames: Index  # speech frames that enrolment uses; later ones are ignored
    kept_frames: Index  # whose features are kept
    tallied_frames: Index  # pending ones that adaptation will tally
    ranked_frames: Index  # pending ones that K-means may start from
    start_count: Index
    keeps_frames: Index  # to train on them all at the end
    enroller_model_words: Index

    @staticmethod
    def of(design: Design, stream: StreamPlan, frames: int) -> EnrollerPlan:
        speaker, training, adapted = stream.speaker, TrainingPlan.of(design), design.adapted
        enrolment, picks = speaker.enrolment, not adapted and not training.trains_by_lbg
        pending = enrolment.segment_frames * design.scoring.frame_step
        tallies = design.speaker_components * (2 * design.features.dimensions + 1)
        in_place = speaker.first_mixture_word + enrolment.mixture.group_words + tallies
        return EnrollerPlan(
            stream=stream,
            enrolment=enrolment,
            training=training,
            enroll_frames=frames,
            kept_frames=pending if adapted else frames,
            tallied_frames=pending * adapted,
            ranked_frames=pending * picks,
            start_count=design.speaker_components * picks,
            keeps_frames=not adapted,
            enroller_model_words=max(speaker.model_words, in_place * adapted),
        )


class Segments(Record):
    frames: Index  # of speech that were kept
    pending: Index  # frames of speech in the open segment
    last_was_noise: bool
    recent: RecentSpeech


class Enroller(Record):
    earlier: Address  # the model that is being updated
    updates: bool
    keeps_all: bool  # for self-tests: take every sound for speech, and any amount for enough
    forced: bool  # an update takes any voice
    finished: bool
    position: i32  # frames so far, silent ones too
    segments: Segments
    guard: Guard
    frontend: Frontend
    network: NetworkState = sized("has_network")
    pending_pool: Pool = sized("has_network")
    kept_pool: Pool = sized("has_network")
    positions: Out[i32] = sized("ranked_frames")
    ranks: Out[i32] = sized("start_count")
    picks: Out[i32] = sized("start_count")
    memory: TrainingMemory = sized("keeps_frames")
    model: Out[i32] = sized("enroller_model_words")
    bests: Out[u16] = sized("tallied_frames")
    labels: Out[u16] = sized("keeps_frames * enroll_frames")
    features: Out[i8] = sized("kept_frames * dimensions")


@kernel("profile", inline=True)
def is_noise(d: DecisionPlan, enrolment: EnrolmentPlan, segments: Const[Segments], summary: Summary) -> bool:
    """Summarise the open segment, and judge it. One of under half the length goes the way of the last."""
    summarise(d.summary, segments.recent, summary)
    if 2 * summary.measures.frames < enrolment.segment_frames:
        return segments.last_was_noise
    return not sounds_like_speech(d, summary.measures)


@kernel("profile", inline=True)
def end_segment(d: EnrolmentPlan, segments: Segments, was_noise: bool) -> None:
    segments.frames += 0 if was_noise else segments.pending
    segments.pending, segments.last_was_noise = 0, was_noise
    forget_speech(segments.recent)


@kernel(inline=True)
def begin_update(d: EnrollerPlan, enroller: Enroller, earlier: In[i32], status: i32) -> i32:
    """Have a new enroller add to a stored model, whose status `examine` gave. Return VALID, or why it cannot."""
    enroller.finished = True
    if status != VALID:
        return status
    if as_record(StoredModel, d, earlier).profile.summary.measures.frames == 0:
        return ENROLL_AGAIN
    copy_words(earlier, d.stream.speaker.first_mixture_word, enroller.model)
    enroller.updates, enroller.finished = True, False
    return VALID


@kernel(inline=True)
def keep_pending(d: EnrollerPlan, enroller: Enroller) -> None:
    mixture, segments = d.enrolment.mixture, enroller.segments
    tallies = enroller.model[d.stream.speaker.first_mixture_word + mixture.group_words :]
    for t in range(segments.pending if d.tallied_frames else 0):
        tally_frame(mixture, enroller.features[t * mixture.dimensions :], Index(enroller.bests[t]), tallies)
    for t in range(segments.pending if d.start_count else 0):
        rank, frame = start_rank(d.training.start_seed, enroller.positions[t]), segments.frames + t
        offer_start(enroller.ranks, enroller.picks, d.start_count, rank, frame)


@kernel(inline=True)
def is_guarded(enroller: Const[Enroller]) -> bool:
    return enroller.updates and not enroller.forced and not enroller.keeps_all


@kernel(inline=True)
def is_other_voice(d: EnrollerPlan, enroller: Const[Enroller]) -> bool:
    return is_guarded(enroller) and is_firmly_rejected(d.stream.decision, d.enrolment, enroller.guard)


@kernel("shell")
def close_segment(d: EnrollerPlan, enroller: Enroller, earlier: In[i32], least: Index) -> bool:
    """Judge the open segment, and keep or drop it. Unless that leaves `least` frames, say so and change nothing."""
    segments, summary = enroller.segments, local(Summary, d)
    noise = is_noise(d.stream.decision, d.enrolment, segments, summary) and not enroller.keeps_all
    if segments.frames + (0 if noise else segments.pending) < least:
        return False
    if not noise:
        keep_pending(d, enroller)
        merge_segment(d.enrolment.summary, as_record(StoredModel, d, enroller.model).profile.summary, summary)
        if is_guarded(enroller):
            before, total_q8 = as_record(StoredModel, d, earlier), total_ratio_q8(d.stream.recent, segments.recent.sums)
            embedder, owner = d.enrolment.embedding, before.profile
            cosine = cosine_of_pool_q14(embedder, enroller.pending_pool, owner.embedding) if embedder.has_network else 0
            judge_segment(d.stream.decision, enroller.guard, owner, summary, total_q8, cosine)
    if d.enrolment.embedding.has_network:
        if not noise:
            add_pool(d.enrolment.embedding, enroller.kept_pool, enroller.pending_pool)
        clear(enroller.pending_pool)
    end_segment(d.enrolment, segments, noise)
    return True


@kernel(inline=True)
def add_pending(d: EnrollerPlan, enroller: Enroller, frame: Const[Frame], best: Index) -> None:
    """Note what training needs of a frame of speech."""
    segments, dimensions = enroller.segments, d.enrolment.mixture.dimensions
    features = enroller.features[(segments.pending + (segments.frames if d.keeps_frames else 0)) * dimensions :]
    for i in range(dimensions):
        features[i] = frame.features[i]
    if d.tallied_frames:
        enroller.bests[segments.pending] = best
    if d.ranked_frames:
        enroller.positions[segments.pending] = enroller.position
    segments.pending += 1


@kernel(inline=True)
def is_full(d: EnrollerPlan, enroller: Const[Enroller]) -> bool:
    return enroller.segments.frames + enroller.segments.pending >= d.enroll_frames


@kernel("shell")
def enrol_frame(d: EnrollerPlan, enroller: Enroller, earlier: In[i32], samples: In[i16], count: Index) -> Index:
    """Take samples up to the end of a frame, and return how many. A full or finished enroller ignores them all."""
    if enroller.finished or is_full(d, enroller):
        return count
    stream, recent, frame, score = d.stream, enroller.segments.recent, local(Frame, d), local(FrameScore, d)
    taken = push_samples(stream, enroller.frontend, stream.decision.learnt_margin, samples, count, frame)
    if frame.ready:
        scored = note_frame(stream.recent, recent, frame.logs[stream.recent.filters], frame.speech)
        if d.enrolment.embedding.has_network:
            pool_frame(d.enrolment.embedding, enroller.network, frame.logs, frame.speech, enroller.pending_pool)
            if frame.ends_attempt:
                clear(enroller.network)
        if frame.speech:
            score_frame(stream, frame, as_record(StoredModel, d, earlier).mixtures, is_guarded(enroller), score)
            add_pending(d, enroller, frame, score.best)
        if scored:
            note_score(stream.recent, recent, frame.logs, score.background_cost, score.best, score.ratios)
            if is_loud(stream.recent, recent, stream.decision.loud_margin):
                add_frame(stream.recent.moments, recent.moments, stream.learnt.scaling, frame.cepstra)
            if ring_sum(stream.recent, recent.sums.frames) == d.enrolment.segment_frames:
                close_segment(d, enroller, earlier, 0)
        enroller.position = wrapping_add(enroller.position, 1)
    return taken


@kernel(inline=True)
def enrolment_progress(d: EnrollerPlan, enroller: Const[Enroller]) -> i32:
    return 100 if is_full(d, enroller) else progress_percent(enroller.segments.frames, d.enrolment.ample_enrolled)


@kernel(inline=True)
def train_speaker(d: EnrollerPlan, enroller: Enroller, earlier: In[i32]) -> None:
    enrolment, frames, first = d.enrolment, enroller.segments.frames, d.stream.speaker.first_mixture_word
    mixture, tallies = enroller.model[first:], enroller.model[first + enrolment.mixture.group_words :]
    if enroller.updates:
        before = as_record(StoredModel, d, earlier)
        if enrolment.adapted:
            add_sitting(enrolment, before.profile, before.mixtures, tallies, mixture)
        else:
            tally_own_components(enrolment, enroller.features, frames, before.mixtures, enroller.memory.statistics)
            add_sitting(enrolment, before.profile, before.mixtures, enroller.memory.statistics, mixture)
    elif enrolment.adapted:
        adapt(enrolment.adaptation, d.stream.learnt.background, tallies, mixture)
    else:
        train_mixture(
            d.training,
            enroller.features,
            frames,
            enroller.picks,
            enroller.labels,
            enroller.memory,
            enroller.model[first:],
        )


@kernel("shell")
def finish_enrolment(d: EnrollerPlan, enroller: Enroller, earlier: In[i32], fingerprint: i32) -> bool:
    """Train and seal the model, and say so. After too little speech, or another voice, more can be heard."""
    enrolment, model = d.enrolment, as_record(StoredModel, d, enroller.model)
    least = enrolment.scoring.speaker_components if enroller.keeps_all else enrolment.least_enrolled
    if enroller.finished or not close_segment(d, enroller, earlier, least) or is_other_voice(d, enroller):
        return False
    before = as_record(StoredModel, d, earlier).profile.summary
    if enroller.updates and not enroller.keeps_all and is_copy(enrolment, before, model.profile.summary):
        copy_words(earlier, d.stream.speaker.model_words, enroller.model)
    else:
        train_speaker(d, enroller, earlier)
        finish_profile(enrolment, d.stream.learnt.background, model.mixtures, model.profile)
        if enrolment.embedding.has_network:
            add_embedding(
                enrolment, enroller.kept_pool, before.measures.frames if enroller.updates else 0, model.profile
            )
    seal(d.stream.speaker, enroller.model, d.stream.decision.layout_signature, fingerprint)
    enroller.finished = True  # the sums are spent, so neither more speech nor a second call may use them
    return True

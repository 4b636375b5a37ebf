"""What verifying and enrolling both do with a frame: make its features, follow the attempt, and score it."""

from __future__ import annotations

from dataclasses import dataclass

from fixedvq.compiler.language import (
    Const,
    In,
    Index,
    Out,
    Plan,
    Record,
    clear,
    i8,
    i16,
    i32,
    kernel,
    scratch,
    sized,
    u16,
)
from fixedvq.design import Design
from fixedvq.kernels.frontend.cepstrum import CepstrumPlan
from fixedvq.kernels.frontend.features import FeaturePlan, normalise
from fixedvq.kernels.frontend.mfcc import Mfcc, MfccPlan, analyse_frame, is_complete, take_samples
from fixedvq.kernels.model.scoring import mixture_cost, prepare_terms, ratio_q8
from fixedvq.kernels.verifier.attempts import AttemptState, ends_attempt
from fixedvq.kernels.verifier.decision import DecisionPlan
from fixedvq.kernels.verifier.deliberation import DeliberationPlan
from fixedvq.kernels.verifier.loudness import Loudness, is_heard
from fixedvq.kernels.verifier.recent import RecentPlan
from fixedvq.kernels.verifier.stored import SpeakerPlan


@dataclass(frozen=True, eq=False)
class BackgroundPlan(Plan):
    scaling: In[i16]  # for each dimension, its centre (Q7.8) and gain (2^19 / deviation)
    background: In[i32]  # groups of four Gaussians: their constants, then each dimension's words


@dataclass(frozen=True, eq=False)
class StreamPlan(Plan):
    mfcc: MfccPlan
    features: FeaturePlan
    speaker: SpeakerPlan
    recent: RecentPlan
    decision: DecisionPlan
    deliberation: DeliberationPlan
    learnt: BackgroundPlan
    running_words: Index
    most_waiting: Index  # frames that can arrive while a decision holds the moments
    lends_fft_words: Index  # an open attempt's Gaussian is kept in the FFT's idle words, and not on the stack

    @staticmethod
    def of(design: Design, cepstrum: CepstrumPlan, learnt: BackgroundPlan, decision: DecisionPlan) -> StreamPlan:
        mfcc, features = MfccPlan.of(design, cepstrum), FeaturePlan.of(design)
        deliberation = DeliberationPlan.of(design, decision)
        fits = deliberation.moments.gaussian_words <= design.frontend.points // 2
        return StreamPlan(
            mfcc=mfcc,
            features=features,
            speaker=SpeakerPlan.of(design),
            recent=decision.summary.recent,
            decision=decision,
            deliberation=deliberation,
            learnt=learnt,
            running_words=features.statics * bool(features.mean_eighths),
            most_waiting=max(deliberation.delay - 1, 0),
            lends_fft_words=fits and mfcc.spectrum.in_place,
        )


class Frontend(Record):
    attempt: AttemptState
    loudness: Loudness
    running_q17: Out[i32] = sized("running_words")
    mfcc: Mfcc


class Frame(Record):
    ready: bool  # nothing else is set unless this is
    speech: bool
    ends_attempt: bool
    talk: i16  # frames of talk that this frame adds to the attempt
    logs: Out[u16] = sized("filters + 1")  # UQ6.10: log2 of each filter's power, then of the band's
    cepstra: Out[i16] = sized("dimensions")  # Q7.8 nats; with deltas they are two frames late, and the deltas follow
    features: Out[i8] = sized("dimensions")  # Q2.5 standard deviations; only if it is speech


class FrameScore(Record):
    background_cost: i32  # Q14 nats
    best: Index  # the background's likeliest component
    scored: bool  # nothing else is set unless this is
    ratios: Out[i16] = sized("states")  # Q7.8 nats


@kernel()
def start_attempt(frontend: Frontend) -> None:
    clear(frontend.attempt)
    clear(frontend.running_q17)


@kernel("shell")
def push_samples(
    d: StreamPlan, frontend: Frontend, faint_margin: i32, samples: In[i16], count: Index, frame: Frame
) -> Index:
    """Take samples until they run out or complete a frame, and return how many were taken."""
    taken = take_samples(d.mfcc.spectrum, frontend.mfcc, samples, count)
    frame.ready = is_complete(d.mfcc.spectrum, frontend.mfcc)
    if frame.ready:
        talk_before = frontend.attempt.talk
        speech = analyse_frame(d.mfcc, frontend.mfcc, frame.logs, frame.cepstra)
        speech = is_heard(d.recent.peaks, frontend.loudness, faint_margin, frame.logs[d.recent.filters], speech)
        if speech:
            normalise(d.features, d.learnt.scaling, frontend.running_q17, frame.cepstra, frame.features)
        ends = ends_attempt(d.decision.attempts, frontend.attempt, frame.logs[d.recent.filters], speech)
        frame.speech, frame.ends_attempt, frame.talk = speech, ends, frontend.attempt.talk - talk_before
        if ends:
            start_attempt(frontend)
    return taken


@kernel("shell")
def score_frame(d: StreamPlan, frame: Const[Frame], mixtures: In[i32], compares: bool, score: FrameScore) -> None:
    """Score a frame against the background and a speaker's mixtures. Unless it `compares`, each ratio is zero."""
    scoring, stride = d.speaker.enrolment.scoring, d.speaker.enrolment.state_words
    terms, picks = scratch(i32, scoring.mixture.dimensions), scratch(i32, scoring.pick_count)
    prepare_terms(scoring.mixture, frame.features, terms)
    cost = mixture_cost(scoring, terms, d.learnt.background, scoring.background_components, picks)
    score.background_cost, score.best = cost, Index(picks[0])
    for state in range(d.recent.states):
        score.ratios[state] = ratio_q8(scoring, terms, mixtures[state * stride :], picks, cost) if compares else 0

"""What the device executes, stage by stage: operations observed on stand-in frames, and their word lengths."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from fixedvq.compiler.counting import Observation, observe
from fixedvq.costs.observed import stand_in_frames
from fixedvq.design import Design
from fixedvq.design.bounds import PREEMPHASIS_FRACTION, mel_fraction
from fixedvq.kernels import adaptation, cepstrum, decision, scoring, spectrum, stored
from fixedvq.kernels.gaussians import CODEBOOK, COMPACT, GROUP, WIDE
from fixedvq.verifier.frontend import FeatureMap, Transform, analyse
from fixedvq.verifier.mixture import Mixture
from fixedvq.verifier.scoring import Probe
from fixedvq.verifier.training import Job, train

SCORING_STAGES = ("gaussians", "best", "log-sum-exp", "ratio")
UNROLLED_STAGES = ("window", "fft", "dct", "scaling", "shell", "gaussians", "log-sum-exp")
PINNED_DIMENSIONS = 8  # from here the unrolled scorer holds a second pointer


@dataclass(frozen=True)
class Task:
    """One run of a stage, or of a part of it that has word lengths of its own."""

    part: str  # frontend, scoring, decision or training
    stage: str
    kind: str  # the profile's table of weights
    counts: Mapping[str, float]
    data_bits: int
    coefficient_bits: int
    runs: float = 1  # in a frame of speech, or in a training


@lru_cache
def verification(design: Design) -> tuple[Task, ...]:
    """A frame of speech, scored against the background and one speaker."""
    plan, share = stored.SpeakerPlan.of(design), 1 / design.scoring.frame_step
    speaker = Mixture.of_states([Mixture.blank(plan.scoring, design.speaker_components)] * design.states)
    with observe() as seen:
        Probe(design, _blank_background(design), stand_in_frames(1, plan.mixture.dimensions)).ratios(speaker)
    # The host prepares a frame's terms for each mixture. The device does so once, in the shell.
    with observe() as prepared:
        scoring.prepare_terms(
            plan.mixture, np.zeros(plan.mixture.dimensions, np.int8), np.zeros(plan.mixture.dimensions, np.int32)
        )
    seen.stages["gaussians"] -= _times(1 + design.states, prepared.total())
    counts = prepared.total() + Counter(call=1 + design.states)
    shell = Task("scoring", "shell", _kind(design, "shell"), counts, design.features.bits, design.features.bits)
    scored = (replace(each, runs=share) for each in (shell, *_scoring(design, "scoring", seen, 1, 1)))
    return (*_frontend(design), *scored, *_decision(design))


@lru_cache
def listening(design: Design) -> tuple[Task, ...]:
    """A frame of speech during an enrolment, which scores the background alone and applies the guards."""
    plan, window = stored.SpeakerPlan.of(design), decision.DecisionPlan.of(design)
    frame = stand_in_frames(1, plan.mixture.dimensions).values
    with observe() as seen:
        _blank_background(design).costs(frame)
    with observe() as kept:
        if design.adapted:
            adaptation.tally_frame(plan.mixture, frame, 0, np.zeros(2 * plan.mixture.dimensions + 1, np.int32))
    blocks, misses = np.zeros(window.window_words, np.int32), np.zeros(window.last_lag + 1, np.uint16)
    with observe() as judged:
        decision.judge(window, blocks, misses, np.zeros(len(decision.LENGTHS), np.int16), 0, decision.Verdict.zeroed())
    guards = Task("decision", "guards", "guards", judged.total(), 16, 16, 1 / design.scoring.frame_step)
    shared = (each for each in verification(design) if each.part != "scoring")
    return (*shared, *_scoring(design, "scoring", seen, 1, 0), guards, *_tasks(design, "scoring", kept))


def training(job: Job) -> tuple[Task, ...]:
    """What follows an enrolment's last sample. `map` has its tallies by then, and its cost ignores their values."""
    design, frames = job.design, len(job.frames)
    plan = stored.SpeakerPlan.of(design)
    if design.adapted:
        shape = job.components, plan.mixture.dimensions
        background = Mixture.quantised(plan.scoring, np.ones(job.components), np.zeros(shape), np.ones(shape)).words
        tallies, offset = (
            np.zeros(job.components * (2 * plan.mixture.dimensions + 1), np.int32),
            np.empty(shape[1], np.int32),
        )
        speaker = np.zeros_like(background)
    with observe() as seen:
        if design.adapted:
            stored.mean_feature_q9(plan, tallies, frames, offset)
            adaptation.adapt(plan.adaptation, background, tallies, speaker)
            stored.adapted_anchor_q8(plan, background, speaker, offset, frames)
        else:
            stored.fitted_anchor_q8(plan, train(design.training.trainer, job).words, frames)
        stored.seal(plan, np.zeros(plan.model_words, np.int32), 0, 0)
    probes = job.components if design.adapted else 0  # the anchor scores a frame for each
    return tuple(_scoring(design, "training", seen, probes, probes))


def _frontend(design: Design) -> Iterator[Task]:
    front, features, plan = design.frontend, design.features, spectrum.SpectrumPlan.of(design)
    samples = np.random.default_rng(0).integers(-4096, 4096, front.window + 1, np.int16)
    dct = cepstrum.dct_table(design, np.eye(features.pca, features.cepstra) if features.pca else None)
    learnt = FeatureMap(Transform(design, dct), np.ones((features.dimensions, 2), np.int16))
    with observe() as seen:
        learnt.frames([replace(analyse(design, [samples[1:]]), speech=np.ones(1, np.bool_))])
    # The device applies the window and squares the bins inside the FFT's functions; its `window` only emphasises.
    work = np.zeros(front.points + 1, np.int32)
    with observe() as placed:
        spectrum.place_frame(plan, samples, work)
    with observe() as emphasised:
        spectrum.emphasise(plan, samples, work)
    windowing, squaring = seen.stages["window"] - placed.total() - emphasised.total(), seen.stages.pop("power")
    seen.stages["window"] = emphasised.total()
    yield from _sample_moves(design)
    yield from _tasks(design, "frontend", seen)
    fft, bin_bits = _kind(design, "fft"), front.spectrum_bits + 1
    yield Task("frontend", "fft", "fft windowing", windowing, front.fft_bits + 1, front.window_bits + 1)
    yield Task("frontend", "fft", fft, squaring, bin_bits, bin_bits)


def _sample_moves(design: Design) -> Iterator[Task]:
    """The handwritten C that takes samples in and slides the frame along. It is no kernel, so it is not observed."""
    front = design.frontend
    taken, kept = min(front.hop, front.window), max(front.window - front.hop, 0)
    kind, batch = ("samples", 16) if kept else ("samples in place", 8)
    counts = {"call": 1, "load": taken, "store": taken, "loop": taken // batch + taken % batch}
    yield Task("frontend", "shell", kind, counts, 16, 16)
    moves = kept if front.hop % 2 else kept // 2
    counts = {"load": moves, "store": moves, "loop": 0 if design.firmware.unroll else moves}
    yield Task("frontend", "shell", "overlap", counts, 16, 16)


def _decision(design: Design) -> Iterator[Task]:
    plan = decision.DecisionPlan.of(design)
    state, window = decision.WindowState.zeroed(), np.zeros(plan.window_words, np.int32)
    loudness, misses = np.zeros(plan.last_lag, np.uint8), np.zeros(plan.last_lag + 1, np.uint16)
    with observe() as noted:
        decision.note_frame(plan, state, window, loudness, misses, 0, True)
    for task in _tasks(design, "decision", noted):
        yield replace(task, runs=1 / plan.lag_step if task.stage == "repetition" else 1)
    window[decision.FRAMES] = 1  # past a phrase's first frame
    with observe() as scored:
        decision.note_score(plan, state, window, np.zeros(plan.filters + 1, np.uint16), 0, np.zeros(plan.states, "i2"))
    yield from (replace(task, runs=1 / plan.frame_step) for task in _tasks(design, "decision", scored))


def _scoring(design: Design, part: str, seen: Observation, backgrounds: int, speakers: int) -> Iterator[Task]:
    """The tasks of so many frames' scores. Gaussians that are not taken four at a time run other, slower code."""
    plan = stored.SpeakerPlan.of(design)

    def ungrouped(components: int) -> int:
        return components % GROUP if plan.mixture.layout == WIDE else components

    in_speaker = (
        plan.scoring.best_few
        if plan.scoring.shares_picks
        else design.states * ungrouped(plan.scoring.speaker_components)
    )
    singles = backgrounds * ungrouped(plan.scoring.background_components) + speakers * in_speaker
    mixtures = backgrounds + speakers * design.states * (not plan.scoring.shares_picks)
    with observe() as one:
        scoring.component_key(
            plan.mixture, np.zeros(plan.mixture.dimensions, np.int32), _blank_background(design).words, 0, 0
        )
    apart = _times(singles, one.total())
    seen.stages["gaussians"] -= apart
    for task in _tasks(design, part, seen):
        repeats = task.stage in ("gaussians", "best", "log-sum-exp") and mixtures
        yield replace(task, counts={**task.counts, "call": mixtures}) if repeats else task
    kind = {WIDE: "gaussians single", COMPACT: "gaussians compact", CODEBOOK: "gaussians codebook"}[plan.mixture.layout]
    if singles:
        yield Task(part, "gaussians", kind, apart + Counter(call=singles), *_word_lengths(design, "gaussians"))


def _times(runs: int, counts: Counter[str]) -> Counter[str]:
    return Counter({name: runs * count for name, count in counts.items()})


def _blank_background(design: Design) -> Mixture:
    """The scorer does not branch on data, so zeros cost as much as any model."""
    return Mixture.blank(scoring.ScoringPlan.of(design), design.background.components)


def _tasks(design: Design, part: str, seen: Observation) -> Iterator[Task]:
    for stage, counts in seen.stages.items():
        if counts:
            trains = stage not in SCORING_STAGES and stage != "assign" and (part == "training" or stage == "accumulate")
            kind = "training" if trains else _kind(design, stage)
            yield Task(part, stage, kind, counts + Counter(call=1), *_word_lengths(design, stage))


def _kind(design: Design, stage: str) -> str:
    plan = stored.SpeakerPlan.of(design)
    if stage == "gaussians" and plan.mixture.layout != WIDE:
        return "gaussians ungrouped"
    if stage == "gaussians" and _spills(plan):
        return "gaussians spilling"
    return f"{stage} unrolled" if design.firmware.unroll and stage in UNROLLED_STAGES else stage


def _spills(plan: stored.SpeakerPlan) -> bool:
    """Given one count of groups to loop over, the compiler lays the unrolled scorer out with a register too few."""
    counts = {plan.scoring.background_components, plan.scoring.speaker_components} - {1, 2}  # so few are inlined apart
    return (
        bool(plan.mixture.unrolls)
        and plan.mixture.dimensions >= PINNED_DIMENSIONS
        and len(counts) == 1
        and min(counts) >= 2 * GROUP
    )


def _word_lengths(design: Design, stage: str) -> tuple[int, int]:
    """Of a stage's data and of what multiplies it, signs included."""
    front, features, plan = design.frontend, design.features, stored.SpeakerPlan.of(design)
    precision_bits = 0 if plan.mixture.layout == CODEBOOK else design.model.precision_bits
    return {
        "window": (17 + PREEMPHASIS_FRACTION, 1 + PREEMPHASIS_FRACTION),
        "fft": (front.fft_bits + 1, front.twiddle_bits + 2),
        "mel": (2 * front.spectrum_bits, mel_fraction(front) + 1),
        "log": (front.log_bits, 16),
        "dct": (front.log_bits, features.dct_bits + 1),
        "gaussians": (features.bits, min(16, plan.mixture.mean_bits + precision_bits)),
        "best": (32, 16),
        "log-sum-exp": (32, 16),
        "repetition": (16, 8),
        "assign": (features.bits + 5, features.bits + 5),
    }.get(stage, (16, 16))

"""What the device executes: the kernels' operations, observed by C function on a synthetic voice."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np

from fixedvq.audio.framing import Pcm
from fixedvq.audio.synthetic import voice
from fixedvq.compiler.counting import observe
from fixedvq.compiler.kinds import Definition, Plan
from fixedvq.costs.counting import stand_in_frames, stand_in_job
from fixedvq.costs.functions import UNROLLED, Facts, Function, all_kernels, describe, plan_fields, reached
from fixedvq.design import Design
from fixedvq.design.bounds import PREEMPHASIS_FRACTION, mel_fraction
from fixedvq.kernels import adaptation, attempts, cepstrum, decision, enrolment, recent, stored, summary
from fixedvq.kernels.gaussians import GROUP, WIDE
from fixedvq.kernels.scoring import ScoringPlan
from fixedvq.kernels.spectrum import SpectrumPlan
from fixedvq.verifier.decision import Decider
from fixedvq.verifier.frontend import FeatureMap, Frames, Transform, analyse
from fixedvq.verifier.mixture import Mixture
from fixedvq.verifier.scoring import Probe
from fixedvq.verifier.training import Job, train
from fixedvq.verifier.training.map import tally

FRAMES = 16  # observed, to average over branches on data
VOICE_SECONDS = 30  # enough different frames for a trainer


@dataclass(frozen=True)
class Task:
    """One function's operations of one stage. A function may hold several: the FFT's also window and square."""

    part: str  # frontend, scoring, decision or training
    function: Function
    kind: str  # the stage that the operations were counted under
    counts: Mapping[str, float]  # in one run
    data_bits: int
    coefficient_bits: int
    runs: float = 1  # in a frame of speech, or in a training

    @property
    def stage(self) -> str:
        return self.function.stage


class Tasks(list[Task]):
    """Collects tasks, and the constants and tables that their kernels were given."""

    def __init__(self, design: Design) -> None:
        self.design, self.fields = design, dict[str, Any]()

    @staticmethod
    def joined(parts: Collection[Tasks]) -> Tasks:
        tasks = Tasks(next(iter(parts)).design)
        for part in parts:
            tasks += part
            tasks.fields |= part.fields
        return tasks

    @contextmanager
    def observed(self, part: str, times: float = 1, runs: float = 1, loops: bool = False) -> Iterator[None]:
        """Add the work that the block does `times` over. `loops` over frames stand in for the handwritten C."""
        with observe() as seen:
            yield
        self.fields |= plan_fields(plan for plans in seen.entries.values() for plan in plans)
        functions = reached(
            replace(each, stage="shell", choices=each.choices & {UNROLLED}) if loops else each
            for each in self._described(seen.entries)
        )
        for (name, routine, kind), counts in seen.sites.items():
            each = {operation: count / times for operation, count in counts.items()}
            function = functions[name]
            if routine != name or not all_kernels()[name].stands_alone:
                each.pop("call", None)
            bits = _word_lengths(self.design, "windowing" if (function.stage, kind) == ("fft", "window") else kind)
            self.append(Task(part, function, kind, each, *bits, runs))

    def linked(self, part: str, plans: Iterable[Plan], *kernels: Any) -> None:
        """Add kernels that take flash and stack, but none of this time."""
        self.fields |= plan_fields(plans)
        self += (Task(part, function, function.stage, {}, 16, 16, runs=0) for function in self._described(kernels))

    def _described(self, kernels: Iterable[Definition]) -> list[Function]:
        return [describe(each, self.fields, self.design.firmware.unroll, _sizes(self.design)) for each in kernels]

    def handwritten(
        self, part: str, name: str, choices: Mapping[str, object], runs: float = 1, **counts: float
    ) -> None:
        chosen = {choice for choice, holds in {UNROLLED: self.design.firmware.unroll, **choices}.items() if holds}
        self.append(Task(part, Function(name, choices=chosen), name, counts, 16, 16, runs))


@lru_cache
def verification(design: Design) -> Tasks:
    """A frame of speech, scored against the background and one speaker."""
    tasks, plan = _frontend(design, 1), ScoringPlan.of(design)
    speaker = Mixture.of_states([Mixture.blank(plan, design.speaker_components)] * design.states)
    frames, share = stand_in_frames(1, design.features.dimensions), 1 / design.scoring.frame_step
    with tasks.observed("scoring", runs=share, loops=True):
        Probe(design, _blank_background(design), frames).ratios(speaker)
    tasks.handwritten("scoring", "shell", {}, share, call=1)
    _follow(tasks, segments=0)
    deciding = stored.examine, stored.quick_hash, recent.total_ratio_q8, decision.hindrance, decision.judge
    tasks.linked("decision", [stored.SpeakerPlan.of(design), Decider.blank().plan(design)], *deciding)
    return tasks


def listening(design: Design, pauses: float = 0, segments: float | None = None) -> Tasks:
    """A frame of speech in an enrolment, with so many frames of pause and ends of segments. No speaker is scored."""
    tasks, plan = _frontend(design, 1 + pauses), enrolment.EnrolmentPlan.of(design)
    frame = stand_in_frames(1, plan.mixture.dimensions).values
    with tasks.observed("scoring", loops=True):
        _blank_background(design).costs(frame)
    with tasks.observed("scoring"):
        if design.adapted:
            adaptation.tally_frame(plan.mixture, frame, 0, np.zeros(2 * plan.mixture.dimensions + 1, np.int32))
    tasks.handwritten("scoring", "enrolment", {}, call=1, store=plan.mixture.dimensions)
    _follow(tasks, 1 / (plan.segment_frames * design.scoring.frame_step) if segments is None else segments)
    return tasks


def training(job: Job) -> Tasks:
    """What follows an enrolment's last segment. `map` has its tallies by then."""
    design, tasks = job.design, Tasks(job.design)
    assert job.background is not None
    model, background = stored.SpeakerPlan.of(design), job.background.words
    plan, speaker = model.enrolment, np.zeros_like(background)
    if design.adapted:
        tallies = tally(plan.adaptation, job.background, job.frames)
    with tasks.observed("training"):
        if design.adapted:
            adaptation.adapt(plan.adaptation, background, tallies, speaker)
        else:
            speaker = train(design.training.trainer, job).words
        enrolment.finish_profile(plan, background, speaker, np.zeros(plan.profile_words, np.int32))
        stored.seal(model, np.zeros(model.model_words, np.int32), 0)
    updating = [enrolment.add_sitting, enrolment.tally_own_components][: 1 if design.adapted else 2]
    tasks.linked("training", [plan], *updating)
    return tasks


@lru_cache
def whole_library(design: Design) -> Tasks:
    """All that a build links if it enrols too. A short training reaches the same code and tables as a long one."""
    short = training(stand_in_job(design, design.speaker_components, design.features.dimensions))
    return Tasks.joined([verification(design), listening(design), short])


def stand_in_enrolment(design: Design, frames: int) -> tuple[Job, float]:
    """A training on so many frames of a synthetic voice, and the frames of pause that it has for each of speech."""
    recording = analyse(design, [_voice(design.frontend.sample_rate, VOICE_SECONDS)])
    if not recording.speech.any():
        recording = replace(recording, speech=~recording.speech)
    spoken = FeatureMap.learn(design, [recording]).frames([recording]).values

    def repeated(count: int) -> Frames:
        return Frames.of(np.resize(spoken, (count, spoken.shape[1])))

    everyone = design.background.components
    background = train("kmeans", Job(design, repeated(16 * everyone), everyone))
    return Job(design, repeated(frames), design.speaker_components, background), len(recording.speech) / len(spoken) - 1


@lru_cache(8)
def _voice(rate: int, seconds: float) -> Pcm:
    return voice(1, 1, seconds, rate)


def _frontend(design: Design, frames: float) -> Tasks:
    """So many frames, of which one is speech."""
    tasks, front, features = Tasks(design), design.frontend, design.features
    samples = np.resize(_voice(front.sample_rate, 1), front.window + (FRAMES - 1) * front.hop)
    dct = cepstrum.dct_table(design, np.eye(features.pca, features.cepstra) if features.pca else None)
    learnt = FeatureMap(Transform(design, dct), np.ones((features.dimensions, 2), np.int16))
    taken, kept = min(front.hop, front.window), max(front.window - front.hop, 0)
    moves, turns = kept if front.hop % 2 else kept // 2, sum(divmod(taken, 16))
    in_place = SpectrumPlan.of(design).in_place
    tasks.handwritten("frontend", "samples", {"in place": in_place}, call=1, load=taken, store=taken, loop=turns)
    tasks.handwritten("frontend", "overlap", {"odd hop": front.hop % 2}, load=moves, store=moves, loop=moves)
    with tasks.observed("frontend", FRAMES, loops=True):
        learnt.frames([replace(analyse(design, [samples]), speech=np.ones(FRAMES, np.bool_))])
    tasks[:] = (task if task.kind == "scaling" else replace(task, runs=frames) for task in tasks)
    return tasks


def _follow(tasks: Tasks, segments: float) -> None:
    """The decision's work on a frame of speech, and so many times its work on a segment of an enrolment."""
    design, dimensions = tasks.design, tasks.design.features.dimensions
    plan = summary.SummaryPlan.of(design)
    ring, frames = plan.recent, FRAMES * plan.recent.frame_step
    sums, scaling = np.zeros(ring.recent_words, np.int32), np.zeros((dimensions, 2), np.int16)
    loudness, misses = np.zeros(ring.last_lag, np.uint8), np.zeros(ring.last_lag + 1, np.uint16)
    heard = np.zeros((frames, ring.filters + 1), np.uint16), np.zeros((frames, dimensions), np.int16)
    scored = np.zeros(frames, np.int32), np.zeros(frames, np.uint16)
    state, speech = recent.RecentState.zeroed(), np.ones(frames, np.uint8)
    with tasks.observed("decision", frames, loops=True):
        recent.follow(ring, state, sums, loudness, misses, scaling, *heard, speech, frames, *scored, -1)
    with tasks.observed("decision"):
        attempts.ends_attempt(attempts.AttemptPlan.of(design), attempts.AttemptState.zeroed(), 0, True)
    words = np.zeros(plan.summary_words, np.int32)
    with tasks.observed("decision", runs=segments):
        summary.summarise(plan, sums, misses, words)
        if segments:
            enrolment.merge_segment(plan, np.zeros(enrolment.EnrolmentPlan.of(design).profile_words, np.int32), words)


def _sizes(design: Design) -> Facts:
    plan, front = ScoringPlan.of(design), design.frontend
    counts = {plan.background_components, *([] if plan.shares_picks else [plan.speaker_components])}
    wide, eighths = plan.mixture.layout == WIDE, 8 * front.window / front.points
    facts = {
        ("components", "one size of mixture"): len(counts) == 1,
        ("components", "one size, unrolled"): len(counts - {1, 2}) == 1 and wide and design.firmware.unroll,
        ("components", "no whole group"): max(counts) < GROUP and wide,
        ("window_length", "the window ends inside a run"): eighths
        % (8 // (2 * SpectrumPlan.of(design).fft.first_radix)),
        ("window_length", "the window is long"): eighths > 6,
    }
    return frozenset(fact for fact, holds in facts.items() if holds)


def _blank_background(design: Design) -> Mixture:
    """The scorer does not branch on data, so zeros cost as much as any model."""
    return Mixture.blank(ScoringPlan.of(design), design.background.components)


def _word_lengths(design: Design, stage: str) -> tuple[int, int]:
    """Of a stage's data and of what multiplies it, signs included."""
    front, features = design.frontend, design.features
    fft_bits, bin_bits = front.data_bits
    precision_bits = 0 if design.scoring.method == "codebook" else design.model.precision_bits
    return {
        "window": (17 + PREEMPHASIS_FRACTION, 1 + PREEMPHASIS_FRACTION),
        "windowing": (fft_bits + 1, front.window_bits + 1),
        "fft": (fft_bits + 1, front.twiddle_bits + 2),
        "power": (bin_bits + 1, bin_bits + 1),
        "mel": (2 * bin_bits, mel_fraction(front) + 1),
        "log": (front.log_bits, 16),
        "dct": (front.log_bits, features.dct_bits + 1),
        "gaussians": (features.bits, min(16, ScoringPlan.of(design).mixture.mean_bits + precision_bits)),
        "best": (32, 16),
        "log-sum-exp": (32, 16),
        "repetition": (16, 8),
        "assign": (features.bits + 5, features.bits + 5),
    }.get(stage, (16, 16))

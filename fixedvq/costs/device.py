"""What the device executes: its own kernels, run by their counting builds on a stand-in for speech."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from fixedvq.audio.framing import Pcm
from fixedvq.audio.synthetic import voice
from fixedvq.compiler.counting import observe
from fixedvq.compiler.kinds import plan_values
from fixedvq.costs.functions import Function, describe, reached
from fixedvq.design import Design
from fixedvq.design.bounds import PREEMPHASIS_FRACTION, mel_fraction
from fixedvq.frontend import FeatureMap, Frames, Transform, analyse
from fixedvq.kernels.frontend import cepstrum
from fixedvq.kernels.model.scoring import ScoringPlan
from fixedvq.kernels.network import embedding
from fixedvq.kernels.verifier import enroller, frames, stored, verifier
from fixedvq.kernels.verifier.attempts import MOST_TALK
from fixedvq.kernels.verifier.enroller import Enroller, EnrollerPlan, enrolment_frames
from fixedvq.kernels.verifier.frames import StreamPlan
from fixedvq.model.mixture import Mixture
from fixedvq.model.scorer import Scorer
from fixedvq.model.training import Job, train
from fixedvq.verifier.decision import Decider
from fixedvq.verifier.models import stream_plan

FRAMES = 4  # scored ones that are counted, to average over branches on data
VOICE_SECONDS = 30  # enough different frames for a trainer
VERDICT_SECONDS = 0.25  # after an attempt's end, within which its decision is made
ROOM_NOISE = 30  # the largest sample of the stand-in for a quiet room
NO_MODEL = np.zeros(1, np.int32)  # for an enrolment that updates none

# What the public functions of the C call.
VERIFYING = stored.examine, verifier.start_verifier, verifier.hear, verifier.decide
ENROLLING = enroller.enrol_frame, enroller.finish_enrolment


@dataclass(frozen=True)
class Task:
    """One routine's operations of one stage. It may have several: the FFT's also window and square."""

    part: str  # frontend, scoring, decision or training
    function: Function
    routine: str  # as a fit names it
    kind: str  # the stage that the operations were counted under
    counts: Mapping[str, float]  # in one run
    data_bits: int
    coefficient_bits: int
    runs: float = 1

    @property
    def stage(self) -> str:
        return self.function.stage


def scaled(tasks: Iterable[Task], times: float) -> list[Task]:
    return [replace(task, runs=task.runs * times) for task in tasks]


@dataclass(frozen=True, eq=False)
class Device:
    """The C library of one design and background, as the host runs it."""

    design: Design
    stream: StreamPlan

    @staticmethod
    @lru_cache
    def of(design: Design, background: Mixture | None = None) -> Device:
        """What a background learns hardly changes the counts, so stand-ins serve for all that is not given."""
        features = design.features
        dct = cepstrum.dct_table(design, np.eye(features.pca, features.cepstra) if features.pca else None)
        learnt = FeatureMap(Transform(design, dct), np.ones((features.dimensions, 2), np.int16))
        background = background or _stand_in_mixture(design, design.background.components)
        return Device(design, stream_plan(Scorer(design, learnt, background), Decider.blank().plan(design)))

    def enroller_plan(self, least_frames: int = 0) -> EnrollerPlan:
        """That of the default build, unless it would keep too few frames."""
        return EnrollerPlan.of(self.design, self.stream, max(enrolment_frames(self.design) or 0, least_frames))

    def functions(self, *kernels: Any) -> list[Function]:
        return [describe(each, self.constants, self.design.firmware.unroll) for each in kernels]

    @cached_property
    def constants(self) -> dict[str, Any]:
        return self.enroller_plan().by_name

    @cached_property
    def _parts(self) -> dict[str, str]:
        roots = {"training": enroller.keep_pending, "scoring": frames.score_frame, "frontend": frames.push_samples}
        parts = {name: part for part, root in roots.items() for name in reached(self.functions(root))}
        network = (embedding.pool_step, embedding.pool_frame) if self.design.has_network else ()
        return dict.fromkeys(reached(self.functions(*network)), "scoring") | parts

    def part_of(self, function: Function) -> str:
        """As `measure` divides a frame's work."""
        other = "scoring" if function.stage == "shell" else "decision"
        return "decision" if function.stage == "attempts" else self._parts.get(function.name, other)

    @contextmanager
    def counted(self, part: str = "") -> Iterator[list[Task]]:
        """Give a list that holds the block's work once it ends."""
        tasks: list[Task] = []
        with observe() as seen:
            yield tasks
        unroll = self.design.firmware.unroll
        functions = reached(describe(kernel, plan_values(*plans), unroll) for kernel, plans in seen.entries.items())
        for (name, routine, kind), counts in seen.sites.items():
            function = functions[name]
            bits = _word_lengths(self.design, "windowing" if (function.stage, kind) == ("fft", "window") else kind)
            tasks.append(Task(part or self.part_of(function), function, function.form(routine), kind, counts, *bits))


class Stream:
    """A verifier on a device, with a sound that it hears a frame at a time."""

    def __init__(self, device: Device, sound: Pcm, model: np.ndarray | None = None) -> None:
        self.device, self.sound, self.heard = device, sound, 0
        if model is None:
            design, header = device.design, np.zeros(device.stream.speaker.first_mixture_word, np.int32)
            model = np.append(
                header, np.tile(_stand_in_mixture(design, design.speaker_components).words, design.states)
            )
        self.model = model
        self.state = verifier.Verifier.zeroed(device.stream)
        verifier.start_verifier(device.stream, self.state, self.model, True, 0)

    def hear(self, count: int = 1) -> list[Task]:
        """The work of so many more frames."""
        with self.device.counted() as tasks:
            for _ in range(count):
                rest = self.sound[self.heard :]
                self.heard += verifier.hear(self.device.stream, self.state, self.model, rest, len(rest))
        return tasks


def _stand_in_mixture(design: Design, components: int) -> Mixture:
    """Its means are scattered, since a search among equal ones could never stop early."""
    means = np.random.default_rng(0).normal(size=(components, design.features.dimensions))
    return Mixture.quantised(ScoringPlan.of(design), np.full(components, 1 / components), means, np.ones_like(means))


def _talk(design: Design, count: int) -> Pcm:
    front = design.frontend
    return np.resize(_voice(front.sample_rate, 1), front.window + count * front.hop)


@lru_cache(8)
def _voice(rate: int, seconds: float) -> Pcm:
    return voice(1, 1, seconds, rate)


@lru_cache
def speech_frames(design: Design) -> tuple[list[Task], list[Task]]:
    """The work of a mean frame of speech, and of one that is scored against the background and one speaker."""
    step = design.scoring.frame_step
    stream = Stream(Device.of(design.without_silence_removal()), _talk(design, (FRAMES + 1) * step))
    stream.hear(step)  # the first frame takes a whole window of samples
    if step == 1:
        return (scored := scaled(stream.hear(FRAMES), 1 / FRAMES)), scored
    rounds = [(stream.hear(), stream.hear(step - 1)) for _ in range(FRAMES)]
    scored, skipped = ([task for tasks in kind for task in tasks] for kind in zip(*rounds, strict=True))
    return scaled(scored + skipped, 1 / (FRAMES * step)), scaled(scored, 1 / FRAMES)


@lru_cache
def idle_frame(design: Design) -> list[Task]:
    """The work of a mean frame of a quiet room's steady noise."""
    count = 4 * FRAMES
    stream = Stream(Device.of(design), room_noise(design, count))
    stream.state.recent.pause = stream.device.stream.recent.longest_pause  # as it is long after any speech
    stream.hear()
    return scaled(stream.hear(count), 1 / count)


def make_attempt_long(state: verifier.Verifier) -> None:
    """Give it all the talk that a decision needs, and a pause that ends it at the next frame."""
    state.turn.talk = state.frontend.attempt.talk = state.frontend.attempt.pause = MOST_TALK


def room_noise(design: Design, count: int) -> Pcm:
    samples = design.frontend.window + count * design.frontend.hop
    return np.random.default_rng(0).integers(-ROOM_NOISE, ROOM_NOISE, samples, np.int16)


def ending_frames(design: Design) -> Iterator[list[Task]]:
    """The work of a scored frame that ends a long attempt, and of each frame of speech until its verdict is due."""
    before, after = max(FRAMES, design.states) * design.scoring.frame_step, design.frontend.frames_for(VERDICT_SECONDS)
    stream = Stream(Device.of(design.without_silence_removal()), _talk(design, before + 1 + after))
    stream.hear(before)
    make_attempt_long(stream.state)
    return (stream.hear() for _ in range(1 + after))


def enrolment(job: Job, pause_frames: int) -> tuple[list[Task], list[Task]]:
    """The work of listening to a job's frames and to the pauses among them, and the work after the last sample."""
    design, count = job.design, len(job.frames)
    device = Device.of(design.without_silence_removal(), job.background)
    plan, step = device.enroller_plan(count), design.scoring.frame_step
    state, sound, heard = Enroller.zeroed(plan), _talk(design, FRAMES * step), 0
    state.keeps_all = True
    with device.counted() as speech:
        for _ in range(FRAMES * step):
            heard += enroller.enrol_frame(plan, state, NO_MODEL, sound[heard:], len(sound) - heard)
    segment = plan.enrolment.segment_frames * step
    closings = [_closed(device, plan, state, job, slice(start, start + segment)) for start in range(0, count, segment)]
    # Only the first segment has sums to summarise, so it stands for each.
    listening = scaled(speech, count / (FRAMES * step)) + scaled(closings[0], count / min(count, segment))
    if enrolment_frames(design) is None:
        training = host_training(job)
    else:
        with device.counted("training") as training:
            enroller.finish_enrolment(plan, state, NO_MODEL, 0)
    return listening + scaled(idle_frame(design), pause_frames), training


def _closed(device: Device, plan: EnrollerPlan, state: Enroller, job: Job, rows: slice) -> list[Task]:
    """Put some of a job's frames where the enroller would have heard them, and close that segment."""
    assert job.background is not None
    values, first = job.frames.values[rows], rows.start * plan.keeps_frames
    state["features"].reshape(-1, values.shape[1])[first : first + len(values)] = values
    if plan.ranked_frames:
        state["positions"][0, : len(values)] = job.frames.positions[rows]
    if plan.tallied_frames:
        state["bests"][0, : len(values)] = job.background.costs(values)[1][:, 0]
    state.segments.pending = len(values)
    with device.counted() as tasks:
        enroller.close_segment(plan, state, NO_MODEL, 0)
    return tasks


def host_training(job: Job) -> list[Task]:
    """The textbook's training, as the host runs it."""
    with Device.of(job.design).counted("training") as tasks:
        train(job.design.training.trainer, job)
    return tasks


def stand_in_enrolment(design: Design, count: int) -> tuple[Job, int]:
    """A training on so many frames of a synthetic voice, and the frames of pause that it has among them."""
    recording = analyse(design, [_voice(design.frontend.sample_rate, VOICE_SECONDS)])
    if not recording.speech.any():
        recording = replace(recording, speech=~recording.speech)
    spoken = FeatureMap.learn(design, [recording]).frames([recording]).values

    def repeated(count: int) -> Frames:
        return Frames.of(np.resize(spoken, (count, spoken.shape[1])))

    everyone = design.background.components
    background = train("kmeans", Job(design, repeated(16 * everyone), everyone))
    pauses = round(count * (len(recording.speech) / len(spoken) - 1))
    return Job(design, repeated(count), design.speaker_components, background), pauses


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

"""The learned decision in float: enrolment from speech only, and the odds that an attempt is the owner's."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from fixedvq.design import Design
from fixedvq.errors import TooLittleSpeech
from fixedvq.reference.attempts import Attempt, Measures, Summary, block_frames, log2_determinant, size
from fixedvq.reference.frontend import Analysis, Frames
from fixedvq.reference.mixture import Floats, Model
from fixedvq.reference.scorer import Scorer
from fixedvq.reference.scoring import Probe, align
from fixedvq.reference.training import Job, train

MOST_VALUE = 32.0  # of a network's input or rectifier


@dataclass(frozen=True, eq=False)
class Network:
    """One layer of rectifiers. Each row of weights starts with a bias, and the output also reads the inputs."""

    hidden: Floats
    output: Floats

    def __call__(self, inputs: Floats) -> Floats:
        """For a row of inputs, or for several."""
        values = np.clip(inputs, -MOST_VALUE, MOST_VALUE)
        units = np.clip(self.hidden[:, 0] + values @ self.hidden[:, 1:].T, 0, MOST_VALUE)
        return self.output[0] + np.concatenate([values, units], axis=-1) @ self.output[1:]


@dataclass(frozen=True, eq=False)
class Speaker:
    model: Model
    summary: Summary  # of the enrolment's speech
    inputs: Floats  # what the owner network reads of the enrolment


class Stream(Protocol):
    """Where a device cuts a recording. That is control and not arithmetic, so the reference has no copy of it."""

    def attempts(self, recording: Analysis) -> list[Attempt]:
        """They cover the recording."""

    def last_attempt(self, recording: Analysis) -> Attempt:
        """The one that a verdict on the recording is of."""

    def segments(self, recording: Analysis) -> Sequence[tuple[int, int]]:
        """The frames at which each segment that enrolment keeps starts and stops."""


@dataclass(frozen=True, eq=False)
class Background:
    scorer: Scorer
    speech: Network
    owner: Network
    stream: Stream

    def is_speech(self, summary: Summary) -> bool:
        return bool(self.speech(summary.speech_inputs) >= 0)

    def enroll(self, recordings: Sequence[Analysis]) -> Speaker:
        """Raises TooLittleSpeech."""
        scorer, design = self.scorer, self.scorer.design
        frames, segments = self._speech_of(recordings)
        least = round(design.decision.least_enrolment_s * design.frontend.frames_per_second)
        if len(frames.values) < max(least, design.states if design.states > 1 else design.speaker_components):
            raise TooLittleSpeech("too little speech to enrol; record more")
        model = train(design.training.trainer, Job(design, frames, design.speaker_components, scorer.background))
        summary = Summary.merged(segments)
        offsets = [np.square(each.cepstra - summary.cepstra).sum() for each in segments]
        dispersion = size(np.average(offsets, weights=[each.frames for each in segments]))
        return Speaker(model, summary, np.array([dispersion, *_model_inputs(scorer, model), *summary.voice_inputs]))

    def _speech_of(self, recordings: Sequence[Analysis]) -> tuple[Frames, list[Summary]]:
        """Join the recordings, and summarise each segment that is kept."""
        features, design = self.scorer.features, self.scorer.design
        fields = zip(*((each.logs, each.speech, each.levels) for each in recordings), strict=True)
        whole = Analysis(*map(np.concatenate, fields))
        if design.states > 1:  # the running mean starts afresh at each take of a phrase, or else after each pause
            frames = features.frames(recordings)
        else:
            values = features.frames([each.for_features(whole) for each in self.stream.attempts(whole)]).values
            frames = Frames(values, np.flatnonzero(whole.speech), (len(values),))
        measures = Measures(self.scorer, whole, features.standardised(whole), frames.values)
        kept, segments = np.zeros(len(whole.speech), np.bool_), []
        for start, stop in self.stream.segments(whole):
            first, after = np.searchsorted(measures.positions, [start, stop]).tolist()
            kept[start:stop] = True
            segments += [measures.summary(first, first, after, stop - 1)] if after > first else []
        takes = np.split(kept[frames.positions], np.cumsum(frames.lengths)[:-1])
        takes = [each & (each.sum() >= design.states) for each in takes]
        rows, lengths = np.concatenate(takes), tuple(int(each.sum()) for each in takes if each.any())
        return Frames(frames.values[rows], frames.positions[rows], lengths), segments


class Verifier:
    """The last attempt of each recording, with the work that is the same for every speaker done once."""

    def __init__(self, background: Background, recordings: Sequence[Analysis]) -> None:
        scorer, design, self.background = background.scorer, background.scorer.design, background
        attempts = [background.stream.last_attempt(each) for each in recordings]
        sounds = [attempt.for_features(each) for attempt, each in zip(attempts, recordings, strict=True)]
        frames = scorer.features.frames(sounds)
        self.probe, self.summaries = Probe(design, scorer.background, frames), list[Summary]()
        features = np.split(frames.values, np.cumsum(frames.lengths)[:-1])
        for attempt, recording, sound, values in zip(attempts, recordings, sounds, features, strict=True):
            measures = Measures(scorer, attempt.within(recording), scorer.features.standardised(sound), values)
            first = _forgotten(design, len(measures))
            self.summaries.append(measures.summary(first * (design.states > 1), first, len(measures), attempt.stop))
        least = design.frontend.frames_for(design.decision.least_speech_s)
        self.decidable = np.array(
            [
                attempt.talk >= least and summary.frames >= design.states and background.is_speech(summary)
                for attempt, summary in zip(attempts, self.summaries, strict=True)
            ]
        )

    def inputs(self, speaker: Speaker) -> Floats:
        """The owner network's, with a row for each attempt."""
        enrolled, summaries = speaker.summary, self.summaries
        gaps = np.array([each.cepstra for each in summaries]) - enrolled.cepstra
        pooled = (3 * enrolled.covariance + np.array([each.covariance for each in summaries])) / 4
        apart = (3 * enrolled.volume + np.array([each.volume for each in summaries])) / 4
        return np.column_stack(
            [
                self._scores(speaker.model),
                [each.voice_inputs for each in summaries],
                np.tile(speaker.inputs, (len(summaries), 1)),
                size(log2_determinant(pooled) - apart),
                size((gaps * np.linalg.solve(pooled, gaps[..., None])[..., 0]).sum(axis=1)),
            ]
        )

    def odds(self, speaker: Speaker) -> Floats:
        """Each attempt's log-odds in nats, or minus infinity where there is too little speech to decide."""
        return np.where(self.decidable, self.background.owner(self.inputs(speaker)), -np.inf)

    def _scores(self, model: Model) -> Floats:
        """The mean ratio over each attempt's window, which holds its last scored frames."""
        ratios, counts = self.probe.ratios(model), np.array([each.frames for each in self.summaries])
        starts, stops = self.probe.ends - counts, self.probe.ends
        if len(model) > 1:
            totals = [align(ratios[a:b])[0] if b - a >= len(model) else 0 for a, b in zip(starts, stops, strict=True)]
            return totals / np.maximum(counts, 1)
        running = np.concatenate([[0], ratios[:, 0].cumsum()])
        return (running[stops] - running[starts]) / np.maximum(counts, 1)


def _forgotten(design: Design, scored: int) -> int:
    """How many of an attempt's scored frames have left the window: a block at a time, or a phrase's all at once."""
    block = block_frames(design)
    step, window = design.decision.blocks * block if design.states > 1 else block, design.decision.blocks * block
    return max(0, -(-(scored - window) // step) * step)


def _model_inputs(scorer: Scorer, model: Model) -> tuple[float, float]:
    """The mean ratio of a stranger on the same microphone, and the offset of the model's centre."""
    design, statics = scorer.design, scorer.design.features.statics
    centre = np.concatenate([state.means for state in model]).mean(axis=0)
    precisions = np.concatenate([1 / state.variances for state in model]).sum(axis=0)
    stranger = Frames.of(np.repeat(scorer.background.means + 2 * centre, design.scoring.frame_step, axis=0))
    return (
        float(Probe(design, scorer.background, stranger).ratios(model[:1]).mean()),
        statics * float(np.average(np.square(centre[:statics]), weights=precisions[:statics])),
    )

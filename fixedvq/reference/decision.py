"""The learned decision in float: enrolment from speech only, and the odds that an attempt is the owner's."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from fixedvq.design import Design
from fixedvq.design.sections import MEMORY_S
from fixedvq.errors import TooLittleSpeech
from fixedvq.reference.attempts import Attempt, Measures, Summary, block_frames, fading, log2_determinant, size
from fixedvq.reference.embedding import Embedder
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
    embedding: Floats | None  # if there is a speaker network


class Stream(Protocol):
    """Where a device cuts a recording. That is control and not arithmetic, so the reference has no copy of it."""

    def attempts(self, recording: Analysis) -> list[Attempt]:
        """They cover the recording."""

    def last_run(self, recording: Analysis) -> list[Attempt]:
        """The one that a verdict on the recording is of, after any whose evidence may count toward it."""

    def heard(self, recording: Analysis, enrolling: bool) -> Analysis:
        """Without faint talkers."""

    def loud(self, recording: Analysis) -> NDArray[np.bool_]:
        """For each scored frame, whether it counts in the cepstra's moments."""

    def segments(self, recording: Analysis) -> Sequence[tuple[int, int]]:
        """The frames at which each segment that enrolment keeps starts and stops."""


@dataclass(frozen=True)
class Looks:
    """How evidence adds up over attempts."""

    most: int
    doubt: float  # nats under the threshold that are undecided
    bonus: float  # nats

    def total(self, odds: Sequence[float], threshold: float) -> float:
        """The last attempt's odds, with what the undecided ones before it carry."""
        carried, looks = 0.0, 1
        for each in odds[:-1]:
            margin = each + carried - threshold
            undecided = -self.doubt < margin <= 0 and looks < self.most
            carried, looks = (margin + self.bonus, looks + 1) if undecided else (0.0, 1)
        return odds[-1] + carried


@dataclass(frozen=True, eq=False)
class Background:
    scorer: Scorer
    speech: Network
    owner: Network
    stream: Stream
    looks: Looks

    def is_speech(self, summary: Summary) -> bool:
        return bool(self.speech(summary.speech_inputs) >= 0)

    def enroll(self, recordings: Sequence[Analysis]) -> Speaker:
        """Raises TooLittleSpeech."""
        scorer, design = self.scorer, self.scorer.design
        frames, segments, embedding = self._speech_of(recordings)
        least = round(design.decision.least_enrolment_s * design.frontend.frames_per_second)
        if len(frames.values) < max(least, design.states if design.states > 1 else design.speaker_components):
            raise TooLittleSpeech("too little speech to enrol; record more")
        model = train(design.training.trainer, Job(design, frames, design.speaker_components, scorer.background))
        summary = Summary.merged(segments)
        offsets = [np.square(each.cepstra - summary.cepstra).sum() for each in segments]
        dispersion = size(np.average(offsets, weights=[each.frames for each in segments]))
        inputs = np.array([dispersion, *_model_inputs(scorer, model), *summary.voice_inputs])
        return Speaker(model, summary, inputs, embedding)

    def _speech_of(self, recordings: Sequence[Analysis]) -> tuple[Frames, list[Summary], Floats | None]:
        """Join the recordings, summarise each segment that is kept, and embed them together."""
        features, design = self.scorer.features, self.scorer.design
        recordings = [self.stream.heard(each, enrolling=True) for each in recordings]
        fields = zip(*((each.logs, each.speech, each.levels) for each in recordings), strict=True)
        whole = Analysis(*map(np.concatenate, fields))
        if design.states > 1:  # the running mean starts afresh at each take of a phrase, or else after each pause
            frames = features.frames(recordings)
        else:
            values = features.frames([each.for_features(whole) for each in self.stream.attempts(whole)]).values
            frames = Frames(values, np.flatnonzero(whole.speech), (len(values),))
        measures = Measures(self.scorer, whole, features.standardised(whole), frames.values, self.stream.loud(whole))
        kept, segments = np.zeros(len(whole.speech), np.bool_), []
        for start, stop in self.stream.segments(whole):
            first, after = np.searchsorted(measures.positions, [start, stop]).tolist()
            kept[start:stop] = True
            segments += [measures.summary(first, first, after, stop - 1)] if after > first else []
        takes = np.split(kept[frames.positions], np.cumsum(frames.lengths)[:-1])
        takes = [each & (each.sum() >= design.states) for each in takes]
        rows, lengths = np.concatenate(takes), tuple(int(each.sum()) for each in takes if each.any())
        embedding = self._embedding(whole, kept) if design.has_network else None
        return Frames(frames.values[rows], frames.positions[rows], lengths), segments, embedding

    def _embedding(self, whole: Analysis, kept: NDArray[np.bool_]) -> Floats:
        embedder, attempts = Embedder.of(self.scorer.design), self.stream.attempts(whole)
        runs = [(each.start, embedder.outputs(each.within(whole))) for each in attempts]
        return embedder.embed(np.concatenate([steps.values[kept[start + steps.positions]] for start, steps in runs]))


class Verifier:
    """The last attempts of each recording, with the work that is the same for every speaker done once."""

    def __init__(self, background: Background, recordings: Sequence[Analysis]) -> None:
        scorer, design, self.background = background.scorer, background.scorer.design, background
        least = design.frontend.frames_for(design.decision.least_speech_s)
        recordings = [background.stream.heard(each, enrolling=False) for each in recordings]
        runs = [background.stream.last_run(each) for each in recordings]
        runs = [[*(each for each in run[:-1] if each.talk >= least), run[-1]] for run in runs]
        attempts, self.stops = [each for run in runs for each in run], np.cumsum([*map(len, runs)])
        recordings = [recording for recording, run in zip(recordings, runs, strict=True) for _ in run]
        sounds = [attempt.for_features(each) for attempt, each in zip(attempts, recordings, strict=True)]
        frames = scorer.features.frames(sounds)
        self.probe, self.summaries = Probe(design, scorer.background, frames), list[Summary]()
        features = np.split(frames.values, np.cumsum(frames.lengths)[:-1])
        for attempt, recording, sound, values in zip(attempts, recordings, sounds, features, strict=True):
            within, cepstra = attempt.within(recording), scorer.features.standardised(sound)
            measures = Measures(scorer, within, cepstra, values, background.stream.loud(within))
            first = _forgotten(design, len(measures))
            self.summaries.append(measures.summary(first * (design.states > 1), first, len(measures), attempt.stop))
        if design.has_network:
            heard = map(Attempt.within, attempts, recordings)
            self.embeddings = np.array([_recent_embedding(design, each) for each in heard])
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
        ratios = self.probe.ratios(speaker.model)
        inputs = np.column_stack(
            [
                self._scores(ratios),
                [each.voice_inputs for each in summaries],
                np.tile(speaker.inputs, (len(summaries), 1)),
                size(log2_determinant(pooled) - apart),
                size((gaps * np.linalg.solve(pooled, gaps[..., None])[..., 0]).sum(axis=1)),
                [_whole(self.background.scorer.design, each) for each in np.split(ratios[:, 0], self.probe.ends[:-1])],
                np.zeros(len(summaries)) if speaker.embedding is None else self.embeddings @ speaker.embedding,
            ]
        )
        return inputs[:, : self.background.owner.hidden.shape[1] - 1]

    def odds(self, speaker: Speaker, threshold: float = np.inf) -> Floats:
        """Each recording's log-odds in nats, or minus infinity where there is too little speech to decide."""
        odds = np.where(self.decidable, self.background.owner(self.inputs(speaker)), -np.inf)
        return np.array(
            [self.background.looks.total(run.tolist(), threshold) for run in np.split(odds, self.stops[:-1])]
        )

    def _scores(self, ratios: Floats) -> Floats:
        """The mean ratio over each attempt's window, which holds its last scored frames."""
        states, counts = ratios.shape[1], np.array([each.frames for each in self.summaries])
        starts, stops = self.probe.ends - counts, self.probe.ends
        if states > 1:
            totals = [align(ratios[a:b])[0] if b - a >= states else 0 for a, b in zip(starts, stops, strict=True)]
            return totals / np.maximum(counts, 1)
        running = np.concatenate([[0], ratios[:, 0].cumsum()])
        return (running[stops] - running[starts]) / np.maximum(counts, 1)


def _recent_embedding(design: Design, attempt: Analysis) -> Floats:
    embedder = Embedder.of(design)
    values = embedder.outputs(attempt).values
    return embedder.embed(values, fading(len(values), 2 * design.frontend.frames_for(design.decision.window_s / 10)))


def _whole(design: Design, ratios: Floats) -> tuple[float, float]:
    """The log of an attempt's frames, and their mean ratio. Their weights halve whenever they add up to MEMORY_S."""
    weights = fading(len(ratios), 2 * design.frontend.frames_for(MEMORY_S / 2 / design.scoring.frame_step))
    return np.log2(max(weights.sum(), 1)), float(weights @ ratios) / max(weights.sum(), 1)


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

"""Runs a corpus's trials through the integer verifier or its float twin, on all cores."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Container, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Generic, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from fixedvq.audio.framing import Pcm
from fixedvq.corpus import Clip, Corpus, read_clips
from fixedvq.corpus.clips import clips_by_file
from fixedvq.design import Design
from fixedvq.design.sections import Frontend
from fixedvq.errors import InputError, InputWarning
from fixedvq.progress import SILENT, Progress, in_parallel

Recording = TypeVar("Recording")
Analyser = Callable[[Design, Iterable[Pcm]], Any]
Scorer = Callable[[Sequence[Any]], Callable[[Any], NDArray[np.float64]]]  # of tests, then of a speaker: a value a test

LARGE_FILE_BYTES = 8 << 20  # may hold hours, so it is decoded for each analyser rather than held whole
PROBE_FRAMES = 8000  # of test audio at once: enough to hide the cost of a call, and small enough for the cache


class System(Protocol):
    """What the integer verifier and the float one have in common."""

    def enroll(self, recordings: Sequence[Any]) -> Any: ...
    def probe(self, recordings: Sequence[Any]) -> Any: ...


@dataclass(frozen=True, eq=False)
class Analysed(Generic[Recording]):
    """A corpus after one system's front end."""

    corpus: Corpus
    recordings: dict[Clip, Recording]

    def of(self, clips: Iterable[Clip]) -> list[Recording]:
        return [self.recordings[clip] for clip in clips]

    def opening(self, clip: Clip, frontend: Frontend, frames: int) -> Pcm:
        """A clip's samples for about so many frames, read again. Its warnings were given the first time."""
        recording: Any = self.recordings[clip]
        if len(recording.speech) > frames:
            clip = replace(clip, end=(clip.start or 0) + frames / frontend.frames_per_second)
        with warnings.catch_warnings(action="ignore", category=InputWarning):
            return clip.samples(frontend.sample_rate)


def analyse_clips(
    clips: Iterable[Clip],
    design: Design,
    analysers: Sequence[Analyser],
    progress: Progress = SILENT,
) -> list[dict[Clip, Any]]:
    """Decode each file once and give every clip to each analyser."""
    distinct, rate = list(dict.fromkeys(clips)), design.frontend.sample_rate

    def analyse_file(indices: list[int]) -> dict[Clip, list[Any]]:
        own = [distinct[index] for index in indices]
        if len(own) == 1 and (len(analysers) == 1 or own[0].path.stat().st_size > LARGE_FILE_BYTES):
            return {own[0]: [each(design, own[0].blocks(rate)) for each in analysers]}
        return {own[i]: [each(design, [pcm]) for each in analysers] for i, pcm in read_clips(own, rate)}

    files = in_parallel(analyse_file, clips_by_file(distinct), progress, "Features")
    return [{clip: each[i] for file in files for clip, each in file.items()} for i in range(len(analysers))]


def enroll_speakers(
    system: System, analysed: Analysed[Any], progress: Progress = SILENT, left_out: Container[int] = ()
) -> list[Any]:
    """A model for each speaker, or None for those numbered in `left_out`."""
    corpus = analysed.corpus

    def enroll(index: int) -> Any:
        try:
            return None if index in left_out else system.enroll(analysed.of(corpus.enrolments[index]))
        except InputError as error:
            raise InputError(f"speaker {corpus.speakers[index]!r}: {error}") from None

    return in_parallel(enroll, range(len(corpus.speakers)), progress, "Speakers' models")


def score_trials(
    system: System, speakers: Sequence[Any], analysed: Analysed[Any], progress: Progress = SILENT
) -> NDArray[np.float64]:
    """Each trial's score in nats a frame. Without speech or a model it is minus infinity, which is a reject."""
    return run_trials(lambda tests: system.probe(tests).scores, speakers, analysed, PROBE_FRAMES, progress, "Scores")


def run_trials(
    scorer: Scorer, speakers: Sequence[Any], analysed: Analysed[Any], batch_frames: int, progress: Progress, label: str
) -> NDArray[np.float64]:
    """Each trial's value, or minus infinity if its speaker is None. Tests are given to `scorer` a batch at a time."""
    corpus = analysed.corpus
    tests, scores = analysed.of(corpus.tests), np.full(len(corpus.trial_test), -np.inf)
    if 2 * len(scores) >= len(tests) * len(speakers):
        batch_of_test = np.cumsum([len(each.speech) for each in tests]) // batch_frames
    else:  # in a sparse list, tests have few models in common
        batch_of_test = np.arange(len(tests))
    batch_of_trial = batch_of_test[corpus.trial_test]
    order = np.lexsort((corpus.trial_model, batch_of_trial))

    def score_batch(trials: NDArray[np.intp]) -> None:
        numbers = np.unique(corpus.trial_test[trials])
        scores_of = scorer([tests[number] for number in numbers])
        for own in _grouped(trials, corpus.trial_model):
            if (speaker := speakers[corpus.trial_model[own[0]]]) is not None:
                scores[own] = scores_of(speaker)[np.searchsorted(numbers, corpus.trial_test[own])]

    in_parallel(score_batch, _grouped(order, batch_of_trial), progress, label)
    return scores


def spread(clips: Sequence[Clip], most: int) -> Sequence[Clip]:
    """At most so many, evenly spaced."""
    return clips[:: -(-len(clips) // most)]


def _grouped(trials: NDArray[np.intp], keys: NDArray[np.intp]) -> list[NDArray[np.intp]]:
    """Split trials, which are sorted by their keys, into those that share one."""
    return np.split(trials, np.flatnonzero(np.diff(keys[trials])) + 1)

"""One design on one corpus: accuracy, the loss against float, and what the counting builds see."""

from __future__ import annotations

import warnings
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from fixedvq.compiler.counting import observe
from fixedvq.corpus import Clip, Corpus
from fixedvq.costs.observed import count_frame, count_training
from fixedvq.design import Design
from fixedvq.errors import InputWarning
from fixedvq.evaluation.accuracy import Run, accuracies, seeded
from fixedvq.evaluation.experiment import Analysed, Analyser, analyse_clips, score_trials
from fixedvq.evaluation.metrics import Floats
from fixedvq.evaluation.projection import Projection
from fixedvq.evaluation.quantisation import Quantiser
from fixedvq.evaluation.result import Comparison, Evaluation, Sample, tests_without_speech
from fixedvq.evaluation.shelf import Shelf
from fixedvq.evaluation.signals import signal_uses
from fixedvq.evaluation.stages import SilenceAgreement, StageError, frame_errors
from fixedvq.progress import SILENT, Progress
from fixedvq.verifier import frontend
from fixedvq.verifier.pipeline import Verifier
from fixedvq.verifier.training import Job

Item = TypeVar("Item")

COMPARED_TESTS = 64  # stage by stage
OBSERVED_TESTS, OBSERVED_SECONDS = 8, 10.0  # by the counting builds, which are slower


@dataclass(frozen=True, eq=False)
class _FloatSide:
    """What a Comparison needs of the recordings. Scores are by seed."""

    exact: Sequence[Floats]
    quantised: Sequence[Floats]
    stages: tuple[StageError, ...]
    silence: SilenceAgreement
    projection: Projection | None


def assess(
    name: str,
    corpus: Corpus,
    design: Design,
    *,
    with_float: bool = True,
    seeds: int = 1,
    progress: Progress = SILENT,
) -> Evaluation:
    designs = seeded(design, seeds)
    with _noted() as notes, closing(Shelf()) as shelf:
        analysers: list[Analyser] = [frontend.analyse, shelf.analyse] if with_float else [frontend.analyse]
        recordings = analyse_clips(corpus.clips, design, analysers, progress)
        analysed, *twin = (Analysed(corpus, each) for each in recordings)
        first = Run.of(Verifier, design, analysed, progress)
        scores = [first.scores, *(Run.of(Verifier, each, analysed, progress).scores for each in designs[1:])]
        side = _compare(designs, first, analysed, twin[0], progress) if twin else None
        sample = _observe(first, analysed)
        del recordings, analysed, twin  # the features and the bootstrap each take much memory, so they take turns
        if side:
            reference, fixed, scoring_alone = accuracies(corpus, [side.exact, scores, side.quantised])
            comparison = Comparison(reference, scoring_alone, side.stages, side.silence, side.projection)
        else:
            (fixed,), comparison = accuracies(corpus, [scores]), None
        if silent := tests_without_speech(corpus, fixed):
            message = (
                f"tests with too little speech to score count as rejects: {len(silent)}, such as {silent[0].name!r}"
            )
            warnings.warn(message, InputWarning, 2)
    return Evaluation(name, design, corpus, first.verifier, fixed, comparison, sample, (*corpus.warnings, *notes))


def _compare(
    designs: Sequence[Design], first: Run, analysed: Analysed[Any], twin: Analysed[Any], progress: Progress
) -> _FloatSide:
    from fixedvq.reference.verifier import Verifier as FloatVerifier

    corpus, stages, exact, quantised = analysed.corpus, list[StageError](), [], []
    for design in designs:
        run = Run.of(FloatVerifier, design, twin, progress)
        quantiser = Quantiser(run.verifier)
        speakers = [quantiser.speaker(model) for model in run.speakers]
        exact.append(run.scores)
        quantised.append(score_trials(quantiser.verifier(), speakers, analysed, progress))
        if not stages:
            tests = _spread(corpus.tests, COMPARED_TESTS)
            stages = frame_errors(quantiser, run.speakers[0], analysed.of(tests), twin.of(tests))
    stages.append(StageError.between("scores, float-trained models", "nats", quantised[0], exact[0]))
    stages.append(StageError.between("scores, integer-trained models", "nats", first.scores, exact[0]))
    silence = SilenceAgreement.between(
        *([each.speech for each in side.recordings.values()] for side in (analysed, twin))
    )
    frames = first.verifier.features.frames(analysed.of(corpus.background))
    projection = Projection.of(frames, first.verifier.background, first.speakers[0])
    return _FloatSide(exact, quantised, tuple(stages), silence, projection)


def _observe(run: Run, analysed: Analysed[Any]) -> Sample:
    verifier, corpus = run.verifier, analysed.corpus
    design, enrolment = verifier.design, analysed.of(corpus.enrolments[0])
    tests = _spread(corpus.tests, OBSERVED_TESTS)
    with warnings.catch_warnings(action="ignore", category=InputWarning), observe() as seen:  # all were given before
        heard = [frontend.analyse(design, [_opening(design, clip, analysed)]) for clip in tests]
        verifier.probe(heard).scores(verifier.enroll(enrolment))
    job = Job(design, verifier.features.frames(enrolment), design.speaker_components, verifier.background)
    frame = count_frame(verifier.features, verifier.background, run.speakers[0])
    return Sample(corpus.speakers[0], len(tests), count_training(job), frame, signal_uses(design, seen))


def _opening(design: Design, clip: Clip, analysed: Analysed[Any]) -> frontend.Pcm:
    if len(analysed.recordings[clip].speech) > design.frontend.frames_for(OBSERVED_SECONDS):
        clip = replace(clip, end=(clip.start or 0) + OBSERVED_SECONDS)
    return clip.samples(design.frontend.sample_rate)


def _spread(items: Sequence[Item], most: int) -> Sequence[Item]:
    return items[:: -(-len(items) // most)]


@contextmanager
def _noted() -> Iterator[list[str]]:
    """Collect the block's input warnings, from every thread, in an order that does not depend on the threads.

    The caller still gets each of them.
    """
    notes: list[str] = []
    try:
        with warnings.catch_warnings(record=True, action="always", category=InputWarning) as caught:
            yield notes
    finally:
        notes += sorted({str(each.message) for each in caught if each.category is InputWarning})
        for each in {str(each.message): each for each in caught}.values():
            warnings.warn(each.message, stacklevel=4)

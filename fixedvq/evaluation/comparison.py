"""The float reference's side of an evaluation. It loads SciPy, so it is imported only when it is wanted."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

import numpy as np

from fixedvq.audio.framing import Pcm
from fixedvq.design import Design
from fixedvq.evaluation.accuracy import Run
from fixedvq.evaluation.budget import Budget, error_budget
from fixedvq.evaluation.experiment import Analysed, score_trials, spread
from fixedvq.evaluation.intervals import Floats
from fixedvq.evaluation.projection import Projection
from fixedvq.evaluation.quantisation import Quantiser, dequantised
from fixedvq.evaluation.stages import SilenceAgreement, StageError, frame_errors
from fixedvq.progress import Progress
from fixedvq.reference.scorer import Scorer
from fixedvq.verifier.models import Background

COMPARED_TESTS = 64  # stage by stage
BUDGET_TESTS, BUDGET_FRAMES = 48, 128  # of each; these are analysed again for every setting


@dataclass(frozen=True, eq=False)
class FloatSide:
    """What a Comparison needs of the recordings. Scores are by seed."""

    exact: Sequence[Floats]
    quantised: Sequence[Floats]
    stages: tuple[StageError, ...]
    budget: Budget | None
    silence: SilenceAgreement
    projection: Projection | None


def compare(
    designs: Sequence[Design],
    fixed: Run,
    analysed: Analysed[Any],
    twin: Analysed[Any],
    stored: Background | None,
    progress: Progress,
) -> FloatSide:
    """`fixed` is the first design's run. Float uses the `stored` background, if there is one, and trains none."""
    corpus, speaker = analysed.corpus, fixed.first_enrolled
    refused = {number for number, model in enumerate(fixed.speakers) if model is None}
    stages, budget, exact, quantised = list[StageError](), None, [], []
    for design in designs:
        if stored:
            run = Run.against(replace(dequantised(stored.scorer), design=design), twin, progress, refused)
        else:
            run = Run.of(Scorer, design, twin, progress)
        quantiser = Quantiser(run.scorer)
        speakers = [model and quantiser.speaker(model) for model in run.speakers]
        exact.append(run.scores)
        quantised.append(score_trials(quantiser.scorer(), speakers, analysed, progress))
        if not stages:
            tests = spread(corpus.tests, COMPARED_TESTS)
            stages = frame_errors(quantiser, run.speakers[speaker], analysed.of(tests), twin.of(tests))
            budget = error_budget(run.scorer, run.speakers[speaker], _excerpts(design, analysed))
    stages.append(StageError.between("scores, float-trained models", "nats", quantised[0], exact[0]))
    stages.append(StageError.between("scores, integer-trained models", "nats", fixed.scores, exact[0]))
    silence = SilenceAgreement.between(
        *([each.speech for each in side.recordings.values()] for side in (analysed, twin))
    )
    frames = fixed.scorer.features.frames(analysed.of(corpus.background or chain(*corpus.enrolments)))
    projection = Projection.of(frames, fixed.scorer.background, fixed.speakers[speaker])
    return FloatSide(exact, quantised, tuple(stages), budget, silence, projection)


def _excerpts(design: Design, analysed: Analysed[Any]) -> list[Pcm]:
    """Some frames of some tests, from a little before their first speech."""
    frontend, excerpts = design.frontend, []
    for clip in spread(analysed.corpus.tests, BUDGET_TESTS):
        speech = analysed.recordings[clip].speech
        first = max(0, int(np.flatnonzero(speech).min(initial=len(speech))) - BUDGET_FRAMES // 8)
        excerpts.append(analysed.opening(clip, frontend, first + BUDGET_FRAMES)[first * frontend.hop :])
    return excerpts

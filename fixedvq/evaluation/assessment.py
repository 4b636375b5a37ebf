"""One design on one corpus: accuracy, the loss against float, and what the counting builds see."""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from typing import Any

from fixedvq import frontend
from fixedvq.compiler.counting import observe
from fixedvq.corpus import Corpus
from fixedvq.costs.counting import count_frame, count_training
from fixedvq.design import Design
from fixedvq.errors import InputWarning, TooLittleSpeech
from fixedvq.evaluation.accuracy import Accuracy, Run, accuracies, seeded
from fixedvq.evaluation.decisions import Decisions, OperatingPoint, decide, decide_in_float
from fixedvq.evaluation.experiment import Analysed, Analyser, analyse_clips, spread
from fixedvq.evaluation.result import Comparison, Evaluation, Sample, tests_without_speech
from fixedvq.evaluation.signals import signal_uses
from fixedvq.evaluation.spool import Spool
from fixedvq.model.scorer import Scorer
from fixedvq.model.training import Job
from fixedvq.progress import SILENT, Progress

OBSERVED_TESTS, OBSERVED_SECONDS = 8, 10.0  # by the counting builds, which are slower
NEAR_CHANCE = 0.35  # of EER. Chance is 0.5, and less on the convex hull of few trials


def assess(
    name: str,
    corpus: Corpus,
    design: Design,
    point: OperatingPoint | None = None,
    *,
    with_float: bool = True,
    seeds: int = 1,
    progress: Progress = SILENT,
) -> Evaluation:
    """The EER is that of a mixture trained on the corpus's background, unless the `point`'s background was given."""
    designs = seeded(design, seeds)
    with collected_warnings() as notes, closing(Spool()) as spool:
        analysers: list[Analyser] = [frontend.analyse, spool.analyse] if with_float else [frontend.analyse]
        recordings = analyse_clips(corpus.clips, design, analysers, progress)
        analysed, *twin = (Analysed(corpus, each) for each in recordings)
        given = point.folds[0] if point and point.source == "given" else None
        decisions = decisions_at(point, analysed, progress) if point and given else None

        def run(design: Design, analysed: Analysed[Any]) -> Run:
            if given and decisions:
                return Run.against(given.background.under(design).scorer, analysed, progress, decisions.refused)
            return Run.of(Scorer, design, analysed, progress)

        first, side = run(design, analysed), None
        scores = [first.scores, *(run(each, analysed).scores for each in designs[1:])]
        if point and not given:
            decisions = decisions_at(point, analysed, progress)
        if twin:
            from fixedvq.evaluation.comparison import compare

            side = compare(designs, first, analysed, twin[0], given.unshortened if given else None, progress)
            if point and decisions:
                decisions = replace(decisions, in_float=decide_in_float(point, twin[0], progress))
        sample = _observe(first, analysed)
        del recordings, analysed, twin  # the features and the bootstrap each take much memory, so they take turns
        if side:
            reference, fixed, scoring_alone = accuracies(corpus, [side.exact, scores, side.quantised])
            comparison = Comparison(reference, scoring_alone, side.stages, side.budget, side.silence, side.projection)
        else:
            (fixed,), comparison = accuracies(corpus, [scores]), None
        for caution in _cautions(corpus, fixed, decisions):
            warnings.warn(caution, InputWarning, 2)
    cautions = tuple(dict.fromkeys([*corpus.warnings, *notes]))
    return Evaluation(name, design, corpus, first.scorer, fixed, decisions, comparison, sample, cautions)


def decisions_at(point: OperatingPoint, analysed: Analysed[Any], progress: Progress) -> Decisions | None:
    """If `enroll` refuses everyone, that is an error with a given background, and a warning with any other."""
    try:
        return decide(point, analysed, progress)
    except TooLittleSpeech as refusal:
        if point.source == "given":
            raise
        warnings.warn(f"no decisions were measured: {refusal}", InputWarning, 3)
        return None


def _cautions(corpus: Corpus, fixed: Accuracy, decisions: Decisions | None) -> Iterator[str]:
    if silent := tests_without_speech(corpus, fixed):
        yield f"tests with too little speech to score count as rejects: {len(silent)}, such as {silent[0].name!r}"
    if decisions and (refused := [each.speaker for each in decisions.by_speaker if not each.enrolled]):
        yield (
            f"speakers with too little speech to enrol: {len(refused)}, such as {refused[0]!r}; "
            "their own tests count as false rejects"
        )
    if fixed.eer.value >= NEAR_CHANCE:
        yield (
            f"an EER of {100 * fixed.eer.value:.0f}% is near chance; check that the corpus's speaker names are people "
            "and not words or sessions, that the trials' labels are right, and that the audio is speech"
        )


def _observe(run: Run, analysed: Analysed[Any]) -> Sample:
    scorer, corpus, number = run.scorer, analysed.corpus, run.first_enrolled
    design, enrolment = scorer.design, analysed.of(corpus.enrolments[number])
    tests = spread(corpus.tests, OBSERVED_TESTS)
    frames = design.frontend.frames_for(OBSERVED_SECONDS)
    with warnings.catch_warnings(action="ignore", category=InputWarning), observe() as seen:  # all were given before
        openings = [frontend.analyse(design, [analysed.opening(clip, design.frontend, frames)]) for clip in tests]
        scorer.probe(openings).scores(scorer.enroll(enrolment))
    job = Job(design, scorer.features.frames(enrolment), design.speaker_components, scorer.background)
    frame = count_frame(scorer.features, scorer.background, run.speakers[number])
    return Sample(corpus.speakers[number], len(tests), count_training(job), frame, signal_uses(design, seen))


@contextmanager
def collected_warnings() -> Iterator[list[str]]:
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

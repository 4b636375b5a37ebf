"""The whole job on synthetic voices, for a user who has no corpus yet."""

from __future__ import annotations

from dataclasses import replace
from tempfile import TemporaryDirectory

import numpy as np

from fixedvq.audio.synthetic import voice, write_corpus
from fixedvq.corpus import Corpus
from fixedvq.corpus.clips import by_speaker
from fixedvq.design import Design, DesignSource, load_design
from fixedvq.evaluation.assessment import collected_warnings, decisions_at
from fixedvq.evaluation.experiment import Analysed, analyse_clips
from fixedvq.evaluation.result import Evaluation
from fixedvq.files.outputs import Location
from fixedvq.frontend import Analysis, analyse
from fixedvq.progress import SILENT, Progress
from fixedvq.verifier.attempts import joined
from fixedvq.verifier.decision import DEFAULT_RATE
from fixedvq.workflows.evaluate import check_outputs, evaluate, operating_point, write_evaluation

TAKE_SECONDS, TEST_SECONDS = 7.0, 2.5  # for the decisions


def demo(out: Location | None = None, design: DesignSource = "paper", *, progress: Progress = SILENT) -> Evaluation:
    """Evaluate a design on built-in voices. With `out`, write what `evaluate` writes. The audio is not kept.

    These voices are easy to tell apart, so only very short clips leave an EER to show. `verify` would refuse those, and
    so it is given more speech for the same trials.
    """
    chosen = load_design(design)
    chosen.require_verifier()
    if out is not None:
        check_outputs(out, [design])
    with TemporaryDirectory() as folder:
        rate = chosen.frontend.sample_rate
        manifest = write_corpus(folder, rate, speakers=16, tests=16, enroll_seconds=6, test_seconds=0.5)
        evaluation = evaluate(manifest, design=chosen, with_decisions=False, progress=progress)
        with collected_warnings() as notes:
            point = operating_point(chosen, evaluation.corpus, DEFAULT_RATE, progress)
            decisions = decisions_at(point, _lengthened(evaluation.corpus, chosen), progress) if point else None
    cautions = (*evaluation.warnings, *notes)
    evaluation = replace(evaluation, name="synthetic voices", synthetic=True, decisions=decisions, warnings=cautions)
    if out is not None:
        write_evaluation(evaluation, out)
    return evaluation


def _lengthened(corpus: Corpus, design: Design) -> Analysed[Analysis]:
    """Add a recording to each enrolment, and replace that speaker's tests with overlapping parts of another."""
    (recordings,) = analyse_clips([clip for (clip,) in corpus.enrolments], design, [analyse])
    rate, frames = design.frontend.sample_rate, design.frontend.frames_for(TEST_SECONDS)
    for speaker, ((enrolment,), tests) in enumerate(
        zip(corpus.enrolments, by_speaker(corpus.tests).values(), strict=True)
    ):
        more, tested = (analyse(design, [voice(speaker, take, TAKE_SECONDS, rate)]) for take in (100, 101))
        recordings[enrolment] = joined([recordings[enrolment], more])
        for test, first in zip(tests, np.linspace(0, len(tested.speech) - frames, len(tests), dtype=int), strict=True):
            recordings[test] = Analysis(tested.logs[first : first + frames], tested.speech[first : first + frames])
    return Analysed(corpus, recordings)

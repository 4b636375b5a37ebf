"""The whole job on synthetic voices, for a user who has no corpus yet."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from fixedvq.audio.synthetic import write_corpus
from fixedvq.corpus import load_corpus
from fixedvq.design import DesignSource, load_design
from fixedvq.evaluation.assessment import collected_warnings, decisions_at
from fixedvq.evaluation.experiment import Analysed, analyse_clips
from fixedvq.evaluation.result import Evaluation
from fixedvq.files.outputs import Location
from fixedvq.progress import SILENT, Progress
from fixedvq.verifier.decision import DEFAULT_RATE
from fixedvq.verifier.frontend import analyse
from fixedvq.workflows.evaluate import check_outputs, evaluate, operating_point, write_evaluation


def demo(out: Location | None = None, design: DesignSource = "paper", *, progress: Progress = SILENT) -> Evaluation:
    """Evaluate a design on built-in voices. With `out`, write what `evaluate` writes. The audio is not kept.

    These voices are easy to tell apart, so only very short clips leave an EER to show. `verify` would refuse those, and
    so it hears longer takes of the same trials.
    """
    chosen = load_design(design)
    if out is not None:
        check_outputs(out, [design])
    with TemporaryDirectory() as folder:
        write = partial(write_corpus, rate=chosen.frontend.sample_rate, speakers=16, tests=16)
        short = write(Path(folder, "short"), enroll_seconds=6, test_seconds=0.5)
        evaluation = evaluate(short, design=chosen, with_decisions=False, progress=progress)
        longer = write(Path(folder, "longer"), background_speakers=0, enroll_seconds=12, test_seconds=2)
        corpus = load_corpus(longer, with_background=False)
        with collected_warnings() as notes:
            point = operating_point(chosen, evaluation.corpus, DEFAULT_RATE, progress)
            (recordings,) = analyse_clips(corpus.clips, chosen, [analyse], progress=progress)
            decisions = decisions_at(point, Analysed(corpus, recordings), progress) if point else None
    cautions = (*evaluation.warnings, *notes)
    evaluation = replace(evaluation, name="synthetic voices", synthetic=True, decisions=decisions, warnings=cautions)
    if out is not None:
        write_evaluation(evaluation, out)
    return evaluation

"""The whole job on synthetic voices, for a user who has no corpus yet."""

from __future__ import annotations

from dataclasses import replace
from tempfile import TemporaryDirectory

from fixedvq.audio.synthetic import write_corpus
from fixedvq.design import DesignSource, load_design
from fixedvq.evaluation.result import Evaluation
from fixedvq.files.outputs import Location
from fixedvq.progress import SILENT, Progress
from fixedvq.workflows.evaluate import check_outputs, evaluate, write_evaluation


def demo(out: Location | None = None, design: DesignSource = "paper", *, progress: Progress = SILENT) -> Evaluation:
    """Evaluate a design on built-in voices. With `out`, write what `evaluate` writes. The audio is not kept."""
    chosen = load_design(design)
    if out is not None:
        check_outputs(out, [design])
    with TemporaryDirectory() as folder:
        # These voices are easy to tell apart: only short clips leave errors to show.
        rate = chosen.frontend.sample_rate
        manifest = write_corpus(folder, rate, speakers=16, tests=16, enroll_seconds=6, test_seconds=0.5)
        evaluation = evaluate(manifest, design=chosen, progress=progress)
    evaluation = replace(evaluation, name="synthetic voices", synthetic=True)
    if out is not None:
        write_evaluation(evaluation, out)
    return evaluation

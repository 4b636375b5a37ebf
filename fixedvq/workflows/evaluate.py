"""What fixed point costs in accuracy on a corpus, and what training costs in operations."""

from __future__ import annotations

import json
from collections.abc import Sequence
from pathlib import Path

from firmware_model.tables import table_headers
from fixedvq.corpus import load_corpus
from fixedvq.design import DesignSource, load_design
from fixedvq.evaluation.assessment import assess
from fixedvq.evaluation.result import Evaluation
from fixedvq.files.atomic import Content
from fixedvq.files.outputs import Location, check_folder, write_folder
from fixedvq.progress import SILENT, Progress
from fixedvq.report.evaluation import evaluation_page

REPORT, RESULT, SCORES, MANIFEST, DESIGN = "report.html", "result.json", "scores.csv", "manifest.csv", "design.toml"


def evaluate(
    corpus: Location,
    out: Location | None = None,
    design: DesignSource = "paper",
    *,
    with_float: bool = True,
    trials: Location | None = None,
    seeds: int = 1,
    raw_rate: int | None = None,
    raw_format: str | None = None,
    progress: Progress = SILENT,
) -> Evaluation:
    """Run a corpus's trials in integers and in float. With `out`, write the report, the scores and the C tables."""
    chosen = load_design(design)
    if out is not None:
        check_outputs(out, [corpus, trials, design])
    loaded = load_corpus(
        corpus, trials=trials, raw_rate=raw_rate, raw_format=raw_format, rate=chosen.frontend.sample_rate
    )
    if out is not None and loaded.split_here:
        check_folder(out, "evaluate", [MANIFEST], [corpus, trials])
    name = Path(corpus).absolute().name
    evaluation = assess(name, loaded, chosen, with_float=with_float, seeds=seeds, progress=progress)
    if out is not None:
        write_evaluation(evaluation, out, [corpus, *(clip.path for clip in loaded.clips)])
    return evaluation


def check_outputs(out: Location, inputs: Sequence[object]) -> None:
    """Refuse, before the long work, a folder that cannot be written or whose files are among the inputs."""
    check_folder(out, "evaluate", [REPORT, RESULT, SCORES, DESIGN], inputs)


def write_evaluation(evaluation: Evaluation, out: Location, inputs: Sequence[Location] = ()) -> None:
    files: dict[str, Content] = {
        REPORT: evaluation_page(evaluation).html(),
        RESULT: json.dumps(evaluation.summary(), indent=2, allow_nan=False) + "\n",
        SCORES: evaluation.scores_csv_pieces,
    }
    if evaluation.corpus.split_here:
        files[MANIFEST] = evaluation.corpus.manifest(out)
    write_folder(out, "evaluate", files | table_headers(evaluation.verifier), inputs=inputs)

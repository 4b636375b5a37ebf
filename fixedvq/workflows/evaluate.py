"""What fixed point costs in accuracy on a corpus, and what training costs in operations."""

from __future__ import annotations

import json
from collections.abc import Sequence
from pathlib import Path

from firmware_model.tables import table_headers
from fixedvq.corpus import load_corpus
from fixedvq.corpus.manifest import COLUMNS
from fixedvq.design import DesignSource, load_design
from fixedvq.errors import InputError
from fixedvq.evaluation.assessment import assess
from fixedvq.evaluation.result import Evaluation
from fixedvq.files.outputs import Content, Location, check_files_in, check_stamped, check_writable, write_folder
from fixedvq.files.text import csv_text, read_text
from fixedvq.progress import SILENT, Progress
from fixedvq.report.evaluation import evaluation_page
from fixedvq.workflows.sources import paths_among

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
        check_folder(out, [corpus, trials, design])
    loaded = load_corpus(
        corpus, trials=trials, raw_rate=raw_rate, raw_format=raw_format, rate=chosen.frontend.sample_rate
    )
    if out is not None and loaded.split_here:
        _check_manifest(Path(out, MANIFEST), paths_among([corpus, trials]))
    name = Path(corpus).absolute().name
    evaluation = assess(name, loaded, chosen, with_float=with_float, seeds=seeds, progress=progress)
    if out is not None:
        write_evaluation(evaluation, out, [corpus, *(clip.path for clip in loaded.clips)])
    return evaluation


def check_folder(out: Location, inputs: Sequence[object]) -> None:
    """Refuse, before the long work, a folder that cannot be written or whose files are among the inputs."""
    check_files_in(out, [REPORT, RESULT, SCORES, DESIGN], paths_among(inputs))
    check_stamped(Path(out, DESIGN))


def _check_manifest(path: Path, inputs: Sequence[Location]) -> None:
    """A CSV file has no room for a stamp. Ours has every column, and a result beside it."""
    check_writable(path, False, inputs)
    if path.is_file() and not (path.with_name(RESULT).exists() and read_text(path).startswith(csv_text([COLUMNS]))):
        raise InputError(f"{path}: fixedvq did not write this file; move it, or write to another folder")


def write_evaluation(evaluation: Evaluation, out: Location, inputs: Sequence[Location] = ()) -> None:
    files: dict[str, Content] = {
        REPORT: evaluation_page(evaluation).html(),
        RESULT: json.dumps(evaluation.summary(), indent=2, allow_nan=False) + "\n",
        SCORES: evaluation.scores_csv_pieces,
    }
    if evaluation.corpus.split_here:
        files[MANIFEST] = evaluation.corpus.manifest(out)
    write_folder(out, files | table_headers(evaluation.verifier), inputs=inputs)

"""Both papers' tables beside ours."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from fixedvq.corpus import load_corpus
from fixedvq.costs import table3
from fixedvq.costs.counting import count_training_both_ways, stand_in_job
from fixedvq.costs.operations import TrainingOperations
from fixedvq.design import DesignSource, load_design
from fixedvq.evaluation.accuracy import seeded
from fixedvq.files.outputs import Location, as_path, check_folder, write_folder
from fixedvq.papers import digits, hardware, li, singh
from fixedvq.papers.result import Reproduction
from fixedvq.progress import SILENT, Progress
from fixedvq.report.page import FIGURES
from fixedvq.report.papers import papers_page

REPORT = "report.html"


def reproduce(
    corpora: Location | Sequence[Location] = (),
    out: Location | None = None,
    design: DesignSource = "paper",
    *,
    seeds: int = 1,
    raw_rate: int | None = None,
    raw_format: str | None = None,
    progress: Progress = SILENT,
) -> Reproduction:
    """Table 3 and Li's tables need no speech. A corpus adds Singh's Table 1 or 2, and a folder of digits pass-phrases.

    `design` applies to the corpora. With `out`, write the report into that folder.
    """
    chosen = seeded(load_design(design), seeds)[0]
    chosen.require_verifier()
    given = corpora if isinstance(corpora, list | tuple) else [corpora]
    paths = [as_path(each, "the path of a corpus") for each in given]
    if out is not None:
        check_folder(out, "reproduce", [REPORT, FIGURES], paths)
    digit_takes = {path: digits.list_takes(path) for path in paths if digits.holds_digits(path)}
    rate = chosen.frontend.sample_rate
    loaded = {
        path: load_corpus(path, raw_rate=raw_rate, raw_format=raw_format, rate=rate)
        for path in paths
        if path not in digit_takes
    }
    comparisons = [singh.compare(_name(path), each, chosen, seeds, progress) for path, each in loaded.items()]
    reproduction = Reproduction(
        {trainer: _count_example(trainer) for trainer in table3.COLUMNS},
        hardware.in_gates(chosen),
        [li.Distortions.of(source) for source in progress(li.SOURCES, len(li.SOURCES), "Li's sources")],
        li.ImageExample.count(),
        comparisons,
        [digits.try_phrases(_name(path), takes, seeds, progress) for path, takes in digit_takes.items()],
    )
    if out is not None:
        write_folder(out, "reproduce", papers_page(reproduction).files())
    return reproduction


def _name(path: Path) -> str:
    return path.absolute().name


def _count_example(trainer: str) -> TrainingOperations:
    design, size = load_design("paper", {"training.trainer": trainer}), table3.Size()
    return count_training_both_ways(stand_in_job(design, size.frames, size.dimensions))

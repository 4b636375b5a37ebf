"""same-chapter.html, the report that `evaluate` writes; and fixed-minus-float.html, for every VQ trainer and EM."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from fixedvq import Evaluation, evaluate, load_design
from fixedvq.files.atomic import replace_files
from fixedvq.report import Page, Section, Table
from fixedvq.report.evaluation import evaluation_page
from fixedvq.report.intervals import with_span
from fixedvq.report.page import Cell

TRAINERS = ("kmeans", "lbg", "em", "onepass")
CORPORA = ("same-chapter", "cross-chapter", "cross-chapter-long")
SEEDS = 5
HEADER = ("corpus", "trainer", "fixed EER, %", "float EER, %", "fixed minus float", "scoring alone")

CREDIT = (
    "The speech is excerpts of LibriSpeech, © 2014 Vassil Panayotov, CC BY 4.0, openslr.org/12. It is neither TIMIT "
    "nor KING, so these figures are not the paper's. Same-chapter trials test within one sitting, which flatters "
    "any verifier; cross-chapter trials stand in for use on another day."
)


def build(speech: Path, out: Path) -> None:
    rows = []
    for corpus in CORPORA:
        for trainer in TRAINERS:
            design = load_design("paper", {"training.trainer": trainer})
            rows.append(_row(evaluate(speech / f"{corpus}.csv", design=design, seeds=SEEDS, with_decisions=False)))
    answer = (
        f"The `paper` design, as a mean of {SEEDS} seeds, on the same trials and starts in integers and in float. "
        "LBG has no random start. Differences are in "
        "points of EER, with 95% intervals that resample speakers. Scoring alone is the loss when the float-trained "
        "models are quantised and scored in integers."
    )
    source = Section("The speech", [CREDIT])
    losses = Page("Fixed minus float, by trainer", [Section("The answer", [answer, Table(HEADER, rows)]), source])
    page = evaluation_page(evaluate(speech / "same-chapter.csv"))
    harder = Table(HEADER[:5], [row[:5] for row in rows if row[1] == "kmeans"], f"Means of {SEEDS} seeds.")
    page = replace(page, sections=[*page.sections, replace(source, blocks=[CREDIT, harder])])
    replace_files(out, page.files("same-chapter.html") | losses.files("fixed-minus-float.html"))


def _row(evaluation: Evaluation) -> list[Cell]:
    fixed, comparison = evaluation.fixed, evaluation.comparison
    assert fixed.loss and comparison and comparison.scoring_alone.loss
    return [
        Path(evaluation.name).stem,
        evaluation.design.training.trainer,
        f"{100 * fixed.eer.value:.2f}",
        f"{100 * comparison.reference.eer.value:.2f}",
        with_span(fixed.loss, "+"),
        with_span(comparison.scoring_alone.loss, "+"),
    ]

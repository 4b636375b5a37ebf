"""The page that sets both papers' tables beside ours."""

from __future__ import annotations

from fixedvq.papers.result import Reproduction
from fixedvq.report.page import Block, Notes, Page, Section
from fixedvq.report.papers import chapter, hardware, li, singh

SOURCES = (
    "G. Singh, A. Panda, S. Bhattacharyya and T. Srikanthan, Vector Quantization Techniques for GMM Based Speaker "
    "Verification; Q. Li, Speaker Authentication, Springer 2012, chapter 2."
)
NO_CORPUS = (
    "Singh's Tables 1 and 2 need speech: run `fixedvq reproduce CORPUS --out DIR` with a manifest or a folder of "
    "speakers. TIMIT's own folder gives the paper's protocol."
)
NO_DIGITS = "For pass-phrases, also give a folder of spoken digits named like `7_anna_0.wav` (digit, speaker, take)."


def findings(found: Reproduction) -> list[str]:
    return [
        *map(singh.accuracy_finding, found.comparisons),
        singh.table3_finding(found.table3),
        hardware.finding(found.in_gates),
        li.finding(found.sources),
        *map(chapter.phrases_finding, found.phrases),
        *([] if found.comparisons else [NO_CORPUS]),
        *([] if found.phrases else [NO_DIGITS]),
    ]


def papers_page(found: Reproduction) -> Page:
    answer: list[Block] = [*map(singh.trade_figure, found.comparisons), Notes(findings(found))]
    if warnings := [note for each in found.comparisons for note in each.corpus.warnings]:
        answer.append(Notes(warnings, warning=True))
    sections = [
        Section("The answer", answer),
        singh.accuracy_section(found.comparisons),
        singh.table3_section(found.table3, found.comparisons),
        hardware.section(found.in_gates, found.comparisons),
        li.tables_section(found.sources, found.image_example),
        li.figures_section(),
        *(chapter.corpus_sections(found.comparisons) if found.comparisons else []),
        *map(chapter.phrases_section, found.phrases),
    ]
    return Page("The two papers, reproduced", sections, SOURCES)

"""trade-off.html, the report that `optimize` writes, with its data and its design."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from pathlib import Path

from evaluation import CREDIT

from fixedvq import Design, Optimum, evaluate, load_design, measure, optimize
from fixedvq.files.atomic import replace_files
from fixedvq.report import Section, Table
from fixedvq.report.intervals import with_span
from fixedvq.report.optimum import optimum_page
from fixedvq.report.page import Cell

BUDGET, SEEDS = 0.25, 5
CORPORA = ("cross-chapter", "cross-chapter-long", "same-chapter")


def build(speech: Path, out: Path) -> None:
    optimum = optimize(speech / "cross-chapter.csv", BUDGET, seeds=SEEDS)
    page = optimum_page(optimum, "trade-off.toml", "trade-off.csv")
    answer, *evidence = page.sections
    sections = [answer, _checks(speech, optimum), *evidence, Section("The speech", [CREDIT])]
    files = {
        **replace(page, sections=sections).files("trade-off.html"),
        "trade-off.csv": optimum.points_csv(),
        "trade-off.toml": optimum.design.to_toml(),
    }
    replace_files(out, files)


def _checks(speech: Path, optimum: Optimum) -> Section:
    def row(name: str, design: Design) -> list[Cell]:
        measured = measure(design=design)
        eer_only = partial(evaluate, design=design, with_float=False, with_decisions=False, seeds=SEEDS)
        runs = (eer_only(speech / f"{each}.csv") for each in CORPORA)
        costs = round(measured.instructions_per_second), measured.flash_bytes, measured.ram_bytes
        return [name, *costs, *(with_span(each.fixed.eer) for each in runs)]

    designs = {"paper": load_design("paper"), "lean": load_design("lean"), "chosen": optimum.design}
    header = ["design", "instructions a second", "flash, bytes", "RAM, bytes", *(f"{each}, EER %" for each in CORPORA)]
    return Section(
        "Measured, and on other trials",
        [
            f"Costs here are from `measure` on an emulated Cortex-M0+. EERs are means of {SEEDS} seeds on all the "
            "speakers, the search's included. The budget was set on cross-chapter trials and promises nothing about "
            "other kinds: search on a corpus like your product's use.",
            Table(header, [row(*each) for each in designs.items()]),
        ],
    )

"""trainers.html, the report that `sweep` writes over trainers, with its estimates of training beside `measure`."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from evaluation import CREDIT

from fixedvq import Background, measure, sweep
from fixedvq.exploration.enrolment import Enrolment
from fixedvq.exploration.evaluator import Evaluator
from fixedvq.exploration.resources import TRAINING
from fixedvq.exploration.study import Study
from fixedvq.files.atomic import replace_files
from fixedvq.report import Section, Table, trade_off
from fixedvq.report.fronts import front_figure
from fixedvq.report.page import Cell
from fixedvq.report.sweep import sweep_page
from fixedvq.verifier.decision import Decider

VARY: dict[str, list[str | int]] = {"training.trainer": ["kmeans", "lbg", "em"], "training.components": [8, 16, 32]}
SEEDS = 5


def build(speech: Path, out: Path) -> None:
    same, cross = (
        sweep(speech / name, VARY, minimize="training", seeds=SEEDS)
        for name in ("same-chapter.csv", "cross-chapter.csv")
    )
    page, checked = sweep_page(same), _against_measure(same.study)
    print(checked.text())
    harder = replace(
        front_figure(trade_off.method(cross.study), cross.study, TRAINING, wide=True), name="cross-chapter"
    )
    answer, *evidence = page.sections
    sections = [answer, Section("On another day", [harder]), Section("Estimated and measured", [checked]), *evidence]
    page = replace(page, sections=[*sections, Section("The speech", [CREDIT])])
    replace_files(out, page.files("trainers.html") | {"trainers.csv": same.points_csv()})


def _against_measure(study: Study) -> Table:
    evaluator, enrolment = Evaluator(study.corpus), Enrolment(study.corpus, study.corpus.speakers.index(study.speaker))
    rows: list[list[Cell]] = []
    errors = []
    for point in study.points:
        design, estimated = point.design, point.enrolment
        background = Background(evaluator.scorer(design), Decider.blank())  # an enrolment does not decide
        measured = measure(model=background, audio=enrolment.samples(design)).enrolment
        assert measured and measured.frames == estimated.frames
        rows.append([design.training.trainer, design.training.components])
        for name in ("training_cycles", "cycles", "ram_bytes"):
            errors.append(getattr(estimated, name) / getattr(measured, name) - 1)
            rows[-1] += [getattr(measured, name), f"{errors[-1]:+z.1%}"]
    header = [
        text for name in ("cycles to train", "cycles to enrol", "RAM, bytes") for text in (name, "estimate's error")
    ]
    worst = max(errors, key=abs)
    caption = f"`measure` on an emulated Cortex-M0+, enrolling the same speech. The worst error is {worst:+z.1%}."
    return Table(["trainer", "components", *header], rows, caption)

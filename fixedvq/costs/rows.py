"""The numbers of `cost --json` as CSV, one a row, so that a spreadsheet can filter and pivot them."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from fixedvq.files.text import csv_text

HEADER = ("section", "part", "stage", "quantity", "value")
OBSERVED_SECTIONS = ("iteration", "closing", "training", "frontend_per_frame", "scoring_per_frame")

Row = tuple[str, str, str, str, float]


def csv_of(summary: Mapping[str, Any]) -> str:
    return csv_text([HEADER, *_counts(summary), *_estimates(summary.get("estimate"))])


def _counts(summary: Mapping[str, Any]) -> Iterator[Row]:
    yield from _numbers("size", summary)
    for section in ("published", "observed"):
        yield from _numbers(section, summary[section] or {})
    for name, price in summary.get("prices", {}).items():
        yield from _numbers("prices", price, name)
    for section in OBSERVED_SECTIONS:
        if work := summary.get(section):
            yield from _numbers(section, work["total"])
            for stage, counts in work["stages"].items():
                yield from _numbers(section, counts, stage=stage)


def _estimates(estimate: Mapping[str, Any] | None) -> Iterator[Row]:
    if not estimate:
        return
    for quantity in ("instructions_per_frame", "cycles_per_frame", "area_by_part"):
        for part, value in (estimate[quantity] or {}).items():
            yield "estimate", part, "", quantity, value
    for name, engine in (estimate["engines"] or {}).items():
        yield from _numbers("estimate_engines", engine, name)
    for section, figures in (("estimate", estimate), ("estimate_enrolment", estimate["enrolment"])):
        if figures:
            yield from _numbers(section, figures)
            yield from _numbers(section, figures.get("operations", {}), "training")
            for stage in figures["stages"]:
                yield from _numbers(section, stage, stage["part"], stage["stage"])


def _numbers(section: str, figures: Mapping[str, Any], part: str = "", stage: str = "") -> Iterator[Row]:
    return ((section, part, stage, name, value) for name, value in figures.items() if isinstance(value, int | float))

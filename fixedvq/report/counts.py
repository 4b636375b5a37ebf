"""Tables of operation counts, for a page or a terminal."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import astuple

from fixedvq.costs import table3
from fixedvq.costs.operations import FrameOperations, Operations, TrainingOperations
from fixedvq.costs.table3 import OPERATIONS, Counts, Size
from fixedvq.report.page import Table

STAGE_COLUMNS = (*OPERATIONS, "log", "shift", "logic", "saturate", "load", "store")


def published_table(trainer: str, size: Size) -> Table:
    return _counts_table(f"One iteration of `{trainer}`, {_sizes(size)}.", {"Table 3": table3.published(trainer, size)})


def training_table(work: TrainingOperations) -> Table:
    published, observed = table3.published(work.trainer, work.size), work.iteration.counts
    rows: dict[str, Counts | None] = {}
    if published:
        rows[f"{work.scope}, Table 3"] = published
        rows[f"{work.scope}, observed"] = observed
        rows["observed minus Table 3"] = observed - published
    if work.closing:
        rows["weights and variances, published"] = table3.closing(work.size)
        rows["weights and variances, observed"] = work.closing.counts
    rows["a whole training, observed"] = work.whole.counts
    rows["the same, by the device's shortcuts"] = work.shortcut.counts if work.shortcut else None
    return _counts_table(f"Training one model by `{work.trainer}`, {_sizes(work.size)}.", rows)


def frame_table(work: FrameOperations) -> Table:
    caption = "One frame of speech: the front end, then scoring against the background and one speaker."
    return stage_table(caption, {"front end": work.frontend, "scoring": work.scoring})


def stage_table(caption: str, parts: Mapping[str, Operations], folded: bool = False) -> Table:
    """Each part's stages, then its total. Columns of zeros are left out."""
    columns = [name for name in STAGE_COLUMNS if any(work.totals.get(name) for work in parts.values())]
    rows = [
        [stage, *(counts.get(name) for name in columns)]
        for part, work in parts.items()
        for stage, counts in (*work.stages.items(), (f"= {part}", work.totals))
    ]
    return Table(["stage", *columns], [[cell or None for cell in row] for row in rows], caption, folded)


def _counts_table(caption: str, rows: Mapping[str, Counts | None]) -> Table:
    cells = [[label, *astuple(counts), counts.total] for label, counts in rows.items() if counts]
    return Table(["", *OPERATIONS, "all"], cells, caption)


def _sizes(size: Size) -> str:
    return f"T = {size.frames:,} frames, M = {size.components} components, D = {size.dimensions} dimensions"

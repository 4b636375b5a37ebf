"""An estimator's loss against word length."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from fixedvq.report.drawing import draw
from fixedvq.report.page import Block, Cell, Headline, Headlines, Notes, Page, Section, Table

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from fixedvq.estimators.loss import WordLength

KEPT_LABELS, KEPT_NATS = 0.995, 0.05  # what the headline calls no loss


def loss_table(lengths: Sequence[WordLength], unit: str, core: str | None) -> Table:
    def cells(each: WordLength) -> list[Cell]:
        labels = None if each.label_agreement is None else f"{each.label_agreement:.2%}"
        device = [round(each.cycles_per_row or 0), each.flash_bytes] if core else []
        return [each.bits, labels, each.rms_error, each.worst_error, each.clipped_rows, each.model_bytes, *device]

    header = ["Bits", "Labels kept", "RMS error", "Worst error", "Rows clipped", "Model bytes"]
    caption = f"Errors are in {unit}, against the same parameters in float, on the rows that are not clipped."
    if core:
        caption += f" Cycles and flash are the C's, with its scaling, on an emulated {core} with no wait states."
    return Table(header + ["Cycles a row", "Flash bytes"] * bool(core), list(map(cells, lengths)), caption)


def loss_page(title: str, lengths: Sequence[WordLength], unit: str, core: str | None, rows: int) -> Page:
    def chart(name: str, label: str, **series: Sequence[float | None]) -> Block:
        def paint(axes: Axes) -> None:
            for legend, values in series.items():
                axes.plot([each.bits for each in lengths], values, "o-", label=legend)  # type: ignore[arg-type]
            axes.set(xlabel="Word length, bits", ylabel=label, xticks=[each.bits for each in lengths])
            if name == "error" and all(series["RMS"]):
                axes.set_yscale("log")
                axes.yaxis.set_major_formatter("{x:g}")
                axes.yaxis.set_minor_formatter("")
            else:
                axes.set_ylim(0, 1.1 * max(value or 0 for values in series.values() for value in values) or 1)
            if len(series) > 1:
                axes.legend()

        return draw(f"{label}.", paint, name=name, height=3.0)

    def column(name: str) -> list[float | None]:
        return [getattr(each, name) for each in lengths]

    charts = [chart("error", f"Error, {unit}", RMS=column("rms_error"), worst=column("worst_error"))]
    if lengths[0].label_agreement is not None:
        changed = [100 * (1 - (each or 0)) for each in column("label_agreement")]
        charts.append(chart("labels", "Labels that change, %", changed=changed))
    if core:
        charts.append(chart("cycles", f"Cycles a row, {core}", cycles=column("cycles_per_row")))
    charts.append(
        chart("bytes", "Bytes", model=column("model_bytes"), **({"flash": column("flash_bytes")} if core else {}))
    )
    blocks = [*_summary(lengths, unit), loss_table(lengths, unit, core), *charts]
    return Page(title, [Section("Loss against word length", blocks)], f"On {rows:,} rows")


def _summary(lengths: Sequence[WordLength], unit: str) -> list[Block]:
    blocks: list[Block] = []
    if lengths[0].label_agreement is not None:
        in_nats = unit == "nats"
        rule = f"that keeps at least {KEPT_LABELS:.1%} of the labels" + f", within {KEPT_NATS} nats RMS" * in_nats
        kept = [each for each in lengths if (each.label_agreement or 0) >= KEPT_LABELS]
        kept = [each for each in kept if not in_nats or (each.rms_error is not None and each.rms_error <= KEPT_NATS)]
        blocks.append(Headlines([Headline("Shortest word", f"{kept[0].bits} bits" if kept else "None of these", rule)]))
    if clipped := lengths[-1].clipped_rows:
        note = f"{clipped:,} rows lie beyond the features' range, and are scored on its edge. More `reach` widens it."
        blocks.append(Notes([note], warning=True))
    return blocks

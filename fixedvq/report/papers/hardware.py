"""Singh's Table 3 in gates, against the error rate."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from fixedvq.evaluation.accuracy import Accuracy
from fixedvq.papers.hardware import InGates, Trainer
from fixedvq.papers.singh import Comparison
from fixedvq.report.drawing import draw
from fixedvq.report.intervals import with_span
from fixedvq.report.page import Block, Cell, Figure, Notes, Section, Table
from fixedvq.report.papers.singh import paint_eers

if TYPE_CHECKING:
    from matplotlib.axes import Axes

HEADER = ("trainer", "gates", "memory bits", "area, µm²", "million cycles", "area × cycles, of K-means'")


def finding(found: InGates) -> str:
    (em, kmeans, _), (whole_em, whole_kmeans, whole_lbg, _) = found.iteration, found.whole
    return (
        f"In hardware ({'synthesised' if found.synthesised else 'estimated'}), an EM iteration takes "
        f"{em.gates / kmeans.gates:.1f}× the gates of K-means and {em.cycles / kmeans.cycles:.1f}× its cycles. With "
        f"memory, its area × cycles is {em.product / kmeans.product:.1f}×; for a whole training it is "
        f"{whole_em.product / whole_kmeans.product:.1f}× K-means and {whole_em.product / whole_lbg.product:.0f}× LBG."
    )


def section(found: InGates, comparisons: Sequence[Comparison]) -> Section:
    source = "synthesised" if found.synthesised else "the `asic` profile's estimates; `synthesize` measures them"
    method = (
        f"The engines of `synthesize`, for {found.components} components of {found.dimensions} dimensions and "
        f"{found.frames:,} frames, which are 24 s of speech. Their gates are {source}. Area adds the memory, at the "
        "`asic` profile's assumed sizes for 45 nm. It leaves out the store of frames, which all three need alike."
    )
    rows = [
        [*_cells(each, found.whole), *(with_span(_accuracy(corpus, each).eer) for corpus in comparisons)]
        for each in found.whole
    ]
    limits = [
        "A whole EM starts from K-means, so it has both engines. Every iteration that the design allows is counted.",
        f"K-means and LBG end by finding weights and variances. No engine does just that: its {found.closing_gates:,} "
        "gates and its cycles are estimated from the parts of EM's. A codebook is K-means without that step, scored by "
        "distance.",
        "The EM engine adds every share to its sums, as Table 3 does. One that skipped the zeros, as the C does, would "
        "take between half of these cycles and all of them.",
    ]
    once = [_cells(each, found.iteration) for each in found.iteration]
    blocks: list[Block] = [
        method,
        Table(HEADER, once, "One iteration. LBG's is its last level, which runs on the K-means engine."),
        Table(
            (*HEADER, *(f"EER, %: {each.name}" for each in comparisons)), rows, "A whole training, and its error rate."
        ),
        Notes(limits),
        *(_figure(found, each) for each in comparisons[:2]),
    ]
    return Section("Singh, Table 3: gates", blocks)


def _cells(trainer: Trainer, table: Sequence[Trainer]) -> list[Cell]:
    sizes = [trainer.gates, trainer.memory_bits, round(trainer.area_um2)]
    return [trainer.name, *sizes, f"{trainer.cycles / 1e6:.2f}", f"{trainer.product / table[1].product:.2f}×"]


def _accuracy(corpus: Comparison, trainer: Trainer) -> Accuracy:
    return next(each.accuracy for each in (*corpus.trainers, *corpus.scorers) if each.name == trainer.name)


def _figure(found: InGates, corpus: Comparison) -> Figure:
    def paint(axes: Axes) -> None:
        points = [(each.name, each.product / found.whole[1].product, _accuracy(corpus, each)) for each in found.whole]
        paint_eers(axes, points, "Area × cycles of a whole training, as a multiple of K-means'")

    caption = f"{corpus.name}: EER, with its 95% interval, against the cost in hardware."
    return draw(caption, paint, name=f"eer-against-gates-{corpus.name}", height=4.4)

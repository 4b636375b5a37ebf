"""Singh's Tables 1 to 3 beside ours."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from fixedvq.costs import table3
from fixedvq.costs.operations import TrainingOperations
from fixedvq.costs.table3 import OPERATIONS, Counts
from fixedvq.evaluation.accuracy import Accuracy
from fixedvq.papers.singh import COUNTED_SPEAKERS, EM, KING, KMEANS, LBG, TIMIT, Comparison, Outcome, Published
from fixedvq.report.counts import training_table
from fixedvq.report.drawing import COLOURS, GREY, MARKERS, draw
from fixedvq.report.intervals import with_span
from fixedvq.report.page import Block, Cell, Figure, Notes, Section, Table
from fixedvq.report.scales import bar, cost_axis, eer_axis

if TYPE_CHECKING:
    from matplotlib.axes import Axes

PAPER_ITERATIONS = 10  # of K-means and of EM


def paint_eers(axes: Axes, points: Sequence[tuple[str, float, Accuracy]], cost_label: str) -> None:
    """Each point is a trainer's name, its cost and its accuracy."""
    for n, (name, cost, accuracy) in enumerate(points):
        colour, covers = (*COLOURS, GREY)[n], any(math.isclose(cost, each[1], rel_tol=0.1) for each in points[:n])
        shape: dict[str, Any] = {"markersize": 14, "fillstyle": "none"} if covers else {"markersize": 9}
        axes.vlines(cost, *bar(accuracy.eer), colour, linewidth=1.3, alpha=0.45)
        axes.plot(cost, 100 * accuracy.eer.value, MARKERS[n], color=colour, label=name, **shape)
    eer_axis(axes, [bar(accuracy.eer) for _, _, accuracy in points])
    cost_axis(axes, [cost for _, cost, _ in points], cost_label)
    axes.legend(
        loc="upper center", bbox_to_anchor=(0.45, -0.17), ncols=3, columnspacing=0.8, handletextpad=0.1, markerscale=0.8
    )


def trade_figure(found: Comparison) -> Figure:
    def paint(axes: Axes) -> None:
        points = [(each.name, each.training_operations / 1e6, each.accuracy) for each in found.trainers]
        paint_eers(axes, points, "Observed operations to train one speaker, millions")

    caption = f"{found.name}: each integer trainer's EER, with its 95% interval, against the work of a whole training."
    return draw(caption, paint, name=f"eer-against-operations-{found.name}", height=4.4)


def accuracy_finding(found: Comparison) -> str:
    paper, em = found.published, found.trainer(EM)
    shares = " and ".join(
        f"{name} keeps {found.share_percent(name):.2f}% (the paper, on {paper.corpus}: {paper.share_percent[name]}%) "
        f"for {found.trainer(name).training_operations / em.training_operations:.0%} of the operations"
        for name in (KMEANS, LBG)
    )
    return f"On {found.name}, EM's EER is {100 * em.accuracy.eer.value:.2f}%. Of its accuracy, {shares}."


def accuracy_section(comparisons: Sequence[Comparison]) -> Section:
    blocks: list[Block] = [
        "The share of EM accuracy is (100 − EER) / (100 − EM's EER), so it stays near 100% even when errors double. A "
        "row reproduces if the paper's loss against EM is no less than ours, or lies within our interval; EM's row, if "
        "the paper's EER does. Intervals are 95% and resample speakers; operations are Table 3's kinds, as a mean over "
        f"the first {COUNTED_SPEAKERS} speakers; MAP's leave out its background, which is made once."
    ]
    for paper in (KING, TIMIT):
        tables = [_accuracy_table(each) for each in comparisons if each.published is paper]
        blocks += tables or [_published_table(paper)]
    return Section("Singh, Tables 1 and 2: accuracy", blocks)


def _setup(paper: Published) -> str:
    return (
        f"Table {paper.table}: {paper.corpus}, {paper.enrolment_s} s to enrol, {paper.test_s} s to test, "
        f"{paper.background_components} background components."
    )


def _published_table(paper: Published) -> Table:
    missing = f"not run: give a corpus with about {paper.enrolment_s} s of enrolment"
    rows: list[list[Cell]] = [
        [name, eer, paper.share_percent.get(name), missing] for name, eer in paper.eer_percent.items()
    ]
    return Table(("trainer", "paper's EER, %", "paper's share, %", "reproduces"), rows, _setup(paper))


def _accuracy_table(found: Comparison) -> Table:
    paper, targets = found.published, int(found.corpus.trial_target.sum())
    header = ("trainer", "paper's EER, %", "integer EER, %", "float EER, %", "minus EM")
    rows: list[list[Cell]] = [
        [
            each.name,
            paper.eer_percent.get(each.name),
            f"{100 * each.accuracy.eer.value:.2f}",
            f"{100 * found.float_eer[each.name]:.2f}" if each.name in found.float_eer else None,
            with_span(each.accuracy.loss, "+") if each.accuracy.loss else None,
            f"{found.share_percent(each.name):.2f}"
            + (f" ({paper.share_percent[each.name]})" if each.name in paper.share_percent else ""),
            f"{each.training_operations / 1e6:.1f}",
            _verdict(found, each),
        ]
        for each in found.trainers
    ]
    caption = (
        f"{_setup(paper)} Ours: {found.name}, {targets:,} target and {len(found.corpus.trial_target) - targets:,} "
        f"impostor trials, {found.seeds} seed{'s' * (found.seeds > 1)}."
        + ("" if found.is_published_corpus else f" It is not {paper.corpus}, so only the differences compare.")
    )
    return Table((*header, "share, % (paper's)", "million operations", "reproduces"), rows, caption)


def _verdict(found: Comparison, outcome: Outcome) -> str:
    published = found.published.eer_percent
    if outcome.name not in published:
        return ""
    ours = outcome.accuracy.loss or outcome.accuracy.eer
    theirs = (published[outcome.name] - (published[EM] if outcome.accuracy.loss else 0)) / 100
    if ours.low <= theirs:
        return "yes" if ours.value <= theirs else "within the interval"
    return "no: the paper leaves settings open" if found.is_published_corpus else "no: other speech"


def _ratios(em: Counts, kmeans: Counts, lbg: Counts) -> list[Cell]:
    return [f"{em.total / kmeans.total:.2f}×", f"{em.total / lbg.total:.2f}×"]


def _published_ratios() -> list[list[Cell]]:
    size = table3.Size()
    em, kmeans, lbg, closing = table3.em(size), table3.kmeans(size), table3.lbg(size), table3.closing(size)
    start, rounds = sum([kmeans] * PAPER_ITERATIONS, closing), sum([em] * PAPER_ITERATIONS, Counts())
    return [
        ["adds in one iteration, Table 3", *_ratios(*(Counts(add=each.add) for each in (em, kmeans, lbg)))],
        ["all operations in one iteration, Table 3", *_ratios(em, kmeans, lbg)],
        ["a whole training, Table 3", *_ratios(start + rounds, start, table3.lbg_all_levels(size) + closing)],
    ]


def table3_finding(works: Mapping[str, TrainingOperations]) -> str:
    adds, iteration, whole = _published_ratios()
    once = _ratios(*(works[name].iteration.counts for name in table3.COLUMNS))
    observed = _ratios(*(works[name].whole.counts for name in table3.COLUMNS))
    return (
        f"“Nearly twice”: by Table 3, an EM iteration takes {adds[1]} the adds of K-means and {iteration[1]} its "
        f"operations; a whole training costs {whole[1]} K-means and {whole[2]} LBG. In the integer kernels, on random "
        f"frames, an iteration costs {once[0]}, and a whole training {observed[0]} and {observed[1]}."
    )


def table3_section(works: Mapping[str, TrainingOperations], comparisons: Sequence[Comparison]) -> Section:
    ratios, ordered = _published_ratios(), [works[name] for name in table3.COLUMNS]
    ratios.append(["one iteration, observed on random frames", *_ratios(*(each.iteration.counts for each in ordered))])
    ratios.append(["a whole training, observed on random frames", *_ratios(*(each.whole.counts for each in ordered))])
    for found in comparisons:
        counts = (Counts(add=round(found.trainer(name).training_operations)) for name in (EM, KMEANS, LBG))
        ratios.append([f"a whole training, observed on {found.name}", *_ratios(*counts)])
    caption = f"What “nearly twice” comes to. A whole EM is {PAPER_ITERATIONS} iterations of K-means and as many of EM."
    blocks: list[Block] = [Table(("EM's cost, in", "against K-means", "against LBG"), ratios, caption)]
    for work in ordered:
        published = table3.published(work.trainer, work.size)
        differ = [name for name in OPERATIONS if getattr(published, name) != getattr(work.iteration.counts, name)]
        verdict = f"Does not reproduce in {', '.join(differ)}." if differ else "Every cell reproduces."
        blocks += [training_table(work), Notes([verdict, *work.differences])]
    blocks.append(
        "The published cost of weights and variances does not reproduce: it squares each frame for all M clusters, "
        "and a frame belongs to one."
    )
    return Section("Singh, Table 3: operations", blocks)

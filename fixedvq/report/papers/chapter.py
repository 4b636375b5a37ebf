"""The rest of Li's chapter, on speech: codebook scoring, PCA, full covariances and segmental K-means."""

from __future__ import annotations

from collections.abc import Sequence

from fixedvq.evaluation.accuracy import Accuracy
from fixedvq.papers.digits import RECIPE, TARGET, PhraseTrials
from fixedvq.papers.singh import Comparison
from fixedvq.report.intervals import with_span
from fixedvq.report.page import Block, Cell, Section, Table
from fixedvq.report.plots import projection_figure

EER_HEADER = ("EER, %", "minus the first row")


def _eer_cells(accuracy: Accuracy) -> list[Cell]:
    return [with_span(accuracy.eer), with_span(accuracy.loss, "+") if accuracy.loss else None]


def corpus_sections(comparisons: Sequence[Comparison]) -> list[Section]:
    scorers: list[Block] = [
        "K-means models, in integers. A codebook keeps only the means, and scores by the distance to the nearest. PCA "
        "is folded into the DCT table, so it adds nothing to the front end. A test is identified if its own speaker's "
        "model scores highest. Scoring operations are observed, for one frame against the background and one speaker.",
        *map(_scorers_table, comparisons),
    ]
    if projection := (first := comparisons[0]).projection:
        caption = f"{first.name}: the density of the background's frames, and code vectors, on the first two axes."
        scorers.append(projection_figure(caption, projection))
    covariance = (
        "The same K-means clusters with diagonal and with full covariances, in float. The first row is the design "
        "itself; smaller models have a background of twice their size. Scoring a frame takes about one multiply for "
        "each parameter."
    )
    return [
        Section("Codebook scoring and PCA", scorers),
        Section("The price of the diagonal assumption", [covariance, *map(_covariance_table, comparisons)]),
    ]


def _scorers_table(found: Comparison) -> Table:
    rows: list[list[Cell]] = [
        [each.name, *_eer_cells(each.accuracy), f"{100 * each.identified:.1f}", each.scoring_operations]
        for each in found.scorers
    ]
    caption = f"{found.name}, with {len(found.corpus.speakers)} enrolled."
    return Table(("scorer", *EER_HEADER, "identified, %", "scoring operations"), rows, caption)


def _covariance_table(found: Comparison) -> Table:
    rows: list[list[Cell]] = [
        ["full" if each.full else "diagonal", each.components, each.parameters, *_eer_cells(each.accuracy)]
        for each in found.covariance
    ]
    return Table(("covariance", "Gaussians", "parameters", *EER_HEADER), rows, f"{found.name}.")


def phrases_finding(found: PhraseTrials) -> str:
    eers = found.rows[0].eers
    return (
        f"Against the right speaker saying a wrong digit, the HMM's EER is {100 * eers.first.value:.2f}% and the "
        f"GMM's {100 * eers.second.value:.2f}%: a difference of {with_span(eers.difference, '+')} points."
    )


def phrases_section(found: PhraseTrials) -> Section:
    rows: list[list[Cell]] = [
        [
            each.kind,
            each.trials,
            with_span(each.eers.first),
            f"{100 * each.float_hmm_eer:.2f}",
            with_span(each.eers.second),
            with_span(each.eers.difference, "+"),
        ]
        for each in found.rows
    ]
    method = (
        f"{found.name}: {found.speakers} speakers. Each half is the other's background. A digit's earlier takes "
        "enrol and its later ones test, and then they change places. The HMM and the GMM have as many Gaussians, and "
        "one threshold serves all models. Intervals are 95% and resample pairs of speaker and digit, so they do not "
        "show how other speakers would do. A GMM ignores order, so it cannot tell a digit from its frames reversed."
    )
    settings = " ".join(f"--set {key}={value}" for key, value in RECIPE.items())
    recipe = (
        f"The settings are `{settings}`; they were chosen on the Free Spoken Digit Dataset. Every frame is kept: the "
        f"default silence removal needs a quiet frame first, and would keep {found.kept_by_default:.0%} of these."
    )
    header = ("impostor trials", "count", "HMM EER, %", "in float", "GMM EER, %", "HMM minus GMM")
    table = Table(header, rows, f"Each kind against the {found.targets:,} trials of the {TARGET}.")
    return Section("Pass-phrases by segmental K-means", [method, table, recipe])

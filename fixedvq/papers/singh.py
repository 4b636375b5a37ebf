"""Singh's comparison of trainers on a corpus, and the scorers and features of Li's chapter on the same trials."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from fixedvq import frontend
from fixedvq.corpus import Corpus
from fixedvq.corpus.folders import timit_part
from fixedvq.costs.counting import count_frame, count_training
from fixedvq.design import Design
from fixedvq.evaluation.accuracy import Accuracy, Run, accuracies, seeded
from fixedvq.evaluation.experiment import Analysed, analyse_clips
from fixedvq.evaluation.metrics import Floats
from fixedvq.evaluation.projection import Projection
from fixedvq.model.scorer import Scorer
from fixedvq.model.training import Job
from fixedvq.papers.covariance import CovarianceRow, compare_covariances
from fixedvq.progress import SILENT, Progress
from fixedvq.reference import frontend as float_frontend
from fixedvq.reference.scorer import Scorer as FloatScorer

COUNTED_SPEAKERS = 4
EM, KMEANS, LBG, CODEBOOK = "EM", "K-means", "LBG", "Codebook"


@dataclass(frozen=True)
class Published:
    """One of the paper's two tables. Speakers have 32 components in both."""

    table: int
    corpus: str
    background_components: int
    enrolment_s: int
    test_s: int
    eer_percent: Mapping[str, float]
    share_percent: Mapping[str, float]


KING = Published(1, "KING", 32, 60, 10, {EM: 1.4, KMEANS: 2.0, LBG: 2.0}, {KMEANS: 99.39, LBG: 99.39})
TIMIT = Published(2, "TIMIT", 64, 24, 3, {EM: 0.39, KMEANS: 0.47, LBG: 0.50}, {KMEANS: 99.91, LBG: 99.88})

Variants = Sequence[tuple[str, Mapping[str, Any]]]

TRAINERS: Variants = (
    (EM, {"training.trainer": "em"}),
    (KMEANS, {}),
    (LBG, {"training.trainer": "lbg"}),
    ("One-pass", {"training.trainer": "onepass"}),
    ("One-pass, then K-means", {"training.start": "onepass"}),
    ("One-pass, then EM", {"training.trainer": "em", "training.start": "onepass"}),
    ("MAP", {"training.trainer": "map"}),
)


@dataclass(frozen=True, eq=False)
class Outcome:
    """One variant of the design, in integers."""

    name: str
    accuracy: Accuracy  # its loss is against the first of its table
    identified: float  # share of the enrolled speakers' tests that score highest on their own model
    training_operations: float  # for one speaker, as Table 3 counts
    scoring_operations: int  # for one frame, against the background and one speaker


@dataclass(frozen=True, eq=False)
class Comparison:
    name: str
    published: Published  # the table whose length of enrolment is nearer the corpus's
    is_published_corpus: bool
    corpus: Corpus
    seeds: int
    trainers: Sequence[Outcome]
    float_eer: Mapping[str, float]  # of the paper's trainers
    scorers: Sequence[Outcome]
    covariance: Sequence[CovarianceRow]
    projection: Projection | None

    def trainer(self, name: str) -> Outcome:
        return next(each for each in self.trainers if each.name == name)

    def share_percent(self, name: str) -> float:
        """The paper's share of EM accuracy, where accuracy is 100% less the EER."""
        return 100 * (1 - self.trainer(name).accuracy.eer.value) / (1 - self.trainer(EM).accuracy.eer.value)


def compare(name: str, corpus: Corpus, design: Design, seeds: int, progress: Progress = SILENT) -> Comparison:
    analysers = [frontend.analyse, float_frontend.analyse]
    in_integers, in_float = (
        Analysed(corpus, each) for each in analyse_clips(corpus.clips, design, analysers, progress)
    )
    frames = np.median([sum(len(each.speech) for each in in_integers.of(clips)) for clips in corpus.enrolments])
    published = min(KING, TIMIT, key=lambda each: abs(each.enrolment_s - frames / design.frontend.frames_per_second))
    base = design.with_settings(
        {
            "training.trainer": "kmeans",
            "scoring.method": "logsumexp",
            "background.components": published.background_components,
        }
    )
    float_scores = [
        [Run.of(FloatScorer, each, in_float, SILENT).scores for each in seeded(base.with_settings(settings), seeds)]
        for _, settings in progress(TRAINERS[:3], 3, "Float trainers")
    ]
    first = Run.of(Scorer, base, in_integers, SILENT)
    background = first.scorer.features.frames(in_integers.of(corpus.background))
    return Comparison(
        name,
        published,
        published is TIMIT and all(map(timit_part, corpus.clips)),
        corpus,
        seeds,
        _outcomes(TRAINERS, base, in_integers, seeds, progress),
        {name: each.eer.value for (name, _), each in zip(TRAINERS, accuracies(corpus, float_scores), strict=False)},
        _outcomes(_scorers(base), base, in_integers, seeds, progress),
        compare_covariances(base, in_float, seeds, progress),
        Projection.of(background, first.scorer.background, first.speakers[0]),
    )


def _scorers(design: Design) -> Variants:
    cepstra = design.features.cepstra
    kept = sorted({max(1, cepstra * fifths // 5) for fifths in (2, 3, 4, 5)}, reverse=True)
    return (
        ("All Gaussians", {}),
        ("Best Gaussian", {"scoring.method": "best", "scoring.best": 1}),
        (CODEBOOK, {"scoring.method": "codebook"}),
        *((f"All Gaussians, PCA to {count}", {"features.pca": count}) for count in kept),
    )


def _outcomes(
    variants: Variants, base: Design, analysed: Analysed[Any], seeds: int, progress: Progress
) -> list[Outcome]:
    corpus, scores, counts = analysed.corpus, [], []
    for _, settings in progress(variants, len(variants), "Integer designs"):
        runs = [Run.of(Scorer, each, analysed, SILENT) for each in seeded(base.with_settings(settings), seeds)]
        scores.append([run.scores for run in runs])
        counts.append(_operations(runs[0], analysed))
    return [
        Outcome(name, accuracy, float(np.mean([identified(corpus, row) for row in accuracy.scores])), *count)
        for (name, _), accuracy, count in zip(variants, accuracies(corpus, scores), counts, strict=True)
    ]


def _operations(run: Run, analysed: Analysed[Any]) -> tuple[float, int]:
    scorer, design = run.scorer, run.scorer.design
    takes = (scorer.features.frames(analysed.of(clips)) for clips in analysed.corpus.enrolments[:COUNTED_SPEAKERS])
    jobs = (Job(design, frames, design.speaker_components, scorer.background) for frames in takes)
    frame = count_frame(scorer.features, scorer.background, run.speakers[0])
    return float(np.mean([count_training(job).whole.counts.total for job in jobs])), frame.scoring.counts.total


def identified(corpus: Corpus, scores: Floats) -> float:
    """The share of target trials that beat every impostor trial of the same test. A tie is a miss."""
    target, rival = corpus.trial_target, np.full(len(corpus.tests), -np.inf)
    np.maximum.at(rival, corpus.trial_test[~target], scores[~target])
    return float((scores[target] > rival[corpus.trial_test[target]]).mean())

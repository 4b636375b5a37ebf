"""What diagonal covariances cost in accuracy: the same K-means clusters, with diagonal and with full covariances."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from fixedvq.design import Design
from fixedvq.evaluation.accuracy import Accuracy, Run, accuracies, seeded
from fixedvq.evaluation.experiment import Analysed
from fixedvq.progress import SILENT, Progress
from fixedvq.reference import full_covariance
from fixedvq.reference.frontend import Analysis, FeatureMap
from fixedvq.reference.mixture import Model
from fixedvq.reference.scorer import Scorer
from fixedvq.reference.training import Job

FEW_COMPONENTS = (1, 4)  # a speaker's frames are too few for more full matrices


class FullScorer(Scorer):
    @staticmethod
    def train(design: Design, recordings: Sequence[Analysis]) -> FullScorer:
        features = FeatureMap.learn(design, recordings)
        job = Job(design, features.frames(recordings), design.background.components)
        return FullScorer(design, features, full_covariance.train(job))

    def enroll(self, recordings: Sequence[Analysis]) -> Model:
        job = Job(self.design, self.features.frames(recordings), self.design.speaker_components)
        return (full_covariance.train(job),)


@dataclass(frozen=True, eq=False)
class CovarianceRow:
    full: bool
    components: int
    parameters: int  # of a speaker's model; scoring a frame multiplies by each of them once
    accuracy: Accuracy  # its loss is against the first row, which is the design itself


def compare_covariances(design: Design, analysed: Analysed[Any], seeds: int, progress: Progress) -> list[CovarianceRow]:
    """In float. Smaller models get a background of twice their size."""
    dimensions, cases = design.features.dimensions, [(False, design)]
    for count in FEW_COMPONENTS:
        small = design.with_settings({"training.components": count, "background.components": 2 * count})
        cases += [(False, small), (True, small)]
    scores = [
        [Run.of(FullScorer if full else Scorer, each, analysed, SILENT).scores for each in seeded(sized, seeds)]
        for full, sized in progress(cases, len(cases), "Covariances")
    ]
    rows = []
    for (full, sized), accuracy in zip(cases, accuracies(analysed.corpus, scores), strict=True):
        count, spreads = sized.speaker_components, dimensions * (dimensions + 1) // 2 if full else dimensions
        rows.append(CovarianceRow(full, count, count * (1 + dimensions + spreads), accuracy))
    return rows

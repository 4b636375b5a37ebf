"""Features and scoring in float."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from fixedvq.design import Design
from fixedvq.reference.frontend import Analysis, FeatureMap
from fixedvq.reference.mixture import Gmm, Model
from fixedvq.reference.scoring import Probe
from fixedvq.reference.training import Job, train


@dataclass(frozen=True, eq=False)
class Scorer:
    design: Design
    features: FeatureMap
    background: Gmm

    @staticmethod
    def train(design: Design, recordings: Sequence[Analysis]) -> Scorer:
        features = FeatureMap.learn(design, recordings)
        job = Job(design, features.frames(recordings), design.background.components)
        return Scorer(design, features, train(design.background_trainer, job)[0])

    def enroll(self, recordings: Sequence[Analysis]) -> Model:
        job = Job(self.design, self.features.frames(recordings), self.design.speaker_components, self.background)
        return train(self.design.training.trainer, job)

    def probe(self, recordings: Sequence[Analysis]) -> Probe:
        return Probe(self.design, self.background, self.features.frames(recordings))

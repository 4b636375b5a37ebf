"""Features and scoring in integers. `fixedvq.reference.scorer` has the same shape in float."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from fixedvq.design import Design
from fixedvq.errors import InputError
from fixedvq.frontend import Analysis, FeatureMap
from fixedvq.model.mixture import Mixture
from fixedvq.model.scoring import Probe
from fixedvq.model.training import Job, train


@dataclass(frozen=True, eq=False)
class Scorer:
    """All that speakers share: the design, the learnt front end and the background's mixture."""

    design: Design
    features: FeatureMap
    background: Mixture

    @staticmethod
    def train(design: Design, recordings: Sequence[Analysis]) -> Scorer:
        if not any(each.speech.any() for each in recordings):
            raise InputError("the background holds no speech; give recordings of people talking")
        features = FeatureMap.learn(design, recordings)
        job = Job(design, features.frames(recordings), design.background.components)
        return Scorer(design, features, train(design.background_trainer, job))

    def enroll(self, recordings: Sequence[Analysis]) -> Mixture:
        job = Job(self.design, self.features.frames(recordings), self.design.speaker_components, self.background)
        return train(self.design.training.trainer, job)

    def probe(self, recordings: Sequence[Analysis]) -> Probe:
        return Probe(self.design, self.background, self.features.frames(recordings))

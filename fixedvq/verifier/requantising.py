"""Trained models under other word lengths and rounding. Nothing is trained again, the decision included."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from fixedvq.design import Design
from fixedvq.frontend import Transform
from fixedvq.kernels.frontend.cepstrum import dct_table
from fixedvq.kernels.model.scoring import ScoringPlan
from fixedvq.model.mixture import Mixture
from fixedvq.verifier.models import Background, Speaker, assemble


def principal_axes_of(transform: Transform) -> NDArray[np.float64]:
    """With PCA, a stored table is the product of the axes and the plain DCT."""
    design = transform.design
    return transform.dct @ np.linalg.pinv(dct_table(design, np.eye(design.features.cepstra)).astype(np.float64))


def requantised_background(background: Background, design: Design) -> Background:
    """Tables and mixtures whose word lengths stay the same keep their bits."""
    trained, features = background.design, background.scorer.features
    dct = features.transform.dct
    if design.features.dct_bits != trained.features.dct_bits:
        dct = dct_table(design, principal_axes_of(features.transform) if design.features.pca else None)
    words = _words(background.scorer.background, trained, design)
    return replace(background, scorer=assemble(design, dct, features.scaling, words))


def requantised_speaker(speaker: Speaker, background: Background) -> Speaker:
    """`background` is the speaker's own, requantised."""
    words = _words(speaker.mixture, speaker.background.design, background.design)
    return Speaker.sealed(speaker.name, background, speaker.profile, words)


def _words(mixture: Mixture, trained: Design, design: Design) -> NDArray[np.int32]:
    if design.model == trained.model:
        return mixture.words
    plan, states = ScoringPlan.of(design), range(len(mixture.words))
    return Mixture.of_states([Mixture.quantised(plan, *mixture.parameters(state)) for state in states]).words

"""The integer form of a verifier that was trained in float, and the float form of one trained in integers."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from fixedvq.design.formats import CEPSTRUM, LOG_MEL, MEAN, Q
from fixedvq.frontend import Analysis, FeatureMap, Transform
from fixedvq.kernels.frontend.cepstrum import dct_table
from fixedvq.kernels.frontend.features import GAIN_FRACTION
from fixedvq.kernels.model.scoring import ScoringPlan
from fixedvq.kernels.verifier.recent import mark_loud
from fixedvq.model.mixture import Mixture
from fixedvq.model.scorer import Scorer
from fixedvq.reference import decision as float_decision
from fixedvq.reference import frontend as float_frontend
from fixedvq.reference import scorer as reference
from fixedvq.reference.attempts import Attempt
from fixedvq.reference.mixture import Gmm, Model
from fixedvq.verifier.attempts import cut_at_pauses, last_run, without_faint
from fixedvq.verifier.decision import WEIGHT
from fixedvq.verifier.enrolment import Sitting
from fixedvq.verifier.models import Background
from fixedvq.verifier.requantising import principal_axes_of

GAIN = Q(16, GAIN_FRACTION + MEAN.fraction - CEPSTRUM.fraction)


@dataclass(frozen=True, eq=False)
class Quantiser:
    """Shows what integer scoring alone loses."""

    twin: reference.Scorer

    def scorer(self) -> Scorer:
        design, learnt = self.twin.design, self.twin.features
        transform = Transform(design, dct_table(design, learnt.axes if design.features.pca else None))
        scaling = np.column_stack([CEPSTRUM.quantise(learnt.centre), GAIN.quantise(1 / learnt.deviation)])
        return Scorer(design, FeatureMap(transform, scaling.astype(np.int16)), self._mixture(self.twin.background))

    def speaker(self, model: Model) -> Mixture:
        return Mixture.of_states([self._mixture(state) for state in model])

    def _mixture(self, gmm: Gmm) -> Mixture:
        """Rounding the centres and gains moves the features' units a little, and the Gaussians move with them."""
        learnt = self.twin.features
        centre, gain = CEPSTRUM.real(CEPSTRUM.quantise(learnt.centre)), GAIN.real(GAIN.quantise(1 / learnt.deviation))
        means = (gmm.means * learnt.deviation + learnt.centre - centre) * gain
        variances = gmm.variances * (learnt.deviation * gain) ** 2
        return Mixture.quantised(ScoringPlan.of(self.twin.design), gmm.weights, means, variances)


def dequantised(scorer: Scorer) -> reference.Scorer:
    """The float twin of a stored background: the same parameters, with exact arithmetic around them."""
    design, (centre, gain) = scorer.design, scorer.features.scaling.T
    axes = principal_axes_of(scorer.features.transform) if design.features.pca else np.eye(design.features.cepstra)
    features = float_frontend.FeatureMap(design, axes, CEPSTRUM.real(centre), 1 / GAIN.real(gain))
    gmm = Gmm(*scorer.background.parameters())
    return reference.Scorer(design, features, gmm.as_codebook() if design.scoring.method == "codebook" else gmm)


@dataclass(frozen=True)
class _Stream:
    """The device's own rules, run on the float front end's levels and marks of speech."""

    background: Background

    def attempts(self, recording: float_frontend.Analysis) -> list[Attempt]:
        found = cut_at_pauses(self.background.design, self._rounded(recording))
        return [Attempt(each.start, each.stop, each.talk) for each in found]

    def last_run(self, recording: float_frontend.Analysis) -> list[Attempt]:
        run = last_run(self.background.attempts(self._rounded(recording)))
        return [Attempt(each.start, each.stop, each.talk) for each in run]

    def heard(self, recording: float_frontend.Analysis, enrolling: bool) -> float_frontend.Analysis:
        design, plan = self.background.design, self.background.plan
        margin = plan.learnt_margin if enrolling else plan.faint_margin
        return replace(recording, speech=without_faint(design, self._rounded(recording), margin).speech)

    def loud(self, recording: float_frontend.Analysis) -> NDArray[np.bool_]:
        design, plan = self.background.design, self.background.plan
        levels = self._rounded(recording).logs[recording.speech, -1][:: design.scoring.frame_step].copy()
        marks = np.empty(len(levels), np.uint8)
        mark_loud(plan.summary.recent, plan.loud_margin, levels, len(levels), marks)
        return marks.view(np.bool_)

    def segments(self, recording: float_frontend.Analysis) -> list[tuple[int, int]]:
        plan = replace(self.background.plan, learnt_margin=0)  # it has been heard already
        return list(Sitting.of(self.background.scorer, plan, [self._rounded(recording)]).segments)

    def _rounded(self, recording: float_frontend.Analysis) -> Analysis:
        octaves = (
            np.column_stack([recording.logs, recording.levels]) / np.log(2) - self.background.design.mel_floor_log2
        )
        return Analysis(LOG_MEL.quantise(np.maximum(octaves, 0)).astype(np.uint16), recording.speech)


def dequantised_background(background: Background) -> float_decision.Background:
    """With its decision too."""
    decider, plan = background.decider, background.plan
    looks = float_decision.Looks(plan.most_looks, plan.doubt_q8 / 256, plan.bonus_q8 / 256)
    speech, owner = (
        float_decision.Network(WEIGHT.real(each.hidden), WEIGHT.real(each.output))
        for each in (decider.speech, decider.owner)
    )
    return float_decision.Background(dequantised(background.scorer), speech, owner, _Stream(background), looks)

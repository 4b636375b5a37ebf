"""Whether a sitting may be added to a model, as a device judges it."""

from __future__ import annotations

import numpy as np

from fixedvq.kernels import updates
from fixedvq.kernels.enrolment import EnrolmentPlan
from fixedvq.verifier.enrolment import Sitting
from fixedvq.verifier.frontend import Frames
from fixedvq.verifier.models import Speaker
from fixedvq.verifier.scoring import Probe


def guard_of(earlier: Speaker, sitting: Sitting) -> updates.Guard:
    """Segments cut across the takes of a phrase, so under an HMM each frame has the state that suits it best."""
    scorer, guard = sitting.scorer, updates.Guard.zeroed()
    ratios = (
        Probe(scorer.design, scorer.background, Frames.of(sitting.sound.values)).ratios(earlier.mixture).max(axis=1)
    )
    positions = sitting.sound.positions[:: scorer.design.scoring.frame_step]
    for span, summary in sitting.segments.items():
        total_q8 = int(ratios[slice(*np.searchsorted(positions, span))].sum())
        updates.judge_segment(earlier.background.plan, guard, earlier.profile, summary, total_q8)
    return guard


def is_other_voice(earlier: Speaker, sitting: Sitting) -> bool:
    plan = EnrolmentPlan.of(sitting.scorer.design)
    return bool(updates.is_firmly_rejected(earlier.background.plan, plan, guard_of(earlier, sitting)))


def adds_nothing(earlier: Speaker, updated: Speaker) -> bool:
    plan = EnrolmentPlan.of(earlier.background.design)
    return bool(updates.is_copy(plan, earlier.profile.summary, updated.profile.summary))

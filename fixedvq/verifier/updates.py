"""Whether a sitting may be added to a model, as a device judges it."""

from __future__ import annotations

import numpy as np

from fixedvq.frontend import Frames
from fixedvq.kernels.network.embedding import cosine_of_pool_q14
from fixedvq.kernels.verifier import updates
from fixedvq.kernels.verifier.enrolment import EnrolmentPlan
from fixedvq.model.scoring import Probe
from fixedvq.verifier.enrolment import Sitting
from fixedvq.verifier.models import Speaker


def guard_of(earlier: Speaker, sitting: Sitting) -> updates.Guard:
    """Segments cut across the takes of a phrase, so under an HMM each frame has the state that suits it best."""
    scorer, plan, profile, guard = sitting.scorer, earlier.background.plan, earlier.profile, updates.Guard.zeroed()
    ratios = (
        Probe(scorer.design, scorer.background, Frames.of(sitting.sound.values)).ratios(earlier.mixture).max(axis=1)
    )
    positions = sitting.sound.positions[:: scorer.design.scoring.frame_step]
    for span, summary in sitting.segments.items():
        total_q8 = int(ratios[slice(*np.searchsorted(positions, span))].sum())
        cosine = cosine_of_pool_q14(plan.embedding, sitting.pools[span], profile.embedding) if sitting.pools else 0
        updates.judge_segment(plan, guard, profile, summary, total_q8, cosine)
    return guard


def is_other_voice(earlier: Speaker, sitting: Sitting) -> bool:
    plan = EnrolmentPlan.of(sitting.scorer.design)
    return bool(updates.is_firmly_rejected(earlier.background.plan, plan, guard_of(earlier, sitting)))


def adds_nothing(earlier: Speaker, updated: Speaker) -> bool:
    plan = EnrolmentPlan.of(earlier.background.design)
    return bool(updates.is_copy(plan, earlier.profile.summary, updated.profile.summary))

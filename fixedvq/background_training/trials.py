"""A group's trials as the decision sees them: every owner's model against every attempt."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fixedvq.background_training.simulation import SEVERAL, Group, Kind
from fixedvq.compiler.kinds import layout
from fixedvq.compiler.language import as_record
from fixedvq.frontend import analyse
from fixedvq.kernels.verifier import decision
from fixedvq.kernels.verifier.enrolment import EnrolmentPlan, Profile
from fixedvq.kernels.verifier.summary import Summary
from fixedvq.verifier.enrolment import Sitting
from fixedvq.verifier.models import Background, Speaker
from fixedvq.verifier.verdicts import Likeness, Verifier


@dataclass(frozen=True, eq=False)
class Trials:
    profiles: Profile  # of each owner
    summaries: Summary  # of each attempt that is long enough to judge
    kinds: NDArray[np.object_]  # of each attempt
    talkers: NDArray[np.intp]  # of each attempt
    likenesses: list[Likeness]  # for each owner
    is_owner: NDArray[np.bool_]  # owners x attempts
    is_fair: NDArray[np.bool_]  # owners x attempts: not one of several people against their shared enrolment

    @staticmethod
    def of(blank: Background, group: Group) -> Trials | None:
        """`blank` has a decision that takes every sound for speech. None if the group leaves nothing to try."""
        design, speakers = blank.design, {}
        for person, recordings in group.owners.items():
            sitting = Sitting.of(blank.scorer, blank.plan, [analyse(design, [pcm]) for pcm in recordings])
            if len(sitting.frames) >= max(EnrolmentPlan.of(design).least_enrolled, design.training.components):
                profile, mixture = sitting.first_model()
                speakers[person] = Speaker.sealed("", blank, profile, mixture.words)
        talkers, kinds, audio = zip(*group.attempts, strict=True)
        verifier = Verifier(blank, [blank.attempts(analyse(design, [pcm]))[-1] for pcm in audio])
        judged = verifier.reasons == decision.NO_REASON
        if not speakers or not judged.any():
            return None
        dtype = layout(Profile, blank.plan)
        return Trials(
            profiles=np.concatenate([each.profile for each in speakers.values()], dtype=dtype).view(Profile),
            summaries=verifier.summaries[judged],
            kinds=np.array(kinds)[judged],
            likenesses=[Likeness(*(x[judged] for x in verifier.likeness(each))) for each in speakers.values()],
            talkers=np.array(talkers)[judged],
            is_fair=~np.outer(np.equal(list(speakers), SEVERAL), np.isin(talkers, group.blended))[:, judged],
            is_owner=np.equal.outer(list(speakers), talkers)[:, judged],
        )

    @property
    def speech_inputs(self) -> NDArray[np.int32]:
        return np.frombuffer(self.summaries, np.int32).reshape(len(self.summaries), -1)[:, : decision.SPEECH_INPUTS]

    def are(self, *kinds: Kind) -> NDArray[np.bool_]:
        return np.array([each in kinds for each in self.kinds])

    def inputs(self, plan: decision.DecisionPlan) -> NDArray[np.int32]:
        """Owners x attempts x the owner network's inputs, from the kernel that the device runs."""
        inputs = np.empty((*self.is_owner.shape, decision.OWNER_INPUTS), np.int32)
        for owner, likeness in enumerate(self.likenesses):
            out = as_record(decision.OwnerInputs, plan, inputs[owner])
            decision.inputs_of_attempts(plan, self.profiles[owner], self.summaries, *likeness, len(self.kinds), out)
        return inputs[..., : plan.owner_input_count]

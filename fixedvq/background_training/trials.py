"""A group's trials as the decision sees them: every owner's model against every attempt."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fixedvq.background_training.simulation import Group, Kind
from fixedvq.compiler.kinds import layout
from fixedvq.compiler.language import as_record
from fixedvq.kernels import decision
from fixedvq.kernels.enrolment import EnrolmentPlan, Profile
from fixedvq.kernels.summary import Summary
from fixedvq.verifier.enrolment import Sitting
from fixedvq.verifier.frontend import analyse
from fixedvq.verifier.models import Background, Speaker
from fixedvq.verifier.verdicts import Verifier


@dataclass(frozen=True, eq=False)
class Trials:
    profiles: Profile  # of each owner
    summaries: Summary  # of each attempt that is long enough to judge
    kinds: NDArray[np.object_]  # of each attempt
    totals_q8: NDArray[np.int32]  # owners x attempts
    is_owner: NDArray[np.bool_]  # owners x attempts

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
        verifier = Verifier.of_recordings(blank, [analyse(design, [pcm]) for pcm in audio])
        judged = verifier.reasons == decision.NO_REASON
        if not speakers or not judged.any():
            return None
        dtype = layout(Profile, blank.plan)
        return Trials(
            profiles=np.concatenate([each.profile for each in speakers.values()], dtype=dtype).view(Profile),
            summaries=verifier.summaries[judged],
            kinds=np.array(kinds)[judged],
            totals_q8=np.array([verifier.totals_q8(each)[judged] for each in speakers.values()]),
            is_owner=np.equal.outer(list(speakers), talkers)[:, judged],
        )

    @property
    def speech_inputs(self) -> NDArray[np.int32]:
        return np.frombuffer(self.summaries, np.int32).reshape(len(self.summaries), -1)[:, : decision.SPEECH_INPUTS]

    def are(self, *kinds: Kind) -> NDArray[np.bool_]:
        return np.array([each in kinds for each in self.kinds])

    def inputs(self, plan: decision.DecisionPlan) -> NDArray[np.int32]:
        """Owners x attempts x the owner network's inputs, from the kernel that the device runs."""
        inputs = np.empty((*self.totals_q8.shape, decision.OWNER_INPUTS), np.int32)
        for owner, (totals, words) in enumerate(zip(self.totals_q8, inputs, strict=True)):
            out = as_record(decision.OwnerInputs, plan, words)
            decision.inputs_of_attempts(plan, self.profiles[owner], self.summaries, totals, len(totals), out)
        return inputs

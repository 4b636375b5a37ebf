"""Guards on an update: it takes no voice that the model firmly rejects, and no audio that the model already holds.

Each segment of the new sitting is judged as an attempt would be. An owner on another day is often rejected, which is
why they update, so the mean odds need only come within update_margin_q8 of the usual threshold.
"""

from __future__ import annotations

from fixedvq.compiler.language import Const, Record, i32, i64, kernel, local
from fixedvq.kernels.model.adaptation import MOST_ADAPTED_FRAMES
from fixedvq.kernels.primitives import divide, maximum
from fixedvq.kernels.verifier.decision import DecisionPlan, summary_odds_q8, threshold_q8
from fixedvq.kernels.verifier.enrolment import EnrolmentPlan, Profile, merged_mean
from fixedvq.kernels.verifier.moments import entry_q10, mean_of
from fixedvq.kernels.verifier.recent import Whole
from fixedvq.kernels.verifier.summary import Summary, SummaryPlan

USUAL_RATE = 10_000  # false accepts in a million


class Guard(Record):
    frames: i32  # that were scored
    odds_q8: i32  # the mean over them of their segments' odds


@kernel("decision")
def judge_segment(
    d: DecisionPlan, guard: Guard, earlier: Const[Profile], segment: Const[Summary], total_q8: i32, cosine_q14: i32
) -> None:
    """Add a segment, whose frames' ratios under the earlier model sum to total_q8."""
    frames, whole = segment.measures.frames, local(Whole, d)
    whole.frames, whole.ratios_q8 = frames, total_q8
    if frames > 0:
        odds_q8 = summary_odds_q8(d, earlier, segment, mean_of(total_q8, frames), whole, cosine_q14)
        guard.frames += frames
        guard.odds_q8 = merged_mean(guard.odds_q8, odds_q8, frames, guard.frames)


@kernel("decision", inline=True)
def is_firmly_rejected(d: DecisionPlan, enrolment: EnrolmentPlan, guard: Const[Guard]) -> bool:
    return guard.frames > 0 and guard.odds_q8 < threshold_q8(d, USUAL_RATE) - enrolment.update_margin_q8


@kernel("profile")
def novelty(d: SummaryPlan, before: Const[Summary], after: Const[Summary]) -> i64:
    """Return the mean square by which a sitting moved the Gaussian's entries, over the share that chance would give.

    When n frames join N of the same voice, chance moves a mean by a square in proportion to n / (N (N + n)). A copy of
    the N moves nothing.
    """
    entries, had, has = (d.statics * (d.statics + 3)) >> 1, before.measures.frames, after.measures.frames
    squares: i64 = 0
    for place in range(entries):
        gap = entry_q10(after.gaussian, place) - entry_q10(before.gaussian, place)
        squares += i64(gap) * gap
    return (squares * had // entries) * divide(has << 4, maximum(has - had, 1)) >> 14


@kernel("profile", inline=True)
def is_copy(d: EnrolmentPlan, before: Const[Summary], after: Const[Summary]) -> bool:
    """A profile that has stopped counting frames cannot tell."""
    return after.measures.frames < MOST_ADAPTED_FRAMES and novelty(d.summary, before, after) < d.least_novelty

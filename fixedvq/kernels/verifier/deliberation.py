"""A decision in steps, so that the frames after an attempt share its work and none of them is late.

The steps fit the attempt's Gaussian, factor it, ask whether it is speech, factor it again pooled with the enrolment's,
embed its pool if there is a speaker network, and judge. They give the same bits whether they are taken at once or
a share at a time.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from fixedvq.compiler.language import Const, In, Index, Out, Plan, Record, as_record, i32, kernel, sized, u8
from fixedvq.design import Design
from fixedvq.kernels.network.embedding import Embedding, Pool, Projection, cosine_q14, embed_part
from fixedvq.kernels.verifier.decision import (
    NO_MODEL,
    NO_REASON,
    NOT_SPEECH,
    DecisionPlan,
    Evidence,
    Verdict,
    begin_verdict,
    judge,
    owner_odds_q8,
    shortfall,
    sounds_like_speech,
)
from fixedvq.kernels.verifier.moments import Factor, MomentPlan, Moments, factor_column, fit_rows
from fixedvq.kernels.verifier.recent import RecentSpeech, Whole, total_ratio_q8
from fixedvq.kernels.verifier.stored import SpeakerPlan, StoredModel
from fixedvq.kernels.verifier.summary import Measures, measure_gaussian, measure_sums

LONGEST_DELAY_S = 0.25
MOST_DELAY = 6  # frames; the cepstra of those that wait must share a word


@dataclass(frozen=True, eq=False)
class DeliberationPlan(Plan):
    decision: DecisionPlan
    speaker: SpeakerPlan
    moments: MomentPlan
    delay: Index  # frames from an attempt's end to its verdict
    share_starts: In[u8]  # the first step of each frame's share, and then the number of steps

    @staticmethod
    def of(design: Design, decision: DecisionPlan) -> DeliberationPlan:
        speaker, moments = SpeakerPlan.of(design), decision.summary.moments
        # The verdict must come before the next speaker can have talked enough to void it.
        delay = min(MOST_DELAY, int(LONGEST_DELAY_S * design.frontend.frames_per_second))
        delay = min(delay, decision.attempts.stray_frames - 1)
        before, steps, after = _cycles(moments, speaker.model_words, decision.embedding.embedding_parts, delay)
        middles = before + np.cumsum(steps) - steps / 2
        shares = (before + steps.sum() + after) * np.arange(1, delay + 1) / (delay + 1)
        starts = np.array([0, *np.searchsorted(middles, shares), len(steps)])
        return DeliberationPlan(decision, speaker, moments, delay, starts)


def _cycles(moments: MomentPlan, model_words: int, parts: int, delay: int) -> tuple[int, np.ndarray, int]:
    """Roughly what a Cortex-M0+ spends before the steps, in each, and after them. It only balances the shares."""
    size, paired = moments.statics, moments.paired_sums
    fits = (2 * np.arange(moments.row_groups) + 2.5) * 90 + 400 if paired else (np.arange(size) + 2) * 170
    columns = 450 + (size - np.arange(size) + 1) * (60 + 9 * np.arange(size))
    steps = np.array([*fits, *columns, 3000, *columns, *[22000] * parts, 5500])
    return 4000 + 9 * model_words, steps, 6 * moments.moment_words * (3 + 2 * delay)


class Deliberation(Record):
    """What the steps so far have found."""

    whole: Whole
    measures: Measures
    factor: Factor
    pool: Pool = sized("has_network")  # the next attempt's first step comes after the verdict, so it needs no copy
    projection: Projection
    embedding: Embedding


@kernel(inline=True)
def open_deliberation(
    d: DeliberationPlan, own: Deliberation, recent: Const[RecentSpeech], talk: i32, intact: bool, verdict: Verdict
) -> None:
    """Take all that the steps need of an attempt, but for its moments."""
    own.whole.frames, own.whole.ratios_q8 = recent.sums.whole.frames, recent.sums.whole.ratios_q8
    measure_sums(d.decision.summary, recent, own.measures)
    total_q8 = total_ratio_q8(d.decision.summary.recent, recent.sums)
    reason = shortfall(d.decision, own.measures.frames, talk) if intact else NO_MODEL
    begin_verdict(verdict, own.measures.frames, total_q8, reason)


@kernel("decision")
def deliberate(
    d: DeliberationPlan,
    own: Deliberation,
    first_share: Index,
    stop_share: Index,
    moments: Const[Moments],
    gaussian: Out[i32],
    model: In[i32],
    evidence: Const[Evidence],
    threshold_q8: i32,
    verdict: Verdict,
) -> None:
    """Take some shares of the steps. Once there is a reason not to accept, the rest do nothing."""
    size, embedder = d.moments.statics, d.decision.embedding
    for step in range(Index(d.share_starts[first_share]), Index(d.share_starts[stop_share])):
        if verdict.reason != NO_REASON:
            break
        column, profile = step - d.moments.row_groups, as_record(StoredModel, d, model).profile
        if column < 0:
            fit_rows(d.moments, moments, step, gaussian)
        elif column < size:
            factor_column(d.moments, own.factor, gaussian, gaussian, column)
        elif column == size:
            measure_gaussian(d.decision.summary, gaussian, own.factor.volume_q8, own.measures)
            verdict.reason = NO_REASON if sounds_like_speech(d.decision, own.measures) else NOT_SPEECH
        elif column <= 2 * size:
            factor_column(d.moments, own.factor, profile.summary.gaussian, gaussian, column - size - 1)
        elif embedder.has_network and column <= 2 * size + embedder.embedding_parts:
            embed_part(embedder, own.pool, column - 2 * size - 1, own.projection, own.embedding)
        else:
            cosine = cosine_q14(embedder, own.embedding, profile.embedding) if embedder.has_network else 0
            odds_q8 = owner_odds_q8(d.decision, profile, own.measures, own.factor, verdict.score_q8, own.whole, cosine)
            judge(d.decision, evidence, odds_q8, threshold_q8, verdict)

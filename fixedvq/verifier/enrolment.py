"""From recordings of one person to their mixture and profile, as the device makes them."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from copy import copy
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from fixedvq.design import Design
from fixedvq.errors import InputError
from fixedvq.frontend import Analysis, Frames
from fixedvq.kernels.model.adaptation import MOST_ADAPTED_FRAMES
from fixedvq.kernels.network.embedding import Pool, add_pool
from fixedvq.kernels.verifier import enroller, enrolment, recent
from fixedvq.kernels.verifier.decision import DecisionPlan
from fixedvq.kernels.verifier.enrolment import Profile
from fixedvq.kernels.verifier.summary import Summary
from fixedvq.model.mixture import Mixture
from fixedvq.model.scorer import Scorer
from fixedvq.model.training import Job, segmental, train
from fixedvq.model.training import map as adaptation
from fixedvq.verifier.attempts import cut_at_pauses, joined, without_faint
from fixedvq.verifier.embedding import Embedder


@dataclass(frozen=True, eq=False)
class Sitting:
    """The speech in some recordings, without the sounds that are not speech."""

    scorer: Scorer
    frames: Frames
    segments: dict[tuple[int, int], Summary]  # by the frames at which each starts and stops
    pending: int  # of its frames, those of a last segment that is not full, which a device has not yet judged
    left_out: int  # frames that stood above the silence, but were not speech
    sound: Frames  # with those
    pools: dict[tuple[int, int], Pool]  # of the network's outputs in each segment, if there is a network

    @staticmethod
    def of(scorer: Scorer, plan: DecisionPlan, recordings: Sequence[Analysis]) -> Sitting:
        """Recordings count as one, so that single words add up."""
        recordings = [without_faint(scorer.design, each, plan.learnt_margin) for each in recordings]
        whole = joined(recordings)
        vectors = scorer.features.transform.vectors(whole)
        frames = _frames(scorer, recordings, whole, vectors)
        features = np.ascontiguousarray(frames.values[:: scorer.design.scoring.frame_step])
        costs, picks = scorer.background.costs(features)
        bests = picks[:, 0].copy()
        own, segments = enrolment.EnrolmentPlan.of(scorer.design), enroller.Segments.zeroed(plan)
        summaries: dict[tuple[int, int], Summary] = {}
        start, kept, speech = 0, np.zeros(len(whole.speech), np.bool_), whole.speech.view(np.uint8)
        for first in range(0, len(features) + 1, own.segment_frames):
            heard = whole.logs[start:], vectors[start:], speech[start:], len(speech) - start
            scores = costs[first:], bests[first:], own.segment_frames
            stop = start + recent.follow(
                own.summary.recent, segments.recent, plan.loud_margin, scorer.features.scaling, *heard, *scores
            )
            is_noise = enroller.is_noise(plan, own, segments, summary := Summary.zeroed(plan))
            enroller.end_segment(own, segments, is_noise)
            pending = 0 if is_noise else int(speech[start:stop].sum())
            summaries |= {} if is_noise else {(start, stop): summary}
            kept[start:stop], start = not is_noise, stop
        chosen = _chosen(frames, kept[frames.positions], scorer.design.states)
        pools = _pools(scorer.design, whole, summaries) if scorer.design.has_network else {}
        return Sitting(scorer, chosen, summaries, pending, len(frames) - len(chosen), frames, pools)

    @property
    def progress(self) -> int:
        """The speech, from 0 to 100 percent of what makes a good model."""
        return enrolment.progress_percent(max(len(self.frames) - self.pending, 0), self._plan.ample_enrolled)

    def first_model(self) -> tuple[Profile, Mixture]:
        design = self.scorer.design
        job = Job(design, self.frames, design.speaker_components, self.scorer.background)
        mixture = train(design.training.trainer, job)
        return self._profile(Profile.zeroed(self._plan), mixture), mixture

    def added_to(self, profile: Profile, earlier: Mixture) -> tuple[Profile, Mixture]:
        """An earlier sitting's profile and mixture, with this one's speech added."""
        plan, mixture = self._plan, replace(earlier, words=np.empty_like(earlier.words))
        if len(self.frames) > MOST_ADAPTED_FRAMES:
            raise InputError(f"{len(self.frames):,} frames of speech are over an update's limit; give less")
        path = np.zeros(len(self.frames), np.intp)
        if plan.states > 1:
            path = segmental.align(segmental.state_costs(earlier, self.frames), self.frames.lengths)
        for state, (before, after) in enumerate(zip(earlier.words, mixture.words, strict=True)):
            values = self.frames.values[path == state]
            if plan.adapted:
                tallies = adaptation.tally(plan.adaptation, self.scorer.background, Frames.of(values))
            else:
                tallies = np.zeros((earlier.components, 2 * plan.mixture.dimensions + 1), np.int32)
                enrolment.tally_own_components(plan, values, len(values), before, tallies)
            enrolment.add_sitting(plan, profile, before, tallies, after)
        return self._profile(copy(profile), mixture), mixture

    @property
    def _plan(self) -> enrolment.EnrolmentPlan:
        return enrolment.EnrolmentPlan.of(self.scorer.design)

    def _profile(self, profile: Profile, mixture: Mixture) -> Profile:
        earlier_frames, kept = profile.summary.measures.frames, Pool.zeroed(self._plan)
        for pool in self.pools.values():
            add_pool(self._plan.embedding, kept, pool)
        for summary in self.segments.values():
            enrolment.merge_segment(self._plan.summary, profile.summary, summary)
        enrolment.finish_profile(self._plan, self.scorer.background.words, mixture.words, profile)
        if self.pools:
            enrolment.add_embedding(self._plan, kept, earlier_frames, profile)
        return profile


def _pools(design: Design, whole: Analysis, segments: Iterable[tuple[int, int]]) -> dict[tuple[int, int], Pool]:
    embedder = Embedder.of(design)
    steps = embedder.outputs_of_attempts(list(cut_at_pauses(design, whole)))
    return {each: embedder.pool(steps.between(*each)) for each in segments}


def _frames(scorer: Scorer, recordings: Sequence[Analysis], whole: Analysis, vectors: NDArray[np.int16]) -> Frames:
    """The running mean starts afresh where it would in use: at each take of an HMM's phrase, or else after a pause."""
    if scorer.design.states > 1:
        return scorer.features.frames(recordings)
    attempts = cut_at_pauses(scorer.design, whole)
    values = [scorer.features.normalised(vectors[each.start : each.stop][each.speech]) for each in attempts]
    positions = np.flatnonzero(whole.speech).astype(np.int32)
    return Frames(np.concatenate(values), positions, (len(positions),))


def _chosen(frames: Frames, kept: NDArray[np.bool_], states: int) -> Frames:
    """The frames that are kept, less any take that they leave too short to pass through every state."""
    takes = [each & (each.sum() >= states) for each in np.split(kept, np.cumsum(frames.lengths)[:-1])]
    rows, lengths = np.concatenate(takes), tuple(int(each.sum()) for each in takes if each.any())
    return Frames(frames.values[rows], frames.positions[rows], lengths or (0,))

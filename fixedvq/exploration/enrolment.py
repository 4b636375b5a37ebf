"""What it costs to enrol one speaker of a corpus. How long a trainer runs depends on the speech, so it is run."""

from __future__ import annotations

import numpy as np

from fixedvq.audio.framing import Pcm
from fixedvq.corpus import Corpus
from fixedvq.costs.estimates import Estimate, estimate
from fixedvq.costs.profiles import Profile
from fixedvq.design import Design
from fixedvq.exploration.evaluator import Analyser, Cache, Evaluator
from fixedvq.frontend import FeatureMap, Frames
from fixedvq.model.training import Job, train
from fixedvq.verifier.attempts import without_faint
from fixedvq.verifier.decision import blank_plan

FRAMES_A_COMPONENT = 16  # for a rough background: its values do not change what a training costs


class Enrolment:
    """One speaker's recordings, with the background's, from which the features' scaling is learnt."""

    def __init__(self, corpus: Corpus, number: int) -> None:
        self.speaker, self.clips = corpus.speakers[number], corpus.enrolments[number]
        self._analyser, self._frames = Analyser(corpus, (*corpus.background, *self.clips)), Cache(4)

    @staticmethod
    def typical(evaluator: Evaluator, design: Design) -> Enrolment:
        """That of the speaker with the median amount of speech."""
        analysed, corpus = evaluator.analysed(design), evaluator.corpus
        speech = [sum(int(each.speech.sum()) for each in analysed.of(clips)) for clips in corpus.enrolments]
        return Enrolment(corpus, int(np.argsort(speech, kind="stable")[len(speech) // 2]))

    def samples(self, design: Design) -> Pcm:
        return np.concatenate([clip.samples(design.frontend.sample_rate) for clip in self.clips])

    def cost(self, design: Design, profile: Profile) -> Estimate:
        """The design's estimate, whose `enrolment` is this one and not a synthetic voice's."""
        key, everyone = design.fingerprint("frontend", "silence", "features", "decision"), design.background.components
        frames, pauses, others = self._frames.get(key, lambda: self._features(design))
        sample = others.values[np.linspace(0, len(others) - 1, FRAMES_A_COMPONENT * everyone, dtype=int)]
        background = train("kmeans", Job(design, Frames.of(sample), everyone))
        cost, job = estimate(design, profile), Job(design, frames, design.speaker_components, background)
        vars(cost)["enrolment"] = cost.enrolment_on(job, pauses)  # a cached property
        return cost

    def _features(self, design: Design) -> tuple[Frames, int, Frames]:
        """The speaker's frames of speech, the number of pauses' frames, and the background's frames."""
        analysed = self._analyser.analysed(design)
        own, others = analysed.of(self.clips), analysed.of(analysed.corpus.background)
        own = [without_faint(design, each, blank_plan(design).learnt_margin) for each in own]
        features = FeatureMap.learn(design, others)
        return features.frames(own), sum(int((~each.speech).sum()) for each in own), features.frames(others)

"""Evaluates one design after another on a corpus, and repeats no work that two of them have in common."""

from __future__ import annotations

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from fixedvq import frontend
from fixedvq.audio.framing import Pcm
from fixedvq.corpus import Clip, Corpus
from fixedvq.corpus.clips import Durations
from fixedvq.design import Design
from fixedvq.errors import InputError
from fixedvq.evaluation.accuracy import Run, seeded
from fixedvq.evaluation.experiment import Analysed, analyse_clips, enroll_speakers, score_trials
from fixedvq.evaluation.intervals import Floats, Interval
from fixedvq.evaluation.metrics import EerDraws, eer_draws, min_dcf, smoothed_eer
from fixedvq.model.mixture import Mixture
from fixedvq.model.scorer import Scorer
from fixedvq.progress import SILENT, Progress, in_parallel
from fixedvq.verifier.models import assemble

Made = TypeVar("Made")

MOST_HELD_SAMPLES = 200_000_000  # 400 MB; a longer corpus is decoded again for each front end

# Settings that each step does not depend on. A setting that is not listed is taken to matter.
AFTER_SCORES = ("decision.", "firmware.")
AFTER_MODELS = (*AFTER_SCORES, "scoring.best", "scoring.lowest_ratio", "scoring.highest_ratio", "scoring.frame_step")
AFTER_BACKGROUND = (
    *AFTER_MODELS,
    *(f"training.{name}" for name in ("trainer", "components", "states", "mean_relevance", "variance_relevance")),
)


@dataclass(frozen=True, eq=False)
class Outcome:
    """How well a design did, as a mean over seeds. Rates are fractions."""

    draws: EerDraws
    min_dcf: float
    smoothed_eer: float

    @cached_property
    def eer(self) -> Interval:
        return self.draws.interval()

    def loss(self, reference: Outcome) -> Interval:
        return self.draws.minus(reference.draws)


def score_key(design: Design) -> str:
    """The same for two designs that give the same scores."""
    return _key(design, AFTER_SCORES)


def work_keys(design: Design) -> tuple[int, str, str, str]:
    """What decides the samples, the log powers, the background and the speakers' models. Sort by it to share most."""
    return (
        design.frontend.sample_rate,
        design.fingerprint("frontend", "silence"),
        design.background_trainer + _key(design, AFTER_BACKGROUND),
        _key(design, AFTER_SCORES if design.states > 1 else AFTER_MODELS),  # a pass-phrase is scored as it is trained
    )


class Analyser:
    """Some clips of a corpus, with a cache of their samples and log powers. Threads may share one."""

    def __init__(self, corpus: Corpus, clips: Sequence[Clip]) -> None:
        self.corpus, self._clips = corpus, clips
        self._seconds = sum(map(Durations().seconds, set(clips)))
        self._samples, self._analyses = Cache(1), Cache(3)

    def analysed(self, design: Design) -> Analysed[frontend.Analysis]:
        return self._analyses.get(work_keys(design)[1], lambda: self._analyse(design, frontend.analyse))

    def _analyse(self, design: Design, analyse: Callable[[Design, Iterable[Pcm]], Made]) -> Analysed[Made]:
        def decode(analyser: Callable[[Design, Iterable[Pcm]], Any]) -> dict[Clip, Any]:
            return analyse_clips(self._clips, design, [analyser])[0]

        rate = design.frontend.sample_rate
        if self._seconds * rate > MOST_HELD_SAMPLES:
            return Analysed(self.corpus, decode(analyse))
        samples = self._samples.get(rate, lambda: decode(_joined))
        recordings = in_parallel(lambda pcm: analyse(design, [pcm]), list(samples.values()))
        return Analysed(self.corpus, dict(zip(samples, recordings, strict=True)))


class Evaluator(Analyser):
    """A whole corpus, with a cache of its models too."""

    def __init__(self, corpus: Corpus) -> None:
        super().__init__(corpus, corpus.clips)
        self._pairs, self._backgrounds, self._speakers = corpus.speaker_pairs(), Cache(32), Cache(10)

    def outcome(self, design: Design, seeds: int) -> Outcome | str:
        """The integer verifier's outcome, or the reason that it has none."""
        try:
            return self._outcome([self.scores(each) for each in seeded(design, seeds)])
        except InputError as error:
            return str(error)

    def float_outcome(self, design: Design, seeds: int, progress: Progress = SILENT) -> Outcome:
        from fixedvq.reference.frontend import analyse
        from fixedvq.reference.scorer import Scorer as FloatScorer

        analysed, designs = self._analyse(design, analyse), progress(seeded(design, seeds), seeds, "Float reference")
        return self._outcome([Run.of(FloatScorer, each, analysed, SILENT).scores for each in designs])

    def scorer(self, design: Design) -> Scorer:
        background = self.analysed(design).of(self.corpus.background)
        trained = self._backgrounds.get(work_keys(design)[2], lambda: Scorer.train(design, background))
        return assemble(design, trained.features.transform.dct, trained.features.scaling, trained.background.words)

    def scores(self, design: Design) -> Floats:
        analysed, scorer = self.analysed(design), self.scorer(design)
        trained = self._speakers.get(work_keys(design)[3], lambda: enroll_speakers(scorer, analysed))
        speakers = [Mixture(scorer.background.plan, each.components, each.words) for each in trained]
        return score_trials(scorer, speakers, analysed)

    def _outcome(self, scores: Sequence[Floats]) -> Outcome:
        target = self.corpus.trial_target
        cost, smoothed = (float(np.mean([each(row, target) for row in scores])) for each in (min_dcf, smoothed_eer))
        return Outcome(eer_draws(scores, target, self._pairs), cost, smoothed)


class Cache:
    """The last few things made. A thread that wants one that is being made waits for it."""

    def __init__(self, size: int) -> None:
        self._size, self._lock = size, threading.Lock()
        self._entries: OrderedDict[Hashable, tuple[threading.Lock, list[Any]]] = OrderedDict()

    def get(self, key: Hashable, make: Callable[[], Made]) -> Made:
        with self._lock:
            making, made = self._entries.setdefault(key, (threading.Lock(), []))
            self._entries.move_to_end(key)
            if len(self._entries) > self._size:
                self._entries.popitem(last=False)
        with making:
            if not made:
                made.append(make())
            return made[0]


def _joined(design: Design, blocks: Iterable[Pcm]) -> Pcm:
    return np.concatenate([np.empty(0, np.int16), *blocks])


def _key(design: Design, ignored: tuple[str, ...]) -> str:
    return repr({key: value for key, value in design.settings().items() if not key.startswith(ignored)})

"""False accepts and false rejects of the verifier as shipped, by the calls that `enroll` and `verify` make."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from fixedvq.corpus import Clip, Corpus
from fixedvq.design.formats import RATIO
from fixedvq.errors import TooLittleSpeech
from fixedvq.evaluation.experiment import Analysed, grouped
from fixedvq.evaluation.intervals import Floats, Interval, Labels, rate_intervals
from fixedvq.progress import SILENT, Progress, in_parallel
from fixedvq.verifier.decision import Decision
from fixedvq.verifier.frontend import Analysis
from fixedvq.verifier.listener import Listener
from fixedvq.verifier.models import Background, Speaker

# `--background`; the shipped one of the design; or one trained at the least effort on the corpus's background rows.
Source = Literal["given", "shipped", "trained"]

TESTS_AT_ONCE = 128
NOT_ENROLLED = -1  # the outcome of a trial whose speaker `enroll` refused
OUTCOME_NAMES = {each.value: each.name.lower() for each in Decision} | {NOT_ENROLLED: "not_enrolled"}


@dataclass(frozen=True)
class ErrorRates:
    """Fractions, at the threshold for one requested false-accept rate."""

    requested: float
    false_accept: Interval  # of the impostor trials against speakers who were enrolled
    false_reject: Interval  # of the target trials: anything but an accept
    too_little_speech: Interval  # of the target trials: the false rejects that lacked speech, in test or enrolment

    def summary(self) -> dict[str, Any]:
        rates = (getattr(self, name).percent(name) for name in ("false_accept", "false_reject", "too_little_speech"))
        return {"false_accept_rate": self.requested} | {key: value for each in rates for key, value in each.items()}


@dataclass(frozen=True)
class SpeakerErrors:
    """Counts of the trials against one speaker's model."""

    speaker: str
    enrolled: bool
    target_trials: int
    false_rejects: int
    too_little_speech: int
    impostor_trials: int
    false_accepts: int


@dataclass(frozen=True, eq=False)
class Decisions:
    """What `verify` says of every trial of a corpus."""

    background: Background
    source: Source
    corpus: Corpus
    speakers: tuple[Speaker | None, ...]  # None where `enroll` refused
    outcomes: NDArray[np.int8]  # of each trial, at the operating threshold: a Decision, or NOT_ENROLLED
    odds: Floats  # what the threshold is set on; minus infinity where no threshold would accept
    operating: ErrorRates
    by_rate: tuple[ErrorRates, ...]  # for each rate that the background was calibrated for
    in_float: ErrorRates | None = None  # the float twin, at the operating threshold

    @cached_property
    def by_speaker(self) -> tuple[SpeakerErrors, ...]:
        corpus = self.corpus
        accepts, rejects, too_little = _errors(corpus, self.outcomes)
        columns = (corpus.trial_target, rejects, too_little, _impostor_trials(corpus, self.outcomes), accepts)
        counts = (np.bincount(corpus.trial_model[each], minlength=len(corpus.speakers)).tolist() for each in columns)
        enrolled = (each is not None for each in self.speakers)
        return tuple(SpeakerErrors(*row) for row in zip(corpus.speakers, enrolled, *counts, strict=True))

    def summary(self) -> dict[str, Any]:
        return self.operating.summary() | {
            "background": self.source,
            "float": self.in_float and self.in_float.summary(),
            "by_rate": [each.summary() for each in self.by_rate],
            "by_speaker": [asdict(each) for each in self.by_speaker],
        }


def decide(
    background: Background, source: Source, analysed: Analysed[Analysis], rate: float, progress: Progress = SILENT
) -> Decisions:
    """Enrol every speaker and verify every trial. Raises TooLittleSpeech if `enroll` refuses everyone."""
    corpus, rates = analysed.corpus, sorted({rate, *background.decider.rates})
    speakers = _enrolled(background, analysed, progress)
    outcomes = np.full((len(rates), len(corpus.trial_test)), NOT_ENROLLED, np.int8)
    odds = np.full(len(corpus.trial_test), -np.inf)

    thresholds = np.array([background.threshold_q8(each) for each in rates])[:, None]

    def verify(trials: NDArray[np.intp]) -> None:
        tests, places = np.unique(corpus.trial_test[trials], return_inverse=True)
        listener = Listener.of_recordings(background, [analysed.recordings[corpus.tests[each]] for each in tests])
        models = corpus.trial_model[trials]
        for rows in grouped(np.argsort(models, kind="stable"), models):
            if speaker := speakers[models[rows[0]]]:
                verdicts = listener.verdicts(speaker)[places[rows]]
                heard = verdicts["decision"] != Decision.TOO_LITTLE_SPEECH
                by_odds = np.where(verdicts["odds_q8"] > thresholds, Decision.ACCEPT.value, Decision.REJECT.value)
                outcomes[:, trials[rows]] = np.where(heard, by_odds, verdicts["decision"])
                odds[trials[rows]] = np.where(heard, RATIO.real(verdicts["odds_q8"]), -np.inf)

    batches = corpus.trial_test // TESTS_AT_ONCE
    in_parallel(verify, grouped(np.argsort(batches, kind="stable"), batches), progress, "Decisions")
    by_rate, operating = error_rates(corpus, outcomes, rates), rates.index(rate)
    return Decisions(background, source, corpus, speakers, outcomes[operating], odds, by_rate[operating], by_rate)


def error_rates(corpus: Corpus, outcomes: NDArray[np.int8], rates: Sequence[float]) -> tuple[ErrorRates, ...]:
    """`outcomes` has a row of trials for each of the requested `rates`."""
    pairs, (accepts, rejects, too_little) = corpus.speaker_pairs(), _errors(corpus, outcomes)
    false_accepts = rate_intervals(accepts, _impostor_trials(corpus, outcomes[0]), pairs)
    false_rejects, lacking = (rate_intervals(each, corpus.trial_target, pairs) for each in (rejects, too_little))
    return tuple(ErrorRates(*each) for each in zip(rates, false_accepts, false_rejects, lacking, strict=True))


def _enrolled(background: Background, analysed: Analysed[Analysis], progress: Progress) -> tuple[Speaker | None, ...]:
    def enroll(clips: Sequence[Clip]) -> Speaker | TooLittleSpeech:
        try:
            return background.enroll(analysed.of(clips))
        except TooLittleSpeech as refusal:
            return refusal

    corpus = analysed.corpus
    results = in_parallel(enroll, corpus.enrolments, progress, "Enrolments")
    speakers = tuple(each if isinstance(each, Speaker) else None for each in results)
    if not any(speakers):
        raise TooLittleSpeech(f"`enroll` refuses every speaker, such as {corpus.speakers[0]!r}: {results[0]}")
    return speakers


def _errors(corpus: Corpus, outcomes: NDArray[np.int8]) -> tuple[Labels, Labels, Labels]:
    """Mark the false accepts, the false rejects, and those of the false rejects that lacked speech."""
    target, accepted = corpus.trial_target, outcomes == Decision.ACCEPT
    return accepted & ~target, ~accepted & target, ~accepted & target & (outcomes != Decision.REJECT)


def _impostor_trials(corpus: Corpus, outcomes: NDArray[np.int8]) -> Labels:
    """Nobody can pass for a speaker who has no model, so counting those trials would flatter the rate."""
    return ~corpus.trial_target & (outcomes != NOT_ENROLLED)

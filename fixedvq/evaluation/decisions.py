"""False accepts and false rejects of the verifier as shipped, by the calls that `enroll` and `verify` make."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property, partial
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from fixedvq.corpus import Corpus
from fixedvq.design.formats import RATIO
from fixedvq.errors import TooLittleSpeech
from fixedvq.evaluation.experiment import Analysed, Scorer, run_trials
from fixedvq.evaluation.intervals import Floats, Interval, Labels, rate_intervals
from fixedvq.frontend import Analysis
from fixedvq.kernels.verifier.decision import ACCEPT, JUDGED, REJECT, TOO_LITTLE_SPEECH
from fixedvq.progress import SILENT, Progress, in_parallel
from fixedvq.verifier.decision import DEFAULT_RATE, Decision
from fixedvq.verifier.models import Background, Speaker
from fixedvq.verifier.verdicts import Verifier

# `--background`; the design's shipped one; one trained on the corpus's background rows; or one for each half of the
# trial speakers, trained on those rows and the other half.
Source = Literal["given", "shipped", "trained", "cross-validated"]
System = tuple[Callable[[Sequence[Any]], Any], Scorer]  # how to enrol, and how to get the odds of some tests

BATCH_FRAMES = 32_000  # of test audio at once; a call for each speaker costs more than scoring a few tests

# A trial's outcome is a Decision's value, or one of these.
NOT_ENROLLED = -1  # `enroll` refused its speaker
NOT_RUN = -2  # its two speakers are in different folds
OUTCOME_NAMES = {each.value: each.name.lower() for each in Decision} | {NOT_ENROLLED: "not_enrolled", NOT_RUN: ""}


@dataclass(frozen=True, eq=False)
class Fold:
    """A background, and the trial speakers whose trials among themselves it decides."""

    background: Background
    speakers: Collection[str]
    trained: Background | None = None  # the background as it was trained, if its words have been shortened since

    @property
    def unshortened(self) -> Background:
        return self.trained or self.background


@dataclass(frozen=True, eq=False)
class OperatingPoint:
    """Whose decisions to measure, and at which requested false-accept rate."""

    folds: Sequence[Fold]
    source: Source
    rate: float = DEFAULT_RATE

    @staticmethod
    def of(background: Background, corpus: Corpus, source: Source, rate: float = DEFAULT_RATE) -> OperatingPoint:
        return OperatingPoint([Fold(background, corpus.trial_speakers)], source, rate)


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

    source: Source
    corpus: Corpus
    outcomes: NDArray[np.int8]  # of each trial, at the operating threshold
    margins: Floats  # nats by which the odds pass that threshold; minus infinity where none would accept
    operating: ErrorRates
    by_rate: tuple[ErrorRates, ...]  # for each rate that the background was calibrated for
    in_float: ErrorRates | None = None  # the float twin, at the operating threshold

    @property
    def refused(self) -> set[int]:
        """The numbers of the speakers whom `enroll` refused."""
        return set(np.unique(self.corpus.trial_model[self.outcomes == NOT_ENROLLED]).tolist())

    @property
    def counted(self) -> Labels:
        """The trials that the rates are of."""
        return _counted(self.corpus, self.outcomes)

    @cached_property
    def by_speaker(self) -> tuple[SpeakerErrors, ...]:
        corpus, counted, refused = self.corpus, self.counted, self.refused
        accepts, rejects, too_little = _errors(corpus, self.outcomes)
        columns = (counted & corpus.trial_target, rejects, too_little, counted & ~corpus.trial_target, accepts)
        counts = (np.bincount(corpus.trial_model[each], minlength=len(corpus.speakers)).tolist() for each in columns)
        enrolled = (number not in refused for number in range(len(corpus.speakers)))
        return tuple(SpeakerErrors(*row) for row in zip(corpus.speakers, enrolled, *counts, strict=True))

    def summary(self) -> dict[str, Any]:
        return self.operating.summary() | {
            "background": self.source,
            "float": self.in_float and self.in_float.summary(),
            "by_rate": [each.summary() for each in self.by_rate],
            "by_speaker": [asdict(each) for each in self.by_speaker],
        }


def decide(point: OperatingPoint, analysed: Analysed[Analysis], progress: Progress = SILENT) -> Decisions:
    """Enrol every speaker and verify every trial. Raises TooLittleSpeech if `enroll` refuses everyone."""
    calibrated = set.intersection(*(set(each.background.decider.rates) for each in point.folds))
    corpus, rates = analysed.corpus, sorted({point.rate, *calibrated})
    outcomes, margins, refusal = _run(point, _in_integers, analysed, rates, progress)
    if (outcomes[0] < 0).all():
        raise TooLittleSpeech(f"`enroll` refuses every speaker, such as {refusal}")
    by_rate, operating = _error_rates(corpus, outcomes, rates), rates.index(point.rate)
    return Decisions(point.source, corpus, outcomes[operating], margins, by_rate[operating], by_rate)


def decide_in_float(point: OperatingPoint, analysed: Analysed[Any], progress: Progress = SILENT) -> ErrorRates:
    """The same tables and thresholds with exact arithmetic. `analysed` is by the float front end."""
    point = replace(point, folds=[Fold(each.unshortened, each.speakers) for each in point.folds])
    outcomes, _, _ = _run(point, _in_float, analysed, [point.rate], progress)
    return _error_rates(analysed.corpus, outcomes, [point.rate])[0]


def _in_integers(background: Background, rate: float) -> System:
    def odds(verifier: Verifier, speaker: Speaker) -> Floats:
        verdicts = verifier.verdicts(speaker, rate)
        return np.where(np.isin(verdicts["reason"], JUDGED), RATIO.real(verdicts["odds_q8"]), -np.inf)

    return background.enroll, lambda tests: partial(odds, Verifier.of_recordings(background, tests))


def _in_float(background: Background, rate: float) -> System:
    from fixedvq.evaluation.quantisation import dequantised_background
    from fixedvq.reference import decision

    twin = dequantised_background(background)
    return twin.enroll, lambda tests: partial(
        decision.Verifier(twin, tests).odds, threshold=background.threshold_q8(rate) / 256
    )


def _run(
    point: OperatingPoint,
    system: Callable[[Background, float], System],
    analysed: Analysed[Any],
    rates: Sequence[float],
    progress: Progress,
) -> tuple[NDArray[np.int8], Floats, str]:
    """The outcomes, rates x trials; the margins at the operating point; and a refusal to enrol, if there was one.

    Where a test holds several attempts, the evidence that they carry is that of the operating point.
    """
    corpus, refusal = analysed.corpus, ""
    outcomes = np.full((len(rates), len(corpus.trial_test)), NOT_RUN, np.int8)
    margins = np.full(len(corpus.trial_test), -np.inf)
    for fold in point.folds:
        (enroll, scorer), part = (
            system(fold.background, point.rate),
            replace(analysed, corpus=corpus.restrict(fold.speakers)),
        )
        models = in_parallel(partial(_enrolled, enroll, part), range(len(part.corpus.speakers)), progress, "Enrolments")
        refusal = next((each for each in models if isinstance(each, str)), refusal)
        speakers = [None if isinstance(each, str) else each for each in models]
        odds = run_trials(scorer, speakers, part, BATCH_FRAMES, progress, "Decisions")
        thresholds = RATIO.real(np.array([fold.background.threshold_q8(each) for each in rates]))
        own = np.where(odds > thresholds[:, None], np.int8(ACCEPT), np.int8(REJECT))
        if (plan := fold.background.plan).most_looks > 1:  # a near miss is undecided
            own[(own == REJECT) & (odds > thresholds[:, None] - RATIO.real(plan.doubt_q8))] = TOO_LITTLE_SPEECH
        own[:, np.isinf(odds)] = TOO_LITTLE_SPEECH
        own[:, np.array([each is None for each in speakers])[part.corpus.trial_model]] = NOT_ENROLLED
        trials = np.isin(corpus.trial_speakers, list(fold.speakers))[corpus.speaker_pairs()].all(axis=0)
        outcomes[:, trials], margins[trials] = own, odds - thresholds[rates.index(point.rate)]
    return outcomes, margins, refusal


def _enrolled(enroll: Callable[[Sequence[Any]], Any], analysed: Analysed[Any], number: int) -> Any:
    """A speaker's model, or the refusal as text."""
    try:
        return enroll(analysed.of(analysed.corpus.enrolments[number]))
    except TooLittleSpeech as refusal:
        return f"{analysed.corpus.speakers[number]!r}: {refusal}"


def _error_rates(corpus: Corpus, outcomes: NDArray[np.int8], rates: Sequence[float]) -> tuple[ErrorRates, ...]:
    pairs, counted, target = corpus.speaker_pairs(), _counted(corpus, outcomes[0]), corpus.trial_target
    accepts, rejects, too_little = _errors(corpus, outcomes)
    false_accepts = rate_intervals(accepts, counted & ~target, pairs)
    false_rejects, lacking = (rate_intervals(each, counted & target, pairs) for each in (rejects, too_little))
    return tuple(ErrorRates(*each) for each in zip(rates, false_accepts, false_rejects, lacking, strict=True))


def _errors(corpus: Corpus, outcomes: NDArray[np.int8]) -> tuple[Labels, Labels, Labels]:
    """Mark the false accepts, the false rejects, and those of the false rejects that lacked speech."""
    target, accepted = corpus.trial_target, outcomes == ACCEPT
    rejected = target & ~accepted & (outcomes != NOT_RUN)
    return accepted & ~target, rejected, rejected & (outcomes != REJECT)


def _counted(corpus: Corpus, outcomes: NDArray[np.int8]) -> Labels:
    """Nobody can pass for a speaker who has no model, so counting those impostors would flatter the rate."""
    return (outcomes != NOT_RUN) & (corpus.trial_target | (outcomes != NOT_ENROLLED))

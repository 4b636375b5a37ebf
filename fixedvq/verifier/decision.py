"""What `train` learns for the decision, and the verdicts that it gives."""

from __future__ import annotations

import math
from dataclasses import astuple, dataclass
from enum import Enum
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from fixedvq.compiler.language import place_of
from fixedvq.design import Design
from fixedvq.design.bounds import WORD
from fixedvq.design.formats import RATIO, Q, level_steps
from fixedvq.errors import InputError
from fixedvq.kernels.network.embedding import EmbeddingPlan
from fixedvq.kernels.verifier import decision, stored
from fixedvq.kernels.verifier.attempts import AttemptPlan
from fixedvq.kernels.verifier.summary import SummaryPlan

DEFAULT_RATE = 0.01
MILLION = 1_000_000
WEIGHT = Q(16, decision.WEIGHT_FRACTION)
FIRST_INPUTS = place_of(decision.OwnerInputs, "whole_length")
FORMAT = 3  # of a new background's file, and of its speakers' bytes on a device

# These hold for free speech. A pass-phrase is too short to have a level, and its one look is all or nothing.
LOUD_DB = 14.0  # under the peak level; weaker frames are mostly noise, a codec's doing, or someone else
LEARNT_DB = 10.0  # an enrolment hears only syllables that come this near the peak
HEARD_DB = 14.0  # a verifier allows more, since a stranger who is a little further off must still end a verdict
MOST_LOOKS, DOUBT_NATS, BONUS_NATS = 3, 2.0, 1.0
# What a decision of format 2 needs to keep its rate through a codec, with and without `silence.floor_db`.
FLOORED_MARGIN_NATS, MARGIN_NATS = 1.25, 1.75


class Decision(Enum):
    """Only ACCEPT is true. It is not a number; its `value` is the C library's code, which is never 0."""

    ACCEPT = decision.ACCEPT
    REJECT = decision.REJECT
    TOO_LITTLE_SPEECH = decision.TOO_LITTLE_SPEECH

    def __bool__(self) -> bool:
        return self is Decision.ACCEPT

    @property
    def exit_status(self) -> int:
        """As `verify` and `identify` end: 0, 1, or 3 where more speech is needed."""
        return {Decision.ACCEPT: 0, Decision.REJECT: 1}.get(self, 3)


# By the C library's codes. It has one more, for a missing model, which Python refuses before it listens.
REASONS = {
    decision.NO_REASON: None,
    decision.OTHER_VOICE: "other_voice",
    decision.TOO_SHORT: "too_short",
    decision.NOT_SPEECH: "not_speech",
    decision.MUST_ENROLL_AGAIN: "enroll_again",
    decision.UNDECIDED: "undecided",
}


@dataclass(frozen=True)
class Verdict:
    """The fields of the C library's fvq_verdict. It is true only if it is an accept."""

    decision: Decision
    score_q8: int
    frames: int
    total_q8: int
    reason: int
    odds_q8: int

    @staticmethod
    def of(words: NDArray[np.integer] | list[int] | tuple[int, ...]) -> Verdict:
        return Verdict(Decision(words[0]), *map(int, words[1:]))

    def __bool__(self) -> bool:
        return bool(self.decision)

    @property
    def words(self) -> NDArray[np.int32]:
        return np.array([self.decision.value, *astuple(self)[1:]], np.int32)

    @property
    def score(self) -> float | None:
        """Nats a frame, or None without a frame of speech."""
        return float(RATIO.real(self.total_q8)) / self.frames if self.frames else None


@dataclass(frozen=True, eq=False)
class Network:
    """Q6.9 weights, each row starting with its bias."""

    hidden: NDArray[np.int16]  # rectifiers x (1 + inputs)
    output: NDArray[np.int16]  # 1 + inputs + rectifiers

    def __post_init__(self) -> None:
        largest = max(np.abs(row, dtype=np.int64).sum() for row in (*self.hidden, self.output))
        if largest * decision.MOST_VALUE + (1 << decision.WEIGHT_FRACTION) >= WORD:
            raise InputError("its decision's weights could overflow 32 bits")

    @staticmethod
    def of_words(words: NDArray[np.int16], inputs: int, units: int) -> Network:
        if len(words) != (units + 1) * (inputs + 1) + units:
            raise InputError(f"{len(words)} weights are not a network of this release's decision")
        return Network(words[: units * (inputs + 1)].reshape(units, -1), words[units * (inputs + 1) :])

    @staticmethod
    def blank(inputs: int, units: int) -> Network:
        return Network(np.zeros((units, 1 + inputs), np.int16), np.zeros(1 + inputs + units, np.int16))

    @property
    def words(self) -> NDArray[np.int16]:
        return np.concatenate([self.hidden.ravel(), self.output])


@dataclass(frozen=True, eq=False)
class Decider:
    """The learnt tables of kernels/verifier/decision.py."""

    speech: Network
    owner: Network
    rates: tuple[float, ...]  # of false accepts, as ascending fractions
    thresholds_q8: tuple[int, ...]  # of the odds, for each rate
    recipe: str = ""  # the digest of the one that it was fitted by
    format: int = FORMAT  # one of format 2 was fitted to every frame, and goes on hearing them all

    def __post_init__(self) -> None:
        if not self.rates or len(self.rates) != len(self.thresholds_q8):
            raise InputError("thresholds need a value for each of one or more rates")
        if not (np.diff([0, *np.rint(np.multiply(self.rates, MILLION)), MILLION]) > 0).all():
            raise InputError("the thresholds' rates must ascend between 0 and 1")

    @staticmethod
    def blank(inputs: int = FIRST_INPUTS) -> Decider:
        """It takes every sound for speech, and accepts no one."""
        return Decider(
            speech=Network.blank(decision.SPEECH_INPUTS, decision.SPEECH_UNITS),
            owner=Network.blank(inputs, decision.OWNER_UNITS),
            rates=(0.001, 0.1),
            thresholds_q8=(0, 0),
        )

    def plan(self, design: Design, retired: bool = False) -> decision.DecisionPlan:
        is_free = not design.takes
        margins = [level_steps(each) * (is_free and self.format > 2) for each in (LOUD_DB, LEARNT_DB, HEARD_DB)]
        return decision.DecisionPlan(
            attempts=AttemptPlan.of(design),
            summary=SummaryPlan.of(design),
            embedding=EmbeddingPlan.of(design),
            retired=int(retired),
            layout_signature=stored.SIGNATURE_3 if self.format > 2 else stored.SIGNATURE_2,
            loud_margin=margins[0],
            learnt_margin=margins[1],
            faint_margin=margins[2],
            most_looks=MOST_LOOKS if is_free else 1,
            doubt_q8=int(RATIO.quantise(DOUBT_NATS)),
            bonus_q8=int(RATIO.quantise(BONUS_NATS)),
            owner_input_count=self.owner.hidden.shape[1] - 1,
            rate_count=len(self.rates),
            speech_network=self.speech.words,
            owner_network=self.owner.words,
            thresholds=self.table(self.margin_q8(design)),
        )

    def margin_q8(self, design: Design) -> int:
        """What is added to the thresholds that were stored."""
        nats = FLOORED_MARGIN_NATS if design.silence.floor_db else MARGIN_NATS
        return int(RATIO.quantise(nats)) if self.format == 2 and not design.takes else 0

    def table(self, margin_q8: int = 0) -> NDArray[np.int32]:
        """Pairs of a rate in parts per million and its threshold."""
        pairs = np.column_stack([np.rint(np.multiply(self.rates, MILLION)), np.add(self.thresholds_q8, margin_q8)])
        return pairs.astype(np.int32).ravel()

    def check_rate(self, rate: float) -> None:
        if not isinstance(rate, int | float | np.floating) or not self.rates[0] <= rate <= self.rates[-1]:
            raise InputError(
                f"a false-accept rate of {rate!r:.40} is outside what this model was calibrated for; "
                f"give a fraction from {self.rates[0]:g} to {self.rates[-1]:g} (0.01 is 1%)"
            )

    def extrapolated_q8(self, rate: float) -> int:
        """The threshold for a rate under the table's, at the table's mean slope in the log of the rate."""
        span = math.log(self.rates[-1] / self.rates[0])
        # Log-odds rise by at least a nat as the rate falls by e.
        slope = max((self.thresholds_q8[0] - self.thresholds_q8[-1]) / span if span else 0, 256)
        return self.thresholds_q8[0] + math.ceil(slope * math.log(self.rates[0] / rate))


def owner_input_count(design: Design, format: int = FORMAT) -> int:
    return FIRST_INPUTS if design.takes or format < 3 else decision.OWNER_INPUTS - (not design.has_network)


@lru_cache
def blank_plan(design: Design) -> decision.DecisionPlan:
    return Decider.blank(owner_input_count(design)).plan(design)

"""Q formats, with one explicit cast, and the formats of the signals that pass between stages."""

from __future__ import annotations

from dataclasses import dataclass
from enum import StrEnum
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fixedvq.errors import InputError

if TYPE_CHECKING:
    from fxpmath import Fxp

MOST_BITS = 53  # values pass through float64, which holds no more


class Rounding(StrEnum):
    FLOOR = "floor"  # drop the low bits, as >> does
    NEAREST = "nearest"  # add half, then drop them: ties go up


class Overflow(StrEnum):
    SATURATE = "saturate"
    WRAP = "wrap"


@dataclass(frozen=True)
class Q:
    """A word of `bits` bits, sign included, of which `fraction` lie below the binary point."""

    bits: int
    fraction: int
    signed: bool = True

    def __post_init__(self) -> None:
        whole = all(isinstance(each, int | np.integer) for each in (self.bits, self.fraction))
        if not whole or not 1 <= self.bits <= MOST_BITS or abs(self.fraction) > 2 * MOST_BITS:
            cure = f"give 1 to {MOST_BITS} bits, and a fraction within ±{2 * MOST_BITS}"
            raise InputError(f"Q({self.bits!r}, {self.fraction!r}) is not a format; {cure}")

    def __str__(self) -> str:
        return f"{'' if self.signed else 'U'}Q{self.bits - self.fraction - self.signed}.{self.fraction}"

    @property
    def lowest(self) -> int:
        return -(1 << self.bits - 1) if self.signed else 0

    @property
    def highest(self) -> int:
        return (1 << self.bits - self.signed) - 1

    def quantise(
        self, values: ArrayLike | Fxp, rounding: Rounding = Rounding.NEAREST, overflow: Overflow = Overflow.SATURATE
    ) -> NDArray[np.int64]:
        """The integers that stand for real `values`."""
        if rounding not in tuple(Rounding) or overflow not in tuple(Overflow):
            raise InputError(f"{rounding!r} with {overflow!r} is not a cast; use floor or nearest, saturate or wrap")
        scaled = real_values(values) * 2.0**self.fraction
        if not np.isfinite(scaled).all():
            raise InputError(f"NaN or infinity has no value in {self}; remove it first")
        whole = np.floor(scaled)
        whole += (rounding == Rounding.NEAREST) & (scaled - whole >= 0.5)
        if overflow == Overflow.WRAP:
            return ((whole % 2.0**self.bits).astype(np.int64) - self.lowest) % (1 << self.bits) + self.lowest
        return np.minimum(np.maximum(whole, self.lowest), self.highest).astype(np.int64)

    def real(self, integers: ArrayLike) -> NDArray[np.float64]:
        return np.asarray(integers, np.float64) * 2.0**-self.fraction

    def fxp(self, integers: ArrayLike) -> Fxp:
        from fxpmath import Fxp

        words = np.asarray(integers)
        if words.dtype.kind not in "iu" or not words.size or words.min() < self.lowest or words.max() > self.highest:
            raise InputError(f"an Fxp in {self} needs one or more integers that fit it; `quantise` real values first")
        return Fxp(words.astype(np.int64), self.signed, self.bits, self.fraction, raw=True)


def real_values(values: Any) -> NDArray[np.float64]:
    """An array or an `Fxp` as float64."""
    try:
        array = np.asarray(values.astype(float) if hasattr(values, "n_frac") else values)
        return array.astype(np.float64, casting="same_kind", copy=False)
    except (TypeError, ValueError):
        raise InputError("values: they are not an array of real numbers; give floats, integers or an Fxp") from None


# These containers are the same in every design. A shorter word length leaves their low bits zero.
LOG_MEL = Q(16, 10, signed=False)  # log2 of a filter's power over the floor
CEPSTRUM = Q(16, 8)  # nats
FEATURE = Q(8, 5)  # standard deviations of the background
MEAN = Q(12, 9)
PRECISION = Q(8, 3, signed=False)  # 1 / variance
COST = Q(32, 14)  # minus a log-likelihood, in nats
RATIO = Q(16, 8)  # a log-likelihood ratio, in nats


def level_steps(decibels: float) -> int:
    """A ratio of powers as a difference of LOG_MEL values."""
    return round(decibels / 10 * np.log2(10) * 2**LOG_MEL.fraction)

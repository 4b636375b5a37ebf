"""Thresholds by false-accept rate and length of test."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fixedvq.errors import InputError
from fixedvq.kernels.decision import LENGTHS

DEFAULT_RATE = 0.01


@dataclass(frozen=True, eq=False)
class Thresholds:
    rates: tuple[float, ...]  # ascending fractions
    table_q8: NDArray[np.int16]  # rates x LENGTHS; a speaker's anchor is added

    def __post_init__(self) -> None:
        if not self.rates or self.table_q8.shape != (len(self.rates), len(LENGTHS)):
            raise InputError(f"thresholds need {len(LENGTHS)} values for each of one or more rates")
        if not (np.diff([0, *self.rates, 1]) > 0).all():
            raise InputError("the thresholds' rates must ascend between 0 and 1")

    def at(self, rate: float = DEFAULT_RATE) -> NDArray[np.int16]:
        """One threshold for each length, interpolated in the log of the rate."""
        if not isinstance(rate, int | float | np.floating) or not self.rates[0] <= rate <= self.rates[-1]:
            raise InputError(
                f"a false-accept rate of {rate!r:.40} is outside what this model was calibrated for; "
                f"give a fraction from {self.rates[0]:g} to {self.rates[-1]:g} (0.01 is 1%)"
            )
        return np.ceil([np.interp(np.log(rate), np.log(self.rates), each) for each in self.table_q8.T]).astype(np.int16)

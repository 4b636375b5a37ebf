"""How a column's values become features: the estimators' own rule, and that of the verifier's 8-bit kernels."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fixedvq.compiler.kinds import wrapped
from fixedvq.design.formats import FEATURE, Q
from fixedvq.errors import InputError
from fixedvq.estimators.arrays import LARGEST, Floats, Rows, largest, middles
from fixedvq.estimators.loops import extremes, moments, narrowed, scaled
from fixedvq.kernels.model.rows import SCALED_BITS, WHOLE_BITS, InputPlan

GAIN_BITS = 5  # significant bits of a column's gain, which leaves 26 for its inputs
UNIT = 2.0 ** (SCALED_BITS - WHOLE_BITS)  # as an input times its gain
MARGIN = 1.02  # so that a row at the full reach is still inside
HEADROOM = 1.25  # beyond the farthest training row
NARROW_FENCE = 10  # spreads from the centre, past which the 8-bit scaling takes a value for an outlier
LEAST_INPUT_STEPS = 512  # in a unit, where the fraction is ours to choose
INPUT = np.iinfo(np.int32)

Moments = Callable[[Rows, Floats, Floats], Floats]  # of rows, given their `middles`


def feature_format(bits: int) -> Q:
    return Q(bits, bits - WHOLE_BITS)


@dataclass(frozen=True, eq=False)
class Scaling:
    """A feature is (value - centre) / unit, for each column."""

    centre: Floats
    unit: Floats

    def apply(self, rows: Rows) -> Floats:
        return (rows - self.centre) / self.unit

    def undo(self, features: Floats) -> Floats:
        return features * self.unit + self.centre


class NarrowScaling(Scaling):
    """Onto the verifier's Q2.5 features, which span ±4 units."""

    @staticmethod
    def learn(rows: Rows, one_unit: bool, bounds: Floats | None = None) -> NarrowScaling:
        """Start from each column's `middles`, and widen its unit until all but outliers fit."""
        centre, spread = middles(rows, one_unit)
        bounds = extremes(rows) if bounds is None else bounds
        reach = np.maximum(centre - bounds[0], bounds[1] - centre)
        if np.count_nonzero(spread[reach > NARROW_FENCE * spread]):  # with no spread there is no fence
            gaps = np.abs(rows - centre)
            reach = gaps.max(axis=0, where=(gaps <= NARROW_FENCE * spread) | (spread == 0), initial=0)
        unit = np.maximum(spread, reach / FEATURE.real(FEATURE.highest))
        if one_unit:
            unit.fill(largest(unit))
        unit[unit <= 1 / LARGEST] = 1
        return NarrowScaling(centre, unit)

    def narrow(self, rows: Rows) -> NDArray[np.int8]:
        """The nearest Q2.5 features, saturated."""
        return narrowed(rows, self.centre, 2**FEATURE.fraction / self.unit)


@dataclass(frozen=True, eq=False)
class WideScaling(Scaling):
    """Onto features that span ±16 units. The device computes the same bits from integers, with one multiplication.

    For that, a column has a grid of about 2^26 steps. The centre lies on it, and the gain from it is a whole number.
    """

    input_fraction: int | None = None  # the training rows were integers with this many bits below the point

    @staticmethod
    def spanning(centre: Floats, reach: Floats, one_unit: bool, input_fraction: int | None = None) -> WideScaling:
        """The finest scaling whose features reach so far to each side. A column with no reach has a unit of 1."""
        reach = np.full_like(reach, largest(reach)) if one_unit else reach
        mantissa, exponent = np.frexp(2.0 ** (SCALED_BITS - 1) / np.where(reach > 1 / LARGEST, reach, 16))
        grid = np.ldexp(1.0, exponent - GAIN_BITS)
        unit = UNIT / (np.floor(mantissa * 2**GAIN_BITS) * grid)
        return WideScaling(np.rint(centre * grid) / grid, unit, input_fraction)

    @staticmethod
    def learn(
        rows: Rows, bounds: Floats, one_unit: bool, bits: int, reach: float, also: Floats | None, measure: Moments
    ) -> WideScaling:
        """Span `reach` standard deviations from the mean, every row but outliers, and every row of `also`.

        An outlier lies so far out that making room for it would leave the other rows within a step or two.
        `measure` gives the `moments` of all the rows; a caller may have another use for that pass.
        """
        centre, spread = middles(rows, one_unit)
        offset, square = measure(rows, centre, spread)
        fence = spread * 2 ** max(bits - 4, 4)
        if np.count_nonzero(spread[np.maximum(centre - bounds[0], bounds[1] - centre) > fence]):
            kept = np.where((np.abs(rows - centre) > fence) & (spread > 0), centre, rows)
            bounds, (offset, square) = extremes(kept), moments(kept, centre)
        centre, deviation = centre + offset, np.sqrt(np.abs(square - offset * offset))
        span = deviation * (MARGIN * reach * (len(rows) / max(len(rows) - 1, 1)) ** 0.5)
        for row in (*bounds, *([] if also is None else also)):
            span = np.maximum(span, HEADROOM * np.abs(row - centre))
        span[(bounds[0] == bounds[1]) & (span < 1e-9 * np.abs(centre))] = 0  # a constant column's means were rounded
        whole = not any(np.count_nonzero(np.rint(each) != each) for each in (bounds, rows))
        return WideScaling.spanning(centre, span, one_unit, 0 if whole and np.abs(bounds).max() <= INPUT.max else None)

    @cached_property
    def _grids(self) -> tuple[NDArray[np.int32], Floats]:
        """Each column's grid, as bits below the point, and its gain."""
        exponent = np.frexp(UNIT / self.unit * (1 + 2.0**-20))[1] - GAIN_BITS  # the division may fall just short
        return exponent, np.rint(np.ldexp(UNIT / self.unit, -exponent))

    def features(self, rows: Rows, bits: int) -> NDArray[np.signedinteger]:
        """The nearest features, saturated."""
        exponent, gain = self._grids
        grid = np.ldexp(1.0, exponent)
        return scaled(rows, grid, self.centre * grid, gain * 2.0 ** (bits - SCALED_BITS), bits)

    def beyond(self, rows: Rows, bits: int) -> NDArray[np.bool_]:
        """Which values saturate."""
        exponent, gain = self._grids
        steps = np.floor(np.ldexp(np.asarray(rows, np.float64), exponent) + 0.5) - np.ldexp(self.centre, exponent)
        features = np.floor(steps * gain * 2.0 ** (bits - SCALED_BITS) + 0.5)
        return (features < -(2 ** (bits - 1))) | (features >= 2 ** (bits - 1))

    def fractions(self, given: ArrayLike | None = None) -> NDArray[np.int64]:
        """The bits below the point in each of the device's inputs: those given, those of the training rows, or the most
        that are of use and fit."""
        given = self.input_fraction if given is None else given
        if given is None:
            room = 31 - np.frexp(np.abs(self.centre) + 2 ** (WHOLE_BITS - 1) * self.unit)[1]
            if (coarse := np.flatnonzero(np.ldexp(self.unit, room) < LEAST_INPUT_STEPS)).size:
                cure = "subtract an offset from it, or give an input_fraction"
                raise InputError(f"column {coarse[0]} varies too little beside its size for 32-bit inputs; {cure}")
            return np.minimum(self._grids[0], room).astype(np.int64)
        bits = np.asarray(given)
        if bits.dtype.kind not in "iu" or bits.shape not in ((), self.unit.shape) or np.abs(bits).max() > 512:
            raise InputError(f"input_fraction: give one number of bits, or one for each of {len(self.unit)} columns")
        if (too_fine := np.flatnonzero(np.abs(np.ldexp(self.centre, bits)) + np.ldexp(self.unit, bits) > 2.0**32)).size:
            raise InputError(f"input_fraction: column {too_fine[0]} would not fit 32 bits; give it fewer")
        return np.broadcast_to(bits, self.unit.shape).astype(np.int64)

    @staticmethod
    def integers(rows: Rows, fractions: NDArray[np.int64]) -> NDArray[np.int32]:
        """The device's inputs, saturated. Ties go up."""
        return (
            np.floor(np.ldexp(np.asarray(rows, np.float64), fractions) + 0.5)
            .clip(INPUT.min, INPUT.max)
            .astype(np.int32)
        )

    def input_plan(self, bits: int, fractions: NDArray[np.int64]) -> InputPlan:
        """The device's form of `features`, for inputs with these fractions."""
        shift, unused = SCALED_BITS - bits, []
        tables: list[list[int]] = []
        for centre, fraction, exponent, gain in zip(self.centre, fractions.tolist(), *self._grids, strict=True):
            unused.append(min(max(fraction - int(exponent), 0), 31))
            offset = (1 << shift - 1) - int(np.ldexp(centre, exponent)) * int(gain)
            gain, top = int(gain) << max(int(exponent) - fraction, 0), 1 << SCALED_BITS - 1
            low, high = max(-((top + offset) // gain), INPUT.min), min((top - 1 - offset) // gain, INPUT.max)
            if low > high:
                raise InputError(f"column {len(tables)} has no 32-bit input in its range; give another input_fraction")
            tables.append([low, high, wrapped(gain, "i32"), wrapped(offset, "i32")])
        unused_bits = np.array(unused if any(unused) else [], np.int32)
        return InputPlan(len(tables), shift, 2 ** (bits - 1) - 1, any(unused), unused_bits, np.array(tables, np.int32))

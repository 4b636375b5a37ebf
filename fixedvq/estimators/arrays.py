"""Users' arrays: checking them, and scaling them onto the 8-bit features."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fixedvq.design.formats import FEATURE, real_values
from fixedvq.design.sections import MAX_TRAINING_FRAMES
from fixedvq.errors import InputError
from fixedvq.estimators.loops import Floats, Rows, extremes, narrowed

LARGEST = 1e100  # so that squares, and their reciprocals, stay finite
# Where to sample the rows: golden-ratio steps, because an even stride could meet the same class of row every time.
SAMPLE = np.arange(512) * (5**0.5 - 1) / 2 % 1
DECILE = 1.2816  # standard deviations from a Gaussian's centre to its last decile
FENCE = 10  # spreads from the centre, past which a value is an outlier
FULL_SCALE = FEATURE.highest / 2**FEATURE.fraction


def checked_rows(given: Any, most_columns: int) -> tuple[Rows, Floats]:
    """An array, nested lists, a data frame or an `Fxp` as rows of finite floats, and their `extremes`.

    The rows may be the input itself.
    """
    try:
        array = real_values(given) if _is_fxp(given) and np.isrealobj(given.val) else np.asarray(given)
    except ValueError:
        raise InputError("X: its rows differ in length; give every row the same number of values") from None
    if array.dtype.kind not in "biuf" or (array is not given and np.ma.is_masked(given)):
        raise InputError(f"X: this {type(given).__name__} holds more than real numbers; give a dense array of them")
    if array.ndim != 2 or not array.size:
        raise InputError(f"X: its shape is {array.shape}; give rows x columns, with X.reshape(-1, 1) for one column")
    if len(array) > MAX_TRAINING_FRAMES or array.shape[1] > most_columns:
        limit = f"{MAX_TRAINING_FRAMES:,} rows of {most_columns:,} columns"
        raise InputError(f"X: its shape {array.shape} is over the limit of {limit}; give a part of it")
    rows: Rows = np.ascontiguousarray(array, np.float32 if array.dtype == np.float32 else np.float64)
    if not _largest(np.abs(bounds := extremes(rows))) <= LARGEST:
        raise InputError(f"X: it holds NaN, infinity or a value beyond {LARGEST:g}; remove or replace those rows")
    return rows, bounds


def _largest(values: Floats) -> float:
    """Or NaN, if there is one. On a few values, `max` takes several times as long."""
    return values.item(values.argmax())


def is_feature_format(given: Any) -> bool:
    return _is_fxp(given) and (given.signed, given.n_word, given.n_frac) == (True, FEATURE.bits, FEATURE.fraction)


def _is_fxp(given: Any) -> bool:
    return hasattr(given, "n_frac")


@dataclass(frozen=True, eq=False)
class Scaling:
    """A feature is (value - centre) / unit, for each column."""

    centre: Floats
    unit: Floats
    fits_all: bool = False  # it was learnt from the rows in hand, and none is an outlier
    spans_zero: bool = False  # zero lies between each column's deciles

    @staticmethod
    def learn(rows: Rows, one_unit: bool, bounds: Floats | None = None) -> Scaling:
        """Measure each column between its first and last deciles, then widen its unit until all but outliers fit.

        `one_unit` gives every column the widest one's, which keeps distances in proportion. `bounds` are the rows'
        `extremes`, if they are at hand.
        """
        sample = rows.take((SAMPLE * len(rows)).astype(np.intp), axis=0) if len(rows) > len(SAMPLE) else rows
        (columns := sample.T.copy()).sort()
        tenth = len(sample) // 10
        low, high = columns[:, tenth].astype(np.float64), columns[:, -1 - tenth].astype(np.float64)
        centre, spread = (low + high) / 2, (high - low) / (2 * DECILE)
        if one_unit:
            spread.fill(_largest(spread))
        bounds = extremes(rows) if bounds is None else bounds
        reach = np.maximum(centre - bounds[0], bounds[1] - centre)
        if not (fits_all := not np.count_nonzero(spread[reach > FENCE * spread])):  # with no spread there is no fence
            gaps = np.abs(rows - centre)
            reach = gaps.max(axis=0, where=(gaps <= FENCE * spread) | (spread == 0), initial=0)
        unit = np.maximum(spread, reach / FULL_SCALE)
        if one_unit:
            unit.fill(_largest(unit))
        unit[unit <= 1 / LARGEST] = 1
        return Scaling(centre, unit, fits_all, _largest(low) <= 0 and _largest(-high) <= 0)

    def apply(self, rows: Rows) -> Floats:
        return (rows - self.centre) / self.unit

    def undo(self, scaled: Floats) -> Floats:
        return scaled * self.unit + self.centre

    def narrow(self, rows: Rows) -> NDArray[np.int8]:
        """The nearest Q2.5 features, saturated."""
        return narrowed(rows, self.centre, 2**FEATURE.fraction / self.unit)

    def outliers(self, rows: Rows) -> NDArray[np.intp]:
        """The numbers of the rows that reach past the features' range."""
        if self.fits_all or (np.abs(extremes(rows) - self.centre) <= 4 * self.unit).all():
            return np.empty(0, np.intp)
        return np.flatnonzero((np.abs(self.apply(rows)) > 4).any(axis=1))

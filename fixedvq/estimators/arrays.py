"""Users' arrays: checking them, and measuring their columns."""

from __future__ import annotations

from typing import Any

import numpy as np

from fixedvq.design.formats import FEATURE, real_values
from fixedvq.design.sections import MAX_TRAINING_FRAMES
from fixedvq.errors import InputError
from fixedvq.estimators.loops import Floats, Rows, extremes

LARGEST = 1e100  # so that squares, and their reciprocals, stay finite
# Where to sample the rows: golden-ratio steps, because an even stride could meet the same class of row every time.
SAMPLE = np.arange(512) * (5**0.5 - 1) / 2 % 1
DECILE = 1.2816  # standard deviations from a Gaussian's centre to its last decile


def checked_rows(given: Any, most_columns: int) -> tuple[Rows, Floats]:
    """An array, nested lists, a data frame or an `Fxp` as rows of finite floats, and their `extremes`.

    The rows may be the input itself.
    """
    try:
        array = real_values(given) if is_fxp(given) and np.isrealobj(given.val) else np.asarray(given)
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
    if not largest(np.abs(bounds := extremes(rows))) <= LARGEST:
        raise InputError(f"X: it holds NaN, infinity or a value beyond {LARGEST:g}; remove or replace those rows")
    return rows, bounds


def largest(values: Floats) -> float:
    """Or NaN, if there is one. On a few values, `max` takes several times as long."""
    return values.item(values.argmax())


def is_feature_format(given: Any) -> bool:
    return is_fxp(given) and (given.signed, given.n_word, given.n_frac) == (True, FEATURE.bits, FEATURE.fraction)


def is_fxp(given: Any) -> bool:
    return hasattr(given, "n_frac")


def sample_of(rows: Rows) -> Rows:
    return rows.take((SAMPLE * len(rows)).astype(np.intp), axis=0) if len(rows) > len(SAMPLE) else rows


def middles(rows: Rows, one_unit: bool) -> tuple[Floats, Floats]:
    """Each column's centre, midway between its first and last deciles, and the σ of a Gaussian with those deciles.

    `one_unit` gives every column the widest one's σ.
    """
    (columns := sample_of(rows).T.copy()).sort()
    tenth = columns.shape[1] // 10
    low, high = columns[:, tenth].astype(np.float64), columns[:, -1 - tenth].astype(np.float64)
    spread = (high - low) / (2 * DECILE)
    if one_unit:
        spread.fill(largest(spread))
    return (low + high) / 2, spread


def checked_numbers(name: str, given: Any, *shapes: tuple[int, ...]) -> Floats:
    """A read-only copy of a model's parameters, which have one of `shapes` if any is given."""
    try:
        array = np.array(real_values(given))
    except InputError:
        raise InputError(f"{name}: it is not an array of real numbers; give one") from None
    if shapes and array.shape not in shapes:
        raise InputError(f"{name}: its shape is {array.shape}; give {' or '.join(map(str, shapes))}")
    if not (np.abs(array) <= LARGEST**2).all():
        raise InputError(f"{name}: it holds NaN or infinity; fit the model again, on finite rows")
    array.flags.writeable = False
    return array

"""The settings that change only how exactly a design computes: word lengths, table sizes, rounding and overflow."""

from __future__ import annotations

from contextlib import suppress
from typing import Any

from pydantic.fields import FieldInfo

from fixedvq.design.design import Design
from fixedvq.design.formats import Overflow, Rounding
from fixedvq.design.sections import Steps
from fixedvq.errors import InputError

_FIELDS: dict[str, FieldInfo] = {
    f"{section}.{name}": field for section, table in Design() for name, field in type(table).model_fields.items()
}
_BEST_MODES: dict[Any, str] = {Rounding: Rounding.NEAREST.value, Overflow: Overflow.SATURATE.value}

STEPS = {key: each for key, field in _FIELDS.items() for each in field.metadata if isinstance(each, Steps)}
WORD_LENGTHS = tuple(key for key, steps in STEPS.items() if steps.word_length)
MODES = {key: _BEST_MODES[field.annotation] for key, field in _FIELDS.items() if field.annotation in _BEST_MODES}
ARITHMETIC = (*WORD_LENGTHS, *MODES)


def most_exact(design: Design) -> Design:
    """The design with the best of each mode, and with every word as long as its range and 32-bit products allow.

    Words that share a product first reach their defaults, so that none grows at another's cost.
    """
    own, defaults = design.settings(), {key: _FIELDS[key].default for key in WORD_LENGTHS}
    design = design.with_settings(MODES | {key: bits and min(bits, own[key]) for key, bits in defaults.items()})
    most = {key: next(each.le for each in _FIELDS[key].metadata if hasattr(each, "le")) for key in WORD_LENGTHS}
    for limits in (defaults, most):
        for key, limit in limits.items():
            with suppress(InputError):
                while (bits := design.settings()[key]) and bits < limit:  # an unset length is the most that fits
                    design = design.with_settings({key: bits + 1})
    return design

"""The error budget: what each word length, table size and rounding mode alone does to the frames' ratios.

A float-trained model scores a sample of the tests in the design's most exact form, and then with one setting at a time
put back. The difference is that setting's own error. Its power adds to that of the floor, which is the error of the
most exact form against float.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np

from fixedvq.audio.framing import Pcm
from fixedvq.design import Design
from fixedvq.design.arithmetic import ARITHMETIC, MODES, most_exact
from fixedvq.design.formats import RATIO
from fixedvq.errors import InputError
from fixedvq.evaluation.intervals import Floats
from fixedvq.verifier.frontend import Analysis, analyse

if TYPE_CHECKING:
    from fixedvq.reference.mixture import Model
    from fixedvq.reference.scorer import Scorer


@dataclass(frozen=True)
class BudgetEntry:
    """Signal-to-noise ratios are those of the frames' ratios."""

    field: str
    value: int | str | None
    snr_db: float  # against float, with only this setting short
    own_snr_db: float | None  # without the floor; None if the setting adds no error
    next_value: int | str | None  # one bit more, or the better mode; None if the design allows neither
    gain_db: float | None  # in snr_db, with next_value

    def __str__(self) -> str:
        return f"{self.field} = {self.value}"


@dataclass(frozen=True)
class Budget:
    entries: tuple[BudgetEntry, ...]  # the most harmful first
    floor_snr_db: float
    frames: int

    @property
    def causes(self) -> tuple[BudgetEntry, ...]:
        """The settings whose own error exceeds the floor."""
        return tuple(each for each in self.entries if (each.own_snr_db or math.inf) < self.floor_snr_db)


def error_budget(twin: Scorer, speaker: Model, recordings: Sequence[Pcm]) -> Budget | None:
    """None if the recordings give no ratios. Every variant scores the frames that float takes for speech."""
    from fixedvq.evaluation.quantisation import Quantiser
    from fixedvq.reference import frontend as float_frontend

    design, best = twin.design, most_exact(twin.design)
    heard = [float_frontend.analyse(design, [pcm]) for pcm in recordings]
    exact = twin.probe(heard).ratios(speaker)
    if not (signal := _power(exact)):
        return None

    @cache
    def ratios(variant: Design) -> Floats:
        quantiser = Quantiser(replace(twin, design=variant))
        ours = [Analysis(analyse(variant, [pcm]).logs, heard[n].speech) for n, pcm in enumerate(recordings)]
        return RATIO.real(quantiser.scorer().probe(ours).ratios(quantiser.speaker(speaker)))

    def own_error(key: str, value: Any) -> float:
        longest = best.settings()[key]
        if key not in MODES and None not in (value, longest):
            value = min(value, longest)  # a longer word would need another to be shorter
        own = ratios(best.with_settings({key: value}))
        if key in MODES:  # the best mode rounds too, so only what the other adds to the floor is harm
            return min(_power(own - ratios(best)), max(0, _power(own - exact) - floor))
        return _power(own - ratios(best))

    def decibels(noise: float) -> float:
        return 10 * math.log10(signal / noise)

    floor, entries = _power(ratios(best) - exact) or math.ulp(signal), []
    for key in ARITHMETIC:
        value, better = design.settings()[key], _next_value(design, key)
        own = own_error(key, value)
        snr_db = decibels(floor + own)
        gain_db = None if better is None else decibels(floor + own_error(key, better)) - snr_db
        entries.append(BudgetEntry(key, value, snr_db, decibels(own) if own else None, better, gain_db))
    return Budget(tuple(sorted(entries, key=lambda each: each.snr_db)), decibels(floor), len(exact))


def _power(values: Floats) -> float:
    return float(np.square(values).sum())


def _next_value(design: Design, key: str) -> int | str | None:
    value = design.settings()[key]
    better = MODES.get(key) or (value and value + 1)
    try:
        return better if design.with_settings({key: better}) != design else None
    except InputError:
        return None

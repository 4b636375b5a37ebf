"""The error budget: what each word length, table size and rounding mode alone does to the frames' ratios.

A float-trained model scores a sample of the tests in the design's most exact form, and then with one setting at a time
put back. The difference is that setting's own error. Its power adds to that of the floor, which is the error of the
most exact form against float.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fixedvq.audio.framing import Pcm
from fixedvq.design import Design
from fixedvq.design.arithmetic import ARITHMETIC, MODES, most_exact
from fixedvq.design.formats import CEPSTRUM, RATIO
from fixedvq.errors import InputError
from fixedvq.evaluation.quantisation import Quantiser
from fixedvq.frontend import Analysis, Frames, analyse
from fixedvq.model.scoring import Probe
from fixedvq.reference import frontend as float_frontend
from fixedvq.reference.mixture import Floats, Model
from fixedvq.reference.scorer import Scorer

HARMFUL_MODE_DB = 1.0


@dataclass(frozen=True)
class BudgetEntry:
    """Signal-to-noise ratios are those of the frames' ratios."""

    field: str
    value: int | str | None
    snr_db: float  # against float, with only this setting short
    own_snr_db: float | None  # without the floor; None if the setting adds no error
    next_value: int | str | None  # one bit more, or the better mode; None if the design allows neither
    gain_db: float | None  # with next_value: in snr_db for a word, and in the whole design's SNR for a mode

    def __str__(self) -> str:
        return f"{self.field} = {self.value}"

    @property
    def is_harmful_mode(self) -> bool:
        return self.field in MODES and (self.gain_db or 0) > HARMFUL_MODE_DB


@dataclass(frozen=True)
class Budget:
    entries: tuple[BudgetEntry, ...]  # the most harmful first
    floor_snr_db: float
    frames: int

    @property
    def causes(self) -> tuple[BudgetEntry, ...]:
        """The settings whose own error exceeds the floor, and the modes that harm this design's short words."""
        floor = self.floor_snr_db
        return tuple(each for each in self.entries if (each.own_snr_db or math.inf) < floor or each.is_harmful_mode)


class _AfterIntegers(float_frontend.FeatureMap):
    """The float reference's scaling, of cepstra that were computed in integers."""

    def standardised(self, recording: Any) -> Floats:
        return (CEPSTRUM.real(recording.vectors) - self.centre) / self.deviation


class _Cepstra(NamedTuple):
    speech: NDArray[np.bool_]
    vectors: NDArray[np.int16]  # of the speech frames


class _Sample:
    """Some recordings' ratios under variants of a design. Each scores the frames that float takes for speech."""

    def __init__(self, twin: Scorer, speaker: Model, recordings: Sequence[Pcm]) -> None:
        self.twin, self.speaker, self.recordings, self.best = twin, speaker, recordings, most_exact(twin.design)
        self.heard = [float_frontend.analyse(twin.design, [pcm]) for pcm in recordings]
        self.exact, self.best_cepstra = twin.probe(self.heard).ratios(speaker), self._cepstra(self.best)
        self.least_error = self._from_features(self.best) - self.exact
        self.best_halves = self._halves(self.best)

    def error(self, variant: Design) -> Floats:
        return self._halves(variant) - self.best_halves

    def own_power(self, key: str, value: Any) -> float:
        longest = self.best.settings()[key]
        if value == longest or (key not in MODES and longest and value > longest):  # then another word is shorter
            return 0.0
        own = self.error(self.best.with_settings({key: value}))
        if key in MODES:  # the best mode rounds too, so only what the other adds to the floor is harm
            return min(_power(own), max(0, _power(self.least_error + own) - _power(self.least_error)))
        return _power(own)

    def _halves(self, variant: Design) -> Floats:
        """The ratios of the variant's cepstra scored in float, plus those of the best cepstra scored by the variant.

        In one pass, the least change of the cepstra would round some features the other way, and be blamed for that.
        """
        twin = replace(self.twin, features=_AfterIntegers(**vars(self.twin.features)))
        return twin.probe(self._cepstra(variant)).ratios(self.speaker) + self._from_features(variant)

    def _cepstra(self, variant: Design) -> list[Any]:
        transform = Quantiser(replace(self.twin, design=variant)).scorer().features.transform
        logs = (analyse(variant, [pcm]).logs for pcm in self.recordings)
        ours = map(Analysis, logs, (each.speech for each in self.heard))
        return [_Cepstra(each.speech, transform.vectors(each)[each.speech]) for each in ours]

    def _from_features(self, variant: Design) -> Floats:
        quantiser = Quantiser(replace(self.twin, design=variant))
        scorer = quantiser.scorer()
        values = [scorer.features.normalised(each.vectors) for each in self.best_cepstra]
        frames = replace(Frames.of(np.concatenate(values)), lengths=tuple(map(len, values)))
        return RATIO.real(Probe(variant, scorer.background, frames).ratios(quantiser.speaker(self.speaker)))


def error_budget(twin: Scorer, speaker: Model, recordings: Sequence[Pcm]) -> Budget | None:
    """None if the recordings give no ratios."""
    # Float and the variants may differ on which frames are speech, so every frame needs its spectrum.
    twin = replace(twin, design=twin.design.with_settings({"silence.skip_fft": False}))
    sample, entries = _Sample(twin, speaker, recordings), []
    if not (signal := _power(sample.exact)):
        return None
    floor = _power(sample.least_error) or math.ulp(signal)

    def decibels(noise: float) -> float:
        return 10 * math.log10(signal / noise)

    def gain_db(key: str, own: float, better: int | str) -> float:
        if key in MODES:  # what a mode costs depends on the length of the word that it makes
            own, left = (_power(sample.error(twin.design.with_settings(each))) for each in ({}, {key: better}))
        else:
            left = sample.own_power(key, better)
        return decibels(floor + left) - decibels(floor + own)

    for key in ARITHMETIC:
        value, better = twin.design.settings()[key], _next_value(twin.design, key)
        own = sample.own_power(key, value)
        gain = None if better is None else gain_db(key, own, better)
        entries.append(BudgetEntry(key, value, decibels(floor + own), decibels(own) if own else None, better, gain))
    return Budget(tuple(sorted(entries, key=lambda each: each.snr_db)), decibels(floor), len(sample.exact))


def _power(values: Floats) -> float:
    return float(np.square(values).sum())


def _next_value(design: Design, key: str) -> int | str | None:
    value = design.settings()[key]
    better = MODES.get(key) or (value and value + 1)
    try:
        return better if design.with_settings({key: better}) != design else None
    except InputError:
        return None

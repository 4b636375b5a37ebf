"""The guards that keep other sounds from being accepted, carried over to a design of another structure."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from fixedvq.design import Design
from fixedvq.exploration.bench import Bench
from fixedvq.kernels.decision import LENGTHS
from fixedvq.verifier.decision import Decision, Listener

MOST_REFUSED = 0.01  # of the clips, by each guard
MOST_CLIPS = 400
STEP = 1 / 32


@dataclass(frozen=True)
class Guard:
    key: str
    off: float  # the value at which it refuses nothing


VARIETY, REPETITION = Guard("decision.variety", 0), Guard("decision.repetition", 0)
LEAST_SPREAD, MOST_SPREAD = Guard("decision.least_spread", 0), Guard("decision.most_spread", 5)
GUARDS = (VARIETY, REPETITION, LEAST_SPREAD, MOST_SPREAD)


def refitted(bench: Bench, start: Design, design: Design) -> Design:
    """Scale each of `start`'s guards to the new structure, then ease it until it refuses as little speech as before."""
    before, after, settings = _Refusals(bench, start), _Refusals(bench, design), {}
    for guard, value in _scaled(start, design).items():
        allowed = max(MOST_REFUSED, before.share(guard, start.settings()[guard.key]))
        while after.share(guard, value) > allowed:
            value = min(value + STEP, guard.off) if guard.off else max(value - STEP, 0)
        settings[guard.key] = round(value, 4)
    return design.with_settings(settings)


def _scaled(start: Design, design: Design) -> dict[Guard, float]:
    """The exponents are those that lead from `paper`'s variety and repetition to `lean`'s."""
    old, fewer = start.decision, start.background.components / design.background.components
    sparser = design.frontend.hop_ms / start.frontend.hop_ms
    spread = math.log(design.frontend.filters, start.frontend.filters)  # equal filters sum to ln(filters) over one
    return {
        VARIETY: min(1, old.variety * fewer**0.2),
        REPETITION: min(1, old.repetition * sparser**0.067),
        LEAST_SPREAD: min(5, old.least_spread * spread),
        MOST_SPREAD: min(5, old.most_spread * spread),
    }


class _Refusals:
    """Tests and background clips, heard with one guard at a time."""

    def __init__(self, bench: Bench, design: Design) -> None:
        self._bench, self._open = bench, design.with_settings({guard.key: guard.off for guard in GUARDS})
        clips = (*bench.corpus.tests, *bench.corpus.background)
        self._recordings = bench.analysed(design).of(clips[:: -(-len(clips) // MOST_CLIPS)])
        self._too_short = self._refused(self._open)

    def share(self, guard: Guard, value: float) -> float:
        refused = self._refused(self._open.with_settings({guard.key: value}))
        return (refused - self._too_short) / max(1, len(self._recordings) - self._too_short)

    def _refused(self, design: Design) -> int:
        verifier, thresholds = self._bench.verifier(design), np.zeros(len(LENGTHS), np.int16)
        heard = (Listener(verifier, each).hear(None, thresholds, 0) for each in self._recordings)
        return sum(each.latest.decision == Decision.TOO_LITTLE_SPEECH for each in heard)

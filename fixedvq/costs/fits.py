"""What each C function's operations were measured to cost on a core. benchmarks/calibrate_profiles.py writes these."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from math import fsum
from pathlib import Path
from typing import Any

from fixedvq.costs.functions import Function

FOLDER = Path(__file__).with_name("fitted")
QUANTITIES = ("instructions", "cycles", "multiplies", "flash_reads")
DEFAULT = "default"  # the weights of a function that no design in the fit ran

Weights = Mapping[str, Mapping[str, float]]  # by function, then by term


@dataclass(frozen=True)
class Fit:
    twiddle_bytes: int
    stack_bytes: Mapping[str, float]  # beyond the local arrays, by path of calls
    code_bytes: Weights
    running: Mapping[str, Weights]  # by quantity

    def of_run(self, quantity: str, function: Function, counts: Mapping[str, float]) -> float:
        weights = self.running[quantity]
        return max(0, weighed(function.terms(counts), weights.get(function.name, weights[DEFAULT])))

    def code(self, functions: Iterable[Function]) -> float:
        """A function that only the host has costs nothing."""
        return sum(weighed(each.terms(each.operations), self.code_bytes.get(each.name, {})) for each in functions)


def fitted_cores() -> list[str]:
    return sorted(path.stem for path in FOLDER.glob("*.json"))


@cache
def fit_of(core: str) -> Fit:
    fields = json.loads((FOLDER / f"{core}.json").read_text("utf-8"))
    return Fit(fields["twiddle_bytes"], fields["stack_bytes"], fields["code_bytes"], {q: fields[q] for q in QUANTITIES})


def weighed(counts: Mapping[Any, float], weights: Mapping[Any, float]) -> float:
    """The sum is exact, so the order of the counts cannot change its last digits."""
    return fsum(count * weights.get(name, 0) for name, count in counts.items())

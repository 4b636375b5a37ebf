"""What operations and kernels were measured to cost on a core. benchmarks/calibrate_profiles.py writes the files."""

from __future__ import annotations

import tomllib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from math import fsum
from pathlib import Path
from typing import Any

from fixedvq.costs.functions import Function, reached

FOLDER = Path(__file__).with_name("fitted")
QUANTITIES = ("instructions", "cycles", "multiplies", "flash_reads")  # of running code
OVERHEADS = ("call", "loop", "turn")  # a turn is a pass of an unrolled loop


@dataclass(frozen=True)
class Prices:
    """Of one quantity. A variant without a row has its routine's, and a routine without one pays the usual prices."""

    operations: Mapping[str, float]
    routines: Mapping[str, Sequence[float]]  # a call, a pass of a loop, and a factor on the other operations' prices

    def terms(self, counts: Mapping[str, float]) -> tuple[float, float, float]:
        """What a routine's row weighs."""
        others = fsum(count * self.operations[name] for name, count in counts.items() if name not in OVERHEADS)
        return counts.get("call", 0), counts.get("loop", 0) + counts.get("turn", 0), others

    def row(self, routine: str) -> Sequence[float]:
        usual = self.operations["call"], self.operations["loop"], 1
        return self.routines.get(routine) or self.routines.get(routine.partition(",")[0], usual)

    def of(self, routine: str, counts: Mapping[str, float]) -> float:
        return sum(weight * term for weight, term in zip(self.row(routine), self.terms(counts), strict=True))


@dataclass(frozen=True)
class Fit:
    kernels_hash: str  # of the code that was measured
    twiddle_bytes: int
    stack_bytes: Mapping[str, float]  # beyond the local arrays, by path of calls
    other_code_bytes: Mapping[str, float]  # the handwritten C and the compiler's helpers, to verify and to enrol too
    prices: Mapping[str, Prices]  # of QUANTITIES, and of `code_bytes`

    def code_bytes(self, roots: Iterable[Function]) -> float:
        """Of these functions and all that they call."""
        routines = (each for function in reached(roots).values() for each in function.code)
        return fsum(self.prices["code_bytes"].of(*each) for each in routines)


def fitted_cores() -> list[str]:
    return sorted(path.stem for path in FOLDER.glob("*.toml"))


@cache
def fit_of(core: str) -> Fit:
    fields = tomllib.loads((FOLDER / f"{core}.toml").read_text("utf-8"))
    prices = {name: Prices(**fields.pop(name)) for name in (*QUANTITIES, "code_bytes")}
    return Fit(**fields, prices=prices)


def weighed(counts: Mapping[Any, float], weights: Mapping[Any, float]) -> float:
    """The sum is exact, so the order of the counts cannot change its last digits."""
    return fsum(count * weights.get(name, 0) for name, count in counts.items())

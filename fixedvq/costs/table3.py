"""Table 3 of Singh et al.: operations in one iteration on T frames of D dimensions, for M components."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import asdict, astuple, dataclass, fields
from typing import Any

from fixedvq.errors import InputError

MAX_SIZE = 10**12


@dataclass(frozen=True)
class Size:
    """The defaults are the paper's example."""

    frames: int = 6000
    components: int = 32
    dimensions: int = 20

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if not 1 <= value <= MAX_SIZE or value != int(value):
                raise InputError(f"{name} = {value}: give a whole number from 1 to {MAX_SIZE:,}")
            object.__setattr__(self, name, int(value))  # NumPy's integers would overflow


@dataclass(frozen=True)
class Counts(Mapping[str, int]):
    """The rows of Table 3, as attributes and as a mapping, so `dict(counts)` works. A subtraction is an add."""

    add: int = 0
    mul: int = 0
    div: int = 0
    compare: int = 0
    exp: int = 0
    sqrt: int = 0

    def __getitem__(self, operation: str) -> int:
        return vars(self)[operation]

    def __iter__(self) -> Iterator[str]:
        return iter(OPERATIONS)

    def __len__(self) -> int:
        return len(OPERATIONS)

    @property
    def total(self) -> int:
        return sum(astuple(self))

    def __add__(self, other: Counts) -> Counts:
        return Counts(*(a + b for a, b in zip(astuple(self), astuple(other), strict=True)))

    def __sub__(self, other: Counts) -> Counts:
        return Counts(*(a - b for a, b in zip(astuple(self), astuple(other), strict=True)))


OPERATIONS = tuple(field.name for field in fields(Counts))


def em(size: Size) -> Counts:
    t, m, d = astuple(size)
    return Counts(
        add=(4 * m * d + m) * t,
        mul=(4 * m * d + 2 * m) * t + 3 * m * d + m,
        div=2 * m * t + m * d + m + 1,
        exp=m * t,
        sqrt=m,
    )


def kmeans(size: Size) -> Counts:
    t, m, d = astuple(size)
    return Counts(add=(2 * m * d - m + d + 1) * t, mul=m * d * t, div=m * d, compare=(m - 1) * t)


def lbg(size: Size) -> Counts:
    """The level that ends with `size.components` clusters."""
    t, n, d = astuple(size)
    if n & (n - 1):
        raise InputError(f"components = {n}: LBG doubles its clusters; use a power of two")
    return Counts(add=d * ((2 * n + 1) * t + n - 1) - t * (n - 1) + 1, mul=n * d * t, div=n * d, compare=(n - 1) * t)


def lbg_all_levels(size: Size) -> Counts:
    levels = (Size(size.frames, 2**level, size.dimensions) for level in range(1, size.components.bit_length()))
    return sum(map(lbg, levels), Counts())


def closing(size: Size) -> Counts:
    """The paper's one-off cost of weights and variances after K-means or LBG."""
    t, m, d = astuple(size)
    return Counts(add=(m * d + d - 1) * t + m, mul=m * d * t, div=2 * m)


COLUMNS = {"em": em, "kmeans": kmeans, "lbg": lbg}


def published(trainer: str, size: Size) -> Counts | None:
    """One iteration, or None for a trainer that the table has no column for."""
    return COLUMNS[trainer](size) if trainer in COLUMNS else None


def summary(trainer: str, size: Size) -> dict[str, Any]:
    column = published(trainer, size)
    return {"trainer": trainer, **asdict(size), "published": column and asdict(column)}

"""The words that kernels are written in. docs/architecture.md describes the language."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar, cast

# Types are read from the source by name; to Python and mypy they are all int.
Index = int  # a size, position or constant of the design: arithmetic on these alone is not counted
i32 = int
i64 = int
i8 = int  # these are storage only: a load widens them to i32
u8 = int
i16 = int
u16 = int
fast16 = int  # in a table: 16-bit values that Arm stores as words, since it loads two words at once

Element_co = TypeVar("Element_co", covariant=True)
Function = TypeVar("Function", bound=Callable[..., Any])


class In(Protocol[Element_co]):
    """An array that is only read. `array[start:]` is a view, which in C is a pointer."""

    def __getitem__(self, index: Any, /) -> Any: ...


class Out(In[Element_co], Protocol[Element_co]):
    """An array that may be written."""

    def __setitem__(self, index: Any, value: Any, /) -> None: ...


class Plan:
    """Base of dataclasses of a design's constants and tables: arguments on the host, macros and const data in C."""


class Record:
    """Base of caller-owned state with i32 fields: an int32 array on the host, a struct in C."""

    @classmethod
    def zeroed(cls) -> Any:
        import numpy as np

        return np.zeros(len(cls.__annotations__), np.int32)


@dataclass(frozen=True, eq=False)
class Kernel:
    """An integer algorithm. Calling it runs the host build."""

    function: Callable[..., Any]
    stage: str | None
    counts_as: tuple[str, ...] | None
    inline: bool
    native: bool

    @property
    def name(self) -> str:
        return self.function.__name__

    def __call__(self, *arguments: Any) -> Any:
        from fixedvq.compiler.host import run

        return run(self, arguments)


def kernel(
    stage: str | None = None, *, counts_as: tuple[str, ...] | None = None, inline: bool = False, native: bool = False
) -> Callable[[Function], Function]:
    """Declare a kernel.

    `stage` names the row in which its operations are counted; without one it takes its caller's.
    `counts_as` replaces what its body would count. `inline` forces inlining in C. A `native` kernel has a host
    intrinsic and a function in primitives.h, and its body is their definition in Python integers.
    """
    return lambda function: cast(Any, Kernel(function, stage, counts_as, inline, native))


def lanes(count: Index, width: Index = 16) -> range:
    """Loop over independent frames. The host runs `width` at once in vectors, so the body cannot branch on data."""
    return range(count)


def unrolled(*bounds: Index) -> range:
    """A `range` that the C compiler is asked to unroll fully."""
    return range(*bounds)


def unrolled_by(factor: Index, *bounds: Index) -> range:
    """A `range` that the C compiler is asked to unroll `factor` times."""
    return range(*bounds)


def scratch(element: type[int], length: Index) -> Any:
    """An uninitialised local array, whose length is a constant of the design."""
    return [0] * length


def row(array: In[Any], frame: Index, stride: Index, length: Index) -> Any:
    """A read-only view of one frame inside a `lanes` loop."""
    return array[frame * stride : frame * stride + length]


def pinned(view: Any) -> Any:
    """Return `view`. On Arm the C compiler must keep it as a pointer, and so reach elements by small offsets."""
    return view


def signal(name: str, value: int) -> int:
    """Return `value`. The counting build records its range, and how often a `clamp` or `saturate` cut it."""
    return value

"""The words that kernels are written in, each with its meaning in Python. docs/architecture.md describes them."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np

from fixedvq.compiler.host import run
from fixedvq.compiler.kinds import (
    DTYPES,
    Address,
    Const,
    Definition,
    In,
    Index,
    Out,
    Plan,
    Record,
    Variant,
    Words,
    fast16,
    i8,
    i16,
    i32,
    i64,
    layout,
    place_of,
    sized,
    u8,
    u16,
    word,
)

__all__ = ["Address", "Const", "In", "Index", "Out", "Plan", "Record", "Variant", "place_of", "sized"]
__all__ += ["fast16", "i8", "i16", "i32", "i64", "u8", "u16", "word"]

Kind = TypeVar("Kind", bound=Record)
Function = TypeVar("Function", bound=Callable[..., Any])


class Kernel(Definition):
    """An integer algorithm. Calling it runs the host build, and `function` is the same source run by Python."""

    __call__ = run


def kernel(
    stage: str | None = None,
    *,
    counts_as: tuple[str, ...] | None = None,
    inline: bool = False,
    native: bool | str = False,
) -> Callable[[Function], Function]:
    """Declare a kernel.

    `stage` names the row in which its operations are counted; without one it takes its caller's. `counts_as` replaces
    what its body would count. `inline` forces inlining in C. A `native` kernel's C is written by hand in
    fvq_primitives.h: for every core, or only where that header defines the macro that `native` names.
    """
    return lambda function: cast(Any, Kernel(function, stage, counts_as, inline, native))


def scratch(element: type[int], length: Index) -> Any:
    """A local array, whose length is a constant of the design. An element must be written before it is read."""
    return np.empty(length, DTYPES[element.__name__]).view(Words)


def local(record: type[Kind], plan: Plan) -> Kind:
    """A local record. A field must be written before it is read."""
    return record.zeroed(plan)


def as_record(record: type[Kind], plan: Plan, words: In[i32]) -> Kind:
    """View words as a record that holds only 32-bit words, or as several in a row."""
    dtype = layout(record, plan)
    return np.frombuffer(np.asarray(words), dtype, 4 * np.size(cast(Any, words)) // dtype.itemsize).view(record)


def as_words(record: Record) -> Any:
    """The reverse of `as_record`."""
    return np.frombuffer(record, np.int32).view(Words)


def clear(memory: Any) -> None:
    """Zero a record, or a whole array that is a field of one."""
    np.frombuffer(memory[:1] if isinstance(memory, Record) else memory, np.uint8)[:] = 0


def lanes(count: Index, width: Index = 16) -> range:
    """Loop over independent frames. The host runs `width` at once in vectors, so the body cannot branch on data."""
    return range(count)


def row(array: In[Any], frame: Index, stride: Index, length: Index) -> Any:
    """A read-only view of one frame inside a `lanes` loop."""
    return array[frame * stride : frame * stride + length]


def unrolled(*bounds: Index) -> range:
    """A `range` that the C compiler is asked to unroll fully."""
    return range(*bounds)


def unrolled_by(factor: Index, *bounds: Index) -> range:
    """A `range` that the C compiler is asked to unroll `factor` times."""
    return range(*bounds)


def cursor(view: Any) -> Any:
    """Return `view`. On Arm the C compiler must keep it as a pointer, and so reach elements by small offsets."""
    return view


def quotient(numerator: int, denominator: int) -> int:
    """Divide toward zero, as a divider does. `//` rounds toward minus infinity, which costs more in C."""
    return abs(numerator) // abs(denominator) * (1 if (numerator < 0) == (denominator < 0) else -1)


def signal(name: str, value: int) -> int:
    """Return `value`. The counting build records its range, and how often a `clamp` or `saturate` cut it."""
    return value

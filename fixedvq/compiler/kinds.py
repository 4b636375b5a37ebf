"""The types that kernels are declared with, and how the checker reads them."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property
from typing import TYPE_CHECKING, Any, Protocol, TypeVar, get_args, get_origin

import numpy as np

SCALARS = ("Index", "i32", "i64")  # each converts to those after it without a cast
ELEMENTS = ("i8", "u8", "i16", "u16", "fast16", "i32", "i64")
BITS = {"bool": 1, "i8": 8, "u8": 8, "i16": 16, "u16": 16, "fast16": 16, "Index": 32, "i32": 32, "i64": 64}
DTYPES = {name: f"{'u' * (name[0] == 'u')}int{BITS[name]}" for name in ("Index", *ELEMENTS)}


def wrapped(value: int, kind: str) -> int:
    """The value that a word of this type keeps: the low bits."""
    lowest = 0 if kind[0] == "u" else -(1 << BITS[kind] - 1)
    return (int(value) - lowest) % (1 << BITS[kind]) + lowest


def _word(kind: str) -> type:
    return type(kind, (int,), {"__new__": lambda _, value: wrapped(value, kind)})


if TYPE_CHECKING:
    Index = int  # a size, position or constant of the design: arithmetic on these alone is not counted
    Variant = int  # a plan's Index with few values: the host compiles for each, without the code that it rules out
    i32 = int
    i64 = int
    i8 = int  # arrays hold these, and a load widens them to i32
    u8 = int
    i16 = int
    u16 = int
    fast16 = int  # in a table: 16-bit values that Arm stores as words, since it loads two words at once
else:  # called, each is a cast
    Index, Variant, i8, u8, i16, u16, fast16, i32, i64 = map(_word, ("Index", "Index", *ELEMENTS))

Element_co = TypeVar("Element_co", covariant=True)


class In(Protocol[Element_co]):
    """An array that is only read. `array[start:]` is a view, which in C is a pointer."""

    def __getitem__(self, index: Any, /) -> Any: ...


class Out(In[Element_co], Protocol[Element_co]):
    """An array that may be written. An element keeps the low bits of what is stored in it."""

    def __setitem__(self, index: Any, value: Any, /) -> None: ...


class Plan:
    """Base of dataclasses of a design's constants, tables and other plans. In C they are macros and const data."""


class Record:
    """Base of caller-owned state with i32 fields: an int32 array on the host, a struct in C."""

    @classmethod
    def zeroed(cls) -> Any:
        return np.zeros(len(cls.__annotations__), np.int32)


@dataclass(frozen=True, eq=False)
class Definition:
    """A kernel's function and the arguments of its decorator."""

    function: Callable[..., Any]
    stage: str | None
    counts_as: tuple[str, ...] | None
    inline: bool
    native: bool | str

    @property
    def name(self) -> str:
        return self.function.__name__

    @cached_property
    def outside(self) -> dict[str, Any]:
        """Its module's names that it does not hide. They are read once, so that every form of it has the same."""
        hidden = self.function.__code__.co_varnames
        return {name: each for name, each in self.function.__globals__.items() if name not in hidden}

    @property
    def stands_alone(self) -> bool:
        """Whether its C is a function that is never inlined, so that its cycles can be told from its caller's."""
        return bool(self.stage) and not self.inline


@dataclass(frozen=True)
class Array:
    element: str
    writable: bool

    def __str__(self) -> str:
        return f"{'Out' if self.writable else 'In'}[{self.element}]"


# A scalar's name, an array, or a Plan or Record class.
Type = str | Array | type


def is_plan(kind: Type) -> bool:
    return isinstance(kind, type) and issubclass(kind, Plan)


def is_writable(kind: Type) -> bool:
    return kind.writable if isinstance(kind, Array) else isinstance(kind, type) and issubclass(kind, Record)


def type_of(annotation: Any) -> Type | None:
    """What an annotation means in a kernel, or None if it is outside the language."""
    if annotation in (None, bool, Index, Variant, i32, i64):
        return getattr(annotation, "__name__", "None")
    if get_origin(annotation) in (In, Out) and (element := get_args(annotation)[0].__name__) in ELEMENTS:
        return Array(element, get_origin(annotation) is Out) if annotation != Out[fast16] else None
    return annotation if isinstance(annotation, type) and issubclass(annotation, Plan | Record) else None


@cache
def annotations_of(struct: type) -> dict[str, Any]:
    bases = (inspect.get_annotations(base, eval_str=True) for base in reversed(struct.__mro__))
    return {name: annotation for base in bases for name, annotation in base.items()}


@cache
def fields_of(struct: type) -> dict[str, Type]:
    """The fields of a Plan or Record that kernels can read, its base's first."""
    kinds = {name: type_of(annotation) for name, annotation in annotations_of(struct).items()}
    if not is_plan(struct):
        return {name: kind for name, kind in kinds.items() if kind == "i32"}
    return {
        name: kind for name, kind in kinds.items() if kind and kind not in ("i64", "None") and not is_writable(kind)
    }

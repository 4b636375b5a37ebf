"""The types that kernels are declared with, and how the checker reads them."""

from __future__ import annotations

import inspect
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Annotated, Any, Protocol, TypeVar, cast, get_args, get_origin

import numpy as np

SCALARS = ("Index", "i32", "i64")  # each converts to those after it without a cast
ELEMENTS = ("i8", "u8", "i16", "u16", "fast16", "word", "i32", "i64")
BITS = {"bool": 1, "i8": 8, "u8": 8, "Index": 32, "i32": 32, "i64": 64}
BITS |= dict.fromkeys(("i16", "u16", "fast16", "word"), 16)
DTYPES = {name: f"{'u' * (name[0] == 'u')}int{BITS[name]}" for name in ("Index", *ELEMENTS)}


Cached = TypeVar("Cached")


def by_class(function: Cached) -> Cached:
    """Cache a function of a class. mypy takes a class for unhashable, and so refuses lru_cache's own signature."""
    return cast(Any, lru_cache(1024))(function)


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
    word = int  # 16 bits, or in C a byte where the plan's `byte_words` says that every value fits one
else:  # called, each is a cast
    Index, Variant, i8, u8, i16, u16, fast16, word, i32, i64 = map(_word, ("Index", "Index", *ELEMENTS))

Element_co = TypeVar("Element_co", covariant=True)


class In(Protocol[Element_co]):
    """An array that is only read. `array[start:]` is a view, which in C is a pointer."""

    def __getitem__(self, index: Any, /) -> Any: ...


class Out(In[Element_co], Protocol[Element_co]):
    """An array that may be written. An element keeps the low bits of what is stored in it."""

    def __setitem__(self, index: Any, value: Any, /) -> None: ...


Kept = TypeVar("Kept")
Const = Annotated[Kept, "const"]  # a record that is only read


class Address:
    """A record's field that only handwritten C uses: a pointer to constant words."""


class Plan:
    """Base of dataclasses of a design's constants, tables and other plans. In C they are macros and const data."""

    @property
    @by_class
    def by_name(self) -> dict[str, Any]:
        return plan_values(self)


def plan_values(*plans: Plan) -> dict[str, Any]:
    """The constants and tables of plans and their parts. C knows a field by its name alone, so it has one value."""
    values: dict[str, Any] = {}
    for plan in plans:
        for field in annotations_of(type(plan)):
            own = getattr(plan, field)
            for name, value in own.by_name.items() if isinstance(own, Plan) else [(field, own)]:
                if (known := values.setdefault(name, value)) is not value and not np.array_equal(known, value):
                    raise ValueError(f"{type(plan).__name__}.{name} has another value in another plan; rename one")
    return values


class Words(np.ndarray):
    """A kernel's array in Python: a load gives an exact integer, and a store keeps the low bits."""

    def __getitem__(self, index: Any) -> Any:
        return super().__getitem__(index) if isinstance(index, slice) else self.item(index)

    def __setitem__(self, index: Any, value: Any) -> None:
        super().__setitem__(index, np.int64(value).astype(self.dtype))


def sized(length: str) -> Any:
    """The length of a record's array, from plans' fields and the module's constants. A record in one has 0 or 1."""
    return length


class Record(np.ndarray):
    """Base of state that the caller owns: scalars, `sized` arrays and other records, laid out as on a 32-bit core.

    An instance is what a pointer to a struct is in C. `x.name` is a field of the first record, and `x[n]` starts at a
    later one. Outside kernels, `x["name"]` is a plain array of that field in every record.
    """

    lengths: dict[str, str]

    def __init_subclass__(cls) -> None:
        cls.lengths = {name: vars(cls)[name] for name in inspect.get_annotations(cls) if name in vars(cls)}
        for name in inspect.get_annotations(cls):
            setattr(cls, name, _field(name))

    @classmethod
    def zeroed(cls, plan: Plan | None = None, count: int = 1) -> Any:
        return np.zeros(count, layout(cls, *filter(None, [plan]))).view(cls)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, str):
            return self.view(np.ndarray)[index]
        return super().__getitem__(slice(index, None) if isinstance(index, int) else index)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.view(np.ndarray).tolist()})"

    __str__ = __repr__


def _field(name: str) -> property:
    def read(record: Record) -> Any:
        kind, column = fields_of(type(record))[name], record[name][:1]
        if isinstance(kind, Struct):
            return column.view(kind.record)
        return column[0].view(Words) if isinstance(kind, Array) else column.item()

    def write(record: Record, value: int) -> None:
        record[name].view(Words)[0] = value

    return property(read, write)


@by_class
def layout(record: type[Record], *plans: Plan) -> np.dtype:
    return layout_of(record, {name: value for plan in plans for name, value in plan.by_name.items()})


def layout_of(record: type[Record], values: Mapping[str, Any]) -> np.dtype:
    """The fields' places as C gives them, for these values of the plans' fields. An empty field is not aligned."""
    formats, offsets, end, alignment = [], [], 0, 1
    for name, kind in fields_of(record).items():
        length = eval(record.lengths.get(name, "1"), vars(sys.modules[record.__module__]), values)
        if isinstance(kind, Struct):
            own = layout_of(kind.record, values) if length else np.dtype(("uint8", (0,)))
        elif isinstance(kind, Array):
            own = np.dtype((DTYPES[kind.element], (length,)))
        else:
            own = np.dtype(DTYPES.get(str(kind), "bool" if kind == "bool" else "uint32"))
        step = _alignment(own)
        formats.append(own)
        offsets.append(-(-end // step) * step)
        end, alignment = offsets[-1] + own.itemsize, max(alignment, step)
    fields: Any = {"names": list(fields_of(record)), "formats": formats, "offsets": offsets}
    return np.dtype(fields | {"itemsize": -(-end // alignment) * alignment})


def _alignment(dtype: np.dtype) -> int:
    if dtype.names:
        return max(_alignment(dtype[name]) for name in dtype.names)
    return dtype.base.itemsize if dtype.itemsize else 1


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


@dataclass(frozen=True)
class Struct:
    record: type[Record]
    writable: bool

    def __str__(self) -> str:
        return self.record.__name__ if self.writable else f"Const[{self.record.__name__}]"


# A scalar's name, an array, a record, or a Plan class.
Type = str | Array | Struct | type


def is_plan(kind: Type) -> bool:
    return isinstance(kind, type)


def is_writable(kind: Type) -> bool:
    return isinstance(kind, Array | Struct) and kind.writable


def type_of(annotation: Any) -> Type | None:
    """What an annotation means in a kernel, or None if it is outside the language."""
    if annotation in (None, bool, Index, Variant, i32, i64):
        return getattr(annotation, "__name__", "None")
    if get_origin(annotation) in (In, Out) and (element := get_args(annotation)[0].__name__) in ELEMENTS:
        return Array(element, get_origin(annotation) is Out) if annotation != Out[fast16] else None
    named = get_args(annotation)[0] if get_origin(annotation) is Annotated else annotation
    if isinstance(named, type) and issubclass(named, Record):
        return Struct(named, named is annotation)
    return annotation if isinstance(annotation, type) and issubclass(annotation, Plan) else None


@by_class
def annotations_of(struct: type) -> dict[str, Any]:
    bases = (inspect.get_annotations(base, eval_str=True) for base in reversed(struct.__mro__))
    return {name: annotation for base in bases for name, annotation in base.items()}


@by_class
def fields_of(struct: type) -> dict[str, Type]:
    """The fields of a Plan or Record that kernels can read, its base's first."""
    annotations = annotations_of(struct)
    if issubclass(struct, Record):  # a scalar's type is how it is stored
        return {
            name: type_of(each) or each.__name__
            for name, each in annotations.items()
            if name not in annotations_of(Record)
        }
    kinds = {name: type_of(annotation) for name, annotation in annotations.items()}
    return {
        name: kind for name, kind in kinds.items() if kind and kind not in ("i64", "None") and not is_writable(kind)
    }


def place_of(record: type[Record], path: str) -> int:
    """The word that a field such as "summary.frames" is in `as_words`. No array may come before it."""
    (name, _, rest), kinds = path.partition("."), fields_of(record)
    before = list(kinds.values())[: list(kinds).index(name)]
    words = sum(layout(each.record).itemsize // 4 if isinstance(each, Struct) else 1 for each in before)
    return words + (place_of(cast(Struct, kinds[name]).record, rest) if rest else 0)


def is_all_words(record: type[Record]) -> bool:
    """Say whether a record is nothing but 32-bit words, which makes its layout the same on every core."""
    return all(
        is_all_words(kind.record) if isinstance(kind, Struct) else kind in ("i32", "Index", Array("i32", True))
        for kind in fields_of(record).values()
    )

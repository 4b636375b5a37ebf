"""Calls kernels from Python."""

from __future__ import annotations

import ctypes
import hashlib
import inspect
import sys
import threading
from collections.abc import Callable
from functools import cache, lru_cache, partial
from itertools import permutations
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from fixedvq.compiler.counting import OBSERVER, Tally
from fixedvq.compiler.kinds import (
    BITS,
    DTYPES,
    Array,
    Definition,
    Plan,
    Record,
    Type,
    Variant,
    annotations_of,
    fields_of,
    is_plan,
    is_writable,
    type_of,
)
from fixedvq.compiler.machine_code import MachineCode, register_words

ONCE_A_MODEL = ("model", "profile", "checksum")  # stages whose work does not grow with the audio
RECENT = 256  # builds and plans that are found in one look-up, which counts for a short clip

Choices = frozenset[tuple[str, int | None]]  # a plan's fields, each with its value if it is a Variant


class _Packed:
    """A plan as the host reads it: a word for each field. It owns the arrays that those words point to."""

    def __init__(self, plan: Plan) -> None:
        words, self.tables, self.choices = [], [], Choices()
        struct: type = type(plan)
        for name, kind in fields_of(struct).items():
            value = getattr(plan, name)
            if isinstance(kind, Array):
                if not np.array_equal(np.asarray(value).astype(DTYPES[kind.element]), value):
                    raise OverflowError(f"the table {name} holds values that {kind.element} cannot")
                # A vector is filled fastest from a word of 32 bits or more.
                self.tables.append(np.array(value, np.int64 if kind.element == "i64" else np.int32, order="C"))
            words.append(self.tables[-1].ctypes.data if isinstance(kind, Array) else _converter(kind)(value))
            if is_plan(kind):
                self.choices |= _packed(value).choices
            else:
                self.choices |= {(name, words[-1] if annotations_of(struct)[name] is Variant else None)}
        self.fields = np.array(words, np.int64)
        self.address: int = self.fields.ctypes.data


_compiling = threading.Lock()
_packed_plans: WeakKeyDictionary[Plan, _Packed] = WeakKeyDictionary()


def _packed(plan: Plan) -> _Packed:
    return _packed_plans.get(plan) or _packed_plans.setdefault(plan, _Packed(plan))


def run(kernel: Definition, arguments: tuple[Any, ...]) -> Any:
    """Kernels check no bounds: the typed objects that call them answer for every length. They run without the GIL."""
    seen, plans = OBSERVER.get(), [each for each in arguments if isinstance(each, Plan)]
    build = _build_for(kernel, seen is not None, *plans)
    words = [convert(value) for convert, value in zip(build.converters, arguments, strict=True)]
    for i, j in build.must_not_overlap:
        if words[i] < words[j] + arguments[j].nbytes and words[j] < words[i] + arguments[i].nbytes:
            raise ValueError(f"{kernel.name} runs frames at once, so an array that it writes cannot overlap another")
    if seen is None:
        return build.result(build.entry(0, *words))
    seen.entries[kernel] = plans
    counters = np.array(build.tally.start, np.int64)
    result = build.entry(counters.ctypes.data, *words)
    build.tally.report(counters.tolist(), seen)
    return build.result(result)


class _Build:
    def __init__(self, kernel: Definition, counting: bool, *choices: Choices) -> None:
        # The tree knows a field by its name alone, so one that two plans give different values stays a variable.
        given = Choices().union(*choices)
        names = [name for name, _ in given]
        variant = dict(sorted((name, value) for name, value in given if value is not None and names.count(name) == 1))

        def compiled() -> tuple[Any, Any]:
            from fixedvq.compiler.emitter import emit
            from fixedvq.compiler.syntax import check

            module, tally = emit(checked := check(kernel), counting, register_words(), variant)
            return module, (tally, checked.has_lanes)

        quick = counting or kernel.stage in ONCE_A_MODEL
        self.code = MachineCode(kernel.name, f"{counting}{variant}{_source(kernel)}", compiled, quick)
        tally, has_lanes = self.code.notes
        *kinds, returns = _signature(kernel)
        self.entry = ctypes.CFUNCTYPE(*[ctypes.c_int64] * (2 + len(kinds)))(self.code.address)
        self.tally = Tally(*tally)
        self.converters = list(map(_converter, kinds))
        self.result: Any = {"None": lambda _: None, "bool": bool}.get(str(returns), int)
        arrays = [i for i, kind in enumerate(kinds) if isinstance(kind, Array)] if has_lanes else []
        self.must_not_overlap = [(i, j) for i, j in permutations(arrays, 2) if is_writable(kinds[i])]


_build = cache(_Build)


@lru_cache(RECENT)
def _build_for(kernel: Definition, counting: bool, *plans: Plan) -> _Build:
    with _compiling:
        return _build(kernel, counting, *[_packed(each).choices for each in plans])


def _signature(kernel: Definition) -> list[Any]:
    """The parameters' types, and then the result's."""
    return list(map(type_of, inspect.get_annotations(kernel.function, eval_str=True).values()))


def _source(kernel: Definition) -> str:
    """All that a kernel's machine code is made from. Checking the kernel to find that would slow every command."""
    reached = [kernel]
    for each in reached:
        used = map(each.outside.get, each.function.__code__.co_names)
        reached += [callee for callee in used if isinstance(callee, Definition) and callee not in reached]
    return "".join(map(_own_source, reached))


@cache
def _own_source(kernel: Definition) -> str:
    """A hash of its module's text, of its place there, and of the constants and types that it can name."""
    function = kernel.function
    named = {name: _layout(each) for name, each in kernel.outside.items() if isinstance(each, int | type)}
    text = inspect.getsource(sys.modules[function.__module__])
    return hashlib.sha256(f"{function.__code__.co_firstlineno}{named}{text}".encode()).hexdigest()


def _layout(value: Any) -> object:
    is_struct = isinstance(value, type) and issubclass(value, Plan | Record)
    return {name: _layout(kind) for name, kind in fields_of(value).items()} if is_struct else value


def _converter(kind: Type) -> Callable[[Any], int]:
    """What checks an argument, and gives its value or address."""
    if isinstance(kind, str):
        return bool if kind == "bool" else partial(_number, kind, 1 << BITS[kind] - 1)
    if is_plan(kind):
        return partial(_plan_address, kind)
    array = kind if isinstance(kind, Array) else Array("i32", True)
    return partial(_address, array, np.dtype(DTYPES[array.element]))


def _number(kind: str, limit: int, value: Any) -> int:
    if not -limit <= (number := int(value)) < limit:
        raise OverflowError(f"a kernel needs an {kind}, which cannot hold {value}")
    return number


def _address(kind: Array, dtype: np.dtype, value: Any) -> int:
    flags = value.flags
    if value.dtype != dtype or not flags.c_contiguous or kind.writable > flags.writeable:
        raise TypeError(f"a kernel needs a contiguous {kind}, not {value.dtype} with strides {value.strides}")
    return address_of(value)


def address_of(array: Any) -> int:
    """Of a contiguous array. The first way takes a third of the time, which counts for a short clip."""
    try:
        return ctypes.addressof(ctypes.c_char.from_buffer(array))
    except (TypeError, ValueError):  # it is read-only, or empty
        return array.ctypes.data


@lru_cache(RECENT)
def _plan_address(kind: Any, plan: Plan) -> int:
    if not isinstance(plan, kind):
        raise TypeError(f"a kernel needs a {kind.__name__}, not a {type(plan).__name__}")
    return _packed(plan).address

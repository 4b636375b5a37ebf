"""Calls kernels from Python."""

from __future__ import annotations

import hashlib
import inspect
import sys
import threading
from collections.abc import Callable
from functools import cache, lru_cache
from itertools import starmap, zip_longest
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from fixedvq.compiler.calls import Parameter, builtin
from fixedvq.compiler.counting import OBSERVER, Tally
from fixedvq.compiler.kinds import (
    BITS,
    DTYPES,
    Array,
    Definition,
    Plan,
    Record,
    Struct,
    Type,
    Variant,
    annotations_of,
    fields_of,
    is_plan,
    layout,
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
                words.append(self.tables[-1].ctypes.data)
            elif isinstance(kind, str):
                words.append(int(np.dtype(DTYPES.get(kind, kind)).type(int(value))))  # NumPy refuses one too large
            else:
                words.append(_packed(value, kind).address)
            if is_plan(kind):
                self.choices |= _packed(value, kind).choices
            else:
                self.choices |= {(name, words[-1] if annotations_of(struct)[name] is Variant else None)}
        self.fields = np.array(words, np.int64)
        self.address: int = self.fields.ctypes.data


_is_a_plan = Plan.__instancecheck__
_compiling = threading.Lock()
_packed_plans: WeakKeyDictionary[Plan, _Packed] = WeakKeyDictionary()


def _packed(plan: Plan, kind: Any) -> _Packed:
    if not isinstance(plan, kind):
        raise TypeError(f"a kernel needs a {kind.__name__}, not a {type(plan).__name__}")
    return _packed_plans.get(plan) or _packed_plans.setdefault(plan, _Packed(plan))


def run(kernel: Definition, *arguments: Any) -> Any:
    """Kernels check no bounds: the typed objects that call them answer for every length. They run without the GIL."""
    seen, plans = OBSERVER.get(), [*filter(_is_a_plan, arguments)]
    build, call = _bound(kernel, seen is not None, *plans)
    if seen is None:
        return build.result(call(None, *arguments))
    seen.entries[kernel] = plans
    result = call(None, *arguments, counters := np.array(build.tally.start, np.int64))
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

            module, tally, places = emit(checked := check(kernel), counting, register_words(), variant)
            return module, (tally, checked.has_lanes, places)

        quick = counting or kernel.stage in ONCE_A_MODEL
        self.code = MachineCode(kernel.name, f"{counting}{variant}{_source(kernel)}", compiled, quick)
        tally, self.has_lanes, self.places = self.code.notes
        self.tally = Tally(*tally)
        self.result: Any = {"None": lambda _: None, "bool": bool}.get(str(_signature(kernel)["return"]), int)


_build = cache(_Build)


@lru_cache(RECENT)
def _bound(kernel: Definition, counting: bool, *plans: Plan) -> tuple[_Build, Callable[..., int]]:
    """The build for these plans, and a function that holds their addresses. The cache's key keeps them alive."""
    kinds = dict(list(_signature(kernel).items())[:-1]) | ({"its counts": Array("i64", True)} if counting else {})
    planned = [name for name, kind in kinds.items() if is_plan(kind)]
    packed = {name: _packed(plan, kinds[name]) for name, plan in zip_longest(planned, plans[: len(planned)])}

    def parameter(name: str, kind: Type) -> Parameter:
        if name in packed:
            return Parameter("", word=packed[name].address)
        if isinstance(kind, str):
            highest = (1 << BITS["i64" if kind == "bool" else kind] - 1) - 1
            message = f"{kernel.name} needs an {kind} for {name}, which cannot hold this value"
            return Parameter(message, OverflowError, highest=highest)
        assert isinstance(kind, Array | Struct)
        dtype = layout(kind.record, *plans) if isinstance(kind, Struct) else np.dtype(DTYPES[kind.element])
        return Parameter(f"{kernel.name} needs a contiguous {kind} for {name}", dtype=dtype, writable=kind.writable)

    def laid_out(module: str, record: str, name: str, size: bool) -> int:
        whole: Any = layout(getattr(sys.modules[module], record), *plans)
        return whole[name].itemsize if size else whole.fields[name][1] if name else whole.itemsize

    with _compiling:
        # To count a step of the stream takes far less time than to compile it, so one build serves every design.
        varies = not counting or any("lanes" in each.function.__code__.co_names for each in _reached(kernel))
        build = _build(kernel, counting, *[each.choices for each in packed.values() if varies])
        table = np.array(list(starmap(laid_out, build.places)), np.int64)
        parameters = [Parameter("", word=table.ctypes.data, owner=table), *starmap(parameter, kinds.items())]
        return build, builtin(kernel.name, build.code, parameters, build.has_lanes)


@cache
def _signature(kernel: Definition) -> dict[str, Any]:
    """The parameters' types, and then the result's."""
    return {name: type_of(each) for name, each in inspect.get_annotations(kernel.function, eval_str=True).items()}


@cache
def _reached(kernel: Definition) -> list[Definition]:
    """It and all that it calls. Checking the kernel to find them would slow every command."""
    reached = [kernel]
    for each in reached:
        used = map(each.outside.get, each.function.__code__.co_names)
        reached += [callee for callee in used if isinstance(callee, Definition) and callee not in reached]
    return reached


def _source(kernel: Definition) -> str:
    """All that a kernel's machine code is made from."""
    return "".join(map(_own_source, _reached(kernel)))


@cache
def _own_source(kernel: Definition) -> str:
    """A hash of its module's text, of its place there, and of the constants and types that it can name."""
    function = kernel.function
    named = {name: _layout(each) for name, each in kernel.outside.items() if isinstance(each, int | type)}
    text = inspect.getsource(sys.modules[function.__module__])
    return hashlib.sha256(f"{function.__code__.co_firstlineno}{named}{text}".encode()).hexdigest()


def _layout(value: Any) -> object:
    if isinstance(value, Struct):
        value = value.record
    is_struct = isinstance(value, type) and issubclass(value, Plan | Record)
    return (value.__module__, {name: _layout(kind) for name, kind in fields_of(value).items()}) if is_struct else value

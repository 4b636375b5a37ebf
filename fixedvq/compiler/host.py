"""Calls kernels from Python."""

from __future__ import annotations

import ast
import ctypes
import threading
from collections.abc import Callable
from functools import cache, partial
from itertools import permutations
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from fixedvq.compiler.counting import OBSERVER, Tally
from fixedvq.compiler.emitter import emit
from fixedvq.compiler.kinds import BITS, DTYPES, Array, Definition, Plan, Type, fields_of, is_plan, is_writable
from fixedvq.compiler.machine_code import MachineCode, register_words
from fixedvq.compiler.syntax import check
from fixedvq.compiler.tree import Checked

_compiling = threading.Lock()
_packed_plans: WeakKeyDictionary[Plan, tuple[int, list[np.ndarray]]] = WeakKeyDictionary()


def run(kernel: Definition, arguments: tuple[Any, ...]) -> Any:
    """Kernels check no bounds: the typed objects that call them answer for every length. They run without the GIL."""
    seen = OBSERVER.get()
    with _compiling:
        build = _build(kernel, seen is not None)
    words = [convert(value) for convert, value in zip(build.converters, arguments, strict=True)]
    for i, j in build.must_not_overlap:
        if words[i] < words[j] + arguments[j].nbytes and words[j] < words[i] + arguments[i].nbytes:
            raise ValueError(f"{kernel.name} runs frames at once, so an array that it writes cannot overlap another")
    if seen is None:
        return build.result(build.entry(0, *words))
    seen.entries[kernel] = [each for each in arguments if isinstance(each, Plan)]
    counters = np.array(build.tally.start, np.int64)
    result = build.entry(counters.ctypes.data, *words)
    build.tally.report(counters.tolist(), seen)
    return build.result(result)


class _Build:
    def __init__(self, kernel: Definition, counting: bool) -> None:
        checked = check(kernel)
        kinds = [each.type for each in checked.parameters]
        build, level = partial(emit, checked, counting, register_words()), 1 if counting else 3
        self.code = MachineCode(kernel.name, f"{counting}{_source(checked)}", build, level)
        self.entry = ctypes.CFUNCTYPE(*[ctypes.c_int64] * (2 + len(kinds)))(self.code.address)
        self.tally = Tally(*self.code.notes)
        self.converters = list(map(_converter, kinds))
        self.result: Any = {"None": lambda _: None, "bool": bool}.get(str(checked.returns), int)
        arrays = [i for i, kind in enumerate(kinds) if isinstance(kind, Array)] if checked.has_lanes else []
        self.must_not_overlap = [(i, j) for i, j in permutations(arrays, 2) if is_writable(kinds[i])]


_build = cache(_Build)


@cache
def _source(checked: Checked) -> str:
    """All that a kernel's machine code is made from."""
    kernel, callees = checked.kernel, dict.fromkeys(checked.callees.values())
    kinds = dict.fromkeys([checked.returns, *(each.type for each in checked.parameters), *checked.types.values()])
    structs = [fields_of(kind) if isinstance(kind, type) else kind for kind in kinds]
    own = kernel.stage, kernel.inline, kernel.counts_as, kernel.native, list(checked.constants.values()), structs
    return f"{ast.dump(checked.node)}{own}{''.join(map(_source, callees))}"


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


def _address(kind: Array, dtype: np.dtype, value: np.ndarray) -> int:
    flags = value.flags
    if value.dtype != dtype or not flags.c_contiguous or kind.writable > flags.writeable:
        raise TypeError(f"a kernel needs a contiguous {kind}, not {value.dtype} with strides {value.strides}")
    return value.ctypes.data


def _plan_address(kind: Any, plan: Plan) -> int:
    if not isinstance(plan, kind):
        raise TypeError(f"a kernel needs a {kind.__name__}, not a {type(plan).__name__}")
    return (_packed_plans.get(plan) or _packed_plans.setdefault(plan, _packed(plan)))[0]


def _packed(plan: Plan) -> tuple[int, list[np.ndarray]]:
    """The address of a plan's fields, a word each, and the arrays that must live as long as the plan."""
    words, tables = [], []
    struct: type = type(plan)
    for name, kind in fields_of(struct).items():
        value = getattr(plan, name)
        if isinstance(kind, Array):
            if not np.array_equal(np.asarray(value).astype(DTYPES[kind.element]), value):
                raise OverflowError(f"the table {name} holds values that {kind.element} cannot")
            # A vector is filled fastest from a word of 32 bits or more.
            tables.append(np.array(value, np.int64 if kind.element == "i64" else np.int32, order="C"))
        words.append(tables[-1].ctypes.data if isinstance(kind, Array) else _converter(kind)(value))
    fields = np.array(words, np.int64)
    return fields.ctypes.data, [fields, *tables]

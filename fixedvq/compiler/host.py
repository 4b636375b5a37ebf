"""Calls kernels from Python, and reads back what the counting build saw."""

from __future__ import annotations

import threading
from functools import cache
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from fixedvq.compiler.counting import OBSERVER, Observation, Range
from fixedvq.compiler.language import Kernel, Plan
from fixedvq.compiler.lowering import SIGNAL_SLOTS, Module
from fixedvq.compiler.machine_code import MachineCode
from fixedvq.compiler.syntax import Array, Type, check, is_plan

DTYPES = {"i8": np.int8, "u8": np.uint8, "i16": np.int16, "u16": np.uint16, "i32": np.int32, "i64": np.int64}
DTYPES["fast16"] = np.int16

_compiling = threading.Lock()
_packed_plans: WeakKeyDictionary[Plan, tuple[int, list[np.ndarray]]] = WeakKeyDictionary()


@cache
def _build(kernel: Kernel, counting: bool) -> tuple[MachineCode, Module]:
    lowered = Module(kernel, counting)
    return MachineCode(kernel.name, lowered.source, 1 + len(check(kernel).parameters)), lowered


def _plan_address(plan: Plan) -> int:
    """Constants, and the addresses of tables widened to 32 bits, in one array that lives as long as the plan."""
    if plan not in _packed_plans:
        values = list(vars(plan).values())
        tables = {i: np.array(each, np.int32) for i, each in enumerate(values) if isinstance(each, np.ndarray)}
        slots = np.array([tables[i].ctypes.data if i in tables else each for i, each in enumerate(values)], np.int64)
        _packed_plans.setdefault(plan, (slots.ctypes.data, [slots, *tables.values()]))
    return _packed_plans[plan][0]


def _word(value: Any, kind: Type) -> int:
    if isinstance(kind, str):
        return int(value)
    if is_plan(kind):
        return _plan_address(value)
    array = kind if isinstance(kind, Array) else Array("i32", True)
    if value.dtype != DTYPES[array.element] or not value.flags.c_contiguous or array.writable > value.flags.writeable:
        raise TypeError(f"a kernel needs a contiguous {array}, not {value.dtype} with strides {value.strides}")
    return value.ctypes.data


def _fresh_tally(lowered: Module) -> np.ndarray:
    tally = np.zeros(lowered.slots, np.int64)
    tally[0] = 1
    for slot in lowered.signals.values():
        tally[slot : slot + 2] = np.iinfo(np.int64).max, np.iinfo(np.int64).min
    return tally


def _report(lowered: Module, tally: list[int], seen: Observation) -> None:
    for slot, (stage, operations) in lowered.blocks.items():
        if tally[slot]:
            seen.stages[stage].update({name: count * tally[slot] for name, count in operations.items()})
    for name, slot in lowered.signals.items():
        if (extent := Range(*tally[slot : slot + SIGNAL_SLOTS])).values:
            seen.record(name, extent)


def run(kernel: Kernel, arguments: tuple[Any, ...]) -> Any:
    """Kernels check no bounds: the typed objects that call them answer for every length."""
    seen = OBSERVER.get()
    with _compiling:
        entry, lowered = _build(kernel, seen is not None)
    words = [_word(value, kind) for value, kind in zip(arguments, check(kernel).parameters.values(), strict=True)]
    if seen is None:
        return entry(0, *words)
    tally = _fresh_tally(lowered)
    result = entry(tally.ctypes.data, *words)
    _report(lowered, tally.tolist(), seen)
    return result

"""Makes machine code a built-in function of Python.

The arguments are checked in machine code too: with ctypes, the calls for a short clip took half as long as its kernels.
"""

from __future__ import annotations

import ctypes
from collections.abc import Callable, Sequence
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple

import llvmlite.binding as llvm
import numpy as np

from fixedvq.compiler.machine_code import MachineCode

if TYPE_CHECKING:
    from llvmlite import ir

# Of Python's C interface: the functions that are called, with the bits of each one's result, and some constants.
FUNCTIONS = {
    **dict.fromkeys(["PyObject_GetBuffer", "PyObject_RichCompareBool"], 32),
    **dict.fromkeys(["PyBytes_AsString", "PyTuple_GetItem", "PyObject_GetAttr", "PyErr_Occurred"], 64),
    **dict.fromkeys(["PyNumber_Long", "PyLong_AsLongLong", "PyLong_FromLongLong", "PyEval_SaveThread"], 64),
    **dict.fromkeys(["Py_DecRef", "PyBuffer_Release", "PyErr_SetObject", "PyEval_RestoreThread"], 0),
}
METH_FASTCALL, PY_EQ, BUFFER_WRITABLE, BUFFER_CONTIGUOUS, BUFFER_WORDS, BUFFER_LENGTH = 0x80, 2, 0x01, 0x38, 10, 2


class Parameter(NamedTuple):
    """An array if it has a `dtype`, a number if it has a `highest` value, and otherwise always the same `word`."""

    message: str  # if an argument does not fit
    error: type[Exception] = TypeError
    dtype: np.dtype | None = None
    writable: int = False
    highest: int = 0
    word: int = 0
    owner: object = None  # of the memory at `word`, for an argument that the kernel's source does not show


class _Call(NamedTuple):
    """The head of the table that the machine code reads. The parameters follow it."""

    entry: int
    parameters: int
    apart: int
    count_message: str
    overlap_message: str
    error: type[Exception] = ValueError
    attribute: str = "dtype"


def builtin(name: str, code: MachineCode, parameters: Sequence[Parameter], apart: bool = False) -> Callable[..., int]:
    """A function that checks its arguments, and runs `code` on an array of their values and addresses without the GIL.

    With `apart`, it refuses an array that is written and overlaps another.
    """
    overlap = f"{name} runs frames at once, so an array that it writes cannot overlap another"
    own = sum(each.owner is None for each in parameters)
    rows = [_Call(code.address, len(parameters), apart, f"{name} takes {own} arguments", overlap)]
    fields = [field for row in (*rows, *parameters) for field in row]
    table = np.array([each if isinstance(each, int) else 0 if each is None else id(each) for each in fields], np.int64)
    new = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.c_void_p, ctypes.py_object, ctypes.c_void_p)
    method, own_code = _method()
    owner = (table.tobytes(), fields, code, method, own_code)  # the table, and all that must outlive the function
    return new(("PyCFunction_NewEx", ctypes.pythonapi))(method, owner, None)


@cache
def _method() -> tuple[Any, MachineCode]:
    """The PyMethodDef that all these functions share."""
    for name in FUNCTIONS:
        llvm.add_symbol(name, ctypes.cast(ctypes.pythonapi[name], ctypes.c_void_p).value)
    code = MachineCode("call", "", lambda: (_module(), None), quick=True)
    return (ctypes.c_char_p * 4)(*map(ctypes.c_char_p, (b"kernel", code.address, METH_FASTCALL, None))), code


def _module() -> ir.Module:
    """Its function takes the owner, the arguments and their count. It returns null to raise an error."""
    from llvmlite import ir

    from fixedvq.compiler.vectors import I32, I64, Builder

    words_type = I64.as_pointer()
    b = Builder.of_function([I64, words_type, I64])
    owner, arguments, count = b.function.args

    def python(name: str, *values: ir.Value) -> ir.Value:
        result = ir.IntType(FUNCTIONS[name]) if FUNCTIONS[name] else ir.VoidType()
        return b.call(b.module.declare_intrinsic(name, fnty=ir.FunctionType(result, [x.type for x in values])), values)

    def refuse_if(test: ir.Value, error: ir.Value, message: ir.Value) -> None:
        with b.if_then(b.fit(test, 1), likely=False):
            python("PyErr_SetObject", error, message)
            b.ret(I64(0))

    def row(kind: Any, start: ir.Value) -> Any:
        return kind(*(b.read(b.at(table, start), I32(i)) for i in range(len(kind._fields))))

    def parameter(i: ir.Value) -> Any:
        return row(Parameter, b.add(I32(len(_Call._fields)), b.mul(i, I32(len(Parameter._fields)))))

    table = b.inttoptr(python("PyBytes_AsString", python("PyTuple_GetItem", owner, I64(0))), words_type)
    call = row(_Call, I32(0))
    refuse_if(b.sub(count, call.parameters), call.error, call.count_message)
    words, ends, view = b.alloca(I64, count), b.alloca(I64, count), b.alloca(I64, BUFFER_WORDS)
    with b.loop(I32(0), b.fit(count, 32), I32(1)) as (i, _):
        wanted, value = parameter(i), b.read(arguments, i)
        b.write(words, i, wanted.word)
        b.write(ends, i, I64(0))
        with b.if_then(b.fit(wanted.highest, 1)):
            b.write(words, i, number := python("PyLong_AsLongLong", whole := python("PyNumber_Long", value)))
            python("Py_DecRef", whole)
            too_large = b.icmp_signed(">", b.xor(number, b.ashr(number, I64(63))), wanted.highest)
            refuse_if(b.or_(b.fit(too_large, 64), python("PyErr_Occurred")), wanted.error, wanted.message)
        with b.if_then(b.fit(wanted.dtype, 1)):
            flags = b.choose(
                b.fit(wanted.writable, 1), I32(BUFFER_CONTIGUOUS | BUFFER_WRITABLE), I32(BUFFER_CONTIGUOUS)
            )
            refuse_if(python("PyObject_GetBuffer", value, view, flags), wanted.error, wanted.message)
            b.write(words, i, start := b.read(view, I32(0)))
            b.write(ends, i, end := b.add(start, b.read(view, I32(BUFFER_LENGTH))))
            python("PyBuffer_Release", view)
            dtype = python("PyObject_GetAttr", value, call.attribute)
            same = python("PyObject_RichCompareBool", dtype, wanted.dtype, I32(PY_EQ))
            python("Py_DecRef", dtype)
            refuse_if(b.sub(same, I32(1)), wanted.error, wanted.message)
            with b.loop(I32(0), b.choose(b.fit(call.apart, 1), i, I32(0)), I32(1)) as (j, _):
                meet = b.and_(b.icmp_signed("<", start, b.read(ends, j)), b.icmp_signed("<", b.read(words, j), end))
                written = b.fit(b.or_(wanted.writable, parameter(j).writable), 1)
                refuse_if(b.and_(meet, written), call.error, call.overlap_message)
    thread = python("PyEval_SaveThread")
    result = b.call(b.inttoptr(call.entry, ir.FunctionType(I64, [words_type]).as_pointer()), [words])
    python("PyEval_RestoreThread", thread)
    b.ret(python("PyLong_FromLongLong", result))
    return b.module

"""Has Numba compile a lowered kernel, and keeps the object code on disk.

Importing and starting Numba takes longer than most commands' work, so a stored build is linked by LLVM alone.
"""

from __future__ import annotations

import ctypes
import hashlib
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import llvmlite.binding as llvm
import platformdirs

from fixedvq.errors import InputError
from fixedvq.files.atomic import replace_file

BACKEND = ("intrinsics.py", "vectors.py", "machine_code.py")
CHECKSUM_BYTES = 32


class MachineCode:
    """A function of 64-bit integers. It runs without the GIL."""

    def __init__(self, name: str, source: str, arity: int) -> None:
        self._engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), _target_machine())
        self._engine.add_object_file(llvm.ObjectFileRef.from_data(_object_code(name, source, arity)))
        self._engine.finalize_object()
        # Numba's calling convention: a status comes back, and places for the result and an exception go first.
        prototype = ctypes.CFUNCTYPE(ctypes.c_int32, ctypes.c_void_p, ctypes.c_void_p, *[ctypes.c_int64] * arity)
        self._function = prototype(self._engine.get_function_address("entry"))

    def __call__(self, *words: int) -> int:
        result = ctypes.c_int64()
        self._function(ctypes.byref(result), None, *words)  # kernels raise nothing
        return result.value


@cache
def _processor() -> tuple[str, str]:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    return llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten()


def _target_machine() -> Any:
    cpu, features = _processor()
    return llvm.Target.from_triple(llvm.get_process_triple()).create_target_machine(cpu, features, opt=3, jit=True)


@cache
def _backend() -> bytes:
    return b"".join(Path(__file__).with_name(name).read_bytes() for name in BACKEND) + repr(_processor()).encode()


def _object_code(name: str, source: str, arity: int) -> bytes:
    """A build is named by a hash of all that it is made from, so it is never stale, and starts with its checksum."""
    digest = hashlib.sha256(source.encode() + _backend()).hexdigest()[:20]
    path = platformdirs.user_cache_path("fixedvq") / "kernels" / f"{name}-{digest}.bin"
    with suppress(OSError):
        stored = path.read_bytes()
        if hashlib.sha256(code := stored[CHECKSUM_BYTES:]).digest() == stored[:CHECKSUM_BYTES]:
            return code
    code = _compiled(source, arity)
    with suppress(InputError):  # with nowhere to keep it, each process compiles for itself
        replace_file(path, hashlib.sha256(code).digest() + code)
    return code


def _compiled(source: str, arity: int) -> bytes:
    import numba

    names: dict[str, Any] = {"__name__": __name__}
    exec(source, names)
    entry, signature = names["entry"], (numba.int64,) * arity
    entry.compile(signature)
    module = llvm.parse_assembly(entry.inspect_llvm(signature))
    module.get_function(entry.overloads[signature].fndesc.mangled_name).name = "entry"
    return _target_machine().emit_object(module)

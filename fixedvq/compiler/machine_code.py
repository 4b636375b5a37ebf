"""Has LLVM compile a module for this processor, and keeps the object code in the user's cache folder."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import llvmlite.binding as llvm
import platformdirs

from fixedvq.errors import InputError, NoExecutableMemory
from fixedvq.files.atomic import replace_file

if TYPE_CHECKING:
    from llvmlite import ir

CHECKSUM_BYTES = 32
LONG_IR = 4000  # lines; to optimise a longer quick build takes more time than it saves on ten minutes of audio

Build = Callable[[], tuple["ir.Module", Any]]


class MachineCode:
    """The `address` of the function `entry` in the module that `build` gives, and the JSON `notes` that it gives too.

    `source` must hold all that the module is made from. The stored build is named by its hash, so it is never stale.
    A `quick` build is only tidied, which halves the time to make it.
    """

    def __init__(self, name: str, source: str, build: Build, quick: bool = False) -> None:
        _check_executable_memory()
        digest = hashlib.sha256(source.encode() + _compiler()).hexdigest()[:20]
        stored = _cached(platformdirs.user_cache_path("fixedvq") / "kernels" / f"{name}-{digest}.bin", build, quick)
        notes, _, code = stored.partition(b"\n")
        self._engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), _target_machine())
        self._engine.add_object_file(llvm.ObjectFileRef.from_data(code))
        self._engine.finalize_object()
        self.address: int = self._engine.get_function_address("entry")
        self.notes = json.loads(notes)


@cache
def _check_executable_memory() -> None:
    """LLVM would not notice the refusal, and the first call would crash."""
    try:
        llvm.check_jit_execution()
    except OSError as error:
        raise NoExecutableMemory(
            "this process may not make memory executable, which the compiled kernels need; "
            "allow that (in a systemd service, MemoryDenyWriteExecute=no; under SELinux, execmem)"
        ) from error


@cache
def _processor() -> tuple[str, str]:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    return llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten()


def register_words() -> int:
    """The 32-bit words in one of this processor's vector registers, or 8 if it has fewer."""
    return 16 if "+avx512f" in _processor()[1].split(",") else 8


def _target_machine(level: int = 0) -> Any:
    cpu, features = _processor()
    return llvm.Target.from_triple(llvm.get_process_triple()).create_target_machine(cpu, features, level, jit=True)


@cache
def _compiler() -> bytes:
    """This folder's source, LLVM's version and the processor."""
    own = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
    return hashlib.sha256(
        own + repr((llvm.llvm_version_info, llvm.get_process_triple(), _processor())).encode()
    ).digest()


def _cached(path: Path, build: Build, quick: bool) -> bytes:
    with suppress(OSError):
        stored = path.read_bytes()
        if hashlib.sha256(content := stored[CHECKSUM_BYTES:]).digest() == stored[:CHECKSUM_BYTES]:
            return content
    module, notes = build()
    content = json.dumps(notes).encode() + b"\n" + _object_code(module, quick)
    with suppress(InputError):  # with nowhere to keep it, each process compiles for itself
        replace_file(path, hashlib.sha256(content).digest() + content)
    return content


def _object_code(source: ir.Module, quick: bool) -> bytes:
    source.triple, source.data_layout = llvm.get_process_triple(), str(_target_machine().target_data)
    text = str(source)
    is_bare = quick and text.count("\n") > LONG_IR
    machine, module = _target_machine(0 if is_bare else 3), llvm.parse_assembly(text)
    module.verify()
    tuning = llvm.create_pipeline_tuning_options(speed_level=3)
    tuning.loop_interleaving = tuning.loop_unrolling = False  # loops here are short, or are vectors already
    passes = llvm.create_pass_builder(machine, tuning)
    manager = llvm.create_new_module_pass_manager() if quick else passes.getModulePassManager()
    if quick:
        manager.add_sroa_pass()
        manager.add_simplify_cfg_pass()
    if quick and not is_bare:
        manager.add_instruction_combine_pass()
    manager.run(module, passes)
    return machine.emit_object(module)

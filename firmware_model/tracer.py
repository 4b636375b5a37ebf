"""Watch an emulated core: how often each piece of code runs and jumps, and which addresses it reads and writes.

The hooks are compiled by LLVM and handed straight to Unicorn's C library: a hook in Python costs far more than the
code that it watches. Addresses are read from registers, because Unicorn's memory hooks corrupt Thumb IT blocks.
"""

import ctypes
from collections.abc import Callable
from functools import cache

import numpy as np
import unicorn
from llvmlite import binding, ir
from numpy.typing import NDArray
from unicorn.unicorn_py3.unicorn import uclib

from firmware_model.image import Segment, Symbol
from firmware_model.instructions import Access

# The hooks share one int64 array: a header, then a record for each halfword of code.
_BLOCKS_LEFT, _CODE_ADDRESS, _LAST_END, _CALLER, _BYTES, _UNALIGNED_AT, _REGISTER_VALUE, _HEADER = range(8)
_STEP, _JUMPS_BEFORE, _JUMPS_TO, _FLASH_ACCESSES, _SPLITS, _HELPER_BYTES, _COUNTERS = range(7)
_BASE, _INDEX, _SCALE, _OFFSET, _MASK, _SPLIT_MASK, _HELPER_START, _CALLED_BY, _RECORD = range(_COUNTERS, _COUNTERS + 9)
_FLASH_BITS = 24  # flash is the 16 MB that hold the code, as in link.ld
_I32, _I64 = ir.IntType(32), ir.IntType(64)


class _Hook(ir.IRBuilder):
    """The body of `void hook(uc_engine *, uint64_t address, uint32_t size, int64_t *state)`."""

    def __init__(self, module: ir.Module, name: str) -> None:
        signature = ir.FunctionType(ir.VoidType(), [_I64, _I64, _I32, _I64.as_pointer()])
        super().__init__(ir.Function(module, signature, name).append_basic_block())
        self.engine, self.address, self.size, self.state = self.function.args

    def record(self, address: ir.Value) -> ir.Value:
        halfword = self.lshr(self.sub(address, self.get(self.state, _CODE_ADDRESS)), _I64(1))
        return self.gep(self.state, [self.add(self.mul(halfword, _I64(_RECORD)), _I64(_HEADER))])

    def get(self, record: ir.Value, field: int) -> ir.Value:
        return self.load(self.gep(record, [_I64(field)]))

    def put(self, record: ir.Value, field: int, value: ir.Value) -> None:
        self.store(value, self.gep(record, [_I64(field)]))

    def count(self, record: ir.Value, field: int, step: ir.Value) -> None:
        self.put(record, field, self.add(self.get(record, field), step))

    def unicorn(self, name: str, *arguments: ir.Value) -> None:
        signature = ir.FunctionType(_I32, [_I64, *(each.type for each in arguments)])
        address = ctypes.cast(getattr(uclib, name), ctypes.c_void_p).value
        self.call(self.inttoptr(_I64(address), signature.as_pointer()), [self.engine, *arguments])

    def register(self, number: ir.Value) -> ir.Value:
        self.unicorn("uc_reg_read", self.trunc(number, _I32), self.gep(self.state, [_I64(_REGISTER_VALUE)]))
        return self.get(self.state, _REGISTER_VALUE)


def _on_block(hook: _Hook) -> None:
    size, last_end = hook.zext(hook.size, _I64), hook.get(hook.state, _LAST_END)
    end = hook.add(hook.address, size)
    # A step up where the block starts and a step down where it ends: their running sum is each halfword's count.
    hook.count(hook.record(hook.address), _STEP, _I64(1))
    hook.count(hook.record(end), _STEP, _I64(-1))
    with hook.if_then(hook.icmp_signed("!=", hook.address, last_end)):
        hook.count(hook.record(last_end), _JUMPS_BEFORE, _I64(1))
        hook.count(hook.record(hook.address), _JUMPS_TO, _I64(1))
    helper = hook.get(hook.record(hook.address), _HELPER_START)
    with hook.if_then(hook.icmp_signed("==", helper, hook.address)):
        hook.put(hook.record(helper), _CALLED_BY, hook.get(hook.state, _CALLER))
    hook.put(hook.state, _CALLER, hook.address)
    with hook.if_then(hook.icmp_signed("!=", helper, _I64(0))):
        caller = hook.get(hook.record(helper), _CALLED_BY)
        hook.count(hook.record(caller), _HELPER_BYTES, size)
        hook.put(hook.state, _CALLER, caller)
    hook.put(hook.state, _LAST_END, end)
    hook.count(hook.state, _BYTES, size)
    hook.count(hook.state, _BLOCKS_LEFT, _I64(-1))
    with hook.if_then(hook.icmp_signed("<", hook.get(hook.state, _BLOCKS_LEFT), _I64(0))):
        hook.unicorn("uc_emu_stop")
    hook.ret_void()


def _on_instruction(hook: _Hook) -> None:
    record = hook.record(hook.address)
    with hook.if_then(hook.icmp_signed("!=", hook.get(record, _BASE), _I64(0))):
        index = hook.mul(hook.register(hook.get(record, _INDEX)), hook.get(record, _SCALE))
        address = hook.add(hook.add(hook.register(hook.get(record, _BASE)), index), hook.get(record, _OFFSET))
        with hook.if_then(hook.icmp_signed("!=", hook.and_(address, hook.get(record, _MASK)), _I64(0))):
            hook.put(hook.state, _UNALIGNED_AT, hook.address)
        # A word goes as two halves, or from an odd address as a byte, a half and a byte.
        mask = hook.get(record, _SPLIT_MASK)
        unaligned = hook.zext(hook.icmp_signed("!=", hook.and_(address, mask), _I64(0)), _I64)
        hook.count(record, _SPLITS, hook.add(unaligned, hook.and_(address, hook.lshr(mask, _I64(1)))))
        distance = hook.trunc(hook.xor(address, hook.address), _I32)
        hook.count(record, _FLASH_ACCESSES, hook.zext(hook.icmp_unsigned("<", distance, _I32(1 << _FLASH_BITS)), _I64))
    hook.ret_void()


@cache
def _compiled_hooks() -> binding.ExecutionEngine:
    module = ir.Module()
    _on_block(_Hook(module, "on_block"))
    _on_instruction(_Hook(module, "on_instruction"))
    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    machine = binding.Target.from_default_triple().create_target_machine(jit=True)
    engine = binding.create_mcjit_compiler(binding.parse_assembly(str(module)), machine)
    engine.finalize_object()
    return engine


class Tracer:
    """The hooks on one engine."""

    def __init__(self, engine: unicorn.Uc, code: Segment, *, watch_accesses: bool) -> None:
        self._code = code
        self._state = np.zeros(_HEADER + _RECORD * (code.size // 2 + 2), np.int64)
        self._state[_CODE_ADDRESS] = code.address
        self._records = self._state[_HEADER:].reshape(-1, _RECORD)
        self._past_code = code.address + 2 * (len(self._records) - 1)  # its record takes what belongs to no code
        self._attach(engine, unicorn.UC_HOOK_BLOCK, "on_block")
        if watch_accesses:
            self._attach(engine, unicorn.UC_HOOK_CODE, "on_instruction")

    def watch(self, address: int, access: Access, register: Callable[[str], int]) -> None:
        """Note when the instruction at `address` touches flash, or an unaligned address."""
        index, scale = (access.index, 1 << access.shift) if access.index else (access.base, 0)
        description = (
            register(access.base),
            register(index),
            scale,
            access.offset,
            access.alignment - 1,
            access.size - 1,
        )
        self._records[(address - self._code.address) // 2, _BASE:_HELPER_START] = description

    def mark_helper(self, function: Symbol) -> None:
        """Note the code that a function runs against the block, outside any helper, that led to its call."""
        first = (function.address - self._code.address) // 2
        self._records[first : first + function.size // 2, _HELPER_START:] = function.address, self._past_code

    def start(self, block_limit: int) -> None:
        """Stop the next run after this many basic blocks."""
        self._state[_LAST_END] = self._state[_CALLER] = self._past_code
        self._state[_BLOCKS_LEFT] = block_limit

    def returned(self) -> None:
        """Count the jump out of the code, which no hook sees."""
        self._records[(self._state[_LAST_END] - self._code.address) // 2, _JUMPS_BEFORE] += 1

    def forget(self) -> None:
        self._records[:, :_COUNTERS] = 0
        self._state[_BYTES] = self._state[_UNALIGNED_AT] = 0

    def events(self, starts: NDArray[np.intp], ends: NDArray[np.intp]) -> tuple[NDArray[np.intp], NDArray[np.int64]]:
        """Which of these instructions ran, and how often each ran, jumped, was jumped to, touched flash and split."""
        records, first = self._records, (starts - self._code.address) // 2
        runs = np.cumsum(records[:, _STEP])[first]
        ran = np.flatnonzero(runs)
        first, past = first[ran], (ends[ran] - self._code.address) // 2
        own = records[first][:, [_JUMPS_TO, _FLASH_ACCESSES, _SPLITS]]
        return ran, np.column_stack([runs[ran], records[past, _JUMPS_BEFORE], own])

    def helper_bytes(self, starts: NDArray[np.intp]) -> NDArray[np.int64]:
        """How much of the helpers' code ran for the block that starts at each address."""
        return self._records[(starts - self._code.address) // 2, _HELPER_BYTES]

    @property
    def bytes_executed(self) -> int:
        return int(self._state[_BYTES])

    @property
    def unaligned_at(self) -> int:
        """The address of the last instruction that made an unaligned access, or 0."""
        return int(self._state[_UNALIGNED_AT])

    def _attach(self, engine: unicorn.Uc, events: int, hook: str) -> None:
        status = uclib.uc_hook_add(
            engine._uch,
            ctypes.byref(ctypes.c_size_t()),
            events,
            ctypes.c_void_p(_compiled_hooks().get_function_address(hook)),
            ctypes.c_void_p(self._state.ctypes.data),
            ctypes.c_uint64(self._code.address),
            ctypes.c_uint64(self._code.address + self._code.size - 1),
        )
        if status:
            raise unicorn.UcError(status)

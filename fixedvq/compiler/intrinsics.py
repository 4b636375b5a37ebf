"""Every operation of a lowered kernel, in exact 32- or 64-bit LLVM arithmetic on scalars and vectors alike.

Numba's own arithmetic widens to 64 bits and leaves vectorising to chance; these do neither.
Operators are named after their `ast` classes.
"""

from __future__ import annotations

from typing import Any

import numba
from llvmlite import ir
from numba import types
from numba.core import cgutils

from fixedvq.compiler.vectors import (
    I32,
    I64,
    Pointer,
    bits_of,
    call_llvm,
    constants,
    convert,
    count_of,
    lanes_of,
    llvm_type,
    operation,
    widest,
    word,
)

TILE = 16
_BARE: dict[str, Any] = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "_nrt": False}  # no Python objects
compiled = numba.njit(forceinline=True, **_BARE)


def _nothing(*kinds: Any) -> Any:
    return types.none


def _mask(*kinds: Any) -> Any:
    return word(1, lanes_of(*kinds))


def _alike(builder: ir.IRBuilder, kinds: Any, *values: ir.Value) -> list[ir.Value]:
    return [convert(builder, value, bits_of(*kinds), lanes_of(*kinds)) for value in values]


def _arithmetic(name: str, **flags: Any) -> Any:
    return operation(2, widest)(lambda b, kinds, x, y: getattr(b, name)(*_alike(b, kinds, x, y), **flags))


def _comparison(symbol: str) -> Any:
    return operation(2, _mask)(lambda b, kinds, x, y: b.icmp_signed(symbol, *_alike(b, kinds, x, y)))


def _connective(name: str) -> Any:
    def emit(builder: ir.IRBuilder, kinds: Any, *values: ir.Value) -> ir.Value:
        return getattr(builder, name)(*(convert(builder, value, 1, lanes_of(*kinds)) for value in values))

    return operation(2, _mask)(emit)


def _resize(bits: int) -> Any:
    return operation(1, lambda kind: word(bits, lanes_of(kind)))(lambda b, _, x: convert(b, x, bits, count_of(x)))


def _spread(lanes: int) -> Any:
    return operation(1, lambda kind: word(bits_of(kind), lanes))(lambda b, k, x: convert(b, x, bits_of(*k), lanes))


def _frames(lanes: int) -> Any:
    """Frame numbers from `first`. Lanes past the end repeat the last frame, so they stay in bounds."""

    def emit(builder: ir.IRBuilder, kinds: Any, first: ir.Value, count: ir.Value) -> ir.Value:
        numbers = builder.add(convert(builder, first, 32, lanes), constants(range(lanes)))
        last = convert(builder, builder.sub(convert(builder, count, 32, 1), I32(1)), 32, lanes)
        return call_llvm(builder, "smin", numbers.type, numbers, last)

    return operation(2, lambda *kinds: word(32, lanes))(emit)


def _pointer(bits: int, signed: bool = True) -> Any:
    kind = Pointer(bits, signed, 1)
    return operation(1, lambda _: kind)(lambda b, _, address: b.inttoptr(address, ir.IntType(bits).as_pointer()))


def _allocate(builder: ir.IRBuilder, bits: int, lanes: int, length: ir.Value) -> ir.Value:
    return builder.alloca(llvm_type(bits, lanes), size=convert(builder, length, 32, 1))


def _scratch(bits: int, lanes: int) -> Any:
    return operation(1, lambda _: Pointer(bits, True, lanes))(lambda b, _, n: _allocate(b, bits, lanes, n))


Add, Sub, Mult, FloorDiv = (_arithmetic(name) for name in ("add", "sub", "mul", "sdiv"))
LShift, RShift, BitAnd, BitOr, BitXor = (_arithmetic(name) for name in ("shl", "ashr", "and_", "or_", "xor"))
Step = _arithmetic("add", flags=["nsw"])  # positions never wrap, and saying so lets LLVM simplify addresses
Lt, LtE, Gt, GtE, Eq, NotEq = (_comparison(symbol) for symbol in ("<", "<=", ">", ">=", "==", "!="))
And, Or = _connective("and_"), _connective("or_")
narrow, wide = _resize(32), _resize(64)
spread_16, spread_64 = _spread(16), _spread(64)
frames_16, frames_64 = _frames(16), _frames(64)
pointer_i8, pointer_i16, pointer_i32, pointer_i64 = (_pointer(bits) for bits in (8, 16, 32, 64))
pointer_u8, pointer_u16 = _pointer(8, signed=False), _pointer(16, signed=False)
scratch_32_1, scratch_32_16, scratch_32_64 = (_scratch(32, lanes) for lanes in (1, 16, 64))
scratch_64_1, scratch_64_16, scratch_64_64 = (_scratch(64, lanes) for lanes in (1, 16, 64))
import_wide = operation(1, lambda _: word(64, 1))(lambda b, _, x: x)
export = operation(1, lambda _: types.int64)(lambda b, _, x: convert(b, x, 64, 1))


@operation(3, lambda test, *arms: word(bits_of(*arms), lanes_of(test, *arms)))
def select(builder: ir.IRBuilder, kinds: Any, test: ir.Value, *arms: ir.Value) -> ir.Value:
    return builder.select(convert(builder, test, 1, count_of(test)), *_alike(builder, kinds, *arms))


@operation(2, widest)
def smaller(builder: ir.IRBuilder, kinds: Any, *values: ir.Value) -> ir.Value:
    first, second = _alike(builder, kinds, *values)
    return call_llvm(builder, "smin", first.type, first, second)


# Memory


def _at(builder: ir.IRBuilder, array: ir.Value, index: ir.Value) -> ir.Value:
    return builder.gep(array, [convert(builder, convert(builder, index, 32, 1), 64, 1)], inbounds=True)


def _gather(builder: ir.IRBuilder, array: ir.Value, indices: ir.Value) -> ir.Value:
    result = ir.Constant(ir.VectorType(array.type.pointee, count_of(indices)), None)
    for lane in map(I32, range(count_of(indices))):
        element = builder.load(_at(builder, array, builder.extract_element(indices, lane)))
        result = builder.insert_element(result, element, lane)
    return result


@operation(2, lambda array, start: array)
def view(builder: ir.IRBuilder, kinds: Any, array: ir.Value, start: ir.Value) -> ir.Value:
    return _at(builder, array, start)


@operation(2, lambda array, index: word(max(array.bits, 32), lanes_of(array, index)))
def load(builder: ir.IRBuilder, kinds: Any, array: ir.Value, index: ir.Value) -> ir.Value:
    value = _gather(builder, array, index) if count_of(index) > 1 else builder.load(_at(builder, array, index))
    return convert(builder, value, max(kinds[0].bits, 32), count_of(value), kinds[0].signed)


@operation(3, _nothing)
def store(builder: ir.IRBuilder, kinds: Any, array: ir.Value, index: ir.Value, value: ir.Value) -> None:
    value = convert(builder, value, kinds[0].bits, lanes_of(*kinds))
    if count_of(index) == 1:
        builder.store(value, _at(builder, array, index))
        return
    for lane in map(I32, range(count_of(index))):
        builder.store(builder.extract_element(value, lane), _at(builder, array, builder.extract_element(index, lane)))


def _plan_slot(builder: ir.IRBuilder, plan: ir.Value, slot: ir.Value) -> ir.Value:
    value = builder.load(_at(builder, plan, slot))
    value.set_metadata("invariant.load", builder.module.add_metadata([]))
    return value


@operation(2, lambda *kinds: types.int32)
def plan_value(builder: ir.IRBuilder, kinds: Any, plan: ir.Value, slot: ir.Value) -> ir.Value:
    return builder.trunc(_plan_slot(builder, plan, slot), I32)


@operation(2, lambda *kinds: Pointer(32, True, 1))
def plan_table(builder: ir.IRBuilder, kinds: Any, plan: ir.Value, slot: ir.Value) -> ir.Value:
    return builder.inttoptr(_plan_slot(builder, plan, slot), I32.as_pointer())


def _transposed(builder: ir.IRBuilder, rows: list[ir.Value]) -> list[ir.Value]:
    """Four perfect shuffles transpose a 16 x 16 tile."""
    half = TILE // 2
    zips = [constants(start + i // 2 + i % 2 * TILE for i in range(TILE)) for start in (0, half)]
    for _ in range(4):
        rows = [builder.shuffle_vector(rows[i], rows[i + half], order) for i in range(half) for order in zips]
    return rows


@operation(4, lambda array, frames, stride, length: Pointer(32, True, frames.lanes))
def row(builder: ir.IRBuilder, kinds: Any, array: ir.Value, frames: ir.Value, stride: ir.Value, size: ir.Value) -> Any:
    """Copy each lane's frame into a local array with the frame innermost."""
    lanes, signed, length = count_of(frames), kinds[0].signed, convert(builder, size, 32, 1)
    starts = builder.mul(frames, convert(builder, stride, 32, lanes))
    local = _allocate(builder, 32, lanes, length)
    with builder.if_else(builder.icmp_signed("<", length, I32(TILE))) as (short, long):
        with short, cgutils.for_range(builder, length) as loop:
            column = _gather(builder, _at(builder, array, loop.index), starts)
            builder.store(convert(builder, column, 32, lanes, signed), _at(builder, local, loop.index))
        with long, cgutils.for_range_slice(builder, I32(0), length, I32(TILE)) as (position, _):
            first = call_llvm(builder, "smin", I32, position, builder.sub(length, I32(TILE)))  # the last tile overlaps
            source_type, tile_type = llvm_type(kinds[0].bits, TILE).as_pointer(), llvm_type(32, TILE).as_pointer()
            for tile in range(lanes // TILE):
                offsets = [builder.extract_element(starts, I32(tile * TILE + lane)) for lane in range(TILE)]
                places = [_at(builder, array, builder.add(offset, first)) for offset in offsets]
                rows = [builder.load(builder.bitcast(place, source_type), align=1) for place in places]
                columns = _transposed(builder, [convert(builder, each, 32, TILE, signed) for each in rows])
                for number, column in enumerate(columns):
                    target = builder.bitcast(_at(builder, local, builder.add(first, I32(number))), tile_type)
                    builder.store(column, _at(builder, target, I32(tile)))
    return local


@operation(0, lambda: types.voidptr)
def save_stack(builder: ir.IRBuilder, kinds: Any) -> ir.Value:
    signature = ir.FunctionType(cgutils.voidptr_t, [])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, "llvm.stacksave"), [])


@operation(1, _nothing)
def restore_stack(builder: ir.IRBuilder, kinds: Any, stack: ir.Value) -> None:
    signature = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t])
    builder.call(cgutils.get_or_insert_function(builder.module, signature, "llvm.stackrestore"), [stack])


# Native primitives: see kernels/primitives.py for their definitions.


@operation(1, widest)
def bit_length(builder: ir.IRBuilder, kinds: Any, value: ir.Value) -> ir.Value:
    zeros = call_llvm(builder, "ctlz", value.type, value, ir.IntType(1)(0))
    return builder.sub(convert(builder, I32(32), 32, count_of(value)), zeros)


@operation(3, widest)
def wrapping_mac(builder: ir.IRBuilder, kinds: Any, *values: ir.Value) -> ir.Value:
    total, first, second = _alike(builder, kinds, *values)
    return builder.add(total, builder.mul(first, second))


@compiled
def word_at(words: Any, offset: Any) -> Any:
    return load(words, RShift(offset, 2))


@compiled
def entry_or_zero(table: Any, place: Any, last: Any) -> Any:
    return load(table, smaller(place, last))


@compiled
def add_if_negative(total: Any, x: Any) -> Any:
    return Add(total, smaller(x, 0))


mac, wrapping_add = wrapping_mac, Add
held = in_turn = operation(1, lambda kind: kind)(lambda b, _, x: x)
quadratic_shortfall = operation(1, widest)(lambda b, _, term: ir.Constant(term.type, None))


@operation(1, widest)
def quadratic_term(builder: ir.IRBuilder, kinds: Any, x: ir.Value) -> ir.Value:
    return builder.add(builder.shl(x, convert(builder, I32(16), 32, count_of(x))), builder.mul(x, x))


def _halves(builder: ir.IRBuilder, value: ir.Value) -> ir.Value:
    return builder.bitcast(value, llvm_type(16, 2 * count_of(value)))


def _dual_mac(builder: ir.IRBuilder, total: ir.Value, *factors: ir.Value) -> ir.Value:
    """Add the products of both halves of each word, in the shape that LLVM turns into one instruction (pmaddwd)."""
    halves = 2 * count_of(total)
    products = builder.mul(*(builder.sext(each, llvm_type(32, halves)) for each in factors))
    low, high = (builder.shuffle_vector(products, products, constants(range(i, halves, 2))) for i in (0, 1))
    return builder.add(total, builder.bitcast(builder.add(low, high), total.type))


@operation(3, widest)
def quadratic(builder: ir.IRBuilder, kinds: Any, *values: ir.Value) -> ir.Value:
    total, coefficients, term = _alike(builder, kinds, *values)
    return _dual_mac(builder, total, _halves(builder, coefficients), _halves(builder, term))


@operation(3, widest)
def add_squared_gaps(builder: ir.IRBuilder, kinds: Any, *values: ir.Value) -> ir.Value:
    total, first, second = _alike(builder, kinds, *values)
    gaps = builder.sub(_halves(builder, first), _halves(builder, second))
    return _dual_mac(builder, total, gaps, gaps)


# The counting build


def _update(builder: ir.IRBuilder, place: ir.Value, how: str, value: ir.Value) -> None:
    old = builder.load(place)
    builder.store(builder.add(old, value) if how == "add" else call_llvm(builder, how, I64, old, value), place)


@operation(2, _nothing)
def tick(builder: ir.IRBuilder, kinds: Any, tally: ir.Value, slot: ir.Value) -> None:
    _update(builder, _at(builder, tally, slot), "add", builder.load(tally))


@operation(4, lambda tally, slot, value, cut: widest(value))
def watch(builder: ir.IRBuilder, kinds: Any, tally: ir.Value, slot: ir.Value, value: ir.Value, cut: ir.Value) -> Any:
    lanes, in_flight = count_of(value), builder.load(tally)
    cuts = convert(builder, convert(builder, cut, 1, lanes), 32, lanes)
    if lanes > 1:
        real = builder.icmp_signed("<", constants(range(lanes)), convert(builder, in_flight, 32, lanes))
        cuts = builder.and_(cuts, convert(builder, real, 32, lanes))
    for offset, (how, seen) in enumerate((("smin", value), ("smax", value), ("add", in_flight), ("add", cuts))):
        if count_of(seen) > 1:
            seen = call_llvm(builder, f"vector.reduce.{how}", seen.type.element, seen)
        _update(builder, _at(builder, _at(builder, tally, slot), I32(offset)), how, convert(builder, seen, 64, 1))
    return value

"""Numba types for values and arrays that hold several frames at once, and the means to define intrinsics on them."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

I32, I64 = ir.IntType(32), ir.IntType(64)


def llvm_type(bits: int, lanes: int) -> ir.Type:
    return ir.VectorType(ir.IntType(bits), lanes) if lanes > 1 else ir.IntType(bits)


class Word(types.Type):
    """A vector or a 64-bit value. Numba's own integers all stand for 32-bit scalars."""

    def __init__(self, bits: int, lanes: int) -> None:
        self.bits, self.lanes = bits, lanes
        super().__init__(f"Word{bits}x{lanes}")


class Pointer(types.Type):
    """An array, or with several lanes one array a frame, stored frame-innermost."""

    def __init__(self, bits: int, signed: bool, lanes: int) -> None:
        self.bits, self.signed, self.lanes = bits, signed, lanes
        super().__init__(f"Pointer{'i' if signed else 'u'}{bits}x{lanes}")


@register_model(Word)
class _WordModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Word) -> None:
        super().__init__(manager, kind, llvm_type(kind.bits, kind.lanes))


@register_model(Pointer)
class _PointerModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Pointer) -> None:
        super().__init__(manager, kind, llvm_type(kind.bits, kind.lanes).as_pointer())


def word(bits: int, lanes: int) -> types.Type:
    return {(1, 1): types.boolean, (32, 1): types.int32}.get((bits, lanes)) or Word(bits, lanes)


def lanes_of(*kinds: types.Type) -> int:
    return max(getattr(kind, "lanes", 1) for kind in kinds)


def bits_of(*kinds: types.Type) -> int:
    return max(32, *(kind.bits if isinstance(kind, Word) else 32 for kind in kinds))


def widest(*kinds: types.Type) -> types.Type:
    return word(bits_of(*kinds), lanes_of(*kinds))


def count_of(value: ir.Value) -> int:
    return getattr(value.type, "count", 1)


def constants(values: Iterable[int]) -> ir.Constant:
    values = list(values)
    return ir.Constant(ir.VectorType(I32, len(values)), values)


def convert(builder: ir.IRBuilder, value: ir.Value, bits: int, lanes: int, signed: bool = True) -> ir.Value:
    """Resize a value and spread it over the lanes. One bit means "is not zero"."""
    have, sized = getattr(value.type, "element", value.type).width, llvm_type(bits, count_of(value))
    if have > bits == 1:
        value = builder.icmp_signed("!=", value, ir.Constant(value.type, None))
    elif have > bits:
        value = builder.trunc(value, sized)
    elif have < bits:
        value = builder.sext(value, sized) if signed and have > 1 else builder.zext(value, sized)
    if lanes == count_of(value):
        return value
    first = builder.insert_element(ir.Constant(llvm_type(bits, lanes), None), value, I32(0))
    return builder.shuffle_vector(first, first, constants([0] * lanes))


def call_llvm(builder: ir.IRBuilder, name: str, result: ir.Type, *arguments: ir.Value) -> ir.Value:
    """Call an LLVM intrinsic that is overloaded on the type of its first argument."""
    kind = arguments[0].type
    suffix = f"v{kind.count}{kind.element}" if isinstance(kind, ir.VectorType) else str(kind)
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, f"llvm.{name}.{suffix}"), arguments)


def operation(arity: int, result: Callable[..., types.Type]) -> Callable[[Callable[..., Any]], Any]:
    """Make an intrinsic of `emit(builder, argument_types, *values)`; `result` maps argument types to its type."""

    def define(emit: Callable[..., Any]) -> Any:
        def typed(*kinds: types.Type) -> Any:
            def generate(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
                return emit(builder, signature.args, *values) or context.get_dummy_value()

            return result(*kinds)(*kinds), generate

        # Numba reads an intrinsic's arity from its Python signature.
        by_arity = (
            lambda _: typed(),
            lambda _, a: typed(a),
            lambda _, a, b: typed(a, b),
            lambda _, a, b, c: typed(a, b, c),
            lambda _, a, b, c, d: typed(a, b, c, d),
        )
        return intrinsic(by_arity[arity])

    return define

"""A kernel's syntax tree, with all that the checker decided about it. Every back end reads this."""

from __future__ import annotations

import ast
import operator
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, NoReturn

from fixedvq.compiler.kinds import Array, Definition, Struct, Type, fields_of, is_plan

ARITHMETIC: dict[type, Callable[[int, int], int]] = {
    **{ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul, ast.FloorDiv: operator.floordiv},
    **{ast.LShift: operator.lshift, ast.RShift: operator.rshift},
    **{ast.BitAnd: operator.and_, ast.BitOr: operator.or_, ast.BitXor: operator.xor},
}
COMPARISONS: dict[type, tuple[str, Callable[[int, int], bool]]] = {
    **{ast.Lt: ("<", operator.lt), ast.LtE: ("<=", operator.le), ast.Eq: ("==", operator.eq)},
    **{ast.Gt: (">", operator.gt), ast.GtE: (">=", operator.ge), ast.NotEq: ("!=", operator.ne)},
}


class KernelSyntaxError(SyntaxError):
    """A kernel uses something outside the language."""


@dataclass(eq=False)
class Variable:
    name: str
    type: Type
    declared: ast.AST  # a parameter, a loop, or the target of the first assignment
    reassigned: bool = False


@dataclass(frozen=True)
class Loop:
    kind: str
    start: ast.expr
    stop: ast.expr
    step: ast.expr
    factor: int  # frames at once, or times unrolled


@dataclass(eq=False)
class Checked:
    """A place is what can be written: a Variable, or the memory of an array or record, named by its origin."""

    kernel: Definition
    node: ast.FunctionDef
    returns: Type = "None"
    parameters: list[Variable] = field(default_factory=list)
    types: dict[ast.expr, Type] = field(default_factory=dict)
    constants: dict[ast.expr, int] = field(default_factory=dict)  # literals, and a module's integers
    variables: dict[ast.expr, Variable] = field(default_factory=dict)
    origins: dict[ast.AST, ast.AST] = field(default_factory=dict)  # the parameter, scratch or row that a view is in
    reads: dict[ast.expr, set[object]] = field(default_factory=dict)  # places
    writes: dict[ast.expr, set[object]] = field(default_factory=dict)
    assignments: dict[ast.stmt, list[tuple[ast.expr, ast.expr]]] = field(default_factory=dict)  # targets and values
    loops: dict[ast.For, Loop] = field(default_factory=dict)
    callees: dict[ast.Call, Checked] = field(default_factory=dict)

    @property
    def body(self) -> list[ast.stmt]:
        return self.node.body[1:] if ast.get_docstring(self.node) else self.node.body

    @property
    def has_lanes(self) -> bool:
        own = any(loop.kind == "lanes" for loop in self.loops.values())
        return own or any(callee.has_lanes for callee in set(self.callees.values()))

    @property
    def has_loop(self) -> bool:
        """Whether it has a loop of its own that may stay one in C."""
        return any(loop.kind != "unrolled" for loop in self.loops.values())

    def declares(self, target: ast.expr) -> bool:
        return target in self.variables and self.variables[target].declared is target

    def element(self, node: ast.expr) -> str:
        """The type that an array's element or a record's scalar is stored in, or "" for anything else."""
        owner = self.types.get(getattr(node, "value", node))
        if isinstance(node, ast.Attribute) and isinstance(owner, Struct):
            return str(fields_of(owner.record)[node.attr])
        return owner.element if isinstance(node, ast.Subscript) and isinstance(owner, Array) else ""

    def refuse(self, node: ast.AST, reason: str) -> NoReturn:
        file, text = self.kernel.function.__code__.co_filename, ast.unparse(node).partition("\n")[0]
        raise KernelSyntaxError(f"{file}:{getattr(node, 'lineno', self.node.lineno)}: {reason}: {text[:60]!r}")

    def known(self, node: ast.expr, design: Mapping[str, Any] = {}) -> int | None:
        """The value of an expression of constants and of the plans' fields in `design`, or None."""
        match node:
            case ast.Attribute(value=owner, attr=name) if is_plan(self.types[owner]) and name in design:
                return int(design[name]) if isinstance(self.types[node], str) else None
            case ast.BinOp(left=left, op=op, right=right) | ast.Compare(left=left, ops=[op], comparators=[right]):
                a, b = self.known(left, design), self.known(right, design)
                if a is None or b is None or not is_defined(op, b, 64):
                    return None
                return int((ARITHMETIC.get(type(op)) or COMPARISONS[type(op)][1])(a, b))
            case ast.UnaryOp(op=sign, operand=operand) if (value := self.known(operand, design)) is not None:
                return -value if isinstance(sign, ast.USub) else int(not value)
            case ast.IfExp(test=test, body=chosen, orelse=other) if (taken := self.known(test, design)) is not None:
                return self.known(chosen if taken else other, design)
            case ast.BoolOp(op=connective, values=operands):
                for operand in operands:
                    if (value := self.known(operand, design)) is None or bool(value) == isinstance(connective, ast.Or):
                        break
                return None if value is None else int(bool(value))
        return self.constants.get(node)


def is_defined(op: ast.AST, right: int, bits: int) -> bool:
    """Say whether C gives an operation on this many bits a result with this right operand."""
    if isinstance(op, ast.LShift | ast.RShift):
        return 0 <= right < bits - isinstance(op, ast.LShift)
    return right != 0 or not isinstance(op, ast.FloorDiv)


def word_of(node: ast.AST) -> str | None:
    """The name that a call calls."""
    return node.func.id if isinstance(node, ast.Call) and isinstance(node.func, ast.Name) else None

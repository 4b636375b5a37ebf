"""Checks a kernel against the language and types it, once, for the host build, the counter and the translator."""

from __future__ import annotations

import ast
import inspect
from dataclasses import dataclass
from functools import cache
from typing import Any, NoReturn

from fixedvq.compiler.language import Kernel, Plan, Record


class KernelSyntaxError(SyntaxError):
    """A kernel uses something outside the language."""


@dataclass(frozen=True)
class Array:
    element: str
    writable: bool


# A scalar's name, an array, or a Plan or Record class.
Type = str | Array | type

SCALARS = ("Index", "i32", "i64")  # each converts to those after it without a cast
ELEMENTS = ("i8", "u8", "i16", "u16", "fast16", "i32", "i64")
LOOPS = ("range", "lanes", "unrolled", "unrolled_by")
ARITHMETIC = (ast.Add, ast.Sub, ast.Mult, ast.FloorDiv, ast.LShift, ast.RShift, ast.BitAnd, ast.BitOr, ast.BitXor)
COMPARISONS = (ast.Lt, ast.LtE, ast.Gt, ast.GtE, ast.Eq, ast.NotEq)


def is_plan(kind: Type) -> bool:
    return isinstance(kind, type) and issubclass(kind, Plan)


def type_named(annotation: ast.expr, names: dict[str, Any]) -> Type | None:
    match annotation:
        case ast.Constant(value=None):
            return "None"
        case ast.Name(id=name) if name in (*SCALARS, "bool"):
            return name
        case ast.Name(id=name) if isinstance(names.get(name), type) and issubclass(names[name], Plan | Record):
            return names[name]
        case ast.Subscript(value=ast.Name(id="In" | "Out" as access), slice=ast.Name(id=name)) if name in ELEMENTS:
            return Array(name, access == "Out")
    return None


@cache
def fields_of(struct: type) -> dict[str, Type]:
    """The fields of a Plan or Record, its base's first. Its module postpones annotations, so they are still text."""
    texts = {name: text for base in reversed(struct.__mro__) for name, text in inspect.get_annotations(base).items()}
    parsed = {name: ast.parse(text, mode="eval").body for name, text in texts.items()}
    return {name: type_named(annotation, {}) or "Index" for name, annotation in parsed.items()}


@dataclass(frozen=True)
class Loop:
    kind: str
    start: ast.expr
    stop: ast.expr
    step: ast.expr
    factor: int | None  # lanes at once, or times unrolled


@cache
def _definitions(module: Any) -> dict[str, ast.FunctionDef]:
    body = ast.parse(inspect.getsource(module)).body
    return {node.name: node for node in body if isinstance(node, ast.FunctionDef)}


class Checked:
    """A kernel's syntax tree, with the type of every expression."""

    def __init__(self, kernel: Kernel) -> None:
        self.kernel = kernel
        self.names = kernel.function.__globals__
        self.file = kernel.function.__code__.co_filename
        self.node = _definitions(inspect.getmodule(kernel.function))[kernel.name]
        self.doc = ast.get_docstring(self.node)
        self.body = self.node.body[1:] if self.doc else self.node.body
        self.parameters = {each.arg: self._annotation(each.annotation, each) for each in self.node.args.args}
        self.returns = self._annotation(self.node.returns, self.node)
        self.types: dict[ast.expr, Type] = {}
        self.loops: dict[ast.For, Loop] = {}
        self.declarations: set[ast.expr] = set()
        self.reassigned: set[str] = set()
        if not kernel.native:
            self._block(self.body, dict(self.parameters))

    def callee(self, call: ast.Call) -> Kernel | None:
        found = self.names.get(ast.unparse(call.func))
        return found if isinstance(found, Kernel) else None

    def constant(self, node: ast.expr) -> int | None:
        """The value of a literal or of a module's integer constant."""
        value = node.value if isinstance(node, ast.Constant) else self.names.get(getattr(node, "id", ""))
        return int(value) if isinstance(value, int) else None

    def refuse(self, node: ast.AST, reason: str) -> NoReturn:
        raise KernelSyntaxError(f"{self.file}:{getattr(node, 'lineno', 0)}: {reason}: {ast.unparse(node)[:60]!r}")

    def _annotation(self, annotation: ast.expr | None, owner: ast.AST) -> Type:
        return (annotation and type_named(annotation, self.names)) or self.refuse(owner, "needs a kernel type")

    def _block(self, body: list[ast.stmt], outer: dict[str, Type]) -> None:
        scope = dict(outer)  # names last to the end of their block, as in C
        for statement in body:
            self._statement(statement, scope)

    def _statement(self, node: ast.stmt, scope: dict[str, Type]) -> None:
        match node:
            case ast.AnnAssign(target=ast.Name(id=name) as target, value=ast.expr() as value) if name not in scope:
                scope[name] = self.types[target] = self._annotation(node.annotation, node)
                self.declarations.add(target)
                self._fit(value, scope[name], scope)
            case ast.Assign():
                pairs = assignments(node) or self.refuse(node, "unsupported assignment")
                for place, (written, value) in enumerate(pairs):
                    earlier = {ast.unparse(done) for done, _ in pairs[:place]}
                    if earlier & {ast.unparse(part) for part in ast.walk(value) if isinstance(part, ast.expr)}:
                        self.refuse(node, "a tuple assignment reads what it has written")
                    self._assign(written, value, scope)
            case ast.AugAssign(target=target, op=op, value=value) if isinstance(op, ARITHMETIC):
                self._type(target, scope)
                self._assign(target, value, scope)
            case ast.For(target=ast.Name(id=name), orelse=[]) if name not in scope:
                self.loops[node] = self._loop(node.iter, scope)
                self._block(node.body, scope | {name: "Index"})
            case ast.If(test=test):
                self._condition(test, scope)
                self._block(node.body, scope)
                self._block(node.orelse, scope)
            case ast.Return(value=ast.expr() as value):
                self._fit(value, self.returns, scope)
            case ast.Expr(value=ast.Call() as call):
                self._type(call, scope)
            case ast.Return() | ast.Break():
                pass
            case _:
                self.refuse(node, "unsupported statement")

    def _assign(self, target: ast.expr, value: ast.expr, scope: dict[str, Type]) -> None:
        match target:
            case ast.Name(id=name) if name not in scope:
                scope[name] = self.types[target] = self._type(value, scope)
                self.declarations.add(target)
                return
            case ast.Name(id=name) if name not in self.parameters:
                self.reassigned.add(name)
            case ast.Subscript(value=array) if getattr(self._type(array, scope), "writable", False):
                pass
            case ast.Attribute(value=owner) if not is_plan(self._type(owner, scope)):
                pass
            case _:
                self.refuse(target, "cannot be written")
        self._fit(value, self._type(target, scope), scope)

    def _loop(self, node: ast.expr, scope: dict[str, Type]) -> Loop:
        if not (isinstance(node, ast.Call) and ast.unparse(node.func) in LOOPS and node.args and not node.keywords):
            self.refuse(node, "unsupported loop")
        kind, bounds, factor = ast.unparse(node.func), list(node.args), None
        if kind == "unrolled_by":
            factor = self.constant(bounds.pop(0))
        elif kind == "lanes":
            factor = self.constant(bounds.pop()) if len(bounds) > 1 else 16
        start, stop = bounds[:2] if len(bounds) > 1 else (ast.Constant(0), bounds[0])
        step = bounds[2] if len(bounds) > 2 else ast.Constant(1)
        for bound in (start, stop, step):
            self._fit(bound, "Index", scope)
        return Loop(kind, start, stop, step, factor)

    def _condition(self, node: ast.expr, scope: dict[str, Type]) -> None:
        if self._type(node, scope) not in ("bool", "Index"):
            self.refuse(node, "a condition must be a comparison or a flag")

    def _fit(self, node: ast.expr, wanted: Type, scope: dict[str, Type]) -> None:
        found = self._type(node, scope)
        widens = found in SCALARS and wanted in SCALARS and SCALARS.index(str(found)) < SCALARS.index(str(wanted))
        reads = isinstance(found, Array) and wanted == Array(found.element, False)
        extends = isinstance(found, type) and isinstance(wanted, type) and issubclass(found, wanted)
        if not (found == wanted or widens or reads or extends):
            self.refuse(node, f"is {found} where {wanted} is needed")

    def _widest(self, nodes: list[ast.expr], scope: dict[str, Type]) -> str:
        for node in nodes:
            self._fit(node, "i64", scope)
        return max((str(self.types[node]) for node in nodes), key=SCALARS.index)

    def _type(self, node: ast.expr, scope: dict[str, Type]) -> Type:
        self.types[node] = self._infer(node, scope)
        return self.types[node]

    def _infer(self, node: ast.expr, scope: dict[str, Type]) -> Type:
        match node:
            case ast.Name(id=name) if name in scope:
                return scope[name]
            case ast.Constant(value=bool()):
                return "bool"
            case ast.Name() | ast.Constant() if self.constant(node) is not None:
                return "Index"
            case ast.Attribute(value=owner, attr=name):
                struct = self._type(owner, scope)
                if isinstance(struct, type) and name in fields_of(struct):
                    return fields_of(struct)[name]
            case ast.Subscript(value=owner, slice=index) if isinstance(array := self._type(owner, scope), Array):
                if not isinstance(index, ast.Slice):
                    self._fit(index, "i32", scope)
                    return "i64" if array.element == "i64" else "i32"
                if index.lower and not index.upper and not index.step:
                    self._fit(index.lower, "i32", scope)
                    return array
            case ast.BinOp(left=left, op=op, right=right) if isinstance(op, ARITHMETIC):
                return self._widest([left, right], scope)
            case ast.UnaryOp(op=ast.USub(), operand=operand):
                return self._widest([operand], scope)
            case ast.Compare(left=left, ops=[op], comparators=[right]) if isinstance(op, COMPARISONS):
                self._widest([left, right], scope)
                return "bool"
            case ast.BoolOp() | ast.UnaryOp(op=ast.Not()):
                for operand in node.values if isinstance(node, ast.BoolOp) else [node.operand]:
                    self._condition(operand, scope)
                return "bool"
            case ast.IfExp(test=test, body=chosen, orelse=other):
                self._condition(test, scope)
                return self._widest([chosen, other], scope)
            case ast.Call(func=ast.Name(id=name), keywords=[]):
                return self._call(node, name, scope)
        self.refuse(node, "unsupported expression")

    def _call(self, node: ast.Call, name: str, scope: dict[str, Type]) -> Type:
        match name, node.args:
            case (("Index" | "i32" | "i64"), [value]):
                self._widest([value], scope)
                return name
            case "signal", [ast.Constant(value=str()), value]:
                return self._widest([value], scope)
            case "pinned", [view] if isinstance(self._type(view, scope), Array):
                return self.types[view]
            case "scratch", [ast.Name(id=element), length] if element in ELEMENTS:
                self._fit(length, "Index", scope)
                return Array(element, True)
            case "row", [owner, *sizes] if len(sizes) == 3 and isinstance(array := self._type(owner, scope), Array):
                for size in sizes:
                    self._fit(size, "Index", scope)
                return Array(array.element, False)
        callee = check(self.callee(node) or self.refuse(node, "calls something that is not a kernel"))
        if len(node.args) != len(callee.parameters):
            self.refuse(node, f"{name} takes {len(callee.parameters)} arguments")
        for argument, wanted in zip(node.args, callee.parameters.values(), strict=True):
            self._fit(argument, wanted, scope)
        return callee.returns


def assignments(node: ast.Assign | ast.AnnAssign) -> list[tuple[ast.expr, ast.expr]]:
    """The (target, value) pairs of an assignment, in the order in which they happen."""
    match node:
        case ast.Assign(targets=[ast.Tuple(elts=targets)], value=ast.Tuple(elts=values)):
            return list(zip(targets, values, strict=True))
        case ast.Assign(targets=[target], value=value) | ast.AnnAssign(target=target, value=ast.expr() as value):
            return [(target, value)]
    return []


@cache
def check(kernel: Kernel) -> Checked:
    return Checked(kernel)

"""Checks a kernel against the language and types it, once, for the host build, the counter and the translator.

Whatever Python, the host and C would not all compute alike is refused here, with its file and line.
"""

from __future__ import annotations

import ast
import copy
import inspect
from dataclasses import replace
from functools import cache
from itertools import permutations
from typing import Any, NoReturn

from fixedvq.compiler.kinds import (
    BITS,
    ELEMENTS,
    SCALARS,
    Array,
    Definition,
    Struct,
    Type,
    fields_of,
    is_all_words,
    is_writable,
    type_of,
    wrapped,
)
from fixedvq.compiler.lanes import check_lanes
from fixedvq.compiler.tree import (
    ARITHMETIC,
    COMPARISONS,
    Checked,
    KernelSyntaxError,
    Loop,
    Variable,
    is_defined,
    word_of,
)

CASTS = ("Index", "i8", "u8", "i16", "u16", "i32", "i64")
TABLES = ast.Pass()  # the origin of every plan's tables

Scope = dict[str, Variable]

_checked: dict[Definition, Checked] = {}


@cache
def _functions(module: Any) -> dict[int, ast.FunctionDef]:
    body = ast.parse(inspect.getsource(module)).body
    return {
        node.decorator_list[0].lineno: node
        for node in body
        if isinstance(node, ast.FunctionDef) and node.decorator_list
    }


def check(kernel: Definition, callers: tuple[Definition, ...] = ()) -> Checked:
    if kernel not in _checked:
        code = kernel.function.__code__
        node = _functions(inspect.getmodule(kernel.function)).get(code.co_firstlineno)
        if not node:
            raise KernelSyntaxError(
                f"{code.co_filename}:{code.co_firstlineno}: a kernel must be at a module's top level"
            )
        checked = Checked(kernel, node)
        _Checker(checked, (*callers, kernel)).function()
        check_lanes(checked)
        _checked.setdefault(kernel, checked)
    return _checked[kernel]


def _always_returns(body: list[ast.stmt]) -> bool:
    last = body[-1] if body else None
    if isinstance(last, ast.If):
        return _always_returns(last.body) and _always_returns(last.orelse)
    return isinstance(last, ast.Return)


def _path(node: ast.expr) -> list[str]:
    """The variable that a view starts from, and the fields on the way."""
    if isinstance(node, ast.Attribute):
        return [*_path(node.value), node.attr]
    return _path(node.value) if isinstance(node, ast.Subscript) else [getattr(node, "id", "")]


def _are_other_fields(first: ast.expr, second: ast.expr) -> bool:
    (root, *fields), (other_root, *other_fields) = _path(first), _path(second)
    return root == other_root and any(a != b for a, b in zip(fields, other_fields, strict=False))


class _Checker:
    def __init__(self, checked: Checked, callers: tuple[Definition, ...]) -> None:
        self.tree, self.types, self.callers = checked, checked.types, callers
        self.outside = checked.kernel.outside

    def function(self) -> None:
        tree, node, listed = self.tree, self.tree.node, self.tree.node.args
        if listed.defaults or listed.posonlyargs or listed.kwonlyargs or listed.vararg or listed.kwarg:
            self.refuse(listed, "a kernel takes plain parameters, without defaults")
        tree.parameters = [Variable(each.arg, self.annotation(each.annotation, each), each) for each in listed.args]
        tree.origins |= {each: each for each in listed.args}
        tree.returns = self.annotation(node.returns, listed)
        self.block(tree.body, {each.name: each for each in tree.parameters})
        if tree.returns != "None" and not (isinstance(tree.returns, str) and _always_returns(tree.body)):
            self.refuse(node.body[-1], "every path must end by returning a scalar")

    def refuse(self, node: ast.AST, reason: str) -> NoReturn:
        self.tree.refuse(node, reason)

    def annotation(self, node: ast.expr | None, owner: ast.AST) -> Type:
        kind = node and type_of(eval(compile(ast.Expression(node), "", "eval"), self.outside))
        return kind or self.refuse(owner, "needs a kernel type")

    def block(self, body: list[ast.stmt], outer: Scope) -> None:
        scope = dict(outer)  # names last to the end of their block, as in C
        for statement in body:
            self.statement(statement, scope)

    def statement(self, node: ast.stmt, scope: Scope) -> None:
        match node:
            case ast.AnnAssign(target=ast.Name(id=name) as target, value=ast.expr() as value) if name not in scope:
                self.assign(node, [(target, value)], scope, self.annotation(node.annotation, node))
            case ast.Assign(targets=[ast.Tuple(elts=targets)], value=ast.Tuple(elts=values)) if len(targets) == len(
                values
            ):
                self.assign(node, list(zip(targets, values, strict=True)), scope)
            case ast.Assign(targets=[target], value=value):
                self.assign(node, [(target, value)], scope)
            case ast.AugAssign(target=target, op=op, value=value):
                before = copy.copy(target)
                before.ctx = ast.Load()
                self.assign(node, [(target, ast.copy_location(ast.BinOp(before, op, value), node))], scope)
            case ast.For(target=ast.Name(id=name) as target, orelse=[]) if name not in scope:
                self.tree.loops[node] = self.loop(node.iter, scope)
                self.tree.variables[target] = Variable(name, "Index", node)
                self.block(node.body, scope | {name: self.tree.variables[target]})
            case ast.If(test=test):
                self.condition(test, scope)
                self.block(node.body, scope)
                self.block(node.orelse, scope)
            case ast.Return(value=ast.expr() as value) if self.tree.returns != "None":
                self.fit(value, self.tree.returns, scope)
            case ast.Return(value=None) if self.tree.returns == "None":
                pass
            case ast.Expr(value=ast.Call() as call):
                self.type(call, scope)
            case ast.Break():
                pass
            case _:
                self.refuse(node, "unsupported statement")

    def assign(self, node: ast.stmt, pairs: list[tuple[ast.expr, ast.expr]], scope: Scope, stated: Type = "") -> None:
        """Python finds every value before it assigns any, and C takes the pairs in turn. The two must agree."""
        tree, written = self.tree, set[object]()
        tree.assignments[node] = pairs
        for _, value in pairs:
            self.type(value, scope, may_allocate=True)
        for target, value in pairs:
            if written & tree.reads[value] or (written and tree.writes[value]):
                self.refuse(node, "a tuple assignment reads what it has written")
            if isinstance(target, ast.Name) and target.id not in scope:
                scope[target.id] = Variable(target.id, stated or self.types[value], target)
                tree.origins[target] = tree.origins.get(value, target)
            self.require(value, self.type(target, scope))
            self.unordered(node, [target, value])
            written |= {self.place(target, value), *tree.writes[target]}

    def place(self, target: ast.expr, value: ast.expr) -> object:
        tree = self.tree
        if self.types[target] == "None" or (word_of(value) == "scratch" and not tree.declares(target)):
            self.refuse(value, "cannot be assigned here")
        match target:
            case ast.Name() if tree.declares(target):
                return tree.variables[target]
            case ast.Name() if isinstance(tree.variables[target].declared, ast.Name) and not isinstance(
                self.types[target], Struct | type
            ):
                if tree.origins.get(target) is not tree.origins.get(value):
                    self.refuse(target, "a view cannot move to another array")
                tree.variables[target].reassigned = True
                return tree.variables[target]
            case ast.Subscript(value=owner) | ast.Attribute(value=owner) if is_writable(self.types[owner]):
                if isinstance(self.types[target], str):
                    return tree.origins[owner]
        self.refuse(target, "cannot be written")

    def unordered(self, node: ast.AST, parts: list[ast.expr]) -> None:
        for first, second in permutations(parts, 2):
            if self.tree.writes[first] & self.tree.reads[second]:
                self.refuse(node, "C leaves open whether the call writes before the rest reads; make two statements")

    def loop(self, node: ast.expr, scope: Scope) -> Loop:
        kind, factor = word_of(node) or "", 1
        if not isinstance(node, ast.Call) or node.keywords:
            self.refuse(node, "unsupported loop")
        bounds = list(node.args)
        for bound in bounds:
            self.fit(bound, "Index", scope)
        match kind, len(bounds):
            case "unrolled_by", 2 | 3 | 4:
                factor = self.tree.known(bounds.pop(0)) or 0
            case "lanes", 1 | 2:
                factor = (self.tree.known(bounds.pop()) or 0) if len(bounds) > 1 else 16
            case (("range" | "unrolled"), 1 | 2 | 3):
                pass
            case _:
                self.refuse(node, "unsupported loop")
        start, stop = bounds[:2] if len(bounds) > 1 else (ast.Constant(0), bounds[0])
        step = bounds[2] if len(bounds) > 2 else ast.Constant(1)
        for bound in (start, stop, step):
            self.type(bound, scope)
        if factor < 1 or (kind == "lanes" and factor not in (8, 16, 32, 64)) or self.tree.known(step) == 0:
            self.refuse(node, "needs a step other than 0, a constant factor, or 8, 16, 32 or 64 lanes")
        return Loop(kind, start, stop, step, factor)

    def condition(self, node: ast.expr, scope: Scope) -> None:
        if self.type(node, scope) not in ("bool", "Index"):
            self.refuse(node, "a condition must be a comparison or a flag")

    def fit(self, node: ast.expr, wanted: Type, scope: Scope) -> None:
        self.type(node, scope)
        self.require(node, wanted)

    def require(self, node: ast.expr, wanted: Type) -> None:
        found = self.types[node]
        widens = found in SCALARS and wanted in SCALARS and SCALARS.index(str(found)) < SCALARS.index(str(wanted))
        reads = isinstance(found, Array | Struct) and wanted == replace(found, writable=False)
        extends = isinstance(found, type) and isinstance(wanted, type) and issubclass(found, wanted)
        if not (found == wanted or widens or reads or extends):
            self.refuse(node, f"is {found} where {wanted} is needed")

    def widest(self, nodes: list[ast.expr], scope: Scope) -> str:
        for node in nodes:
            self.fit(node, "i64", scope)
        return max((str(self.types[node]) for node in nodes), key=SCALARS.index)

    def type(self, node: ast.expr, scope: Scope, may_allocate: bool = False) -> Type:
        """Also note the places that an expression reads and writes."""
        tree = self.tree
        tree.reads[node], tree.writes[node] = set(), set()
        if word_of(node) in ("scratch", "local") and not may_allocate:
            self.refuse(node, "must be assigned to a name")
        kind = self.types[node] = self.infer(node, scope)
        children = (each.lower if isinstance(each, ast.Slice) else each for each in ast.iter_child_nodes(node))
        parts = [each for each in children if isinstance(each, ast.expr) and each in self.types]
        tree.reads[node].update(*(tree.reads[each] for each in parts))
        tree.writes[node].update(*(tree.writes[each] for each in parts))
        if tree.writes[node] and not isinstance(node, ast.IfExp | ast.BoolOp):
            self.unordered(node, parts)
        if kind == "Index" and (value := tree.known(node)) is not None and value != wrapped(value, "i32"):
            self.refuse(node, "a constant must fit 32 bits; make a wider one from i64(...)")
        return kind

    def infer(self, node: ast.expr, scope: Scope) -> Type:
        tree = self.tree
        match node:
            case ast.Name(id=name) if name in scope:
                variable = tree.variables[node] = scope[name]
                tree.reads[node].add(variable)
                if not isinstance(variable.type, str):
                    tree.origins[node] = tree.origins[variable.declared]
                return variable.type
            case ast.Name(id=name) if isinstance(self.outside.get(name), int):
                tree.constants[node] = int(self.outside[name])
                return "Index"
            case ast.Constant(value=int(value)):
                tree.constants[node] = int(value)
                return "bool" if isinstance(value, bool) else "Index"
            case ast.Attribute(value=owner, attr=name) if isinstance(struct := self.type(owner, scope), type):
                if not isinstance(kind := fields_of(struct).get(name), str):
                    tree.origins[node] = TABLES
                return kind or self.refuse(node, "is not a field that a kernel can use")
            case ast.Attribute(value=owner) if isinstance(held := self.types[owner], Struct):
                return self.field(node, held)
            case ast.Subscript(value=owner) if isinstance(array := self.type(owner, scope), Array):
                return self.subscript(node, array, scope)
            case ast.Subscript(value=ast.Name() as owner, slice=index) if isinstance(self.types[owner], Struct):
                self.fit(index, "Index", scope)
                tree.origins[node] = tree.origins[owner]
                return self.types[owner]
            case ast.BinOp(left=left, op=op, right=right) if type(op) in ARITHMETIC:
                widest = self.widest([left, right], scope)
                if isinstance(op, ast.LShift | ast.RShift):
                    self.require(right, "i32")
                if (amount := tree.known(right)) is not None and not is_defined(op, amount, BITS[widest]):
                    self.refuse(node, f"has no result in {BITS[widest]} bits")
                return widest
            case ast.UnaryOp(op=ast.USub(), operand=operand):
                return self.widest([operand], scope)
            case ast.Compare(left=left, ops=[comparison], comparators=[right]) if type(comparison) in COMPARISONS:
                self.widest([left, right], scope)
                return "bool"
            case ast.BoolOp() | ast.UnaryOp(op=ast.Not()):
                for operand in node.values if isinstance(node, ast.BoolOp) else [node.operand]:
                    self.condition(operand, scope)
                return "bool"
            case ast.IfExp(test=test, body=chosen, orelse=other):
                self.condition(test, scope)
                return self.widest([chosen, other], scope)
            case ast.Call(func=ast.Name(id=name), keywords=[]) if name in self.outside:
                if not isinstance(callee := self.outside[name], Definition):
                    return self.word(node, scope)
                if callee not in self.callers:
                    return self.call(node, check(callee, self.callers), scope)
                self.refuse(node, "a kernel cannot call itself")
        self.refuse(node, "unsupported expression")

    def field(self, node: ast.Attribute, owner: Struct) -> Type:
        tree, kind = self.tree, fields_of(owner.record).get(node.attr, "Address")
        if isinstance(kind, Array | Struct):
            tree.origins[node] = tree.origins[node.value]
            return replace(kind, writable=owner.writable)
        if kind == "Address":
            self.refuse(node, "is not a field that a kernel can use")
        if isinstance(node.ctx, ast.Load):
            tree.reads[node].add(tree.origins[node.value])
        return kind if kind in ("bool", *SCALARS) else "i32"

    def subscript(self, node: ast.Subscript, array: Array, scope: Scope) -> Type:
        tree, index = self.tree, node.slice
        if isinstance(index, ast.Slice):
            if index.upper or index.step or not index.lower:
                self.refuse(node, "a view has only a start")
            index, tree.origins[node] = index.lower, tree.origins[node.value]
        elif isinstance(node.ctx, ast.Load):
            tree.reads[node].add(tree.origins[node.value])
        self.fit(index, "i32", scope)
        if (tree.known(index) or 0) < 0:
            self.refuse(node, "an index cannot be negative")
        return array if isinstance(node.slice, ast.Slice) else "i64" if array.element == "i64" else "i32"

    def word(self, node: ast.Call, scope: Scope) -> Type:
        match word_of(node), node.args:
            case str(cast), [value] if cast in CASTS:
                self.widest([value], scope)
                return cast if cast in SCALARS else "i32"
            case "signal", [ast.Constant(value=str()), value]:
                return self.widest([value], scope)
            case "quotient", [_, denominator]:
                kind = self.widest(node.args, scope)
                return kind if self.tree.known(denominator) != 0 else self.refuse(node, "divides by zero")
            case "cursor", [view] if isinstance(self.type(view, scope), Array):
                self.tree.origins[node] = self.tree.origins[view]
                return self.types[view]
            case "scratch", [ast.Name(id=element), length] if element in ELEMENTS and element != "fast16":
                self.fit(length, "Index", scope)
                self.tree.origins[node] = node
                return Array(element, True)
            case "local", [ast.Name(id=name), plan] if record := self.record(name, plan, scope):
                self.tree.origins[node] = node
                return record
            case "as_record", [ast.Name(id=name), plan, words] if record := self.record(name, plan, scope):
                self.fit(words, Array("i32", False), scope)
                return replace(record, writable=self.reinterpreted(node, record, words))
            case "as_words", [owner] if isinstance(struct := self.type(owner, scope), Struct):
                return Array("i32", self.reinterpreted(node, struct, owner))
            case "clear", [memory] if is_writable(whole := self.type(memory, scope)):
                if not (isinstance(whole, Struct) or isinstance(memory, ast.Attribute)):
                    self.refuse(node, "needs a record, or an array that is a field of one")
                self.tree.writes[node].add(self.tree.origins[memory])
                return "None"
            case "row", [owner, *sizes] if len(sizes) == 3 and isinstance(array := self.type(owner, scope), Array):
                for size in sizes:
                    self.fit(size, "Index", scope)
                self.tree.origins[node] = node
                return Array(array.element, False)
        self.refuse(node, "calls something that is not a kernel")

    def record(self, name: str, plan: ast.expr, scope: Scope) -> Struct | None:
        kind = type_of(self.outside.get(name))
        return kind if isinstance(kind, Struct) and isinstance(self.type(plan, scope), type) else None

    def reinterpreted(self, node: ast.expr, struct: Struct, source: ast.expr) -> bool:
        """Note a view of words as a record, or the reverse, and say whether it may be written."""
        if not is_all_words(struct.record):
            self.refuse(node, "needs a record of 32-bit words alone")
        self.tree.origins[node] = self.tree.origins[source]
        return is_writable(self.types[source])

    def call(self, node: ast.Call, callee: Checked, scope: Scope) -> Type:
        tree, memory = self.tree, []
        tree.callees[node] = callee
        if len(node.args) != len(callee.parameters):
            self.refuse(node, f"{callee.kernel.name} takes {len(callee.parameters)} arguments")
        for argument, parameter in zip(node.args, callee.parameters, strict=True):
            self.fit(argument, parameter.type, scope)
            if argument in tree.origins:
                memory.append((argument, is_writable(parameter.type)))
        tree.reads[node].update(tree.origins[each] for each, _ in memory)
        tree.writes[node].update(tree.origins[each] for each, written in memory if written)
        for (first, written), (second, _) in permutations(memory if callee.has_lanes else [], 2):
            if written and tree.origins[first] is tree.origins[second] and not _are_other_fields(first, second):
                self.refuse(node, "an array that a `lanes` loop may write cannot be passed twice")
        return callee.returns

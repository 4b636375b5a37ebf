"""Turns kernels into C99 for one design, keeping their names and comments.

A plan's fields become macros and const tables, and a branch that they decide is resolved here.
"""

from __future__ import annotations

import ast
import inspect
import io
import re
import tokenize
from collections.abc import Iterable, Mapping
from functools import cache
from textwrap import fill, indent
from typing import Any

from fixedvq.compiler.language import Kernel
from fixedvq.compiler.syntax import Array, Checked, Type, assignments, check, fields_of, is_plan

WIDTH = 120
C_TYPES = {"Index": "int", "bool": "int", "None": "void", "fast16": "fvq_fast16_t"} | {
    f"{sign}{bits}": f"{'u' * (sign == 'u')}int{bits}_t" for sign in "iu" for bits in (8, 16, 32, 64)
}
SYMBOLS: dict[type, str] = {
    **{ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.FloorDiv: "/", ast.LShift: "<<", ast.RShift: ">>"},
    **{ast.BitAnd: "&", ast.BitOr: "|", ast.BitXor: "^", ast.And: "&&", ast.Or: "||", ast.USub: "-", ast.Not: "!"},
    **{ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=", ast.Eq: "==", ast.NotEq: "!="},
}
# How tightly C text binds. Shifts and bit operations always get brackets, as reviewers and compilers ask.
CHOICE, LOGIC, COMPARISON, BITS, SUM, PRODUCT, UNARY, ATOM = range(8)
BINDING: dict[type, int] = {ast.Add: SUM, ast.Sub: SUM, ast.Mult: PRODUCT, ast.FloorDiv: PRODUCT}


def struct_name(record: type) -> str:
    return "fvq" + re.sub("[A-Z]", lambda capital: f"_{capital[0].lower()}", record.__name__)


def struct_definition(record: type) -> str:
    return (
        "typedef struct {\n"
        + "".join(f"    int32_t {name};\n" for name in fields_of(record))
        + f"}} {struct_name(record)};"
    )


def translate(roots: Iterable[Kernel], design_values: Mapping[str, Any]) -> str:
    """The roots and all that they reach, callees first. `design_values` are the plans' fields."""
    unit = _Unit(design_values)
    for root in roots:
        unit.require(root)
    constants = "\n".join(f"#define {name} {_literal(value)}" for name, value in sorted(unit.constants.items()))
    modules = dict.fromkeys(inspect.getmodule(kernel.function) for kernel in unit.functions)
    overviews = [_block_comment(each.__doc__) for each in modules if each and each.__doc__ and "\n" in each.__doc__]
    return "\n\n".join([*overviews, constants, *unit.functions.values()])


def _literal(value: int) -> str:
    text = f"{value:#x}" if abs(value) > 1 << 16 else str(value)
    return text if value >= 0 else f"({text})"


class _Unit:
    def __init__(self, design_values: Mapping[str, Any]) -> None:
        self.design_values = design_values
        self.functions: dict[Kernel, str] = {}
        self.constants: dict[str, int] = {}

    def require(self, kernel: Kernel) -> None:
        if not kernel.native and kernel not in self.functions:
            self.functions[kernel] = _Function(self, check(kernel)).text()


@cache
def _comments(module: Any) -> dict[int, str]:
    """Each comment, by the line that it is about: its own, or the next if it stands alone."""
    tokens = tokenize.generate_tokens(io.StringIO(inspect.getsource(module)).readline)
    comments = (token for token in tokens if token.type == tokenize.COMMENT)
    return {each.start[0] + (each.line.strip() == each.string): each.string.lstrip("# ") for each in comments}


def _block_comment(text: str) -> str:
    return f"/* {indent(text.strip(), '   ').lstrip()} */"


def _wrapped(line: str) -> str:
    margin = " " * (len(line) - len(line.lstrip()) + 8)
    return fill(line, WIDTH, subsequent_indent=margin, break_long_words=False, break_on_hyphens=False)


def _declared(kind: Type, name: str, constant: bool = False) -> str:
    if isinstance(kind, Array):
        return f"{'' if kind.writable else 'const '}{C_TYPES[kind.element]} *{name}"
    return f"{struct_name(kind)} *{name}" if isinstance(kind, type) else f"{'const ' * constant}{C_TYPES[kind]} {name}"


class _Function:
    def __init__(self, unit: _Unit, checked: Checked) -> None:
        self.unit, self.checked, self.types = unit, checked, checked.types
        self.comments = _comments(inspect.getmodule(checked.kernel.function))
        self.read: set[str] = set()
        self.needless: set[str] = set()  # locals that only a resolved branch would read

    def text(self) -> str:
        checked, kernel = self.checked, self.checked.kernel
        declared = {node.id for node in checked.declarations if isinstance(node, ast.Name)}
        while True:
            self.read = set()
            body = self.block(checked.body)
            if declared - self.read == self.needless:
                break
            self.needless = declared - self.read
        parameters = {name: kind for name, kind in checked.parameters.items() if not is_plan(kind)}
        unused = [f"    (void){name};" for name in parameters if name not in self.read]
        linkage = "FVQ_INLINE" if kernel.inline else "FVQ_STAGE" if kernel.stage else "static"
        listed = ", ".join(_declared(kind, name) for name, kind in parameters.items()) or "void"
        head = f"{linkage} {_declared(checked.returns, kernel.name)}({listed})"
        doc = [_block_comment(checked.doc)] if checked.doc else []
        return "\n".join([*doc, *map(_wrapped, [head, "{", *unused, *body, "}"])])

    def known(self, node: ast.expr) -> Any:
        """The value of an expression that the design decides, or None."""
        names: dict[str, Any] = {}
        for part in ast.walk(node):
            if isinstance(part, ast.Name) and is_plan(self.types.get(part, "")):
                names[part.id] = type("Values", (), dict(self.unit.design_values))
            elif isinstance(part, ast.Name) and (value := self.checked.constant(part)) is not None:
                names[part.id] = value
            elif isinstance(part, ast.Name | ast.Subscript):
                return None
        return eval(ast.unparse(node), names)

    def resolved(self, body: list[ast.stmt]) -> list[ast.stmt]:
        kept: list[ast.stmt] = []
        for node in body:
            if isinstance(node, ast.If) and (taken := self.known(node.test)) is not None:
                kept += self.resolved(node.body if taken else node.orelse)
            elif not (isinstance(node, ast.For) and self.never_runs(node)):
                kept.append(node)
            if kept and isinstance(kept[-1], ast.Return):
                break
        return kept

    def never_runs(self, node: ast.For) -> bool:
        start, stop = self.known(self.checked.loops[node].start), self.known(self.checked.loops[node].stop)
        return start is not None and stop is not None and start >= stop

    def block(self, body: list[ast.stmt]) -> list[str]:
        lines = []
        for node in self.resolved(body):
            own = self.statement(node)
            comment = self.comments.get(node.lineno)
            lines += [f"/* {comment} */", *own] if comment and own else own
        return [f"    {line}" for line in lines]

    def statement(self, node: ast.stmt) -> list[str]:
        match node:
            case ast.Assign() | ast.AnnAssign():
                return [line for target, value in assignments(node) for line in self.assignment(target, value)]
            case ast.AugAssign(target=target, op=op, value=value) if not self.narrow_element(target):
                return [f"{self.text_of(target)} {SYMBOLS[type(op)]}= {self.text_of(value)};"]
            case ast.For():
                return self.loop(node)
            case ast.If(test=test, body=body, orelse=other):
                otherwise = ["} else {", *self.block(other)] if other else []
                return [f"if ({self.text_of(test)}) {{", *self.block(body), *otherwise, "}"]
            case ast.Return(value=value):
                return [f"return {self.text_of(value)};" if value else "return;"]
            case ast.Expr(value=ast.Call() as call):
                return [f"{self.text_of(call)};"] if self.checked.callee(call) else []
            case ast.Break():
                return ["break;"]
        self.checked.refuse(node, "has no C form; write an update of a narrow element as an assignment")

    def narrow_element(self, target: ast.expr) -> str | None:
        array = self.types[target.value] if isinstance(target, ast.Subscript) else None
        return C_TYPES[array.element] if isinstance(array, Array) and array.element not in ("i32", "i64") else None

    def assignment(self, target: ast.expr, value: ast.expr) -> list[str]:
        kind = self.types[target]
        if isinstance(target, ast.Name) and target.id in self.needless:
            return [f"(void){self.text_of(value, UNARY)};"] if self.may_write(value) else []
        if not isinstance(target, ast.Name):
            cast = self.narrow_element(target)
            return [
                f"{self.text_of(target)} = {f'({cast}){self.text_of(value, UNARY)}' if cast else self.text_of(value)};"
            ]
        if target not in self.checked.declarations:
            return [f"{target.id} = {self.text_of(value)};"]
        if isinstance(value, ast.Call) and ast.unparse(value.func) == "scratch" and isinstance(kind, Array):
            if self.known(value.args[1]) is None:
                self.checked.refuse(value, "needs a length that the design fixes")
            return [f"{C_TYPES[kind.element]} {target.id}[{self.text_of(value.args[1])}];"]
        return [f"{_declared(kind, target.id, target.id not in self.checked.reassigned)} = {self.text_of(value)};"]

    def may_write(self, node: ast.expr) -> bool:
        callees = (self.checked.callee(part) for part in ast.walk(node) if isinstance(part, ast.Call))
        kinds = (kind for callee in callees if callee for kind in check(callee).parameters.values())
        return any(
            kind.writable if isinstance(kind, Array) else isinstance(kind, type) and not is_plan(kind) for kind in kinds
        )

    def loop(self, node: ast.For) -> list[str]:
        loop, name = self.checked.loops[node], ast.unparse(node.target).lstrip("_") or "turn"
        if any(isinstance(part, ast.Subscript) for part in ast.walk(loop.stop)):
            self.checked.refuse(loop.stop, "would be read again on each turn of a C loop, so name it first")
        advance = f"{name}++" if self.known(loop.step) == 1 else f"{name} += {self.text_of(loop.step)}"
        head = f"for (int {name} = {self.text_of(loop.start)}; {name} < {self.text_of(loop.stop, SUM)}; {advance}) {{"
        hint = {"unrolled": "FVQ_UNROLL(64)", "unrolled_by": f"FVQ_UNROLL_BY({loop.factor})"}.get(
            loop.kind, "FVQ_KEEP_LOOP"
        )
        return [f"{hint} {head}", *self.block(node.body), "}"]

    def text_of(self, node: ast.expr, binding: int = CHOICE) -> str:
        text, own = self.expression(node)
        return text if own >= binding else f"({text})"

    def expression(self, node: ast.expr) -> tuple[str, int]:
        match node:
            case ast.Constant(value=int(value)):
                return _literal(int(value)), ATOM
            case ast.Name(id=name):
                self.read.add(name)
                if (constant := self.checked.constant(node)) is not None and self.unit.constants.setdefault(
                    name, constant
                ) != constant:
                    self.checked.refuse(node, "has another value in another module")
                return name, ATOM
            case ast.Attribute(value=owner, attr=name) if is_plan(self.types[owner]):
                return f"fvq_{name}" if isinstance(self.types[node], Array) else f"FVQ_{name.upper()}", ATOM
            case ast.Attribute(value=owner, attr=name):
                return f"{self.text_of(owner)}->{name}", ATOM
            case ast.Subscript(value=array, slice=ast.Slice(lower=ast.expr() as start)):
                return f"&{self.text_of(array, ATOM)}[{self.text_of(start)}]", UNARY
            case ast.Subscript(value=array, slice=index):
                return f"{self.text_of(array, ATOM)}[{self.text_of(index)}]", ATOM
            case ast.BinOp(left=left, op=ast.LShift(), right=right) if self.types[left] != "Index":
                return f"SHIFT_LEFT_{str(self.types[left])[1:]}({self.text_of(left)}, {self.text_of(right)})", ATOM
            case ast.BinOp(left=left, op=op, right=right):
                own = BINDING.get(type(op), BITS)
                sides = (UNARY, UNARY) if own == BITS else (own, own + 1)
                return f"{self.text_of(left, sides[0])} {SYMBOLS[type(op)]} {self.text_of(right, sides[1])}", own
            case ast.Compare(left=left, ops=[comparison], comparators=[right]):
                return f"{self.text_of(left, SUM)} {SYMBOLS[type(comparison)]} {self.text_of(right, SUM)}", COMPARISON
            case ast.UnaryOp(op=sign, operand=operand):
                return SYMBOLS[type(sign)] + self.text_of(operand, ATOM), UNARY
            case ast.BoolOp(op=connective, values=values):
                return f" {SYMBOLS[type(connective)]} ".join(self.text_of(each, COMPARISON) for each in values), LOGIC
            case ast.IfExp(test=test, body=chosen, orelse=other):
                if (taken := self.known(test)) is not None:
                    return self.expression(chosen if taken else other)
                return f"{self.text_of(test, LOGIC)} ? {self.text_of(chosen, LOGIC)} : {self.text_of(other)}", CHOICE
        assert isinstance(node, ast.Call)
        return self.call(node)

    def call(self, node: ast.Call) -> tuple[str, int]:
        match ast.unparse(node.func), node.args:
            case (("Index" | "i32" | "i64") as kind, [value]):
                return f"({C_TYPES[kind]}){self.text_of(value, UNARY)}", UNARY
            case "signal", [_, value]:
                return self.expression(value)
            case "pinned", [view]:
                return f"PINNED({self.text_of(view)})", ATOM
            case "row", [array, frame, stride, _]:
                return (
                    f"&{self.text_of(array, ATOM)}[{self.text_of(frame, PRODUCT)} * {self.text_of(stride, UNARY)}]",
                    UNARY,
                )
        callee = self.checked.callee(node) or self.checked.refuse(node, "must be assigned to a name")
        self.unit.require(callee)
        arguments = (self.text_of(each) for each in node.args if not is_plan(self.types[each]))
        return f"{callee.name}({', '.join(arguments)})", ATOM

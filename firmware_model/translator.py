"""Turns a checked kernel into a C99 function for one design, keeping its names and comments.

A plan's fields become macros and const tables, and a branch that they decide is resolved here.
"""

from __future__ import annotations

import ast
import inspect
import re
from collections.abc import Iterable, Mapping
from itertools import count
from typing import Any

from firmware_model.sections import (
    CLEAR,
    FLOOR_DIVIDE,
    Function,
    block_comment,
    comments_of,
    helpers_of,
    listing,
    literal,
    macro_name,
    wrapped_line,
)
from firmware_model.structs import C_TYPES, struct_name
from fixedvq.compiler.kinds import BITS, Array, Definition, Struct, Type, is_plan, layout_of, wrapped
from fixedvq.compiler.syntax import check
from fixedvq.compiler.tree import COMPARISONS, Checked, Variable, word_of

KEYWORDS = """asm auto bool case char const default do double enum extern false float goto inline int long register
restrict short signed sizeof static struct switch true typedef typeof union unsigned void volatile"""
SYMBOLS: dict[type, str] = {
    **{ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.FloorDiv: "/", ast.LShift: "<<", ast.RShift: ">>"},
    **{ast.BitAnd: "&", ast.BitOr: "|", ast.BitXor: "^", ast.And: "&&", ast.Or: "||"},
}
# How tightly C text binds. Shifts and bit operations always get brackets, as reviewers and compilers ask.
CHOICE, LOGIC, COMPARISON, BITWISE, SUM, PRODUCT, UNARY, ATOM = range(8)
BINDING: dict[type, int] = {ast.Add: SUM, ast.Sub: SUM, ast.Mult: PRODUCT, ast.FloorDiv: PRODUCT}


def translate(roots: Iterable[Definition], design_values: Mapping[str, Any]) -> str:
    functions = translated(roots, design_values)
    return f"{helpers_of(functions)}\n\n{listing(functions, design_values)}".lstrip()


def translated(roots: Iterable[Definition], design_values: Mapping[str, Any]) -> list[Function]:
    """The roots and all that they reach, callees first. `design_values` are the plans' fields."""
    functions: dict[Checked, Function] = {}

    def require(checked: Checked) -> None:
        if checked.kernel.native is not True and checked not in functions:
            function = _Translator(checked, design_values).function()
            for callee in function.callees:
                require(callee)
            if checked.kernel.name in [*KEYWORDS.split(), *(each.kernel.name for each in functions)]:
                checked.refuse(checked.node.args, f"the name {checked.kernel.name} is taken in C")
            functions[checked] = function

    for root in roots:
        require(check(root))
    return list(functions.values())


class _Translator:
    def __init__(self, checked: Checked, design_values: Mapping[str, Any]) -> None:
        self.checked, self.types, self.design_values = checked, checked.types, design_values
        self.comments = comments_of(inspect.getmodule(checked.kernel.function))
        self.result = Function(checked)
        self.read: set[Variable] = set()
        self.names: dict[Variable, str] = {}
        self.taken = {*KEYWORDS.split(), *(each.kernel.name for each in checked.callees.values())}

    def function(self) -> Function:
        checked, kernel = self.checked, self.checked.kernel
        parameters = [each for each in checked.parameters if not is_plan(each.type)]
        listed = ", ".join(self.declared(each.type, self.declare(each)) for each in parameters) or "void"
        while True:  # a variable is kept only once something that is kept reads it
            self.needed = set(self.read)
            body = self.block(checked.body)
            if self.read == self.needed:
                break
        unused = [f"    (void){self.names[each]};" for each in parameters if each not in self.read]
        linkage = (
            "FVQ_STAGE" if kernel.stands_alone else "FVQ_INLINE" if kernel.inline or kernel.native else "FVQ_HELPER"
        )
        head = f"{linkage} {self.declared(checked.returns, kernel.name)}({listed})"
        doc = ast.get_docstring(checked.node)
        lines = [
            *([block_comment(doc, self.design_values)] if doc else []),
            *map(wrapped_line, [head, "{", *unused, *body, "}"]),
        ]
        self.result.text = "\n".join([f"#ifndef {kernel.native}", *lines, "#endif"] if kernel.native else lines)
        return self.result

    def declared(self, kind: Type, name: str, constant: bool = False) -> str:
        if isinstance(kind, Array):
            return f"{'' if kind.writable else 'const '}{C_TYPES[kind.element]} *{name}"
        if isinstance(kind, Struct):
            return f"{'' if kind.writable else 'const '}{self.struct(kind)} *{name}"
        return f"{'const ' * constant}{C_TYPES[str(kind)]} {name}"

    def struct(self, kind: Struct) -> str:
        self.result.records[kind.record] = None
        return struct_name(kind.record)

    def fresh(self, name: str) -> str:
        """A name that is free in C, which has other keywords, and fewer blocks once branches are resolved."""
        name = re.sub("^_+|^fvq_|_t$", "", name.lower()) or "turn"
        name = next(each for n in count(1) if (each := name if n == 1 else f"{name}_{n}") not in self.taken)
        self.taken.add(name)
        return name

    def declare(self, variable: Variable) -> str:
        self.names[variable] = self.fresh(variable.name)
        return self.names[variable]

    def known(self, node: ast.expr) -> int | None:
        return self.checked.known(node, self.design_values)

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
        loop = self.checked.loops[node]
        start, stop, step = (self.known(bound) for bound in (loop.start, loop.stop, loop.step))
        return start is not None and stop is not None and step is not None and (stop - start) * step <= 0

    def block(self, body: list[ast.stmt]) -> list[str]:
        lines, outer = [], set(self.taken)
        for node in self.resolved(body):
            own, comment = self.statement(node), self.comments.get(node.lineno)
            lines += [block_comment(comment, self.design_values), *own] if comment and own else own
        self.taken = outer
        return [f"    {line}" for line in lines]

    def statement(self, node: ast.stmt) -> list[str]:
        match node:
            case ast.For():
                return self.loop(node)
            case ast.If(test=test):
                lines, other = [f"if ({self.condition(test)}) {{", *self.block(node.body)], self.resolved(node.orelse)
                if len(other) == 1 and isinstance(other[0], ast.If):
                    head, *rest = self.statement(other[0])
                    return [*lines, f"}} else {head}", *rest]
                return [*lines, *(["} else {", *otherwise] if (otherwise := self.block(other)) else []), "}"]
            case ast.Return(value=value):
                return [f"return {self.text(value)};" if value else "return;"]
            case ast.Break():
                return ["break;"]
            case ast.Expr(value=call):
                return self.effect(call)
        return [line for pair in self.checked.assignments[node] for line in self.assignment(*pair, node)]

    def effect(self, node: ast.expr) -> list[str]:
        callee = self.checked.callees.get(node) if isinstance(node, ast.Call) else None
        is_hint = callee and callee.kernel.native and callee.returns == "None"
        if not (is_hint or self.checked.writes[node]):
            return []
        if isinstance(node, ast.Call) and word_of(node) == "clear":
            start, is_record = self.text(memory := node.args[0]), isinstance(self.types[memory], Struct)
            whole = (start[1:] if start.startswith("&") else f"*{start}") if is_record else start
            if self.is_empty(memory):
                return []
            self.result.helpers.add(CLEAR)
            return [f"clear_bytes({start}, sizeof {whole});"]
        return [f"{self.text(node)};" if node in self.checked.callees else f"(void){self.text(node, UNARY)};"]

    def assignment(self, target: ast.expr, value: ast.expr, statement: ast.stmt) -> list[str]:
        variable = self.checked.variables.get(target)
        if variable and variable not in self.needed:
            return self.effect(value)
        if variable and variable.declared is target:
            return [self.declaration(variable, value)]
        place, element = self.text(target), self.checked.element(target)
        if BITS.get(element, 32) < 32 and not (element == "bool" and isinstance(value, ast.Constant)):
            return [f"{place} = ({C_TYPES['u8' if element == 'bool' else element]}){self.text(value, UNARY)};"]
        if isinstance(statement, ast.AugAssign) and not isinstance(statement.op, ast.LShift | ast.FloorDiv):
            return [f"{place} {SYMBOLS[type(statement.op)]}= {self.text(statement.value)};"]
        text = self.text(value)
        return [] if text == place else [f"{place} = {text};"]

    def declaration(self, variable: Variable, value: ast.expr) -> str:
        if isinstance(value, ast.Call) and word_of(value) == "scratch" and isinstance(variable.type, Array):
            if (self.known(value.args[1]) or 0) < 1:
                self.checked.refuse(value, "needs a positive length that the design fixes")
            return f"{C_TYPES[variable.type.element]} {self.declare(variable)}[{self.text(value.args[1])}];"
        if word_of(value) == "local" and isinstance(variable.type, Struct):
            name = self.declare(variable)
            self.names[variable] = f"&{name}"
            return f"{self.struct(variable.type)} {name};"
        text = self.text(value)
        return f"{self.declared(variable.type, self.declare(variable), not variable.reassigned)} = {text};"

    def loop(self, node: ast.For) -> list[str]:
        loop, outer = self.checked.loops[node], set(self.taken)
        changed = {
            self.checked.variables.get(each)
            for each in ast.walk(node)
            if isinstance(each, ast.Name) and isinstance(each.ctx, ast.Store)
        }
        name = self.declare(self.checked.variables[node.target])
        setup = [f"int {name} = {self.text(loop.start)}"]

        def once(bound: ast.expr, role: str) -> str:
            """Python reads a bound once, and C on every turn. GCC cannot unroll a loop whose test holds a choice."""
            steady = all(isinstance(each, Variable) and each not in changed for each in self.checked.reads[bound])
            if steady and "?" not in (text := self.text(bound, SUM)):
                return text
            kept = self.fresh(f"{name}_{role}")
            setup.append(f"{kept} = {self.text(bound)}")
            return kept

        stop, step, sign = once(loop.stop, "stop"), once(loop.step, "step"), self.known(loop.step)
        below, above = f"{name} < {stop}", f"{name} > {stop}"
        test = f"{step} > 0 ? {below} : {above}" if sign is None else below if sign > 0 else above
        advance = {1: f"{name}++", -1: f"{name}--"}.get(sign or 0, f"{name} += {step}")
        hints = {"unrolled": "FVQ_UNROLL(64) ", "unrolled_by": f"FVQ_UNROLL_BY({loop.factor}) "}
        hint = hints.get(loop.kind, "FVQ_KEEP_LOOP ") if sign else ""
        lines = [f"{hint}for ({', '.join(setup)}; {test}; {advance}) {{", *self.block(node.body), "}"]
        self.taken = outer
        return lines

    def condition(self, node: ast.expr, binding: int = CHOICE) -> str:
        if self.types[node] == "bool" or isinstance(node, ast.Name):
            return self.text(node, binding)
        text = f"{self.text(node, SUM)} != 0"
        return text if binding <= COMPARISON else f"({text})"

    def text(self, node: ast.expr, binding: int = CHOICE) -> str:
        if (value := self.known(node)) is not None and value != wrapped(value, "i32"):
            self.checked.refuse(node, f"is {value} in this design, which does not fit 32 bits")
        text, own = self.expression(node)
        return text if own >= binding else f"({text})"

    def expression(self, node: ast.expr) -> tuple[str, int]:
        match node:
            case ast.Constant():
                return literal(self.checked.constants[node]), ATOM
            case ast.Name(id=name) if node in self.checked.constants:
                self.result.constants[name] = node
                return macro_name(name), ATOM
            case ast.Name():
                self.read.add(self.checked.variables[node])
                name = self.names.get(self.checked.variables[node], "")
                return name, UNARY if name.startswith("&") else ATOM
            case ast.Attribute(value=owner, attr=name) if is_plan(self.types[owner]):
                return f"fvq_{name}" if isinstance(self.types[node], Array) else macro_name(name), ATOM
            case ast.Attribute(value=owner, attr=name):
                if self.is_empty(node):
                    return f"({self.declared(self.types[node], '').rstrip()})0", UNARY
                start = self.text(owner)
                member = f"{start[1:]}.{name}" if start.startswith("&") else f"{self.text(owner, ATOM)}->{name}"
                return (f"&{member}", UNARY) if isinstance(self.types[node], Struct) else (member, ATOM)
            case ast.Subscript(value=records, slice=index) if isinstance(self.types[node], Struct):
                return f"&{self.text(records, ATOM)}[{self.text(index)}]", UNARY
            case ast.Subscript(value=array, slice=ast.Slice(lower=ast.expr() as start)):
                if self.known(start) == 0:
                    return self.expression(array)
                return f"&{self.text(array, ATOM)}[{self.text(start)}]", UNARY
            case ast.Subscript(value=array, slice=index):
                return f"{self.text(array, ATOM)}[{self.text(index)}]", ATOM
            case ast.BinOp():
                return self.arithmetic(node)
            case ast.Compare(left=left, ops=[comparison], comparators=[right]):
                return f"{self.text(left, SUM)} {COMPARISONS[type(comparison)][0]} {self.text(right, SUM)}", COMPARISON
            case ast.UnaryOp(op=ast.USub(), operand=operand):
                return f"-{self.text(operand, ATOM)}", UNARY
            case ast.UnaryOp(operand=operand):
                return f"!{self.condition(operand, ATOM)}", UNARY
            case ast.BoolOp(op=connective, values=operands):
                neutral = isinstance(connective, ast.And)
                kept = [each for each in operands if self.known(each) is None or bool(self.known(each)) != neutral]
                parts = [self.condition(each, COMPARISON) for each in kept or operands]
                return f" {SYMBOLS[type(connective)]} ".join(parts), LOGIC
            case ast.IfExp(test=test, body=chosen, orelse=other):
                if (taken := self.known(test)) is None:
                    return f"{self.condition(test, LOGIC)} ? {self.text(chosen, LOGIC)} : {self.text(other)}", CHOICE
                arm = chosen if taken else other
                if self.types[node] == "i64" != self.types[arm]:
                    return f"(int64_t){self.text(arm, UNARY)}", UNARY
                return self.expression(arm)
        assert isinstance(node, ast.Call)
        return self.call(node)

    def is_empty(self, node: ast.expr) -> bool:
        """Say whether the design gives a field no length. C then has no such member, and a null pointer stands in."""
        if not (isinstance(node, ast.Attribute) and isinstance(owner := self.types[node.value], Struct)):
            return False
        return not layout_of(owner.record, self.design_values)[node.attr].itemsize

    def arithmetic(self, node: ast.BinOp) -> tuple[str, int]:
        """C's << and / are Python's << and // only where the operands are not negative."""
        left, right, bits = node.left, node.right, BITS[str(self.types[node])]
        signs = [(value := self.known(each)) is None or value < 0 for each in (left, right)]
        if isinstance(node.op, ast.LShift) and signs[0]:
            return f"FVQ_SHIFT_LEFT_{bits}({self.text(left)}, {self.text(right)})", ATOM
        if isinstance(node.op, ast.FloorDiv) and any(signs):
            self.result.helpers.add(FLOOR_DIVIDE.format(bits))
            return f"floor_divide_{bits}({self.text(left)}, {self.text(right)})", ATOM
        own = BINDING.get(type(node.op), BITWISE)
        sides = (UNARY, UNARY) if own == BITWISE else (own, own + 1)
        return f"{self.text(left, sides[0])} {SYMBOLS[type(node.op)]} {self.text(right, sides[1])}", own

    def call(self, node: ast.Call) -> tuple[str, int]:
        if callee := self.checked.callees.get(node):
            self.result.callees[callee] = None
            arguments = (self.text(each) for each in node.args if not is_plan(self.types[each]))
            return f"{callee.kernel.name}({', '.join(arguments)})", ATOM
        match word_of(node), node.args:
            case "signal", [_, value]:
                return self.expression(value)
            case "quotient", [left, right]:
                return f"{self.text(left, PRODUCT)} / {self.text(right, UNARY)}", PRODUCT
            case (("as_record" | "as_words"), [*_, source]):
                return f"({self.declared(self.types[node], '').rstrip()}){self.text(source, UNARY)}", UNARY
            case "cursor", [view]:
                return f"FVQ_CURSOR({self.text(view)})", ATOM
            case "row", [array, frame, stride, _]:
                return f"&{self.text(array, ATOM)}[{self.text(frame)} * {self.text(stride, UNARY)}]", UNARY
        return f"({C_TYPES[str(word_of(node))]}){self.text(node.args[0], UNARY)}", UNARY

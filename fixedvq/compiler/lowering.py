"""Rewrites a kernel, and those it calls, as a module for Numba in which every operation is an intrinsic."""

from __future__ import annotations

import ast
from collections import Counter
from dataclasses import dataclass, replace

from fixedvq.compiler.counting import operations_in
from fixedvq.compiler.language import Kernel
from fixedvq.compiler.syntax import Array, Checked, Type, assignments, check, fields_of, is_plan

SIGNAL_SLOTS = 4  # low, high, values, saturations
CLIPPERS = ("clamp", "saturate")


@dataclass(frozen=True)
class Context:
    """What a kernel is specialised on: frames at once, and the stage it counts under (None: it does not count)."""

    lanes: int
    stage: str | None


class Module:
    """The source of one entry point. Slot 0 of its tally holds the number of frames in flight."""

    def __init__(self, entry: Kernel, counting: bool) -> None:
        self.blocks: dict[int, tuple[str, Counter[str]]] = {}
        self.signals: dict[str, int] = {}
        self.slots = 1
        self._functions: dict[tuple[Kernel, Context], str] = {}
        self._sources: list[str] = []
        self.source = self._entry(check(entry), Context(1, "other" if counting else None))

    def reserve(self, slots: int) -> int:
        self.slots += slots
        return self.slots - slots

    def function(self, kernel: Kernel, caller: Context) -> str:
        if kernel.native:
            return kernel.name
        stage = None if kernel.counts_as is not None else caller.stage and (kernel.stage or caller.stage)
        key = kernel, replace(caller, stage=stage)
        if key not in self._functions:
            self._functions[key] = f"{kernel.name}_{len(self._functions)}"
            self._sources.append(_Function(self, check(kernel), key[1]).source(self._functions[key]))
        return self._functions[key]

    def _entry(self, checked: Checked, context: Context) -> str:
        names = [f"v_{name}" for name in checked.parameters]
        arguments = [_unpacked(name, kind) for name, kind in zip(names, checked.parameters.values(), strict=True)]
        tally = [] if checked.kernel.native else ["pointer_i64(tally)"]
        call = f"{self.function(checked.kernel, context)}({', '.join(tally + arguments)})"
        body = f"{call}\n    return 0" if checked.returns == "None" else f"return export({call})"
        entry = f"@compiled\ndef entry({', '.join(['tally', *names])}):\n    {body}\n"
        return "\n\n".join(["from fixedvq.compiler.intrinsics import *", *self._sources, entry])


def _unpacked(name: str, kind: Type) -> str:
    """Every argument reaches the entry point as a 64-bit integer: a value or an address."""
    if isinstance(kind, str):
        return f"import_wide({name})" if kind == "i64" else f"narrow({name})"
    return f"pointer_{kind.element if isinstance(kind, Array) else 'i64' if is_plan(kind) else 'i32'}({name})"


class _Function:
    def __init__(self, module: Module, checked: Checked, context: Context) -> None:
        self.module, self.checked, self.context = module, checked, context
        self.types = checked.types

    def source(self, name: str) -> str:
        parameters = ", ".join(["tally", *(f"v_{name}" for name in self.checked.parameters)])
        return "\n".join(["@compiled", f"def {name}({parameters}):", *self.block(self.checked.body)])

    def block(self, body: list[ast.stmt], first: str | None = None) -> list[str]:
        """Each run of straight-line statements shares one counter."""
        lines: list[str] = []
        counts: Counter[str] | None = None
        for statement in body:
            if self.context.stage and counts is None:
                counts = Counter([first] if first and statement is body[0] else [])
                slot = self.module.reserve(1)
                self.module.blocks[slot] = self.context.stage, counts
                lines.append(f"tick(tally, {slot})")
            if counts is not None and not isinstance(statement, ast.For):
                counts += operations_in(self.checked, statement.test if isinstance(statement, ast.If) else statement)
            lines += self.statement(statement)
            if isinstance(statement, ast.For | ast.If):
                counts = None
        return [f"    {line}" for line in lines]

    def statement(self, node: ast.stmt) -> list[str]:
        match node:
            case ast.Assign() | ast.AnnAssign():
                return [self.assign(target, self.expression(value)) for target, value in assignments(node)]
            case ast.AugAssign(target=target, op=op, value=value):
                return [self.assign(target, self.operation(op, target, value))]
            case ast.For():
                return self.loop(node)
            case ast.If(test=test, body=body, orelse=other):
                return [
                    f"if {self.expression(test)}:",
                    *self.block(body),
                    *(["else:"] if other else []),
                    *self.block(other),
                ]
            case ast.Return(value=ast.expr() as value):
                return [f"return {self.settled(self.expression(value), self.checked.returns)}"]
            case ast.Expr(value=call):
                return [self.expression(call)]
        return [ast.unparse(node)]

    def loop(self, node: ast.For) -> list[str]:
        loop, name = self.checked.loops[node], self.expression(node.target)
        start, stop, step = (self.expression(bound) for bound in (loop.start, loop.stop, loop.step))
        if loop.kind != "lanes":
            body = self.block(node.body, None if loop.kind == "unrolled" else "loop")
            return [
                f"{name} = narrow({start})",
                f"while Lt({name}, {stop}):",
                *body,
                f"    {name} = Step({name}, {step})",
            ]
        inner = _Function(self.module, self.checked, replace(self.context, lanes=loop.factor or 1))
        in_flight = [f"    store(tally, 0, smaller(Sub({stop}, first), {loop.factor}))"] if self.context.stage else []
        return [
            "first = narrow(0)",
            f"while Lt(first, {stop}):",
            "    stack = save_stack()",
            f"    {name} = frames_{loop.factor}(first, {stop})",
            *in_flight,
            *inner.block(node.body),
            "    restore_stack(stack)",
            f"    first = Step(first, {loop.factor})",
            *(["store(tally, 0, 1)"] if in_flight else []),
        ]

    def settled(self, value: str, kind: Type) -> str:
        """Give a value one Numba type whatever was assigned to it, so that nothing is typed or compiled twice."""
        if kind == "Index":
            return f"narrow({value})"
        if kind not in ("i32", "i64"):
            return value
        value = f"{'wide' if kind == 'i64' else 'narrow'}({value})"
        return f"spread_{self.context.lanes}({value})" if self.context.lanes > 1 else value

    def assign(self, target: ast.expr, value: str) -> str:
        if isinstance(target, ast.Name):
            settle = target.id in self.checked.reassigned or self.types[target] == "i64"
            return f"v_{target.id} = {self.settled(value, self.types[target]) if settle else value}"
        return f"store({self.place(target)}, {value})"

    def place(self, node: ast.expr) -> str:
        if isinstance(node, ast.Subscript):
            return f"{self.expression(node.value)}, {self.expression(node.slice)}"
        assert isinstance(node, ast.Attribute)
        return f"{self.expression(node.value)}, {list(fields_of(self.types[node.value])).index(node.attr)}"

    def operation(self, op: ast.AST, left: ast.expr, right: ast.expr) -> str:
        is_position = self.types[left] == self.types[right] == "Index" and isinstance(op, ast.Add)
        return f"{'Step' if is_position else type(op).__name__}({self.expression(left)}, {self.expression(right)})"

    def expression(self, node: ast.expr) -> str:
        match node:
            case ast.Constant():
                return ast.unparse(node)
            case ast.Name() if self.checked.constant(node) is not None:
                return str(self.checked.constant(node))
            case ast.Name(id=name):
                return f"v_{name}"
            case ast.Attribute(value=owner) if is_plan(self.types[owner]):
                return f"{'plan_table' if isinstance(self.types[node], Array) else 'plan_value'}({self.place(node)})"
            case ast.Subscript(value=array, slice=ast.Slice(lower=ast.expr() as start)):
                return f"view({self.expression(array)}, {self.expression(start)})"
            case ast.Attribute() | ast.Subscript():
                return f"load({self.place(node)})"
            case ast.BinOp(left=left, op=op, right=right):
                return self.operation(op, left, right)
            case ast.Compare(left=left, ops=[comparison], comparators=[right]):
                return self.operation(comparison, left, right)
            case ast.UnaryOp(op=op, operand=operand):
                return f"{'Sub' if isinstance(op, ast.USub) else 'Eq'}(0, {self.expression(operand)})"
            case ast.BoolOp(op=op, values=[first, *rest]):
                text = self.expression(first)
                for value in rest:
                    text = f"{type(op).__name__}({text}, {self.expression(value)})"
                return text
            case ast.IfExp(test=test, body=chosen, orelse=other):
                return f"select({', '.join(self.expression(part) for part in (test, chosen, other))})"
        assert isinstance(node, ast.Call)
        return self.call(node)

    def call(self, node: ast.Call) -> str:
        match ast.unparse(node.func), node.args:
            case (("Index" | "i32" | "i64") as kind, [value]):
                return f"{'wide' if kind == 'i64' else 'narrow'}({self.expression(value)})"
            case "scratch", [element, length]:
                bits = 64 if ast.unparse(element) == "i64" else 32
                return f"scratch_{bits}_{self.context.lanes}({self.expression(length)})"
            case "pinned", [view]:
                return self.expression(view)
            case "row", arguments:
                return f"row({', '.join(self.expression(argument) for argument in arguments)})"
            case "signal", [ast.Constant(value=str(name)), value]:
                return self.signal(name, value) if self.context.stage else self.expression(value)
        callee = self.checked.callee(node)
        assert callee
        kinds = check(callee).parameters.values()
        values = [self.settled(self.expression(each), kind) for each, kind in zip(node.args, kinds, strict=True)]
        tally = [] if callee.native else ["tally"]
        return f"{self.module.function(callee, self.context)}({', '.join(tally + values)})"

    def signal(self, name: str, value: ast.expr) -> str:
        if name not in self.module.signals:
            self.module.signals[name] = self.module.reserve(SIGNAL_SLOTS)
        uncut = "0"
        if isinstance(value, ast.Call) and ast.unparse(value.func) in CLIPPERS:
            quiet = _Function(self.module, self.checked, replace(self.context, stage=None))
            uncut = f"NotEq({quiet.expression(value)}, {quiet.expression(value.args[0])})"
        kept = self.settled(self.expression(value), self.types[value])
        return f"watch(tally, {self.module.signals[name]}, {kept}, {uncut})"

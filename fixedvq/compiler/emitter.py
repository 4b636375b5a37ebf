"""Emits LLVM for a checked kernel, with every call inlined.

Inside a `lanes` loop, whatever depends on the frame is a vector, and all else stays a scalar.
"""

from __future__ import annotations

import ast
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache

from llvmlite import ir

from fixedvq.compiler.counting import Site, Tally, operations_in
from fixedvq.compiler.kinds import BITS, Array, Struct, Type, fields_of, is_plan
from fixedvq.compiler.lanes import is_per_frame
from fixedvq.compiler.tree import COMPARISONS, Checked, Variable, word_of
from fixedvq.compiler.vectors import BYTES, I32, I64, INSTRUCTIONS, Builder, bits_of, constants, lanes_of, vector

OPERATIONS: dict[type, str] = {
    **{ast.Add: "add", ast.Sub: "sub", ast.Mult: "mul", ast.LShift: "shl", ast.RShift: "ashr"},
    **{ast.BitAnd: "and_", ast.BitOr: "or_", ast.BitXor: "xor"},
}
CLIPPERS = ("clamp", "saturate", "wrap")
MOST_UNROLLED = 8
FALSE, TRUE, ONE = ir.IntType(1)(0), ir.IntType(1)(1), I32(1)


Place = tuple[str, str, str, bool]  # a record's module and name, a field or "" for all, and whether its size is meant


def emit(
    checked: Checked, counting: bool, least_lanes: int, variant: dict[str, int]
) -> tuple[ir.Module, Tally, list[Place]]:
    """The module's function `entry` takes an array of addresses and values: the layout's, each argument's, the tally's.

    The layout is a table of the offsets and sizes that the places stand for, so that one build serves every design.
    """
    builder, tally, places = Builder.of_function([I64.as_pointer()]), Tally([], [], {}), list[Place]()
    with builder.goto_entry_block():
        count = 1 + len(checked.parameters) + counting
        table, *words = (builder.read(builder.function.args[0], I32(i)) for i in range(count))
        layout = builder.inttoptr(table, I64.as_pointer())
    counters = builder.inttoptr(words.pop() if counting else I64(0), I64.as_pointer())
    stage = "other" if counting else None
    caller = _Call(builder, tally, counters, layout, places, least_lanes, variant, checked, stage)
    with builder.goto_entry_block():
        arguments = [caller.unpacked(word, each.type) for word, each in zip(words, checked.parameters, strict=True)]
    result = caller.inline(checked, arguments)
    builder.ret(builder.fit(result, 64))
    return builder.module, tally, places


@cache
def _allocates(node: ast.AST) -> bool:
    return any(word_of(part) in ("scratch", "row", "local") for part in ast.walk(node))


@dataclass
class _Call:
    """One inlined call of a kernel."""

    builder: Builder
    tally: Tally
    counters: ir.Value
    layout: ir.Value
    places: list[Place]
    least_lanes: int  # that fill a register
    variant: dict[str, int]  # the plans' fields that this build is for
    checked: Checked
    stage: str | None  # None: nothing is counted
    function: str = ""  # the nearest caller that stands alone in C, or else the kernel that Python called
    routine: str = ""  # that function, or a nearer caller that has a loop
    lanes: int = 1
    frames: ir.Value = ONE  # how many of the lanes hold a frame of their own
    mask: ir.Value | None = None  # the frames that chose the expression at hand
    values: dict[Variable, ir.Value] = field(default_factory=dict)  # a reassigned variable's is its address
    returns: list[tuple[ir.Block, ir.Value]] = field(default_factory=list)
    loop_end: ir.Block | None = None

    def unpacked(self, word: ir.Value, kind: Type, least_bits: int = 0) -> ir.Value:
        if isinstance(kind, str):
            return self.builder.fit(word, BITS[kind])
        bits = BITS[kind.element] if isinstance(kind, Array) else 64 if is_plan(kind) else 8
        return self.builder.inttoptr(word, ir.IntType(max(bits, least_bits)).as_pointer())

    def inline(self, callee: Checked, arguments: list[ir.Value]) -> ir.Value:
        builder, kernel = self.builder, callee.kernel
        values = {each: self.typed(value, each.type) for each, value in zip(callee.parameters, arguments, strict=True)}
        if kernel.native and kernel.name in INSTRUCTIONS:
            return INSTRUCTIONS[kernel.name](builder, *builder.alike(*values.values()))
        stage = None if kernel.counts_as is not None else self.stage and (kernel.stage or self.stage)
        function = kernel.name if kernel.stands_alone or not self.function else self.function
        is_routine = function == kernel.name or callee.has_loop
        routine = kernel.name if is_routine else self.routine
        inner = replace(
            self, checked=callee, stage=stage, function=function, routine=routine, values=values, returns=[]
        )
        free_scratch = self.mark_stack(callee.node)
        inner.block(callee.body, "call" if is_routine else None)
        if callee.returns == "None":
            inner.returns.append((builder.block, FALSE))
        elif not isinstance(callee.body[-1], ast.Return):
            builder.unreachable()
        result = self.merge(inner.returns)
        free_scratch()
        return result

    def typed(self, value: ir.Value, kind: Type, lanes: int = 1) -> ir.Value:
        return self.builder.fit(value, BITS[kind], lanes) if isinstance(kind, str) else value

    def merge(self, paths: list[tuple[ir.Block, ir.Value]]) -> ir.Value:
        """Join unfinished blocks, and give the value of the one that ran."""
        if [block for block, _ in paths] == [self.builder.block]:
            return paths[0][1]
        builder, joined, values = self.builder, self.builder.append_basic_block(), [value for _, value in paths]
        builder.position_at_end(joined)
        result = builder.phi(vector(max(map(bits_of, values)), lanes_of(*values)))
        for block, value in paths:
            with builder.goto_block(block):
                result.add_incoming(builder.fit(value, bits_of(result), lanes_of(result)), block)
                builder.branch(joined)
        return result

    def mark_stack(self, node: ast.AST) -> Callable[[], object]:
        """Return what frees the local arrays that `node` makes."""
        if not _allocates(node):
            return lambda: None
        top = self.builder.intrinsic("stacksave", BYTES)
        return lambda: self.builder.intrinsic("stackrestore", ir.VoidType(), top)

    def block(self, body: list[ast.stmt], first: str | None = None) -> None:
        """Each run of straight-line statements shares one counter."""
        counts: Counter[str] | None = None
        for node in body:
            if self.stage and counts is None:
                counts = Counter([first] if first and node is body[0] else [])
                self.count(Site(self.function, self.routine, self.stage), counts, self.frames)
            if counts is not None and not isinstance(node, ast.For):
                counts += operations_in(self.checked, node.test if isinstance(node, ast.If) else node)
            self.statement(node)
            if isinstance(node, ast.For | ast.If):
                counts = None

    def count(self, site: Site, operations: Counter[str], times: ir.Value) -> None:
        self.accumulate(self.tally.add_block(site, operations), "add", times)

    def statement(self, node: ast.stmt) -> None:
        builder = self.builder
        match node:
            case ast.For():
                self.loop(node)
            case ast.If() if (taken := self.checked.known(node.test, self.variant)) is not None:
                self.block(node.body if taken else node.orelse)
            case ast.If():
                with builder.if_else(builder.fit(self.value(node.test), 1)) as branches:
                    for branch, body in zip(branches, (node.body, node.orelse), strict=True):
                        with branch:
                            self.block(body)
            case ast.Return(value=result):
                value = self.typed(self.value(result), self.checked.returns) if result else FALSE
                self.returns.append((builder.block, value))
                if not (result and node is self.checked.node.body[-1]):
                    builder.position_at_end(builder.append_basic_block())
            case ast.Break():
                builder.branch(self.loop_end)
                builder.position_at_end(builder.append_basic_block())
            case ast.Expr(value=call):
                self.value(call)
        for target, source in self.checked.assignments.get(node, []):
            self.assign(target, self.value(source))

    def loop(self, node: ast.For) -> None:
        builder, loop = self.builder, self.checked.loops[node]
        start, stop, step = (self.value(bound) for bound in (loop.start, loop.stop, loop.step))
        if self.lanes > 1 and not self.stage and self.copy_rows(node, stop):
            return
        bounds = [each.constant for each in (start, stop, step) if isinstance(each, ir.Constant)]
        is_short = len(bounds) == 3 and len(range(*bounds)) <= MOST_UNROLLED
        if loop.kind == "unrolled" and is_short and not _allocates(node):
            after = builder.append_basic_block()
            for number in range(*bounds):
                self.values[self.checked.variables[node.target]] = I32(number)
                replace(self, loop_end=after).block(node.body, "turn")
            builder.branch(after)
            builder.position_at_end(after)
            return
        width = self.least_lanes if self.stage else max(loop.factor, self.least_lanes)  # narrow code compiles sooner
        at_once = width if loop.kind == "lanes" and self.lanes == 1 else 0
        free_scratch = self.mark_stack(node)
        with builder.loop(start, stop, I32(at_once) if at_once else step) as (counter, after):
            inner = replace(self, loop_end=after)
            if at_once:  # lanes past the end repeat the last frame, so that they stay in bounds
                inner.lanes, inner.frames = at_once, builder.least(builder.sub(stop, counter), I32(at_once))
                numbers = builder.add(*builder.alike(counter, constants(range(at_once))))
                counter = builder.least(numbers, builder.sub(stop, I32(1)))
            self.values[self.checked.variables[node.target]] = counter
            inner.block(node.body, {"unrolled": "turn", "lanes": None}.get(loop.kind, "loop"))
            free_scratch()
        free_scratch()

    def copy_rows(self, node: ast.For, length: ir.Value) -> bool:
        """If the loop is only `out[t * n + i] = x[i]`, emit it with whole stores to each frame's row, and say so."""
        variables, counter = self.checked.variables, self.checked.variables[node.target]
        match node.body:
            case [
                ast.Assign(
                    targets=[ast.Subscript(value=ast.Name() as out, slice=ast.BinOp(start, ast.Add(), place))],
                    value=ast.Subscript(value=ast.Name(), slice=index) as source,
                )
            ] if variables.get(place) is variables.get(index) is counter:
                if lanes_of(array := self.value(out)) == 1 and bits_of(array) < 64:

                    def element(i: ir.Value) -> ir.Value:
                        self.values[counter] = i
                        return self.value(source)

                    self.builder.put_rows(array, self.value(start), length, element)
                    return True
        return False

    def assign(self, target: ast.expr, value: ir.Value) -> None:
        variable = self.checked.variables.get(target)
        if not variable:
            self.builder.write(*self.place(target), value)
        elif variable.declared is target:
            value = self.typed(value, variable.type, self.lanes if is_per_frame(variable) else 1)
            self.values[variable] = self.builder.slot(value) if variable.reassigned else value
        else:
            self.builder.store(self.typed(value, variable.type, lanes_of(self.values[variable])), self.values[variable])

    def place(self, node: ast.expr) -> tuple[ir.Value, ir.Value]:
        """An array, plan or record, and an index into it."""
        if isinstance(node, ast.Attribute):
            owner = self.checked.types[node.value]
            if isinstance(owner, type):
                return self.value(node.value), I32(list(fields_of(owner)).index(node.attr))
            assert isinstance(owner, Struct)
            assert isinstance(owner, Struct)
            kind = fields_of(owner.record)[node.attr]
            bits = max(BITS.get(str(getattr(kind, "element", kind)), 8), 8)
            start = self.builder.at(self.value(node.value), self.laid_out(owner, node.attr))
            return self.builder.bitcast(start, ir.IntType(bits).as_pointer()), I32(0)
        assert isinstance(node, ast.Subscript)
        array, index = self.value(node.value), node.slice
        scatters = self.lanes > lanes_of(array) and isinstance(node.ctx, ast.Store)
        if scatters and isinstance(index, ast.BinOp) and isinstance(index.op, ast.Add):
            # In out[t * n + i], the lanes' offsets need not be found again for each i.
            return self.builder.at(array, self.value(index.right)), self.value(index.left)
        return array, self.harmless(self.value(index), 0)

    def laid_out(self, struct: Type, name: str = "", size: bool = False) -> ir.Value:
        """The offset or the size of a field, or the size of the record, in bytes."""
        assert isinstance(struct, Struct)
        if (place := (struct.record.__module__, struct.record.__name__, name, size)) not in self.places:
            self.places.append(place)
        with self.builder.goto_entry_block():
            return self.builder.read(self.layout, I32(self.places.index(place)))

    def harmless(self, value: ir.Value, stand_in: int) -> ir.Value:
        """Vectors compute both sides of a choice, so frames that did not choose this one must not fault in it."""
        if self.mask is None:
            return value
        chosen = self.mask if lanes_of(value) > 1 else self.builder.reduce("or", self.mask)
        return self.builder.choose(chosen, value, I32(stand_in))

    def value(self, node: ast.expr) -> ir.Value:
        builder, kind = self.builder, self.checked.types[node]
        match node:
            case _ if (known := self.checked.known(node, self.variant)) is not None:
                return ir.IntType(BITS[str(kind)])(known)
            case ast.Name():
                variable = self.checked.variables[node]
                return builder.load(self.values[variable]) if variable.reassigned else self.values[variable]
            case ast.Attribute(value=owner) if is_plan(self.checked.types[owner]):
                plan, index = self.place(node)
                with builder.goto_entry_block():  # read once, so that no loop has to
                    return self.unpacked(builder.read(plan, index), kind, least_bits=32)
            case ast.Subscript(value=array, slice=ast.Slice(lower=ast.expr() as start)):
                return builder.at(self.value(array), self.harmless(self.value(start), 0))
            case ast.Subscript(value=records, slice=index) if isinstance(kind, Struct):
                offset = builder.mul(builder.fit(self.value(index), 64), self.laid_out(kind))
                return builder.at(self.value(records), offset)
            case ast.Attribute() if not isinstance(kind, str):
                return self.place(node)[0]
            case ast.Attribute() | ast.Subscript():
                signed = not self.checked.element(node).startswith("u")
                return builder.fit(builder.read(*self.place(node)), BITS[str(kind)], signed=signed)
            case ast.BinOp(left=left, op=ast.FloorDiv(), right=right):
                return self.divide(left, right, floor=True)
            case ast.BinOp(left=left, op=op, right=right):
                # Positions never wrap, and saying so lets LLVM simplify addresses.
                flags = {"flags": ["nsw"]} if kind == "Index" and isinstance(op, ast.Add) else {}
                return getattr(builder, OPERATIONS[type(op)])(
                    *builder.alike(self.value(left), self.value(right)), **flags
                )
            case ast.Compare(left=left, ops=[comparison], comparators=[right]):
                operands = builder.alike(self.value(left), self.value(right))
                return builder.icmp_signed(COMPARISONS[type(comparison)][0], *operands)
            case ast.UnaryOp(op=sign, operand=operand):
                value = self.value(operand)
                zero = value.type(None)
                return (
                    builder.sub(zero, value) if isinstance(sign, ast.USub) else builder.icmp_signed("==", value, zero)
                )
            case ast.BoolOp(op=connective, values=[first, *rest]):
                result = builder.fit(self.value(first), 1)
                for each in rest:
                    result = self.choice(
                        result, (each, FALSE) if isinstance(connective, ast.And) else (TRUE, each), kind
                    )
                return result
            case ast.IfExp():
                return self.choice(builder.fit(self.value(node.test), 1), (node.body, node.orelse), kind)
        assert isinstance(node, ast.Call)
        return self.call(node)

    def is_signed(self, array: ast.expr) -> bool:
        return not getattr(self.checked.types[array], "element", "").startswith("u")

    def choice(self, test: ir.Value, arms: tuple[ast.expr | ir.Value, ...], kind: Type) -> ir.Value:
        builder = self.builder

        def value_of(arm: ast.expr | ir.Value, mask: ir.Value | None) -> ir.Value:
            return self.typed(replace(self, mask=mask).value(arm), kind) if isinstance(arm, ast.expr) else arm

        if lanes_of(test) > 1:
            masks = [test, builder.icmp_signed("==", test, test.type(None))]
            masks = masks if self.mask is None else [builder.choose(self.mask, each, FALSE) for each in masks]
            return builder.choose(test, *map(value_of, arms, masks))
        blocks, paths = [builder.append_basic_block() for _ in arms], []
        builder.cbranch(test, *blocks)
        for block, arm in zip(blocks, arms, strict=True):
            builder.position_at_end(block)
            value = value_of(arm, self.mask)
            paths.append((builder.block, value))
        return self.merge(paths)

    def divide(self, left: ast.expr, right: ast.expr, floor: bool) -> ir.Value:
        builder = self.builder
        numerator, denominator = builder.alike(self.value(left), self.value(right))
        denominator = self.harmless(denominator, 1)
        quotient, zero = builder.sdiv(numerator, denominator), numerator.type(None)
        if not floor:
            return quotient
        remainder = builder.srem(numerator, denominator)
        opposite = builder.icmp_signed("<", builder.xor(remainder, denominator), zero)
        rounded_up = builder.and_(opposite, builder.icmp_signed("!=", remainder, zero))
        return builder.sub(*builder.alike(quotient, rounded_up))

    def call(self, node: ast.Call) -> ir.Value:
        builder = self.builder
        if callee := self.checked.callees.get(node):
            return self.inline(callee, [self.value(each) for each in node.args])
        match word_of(node), node.args:
            case "quotient", [left, right]:
                return self.divide(left, right, floor=False)
            case "scratch", [ast.Name(id=element), length]:
                return builder.alloca(vector(BITS[element], self.lanes), self.value(length))
            case "local", _:
                words = builder.lshr(builder.add(self.laid_out(self.checked.types[node]), I64(7)), I64(3))
                return builder.bitcast(builder.alloca(I64, words), BYTES)
            case (("as_record" | "as_words") as word, [*_, source]):
                return builder.bitcast(self.value(source), BYTES if word == "as_record" else I32.as_pointer())
            case "clear", [memory]:
                if isinstance(memory, ast.Attribute):
                    size = self.laid_out(self.checked.types[memory.value], memory.attr, size=True)
                else:
                    size = self.laid_out(self.checked.types[memory])
                if self.stage:
                    words = builder.lshr(size, I64(2))
                    self.count(Site(self.function, "clear", self.stage), Counter(store=1, loop=1), words)
                start, memset = builder.bitcast(self.value(memory), BYTES), "llvm.memset"
                return builder.call(
                    builder.module.declare_intrinsic(memset, [BYTES, I64]), [start, ir.IntType(8)(0), size, FALSE]
                )
            case "row", [array, frame, stride, length]:
                starts = builder.mul(*builder.alike(self.value(frame), self.value(stride)))
                if lanes_of(starts) == 1:
                    return builder.at(self.value(array), starts)
                return builder.rows(self.value(array), starts, self.value(length), self.is_signed(array))
            case "signal", [ast.Constant(value=str(name)), value] if self.stage:
                return self.signal(self.tally.signal(name), value)
            case str(cast), [value] if cast in BITS:
                kept = builder.fit(self.value(value), BITS[cast])
                return builder.fit(kept, BITS[str(self.checked.types[node])], signed=not cast.startswith("u"))
        return self.value(node.args[-1])

    def signal(self, slot: int, node: ast.expr) -> ir.Value:
        builder = self.builder
        if isinstance(node, ast.Call) and word_of(node) in CLIPPERS:
            arguments = [self.value(each) for each in node.args]
            value = self.inline(self.checked.callees[node], arguments)
            cut = builder.icmp_signed("!=", *builder.alike(value, arguments[0]))
        else:
            value, cut = self.value(node), FALSE
        if self.lanes > 1:
            cut = builder.choose(
                builder.icmp_signed("<", *builder.alike(constants(range(self.lanes)), self.frames)), cut, FALSE
            )
        seen = ("smin", value), ("smax", value), ("add", self.frames), ("add", builder.fit(cut, 32))
        for offset, (how, each) in enumerate(seen):
            self.accumulate(slot + offset, how, each)
        return value

    def accumulate(self, slot: int, how: str, value: ir.Value) -> None:
        builder = self.builder
        old, new = builder.read(self.counters, I32(slot)), builder.fit(builder.reduce(how, value), 64)
        total = builder.add(old, new) if how == "add" else builder.intrinsic(how, I64, old, new)
        builder.write(self.counters, I32(slot), total)

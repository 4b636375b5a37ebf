"""What each C function holds in one design, read from its kernel's checked tree as the translator reads it."""

from __future__ import annotations

import ast
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cache, lru_cache
from typing import Any

from fixedvq.compiler.counting import operations_in
from fixedvq.compiler.kinds import BITS, Array, Definition, Record, Struct, Variant, annotations_of, is_plan
from fixedvq.compiler.syntax import check
from fixedvq.compiler.tree import Checked, Variable, word_of


@dataclass(eq=False)
class Function:
    """A kernel with all that is inlined into it."""

    name: str
    stage: str = "shell"
    # By routine, those in its code, so an unrolled loop's count for each copy.
    operations: defaultdict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    unrolled: set[str] = field(default_factory=set)  # the routines whose loops `firmware.unroll` changes
    # By routine, the Variants and their values that turn one of its branches on.
    variants: defaultdict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    tables: dict[str, str] = field(default_factory=dict)  # the element type of each that it reads
    scratch_bytes: int = 0
    records: list[type[Record]] = field(default_factory=list)  # local ones
    inlined: set[str] = field(default_factory=set)  # kernels, which on some core may be symbols of their own
    callees: dict[str, Function] = field(default_factory=dict)

    def form(self, routine: str) -> str:
        """The name that a fit knows a routine by, such as `middle_stages unrolled, packed`."""
        name = f"{routine} unrolled" if routine in self.unrolled else routine
        return ", ".join([name, *sorted(self.variants.get(routine, ()))])

    @property
    def code(self) -> list[tuple[str, Counter[str]]]:
        return [(self.form(routine), counts) for routine, counts in self.operations.items()]


def reached(roots: Iterable[Function]) -> dict[str, Function]:
    """These functions and all that they call, by name."""
    found = list(roots)
    for each in found:
        found += [callee for callee in each.callees.values() if callee not in found]
    return {each.name: each for each in found}


def describe(kernel: Definition, fields: Mapping[str, Any], unroll: bool) -> Function:
    """`fields` are the constants of the plans."""
    checked = check(kernel)
    return _describe(checked, tuple((name, int(fields[name])) for name in _constants_read(checked)), unroll)


@cache
def _constants_read(checked: Checked) -> tuple[str, ...]:
    own = (
        node.attr
        for node, kind in checked.types.items()
        if isinstance(node, ast.Attribute) and is_plan(checked.types[node.value]) and isinstance(kind, str)
    )
    return tuple(sorted({*own, *(name for callee in checked.callees.values() for name in _constants_read(callee))}))


@lru_cache(4096)
def _describe(checked: Checked, constants: tuple[tuple[str, int], ...], unroll: bool) -> Function:
    """A search changes few constants at a time, so most functions come from the cache."""
    kernel = checked.kernel
    function = Function(kernel.name, str(kernel.stage) if kernel.stands_alone else "shell")
    _Reader(function, checked, dict(constants), unroll, kernel.name).routine(1)
    return function


_operations_in = cache(operations_in)


@cache
def _calls_and_fields(node: ast.AST) -> list[ast.AST]:
    """Those in an expression or statement. A choice stands for all that is inside it."""
    if isinstance(node, ast.IfExp):
        return [node]
    inner = [part for child in ast.iter_child_nodes(node) for part in _calls_and_fields(child)]
    return [node, *inner] if isinstance(node, ast.Call | ast.Attribute) else inner


@dataclass
class _Reader:
    """Adds one inlined call of a kernel to a function. Like a C compiler, it follows constants into arguments."""

    function: Function
    checked: Checked
    constants: dict[str, int]
    unroll: bool
    owner: str  # the routine: the function, or a nearer caller that has a loop

    def __post_init__(self) -> None:
        self.folded = replace(self.checked, constants=dict(self.checked.constants))

    def known(self, node: ast.expr) -> int | None:
        return self.folded.known(node, self.constants)

    def bind(self, variable: Variable | None, value: int | None) -> None:
        if variable and value is not None and not variable.reassigned:
            self.folded.constants |= {node: value for node, each in self.checked.variables.items() if each is variable}

    def choose(self, test: ast.expr) -> int | None:
        match test if (taken := self.known(test)) else None:
            case ast.Attribute() as named if self.is_variant(named):
                self.function.variants[self.owner].add(named.attr)
            case ast.Compare(left=left, ops=[ast.Eq()], comparators=[ast.Name(id=value)]) if self.is_variant(left):
                self.function.variants[self.owner].add(value.lower())
        return taken

    def is_variant(self, node: ast.expr) -> bool:
        plan = self.checked.types[node.value] if isinstance(node, ast.Attribute) else None
        return isinstance(plan, type) and annotations_of(plan)[getattr(node, "attr", "")] is Variant

    def count(self, name: str, times: int) -> None:
        self.function.operations[self.owner][name] += times

    def routine(self, copies: int) -> None:
        self.count("call", copies * (self.owner == self.checked.kernel.name))
        self.block(self.checked.body, copies)

    def block(self, body: list[ast.stmt], copies: int) -> bool:
        """Return whether it always returns."""
        for node in body:
            if isinstance(node, ast.For):
                self.loop(node, copies)
            elif not isinstance(node, ast.If):
                self.expression(node, copies)
                for target, value in self.checked.assignments.get(node, []):
                    self.bind(self.checked.variables.get(target), self.known(value))
                if isinstance(node, ast.Return):
                    return True
            elif (taken := self.choose(node.test)) is None:
                self.expression(node.test, copies)
                self.block(node.body, copies)
                self.block(node.orelse, copies)
            elif self.block(node.body if taken else node.orelse, copies):
                return True
        return False

    def loop(self, node: ast.For, copies: int) -> None:
        loop = self.checked.loops[node]
        self.expression(node.iter, 0)
        if self.unroll and loop.kind.startswith("unrolled"):
            self.function.unrolled.add(self.owner)
        start, stop, step = map(self.known, (loop.start, loop.stop, loop.step))
        turns = None if start is None or stop is None or not step else range(start, stop, step)
        factor = loop.factor if loop.kind == "unrolled_by" and self.unroll else 1
        if turns is not None and (loop.kind == "unrolled" or len(turns) <= factor):
            for turn in turns:
                self.bind(self.checked.variables[node.target], turn)
                self.block(node.body, copies)
            return
        self.count("loop", copies * (turns is None or len(turns) >= 2 * factor))
        bodies = factor + (factor > 1) if turns is None else min(len(turns), factor + len(turns) % factor)
        self.block(node.body, copies * bodies)

    def expression(self, node: ast.AST, copies: int) -> None:
        function, types = self.function, self.checked.types
        for name, count in _operations_in(self.checked, node).items():
            self.count(name, copies * count)
        for part in self.kept_parts(node):
            if (
                isinstance(part, ast.Attribute)
                and is_plan(types[part.value])
                and isinstance(table := types[part], Array)
            ):
                function.tables[part.attr] = table.element
            elif isinstance(part, ast.Call) and word_of(part) == "scratch" and isinstance(array := types[part], Array):
                function.scratch_bytes += BITS[array.element] // 8 * (self.known(part.args[1]) or 0)
            elif isinstance(part, ast.Call) and word_of(part) == "local" and isinstance(local := types[part], Struct):
                function.records.append(local.record)
            elif isinstance(part, ast.Call) and part in self.checked.callees:
                self.call(part, copies)

    def kept_parts(self, node: ast.AST) -> Iterator[ast.AST]:
        for part in _calls_and_fields(node):
            if not isinstance(part, ast.IfExp):
                yield part
            elif (taken := self.choose(part.test)) is None:
                yield from (each for arm in (part.test, part.body, part.orelse) for each in self.kept_parts(arm))
            else:
                yield from self.kept_parts(part.body if taken else part.orelse)

    def call(self, node: ast.Call, copies: int) -> None:
        callee = self.checked.callees[node]
        if callee.kernel.stands_alone:
            self.count("call", copies)
            self.function.callees[callee.kernel.name] = describe(callee.kernel, self.constants, self.unroll)
            return
        self.function.inlined.add(callee.kernel.name)
        inner = replace(self, checked=callee, owner=callee.kernel.name if callee.has_loop else self.owner)
        for parameter, argument in zip(callee.parameters, node.args, strict=True):
            inner.bind(parameter, self.known(argument))
        inner.routine(copies * (callee.kernel.counts_as is None))

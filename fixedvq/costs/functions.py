"""What each C function holds in one design, read from its kernel's checked tree as the translator reads it."""

from __future__ import annotations

import ast
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cache, lru_cache
from importlib import import_module
from math import fsum
from pkgutil import iter_modules
from typing import Any

from fixedvq import kernels
from fixedvq.compiler.counting import operations_in
from fixedvq.compiler.kinds import BITS, Array, Definition, Plan, is_plan
from fixedvq.compiler.syntax import check
from fixedvq.compiler.tree import Checked, Variable, word_of

UNROLLED = "unrolled"  # the choice that `firmware.unroll` makes
Facts = frozenset[tuple[str, str]]  # a parameter's or a constant's name, and something that is true of it


@dataclass(eq=False)
class Function:
    """A kernel with all that is inlined into it, or a piece of the handwritten C."""

    name: str
    stage: str = "shell"
    operations: Counter[str] = field(default_factory=Counter)  # in its code, so an unrolled loop's count for each copy
    choices: set[str] = field(default_factory=set)  # the conditions in it that the design makes true
    tables: dict[str, str] = field(default_factory=dict)  # the element type of each that it reads
    scratch_bytes: int = 0
    inlined: set[str] = field(default_factory=set)  # kernels, which on some core may be symbols of their own
    callees: dict[str, Function] = field(default_factory=dict)

    @property
    def deepest_scratch_bytes(self) -> int:
        return self.scratch_bytes + max((each.deepest_scratch_bytes for each in self.callees.values()), default=0)

    def terms(self, counts: Mapping[str, float]) -> dict[str, float]:
        """What a fit weighs. Each choice makes other code, and so changes the cost of every operation a little."""
        terms = dict(counts) | {f"if {choice}": fsum(counts.values()) for choice in self.choices}
        terms |= {f"if {choice}, a call": counts.get("call", 0) for choice in self.choices if choice.startswith("d.")}
        return terms | {"unrolled loop": counts.get("loop", 0) * (UNROLLED in self.choices)}


@cache
def all_kernels() -> dict[str, Definition]:
    modules = (import_module(f"{kernels.__name__}.{each.name}") for each in iter_modules(kernels.__path__))
    return {each.name: each for module in modules for each in vars(module).values() if isinstance(each, Definition)}


def reached(roots: Iterable[Function]) -> dict[str, Function]:
    """These functions and all that they call, by name."""
    return {name: each for root in roots for name, each in [(root.name, root), *reached(root.callees.values()).items()]}


def plan_fields(plans: Iterable[Plan]) -> dict[str, Any]:
    """Constants and tables by name, those of the plans' parts included."""
    fields: dict[str, Any] = {}
    for plan in plans:
        for name, value in vars(plan).items():
            fields |= plan_fields([value]) if isinstance(value, Plan) else {name: value}
    return fields


def describe(kernel: Definition, fields: Mapping[str, Any], unroll: bool, sizes: Facts) -> Function:
    """`sizes` are what a C compiler may specialise on, beyond what the kernel's source shows."""
    checked = check(kernel)
    return _describe(checked, tuple((name, int(fields[name])) for name in _constants_read(checked)), unroll, sizes)


@cache
def _constants_read(checked: Checked) -> tuple[str, ...]:
    own = (
        node.attr
        for node, kind in checked.types.items()
        if isinstance(node, ast.Attribute) and is_plan(checked.types[node.value]) and isinstance(kind, str)
    )
    return tuple(sorted({*own, *(name for callee in checked.callees.values() for name in _constants_read(callee))}))


@lru_cache(4096)
def _describe(checked: Checked, constants: tuple[tuple[str, int], ...], unroll: bool, sizes: Facts) -> Function:
    """A search changes few constants at a time, so most functions come from the cache."""
    kernel = checked.kernel
    function = Function(kernel.name, str(kernel.stage) if kernel.stands_alone else "shell", Counter(call=1))
    _Reader(function, checked, dict(constants), unroll, sizes).block(checked.body, 1)
    read = {each.name for each in checked.parameters} | {choice.split()[0] for choice in function.choices}
    function.choices |= {fact for name, fact in sizes if name in read}
    return function


_operations_in = cache(operations_in)


@dataclass
class _Reader:
    """Adds one inlined call of a kernel to a function. Like a C compiler, it follows constants into arguments."""

    function: Function
    checked: Checked
    constants: dict[str, int]
    unroll: bool
    sizes: Facts
    prefix: str = ""  # of the operations of a kernel that some cores have in assembly

    def __post_init__(self) -> None:
        self.folded = replace(self.checked, constants=dict(self.checked.constants))

    def known(self, node: ast.expr) -> int | None:
        return self.folded.known(node, self.constants)

    def bind(self, variable: Variable | None, value: int | None) -> None:
        if variable and value is not None and not variable.reassigned:
            self.folded.constants |= {node: value for node, each in self.checked.variables.items() if each is variable}

    def choose(self, test: ast.expr) -> int | None:
        if taken := self.known(test):
            self.function.choices.add(ast.unparse(test))
        return taken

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
            self.function.choices.add(UNROLLED)
        start, stop, step = map(self.known, (loop.start, loop.stop, loop.step))
        turns = None if start is None or stop is None or not step else range(start, stop, step)
        if turns is not None and (loop.kind == "unrolled" or len(turns) < 2):
            for turn in turns:
                self.bind(self.checked.variables[node.target], turn)
                self.block(node.body, copies)
            return
        factor = loop.factor if loop.kind == "unrolled_by" and self.unroll else 1
        self.function.operations[self.prefix + "loop"] += copies * (turns is None or len(turns) >= 2 * factor)
        bodies = factor + (factor > 1) if turns is None else min(len(turns), factor + len(turns) % factor)
        self.block(node.body, copies * bodies)

    def expression(self, node: ast.AST, copies: int) -> None:
        function, types = self.function, self.checked.types
        for name, count in _operations_in(self.checked, node).items():
            function.operations[self.prefix + name] += copies * count
        for part in self.kept_parts(node):
            if isinstance(part, ast.Attribute) and isinstance(table := types[part], Array):
                function.tables[part.attr] = table.element
            elif isinstance(part, ast.Attribute) and (value := self.known(part)) is not None:
                function.choices.add(f"{part.attr} == {value}")
            elif isinstance(part, ast.Call) and word_of(part) == "scratch" and isinstance(array := types[part], Array):
                function.scratch_bytes += BITS[array.element] // 8 * (self.known(part.args[1]) or 0)
            elif isinstance(part, ast.Call) and part in self.checked.callees:
                self.call(part, copies)

    def kept_parts(self, node: ast.AST) -> Iterator[ast.AST]:
        if isinstance(node, ast.IfExp) and (taken := self.choose(node.test)) is not None:
            yield from self.kept_parts(node.body if taken else node.orelse)
        else:
            yield node
            for child in ast.iter_child_nodes(node):
                yield from self.kept_parts(child)

    def call(self, node: ast.Call, copies: int) -> None:
        callee = self.checked.callees[node]
        if callee.kernel.stands_alone:
            self.function.operations["call"] += copies
            self.function.callees[callee.kernel.name] = describe(callee.kernel, self.constants, self.unroll, self.sizes)
            return
        self.function.inlined.add(callee.kernel.name)
        inner = replace(
            self, checked=callee, prefix="native " if isinstance(callee.kernel.native, str) else self.prefix
        )
        for parameter, argument in zip(callee.parameters, node.args, strict=True):
            inner.bind(parameter, self.known(argument))
        inner.block(callee.body, copies * (callee.kernel.counts_as is None))

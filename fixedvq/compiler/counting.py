"""What an expression costs, and the tally that the counting build of a kernel fills as it runs."""

from __future__ import annotations

import ast
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import NamedTuple

from fixedvq.compiler.kinds import Definition, Plan, is_plan
from fixedvq.compiler.tree import Checked, word_of

OPERATIONS: dict[type, str] = {
    ast.Add: "add",
    ast.Sub: "add",
    ast.USub: "add",
    ast.Mult: "mul",
    ast.FloorDiv: "div",
    ast.LShift: "shift",
    ast.RShift: "shift",
    ast.BitAnd: "logic",
    ast.BitOr: "logic",
    ast.BitXor: "logic",
}


def operations_in(checked: Checked, node: ast.AST) -> Counter[str]:
    """The operations of one expression or simple statement. A 64-bit one is counted again under `wide`."""
    found: Counter[str] = Counter()

    def count(operation: str, *operands: ast.expr) -> None:
        kinds = {checked.types[operand] for operand in operands}
        found[operation] += kinds != {"Index"}
        found["wide"] += "i64" in kinds

    for part in ast.walk(node):
        match part:
            case ast.BinOp(left=left, op=op, right=right) | ast.AugAssign(target=left, op=op, value=right):
                count(OPERATIONS[type(op)], left, right)
            case ast.UnaryOp(op=ast.USub(), operand=operand):
                count("add", operand)
            case ast.Compare(left=left, comparators=[right]):
                count("compare", left, right)
            case ast.Subscript() if isinstance(checked.types.get(part), str):
                written = isinstance(part.ctx, ast.Store)
                found["store"] += written
                found["load"] += not written or isinstance(node, ast.AugAssign)
            case ast.Attribute(value=owner) if isinstance(checked.types[part], str) and not is_plan(
                checked.types[owner]
            ):
                found["store" if isinstance(part.ctx, ast.Store) else "load"] += 1
            case ast.Call() if part in checked.callees:
                found.update(checked.callees[part].kernel.counts_as)
            case ast.Call() if word_of(part) == "quotient":
                count("div", *part.args)
    return +found


@dataclass(frozen=True)
class Range:
    """What one signal did: its extremes, how many values it took, and how many of them were cut."""

    low: int
    high: int
    values: int
    saturations: int

    def __add__(self, other: Range) -> Range:
        low, high = min(self.low, other.low), max(self.high, other.high)
        return Range(low, high, self.values + other.values, self.saturations + other.saturations)


class Site(NamedTuple):
    """Where operations were executed."""

    function: str  # of the C
    routine: str  # that function, or a kernel with a loop that is inlined into it
    stage: str


@dataclass
class Observation:
    """Operations by stage, and ranges by signal, of the kernels that ran.

    `sites` splits the operations further, and adds each routine's calls and the turns of its unrolled loops.
    `entries` are the kernels that Python called, with the plans that it gave them.
    """

    stages: defaultdict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    signals: dict[str, Range] = field(default_factory=dict)
    sites: defaultdict[Site, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    entries: dict[Definition, list[Plan]] = field(default_factory=dict)

    def total(self, *stages: str) -> Counter[str]:
        """The sum of the named stages, or of all."""
        return sum((counts for stage, counts in self.stages.items() if stage in stages or not stages), Counter())

    def record(self, name: str, seen: Range) -> None:
        self.signals[name] = self.signals[name] + seen if name in self.signals else seen


class Tally(NamedTuple):
    """What each counter of a counting build stands for."""

    start: list[int]  # every counter's first value
    blocks: list[tuple[int, Site, Counter[str]]]  # a run of statements: its counter, site and operations
    signals: dict[str, int]  # the first of the four counters of a Range

    def add_block(self, site: Site, operations: Counter[str]) -> int:
        self.blocks.append((len(self.start), site, operations))
        self.start.append(0)
        return len(self.start) - 1

    def signal(self, name: str) -> int:
        if name not in self.signals:
            self.signals[name] = len(self.start)
            self.start.extend((2**63 - 1, -(2**63), 0, 0))
        return self.signals[name]

    def report(self, counters: list[int], seen: Observation) -> None:
        for slot, site, operations in self.blocks:
            if times := counters[slot]:
                at_site, in_stage = seen.sites[Site._make(site)], seen.stages[site[-1]]
                for name, count in operations.items():
                    at_site[name] = at_site.get(name, 0) + count * times
                    if name not in ("call", "turn"):
                        in_stage[name] = in_stage.get(name, 0) + count * times
        for name, slot in self.signals.items():
            if (extent := Range(*counters[slot : slot + 4])).values:
                seen.record(name, extent)


OBSERVER: ContextVar[Observation | None] = ContextVar("observer", default=None)


@contextmanager
def observe() -> Iterator[Observation]:
    """Count every kernel that this thread runs inside the block. Results are the same bits as outside it."""
    seen = Observation()
    token = OBSERVER.set(seen)
    try:
        yield seen
    finally:
        OBSERVER.reset(token)

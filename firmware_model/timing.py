"""The cycles of one instruction on each core, with memory that never waits. docs/measuring.md tabulates them."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import NamedTuple

from firmware_model.instructions import Access, Instruction, thumb_access


@dataclass(frozen=True)
class Cycles:
    """The figure that is quoted, between the fewest and the most that the documents allow."""

    least: int
    usual: int
    most: int

    def __add__(self, other: Cycles) -> Cycles:
        return Cycles(self.least + other.least, self.usual + other.usual, self.most + other.most)

    def __sub__(self, other: Cycles) -> Cycles:
        return Cycles(self.least - other.least, self.usual - other.usual, self.most - other.most)


class Step(NamedTuple):
    """One execution of an instruction."""

    this: Instruction
    before: Instruction | None  # the one that ran before it, or None after a jump
    after: Instruction  # the next in memory
    jumps: bool


Timing = Callable[[Step], Cycles]


@cache
def exactly(cycles: int) -> Cycles:
    return Cycles(cycles, cycles, cycles)


def between(least: int, most: int) -> Cycles:
    """For a time that depends on the operands. The middle is quoted."""
    return Cycles(least, (least + most + 1) // 2, most)


def is_multiply(instruction: Instruction) -> bool:
    """Whether it uses the integer multiplier."""
    return bool(re.match(r"mul|ml[as]|[su]m[ulma]", instruction.mnemonic))


def cortex_m0plus(step: Step, *, multiply: int = 1) -> Cycles:
    """Arm DDI 0484, Table 3.1."""
    this, _, _, jumps = step
    if access := thumb_access(this.text):
        return exactly(1 + access.words + 2 * jumps)
    if this.size == 4:  # BL, and the barriers and moves of special registers
        return exactly(3)
    return exactly(multiply if is_multiply(this) else 1 + jumps)


_REFILL = between(1, 3)  # of the pipeline: it depends on the target's alignment, and on whether it was guessed early
SPLIT_TRANSFER = exactly(1)  # each further piece of an unaligned load or store; the other cores refuse those
_ARMV7M = {
    **dict.fromkeys(("sdiv", "udiv"), between(2, 12)),
    "it": Cycles(0, 1, 1),  # it can fold into the instruction before
}
_M3 = _ARMV7M | {
    **dict.fromkeys(("mla", "mls"), exactly(2)),
    **dict.fromkeys(("smull", "umull"), between(3, 5)),
    **dict.fromkeys(("smlal", "umlal"), between(4, 7)),
}
_M4 = _ARMV7M | {
    **dict.fromkeys(("mla", "mls"), Cycles(1, 1, 2)),  # editions of the manual differ
    **dict.fromkeys(("vmla", "vmls", "vnmla", "vnmls", "vfma", "vfms", "vfnma", "vfnms"), exactly(3)),
    **dict.fromkeys(("vdiv", "vsqrt"), exactly(14)),
}
_CONDITIONAL = re.compile(r"s?(eq|ne|hs|lo|mi|pl|vs|vc|hi|ls|ge|lt|gt|le)\b")
_WRITES_FIRST_OPERAND = re.compile(r"(?!cmp|cmn|tst|teq|cbn?z|bl?x)\S+ (\w+),")


def cortex_m3(step: Step) -> Cycles:
    """Arm DDI 0337: the instruction set summary, and its notes on loads and stores."""
    return _armv7m(step, _M3)


def cortex_m4(step: Step) -> Cycles:
    """Arm DDI 0439. It differs from the M3 in its multiplier and its floating-point unit."""
    return _armv7m(step, _M4)


def cortex_m33(step: Step) -> Cycles:
    """Arm publishes no table, so the M4's stands in. The M33 forms addresses a stage earlier, and may be faster."""
    cycles, access = cortex_m4(step), thumb_access(step.this.text)
    return Cycles(access.words + step.jumps, cycles.usual, cycles.most) if access else cycles


def _armv7m(step: Step, table: dict[str, Cycles]) -> Cycles:
    this, before, _, jumps = step
    access = thumb_access(this.text)
    cycles = _armv7m_transfer(this, access, before) if access else table.get(this.mnemonic, exactly(1))
    if jumps:
        return cycles + _REFILL
    may_be_skipped = _CONDITIONAL.match(this.text, len(this.mnemonic))
    return Cycles(1, cycles.usual, cycles.most) if may_be_skipped else cycles


def _armv7m_transfer(this: Instruction, access: Access, before: Instruction | None) -> Cycles:
    if access.alignment > 1:  # multiple and float transfers overlap with nothing
        return exactly(1 + access.words)
    earlier = before and thumb_access(before.text)
    result = before and (not earlier or earlier.reads) and _WRITES_FIRST_OPERAND.match(before.text)
    waits_for_address = bool(result and result[1] in (access.base, access.index))
    if not access.reads and not access.index:
        cycles = Cycles(1, 1, 2)  # the write buffer hides the second cycle, unless it is full
    elif earlier and earlier.reads and earlier.alignment == 1 and not waits_for_address:
        cycles = Cycles(1, 1, 2)  # its address goes out while the load before takes its data
    else:
        cycles = exactly(2)
    if waits_for_address and not earlier:
        return cycles + Cycles(0, 1, 1)  # no path forwards a computed result to the address
    return cycles + Cycles(0, 0, 1) if access.base == "pc" else cycles  # it may contend with the fetch


@lru_cache(1 << 14)
def _rv32_group(text: str) -> str:
    name = text.removeprefix("c.")
    groups = {"mulh": "mulh", "mul": "mul", "div|rem": "div", "jalr|jr|ret": "jalr", "j": "jal", "b": "branch"}
    groups |= {"l[whb]": "load", "s[whb]": "store"}
    return next((group for start, group in groups.items() if re.match(start, name)), "other")


def ibex(step: Step, *, slow_multiplier: bool = False) -> Cycles:
    """The default configuration, from "Pipeline Details" in its manual. Its RTL divides in 37 cycles."""
    this, before, _, jumps = step
    group = _rv32_group(this.text)
    table = {"load": 2, "store": 2, "mul": 3, "mulh": 4, "div": 37, "jal": 2, "jalr": 2, "branch": 1 + 2 * jumps}
    slow = {"mul": between(2, 33), "mulh": exactly(33)} if slow_multiplier else {}
    return slow.get(group, exactly(table.get(group, 1))) + exactly(before is None and this.straddles_words)


def picorv32(step: Step, *, slow_multiplier: bool = False) -> Cycles:
    """With the barrel shifter, the divider and the look-ahead memory interface, from its README.

    Its RTL takes a cycle more to fetch an instruction from two words, even one that a taken branch then discards.
    """
    group = _rv32_group(step.this.text)
    table = {"load": 5, "store": 5, "mul": 6, "mulh": 6, "div": 40, "jalr": 6, "branch": 3}
    table |= {"mul": 40, "mulh": 72} if slow_multiplier else {}
    branching = 2 + step.after.straddles_words if step.jumps and group == "branch" else 0
    return exactly(table.get(group, 3) + step.this.straddles_words + branching)


def rv32_pipelined(step: Step, *, multiply: int = 1) -> Cycles:
    """An assumed short pipeline, since the instruction set fixes no timing."""
    if step.jumps:
        return Cycles(1, 2, 4)
    table = {
        "load": Cycles(1, 1, 3),
        "store": Cycles(1, 1, 2),
        "mul": Cycles(multiply, multiply, multiply + 2),
        "mulh": Cycles(multiply, multiply + 1, multiply + 4),
        "div": Cycles(3, 35, 38),
    }
    return table.get(_rv32_group(step.this.text), exactly(1))

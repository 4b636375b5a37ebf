"""A decoded instruction, and what its text says about the memory that it touches."""

import re
from dataclasses import dataclass
from functools import lru_cache


@dataclass(frozen=True)
class Instruction:
    """`mnemonic` has no condition or width suffix; `text` is as an assembler writes it."""

    address: int
    size: int
    mnemonic: str
    text: str

    @property
    def straddles_words(self) -> bool:
        """Whether it takes two fetches of 32 bits."""
        return self.address % 4 + self.size > 4


@dataclass(frozen=True)
class Access:
    """A load or store of `words` transfers, starting near `base + (index << shift) + offset`."""

    reads: bool
    base: str
    index: str | None = None
    shift: int = 0
    offset: int = 0
    words: int = 1
    alignment: int = 1  # of that sum, where the real core demands one and the emulator does not
    size: int = 1  # bytes, where the core splits an unaligned transfer and does not refuse it


_THUMB_SINGLE = re.compile(
    r"v?(ldr|str|tb)(d|s?b|s?h(?![is]\b|[is]\.))?\S* (d\d)?.*\[(\w+)(?:, (?:#(-?\w+)|(\w+)(?:, lsl #(\d))?))?"
)
_THUMB_MULTIPLE = re.compile(r"v?(ldm|stm|pop|push)\S* (?:(\w+)!?, )?\{(.*)\}")
_RV32 = re.compile(r"(?:c\.)?([ls])([whb])(?:u|sp)? \w+, (\S+)\((\w+)\)")


@lru_cache(1 << 14)
def thumb_access(text: str) -> Access | None:
    """Only multiple and float transfers need alignment on ARMv7-M. The M0's emulator traps the others itself."""
    if found := _THUMB_MULTIPLE.match(text):
        operation, base, registers = found.groups()
        words = sum(2 if register.startswith("d") else 1 for register in registers.split(", "))
        return Access(operation in ("ldm", "pop"), base or "sp", words=words, alignment=4)
    if found := _THUMB_SINGLE.match(text):
        operation, width, double, base, offset, index, shift = found.groups(default="")
        words = 2 if width == "d" or double else 1
        alignment = 4 if width == "d" or text.startswith("v") else 1
        size = {"b": 1, "h": 2}.get(width[-1:], 4) if alignment == 1 else 1
        place = base, index or None, int(shift or 0), int(offset or "0", 0)
        return Access(operation != "str", *place, words=words, alignment=alignment, size=size)
    return None


@lru_cache(1 << 14)
def rv32_access(text: str) -> Access | None:
    """Small RISC-V cores trap on any unaligned transfer."""
    if found := _RV32.fullmatch(text):
        operation, width, offset, base = found.groups()
        return Access(operation == "l", base, offset=int(offset, 0), alignment={"b": 1, "h": 2, "w": 4}[width])
    return None

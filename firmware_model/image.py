"""A linked program: its memory, its symbols and its instructions."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from firmware_model.cores import Core
from firmware_model.instructions import Instruction


@dataclass(frozen=True)
class Segment:
    """A stretch of memory as the program finds it: `data`, then zeros up to `size`."""

    address: int
    data: bytes
    size: int
    writable: bool
    executable: bool


@dataclass(frozen=True)
class Symbol:
    """A function or a variable. The address is that of its first byte, without a Thumb bit."""

    name: str
    address: int
    size: int
    is_function: bool


@dataclass(frozen=True)
class Image:
    """A linked program for one core."""

    core: Core
    segments: tuple[Segment, ...]
    symbols: tuple[Symbol, ...]  # in address order
    literal_pools: tuple[range, ...]  # data that lies between instructions

    @property
    def flash_bytes(self) -> int:
        """Code, constants and the initial values of variables."""
        return sum(len(segment.data) for segment in self.segments)

    @property
    def sizes(self) -> Counter[str]:
        """Bytes by symbol. Static symbols that share a name are summed."""
        sizes: Counter[str] = Counter()
        for symbol in self.symbols:
            sizes[symbol.name] += symbol.size
        return sizes

    @property
    def code(self) -> Segment:
        """The segment that holds every function."""
        return next(segment for segment in self.segments if segment.executable)

    def symbol(self, name: str) -> Symbol:
        """Return the function or variable of that name."""
        for symbol in self.symbols:
            if symbol.name == name:
                return symbol
        raise LookupError(f"the image has no symbol {name!r}: make it external and name it in `keep`")

    def locate(self, address: int) -> str:
        """Return an address as `symbol+offset`, for messages."""
        for symbol in self.symbols:
            if 0 <= address - symbol.address < symbol.size:
                return f"{symbol.name}+{address - symbol.address:#x}"
        return f"{address:#x}"

    def _decode(self, start: int, stop: int) -> Iterator[Instruction]:
        import capstone

        architecture = self.core.architecture
        decoder = capstone.Cs(
            getattr(capstone, f"CS_ARCH_{architecture.name}"),
            sum(getattr(capstone, f"CS_MODE_{mode}") for mode in architecture.disassembler_modes),
        )
        code = self.code
        for found in decoder.disasm(code.data[start - code.address : stop - code.address], start):
            yield Instruction(found.address, found.size, found.insn_name(), f"{found.mnemonic} {found.op_str}".strip())

    def instructions(self, symbol: Symbol) -> list[Instruction]:
        """Decode a function, without the data that lies inside it."""
        start, stop = symbol.address, symbol.address + symbol.size
        instructions: list[Instruction] = []
        for pool in self.literal_pools:
            if start <= pool.start < stop:
                instructions += self._decode(start, pool.start)
                start = pool.stop
        return [*instructions, *self._decode(start, stop)]


def read_image(path: Path, core: Core) -> Image:
    """Read a linked ELF file."""
    from elftools.elf.constants import P_FLAGS
    from elftools.elf.elffile import ELFFile

    with path.open("rb") as file:
        elf = ELFFile(file)
        segments = tuple(
            Segment(
                load["p_vaddr"],
                load.data(),
                load["p_memsz"],
                writable=bool(load["p_flags"] & P_FLAGS.PF_W),
                executable=bool(load["p_flags"] & P_FLAGS.PF_X),
            )
            for load in elf.iter_segments("PT_LOAD")
        )
        entries = [entry for table in elf.iter_sections("SHT_SYMTAB") for entry in table.iter_symbols()]  # type: ignore[attr-defined]
    entries.sort(key=lambda entry: entry["st_value"])
    symbols: dict[int, Symbol] = {}  # by address: of a helper's names, the exported one comes last
    for entry in entries:
        if entry["st_info"]["type"] in ("STT_FUNC", "STT_OBJECT"):
            is_function = entry["st_info"]["type"] == "STT_FUNC"
            address = entry["st_value"] & ~1 if is_function else entry["st_value"]
            if address not in symbols or entry["st_size"] >= symbols[address].size:
                symbols[address] = Symbol(entry.name, address, entry["st_size"], is_function)
    # Mapping symbols mark where data ($d) and code ($t, $x) begin.
    marks = [entry for entry in entries if entry.name.startswith("$")]
    ends = [mark["st_value"] for mark in marks[1:]] + [1 << 32]
    pools = [range(mark["st_value"], end) for mark, end in zip(marks, ends, strict=False) if mark.name[:2] == "$d"]
    return Image(core, segments, tuple(_end_to_end(list(symbols.values()), segments)), tuple(pools))


def _end_to_end(symbols: list[Symbol], segments: tuple[Segment, ...]) -> Iterator[Symbol]:
    """Give each byte of code one function. Helpers in assembly may state no size, or start inside one another."""
    code, reach = next(segment for segment in segments if segment.executable), 0
    for symbol, following in zip(symbols, [*(each.address for each in symbols[1:]), 1 << 32], strict=True):
        if not symbol.is_function:
            yield symbol
            continue
        limit = min(following, code.address + code.size)
        reach = max(reach, symbol.address + symbol.size if symbol.size else limit)
        yield replace(symbol, size=min(reach, limit) - symbol.address)

"""Call the functions of a cross-compiled image under Unicorn, and count their instructions and cycles."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from firmware_model.cores import Core
from firmware_model.image import Image
from firmware_model.timing import SPLIT_TRANSFER, Cycles, Step, exactly, is_multiply

_PAGE = 4096
_STACK_TOP = 0x3000_0000
_STACK_SIZE = 1 << 18
_STACK_PAINT = 0xC5A3_9E7B
_BUFFERS = 0x6000_0000
_RETURN_ADDRESS = 0x0700_0000
_WORD = 0xFFFF_FFFF
_EVENTS = 5  # that the tracer counts for each instruction


class EmulationError(RuntimeError):
    """The code crashed, did not return, or did something that the real core cannot."""


@dataclass(frozen=True)
class Cost:
    """What some code took. On a core with fixed timing, `least_cycles` and `most_cycles` equal `cycles`."""

    instructions: float = 0
    cycles: float = 0
    least_cycles: float = 0
    most_cycles: float = 0
    multiplies: float = 0
    flash_reads: float = 0  # of 32 bits, for code and for constants
    split_transfers: float = 0  # that unaligned loads and stores add; with any, UNALIGN_TRP would trap

    @staticmethod
    def total(costs: Iterable[Cost], scale: float = 1) -> Cost:
        return Cost(*(scale * sum(column) for column in zip(*(vars(cost).values() for cost in costs), strict=True)))


@dataclass(frozen=True)
class Call:
    """What one call returned, as a signed 32-bit integer, and what it cost. A function's cost omits its callees."""

    result: int
    cost: Cost
    by_function: dict[str, Cost]

    @property
    def instructions(self) -> int:
        return int(self.cost.instructions)


class Machine:
    """One core with an image loaded. Memory persists between calls.

    With `count=False` it runs faster, but calls report no instructions and nothing checks that the real core has
    the instructions or allows the alignment. A call that runs more than `block_limit` basic blocks is an error.
    The cost of `helpers`, such as division, is shared among their callers by how much helper code each ran.
    """

    def __init__(
        self, image: Image, *, count: bool = True, block_limit: int = 1_000_000_000, helpers: Collection[str] = ()
    ) -> None:
        import unicorn

        from firmware_model.tracer import Tracer

        self.image = image
        self._count = count
        self._block_limit = block_limit
        architecture = image.core.architecture
        self._constants = getattr(unicorn, f"{architecture.name.lower()}_const")
        self._engine = unicorn.Uc(
            getattr(unicorn, f"UC_ARCH_{architecture.name}"), getattr(unicorn, f"UC_MODE_{architecture.emulator_mode}")
        )
        self._engine.ctl_set_cpu_model(getattr(self._constants, f"UC_CPU_{image.core.emulator_model}"))
        self._load()
        self._next_buffer = _BUFFERS
        self._tracer = Tracer(self._engine, image.code, watch_accesses=count)
        self._functions = [symbol for symbol in image.symbols if symbol.is_function]
        listings = [image.instructions(function) if count else [] for function in self._functions]
        self._instructions = [instruction for listing in listings for instruction in listing]
        # These have an entry for each instruction.
        self._owners = np.repeat(np.arange(len(listings)), [len(listing) for listing in listings])
        self._starts = np.array([each.address for each in self._instructions], np.intp)
        self._ends = self._starts + np.array([each.size for each in self._instructions], np.intp)
        self._permitted = np.array(
            [image.core.has_instruction(each.mnemonic, each.size) for each in self._instructions]
        )
        self._priced = np.zeros(len(self._instructions), np.bool_)
        self._prices = np.zeros((len(self._instructions), _EVENTS, len(vars(Cost()))), np.int64)
        self._in_helper = np.array([function.name in helpers for function in self._functions])[self._owners]
        for function in self._functions:
            if function.name in helpers:
                self._tracer.mark_helper(function)
        for instruction in self._instructions:
            access = architecture.access(instruction.text)
            if access and access.base != "pc" and (access.base != "sp" or access.index or access.offset % access.size):
                self._tracer.watch(instruction.address, access, self._register)

    def call(self, function: str, *arguments: int) -> Call:
        """Run a function whose arguments are integers of at most 32 bits, or addresses."""
        (result,), cost, by_function = self.calls(function, [arguments])
        return Call(result, cost, by_function)

    def calls(self, function: str, arguments: Iterable[Sequence[int]]) -> tuple[list[int], Cost, dict[str, Cost]]:
        """Each call's result, and their cost together. Adding up a cost takes longer than running a short call."""
        self._tracer.forget()
        return [self._run(function, each) for each in arguments], *(self._tally() if self._count else (Cost(), {}))

    def allocate(self, contents: bytes | int) -> int:
        """Return the address of a new buffer outside the image's RAM, given its contents or its size.

        It is aligned to 8 bytes and ends against unmapped memory, so that running past it is an error.
        """
        data = bytes(contents)
        size = _round_up(len(data) + 1, _PAGE)
        self._map_ram(self._next_buffer, size)
        address = self._next_buffer + size - _round_up(len(data), 8)
        self._next_buffer += size + _PAGE
        self.write(address, data)
        return address

    def write(self, where: int | str, data: bytes) -> None:
        """Store bytes at an address or a symbol."""
        self._engine.mem_write(self._address(where), data)

    def read(self, where: int | str, size: int) -> bytes:
        """Return the bytes at an address or a symbol."""
        return bytes(self._engine.mem_read(self._address(where), size))

    @property
    def stack_bytes(self) -> int:
        """The depth of the deepest word that any call so far has written to the stack."""
        words = np.frombuffer(self.read(_STACK_TOP - _STACK_SIZE, _STACK_SIZE), "<u4")
        written = np.flatnonzero(words != _STACK_PAINT)
        return _STACK_SIZE - 4 * int(written[0]) if len(written) else 0

    def _load(self) -> None:
        from unicorn import UC_PROT_EXEC, UC_PROT_READ

        for writable in (False, True):
            segments = [segment for segment in self.image.segments if segment.writable == writable]
            if not segments:
                continue
            start = segments[0].address
            size = _round_up(segments[-1].address + segments[-1].size - start, _PAGE)
            if writable:
                self._map_ram(start, size)
            else:
                self._engine.mem_map(start, size, UC_PROT_READ | UC_PROT_EXEC)
            for segment in segments:
                self.write(segment.address, segment.data)
        self._engine.mem_map(_RETURN_ADDRESS, _PAGE, UC_PROT_EXEC)
        self._map_ram(_STACK_TOP - _STACK_SIZE, _STACK_SIZE)
        self.write(_STACK_TOP - _STACK_SIZE, _STACK_PAINT.to_bytes(4, "little") * (_STACK_SIZE // 4))

    def _map_ram(self, address: int, size: int) -> None:
        from unicorn import UC_PROT_READ, UC_PROT_WRITE

        self._engine.mem_map(address, size, UC_PROT_READ | UC_PROT_WRITE)

    def _run(self, function: str, arguments: Sequence[int]) -> int:
        from unicorn import UC_ERR_EXCEPTION, UcError

        architecture = self.image.core.architecture
        words = [int(argument) & _WORD for argument in arguments]
        for name, word in zip(architecture.argument_registers, words, strict=False):
            self._engine.reg_write(self._register(name), word)
        stacked = np.array(words[len(architecture.argument_registers) :], "<u4").tobytes()
        stack_pointer = _STACK_TOP - _round_up(len(stacked), 16)
        self.write(stack_pointer, stacked)
        self._engine.reg_write(self._register("SP"), stack_pointer)
        self._engine.reg_write(self._register(architecture.link_register), _RETURN_ADDRESS | architecture.code_bit)
        self._tracer.start(self._block_limit)
        try:
            self._engine.emu_start(self._address(function) | architecture.code_bit, _RETURN_ADDRESS)
        except UcError as error:
            cause = "an unaligned access or a trap" if error.errno == UC_ERR_EXCEPTION else error
            raise self._fault(self._program_counter(), f"{function} crashed: {cause}") from None
        if (stopped_at := self._program_counter()) != _RETURN_ADDRESS:
            raise self._fault(stopped_at, f"{function} did not return within {self._block_limit:,} basic blocks")
        self._tracer.returned()
        return (self._engine.reg_read(self._register(architecture.argument_registers[0])) ^ 1 << 31) - (1 << 31)

    def _tally(self) -> tuple[Cost, dict[str, Cost]]:
        ran, events = self._tracer.events(self._starts, self._ends)
        if len(forbidden := ran[~self._permitted[ran]]):
            raise self._fault(int(self._starts[forbidden[0]]), "the real core has no such instruction")
        if events[:, 0] @ (self._ends[ran] - self._starts[ran]) != self._tracer.bytes_executed:
            raise EmulationError(f"{self.image.core.name}: code ran that is in no function, or cannot be decoded")
        if self._tracer.unaligned_at:
            raise self._fault(self._tracer.unaligned_at, "the real core refuses this unaligned access")
        for new in ran[~self._priced[ran]]:
            before, this, after = (self._instructions[(new + step) % len(self._starts)] for step in (-1, 0, 1))
            self._prices[new] = _prices(self.image.core, Step(this, before, after, jumps=False))
        self._priced[ran] = True
        costs = np.einsum("ie,ieq->iq", events, self._prices[ran])
        total, own = Cost(*costs.sum(axis=0).tolist()), ~self._in_helper[ran]
        if not own.all():
            shares = self._tracer.helper_bytes(self._starts[ran[own]])
            costs = costs[own] + np.outer(shares / shares.sum(), costs[~own].sum(axis=0))
        owners, firsts = np.unique(self._owners[ran[own]], return_index=True)
        by_function: dict[str, Cost] = {}
        for owner, figures in zip(owners, np.add.reduceat(costs, firsts).tolist(), strict=True):
            name, cost = self._functions[owner].name, Cost(*figures)
            by_function[name] = Cost.total([by_function[name], cost]) if name in by_function else cost
        return total, by_function

    def _fault(self, address: int, what: str) -> EmulationError:
        return EmulationError(f"{self.image.core.name}, at {self.image.locate(address)}: {what}")

    def _register(self, name: str) -> int:
        return getattr(self._constants, f"UC_{self.image.core.architecture.name}_REG_{name.upper()}")

    def _program_counter(self) -> int:
        return self._engine.reg_read(self._register("PC"))

    def _address(self, where: int | str) -> int:
        return self.image.symbol(where).address if isinstance(where, str) else where


def _prices(core: Core, step: Step) -> list[tuple[int, ...]]:
    """The fields of a Cost for each of the events in `Tracer.events`."""

    def price(
        cycles: Cycles, reads: int, unhidden: int, runs: int = 0, multiplies: int = 0, splits: int = 0
    ) -> tuple[int, ...]:
        """Every read from flash waits. At best a prefetch buffer hides all but the `unhidden` ones."""
        wait, least_wait = core.wait_states * reads, core.wait_states * unhidden
        return runs, cycles.usual + wait, cycles.least + least_wait, cycles.most + wait, multiplies, reads, splits

    this = step.this
    plain, access = core.timing(step), core.architecture.access(this.text)
    words = access.words if access and access.reads else 0
    literals = words if access and access.base == "pc" else 0
    starts_word = this.address % 4 == 0
    return [
        price(plain, (starts_word or this.straddles_words) + literals, literals, 1, is_multiply(this)),
        price(core.timing(step._replace(jumps=True)) - plain, 0, 0),
        price(core.timing(step._replace(before=None)) - plain, not starts_word, 1),
        price(exactly(0), words, words),
        price(SPLIT_TRANSFER, 0, 0, splits=1),
    ]


def _round_up(size: int, multiple: int) -> int:
    return -(-size // multiple) * multiple

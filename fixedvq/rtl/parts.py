"""Wires, registers and memories with names, and the arithmetic units that the engines share."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, TypeAlias

from amaranth import Cat, Module, Mux, Shape, Signal, Value, signed
from amaranth.lib.memory import Memory
from amaranth.lib.wiring import Component, In, Out

from fixedvq.costs.engines import SERIAL_BITS, index_bits
from fixedvq.design import Design
from fixedvq.kernels.elementary import LN2_Q12, LogPlan

Width: TypeAlias = Shape | int


def wire(m: Module, name: str, value: Value, shape: Width | None = None) -> Signal:
    signal = Signal(shape or value.shape(), name=name)
    m.d.comb += signal.eq(value)
    return signal


def register(m: Module, name: str, value: Value, shape: Width | None = None) -> Signal:
    """The value a cycle later. Flags are reset, and data is not."""
    signal = Signal(shape or value.shape(), name=name, reset_less=len(value) > 1)
    m.d.sync += signal.eq(value)
    return signal


def delayed(m: Module, name: str, value: Value, cycles: int) -> Value:
    for cycle in range(1, cycles + 1):
        value = register(m, f"{name}_{cycle}", value)
    return value


def ram(m: Module, name: str, shape: Width, depth: int, address: Value) -> tuple[Signal, Any]:
    """Return the word at the last cycle's address, and the port that `write` takes."""
    m.submodules[f"{name}_ram"] = memory = Memory(shape=shape, depth=max(depth, 2), init=[])
    reading = memory.read_port()
    m.d.comb += reading.addr.eq(address)
    return reading.data, memory.write_port()


def write(m: Module, port: Any, address: Value, word: Value, enable: Value) -> None:
    m.d.comb += [port.addr.eq(address), port.data.eq(word), port.en.eq(enable)]


def rom(m: Module, name: str, words: Sequence[int], address: Value) -> Signal:
    m.submodules[f"{name}_rom"] = memory = Memory(shape=max(words).bit_length(), depth=len(words), init=words)
    reading = memory.read_port()
    m.d.comb += reading.addr.eq(address)
    return reading.data


def padded(value: Value, zeros: int) -> Value:
    """Append the zeros that a short word leaves out."""
    return value.shift_left(zeros) if zeros else value


def rounded(value: Value, dropped: int) -> Value:
    """Drop bits to the nearest, with ties up."""
    return (value + (1 << dropped - 1)).shift_right(dropped) if dropped else value


class Scan(Component):
    """Counts through the dimensions of components 0 to `last`, and then returns to zero."""

    def __init__(self, components: int, dimensions: int) -> None:
        self.dimensions, numbers = dimensions, index_bits(components)
        counters = {"component": Out(numbers), "dimension": Out(index_bits(dimensions))}
        super().__init__({"step": In(1), "last": In(numbers), **counters, "component_ends": Out(1), "ends": Out(1)})

    def elaborate(self, platform: None) -> Module:
        m = Module()
        m.d.comb += self.component_ends.eq(self.dimension == self.dimensions - 1)
        m.d.comb += self.ends.eq(self.component_ends & (self.component == self.last))
        with m.If(self.step & self.component_ends):
            m.d.sync += [self.dimension.eq(0), self.component.eq(Mux(self.ends, 0, self.component + 1))]
        with m.Elif(self.step):
            m.d.sync += self.dimension.eq(self.dimension + 1)
        return m


def _count_steps(m: Module, run: Signal, done: Signal, steps: int) -> Signal:
    step = Signal(range(steps + 1))
    m.d.comb += done.eq(step == steps)
    m.d.sync += step.eq(Mux(run & ~done, step + 1, 0))
    return step


class Divider(Component):
    """Divides by a positive number, a bit a cycle. Hold `run` and the operands until `done`.

    `nearest` rounds ties away from zero, and `floor` is for a numerator that is not negative.
    """

    def __init__(self, numerator_bits: int, divisor_bits: int, quotient_bits: int) -> None:
        operands = {"run": In(1), "numerator": In(signed(numerator_bits)), "divisor": In(divisor_bits)}
        results = {"floor": Out(quotient_bits), "nearest": Out(signed(quotient_bits + 1))}
        super().__init__({**operands, "done": Out(1), **results})

    def elaborate(self, platform: None) -> Module:
        m = Module()
        remainder = Signal(len(self.divisor), reset_less=True)
        halves = Signal(len(self.floor) + 1, reset_less=True)  # the numerator shifts out as twice the quotient comes in
        step = _count_steps(m, self.run, self.done, len(halves) + 1)
        raised = wire(m, "raised", Cat(halves[-1], remainder))
        trial = wire(m, "trial", raised - self.divisor)
        with m.If(step == 0):
            m.d.sync += Cat(halves, remainder).eq(abs(self.numerator).shift_left(1))
        with m.Else():
            m.d.sync += [remainder.eq(Mux(trial[-1], raised, trial)), halves.eq(Cat(~trial[-1], halves))]
        size = wire(m, "size", rounded(halves, 1), len(self.floor))
        m.d.comb += [self.floor.eq(halves[1:]), self.nearest.eq(Mux(self.numerator[-1], -size, size))]
        return m


class Multiplier(Component):
    """Multiplies by a bit of `short` a cycle. Hold `run` and the operands until `done`. The product then stays."""

    def __init__(self, long_bits: int, product_bits: int) -> None:
        operands = {"run": In(1), "long": In(signed(long_bits)), "short": In(signed(SERIAL_BITS))}
        super().__init__({**operands, "done": Out(1), "product": Out(signed(product_bits))})

    def elaborate(self, platform: None) -> Module:
        m = Module()
        step = _count_steps(m, self.run, self.done, SERIAL_BITS)
        bit = wire(m, "place", step[:-1] ^ SERIAL_BITS - 1)  # from the top
        row = wire(m, "row", Mux(self.short.bit_select(bit, 1), self.long, 0))
        total = Signal(self.product.shape(), reset_less=True)
        with m.If(self.run & ~self.done):
            m.d.sync += total.eq(Mux(step == 0, -row, total.shift_left(1) + row))  # the sign bit weighs -1
        m.d.comb += self.product.eq(total)
        return m


class Logarithm(Component):
    """Gives log2(x) from an interpolated table, and ln(x / 2^offset), two cycles after a positive x."""

    def __init__(self, design: Design, bits: int) -> None:
        self.table = LogPlan.of(design).log_table[:].tolist()
        octaves = 15 + bits.bit_length()
        results = {"log2_q15": Out(octaves), "ln_q14": Out(signed(octaves))}
        super().__init__({"x": In(bits), "offset_q15": In(octaves), **results})

    def elaborate(self, platform: None) -> Module:
        m = Module()
        mantissa, shifts, entry_bits = self.x, [], index_bits(len(self.table) - 1)
        for power in reversed(range(index_bits(len(self.x)))):
            shifts.append(wire(m, f"shifts_{2**power}", mantissa[-(2**power) :] == 0))
            moved = Mux(shifts[-1], mantissa.shift_left(2**power), mantissa)
            mantissa = wire(m, f"mantissa_{2**power}", moved, len(self.x))
        bits = wire(m, "bits", mantissa[:-1].shift_left(15 + entry_bits))
        entry, fraction = bits[-entry_bits:], register(m, "fraction", bits[-entry_bits - 15 : -entry_bits])
        octave = register(m, "octave", len(self.x) - 1 - Cat(reversed(shifts)), len(self.log2_q15) - 15)
        below = rom(m, "below", self.table[:-1], entry)
        rise = rom(m, "rise", [above - below for below, above in pairwise(self.table)], entry)
        between = wire(m, "between", rise * fraction)
        log2 = register(m, "interpolated", Cat(below, octave) + between[15:], len(self.log2_q15))
        octaves_q14 = wire(m, "octaves_q14", (log2 - self.offset_q15).shift_right(1))
        m.d.comb += [self.log2_q15.eq(log2), self.ln_q14.eq(rounded(octaves_q14 * LN2_Q12, 12))]
        return m

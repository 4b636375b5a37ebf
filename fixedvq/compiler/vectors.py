"""LLVM operations that work alike on one value and on a vector with a value for each frame.

An array with a copy for each frame is a pointer to vectors, so that its frames lie innermost.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

from llvmlite import ir

I32, I64 = ir.IntType(32), ir.IntType(64)
TILE = 16


def vector(bits: int, lanes: int) -> ir.Type:
    return ir.VectorType(ir.IntType(bits), lanes) if lanes > 1 else ir.IntType(bits)


def lanes_of(*values: ir.Value) -> int:
    return max(getattr(getattr(each.type, "pointee", each.type), "count", 1) for each in values)


def bits_of(value: ir.Value) -> int:
    kind = getattr(value.type, "pointee", value.type)
    return getattr(kind, "element", kind).width


def constants(values: Iterable[int]) -> ir.Constant:
    values = list(values)
    return ir.Constant(ir.VectorType(I32, len(values)), values)


class Builder(ir.IRBuilder):
    def fit(self, value: ir.Value, bits: int, lanes: int = 1, signed: bool = True) -> ir.Value:
        """Resize a value, and spread a scalar over the lanes. One bit means "is not zero"."""
        have, sized = bits_of(value), vector(bits, lanes_of(value))
        if have > bits == 1:
            value = self.icmp_signed("!=", value, value.type(None))
        elif have != bits:
            value = (self.trunc if have > bits else self.sext if signed and have > 1 else self.zext)(value, sized)
        if lanes <= lanes_of(value):
            return value
        first = self.insert_element(vector(bits, lanes)(None), value, I32(0))
        return self.shuffle_vector(first, first, vector(32, lanes)(None))

    def alike(self, *values: ir.Value) -> list[ir.Value]:
        return [self.fit(each, max(map(bits_of, values)), lanes_of(*values)) for each in values]

    def choose(self, test: ir.Value, *arms: ir.Value) -> ir.Value:
        return self.select(test, *(self.fit(each, bits_of(each), lanes_of(test)) for each in self.alike(*arms)))

    def intrinsic(self, name: str, result: ir.Type, *arguments: ir.Value) -> ir.Value:
        """Call an LLVM intrinsic. One that is overloaded on an integer's type gets that of the first argument."""
        if arguments and not arguments[0].type.is_pointer:
            name += f".{f'v{lanes_of(arguments[0])}' * (lanes_of(arguments[0]) > 1)}i{bits_of(arguments[0])}"
        signature = ir.FunctionType(result, [each.type for each in arguments])
        return self.call(self.module.declare_intrinsic(f"llvm.{name}", fnty=signature), arguments)

    def least(self, a: ir.Value, b: ir.Value) -> ir.Value:
        a, b = self.alike(a, b)
        return self.intrinsic("smin", a.type, a, b)

    def reduce(self, how: str, value: ir.Value) -> ir.Value:
        return self.intrinsic(f"vector.reduce.{how}", value.type.element, value) if lanes_of(value) > 1 else value

    def slot(self, value: ir.Value) -> ir.Value:
        """A variable that starts as `value`. LLVM keeps it in a register."""
        with self.goto_entry_block():
            place = self.alloca(value.type)
        self.store(value, place)
        return place

    @contextmanager
    def loop(self, start: ir.Value, stop: ir.Value, step: ir.Value) -> Iterator[tuple[ir.Value, ir.Block]]:
        """Repeat the code inside as Python's `range` would. Yield the counter, and the block that follows the loop."""
        counter, (test, body, after) = self.slot(start), (self.append_basic_block() for _ in range(3))
        self.branch(test)
        self.position_at_end(test)
        now = self.load(counter)
        below, above = self.icmp_signed("<", now, stop), self.icmp_signed(">", now, stop)
        self.cbranch(self.select(self.icmp_signed(">", step, I32(0)), below, above), body, after)
        self.position_at_end(body)
        yield now, after
        self.store(self.add(now, step, flags=["nsw"]), counter)
        self.branch(test)
        self.position_at_end(after)

    def at(self, array: ir.Value, index: ir.Value) -> ir.Value:
        return self.gep(array, [self.fit(index, 64)], inbounds=True)

    def _places(self, array: ir.Value, indices: ir.Value) -> Iterator[tuple[ir.Value, ir.Value]]:
        elements = self.bitcast(array, ir.IntType(bits_of(array)).as_pointer())
        if (lanes := lanes_of(array)) > 1:
            indices = self.add(self.mul(*self.alike(indices, I32(lanes))), constants(range(lanes)))
        for lane in map(I32, range(lanes_of(indices))):
            yield lane, self.at(elements, self.extract_element(indices, lane))

    def read(self, array: ir.Value, index: ir.Value) -> ir.Value:
        if lanes_of(index) == 1:
            return self.load(self.at(array, index))
        result = vector(bits_of(array), lanes_of(index))(None)
        for lane, place in self._places(array, index):
            result = self.insert_element(result, self.load(place), lane)
        return result

    def write(self, array: ir.Value, index: ir.Value, value: ir.Value) -> None:
        value = self.fit(value, bits_of(array), lanes_of(array, index))
        if lanes_of(index) == 1:
            self.store(value, self.at(array, index))
            return
        for lane, place in self._places(array, index):
            self.store(self.extract_element(value, lane), place)

    def rows(self, array: ir.Value, starts: ir.Value, length: ir.Value, signed: bool) -> ir.Value:
        """Copy each lane's row into a local array with the frames innermost, a square tile at a time."""
        lanes, bits = lanes_of(starts), max(32, bits_of(array))
        local = self.alloca(vector(bits, lanes), length)
        source, target = vector(bits_of(array), TILE).as_pointer(), vector(bits, TILE).as_pointer()
        with self.if_else(self.icmp_signed("<", length, I32(TILE))) as (short, long):
            with short, self.loop(I32(0), length, I32(1)) as (i, _):
                self.write(local, i, self.fit(self.read(self.at(array, i), starts), bits, signed=signed))
            with long, self.loop(I32(0), length, I32(TILE)) as (position, _):
                first = self.least(position, self.sub(length, I32(TILE)))  # the last tile overlaps the one before
                places = [place for _, place in self._places(self.at(array, first), starts)]
                for tile in range(lanes // TILE):
                    rows = [self.load(self.bitcast(each, source), align=1) for each in places[tile * TILE :][:TILE]]
                    for i, column in enumerate(self._transposed([self.fit(each, bits, 1, signed) for each in rows])):
                        self.write(self.bitcast(self.at(local, self.add(first, I32(i))), target), I32(tile), column)
        return local

    def _transposed(self, rows: list[ir.Value]) -> list[ir.Value]:
        """Four perfect shuffles transpose a 16 x 16 tile."""
        half = TILE // 2
        zips = [constants(start + i // 2 + i % 2 * TILE for i in range(TILE)) for start in (0, half)]
        for _ in range(4):
            rows = [self.shuffle_vector(rows[i], rows[i + half], order) for i in range(half) for order in zips]
        return rows

    def halves(self, value: ir.Value) -> ir.Value:
        return self.bitcast(value, vector(16, 2 * lanes_of(value)))

    def dual_mac(self, total: ir.Value, *factors: ir.Value) -> ir.Value:
        """Add the products of both halves of each word, in the shape that LLVM makes one instruction (pmaddwd)."""
        halves = 2 * lanes_of(total)
        products = self.mul(*(self.fit(each, 32) for each in factors))
        low, high = (self.shuffle_vector(products, products, constants(range(i, halves, 2))) for i in (0, 1))
        return self.add(total, self.bitcast(self.add(low, high), total.type))


def _bit_length(builder: Builder, x: ir.Value) -> ir.Value:
    return builder.sub(*builder.alike(I32(32), builder.intrinsic("ctlz", x.type, x, ir.IntType(1)(0))))


def _quadratic(builder: Builder, total: ir.Value, coefficients: ir.Value, term: ir.Value) -> ir.Value:
    return builder.dual_mac(total, builder.halves(coefficients), builder.halves(term))


def _add_squared_gaps(builder: Builder, total: ir.Value, a: ir.Value, b: ir.Value) -> ir.Value:
    gaps = builder.sub(builder.halves(a), builder.halves(b))
    return builder.dual_mac(total, gaps, gaps)


# Faster forms of three native kernels, in whose bodies LLVM does not find the processor's instruction.
INSTRUCTIONS: dict[str, Callable[..., ir.Value]] = {
    "bit_length": _bit_length,
    "quadratic": _quadratic,
    "add_squared_gaps": _add_squared_gaps,
}

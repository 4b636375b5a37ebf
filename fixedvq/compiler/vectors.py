"""LLVM operations that work alike on one value and on a vector with a value for each frame.

An array with a copy for each frame is a pointer to vectors, so that its frames lie innermost.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property

from llvmlite import ir

I32, I64, BYTES = ir.IntType(32), ir.IntType(64), ir.IntType(8).as_pointer()
TILE_ROWS = 8  # that are transposed at once; more would not fit the registers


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
    @staticmethod
    def of_function(parameters: list[ir.Type], module: ir.Module | None = None, name: str = "entry") -> Builder:
        """A builder in a new function, which returns 64 bits. The first block is left for variables."""
        function = ir.Function(module or ir.Module(), ir.FunctionType(I64, parameters), name)
        builder, body = Builder(function.append_basic_block()), function.append_basic_block()
        builder.branch(body)
        builder.position_at_end(body)
        return builder

    def fit(self, value: ir.Value, bits: int, lanes: int = 1, signed: bool = True) -> ir.Value:
        """Resize a value, and spread a scalar over the lanes. One bit means "is not zero"."""
        have = bits_of(value)
        if have == bits and lanes == 1:
            return value
        if have > bits == 1:
            value = self.icmp_signed("!=", value, value.type(None))
        elif have != bits:
            value = (self.trunc if have > bits else self.sext if signed and have > 1 else self.zext)(
                value, vector(bits, lanes_of(value))
            )
        if lanes <= lanes_of(value):
            return value
        if isinstance(value, ir.Constant):
            return vector(bits, lanes)(value.constant)
        first = self.insert_element(vector(bits, lanes)(None), value, I32(0))
        return self.shuffle_vector(first, first, vector(32, lanes)(None))

    def alike(self, *values: ir.Value) -> list[ir.Value]:
        bits, lanes = max(map(bits_of, values)), lanes_of(*values)
        return [self.fit(each, bits, lanes) for each in values]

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
        return self.gep(array, [index], inbounds=True)

    def _elements(self, array: ir.Value, indices: ir.Value) -> tuple[ir.Value, ir.Value]:
        """The same array and indices, as one flat array and each lane's position in it."""
        if (lanes := lanes_of(array)) > 1:
            indices = self.add(self.mul(*self.alike(indices, I32(lanes))), constants(range(lanes)))
        return self.bitcast(array, ir.IntType(bits_of(array)).as_pointer()), indices

    def _places(self, array: ir.Value, indices: ir.Value) -> list[ir.Value]:
        """Each lane's address. Taking a position out of a vector is slow, so they are taken two at a time."""
        flat, positions = self._elements(array, indices)
        count = lanes_of(positions) // 2
        pairs = self.bitcast(self.fit(positions, 32), vector(64, count))
        words = [self.extract_element(pairs, I32(i)) for i in range(count)]
        return [self.at(flat, half) for x in words for half in (self.and_(x, I64(2**32 - 1)), self.lshr(x, I64(32)))]

    def _stored(self, value: ir.Value) -> ir.Value:
        """A vector as an array, so that a loop can go through its lanes."""
        return self.bitcast(self.slot(value), value.type.element.as_pointer())

    @cached_property
    def _alias_tags(self) -> dict[int, ir.Value]:
        node = self.module.add_metadata
        kinds = {bits: node([f"i{bits}", node(["elements"]), I64(0)]) for bits in (8, 16, 32, 64)}
        return {bits: node([kind, kind, I64(0)]) for bits, kind in kinds.items()}

    def _typed(self, access: ir.Instruction, array: ir.Value) -> ir.Instruction:
        """Tell LLVM that arrays with elements of different sizes never overlap."""
        access.set_metadata("tbaa", self._alias_tags[bits_of(array)])
        return access

    def read(self, array: ir.Value, index: ir.Value) -> ir.Value:
        if lanes_of(index) == 1:
            return self._typed(self.load(self.at(array, index)), array)
        result = vector(bits_of(array), lanes_of(index))(None)
        for lane, place in enumerate(self._places(array, index)):
            result = self.insert_element(result, self._typed(self.load(place), array), I32(lane))
        return result

    def write(self, array: ir.Value, index: ir.Value, value: ir.Value) -> None:
        value = self.fit(value, bits_of(array), lanes_of(array, index))
        if lanes_of(index) == 1:
            self._typed(self.store(value, self.at(array, index)), array)
            return
        flat, positions = self._elements(array, index)
        first, lanes = self.extract_element(positions, I32(0)), lanes_of(index)
        in_a_row = self.icmp_signed("==", positions, self.add(*self.alike(first, constants(range(lanes)))))
        with self.if_else(self.reduce("and", in_a_row)) as (whole, scattered):
            with whole:
                self._typed(self.store(value, self.bitcast(self.at(flat, first), value.type.as_pointer()), 1), flat)
            with scattered:
                places, values = self._stored(positions), self._stored(value)
                with self.loop(I32(0), I32(lanes), I32(1)) as (lane, _):
                    self.write(flat, self.load(self.at(places, lane)), self.load(self.at(values, lane)))

    def rows(self, array: ir.Value, starts: ir.Value, length: ir.Value, signed: bool) -> ir.Value:
        """Copy each lane's row into a local array with the frames innermost, 16 bytes of each row at a time."""
        bits, step = bits_of(array), I32(128 // bits_of(array))
        local = self.alloca(vector(max(32, bits), lanes_of(starts)), length)
        offsets, lanes = self._stored(starts), I32(lanes_of(starts))

        def copy_tile(first: ir.Value, done: ir.Value) -> None:
            tile = [self.bitcast(self.at(each, first), vector(32, 4).as_pointer()) for each in places]
            for number, word in enumerate(self._transposed([self.load(each, align=1) for each in tile])):
                start = number * 32 // bits
                with self.if_then(self.icmp_signed(">", I32(start + 32 // bits), self.sub(done, first))):
                    for i, above in enumerate(range(32 - bits, -1, -bits), start):
                        raised = self.shl(*self.alike(word, I32(above)))
                        element = (self.ashr if signed else self.lshr)(*self.alike(raised, I32(32 - bits)))
                        column = self.bitcast(self.at(self.at(local, first), I32(i)), word.type.as_pointer())
                        self.write(column, part, element)

        in_tiles = self.icmp_signed(">=", length, step) if bits <= 32 else ir.IntType(1)(0)
        with self.if_else(in_tiles) as (tiled, single):
            with single, self.loop(I32(0), length, I32(1)) as (i, _), self.loop(I32(0), lanes, I32(1)) as (lane, _):
                element = self.read(self.at(array, i), self.load(self.at(offsets, lane)))
                column = self.bitcast(self.at(local, i), ir.IntType(bits_of(local)).as_pointer())
                self.write(column, lane, self.fit(element, bits_of(local), signed=signed))
            with tiled, self.loop(I32(0), I32(lanes.constant // TILE_ROWS), I32(1)) as (part, _):
                own = self.at(offsets, self.mul(part, I32(TILE_ROWS)))
                places = [self.at(array, self.load(self.at(own, I32(i)))) for i in range(TILE_ROWS)]
                whole = self.and_(length, I32(-step.constant))
                with self.loop(I32(0), whole, step) as (first, _):
                    ahead = self.gep(places[-1], [self.add(length, self.shl(first, I32(2)))])  # the next frames
                    self.intrinsic("prefetch.p0", ir.VoidType(), self.bitcast(ahead, BYTES), I32(0), I32(3), I32(1))
                    copy_tile(first, first)
                copy_tile(self.sub(length, step), whole)  # the last tile overlaps the one before
        return local

    def put_rows(
        self, array: ir.Value, starts: ir.Value, length: ir.Value, element: Callable[[ir.Value], ir.Value]
    ) -> None:
        """The reverse of `rows`: write `element(i)` to place i of each lane's row."""
        bits, step = bits_of(array), I32(128 // bits_of(array))
        with self.if_else(self.icmp_signed(">=", length, step)) as (tiled, single):
            with single, self.loop(I32(0), length, I32(1)) as (i, _):
                self.write(self.at(array, i), starts, element(i))
            with tiled:
                places = self._places(array, starts)
                with self.loop(I32(0), length, step) as (position, _):
                    first = self.least(position, self.sub(length, step))
                    words = [starts.type(None)] * 4
                    for i in range(step.constant):
                        kept = self.fit(self.fit(element(self.add(first, I32(i))), bits), 32, signed=False)
                        number, above = divmod(i * bits, 32)
                        words[number] = self.or_(*self.alike(words[number], self.shl(*self.alike(kept, I32(above)))))
                    tiles = self._transposed(words)
                    for lane, place in enumerate(places):
                        tile, part = tiles[lane % 4], constants(lane // 4 * 4 + i for i in range(4))
                        target = self.bitcast(self.at(place, first), vector(32, 4).as_pointer())
                        self.store(self.shuffle_vector(tile, tile, part), target, align=1)

    def _transposed(self, rows: list[ir.Value]) -> list[ir.Value]:
        """Turn rows of four words into four columns, with the fast shuffles: those that stay within 128 bits."""
        while len(rows) > 4:  # join rows r, r + 4, r + 8 and so on
            pairs = ((rows[i], rows[i + 4]) for i in range(len(rows)) if i % 8 < 4)
            rows = [self.shuffle_vector(a, b, constants(range(2 * lanes_of(a)))) for a, b in pairs]
        lanes = lanes_of(rows[0])
        zips = [constants(i // 4 * 4 + half + i % 4 // 2 + i % 2 * lanes for i in range(lanes)) for half in (0, 2)]
        for _ in range(2):
            rows = [self.shuffle_vector(rows[i], rows[i + 2], order) for i in range(2) for order in zips]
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
    """Read a float's exponent: most processors cannot count a vector's leading zeros. x is kept from rounding up."""
    top = builder.xor(x, builder.and_(x, builder.lshr(*builder.alike(x, I32(1)))))
    real = builder.sitofp(top, ir.VectorType(ir.FloatType(), lanes_of(x)) if lanes_of(x) > 1 else ir.FloatType())
    exponent = builder.lshr(*builder.alike(builder.bitcast(real, x.type), I32(23)))
    return builder.intrinsic("usub.sat", x.type, *builder.alike(exponent, I32(126)))


def _dot(builder: Builder, total: ir.Value, a: ir.Value, b: ir.Value) -> ir.Value:
    return builder.dual_mac(total, builder.halves(a), builder.halves(b))


def _add_squared_gaps(builder: Builder, total: ir.Value, a: ir.Value, b: ir.Value) -> ir.Value:
    gaps = builder.sub(builder.halves(b), builder.halves(a))  # so that a, the frames' side, can be read from memory
    return builder.dual_mac(total, gaps, gaps)


# Faster forms of some native kernels, in whose bodies LLVM does not find the processor's instruction.
INSTRUCTIONS: dict[str, Callable[..., ir.Value]] = {
    "bit_length": _bit_length,
    "quadratic": _dot,
    "add_dot": _dot,
    "add_squared_gaps": _add_squared_gaps,
}

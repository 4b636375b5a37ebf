"""What all three engines have: the stream of words, the model and frame memories, and the components' costs."""

from __future__ import annotations

from amaranth import Module, Mux, Signal, Value, signed
from amaranth.lib.wiring import Component, In, Out

from fixedvq.costs.engines import Sizes, index_bits
from fixedvq.rtl.parts import Scan, delayed, padded, ram, register, rounded, wire, write


def term_bits(sizes: Sizes) -> int:
    """A word of a model is {constant, precision, mean}. A component's constant comes with its last dimension."""
    return sizes.constant_bits + sizes.precision_bits + sizes.mean_bits


class Costs(Component):
    """Holds the model and a frame, and adds up a component's cost at one dimension a cycle.

    A Gaussian's cost is its constant plus the sum of (a x + b) x, where a is the precision and b is -2 a mean.
    Without precisions the cost is the squared distance. `feature` and `mean` come a cycle after their address, and
    `cost` three cycles after its last dimension.
    """

    def __init__(self, sizes: Sizes) -> None:
        self.sizes = sizes
        place = {"component": In(index_bits(sizes.components)), "dimension": In(index_bits(sizes.dimensions))}
        loading = {"word": In(max(term_bits(sizes), sizes.feature_bits)), "load_term": In(1), "load_feature": In(1)}
        stored = {"feature": Out(signed(sizes.feature_bits)), "mean": Out(signed(sizes.mean_bits))}
        results = {"address": Out(index_bits(sizes.terms)), **stored, "cost": Out(signed(sizes.cost_bits))}
        super().__init__({**place, **loading, **results})

    def elaborate(self, platform: None) -> Module:
        m, sizes = Module(), self.sizes
        feature, features = ram(m, "x", self.feature.shape(), sizes.dimensions, self.dimension)
        term, terms = ram(m, "term", sizes.mean_bits + sizes.precision_bits, sizes.terms, self.address)
        write(m, features, self.dimension, self.word, self.load_feature)
        write(m, terms, self.address, self.word, self.load_term)
        m.d.comb += self.address.eq(self.component * sizes.dimensions + self.dimension)
        m.d.comb += [self.feature.eq(feature), self.mean.eq(term)]

        x = padded(feature, sizes.feature_shift - sizes.gap_dropped)
        gap = wire(m, "gap", x - padded(self.mean, sizes.mean_dropped - sizes.gap_dropped), signed(sizes.gap_bits))
        if sizes.precision_bits:
            scaled = wire(m, "scaled_gap", gap * term[sizes.mean_bits :])
            slope = register(m, "slope", rounded(scaled, sizes.slope_rounded), signed(sizes.slope_bits))
            product = wire(m, "product", slope * register(m, "x_1", feature))
        else:
            distance = register(m, "distance", abs(gap), sizes.gap_bits - 1)
            product = wire(m, "product", distance * distance)
        total = Signal(signed(sizes.total_bits), reset_less=True)
        m.d.sync += total.eq(Mux(delayed(m, "starts", self.dimension == 0, 2), 0, total) + product)
        m.d.comb += self.cost.eq(padded(total, sizes.total_dropped) + self._constant(m, self.word[len(term) :]))
        return m

    def _constant(self, m: Module, loaded: Value) -> Value | int:
        if not self.sizes.precision_bits:
            return 0
        address = delayed(m, "component", self.component, 2)
        constant, constants = ram(m, "constant", signed(len(loaded)), self.sizes.components, address)
        write(m, constants, self.component, loaded, self.load_term)
        return constant


class Engine(Component):
    """It takes a word in each cycle with both `in_valid` and `in_ready`, and gives one in each with `out_valid`."""

    def __init__(self, sizes: Sizes, out_bits: int) -> None:
        self.sizes, self.scan, self.costs = sizes, Scan(sizes.components, sizes.dimensions), Costs(sizes)
        taken = {"in_word": In(len(self.costs.word)), "in_last": In(1), "in_valid": In(1), "in_ready": Out(1)}
        super().__init__({**taken, "out_word": Out(out_bits), "out_valid": Out(1)})
        self.finding_costs, self.last_frame = Signal(name="finding_costs"), Signal(name="last_frame")

    def begin(self) -> tuple[Module, Value, Value, Value]:
        """Return the module, and what comes with a cost: its valid flag, its place in the scan and its last flag."""
        m, scan, costs = Module(), self.scan, self.costs
        m.submodules.scan, m.submodules.costs = scan, costs
        m.d.comb += [costs.dimension.eq(scan.dimension), costs.word.eq(self.in_word)]
        valid = delayed(m, "cost_valid", self.finding_costs & scan.component_ends, 3)
        last = delayed(m, "last_cost", self.finding_costs & scan.ends, 3)
        return m, valid, delayed(m, "place", scan.component, 3), last

    def scan_to(self, m: Module, last: Value | int, then: str, step: Value | int = 1) -> None:
        """Within a state: go through components 0 to `last`, and then to the next state."""
        m.d.comb += [self.scan.last.eq(last), self.scan.step.eq(step)]
        with m.If(self.scan.step & self.scan.ends):
            m.next = then

    def shared_states(self, m: Module, last_loaded: Value | int, last_scored: Value | int) -> None:
        """Load the model, take a frame and find its costs. The engine goes on from the state COMBINE."""
        with m.State("LOAD"):
            m.d.comb += [self.in_ready.eq(1), self.costs.load_term.eq(self.in_valid)]
            self.scan_to(m, last_loaded, "FRAME", self.in_valid)
        with m.State("FRAME"):
            m.d.comb += [self.in_ready.eq(1), self.costs.load_feature.eq(self.in_valid)]
            m.d.sync += self.last_frame.eq(self.in_last)
            self.scan_to(m, 0, "COSTS", self.in_valid)
        with m.State("COSTS"):
            m.d.comb += self.finding_costs.eq(1)
            self.scan_to(m, last_scored, "COMBINE")

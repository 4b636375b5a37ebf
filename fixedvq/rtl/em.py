"""The engine for one iteration of EM."""

from __future__ import annotations

from amaranth import Cat, Module, Mux, Signal, Value, signed
from amaranth.lib.wiring import Component, In, Out

from fixedvq.costs.engines import SERIAL_BITS, SHARE_FRACTION, VARIANCE_BITS, Sizes
from fixedvq.design.formats import MEAN, PRECISION
from fixedvq.kernels.model.gaussians import PRECISION_LIMIT, UNIT_VARIANCE, MixturePlan
from fixedvq.rtl.engine import Engine, term_bits
from fixedvq.rtl.parts import Divider, Logarithm, Multiplier, delayed, padded, ram, register, rounded, wire, write
from fixedvq.rtl.scoring import combine, share_logarithm


class Refit(Component):
    """Works out a mean and a precision from their sums, and adds their part to the component's constant.

    Hold `run` until `done`; the sums may come two cycles late. This is done once an iteration, so one serial divider
    and one serial multiplier take all its steps. It borrows the logarithm, which has time to settle within a step.
    """

    def __init__(self, sizes: Sizes, log: Logarithm) -> None:
        self.sizes = sizes
        sums = {"weight": In(sizes.weight_bits), "total": In(signed(sizes.sum_bits)), "squares": In(sizes.square_bits)}
        asks = {"log_x": Out(len(log.x)), "log_offset_q15": Out(len(log.offset_q15))}
        logs = {**asks, "log2_q15": In(len(log.log2_q15)), "ln_q14": In(log.ln_q14.shape())}
        given = {"run": In(1), "first": In(1), "all_weights": In(sizes.weight_bits + 2), **sums}
        super().__init__({**given, **logs, "done": Out(1), "term": Out(term_bits(sizes))})

    def elaborate(self, platform: None) -> Module:
        m, sizes, weight = Module(), self.sizes, self.weight
        total_q9 = wire(m, "total_q9", self.total.shift_left(sizes.feature_dropped + 4))
        squares_q18 = wire(m, "squares_q18", self.squares.shift_left(2 * sizes.feature_dropped + 8))
        held = Signal(signed(len(weight) + MEAN.bits + 1), reset_less=True)  # one step's result, for the next
        m.submodules.multiplier = multiplier = Multiplier(len(held), len(squares_q18) + 2)
        m.submodules.divider = divider = Divider(len(squares_q18) + 2, max(len(weight), VARIANCE_BITS), VARIANCE_BITS)
        exact_mean_q9 = Signal(signed(MEAN.bits), reset_less=True)
        precision = Signal(sizes.precision_bits, reset_less=True)
        constant = Signal(signed(sizes.constant_bits), reset_less=True)
        weight_log2_q15 = Signal(len(self.log2_q15), reset_less=True)

        top, unclamped = (
            2 ** (sizes.mean_bits - 1) - 1,
            wire(m, "unclamped", rounded(exact_mean_q9, sizes.mean_dropped)),
        )
        mean = wire(m, "mean", Mux(unclamped > top, top, unclamped), signed(sizes.mean_bits))
        mean_q9, a = padded(mean, sizes.mean_dropped), padded(precision, sizes.precision_dropped)
        variance = wire(m, "variance", Mux(weight < 2 << SHARE_FRACTION, UNIT_VARIANCE, divider.nearest[:-1]))
        limit = wire(m, "limit", divider.floor[sizes.precision_dropped : PRECISION.bits])
        floor, product, quotient = MixturePlan.of(sizes.design).variance_floor, multiplier.product, divider.nearest
        m.d.comb += self.term.eq(Cat(mean, precision, constant))

        def divide(numerator: Value | int, divisor: Value) -> tuple[Component, list[Value]]:
            return divider, [divider.numerator.eq(numerator), divider.divisor.eq(divisor)]

        def multiply(long: Value, short: Value) -> tuple[Component, list[Value]]:
            return multiplier, [multiplier.long.eq(long), multiplier.short.eq(short)]

        steps = {  # what a state starts, and what it keeps when that is done
            "MEAN": (divide(total_q9, weight), [exact_mean_q9.eq(quotient), weight_log2_q15.eq(self.log2_q15)]),
            "WEIGH_MEAN": (multiply(weight, exact_mean_q9), held.eq(total_q9.shift_left(1) - product)),
            "SCATTER": (multiply(held, exact_mean_q9), constant.eq(Mux(self.first, self.ln_q14, constant))),
            "VARIANCE": (divide(squares_q18 - product, weight), held.eq(Mux(variance < floor, floor, variance))),
            "INVERT": (divide(8 * UNIT_VARIANCE >> sizes.precision_dropped, held), held.eq(quotient)),
            "LIMIT": (
                divide(PRECISION_LIMIT, abs(mean_q9) + 1024),
                precision.eq(Mux(held == 0, 1, Mux(held[: VARIANCE_BITS + 1] > limit, limit, held))),
            ),
            "SLOPE": (multiply(a, mean_q9), held.eq(rounded(-product[: SERIAL_BITS + 3].as_signed(), 3))),
            "SQUARE": (multiply(held, held), []),
            "SHAPE": (divide(product, a.shift_left(2)), constant.eq(constant + quotient - self.ln_q14.shift_right(1))),
        }
        logs = {"SCATTER": (self.all_weights, weight_log2_q15), "SHAPE": (a, PRECISION.fraction << 15)}
        m.d.comb += self.log_x.eq(weight)
        with m.FSM(name="control"):
            with m.State("IDLE"), m.If(self.run):
                m.next = "FETCH"
            with m.State("FETCH"):
                m.next = "MEAN"
            for (state, ((unit, operands), results)), then in zip(steps.items(), [*steps, "DONE"][1:], strict=True):
                with m.State(state):
                    m.d.comb += [unit.run.eq(1), operands]
                    if state in logs:
                        m.d.comb += [self.log_x.eq(logs[state][0]), self.log_offset_q15.eq(logs[state][1])]
                    with m.If(unit.done):
                        m.d.sync += results
                        m.next = then
            with m.State("DONE"):
                m.d.comb += self.done.eq(1)
                m.next = "IDLE"
        return m


class EM(Engine):
    """One iteration of EM. It adds every share to the sums, even a zero, so every frame takes as long.

    In: the mixture's terms; then frames, with `in_last` on the very last feature.
    Out: the new mixture's terms, in the form in which they are loaded.
    """

    def __init__(self, sizes: Sizes) -> None:
        super().__init__(sizes, term_bits(sizes))

    def elaborate(self, platform: None) -> Module:
        (m, *arrival), sizes, scan, costs = self.begin(), self.sizes, self.scan, self.costs
        combiner = combine(m, sizes, costs.cost, *arrival)
        log = share_logarithm(m, sizes, combiner, max(sizes.exp_sum_bits, sizes.weight_bits + 2))
        m.d.comb += [costs.component.eq(scan.component), combiner.asked.eq(scan.component)]

        # A share comes two cycles after its address, so the sums are read one cycle late. Loading a term clears them.
        adding, weighing = Signal(name="adding"), Signal(name="weighing")
        address, component = register(m, "address_1", costs.address), register(m, "component_1", scan.component)
        weight, weights = ram(m, "weight", sizes.weight_bits, sizes.components, component)
        total, totals = ram(m, "total", signed(sizes.sum_bits), sizes.terms, address)
        squares, all_squares = ram(m, "squares", sizes.square_bits, sizes.terms, address)
        share = wire(m, "share", rounded(combiner.exp_q15, 15 - SHARE_FRACTION), SHARE_FRACTION + 1)
        x = register(m, "x_1", costs.feature)
        weighted = wire(m, "weighted", share * x, signed(SHARE_FRACTION + len(x)))
        squared = wire(m, "squared", weighted * x, SHARE_FRACTION + 2 * len(x) - 1)
        clears, adds = delayed(m, "clears", costs.load_term, 2), delayed(m, "adds", adding, 2)
        ended, written = delayed(m, "component_ended", scan.component_ends, 2), register(m, "address_2", address)
        write(
            m, weights, register(m, "component_2", component), Mux(clears, 0, weight + share), (clears | adds) & ended
        )
        write(m, totals, written, Mux(clears, 0, total + weighted), clears | adds)
        write(m, all_squares, written, Mux(clears, 0, squares + squared), clears | adds)

        m.submodules.refit = refit = Refit(sizes, log)
        all_weights = Signal(len(refit.all_weights), reset_less=True)
        m.d.comb += [refit.weight.eq(weight | (weight == 0)), refit.total.eq(total), refit.squares.eq(squares)]
        m.d.comb += [refit.all_weights.eq(all_weights), refit.first.eq(scan.dimension == 0)]
        m.d.comb += [refit.log2_q15.eq(log.log2_q15), refit.ln_q14.eq(log.ln_q14)]
        weighs = delayed(m, "weighs", weighing, 2)
        with m.If(clears):
            m.d.sync += all_weights.eq(0)
        with m.Elif(weighs & ended):
            m.d.sync += all_weights.eq(all_weights + refit.weight)
        mean_and_precision = refit.term[: sizes.mean_bits + sizes.precision_bits]
        m.d.comb += self.out_word.eq(Mux(scan.component_ends, refit.term, mean_and_precision))
        m.d.comb += self.out_valid.eq(refit.done)

        last = sizes.components - 1
        with m.FSM(name="control"):
            self.shared_states(m, last, last)
            with m.State("COMBINE"), m.If(combiner.done):
                m.next = "MOMENTS"
            with m.State("MOMENTS"):
                m.d.comb += adding.eq(1)
                self.scan_to(m, last, "FRAME")
                with m.If(scan.ends & self.last_frame):
                    m.next = "SETTLE"
            with m.State("SETTLE"):
                m.next = "WEIGH"
            with m.State("WEIGH"):
                m.d.comb += weighing.eq(1)
                self.scan_to(m, last, "REFIT")
            with m.State("REFIT"):
                m.d.comb += [refit.run.eq(1), log.x.eq(refit.log_x), log.offset_q15.eq(refit.log_offset_q15)]
                self.scan_to(m, last, "LOAD", refit.done)
        return m

"""The engine that scores frames, and the log-sum-exp that it shares with EM."""

from __future__ import annotations

from amaranth import Array, Module, Mux, Signal, Value, signed
from amaranth.lib.wiring import Component, In, Out

from fixedvq.costs.engines import KEY_SHIFT, Sizes, index_bits
from fixedvq.design.formats import COST, RATIO
from fixedvq.kernels.elementary import ExpPlan
from fixedvq.rtl.engine import Engine
from fixedvq.rtl.parts import Logarithm, delayed, ram, register, rom, rounded, wire, write

ONE_Q15 = 15 << 15  # as a log2 in Q15


class Combiner(Component):
    """Turns its components' costs into a mixture's: -ln(sum of exp(-cost)), over all of them or the best few.

    It takes the log of `sum_q15` as `ln_q14`, from a unit outside. After `done`, `exp_q15` is the share of the
    component that was `asked` for two cycles before. `pick` is the component that came in at the place `asked`.
    """

    def __init__(self, sizes: Sizes) -> None:
        self.sizes, places, cost = sizes, index_bits(max(sizes.mixtures)), signed(sizes.cost_bits)
        taken = {"cost": In(cost), "valid": In(1), "place": In(places), "last": In(1), "keeps_picks": In(1)}
        given = {"mixture_cost": Out(cost), "done": Out(1), "pick": Out(places), "exp_q15": Out(16)}
        super().__init__(
            {**taken, "asked": In(places), "ln_q14": In(cost), **given, "sum_q15": Out(sizes.exp_sum_bits)}
        )

    def elaborate(self, platform: None) -> Module:
        m = Module()
        key = wire(m, "key", rounded(self.cost, KEY_SHIFT), signed(self.sizes.key_bits))
        best, ranked = self._rank(m, key), register(m, "ranked", self.last)
        if self.sizes.best == 1:
            m.d.comb += [self.mixture_cost.eq(best[0].shift_left(KEY_SHIFT)), self.done.eq(ranked)]
            return m

        term, summing = Signal(len(self.place), name="term"), Signal(name="summing")
        if self.sizes.best:
            last_term, summed = self.sizes.best - 1, Array(best)[register(m, "term_1", term)]
        else:
            last_term = Signal(len(term), reset_less=True)
            summed, keys = ram(m, "stored_key", key.shape(), max(self.sizes.mixtures), Mux(summing, term, self.asked))
            write(m, keys, self.place, key, self.valid)
            with m.If(self.last):
                m.d.sync += last_term.eq(self.place)
        ends = wire(m, "sum_ends", summing & (term == last_term))
        m.d.sync += [summing.eq(self.last | summing & ~ends), term.eq(Mux(summing & ~ends, term + 1, 0))]

        # The reference is the least cost while the sum is made, and the mixture's cost from then on.
        reference = Signal(self.cost.shape(), reset_less=True)
        total = Signal(len(self.sum_q15), reset_less=True)
        plan = ExpPlan.of(self.sizes.design)
        gap = wire(m, "gap", summed.shift_left(KEY_SHIFT) - reference, self.sizes.cost_bits)
        step = wire(m, "step", rounded(gap, plan.exp_shift))
        exp = rom(m, "exp", plan.exp_table[:].tolist(), Mux(step > plan.exp_last, plan.exp_last, step))
        logged = delayed(m, "sum_ends", ends, 5)
        with m.If(ranked):
            m.d.sync += [reference.eq(best[0].shift_left(KEY_SHIFT)), total.eq(0)]
        with m.If(delayed(m, "summing", summing, 2)):
            m.d.sync += total.eq(total + exp)
        with m.If(logged):
            m.d.sync += reference.eq(reference - self.ln_q14)
        m.d.comb += [self.sum_q15.eq(total), self.exp_q15.eq(exp), self.mixture_cost.eq(reference)]
        m.d.sync += self.done.eq(logged)
        return m

    def _rank(self, m: Module, key: Value) -> list[Signal]:
        """Insert each key in a list of the least. On a tie the earlier one stays ahead."""
        ranks = range(max(1, self.sizes.best))
        best = [Signal(key.shape(), name=f"best_{rank}", reset_less=True) for rank in ranks]
        picks = [Signal(len(self.place), name=f"pick_{rank}", reset_less=True) for rank in ranks]
        beats = [wire(m, f"beats_{rank}", (self.place <= rank) | (key < best[rank])) for rank in ranks]
        for rank in ranks:
            with m.If(self.valid & beats[rank]):
                m.d.sync += best[rank].eq(Mux(beats[rank - 1], best[rank - 1], key) if rank else key)
                with m.If(~self.keeps_picks):
                    m.d.sync += picks[rank].eq(
                        Mux(beats[rank - 1], picks[rank - 1], self.place) if rank else self.place
                    )
        m.d.comb += self.pick.eq(Array(picks)[self.asked])
        return best


def combine(m: Module, sizes: Sizes, cost: Value, valid: Value, place: Value, last: Value) -> Combiner:
    m.submodules.combiner = combiner = Combiner(sizes)
    m.d.comb += [combiner.cost.eq(cost), combiner.valid.eq(valid), combiner.place.eq(place), combiner.last.eq(last)]
    return combiner


def share_logarithm(m: Module, sizes: Sizes, combiner: Combiner, bits: int) -> Logarithm:
    m.submodules.logarithm = log = Logarithm(sizes.design, bits)
    m.d.comb += [log.x.eq(combiner.sum_q15), log.offset_q15.eq(ONE_Q15), combiner.ln_q14.eq(log.ln_q14)]
    return log


class Scoring(Engine):
    """The log-likelihood ratio of each frame, for one speaker against the background.

    In: the background's terms and then the speaker's; then frames. After `in_last` it takes new models.
    Out, for each frame: the background's cost in Q14 nats, then the clamped Q8 ratio for each state of the speaker.
    """

    def __init__(self, sizes: Sizes) -> None:
        super().__init__(sizes, max(sizes.cost_bits, RATIO.bits))

    def elaborate(self, platform: None) -> Module:
        (m, *arrival), sizes, scan, costs = self.begin(), self.sizes, self.scan, self.costs
        combiner = combine(m, sizes, costs.cost, *arrival)
        if sizes.best != 1:
            share_logarithm(m, sizes, combiner, sizes.exp_sum_bits)

        first = Signal(len(costs.component))  # of the mixture that is being scored
        speaker, place = wire(m, "speaker", first != 0), scan.component
        if sizes.shares_picks:
            m.d.comb += [combiner.asked.eq(place), combiner.keeps_picks.eq(speaker)]
            place = Mux(speaker, combiner.pick, place)
        m.d.comb += costs.component.eq(first + place)

        background_cost = Signal(combiner.mixture_cost.shape(), reset_less=True)
        difference = wire(m, "difference", background_cost - combiner.mixture_cost)
        ratio = wire(m, "ratio", rounded(difference, COST.fraction - RATIO.fraction))
        low, high = RATIO.quantise([sizes.design.scoring.lowest_ratio, sizes.design.scoring.highest_ratio]).tolist()
        clamped = wire(m, "clamped", Mux(ratio < low, low, Mux(ratio > high, high, ratio)), signed(RATIO.bits))
        m.d.comb += [self.out_valid.eq(combiner.done), self.out_word.eq(Mux(speaker, clamped, combiner.mixture_cost))]

        with m.FSM(name="control"):
            self.shared_states(m, sizes.components - 1, Mux(speaker, sizes.scored[1] - 1, sizes.scored[0] - 1))
            with m.State("COMBINE"), m.If(combiner.done):
                with m.If(~speaker):
                    m.d.sync += background_cost.eq(combiner.mixture_cost)
                with m.If(first != sizes.components - sizes.mixtures[-1]):
                    m.d.sync += first.eq(Mux(speaker, first + sizes.mixtures[1], sizes.mixtures[0]))
                    m.next = "COSTS"
                with m.Else():
                    m.d.sync += first.eq(0)
                    m.next = "FRAME"
                    with m.If(self.last_frame):
                        m.next = "LOAD"
        return m

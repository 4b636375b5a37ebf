"""The engine for one iteration of K-means or LBG."""

from __future__ import annotations

from amaranth import Module, Mux, Signal, signed

from fixedvq.costs.engines import CENTROID_BITS, Sizes
from fixedvq.rtl.engine import Engine
from fixedvq.rtl.parts import Divider, ram, register, wire, write


class KMeans(Engine):
    """One iteration of K-means, which is also one pass of an LBG level.

    In: the number of clusters less one; their Q3.9 means; then frames, with `in_last` on the very last feature.
    Out: each frame's nearest cluster; then the new means. An empty cluster keeps its mean.
    """

    def __init__(self, sizes: Sizes) -> None:
        super().__init__(sizes, sizes.mean_bits)

    def elaborate(self, platform: None) -> Module:
        (m, cost_valid, place, last_cost), sizes, scan, costs = self.begin(), self.sizes, self.scan, self.costs
        last_cluster = Signal(len(place), reset_less=True)
        nearest = Signal(len(place), reset_less=True)
        least = Signal(sizes.cost_bits - 1, reset_less=True)
        with m.If(cost_valid & ((place == 0) | (costs.cost[:-1] < least))):
            m.d.sync += [least.eq(costs.cost), nearest.eq(place)]

        # Loading a mean clears its sum and its cluster's count.
        adding = Signal()
        m.d.comb += costs.component.eq(Mux(adding, nearest, scan.component))
        clears, adds = register(m, "clears", costs.load_term), register(m, "adds", adding)
        total, totals = ram(m, "total", signed(sizes.sum_bits), sizes.terms, costs.address)
        count, counts = ram(m, "count", sizes.weight_bits, sizes.components, costs.component)
        counts_frame = (clears | adds) & register(m, "component_ended", scan.component_ends)
        write(m, totals, register(m, "address_1", costs.address), Mux(clears, 0, total + costs.feature), clears | adds)
        write(m, counts, register(m, "cluster_1", costs.component), Mux(clears, 0, count + 1), counts_frame)

        total_q9 = wire(m, "total_q9", total.shift_left(sizes.feature_shift))
        m.submodules.divider = divider = Divider(len(total_q9), len(count), CENTROID_BITS)
        m.d.comb += [divider.numerator.eq(total_q9), divider.divisor.eq(count)]
        m.d.comb += self.out_word.eq(Mux(divider.done, Mux(count == 0, costs.mean, divider.nearest), nearest))
        m.d.comb += self.out_valid.eq(divider.done | register(m, "labelled", last_cost))

        with m.FSM(name="control"):
            with m.State("CLUSTERS"):
                m.d.comb += self.in_ready.eq(1)
                m.d.sync += last_cluster.eq(self.in_word)
                with m.If(self.in_valid):
                    m.next = "LOAD"
            self.shared_states(m, last_cluster, last_cluster)
            with m.State("COMBINE"), m.If(last_cost):
                m.next = "ACCUMULATE"
            with m.State("ACCUMULATE"):
                m.d.comb += adding.eq(1)
                self.scan_to(m, 0, "FRAME")
                with m.If(scan.ends & self.last_frame):
                    m.next = "FETCH"
            with m.State("FETCH"), m.If(~adds):
                m.next = "DIVIDE"
            with m.State("DIVIDE"):
                m.d.comb += divider.run.eq(1)
                with m.If(divider.done):
                    m.next = "FETCH"
                self.scan_to(m, last_cluster, "CLUSTERS", divider.done)
        return m

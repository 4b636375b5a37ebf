"""Runs an engine on its vectors in Amaranth's simulator."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import pairwise

from amaranth.sim import Simulator, SimulatorContext

from fixedvq.costs.engines import Sizes
from fixedvq.rtl.em import EM
from fixedvq.rtl.engine import Engine
from fixedvq.rtl.kmeans import KMeans
from fixedvq.rtl.scoring import Scoring
from fixedvq.rtl.vectors import Vectors


@dataclass(frozen=True)
class Run:
    bit_exact: bool
    cycles_per_frame: int
    cycles_per_model: int  # all those that no frame took


def engine_of(sizes: Sizes) -> Engine:
    return {"kmeans": KMeans, "em": EM, "scoring": Scoring}[sizes.engine](sizes)


def cycle_limit(sizes: Sizes, vectors: Vectors) -> int:
    """After this many, a bench stops waiting for an engine."""
    return 2 * (sizes.cycles_per_model + len(vectors.frames) * sizes.cycles_per_frame)


def simulate(sizes: Sizes, vectors: Vectors) -> Run:
    """Stream the vectors without a pause. They need two frames or more."""
    engine, taken_at, given, given_at = engine_of(sizes), list[int](), list[int](), list[int]()
    stimulus, bits = vectors.stimulus(len(engine.in_word)), len(engine.in_word)

    async def bench(context: SimulatorContext) -> None:
        cycle, limit = 0, cycle_limit(sizes, vectors)
        async for _, _, ready, valid, word in context.tick().sample(
            engine.in_ready & engine.in_valid, engine.out_valid, engine.out_word
        ):
            cycle += 1
            if ready:
                taken_at.append(cycle)
            if ready or cycle == 1:
                last, offered = divmod(stimulus[len(taken_at) % len(stimulus)], 2**bits)
                context.set(engine.in_word, offered)
                context.set(engine.in_last, last)
                context.set(engine.in_valid, len(taken_at) < len(stimulus))
            if valid:
                given.append(word)
                given_at.append(cycle)
            if len(given) == len(vectors.expected) or cycle == limit:
                return

    simulator = Simulator(engine)
    simulator.add_clock(1e-6)
    simulator.add_testbench(bench)
    simulator.run()
    starts = taken_at[len(vectors.model) :: sizes.dimensions]
    per_frame = max((later - earlier for earlier, later in pairwise(starts)), default=0)
    exact = given == [word % 2 ** len(engine.out_word) for word in vectors.expected]
    return Run(exact, per_frame, max(given_at, default=1) - 1 - per_frame * len(starts))

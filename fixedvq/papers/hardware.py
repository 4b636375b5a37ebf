"""Singh's Table 3 in gates: the area and the cycles of each trainer's engines, on 24 s of speech."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from fixedvq.costs.engines import Sizes, training_iterations
from fixedvq.costs.gates import EngineCost, closing_cost
from fixedvq.costs.profiles import load_profile
from fixedvq.design import Design
from fixedvq.papers.singh import CODEBOOK, EM, KMEANS, LBG


@dataclass(frozen=True)
class Trainer:
    name: str
    gates: int
    memory_bits: int
    area_um2: float  # of both, in the `asic` profile's process
    cycles: int

    @staticmethod
    def of(name: str, units: Sequence[EngineCost], cycles: int) -> Trainer:
        gates, bits = sum(each.gate_equivalents for each in units), sum(each.memory_bits for each in units)
        area = load_profile("asic").area
        assert area is not None
        return Trainer(name, gates, bits, gates * area.gate_um2 + bits * area.ram_um2_per_bit, cycles)

    @property
    def product(self) -> float:
        return self.area_um2 * self.cycles


@dataclass(frozen=True)
class InGates:
    """In both lists EM comes first, then K-means and LBG."""

    frames: int
    components: int
    dimensions: int
    iteration: Sequence[Trainer]
    whole: Sequence[Trainer]
    closing_gates: int
    synthesised: bool  # otherwise the engines' gates are the profile's estimates


def in_gates(design: Design, synthesis: Callable[[Sizes], EngineCost] | None = None) -> InGates:
    design = design.with_settings({"training.trainer": "kmeans", "scoring.method": "logsumexp"})
    sizes, em_sizes, closing = Sizes.of("kmeans", design), Sizes.of("em", design), closing_cost(design)
    kmeans, em = map(synthesis or EngineCost.estimated, (sizes, em_sizes))

    def once(unit: EngineCost | Sizes) -> int:
        return sizes.most_frames * unit.cycles_per_frame + unit.cycles_per_model

    def iterating(trainer: str) -> int:
        runs = training_iterations(design.with_settings({"training.trainer": trainer}))
        return sum(times * once(each) for each, times in runs)

    iteration = [Trainer.of(name, [unit], once(unit)) for name, unit in ((EM, em), (KMEANS, kmeans), (LBG, kmeans))]
    whole = [
        Trainer.of(EM, [kmeans, em], iterating("em") + once(closing)),
        Trainer.of(KMEANS, [kmeans, closing], iterating("kmeans") + once(closing)),
        Trainer.of(LBG, [kmeans, closing], iterating("lbg") + once(closing)),
        Trainer.of(CODEBOOK, [kmeans], iterating("kmeans")),
    ]
    shape = sizes.most_frames, sizes.components, sizes.dimensions
    return InGates(*shape, iteration, whole, closing.gate_equivalents, synthesis is not None)

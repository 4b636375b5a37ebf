"""Gate equivalents without synthesis: a list of an engine's parts, each priced from a synthesis of it at that width."""

from __future__ import annotations

import tomllib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from fixedvq.costs.engines import CENTROID_BITS, SHARE_FRACTION, VARIANCE_BITS, Sizes, index_bits
from fixedvq.design import Design
from fixedvq.design.formats import MEAN, PRECISION, RATIO

FIT = Path(__file__).with_name("gates.toml")  # benchmarks/calibrate_gates.py writes it


class Part(NamedTuple):
    kind: str  # a table of the fit
    widths: tuple[int, ...]

    @property
    def gates(self) -> float:
        return _interpolated(self.kind, self.widths)


@dataclass(frozen=True)
class EngineCost:
    cycles_per_frame: int
    cycles_per_model: int  # to load it and, in training, to work out the next
    gate_equivalents: int  # of logic, registers and tables
    memory_bits: int  # of RAM, which the gates leave out

    @staticmethod
    def estimated(sizes: Sizes) -> EngineCost:
        return EngineCost(
            sizes.cycles_per_frame, sizes.cycles_per_model, round(engine_gates(sizes)), memory_bits(sizes)
        )


@cache
def _interpolated(kind: str, widths: tuple[int, ...]) -> float:
    """Between the widths that were synthesised, along each axis in turn."""
    table = _fit()["parts"][kind]
    gates = np.array(table["gates"], float)
    for width, axis in zip(widths, table["widths"], strict=True):
        gates = np.array([np.interp(width, axis, unit) for unit in np.eye(len(axis))]) @ gates.reshape(len(axis), -1)
    return gates.item()


@cache
def _fit() -> dict[str, Any]:
    return tomllib.loads(FIT.read_text("utf-8"))


def each(kind: str, *widths: int) -> Iterator[Part]:
    """One part of this kind for each width."""
    return (Part(kind, (width,)) for width in widths if width > 0)


def correction(engine: str) -> tuple[float, float]:
    """A factor on the parts, which synthesis trims when it sees them together, and the gates of the control."""
    fitted = _fit()["engines"][engine]
    return fitted["factor"], fitted["control"]


def engine_gates(sizes: Sizes) -> float:
    factor, control = correction(sizes.engine)
    return factor * sum(part.gates for part in engine_parts(sizes)) + control


def engine_parts(sizes: Sizes) -> list[Part]:
    own = {"kmeans": _kmeans, "em": _em, "scoring": _scoring}[sizes.engine]
    return [*_costs(sizes), *own(sizes)]


def memory_bits(sizes: Sizes) -> int:
    """Of the engine's RAMs, each of which has two words or more."""
    dimensions, terms, components = (max(2, each) for each in (sizes.dimensions, sizes.terms, sizes.components))
    bits = dimensions * sizes.feature_bits + terms * (sizes.mean_bits + sizes.precision_bits)
    bits += components * sizes.constant_bits + (not sizes.best) * max(2, *sizes.mixtures) * sizes.key_bits
    if sizes.engine != "scoring":
        bits += terms * (sizes.sum_bits + sizes.square_bits * (sizes.engine == "em")) + components * sizes.weight_bits
    return bits


def _costs(sizes: Sizes) -> Iterator[Part]:
    """The scan, the address, and the pipeline that adds up a component's cost."""
    number, dimension, feature = index_bits(sizes.components), index_bits(sizes.dimensions), sizes.feature_bits
    yield from each("counter", number, dimension)
    yield from each("register", 3 * index_bits(max(sizes.mixtures)), sizes.total_bits)
    yield from each("adder", *[number + 1] * (sizes.dimensions.bit_count() - 1), sizes.total_bits)
    # Below the shorter word, a subtraction is a negation if that word is the feature, and nothing if it is the mean.
    yield from each("adder", sizes.gap_bits - abs(sizes.feature_shift - sizes.mean_dropped))
    yield from each("incrementer", sizes.feature_shift - sizes.mean_dropped)
    if sizes.precision_bits:
        yield Part("multiplier", (sizes.gap_bits, sizes.precision_bits + 1))
        yield Part("multiplier", (sizes.slope_bits, feature))
        yield from each("incrementer", sizes.slope_bits * (sizes.slope_rounded > 0))
        yield from each("register", sizes.slope_bits, feature, 2 * number)
        yield from each("adder", sizes.total_bits)
    else:
        for kind in ("incrementer", "selector", "register", "squarer"):
            yield from each(kind, sizes.gap_bits - 1)


def _kmeans(sizes: Sizes) -> Iterator[Part]:
    number = index_bits(sizes.components)
    yield from each("comparator", sizes.total_bits)
    yield from each("kept register", sizes.total_bits, number, number)
    yield from each("register", number, index_bits(sizes.terms))
    yield from each("adder", sizes.feature_bits + sizes.weight_bits // 2)
    yield from each("incrementer", sizes.weight_bits, sizes.weight_bits)
    yield from each("selector", number, sizes.mean_bits)
    yield Part("divider", (sizes.sum_bits, sizes.weight_bits, CENTROID_BITS))


def _combiner(sizes: Sizes, log_bits: int) -> Iterator[Part]:
    ranks, place, scoring = max(1, sizes.best), index_bits(max(sizes.mixtures)), sizes.design.scoring
    entry = sizes.key_bits + place * sizes.shares_picks
    yield from each("incrementer", sizes.key_bits)
    yield from each("comparator", *[sizes.key_bits] * ranks)
    yield from each("kept register", *[entry] * ranks)
    yield from each("selector", *[entry] * 2 * (ranks - 1))
    if sizes.best != 1:
        yield from each("counter", index_bits(sizes.best) if sizes.best else place)
        yield from each("kept register", sizes.cost_bits, sizes.exp_sum_bits, place * (not sizes.best))
        yield from each("selector", sizes.key_bits)
        yield from each("adder", sizes.key_bits, sizes.cost_bits, sizes.exp_sum_bits)
        yield from each("exp table", scoring.exp_table_bits)
        yield Part("logarithm", (log_bits, sizes.design.frontend.log_table_bits))


def _scoring(sizes: Sizes) -> Iterator[Part]:
    cost, number = sizes.key_bits if sizes.best == 1 else sizes.cost_bits, index_bits(sizes.components)
    yield from _combiner(sizes, sizes.exp_sum_bits)
    yield from each("kept register", cost, number * (len(sizes.mixtures) > 2))
    yield from each("adder", cost, number)
    yield from each("selector", RATIO.bits)


def _em(sizes: Sizes) -> Iterator[Part]:
    weight, feature, share = sizes.weight_bits, sizes.feature_bits, SHARE_FRACTION + 1
    log_bits = max(sizes.exp_sum_bits, weight + 2)
    yield from _combiner(sizes, log_bits)
    yield Part("multiplier", (share, feature))
    yield Part("multiplier", (share + feature, feature))
    yield from each("adder", weight, sizes.sum_bits, sizes.square_bits, weight + 2)
    yield from each("register", feature, 2 * index_bits(sizes.terms))
    yield from each("kept register", weight + 2)
    yield from _refit(sizes)


def _refit(sizes: Sizes) -> Iterator[Part]:
    """What turns sums into means, precisions and constants."""
    weight, held = sizes.weight_bits, sizes.weight_bits + MEAN.bits + 1
    product, divisor = weight + 2 * MEAN.bits, max(weight, VARIANCE_BITS)
    yield Part("serial multiplier", (held, product))
    yield Part("divider", (product, divisor, VARIANCE_BITS))
    yield from each("kept register", held, MEAN.bits, sizes.precision_bits, sizes.constant_bits, 20)
    yield from each("adder", sizes.sum_bits, sizes.square_bits, sizes.constant_bits, sizes.constant_bits)
    yield from each("incrementer", held, product - sizes.square_bits, sizes.mean_bits, sizes.mean_bits)
    yield from each("comparator", PRECISION.bits - sizes.precision_dropped)
    yield from each("selector", sizes.sum_bits, product, held, held, weight, weight, sizes.constant_bits)
    yield from each("selector", *[sizes.precision_bits] * 3, *[sizes.mean_bits] * 2)


def closing_cost(design: Design) -> EngineCost:
    """What gives K-means' clusters weights and variances: sums of squares, and EM's refit for whole counts.

    No engine does just this, so it is always an estimate.
    """
    em = Sizes.of("em", design)
    sizes = replace(em, engine="kmeans")
    squares = [Part("squarer", (sizes.feature_bits,)), Part("adder", (sizes.square_bits,))]
    parts = [*squares, *_refit(sizes), Part("logarithm", (sizes.weight_bits, design.frontend.log_table_bits))]
    factor, control = correction("em")
    gates = round(factor * sum(part.gates for part in parts) + control)
    return EngineCost(sizes.dimensions, em.cycles_per_model, gates, sizes.terms * sizes.square_bits)

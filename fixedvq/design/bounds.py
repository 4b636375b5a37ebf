"""Worst cases of the signals whose size depends on the design. Kernels use 32 bits, and C must never overflow."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from fixedvq.design.formats import LOG_MEL
from fixedvq.design.sections import PACKED_BITS, Features, Frontend

WORD = 2**31
PREEMPHASIS_FRACTION = 5
HEADROOM_SHIFT = 5  # a frame is scaled to 32/33 of its word, which leaves room for rounding errors


@dataclass(frozen=True)
class Bound:
    signal: str
    worst: float
    cure: str


def _scaled_sum(frontend: Frontend) -> float:
    return 2**frontend.fft_bits / (1 + 2**-HEADROOM_SHIFT)


def worst_bin(frontend: Frontend) -> int:
    """No FFT value exceeds the sum of the frame's magnitudes, plus rounding, grown by twiddles just over one."""
    stages = frontend.points.bit_length() // 2
    return math.ceil((_scaled_sum(frontend) + 2 * frontend.points) * (1 + 2**-frontend.twiddle_bits) ** stages)


def spectrum_shift(frontend: Frontend) -> int:
    """Bits dropped from a bin so that its power fits 32 unsigned bits, or fewer."""
    shift = max(0, worst_bin(frontend).bit_length() - frontend.spectrum_bits)
    return shift + ((worst_bin(frontend) >> shift) + 2 >= 2**16)


def energy_growth(frontend: Frontend) -> float:
    """The most that the packed FFT can multiply a frame's energy by, with room for its rounding errors.

    Its first stage multiplies the energy by its radix, and the others keep it, but for twiddles just over one. No value
    exceeds the root of the energy, and each stage adds an error of under 4 to each.
    """
    stages, radix = frontend.points.bit_length() // 2, 2 if frontend.points.bit_length() % 2 else 4
    room = (1 + 2**-frontend.twiddle_bits) ** -stages - 4 * stages * math.sqrt(frontend.points) / 2**PACKED_BITS
    return radix / room**2


@lru_cache
def _widest_filter(frontend: Frontend) -> float:
    """The largest sum of weights of a filter, or count of bins between two centres."""
    edges = frontend.edges
    return float(max((edges[2:] - edges[:-2]).max() / 2, np.diff(edges).max())) + 2


def mel_fraction(frontend: Frontend) -> int:
    return frontend.mel_bits or min(12, int(math.log2(WORD / 2**16 / _widest_filter(frontend) - 1)))


def bounds(frontend: Frontend, features: Features) -> Iterator[Bound]:
    emphasised = 2 ** (16 + PREEMPHASIS_FRACTION)
    if not frontend.long:
        cure = "shorten frontend.window_ms or set frontend.fft to long"
        yield Bound("frame sum", frontend.window * emphasised * (1 + 2**-HEADROOM_SHIFT), cure)
    if frontend.fft == "wide":
        yield from _wide_bounds(frontend)
    # A row has unit length and sums to zero, so its positive entries sum to half of sqrt(filters) at most.
    positive = math.sqrt(frontend.filters) / 2 * math.log(2) * 2**features.dct_bits + frontend.filters
    yield Bound("DCT sum", positive * LOG_MEL.highest, "lower features.dct_bits")


def _wide_bounds(frontend: Frontend) -> Iterator[Bound]:
    sample = _scaled_sum(frontend) / 2 + 2  # products involve the even samples or the odd ones, never both
    half = worst_bin(frontend) / 2 + 1
    yield Bound("window product", sample * 2**frontend.window_bits, "lower frontend.window_bits or frontend.fft_bits")
    yield Bound("twiddle product", half * 2**frontend.twiddle_bits, "lower frontend.twiddle_bits or frontend.fft_bits")
    yield Bound("mel sum", 2 ** (16 + mel_fraction(frontend)) * _widest_filter(frontend), "lower frontend.mel_bits")

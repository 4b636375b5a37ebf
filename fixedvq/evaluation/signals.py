"""The range that each signal was seen to use, beside the word that holds it."""

from __future__ import annotations

from dataclasses import dataclass

from fixedvq.compiler.counting import Observation, Range
from fixedvq.design import Design
from fixedvq.design.bounds import PREEMPHASIS_FRACTION
from fixedvq.design.formats import CEPSTRUM, COST, FEATURE, LOG_MEL, MEAN, PRECISION, RATIO, Q
from fixedvq.kernels.model.gaussians import MixturePlan

REGISTER = Q(32, 0)


@dataclass(frozen=True)
class SignalUse:
    """`seen` is in integer steps of `word`. Block-floating signals have no fixed binary point, and no fraction."""

    name: str
    word: Q
    seen: Range

    @property
    def bits_used(self) -> int:
        return max(self.seen.high, ~self.seen.low, 0).bit_length() + self.word.signed


def signal_uses(design: Design, seen: Observation) -> tuple[SignalUse, ...]:
    """In the order of the data's flow."""
    frontend, model = design.frontend, design.model
    fft_bits, spectrum_bits = frontend.data_bits
    words = {
        "emphasised": Q(17 + PREEMPHASIS_FRACTION, PREEMPHASIS_FRACTION),
        "windowed": Q(fft_bits + 1, 0),
        "twiddle product": REGISTER,
        "fft": Q(fft_bits + 1, 0),
        "spectrum": Q(spectrum_bits + 1, 0),
        "log mel": LOG_MEL,
        "cepstra": CEPSTRUM,
        "deltas": CEPSTRUM,
        "features": _shortened(FEATURE, design.features.bits),
        "distances": Q(32, 2 * MEAN.fraction),
        "means": _shortened(MEAN, MixturePlan.of(design).mean_bits),
        "precisions": _shortened(PRECISION, model.precision_bits),
        "costs": COST,
        "ratios": RATIO,
    }
    names = [name for name in dict.fromkeys([*words, *seen.signals]) if name in seen.signals]
    return tuple(SignalUse(name, words.get(name, REGISTER), seen.signals[name]) for name in names)


def _shortened(container: Q, bits: int) -> Q:
    return Q(bits, container.fraction - container.bits + bits, container.signed)

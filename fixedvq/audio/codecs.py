"""What lossy codecs do to speech at low bit rates. They leave less of a voice than any room or noise does."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter1d

from fixedvq.audio.sounds import Random

Spectra = NDArray[np.complex64]  # frames x bins


@dataclass(frozen=True)
class Codec:
    family: Callable[[Spectra, float, Random], Spectra]
    harshness: float  # 0 to 1
    band: float  # the share of the spectrum that is kept

    @staticmethod
    def draw(rng: Random) -> Codec:
        families = (_transform, _transform, _predictive, _differential)
        return Codec(families[rng.integers(len(families))], rng.random(), rng.uniform(0.4, 1.15))

    def coded(self, spectra: Spectra, rng: Random) -> Spectra:
        return self.family(spectra, self.harshness, rng)[:, : round(self.band * spectra.shape[1])]


def _transform(spectra: Spectra, harshness: float, rng: Random) -> Spectra:
    """Round coarsely in loud bands, and to nothing in faint ones."""
    depth = 10 ** (1.4 * harshness - 2.3)  # the amplitude, against the loudest frames, at which bits run out
    power = _power(spectra).reshape(len(spectra), 16, -1).mean(axis=2)
    floor = np.sqrt(power.mean(axis=1, keepdims=True) * power.mean()) * 32 * depth**2
    step = np.sqrt(np.repeat(power * 16 * depth + floor, spectra.shape[1] // 16, axis=1))
    return np.rint(spectra / step) * step


def _predictive(spectra: Spectra, harshness: float, rng: Random) -> Spectra:
    """Lose detail of the envelope, as a linear predictor of low order does, and keep the pitch."""
    fine = np.log(gaussian_filter1d(_power(spectra), 2))
    return spectra * np.exp((gaussian_filter1d(fine, 6) - fine) * (0.1 + 0.3 * harshness))


def _differential(spectra: Spectra, harshness: float, rng: Random) -> Spectra:
    """Add noise that follows the level of the speech, as ADPCM's step size does."""
    noise = rng.standard_normal((len(spectra), 2 * spectra.shape[1]), np.float32).view(np.complex64)
    return spectra + noise * np.sqrt(_power(spectra).mean(axis=1, keepdims=True)) * 10 ** (1.1 * harshness - 1.6)


def _power(spectra: Spectra) -> NDArray[np.float32]:
    return spectra.real**2 + spectra.imag**2 + np.float32(1e-12)

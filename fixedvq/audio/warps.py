"""Says a recorded word again, differently: a little for another take, and more for another person.

A phase vocoder changes the pace, the formants and the colour, and playing the result faster or slower the pitch.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy import fft

from fixedvq.audio.sounds import Random, Wave

KNOTS, BANDS = 6, 30  # at which a warp is given: even steps through the word, and of the mel scale
HOP_SECONDS, OVERLAP = 0.008, 4
ENVELOPE_SECONDS = 0.002  # the quefrencies under this are the formants, and those over it the pitch
PACE, PITCH, FORMANTS, GAIN, LOUDNESS = 0.05, 0.04, 0.016, 0.25, 0.18  # deviations of the logs, for an amount of 1
GAIN_BY_BAND = np.interp(range(BANDS), [0, BANDS / 2], [0.3, 1.1])  # voices differ most in their upper formants


@dataclass(frozen=True, eq=False)
class Warp:
    """The logs of the factors by which a word changes, at each knot."""

    duration: NDArray[np.float64]
    pitch: NDArray[np.float64]
    formants: NDArray[np.float64]
    gains: NDArray[np.float64]  # knots x bands

    @staticmethod
    def draw(varying: float, lasting: float, rng: Random) -> Warp:
        """Each factor has a part that varies through the word, and a part that lasts through it, in these amounts."""

        def curve(deviation: float, *bands: int) -> NDArray[np.float64]:
            return deviation * (varying * rng.normal(size=(KNOTS, *bands)) + lasting * rng.normal(size=bands))

        return Warp(curve(PACE), curve(PITCH), curve(FORMANTS), curve(GAIN, BANDS) * GAIN_BY_BAND + curve(LOUDNESS, 1))

    def __add__(self, other: Warp) -> Warp:
        return Warp(*(a + b for a, b in zip(vars(self).values(), vars(other).values(), strict=True)))


class Word:
    """A stretch of speech, ready to be said again."""

    def __init__(self, pcm: NDArray[np.number], rate: int) -> None:
        self.hop = 1 << round(np.log2(HOP_SECONDS * rate))
        size = OVERLAP * self.hop
        self.window = np.hanning(size + 1)[:-1].astype(np.float32)
        spectra = fft.rfft(sliding_window_view(np.pad(pcm.astype("f"), size // 2), size)[:: self.hop] * self.window)
        logs, phases = np.log(np.abs(spectra) + np.float32(1)), np.angle(spectra)
        cepstra = fft.dct(logs, 1)
        cepstra[:, round(ENVELOPE_SECONDS * rate) :] = 0
        self.envelope = fft.idct(cepstra, 1)
        self.detail, self.advances = logs - self.envelope, np.diff(phases, axis=0, prepend=np.float32(0))
        self.mels = np.log1p(fft.rfftfreq(size, 1 / rate) / 700)

    def said(self, warp: Warp, slowness: float) -> Wave:
        """The word under a warp, and `slowness` times as long."""
        frames, bins = self.detail.shape
        stretches = slowness * np.exp(_between(frames, KNOTS) @ (warp.duration + warp.pitch))
        rows = np.searchsorted(np.cumsum(stretches), np.arange(max(stretches.sum(), 1))).clip(0, frames - 1)
        knots = _between(frames, KNOTS)[rows]
        places = (np.arange(bins) * np.exp(knots @ (warp.pitch - warp.formants))[:, None]).clip(0, bins - 1.001)
        whole, part = places.astype(np.intp), (places % 1).astype(np.float32)
        envelope = self.envelope[rows[:, None], whole] * (1 - part) + self.envelope[rows[:, None], whole + 1] * part
        gains = knots @ warp.gains @ _between(self.mels / self.mels[-1], BANDS).T
        magnitudes = np.exp(self.detail[rows] + envelope + gains.astype(np.float32))
        phases = np.cumsum(self.advances[rows], axis=0)
        pieces = fft.irfft(magnitudes * (np.cos(phases) + 1j * np.sin(phases))) * self.window
        wave = np.zeros((len(rows) + OVERLAP - 1, self.hop), np.float32)
        for each in range(OVERLAP):
            wave[each : each + len(rows)] += pieces[:, each * self.hop : (each + 1) * self.hop]
        speeds = np.repeat(np.exp(np.pad(knots @ warp.pitch, (0, OVERLAP - 1), "edge")), self.hop)
        times = np.cumsum(1 / speeds)
        return np.interp(np.arange(times[-1]), times, wave.ravel()).astype(np.float32)


def _between(places: int | NDArray[np.floating], knots: int) -> NDArray[np.float64]:
    """The weights that interpolate evenly spaced knots at places from 0 to 1, or at so many even steps."""
    at = np.linspace(0, 1, places) if isinstance(places, int) else places
    return np.maximum(1 - np.abs(at[:, None] * (knots - 1) - np.arange(knots)), 0)

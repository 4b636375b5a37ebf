"""Seeded sounds that are not speech. Training mixes them with voices, and teaches the decision to refuse them alone."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from scipy import fft

Wave = NDArray[np.float32]
Random = np.random.Generator


def at_unit_power(wave: NDArray[np.number]) -> Wave:
    return (wave / (wave.std() or 1)).astype(np.float32)


def at_level(wave: NDArray[np.number], level: float) -> NDArray[np.int16]:
    """Round a wave at an RMS level in sample steps. Peaks clip, as they would in a converter."""
    return np.rint(at_unit_power(wave) * np.float32(level)).clip(-32768, 32767).astype(np.int16)


def coloured_noise(samples: int, slope: float, rng: Random) -> Wave:
    """Noise whose power falls as 1/f^slope. It is flat at the very bottom, or drift would be all of it."""
    size = fft.next_fast_len(samples, real=True)
    shape = np.maximum(fft.rfftfreq(size), 1 / 800).astype(np.float32) ** np.float32(-slope / 2)
    return at_unit_power(fft.irfft(fft.rfft(rng.standard_normal(size, np.float32)) * shape, size)[:samples])


def _partials(turns: NDArray[np.float64], highest: float, rng: Random) -> Wave:
    """Harmonics of a phase given in turns, up to the `highest`, with random strengths."""
    orders = np.arange(1, max(2, min(highest, int(rng.integers(2, 24)))))
    strengths = rng.lognormal(0, 0.7, len(orders)) / orders ** rng.uniform(0, 2)
    cycle = strengths @ np.sin(2 * np.pi * (np.outer(orders, np.arange(4096) / 4096) + rng.random((len(orders), 1))))
    return cycle.astype(np.float32)[(turns * 4096).astype(np.int64) % 4096]


def noise(samples: int, rate: int, rng: Random) -> Wave:
    return coloured_noise(samples, rng.uniform(-0.5, 2), rng)


def hum(samples: int, rate: int, rng: Random) -> Wave:
    hz = rng.choice([50, 60, rng.uniform(70, 400)])
    return _partials(hz * np.arange(samples) / rate, rate / 2 / hz, rng)


def tone(samples: int, rate: int, rng: Random) -> Wave:
    return np.sin(2 * np.pi * 100 * (0.45 * rate / 100) ** rng.random() * np.arange(samples) / rate).astype(np.float32)


def sweep(samples: int, rate: int, rng: Random) -> Wave:
    low, high = 80 * (0.47 * rate / 80) ** rng.beta(0.3, 0.3, 2)
    hz = low * (high / low) ** (np.arange(samples) / rate / rng.uniform(0.2, 4) % 1)
    return np.sin(2 * np.pi * np.cumsum(hz) / rate).astype(np.float32)


def music(samples: int, rate: int, rng: Random) -> Wave:
    """A few instruments that play random notes or drum beats in time."""
    beat, wave = round(rng.uniform(0.1, 0.4) * rate), np.zeros(samples, np.float32)
    for _ in range(rng.integers(1, 5)):
        length = beat * rng.choice([1, 2, 4])
        time, root = np.arange(length) / rate, 55 * 2 ** rng.uniform(0, 3.5)
        envelope = np.minimum(time / rng.uniform(0.002, 0.05), 1) * np.exp(-time * rng.uniform(0, 20))
        if rng.random() < 0.35:
            notes = [coloured_noise(length, rng.uniform(-1, 3), rng) * envelope**3 for _ in range(3)]
        else:
            timbre, pitches = rng.integers(1 << 32), root * 2 ** (rng.integers(0, 15, 6) / 12)
            notes = [_partials(hz * time, rate / 2 / hz, np.random.default_rng(timbre)) * envelope for hz in pitches]
        bar = np.array([*notes, np.zeros(length)], np.float32)
        tune = bar[rng.integers(len(bar), size=samples // length + 1)].ravel()[:samples]
        wave += at_unit_power(tune) * np.float32(rng.lognormal(0, 0.5))
    return wave


SOUNDS: tuple[Callable[[int, int, Random], Wave], ...] = (noise, hum, tone, sweep, music)


def in_bursts(wave: Wave, rate: int, rng: Random) -> Wave:
    """Switch a sound on and off at the pace of syllables, evenly or not."""
    steps = len(wave) * 20 // rate + 2
    lengths = np.resize(rng.uniform(0.05, 0.5, rng.choice([2, steps])), steps)
    return wave * np.resize(np.repeat(np.arange(steps) % 2 == 0, (lengths * rate).astype(int)), len(wave))

"""Seeded simulated microphones, rooms and noise, and sounds that a verifier must never accept.

They share no code with fixedvq/audio/channels.py, which the backgrounds are trained through, so they test a
background on channels that it has not seen. A figure measured through them is a simulated one.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from fixedvq.errors import InputError

Pcm = NDArray[np.int16]
Wave = NDArray[np.float64]

FULL_SCALE = 32767
SOUND_RMS = 3000  # about -21 dBFS, the level of close speech
RESPONSE_POINTS = 8
RESPONSE_SECONDS = 0.032
REFLECTION_DELAY_SECONDS = 0.003


@dataclass(frozen=True, eq=False)
class Channel:
    """One microphone in one room: an impulse response and a steady noise floor."""

    impulse_response: Wave
    snr_db: float
    seed: int

    @classmethod
    def random(cls, seed: int, rate: int) -> Self:
        """Draw a small microphone, an arm's length or less from the talker, in a furnished room."""
        from scipy.signal import fftconvolve

        rng = np.random.default_rng(seed)
        room = room_response(rng.uniform(0.15, 0.6), rng.uniform(3, 15), rate, rng)
        microphone = microphone_response(rng.normal(0, 4, RESPONSE_POINTS), rng.uniform(60, 250), rate)
        return cls(fftconvolve(room, microphone), snr_db=rng.uniform(30, 45), seed=seed)

    @classmethod
    def harsh(cls, seed: int, rate: int) -> Self:
        """Draw from a wider range: stronger colours, more noise, and often a band as narrow as a telephone's."""
        from scipy.signal import butter, fftconvolve, sosfilt

        rng = np.random.default_rng(seed)
        room = room_response(rng.uniform(0.15, 0.6), rng.uniform(0, 15), rate, rng)
        gains_db = rng.normal(0, rng.uniform(4, 10), RESPONSE_POINTS * rng.integers(1, 3))
        response = fftconvolve(room, microphone_response(gains_db, rng.uniform(60, 400), rate))
        if rng.random() < 0.5:
            response = sosfilt(butter(rng.integers(2, 7), rng.uniform(0.4, 0.875), output="sos"), response)
        return cls(response, snr_db=rng.uniform(25, 60), seed=seed)

    def apply(self, pcm: Pcm) -> Pcm:
        """Return the clip as this channel records it: as long, and as loud unless that would clip."""
        from scipy.signal import oaconvolve

        if not pcm.any():
            return pcm.copy()
        heard = oaconvolve(pcm.astype(np.float64), self.impulse_response)[: len(pcm)]
        # The clip joins the seed, or every recording would share one stretch of noise.
        rng = np.random.default_rng([self.seed, len(pcm), int(np.abs(pcm, dtype=np.int64).sum())])
        noise = _coloured_noise(len(pcm), 1, rng)
        return _to_pcm(_at_rms(heard, pcm.std()) + _at_rms(noise, pcm.std() * _gain(-self.snr_db)))


def room_response(reverb_seconds: float, direct_to_reverb_db: float, rate: int, rng: np.random.Generator) -> Wave:
    """Return a direct path, then reflections that fall by 60 dB in `reverb_seconds`."""
    time = np.arange(round(reverb_seconds * rate)) / rate
    response = rng.standard_normal(len(time)) * 1000 ** (-time / reverb_seconds)
    response[time < REFLECTION_DELAY_SECONDS] = 0
    response *= _gain(-direct_to_reverb_db) / np.linalg.norm(response)
    response[0] = 1
    return response


def microphone_response(gains_db: Wave, low_cut_hz: float, rate: int) -> Wave:
    """Return a filter with `gains_db` at log-spaced points from 100 Hz to Nyquist, and a second-order low cut."""
    taps = 2 * round(RESPONSE_SECONDS * rate / 2)
    hz = np.fft.rfftfreq(taps, 1 / rate)
    curve_db = np.interp(np.log(np.maximum(hz, 1)), np.linspace(np.log(100), np.log(rate / 2), len(gains_db)), gains_db)
    magnitude = 10 ** (curve_db / 20) * hz**2 / np.hypot(hz**2, low_cut_hz**2)
    return np.fft.fftshift(np.fft.irfft(magnitude))


def add_noise(pcm: Pcm, snr_db: float, seed: int) -> Pcm:
    """Add white noise `snr_db` below the whole clip's power. The sum is turned down if it would clip."""
    if not pcm.any():
        return pcm.copy()
    noise = np.random.default_rng(seed).standard_normal(len(pcm))
    return _to_pcm(pcm + _at_rms(noise, pcm.std() * _gain(-snr_db)))


def non_speech(name: str, seconds: float, rate: int, seed: int = 0, *, bursts: bool = False) -> Pcm:
    """Return a sound from `NON_SPEECH`; with `bursts`, switched on and off at the pace of syllables."""
    if name not in NON_SPEECH:
        raise InputError(f"sound {name!r} is unknown: choose from {', '.join(NON_SPEECH)}")
    rng = np.random.default_rng(seed)
    time = np.arange(round(seconds * rate)) / rate
    wave = _at_rms(_SOURCES[name](time, rate, rng), SOUND_RMS)
    if bursts:
        wave *= time * rng.uniform(1.5, 5) % 1 < rng.uniform(0.4, 0.8)
    return _to_pcm(wave)


def _coloured_noise(samples: int, slope: int, rng: np.random.Generator) -> Wave:
    """Return noise whose power falls as 1/f^slope. It is flat at the very bottom, or drift would be all of it."""
    from scipy.fft import next_fast_len

    size = next_fast_len(samples, real=True)
    shape = np.maximum(np.fft.rfftfreq(size), 1 / 800) ** (-slope / 2)
    return np.fft.irfft(np.fft.rfft(rng.standard_normal(size)) * shape, size)[:samples]


def _hum(time: Wave, rate: int, rng: np.random.Generator) -> Wave:
    mains_hz = rng.choice([50, 60])
    return np.sum([np.sin(2 * np.pi * (k * mains_hz * time + rng.random())) / k for k in range(1, 9)], axis=0)


def _tone(time: Wave, rate: int, rng: np.random.Generator) -> Wave:
    return np.sin(2 * np.pi * 100 * (0.4 * rate / 100) ** rng.random() * time)


def _sweep(time: Wave, rate: int, rng: np.random.Generator) -> Wave:
    hz = 100 * (0.45 * rate / 100) ** (time / rng.uniform(0.3, 3) % 1)
    return np.sin(2 * np.pi * np.cumsum(hz) / rate)


_SOURCES: dict[str, Callable[[Wave, int, np.random.Generator], Wave]] = {
    "silence": lambda time, rate, rng: np.zeros_like(time),
    "white": lambda time, rate, rng: _coloured_noise(len(time), 0, rng),
    "pink": lambda time, rate, rng: _coloured_noise(len(time), 1, rng),
    "brown": lambda time, rate, rng: _coloured_noise(len(time), 2, rng),
    "hum": _hum,
    "tone": _tone,
    "sweep": _sweep,
}
NON_SPEECH = tuple(_SOURCES)


def _gain(db: float) -> float:
    return 10 ** (db / 20)


def _at_rms(wave: Wave, rms: float) -> Wave:
    return wave * (rms / (wave.std() or 1))


def _to_pcm(wave: Wave) -> Pcm:
    return np.round(wave * (FULL_SCALE / np.abs(wave).max(initial=FULL_SCALE))).astype(np.int16)

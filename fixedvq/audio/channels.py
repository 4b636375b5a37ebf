"""Simulated channels: all that lies between a mouth and the samples, and so is shared by owner and impostors.

Sound passes through a room, gains noise, and meets a microphone, a compressor, a denoiser and a codec. A channel has a
random few of these. A figure measured through one is a simulated figure.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from fixedvq.audio import sounds
from fixedvq.audio.codecs import Codec, Spectra
from fixedvq.audio.framing import Pcm
from fixedvq.audio.sounds import Random, Wave, at_unit_power

NOISE_SECONDS = 40


@dataclass(frozen=True)
class Surroundings:
    """Recordings that make channels more real. Without them, rooms and noise are all synthetic."""

    rooms: Sequence[Pcm] = ()  # impulse responses
    noises: Sequence[Pcm] = ()
    talkers: Sequence[Pcm] = ()  # for babble, and for someone talking far off


@dataclass(frozen=True, eq=False)
class Channel:
    rate: int
    response: Wave  # of the room and the microphone
    noise: Wave  # as the microphone hears it, against speech of unit power
    compression: float  # 0 for none; 1 would flatten the level
    suppression_db: float  # the most that the denoiser takes off
    gate_db: float  # how far under the speech the denoiser takes the noise to be; 0 if it measures the noise
    codec: Codec | None
    level: float  # RMS, in sample steps

    @staticmethod
    def draw(rate: int, rng: Random, surroundings: Surroundings) -> Channel:
        microphone = _microphone(rate, rng)
        room = _room(rate, rng, surroundings.rooms) if rng.random() < 0.45 else np.ones(1, np.float32)
        noise = np.zeros(NOISE_SECONDS * rate, np.float32)
        if rng.random() < 0.55:
            heard = _convolved(ambience(len(noise), rate, rng, surroundings), microphone)
            noise += at_unit_power(heard) * _gain(-rng.uniform(6, 32))
        if rng.random() < 0.3:  # the electronics' own, which no filter shapes
            noise += sounds.coloured_noise(len(noise), rng.uniform(-0.3, 1), rng) * _gain(-rng.uniform(10, 50))
        return Channel(
            rate,
            response=_convolved(np.pad(room, (0, len(microphone))), microphone),
            noise=noise,
            compression=rng.uniform(0.2, 0.7) * (rng.random() < 0.12),
            suppression_db=rng.uniform(8, 40) * (rng.random() < 0.2),
            gate_db=rng.uniform(2, 32) * (rng.random() < 0.5),
            codec=Codec.draw(rng) if rng.random() < 0.4 else None,
            level=float(32768 * _gain(-rng.uniform(14, 46))),
        )

    def coloured(self, log_gains: NDArray[np.floating]) -> Channel:
        """This channel behind a filter, whose gains are given at even steps of frequency. The noise is not filtered."""
        taps = _filter_of(np.exp(log_gains))
        return replace(self, response=_convolved(np.pad(self.response, (0, len(taps))), taps))

    def filtered(self, pcm: NDArray[np.number], speed: float = 1.0) -> Wave:
        """A sound through the room and the microphone alone, at unit power."""
        return at_unit_power(_convolved(pcm.astype(np.float32), self.response, speed))

    def apply(self, pcm: NDArray[np.number], rng: Random, speed: float = 1.0) -> Pcm:
        """Record a sound through this channel. A `speed` other than 1 makes a new voice of it, higher or lower."""
        wave = self.filtered(pcm, speed)
        wave += np.resize(np.roll(self.noise, rng.integers(len(self.noise))), len(wave))
        if len(wave) > 1024 and (self.compression or self.suppression_db or self.codec):
            wave = self._processed(wave, rng)
        return sounds.at_level(wave, self.level)

    def _processed(self, wave: Wave, rng: Random) -> Wave:
        hop = 1 << round(np.log2(0.016 * self.rate))
        window = np.sin(np.pi * (np.arange(2 * hop) + 0.5) / (2 * hop)).astype(np.float32)
        halves = np.pad(wave, (hop, hop + -len(wave) % hop)).reshape(-1, hop)
        spectra = fft.rfft(np.hstack([halves[:-1], halves[1:]]) * window)[:, :hop]
        if self.suppression_db:
            spectra = _denoised(spectra, self.suppression_db, self.gate_db)
        if self.compression:
            spectra = _compressed(spectra, self.compression)
        if self.codec:
            spectra = self.codec.coded(spectra, rng)
        frames = fft.irfft(spectra, 2 * hop) * window
        return (frames[1:, :hop] + frames[:-1, hop:]).ravel()[: len(wave)]


def ambience(samples: int, rate: int, rng: Random, surroundings: Surroundings) -> Wave:
    """Steady noise, a recorded noise, music, or other people."""

    def stretch(recordings: Sequence[Pcm], count: int) -> Wave:
        joined = np.concatenate([at_unit_power(recordings[i] * 1.0) for i in rng.integers(len(recordings), size=count)])
        return np.resize(np.roll(joined, rng.integers(len(joined))), samples)

    kind = rng.random()
    if kind < 0.3 and surroundings.noises:
        return stretch(surroundings.noises, 1)
    if 0.3 <= kind < 0.55 and surroundings.talkers:
        crowd = np.sum([stretch(surroundings.talkers, 2) for _ in range(rng.choice([1, 2, 4, 5, 8]))], axis=0)
        return far_off(crowd, rate, rng, surroundings) if rng.random() < 0.5 else crowd
    return (sounds.music if 0.55 <= kind < 0.7 else sounds.hum if kind > 0.95 else sounds.noise)(samples, rate, rng)


def far_off(wave: Wave, rate: int, rng: Random, surroundings: Surroundings) -> Wave:
    return _convolved(wave, _room(rate, rng, surroundings.rooms))


def _room(rate: int, rng: Random, measured: Sequence[Pcm]) -> Wave:
    """A measured response, or a direct path and then reflections that die away."""
    if measured and rng.random() < 0.65:
        response = at_unit_power(measured[int(rng.integers(len(measured)))] * 1.0)
        stretched = _convolved(response, np.ones(1, np.float32), rng.uniform(0.85, 1.15))  # a larger or smaller room
        return stretched * np.exp(-np.arange(len(stretched), dtype=np.float32) * rng.exponential(4) / rate)
    seconds = rng.uniform(0.15, 0.8)
    time = np.arange(round(seconds * rate)) / rate
    tail = sounds.coloured_noise(len(time), rng.uniform(0, 1), rng) * 1000 ** (-time / seconds) * (time > 0.003)
    return (tail * _gain(-rng.uniform(-5, 15)) / np.linalg.norm(tail) + (time == 0)).astype(np.float32)


def _microphone(rate: int, rng: Random) -> Wave:
    """A smooth colouring, a low cut, and often a high cut."""
    taps = 2 * round(0.016 * rate)
    hz = np.maximum(fft.rfftfreq(taps, 1 / rate), 1)
    points = rng.integers(4, 17)
    gains_db = rng.normal(0, rng.uniform(0, 8) * (rng.random() < 0.7), points)
    magnitude = 10 ** (np.interp(np.log(hz), np.linspace(np.log(100), np.log(rate / 2), points), gains_db) / 20)
    narrow = rng.random() < 0.3
    if narrow:
        magnitude /= np.hypot(1, (hz / (rate * rng.uniform(0.15, 0.47))) ** rng.choice([4, 8, 16, 60]))
    if rng.random() < 0.55:
        magnitude /= np.hypot(1, (rng.uniform(50, 450 if narrow else 250) / hz) ** rng.integers(1, 8))
    return _filter_of(magnitude)


def _filter_of(magnitude: NDArray[np.floating]) -> Wave:
    taps = fft.fftshift(fft.irfft(magnitude))
    return (taps * np.hanning(len(taps) + 1)[:-1]).astype(np.float32)


def _denoised(spectra: Spectra, most_db: float, gate_db: float) -> Spectra:
    """Spectral subtraction of the noise that the quietest frames show, or of a fixed flat floor."""
    power = spectra.real**2 + spectra.imag**2
    floor = power[np.argsort(power.sum(axis=1))[: len(power) // 8 + 1]].mean(axis=0) * 3
    if gate_db:
        floor = power.mean() * _gain(-2 * gate_db)
    return spectra * np.maximum(1 - floor / (power + np.float32(1e-12)), _gain(-most_db))


def _compressed(spectra: Spectra, amount: float) -> Spectra:
    power = np.convolve((spectra.real**2 + spectra.imag**2).sum(axis=1), np.hanning(9), "full")[4 : 4 + len(spectra)]
    return spectra * ((power / (power.mean() or 1) + 1e-3) ** (-amount / 2)).astype(np.float32)[:, None]


def _convolved(wave: Wave, response: Wave, speed: float = 1.0) -> Wave:
    """Filter a wave that is played `speed` times as fast. The echo past its end is cut off."""
    size = fft.next_fast_len(len(wave) + round(len(response) * max(speed, 1)), real=True)
    played = size if speed == 1 else fft.next_fast_len(round(size / speed))
    spectrum = fft.rfft(wave, size)[: played // 2 + 1]
    return fft.irfft(spectrum * fft.rfft(response, played)[: len(spectrum)], played)[: len(wave) * played // size]


def _gain(db: float) -> np.float32:
    return np.float32(10 ** (db / 20))

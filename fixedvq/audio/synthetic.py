"""Seeded synthetic voices, for the demo and where no speech is given. Their error rates say nothing of speech."""

import io
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import numpy as np
import soundfile
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from fixedvq.audio.reading import Pcm, as_pcm
from fixedvq.files.outputs import write_folder
from fixedvq.files.text import csv_text

Floats = NDArray[np.float64]

HOP_SECONDS = 0.016
PEAK = 0.3
ROOM_NOISE = 3e-4  # 60 dB below the peak

# Each sound's four resonances in Hz, its share of voicing, and its loudness.
SOUNDS = np.array(
    [
        [290, 2250, 2950, 3600, 1.0, 0.8],  # vowels, from front to back
        [420, 1950, 2600, 3500, 1.0, 0.9],
        [620, 1750, 2450, 3450, 1.0, 1.0],
        [750, 1150, 2500, 3400, 1.0, 1.0],
        [510, 1450, 2400, 3350, 1.0, 0.9],
        [520, 880, 2450, 3300, 1.0, 1.0],
        [320, 850, 2250, 3250, 1.0, 0.8],
        [260, 1100, 2200, 3200, 1.0, 0.35],  # a nasal and a liquid
        [360, 1250, 1700, 3200, 1.0, 0.5],
        [2400, 3200, 4400, 5600, 0.0, 0.2],  # fricatives
        [3600, 4800, 5900, 6900, 0.0, 0.15],
        [300, 1700, 3700, 5200, 0.5, 0.25],
    ]
)
VOWELS = 7
BANDWIDTHS = np.array([90.0, 120.0, 170.0, 240.0])


@dataclass(frozen=True, eq=False)
class _Voice:
    pitch: float  # Hz
    resonances: Floats  # sounds × 4, Hz
    strengths: Floats  # of the four resonances
    tilt: float  # how fast the spectrum falls with frequency
    breath: float  # the share of noise in voiced sounds


def voice(speaker: int, take: int, seconds: float, rate: int) -> Pcm:
    """Return syllables and pauses from a source-filter model. Words and voice vary from take to take."""
    count, hop = round(seconds * rate), round(HOP_SECONDS * rate)
    frames = count // hop + 3
    random = np.random.default_rng([1, speaker, take])
    talker = _voice_on_the_day(speaker, random)
    sounds, heard = _syllables(frames, random)
    voicing, loudness = _glide(SOUNDS[sounds, 4]), _glide(SOUNDS[sounds, 5] * heard)

    melody = np.interp(np.arange(frames) / 16, np.arange(frames // 16 + 2), random.normal(0, 0.1, frames // 16 + 2))
    cycles = np.cumsum(np.repeat(talker.pitch * np.exp(melody), hop)) / rate
    pulses = np.diff(np.floor(cycles), prepend=0) * np.sqrt(rate / talker.pitch)
    voiced = np.repeat(voicing * (1 - talker.breath), hop)
    source = voiced * pulses + (1 - voiced) * random.standard_normal(frames * hop)

    gains = _vocal_tract(talker, sounds, np.fft.rfftfreq(2 * hop, 1 / rate)) * loudness[:, None]
    speech = _filter(source, gains, hop)[:count]
    speech *= PEAK / np.abs(speech).max(initial=1e-9)
    return as_pcm(speech + ROOM_NOISE * random.standard_normal(count))


def write_corpus(
    folder: str | PathLike[str],
    rate: int,
    *,
    speakers: int = 12,
    background_speakers: int = 16,
    tests: int = 6,
    enroll_seconds: float = 12.0,
    test_seconds: float = 2.0,
    background_seconds: float = 4.0,
) -> Path:
    """Write WAV files of synthetic voices, with `tests` test clips a speaker, and return their manifest's path."""
    takes = [("background", speakers + index, 0, background_seconds) for index in range(background_speakers)]
    takes += [("enroll", speaker, 0, enroll_seconds) for speaker in range(speakers)]
    takes += [("test", speaker, 1 + test, test_seconds) for speaker in range(speakers) for test in range(tests)]
    rows = [("role", "speaker", "path")]
    files: dict[str, bytes | str] = {}
    for role, speaker, take, seconds in takes:
        name = f"synthetic{speaker:02}"
        wav = io.BytesIO()
        soundfile.write(wav, voice(speaker, take, seconds, rate), rate, format="WAV")
        files[path := f"{name}/take{take}.wav"] = wav.getvalue()
        rows.append((role, name, path))
    write_folder(folder, "voices", files | {"manifest.csv": csv_text(rows)})
    return Path(folder, "manifest.csv")


def _voice_on_the_day(speaker: int, day: np.random.Generator) -> _Voice:
    """Draw a speaker's lasting traits, and let each drift a little as it does between recordings."""
    lasting = np.random.default_rng([0, speaker])

    def trait(spread: float, drift: float, shape: tuple[int, ...] = ()) -> Floats:
        return np.exp(lasting.normal(0, spread, shape) + day.normal(0, drift, shape))

    return _Voice(
        pitch=float(150 * trait(0.25, 0.03)),
        resonances=SOUNDS[:, :4] * trait(0.06, 0.006) * trait(0.045, 0.01, (len(SOUNDS), 4)),
        strengths=trait(0.25, 0.08, (4,)),
        tilt=float(0.6 * trait(0.2, 0.05)),
        breath=float(0.12 * trait(0.3, 0.15)),
    )


def _syllables(frames: int, random: np.random.Generator) -> tuple[NDArray[np.intp], Floats]:
    """Return each frame's sound and stress: a consonant then a vowel, over and over, with a stress of 0 in pauses."""
    count = frames // 8 + 1
    sounds = np.column_stack([random.integers(VOWELS, len(SOUNDS), count), random.integers(0, VOWELS, count)])
    lengths = np.column_stack([random.integers(3, 6, count), random.integers(5, 12, count)])
    stress = random.uniform(0.5, 1, count) * (np.arange(count) % random.integers(5, 9) != 3)
    stresses = np.repeat(stress, lengths.sum(axis=1))
    stresses[:4] = 0  # a recording starts on the room's noise
    return np.repeat(sounds.ravel(), lengths.ravel())[:frames], stresses[:frames]


def _glide(track: Floats) -> Floats:
    """Smooth steps along the first axis, as a mouth moves."""
    padded = np.concatenate([track[:1], track, track[-1:]])
    return (padded[:-2] + 2 * track + padded[2:]) / 4


def _vocal_tract(talker: _Voice, sounds: NDArray[np.intp], hertz: np.ndarray) -> Floats:
    """Return frames × bins gains: four resonances over a floor, on the voice's spectral slope."""
    centres = _glide(talker.resonances[sounds])
    gains = np.full((len(sounds), len(hertz)), 0.01)
    for centre, bandwidth, strength in zip(centres.T, BANDWIDTHS, talker.strengths, strict=True):
        gains += strength / (1 + ((hertz - centre[:, None]) / bandwidth) ** 2)
    return gains / (1 + hertz / 500) ** talker.tilt


def _filter(source: Floats, gains: Floats, hop: int) -> Floats:
    """Shape each half-overlapped frame's spectrum by its gains, and add the frames up again."""
    window = np.sin(np.pi * (np.arange(2 * hop) + 0.5) / (2 * hop))
    frames = sliding_window_view(source, 2 * hop)[::hop] * window
    shaped = np.fft.irfft(np.fft.rfft(frames) * gains[:-1]) * window
    return (shaped[1:, :hop] + shaped[:-1, hop:]).ravel()

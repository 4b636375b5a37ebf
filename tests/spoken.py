"""Takes of a synthetic word, with quiet around it."""

import numpy as np
import soxr

from fixedvq.audio.synthetic import voice

RATE = 16000


def take(speaker, word, number, speed=1.0):
    """A speaker's takes of a word differ a little in speed and level. A large `speed` makes another voice say it."""
    rng = np.random.default_rng([speaker, word, number])
    wave = voice(speaker, word, 0.6, RATE) * np.hanning(round(0.6 * RATE)) ** 0.3 * rng.uniform(0.5, 1)
    wave = np.pad(soxr.resample(wave, RATE * speed * rng.uniform(0.98, 1.02), RATE), RATE // 4)
    return np.rint(wave + rng.normal(0, 8, len(wave))).astype(np.int16)


def takes(speaker, word, count=5):
    return [take(speaker, word, number) for number in range(count)]

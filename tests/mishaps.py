"""What microphones do to speech, for the decision's tests."""

import numpy as np
from scipy.signal import butter, sosfilt

import fixedvq

RATE = 16000


def band(low_hz, high_hz):
    return lambda pcm: clipped(sosfilt(butter(4, [low_hz, high_hz], "band", fs=RATE, output="sos"), pcm))


def clipped(wave, limit=32767):
    return np.round(wave).clip(-limit, limit).astype(np.int16)


def hiss(pcm, seconds, db):
    return np.random.default_rng(0).normal(0, pcm.std() * 10 ** (db / 20), seconds * RATE)


def with_thump(pcm):
    time = np.arange(RATE // 10) / RATE
    return pcm + np.pad(30000 * np.sin(2 * np.pi * 70 * time) * np.exp(-30 * time), (RATE, len(pcm) - RATE - len(time)))


MISHAPS = {
    "offset": lambda x: x + 3000.0,
    "30 dB quieter": lambda x: x * 10**-1.5,
    "level falls 20 dB": lambda x: x * np.where(np.arange(len(x)) < RATE, 1, 0.1),
    "level rises 20 dB": lambda x: x * np.where(np.arange(len(x)) < RATE, 0.1, 1),
    "clipping at half the peak": lambda x: clipped(x, np.abs(x).max() // 2),
    "click": lambda x: x + 30000.0 * (np.arange(len(x)) == RATE),
    "thump": with_thump,
    "long pause": lambda x: np.concatenate([x[:RATE], hiss(x, 6, -50), x[RATE:]]),
    "trailing noise": lambda x: np.concatenate([x, hiss(x, 30, -30)]),
    "leading digital silence": lambda x: np.pad(x, (5 * RATE, 0)),
}


def moved_by(mishap, owners, tests):
    """How far a mishap moves the owners' scores, as a share of the gap to the next person's."""
    moves = []
    for owner, own, other in zip(owners, tests, tests[1:], strict=False):
        clean, changed, impostor = (fixedvq.verify(owner, x) for x in (own, clipped(MISHAPS[mishap](own)), other))
        assert not clean or changed.confidence is not None, mishap
        moves.append(abs(changed.score - clean.score) / (clean.score - impostor.score))
    return np.mean(moves)


def looped(pcm, seconds, gap):
    """The loudest moment of a recording, again and again."""
    piece = pcm[np.argmax(pcm[: -2 * RATE]) :][: round(seconds * RATE)]
    return np.resize(np.pad(piece, (0, round(gap * RATE))), 12 * RATE)

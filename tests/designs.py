"""Seeded random valid designs, and audio that strains them."""

import numpy as np

from fixedvq import InputError, load_design
from fixedvq.audio.reading import FULL_SCALE, as_pcm
from fixedvq.audio.synthetic import voice

CHOICES = {
    "frontend.sample_rate": [8000, 11025, 16000],
    "frontend.window_ms": [4, 8, 13.3, 16, 20, 25, 32, 60],
    "frontend.hop_ms": [7.3, 10, 16, 20, 33],
    "frontend.fft_size": [None, None, 512, 1024],
    "frontend.preemphasis": [0, 0.5, 0.97, 1],
    "frontend.filters": [4, 12, 24, 40],
    "frontend.low_hz": [0, 20, 300],
    "frontend.high_hz": [None, 3400, 4000],
    "frontend.window_bits": range(2, 15),
    "frontend.fft_bits": range(12, 23),
    "frontend.twiddle_bits": range(3, 15),
    "frontend.spectrum_bits": range(8, 17),
    "frontend.mel_bits": [None, 3, 8, 12],
    "frontend.log_table_bits": range(1, 9),
    "frontend.log_bits": range(6, 17),
    "frontend.rounding": ["floor", "nearest"],
    "frontend.fft_rounding": ["floor", "nearest"],
    "silence.margin_db": [-1, 2, 6],
    "features.cepstra": [1, 3, 11, 20, 32],
    "features.pca": [0, 0, 1, 9],
    "features.dct_bits": range(3, 16),
    "features.deltas": [False, True],
    "features.mean_share": [0, 0.5, 1],
    "features.mean_frames": [8, 512],
    "features.bits": range(2, 9),
    "features.rounding": ["floor", "nearest"],
    "features.overflow": ["saturate", "wrap"],
    "background.components": [1, 3, 8, 18, 33],
    "training.trainer": ["kmeans", "lbg", "em", "onepass", "map", "map", "segmental"],
    "training.components": [1, 4, 6, 16],
    "training.states": [1, 2, 3],
    "training.iterations": [1, 5],
    "training.em_iterations": [1, 3],
    "training.lbg_passes": [1, 3],
    "training.variance_floor": [0.001, 0.04, 1],
    "training.mean_relevance": [1, 256],
    "training.variance_relevance": [1, 4096],
    "training.seed": [0, 2**31 - 1],
    "model.mean_bits": range(3, 13),
    "model.precision_bits": range(5, 9),
    "scoring.method": ["logsumexp", "best", "codebook"],
    "scoring.best": [1, 2, 4],
    "scoring.exp_table_bits": range(3, 9),
    "scoring.lowest_ratio": [-127, -2],
    "scoring.highest_ratio": [127, 0.25],
    "scoring.frame_step": [1, 3],
    "decision.window_s": [1.2, 4, 30],
    "firmware.unroll": [False, True],
}


def random_design(seed, start="paper", choices=CHOICES):
    """Each field in turn takes a random value, if the design stays valid with it."""
    random, design = np.random.default_rng(seed), load_design(start)
    for key in random.permutation([*choices, *choices]):
        try:
            design = design.with_settings({key: choices[key][random.integers(len(choices[key]))]})
        except InputError:
            continue
    return design


def either_fft(seed):
    """A random design, which has the packed FFT for every third seed."""
    return random_design(seed).with_settings({"frontend.fft": "wide" if seed % 3 else "packed"})


OTHER_CHOICES = {
    "frontend.window_ms": [4, 13.3, 25.06, 32, 60, 128],
    "frontend.fft_size": [None, 2048, 400, 768, 1920],
    "frontend.emphasis_in_frame": [False, True],
    "frontend.remove_dc": [False, True],
    "frontend.window_shape": ["hamming", "hann", "povey", "blackman", "rectangular", "rectangular"],
    "frontend.periodic": [False, True],
    "frontend.taper_ms": [None, None, 3, 21],
    "frontend.mel_scale": ["htk", "kaldi", "slaney"],
    "frontend.filters": [5, 23, 40, 80, 128],
    "frontend.high_hz": [None, 4000, 8000],
}
OUTPUT_CHOICES = {
    "output.c0": [False, True],
    "output.lifter": [0, 1, 22, 100],
    "output.lifter_from": [0, 1],
    "output.decibels": [False, True],
    "output.unit_samples": [False, True],
    "output.equal_area": [False, True],
    "output.floor": [None, 1e-20, 1e-10, 1e6],
}


def other_front_end(seed, choices=OTHER_CHOICES):
    """A random design with the options of other libraries, and each form of the FFT in turn."""
    form = ("long", "wide", "long", "packed")[seed % 4]
    return random_design(seed, random_design(seed).with_settings({"frontend.fft": form}), choices)


def extreme_signals(rate, seconds):
    """Return, by name, signals that are not speech and that push the arithmetic to its ends."""
    index = np.arange(round(seconds * rate))
    low, high = -FULL_SCALE, FULL_SCALE - 1
    random = np.random.default_rng(0)
    signals = {
        "digital_silence": np.zeros_like(index),
        "lsb_noise": random.integers(-3, 3, len(index), endpoint=True),
        "full_scale_dc": np.full_like(index, high),
        "constant_minimum": np.full_like(index, low),
        "full_scale_square": np.where(index * 500 // rate % 2, low, high),  # 250 Hz
        "full_scale_nyquist": np.where(index % 2, low, high),
        "full_scale_noise": random.integers(low, high, len(index), endpoint=True),
        "click": np.where(index == len(index) // 2, high, 0),
    }
    return {name: as_pcm(samples) for name, samples in signals.items()}


def straining_audio(rate, seed=0):
    """A voice, the extreme signals, then the loudest noise, clicks and tones, with no gaps between them."""
    random, index = np.random.default_rng(seed), np.arange(rate // 8)
    ends = np.array([-32768, 32767])
    tones = [ends[(np.sin(index * random.uniform(0, np.pi)) > 0) * 1] for _ in range(4)]
    clicks = [ends[(random.random(len(index)) < share) * 1] for share in (0.003, 0.5, 0.997)]
    parts = [voice(1, seed, 2.5, rate), *extreme_signals(rate, 0.125).values(), *tones, *clicks, ends[index // 2 % 2]]
    return np.concatenate([*parts, voice(1, seed + 1, 0.5, rate)]).astype(np.int16)

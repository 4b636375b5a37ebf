"""The packed FFT against NumPy's, and the design field that chooses it."""

import numpy as np
import pytest
from designs import random_design, straining_audio

import fixedvq
from firmware_model.vectors import frames_of, spectrum_stages
from fixedvq.audio.reading import read_audio
from fixedvq.kernels.frontend.mel import MelPlan

PACKED = {"frontend.fft": "packed"}


def tones(rate):
    """A tone puts all of a frame's energy in one bin, and one of these levels comes close to filling its word."""
    index = np.arange(rate // 16)
    return np.concatenate([level * np.cos(index * np.pi / 2) for level in np.geomspace(16000, 32767, 16)])


@pytest.mark.parametrize("seed", range(8))
def test_each_bin_is_near_numpys_on_the_loudest_audio(seed):
    design = random_design(seed).with_settings(PACKED).with_settings({"frontend.window_bits": 14})
    front = design.frontend
    pcm = np.concatenate([straining_audio(front.sample_rate)[2 * front.sample_rate :], tones(front.sample_rate)])
    frames = frames_of(design, pcm.astype(np.int16)).astype(float)
    emphasised = frames[:, 1:] - round(32 * front.preemphasis) / 32 * frames[:, :-1]
    windowed = (emphasised - emphasised.mean(axis=1, keepdims=True)) * np.hamming(front.window)
    stages = {each.name: each.values for each in spectrum_stages(design, frames.astype(np.int16))}
    first, count = int(front.edges[0]) + 1, len(MelPlan.of(design).band_words)
    exact = np.abs(np.fft.rfft(windowed, front.points))[:, first:][:, :count] * 2 ** (stages["exponent"][:, None] / 2)
    assert stages["power"].sum(axis=1, dtype=np.int64).max() < 2**30
    assert np.abs(np.sqrt(stages["power"]) - exact).max() < 40 + 2**16 / 2**front.twiddle_bits


@pytest.mark.parametrize("gain_db", [0, -30])
def test_cepstra_keep_35_db(speech, gain_db):
    files = [min(folder.iterdir()) for folder in sorted((speech / "speakers").iterdir())[:8]]
    pcm = np.concatenate([read_audio(path, 16000, start=30, end=31) for path in files])
    design = fixedvq.load_design("paper", PACKED)
    levels = frames_of(design, pcm).std(axis=1)
    quieter, loud = np.round(pcm * 10 ** (gain_db / 20)).astype(np.int16), levels > levels.max() / 10**1.5
    exact, found = (fixedvq.features(quieter, design=design, reference=each).values[loud] for each in (True, False))
    assert 10 * np.log10(np.square(exact).sum() / np.square(found - exact).sum()) > 35


def test_the_default_form_leaves_fingerprints_alone():
    assert fixedvq.load_design("paper", {"frontend.fft": "wide"}).fingerprint() == "e3b0c44298fc1c14"  # as in 0.1.0
    assert fixedvq.load_design("paper", PACKED).fingerprint() != "e3b0c44298fc1c14"


def test_the_wide_forms_word_lengths_do_not_bind_it():
    longest = {"frontend.window_bits": 14, "frontend.twiddle_bits": 14, "frontend.mel_bits": 12}
    assert fixedvq.load_design("paper", PACKED | longest).frontend.packed
    with pytest.raises(fixedvq.InputError, match="window product"):
        fixedvq.load_design("paper", longest)

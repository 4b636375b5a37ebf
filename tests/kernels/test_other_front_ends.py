"""Designs like librosa's and Kaldi's, against those libraries themselves."""

import numpy as np
import pytest
import soxr
from designs import OTHER_CHOICES, OUTPUT_CHOICES, extreme_signals, other_front_end, straining_audio
from oracles import ORACLES, agreement_db

import fixedvq
from fixedvq.audio.reading import read_audio
from fixedvq.audio.synthetic import voice

KEYWORDS = {"sr": 16000, "n_fft": 512, "hop_length": 160, "n_mels": 40, "n_mfcc": 13}
USUAL = [
    ("librosa", KEYWORDS, 40),
    ("librosa", KEYWORDS | {"win_length": 400}, 40),
    ("librosa", KEYWORDS | {"n_fft": 400}, 40),
    ("librosa", {"sr": 22050}, 35),
    ("kaldi", {}, 40),
    ("kaldi", {"frame_length": 32, "num_mel_bins": 40, "num_ceps": 40}, 40),
]
UNUSUAL = [
    ("librosa", KEYWORDS | {"win_length": 401, "window": "hamming", "htk": True, "mel_norm": None, "lifter": 22}),
    ("librosa", KEYWORDS | {"window": "boxcar", "fmin": 1100, "fmax": 7000, "n_mels": 13, "amin": 1e-5}),
    ("librosa", KEYWORDS | {"n_fft": 480, "hop_length": None}),
    ("kaldi", {"sample_frequency": 8000, "round_to_power_of_two": False}),
    ("kaldi", {"sample_frequency": 11025, "window_type": "hamming", "high_freq": -400, "cepstral_lifter": 0}),
    ("kaldi", {"window_type": "rectangular", "remove_dc_offset": False, "preemphasis_coefficient": 0.5}),
    ("kaldi", {"window_type": "blackman", "frame_shift": 12.53, "low_freq": 0, "high_freq": 3800}),
]


@pytest.mark.parametrize(("library", "arguments", "least_db"), USUAL)
def test_cepstra_agree_with_the_library_on_each_speaker(speech, library, arguments, least_db):
    design = fixedvq.design_like(library, **arguments)
    for folder in sorted((speech / "speakers").iterdir())[:6]:
        pcm = soxr.resample(read_audio(min(folder.iterdir()), 16000, end=3), 16000, design.frontend.sample_rate)
        found, exact = fixedvq.features(pcm, design=design).values, ORACLES[library](pcm, **arguments)
        assert agreement_db(found[:, 1:], exact[:, 1:]) > least_db
        assert agreement_db(found[:, 0], exact[:, 0]) > 60


@pytest.mark.parametrize(("library", "arguments"), [*(each[:2] for each in USUAL), *UNUSUAL])
@pytest.mark.parametrize("log_mel", [False, True])
def test_each_argument_means_what_it_does_in_the_library(library, arguments, log_mel):
    design = fixedvq.design_like(library, **arguments)
    talk = voice(1, 0, 0.6, design.frontend.sample_rate) + 300  # with a microphone's offset
    pcm = np.concatenate([talk, np.zeros(2 * design.frontend.window, np.int16)])
    exact = ORACLES[library](pcm, log_mel=log_mel, **arguments)
    for reference, least_db in ((True, 80), (False, 45)):
        found = fixedvq.features(pcm, design=design, log_mel=log_mel, reference=reference)
        assert agreement_db(found.values, exact) > least_db
    assert np.array_equal(found.fxp().astype(float), found.values)


@pytest.mark.parametrize("form", ["wide", "packed"])
@pytest.mark.parametrize("in_frame", [False, True])
def test_the_cheaper_ffts_take_the_same_options(form, in_frame):
    settings = {"fft": form, "emphasis_in_frame": in_frame, "remove_dc": in_frame, "window_shape": "rectangular"}
    settings |= {"preemphasis": 0.875, "mel_scale": "kaldi", "filters": 23, "low_hz": 0, "hop_ms": 20}
    design = fixedvq.load_design("paper", {f"frontend.{name}": value for name, value in settings.items()})
    pcm = voice(1, 0, 0.6, 16000) + 300
    exact, found = (fixedvq.features(pcm, design=design, reference=each).values for each in (True, False))
    assert agreement_db(found, exact) > 35


@pytest.mark.parametrize("seed", [0, 2, 4])
def test_the_long_fft_follows_float_on_the_loudest_audio(seed):
    exact_words = {"frontend.log_bits": 16, "frontend.log_table_bits": 8, "frontend.preemphasis": 0.5}
    design = other_front_end(seed, OTHER_CHOICES | OUTPUT_CHOICES).with_settings(exact_words)
    pcm = straining_audio(rate := design.frontend.sample_rate)[2 * rate :]
    exact, found = (fixedvq.features(pcm, design=design, log_mel=True, reference=each).values for each in (True, False))
    decibel = 1 if design.output.decibels else np.log(10) / 10
    heard = exact > np.maximum(exact.max(axis=1, keepdims=True) - 30 * decibel, exact.max() - 70 * decibel)
    assert np.abs(found - exact)[heard].max() < 0.5 * decibel


@pytest.mark.parametrize("library", ORACLES)
def test_no_signal_saturates_the_cepstra(library):
    design = fixedvq.design_like(library)
    for pcm in extreme_signals(design.frontend.sample_rate, 0.2).values():
        found = fixedvq.features(pcm, design=design)
        assert np.abs(found.format.quantise(found.values)).max() < found.format.highest


@pytest.mark.parametrize(
    ("library", "arguments", "message"),
    [
        ("librosa", {"center": True}, "center=True: .*cannot stream"),
        ("librosa", {"top_db": 80}, "top_db=80: .*cannot stream"),
        ("librosa", {"ref": np.max}, "ref=.*cannot stream"),
        ("librosa", {"power": 1}, "power=1"),
        ("librosa", {"norm": None}, "norm=None: .*mel_norm"),
        ("librosa", {"n_fft": 4096}, "n_fft=4096"),
        ("librosa", {"n_fft": 1000}, "n_fft sets frontend.fft_size"),
        ("librosa", {"window": np.ones(3)}, "window="),
        ("librosa", {"n_mels": 129}, "n_mels sets frontend.filters"),
        ("librosa", {"n_mel": 40}, "did you mean n_mels"),
        ("librosa", {"sr": 0}, "sr=0"),
        ("kaldi", {"dither": 1.0}, "dither=1.0"),
        ("kaldi", {"use_energy": True}, "use_energy=True"),
        ("kaldi", {"snip_edges": False}, "snip_edges=False: .*cannot stream"),
        ("kaldi", {"round_to_power_of_two": False, "frame_length": 25.2}, "fft_size = 403"),
        ("kaldi", {"num_ceps": 24}, "num_ceps sets features.cepstra"),
        ("htk", {}, "librosa or kaldi"),
    ],
)
def test_what_cannot_be_matched_is_refused_by_name(library, arguments, message):
    with pytest.raises(fixedvq.InputError, match=message):
        fixedvq.design_like(library, **arguments)


def test_arguments_that_change_nothing_are_taken():
    spelt_out = fixedvq.design_like("librosa", center=False, top_db=None, power=2, sr=np.int64(22050), norm="ortho")
    assert spelt_out == fixedvq.design_like("librosa")
    assert fixedvq.design_like("kaldi", dither=0, use_energy=False, energy_floor=1) == fixedvq.design_like("kaldi")

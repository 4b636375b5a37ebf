"""What a design refuses, and that its integer front end is steady."""

import hashlib

import numpy as np
import pytest
from designs import extreme_signals, random_design, straining_audio
from hypothesis import given
from hypothesis import strategies as st

from fixedvq import InputError, load_design
from fixedvq.frontend import Transform, analyse
from fixedvq.reference import frontend as reference


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        ({"frontend.twidle_bits": 9}, "frontend.twiddle_bits"),
        ({"frontend.twiddle_bits": 13}, "'twiddle product' can overflow"),
        ({"frontend.window_bits": 13}, "'window product' can overflow"),
        ({"frontend.mel_bits": 12}, "'mel sum' can overflow"),
        ({"features.dct_bits": 15}, "'DCT sum' can overflow"),
        ({"frontend.window_ms": 64}, "'frame sum' can overflow"),
        ({"frontend.fft_size": 256}, "longer than the FFT"),
        ({"frontend.window_ms": 4, "frontend.filters": 40}, "holds no FFT bin"),
        ({"training.trainer": "lbg", "training.components": 24}, "training.components"),
        ({"frontend.high_hz": 9000}, "frontend.high_hz"),
        ({"features.bits": 9}, "features.bits"),
    ],
)
def test_a_bad_design_is_refused_by_name(settings, named):
    with pytest.raises(InputError, match=named):
        load_design("paper", settings)


@pytest.mark.parametrize("bits", range(3, 13))
def test_shorter_twiddles_need_no_other_change(bits):
    assert load_design("paper", {"frontend.twiddle_bits": bits}).frontend.twiddle_bits == bits


@given(st.integers(0, 10**6))
def test_a_design_survives_toml(tmp_path_factory, seed):
    path, design = tmp_path_factory.mktemp("design") / "design.toml", random_design(seed)
    path.write_text(design.to_toml())
    assert load_design(path) == design


@given(st.integers(0, 10**6), st.lists(st.integers(0, 20000), max_size=12))
def test_any_split_of_a_stream_gives_the_same_bits(seed, cuts):
    design, audio = random_design(seed), straining_audio(8000)[:20000]
    whole, parts = analyse(design, [audio]), analyse(design, np.split(audio, sorted(cuts)))
    assert np.array_equal(whole.logs, parts.logs)
    assert np.array_equal(whole.speech, parts.speech)


@pytest.mark.parametrize(("samples", "frames"), [(0, 0), (319, 0), (320, 1), (321, 1), (479, 1), (480, 2)])
def test_only_whole_windows_make_frames(samples, frames):
    audio = [np.ones(samples, np.int16)]
    assert len(analyse(load_design(), audio).logs) == len(reference.analyse(load_design(), audio).logs) == frames


@pytest.mark.parametrize("name", extreme_signals(16000, 0.1))
def test_extreme_signals_give_features_near_the_floats(name):
    design, audio = load_design(), [extreme_signals(16000, 1)[name]]
    fixed = Transform.plain(design).cepstra(analyse(design, audio)) / 256
    exact = reference.cepstra(design, reference.analyse(design, audio))
    assert np.sqrt(np.mean((fixed - exact) ** 2)) < 0.25


@pytest.mark.parametrize(
    ("name", "settings", "digest"),
    [
        ("paper", {}, "211025a3ab78b542"),
        ("lean", {"frontend.hop_ms": 33, "silence.floor_db": None, "silence.skip_fft": False}, "6dbb1534aa139f2d"),
        ("lean", {"silence.skip_fft": False}, "2f275bcc92e11ccf"),  # 0.2.0's, and the row above is 0.1.0's
        ("lean", {"silence.skip_fft": True, "silence.margin_db": 4}, "3c9ef3aa9adab189"),
    ],
)
def test_the_front_end_gives_its_frozen_bits(name, settings, digest):
    """Stored models rest on these bits. If they must change, so must the fingerprint of a background."""
    index, design = np.arange(16000), load_design(name, settings)
    audio = (index**3 // 977 % 20011 - 10005) >> (index // 1500)
    cepstra = Transform.plain(design).cepstra(analyse(design, [audio.astype(np.int16)]))
    assert hashlib.sha256(cepstra.astype("<i2").tobytes()).hexdigest()[:16] == digest

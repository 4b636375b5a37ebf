"""Integer cepstra against float, and the `features` command."""

import numpy as np
import pytest
import soundfile
from fxpmath import Fxp

from fixedvq import InputError, InputWarning, features, load_design
from fixedvq.audio.reading import read_audio
from fixedvq.audio.synthetic import voice

PCM = voice(1, 0, 1.0, 16000)


@pytest.fixture
def wav(tmp_path):
    soundfile.write(path := tmp_path / "voice.wav", PCM, 16000)
    return path


def decibels_from_float(pcm, rate, gain_db):
    design = load_design("paper", {"frontend.sample_rate": rate})
    pcm = np.rint(pcm * 10 ** (gain_db / 20)).astype(np.int16)
    fixed, exact = (features(pcm, design=design, reference=each).values for each in (False, True))
    return 10 * np.log10(np.square(exact).sum() / np.square(fixed - exact).sum())


@pytest.mark.parametrize("gain_db", [0, -30])
@pytest.mark.parametrize("rate", [16000, 8000])
def test_cepstra_of_synthetic_voices_are_within_45_db_of_float(rate, gain_db):
    pcm = np.concatenate([voice(speaker, 0, 2, rate) for speaker in range(6)])
    assert decibels_from_float(pcm, rate, gain_db) >= 45


def test_cepstra_of_real_speech_are_within_45_db_of_float(speech):
    for rate, pattern in [(16000, "background/*.flac"), (8000, "digits/*/*.wav")]:
        pcm = np.concatenate([read_audio(path, rate) for path in sorted(speech.glob(pattern))[::8]])
        assert min(decibels_from_float(pcm, rate, gain_db) for gain_db in (0, -30)) >= 45


def test_paths_arrays_and_fxp_give_the_same_cepstra(wav):
    expected = features(wav)
    for audio in (str(wav), PCM, PCM / 32768, Fxp(PCM, True, 16, 15, raw=True), Fxp(PCM, True, 16, 0)):
        assert np.array_equal(features(audio).values, expected.values)
    words = expected.fxp()
    assert words.dtype == "fxp-s16/8"
    assert np.array_equal(words.val, expected.values * 256)


def test_cepstra_come_before_all_that_is_learnt():
    design = load_design("accurate", {"features.pca": 5, "silence.floor_db": None})
    assert np.array_equal(features(PCM, design=design).values, features(PCM).values)


@pytest.mark.parametrize("reference", [False, True])
def test_only_whole_windows_make_frames(reference):
    with pytest.warns(InputWarning, match="shorter than one window"):
        assert features(PCM[:319], reference=reference).values.shape == (0, 20)
    assert [len(features(PCM[:length], reference=reference).values) for length in (320, 479, 480)] == [1, 1, 2]


def test_a_stereo_array_is_refused():
    with pytest.raises(InputError, match="mono"):
        features(np.zeros((1000, 2), np.int16))


def test_the_command_writes_exactly_the_file_named(run, wav, tmp_path):
    (raw := tmp_path / "board.pcm").write_bytes(PCM.astype("<i2").tobytes())
    assert run("features", raw, "--raw-rate", 16000, "--out", tmp_path / "fixed").returncode == 0
    assert run("features", wav, "--float", "--out", tmp_path / "float.bin").returncode == 0
    assert np.array_equal(np.load(tmp_path / "fixed"), features(PCM).values)
    assert np.array_equal(np.load(tmp_path / "float.bin"), features(PCM, reference=True).values)


def test_the_command_refuses_bad_audio_and_keeps_its_input(run, wav, tmp_path):
    (text := tmp_path / "text.wav").write_text("not audio")
    soundfile.write(narrow := tmp_path / "narrow.wav", PCM, 8000)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    for audio, out in ((text, "f.npy"), (narrow, "f.npy"), (tmp_path / "absent.wav", "f.npy"), (wav, wav.name)):
        result = run("features", audio, "--out", tmp_path / out)
        assert (result.returncode, result.stderr.count("\n")) == (2, 1)
        assert audio.name in result.stderr
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before

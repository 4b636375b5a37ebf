"""Corpora whose speakers are not different people."""

import numpy as np
import pytest
import soundfile

import fixedvq
from fixedvq import InputError, InputWarning
from fixedvq.audio.synthetic import voice

RATE = 16000


def corpus(folder, recordings):
    for number, pcm in enumerate(recordings):
        (folder / f"s{number}").mkdir()
        soundfile.write(folder / f"s{number}" / ("a.wav", "b.flac")[number % 2], pcm, RATE)
    return folder


@pytest.mark.parametrize("design", ["lean", "phrase"])
def test_one_recording_in_twelve_folders_is_refused(design, tmp_path):
    with pytest.raises(InputError, match=r"'s\d+' and 's\d+' have the same audio, so only 1 differ"):
        fixedvq.train(corpus(tmp_path, [voice(0, 0, 20, RATE)] * 12), tmp_path / "out.fvq", design, effort=0.01)
    assert not (tmp_path / "out.fvq").exists()


def test_one_voice_under_twelve_names_is_refused(tmp_path):
    talk = voice(0, 0, 21, RATE)
    recordings = [(talk[997 * n :] * (1 - n / 20)).astype(np.int16) for n in range(12)]
    with pytest.raises(InputError, match="cannot be told apart"):
        fixedvq.train(corpus(tmp_path, recordings), design="lean", effort=0.01)


def test_a_copy_among_enough_people_is_left_out(tmp_path):
    folder = corpus(tmp_path, [voice(n % 12, 0, 1, RATE) for n in range(13)])
    with pytest.warns(InputWarning, match="copies left out: 1"), pytest.raises(InputError, match="enough speech"):
        fixedvq.train(folder, design="lean")

"""Simulated groups who say one phrase, and training a pass-phrase design on them."""

import numpy as np
import pytest
import soundfile
from scipy.signal import welch
from spoken import RATE, take, takes

import fixedvq
from fixedvq import InputError, InputWarning, load_design
from fixedvq.audio.synthetic import voice
from fixedvq.audio.warps import Warp, Word
from fixedvq.background_training.simulation import Kind
from fixedvq.background_training.takes import CutTakes, RecordedTakes, crowd_of

PHRASE = load_design("phrase")
UNWARPED = Warp.draw(0, 0, np.random.default_rng(0))


def peak_hz(wave):
    return np.abs(np.fft.rfft(wave, RATE)).argmax()


def test_a_word_that_is_not_warped_keeps_its_spectrum():
    pcm = take(0, 0, 0)
    said, heard = (10 * np.log10(welch(each, nperseg=64)[1]) for each in (Word(pcm, RATE).said(UNWARPED, 1), pcm))
    assert (said - heard).std() < heard.std() / 4


@pytest.mark.parametrize(("slowness", "pitch"), [(2, 1), (1, 1.2), (1.5, 0.8)])
def test_pace_and_pitch_change_apart(slowness, pitch):
    hum = 5000 * np.sin(2 * np.pi * 200 * np.arange(RATE // 2) / RATE)
    warp = Warp(UNWARPED.duration, UNWARPED.pitch + np.log(pitch), UNWARPED.formants, UNWARPED.gains)
    said = Word(hum, RATE).said(warp, slowness)
    assert len(said) / len(hum) == pytest.approx(slowness, abs=0.1)
    assert peak_hz(said) == pytest.approx(200 * pitch, abs=3)


def test_recorded_takes_stay_whole_and_a_person_keeps_to_one_phrase():
    voices = [takes(speaker, 0, 7) + takes(speaker, 1, 7) for speaker in range(4)]
    crowd = crowd_of(PHRASE, voices, None)
    assert isinstance(crowd, RecordedTakes)
    words = {pcm.astype("f").tobytes(): n // 7 for own in voices for n, pcm in enumerate(own)}
    for talker in crowd.talkers(np.arange(4), np.random.default_rng(0)):
        assert [words[each.tobytes()] for each in talker] in ([0] * 7, [1] * 7)


def test_free_speech_gives_takes_with_quiet_around_them():
    crowd = crowd_of(PHRASE, [[voice(speaker, n, 3, RATE) for n in range(3)] for speaker in range(10)], None)
    assert isinstance(crowd, CutTakes)
    group = crowd.group(np.arange(10), np.random.default_rng(0))
    assert [len(each) for each in group.owners.values()] == [5] * 3
    assert len({person for person, kind, _ in group.attempts if kind is Kind.SPEECH}) == 9
    for pcm in group.owners[0]:
        assert max(pcm[: RATE // 12].std(), pcm[-RATE // 12 :].std()) < pcm.std() / 10


def test_training_on_recorded_takes(tmp_path):
    def write(speakers):
        for speaker in speakers:
            (tmp_path / f"s{speaker}").mkdir()
            for number, pcm in enumerate(takes(speaker, 0, 6)):
                soundfile.write(tmp_path / f"s{speaker}/{number}.wav", pcm, RATE)

    write(range(10, 14))
    with pytest.raises(InputError, match="at least 12 with three takes"):
        fixedvq.train(tmp_path, design="phrase")
    write(range(14, 24))
    with pytest.warns(InputWarning, match="only 14 speakers"):
        model = fixedvq.enroll(takes(0, 0), background=fixedvq.train(tmp_path, design="phrase", effort=0.2))
    assert fixedvq.verify(model, take(0, 0, 5))
    assert not any(fixedvq.verify(model, take(other, 0, 0)) for other in range(1, 7))

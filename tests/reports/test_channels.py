import numpy as np
import pytest
from _channels import NON_SPEECH, Channel, add_noise, microphone_response, non_speech, room_response
from scipy import signal

from fixedvq.errors import InputError

RATE = 16000


def decibels(power_ratio):
    return 10 * np.log10(power_ratio)


@pytest.mark.parametrize("rate", [8000, 16000, 44100])
def test_a_channel_is_seeded_and_keeps_length_and_level(rate):
    pcm = non_speech("pink", 1, rate)
    heard = Channel.random(1, rate).apply(pcm)
    assert heard.dtype == np.int16 and heard.shape == pcm.shape
    assert heard.std() == pytest.approx(pcm.std(), rel=0.02)
    assert np.array_equal(heard, Channel.random(1, rate).apply(pcm))
    assert not np.array_equal(heard, Channel.random(2, rate).apply(pcm))


def test_a_channel_adds_fresh_noise_at_its_snr():
    channel = Channel(np.ones(1), snr_db=30, seed=0)
    clips = [non_speech("white", 2, RATE, seed) for seed in (1, 2)]
    noises = [channel.apply(pcm).astype(float) - pcm for pcm in clips]
    assert decibels(clips[0].var() / noises[0].var()) == pytest.approx(30, abs=0.1)
    assert abs(np.corrcoef(noises)[0, 1]) < 0.2


def test_a_room_has_the_reverberation_asked_for():
    response = room_response(0.4, 6, RATE, np.random.default_rng(0))
    assert decibels(response[0] ** 2 / np.sum(response[1:] ** 2)) == pytest.approx(6)
    energy_left_db = decibels(np.cumsum(response[::-1] ** 2)[::-1])  # Schroeder's decay curve
    assert energy_left_db[800] - energy_left_db[800 + RATE // 5] == pytest.approx(30, abs=1.5)


def test_a_microphone_has_the_response_asked_for():
    response = microphone_response(np.array([0.0, 6.0, -6.0]), 100, RATE)
    _, gain = signal.freqz(response, worN=[100, np.sqrt(100 * 8000), 7990], fs=RATE)
    assert decibels(abs(gain) ** 2) == pytest.approx([-3, 6, -6], abs=0.3)


@pytest.mark.parametrize("snr_db", [20, 10, 0])
def test_noise_is_added_at_the_snr(snr_db):
    pcm = non_speech("tone", 1, RATE)
    noise = add_noise(pcm, snr_db, seed=3).astype(float) - pcm
    assert decibels(pcm.var() / noise.var()) == pytest.approx(snr_db, abs=0.05)


def test_full_scale_input_is_turned_down_not_wrapped():
    square = np.repeat(np.tile(np.array([32767, -32768], np.int16), 50), 80)
    assert np.array_equal(np.sign(add_noise(square, 20, seed=0)), np.sign(square))


@pytest.mark.parametrize("samples", [0, 1, 500])
def test_silence_stays_silent(samples):
    pcm = np.zeros(samples, np.int16)
    assert np.array_equal(Channel.random(0, RATE).apply(pcm), pcm)
    assert np.array_equal(add_noise(pcm, 10, seed=0), pcm)


@pytest.mark.parametrize(("name", "slope"), [("white", 0), ("pink", -1), ("brown", -2)])
def test_noise_has_its_colour(name, slope):
    hz, power = signal.welch(non_speech(name, 5, RATE).astype(float), RATE, nperseg=1024)
    assert np.polyfit(np.log(hz[8:-8]), np.log(power[8:-8]), 1)[0] == pytest.approx(slope, abs=0.05)


@pytest.mark.parametrize("name", [name for name in NON_SPEECH if name != "silence"])
def test_bursts_are_the_steady_sound_with_gaps(name):
    steady, bursts = non_speech(name, 3, RATE), non_speech(name, 3, RATE, bursts=True)
    sounding = bursts != 0
    assert 0.3 < sounding.mean() < 0.9
    assert np.array_equal(bursts[sounding], steady[sounding])


def test_an_unknown_sound_is_refused_with_the_choices():
    with pytest.raises(InputError, match="white, pink"):
        non_speech("purple", 1, RATE)

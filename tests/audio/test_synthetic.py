import numpy as np
import pytest
from designs import extreme_signals
from sklearn.mixture import GaussianMixture

from fixedvq.audio.synthetic import voice, write_corpus
from fixedvq.corpus import load_corpus, read_clips
from fixedvq.evaluation.metrics import eer


def test_a_voice_depends_on_its_speaker_and_take_alone():
    first = voice(3, 1, 1.0, 16000)
    assert np.array_equal(first, voice(3, 1, 1.0, 16000))
    assert not np.array_equal(first, voice(3, 2, 1.0, 16000))
    assert not np.array_equal(first, voice(4, 1, 1.0, 16000))


@pytest.mark.parametrize("rate", [8000, 11025, 16000, 48000])
@pytest.mark.parametrize("seconds", [0, 0.001, 0.5, 1.237])
def test_any_rate_and_length(rate, seconds):
    samples = voice(0, 0, seconds, rate)
    assert samples.dtype == np.int16
    assert samples.shape == (round(seconds * rate),)


def test_a_voice_has_headroom_and_pauses_that_are_not_digital_silence():
    samples = voice(1, 0, 5, 16000)
    levels = samples.reshape(-1, 320).std(axis=1)
    assert 8000 < np.abs(samples).max() < 12000
    assert levels.min() > 5
    assert 0.05 < np.mean(levels < 20) < 0.3


def test_a_stock_verifier_finds_the_corpus_easy_but_not_trivial(librosa, tmp_path):
    corpus = load_corpus(write_corpus(tmp_path / "voices", 16000))
    assert (len(corpus.speakers), len(corpus.tests), corpus.warnings) == (12, 72, ())
    filters = librosa.filters.mel(sr=16000, n_fft=512, n_mels=24)
    cosines = np.cos(np.pi / 24 * np.outer(np.arange(24) + 0.5, np.arange(1, 21)))

    def cepstra(samples):
        frames = np.lib.stride_tricks.sliding_window_view(samples, 320)[::160]
        frames = frames[frames.std(axis=1) > 40] * np.hamming(320)
        return np.log(np.abs(np.fft.rfft(frames, 512)) ** 2 @ filters.T) @ cosines

    def model(clips):
        frames = np.vstack([cepstra(samples) for _, samples in read_clips(clips, 16000)])
        return GaussianMixture(16, covariance_type="diag", random_state=0).fit(frames)

    background, models = model(corpus.background), [model(clips) for clips in corpus.enrolments]
    tests = [cepstra(samples) for _, samples in read_clips(corpus.tests, 16000)]
    scores = np.array([[model.score(test) - background.score(test) for test in tests] for model in models])
    assert 0.002 < eer(scores[corpus.trial_model, corpus.trial_test], corpus.trial_target) < 0.08


def test_extreme_signals_reach_the_ends_of_the_range():
    signals = extreme_signals(8000, 0.5)
    assert {(samples.dtype.name, samples.shape) for samples in signals.values()} == {("int16", (4000,))}
    assert set(signals["digital_silence"]) == {0}
    assert set(signals["lsb_noise"]) == set(range(-3, 4))
    assert set(signals["full_scale_dc"]) == {32767}
    assert set(signals["constant_minimum"]) == {-32768}
    assert set(signals["full_scale_square"]) == {-32768, 32767}

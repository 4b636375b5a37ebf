"""Viterbi against exhaustive search, and segmental K-means on known segments and on spoken digits."""

import shutil
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from fixedvq import InputError, SegmentalKMeans, TooLittleSpeech, enroll, load_design, train, verify
from fixedvq.model.scoring import align
from fixedvq.papers import digits
from fixedvq.reference.scoring import align as float_align

ARITHMETICS = pytest.mark.parametrize("arithmetic", ["integer", "float"])
MEANS = np.array([[-3.0, 0], [0, 3], [3, 0], [0, -3]])


def every_path(frames, states):
    for cuts in combinations(range(1, frames), states - 1):
        yield np.searchsorted(cuts, np.arange(frames), side="right")


@given(st.data(), st.integers(1, 5), st.integers(0, 6), st.sampled_from([1, 32767]))
def test_viterbi_agrees_with_exhaustive_search(data, states, spare, reach):
    ratios = data.draw(arrays(np.int16, (states + spare, states), elements=st.integers(-reach - 1, reach)))
    totals = {tuple(path): ratios[np.arange(len(path)), path].sum(dtype=int) for path in every_path(*ratios.shape)}
    for total, path in (align(ratios), float_align(ratios.astype(float))):
        assert total == max(totals.values()) == totals[tuple(path)]


def takes(seed, count=5):
    random = np.random.default_rng(seed)
    paths = [np.repeat(np.arange(4), random.integers(5, 20, 4)) for _ in range(count)]
    path = np.concatenate(paths)
    return MEANS[path] + 0.4 * random.normal(size=(len(path), 2)), [len(each) for each in paths], path


@ARITHMETICS
def test_it_finds_uneven_segments(arithmetic):
    rows, lengths, _ = takes(0)
    model = SegmentalKMeans(4, arithmetic=arithmetic).fit(rows, lengths=lengths)
    np.testing.assert_allclose(model.means_[:, 0], MEANS, atol=0.2)
    rows, lengths, path = takes(1)
    np.testing.assert_array_equal(model.predict(rows, lengths=lengths), path)
    assert model.score(rows, lengths=lengths) > model.score(rows[::-1], lengths=lengths[::-1]) + 10


@ARITHMETICS
def test_a_state_with_fewer_frames_than_gaussians_is_valid(arithmetic):
    model = SegmentalKMeans(4, n_components=16, arithmetic=arithmetic).fit(MEANS)
    assert model.predict(MEANS).tolist() == [0, 1, 2, 3]
    assert model.means_.shape == (4, 4, 2)
    assert np.isfinite(model.score_samples(MEANS)).all()


@ARITHMETICS
def test_a_phrase_shorter_than_the_hmm_is_refused(arithmetic):
    rows, model = takes(0)[0][:20], SegmentalKMeans(4, arithmetic=arithmetic)
    with pytest.raises(TooLittleSpeech, match="take 2 has 3 frames"):
        model.fit(rows, lengths=[17, 3])
    with pytest.raises(TooLittleSpeech, match="fewer than the 4 states"):
        model.fit(rows).predict(rows[:3])


@pytest.mark.parametrize("lengths", [[], [19], [25, -5], [10.0, 10.0], [[10, 10]], [[5], [5, 10]], "20", 20])
def test_lengths_must_describe_the_rows(lengths):
    with pytest.raises(InputError, match=r"lengths|take 2"):
        SegmentalKMeans(4).fit(takes(0)[0][:20], lengths=lengths)


def test_the_hmm_rejects_a_wrong_digit_better_than_a_gmm(speech):
    found = digits.try_phrases("digits", digits.list_takes(speech / "digits"), seeds=1)
    wrong_digit, *_, backwards = found.rows
    assert [found.targets, *(row.trials for row in found.rows)] == [480, 4320, 960, 8640, 480]
    assert wrong_digit.eers.first.value < 0.8 * wrong_digit.eers.second.value
    assert wrong_digit.eers.difference.high < 0
    assert wrong_digit.eers.first.value == pytest.approx(wrong_digit.float_hmm_eer, abs=0.003)
    assert backwards.eers.first.value < 0.2 < backwards.eers.second.value


@pytest.mark.filterwarnings("ignore::fixedvq.InputWarning")
def test_an_hmm_trained_on_free_speech_favours_the_owner_saying_the_phrase(speech, tmp_path):
    def said(speaker, digit, numbers):
        return [speech / "digits" / speaker / f"{digit}_{speaker}_{take}.wav" for take in numbers]

    design = load_design("paper", digits.RECIPE | {"decision.least_speech_s": 0.1, "decision.least_enrolment_s": 0.5})
    for recording in sorted((speech / "background").iterdir())[:60]:
        shutil.copy(recording, tmp_path)
    background, accepted = train(tmp_path, design=design, effort=0.3), np.zeros(3)
    for digit in range(10):
        model = enroll(said("george", digit, range(4)), background=background)
        trials = [("george", digit), ("george", (digit + 1) % 10), ("jackson", digit)]
        accepted += [sum(bool(verify(model, take)) for take in said(*each, range(4, 8))) for each in trials]
    owner, wrong_digit, wrong_speaker = accepted / 40
    assert owner >= 0.75
    assert wrong_speaker <= 0.025
    assert wrong_digit <= 0.1  # thresholds are calibrated on other speakers, so they promise no rate for this

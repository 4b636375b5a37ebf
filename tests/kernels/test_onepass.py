"""One-pass VQ: its kernels against NumPy, its distortion against Li's sources and k-means++, and its cost."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import cluster

from fixedvq import Design, OnePassVQ
from fixedvq.design.formats import FEATURE, MEAN
from fixedvq.frontend import Frames
from fixedvq.kernels.model import onepass as kernels
from fixedvq.model.training import Job, kmeans, onepass
from fixedvq.papers import li
from fixedvq.reference import training as float_training
from fixedvq.reference.frontend import Frames as FloatFrames
from fixedvq.reference.training import kmeans as float_kmeans
from fixedvq.reference.training import onepass as float_onepass

SEEDS = range(5)


def jobs(values, codes, **settings):
    design = Design().with_settings({key.replace("__", "."): value for key, value in settings.items()})
    return Job(design, Frames.of(values), codes), float_training.Job(design, FloatFrames.of(values / 32), codes)


@given(st.data(), st.sampled_from([3, 300, 70_000, 64 * 255**2]), st.integers(1, 200))
def test_selection_agrees_with_a_stable_sort(data, largest, size):
    distances = np.array(data.draw(st.lists(st.integers(0, largest), min_size=size, max_size=size)), np.int32)
    wanted, window = data.draw(st.integers(1, size)), np.arange(2 * size, dtype=np.int32)
    kernels.keep_nearest(window, distances.copy(), size, wanted)
    assert sorted(window[:wanted]) == sorted(np.argsort(distances, kind="stable")[:wanted])


@pytest.mark.parametrize("radius", [None, 1.5])
@pytest.mark.parametrize("dimensions", [1, 2, 4, 20])
def test_integers_and_float_place_the_same_code_vectors(dimensions, radius):
    values = FEATURE.quantise(np.random.default_rng(dimensions).normal(size=(1500, dimensions))).astype(np.int8)
    fixed, exact = jobs(values, 16, onepass__radius=radius, onepass__weight_step=1 / 256, training__seed=3)
    (means, pruned_by), (float_means, float_pruned_by) = onepass.place(fixed), float_onepass.place(exact)
    np.testing.assert_array_equal(MEAN.real(means), float_means)
    np.testing.assert_array_equal(pruned_by, float_pruned_by)


@given(
    st.integers(1, 64),
    st.integers(1, 64),
    st.integers(0, 100),
    st.sampled_from([(0,), (-128, 127), range(-128, 128)]),
    st.sampled_from([None, 0.1, 64.0]),
    st.sampled_from([0.01, 64.0]),
)
def test_every_code_vector_prunes_a_frame_however_awkward_they_are(dimensions, codes, spare, levels, radius, weight):
    values = np.random.default_rng(spare).choice(levels, (codes + spare, dimensions)).astype(np.int8)
    means, pruned_by = onepass.place(jobs(values, codes, onepass__radius=radius, onepass__weight=weight)[0])
    assert set(pruned_by) - {0} == set(range(1, codes + 1))
    assert np.isin(means >> 4, values).all()


def test_it_starts_kmeans_in_both_arithmetics():
    values = np.random.default_rng(0).integers(-60, 60, (500, 6), np.int8)
    fixed, exact = jobs(values, 8, training__start="onepass")
    np.testing.assert_array_equal(kmeans.started(fixed).means, onepass.place(fixed)[0])
    np.testing.assert_array_equal(float_kmeans.start(exact), float_onepass.place(exact)[0])


@pytest.mark.parametrize(
    ("source", "one_pass", "two_more", "tolerance"),
    [
        (li.GAUSSIAN, 0.227, 0.218, 0.006),
        (li.GAUSSIAN_4D, 0.348, 0.338, 0.007),
        (li.CORRELATED, 0.137, 0.131, 0.005),
        (li.TUNED_LAPLACE, 0.271, 0.264, 0.010),
    ],
    ids=lambda each: getattr(each, "name", None),
)
def test_distortion_on_the_books_sources(source, one_pass, two_more, tolerance):
    found = li.Distortions.of(source)
    assert max(each.mean() for each in (found.one_pass, found.direct, found.principal)) <= one_pass + tolerance
    assert found.two_more.mean() <= two_more + tolerance
    assert not np.array_equal(found.direct, found.principal)


def test_on_voices_it_costs_little_more_than_an_iteration(synthetic_frames):
    for values in synthetic_frames:
        whole, iteration = li.operations(jobs(values, 32)[0])
        assert 1 < whole / iteration <= 1.3


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_on_speech_it_beats_kmeans_plus_plus_with_one_iteration_for_little_more(real_frames):
    for values in real_frames:
        ours = [OnePassVQ(32, random_state=seed).fit(FEATURE.fxp(values)).inertia_ for seed in SEEDS]
        peer = [cluster.KMeans(32, n_init=1, max_iter=1, random_state=seed).fit(values / 32).inertia_ for seed in SEEDS]
        assert np.mean(ours) < np.mean(peer)
        whole, iteration = li.operations(jobs(values, 32)[0])
        assert 1 < whole / iteration <= 1.3


def distortion_added_by_outliers(values, reach):
    def score(training):
        proof = (OnePassVQ(32, ignore_outliers=True, random_state=seed) for seed in SEEDS)
        return np.mean([each.fit(training).score(clean) for each in proof])

    clean = values / 32
    outliers = np.random.default_rng(0).uniform(-reach, reach, (len(clean) // 20, 20))
    return abs(score(np.vstack([clean, outliers])) / score(clean) - 1)


@pytest.mark.filterwarnings("ignore::fixedvq.InputWarning")
@pytest.mark.parametrize("reach", [30, 1e6])
def test_on_voices_far_outliers_do_not_move_the_outlier_proof_finish(synthetic_frames, reach):
    assert distortion_added_by_outliers(synthetic_frames[1], reach) <= 0.02


@pytest.mark.filterwarnings("ignore::fixedvq.InputWarning")
def test_on_speech_outliers_do_not_move_the_outlier_proof_finish(real_frames):
    assert max(distortion_added_by_outliers(values, reach) for values in real_frames for reach in (4, 30, 1e6)) <= 0.02

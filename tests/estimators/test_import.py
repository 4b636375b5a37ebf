"""Models from scikit-learn and from arrays, against scikit-learn's own answers."""

import numpy as np
import pytest
from sklearn import cluster, datasets, decomposition, mixture
from sklearn.pipeline import make_pipeline

import fixedvq
from fixedvq import InputError, InputWarning, from_arrays, from_sklearn
from fixedvq.audio.synthetic import voice

pytestmark = pytest.mark.filterwarnings("error::fixedvq.InputWarning", "ignore::sklearn.exceptions.ConvergenceWarning")

IRIS = datasets.load_iris().data
TYPES = pytest.mark.parametrize("kind", ["full", "tied", "diag", "spherical"])


def assert_agrees(rows, held_out, components, kind):
    peer = mixture.GaussianMixture(components, covariance_type=kind, max_iter=10, random_state=0).fit(rows)
    ours = from_sklearn(peer, rows)
    assert type(ours) is (fixedvq.FullGaussian if kind in ("full", "tied") else fixedvq.GaussianMixture)
    assert np.sqrt(np.mean((ours.score_samples(held_out) - peer.score_samples(held_out)) ** 2)) < 0.05
    assert np.mean(ours.predict(held_out) == peer.predict(held_out)) >= 0.995
    np.testing.assert_allclose(ours.predict_proba(held_out), peer.predict_proba(held_out), atol=0.05)


@TYPES
@pytest.mark.parametrize("name", ["iris", "wine", "breast_cancer"])
def test_mixtures_keep_their_densities_and_labels(name, kind):
    rows = getattr(datasets, f"load_{name}")().data
    for components in 2, 3, 5:
        assert_agrees(rows, rows, components, kind)


@TYPES
def test_so_do_mixtures_of_a_synthetic_voices_mfccs(kind):
    cepstra = fixedvq.features(voice(1, 0, 20, 16000)).values.astype(float)
    assert_agrees(cepstra[::2], cepstra[1::2], 8, kind)


@TYPES
def test_so_do_mixtures_of_real_mfccs(speech, kind):
    cepstra = fixedvq.features(min(speech.glob("speakers/*/*.flac"))).values.astype(float)
    assert_agrees(cepstra[::2], cepstra[1::2], 8, kind)


@TYPES
def test_constant_columns_and_lone_rows_lose_nothing(kind):
    rows = np.column_stack([IRIS * 100, np.arange(150) < 50, np.full(150, 7)])
    rows[0, :4] = 1500
    assert_agrees(rows, rows, 4, kind)
    assert_agrees(rows, rows + np.eye(6)[5] / 1000, 4, kind)  # within the deviation that `reg_covar` gives that column


@TYPES
def test_shorter_words_lose_more_and_bytes_halve_the_words(kind):
    peer = mixture.GaussianMixture(3, covariance_type=kind, random_state=0).fit(IRIS)
    models = [from_sklearn(peer, IRIS, bits=bits) for bits in (4, 8, 12, 16)]
    errors = [np.abs(each.score_samples(IRIS) - peer.score_samples(IRIS)).mean() for each in models]
    assert errors == sorted(errors, reverse=True) and errors[1] < 0.4
    assert models[1].integer_model().bytes < models[2].integer_model().bytes


@pytest.mark.parametrize("kind", [cluster.KMeans, cluster.MiniBatchKMeans])
def test_codebooks_keep_their_labels(kind):
    rows = datasets.load_breast_cancer().data
    peer = kind(6, random_state=0).fit(rows)
    ours = from_sklearn(peer, rows)
    assert np.mean(ours.predict(rows) == peer.predict(rows)) >= 0.995
    assert ours.score(rows) == pytest.approx(peer.score(rows), rel=1e-4)


def test_a_projection_keeps_its_values():
    peer = decomposition.PCA(3).fit(IRIS)
    np.testing.assert_allclose(from_sklearn(peer, IRIS).transform(IRIS), peer.transform(IRIS), atol=2e-4)


def test_arrays_need_a_type_only_where_two_have_one_shape():
    means, variances = IRIS[[0, 50, 100, 149]], np.full((4, 4), 0.5) + np.eye(4)
    with pytest.raises(InputError, match="'tied' or 'diag'"):
        from_arrays(IRIS, means, variances)
    assert from_arrays(IRIS, means, variances, covariance_type="tied").covariances_.shape == (4, 4, 4)
    assert from_arrays(IRIS, means[:3].tolist(), variances[:3]).weights_.tolist() == [1 / 3] * 3
    assert from_arrays(IRIS, means, [1, 1, 1, 1], [1, 0, 0, 0]).predict(IRIS).max() == 0


def test_a_model_too_sharp_for_the_words_earns_a_warning():
    rows = np.random.default_rng(0).normal([[0.0], [1.0]] * 50, 1e-4)
    with pytest.warns(InputWarning, match="off by .* nats"):
        from_arrays(rows, [[0.0], [1.0]], [1e-8, 1e-8])


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (mixture.GaussianMixture(), "not fitted"),
        (cluster.KMeans(), "not fitted"),
        (mixture.BayesianGaussianMixture().fit(IRIS), "BayesianGaussianMixture cannot be imported"),
        (make_pipeline(cluster.KMeans(2)).fit(IRIS), "its last step"),
        (decomposition.PCA(2, whiten=True).fit(IRIS), "whiten"),
        (cluster.KMeans(2).fit(IRIS[:, :3]), "give the model's 3"),
        ("model.pickle", "str cannot be imported"),
    ],
)
def test_other_models_are_refused_by_name(model, cause):
    with pytest.raises(InputError, match=cause):
        from_sklearn(model, IRIS)


@pytest.mark.parametrize(
    ("arrays", "cause"),
    [
        ((np.zeros((513, 4)),), "too large"),
        ((np.zeros((2, 129)),), "too large"),
        ((IRIS[0],), "components x columns"),
        ((IRIS[:2] * np.nan,), "means: it holds NaN"),
        ((IRIS[:2], [1, np.nan]), "covariances: it holds NaN"),
        ((IRIS[:2], [1, 1], [np.inf, 0]), "weights: it holds NaN or infinity"),
        ((IRIS[:2], [1, 1], [1.5, -0.5]), "weights"),
        ((IRIS[:2], [1, 0]), "singular"),
        ((IRIS[:2], [np.eye(4), np.ones((4, 4))]), "component 1 is singular"),
        ((IRIS[:2], [np.eye(4), np.ones((4, 4)) + 1e-15 * np.eye(4)]), "component 1 is singular"),
        ((IRIS[:2], np.tri(4)), "not symmetric"),
        ((IRIS[:2], np.ones(3)), "covariances: its shape"),
        ((IRIS[:2], None, [0.5, 0.5]), "a codebook has none"),
    ],
)
def test_wrong_arrays_are_refused_by_name(arrays, cause):
    with pytest.raises(InputError, match=cause):
        from_arrays(IRIS, *arrays)

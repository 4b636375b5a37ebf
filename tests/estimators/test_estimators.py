"""The estimators against scikit-learn and SciPy, and on arrays that are awkward or wrong."""

import pickle

import numpy as np
import pytest
from fxpmath import Fxp
from scipy import sparse, stats
from sklearn import cluster, datasets, decomposition, mixture
from sklearn.base import clone
from sklearn.metrics import pairwise_distances_argmin
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from fixedvq import (
    LBG,
    PCA,
    AdaptedMixture,
    FullGaussian,
    GaussianMixture,
    InputError,
    InputWarning,
    KMeans,
    OnePassVQ,
    SegmentalKMeans,
)
from fixedvq.design.formats import FEATURE

RANDOM = np.random.default_rng(0)
X = (RANDOM.normal(size=(4, 3))[RANDOM.integers(4, size=2000)] * 2 + RANDOM.normal(size=(2000, 3))) * [5, 3, 2] + 1000

BOTH = [
    estimator
    for arithmetic in ("integer", "float")
    for estimator in (
        *(kind(4, arithmetic=arithmetic) for kind in (KMeans, LBG, OnePassVQ, GaussianMixture, SegmentalKMeans)),
        AdaptedMixture(GaussianMixture(4, arithmetic=arithmetic).fit(X[::2]), arithmetic=arithmetic),
        PCA(2, arithmetic=arithmetic),
    )
]
VERIFIERS = [kind(4, arithmetic="verifier") for kind in (KMeans, LBG, OnePassVQ, GaussianMixture, SegmentalKMeans)]
VERIFIERS.append(AdaptedMixture(clone(VERIFIERS[3]).fit(X[::2]), arithmetic="verifier"))
FULL = [FullGaussian(4, arithmetic=each) for each in ("integer", "float")]
ALL = pytest.mark.parametrize(
    "estimator", [*BOTH, *VERIFIERS, *FULL], ids=lambda each: f"{type(each).__name__}-{each.arithmetic}"
)


def answers(fitted, rows):
    return fitted.transform(rows) if isinstance(fitted, PCA) else fitted.score_samples(rows)


@ALL
def test_clones_and_pickles_give_the_same_answers(estimator):
    before, fitted = X.copy(), clone(estimator).fit(X)
    assert not hasattr(clone(fitted), "scaling_")
    assert clone(fitted).get_params() == estimator.get_params()
    for copy in (clone(fitted).fit(X), pickle.loads(pickle.dumps(fitted))):
        np.testing.assert_array_equal(answers(copy, np.asfortranarray(X)), answers(fitted, X.tolist()))
    np.testing.assert_array_equal(X, before)


def test_they_work_in_a_pipeline_and_a_grid_search():
    search = GridSearchCV(make_pipeline(PCA(2), GaussianMixture()), {"gaussianmixture__n_components": [1, 4]}, cv=2)
    assert search.fit(X).best_params_ == {"gaussianmixture__n_components": 4}
    assert search.predict(X).shape == (len(X),)


@pytest.mark.parametrize("index", range(len(BOTH) // 2))
def test_integers_stay_near_float_and_are_counted(index):
    fixed, exact = BOTH[index], BOTH[index + len(BOTH) // 2]
    ours, twin = (answers(clone(each).fit(X), X) for each in (fixed, exact))
    assert np.abs(ours).mean() == pytest.approx(np.abs(twin).mean(), rel=0.03)
    assert fixed.observed_counts(X).counts.mul >= X.size
    with pytest.raises(InputError, match="integer"):
        exact.observed_counts(X)


@pytest.mark.parametrize("arithmetic", ["integer", "verifier"])
def test_kmeans_counts_are_table_3s(arithmetic):
    assert KMeans(8, max_iter=1, arithmetic=arithmetic).observed_counts(X).stages["assign"]["mul"] == 8 * X.size


@pytest.mark.parametrize("arithmetic", ["integer", "float", "verifier"])
def test_kmeans_ends_where_scikit_learn_stays(arithmetic):
    ours = KMeans(4, init="onepass", arithmetic=arithmetic).fit(X)
    peer = cluster.KMeans(4, init=ours.cluster_centers_, n_init=1).fit(X)
    assert ours.inertia_ == pytest.approx(peer.inertia_, rel=1e-3)
    assert ours.score(X) == pytest.approx(-ours.inertia_)
    assert (ours.labels_ == pairwise_distances_argmin(X, ours.cluster_centers_)).mean() > 0.99


def peer_from_the_same_start(rows, components, arithmetic):
    start = GaussianMixture(components, trainer="kmeans", arithmetic=arithmetic).fit(rows)
    given = {"weights_init": start.weights_, "means_init": start.means_, "precisions_init": 1 / start.covariances_}
    return mixture.GaussianMixture(components, covariance_type="diag", max_iter=10, tol=0, reg_covar=0, **given)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_em_agrees_with_scikit_learn_in_the_users_units():
    ours, peer = GaussianMixture(4, arithmetic="float").fit(X), peer_from_the_same_start(X, 4, "float").fit(X)
    for name in ("weights_", "means_", "covariances_"):
        np.testing.assert_allclose(getattr(ours, name), getattr(peer, name), rtol=1e-6)
    np.testing.assert_allclose(ours.score_samples(X), peer.score_samples(X), atol=1e-6)
    np.testing.assert_array_equal(ours.predict(X), peer.predict(X))
    assert GaussianMixture(4).fit(X).score(X) == pytest.approx(peer.score(X), abs=0.05)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("arithmetic", ["integer", "verifier"])
def test_on_speech_integer_em_ends_within_a_twentieth_of_a_nat_of_scikit_learn(real_frames, arithmetic):
    for values in real_frames:
        exact, real = FEATURE.fxp(values), values / 32
        peer = peer_from_the_same_start(exact, 32, arithmetic).fit(real)
        assert GaussianMixture(32, arithmetic=arithmetic).fit(exact).score(real) == pytest.approx(
            peer.score(real), abs=0.05
        )


@pytest.mark.parametrize("arithmetic", ["integer", "float", "verifier"])
def test_adaptation_moves_a_mean_by_the_rule_of_relevance(arithmetic):
    background, own = GaussianMixture(1, arithmetic=arithmetic).fit(X), X[:30] / 2 + 504
    adapted = AdaptedMixture(background, mean_relevance=10, arithmetic=arithmetic).fit(own)
    np.testing.assert_allclose(adapted.means_, (own.sum(axis=0) + 10 * background.means_) / 40, atol=0.1)


def test_the_full_gaussian_agrees_with_scipy():
    rows = X @ [[1, 0.5, 0], [0, 1, -2], [0, 0, 1]]
    fitted, covariance = FullGaussian().fit(rows), np.cov(rows.T, bias=True)
    np.testing.assert_allclose(fitted.covariances_[0], covariance)
    np.testing.assert_allclose(
        fitted.score_samples(rows), stats.multivariate_normal(rows.mean(0), covariance).logpdf(rows)
    )


def test_pca_agrees_with_scikit_learn():
    peer, exact, fixed = decomposition.PCA(2).fit(X), PCA(2, arithmetic="float").fit(X), PCA(2).fit(X)
    for name in ("components_", "mean_", "explained_variance_", "explained_variance_ratio_"):
        np.testing.assert_allclose(getattr(exact, name), getattr(peer, name), atol=1e-6)
    np.testing.assert_allclose(exact.inverse_transform(exact.transform(X)), peer.inverse_transform(peer.transform(X)))
    np.testing.assert_allclose(fixed.transform(X), peer.transform(X), atol=fixed.scaling_.unit[0] / 32)


def test_fxp_goes_in_and_comes_out():
    features = Fxp((X - 1000) / 16, True, 8, 5)
    for arithmetic, word in ("verifier", (12, 9)), ("integer", (16, 11)):
        fitted = KMeans(4, arithmetic=arithmetic).fit(features)
        np.testing.assert_array_equal(fitted.features_fxp(features).astype(float), features.astype(float))
        np.testing.assert_array_equal(fitted.means_fxp_.astype(float), fitted.cluster_centers_)
        assert (fitted.means_fxp_.n_word, fitted.means_fxp_.n_frac) == word
    wide = Fxp(X, True, 24, 8)
    np.testing.assert_array_equal(KMeans(4).fit(wide).labels_, KMeans(4).fit(wide.astype(float)).labels_)
    pca = PCA(2).fit(features)
    centred = features.astype(float) - pca.mean_
    np.testing.assert_allclose(pca.transform_fxp(features).astype(float), centred @ pca.components_.T, atol=0.002)


@pytest.mark.parametrize("factor", [2.0**-200, 2.0**200])
def test_the_units_of_the_array_do_not_matter(factor):
    np.testing.assert_array_equal(KMeans(4).fit(X * factor).labels_, KMeans(4).fit(X).labels_)


def test_far_outliers_are_named_and_do_not_coarsen_the_rest():
    with pytest.warns(InputWarning, match="20 outlying rows"):
        fitted = KMeans(4).fit(np.vstack([X, np.full((20, 3), 1e9)]))
    assert fitted.scaling_.unit == pytest.approx(KMeans(4).fit(X).scaling_.unit, rel=0.2)


@ALL
@pytest.mark.filterwarnings("ignore::fixedvq.InputWarning", "error::RuntimeWarning")
@pytest.mark.parametrize(
    "rows",
    [X * [1, 0, 1], np.ones((50, 3)), np.tile(X[:2], (25, 1)), X[:4], np.eye(60, 3, dtype=bool), X.astype(np.float16)],
    ids=["constant column", "one distinct row", "two distinct rows", "as few as components", "sparse flags", "half"],
)
def test_awkward_arrays_give_a_valid_model(estimator, rows):
    fitted = clone(estimator).fit(rows)
    assert np.isfinite(answers(fitted, rows)).all()
    assert np.isfinite(answers(fitted, X * 1e20)).all()


def test_empty_clusters_are_reported():
    with pytest.warns(InputWarning, match="only 2 of 4 clusters"):
        OnePassVQ(4).fit(np.tile(X[:2], (25, 1)))


WRONG = {
    "NaN": np.where(np.eye(20, 3), np.nan, 1),
    "infinity": np.where(np.eye(20, 3), -np.inf, 1),
    "huge": X * 1e200,
    "ragged": [[1, 2, 3], [1, 2]],
    "1-D": X[0],
    "3-D": X[None],
    "no rows": X[:0],
    "strings": X.astype(str),
    "complex": X * 1j,
    "complex Fxp": Fxp(X[:20] * 1j),
    "masked": np.ma.masked_greater(X, 1000),
    "sparse": sparse.csr_array(X),
    "None": None,
    "too long": np.broadcast_to(0.0, (10**10, 3)),
}


@ALL
def test_wrong_arrays_are_refused_and_leave_the_model_alone(estimator):
    fitted = clone(estimator).fit(X)
    before = answers(fitted, X)
    for rows in WRONG.values():
        for call in (fitted.fit, lambda rows: answers(fitted, rows)):
            with pytest.raises(InputError, match=r"^X: "):
                call(rows)
    with pytest.raises(InputError, match=r"1 rows cannot|take 1"):
        fitted.fit(X[:1])
    with pytest.raises(InputError, match="2 columns"):
        answers(fitted, X[:, :2])
    with pytest.raises(InputError, match="not fitted"):
        answers(clone(estimator), X)
    np.testing.assert_array_equal(answers(fitted, X), before)


@pytest.mark.parametrize(
    ("estimator", "cause"),
    [
        (KMeans(0), "n_clusters = 0"),
        (KMeans(513), "n_clusters = 513"),
        (KMeans(2.5), "n_clusters = 2.5"),
        (KMeans("4"), "n_clusters"),
        (KMeans([4]), "n_clusters"),
        (KMeans(True), "n_clusters"),
        (KMeans(init="kmeans"), "init"),
        (KMeans(init="k-means++", arithmetic="verifier"), "init"),
        (KMeans(2, init=X[:3]), r"init: its shape is \(3, 3\)"),
        (KMeans(2, init=X[:2] * 9), "beyond the features' range"),
        (KMeans(n_init=0), "n_init"),
        (KMeans(bits=17), "bits = 17"),
        (KMeans(bits=8.0), "bits"),
        (KMeans(reach=float("nan")), "reach"),
        (KMeans(random_state=-1), "random_state"),
        (KMeans(arithmetic="double"), "arithmetic"),
        (LBG(6), "power of two"),
        (OnePassVQ(medians="principal"), "arithmetic='float'"),
        (OnePassVQ(radius=1e-6), "radius"),
        (GaussianMixture(trainer="map"), "trainer"),
        (GaussianMixture(variance_floor=float("nan")), "variance_floor"),
        (SegmentalKMeans(4, n_components=6), "multiple of n_states"),
        (AdaptedMixture(GaussianMixture()), "fitted"),
        (AdaptedMixture(BOTH[5].background, arithmetic="float"), "the same"),
        (AdaptedMixture(GaussianMixture().fit(X[:, :2])), "3 columns"),
        (FullGaussian(arithmetic="verifier"), "arithmetic"),
        (PCA(4), "n_components"),
    ],
)
def test_wrong_parameters_are_named(estimator, cause):
    with pytest.raises(InputError, match=cause):
        estimator.fit(X)


def test_integers_have_a_limit_on_columns_and_parameters_have_names():
    with pytest.raises(InputError, match="128 columns"):
        KMeans(2).fit(np.eye(129))
    assert len(set(KMeans(2, arithmetic="float").fit(np.eye(300)).labels_)) == 2
    with pytest.raises(InputError, match="no parameter 'tol'"):
        KMeans().set_params(tol=0)


@pytest.mark.parametrize("state", [None, np.int64(7), np.random.default_rng(0), np.random.RandomState(0)])
def test_random_state_chooses_the_start(state):
    start = KMeans(8, max_iter=1)
    assert clone(start).set_params(random_state=state).fit(X).inertia_ != start.fit(X).inertia_


@pytest.mark.parametrize("columns", [2, 12])
@pytest.mark.parametrize("deviation", [0.01, 0.1, 1])
def test_default_fits_on_tight_blobs_are_as_good_as_scikit_learns(columns, deviation):
    for seed in range(3):
        rows, _ = datasets.make_blobs(3000, columns, centers=8, cluster_std=deviation, random_state=seed)
        peer = mixture.GaussianMixture(8, covariance_type="diag", random_state=0).fit(rows)
        assert GaussianMixture(8).fit(rows).score(rows) > peer.score(rows) - 0.2
        assert KMeans(8).fit(rows).inertia_ < 1.1 * cluster.KMeans(8, random_state=0).fit(rows).inertia_


@pytest.mark.parametrize(
    "order", [np.arange(8000), np.arange(8000).reshape(8, -1).T.ravel()], ids=["sorted", "in turn"]
)
def test_the_start_finds_every_cluster_of_a_long_array(order):
    rows = (np.repeat(np.arange(8.0), 1000)[:, None] + RANDOM.normal(0, 0.01, (8000, 1)))[order]
    np.testing.assert_allclose(np.sort(KMeans(8, max_iter=1).fit(rows).cluster_centers_[:, 0]), range(8), atol=0.01)


@pytest.mark.parametrize(
    ("kind", "covariances", "noise"),
    [(GaussianMixture, "diag", 0.2), (GaussianMixture, "diag", 200), (FullGaussian, "full", 0.2)],
)
def test_columns_of_noise_do_not_mislead_the_default_start(kind, covariances, noise):
    blobs, labels = datasets.make_blobs(2000, 6 if noise > 1 else 3, centers=8, cluster_std=0.2, random_state=0)
    rows = np.column_stack([blobs, np.random.default_rng(0).normal(0, noise, (2000, 1 if noise > 1 else 3))])
    truth = [rows[labels == each].mean(axis=0) for each in range(8)]
    best = mixture.GaussianMixture(8, covariance_type=covariances, means_init=truth, random_state=0).fit(rows)
    assert kind(8).fit(rows).score(rows) > best.score(rows) - 0.2


def test_a_small_far_cluster_is_no_outlier():
    rows = np.vstack([RANDOM.normal(0, 0.01, (1900, 2)), RANDOM.normal(10, 0.01, (100, 2))])
    peer = mixture.GaussianMixture(2, covariance_type="diag", random_state=0).fit(rows)
    assert GaussianMixture(2).fit(rows).score(rows) == pytest.approx(peer.score(rows), abs=0.05)


@pytest.mark.parametrize("bits", [8, 12, 16])
@pytest.mark.parametrize("kind", [GaussianMixture, FullGaussian, KMeans])
@pytest.mark.filterwarnings("error::fixedvq.InputWarning")
def test_a_reading_scores_lower_the_further_out_it_is(kind, bits):
    readings = RANDOM.normal(40, 3, (500, 2))
    fitted = kind(2, arithmetic="integer", bits=bits).fit(readings)
    for side in -1, 1:
        rows = readings.mean(axis=0) + np.outer(side * np.arange(3, 16.1, 0.5), [readings[:, 0].std(ddof=1), 0])
        assert (np.diff(fitted.score_samples(rows)) < 0).all()
    with pytest.warns(InputWarning, match="1 outlying rows are clipped"):
        near, far = fitted.score_samples([[55, 40], [500, 40]])
    assert far < near - 50
    assert fitted.clipped([[55, 40], [500, 40]]).tolist() == [False, True]


@pytest.mark.parametrize("kind", [GaussianMixture, FullGaussian])
def test_far_rows_keep_their_order_beside_tight_clusters(kind):
    rows, _ = datasets.make_blobs(800, 4, centers=8, cluster_std=0.01, random_state=0)
    far = rows.mean(axis=0) + np.outer(np.arange(4, 16.01, 0.25), rows.std(axis=0))
    assert (np.diff(kind(8, arithmetic="integer").fit(rows).score_samples(far)) < 0).all()


@pytest.mark.parametrize("arithmetic", ["integer", "float"])
def test_starting_means_and_transform_are_scikit_learns(arithmetic):
    ours = KMeans(4, init=X[:4], max_iter=1, arithmetic=arithmetic).fit(X)
    peer = cluster.KMeans(4, init=X[:4], n_init=1, max_iter=1).fit(X)
    np.testing.assert_allclose(ours.cluster_centers_, peer.cluster_centers_, atol=0.05)
    np.testing.assert_allclose(ours.transform(X), peer.transform(X), atol=0.05)
    means = GaussianMixture(4, arithmetic=arithmetic).fit(X).means_
    reversed_start = GaussianMixture(4, means_init=means[::-1], arithmetic=arithmetic).fit(X)
    np.testing.assert_allclose(reversed_start.means_, means[::-1], atol=1)


@pytest.mark.parametrize("kind", [KMeans, GaussianMixture, FullGaussian])
def test_the_best_of_several_starts_is_kept(kind):
    alone = [kind(7, max_iter=1, random_state=seed).fit(X).score(X) for seed in range(3, 8)]
    assert kind(7, max_iter=1, n_init=5, random_state=3).fit(X).score(X) == max(alone) > min(alone)


@pytest.mark.parametrize("estimator", [BOTH[3], BOTH[10], VERIFIERS[3], *FULL], ids=repr)
def test_assigned_parameters_change_the_model(estimator):
    fitted = clone(estimator).fit(X)
    before, shares = fitted.score_samples(X), fitted.predict_proba(X)
    for name in ("weights_", "means_", "covariances_"):
        setattr(fitted, name, getattr(fitted, name)[::-1])
    np.testing.assert_allclose(fitted.predict_proba(X), shares[:, ::-1], atol=0.02)
    fitted.means_ = fitted.means_ + 1
    assert np.median(np.abs(fitted.score_samples(X + 1) - before)) < 0.05 < np.median(before - fitted.score_samples(X))
    kept = fitted.score_samples(X)
    for name, value in ("means_", X), ("means_", X[:4] * np.nan), ("weights_", [1, 1, 0, 0]):
        with pytest.raises(InputError, match=name[:-1]):
            setattr(fitted, name, value)
    with pytest.raises(InputError, match="singular"):
        fitted.covariances_ = 0 * fitted.covariances_
    with pytest.raises(ValueError, match="read-only"):
        pickle.loads(pickle.dumps(fitted)).means_[0] = 0
    with pytest.raises(InputError, match="not fitted"):
        clone(estimator).means_ = X[:4]
    np.testing.assert_array_equal(fitted.score_samples(X), kept)


def test_assigned_centres_change_the_labels():
    fitted = KMeans(4).fit(X)
    fitted.cluster_centers_ = X[:4]
    assert fitted.predict(X[:4]).tolist() == [0, 1, 2, 3]


@ALL
def test_a_quantised_copy_gives_nearly_the_same_answers(estimator):
    fitted = clone(estimator).fit(X)
    exact, short = (np.abs(answers(fitted.quantised(bits), X) - answers(fitted, X)).mean() for bits in (16, 6))
    assert exact < (0.05 if estimator.arithmetic == "verifier" else 0.01) and short > 2 * exact

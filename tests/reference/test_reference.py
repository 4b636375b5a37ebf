"""The float reference against librosa and scikit-learn."""

import numpy as np
import pytest
from sklearn.cluster import KMeans
from sklearn.mixture import GaussianMixture

from fixedvq import features, load_design
from fixedvq.audio.synthetic import voice
from fixedvq.reference.frontend import Frames
from fixedvq.reference.scoring import Probe
from fixedvq.reference.training import Job, em, kmeans, lbg

DESIGN = load_design("paper", {"training.variance_floor": 0.001})


@pytest.fixture(scope="module")
def job():
    random = np.random.default_rng(0)
    values = random.normal(size=(6, 5))[random.integers(6, size=5000)] + 0.6 * random.normal(size=(5000, 5))
    return Job(DESIGN, Frames.of(values), 8)


def as_sklearn(gmm, iterations=1):
    start = {"weights_init": gmm.weights, "means_init": gmm.means, "precisions_init": 1 / gmm.variances}
    peer = GaussianMixture(len(gmm.weights), covariance_type="diag", max_iter=iterations, tol=0, reg_covar=0, **start)
    peer.weights_, peer.means_, peer.precisions_cholesky_ = gmm.weights, gmm.means, gmm.variances**-0.5
    return peer


@pytest.mark.parametrize("rate", [8000, 16000])
def test_cepstra_agree_with_librosa(librosa, rate):
    pcm, window, points = voice(3, 0, 2.0, rate), rate // 50, 512 * rate // 16000
    samples = pcm.astype(float)
    emphasised = librosa.effects.preemphasis(samples, coef=31 / 32, zi=-31 / 32 * samples[0])
    frames = librosa.util.frame(emphasised, frame_length=window, hop_length=rate // 100)
    frames = (frames - frames.mean(axis=0)) * librosa.filters.get_window("hamming", window, fftbins=False)[:, None]
    mel = librosa.feature.melspectrogram(
        S=np.abs(np.fft.rfft(frames, points, axis=0)) ** 2,
        sr=rate,
        n_mels=24,
        fmin=20,
        fmax=0.475 * rate,
        htk=True,
        norm=None,
    )
    expected = librosa.feature.mfcc(S=np.log(mel), n_mfcc=21)[1:].T
    ours = features(pcm, design=load_design("paper", {"frontend.sample_rate": rate}), reference=True)
    np.testing.assert_allclose(ours.values, expected, atol=1e-4)


def test_kmeans_agrees_with_scikit_learn(job):
    peer = KMeans(8, init=kmeans.start(job), n_init=1, max_iter=DESIGN.training.iterations, tol=0)
    np.testing.assert_allclose(kmeans.cluster(job)[0], peer.fit(job.frames.values).cluster_centers_, atol=1e-9)


def test_lbg_agrees_with_scikit_learn_level_by_level(job):
    values = job.frames.values
    means = values.mean(axis=0, keepdims=True)
    while len(means) < 8:
        start = np.vstack([means + lbg.SPLIT, means - lbg.SPLIT])
        means = KMeans(len(start), init=start, n_init=1, max_iter=1).fit(values).cluster_centers_
    np.testing.assert_allclose(lbg.train(job)[0].means, means, atol=1e-9)


def test_weights_and_variances_are_the_clusters(job):
    labels, (gmm,) = kmeans.cluster(job)[1], kmeans.train(job)
    np.testing.assert_allclose(gmm.weights, np.bincount(labels) / len(labels))
    np.testing.assert_allclose(gmm.variances, [job.frames.values[labels == each].var(axis=0) for each in range(8)])


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_em_agrees_with_scikit_learn(job):
    peer = as_sklearn(kmeans.train(job)[0], DESIGN.training.em_iterations).fit(job.frames.values)
    (gmm,) = em.train(job)
    for ours, theirs in ((gmm.weights, peer.weights_), (gmm.means, peer.means_), (gmm.variances, peer.covariances_)):
        np.testing.assert_allclose(ours, theirs, atol=1e-8)


def test_scores_agree_with_scikit_learn(job):
    (background,), speaker, values = kmeans.train(job), lbg.train(job), job.frames.values[:300]
    ratios = as_sklearn(speaker[0]).score_samples(values) - as_sklearn(background).score_samples(values)
    scores = Probe(DESIGN, background, Frames(values, np.arange(300), (100, 0, 200))).scores(speaker)
    np.testing.assert_allclose(scores, [ratios[:100].mean(), -np.inf, ratios[100:].mean()], atol=1e-10)

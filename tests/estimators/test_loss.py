"""The report of loss against word length, against scikit-learn's own answers."""

import json

import numpy as np
import pytest
from sklearn import cluster, datasets, decomposition, mixture

from fixedvq import InputError, from_sklearn, quantisation_loss

TRAINING, HELD_OUT = datasets.load_wine().data.reshape(-1, 2, 13).transpose(1, 0, 2)


def test_the_figures_are_those_against_scikit_learn(tmp_path):
    peer = mixture.GaussianMixture(3, covariance_type="diag", random_state=0).fit(TRAINING)
    rows = np.vstack([HELD_OUT, HELD_OUT[0] * 100])
    loss = quantisation_loss(from_sklearn(peer, TRAINING), rows, tmp_path, bits=[16, 5], core="cortex-m4")
    short, long = loss.word_lengths
    errors = from_sklearn(peer, TRAINING, 5).score_samples(HELD_OUT) - peer.score_samples(HELD_OUT)
    assert short.rms_error == pytest.approx(np.sqrt(np.mean(errors**2)), rel=1e-6)
    assert short.label_agreement < long.label_agreement and long.rms_error < 0.01 and long.clipped_rows == 1
    assert short.model_bytes < long.model_bytes < long.flash_bytes and long.cycles_per_row > 3 * 13
    assert json.loads((tmp_path / "result.json").read_text())["word_lengths"][1]["bits"] == 16
    assert "1 rows lie beyond" in (tmp_path / "report.html").read_text() and (tmp_path / "figures/cycles.png").exists()
    assert "Cycles a row" in str(loss)
    (tmp_path / "report.html").write_text("my notes")
    with pytest.raises(InputError, match="edited"):
        quantisation_loss(from_sklearn(peer, TRAINING), rows, tmp_path)


@pytest.mark.parametrize("peer", [cluster.KMeans(3, random_state=0), decomposition.PCA(2)])
def test_distances_and_projections_lose_less_with_each_bit(peer):
    loss = quantisation_loss(from_sklearn(peer.fit(TRAINING), TRAINING), HELD_OUT, bits=(4, 8, 16), core=None)
    worst, middle, least = (each.rms_error for each in loss.word_lengths)
    assert worst > middle > least and least < TRAINING.std(axis=0).max() / 2000


@pytest.mark.parametrize(
    ("options", "cause"), [({"bits": []}, "bits"), ({"bits": [3]}, "bits = 3"), ({"core": "z80"}, "z80")]
)
def test_wrong_options_are_named(options, cause):
    with pytest.raises(InputError, match=cause):
        quantisation_loss(from_sklearn(decomposition.PCA(2).fit(TRAINING), TRAINING), HELD_OUT, **options)

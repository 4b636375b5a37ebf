"""Estimators in model files."""

import json

import numpy as np
import pytest

import fixedvq
from fixedvq import InputError, load, save
from fixedvq.backgrounds.shipped import shipped_background
from fixedvq.verifier.storage import enveloped

X = np.random.default_rng(0).normal(size=(300, 3)) * [1, 20, 0.01] + 7
KINDS = [fixedvq.KMeans, fixedvq.LBG, fixedvq.OnePassVQ, fixedvq.GaussianMixture, fixedvq.FullGaussian, fixedvq.PCA]


@pytest.mark.parametrize("options", [{"arithmetic": "integer", "bits": np.int64(10)}, {"arithmetic": "float"}])
def test_every_estimator_comes_back_with_the_same_answers(options, tmp_path):
    started = fixedvq.GaussianMixture(2, means_init=X[:2], random_state=np.random.default_rng(), **options).fit(X)
    others = [started, fixedvq.AdaptedMixture(started, **options), fixedvq.SegmentalKMeans(2, **options)]
    for estimator in [*(kind(2, **options) for kind in KINDS), *others]:
        save(fitted := estimator.fit(X), path := tmp_path / "model.fvq")
        back, answer = load(path), "transform" if isinstance(fitted, fixedvq.PCA) else "score_samples"
        assert type(back) is type(fitted)
        exact = options["arithmetic"] == "integer"
        np.testing.assert_allclose(
            getattr(back, answer)(X), getattr(fitted, answer)(X), rtol=0, atol=1e-9 * (not exact)
        )
        save(back, again := tmp_path / "again.fvq")
        assert again.read_bytes() == path.read_bytes()


def test_an_estimator_and_a_voice_model_never_replace_each_other(tmp_path):
    background, fitted = shipped_background(fixedvq.load_design("lean")), fixedvq.KMeans(2).fit(X)
    for first, second in (background, fitted), (fitted, background):
        save(first, path := tmp_path / f"{type(first).__name__}.fvq")
        with pytest.raises(InputError, match="an estimator"):
            save(second, path)
        assert type(load(path)) is type(first)


def test_what_cannot_be_saved_is_named(tmp_path):
    with pytest.raises(InputError, match="not fitted"):
        save(fixedvq.KMeans(), tmp_path / "a.fvq")
    with pytest.raises(InputError, match="quantised"):
        save(fixedvq.KMeans(2, arithmetic="verifier").fit(X), tmp_path / "a.fvq")
    with pytest.raises(InputError, match="fit it again"):
        save(fixedvq.KMeans(2).fit(X).set_params(n_clusters=3), tmp_path / "a.fvq")
    with pytest.raises(InputError, match="fit it again"):
        save(fixedvq.GaussianMixture(2).fit(X).set_params(bits=8), tmp_path / "a.fvq")


@pytest.mark.parametrize("kind", [fixedvq.GaussianMixture, fixedvq.FullGaussian])
@pytest.mark.parametrize(
    "damage",
    [
        lambda model: model.update(estimator="from_arrays"),
        lambda model: model.update(unit=[1.0, 0.0, 1.0]),
        lambda model: model.update(centre=[]),
        lambda model: model.update(mixtures=[]),
        lambda model: model["parameters"].update(n_components=3),
        lambda model: model["parameters"].update(bits=99),
        lambda model: model["parameters"].pop("reach"),
        lambda model: model["learnt"].pop("means_"),
        lambda model: model["mixtures"][0]["words"].pop(),
        lambda model: model["mixtures"][0].update(words=[-99] * len(model["mixtures"][0]["words"])),
    ],
)
def test_a_forged_file_is_refused(kind, damage, tmp_path):
    save(kind(2, arithmetic="integer").fit(X), path := tmp_path / "model.fvq")
    damage(model := json.loads(path.read_text())["model"])
    path.write_bytes(enveloped(json.dumps(model).encode(), 3))
    with pytest.raises(InputError, match=r"model\.fvq: it is damaged"):
        load(path)


def test_a_truncated_file_is_refused(tmp_path):
    save(fixedvq.PCA().fit(X), path := tmp_path / "model.fvq")
    path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(InputError, match="checksum"):
        load(path)

"""An estimator's C: on the host under the sanitisers, and on every core."""

import ctypes
import json
import re
import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from exported import SANITISED, make
from sklearn import datasets, mixture
from tools import needs

import fixedvq
from firmware_model.cores import CORES
from fixedvq import LBG, PCA, FullGaussian, GaussianMixture, InputError, KMeans, OnePassVQ, export, measure

X = datasets.make_blobs(300, 5, centers=4, cluster_std=[0.02, 0.3, 1, 2], random_state=0)[0] * [1, 10, 100, 1, 1] + 50
TIED = mixture.GaussianMixture(3, covariance_type="tied", random_state=0).fit(X)
MODELS = {
    "diagonal": lambda bits: GaussianMixture(4, em_iter=2, bits=bits).fit(X),
    "full": lambda bits: FullGaussian(4, arithmetic="integer", bits=bits).fit(X),
    "codes": lambda bits: KMeans(3, max_iter=3, bits=bits).fit(X),
    "tied": lambda bits: fixedvq.from_sklearn(TIED, X, bits),
    "lbg": lambda bits: LBG(2, bits=bits).fit(X.round()[:, :4]),
    "axes": lambda bits: PCA(2, bits=bits).fit(X),
    "tight": lambda bits: GaussianMixture(2, bits=bits).fit(X[:, :3] / 1e4 + (X[:, :1] > 50)),  # far rows need 64 bits
    "one column": lambda bits: GaussianMixture(1, trainer="lbg", bits=bits).fit(X[:, :1]),
}
COMPILES = needs("cc", "make")


@COMPILES
@pytest.mark.parametrize(
    ("name", "bits"), [*zip([*MODELS, "diagonal", "full"], [16, 16, 16, 12, 8, 7, 16, 4, 8, 5], strict=True)]
)
def test_the_export_passes_its_check_under_the_sanitisers(name, bits, tmp_path):
    export(MODELS[name](bits), tmp_path, prefix="pump", input_fraction=20 if bits == 12 else None)
    made = make(tmp_path, "check", f"CFLAGS={SANITISED}")
    assert made.returncode == 0 and "ok: 0 values differ" in made.stdout, made.stdout + made.stderr
    assert not re.search("frontend|verifier|design|fvq", " ".join(each.name for each in tmp_path.rglob("*.[cht]*")))


@COMPILES
def test_the_check_fails_when_a_word_changes(tmp_path):
    export(MODELS["codes"](16), tmp_path)
    header = tmp_path / "fvq_trained.h"
    header.write_text(re.sub(r"(\}, \{\s*-?)\d+", r"\g<1>7", header.read_text()))
    assert "FAILED" in make(tmp_path, "check", "CFLAGS=-O0").stdout


@pytest.mark.parametrize("core", {core.target: core.name for core in CORES}.values())
@pytest.mark.parametrize(("name", "bits"), [("diagonal", 16), ("full", 16), ("codes", 8)])
def test_every_core_gives_pythons_bits(core, name, bits):
    result = measure(core, model=MODELS[name](bits), rows=X[:12])
    assert result.bit_exact, result.mismatches
    assert 100 < result.cycles_per_row <= result.worst_row_cycles
    assert (result.fit is None) == (name == "full")


class Likeliest(ctypes.Structure):
    _fields_ = (("log_density_q14", ctypes.c_int64), ("label", ctypes.c_int32), ("clipped", ctypes.c_int32))


@COMPILES
@pytest.mark.filterwarnings("ignore::fixedvq.InputWarning")
def test_the_c_scores_and_fits_as_the_estimator_does(tmp_path):
    rows = np.random.default_rng(0).normal([[40, -3.5], [70, 2.5]] * 1500, [3, 0.1])  # more than a start looks at
    fitted = GaussianMixture(2, init="k-means++", random_state=5).fit(rows)
    export(fitted, tmp_path)
    subprocess.run(["cc", "-O1", "-shared", "-fPIC", "fvq.c", "-o", "fvq.so"], cwd=tmp_path, check=True)
    library = ctypes.CDLL(tmp_path / "fvq.so")
    library.fvq_predict.restype = Likeliest
    features, work, model = np.empty(rows.shape, np.int16), np.empty(2048, np.int64), np.zeros(32, np.uint8)
    for row, out in zip(fitted.integer_rows(rows), features, strict=True):
        library.fvq_scale(row.ctypes, out.ctypes)

    def fit(function, count, length, *seed):
        return function(model.ctypes, features.ctypes, count, *seed, work.ctypes, ctypes.c_size_t(length))

    assert (fit(library.fvq_fit, 1, 2048, 5), fit(library.fvq_fit, 3000, 2047, 5), model.any()) == (0, 0, False)
    assert fit(library.fvq_fit, 3000, 2048, 5) == 1
    probes = np.vstack([rows[:50], [[55, 0], [500, 0], [-1e12, 1e12]]])

    def answers():
        results = [library.fvq_predict(model.ctypes, row.ctypes) for row in fitted.integer_rows(probes)]
        return np.array([(each.log_density_q14 / 2**14, each.label, each.clipped) for each in results]).T

    scores, labels, clipped = answers()
    np.testing.assert_array_equal([scores, labels], [fitted.score_samples(probes), fitted.predict(probes)])
    assert clipped[-4:].tolist() == [0, 0, 1, 2]

    features[::2, 0] += round(15 / fitted.scaling_.unit[0] * 2048)  # the first state drifts to 55
    probes = np.array([[40, -3.5], [55, -3.5]])
    before = answers()[0]
    assert fit(library.fvq_refit, 3000, 2048) == 1
    np.testing.assert_allclose(answers()[0], before[::-1], atol=1)


def test_the_commands_take_an_estimators_file(run, tmp_path):
    fixedvq.save(OnePassVQ(2).fit(X), path := tmp_path / "codes.fvq")
    assert json.loads(run("inspect", path, "--json").stdout)["shapes"] == {"cluster_centers_": [2, 5]}
    assert run("export", path, "--out", tmp_path / "c", "--input-fraction", 8).returncode == 0
    assert "| 4 | 8 |" in (tmp_path / "c/INTEGRATION.md").read_text()
    printed = run("measure", "--model", path).stdout
    assert "To fit them too" in printed and "bit-exact" in printed
    assert "it holds an estimator" in run("verify", path, path).stderr


@pytest.mark.parametrize(
    ("model", "options", "cause"),
    [
        (KMeans(), {}, "not fitted"),
        (TIED, {}, "from_sklearn"),
        (FullGaussian().fit(X), {}, "quantised"),
        (fixedvq.SegmentalKMeans(2).fit(X), {}, "no C"),
        ([PCA().fit(X)] * 2, {}, "alone"),
        (PCA().fit(X), {"design": "lean"}, "--design"),
        (PCA().fit(X), {"input_fraction": 30}, "would not fit 32 bits"),
        (PCA().fit(X), {"input_fraction": [1, 2]}, "one for each of 5"),
        (PCA().fit(X), {"rows": X * np.nan}, "NaN"),
        (PCA().fit(X), {"rows": np.tile(X, (20, 1))}, "over the limit"),
        (KMeans(2).fit(X + 1.7e12), {}, "subtract an offset"),
        ([], {"rows": X}, "only to an estimator"),
    ],
)
def test_what_cannot_be_exported_is_named(model, options, cause, tmp_path):
    with pytest.raises(InputError, match=cause):
        export(model, tmp_path, **options)
    assert not list(tmp_path.iterdir())


def run_example(name, folder, monkeypatch, capfd):
    script = Path(__file__).parents[2] / "examples" / name
    assert all(len(each.read_text().splitlines()) < 40 for each in script.parent.glob(f"{script.stem}.*"))
    monkeypatch.setattr(sys, "argv", [name, str(folder)])
    runpy.run_path(script)
    return capfd.readouterr().out


@COMPILES
def test_the_example_takes_a_mixture_to_c(tmp_path, monkeypatch, capfd):
    printed = run_example("mixture_to_c.py", tmp_path, monkeypatch, capfd)
    ours, theirs = np.array(re.findall(r"label (\d) log_density (\S+)", printed), float)
    np.testing.assert_allclose(ours, theirs, atol=0.05)


@COMPILES
def test_the_example_detector_learns_on_the_device(tmp_path, monkeypatch, capfd):
    printed = run_example("anomaly_detector.py", tmp_path, monkeypatch, capfd)
    assert re.search(r"Alarms: 0 in 500 normal readings, 100 in 100", printed)


def test_the_manuals_example_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(
        re.search(r"```python\n(.*?)```", (Path(__file__).parents[2] / "docs/models.md").read_text(), re.DOTALL)[1], {}
    )
    assert type(fixedvq.load("wine.fvq")) is FullGaussian and (tmp_path / "wine/wine_trained.h").exists()

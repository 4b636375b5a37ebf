"""The `reproduce` command."""

import json

import numpy as np
import pytest
import soundfile
from scipy.stats import multivariate_normal

from fixedvq import InputError, evaluate, load_design, reproduce
from fixedvq.audio.synthetic import voice, write_corpus
from fixedvq.corpus import load_corpus
from fixedvq.papers import hardware, li, singh
from fixedvq.report.papers import papers_page


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    folder = tmp_path_factory.mktemp("voices")
    return write_corpus(folder, 16000, speakers=4, background_speakers=4, tests=2, enroll_seconds=4, test_seconds=1)


def write_digits(folder, speakers):
    for speaker, digit, take in np.ndindex(speakers, 2, 2):
        soundfile.write(folder / f"{digit}_<b{speaker}>_{take}.wav", voice(speaker, 2 * digit + take, 0.6, 8000), 8000)
    return folder


def test_without_speech_it_gives_the_tables_that_need_none_and_says_how_to_get_the_rest(run, tmp_path):
    done = run("reproduce", "--out", tmp_path)
    page = (tmp_path / "report.html").read_text()
    assert done.returncode == 0
    assert "reproduce CORPUS" in done.stdout
    assert "In hardware (estimated)" in done.stdout
    assert "Missed: Laplace, one-pass" in done.stdout
    for text in ("Every cell reproduces", "31,874,657", "2.04×", "99.39", "99.88", "99.91", "not run", "Fig. 2.7"):
        assert text in page


def test_a_corpus_and_digits_fill_in_the_rest(corpus, tmp_path):
    found = reproduce([corpus, write_digits(tmp_path, 4)])
    (comparison,), page = found.comparisons, papers_page(found).html()
    plain = evaluate(
        corpus, design=load_design("paper", {"training.trainer": "lbg"}), with_float=False, with_decisions=False
    )
    np.testing.assert_array_equal(comparison.trainer(singh.LBG).accuracy.scores, plain.fixed.scores)
    operations = [comparison.trainer(name).training_operations for name in ("One-pass", "LBG", "K-means", "EM")]
    assert operations == sorted(operations)
    assert [row.parameters for row in comparison.covariance] == [32 * 41, 41, 231, 4 * 41, 4 * 231]
    assert [row.trials for row in found.phrases[0].rows] == [16] * 4
    assert all(text in page for text in ("Codebook", "PCA to 12", "diagonal assumption", "It is not TIMIT"))
    assert "EER, %: manifest.csv" in page
    assert json.loads(json.dumps(found.summary(), allow_nan=False))["corpora"][0]["table"] == 2


def test_faults_are_named_before_any_work(corpus, tmp_path):
    with pytest.raises(InputError, match="too few digits"):
        reproduce(write_digits(tmp_path, 2))
    with pytest.raises(InputError, match="missing"):
        reproduce(tmp_path / "missing.csv")
    with pytest.raises(InputError, match="a folder is needed"):
        reproduce(out=corpus)
    with pytest.raises(InputError, match="--seeds"):
        reproduce(seeds=0)


def test_identification_needs_the_owner_to_score_highest(corpus):
    loaded = load_corpus(corpus)
    scores = loaded.trial_target.astype(float)
    assert singh.identified(loaded, scores) == 1
    scores[np.flatnonzero(~loaded.trial_target)[0]] = 1
    assert singh.identified(loaded, scores) == 1 - 1 / len(loaded.tests)


def test_table_3_in_gates_counts_each_engine_once_and_its_cycles_for_every_iteration():
    found = hardware.in_gates(load_design("paper", {"training.iterations": 4, "training.em_iterations": 3}))
    (em, kmeans, last_level), (whole_em, whole_kmeans, whole_lbg, codebook) = found.iteration, found.whole
    products = 2400 * 32 * 20  # Table 3's for K-means, and the engine makes one a cycle
    assert products < kmeans.cycles == last_level.cycles < 1.1 * products
    assert (codebook.gates, codebook.cycles) == (kmeans.gates, 4 * kmeans.cycles)
    assert (whole_em.gates, whole_em.cycles) == (kmeans.gates + em.gates, whole_kmeans.cycles + 3 * em.cycles)
    assert kmeans.gates < whole_kmeans.gates == whole_lbg.gates < whole_em.gates
    assert whole_lbg.cycles - (whole_kmeans.cycles - codebook.cycles) == pytest.approx(62 / 32 * products, rel=0.2)


def test_the_books_operation_example():
    example = li.ImageExample.count()
    assert (example.formula_selection, example.formula_iteration) == (21_889_024, 50_331_648)
    assert example.observed_selection < example.formula_selection


def test_the_correlated_source_is_the_books():
    points = li.CORRELATED.sample(np.random.default_rng(0))
    np.testing.assert_allclose(multivariate_normal.fit(points)[1], [[1, 0.8], [0.8, 1]], atol=0.05)

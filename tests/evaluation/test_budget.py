"""The error budget, and the headline that it feeds."""

import json
import runpy
from pathlib import Path

import pytest

import fixedvq
from fixedvq import load_design
from fixedvq.audio.synthetic import write_corpus
from fixedvq.design import NAMED_DESIGNS
from fixedvq.design.arithmetic import ARITHMETIC, WORD_LENGTHS, most_exact
from fixedvq.report.evaluation import CANNOT_TELL, damage

SHORTEST = {
    "frontend.window_bits": 2,
    "frontend.fft_bits": 12,
    "frontend.twiddle_bits": 3,
    "frontend.spectrum_bits": 8,
    "frontend.mel_bits": 3,
    "frontend.log_table_bits": 1,
    "frontend.log_bits": 6,
    "features.dct_bits": 3,
    "features.bits": 2,
    "model.mean_bits": 3,
    "model.precision_bits": 5,
    "scoring.exp_table_bits": 3,
}
COLLAPSE = {"features.bits": 2, "features.overflow": "wrap", "frontend.fft_bits": 12}


@pytest.fixture(scope="module")
def manifest(tmp_path_factory):
    folder = tmp_path_factory.mktemp("corpus")
    return write_corpus(folder, 16000, speakers=3, background_speakers=4, tests=3, enroll_seconds=5, test_seconds=1.5)


def evaluate(manifest, settings, name="paper"):
    return fixedvq.evaluate(manifest, design=load_design(name, settings), with_decisions=False)


@pytest.mark.filterwarnings("ignore:an EER")
@pytest.mark.parametrize("field", WORD_LENGTHS)
def test_the_shortest_word_is_named_first_with_the_error_that_the_stages_show(manifest, field):
    evaluation = evaluate(manifest, {field: SHORTEST[field]})
    first = evaluation.error_budget[0]
    assert (first.field, first.value, first.next_value) == (field, SHORTEST[field], SHORTEST[field] + 1)
    assert first.snr_db == pytest.approx(evaluation.comparison.snr_db("frame ratios"), abs=2)
    assert first.gain_db > 0


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("paper", {"frontend.window_bits": 3, "frontend.twiddle_bits": 4}),
        ("paper", {"features.dct_bits": 5, "model.mean_bits": 4, "features.pca": 12}),
        ("lean", {"frontend.fft_bits": 12, "features.bits": 3}),
        ("accurate", {"frontend.fft": "packed", "frontend.log_bits": 6, "model.precision_bits": 5}),
    ],
)
def test_two_short_words_are_both_named(manifest, name, settings):
    budget = evaluate(manifest, settings, name).error_budget
    assert {each.field for each in budget[:2]} == settings.keys() & set(WORD_LENGTHS)
    assert sorted(each.field for each in budget) == sorted(ARITHMETIC)


def test_the_gain_is_what_the_next_bit_gives(manifest):
    short, longer = (evaluate(manifest, {"features.bits": bits}).error_budget[0] for bits in (3, 4))
    assert short.gain_db == pytest.approx(longer.snr_db - short.snr_db)
    assert short.gain_db == pytest.approx(6, abs=1.5)


@pytest.mark.filterwarnings("ignore:an EER")
def test_a_mode_is_blamed_only_where_a_short_word_makes_it_matter(manifest):
    short, long = (evaluate(manifest, {"features.rounding": "floor", "features.bits": bits}) for bits in (3, 8))
    assert [each.field for each in short.comparison.budget.causes] == ["features.bits", "features.rounding"]
    assert not long.damaged


def test_a_word_that_is_unused_or_at_its_longest_has_no_error_of_its_own(manifest):
    evaluation = evaluate(manifest, {"frontend.fft": "packed", "frontend.fft_bits": 12})
    entries = {each.field: each for each in evaluation.error_budget}
    assert entries["frontend.fft_bits"].own_snr_db is entries["features.bits"].own_snr_db is None
    assert entries["features.bits"].next_value is entries["features.bits"].gain_db is None


def test_words_that_share_a_product_do_not_take_from_each_other():
    lopsided = load_design("paper", {"frontend.fft_bits": 22, "frontend.twiddle_bits": 9, "frontend.window_bits": 9})
    assert most_exact(lopsided) == most_exact(load_design("paper", SHORTEST)) == most_exact(load_design("paper"))


@pytest.mark.parametrize("name", NAMED_DESIGNS)
def test_no_named_design_is_called_damaged(manifest, name):
    assert not damage(evaluate(manifest, {}, name))


def test_a_collapse_leads_the_terminal_and_the_page(run, manifest, tmp_path):
    flags = [f"--set={key}={value}" for key, value in COLLAPSE.items()]
    printed = run("evaluate", manifest, "--out", tmp_path, "--no-decisions", *flags).stdout
    page, found = (tmp_path / "report.html").read_text("utf-8"), json.loads((tmp_path / "result.json").read_text())
    assert printed.startswith("The arithmetic damages the scores. The cause is `features.bits = 2`")
    assert page.index("features.bits = 2") < page.index("EER") < page.index("<svg")
    assert (tmp_path / "figures/error-budget.png").exists()
    assert CANNOT_TELL not in printed + page
    assert found["damaged_by"][0] == found["error_budget"][0]["field"] == "features.bits"
    assert [each["snr_db"] for each in found["error_budget"]] == sorted(e["snr_db"] for e in found["error_budget"])


@pytest.mark.filterwarnings("ignore:an EER")
def test_damage_that_no_longer_word_cures_is_reported_too(manifest):
    (text,) = damage(evaluate(manifest, {"features.cepstra": 1, "training.variance_floor": 0.001}))
    assert "The cause is `training.variance_floor = 0.001`" in text


def test_wrapped_values_are_counted_like_saturated_ones(manifest):
    wrapped, saturated = (
        evaluate(manifest, {"features.bits": 3, "features.overflow": each}).summary()["signals"]["features"]
        for each in ("wrap", "saturate")
    )
    assert wrapped["overflows"] == saturated["overflows"] > 0


def test_the_example_finds_the_short_twiddles(capsys, monkeypatch):
    monkeypatch.setattr("sys.argv", ["short_word.py"])
    path = Path(__file__).parents[2] / "examples/short_word.py"
    assert runpy.run_path(path)["worst"].snr_db > 20
    assert capsys.readouterr().out.startswith("frontend.twiddle_bits = 4")
    assert len(path.read_text().splitlines()) < 30

"""`evaluate` and `demo`."""

import csv
import json
import tempfile
from functools import partial

import numpy as np
import pytest
import soundfile
from commands import run_forked, run_fresh
from llreval.quick_eval import tarnon_2_eer

import fixedvq
from fixedvq import InputWarning, load_design
from fixedvq.audio.synthetic import voice, write_corpus
from fixedvq.files.text import csv_text
from fixedvq.report.evaluation import evaluation_page

evaluate = partial(fixedvq.evaluate, with_decisions=False)  # test_operating_point.py has those


@pytest.fixture(scope="module")
def manifest(tmp_path_factory):
    folder = tmp_path_factory.mktemp("corpus")
    return write_corpus(folder, 16000, speakers=5, background_speakers=6, tests=4, enroll_seconds=5, test_seconds=0.5)


def read_rows(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def changed_manifest(manifest, path, change):
    rows = [[row["role"], row["speaker"], str(manifest.parent / row["path"])] for row in read_rows(manifest)]
    path.write_text(csv_text([["role", "speaker", "path"], *change(rows)]), encoding="utf-8")
    return path


def contents(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_the_scores_written_give_the_error_rates_reported(run, manifest, tmp_path):
    result = run("evaluate", manifest, "--out", tmp_path, "--set", "features.bits=2", "--no-decisions", "--json")
    found, rows = json.loads(result.stdout), read_rows(tmp_path / "scores.csv")
    assert found == json.loads((tmp_path / "result.json").read_text())
    assert (list(rows[0]), len(rows)) == (["speaker", "test", "target", "fixed", "float", "decision"], 100)
    assert all(row["target"] == str(int(row["test"].startswith(row["speaker"]))) for row in rows)
    for system in ("fixed", "float"):
        targets, impostors = (np.array([float(row[system]) for row in rows if row["target"] == each]) for each in "10")
        assert found[system]["eer_percent"] == pytest.approx(100 * tarnon_2_eer(targets, impostors), abs=1e-4)
    assert found["fixed"]["loss_percent"] == pytest.approx(
        found["fixed"]["eer_percent"] - found["float"]["eer_percent"]
    )
    assert found["fixed"]["loss_percent"] > 0
    assert found["counts"]["observed"] == found["counts"]["published"]
    assert found["signals"]["features"]["saturations"] > 0
    assert load_design(tmp_path / "design.toml").features.bits == 2
    assert {"report.html", "figures/det.png", "fvq_tables.h", "fvq_background.h"} <= set(contents(tmp_path))


def test_leaving_out_the_float_reference_changes_no_integer_score(run, manifest, tmp_path):
    for name, flags in (("both", []), ("fixed", ["--no-float"])):
        assert run("evaluate", manifest, "--out", tmp_path / name, *flags).returncode == 0
    both, fixed = (read_rows(tmp_path / name / "scores.csv") for name in ("both", "fixed"))
    assert fixed == [row | {"float": ""} for row in both]


def test_seeds_count_up_from_the_designs(manifest):
    both, second = (
        evaluate(manifest, design=load_design("paper", {"training.seed": seed}), seeds=seeds, with_float=False).fixed
        for seed, seeds in ((7, 2), (8, 1))
    )
    assert np.array_equal(both.scores[1], second.scores[0])
    assert not np.array_equal(*both.scores)
    assert both.eer.value == pytest.approx(np.mean(both.eer_by_seed))


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("paper", {"frontend.sample_rate": 8000}),
        ("paper", {"features.pca": 10, "features.deltas": True}),
        ("paper", {"scoring.method": "codebook"}),
        ("paper", {"training.trainer": "segmental", "training.states": 2}),
        ("lean", {}),
        ("accurate", {}),
    ],
)
def test_quantised_float_models_score_close_to_float(manifest, name, settings):
    evaluation = evaluate(manifest, design=load_design(name, settings))
    snr = {stage.stage: stage.snr_db for stage in evaluation.comparison.stages}
    assert snr["log mel"] > 50 and snr["cepstra"] > 45 and snr["features"] > 30
    assert snr["frame ratios"] > 15 and snr["scores, float-trained models"] > 20
    assert all(each.bits_used <= each.word.bits for each in evaluation.sample.signals)
    assert "Error by stage" in evaluation_page(evaluation).html()


def test_one_dimension_has_no_picture_of_frames(manifest):
    pages = (evaluation_page(evaluate(manifest, design=load_design("paper", {"features.cepstra": n}))) for n in (1, 2))
    assert [page.html().count("<svg") for page in pages] == [2, 3]


def test_a_shorter_word_shows_at_its_own_stage(manifest):
    full, short = (
        {stage.stage: stage.snr_db for stage in evaluate(manifest, design=design).comparison.stages}
        for design in ("paper", load_design("paper", {"features.bits": 4}))
    )
    assert short["cepstra"] == full["cepstra"]
    assert short["features"] == pytest.approx(10 * np.log10(12 / 0.5**2), abs=1.5)  # steps of half a deviation


def test_silent_tests_and_every_warning_are_reported(manifest, tmp_path):
    soundfile.write(tmp_path / "silent.wav", np.zeros(8000), 16000)
    soundfile.write(tmp_path / "loud.wav", voice(0, 9, 1, 16000) / 1000, 16000, "FLOAT")
    added = [["test", "synthetic00", name] for name in ("silent.wav", "loud.wav")]
    path = changed_manifest(manifest, tmp_path / "m.csv", lambda rows: [*rows, *added, ["background", *rows[-1][1:]]])
    with pytest.warns(InputWarning) as caught:
        found = evaluate(path, tmp_path / "out").summary()
    assert len(caught) == len(found["warnings"]) == 3
    assert found["tests_without_speech"] == ["silent.wav"]
    assert found["fixed"]["eer_percent"] > 0
    rows = [row for row in read_rows(tmp_path / "out" / "scores.csv") if row["test"] == "silent.wav"]
    assert [(row["fixed"], row["float"]) for row in rows] == [("", "")] * 5
    for words in ("also in the background", "loud.wav", "count as rejects: 1,"):
        assert words in (tmp_path / "out" / "report.html").read_text(encoding="utf-8")


def test_speakers_names_stay_text(manifest, tmp_path):
    names = {f"synthetic0{index}": name for index, name in enumerate(["<b>", "=1+1", 'a,"b"', "Zoë", "a*/b"])}
    path = changed_manifest(manifest, tmp_path / "m.csv", lambda rows: [[a, names.get(b, b), c] for a, b, c in rows])
    evaluate(path, tmp_path / "out", with_float=False)
    assert {row["speaker"] for row in read_rows(tmp_path / "out" / "scores.csv")} == {*names.values(), "'=1+1"} - {
        "=1+1"
    }
    html = (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
    assert "&lt;b&gt;" in html and "<b>" not in html


def test_the_manifest_of_a_split_folder_repeats_the_evaluation(tmp_path):
    write_corpus(tmp_path / "voices", 16000, speakers=8, background_speakers=0, tests=3, enroll_seconds=4).unlink()
    first = evaluate(tmp_path / "voices", tmp_path / "out", with_float=False)
    again = evaluate(tmp_path / "out" / "manifest.csv", tmp_path / "out", with_float=False)
    assert list(again.scores_csv()) == list(first.scores_csv())


def test_a_trial_list_chooses_the_trials(run, manifest, tmp_path):
    lines = ["1 synthetic00/take0.wav synthetic00/take1.wav", "0 synthetic00/take0.wav synthetic01/take1.wav"]
    (trials := tmp_path / "trials.txt").write_text("\n".join(lines))
    assert run("evaluate", manifest, "--trials", trials, "--out", tmp_path / "out").returncode == 0
    assert [row["target"] for row in read_rows(tmp_path / "out" / "scores.csv")] == ["1", "0"]


@pytest.mark.parametrize(
    ("change", "flags", "cause"),
    [
        (lambda rows: [*rows, ["test", "a", "absent.wav"]], [], "absent.wav"),
        (lambda rows: [row for row in rows if row[0] != "background"], [], "no background"),
        (lambda rows: [*rows, ["enroll", "mute", "silent.wav"]], [], "'mute'"),
        (list, ["--seeds", "0"], "--seeds"),
        (list, ["--set", "features.bit=4"], "features.bits"),
        (list, ["--trainer", "lbg", "--set", "training.components=24"], "power of two"),
    ],
)
def test_bad_input_gets_one_line_and_no_output(run, manifest, tmp_path, change, flags, cause):
    soundfile.write(tmp_path / "silent.wav", np.zeros(8000), 16000)
    result = run("evaluate", changed_manifest(manifest, tmp_path / "m.csv", change), "--out", tmp_path / "out", *flags)
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (2, "", 1)
    assert cause in result.stderr
    assert not (tmp_path / "out").exists()


def test_no_input_is_overwritten(run, manifest, tmp_path):
    path = changed_manifest(manifest, tmp_path / "scores.csv", list)
    (design := tmp_path / "design.toml").write_text("# mine\n")
    before = contents(tmp_path)
    for arguments in (["evaluate", path], ["evaluate", manifest, "--design", design], ["demo", "--design", design]):
        assert "is an input" in run(*arguments, "--out", tmp_path).stderr
    assert contents(tmp_path) == before


def test_the_demo_is_labelled_and_the_same_each_time(tmp_path):
    for name, run in (("first", run_fresh), ("second", run_forked)):
        assert "synthetic" in run("demo", "--out", tmp_path / name).stdout
    files = contents(tmp_path / "first")
    assert files == contents(tmp_path / "second")
    assert b"These voices are synthetic" in files["report.html"]
    found = json.loads(files["result.json"])
    assert 0 < found["fixed"]["eer_percent"] < 10
    rejected = [row["decision"] != "accept" for row in read_rows(tmp_path / "first/scores.csv") if row["target"] == "1"]
    assert found["decisions"]["false_reject_percent"] == pytest.approx(100 * np.mean(rejected))
    assert found["decisions"]["too_little_speech_percent"] < 20
    assert not any(tempfile.gettempdir().encode() in data for data in files.values())


@pytest.mark.parametrize("name", ["paper", "accurate"])
def test_a_corpus_whose_every_test_is_silent_still_gets_its_report(manifest, tmp_path, name):
    soundfile.write(tmp_path / "silent.wav", np.zeros(100), 16000)
    silent = ["test", "synthetic00", "silent.wav"]
    path = changed_manifest(manifest, tmp_path / "m.csv", lambda rows: [*(r for r in rows if r[0] != "test"), silent])
    with pytest.warns(InputWarning, match="rejects|near chance"):
        assert evaluate(path, tmp_path / "out", name).fixed.eer.value == 0.5


def test_two_speakers_with_one_test_each_get_no_interval_and_no_finding(run, tmp_path):
    manifest = write_corpus(tmp_path / "voices", 16000, speakers=2, background_speakers=3, tests=1)
    printed = run("evaluate", manifest, "--out", tmp_path / "out").stdout
    assert "too few speakers for an interval" in printed and "95%" not in printed
    assert "Fixed point is" not in printed
    found = json.loads((tmp_path / "out/result.json").read_text())
    assert found["fixed"]["loss_interval_percent"] is found["decisions"]["false_accept_interval_percent"] is None
    assert "nan" not in (tmp_path / "out/report.html").read_text(encoding="utf-8").split()


def test_labels_that_are_not_people_get_a_warning(tmp_path):
    manifest = write_corpus(tmp_path, 16000, speakers=6, tests=6, enroll_seconds=3, test_seconds=0.5)

    def by_take(rows):
        return [[a, f"synthetic0{int(c[-5]) - 1}" if a == "test" else b, c] for a, b, c in rows]

    assert not evaluate(manifest, with_float=False).warnings
    with pytest.warns(InputWarning, match="near chance"):
        evaluate(changed_manifest(manifest, tmp_path / "m.csv", by_take), tmp_path / "out", with_float=False)
    assert "near chance" in (tmp_path / "out/report.html").read_text(encoding="utf-8")

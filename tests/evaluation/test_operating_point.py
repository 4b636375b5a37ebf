"""The false accepts and false rejects that `evaluate` reports."""

import csv
import json

import numpy as np
import pytest
import soundfile

import fixedvq
from fixedvq import InputError, InputWarning, TooLittleSpeech, evaluate, load_design
from fixedvq.audio.synthetic import voice, write_corpus
from fixedvq.background_training import synthetic_background
from fixedvq.files.text import csv_text

pytestmark = pytest.mark.filterwarnings("ignore::fixedvq.InputWarning")

SPEAKERS = 7


@pytest.fixture(scope="module")
def manifest(tmp_path_factory):
    """No background rows. The last speaker's enrolment is silent, and each one's first test is too short."""
    folder, rows = tmp_path_factory.mktemp("voices"), [["role", "speaker", "path"]]
    for speaker in range(SPEAKERS):
        for take, seconds in enumerate([12, 0.3, 2, 3]):
            samples = voice(speaker, take, seconds, 16000) * (take > 0 or speaker < SPEAKERS - 1)
            soundfile.write(folder / f"{speaker}-{take}.wav", samples, 16000)
            rows.append(["test" if take else "enroll", f"s{speaker}", f"{speaker}-{take}.wav"])
    (folder / "manifest.csv").write_text(csv_text(rows))
    return folder / "manifest.csv"


@pytest.fixture(scope="module")
def background(tmp_path_factory):
    path = tmp_path_factory.mktemp("background") / "own.fvq"
    fixedvq.save(synthetic_background(load_design("lean")), path)
    return path


def one_by_one(folder, background, rate):
    """Each trial's decision from `enroll` and `verify`, by speaker and test."""
    tests, found = [f"{speaker}-{take}.wav" for speaker in range(SPEAKERS) for take in (1, 2, 3)], {}
    for speaker in range(SPEAKERS):
        try:
            model = fixedvq.enroll(folder / f"{speaker}-0.wav", background=background)
            said = [fixedvq.verify(model, folder / test, rate).to_json()["decision"] for test in tests]
        except TooLittleSpeech:
            said = ["not_enrolled"] * len(tests)
        found |= {(f"s{speaker}", test): each for test, each in zip(tests, said, strict=True)}
    return found


def rates_of(decisions):
    owners = [said for (speaker, test), said in decisions.items() if speaker[1] == test[0]]
    others = [said for (speaker, test), said in decisions.items() if speaker[1] != test[0] and said != "not_enrolled"]
    return {
        "false_accept_percent": pytest.approx(100 * others.count("accept") / len(others)),
        "false_reject_percent": pytest.approx(100 - 100 * owners.count("accept") / len(owners)),
        "too_little_speech_percent": pytest.approx(
            100 * np.mean([each not in ("accept", "reject") for each in owners])
        ),
    }


@pytest.mark.parametrize("name", ["paper", "accurate", None])
def test_the_rates_are_those_of_enroll_and_verify(run, manifest, background, tmp_path, name):
    given = name or background
    done = run("evaluate", manifest, "--background", given, "--false-accept-rate", 0.03, "--out", tmp_path, "--json")
    found, expected = json.loads(done.stdout)["decisions"], one_by_one(manifest.parent, given, 0.03)
    with (tmp_path / "scores.csv").open(encoding="utf-8") as file:
        assert {(row["speaker"], row["test"]): row["decision"] for row in csv.DictReader(file)} == expected
    assert {"too_little_speech", "not_enrolled"} < set(expected.values())
    assert {key: found[key] for key in rates_of(expected)} == rates_of(expected)
    assert (found["background"], found["false_accept_rate"]) == ("given", 0.03)
    assert "too little speech to enrol: 1, such as 's6'" in done.stderr
    for row in found["by_speaker"]:
        own = {test: said for (speaker, test), said in expected.items() if speaker == row["speaker"]}
        assert row["false_accepts"] == sum(b == "accept" for a, b in own.items() if a[0] != row["speaker"][1])
        assert row["false_rejects"] == sum(b != "accept" for a, b in own.items() if a[0] == row["speaker"][1])


def test_every_rate_of_the_table_is_what_verify_gives(manifest, background):
    table = evaluate(manifest, background=background, with_float=False).summary()["decisions"]["by_rate"]
    assert table[0]["false_accept_percent"] < table[-1]["false_accept_percent"]
    for row in (table[0], table[-1]):
        expected = rates_of(one_by_one(manifest.parent, background, row["false_accept_rate"]))
        assert {key: row[key] for key in expected} == expected


@pytest.mark.parametrize("settings", [{}, {"features.pca": 10}])
def test_a_given_background_has_a_float_twin(manifest, settings):
    given = synthetic_background(load_design("lean", settings))
    evaluation = evaluate(manifest, background=given)
    assert np.array_equal(evaluation.scorer.background.words, given.scorer.background.words)
    snr = {each.stage: each.snr_db for each in evaluation.comparison.stages}
    assert snr["scores, integer-trained models"] > 20
    fixed, exact = evaluation.decisions.operating, evaluation.decisions.in_float
    assert exact.too_little_speech.value == fixed.too_little_speech.value > 0
    assert exact.false_accept.value == pytest.approx(fixed.false_accept.value, abs=0.02)  # two trials


def test_the_integer_decision_is_within_a_point_of_float_on_real_speech(speech):
    decisions = evaluate(speech / "same-chapter.csv", background="lean").summary()["decisions"]
    for key in ("false_accept_percent", "false_reject_percent"):
        assert decisions[key] == pytest.approx(decisions["float"][key], abs=1)


def test_short_background_rows_lead_to_cross_validation(background, tmp_path, monkeypatch):
    taught = []

    def train(design, clips, **_):
        if not (enrolled := {clip.speaker for clip in clips if clip.speaker < "synthetic06"}):
            raise InputError("too little speech")
        taught.append(enrolled)
        return fixedvq.load(background)

    monkeypatch.setattr("fixedvq.background_training.train_background", train)
    monkeypatch.setattr("fixedvq.workflows.evaluate.shipped_background", lambda design: None)
    manifest = write_corpus(tmp_path, 16000, speakers=6, background_speakers=2, tests=1)
    folded, whole = (
        evaluate(manifest, design="lean", background=each, with_float=False) for each in (None, background)
    )
    assert folded.decisions.source == "cross-validated"
    assert [len(each) for each in taught] == [3, 3] and not taught[0] & taught[1]
    rows, all_rows = (list(csv.DictReader("".join(each.scores_csv()).splitlines())) for each in (folded, whole))
    for row, full in zip(rows, all_rows, strict=True):
        together = (row["speaker"] in taught[0]) == (row["test"][:11] in taught[0])
        assert row["decision"] == (full["decision"] if together else "")
    assert {(each.target_trials, each.impostor_trials) for each in folded.decisions.by_speaker} == {(1, 2)}


def test_the_report_leads_with_the_decisions(manifest, background, tmp_path):
    rates = evaluate(manifest, tmp_path, background=background).decisions.operating
    html = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert html.index("<dt>False accepts") < html.index("<dt>False rejects") < html.index("<dt>EER")
    assert f"<strong>{100 * rates.false_reject.value:.2f}%" in html
    assert ">operating point</text>" in html


def test_without_a_background_the_source_of_the_decision_is_named(tmp_path):
    sizes = {"speakers": 3, "tests": 1, "background_seconds": 10}
    manifest = write_corpus(tmp_path / "many", 16000, background_speakers=12, **sizes)
    shipped, given = (evaluate(manifest, design="lean", background=each, with_float=False) for each in (None, "lean"))
    assert shipped.decisions.source == "shipped"
    assert np.array_equal(shipped.decisions.outcomes, given.decisions.outcomes)
    assert not np.array_equal(shipped.fixed.scores, given.fixed.scores)
    other = load_design("lean", {"features.cepstra": 16})
    assert evaluate(manifest, design=other, with_float=False).decisions.source == "trained"
    few = write_corpus(tmp_path / "few", 16000, background_speakers=2, **sizes)
    with pytest.warns(InputWarning, match="no decisions were measured, since no shipped background fits"):
        assert evaluate(few, tmp_path / "out", other, with_float=False).summary()["decisions"] is None
    assert "no decisions were measured" in (tmp_path / "out/report.html").read_text(encoding="utf-8")


def test_a_corpus_on_which_nobody_can_enrol(tmp_path):
    manifest = write_corpus(tmp_path, 16000, speakers=2, background_speakers=2, tests=1, enroll_seconds=2)
    with pytest.warns(InputWarning, match="`enroll` refuses every speaker"):
        assert evaluate(manifest, with_float=False).decisions is None
    with pytest.raises(TooLittleSpeech, match="synthetic00"):
        evaluate(manifest, background="paper")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"background": "lean", "design": "paper"}, "the background was trained with"),
        ({"background": "lean", "false_accept_rate": 0.9}, "calibrated"),
        ({"false_accept_rate": 5}, "0.01 is 1%"),
        ({"background": "lean", "with_decisions": False}, "--no-decisions"),
        ({"background": "absent.fvq"}, "absent.fvq"),
    ],
)
def test_a_bad_request_is_refused_before_the_corpus_is_read(options, cause):
    with pytest.raises(InputError, match=cause):
        evaluate("no such corpus", **options)

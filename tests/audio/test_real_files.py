"""Files as users have them, through whole commands. test_audio.py and test_corpus.py hold the readers' own cases."""

import os
import subprocess
import sys

import numpy as np
import pytest
import soundfile

import fixedvq
from fixedvq import Decision, InputError
from fixedvq.audio.synthetic import voice, write_corpus

pytestmark = pytest.mark.filterwarnings("ignore::fixedvq.InputWarning")


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def voices(tmp_path_factory):
    """A folder of speakers' folders, with no manifest."""
    folder = tmp_path_factory.mktemp("voices")
    write_corpus(folder, 16000, speakers=4, background_speakers=0, tests=2, enroll_seconds=4).unlink()
    return folder


def test_telephone_speech_from_training_to_a_decision(speech):
    def takes(speaker, pattern):
        return sorted((speech / "digits" / speaker).glob(f"*_{pattern}.wav"))

    with pytest.raises(InputError, match=r"--set frontend\.sample_rate=8000"):
        fixedvq.enroll(takes("theo", "0"))
    design = fixedvq.load_design("accurate", {"frontend.sample_rate": 8000})
    with pytest.raises(InputError, match="6 speakers with enough speech"):
        fixedvq.train(speech / "digits", design=design)
    theo = fixedvq.enroll(takes("theo", "[0-5]"), background=fixedvq.train(speech / "an4", design=design, effort=0.04))
    for speaker, decision in (("theo", Decision.ACCEPT), ("lucas", Decision.REJECT)):
        digits = np.concatenate([soundfile.read(path)[0] for path in takes(speaker, "7")])
        assert fixedvq.verify(theo, digits).decision == decision


@pytest.mark.parametrize("reference", [False, True])
@pytest.mark.parametrize("seconds", [0, 170])
def test_features_saved_in_pieces_load_whole(seconds, reference, tmp_path):
    pcm = np.resize(voice(0, 0, 1, 16000), 16000 * seconds + 1)
    values = fixedvq.features(pcm, tmp_path / "f.npy", reference=reference).values
    assert values.shape == (max(0, 100 * seconds - 1), 20)
    assert np.array_equal(np.load(tmp_path / "f.npy"), values)
    assert np.allclose(values[200:], values[100:-100], atol=1e-4)  # the audio repeats each second


@pytest.mark.parametrize("name", ["Makefile", "CMakeLists.txt", "design.toml", "fvq.c"])
def test_export_keeps_a_users_own_file(name, tmp_path):
    (tmp_path / name).write_text("# mine\n")
    with pytest.raises(InputError, match=f"{name}: fixedvq did not write"):
        fixedvq.export([], tmp_path, "lean")
    assert contents(tmp_path) == {tmp_path / name: b"# mine\n"}


def test_export_replaces_its_own_files_unless_one_is_its_design(run, tmp_path):
    for name in ("paper", "lean"):
        fixedvq.export([], tmp_path, name)
    assert fixedvq.load_design(tmp_path / "design.toml") == fixedvq.load_design("lean")
    assert "is an input" in run("export", "--design", tmp_path / "design.toml", "--out", tmp_path).stderr


@pytest.mark.parametrize("name", ["design.toml", "manifest.csv"])
def test_evaluate_keeps_a_users_own_file(name, voices, tmp_path):
    (tmp_path / name).write_text("role,speaker,path\n")
    with pytest.raises(InputError, match=f"{name}: fixedvq did not write"):
        fixedvq.evaluate(voices, tmp_path)
    assert contents(tmp_path) == {tmp_path / name: b"role,speaker,path\n"}


def test_optimize_keeps_a_users_own_design(voices, tmp_path):
    (tmp_path / "design.toml").write_text("# mine\n")
    with pytest.raises(InputError, match="fixedvq did not write"):
        fixedvq.optimize(voices, 1, tmp_path)


def test_evaluate_replaces_its_own_files(voices, tmp_path):
    for name in ("paper", "lean"):
        evaluation = fixedvq.evaluate(voices, tmp_path, name, with_float=False)
    assert (tmp_path / "scores.csv").read_text() == "".join(evaluation.scores_csv())


def test_a_name_outside_the_terminals_character_set_is_escaped(tmp_path):
    fixedvq.enroll(voice(1, 0, 20, 16000), tmp_path / "a.fvq", "lean", name="李")
    command = [sys.executable, "-m", "fixedvq", "inspect", tmp_path / "a.fvq"]
    assert b"\\u674e" in subprocess.check_output(command, env=os.environ | {"PYTHONIOENCODING": "cp1252"})


@pytest.mark.parametrize("arguments", [["verfy"], ["verify", "a.fvq"], ["verify", "a", "b", "--raw-rate", "16k"]])
def test_a_mistyped_command_gets_one_line(arguments, run):
    done = run(*arguments)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)


def test_a_corpus_too_large_to_hold_gives_the_same_scores(voices, monkeypatch):
    held = fixedvq.evaluate(voices).comparison.reference.scores
    monkeypatch.setattr("fixedvq.evaluation.spool.HELD_BYTES", 1)
    monkeypatch.setattr("fixedvq.evaluation.experiment.LARGE_FILE_BYTES", 1)
    monkeypatch.setattr("fixedvq.reference.scoring.FRAMES_AT_ONCE", 37)
    assert np.allclose(fixedvq.evaluate(voices).comparison.reference.scores, held, rtol=0, atol=1e-6)

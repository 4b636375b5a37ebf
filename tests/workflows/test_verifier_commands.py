"""train, enroll, verify, identify, inspect and convert as a user runs them, on synthetic voices."""

import json

import numpy as np
import pytest
import soundfile

import fixedvq
from fixedvq import InputError
from fixedvq.audio.synthetic import voice, write_corpus

pytestmark = pytest.mark.filterwarnings("ignore::fixedvq.InputWarning")
NAME = "Zoë <b>\x1b[2J"


@pytest.fixture(scope="module")
def home(tmp_path_factory, run):
    """A background, and speakers 100 (`a.fvq`) and 101 (`b.fvq`) with a test of each."""
    home = tmp_path_factory.mktemp("verifier")
    corpus = write_corpus(home / "corpus", 16000, speakers=12, background_speakers=12, tests=4)
    trained = run("train", corpus, "--design", "lean", "--effort", 0.3, "--out", home / "bg.fvq", "--json")
    assert json.loads(trained.stdout)["trained_on"]["speakers"] == 24, trained.stderr
    for name, speaker in (("a", 100), ("b", 101)):
        for take, seconds in enumerate((15, 15, 5)):
            soundfile.write(home / f"{name}{take}.wav", voice(speaker, take, seconds, 16000), 16000)
    takes = [home / "a0.wav", home / "a1.wav"]
    assert not run(
        "enroll", *takes, "--background", home / "bg.fvq", "--name", NAME, "--out", home / "a.fvq"
    ).returncode
    fixedvq.enroll([home / "b0.wav", home / "b1.wav"], home / "b.fvq", background=home / "bg.fvq")
    soundfile.write(home / "silence.wav", np.zeros(48000), 16000)
    return home


@pytest.mark.parametrize(
    ("audio", "status", "decision"), [("a2", 0, "accept"), ("b2", 1, "reject"), ("silence", 3, "too_little_speech")]
)
def test_verify_exits_with_its_decision(audio, status, decision, home, run):
    done = run("verify", home / "a.fvq", home / f"{audio}.wav", "--json")
    result = json.loads(done.stdout)
    assert (done.returncode, result["decision"], result["speaker"]) == (status, decision, NAME)
    assert result["reason"] == {0: None, 1: "other_voice", 3: "too_short"}[status]
    assert result["score"] is None if status == 3 else (result["score"] > result["threshold"]) == (status == 0)


def test_an_error_is_one_line_and_status_2(home, run):
    done = run("verify", home / "bg.fvq", home / "a2.wav")
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)


def test_too_little_speech_to_enrol_is_status_3_and_writes_nothing(home, run):
    assert run("enroll", home / "silence.wav", "--out", home / "no.fvq").returncode == 3
    assert not (home / "no.fvq").exists()


def test_identify_ranks_and_keeps_names_as_text(home, run):
    lines = run("identify", home / "b2.wav", home / "a.fvq", home / "b.fvq").stdout.splitlines()
    assert lines[0].startswith("accept: b ") and lines[1].startswith("reject: Zoë <b>\\x1b[2J ")
    assert fixedvq.identify(home / "b2.wav", [home / "a.fvq"]).speaker is None
    with pytest.raises(InputError, match="cannot be compared"):
        fixedvq.identify(home / "b2.wav", [home / "a.fvq", fixedvq.enroll(voice(1, 0, 20, 16000), design="paper")])


@pytest.mark.parametrize(("audio", "status"), [("a2", 0), ("b2", 1), ("silence", 3)])
def test_identify_exits_0_only_if_it_names_someone(audio, status, home, run):
    assert run("identify", home / f"{audio}.wav", home / "a.fvq").returncode == status


def test_a_devices_bytes_and_raw_audio_give_the_same_score(home, run):
    assert not run("convert", home / "a.fvq", "--device", "--out", home / "a.bin").returncode
    soundfile.read(home / "a2.wav", dtype="int16")[0].tofile(home / "a2.raw")
    options = ("--background", home / "bg.fvq", "--raw-rate", 16000, "--json")
    done = run("verify", home / "a.bin", home / "a2.raw", *options)
    assert json.loads(done.stdout)["score"] == fixedvq.verify(home / "a.fvq", home / "a2.wav").score
    assert fixedvq.inspect(home / "a.fvq").to_json()["speaker_bytes"] == (home / "a.bin").stat().st_size


def test_an_update_may_replace_its_own_model_and_every_attempt_is_listed(home, run):
    fixedvq.save(fixedvq.load(home / "b.fvq"), home / "c.fvq")
    soundfile.write(home / "b3.wav", voice(101, 3, 15, 16000), 16000)
    assert run("enroll", home / "b3.wav", "--update", home / "c.fvq", "--out", home / "c.fvq").stdout.startswith("Upd")
    assert fixedvq.load(home / "c.fvq").speech_seconds > 1.3 * fixedvq.load(home / "b.fvq").speech_seconds
    takes = [soundfile.read(home / f"{name}.wav")[0] for name in ("b2", "silence", "a2")]
    soundfile.write(home / "stream.wav", np.concatenate(takes), 16000)
    done = run("verify", home / "c.fvq", home / "stream.wav", "--every-attempt", "--json")
    assert [each["decision"] for each in json.loads(done.stdout)["attempts"]] == ["accept", "reject"]
    assert done.returncode == 1


def test_inspect_tells_kinds_apart(home, run):
    assert [fixedvq.inspect(x).to_json()["kind"] for x in ("lean", home / "bg.fvq")] == ["design", "background"]
    assert run("inspect", home / "a.fvq").stdout.split()[:2] == ["kind", "speaker"]


def test_a_higher_rate_lowers_the_threshold(home):
    strict, loose = (fixedvq.verify(home / "a.fvq", home / "a2.wav", rate).threshold for rate in (0.01, 0.1))
    assert loose < strict
    for rate in (0, 1, 5, -1, float("nan")):
        with pytest.raises(InputError, match="is 1%"):
            fixedvq.verify(home / "a.fvq", home / "a2.wav", rate)


def test_enroll_keeps_its_inputs_and_its_backgrounds_design(home):
    for out in ("a0.wav", "bg.fvq"):
        with pytest.raises(InputError, match="is an input"):
            fixedvq.enroll(home / "a0.wav", home / out, background=home / "bg.fvq")
    with pytest.raises(InputError, match="was trained with"):
        fixedvq.enroll(home / "a0.wav", design="paper", background=home / "bg.fvq")
    with pytest.raises(InputError, match="no shipped background"):
        fixedvq.enroll(home / "a0.wav", design=fixedvq.load_design("lean", {"features.bits": 6}))


def test_verify_prints_the_confidence_beside_the_threshold_that_inspect_shows(home, run):
    thresholds = fixedvq.inspect(home / "a.fvq").to_json()["thresholds"]
    needed = thresholds["nats"][thresholds["false_accept_rates"].index(0.01)]
    confidence = fixedvq.verify(home / "a.fvq", home / "b2.wav").confidence
    assert f"of {confidence:.2f} and needs over {needed:.2f};" in run("verify", home / "a.fvq", home / "b2.wav").stdout


def test_a_misspelt_name_is_answered_with_the_names():
    with pytest.raises(InputError, match="no such background; use accurate, lean"):
        fixedvq.enroll(np.zeros(16000), background="leen")
    with pytest.raises(InputError, match="no such design; use accurate, lean"):
        fixedvq.inspect("leen")

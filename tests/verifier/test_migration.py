"""Models and designs of 0.1.0. The files in tests/data, and the figures here, came from that release."""

import json
from pathlib import Path

import pytest

import fixedvq
from fixedvq import InputError, InputWarning
from fixedvq.audio.synthetic import voice

DATA = Path(__file__).parents[1] / "data"
# For each design's shipped background: voice(0, 0) enrolled for 24 s, and what `verify` said of other takes.
VERDICTS = json.loads((DATA / "verdicts-0.1.0.json").read_text())

pytestmark = pytest.mark.filterwarnings("ignore::fixedvq.InputWarning")


@pytest.mark.parametrize("name", VERDICTS)
def test_layout_1_finds_its_background_and_keeps_its_scores_and_thresholds(name):
    for speaker, take, seconds, decision, score, threshold in VERDICTS[name]:
        result = fixedvq.verify(DATA / f"{name}-layout1.bin", voice(speaker, take, seconds, 16000), background=name)
        assert (result.decision, result.score) == (decision, score)
        assert decision == fixedvq.Decision.TOO_LITTLE_SPEECH or result.threshold == pytest.approx(threshold, abs=0.02)


def test_convert_gives_bytes_for_new_firmware_and_says_to_enrol_again(tmp_path):
    with pytest.warns(InputWarning, match="enrol again"):
        old = fixedvq.convert(DATA / "lean-layout1.bin", tmp_path / "new.bin", device=True)
    assert (tmp_path / "new.bin").read_bytes()[:4] == b"FVQ\2"
    assert fixedvq.load(tmp_path / "new.bin").to_bytes() == old.to_bytes()
    with pytest.raises(InputError, match="enrol again"):
        fixedvq.enroll(voice(0, 1, 12, 16000), update=old)


@pytest.mark.parametrize("name", VERDICTS)
def test_a_new_enrolment_on_an_old_background_gets_about_the_old_threshold(name):
    old, test = fixedvq.load(DATA / f"{name}-layout1.bin"), voice(0, 0, 28, 16000)[-4 * 16000 :]
    new = fixedvq.enroll(voice(0, 0, 24, 16000), background=old.background)
    assert fixedvq.verify(new, test).threshold == pytest.approx(fixedvq.verify(old, test).threshold, abs=0.35)


def test_a_design_with_a_retired_key_loads_with_a_warning(tmp_path):
    (tmp_path / "old.toml").write_text("[features]\nbits = 6\n[decision]\nvariety = 0.5\nwindow_s = 3\n")
    with pytest.warns(InputWarning, match="decision.variety"):
        design = fixedvq.load_design(tmp_path / "old.toml")
    assert design == fixedvq.load_design("paper", {"features.bits": 6, "decision.window_s": 3})


def test_firmware_commands_take_old_bytes_and_say_to_enrol_again():
    with pytest.warns(InputWarning, match="enrol again"):
        fixedvq.trace(voice(0, 1, 1, 16000), model=DATA / "lean-layout1.bin")


def test_the_threshold_for_many_old_models_keeps_the_slope_of_their_scores():
    background = fixedvq.load(DATA / "lean-layout1.bin").background
    usual, among_10, among_100 = (background.threshold_q8(0.01, models) for models in (1, 10, 100))
    assert 0 < among_100 - among_10 < 2 * (among_10 - usual)


@pytest.mark.parametrize("name", ["format1.fvq", "lean-layout1.bin"])
def test_inspect_gives_the_format_that_the_file_has(name):
    assert fixedvq.inspect(DATA / name).to_json()["format"] == 1

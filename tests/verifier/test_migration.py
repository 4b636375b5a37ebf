"""Models and designs of 0.1.0. The files in tests/data, and the figures here, came from that release.

Those of format 2 and layout 2 are what 0.2.0 converted them to, but for the ones named after it, which it enrolled.
"""

import json
import subprocess
from itertools import product
from pathlib import Path

import pytest
import soundfile
from tools import needs

import fixedvq
from fixedvq import Decision, InputError, InputWarning
from fixedvq.audio.synthetic import voice

DATA = Path(__file__).parents[1] / "data"
# For each design's shipped background: voice(0, 0) enrolled for 24 s, and what `verify` said of other takes.
VERDICTS = json.loads((DATA / "verdicts-0.1.0.json").read_text())
# Each form of a model, with the background that it needs. Those of `lean` are on the one that shipped.
OLD_MODELS = [
    *((name, None) for name in ("format1.fvq", "format2.fvq", "lean-layout1.bin", "lean-layout2.bin")),
    *product(("layout1.bin", "layout2.bin"), ("format1.fvq", "format2.fvq")),
]

pytestmark = pytest.mark.filterwarnings("ignore::fixedvq.InputWarning")


@pytest.mark.parametrize("name", VERDICTS)
def test_layout_1_finds_its_background_and_keeps_its_scores_but_never_accepts(name):
    for speaker, take, seconds, _, score, _ in VERDICTS[name]:
        result = fixedvq.verify(DATA / f"{name}-layout1.bin", voice(speaker, take, seconds, 16000), background=name)
        assert (result.decision, result.reason, result.score) == (Decision.TOO_LITTLE_SPEECH, "enroll_again", score)


@pytest.mark.parametrize(("name", "background"), OLD_MODELS)
def test_every_form_of_an_old_model_scores_converts_and_never_accepts(name, background, tmp_path):
    background, owner = background and DATA / background, voice(0, 1, 3, 16000)
    first = fixedvq.verify(DATA / ("lean-layout1.bin" if "lean" in name else "format1.fvq"), owner)
    assert (first.decision, first.reason, first.confidence) == (Decision.TOO_LITTLE_SPEECH, "enroll_again", None)
    fixedvq.convert(DATA / name, file := tmp_path / "new.fvq", background=background)
    fixedvq.convert(DATA / name, device := tmp_path / "new.bin", device=True, background=background)
    for model, given in ((DATA / name, background), (file, None), (device, file)):
        result = fixedvq.verify(model, owner, 0.05, background=given)
        assert (result.decision, result.reason, result.score) == (first.decision, first.reason, first.score)
    assert fixedvq.identify(owner, [file, file]).reason == "enroll_again"


def test_fingerprints_are_those_of_0_2_0(tmp_path):
    shipped = fixedvq.load(DATA / "lean-layout1.bin").background
    assert shipped.fingerprint == 0x05473F21
    assert fixedvq.load(DATA / "lean-layout2.bin").to_bytes() == (DATA / "lean-layout2.bin").read_bytes()
    assert fixedvq.load(DATA / "format2.fvq").to_bytes() == (DATA / "layout2.bin").read_bytes()


@pytest.mark.parametrize("name", ["lean", "accurate"])
def test_models_of_0_2_0_find_their_background_and_keep_their_scores_odds_and_format(name, tmp_path):
    speaker = fixedvq.load(bytes_ := DATA / f"{name}-0.2.0.bin")
    fixedvq.save(speaker, file := tmp_path / "zoe.fvq")
    assert file.read_bytes().startswith(b'{"fixedvq":2,') and fixedvq.load(file).to_bytes() == bytes_.read_bytes()
    for who, take, seconds, _, score, odds in json.loads((DATA / "verdicts-0.2.0.json").read_text())[name]:
        result = fixedvq.verify(file, voice(who, take, seconds, 16000), 0.1)
        assert (result.score, result.confidence) == (score, odds) and not (who and result)
    assert fixedvq.verify(file, voice(0, 2, 9, 16000), 0.1)
    assert speaker.background.threshold_q8(0.1) > speaker.background.decider.thresholds_q8[-1]
    assert fixedvq.enroll(voice(0, 3, 12, 16000), update=speaker).to_bytes()[:8] == bytes_.read_bytes()[:8]


def test_new_models_have_format_3_and_layout_3(tmp_path):
    speaker = fixedvq.enroll(voice(0, 0, 12, 16000), file := tmp_path / "zoe.fvq")
    assert file.read_bytes().startswith(b'{"fixedvq":3,') and speaker.to_bytes().startswith(b"FVQ\x03")
    with pytest.raises(InputError, match="another background"):
        fixedvq.Speaker.from_bytes(b"FVQ\x02" + speaker.to_bytes()[4:], speaker.background)


def test_converted_bytes_are_still_checked():
    background, data = fixedvq.load(DATA / "format1.fvq").background, (DATA / "layout2.bin").read_bytes()
    with pytest.raises(InputError, match="damaged"):
        fixedvq.Speaker.from_bytes(data[:-1] + bytes([data[-1] ^ 1]), background)
    new = fixedvq.enroll(voice(0, 0, 12, 16000), design="lean")
    for bytes_, other in ((data, new.background), (new.to_bytes(), background)):
        with pytest.raises(InputError, match="another background"):
            fixedvq.Speaker.from_bytes(bytes_, other)


def test_the_commands_exit_3_and_say_to_enrol_again(run, tmp_path):
    soundfile.write(audio := tmp_path / "owner.wav", voice(0, 1, 3, 16000), 16000)
    for done in (run("verify", DATA / "format1.fvq", audio), run("identify", audio, DATA / "format2.fvq")):
        assert done.returncode == 3 and "enrol again" in done.stdout


@needs("gcc", "make")
def test_the_exported_c_scores_never_accepts_and_cannot_enrol(tmp_path):
    fixedvq.export(DATA / "lean-layout1.bin", tmp_path / "c")
    subprocess.run(["make", "check", "example", "CFLAGS=-O0 -Wall -Wextra -Werror"], cwd=tmp_path / "c", check=True)
    owner = voice(0, 1, 3, 16000)
    score = fixedvq.verify(DATA / "lean-layout1.bin", owner).score

    def example(*arguments):
        return subprocess.run([tmp_path / "c/example", *arguments], input=owner.tobytes(), capture_output=True)

    for done in (example(), example("verify", DATA / "lean-layout2.bin")):
        assert done.returncode == 3 and f"enrol again), score {int(256 * score)}/256" in done.stdout.decode()
    assert example("enroll", tmp_path / "new.bin").returncode == 2 and not (tmp_path / "new.bin").exists()


def test_convert_gives_bytes_for_new_firmware_and_says_to_enrol_again(tmp_path):
    with pytest.warns(InputWarning, match="enrol again"):
        old = fixedvq.convert(DATA / "lean-layout1.bin", tmp_path / "new.bin", device=True)
    assert (tmp_path / "new.bin").read_bytes()[:4] == b"FVQ\2"
    assert fixedvq.load(tmp_path / "new.bin").to_bytes() == old.to_bytes()
    with pytest.raises(InputError, match="enrol again"):
        fixedvq.enroll(voice(0, 1, 12, 16000), update=old)


@pytest.mark.parametrize("name", ["format1.fvq", "format2.fvq", "lean-layout1.bin"])
def test_an_old_background_enrols_no_one(name):
    old, talk = fixedvq.load(DATA / name).background, voice(0, 0, 12, 16000)
    for enrol in (fixedvq.enroll, fixedvq.enrolment_progress):
        with pytest.raises(InputError, match="never accept; enrol again"):
            enrol(talk, background=old)
    with pytest.raises(InputError, match="no shipped background"):
        fixedvq.enroll(talk, design=old.design)


def test_a_design_with_a_retired_key_loads_with_a_warning(tmp_path):
    (tmp_path / "old.toml").write_text("[features]\nbits = 6\n[decision]\nvariety = 0.5\nwindow_s = 3\n")
    with pytest.warns(InputWarning, match="decision.variety"):
        design = fixedvq.load_design(tmp_path / "old.toml")
    assert design == fixedvq.load_design("paper", {"features.bits": 6, "decision.window_s": 3})


def test_firmware_commands_take_old_bytes_and_say_to_enrol_again():
    with pytest.warns(InputWarning, match="enrol again"):
        fixedvq.trace(voice(0, 1, 1, 16000), model=DATA / "lean-layout1.bin")


@pytest.mark.parametrize("name", ["format1.fvq", "lean-layout1.bin"])
def test_inspect_gives_the_format_that_the_file_has(name):
    assert fixedvq.inspect(DATA / name).to_json()["format"] == 1

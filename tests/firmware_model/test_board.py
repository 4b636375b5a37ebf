"""The board example, built by Arm's GCC and run on QEMU's micro:bit."""

import re
import subprocess

import numpy as np
import pytest
from doubt import doubtful
from exported import lean_background
from tools import needs

import fixedvq
from firmware_model.board import COMMIT_WORDS, OWNER, PAGE_BYTES
from fixedvq.audio.synthetic import voice
from fixedvq.background_training.synthetic import synthetic_speaker
from fixedvq.kernels.verifier.stored import CHECKSUM

pytestmark = [
    needs("make", "arm-none-eabi-gcc", "qemu-system-arm"),
    pytest.mark.filterwarnings("ignore::fixedvq.InputWarning"),
]


@pytest.fixture(scope="module", autouse=True)
def newlib():
    if "/" not in subprocess.check_output(["arm-none-eabi-gcc", "-print-file-name=rdimon.specs"], text=True):
        pytest.skip("Arm's GCC is installed without newlib")


def run_board(folder, script=None):
    """What the board prints after each line of the script, with what it printed at power-on first."""
    command = ["make", "-sC", folder, "board", "BOARD_CFLAGS=-O2 -Werror"]
    if script is not None:
        (folder / "test.txt").write_text("\n".join(script))
        command.append("SCRIPT=test.txt")
    done = subprocess.run(command, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stdout[-2000:] + done.stderr
    return [part.splitlines()[1:] for part in re.split(r"^> ", done.stdout, flags=re.MULTILINE)]


def loaded(speaker):
    """The board prints a model's CRC, which fvq_init has just checked against the bytes in flash."""
    return f"loaded model {speaker.words.view(np.uint32)[CHECKSUM]:08x}"


def test_the_example_enrols_decides_and_updates_as_python_does_in_the_real_boards_ram(tmp_path):
    fixedvq.export(lean_background(), tmp_path)
    first, again, attempts = (
        np.fromfile(tmp_path / f"extras/board/{name}.raw", "<i2") for name in ("owner", "owner_again", "attempts")
    )
    speaker = fixedvq.enroll(first, background=lean_background())
    updated = fixedvq.enroll(again, update=speaker)

    def verdicts(model):
        owner, stranger = (
            f"score {int(256 * each.score)}/256, log-odds {int(256 * each.confidence)}/256"
            for each in fixedvq.verify_attempts(model, attempts)
        )
        return [f"unlock: the owner, {owner}", f"stay locked: another voice, {stranger}"]

    _, selftest, enrolled, restarted, heard, _, cut, heard_after_cut, stored, heard_after_update = run_board(tmp_path)
    assert selftest == ["self-test ok", "no model"]
    assert enrolled == ["25%", "50%", "75%", "100%", "stored", loaded(speaker)]
    assert restarted == [loaded(speaker)]
    assert cut[-2:] == ["power cut", loaded(speaker)]
    assert heard == heard_after_cut == verdicts(speaker)
    assert stored[-2:] == ["stored", loaded(updated)]
    assert heard_after_update == verdicts(updated)
    assert "00004000 A ram_bytes" in subprocess.check_output(["arm-none-eabi-nm", tmp_path / "board.elf"], text=True)


def test_after_six_tries_without_an_accept_only_a_pin_lets_the_owner_in(tmp_path):
    fixedvq.export(lean_background(), tmp_path)
    owner, stranger = np.array_split(np.fromfile(tmp_path / "extras/board/attempts.raw", "<i2"), 2)
    owner.tofile(tmp_path / "owner.raw")
    stranger.tofile(tmp_path / "stranger.raw")
    wrong, right = ["listen stranger.raw"], ["listen owner.raw"]
    script = ["enroll extras/board/owner.raw", *wrong * 5, *right, *wrong * 6, *right, "pin", *right]
    replies = run_board(tmp_path, script)[2:]
    assert [n for n, reply in enumerate(replies) if reply[0].startswith("unlock")] == [5, 14]
    assert replies[12] == ["stay locked: too many tries, so give the PIN"]


def test_the_example_asks_for_more_and_adds_it_up(tmp_path):
    fixedvq.export(doubtful(0.25).background, tmp_path)
    voice(0, 1, 3, 16000).tofile(tmp_path / "talk.raw")
    script = ["enroll extras/board/owner.raw", "listen talk.raw", "listen talk.raw", "more talk.raw"]
    replies = [reply[0].split(",")[0] for reply in run_board(tmp_path, script)[2:]]
    assert replies == ["stay locked: say more", "stay locked: say more", "unlock: the owner"]


@pytest.mark.parametrize("small", [True, False], ids=["each_step", "a_slot_of_several_pages"])
def test_a_power_cut_while_storing_leaves_the_old_model_or_the_new(small, tmp_path):
    """The large model's run leaves out the words in the middle of the model, which are all written alike."""
    background = lean_background(("background.components", 4), ("features.cepstra", 8)) if small else lean_background()
    background = background.under(background.design.with_settings({"decision.least_enrolment_s": 0.5}))
    fixedvq.export(background, tmp_path)
    (talk := voice(0, 1, 2, 16000)).tofile(tmp_path / "talk.raw")
    speaker = fixedvq.enroll(talk, background=background)
    words = len(speaker.words) + COMMIT_WORDS
    pages = -(-4 * words // PAGE_BYTES)
    assert small or pages > 1
    committed, last = 2 * (pages + words), 2 * (pages + words + pages)  # two steps to each erase and each write
    steps = [step for step in range(1, last + 2) if small or not 2 * pages + 4 < step < committed - 8]
    script = ["update talk.raw", "cut 9", "enroll talk.raw", "enroll talk.raw"]
    later = [voice(0, 2 + take, 2, 16000) for take in range(16)]  # since the same audio again changes no model
    for take, pcm in enumerate(later):
        pcm.tofile(tmp_path / f"later{take}.raw")
    script += [line for step in steps for line in (f"cut {step}", f"update later{step % 16}.raw")]
    _, refused, _, never_stored, enrolled, *replies = run_board(tmp_path, script)
    assert refused == ["not stored: there is no model that can be updated, so enrol", "no model"]
    assert never_stored[-2:] == ["power cut", "no model"]
    assert enrolled[-1] == loaded(speaker)
    for step, reply in zip(steps, replies[1::2], strict=True):
        # The commit's first cleared bit decides, and its first word may have none to clear.
        if step >= committed or (step > committed - 2 * COMMIT_WORDS and reply[-1] != loaded(speaker)):
            speaker, before = fixedvq.enroll(later[step % 16], update=speaker), speaker
            assert loaded(speaker) != loaded(before)
        assert reply[-2:] == ["power cut" if step <= last else "stored", loaded(speaker)], step


def test_a_model_from_a_host_only_trainer_is_stored_and_used(tmp_path):
    speaker = synthetic_speaker(lean_background(("training.trainer", "onepass")), OWNER)
    fixedvq.export(speaker, tmp_path)
    _, selftest, enrolled, restarted, heard, *_ = run_board(tmp_path)
    assert (selftest, enrolled, restarted) == (["self-test ok", "no model"], ["stored", *restarted], [loaded(speaker)])
    assert [line.split(":")[0] for line in heard] == ["unlock", "stay locked"]

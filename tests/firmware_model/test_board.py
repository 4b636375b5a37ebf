"""The board example, built by Arm's GCC and run on QEMU's micro:bit."""

import re
import subprocess

import numpy as np
import pytest
from tools import needs

import fixedvq
from firmware_model.board import COMMIT_WORDS, PAGE_BYTES
from fixedvq.audio.synthetic import voice
from fixedvq.backgrounds.synthetic import synthetic_background, synthetic_speaker
from fixedvq.kernels.stored import CHECKSUM

pytestmark = [
    needs("make", "arm-none-eabi-gcc", "qemu-system-arm"),
    pytest.mark.filterwarnings("ignore::fixedvq.InputWarning"),
]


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


def test_the_example_enrols_restarts_and_decides_in_the_real_boards_ram(tmp_path):
    background = synthetic_background(fixedvq.load_design("lean"))
    fixedvq.export(background, tmp_path)
    speaker = fixedvq.enroll(np.fromfile(tmp_path / "extras/board/owner.raw", "<i2"), background=background)
    _, selftest, enrolled, restarted, heard, *_ = run_board(tmp_path)
    assert selftest == ["self-test ok", "no model"]
    assert enrolled == ["stored", loaded(speaker)]
    assert restarted == [loaded(speaker)]
    assert heard[0].startswith("accept")
    assert "00004000 A ram_bytes" in subprocess.check_output(["arm-none-eabi-nm", tmp_path / "board.elf"], text=True)


@pytest.mark.parametrize(("components", "skipped"), [(4, 0), (16, 330)], ids=["each_step", "a_slot_of_several_pages"])
def test_a_power_cut_while_storing_leaves_the_old_model_or_the_new(components, skipped, tmp_path):
    """The large model's run leaves out words from the middle of the model, which are all alike."""
    settings = {"decision.least_enrolment_s": 0.5, "background.components": components}
    background = synthetic_background(fixedvq.load_design("lean", settings))
    fixedvq.export(background, tmp_path)
    first, second = voice(0, 1, 3, 16000), voice(0, 2, 3, 16000)
    first.tofile(tmp_path / "first.raw")
    second.tofile(tmp_path / "second.raw")
    speaker = fixedvq.enroll(first, background=background)
    words = len(speaker.words) + COMMIT_WORDS
    pages = -(-4 * words // PAGE_BYTES)
    committed, last = 2 * (pages + words), 2 * (pages + words + pages)  # two steps to each erase and each write
    steps = [step for step in range(1, last + 2) if not 0 <= step - 2 * (pages + 2) < 2 * skipped]
    script = [line for step in steps for line in (f"cut {step}", "enroll second.raw")]
    _, _, never_stored, enrolled, *replies = run_board(
        tmp_path, ["cut 9", "enroll first.raw", "enroll first.raw", *script]
    )
    assert never_stored[-2:] == ["power cut", "no model"]
    assert enrolled[-1] == loaded(speaker)
    for step, reply in zip(steps, replies[1::2], strict=True):
        # Half of the last write may already have cleared all the bits that it had to.
        if step >= committed or (step == committed - 1 and reply[-1] != loaded(speaker)):
            speaker = fixedvq.enroll(second, background=background)
        assert reply[-2:] == ["power cut" if step <= last else "stored", loaded(speaker)], step


def test_a_model_from_a_host_only_trainer_is_stored_and_used(tmp_path):
    speaker = synthetic_speaker(synthetic_background(fixedvq.load_design("lean", {"training.trainer": "onepass"})))
    fixedvq.export(speaker, tmp_path)
    assert run_board(tmp_path)[1:4] == [["self-test ok", "no model"], ["stored", loaded(speaker)], [loaded(speaker)]]

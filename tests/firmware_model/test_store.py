"""The board example's store, on a simulated flash that programs whole units, each once between erases."""

import ctypes
import itertools
import subprocess
from pathlib import Path

import numpy as np
import pytest
from exported import lean_background
from tools import needs

import fixedvq
from fixedvq.background_training.synthetic import synthetic_speaker

pytestmark = [needs("gcc"), pytest.mark.filterwarnings("ignore::fixedvq.InputWarning")]

PAGE = 256
FLASH = Path(__file__).parents[1] / "data" / "flash.c"


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    folder = tmp_path_factory.mktemp("store")
    background = lean_background(("background.components", 4), ("features.cepstra", 8))
    fixedvq.export(background, folder)
    subprocess.run(["gcc", "-fPIC", "-c", "fvq.c"], cwd=folder, check=True)
    return folder, [synthetic_speaker(background, voice).words for voice in range(3)]


class Board:
    def __init__(self, folder, models, unit):
        flags = ["-std=c99", "-Wall", "-Wextra", "-Wconversion", "-Werror", "-shared", "-fPIC", "-I.", "-Iextras/board"]
        sizes = [f"-DBOARD_WRITE_BYTES={unit}", f"-DBOARD_PAGE_BYTES={PAGE}"]
        sources = [FLASH, "extras/board/fvq_store.c", "fvq.o"]
        subprocess.run(["gcc", *flags, *sizes, *sources, "-o", f"{unit}.so"], cwd=folder, check=True)
        self.library, self.models = ctypes.CDLL(folder / f"{unit}.so"), models
        self.library.start.restype = ctypes.POINTER(ctypes.c_int32)
        self.flash = np.ctypeslib.as_array((ctypes.c_uint32 * 4096).in_dll(self.library, "flash"))
        self.flash[:] = 2**32 - 1

    def start(self):
        """Which of the models is loaded."""
        words = self.library.start()
        return [each.tolist() for each in self.models].index(words[: len(self.models[0])]) if words else None

    def save(self, model, cut=0):
        """1 if it is stored, 0 if not, and -1 if the power failed at step `cut`."""
        return self.library.save(self.models[model].ctypes, cut)

    def holds(self, model):
        return self.models[model].tobytes() in self.flash.tobytes()

    def cuts(self, model):
        """Leave the flash as each power cut during a save would, in turn."""
        before = self.flash.copy()
        for step in itertools.count(1):
            self.flash[:] = before
            self.start()
            if (stored := self.save(model, step)) != -1:
                assert stored == 1
                return
            yield step


@pytest.fixture(params=[4, 8, 32])
def board(request, exported):
    return Board(*exported, request.param)


def test_a_power_cut_leaves_one_model_and_no_trace_of_the_other(board):
    assert board.start() is None
    assert board.save(0) == 1
    for old, new in [(0, 1), (1, 2), (2, 0)]:
        seen = []
        for _ in board.cuts(new):
            seen.append(loaded := board.start())
            assert not board.holds(old if loaded == new else new)
            assert board.start() == loaded
        assert seen == [old] * seen.count(old) + [new] * seen.count(new)
        assert (seen[0], seen[-1], board.start()) == (old, new, new)


def test_no_flipped_bit_brings_the_former_owner_back(board):
    """The bit flips before the board has even started again."""
    board.start()
    board.save(0)
    states = [board.flash.copy() for _ in board.cuts(1) if board.holds(0) and board.holds(1)]
    first = board.flash.tobytes().index(board.models[1].tobytes()) // 4
    last = np.flatnonzero(board.flash != 2**32 - 1)[-1] + 1
    for word, bit in itertools.product(range(first, last + 1), (0, 1, 17, 31)):
        board.flash[:] = states[-1]  # committed, and the old slot not yet erased
        board.flash[word] ^= 1 << bit
        assert board.start() in (1, None)
        assert not board.holds(0)
        assert (board.save(2), board.start()) == (1, 2)


def test_a_start_wears_no_flash_and_a_failed_save_keeps_the_old_model(board):
    board.start()
    board.save(0)
    erases, stuck = (ctypes.c_int.in_dll(board.library, name) for name in ("erases", "stuck_word"))
    before = erases.value
    assert (board.start(), erases.value) == (0, before)
    outcomes = set()
    for stuck.value in range(PAGE // 4, 4 * PAGE):
        if not board.save(1):
            outcomes.add(board.start())
        else:
            stuck.value = -1
            board.start(), board.save(0), board.start()
    stuck.value = -1
    assert outcomes == {0}

"""The example for QEMU's micro:bit: its sources, and synthetic recordings for its script."""

from __future__ import annotations

from functools import cache

import numpy as np

from firmware_model.ctext import Templates
from fixedvq.audio.synthetic import voice
from fixedvq.design import Design
from fixedvq.files.kinds import STAMP
from fixedvq.kernels.verifier.stored import SpeakerPlan
from fixedvq.version import __version__

FOLDER = "extras/board/"
SOURCES = (
    *("main.c", "fvq_store.c", "fvq_store.h", "fvq_board.h"),
    *("qemu_microbit.c", "startup.c", "microbit.ld", "script.txt"),
)
PAGE_BYTES = 1024
COMMIT_WORDS = 2  # they follow the model in a slot
OWNER, STRANGER = 1, 7  # two synthetic voices that the shipped backgrounds tell apart


def board_sources(design: Design, templates: Templates) -> dict[str, str]:
    slot_pages = -(-4 * (SpeakerPlan.of(design).model_words + COMMIT_WORDS) // PAGE_BYTES)
    values = {
        # Without the design's hash, most of these are the same in every export, and so a user's edits can stay.
        "stamp": f"{STAMP} {__version__}, for you to port. No export loses your edits.",
        "page_bytes": PAGE_BYTES,
        "store_bytes": 2 * slot_pages * PAGE_BYTES,
    }
    files: dict[str, str] = {}
    for name in SOURCES:
        files |= templates.render(FOLDER + name, **values)
    return files


@cache
def board_recordings(rate: int) -> dict[str, bytes]:
    pause = np.zeros(2 * rate, np.int16)
    recordings = {
        "owner.raw": voice(OWNER, 1, 20, rate),
        "owner_again.raw": voice(OWNER, 2, 12, rate),
        "attempts.raw": np.concatenate([voice(OWNER, 4, 4, rate), pause, voice(STRANGER, 0, 4, rate), pause]),
    }
    return {FOLDER + name: pcm.astype("<i2").tobytes() for name, pcm in recordings.items()}

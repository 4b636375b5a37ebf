"""The backgrounds that come with the package. `python -m fixedvq.backgrounds FOLDER` makes them."""

from __future__ import annotations

from pathlib import Path

from fixedvq.design import NAMED_DESIGNS, Design
from fixedvq.verifier import storage
from fixedvq.verifier.models import Background

CREDIT = "LibriSpeech (c) 2014 by Vassil Panayotov, CC BY 4.0, https://www.openslr.org/12"

# These choose a random start, the form of the C, or which sounds are refused. A background holds for any values.
FREE_SETTINGS = frozenset(
    {
        "training.seed",
        "firmware.unroll",
        "decision.least_enrolment_s",
        "decision.variety",
        "decision.least_spread",
        "decision.most_spread",
        "decision.repetition",
    }
)


def shipped_path(name: str) -> Path:
    return Path(__file__).with_name(f"{name}.fvq")


def conflicts(background: Background, design: Design) -> list[str]:
    """The settings of `design` under which a background's mixture or thresholds would not hold."""
    trained = background.design.settings()
    return [key for key, value in design.settings().items() if value != trained[key] and key not in FREE_SETTINGS]


def shipped_background(design: Design) -> Background | None:
    """The background of the named design that `design` equals in all but FREE_SETTINGS, if there is one."""
    for name in NAMED_DESIGNS:
        background = storage.load(shipped_path(name))
        assert isinstance(background, Background)
        if not conflicts(background, design):
            return background.under(design)
    return None

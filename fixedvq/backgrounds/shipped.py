"""The backgrounds that come with the package. `python -m fixedvq.background_training SPEECH` makes them."""

from __future__ import annotations

from pathlib import Path
from typing import cast

from fixedvq.design import NAMED_DESIGNS, Design
from fixedvq.verifier import storage
from fixedvq.verifier.models import FREE_SETTINGS, Background


def shipped_path(name: str) -> Path:
    return storage.SHIPPED / f"{name}.fvq"


def conflicts(background: Background, design: Design) -> list[str]:
    """The settings of `design` under which a background's mixture or decision would not hold."""
    trained = background.design.settings()
    return [key for key, value in design.settings().items() if value != trained[key] and key not in FREE_SETTINGS]


def shipped_background(design: Design) -> Background | None:
    """The shipped background whose design `design` equals in all but FREE_SETTINGS, if there is one."""
    named = (cast(Background, storage.load(shipped_path(name))) for name in NAMED_DESIGNS)
    return next((each.under(design) for each in named if not conflicts(each, design)), None)

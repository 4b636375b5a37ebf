"""Models and recordings as callers give them: loaded already, or by path or name."""

from __future__ import annotations

from collections.abc import Iterable
from os import PathLike
from os.path import exists

from fixedvq.audio.raw import RawPcm
from fixedvq.audio.reading import AudioSource, source_blocks
from fixedvq.backgrounds.shipped import conflicts, shipped_path
from fixedvq.design import NAMED_DESIGNS, Design
from fixedvq.errors import InputError
from fixedvq.files.outputs import Location
from fixedvq.frontend import Analysis, analyse
from fixedvq.progress import Progress
from fixedvq.verifier import storage
from fixedvq.verifier.models import Background, Speaker

BackgroundSource = Background | Location  # a named design's name stands for its shipped background
SpeakerSource = Speaker | Location


def open_model(source: BackgroundSource | Speaker, background: BackgroundSource | None = None) -> Background | Speaker:
    """`background` is for a device's bytes. A model file has its own, which must then be the same one."""
    given = None if background is None else open_background(background)
    model = source if isinstance(source, Background | Speaker) else storage.load(source, given)
    # A design's name also stands for the background that 0.1.0 shipped for it, which old bytes find by themselves.
    shipped_before = (
        background_of(model).origin.migrated and isinstance(background, str) and background in NAMED_DESIGNS
    )
    if given and given.fingerprint != background_of(model).fingerprint and not shipped_before:
        raise InputError(f"{_label(source)}: it was made with another background; leave out --background")
    return model


def open_background(source: BackgroundSource) -> Background:
    """A speaker's file serves too, since it holds its background."""
    if is_name(source) and source not in NAMED_DESIGNS:
        raise InputError(f"{source}: no such background; use {', '.join(NAMED_DESIGNS)} or a file from `train`")
    return background_of(open_model(shipped_path(str(source)) if is_name(source) else source))


def is_name(source: object) -> bool:
    """Whether this is a design's name, or a bare word that is no file either and so was meant as one."""
    return isinstance(source, str) and (source in NAMED_DESIGNS or (source.isalnum() and not exists(source)))  # noqa: PTH110


def open_speaker(source: SpeakerSource, background: BackgroundSource | None = None) -> Speaker:
    model = open_model(source, background)
    if not isinstance(model, Speaker):
        raise InputError(f"{_label(source)}: it is a background, not a speaker; give a file that `enroll` wrote")
    return model


def under_design(background: Background, design: Design) -> Background:
    """The background under a design that was asked for with it, which may differ only in what leaves it valid."""
    for key in conflicts(background, design):
        trained, asked = (each.settings()[key] for each in (background.design, design))
        raise InputError(
            f"the background was trained with {key} = {trained}, and the design has {asked}; "
            "leave out --design and --set, or `train` a background with that design"
        )
    return background.under(design)


def listen(design: Design, audio: AudioSource, raw: RawPcm | None, progress: Progress) -> Analysis:
    return analyse(design, progress(source_blocks(audio, design.frontend.sample_rate, raw), 0, "Features"))


def paths_among(sources: Iterable[object]) -> list[Location]:
    return [each for each in sources if isinstance(each, str | PathLike)]


def background_of(model: Background | Speaker) -> Background:
    return model.background if isinstance(model, Speaker) else model


def _label(source: object) -> str:
    return str(source) if isinstance(source, str | PathLike) else "model"

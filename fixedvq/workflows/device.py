"""The models and audio that `export`, `trace` and `measure` work on, with stand-ins for what is not given."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from os import PathLike

import numpy as np

from firmware_model.frontend import FrontEnd
from firmware_model.project import Example
from fixedvq.audio.framing import Pcm
from fixedvq.audio.raw import RawPcm
from fixedvq.audio.reading import AudioSource, source_blocks
from fixedvq.audio.synthetic import voice
from fixedvq.background_training.synthetic import synthetic_background, synthetic_speaker
from fixedvq.backgrounds.shipped import conflicts, shipped_background
from fixedvq.design import Design, DesignSource, load_design
from fixedvq.errors import InputError, InputWarning
from fixedvq.files.outputs import Location
from fixedvq.frontend import Transform
from fixedvq.verifier import migration, storage
from fixedvq.verifier.models import Background, Speaker
from fixedvq.workflows.sources import background_of, under_design

ModelSource = Background | Speaker | Location

MOST_FRAMES = 30_000  # five minutes at 10 ms; every stage of every frame is held
SYNTHETIC_SECONDS = 3.0


def models_for(sources: Sequence[ModelSource], design: DesignSource | None) -> tuple[Background, list[Speaker]]:
    """With no model, the design's shipped background serves, or else one trained on synthetic voices."""
    if not sources:
        wanted = load_design("paper" if design is None else design)
        wanted.require_verifier()
        return shipped_background(wanted) or synthetic_background(wanted), []
    models: list[Background | Speaker] = []
    # A device's bytes take the background of the model before them, or else the design's shipped one.
    known = shipped_background(load_design(design)) if design is not None else None
    for source in sources:
        models.append(source if isinstance(source, Background | Speaker) else storage.load(source, known))
        known = background_of(models[-1])
    backgrounds = [background_of(model) for model in models]
    background = backgrounds[0]
    for source, other in zip(sources, backgrounds, strict=True):
        if other.fingerprint != background.fingerprint or conflicts(other, background.design):
            name = source if isinstance(source, str | PathLike) else "a model"
            raise InputError(f"{name}: it has another background than the first; export it apart, with --prefix")
    if background.origin.migrated:
        warnings.warn(migration.CAUTION, InputWarning, 3)
    if design is not None:
        background = under_design(background, load_design(design))
    return background, [Speaker(each.name, background, each.words) for each in models if isinstance(each, Speaker)]


def bounded_audio(design: Design, audio: AudioSource, raw: RawPcm | None) -> Pcm:
    """All of a recording that is short enough to hold stage by stage."""
    frontend, blocks, samples = design.frontend, [np.empty(0, np.int16)], 0
    for block in source_blocks(audio, frontend.sample_rate, raw):
        blocks.append(block)
        if frontend.frames_in(samples := samples + len(block)) > MOST_FRAMES:
            raise InputError(
                f"the audio is over the limit of {MOST_FRAMES / frontend.frames_per_second:g} s here; cut it"
            )
    if not frontend.frames_in(samples):
        raise InputError(f"the audio is shorter than one frame of {frontend.window} samples; give more")
    return np.concatenate(blocks)


def example_for(
    background: Background, speakers: Sequence[Speaker], audio: AudioSource | None, raw: RawPcm | None
) -> Example:
    design, speaker = background.design, speakers[0] if speakers else synthetic_speaker(background)
    if audio is not None:
        return Example(speaker, bounded_audio(design, audio, raw), "the audio that was given")
    return Example(speaker, synthetic_talk(design), "a synthetic voice")


def synthetic_talk(design: Design) -> Pcm:
    """Enough to train a speaker's model on."""
    seconds = max(SYNTHETIC_SECONDS, 4 * design.speaker_components / design.frontend.frames_per_second)
    return voice(0, 0, seconds, design.frontend.sample_rate)


def is_frontend_only(only: str | None) -> bool:
    if only not in (None, "frontend"):
        raise InputError(f"--only {only!r:.40}: the part that a design gives alone is frontend")
    return only is not None


def frontend_for(
    background: Background | None, design: DesignSource | None, audio: AudioSource | None, raw: RawPcm | None
) -> FrontEnd:
    """A background's front end, with any PCA that it has learnt, or else the design's."""
    if background:
        transform = Transform(background.design, background.scorer.features.transform.dct)
    elif (chosen := load_design("paper" if design is None else design)).features.pca:
        raise InputError("features.pca is learnt from speech; give a background that `train` made, or set it to 0")
    else:
        transform = Transform.plain(chosen)
    if audio is not None:
        return FrontEnd(transform, bounded_audio(transform.design, audio, raw), "the audio that was given")
    rate = transform.design.frontend.sample_rate
    return FrontEnd(transform, voice(0, 0, SYNTHETIC_SECONDS, rate), "a synthetic voice")

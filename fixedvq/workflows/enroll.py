"""A speaker's model, from recordings of one person."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from fixedvq.audio.raw import raw_pcm
from fixedvq.audio.reading import AudioSource
from fixedvq.backgrounds.shipped import shipped_background
from fixedvq.design import DesignSource, load_design
from fixedvq.errors import InputError, InputWarning
from fixedvq.files.kinds import Kind
from fixedvq.files.outputs import Location, check_file
from fixedvq.progress import SILENT, Progress
from fixedvq.verifier import storage
from fixedvq.verifier.decision import trusted_frames
from fixedvq.verifier.models import Background, Speaker
from fixedvq.workflows.sources import BackgroundSource, listen, open_background, paths_among, under_design

SHORT_SPEECH_S = 10.0
LEAST_TRUSTED_SHARE = 0.75
STRANGE = 1.3  # times an ordinary voice's distance from the background


def enroll(
    audio: AudioSource | Sequence[AudioSource],
    out: Location | None = None,
    design: DesignSource | None = None,
    *,
    background: BackgroundSource | None = None,
    name: str | None = None,
    raw_rate: int | None = None,
    raw_format: str | None = None,
    progress: Progress = SILENT,
) -> Speaker:
    """Enrol from a file, samples at the design's rate, or a list of either. Raises TooLittleSpeech.

    Without a `background`, the shipped one of `design` serves, or that of `accurate`. The name defaults to `out`'s.
    """
    several = isinstance(audio, list | tuple) and not (audio and isinstance(audio[0], int | float | np.number))
    sources: list[AudioSource] = list(audio) if several else [audio]  # type: ignore[arg-type,list-item]
    inputs = paths_among([*sources, design, background])
    if out is not None:
        check_file(out, Kind.SPEAKER, inputs)
    chosen = _background(design, background)
    recordings = [listen(chosen.design, each, raw_pcm(raw_rate, raw_format), progress) for each in sources]
    speaker = chosen.enroll(recordings, name if name is not None else Path(out or "").stem)
    cautions = list(chosen.origin.cautions)
    for index, (source, recording) in enumerate(zip(sources, recordings, strict=True)):
        if not recording.speech.any():
            label = source if paths_among([source]) else f"recording {index + 1}"
            cautions.append(f"{label}: it holds no speech, so it adds nothing; check the microphone")
    seconds = sum(int(each.speech.sum()) for each in recordings) / chosen.design.frontend.frames_per_second
    if seconds < SHORT_SPEECH_S and chosen.design.states == 1:
        cautions.append(f"with only {seconds:.1f} s of speech the owner will often be rejected; record 20 s or more")
    step, least = chosen.design.scoring.frame_step, chosen.design.decision.least_speech_s
    trusted = trusted_frames(chosen.verifier, recordings) * step / chosen.design.frontend.frames_per_second
    if trusted < LEAST_TRUSTED_SHARE * (seconds - least):  # the guards pass nothing until they have heard `least`
        cautions.append("much of this audio is noise or repetition, which the model has learnt too; record it again")
    if speaker.strangeness > STRANGE:
        cautions.append(
            "this audio is unlike the background's, as a narrow band or an unusual microphone makes it, so the "
            "threshold is raised and the owner may be rejected; `train` a background on this device's recordings"
        )
    for caution in cautions:
        warnings.warn(caution, InputWarning, 2)
    if out is not None:
        storage.save(speaker, out, inputs)
    return speaker


def _background(design: DesignSource | None, source: BackgroundSource | None) -> Background:
    if design is None:
        return open_background("accurate" if source is None else source)
    wanted = load_design(design)
    if source is None:
        if shipped := shipped_background(wanted):
            return shipped
        raise InputError("no shipped background fits this design; `train` one with it, and give that as --background")
    return under_design(open_background(source), wanted)

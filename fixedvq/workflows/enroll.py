"""A speaker's model, from recordings of one person."""

from __future__ import annotations

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from fixedvq.audio.raw import raw_pcm
from fixedvq.audio.reading import AudioSource
from fixedvq.backgrounds.shipped import shipped_background
from fixedvq.design import DesignSource, load_design
from fixedvq.errors import InputError, InputWarning
from fixedvq.files.kinds import Kind
from fixedvq.files.outputs import Location, check_file
from fixedvq.frontend import Analysis
from fixedvq.progress import SILENT, Progress
from fixedvq.verifier import storage
from fixedvq.verifier.attempts import spoken_attempts
from fixedvq.verifier.enrolment import Sitting
from fixedvq.verifier.models import Background, Speaker
from fixedvq.verifier.updates import adds_nothing, is_other_voice
from fixedvq.workflows.sources import (
    BackgroundSource,
    SpeakerSource,
    listen,
    open_background,
    open_speaker,
    paths_among,
    under_design,
)

SHORT_PERCENT = 75  # of an ample enrolment
MOST_LEFT_OUT = 0.25  # the share of the sound that may be other than speech before it is worth a warning
# Few voices lie this far from the background: the mean square of a model's average cepstra, in standard deviations and
# before any running mean is subtracted. The second limit is for `silence.floor_db`, which brings voices closer.
FAR_CENTRE, FAR_FLOORED_CENTRE = 0.31, 0.2


def enroll(
    audio: AudioSource | Sequence[AudioSource],
    out: Location | None = None,
    design: DesignSource | None = None,
    *,
    background: BackgroundSource | None = None,
    name: str | None = None,
    update: SpeakerSource | None = None,
    force: bool = False,
    overwrite: bool = False,
    raw_rate: int | None = None,
    raw_format: str | None = None,
    progress: Progress = SILENT,
) -> Speaker:
    """Enrol from a file, samples at the design's rate, or a list of either. Raises TooLittleSpeech.

    Without a `background`, the shipped one of `design` serves, or that of `accurate`. The name defaults to `out`'s.
    With `update`, the audio is added to that model; a voice that it firmly rejects is refused unless `force` is
    given. Some strangers get past that, so check by other means too that it is the same person.
    `out` replaces only a model of the same name, unless `overwrite` is given.
    """
    sources = _sources(audio)
    inputs = paths_among([*sources, design, background])
    earlier = None if update is None else open_speaker(update, background)
    chosen = _background(design, background if earlier is None else earlier.background)
    if earlier is not None:
        earlier.check_updatable(chosen)
        name = earlier.name if name is None else name
    chosen.check_enrols()  # before the audio is read
    if out is not None:
        check_file(out, Kind.SPEAKER, inputs, speaker=name or "", overwrite=overwrite)
    heard = [listen(chosen.design, each, raw_pcm(raw_rate, raw_format), progress) for each in sources]
    recordings = _distinct(heard)
    sitting = chosen.sitting(recordings)
    speaker = chosen.enroll(sitting, Path(out or "").stem if name is None else name, earlier)
    cautions = [*chosen.origin.cautions, *_idle(sources, heard), *_cautions(speaker, sitting, earlier)]
    if earlier is not None and not force and is_other_voice(earlier, sitting):
        raise InputError("the model firmly rejects this voice; if you know that it is the same person, use --force")
    if earlier is not None and adds_nothing(earlier, speaker):
        speaker = replace(earlier, name=speaker.name)
        cautions.append("the model has already learnt from this audio, so it is unchanged; record new speech")
    if chosen.design.takes:
        cautions += _of_takes(recordings, sitting, earlier)
    for caution in cautions:
        warnings.warn(caution, InputWarning, 2)
    if out is not None:
        storage.save(speaker, out, inputs, overwrite=overwrite)
    return speaker


def enrolment_progress(
    audio: AudioSource | Sequence[AudioSource],
    design: DesignSource | None = None,
    *,
    background: BackgroundSource | None = None,
    raw_rate: int | None = None,
    raw_format: str | None = None,
) -> int:
    """The speech in the audio so far, from 0 to 100 percent of what makes a good model. `enroll` needs a third."""
    chosen, raw = _background(design, background), raw_pcm(raw_rate, raw_format)
    recordings = _distinct([listen(chosen.design, each, raw, SILENT) for each in _sources(audio)])
    return chosen.sitting(recordings).progress if recordings else 0


def _sources(audio: AudioSource | Sequence[AudioSource]) -> list[AudioSource]:
    several = isinstance(audio, list | tuple) and not (audio and isinstance(audio[0], int | float | np.number))
    return list(audio) if several else [audio]  # type: ignore[arg-type,list-item]


def _distinct(recordings: Sequence[Analysis]) -> list[Analysis]:
    """A copy would count as more speech, and the decision is stricter with a model of more speech."""
    firsts: dict[bytes, Analysis] = {}
    for each in recordings:
        firsts.setdefault(each.logs.tobytes(), each)
    return list(firsts.values())


def _idle(sources: Sequence[AudioSource], recordings: Sequence[Analysis]) -> Iterator[str]:
    used = set(_distinct(recordings))
    for index, (source, recording) in enumerate(zip(sources, recordings, strict=True)):
        label = source if paths_among([source]) else f"recording {index + 1}"
        if not recording.speech.any():
            yield f"{label}: it holds no speech, so it adds nothing; check the microphone"
        elif recording not in used:
            yield f"{label}: it repeats an earlier recording, so it adds nothing; record new speech"


def _cautions(speaker: Speaker, sitting: Sitting, earlier: Speaker | None) -> Iterator[str]:
    design = speaker.background.design
    seconds, left_out = np.array([len(sitting.frames), sitting.left_out]) / design.frontend.frames_per_second
    if earlier is None and sitting.progress < SHORT_PERCENT and not design.takes:
        ample = 5 * design.decision.least_enrolment_s
        yield f"with only {seconds:.1f} s of speech the owner will often be rejected; record {ample:.0f} s or more"
    if left_out > MOST_LEFT_OUT * (seconds + left_out):
        yield f"{left_out:.1f} s of this audio is not speech, and was left out; a quieter recording would do better"
    far = FAR_FLOORED_CENTRE if design.silence.floor_db else FAR_CENTRE
    usual = far * design.features.statics * (1 - design.features.mean_share) ** 2
    if speaker.profile.traits.centre / 256 > usual > 0 and not design.takes:  # one word's centre is far off anyway
        yield (
            "this audio is unlike the background's, as a narrow band or an unusual microphone makes it, so the owner "
            "may be rejected more often; `train` a background on this device's recordings"
        )


def _of_takes(recordings: Sequence[Analysis], sitting: Sitting, earlier: Speaker | None) -> Iterator[str]:
    """Takes are counted by their pauses, which misses quick ones. So too few are reported only with little speech."""
    design = sitting.scorer.design
    takes = sum(len(spoken_attempts(design, each)) for each in recordings if each.speech.any())
    seconds = len(sitting.frames) / design.frontend.frames_per_second
    if earlier is None and takes < design.takes and sitting.progress < SHORT_PERCENT:
        yield f"with only {takes} of {design.takes} takes the owner will often be rejected; say the phrase again"
    if seconds > max(takes, design.takes) * design.decision.window_s:
        yield (
            f"{seconds:.1f} s of speech is more than takes of a phrase of under {design.decision.window_s:g} s, so "
            "the false-accept rate may not hold; for free speech, use --design accurate"
        )


def _background(design: DesignSource | None, source: BackgroundSource | None) -> Background:
    if design is None:
        return open_background("accurate" if source is None else source)
    wanted = load_design(design)
    wanted.require_verifier()
    if source is None:
        if shipped := shipped_background(wanted):
            return shipped
        raise InputError("no shipped background fits this design; `train` one with it, and give that as --background")
    return under_design(open_background(source), wanted)

"""Parts a corpus's speakers between the background's mixture and its thresholds."""

from __future__ import annotations

import hashlib
import warnings
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain

import numpy as np

from fixedvq.audio.channels import Channel
from fixedvq.audio.framing import Pcm
from fixedvq.corpus.clips import Clip, Durations, by_speaker, read_clips
from fixedvq.design import Design
from fixedvq.errors import InputError, InputWarning
from fixedvq.progress import SILENT, Progress, in_parallel
from fixedvq.verifier.calibration import FULL_LENGTH_SECONDS, Voice, calibrate, pieces
from fixedvq.verifier.frontend import Analysis, analyse
from fixedvq.verifier.models import Background, Origin
from fixedvq.verifier.pipeline import Verifier

LEAST_SPEAKERS = 6
ENOUGH_SPEAKERS = 50
MOST_IN_MIXTURE = 600
MOST_CALIBRATING = 100
MIXTURE_SECONDS = 1800.0
ENROLMENT_SECONDS = 30.0
COPIES = 2  # of each of the mixture's clips, each through a channel of its own
CALIBRATION_CHANNELS = 12
CHANNEL_SEEDS = 1 << 40  # training draws its channels from here up, so that any small seed is one that it never saw


def train_background(
    design: Design,
    clips: Sequence[Clip],
    *,
    source: str = "",
    progress: Progress = SILENT,
) -> Background:
    """Train a mixture on some speakers, and set thresholds on the others. Each caution is also an InputWarning."""
    groups, durations = by_speaker(clips), Durations(design.frontend.sample_rate)
    if len(groups) < LEAST_SPEAKERS:
        raise InputError(
            f"{len(groups)} speakers cannot give a safe threshold; give at least {LEAST_SPEAKERS}, "
            f"and {ENOUGH_SPEAKERS} for a good one, or use `enroll` with a shipped background"
        )
    shuffled = [groups[name] for name in sorted(groups, key=lambda name: _rank(design.training.seed, name))]
    full = [sum(map(durations.seconds, each)) >= FULL_LENGTH_SECONDS for each in shuffled]
    full_first = [shuffled[index] for index in np.argsort(np.logical_not(full), kind="stable")]
    held = min(max(sum(full), len(groups) // 3, 5), len(groups) // 2, MOST_CALIBRATING)
    others = full_first[held:][:MOST_IN_MIXTURE]
    shares = [(each, max(ENROLMENT_SECONDS, 9 * design.decision.least_speech_s)) for each in full_first[:held]]
    shares += [(each, MIXTURE_SECONDS / len(others)) for each in others]

    def read(share: tuple[list[Clip], float]) -> Voice:
        chosen = _first_seconds(*share, durations, whole=design.states > 1)
        return [pcm for _, pcm in read_clips(chosen, design.frontend.sample_rate)]

    voices = in_parallel(read, shares, progress, "Audio")
    if len(groups) >= ENOUGH_SPEAKERS:
        background = background_of(design, voices[held:], voices[:held], CALIBRATION_CHANNELS, progress)
    else:
        background = _background_of_few(design, voices, held, progress)
    for caution in background.origin.cautions:
        warnings.warn(caution, InputWarning, 2)
    return replace(background, origin=replace(background.origin, source=source))


def background_of(
    design: Design, crowd: Sequence[Voice], calibrating: Sequence[Voice], channels: int, progress: Progress = SILENT
) -> Background:
    rate, first_seed = design.frontend.sample_rate, _first_seed(design)
    verifier = _verifier_of(design, crowd, first_seed + channels, progress)
    unheard = [(Channel.harsh if index % 2 else Channel.random)(first_seed + index, rate) for index in range(channels)]
    seconds = sum(len(pcm) for voice in (*crowd, *calibrating) for pcm in voice) / rate
    origin = Origin(speakers=len(crowd), calibration_speakers=len(calibrating), seconds=round(seconds, 1))
    return Background(verifier, calibrate(verifier, calibrating, unheard, progress), origin)


def _background_of_few(design: Design, voices: Sequence[Voice], held: int, progress: Progress) -> Background:
    """Set thresholds against a mixture of some speakers, then train on all, which makes impostors score no higher.

    Every stranger lies far from so small a mixture. Crediting their anchors with that would leave too low a threshold.
    """
    plain = design.with_settings({"decision.mismatch_gain": 0})
    partial = background_of(plain, voices[held:], voices[:held], 0, progress)
    caution = (
        f"with only {len(voices)} speakers the false-accept rate is rough, holds only for their microphone, and "
        f"costs more false rejects; `train` on {ENOUGH_SPEAKERS} or more before you ship"
    )
    origin = replace(partial.origin, speakers=len(voices), cautions=(caution,))
    return Background(_verifier_of(design, voices, _first_seed(design), progress), partial.thresholds, origin)


def _verifier_of(design: Design, crowd: Sequence[Voice], first_seed: int, progress: Progress) -> Verifier:
    """A mixture that knows many microphones leaves a speaker's model less of the owner's microphone to learn."""

    def heard(numbered: tuple[int, Pcm]) -> list[Analysis]:
        number, pcm = numbered
        seeds = (first_seed + number * COPIES + copy for copy in range(COPIES))
        copies = (Channel.harsh(seed, design.frontend.sample_rate).apply(pcm) for seed in seeds)
        return [analyse(design, [each]) for each in (pcm, *copies)]

    clips = list(enumerate(pcm for voice in crowd for pcm in pieces(design, voice)))
    return Verifier.train(design, list(chain(*in_parallel(heard, clips, progress, "Features"))))


def _first_seed(design: Design) -> int:
    return CHANNEL_SEEDS * (1 + design.training.seed)


def _rank(seed: int, name: str) -> bytes:
    return hashlib.sha256(f"{seed}:{name}".encode(errors="surrogateescape")).digest()


def _first_seconds(clips: Sequence[Clip], seconds: float, durations: Durations, whole: bool) -> list[Clip]:
    taken = []
    for clip in clips:
        start, end = durations.span(clip)
        taken.append(clip if whole or end - start <= seconds else replace(clip, end=start + seconds))
        if (seconds := seconds - (end - start)) < 0.5:
            break
    return taken

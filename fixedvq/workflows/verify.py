"""Whether a recording is of an enrolled speaker."""

from __future__ import annotations

import warnings
from dataclasses import dataclass
from typing import Any

from fixedvq.audio.raw import RawPcm, raw_pcm
from fixedvq.audio.reading import AudioSource
from fixedvq.design.formats import RATIO
from fixedvq.errors import InputWarning
from fixedvq.kernels.decision import length_class
from fixedvq.progress import SILENT, Progress
from fixedvq.verifier.decision import Decision, Listener
from fixedvq.verifier.models import Speaker
from fixedvq.verifier.thresholds import DEFAULT_RATE
from fixedvq.workflows.sources import BackgroundSource, SpeakerSource, listen, open_speaker


@dataclass(frozen=True)
class Verification:
    """It is true only if the speaker was accepted."""

    speaker: str
    decision: Decision
    score: float | None  # nats a frame over the window; None without a frame of speech
    threshold: float  # which the score must pass: this speaker's, for this much speech and this rate
    speech_seconds: float  # in the window
    false_accept_rate: float

    def __bool__(self) -> bool:
        return self.decision == Decision.ACCEPT

    def to_json(self) -> dict[str, Any]:
        return vars(self) | {"decision": self.decision.name.lower()}

    @staticmethod
    def of(listener: Listener, speaker: Speaker, false_accept_rate: float) -> Verification:
        design, thresholds = speaker.background.design, speaker.background.thresholds.at(false_accept_rate)
        verdict = listener.hear(speaker.mixture, thresholds, speaker.anchor_q8).latest
        threshold_q8 = int(thresholds[length_class(listener.plan, verdict.frames)]) + speaker.anchor_q8
        seconds = verdict.frames * design.scoring.frame_step / design.frontend.frames_per_second
        threshold = float(RATIO.real(threshold_q8))
        return Verification(speaker.name, verdict.decision, verdict.score, threshold, seconds, float(false_accept_rate))


def verify(
    model: SpeakerSource,
    audio: AudioSource,
    false_accept_rate: float = DEFAULT_RATE,
    *,
    background: BackgroundSource | None = None,
    raw_rate: int | None = None,
    raw_format: str | None = None,
    progress: Progress = SILENT,
) -> Verification:
    """Decide as the device would at the end of the recording's last speech. `background` is for a device's bytes."""
    speaker = open_speaker(model, background)
    listener = listener_for(speaker, audio, false_accept_rate, raw_pcm(raw_rate, raw_format), progress)
    return Verification.of(listener, speaker, false_accept_rate)


def listener_for(
    speaker: Speaker, audio: AudioSource, false_accept_rate: float, raw: RawPcm | None, progress: Progress
) -> Listener:
    background = speaker.background
    background.thresholds.at(false_accept_rate)  # a rate that cannot be had is refused before the audio is read
    for caution in background.origin.cautions if background.origin.synthetic else ():
        warnings.warn(caution, InputWarning, 3)
    return Listener(background.verifier, listen(background.design, audio, raw, progress))

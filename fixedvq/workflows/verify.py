"""Whether a recording is of an enrolled speaker."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from fixedvq.audio.raw import RawPcm, raw_pcm
from fixedvq.audio.reading import AudioSource
from fixedvq.design.formats import RATIO
from fixedvq.errors import InputWarning
from fixedvq.kernels.verifier.decision import JUDGED
from fixedvq.progress import SILENT, Progress
from fixedvq.verifier.attempts import Attempt, last_run
from fixedvq.verifier.decision import DEFAULT_RATE, REASONS, Decision, Verdict
from fixedvq.verifier.models import Background, Speaker
from fixedvq.verifier.verdicts import Verifier
from fixedvq.workflows.sources import BackgroundSource, SpeakerSource, listen, open_speaker


@dataclass(frozen=True)
class Verification:
    """It is true only if the speaker was accepted."""

    speaker: str
    decision: Decision
    score: float | None  # nats a frame over the window; None without a frame of speech
    threshold: float  # the score less the confidence's margin, so that an accept is a score over it
    speech_seconds: float  # in the window
    false_accept_rate: float
    reason: str | None  # other_voice, undecided, too_short, not_speech or enroll_again; None on an accept
    confidence: float | None  # the log-odds, in nats, that the owner is talking; None with too little speech
    end_seconds: float  # where the attempt ended in the recording

    def __bool__(self) -> bool:
        return bool(self.decision)

    def to_json(self) -> dict[str, Any]:
        return vars(self) | {"decision": self.decision.name.lower()}

    @staticmethod
    def of(speaker: Speaker, attempt: Attempt, verdict: Verdict, rate: float) -> Verification:
        background, heard = speaker.background, verdict.reason in JUDGED
        frame_seconds = 1 / background.design.frontend.frames_per_second
        margin = float(RATIO.real(verdict.odds_q8 - background.threshold_q8(rate))) if heard else 0.0
        return Verification(
            speaker=speaker.name,
            decision=verdict.decision,
            score=verdict.score,
            threshold=(verdict.score or 0.0) - margin,
            speech_seconds=verdict.frames * background.design.scoring.frame_step * frame_seconds,
            false_accept_rate=float(rate),
            reason=REASONS[verdict.reason],
            confidence=float(RATIO.real(verdict.odds_q8)) if heard else None,
            end_seconds=attempt.stop * frame_seconds,
        )


class Attempts(tuple[Verification, ...]):
    """A verification for each attempt. It is true only if the last one is an accept."""

    def __bool__(self) -> bool:
        return len(self) > 0 and bool(self[-1])

    def __getitem__(self, place: Any) -> Any:
        found = super().__getitem__(place)
        return Attempts(found) if isinstance(place, slice) else found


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
    """Decide on a recording's last attempt, with any undecided ones just before it, as the device would.

    `background` is for a device's bytes.
    """
    speaker, raw = open_speaker(model, background), raw_pcm(raw_rate, raw_format)
    return _verifications(speaker, audio, false_accept_rate, raw, progress, every=False)[-1]


def verify_attempts(
    model: SpeakerSource,
    audio: AudioSource,
    false_accept_rate: float = DEFAULT_RATE,
    *,
    background: BackgroundSource | None = None,
    raw_rate: int | None = None,
    raw_format: str | None = None,
    progress: Progress = SILENT,
) -> Attempts:
    """Decide on each attempt of a recording in turn, as a device that listens all the time would."""
    speaker, raw = open_speaker(model, background), raw_pcm(raw_rate, raw_format)
    return _verifications(speaker, audio, false_accept_rate, raw, progress, every=True)


def attempts_in(
    background: Background, audio: AudioSource, rate: float, raw: RawPcm | None, progress: Progress
) -> Sequence[Attempt]:
    background.decider.check_rate(rate)  # a rate that cannot be had is refused before the audio is read
    for caution in background.origin.cautions if background.origin.synthetic or background.origin.migrated else ():
        warnings.warn(caution, InputWarning, 3)
    return background.attempts(listen(background.design, audio, raw, progress))


def _verifications(
    speaker: Speaker, audio: AudioSource, rate: float, raw: RawPcm | None, progress: Progress, every: bool
) -> Attempts:
    attempts = attempts_in(speaker.background, audio, rate, raw, progress)
    attempts = attempts if every else last_run(attempts)
    verdicts = Verifier(speaker.background, attempts).verdicts(speaker, rate).tolist()
    return Attempts(Verification.of(speaker, a, Verdict.of(v), rate) for a, v in zip(attempts, verdicts, strict=True))

"""Which of several enrolled speakers a recording is of, if any."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from fixedvq.api import brief_repr
from fixedvq.audio.raw import raw_pcm
from fixedvq.audio.reading import AudioSource
from fixedvq.errors import InputError
from fixedvq.progress import SILENT, Progress
from fixedvq.verifier.attempts import last_run
from fixedvq.verifier.decision import DEFAULT_RATE, Decision
from fixedvq.verifier.verdicts import Verifier
from fixedvq.workflows.sources import BackgroundSource, SpeakerSource, open_speaker
from fixedvq.workflows.verify import Verification, attempts_in


@dataclass(frozen=True)
class Identification:
    """It is true only if a speaker is named."""

    ranking: tuple[Verification, ...]  # what `verify` says of each model: whoever is named, then by score
    order: tuple[int, ...]  # where each stood among the models given, since names may repeat
    decision: Decision  # at the false-accept rate for the whole set of models

    __repr__ = brief_repr

    def __bool__(self) -> bool:
        return bool(self.decision)

    @property
    def speaker(self) -> str | None:
        return self.ranking[0].speaker if self else None

    @property
    def reason(self) -> str | None:
        """`uncertain` means that the best model accepts, but not surely enough to pick it from so many."""
        return None if self else self.ranking[0].reason or "uncertain"

    def to_json(self) -> dict[str, Any]:
        ranking = [each.to_json() | {"model": index} for each, index in zip(self.ranking, self.order, strict=True)]
        return {
            "speaker": self.speaker,
            "decision": self.decision.name.lower(),
            "reason": self.reason,
            "ranking": ranking,
        }


def identify(
    audio: AudioSource,
    models: Sequence[SpeakerSource],
    false_accept_rate: float = DEFAULT_RATE,
    *,
    background: BackgroundSource | None = None,
    raw_rate: int | None = None,
    raw_format: str | None = None,
    progress: Progress = SILENT,
) -> Identification:
    """Rank speakers who share a background. A stranger is named at the rate asked for, however many there are."""
    if isinstance(models, str) or not isinstance(models, Sequence) or not models:
        raise InputError("models: there is no one to choose among; give a list of speakers' models")
    speakers = [open_speaker(each, background) for each in models]
    shared = speakers[0].background
    for speaker in speakers:
        if speaker.background.fingerprint != shared.fingerprint:
            raise InputError(
                f"{speaker.name!r} and {speakers[0].name!r} have different backgrounds or designs, so their scores "
                "cannot be compared; enrol everyone with the same one"
            )
    attempts = last_run(attempts_in(shared, audio, false_accept_rate, raw_pcm(raw_rate, raw_format), progress))
    verifier, needed_q8 = Verifier(shared, attempts), shared.threshold_q8(false_accept_rate, len(speakers))
    verdicts = [verifier.verdict(each, false_accept_rate) for each in speakers]
    named = [bool(each) and each.odds_q8 > needed_q8 for each in verdicts]
    order = sorted(range(len(speakers)), key=lambda n: (not named[n], -(verdicts[n].score or 0)))
    ranking = tuple(Verification.of(speakers[n], attempts[-1], verdicts[n], false_accept_rate) for n in order)
    decision = Decision.REJECT if ranking[0] and not any(named) else ranking[0].decision
    return Identification(ranking, tuple(order), decision)

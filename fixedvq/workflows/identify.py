"""Which of several enrolled speakers a recording is of, if any."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from fixedvq.audio.raw import raw_pcm
from fixedvq.audio.reading import AudioSource
from fixedvq.errors import InputError
from fixedvq.progress import SILENT, Progress
from fixedvq.verifier.decision import Decision
from fixedvq.verifier.thresholds import DEFAULT_RATE
from fixedvq.workflows.sources import BackgroundSource, SpeakerSource, open_speaker
from fixedvq.workflows.verify import Verification, listener_for

HEARING = ("silence", "model", "scoring", "decision")  # with the fingerprint, all that a recording is heard through


@dataclass(frozen=True)
class Identification:
    ranking: tuple[Verification, ...]  # the highest score first
    order: tuple[int, ...]  # where each stood among the models given, since names may repeat

    @property
    def decision(self) -> Decision:
        return self.ranking[0].decision

    @property
    def speaker(self) -> str | None:
        """The first of the ranking, if their own threshold accepts them."""
        return self.ranking[0].speaker if self.ranking[0] else None

    def to_json(self) -> dict[str, Any]:
        ranking = [each.to_json() | {"model": index} for each, index in zip(self.ranking, self.order, strict=True)]
        return {"speaker": self.speaker, "decision": ranking[0]["decision"], "ranking": ranking}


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
    """Rank speakers who share a background. The rate is each speaker's, so a stranger has a chance with every one."""
    if isinstance(models, str) or not isinstance(models, Sequence) or not models:
        raise InputError("models: there is no one to choose among; give a list of speakers' models")
    speakers = [open_speaker(each, background) for each in models]
    kinds = [(each.background.fingerprint, each.background.design.fingerprint(*HEARING)) for each in speakers]
    for speaker, kind in zip(speakers, kinds, strict=True):
        if kind != kinds[0]:
            raise InputError(
                f"{speaker.name!r} and {speakers[0].name!r} have different backgrounds or designs, so their scores "
                "cannot be compared; enrol everyone with the same one"
            )
    listener = listener_for(speakers[0], audio, false_accept_rate, raw_pcm(raw_rate, raw_format), progress)
    results = [Verification.of(listener, each, false_accept_rate) for each in speakers]
    order = sorted(range(len(results)), key=lambda index: -(results[index].score or 0))
    return Identification(tuple(results[index] for index in order), tuple(order))

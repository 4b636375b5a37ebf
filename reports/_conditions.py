"""What the reports on designs and decisions share: a corpus held in memory, and heard through a condition."""

from __future__ import annotations

from collections.abc import Callable, Iterable

from _channels import Pcm, add_noise

from fixedvq.corpus import Clip, Corpus, read_clips
from fixedvq.design import Design
from fixedvq.frontend import Analysis, analyse
from fixedvq.progress import in_parallel

RATE = 16000
NAMES = ("paper", "lean", "accurate")
CORPORA = ("same-chapter", "cross-chapter", "cross-chapter-long")
CREDIT = (
    "The speech is excerpts of LibriSpeech, © 2014 Vassil Panayotov, CC BY 4.0, openslr.org/12. Same-chapter trials "
    "test within one sitting, which flatters any verifier; cross-chapter trials stand in for use on another day. "
    "Added noise, rooms and microphones are simulated."
)

Condition = Callable[[Pcm], Pcm]


def as_recorded(pcm: Pcm) -> Pcm:
    return pcm


def noisy(snr_db: float) -> Condition:
    return lambda pcm: add_noise(pcm, snr_db, seed=int(abs(pcm.astype(int)).sum()))


def audio_of(corpus: Corpus) -> dict[Clip, Pcm]:
    clips = list(dict.fromkeys(corpus.clips))
    return {clips[index]: pcm for index, pcm in read_clips(clips, RATE)}


def through(condition: Condition, audio: dict[Clip, Pcm], clips: Iterable[Clip]) -> dict[Clip, Pcm]:
    wanted = list(clips)
    return dict(zip(wanted, in_parallel(lambda clip: condition(audio[clip]), wanted), strict=True))


def analysed(design: Design, audio: dict[Clip, Pcm]) -> dict[Clip, Analysis]:
    return dict(zip(audio, in_parallel(lambda pcm: analyse(design, [pcm]), list(audio.values())), strict=True))

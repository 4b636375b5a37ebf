"""Stretches of one speaker's audio, and reading them."""

import os
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from fixedvq.audio.raw import RawPcm
from fixedvq.audio.reading import Pcm, check_span, duration, read_spans, span_blocks
from fixedvq.errors import InputError


@dataclass(frozen=True)
class Clip:
    """One speaker's audio from `start` to `end` seconds of a file. None is the edge of the file."""

    speaker: str
    path: Path
    start: float | None = None
    end: float | None = None
    name: str = ""
    origin: str = field(default="", compare=False, repr=False)  # the file and line that listed it, for messages
    raw: RawPcm | None = field(default=None, repr=False)
    channel: int | None = None  # counted from 0; None is the mean of all

    def blocks(self, rate: int) -> Iterator[Pcm]:
        return span_blocks(self.path, rate, (self.start, self.end), self.raw, self.channel)

    def samples(self, rate: int) -> Pcm:
        [(_, samples)] = read_clips([self], rate)
        return samples


@dataclass(frozen=True)
class Roles:
    """Clips by what they are used for."""

    background: tuple[Clip, ...]
    enroll: tuple[Clip, ...]
    test: tuple[Clip, ...]


@dataclass(frozen=True)
class Listing:
    """What a manifest or folder holds, with the roles if it sets them."""

    clips: tuple[Clip, ...]
    roles: Roles | None = None
    warnings: tuple[str, ...] = ()


class Durations:
    """Measures clips, opening each file once, and refuses those that could not be read."""

    def __init__(self, rate: int | None = None) -> None:
        self._rate = rate
        self._files: dict[tuple[Path, int | None], float] = {}

    def whole_file(self, clip: Clip) -> float:
        if (key := (clip.path, clip.channel)) not in self._files:
            self._files[key] = duration(clip.path, clip.raw, rate=self._rate, channel=clip.channel)
        return self._files[key]

    def span(self, clip: Clip) -> tuple[float, float]:
        """Return the clip's start and end in seconds."""
        try:
            check_span(clip.path, (clip.start, clip.end), self.whole_file(clip))
        except InputError as error:
            raise InputError(f"{clip.origin}: {error}" if clip.origin else str(error)) from error
        return clip.start or 0.0, clip.end or self.whole_file(clip)

    def seconds(self, clip: Clip) -> float:
        start, end = self.span(clip)
        return end - start


def plain_name(text: str) -> str:
    """Return a name in one spelling, so that two that look the same are the same."""
    return " ".join(unicodedata.normalize("NFC", text).split())


def find_audio(origin: str, written: str, folders: Sequence[Path]) -> Path:
    """Return the file that a listed path means: in the first of `folders` that has it, or else in the first."""
    if any(unicodedata.category(letter) in ("Cc", "Zl", "Zp") or letter == "\ufeff" for letter in written):
        raise InputError(f"{origin}: the path {written!r} holds a control character; remove it")
    written = written.replace("\\", "/")
    # Copying between macOS and other systems changes how a file name's accents are coded.
    spellings = (written, unicodedata.normalize("NFC", written), unicodedata.normalize("NFD", written))
    candidates = (folder / spelling for folder in folders for spelling in spellings)
    return next(filter(os.path.exists, candidates), folders[0] / written)


def parse_channel(origin: str, written: str) -> int | None:
    if written and not (written.isdecimal() and len(written) < 5):
        raise InputError(f"{origin}: the channel is {written!r:.40}; give its number, counting from 0, or leave it out")
    return int(written) if written else None


def span_name(name: str, start: float | None, end: float | None) -> str:
    """Return the name of a part of a recording, such as `a.wav@3-6`."""
    if not start and end is None:
        return name
    return f"{name}@{start or 0:.10g}-{'' if end is None else format(end, '.10g')}"


def by_speaker(clips: Iterable[Clip]) -> dict[str, list[Clip]]:
    groups: dict[str, list[Clip]] = {}
    for clip in clips:
        groups.setdefault(clip.speaker, []).append(clip)
    return groups


def clips_by_file(clips: Sequence[Clip]) -> list[list[int]]:
    """Return the clips' indices, one list a file and channel. Each list is a job that a thread can read on its own."""
    groups: dict[tuple[Path, int | None], list[int]] = {}
    for index, clip in enumerate(clips):
        groups.setdefault((clip.path, clip.channel), []).append(index)
    return list(groups.values())


def read_clips(clips: Sequence[Clip], rate: int) -> Iterator[tuple[int, Pcm]]:
    """Yield each clip's index and samples, a file at a time. Only clips not yet finished are held in memory."""
    for indices in clips_by_file(clips):
        first, spans = clips[indices[0]], [(clips[index].start, clips[index].end) for index in indices]
        for position, samples in read_spans(first.path, rate, spans, first.raw, first.channel):
            yield indices[position], samples

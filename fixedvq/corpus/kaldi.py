"""Kaldi data folders: wav.scp, utt2spk and, if recordings are cut, segments."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from fixedvq.audio.raw import RawPcm
from fixedvq.audio.reading import END_SLACK, check_span
from fixedvq.corpus.clips import Clip, Durations, Listing, find_audio, parse_channel, plain_name
from fixedvq.errors import InputError
from fixedvq.files.text import read_text

COMMENT = re.compile(r"#(?!N/A|[A-Z/0]+[!?])")  # not a spreadsheet's error, such as #REF!, which stands for a cell
MOST_OVERSHOOT = 0.5  # seconds past the end of its file at which Kaldi's extract-segments still accepts a segment


def read_kaldi(folder: Path, raw: RawPcm | None, durations: Durations) -> Listing:
    recordings = {key: _audio_path(origin, entry, folder) for key, origin, entry in _table(folder / "wav.scp")}
    speakers = {key: plain_name(speaker) for key, _, speaker in _table(folder / "utt2spk")}
    cut = (folder / "segments").exists()
    clips = []
    for key, origin, entry in _table(folder / ("segments" if cut else "wav.scp")):
        recording, start, end, channel = _segment(origin, entry) if cut else (key, None, None, None)
        if recording not in recordings:
            raise InputError(f"{origin}: recording {recording!r} is not in wav.scp; add it there")
        if key not in speakers:
            raise InputError(f"{origin}: utterance {key!r} is not in utt2spk; add it there")
        clip = Clip(speakers.pop(key), recordings[recording], start, end, key, origin, raw, channel)
        clips.append(_within_its_file(clip, durations))
    if speakers:
        listing = "segments" if cut else "wav.scp"
        raise InputError(f"{folder / 'utt2spk'}: utterance {min(speakers)!r} is not in {listing}; add or remove it")
    return Listing(tuple(clips))


def text_lines(path: Path) -> Iterator[tuple[int, str]]:
    """Yield the number and text of each line that is not empty or a comment."""
    for number, line in enumerate(read_text(path).split("\n"), 1):
        line = line.strip().lstrip("\ufeff")  # joined files keep their byte-order marks
        if line and not COMMENT.match(line):
            yield number, line


def _table(path: Path) -> Iterator[tuple[str, str, str]]:
    """Yield each line's key, place and remaining text."""
    seen = set()
    for number, line in text_lines(path):
        origin = f"{path}, line {number}"
        key, *rest = line.split(maxsplit=1)
        key = plain_name(key)
        if not rest:
            raise InputError(f"{origin}: {key!r} has no value; write the key, a space and the value")
        if key in seen:
            raise InputError(f"{origin}: {key!r} is listed twice; remove or rename one")
        seen.add(key)
        yield key, origin, rest[0]


def _audio_path(origin: str, entry: str, folder: Path) -> Path:
    if entry.endswith("|") or entry.startswith("|"):
        raise InputError(f"{origin}: shell commands are never run; write the audio to a file and list its path")
    # Kaldi runs in the recipe's folder, which by custom is two above the data folder.
    return find_audio(origin, entry.strip('"'), (folder, Path(), *folder.absolute().parents[:2]))


def _segment(origin: str, entry: str) -> tuple[str, float, float | None, int | None]:
    try:
        recording, *fields = entry.split()
        start, end = map(float, fields[:2])
    except ValueError as error:
        raise InputError(f"{origin}: not a segment; write utterance, recording, start and end in seconds") from error
    channel = parse_channel(origin, " ".join(fields[2:]))
    span = start, None if end == -1 else end  # Kaldi's -1 is the end of the file
    check_span(origin, span)
    return plain_name(recording), *span, channel


def _within_its_file(clip: Clip, durations: Durations) -> Clip:
    with suppress(InputError):  # a file that cannot be read is an error only if a trial uses it
        if clip.end and END_SLACK < round(clip.end - durations.whole_file(clip), 6) <= MOST_OVERSHOOT:
            return replace(clip, end=None)
    return clip

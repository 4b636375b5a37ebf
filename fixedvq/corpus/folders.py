"""Folders of speaker folders, at any depth."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from fixedvq.audio.raw import RawPcm
from fixedvq.corpus.clips import Clip, Listing, plain_name
from fixedvq.errors import InputError

MAX_FILES = 2_000_000
AUDIO_SUFFIX = re.compile(
    r"(\.(wave?|flac|sph|mp3|og[ga]|opus|m4a|mp4|aac|amr|wma|webm|aif[fc]?|au|caf|w64|rf64|raw|pcm))+$", re.I
)
RAW_SUFFIXES = (".raw", ".pcm")
TIMIT = re.compile(r"(?:/(?P<part>train|test))?/dr[1-8]/(?P<speaker>[fm][a-z]{3}\d)/s[aix]\d+\.[^/]+$", re.I)
LIBRISPEECH = re.compile(r"/(?P<speaker>\d+)/(\d+)/(?P=speaker)[-_]\2[-_][^/]+$")
VOXCELEB = re.compile(r"/(?P<speaker>id\d{5})/[^/]+/[^/]+$")
SPEECH_COMMANDS = re.compile(r"(?P<speaker>.+)_nohash_\d+\.")  # its folders are words
SPOKEN_DIGITS = re.compile(r"\d_(?P<speaker>[^_]+)_\d+\.")  # the Free Spoken Digit Dataset, all in one folder
IGNORED_FOLDERS = (".", "__MACOSX", "@eaDir", "_background_noise_")
SUBSET = re.compile(r"(train(ing)?|dev|test(ing)?|eval|val(id(ation)?)?|enroll?(ment)?|background)([-_].*)?", re.I)


def read_folder(root: Path, raw: RawPcm | None) -> Listing:
    found = [path for path in audio_files(root) if raw or path.suffix.lower() not in RAW_SUFFIXES]
    if not found:
        raise InputError(f"{root}: no audio files; give speaker folders (with --raw-rate if headerless) or a manifest")
    warnings = []
    # Two codings of one recording could end up on both sides of a trial.
    files = sorted({AUDIO_SUFFIX.sub("", str(path)): path for path in reversed(found)}.values())
    if len(files) < len(found):
        warnings.append(f"{root}: {len(found) - len(files)} files differ from another only in suffix and are left out")
    speakers = _known_layout(root, files) or _in_file_names(files)
    if speakers and not all(speakers):
        warnings.append(f"{root}: {speakers.count('')} files have no speaker in their name and are left out")
    if speakers is None:
        speakers = _first_branching([path.relative_to(root).parts for path in files])
        if not any(speakers):
            speakers = [path.stem for path in files]
            warnings.append(f"{root}: no speaker folders, so each file is taken as a speaker; else write a manifest")
        elif not all(speakers):
            warnings.append(f"{root}: {speakers.count('')} files are in no speaker's folder and are left out")
        if tables := sorted(root.glob("[!.]*.csv")):
            warnings.append(
                f"{root}: read as speaker folders; to use a manifest such as {tables[0].name}, give its path"
            )
    clips = (
        Clip(plain_name(speaker), path, name=plain_name(path.relative_to(root).as_posix()), raw=raw)
        for speaker, path in zip(speakers, files, strict=True)
        if speaker
    )
    return Listing(tuple(clips), warnings=tuple(warnings))


def timit_part(clip: Clip) -> str:
    """Return `train` or `test` for a sentence in TIMIT's tree, and an empty string for any other clip."""
    match = TIMIT.search(clip.path.as_posix())
    return (match["part"] or "").lower() if match else ""


def audio_files(root: Path) -> Iterator[Path]:
    """Yield audio files in sorted order, following links but entering no folder twice."""

    def refuse(error: OSError) -> None:
        raise InputError(f"{error.filename}: {error.strerror}; check the folder's permissions") from error

    visited, count = set(), 0
    for folder, children, names in os.walk(root, onerror=refuse, followlinks=True):
        if (real := Path(folder).resolve()) in visited:
            children.clear()
            continue
        visited.add(real)
        children[:] = sorted(name for name in children if not name.startswith(IGNORED_FOLDERS))
        if (count := count + len(names)) > MAX_FILES:
            raise InputError(f"{root}: more than the limit of {MAX_FILES:,} files; give a part of it or a manifest")
        yield from (Path(folder, name) for name in sorted(names) if name[0] != "." and AUDIO_SUFFIX.search(name))


def _known_layout(root: Path, files: Sequence[Path]) -> list[str] | None:
    base = root.resolve()
    for layout in (TIMIT, LIBRISPEECH, VOXCELEB):
        speakers = []
        for path in files:
            if not (match := layout.search((base / path.relative_to(root)).as_posix())):
                break
            speakers.append(match["speaker"])
        else:
            return speakers
    return None


def _in_file_names(files: Sequence[Path]) -> list[str] | None:
    """Return each file's speaker, or an empty string, if most files are named as those of a known corpus."""
    in_one_folder = len({path.parent for path in files}) == 1
    for pattern in (SPEECH_COMMANDS, SPOKEN_DIGITS) if in_one_folder else (SPEECH_COMMANDS,):
        speakers = [match["speaker"] if (match := pattern.match(path.name)) else "" for path in files]
        if 2 * speakers.count("") < len(files):
            return speakers
    return None


def _first_branching(paths: Sequence[tuple[str, ...]]) -> list[str]:
    """Return each file's folder at the first level that has several, not counting subsets such as train and test."""
    folders = [""] * len(paths)
    for depth in range(max(map(len, paths)) - 1):
        folders = [parts[depth] if depth < len(parts) - 1 else "" for parts in paths]
        names = set(folders) - {""}
        if len(names) > 1 and not all(SUBSET.fullmatch(name) for name in names):
            break
    return folders

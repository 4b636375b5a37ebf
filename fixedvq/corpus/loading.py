"""From a path to a corpus whose every clip is known to be readable."""

import warnings
from dataclasses import replace
from itertools import chain
from os import PathLike
from pathlib import Path

from fixedvq.audio.raw import RawPcm, raw_pcm
from fixedvq.corpus.audit import audit
from fixedvq.corpus.clips import Clip, Durations, Listing
from fixedvq.corpus.folders import AUDIO_SUFFIX, read_folder
from fixedvq.corpus.kaldi import read_kaldi
from fixedvq.corpus.manifest import read_manifest
from fixedvq.corpus.protocol import Corpus, all_pairs, check_trials
from fixedvq.corpus.splitting import choose_background, split
from fixedvq.corpus.trials import read_trials, without
from fixedvq.errors import InputError, InputWarning
from fixedvq.files.outputs import as_path


def load_corpus(
    path: str | PathLike[str],
    *,
    trials: str | PathLike[str] | None = None,
    seed: int = 0,
    raw_rate: int | None = None,
    raw_format: str | None = None,
    rate: int | None = None,
    with_background: bool = True,
) -> Corpus:
    """Load a manifest, a folder of speaker folders or a Kaldi data folder, with a trial list if one is given.

    `seed` decides the split of a corpus that has no roles. With the design's `rate`, audio that is too narrow for it is
    refused now rather than when it is read. Each of the result's `warnings` is also issued as an InputWarning.
    Without `with_background`, no clips are set aside for a background.
    """
    path = as_path(path, "the path of a corpus")
    durations = Durations(rate)
    listing = _list_clips(path, raw_pcm(raw_rate, raw_format), durations)
    notes = list(listing.warnings)
    if trials is not None:
        corpus = read_trials(as_path(trials, "the path of a trial list"), listing)
    else:
        if listing.roles is None and not path.is_dir():
            notes.append(f"{path}: no role column, so the clips are split by the seeded rule")
        corpus = all_pairs(path, listing.roles or split(path, listing.clips, seed, durations, with_background))
    check_trials(trials or path, corpus.trial_target)
    if not with_background:
        corpus = replace(corpus, background=())
    elif trials is not None:
        corpus = replace(corpus, background=_background_for(corpus, listing, seed, durations))
    if with_background and not corpus.background:
        raise InputError(f"{path}: no background clips; add background rows from other speakers, or give --background")
    for clip in corpus.clips:
        durations.span(clip)
    notes += (*corpus.warnings, *(f"{path}: {fault}" for fault in audit(corpus, durations)))
    for note in notes:
        warnings.warn(note, InputWarning, 2)
    return replace(corpus, warnings=tuple(notes), split_here=listing.roles is None)


def load_clips(
    path: str | PathLike[str], raw_rate: int | None = None, raw_format: str | None = None, *, rate: int | None = None
) -> tuple[Clip, ...]:
    """Return every clip of a corpus in any form, whatever its role."""
    durations = Durations(rate)
    listing = _list_clips(as_path(path, "the path of a corpus"), raw_pcm(raw_rate, raw_format), durations)
    for clip in listing.clips:
        durations.span(clip)
    for note in listing.warnings:
        warnings.warn(note, InputWarning, 2)
    return tuple(dict.fromkeys(listing.clips))


def _list_clips(path: Path, raw: RawPcm | None, durations: Durations) -> Listing:
    try:
        if path.is_dir():
            listing = read_kaldi(path, raw, durations) if (path / "wav.scp").exists() else read_folder(path, raw)
        elif path.name == "wav.scp" or AUDIO_SUFFIX.search(path.name):
            raise InputError(f"{path}: one file of a corpus is not a corpus; give its folder or a manifest")
        else:
            listing = read_manifest(path, raw)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}; check the path and its permissions") from error
    if not listing.clips:
        raise InputError(f"{path}: it lists no clips; add a line for each")
    return listing


def _background_for(corpus: Corpus, listing: Listing, seed: int, durations: Durations) -> tuple[Clip, ...]:
    """Choose the background that has least to do with the trials. The audit warns if it has to share their speakers."""
    if listing.roles and listing.roles.background:
        return listing.roles.background
    speakers = set(corpus.trial_speakers)
    strangers = [clip for clip in listing.clips if clip.speaker not in speakers]
    unused = without(listing.clips, corpus.clips)
    return choose_background(strangers or unused or list(chain(*corpus.enrolments)), seed, durations)

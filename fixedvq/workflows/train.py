"""A background with its decision, from a corpus."""

from __future__ import annotations

from pathlib import Path

from fixedvq.audio.channels import Surroundings
from fixedvq.audio.reading import Pcm, duration, read_audio
from fixedvq.background_training import train_background
from fixedvq.corpus import load_clips
from fixedvq.corpus.folders import audio_files
from fixedvq.design import DesignSource, load_design
from fixedvq.errors import InputError
from fixedvq.files.kinds import Kind
from fixedvq.files.outputs import Location, as_path, check_file
from fixedvq.progress import SILENT, Progress
from fixedvq.verifier import storage
from fixedvq.verifier.models import Background

MOST_SURROUNDING_SECONDS = 1800.0  # that are read from a folder of rooms or of noise


def train(
    corpus: Location,
    out: Location | None = None,
    design: DesignSource = "accurate",
    *,
    credit: str | None = None,
    rooms: Location | None = None,
    noise: Location | None = None,
    effort: float = 1.0,
    raw_rate: int | None = None,
    raw_format: str | None = None,
    progress: Progress = SILENT,
) -> Background:
    """Use every speaker of the corpus, whatever their role. The model records `credit`, or else the corpus's name.

    `rooms` and `noise` are folders of impulse responses and of recorded noise, for the simulated signal paths.
    `effort` scales how much audio is simulated, and so the time.
    """
    chosen = load_design(design)
    chosen.require_verifier()
    if out is not None:
        check_file(out, Kind.BACKGROUND)
    if not 0.01 <= effort <= 10:
        raise InputError(f"an effort of {effort:g} is out of range; give 0.01 to 10")
    surroundings = Surroundings(*(_recordings(each, chosen.frontend.sample_rate) for each in (rooms, noise)))
    clips = load_clips(corpus, raw_rate, raw_format, rate=chosen.frontend.sample_rate)
    source = credit or Path(corpus).resolve().name
    background = train_background(
        chosen, clips, source=source, surroundings=surroundings, effort=effort, progress=progress
    )
    if out is not None:
        storage.save(background, out)
    return background


def _recordings(folder: Location | None, rate: int) -> list[Pcm]:
    if folder is None:
        return []
    paths = list(audio_files(as_path(folder, "a folder of recordings")))
    if not paths:
        raise InputError(f"{folder}: it holds no audio; give a folder of recordings")
    seconds = MOST_SURROUNDING_SECONDS / len(paths)
    recordings = [read_audio(each, rate, end=seconds if duration(each) > seconds else None) for each in paths]
    return [each for each in recordings if each.any()]

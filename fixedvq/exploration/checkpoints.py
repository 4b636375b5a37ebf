"""Outcomes on disk, so that a sweep resumes. Each is filed under a hash of all that it was made from."""

from __future__ import annotations

import hashlib
import json
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

import numpy as np

from fixedvq.corpus import Corpus
from fixedvq.design import Design
from fixedvq.errors import InputError
from fixedvq.evaluation.intervals import RESAMPLES, SampleSize
from fixedvq.evaluation.metrics import EerDraws
from fixedvq.exploration.evaluator import Outcome, score_key
from fixedvq.files.atomic import replace_file
from fixedvq.progress import in_parallel

PACKAGE = Path(__file__).parents[1]
LIBRARIES = ("numpy", "scipy", "soundfile", "soxr")  # whose arithmetic reaches a result


def experiment_digest(corpus: Corpus) -> str:
    """A hash of the audio's bytes, of how the trials use it, and of this package's code. Paths play no part."""
    files = [*sorted(PACKAGE.rglob("*.py")), *dict.fromkeys(clip.path for clip in corpus.clips)]
    contents = dict(zip(files, in_parallel(_content_digest, files), strict=True))
    groups = (corpus.background, *corpus.enrolments, corpus.tests)
    clips = [
        [(clip.speaker, contents[clip.path], clip.start, clip.end, clip.raw, clip.channel) for clip in group]
        for group in groups
    ]
    digest = hashlib.sha256(ascii([*contents.values(), *map(version, LIBRARIES), clips]).encode())
    for column in (corpus.trial_model, corpus.trial_test, corpus.trial_target):
        digest.update(column.tobytes())
    return digest.hexdigest()


@dataclass(frozen=True)
class Checkpoints:
    """A file for each outcome, written in one step, so that two sweeps can share a folder. With no folder, none."""

    folder: Path | None
    experiment: str
    size: SampleSize  # of the experiment's target trials

    def read(self, design: Design) -> Outcome | None:
        try:
            min_dcf, smoothed, *draws = map(float, json.loads(self._path(design).read_bytes()) if self.folder else ())
        except (OSError, ValueError, TypeError):
            return None  # missing or damaged: it is evaluated again
        return Outcome(EerDraws(np.array(draws), self.size), min_dcf, smoothed) if len(draws) == 1 + RESAMPLES else None

    def write(self, design: Design, outcome: Outcome) -> None:
        if self.folder:
            figures = [outcome.min_dcf, outcome.smoothed_eer, *outcome.draws.values.tolist()]
            replace_file(self._path(design), json.dumps(figures))

    def _path(self, design: Design) -> Path:
        name = hashlib.sha256((self.experiment + score_key(design)).encode()).hexdigest()[:32]
        return Path(self.folder or "", f"{name}.json")


def _content_digest(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}; check the path and its permissions") from error

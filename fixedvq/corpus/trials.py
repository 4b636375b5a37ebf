"""Trial lists: Kaldi's `model test target`, VoxCeleb's `1 model test`, `model test 1`, and NIST's keys."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from fixedvq.corpus.clips import Clip, Listing, by_speaker, plain_name
from fixedvq.corpus.folders import AUDIO_SUFFIX
from fixedvq.corpus.kaldi import text_lines
from fixedvq.corpus.protocol import Corpus, repeats
from fixedvq.errors import InputError

WORD_LABELS = {"target": True, "nontarget": False, "non-target": False, "tgt": True, "imp": False}
WORD_LABELS |= {"impostor": False, "imposter": False, "true": True, "false": False}
DIGIT_LABELS = {"1": True, "0": False, "1.0": True, "0.0": False}
LABELS = WORD_LABELS | DIGIT_LABELS
LABEL_HEADINGS = {"label", "key", "targettype", "is_target"}
# The headings of the columns of a trial, in their usual order. Only the side may be missing.
HEADINGS = ("model|enroll?(ment)?|speaker", "segment|test", "side", "|".join(LABEL_HEADINGS))
SIDES = {"a": 0, "b": 1}  # NIST's names for the channels of a call
FIELD = re.compile(r'"([^"]*)"|(\S+)')


@dataclass(frozen=True, slots=True)
class Trial:
    line: int
    model: str
    test: str
    target: bool
    channel: int | None = None  # of the test


def read_trials(path: Path, listing: Listing) -> Corpus:
    """Return the listed trials, each once, in the list's order and without a background."""
    names = _Names(path, listing.clips)
    trials = list(_parse(path, names))
    tests: dict[Clip, int] = {}
    trial_test = [tests.setdefault(names.find(trial.test, trial.line, trial.channel), len(tests)) for trial in trials]
    named = _enrolments(path, trials, listing, names, tests)
    models: dict[tuple[Clip, ...], int] = {}  # by their clips, which a list may name in several ways
    number = {name: models.setdefault(clips, len(models)) for name, clips in named.items()}
    first_name = {clips: name for name, clips in reversed(named.items())}
    distinct: dict[tuple[int, int], Trial] = {}
    repeated = []
    for trial, test in zip(trials, trial_test, strict=True):
        if (first := distinct.setdefault((number[trial.model], test), trial)) is not trial:
            repeated.append(origin := f"{path}, line {trial.line}")
            if first.target != trial.target:
                raise InputError(f"{origin}: line {first.line} has this trial with the other label; remove one")
    return Corpus(
        background=(),
        speakers=tuple(first_name[clips] for clips in models),
        enrolments=tuple(models),
        tests=tuple(tests),
        trial_model=np.array([model for model, _ in distinct], np.intp),
        trial_test=np.array([test for _, test in distinct], np.intp),
        trial_target=np.array([trial.target for trial in distinct.values()], np.bool_),
        warnings=tuple(repeats("trials", repeated)),
    )


def without(clips: Iterable[Clip], used: Iterable[Clip]) -> list[Clip]:
    """The clips that are not used, whole or by one of their channels."""
    heard = {each for clip in used for each in (clip, replace(clip, channel=None))}
    return [clip for clip in clips if clip not in heard]


def _enrolments(
    path: Path, trials: Sequence[Trial], listing: Listing, names: "_Names", tests: Iterable[Clip]
) -> dict[str, tuple[Clip, ...]]:
    """A model is one clip, or a speaker, enrolled on the clips that the corpus sets aside or the list does not test."""
    speakers = {clip.speaker for clip in listing.clips}
    spare = by_speaker(listing.roles.enroll if listing.roles else without(listing.clips, tests))
    enrolments: dict[str, tuple[Clip, ...]] = {}
    for trial in trials:
        if trial.model in enrolments:
            continue
        if trial.model in spare:
            enrolments[trial.model] = tuple(spare[trial.model])
        elif trial.model in speakers and not names.knows(trial.model):
            raise InputError(f"{path}, line {trial.line}: speaker {trial.model!r} has no clip to enrol on; add one")
        else:
            enrolments[trial.model] = (names.find(trial.model, trial.line),)
    return enrolments


class _Names:
    """Finds a clip by its name, or by any ending of it that is unique. Audio suffixes do not count."""

    def __init__(self, path: Path, clips: Sequence[Clip]) -> None:
        self._path = path
        self._exact: dict[str, list[Clip]] = {}
        self._endings: dict[str, list[Clip]] = {}
        for clip in dict.fromkeys(clips):
            self._exact.setdefault(clip.name, []).append(clip)
            parts = AUDIO_SUFFIX.sub("", clip.name).split("/")
            for first in range(len(parts)):
                self._endings.setdefault("/".join(parts[first:]), []).append(clip)

    def knows(self, name: str) -> bool:
        return name in self._exact

    def find(self, name: str, line: int, channel: int | None = None) -> Clip:
        ending = AUDIO_SUFFIX.sub("", name.replace("\\", "/").removeprefix("./"))
        clips = self._exact.get(name) or self._endings.get(ending, [])
        if channel is not None:  # the corpus may list each side of a call, under one name
            clips = [each for each in clips if each.channel == channel] or clips
        if len(clips) == 1:
            if channel is not None and clips[0].channel not in (None, channel):
                raise InputError(f"{self._path}, line {line}: {name!r} is of the other side in the corpus; mend one")
            return clips[0] if channel is None else replace(clips[0], channel=channel)
        cause = f"fits {len(clips)} clips" if clips else "is not in the corpus"
        example = (clips or next(iter(self._exact.values())))[0].name
        raise InputError(f"{self._path}, line {line}: {name!r} {cause}; give one clip's name, such as {example!r}")


def _parse(path: Path, names: _Names) -> Iterator[Trial]:
    # A model may be named 0 or 1 too, so the list as a whole shows where the label stands in `1 test 0`.
    doubtful = (row for _, _, row in _rows(path) if len(row) == 3 and row[0] in DIGIT_LABELS)
    label_last = all(row[2].lower() in LABELS and not names.knows(row[2]) for row in doubtful)
    for index, (number, line, row) in enumerate(_rows(path)):
        match row:
            case [label, model, test] if label in DIGIT_LABELS and not label_last and test.lower() not in WORD_LABELS:
                yield Trial(number, model, test, DIGIT_LABELS[label])
            case [model, test, label] if label.lower() in LABELS:
                yield Trial(number, model, test, LABELS[label.lower()])
            case [label, model, test] if label.lower() in WORD_LABELS:
                yield Trial(number, model, test, WORD_LABELS[label.lower()])
            case [model, test, side, label] if side.lower() in SIDES and label.lower() in LABELS:
                yield Trial(number, model, test, LABELS[label.lower()], SIDES[side.lower()])
            case [first, _, *_, last] if index == 0 and {first.lower(), last.lower()} & LABEL_HEADINGS:
                continue
            case _:
                raise InputError(
                    f"{path}, line {number}: {line[:80]!r} is not a trial; "
                    "write `model test target` (or nontarget, 1 or 0), `1 model test` (or 0), or `model test a target`"
                )


def _rows(path: Path) -> Iterator[tuple[int, str, list[str]]]:
    """Under a header that names the columns of a trial, a row is cut down to those, in their usual order."""
    columns: list[int] = []
    for number, line in text_lines(path):
        row = [plain_name(field) for field in _fields(line)]
        if not LABEL_HEADINGS.isdisjoint(map(str.lower, row)) and (named := _columns(row)):
            columns = named
        elif row:
            yield number, line, [row[each] for each in columns] if columns and len(row) > max(columns) else row


def _columns(header: Sequence[str]) -> list[int]:
    model, test, side, label = (
        [place for place, cell in enumerate(header) if re.fullmatch(rf"({heading})[ _-]?(id)?", cell, re.IGNORECASE)]
        for heading in HEADINGS
    )
    return model + test + side + label if len(model) == len(test) == len(label) == 1 else []


def _has_label(cells: Sequence[str]) -> bool:
    return any(cell.lower() in LABELS or cell.lower() in LABEL_HEADINGS for cell in cells)


def _fields(line: str) -> list[str]:
    """Split at spaces, or at a spreadsheet's delimiter if that gives a trial's fields."""
    if not line.strip(",; \t"):
        return []
    for delimiter in "\t;,":
        cells = [cell.strip().strip('"') for cell in line.rstrip(delimiter).split(delimiter)]
        if sum(map(bool, cells)) >= 3 and (len(cells) == 3 or _has_label(cells)):
            return cells
    return [quoted or bare for quoted, bare in FIELD.findall(line)]

"""Where a user's dumps first differ from a trace, how often, and by how much."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from firmware_model.ctext import Table
from firmware_model.dumps import DECIMAL_SUFFIXES, HEX_SUFFIXES, UNKNOWN, Values, read_dump, width_of
from fixedvq.api import brief_repr
from fixedvq.errors import InputError

Frames = NDArray[np.intp]

SHIFTS_TRIED = 64


@dataclass(frozen=True)
class Difference:
    """`frame` counts the audio's frames from 0, silent ones too, and `index` a frame's values from 0."""

    stage: str
    frame: int
    index: int
    expected: int | None  # None past the stage's end
    got: int | str | None  # "x" if it is unknown, and None past the dump's end

    def __str__(self) -> str:
        expected = "no more values" if self.expected is None else self.expected
        got = "no more values" if self.got is None else self.got
        return f"{self.stage}, frame {self.frame}, index {self.index}: expected {expected}, got {got}"


@dataclass(frozen=True)
class StageCheck:
    """One file. Errors are the dump's values less ours, in integer steps, over the known values that differ."""

    stage: str
    file: str
    expected_values: int
    dumped_values: int
    differing: int  # of the values that both have, unknown ones included
    unknown: int
    largest_error: int
    mean_error: float  # a rounding fault shows as ±1
    shift_frames: int | None  # the dump is late by this many whole rows; negative if early
    shift_values: int | None  # the same shift in values, which may be part of a row
    first_difference: Difference | None

    @property
    def remarks(self) -> list[str]:
        """What the counts alone do not say."""
        remarks, spare = [], self.dumped_values - self.expected_values
        if self.shift_values:
            shift, unit = (self.shift_frames, "frame") if self.shift_frames else (self.shift_values, "value")
            way = "late" if shift > 0 else "early"
            remarks.append(f"{self.file} is shifted: it matches, but {abs(shift)} {unit}{'s' * (abs(shift) > 1)} {way}")
        if spare:
            length = "too long" if spare > 0 else "short"
            remarks.append(f"{self.file} is {length}: {self.dumped_values:,} values, for {self.expected_values:,}")
        return remarks


@dataclass(frozen=True)
class DumpCheck:
    """`stages` are in the order of the data's flow. It is true only if the dumps agree."""

    stages: tuple[StageCheck, ...]
    ignored: tuple[str, ...]  # files that look like dumps, but are named after no stage

    __repr__ = brief_repr

    def __bool__(self) -> bool:
        return self.first_difference is None

    @property
    def first_difference(self) -> Difference | None:
        """That of the earliest stage with a wrong value, or else the first place where a length differs."""
        faulty = sorted(self.stages, key=lambda each: not each.differing)
        return next((each.first_difference for each in faulty if each.first_difference), None)

    def summary(self) -> dict[str, Any]:
        first = self.first_difference
        return {"agree": bool(self), "first_difference": first and asdict(first)} | asdict(self)


def dump_files(folder: Path) -> list[Path]:
    if not folder.is_dir():
        raise InputError(f"--against {folder}: it is not a folder; give the one that holds the dumps")
    return sorted(each for each in folder.iterdir() if each.is_file() and not each.name.startswith("."))


def check_dumps(folder: Path, stages: Sequence[Table], frames: Mapping[str, Frames], hop: int) -> DumpCheck:
    """`frames` has the audio's frame of each row, for the stages that skip frames."""
    files, names = dump_files(folder), [stage.name for stage in stages]
    readable = [each for each in files if each.suffix.lower() in (*HEX_SUFFIXES, *DECIMAL_SUFFIXES)]
    dumped = {each.stem.lower() for each in readable}
    if "ratios" in dumped and "ratios" not in names:
        raise InputError(f"--against {folder}: its ratios are of a speaker; give that speaker's file as --model")
    for path in (each for each in files if each.stem.lower() in set(names) - dumped):
        if path.suffix.lower() in ("", ".txt", ".dat", ".out", ".log", ".bin", ".xlsx"):
            raise InputError(f"{path}: its format is not known; save decimal text as .csv, and hex text as .hex")
    if dumped.isdisjoint(names):
        raise InputError(
            f"--against {folder}: it holds nothing to compare; name each dump STAGE.csv or STAGE.hex, "
            f"where STAGE is one of {', '.join(names)}"
        )
    count = len(next(stage.values for stage in stages if stage.name == "speech"))
    checks = (
        _check(path, stage, frames.get(stage.name), count, hop)
        for stage in stages
        for path in readable
        if path.stem.lower() == stage.name
    )
    return DumpCheck(tuple(checks), tuple(each.name for each in readable if each.stem.lower() not in names))


def _check(path: Path, stage: Table, frames: Frames | None, count: int, hop: int) -> StageCheck:
    expected, got = stage.values.ravel().astype(np.int64), read_dump(path, stage)
    width = hop if stage.name == "samples" else width_of(stage)
    # A memory may be longer than what was written to it, and hardware need not skip the frames that we skip.
    written = max(len(expected), int(np.flatnonzero(got != UNKNOWN).max(initial=-1)) + 1)
    if frames is not None and len(expected) < written <= count * width <= len(got):
        got = got[: count * width].reshape(count, width)[frames].ravel()
    else:
        got = got[:written]
    both = min(len(expected), len(got))
    wrong = np.flatnonzero(expected[:both] != got[:both])
    known = wrong[got[wrong] != UNKNOWN]
    errors, first = got[known] - expected[known], None
    if len(wrong) or len(got) != len(expected):
        place = int(wrong[0]) if len(wrong) else both
        row, index = divmod(place, width)
        frame = row if frames is None else int(np.append(frames, count)[row])
        ours, theirs = (int(each[place]) if place < len(each) else None for each in (expected, got))
        first = Difference(stage.name, frame, index, ours, "x" if theirs == UNKNOWN else theirs)
    shift = _shift(expected, got) if len(wrong) else None
    return StageCheck(
        stage=stage.name,
        file=path.name,
        expected_values=len(expected),
        dumped_values=len(got),
        differing=len(wrong),
        unknown=len(wrong) - len(known),
        largest_error=int(np.abs(errors).max(initial=0)),
        mean_error=float(errors.mean()) if len(errors) else 0.0,
        shift_frames=shift // width if shift and not shift % width else None,
        shift_values=shift,
        first_difference=first,
    )


def _shift(expected: Values, got: Values) -> int | None:
    """The least delay, in values, that removes nine in ten of the differences over half of the dump or more."""
    both = min(len(expected), len(got))
    middle = got[len(got) // 4 : len(got) - len(got) // 4]
    anchor = len(got) // 4 + int(middle.argmax())  # an extreme value occurs in few places
    shifts = anchor - np.flatnonzero(expected == got[anchor])
    for shift in shifts[np.argsort(np.abs(shifts), kind="stable")][:SHIFTS_TRIED].tolist():
        start, stop = max(shift, 0), min(both, len(expected) + shift)
        if 2 * (stop - start) >= max(both, 16):
            moved, unmoved = (np.sum(got[start:stop] != expected[start - by : stop - by]) for by in (shift, 0))
            if 10 * moved < unmoved:
                return shift
    return None

"""Telling the files that fixedvq writes by their content."""

import json
import re
from enum import Enum
from pathlib import Path

STAMP = "Made by fixedvq"  # at the top of generated source, and at the foot of a report
END_BYTES = 1024
MODEL_BYTES = 8 << 20
MODEL_FILE = re.compile(rb'\s*\{\s*"fixedvq":\s*(\d+)')
ESTIMATOR_FILE = re.compile(MODEL_FILE.pattern + rb'[^{]{0,200}\{\s*"estimator"')
DEVICE_BYTES = re.compile(rb"FVQ([\x01-\x08])")
FEATURES_START = b"\x93NUMPY\x01\x00\xf6\x00"  # format 1.0, and a header that ends at byte 256


class Kind(Enum):
    """What a command that writes one file writes."""

    SPEAKER = "a speaker's model"
    BACKGROUND = "a background"
    ESTIMATOR = "an estimator"
    DEVICE = "a device's stored model"
    FEATURES = "an array of features"


def kinds_of(path: Path) -> list[Kind]:
    """What the file may be. A model that is too damaged to tell may be either kind, so that it can be made again."""
    start = head(path)
    if ESTIMATOR_FILE.match(start):
        return [Kind.ESTIMATOR]
    if MODEL_FILE.match(start):
        speaker = re.search(rb'"speaker":\s*(null|\{)', head(path, MODEL_BYTES))
        if speaker is None:
            return [Kind.SPEAKER, Kind.BACKGROUND]
        return [Kind.BACKGROUND if speaker[1] == b"null" else Kind.SPEAKER]
    if DEVICE_BYTES.match(start):
        return [Kind.DEVICE]
    if re.match(
        rb"\x93NUMPY.{4}\{'descr': '[<>]f4', 'fortran_order': \w+, 'shape': \(\d+, \d{1,3}\)", start, re.DOTALL
    ):
        return [Kind.FEATURES]
    return []


def format_of(path: Path) -> int | None:
    """The format of a model file, or the layout of a device's bytes."""
    if found := MODEL_FILE.match(start := head(path)):
        return int(found[1])
    return ord(found[1]) if (found := DEVICE_BYTES.match(start)) else None


def speaker_in(path: Path) -> str:
    """The name of the speaker whose model a file holds. A device's bytes, and a damaged model, have none."""
    try:
        return str(json.loads(head(path, MODEL_BYTES))["model"]["speaker"]["name"])
    except (ValueError, LookupError, TypeError):
        return ""


def features_header(shape: tuple[int, ...]) -> bytes:
    """A header in NumPy's format for float32. It is padded further than NumPy's own, which tells it from a user's."""
    fields = {"descr": "<f4", "fortran_order": False, "shape": shape}
    return FEATURES_START + repr(fields).encode().ljust(255 - len(FEATURES_START)) + b"\n"


def head(path: Path, size: int = END_BYTES) -> bytes:
    """The start of a file, or nothing if there is none."""
    if not path.is_file():
        return b""
    with path.open("rb") as file:
        return file.read(size)

"""Model files: plain JSON under a checksum, with nothing to unpack or run. docs/file-formats.md describes them."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Iterable
from dataclasses import replace
from typing import Annotated, Any

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from fixedvq.design import Design
from fixedvq.errors import InputError
from fixedvq.files.kinds import Kind
from fixedvq.files.outputs import Location, as_path, write_file
from fixedvq.kernels import stored
from fixedvq.verifier.models import Background, Origin, Speaker, assemble
from fixedvq.verifier.thresholds import Thresholds

FORMAT = 1
MAX_BYTES = 8 << 20  # the largest valid design needs about 1.5 MB
VERSION = re.compile(rb'\{"fixedvq":(\d{1,9}),')
ENVELOPE = re.compile(rb'"sha256":"([0-9a-f]{64})","model":(.*)\}\s*', re.DOTALL)
DEVICE_SIGNATURE = stored.SIGNATURE_1.to_bytes(4, "little")[:3]

Halfword = Annotated[int, Field(ge=-(2**15), lt=2**15)]
Word = Annotated[int, Field(ge=-(2**31), lt=2**31)]


class _Record(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid", allow_inf_nan=False)


class _Voice(_Record):
    name: str
    anchor_q8: Halfword
    mixture: list[Word] = Field(fail_fast=True)


class _Contents(_Record):
    design: dict[str, Any]
    origin: Origin
    dct: list[Halfword] = Field(fail_fast=True)
    scaling: list[Halfword] = Field(fail_fast=True)
    mixture: list[Word] = Field(fail_fast=True)
    rates: tuple[float, ...] = Field(fail_fast=True)
    thresholds_q8: list[Halfword] = Field(fail_fast=True)
    speaker: _Voice | None


def save(model: Background | Speaker, path: Location, inputs: Iterable[Location] = ()) -> None:
    """Write a model in one step, never over another kind of file or `inputs`. Only its owner can read a speaker's."""
    kind = Kind.SPEAKER if isinstance(model, Speaker) else Kind.BACKGROUND
    write_file(path, kind, encode(model), private=kind is Kind.SPEAKER, inputs=inputs)


def save_for_device(speaker: Speaker, path: Location, inputs: Iterable[Location] = ()) -> None:
    """Write the bytes that a device keeps in flash. They do not hold the background."""
    write_file(path, Kind.DEVICE, speaker.to_bytes(), private=True, inputs=inputs)


def load(path: Location, background: Background | None = None) -> Background | Speaker:
    """Read a model file, or, given the `background` that it was enrolled with, a speaker's bytes from a device."""
    path = as_path(path, "a model or its file")
    if not isinstance(background, Background | None):
        raise InputError(f"{type(background).__name__} was given for a Background; `load` the background first")
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
        if not data.startswith(DEVICE_SIGNATURE):
            return decode(data)
        if background is None:
            raise InputError("it holds a device's bytes, without their background; name that with --background")
        return Speaker.from_bytes(data, background, _as_text(path.stem))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}; check the path and its permissions") from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def encode(model: Background | Speaker) -> bytes:
    background, voice = model, None
    if isinstance(model, Speaker):
        words = model.mixture.words.ravel().tolist()
        background, voice = (
            model.background,
            _Voice(name=_as_text(model.name), anchor_q8=model.anchor_q8, mixture=words),
        )
    if not isinstance(background, Background):
        raise InputError(f"{type(model).__name__} was given for a model; give a Speaker or a Background, then the path")
    verifier, origin = background.verifier, background.origin
    contents = _Contents(
        design=background.design.settings(),
        origin=replace(origin, source=_as_text(origin.source)),
        dct=verifier.features.transform.dct.ravel().tolist(),
        scaling=verifier.features.scaling.ravel().tolist(),
        mixture=verifier.background.words.ravel().tolist(),
        rates=background.thresholds.rates,
        thresholds_q8=background.thresholds.table_q8.ravel().tolist(),
        speaker=voice,
    )
    return enveloped(contents.model_dump_json().encode())


def enveloped(body: bytes) -> bytes:
    return b'{"fixedvq":%d,"sha256":"%s","model":%s}\n' % (FORMAT, _digest(body), body)


def decode(data: bytes) -> Background | Speaker:
    version = VERSION.match(data)
    if not version:
        raise InputError("it is not a fixedvq model; give a file that `train` or `enroll` wrote")
    if int(version[1]) != FORMAT:
        raise InputError(f"it has format {int(version[1])}, and this release reads format {FORMAT}; upgrade fixedvq")
    if len(data) > MAX_BYTES:
        raise InputError(f"it is over the limit of {MAX_BYTES >> 20} MB, which no model reaches; copy it again")
    envelope = ENVELOPE.fullmatch(data, version.end())
    try:
        if not envelope or envelope[1] != _digest(envelope[2]):
            raise InputError("its checksum does not match")
        return _model(_Contents.model_validate_json(envelope[2]))
    except ValidationError as error:
        fault = error.errors(include_input=False)[0]
        cause = f"{'.'.join(map(str, fault['loc']))!r}: {fault['msg']}"
    except InputError as error:
        cause = str(error)
    raise InputError(f"it is damaged ({cause:.200}); copy it again, or make it again")


def _model(contents: _Contents) -> Background | Speaker:
    design = Design().with_settings(contents.design)
    verifier = assemble(
        design,
        _table(contents.dct, design.features.statics, np.int16),
        _table(contents.scaling, design.features.dimensions, np.int16),
        _table(contents.mixture, 1, np.int32),
    )
    thresholds = Thresholds(contents.rates, _table(contents.thresholds_q8, len(contents.rates), np.int16))
    background, voice = Background(verifier, thresholds, contents.origin), contents.speaker
    if voice is None:
        return background
    return Speaker.sealed(voice.name, background, _table(voice.mixture, 1, np.int32), voice.anchor_q8)


def _table(values: list[int], rows: int, kind: type[np.integer]) -> np.ndarray:
    if not rows or len(values) % rows:
        raise InputError(f"{len(values)} values do not make {rows} rows")
    return np.array(values, kind).reshape(rows, -1)


def _digest(body: bytes) -> bytes:
    return hashlib.sha256(body).hexdigest().encode()


def _as_text(name: str) -> str:
    """A file's name may hold bytes that are not UTF-8, which JSON cannot."""
    return name.encode(errors="replace").decode()

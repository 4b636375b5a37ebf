"""Model files: plain JSON under a checksum, with nothing to unpack or run. docs/file-formats.md describes them."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, fields, replace
from itertools import chain
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from fixedvq.design import Design
from fixedvq.design.design import RETIRED_SETTINGS
from fixedvq.design.network import Weights
from fixedvq.errors import InputError
from fixedvq.files.kinds import ESTIMATOR_FILE, Kind
from fixedvq.files.outputs import Location, as_path, write_file
from fixedvq.kernels.verifier import decision, stored
from fixedvq.model.scorer import Scorer
from fixedvq.verifier import migration
from fixedvq.verifier.decision import FORMAT, Decider, Network, owner_input_count
from fixedvq.verifier.models import Background, Origin, Speaker, assemble, words_of

# Settings, and sections of them, that format 2 did not have at first.
NEWER = (
    "network.",
    *("frontend.emphasis_in_frame", "frontend.remove_dc", "frontend.window_shape", "frontend.periodic"),
    *("frontend.taper_ms", "frontend.mel_scale", "silence.skip_fft", "output."),
)
MAX_BYTES = 8 << 20  # the largest valid design needs about 1.5 MB
SHIPPED = Path(__file__).parents[1] / "backgrounds"  # with a folder for each earlier release's
VERSION = re.compile(rb'\{"fixedvq":(\d{1,9}),')
ENVELOPE = re.compile(rb'"sha256":"([0-9a-f]{64})","model":(.*)\}\s*', re.DOTALL)
DEVICE_SIGNATURE = stored.SIGNATURE_2.to_bytes(4, "little")[:3]

Halfword = Annotated[int, Field(ge=-(2**15), lt=2**15)]
Word = Annotated[int, Field(ge=-(2**31), lt=2**31)]


class Strict(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid", allow_inf_nan=False)


class _Tables(Strict):
    """What every format holds."""

    design: dict[str, Any]
    origin: Origin
    dct: list[Halfword] = Field(fail_fast=True)
    scaling: list[Halfword] = Field(fail_fast=True)
    mixture: list[Word] = Field(fail_fast=True)
    rates: tuple[float, ...] = Field(fail_fast=True)
    thresholds_q8: list[Halfword] = Field(fail_fast=True)

    def scorer(self) -> Scorer:
        design = Design().with_settings({key: self.design[key] for key in self.design.keys() - RETIRED_SETTINGS})
        return assemble(
            design,
            _table(self.dct, design.features.statics, np.int16),
            _table(self.scaling, design.features.dimensions, np.int16),
            _table(self.mixture, 1, np.int32),
        )


class _Voice(Strict):
    name: str
    profile: list[Word] = Field(fail_fast=True)
    mixture: list[Word] = Field(fail_fast=True)


class _Format2(_Tables):
    speech_network: list[Halfword] = Field(fail_fast=True)
    owner_network: list[Halfword] = Field(fail_fast=True)
    speaker: _Voice | None

    def decider(self, design: Design, format: int = 2) -> Decider:
        inputs = owner_input_count(design, format)
        return Decider(
            Network.of_words(np.array(self.speech_network, np.int16), decision.SPEECH_INPUTS, decision.SPEECH_UNITS),
            Network.of_words(np.array(self.owner_network, np.int16), inputs, decision.OWNER_UNITS),
            self.rates,
            tuple(self.thresholds_q8),
            format=format,
        )

    def opened(self) -> Background | Speaker:
        scorer, voice = self.scorer(), self.speaker
        decider = self.decider(scorer.design)
        background = Background(scorer, decider, _retired(self.origin) if self.origin.migrated else self.origin)
        if voice is None:
            return background
        return Speaker.sealed(voice.name, background, *(np.array(x, np.int32) for x in (voice.profile, voice.mixture)))


class _Format3(_Format2):
    recipe: str
    network: str

    def decider(self, design: Design, format: int = 3) -> Decider:
        if self.network != (Weights.shipped().digest if design.has_network else ""):
            raise InputError("it was trained with another speaker network than this release has")
        return replace(super().decider(design, format), recipe=self.recipe)


class _Voice1(Strict):
    name: str
    anchor_q8: Halfword
    mixture: list[Word] = Field(fail_fast=True)


@dataclass(frozen=True)
class _Origin1(Origin):
    calibration_speakers: int = 0


class _Format1(_Tables):
    origin: _Origin1
    speaker: _Voice1 | None

    def opened(self) -> Background | Speaker:
        origin, voice = Origin(*(getattr(self.origin, each.name) for each in fields(Origin))), self.speaker
        unused = (0,) * (len(self.thresholds_q8) // 4)  # each rate had a threshold for four lengths of attempt
        decider = replace(Decider.blank(), rates=self.rates, thresholds_q8=unused, format=2)
        background = Background(self.scorer(), decider, _retired(origin))
        # A background that shipped keeps the fingerprint that 0.2.0 gave it, which covers tables that are now unused.
        for shipped in _shipped_backgrounds("0.1.0"):
            if shipped.fingerprint_1 == background.fingerprint_1:
                background = replace(background, decider=shipped.decider)
        if voice is None:
            return background
        profile = migration.empty_profile(background.design)
        return Speaker.sealed(voice.name, background, profile, np.array(voice.mixture, np.int32))


FORMATS: dict[int, type[_Format1 | _Format2]] = {1: _Format1, 2: _Format2, 3: _Format3}


def save(
    model: Background | Speaker, path: Location, inputs: Iterable[Location] = (), *, overwrite: bool = False
) -> None:
    """Write a model in one step, never over another kind of file or `inputs`. Only its owner can read a speaker's.

    A speaker's file is replaced only by a model of the same name, unless `overwrite` is given.
    """
    kind, name = (Kind.SPEAKER, model.name) if isinstance(model, Speaker) else (Kind.BACKGROUND, None)
    write_file(path, kind, encode(model), inputs=inputs, speaker=name, overwrite=overwrite)


def save_for_device(
    speaker: Speaker, path: Location, inputs: Iterable[Location] = (), *, overwrite: bool = False
) -> None:
    """Write the bytes that a device keeps in flash. They hold neither the background nor the name."""
    write_file(path, Kind.DEVICE, speaker.to_bytes(), inputs=inputs, speaker=speaker.name, overwrite=overwrite)


def load(path: Location, background: Background | None = None) -> Background | Speaker:
    """Read a model file, or, given the `background` that it was enrolled with, a speaker's bytes from a device."""
    if not isinstance(background, Background | None):
        raise InputError(f"{type(background).__name__} was given for a Background; `load` the background first")

    def opened(data: bytes) -> Background | Speaker:
        if not data.startswith(DEVICE_SIGNATURE):
            return decode(data)
        return _speaker_of_bytes(data, background, _as_text(Path(path).stem))

    return read(path, opened)


def read(path: Location, opened: Callable[[bytes], Any]) -> Any:
    """What a file's bytes stand for. Any error names the file."""
    path = as_path(path, "a model or its file")
    try:
        with path.open("rb") as file:
            return opened(file.read(MAX_BYTES + 1))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}; check the path and its permissions") from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _speaker_of_bytes(data: bytes, background: Background | None, name: str) -> Speaker:
    """Read a device's bytes. Those of a background that ships, or once shipped, find it by their fingerprint."""
    fingerprint = words_of(data.ljust(8, b"\0"))[stored.FINGERPRINT]
    candidates = chain([background] if background else [], *map(_shipped_backgrounds, (".", "0.2.0", "0.1.0")))
    found = next((each for each in candidates if fingerprint in (each.fingerprint, each.fingerprint_1)), background)
    if found is None:
        raise InputError("it holds a device's bytes, without their background; `convert` them with --background")
    return Speaker.from_bytes(data, found, name)


def _shipped_backgrounds(folder: str) -> Iterator[Background]:
    models = (decode(path.read_bytes()) for path in sorted((SHIPPED / folder).glob("*.fvq")))
    return (each for each in models if isinstance(each, Background))


def _stored_settings(design: Design) -> dict[str, Any]:
    """A setting that is newer than the format is left out at its default, so that older releases open the file."""
    defaults = Design().settings()
    return {key: each for key, each in design.settings().items() if each != defaults[key] or not key.startswith(NEWER)}


def encode(model: Background | Speaker) -> bytes:
    background, voice = model, None
    if isinstance(model, Speaker):
        background, words = model.background, model.mixture.words.ravel().tolist()
        voice = _Voice(
            name=_as_text(model.name), profile=np.frombuffer(model.profile, np.int32).tolist(), mixture=words
        )
    if not isinstance(background, Background):
        raise InputError(f"{type(model).__name__} was given for a model; give a Speaker or a Background, then the path")
    scorer, decider, origin = background.scorer, background.decider, background.origin
    contents = _Format2(
        design=_stored_settings(background.design),
        origin=replace(origin, source=_as_text(origin.source)),
        dct=scorer.features.transform.dct.ravel().tolist(),
        scaling=scorer.features.scaling.ravel().tolist(),
        mixture=scorer.background.words.ravel().tolist(),
        rates=decider.rates,
        thresholds_q8=list(decider.thresholds_q8),
        speech_network=decider.speech.words.tolist(),
        owner_network=decider.owner.words.tolist(),
        speaker=voice,
    )
    if decider.format > 2:
        contents = _Format3(**dict(contents), recipe=decider.recipe, network=background.network_digest)
    return enveloped(contents.model_dump_json().encode(), decider.format)


def enveloped(body: bytes, version: int = FORMAT) -> bytes:
    return b'{"fixedvq":%d,"sha256":"%s","model":%s}\n' % (version, _digest(body), body)


def decode(data: bytes) -> Background | Speaker:
    if ESTIMATOR_FILE.match(data):
        raise InputError("it holds an estimator, which verifies no one; give a file that `train` or `enroll` wrote")
    return unwrapped(data, FORMATS)


def unwrapped(data: bytes, formats: Mapping[int, Any]) -> Any:
    """Check the envelope, and open its model with the record of its format."""
    version = VERSION.match(data)
    if not version and b'"fixedvq"' in data and b'"sha256"' in data:
        raise InputError("it has been reformatted, so its checksum cannot be checked; use the file as it was written")
    if not version:
        raise InputError("it is not a fixedvq model; give a file that `train` or `enroll` wrote")
    if int(version[1]) not in formats:
        newest = max(formats)
        raise InputError(f"it has format {int(version[1])}, and this release reads up to {newest}; upgrade fixedvq")
    if len(data) > MAX_BYTES:
        raise InputError(f"it is over the limit of {MAX_BYTES >> 20} MB, which no model reaches; copy it again")
    envelope = ENVELOPE.fullmatch(data, version.end())
    try:
        if not envelope or envelope[1] != _digest(envelope[2]):
            raise InputError("its checksum does not match")
        return formats[int(version[1])].model_validate_json(envelope[2]).opened()
    except ValidationError as error:
        fault = error.errors(include_input=False)[0]
        cause = f"{'.'.join(map(str, fault['loc']))!r}: {fault['msg']}"
    except InputError as error:
        cause = str(error)
    raise InputError(f"it is damaged ({cause:.200}); copy it again, or make it again")


def _retired(origin: Origin) -> Origin:
    others = (each for each in origin.cautions if "fixedvq 0.1.0" not in each)  # 0.2.0 had other words for it
    return replace(origin, cautions=(*others, migration.CAUTION), migrated=True)


def _table(values: list[int], rows: int, kind: type[np.integer]) -> np.ndarray:
    if not rows or len(values) % rows:
        raise InputError(f"{len(values)} values do not make {rows} rows")
    return np.array(values, kind).reshape(rows, -1)


def _digest(body: bytes) -> bytes:
    return hashlib.sha256(body).hexdigest().encode()


def _as_text(name: str) -> str:
    """A file's name may hold bytes that are not UTF-8, which JSON cannot."""
    return name.encode(errors="replace").decode()

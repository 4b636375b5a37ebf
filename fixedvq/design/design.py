"""The whole design, and the checks that span its sections."""

from __future__ import annotations

import hashlib
import math
import warnings
from collections.abc import Iterator, Mapping
from difflib import get_close_matches
from operator import attrgetter
from typing import Any, Self, get_args

import numpy as np
import tomli_w
from pydantic import Field, ValidationError, model_validator

from fixedvq.design import sections
from fixedvq.design.bounds import WORD, bounds
from fixedvq.design.fields import described
from fixedvq.design.network import FRONT_END
from fixedvq.errors import InputError, InputWarning

# Settings of 0.1.0 whose work the learned decision does. Designs that hold them still load.
RETIRED_SETTINGS = frozenset(
    f"decision.{name}"
    for name in ("variety", "least_spread", "most_spread", "repetition", "length_gain", "usual_offset", "mismatch_gain")
)
USUAL_TAKES = 5


class Design(sections.Section):
    """Every size and word length of a verifier. An instance is valid, and none of its signals can overflow."""

    __slots__ = ("_values",)  # pydantic neither copies nor pickles a slot

    frontend: sections.Frontend = Field(default_factory=sections.Frontend)
    silence: sections.Silence = Field(default_factory=sections.Silence)
    features: sections.Features = Field(default_factory=sections.Features)
    output: sections.Output = Field(default_factory=sections.Output)
    background: sections.Background = Field(default_factory=sections.Background)
    training: sections.Training = Field(default_factory=sections.Training)
    onepass: sections.OnePass = Field(default_factory=sections.OnePass)
    model: sections.Model = Field(default_factory=sections.Model)
    scoring: sections.Scoring = Field(default_factory=sections.Scoring)
    network: sections.Network = Field(default_factory=sections.Network)
    decision: sections.Decision = Field(default_factory=sections.Decision)
    firmware: sections.Firmware = Field(default_factory=sections.Firmware)

    def __init__(self, **tables: Any) -> None:
        try:
            super().__init__(**tables)
        except ValidationError as error:
            fault = error.errors()[0]
            where = f"{'.'.join(map(str, fault['loc']))} = {_shown(fault['input'])}: " if fault["loc"] else ""
            raise InputError(where + fault["msg"].removeprefix("Value error, ")) from None

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Design) and self._key() == other._key()

    def __hash__(self) -> int:
        return self._key()[0]

    def _key(self) -> tuple[int, tuple[Any, ...]]:
        """A hash, and every field's value. Plans are looked up by design, and pydantic takes longer than a kernel."""
        try:
            return self._values  # type: ignore[attr-defined]
        except AttributeError:
            values = tuple(value for _, section in self for _, value in section)
            object.__setattr__(self, "_values", (hash(values), values))
            return self._key()

    @property
    def mel_floor_log2(self) -> int:
        """Of the least power that a filter's log holds. An output with its own floor gets all the room there is."""
        if self.output.floor and self.frontend.long:
            loudest = (self.frontend.points * self.frontend.window).bit_length() + 31
            return max(loudest - 64, -15)  # the long FFT resolves no less
        return sections.MEL_FLOOR_LOG2

    @property
    def background_trainer(self) -> str:
        own = self.training.trainer
        return self.background.trainer or (own if own in get_args(sections.BackgroundTrainer) else "em")

    @property
    def adapted(self) -> bool:
        return self.training.trainer == "map"

    @property
    def states(self) -> int:
        """Mixtures in a speaker's model."""
        return self.training.states if self.training.trainer == "segmental" else 1

    @property
    def takes(self) -> int:
        """Takes of the pass-phrase in an enrolment, or 0 for free speech. An HMM always models a phrase."""
        return self.decision.takes or (USUAL_TAKES if self.states > 1 else 0)

    @property
    def speaker_components(self) -> int:
        """Gaussians in each of them."""
        return self.background.components if self.adapted else self.training.components // self.states

    @property
    def has_network(self) -> bool:
        return self.network.enabled and not self._unsuited_to_network()

    @property
    def network_note(self) -> str | None:
        """Why the design runs without the network that it asks for."""
        if not self.network.enabled or self.has_network:
            return None
        needs = ", ".join(f"{key} = {str(FRONT_END[key]).lower()}" for key in self._unsuited_to_network())
        return f"this design runs without the speaker network, whose weights need {needs}"

    def _unsuited_to_network(self) -> list[str]:
        return [key for key, value in FRONT_END.items() if attrgetter(key)(self) != value]

    def require_verifier(self) -> None:
        """Refuse a design that is only a front end."""
        if given := [f"output.{name}" for name, value in self.output if value]:
            raise InputError(
                f"{', '.join(given)}: [output] is for `features` and `--only frontend`, and a verifier takes none of "
                "it; remove that section from the design"
            )

    def settings(self) -> dict[str, Any]:
        """Every field by its dotted key."""
        tables = self.model_dump(mode="json")
        return {f"{section}.{name}": value for section, table in tables.items() for name, value in table.items()}

    def with_settings(self, settings: Mapping[str, Any]) -> Design:
        """A copy with the fields named by dotted keys changed. None unsets an optional field."""
        known, tables = self.settings(), self.model_dump(mode="json")
        if retired := sorted(RETIRED_SETTINGS & settings.keys()):
            gone = f"{', '.join(retired)}: ignored, since `train` now learns the decision; remove from the design"
            warnings.warn(gone, InputWarning, 2)
        for key, value in settings.items():
            if key in RETIRED_SETTINGS:
                continue
            if key not in known:
                raise InputError(
                    f"{key!r:.80} is not a design setting; did you mean {_nearest(str(key)[:80], list(known))}?"
                )
            if isinstance(value, bool) != isinstance(known[key], bool) and not isinstance(known[key], bool):
                raise InputError(f"{key} = {value}: it is not a switch; give a number or a name")
            section, name = key.split(".")
            tables[section][name] = value
        return Design(**tables)

    def without_silence_removal(self) -> Design:
        """A copy that takes every frame for speech."""
        return self.with_settings({"silence.margin_db": -1})

    def to_toml(self) -> str:
        return tomli_w.dumps(self.model_dump(mode="json", exclude_none=True))

    def fields(self) -> str:
        """Every field with its value, range and meaning, as TOML that loads as this design."""
        return described(self)

    def fingerprint(self, *names: str) -> str:
        """A hash of the named sections, or of all. Defaults are left out, so that a new field changes no hash."""
        changed = [
            f"{name}.{field}={value}"
            for name in names or Design.model_fields
            for field, value in getattr(self, name)
            if value != type(getattr(self, name)).model_fields[field].default
        ]
        return hashlib.sha256(" ".join(sorted(changed)).encode()).hexdigest()[:16]

    @model_validator(mode="after")
    def _check(self) -> Self:
        for fault in self._faults():
            raise ValueError(fault)
        return self

    def _faults(self) -> Iterator[str]:
        """Each check may rely on those before it."""
        yield from _frontend_faults(self.frontend)
        features, training = self.features, self.training
        if features.cepstra >= self.frontend.filters:
            yield f"features.cepstra = {features.cepstra} needs more filters; lower it or raise frontend.filters"
        if features.pca > features.cepstra:
            yield f"features.pca = {features.pca} is more than there are cepstra; lower it to {features.cepstra}"
        if features.dimensions > sections.MAX_DIMENSIONS:
            yield f"features would have over {sections.MAX_DIMENSIONS} dimensions; lower features.cepstra"
        if self.silence.skip_fft and (features.deltas or not self.output.plain):
            needy = "features.deltas" if features.deltas else "[output]"
            yield f"{needy} needs the spectrum of silent frames too; set silence.skip_fft to false"
        for key, trainer, count in (
            ("training", training.trainer, training.components),
            ("background", self.background_trainer, self.background.components),
        ):
            if trainer == "lbg" and count & (count - 1):
                yield f"{key}.components = {count}: LBG doubles its clusters; use a power of two"
        if training.components % self.states:
            yield f"training.components = {training.components}: states share them; use a multiple of training.states"
        if self.scoring.method == "codebook" and training.trainer in ("em", "map", "segmental"):
            yield f"scoring.method = codebook keeps no variances; use kmeans, lbg or onepass, not {training.trainer}"
        if self.scoring.method == "codebook" and self.background_trainer == "em":
            yield "scoring.method = codebook keeps no variances; set background.trainer to kmeans, lbg or onepass"
        if self.scoring.method == "best" and self.scoring.best > min(
            self.speaker_components, self.background.components
        ):
            yield f"scoring.best = {self.scoring.best} is more than a model has components; lower it"
        if self.decision.least_speech_s > self.decision.window_s * 7 / 8:
            yield "decision.least_speech_s does not fit in the window; lower it or raise decision.window_s"
        if self.frontend.frames_for(self.decision.window_s) > 8000:
            yield "the signal 'window sum' can overflow: it would hold over 8000 frames; lower decision.window_s"
        for bound in bounds(self.frontend, features):
            if bound.worst >= WORD:
                bits = math.floor(math.log2(bound.worst)) + 2
                yield f"the signal '{bound.signal}' can overflow: its worst case needs {bits} bits of 32; {bound.cure}"


def _frontend_faults(frontend: sections.Frontend) -> Iterator[str]:
    if frontend.window > min(frontend.points, 2048):
        yield (
            f"a window of {frontend.window} samples is longer than the FFT (at most 2048); "
            "shorten frontend.window_ms or raise frontend.fft_size"
        )
    if (frontend.points > 1024 or frontend.mixed_radix) and not frontend.long:
        yield f"frontend.fft_size = {frontend.points} is not a power of two up to 1024; set frontend.fft to long"
    if frontend.mixed_radix > sections.MOST_RADIX or frontend.points % 4:
        yield (
            f"frontend.fft_size = {frontend.points} is not 4, 16, 64 or 256 times a number up to "
            f"{sections.MOST_RADIX}; use a larger size that is, around the same window"
        )
    if frontend.taper > frontend.window:
        yield f"frontend.taper_ms = {frontend.taper_ms:g} exceeds the frame; lower it or raise frontend.window_ms"
    if frontend.top_hz > frontend.sample_rate / 2:
        yield f"frontend.high_hz = {frontend.top_hz:g} is over half of frontend.sample_rate; lower it"
    if frontend.low_hz >= frontend.top_hz:
        yield f"frontend.low_hz = {frontend.low_hz:g} is not below frontend.high_hz; lower it"
    edges = frontend.edges
    for empty in np.flatnonzero(np.floor(edges[:-2]) + 1 >= edges[2:])[:1]:
        yield f"mel filter {empty + 1} holds no FFT bin; lower frontend.filters or raise frontend.fft_size"


def _shown(value: object) -> str:
    try:
        return f"{value!r:.60}"
    except ValueError:  # Python prints no integer of thousands of digits
        return "a huge number"


def _nearest(key: str, known: list[str]) -> str:
    same_field = [each for each in known if each.split(".")[1] == key.lower()]
    return " or ".join(same_field or get_close_matches(key.lower(), known, 1, 0))

"""Each field of `paper` changed alone: what it does to the counted arithmetic, and to the cycles on each core."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum
from pathlib import Path
from typing import Any, get_args

from device_peers import Pcm
from device_training import TIMED_CORES, speaker_under
from pydantic.fields import FieldInfo

import fixedvq
from firmware_model.measurement import measure_core
from fixedvq.audio.reading import read_audio
from fixedvq.costs.counting import count_frame
from fixedvq.design.arithmetic import STEPS
from fixedvq.errors import InputError

FRAMES = 150
TOLERANCE = 1.03  # cycles that depend on the data move by less
# Fields that act only under another setting are changed under it, and compared with it.
NEEDS: dict[str, dict[str, object]] = {
    "training.lbg_passes": {"training.trainer": "lbg"},
    "training.em_iterations": {"training.trainer": "em"},
    "training.states": {"training.trainer": "segmental"},
    "training.mean_relevance": {"training.trainer": "map"},
    "training.variance_relevance": {"training.trainer": "map"},
    "scoring.best": {"scoring.method": "best"},
}
UNTIMED = ("output", "onepass")  # sections that no verifier's C reads


@dataclass(frozen=True)
class Timed:
    bit_exact: bool
    arithmetic: float  # additions and multiplications for a second of speech, as the counting build sees them
    second: list[float]  # cycles, on each of TIMED_CORES
    training: list[float]  # the same after an enrolment's last sample; empty if the trainer runs only on the host


@dataclass(frozen=True)
class Change:
    """Each figure is a ratio to that of the design before the change."""

    key: str
    value: object
    ratios: Timed

    @property
    def is_slower_for_nothing(self) -> bool:
        return self.ratios.arithmetic <= 1 and max(self.ratios.second) > TOLERANCE


def _values(key: str, field: FieldInfo) -> list[list[Any]]:
    """For each change, values to try until one is valid: each choice, both ends of a list, or half the default."""
    kind: Any = field.annotation
    if steps := STEPS[key].values:
        return [list(steps), list(steps[::-1])]
    if kind is bool or (isinstance(kind, type) and issubclass(kind, Enum)):
        return [[not field.default]] if kind is bool else [[each.value] for each in kind]
    if not (highest := [each.le for each in field.metadata if hasattr(each, "le")]):
        choices = [[each] for each in get_args(kind) if isinstance(each, str | int)]
        return choices[:: len(choices) - 1] if choices and isinstance(field.default, int) else choices
    number = int if int in (kind, *get_args(kind)) else float
    return [[number((field.default or highest[0]) / 2), number(highest[0] / 4)]]


def settings_to_time() -> Iterator[tuple[str, object]]:
    for section, table in fixedvq.load_design("paper"):
        for name, field in type(table).model_fields.items() if section not in UNTIMED else ():
            key = f"{section}.{name}"
            for values in _values(key, field):
                for value in values:
                    with suppress(InputError):
                        fixedvq.load_design("paper", NEEDS.get(key, {}) | {key: value})
                        yield from [(key, value)] if value != field.default else []
                        break


def _timed(settings: dict[str, object], speech: Path, recording: Path) -> Timed:
    design = fixedvq.load_design("paper", settings)
    enrolment: Pcm = read_audio(recording, design.frontend.sample_rate, end=24)
    speaker, talk = (
        speaker_under(settings, speech, enrolment),
        enrolment[-FRAMES * design.frontend.hop :],
    )
    scorer, found = speaker.background.scorer, [measure_core(speaker, core, talk) for core in TIMED_CORES]
    counted = count_frame(scorer.features, scorer.background, speaker.mixture)
    a_frame = sum(part.totals[name] for part in (counted.frontend, counted.scoring) for name in ("add", "mul"))
    return Timed(
        bit_exact=all(each.bit_exact for each in found),
        arithmetic=a_frame * design.frontend.frames_per_second,
        second=[each.cycles_per_second for each in found],
        training=[each.enrolment.training_cycles for each in found if each.enrolment],
    )


def run(speech: Path, recording: Path, only: tuple[str, ...] = ("",)) -> Iterator[Change]:
    """`only` keeps the fields whose keys start with one of these."""
    bases: dict[str, Timed] = {}
    for key, value in settings_to_time():
        if key.startswith(only):
            needs = NEEDS.get(key, {})
            base = bases.get(str(needs)) or bases.setdefault(str(needs), _timed(needs, speech, recording))
            own = _timed(needs | {key: value}, speech, recording)
            second, training = (
                [a / b for a, b in zip(*pair, strict=False)]
                for pair in ((own.second, base.second), (own.training, base.training))
            )
            yield Change(key, value, Timed(own.bit_exact, own.arithmetic / base.arithmetic, second, training))

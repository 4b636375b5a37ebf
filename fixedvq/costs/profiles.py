"""A hardware profile: what an operation costs on one chip. docs/cost-profiles.md describes every field."""

from __future__ import annotations

import tomllib
from os import PathLike
from os.path import exists
from pathlib import Path
from typing import Annotated, Literal, get_args

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from fixedvq.errors import InputError
from fixedvq.files.outputs import as_path
from fixedvq.files.text import read_text

NAMED_PROFILES = {path.stem: path for path in sorted(Path(__file__).with_name("named").glob("*.toml"))}
DEFAULT_PROFILE = "cortex-m0plus"
MAX_PROFILE_BYTES = 1 << 20

Amount = Annotated[float, Field(ge=0, le=1e9)]
Operation = Literal[
    "add", "mul", "div", "compare", "exp", "log", "sqrt", "shift", "logic", "saturate", "load", "store", "loop", "wide",
    "call",
]  # fmt: skip
# A stage, or one of the forms that its C takes.
Kind = Literal[
    "default", "samples", "samples in place", "overlap", "window", "window unrolled", "fft", "fft unrolled",
    "fft windowing", "mel", "log", "dct", "dct unrolled", "deltas", "silence", "scaling", "scaling unrolled", "shell",
    "shell unrolled", "gaussians", "gaussians unrolled", "gaussians spilling", "gaussians ungrouped",
    "gaussians single", "gaussians compact", "gaussians codebook", "best", "log-sum-exp", "log-sum-exp unrolled",
    "ratio", "repetition", "decision", "viterbi", "guards", "assign", "training",
]  # fmt: skip
Piece = Literal[
    "base", "unrolled", "halves", "unrolled halves", "leftovers", "inputs", "radix 4", "stages", "unrolled stages",
    "rounded stages", "filters", "terms", "copies", "running copies", "deltas", "grouped", "singles",
    "dimensions", "grouped dimensions", "picked dimensions", "in place", "moves", "sums", "unrolled sums", "ranks",
    "shares picks", "states", "compact", "codebook", "variances", "map", "lbg", "em",
]  # fmt: skip
CodePart = Literal["window", "fft", "dct", "scaling", "gaussians", "rest", "enrolment"]
CallPath = Literal["fft", "mel", "scoring", "training"]


class _Table(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", strict=True, allow_inf_nan=False, defer_build=True)


class Energy(_Table):
    cycle_pj: Amount
    sleep_uw: Amount
    add_pj_per_bit: Amount = 0
    mul_pj_per_bit_pair: Amount = 0  # times the product of the operands' word lengths
    memory_pj_per_bit: Amount = 0


class Area(_Table):
    control_um2: Amount
    add_um2_per_bit: Amount
    mul_um2_per_bit_pair: Amount
    rom_um2_per_bit: Amount
    ram_um2_per_bit: Amount


class Profile(_Table):
    name: str
    clock_mhz: Annotated[float, Field(ge=1e-3, le=1e5)]
    word_bits: Annotated[int, Field(ge=8, le=64)]  # a longer operand takes several operations
    twiddle_bytes: Literal[2, 4]
    extra_cycles: dict[Operation, Amount]  # beyond one for each instruction
    energy: Energy
    area: Area | None = None
    instructions: dict[Kind, dict[Operation, Amount]]
    code_bytes: dict[CodePart, dict[Piece, Amount]] = Field(default_factory=dict)
    stack_bytes: dict[CallPath, Amount]  # beyond the local arrays

    @field_validator("instructions")
    @classmethod
    def _has_default(cls, tables: dict[Kind, dict[Operation, float]]) -> dict[Kind, dict[Operation, float]]:
        if not any(tables.get("default", {}).values()):
            raise ValueError("It needs a `default` table with a weight above zero")
        return tables

    @field_validator("stack_bytes")
    @classmethod
    def _has_every_path(cls, sizes: dict[CallPath, float]) -> dict[CallPath, float]:
        """It ends the file, so this also catches a copy that was cut short."""
        if missing := [path for path in get_args(CallPath) if path not in sizes]:
            raise ValueError(f"It lacks `{missing[0]}`")
        return sizes

    def weights(self, kind: str) -> dict[Operation, float]:
        """Instructions for each operation: the form's own, or else its stage's, or else the default."""
        known = (self.instructions.get(each) for each in (kind, kind.split()[0]))  # type: ignore[call-overload]
        return next((table for table in known if table is not None), self.instructions["default"])


ProfileSource = Profile | str | PathLike[str]


def load_profile(source: ProfileSource = DEFAULT_PROFILE) -> Profile:
    """A shipped profile by name, a TOML file, or a Profile."""
    if isinstance(source, Profile):
        return source
    path = NAMED_PROFILES.get(str(source), as_path(source, "a Profile, its name or its file"))
    if not exists(path):  # noqa: PTH110 (Path.exists raises on a name that is too long)
        raise InputError(f"{source}: no such profile; use {', '.join(NAMED_PROFILES)} or the path of a TOML file")
    text = read_text(path, MAX_PROFILE_BYTES)
    try:
        return Profile.model_validate({"name": path.stem} | tomllib.loads(text))
    except ValidationError as error:
        fault = min(error.errors(), key=lambda each: each["type"] == "missing")  # a misspelling explains a gap
        key = ".".join(str(each) for each in fault["loc"] if each != "[key]")
        cause = "No such field" if fault["type"] == "extra_forbidden" else fault["msg"].removeprefix("Value error, ")
        raise InputError(f"profile {source}: {key!r:.80}: {cause}; compare it with {_example()}") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"profile {source}: not TOML: {error}; compare it with {_example()}") from None


def _example() -> Path:
    return NAMED_PROFILES[DEFAULT_PROFILE]

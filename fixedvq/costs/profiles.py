"""A hardware profile: what an operation costs on one chip. docs/cost-profiles.md describes every field."""

from __future__ import annotations

import tomllib
from os import PathLike
from os.path import exists
from pathlib import Path
from typing import Annotated, Literal, get_args

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from fixedvq.costs.fits import Fit, fit_of, fitted_cores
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
    "floor", "attempts", "window sums", "moments", "summary", "profile",
]  # fmt: skip
CallPath = Literal["fft", "mel", "scoring", "training"]
# What [code_bytes] added up to in the profiles of release 0.1.0, by core.
CODE_BYTES_0_1 = {"cortex-m0plus": 10433, "cortex-m3": 9817, "cortex-m4": 9766, "rv32imc": 11932}


class _Table(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", strict=True, allow_inf_nan=False, defer_build=True)


class Energy(_Table):
    cycle_pj: Amount
    sleep_uw: Amount
    add_pj_per_bit: Amount = 0
    mul_pj_per_bit_pair: Amount = 0  # times the product of the operands' word lengths
    memory_pj_per_bit: Amount = 0
    leakage_uw_per_mm2: Amount = 0  # of the [area], for as long as it is switched on


class Area(_Table):
    control_um2: Amount
    rom_um2_per_bit: Amount
    ram_um2_per_bit: Amount
    gate_um2: Amount = 0.798  # a two-input NAND in 45 nm
    add_um2_per_bit: Amount | None = None  # these two replace the sizes from synthesis
    mul_um2_per_bit_pair: Amount | None = None


class Profile(_Table):
    """It either names a `core`, whose costs were fitted to measurements, or weighs each operation itself."""

    name: str
    clock_mhz: Annotated[float, Field(ge=1e-3, le=1e5)]
    energy: Energy
    area: Area | None = None
    extra_cycles: dict[Operation, Amount] = Field(default_factory=dict)

    core: str | None = None
    wait_states: Amount = 0  # of each 32-bit read from flash
    extra_multiply_cycles: Amount = 0
    compiler_factor: Annotated[float, Field(gt=0, le=100)] = 1  # another compiler's cycles, over those of the fit's

    word_bits: Annotated[int, Field(ge=8, le=64)] = 32  # a longer operand takes several operations
    twiddle_bytes: Literal[2, 4] = 2
    instructions: dict[Kind, dict[Operation, Amount]] = Field(default_factory=dict)
    code_bytes: dict[str, dict[str, Amount]] = Field(default_factory=dict)  # only in files from 0.1.0
    stack_bytes: dict[CallPath, Amount] = Field(default_factory=dict)  # beyond the local arrays

    @model_validator(mode="after")
    def _is_of_one_kind(self) -> Profile:
        fitted = ("wait_states", "extra_multiply_cycles", "compiler_factor")
        weighed = ("word_bits", "twiddle_bytes", "instructions", "code_bytes", "stack_bytes")
        if stray := [name for name in (weighed if self.core else fitted) if name in self.model_fields_set]:
            raise ValueError(f"`{stray[0]}` belongs in a profile {'without' if self.core else 'with'} a `core`")
        if self.core is not None and self.core not in fitted_cores():
            raise ValueError(f"`core` must be one of {', '.join(fitted_cores())}")
        if not self.core and not any(self.instructions.get("default", {}).values()):
            raise ValueError("It needs a `core`, or [instructions.default] with a weight above zero")
        # [stack_bytes] ends such a file, so this also catches a copy that was cut short.
        if not self.core and (missing := [path for path in get_args(CallPath) if path not in self.stack_bytes]):
            raise ValueError(f"[stack_bytes] lacks `{missing[0]}`")
        return self

    @property
    def counts_code(self) -> bool:
        """Whether its flash has the code in it, and not only tables and models."""
        return bool(self.core or self.code_bytes)

    @property
    def is_datapath(self) -> bool:
        """Whether it is custom hardware, which runs no C."""
        return self.area is not None and not self.counts_code

    @property
    def code_fit(self) -> tuple[Fit, float]:
        """A fit of the code's size, and a factor. A file from 0.1.0 describes older C, and only chooses these."""
        if self.core:
            return fit_of(self.core), 1
        total = sum(sum(pieces.values()) for pieces in self.code_bytes.values())
        nearest = min(CODE_BYTES_0_1, key=lambda core: abs(CODE_BYTES_0_1[core] - total))
        return fit_of(nearest), total / CODE_BYTES_0_1[nearest]

    def weights(self, *kinds: str) -> dict[Operation, float]:
        """Instructions for each operation, from the first of these tables that there is, or else the default."""
        known = (self.instructions.get(each) for each in kinds)  # type: ignore[call-overload]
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
        where = f"{key!r:.80}: " if key else ""
        raise InputError(f"profile {source}: {where}{cause}; compare it with {_example()}") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"profile {source}: not TOML: {error}; compare it with {_example()}") from None


def _example() -> Path:
    return NAMED_PROFILES[DEFAULT_PROFILE]

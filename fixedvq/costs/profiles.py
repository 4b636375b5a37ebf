"""A hardware profile: what an operation costs on one chip. docs/cost-profiles.md describes every field."""

from __future__ import annotations

import tomllib
from collections.abc import Mapping
from os import PathLike
from os.path import exists
from pathlib import Path
from typing import Annotated, Any, Literal, get_args

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from fixedvq.costs.fits import fitted_cores
from fixedvq.errors import InputError
from fixedvq.files.outputs import as_path
from fixedvq.files.text import read_text
from fixedvq.kernels import all_kernels

NAMED_PROFILES = {path.stem: path for path in sorted(Path(__file__).with_name("named").glob("*.toml"))}
DEFAULT_PROFILE = "cortex-m0plus"
MAX_PROFILE_BYTES = 1 << 20

Amount = Annotated[float, Field(ge=0, le=1e9)]
Operation = Literal[
    "add", "mul", "div", "compare", "exp", "log", "sqrt", "shift", "logic", "saturate", "load", "store", "loop", "wide",
    "call",
]  # fmt: skip
CallPath = Literal["fft", "mel", "scoring", "training"]
SOME_STACK = "{fft = 128, mel = 128, scoring = 128, training = 192}"
OTHER_TABLES = ("default", "training")  # of [instructions], beside the kernels' stages
SCORER_FORMS = ("gaussians single", "gaussians compact", "gaussians codebook")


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
    instructions: dict[str, dict[Operation, Amount]] = Field(default_factory=dict)
    stack_bytes: dict[CallPath, Amount] = Field(default_factory=dict)  # beyond the local arrays

    @model_validator(mode="after")
    def _is_of_one_kind(self) -> Profile:
        fitted = ("wait_states", "extra_multiply_cycles", "compiler_factor")
        weighed = ("word_bits", "twiddle_bytes", "instructions", "stack_bytes")
        if stray := [name for name in (weighed if self.core else fitted) if name in self.model_fields_set]:
            raise ValueError(f"`{stray[0]}` belongs in a profile {'without' if self.core else 'with'} a `core`")
        if self.core is not None and self.core not in fitted_cores():
            raise ValueError(f"`core` must be one of {', '.join(fitted_cores())}")
        if not self.core and not any(self.instructions.get("default", {}).values()):
            raise ValueError("It needs a `core`, or [instructions.default] with a weight above zero")
        # [stack_bytes] ends such a file, so this also catches a copy that was cut short.
        if not self.core and (missing := [path for path in get_args(CallPath) if path not in self.stack_bytes]):
            raise ValueError(
                f"[stack_bytes] lacks `{missing[0]}`. It gives each path's stack beyond its arrays; "
                f"add a line such as `stack_bytes = {SOME_STACK}` above the first table"
            )
        stages = sorted({each.stage for each in all_kernels().values() if each.stage}.union(OTHER_TABLES))
        for name in self.instructions:
            if name not in SCORER_FORMS and name.removesuffix(" unrolled") not in stages:
                raise ValueError(f"{'instructions.' + name!r:.80}: No such stage; use one of {', '.join(stages)}")
        return self

    @property
    def counts_code(self) -> bool:
        """Whether its flash has the code in it, and not only tables and models."""
        return self.core is not None

    @property
    def is_datapath(self) -> bool:
        """Whether it is custom hardware, which runs no C."""
        return self.area is not None and not self.counts_code

    def weights(self, *kinds: str) -> dict[Operation, float]:
        """Instructions for each operation, from the first of these tables that there is, or else the default."""
        return next(self.instructions[each] for each in (*kinds, "default") if each in self.instructions)


ProfileSource = Profile | Mapping[str, Any] | str | PathLike[str]


def load_profile(source: ProfileSource = DEFAULT_PROFILE) -> Profile:
    """A shipped profile by name, a TOML file, a dict with the same fields as such a file, or a Profile."""
    if isinstance(source, Profile):
        return source
    if isinstance(source, Mapping):
        return _validated({"name": "your profile", **source}, "the profile")
    path = NAMED_PROFILES.get(str(source), as_path(source, "a Profile, its name, its file or a dict"))
    if not exists(path):  # noqa: PTH110 (Path.exists raises on a name that is too long)
        raise InputError(f"{source}: no such profile; use {', '.join(NAMED_PROFILES)} or the path of a TOML file")
    text = read_text(path, MAX_PROFILE_BYTES)
    try:
        fields = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"profile {source}: not TOML: {error}; compare it with {NAMED_PROFILES['dsp16']}") from None
    return _validated({"name": path.stem} | fields, f"profile {source}")


def _validated(fields: dict[str, Any], label: str) -> Profile:
    if "code_bytes" in fields:
        raise InputError(
            f"{label}: [code_bytes] is from fixedvq 0.1.0, and describes old C. Copy "
            f"{NAMED_PROFILES[DEFAULT_PROFILE]}, or its neighbour for your core, and put your clock and [energy] in it"
        )
    try:
        return Profile.model_validate(fields)
    except ValidationError as error:
        fault = min(error.errors(), key=lambda each: each["type"] == "missing")  # a misspelling explains a gap
        key = ".".join(str(each) for each in fault["loc"] if each != "[key]")
        cause = "No such field" if fault["type"] == "extra_forbidden" else fault["msg"].removeprefix("Value error, ")
        where = f"{key!r:.80}: " if key else ""
        alike = DEFAULT_PROFILE if "core" in fields else "asic" if "area" in fields else "dsp16"
        raise InputError(f"{label}: {where}{cause}; compare it with {NAMED_PROFILES[alike]}") from None

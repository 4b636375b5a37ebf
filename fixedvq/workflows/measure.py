"""What a design costs on an emulated core, and whether it computes what Python does."""

from __future__ import annotations

from collections.abc import Sequence
from os import PathLike
from typing import TYPE_CHECKING, Any, overload

from firmware_model.cores import core_named
from firmware_model.deadline import check_clock
from firmware_model.toolchain import Compiler, require_firmware_extra
from fixedvq.audio.raw import raw_pcm
from fixedvq.audio.reading import AudioSource
from fixedvq.design import DesignSource
from fixedvq.errors import InputError
from fixedvq.workflows.device import ModelSource, example_for, frontend_for, is_frontend_only
from fixedvq.workflows.requantising import models_to_study

if TYPE_CHECKING:
    from firmware_model.frontend_measurement import FrontendMeasurement
    from firmware_model.measurement import Measurement


@overload
def measure(
    core: str = ..., design: DesignSource | None = ..., *, only: str, **options: Any
) -> FrontendMeasurement: ...
@overload
def measure(core: str = ..., design: DesignSource | None = ..., *, only: None = ..., **options: Any) -> Measurement: ...
def measure(  # type: ignore[misc]
    core: str = "cortex-m0plus",
    design: DesignSource | None = None,
    *,
    model: ModelSource | None = None,
    only: str | None = None,
    audio: AudioSource | None = None,
    raw_rate: int | None = None,
    raw_format: str | None = None,
    cc: str | PathLike[str] | None = None,
    cflags: str | Sequence[str] = (),
    mhz: float | None = None,
    wait_states: int = 0,
    slow_multiplier: bool = False,
) -> Measurement | FrontendMeasurement:
    """Cross-compile and run the library. Without a `model` or `audio`, synthetic voices stand in.

    `cc` is a GCC or clang to use in place of Zig's. With `mhz`, the result has a `deadline`.
    `only="frontend"` measures what `export` writes with it.
    """
    chosen = core_named(core).configured(wait_states=wait_states, slow_multiplier=slow_multiplier)
    compiler = Compiler.of(cc, cflags)
    if mhz is not None:
        check_clock(mhz)
    require_firmware_extra()
    from firmware_model.emulator import EmulationError
    from firmware_model.frontend_measurement import measure_frontend
    from firmware_model.measurement import measure_core

    raw = raw_pcm(raw_rate, raw_format)
    try:
        if is_frontend_only(only):
            trained = None if model is None else models_to_study(model, design)[0]
            return measure_frontend(frontend_for(trained, design, audio, raw), chosen, compiler, mhz)
        example = example_for(*models_to_study(model, design), audio, raw)
        return measure_core(example.speaker, chosen, example.pcm, compiler=compiler, mhz=mhz)
    except EmulationError as error:
        if compiler == Compiler():  # the default build must run, so this is a fault of ours
            raise
        raise InputError(f"the build by {compiler} does not run on {error}; check that --cflags suit --core") from None

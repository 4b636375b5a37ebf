"""What a design costs on an emulated core, and whether it computes what Python does."""

from __future__ import annotations

from collections.abc import Sequence
from os import PathLike
from typing import TYPE_CHECKING, Any, cast, overload

from firmware_model.cores import core_named
from firmware_model.deadline import check_clock
from firmware_model.toolchain import Compiler, require_firmware_extra
from fixedvq.audio.raw import raw_pcm
from fixedvq.audio.reading import AudioSource
from fixedvq.design import DesignSource
from fixedvq.errors import InputError
from fixedvq.workflows.device import ModelSource, example_for, frontend_for, is_frontend_only, synthetic_talk
from fixedvq.workflows.models import deployment_of, is_estimator, refuse_given
from fixedvq.workflows.requantising import models_to_study

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, NDArray

    from firmware_model.estimator_measurement import EstimatorMeasurement
    from firmware_model.frontend_measurement import FrontendMeasurement
    from firmware_model.measurement import Measurement
    from fixedvq.estimators.base import Estimator


@overload
def measure(core: str = ..., *, model: Estimator, **options: Any) -> EstimatorMeasurement: ...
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
    model: ModelSource | Estimator | None = None,
    only: str | None = None,
    audio: AudioSource | None = None,
    raw_rate: int | None = None,
    raw_format: str | None = None,
    cc: str | PathLike[str] | None = None,
    cflags: str | Sequence[str] = (),
    mhz: float | None = None,
    wait_states: int = 0,
    slow_multiplier: bool = False,
    rows: ArrayLike | None = None,
    input_fraction: int | Sequence[int] | NDArray[Any] | None = None,
) -> Measurement | FrontendMeasurement | EstimatorMeasurement:
    """Cross-compile and run the library. Without a `model` or `audio`, synthetic voices stand in.

    `cc` is a GCC or clang to use in place of Zig's. With `mhz`, the result has a `deadline`.
    `only="frontend"` measures what `export` writes with it. So does an estimator as the `model`, with the `rows` and
    `input_fraction` of `export`.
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
        if is_estimator(model):
            from firmware_model.estimator_measurement import measure_estimator

            refuse_given("a verifier", design=design, only=only, audio=audio, raw_rate=raw_rate, mhz=mhz)
            return measure_estimator(deployment_of(model, rows, input_fraction), chosen, compiler)
        refuse_given("an estimator", rows=rows, input_fraction=input_fraction)
        model = cast("ModelSource | None", model)
        if is_frontend_only(only):
            trained = None if model is None else models_to_study(model, design)[0]
            front = frontend_for(trained, design, audio, raw)
            return measure_frontend(front, chosen, compiler, mhz, synthetic_talk(front.transform.design))
        example = example_for(*models_to_study(model, design), audio, raw)
        talk = synthetic_talk(example.speaker.background.design)
        return measure_core(example.speaker, chosen, example.pcm, compiler=compiler, mhz=mhz, stand_in=talk)
    except EmulationError as error:
        if compiler == Compiler():  # the default build must run, so this is a fault of ours
            raise
        raise InputError(f"the build by {compiler} does not run on {error}; check that --cflags suit --core") from None

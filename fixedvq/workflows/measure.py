"""What a design costs on an emulated core, and whether it computes what Python does."""

from __future__ import annotations

from typing import TYPE_CHECKING

from firmware_model.cores import core_named
from firmware_model.toolchain import require_firmware_extra
from fixedvq.audio.raw import raw_pcm
from fixedvq.audio.reading import AudioSource
from fixedvq.design import DesignSource
from fixedvq.workflows.device import ModelSource, example_for, models_for

if TYPE_CHECKING:
    from firmware_model.measurement import Measurement


def measure(
    core: str = "cortex-m0plus",
    design: DesignSource | None = None,
    *,
    model: ModelSource | None = None,
    audio: AudioSource | None = None,
    raw_rate: int | None = None,
    raw_format: str | None = None,
) -> Measurement:
    """Cross-compile and run the library. Without a `model` or `audio`, synthetic voices stand in."""
    chosen = core_named(core)
    require_firmware_extra()
    from firmware_model.measurement import measure_core

    example = example_for(*models_for([] if model is None else [model], design), audio, raw_pcm(raw_rate, raw_format))
    return measure_core(example.speaker, chosen, example.pcm)

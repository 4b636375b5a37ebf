"""Every intermediate signal of a recording, for bringing up hardware."""

from __future__ import annotations

import io

import numpy as np

from firmware_model.ctext import Table
from firmware_model.project import hex_files
from firmware_model.vectors import Trace, trace_recording
from fixedvq.audio.raw import raw_pcm
from fixedvq.audio.reading import AudioSource
from fixedvq.design import DesignSource
from fixedvq.files.outputs import Location, check_folder, write_folder
from fixedvq.verifier.decision import DEFAULT_RATE
from fixedvq.workflows.device import ModelSource, bounded_audio, models_for
from fixedvq.workflows.sources import paths_among


def trace(
    audio: AudioSource,
    out: Location | None = None,
    design: DesignSource | None = None,
    *,
    model: ModelSource | None = None,
    raw_rate: int | None = None,
    raw_format: str | None = None,
) -> Trace:
    """Write each stage as CSV, a frame a row, and as `$readmemh` hex. Ratios need a speaker's `model`."""
    if out is not None:
        check_folder(out, "trace")
    background, speakers = models_for([] if model is None else [model], design)
    pcm = bounded_audio(background.design, audio, raw_pcm(raw_rate, raw_format))
    result = trace_recording(background, speakers[0] if speakers else None, pcm, DEFAULT_RATE)
    if out is not None:
        files = {f"{stage.name}.csv": _csv(stage) for stage in result.stages} | hex_files(
            background.design, result.stages
        )
        write_folder(out, "trace", files, private=True, inputs=paths_among([audio, design, model]))
    return result


def _csv(stage: Table) -> str:
    np.savetxt(text := io.StringIO(), stage.values, "%d", ",")
    return text.getvalue()

"""Every intermediate signal of a recording, for bringing up hardware."""

from __future__ import annotations

import io
from dataclasses import replace

import numpy as np

from firmware_model.ctext import Table
from firmware_model.differences import check_dumps, dump_files
from firmware_model.project import hex_files
from firmware_model.vectors import Trace, trace_recording
from fixedvq.audio.raw import raw_pcm
from fixedvq.audio.reading import AudioSource
from fixedvq.design import DesignSource
from fixedvq.errors import InputError
from fixedvq.files.outputs import Location, as_path, check_folder, write_folder
from fixedvq.verifier.decision import DEFAULT_RATE
from fixedvq.workflows.device import ModelSource, bounded_audio
from fixedvq.workflows.requantising import models_to_study
from fixedvq.workflows.sources import paths_among


def trace(
    audio: AudioSource,
    out: Location | None = None,
    design: DesignSource | None = None,
    *,
    model: ModelSource | None = None,
    against: Location | None = None,
    raw_rate: int | None = None,
    raw_format: str | None = None,
) -> Trace:
    """Write each stage as CSV, a frame a row, and as `$readmemh` hex. Ratios need a speaker's `model`.

    A `design` may change the model's word lengths and rounding; the model is then quantised again. `against` is a
    folder of dumps named STAGE.csv or STAGE.hex, and the result's `dumps` says where they first differ.
    """
    folder = None if against is None else as_path(against, "a folder of dumps")
    dumps = [] if folder is None else dump_files(folder)
    if out is not None and folder is not None and as_path(out, "the path of an output").resolve() == folder.resolve():
        raise InputError(f"--out {out} holds the dumps to compare; write to another folder")
    if out is not None:
        check_folder(out, "trace")
    background, speakers = models_to_study(model, design)
    pcm = bounded_audio(background.design, audio, raw_pcm(raw_rate, raw_format))
    result = trace_recording(background, speakers[0] if speakers else None, pcm, DEFAULT_RATE)
    if folder is not None:
        hop = background.design.frontend.hop
        result = replace(result, dumps=check_dumps(folder, result.stages, result.frames, hop))
    if out is not None:
        files = {f"{stage.name}.csv": _csv(stage) for stage in result.stages} | hex_files(
            background.design, result.stages
        )
        write_folder(out, "trace", files, private=True, inputs=paths_among([audio, design, model, *dumps]))
    return result


def _csv(stage: Table) -> str:
    np.savetxt(text := io.StringIO(), stage.values, "%d", ",")
    return text.getvalue()

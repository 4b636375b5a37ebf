"""C, tables and golden vectors for a firmware project."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from firmware_model.ctext import DEFAULT_PREFIX
from firmware_model.library import Options
from firmware_model.project import project_files
from fixedvq.audio.raw import raw_pcm
from fixedvq.audio.reading import AudioSource
from fixedvq.design import DesignSource
from fixedvq.errors import InputError, InputWarning
from fixedvq.files.outputs import Location, check_folder, write_folder
from fixedvq.kernels.verifier.enroller import ENROLMENT_SECONDS
from fixedvq.verifier import migration
from fixedvq.verifier.decision import DEFAULT_RATE
from fixedvq.workflows.device import ModelSource, example_for, frontend_for, is_frontend_only, models_for
from fixedvq.workflows.models import deployment_of, is_estimator, refuse_given
from fixedvq.workflows.sources import paths_among

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, NDArray

    from fixedvq.estimators.base import Estimator

MOST_ENROLMENT_SECONDS = 600


def export(
    models: ModelSource | Sequence[ModelSource] | Estimator,
    out: Location,
    design: DesignSource | None = None,
    *,
    only: str | None = None,
    audio: AudioSource | None = None,
    prefix: str = DEFAULT_PREFIX,
    false_accept_rate: float = DEFAULT_RATE,
    enrolment_seconds: float = ENROLMENT_SECONDS,
    raw_rate: int | None = None,
    raw_format: str | None = None,
    rows: ArrayLike | None = None,
    input_fraction: int | Sequence[int] | NDArray[Any] | None = None,
) -> list[Path]:
    """Write the project for speakers that share a background, for a background alone, or with neither for `design`.

    With `only="frontend"`, it has just the C from samples to log mel powers and cepstra.
    The vectors come from `audio`, or else from a synthetic voice. Returns the files written.

    For a fitted estimator, or its file, it has that model's C alone. The vectors come from `rows`, or else are drawn
    from the model. The C takes round(x 2^input_fraction), with one fraction or one for each column. Unset, it is 0
    for a model of whole numbers, an `Fxp`'s own, or else the finest that is of use.
    """
    sources: list[Any] = list(models) if isinstance(models, Sequence) and not isinstance(models, str) else [models]
    check_folder(out, "export")
    inputs = paths_among([*sources, design, audio])
    if any(map(is_estimator, sources)):
        from firmware_model.estimator import estimator_project

        if len(sources) > 1:
            raise InputError("an estimator is exported alone; give each its own folder and --prefix")
        refuse_given("a verifier", design=design, only=only, audio=audio, raw_rate=raw_rate, raw_format=raw_format)
        texts = estimator_project(deployment_of(sources[0], rows, input_fraction), prefix)
        write_folder(out, "export", texts, private=rows is not None, inputs=inputs)
        return [Path(out) / name for name in texts]
    refuse_given("an estimator", rows=rows, input_fraction=input_fraction)
    if is_frontend_only(only):
        trained = models_for(sources, design)[0] if sources else None
        texts = frontend_for(trained, design, audio, raw_pcm(raw_rate, raw_format)).project(prefix)
        write_folder(out, "export", texts, private=audio is not None, inputs=inputs)
        return [Path(out) / name for name in texts]
    if not 0 < enrolment_seconds <= MOST_ENROLMENT_SECONDS:
        raise InputError(
            f"--enrolment-seconds {enrolment_seconds:g}: give more than 0 and at most {MOST_ENROLMENT_SECONDS}"
        )
    background, speakers = models_for(sources, design)
    options = Options(prefix, false_accept_rate, enrolment_seconds)
    files = project_files(speakers, example_for(background, speakers, audio, raw_pcm(raw_rate, raw_format)), options)
    for caution in background.origin.cautions:
        if caution != migration.CAUTION:  # `models_for` has warned of that
            warnings.warn(caution, InputWarning, 2)
    holds_a_voice = bool(speakers) or audio is not None
    write_folder(out, "export", files, private=holds_a_voice, inputs=inputs)
    return [Path(out) / name for name in files]

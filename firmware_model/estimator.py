"""An estimator alone: its C, and its golden vectors."""

from __future__ import annotations

from typing import Any

import numpy as np

from firmware_model.ctext import DEFAULT_PREFIX, Table, Templates
from firmware_model.parts import completed
from firmware_model.project import hex_files
from firmware_model.tables import tables_of
from fixedvq.design.sections import MAX_TRAINING_FRAMES
from fixedvq.estimators.device import Deployment
from fixedvq.estimators.words import IntegerModel
from fixedvq.kernels.model.fitting import START_ROWS
from fixedvq.kernels.model.rows import AXES, CODES, DIAGONAL, FULL, TIED, WHOLE_BITS

FOLDER, BUILD_FILES = "estimator/", ("frontend/Makefile", "frontend/CMakeLists.txt")  # of the templates
LIBRARY = ("fvq.h", "fvq.c", "fvq_cores.h", "fvq_trained.h")
PROJECT = ("INTEGRATION.md", "extras/host/fvq_check.c", "extras/host/fvq_vectors.h", "extras/host/fvq_example.c")
FORMS = {
    CODES: ("codes", "A codebook of {} means"),
    DIAGONAL: ("diagonal", "A mixture of {} diagonal Gaussians"),
    FULL: ("full", "A mixture of {} Gaussians with full covariances"),
    TIED: ("full", "A mixture of {} Gaussians that share a covariance"),
    AXES: ("axes", "{} principal axes"),
}


def can_check_fit(deployment: Deployment) -> bool:
    return deployment.fits and len(deployment.rows) >= deployment.model.plan.components


def model_tables(model: IntegerModel, stem: str) -> list[Table]:
    words = model.words.astype(np.int8) if model.plan.byte_words else model.words
    return [Table(f"{stem}_constants", model.constants), Table(f"{stem}_words", words)]


def golden_vectors(deployment: Deployment) -> list[Table]:
    rows = deployment.checked_rows
    vectors = [Table("rows", rows), *(Table(*each) for each in deployment.answers(rows).items())]
    return vectors + (model_tables(deployment.fitted(deployment.rows), "fitted") if can_check_fit(deployment) else [])


def estimator_sources(deployment: Deployment, prefix: str = DEFAULT_PREFIX) -> dict[str, str]:
    templates = Templates(_source(deployment), prefix)
    shell = _rendered(templates, [FOLDER + name for name in LIBRARY], deployment)
    return completed(shell, [deployment.plan], templates)


def estimator_project(deployment: Deployment, prefix: str) -> dict[str, str]:
    source, vectors = _source(deployment), golden_vectors(deployment)
    names = [*BUILD_FILES, *(FOLDER + name for name in PROJECT)]

    def files(prefix: str) -> dict[str, str]:
        rest = _rendered(Templates(source, prefix), names, deployment, vectors=vectors)
        return estimator_sources(deployment, prefix) | rest

    if prefix != DEFAULT_PREFIX:
        Templates(source, prefix).refuse_clashes(files(DEFAULT_PREFIX))
    tables = [*tables_of([deployment.plan]), *model_tables(deployment.model, "trained")]
    return files(prefix) | hex_files(source, tables, "hex/") | hex_files(source, vectors, "hex/golden_")


def _source(deployment: Deployment) -> str:
    return f"a fitted estimator of {deployment.model.plan.bits} bits"


def _rendered(templates: Templates, names: list[str], deployment: Deployment, **values: Any) -> dict[str, str]:
    plan, scaling = deployment.plan, deployment.scaling
    (form, title), reach = FORMS[plan.model.form], 2 ** (WHOLE_BITS - 1) * scaling.unit
    start = "LBG" if plan.grows_by_lbg else "k-means++ and K-means"
    values |= {
        "plan": plan,
        "model": deployment.model,
        "form": form,
        "title": f"{title.format(plan.model.components)}, for rows of {plan.model.columns} columns",
        "result": templates.prefixed("fvq_nearest" if form == "codes" else "fvq_likeliest"),
        "unit": repr(deployment.output_unit),
        "fractions": deployment.fractions,
        "ranges": list(zip(deployment.fractions, scaling.centre - reach, scaling.centre + reach, strict=True)),
        "fits": deployment.fits,
        "checks_fit": can_check_fit(deployment),
        "trainer": f"{start}, then EM" if plan.em_iterations else start,
        "fingerprint": deployment.fingerprint,
        "seed": deployment.design.training.seed,
        "most_rows": MAX_TRAINING_FRAMES,
        "start_rows": START_ROWS,
        "usual": len(deployment.rows),
        "source": "drawn from the model" if deployment.rows_are_drawn else "those that were given",
    }
    files = (each for name in names for each in templates.render(name, **values).items())
    return {name.partition("/")[2]: text for name, text in files}

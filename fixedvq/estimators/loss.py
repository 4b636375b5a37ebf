"""What each word length loses: an estimator's integer answers beside its own parameters' in float."""

from __future__ import annotations

import warnings
from dataclasses import dataclass, replace

import numpy as np

from fixedvq.errors import InputWarning
from fixedvq.estimators.arrays import Floats, Rows
from fixedvq.estimators.base import Estimator
from fixedvq.estimators.codebooks import Codebook
from fixedvq.estimators.mixtures import Density
from fixedvq.estimators.scaling import feature_format


@dataclass(frozen=True)
class WordLength:
    """Errors are of log densities, in nats; or of distances or projections, in the units of X."""

    bits: int
    label_agreement: float | None  # the share of all rows that keep their label; None for a projection
    rms_error: float | None  # of the rows that are not clipped; None if all are
    worst_error: float | None
    clipped_rows: int
    model_bytes: int
    cycles_per_row: float | None = None  # this and the next are None without a core
    flash_bytes: int | None = None


def error_unit(estimator: Estimator) -> str:
    return "nats" if isinstance(estimator, Density) else "units of X"


def compared(estimator: Estimator, rows: Rows, lengths: list[int]) -> list[tuple[Estimator, WordLength]]:
    """The estimator at each word length, with its loss on the rows."""
    longest = estimator.quantised()
    labels, values = _answers(replace(longest, arithmetic="float").restored(longest.scaling_, longest.learnt()), rows)
    results = []
    for bits in lengths:
        own = estimator if (estimator.arithmetic, estimator.bits) == ("integer", bits) else estimator.quantised(bits)
        with warnings.catch_warnings(action="ignore", category=InputWarning):  # clipped rows are counted instead
            own_labels, own_values = _answers(own, rows)
        errors = np.abs(own_values - values)[~(clipped := own.clipped(rows))]
        length = WordLength(
            bits=bits,
            label_agreement=None if labels is None else float(np.mean(own_labels == labels)),
            rms_error=float(np.sqrt(np.mean(errors**2))) if errors.size else None,
            worst_error=float(errors.max()) if errors.size else None,
            clipped_rows=int(clipped.sum()),
            model_bytes=own.integer_model().bytes,
        )
        results.append((own, length))
    return results


def _answers(estimator: Estimator, rows: Rows) -> tuple[np.ndarray | None, Floats]:
    if isinstance(estimator, Density):
        return estimator.predict(rows), estimator.score_samples(rows)
    if not isinstance(estimator, Codebook):
        return None, estimator.transform(rows)  # type: ignore[attr-defined]
    if estimator.arithmetic == "float":
        return estimator.predict(rows), np.sqrt(-estimator.score_samples(rows))
    model, scaling = estimator.integer_model(), estimator.scaling_  # its score_samples is exact; the device's is not
    labels, squares = model.nearest(scaling.features(rows, model.plan.bits))
    return labels, feature_format(model.plan.bits).real(np.sqrt(squares)) * scaling.unit[0]

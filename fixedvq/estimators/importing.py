"""Models that were fitted elsewhere, as estimators that run in integers."""

from __future__ import annotations

import warnings
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fixedvq.design.sections import MAX_COMPONENTS
from fixedvq.errors import InputError, InputWarning
from fixedvq.estimators.arrays import Floats, checked_numbers, checked_rows, sample_of
from fixedvq.estimators.base import REACH, Estimator
from fixedvq.estimators.codebooks import KMeans
from fixedvq.estimators.mixtures import Density, FullGaussian, GaussianMixture
from fixedvq.estimators.pca import PCA
from fixedvq.kernels.model.rows import MOST_BITS, MOST_COLUMNS

TOLERANCE = 0.05  # nats RMS; a mixture that loses more at the longest words earns a warning
SKLEARN = {"KMeans": "cluster_centers_", "MiniBatchKMeans": "cluster_centers_", "GaussianMixture": "means_"}
SKLEARN |= {"PCA": "components_"}  # each class that imports, with an attribute that only a fitted one has


def from_sklearn(model: Any, X: ArrayLike, bits: int = MOST_BITS, *, reach: float = REACH) -> Any:
    """Our estimator with the parameters of a fitted KMeans, MiniBatchKMeans, GaussianMixture or PCA.

    X is rows like those that it was fitted on, and sets the scaling. Full and tied covariances give a `FullGaussian`.
    """
    kind = next((each.__name__ for each in type(model).__mro__ if each.__name__ in SKLEARN), None)
    if kind is None or isinstance(model, Estimator):
        cure = "give its last step, and X as that step sees it" if hasattr(model, "steps") else ""
        cure = cure or f"give scikit-learn's {', '.join(SKLEARN)}, or pass its arrays to from_arrays"
        raise InputError(f"{type(model).__name__} cannot be imported; {cure}")
    if not hasattr(model, SKLEARN[kind]):
        raise InputError(f"this {kind} is not fitted; call its fit(X) first")
    if kind == "GaussianMixture":
        arrays = model.means_, model.covariances_, model.weights_
        return from_arrays(X, *arrays, covariance_type=model.covariance_type, bits=bits, reach=reach)
    if kind != "PCA":
        return from_arrays(X, model.cluster_centers_, bits=bits, reach=reach)
    if model.whiten:
        raise InputError("whiten=True cannot be imported; fit without it, and scale the projections afterwards")
    names = ("components_", "mean_", "explained_variance_", "explained_variance_ratio_")
    learnt = {name: checked_numbers(name, getattr(model, name)) for name in names}
    return _adopted(PCA(len(model.components_), bits=bits, reach=reach), X, learnt, learnt["mean_"][None])


def from_arrays(
    X: ArrayLike,
    means: ArrayLike,
    covariances: ArrayLike | None = None,
    weights: ArrayLike | None = None,
    *,
    covariance_type: str | None = None,
    bits: int = MOST_BITS,
    reach: float = REACH,
) -> Any:
    """A `KMeans` with these means (components x columns) or, with `covariances`, a mixture. X sets the scaling.

    The covariances have scikit-learn's shapes. `covariance_type` is needed only where "diag" and "tied" have the same.
    Without `weights`, the components weigh the same.
    """
    centres = checked_numbers("means", means)
    if centres.ndim != 2 or not centres.size:
        raise InputError(f"means: its shape is {centres.shape}; give components x columns")
    count, columns = centres.shape
    if count > MAX_COMPONENTS or columns > MOST_COLUMNS:
        limit = f"{MAX_COMPONENTS} components of {MOST_COLUMNS} columns"
        raise InputError(f"the model is too large: {count:,} x {columns:,} is over {limit}; fit a smaller one")
    options: dict[str, Any] = {"arithmetic": "integer", "bits": bits, "reach": reach}
    if covariances is None:
        if weights is not None:
            raise InputError("weights: a codebook has none; give covariances too, or leave them out")
        return _adopted(KMeans(count, **options), X, {"cluster_centers_": centres}, centres)
    learnt = {
        "weights_": checked_numbers("weights", np.full(count, 1 / count) if weights is None else weights, (count,)),
        "means_": centres,
        "covariances_": _covariances(covariances, covariance_type, count, columns),
    }
    mixture = (GaussianMixture if learnt["covariances_"].ndim == 2 else FullGaussian)(count, **options)
    return _adopted(mixture, X, learnt, centres)


def _covariances(given: ArrayLike, kind: str | None, count: int, columns: int) -> Floats:
    """Components x columns, or a matrix for each component."""
    shapes = {
        "full": (count, columns, columns),
        "tied": (columns,) * 2,
        "diag": (count, columns),
        "spherical": (count,),
    }
    if kind is not None and kind not in shapes:
        raise InputError(f"covariance_type = {kind!r}: use one of {', '.join(shapes)}")
    array = checked_numbers("covariances", given, *([shapes[kind]] if kind else shapes.values()))
    kind, *others = [kind] if kind else [name for name, shape in shapes.items() if shape == array.shape]
    if others and columns > 1:
        raise InputError(f"covariances: {array.shape} may be 'tied' or 'diag'; say which with covariance_type")
    whole = shapes["full" if kind in ("full", "tied") else "diag"]
    return np.broadcast_to(array[:, None] if kind == "spherical" else array, whole).copy()


def _adopted(estimator: Estimator, X: ArrayLike, learnt: dict[str, Floats], means: Floats) -> Any:
    estimator._choose_arithmetic()
    rows, estimator._bounds = checked_rows(X, max(MOST_COLUMNS, means.shape[1]))
    if rows.shape[1] != means.shape[1]:
        raise InputError(f"X: it has {rows.shape[1]} columns; give the model's {means.shape[1]}")
    if len(rows) < 2:
        raise InputError("X: one row cannot set the scaling; give the rows that the model was fitted on")
    adopted = estimator.restored(scaling := estimator._wide_scaling(X, rows, means), learnt)
    adopted._warn_of_clipping(rows, estimator._bounds)
    sample = sample_of(rows)[~adopted.clipped(sample_of(rows))]
    if isinstance(adopted, Density) and adopted.bits == MOST_BITS and len(sample):
        exact = replace(adopted, arithmetic="float").restored(scaling, learnt)
        if (error := np.sqrt(np.mean((adopted.score_samples(sample) - exact.score_samples(sample)) ** 2))) > TOLERANCE:
            cause = "a component is nearly singular, or very narrow beside X; fit it with a larger reg_covar"
            warnings.warn(f"on X, the integer log densities are off by {error:.2g} nats RMS: {cause}", InputWarning, 4)
    return adopted

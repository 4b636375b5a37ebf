"""Model files of every kind: speakers, backgrounds and estimators."""

from __future__ import annotations

from collections.abc import Iterable
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from fixedvq.errors import InputError
from fixedvq.files.kinds import Kind, kinds_of
from fixedvq.files.outputs import Location
from fixedvq.verifier import storage
from fixedvq.verifier.models import Background, Speaker

if TYPE_CHECKING:
    from fixedvq.estimators.base import Estimator
    from fixedvq.estimators.device import Deployment


def save(
    model: Background | Speaker | Estimator, path: Location, inputs: Iterable[Location] = (), *, overwrite: bool = False
) -> None:
    """Write a model in one step, never over another kind of file or `inputs`. Only its owner can read a speaker's.

    A speaker's file is replaced only by a model of the same name, unless `overwrite` is given.
    """
    if hasattr(model, "get_params"):
        from fixedvq.estimators import storage as estimator_storage

        return estimator_storage.save(open_estimator(model), path, inputs)
    return storage.save(cast("Background | Speaker", model), path, inputs, overwrite=overwrite)


def load(path: Location, background: Background | None = None) -> Any:
    """Read a speaker, a background or an estimator; or, given the `background` that it was enrolled with, a speaker's
    bytes from a device."""
    return open_estimator(path) if is_estimator(path) else storage.load(path, background)


def is_estimator(source: object) -> bool:
    """Whether it is anyone's estimator, or the file of one of ours."""
    if not isinstance(source, str | PathLike):
        return hasattr(source, "get_params")
    try:
        return kinds_of(Path(source)) == [Kind.ESTIMATOR]
    except OSError:
        return False  # whoever opens it next says why


def open_estimator(source: Any) -> Estimator:
    from fixedvq.estimators import storage as estimator_storage
    from fixedvq.estimators.base import Estimator

    if isinstance(source, str | PathLike):
        return estimator_storage.load(source)
    if not isinstance(source, Estimator):
        raise InputError(f"this {type(source).__name__} is not fixedvq's; give from_sklearn(model, X) of it")
    return source


def deployment_of(source: Any, rows: Any, input_fraction: Any) -> Deployment:
    from fixedvq.estimators.device import Deployment

    return Deployment.of(open_estimator(source), rows, input_fraction)


def refuse_given(wanted: str, **options: object) -> None:
    """Refuse options that were given for another kind of model."""
    for name in (name for name, value in options.items() if value is not None):
        raise InputError(f"--{name.replace('_', '-')} applies only to {wanted}; leave it out")

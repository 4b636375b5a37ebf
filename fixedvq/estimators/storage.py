"""Estimators as model files. docs/file-formats.md describes them."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import fields
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from fixedvq import estimators
from fixedvq.errors import InputError
from fixedvq.estimators.arrays import LARGEST, checked_numbers
from fixedvq.estimators.base import Estimator
from fixedvq.estimators.mixtures import AdaptedMixture, Density
from fixedvq.estimators.scaling import WideScaling
from fixedvq.estimators.words import IntegerModel
from fixedvq.files.kinds import Kind
from fixedvq.files.outputs import Location, write_file
from fixedvq.verifier import storage
from fixedvq.verifier.storage import Halfword, Strict, Word

FORMAT = 3
Numbers = Annotated[list[float], Field(fail_fast=True)]


class _Words(Strict):
    constants: list[Word] = Field(fail_fast=True)
    words: list[Halfword] = Field(fail_fast=True)


class _File(Strict):
    estimator: str  # first, since it tells this kind of file from the others
    parameters: dict[str, bool | int | float | str | list[list[float]] | None]
    background: _File | None
    centre: Numbers
    unit: Numbers
    input_fraction: Annotated[int, Field(ge=-512, le=512)] | None
    learnt: dict[str, Numbers]
    mixtures: list[_Words]  # as they were scored, since another machine may round a matrix's inverse otherwise

    @staticmethod
    def of(fitted: Estimator) -> _File:
        learnt, parameters, scaling = fitted.learnt(), fitted.get_params(), fitted.scaling_
        if not isinstance(scaling, WideScaling) or type(fitted).__name__ not in estimators.__all__:
            raise InputError("only fixedvq's integer and float estimators can be saved; give its .quantised() copy")
        rebuilt = fitted.restored(scaling, learnt)
        if (rebuilt._engine, rebuilt._bits) != (fitted._engine, fitted._bits):
            raise InputError(
                "its arithmetic or bits changed after the fit; fit it again, or give its .quantised() copy"
            )
        if "random_state" in parameters:
            parameters["random_state"] = fitted.design_.training.seed
        background = parameters.pop("background", None)
        states = fitted.model_ if isinstance(fitted, Density) and fitted.arithmetic == "integer" else ()
        return _File(
            estimator=type(fitted).__name__,
            parameters={name: np.asarray(value).tolist() for name, value in parameters.items()},
            background=background
            and _File.of(background.quantised() if background.arithmetic == "verifier" else background),
            centre=scaling.centre.tolist(),
            unit=scaling.unit.tolist(),
            input_fraction=scaling.input_fraction,
            learnt={name: values.ravel().tolist() for name, values in learnt.items()},
            mixtures=[_Words(constants=each.constants.tolist(), words=each.words.tolist()) for each in states],
        )

    def opened(self) -> Any:
        kind = getattr(estimators, self.estimator, None) if self.estimator in estimators.__all__ else None
        if not isinstance(kind, type) or (kind is AdaptedMixture) != bool(self.background):
            raise InputError(f"{self.estimator!r:.40} is no estimator")
        given: dict[str, Any] = self.parameters | ({"background": self.background.opened()} if self.background else {})
        if given.keys() != {each.name for each in fields(kind)} or given["arithmetic"] == "verifier":
            raise InputError(f"its parameters are not those of {self.estimator}")
        centre, unit = checked_numbers("centre", self.centre), checked_numbers("unit", self.unit, (len(self.centre),))
        if not len(unit) or unit.min() < LARGEST**-1.1 or max(unit.max(), np.abs(centre).max()) > LARGEST**1.1:
            raise InputError("its scaling is out of range")
        fitted = kind(**given).restored(WideScaling(centre, unit, self.input_fraction), self.learnt)
        if isinstance(fitted, Density) and fitted.arithmetic == "integer":
            fitted.model_ = tuple(
                IntegerModel(rebuilt.plan, np.array(kept.constants, np.int32), np.array(kept.words, np.int16))
                for rebuilt, kept in zip(fitted.model_, self.mixtures, strict=False)
            )
            if len(self.mixtures) != fitted.design_.states or not all(each.is_safe_to_run() for each in fitted.model_):
                raise InputError("its words could overflow")
        return fitted


def save(fitted: Estimator, path: Location, inputs: Iterable[Location] = ()) -> None:
    """Write it in one step, never over another kind of file or `inputs`."""
    data = storage.enveloped(_File.of(fitted).model_dump_json().encode(), FORMAT)
    if len(data) > storage.MAX_BYTES:
        raise InputError(f"the model is too large for a file of {storage.MAX_BYTES >> 20} MB; use fewer components")
    write_file(path, Kind.ESTIMATOR, data, inputs=inputs)


def load(path: Location) -> Estimator:
    return storage.read(path, lambda data: storage.unwrapped(data, {FORMAT: _File}))

"""What every estimator shares: its parameters, the design that they stand for, and the way in for an array."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from functools import lru_cache
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from fixedvq.compiler.counting import observe
from fixedvq.costs.operations import Operations
from fixedvq.design import Design
from fixedvq.design.formats import FEATURE
from fixedvq.errors import InputError
from fixedvq.estimators.arithmetic import FloatArithmetic, IntegerArithmetic
from fixedvq.estimators.arrays import Floats, Rows, Scaling, checked_rows, is_feature_format

if TYPE_CHECKING:
    from fxpmath import Fxp

Random = np.random.Generator | np.random.RandomState
Seed = int | Random | None

ARITHMETICS: Mapping[str, Any] = MappingProxyType({"integer": IntegerArithmetic(), "float": FloatArithmetic()})

# The design field that each parameter sets. The design checks its range.
SETTINGS = MappingProxyType(
    {
        "trainer": "training.trainer",
        "n_clusters": "training.components",
        "n_components": "training.components",
        "n_states": "training.states",
        "init": "training.start",
        "max_iter": "training.iterations",
        "n_passes": "training.lbg_passes",
        "em_iter": "training.em_iterations",
        "variance_floor": "training.variance_floor",
        "mean_relevance": "training.mean_relevance",
        "variance_relevance": "training.variance_relevance",
        "random_state": "training.seed",
        "radius": "onepass.radius",
        "weight": "onepass.weight",
        "weight_step": "onepass.weight_step",
        "ignore_outliers": "onepass.ignore_outliers",
    }
)


@dataclass(eq=False, kw_only=True)
class Estimator:
    """Parameters are stored as given and checked by `fit`. What `fit` learns ends in an underscore."""

    arithmetic: Literal["integer", "float"] = "integer"

    _ONE_UNIT: ClassVar[bool] = False  # of the scaling, for all columns

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def set_params(self, **parameters: Any) -> Self:
        known = self.get_params()
        for name in parameters.keys() - known.keys():
            raise InputError(f"{type(self).__name__} has no parameter {name!r}; use {', '.join(known)}")
        vars(self).update(parameters)
        return self

    def fit(self, X: ArrayLike | Fxp, y: None = None) -> Self:
        """Learn from rows x columns. A fit that fails leaves the estimator as it was."""
        return self._fit(X)

    def observed_counts(self, X: ArrayLike | Fxp, **fit_options: Any) -> Operations:
        """The operations that the integer kernels execute to train a copy on `X`, by stage."""
        if self.arithmetic != "integer":
            raise InputError("operations are observed in the integer kernels; set arithmetic='integer'")
        copy = replace(self)
        frames = copy._prepare(X, **fit_options)[1]
        with observe() as seen:
            copy._train(frames)
        return Operations.of(seen)

    def features_fxp(self, X: ArrayLike | Fxp) -> Fxp:
        """`X` as the integer kernels see it: scaled, in Q2.5."""
        rows = self._rows(X)
        return FEATURE.fxp(self.scaling_.narrow(rows))

    def __sklearn_clone__(self) -> Self:
        return replace(self)

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import Tags, TargetTags, TransformerTags  # only scikit-learn calls this

        return Tags(None, TargetTags(required=False), TransformerTags() if hasattr(self, "transform") else None)

    def _fit(self, X: ArrayLike | Fxp, **options: Any) -> Self:
        copy = replace(self)
        rows, frames = copy._prepare(X, **options)
        copy._engine.warn_if_saturated(rows, copy.scaling_)
        copy._publish(copy._train(frames), rows, frames)
        vars(self).update(vars(copy))
        return self

    def _prepare(self, X: ArrayLike | Fxp) -> tuple[Rows, Any]:
        rows = self._measure(X)
        return rows, self._engine.frames(rows, self.scaling_)

    def _measure(self, X: ArrayLike | Fxp) -> Rows:
        """Check the parameters and the rows, and learn their scaling."""
        if not isinstance(self.arithmetic, str) or self.arithmetic not in ARITHMETICS:
            raise InputError(f"arithmetic = {self.arithmetic!r}: use 'integer' or 'float'")
        self._engine = ARITHMETICS[self.arithmetic]
        rows, bounds = checked_rows(X, self._engine.most_columns)
        self.n_features_in_ = rows.shape[1]
        self.scaling_ = self._scaling(rows, bounds, is_feature_format(X))
        self.design_ = _design(self._parameters())
        if len(rows) < (wanted := self._least_rows()):
            raise InputError(f"X: {len(rows)} rows cannot train {wanted} components; give more rows or ask for fewer")
        return rows

    def _scaling(self, rows: Rows, bounds: Floats, already_features: bool) -> Scaling:
        if already_features:
            return Scaling(np.zeros(rows.shape[1]), np.ones(rows.shape[1]))
        return Scaling.learn(rows, self._ONE_UNIT, bounds)

    def _parameters(self) -> dict[str, Any]:
        """Those that the design holds, as plain values."""
        given = {name: value for name, value in self.get_params().items() if name in SETTINGS}
        if isinstance(state := given.get("random_state", 0), Random | None):
            given["random_state"] = int((state or np.random.default_rng()).random() * 2**31)
        for name, value in given.items():
            given[name] = plain = value.item() if isinstance(value, np.generic) else value
            if not isinstance(plain, int | float | str | None) or isinstance(plain, str) != (
                name in ("trainer", "init")
            ):
                raise InputError(f"{name}: a {type(value).__name__} does not fit; see help({type(self).__name__})")
        return given

    def _least_rows(self) -> int:
        return self.design_.speaker_components

    def _train(self, frames: Any) -> Any:
        """All the work that `observed_counts` covers."""
        raise NotImplementedError

    def _publish(self, trained: Any, rows: Rows, frames: Any) -> None:
        raise NotImplementedError

    def _check_fitted(self) -> None:
        if not hasattr(self, "scaling_"):
            raise InputError(f"this {type(self).__name__} is not fitted; call fit(X) first")

    def _rows(self, X: ArrayLike | Fxp) -> Rows:
        self._check_fitted()
        rows, _ = checked_rows(X, FloatArithmetic.most_columns)
        if rows.shape[1] != self.n_features_in_:
            raise InputError(f"X: it has {rows.shape[1]} columns; give the {self.n_features_in_} that fit was given")
        return rows

    def _frames(self, X: ArrayLike | Fxp) -> Any:
        rows = self._rows(X)
        return self._engine.frames(rows, self.scaling_)


def _design(parameters: Mapping[str, Any]) -> Design:
    try:
        return _cached_design(**parameters)
    except InputError as error:
        message = str(error)
        for name in parameters:
            message = message.replace(SETTINGS[name], name)
        raise InputError(message) from None


@lru_cache(typed=True)
def _cached_design(**parameters: Any) -> Design:
    """Checking a design takes as long as clustering a thousand rows."""
    design = Design().with_settings({SETTINGS[name]: value for name, value in parameters.items()})
    return design.with_settings({"background.components": design.training.components})

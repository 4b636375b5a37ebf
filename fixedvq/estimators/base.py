"""What every estimator shares: its parameters, the design that they stand for, and the way in for an array."""

from __future__ import annotations

import warnings
from collections.abc import Iterator, Mapping
from copy import copy as shallow_copy
from dataclasses import dataclass, fields, replace
from functools import lru_cache
from math import prod
from numbers import Integral, Real
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fixedvq.compiler.counting import observe
from fixedvq.costs.operations import Operations
from fixedvq.design import Design
from fixedvq.design.formats import FEATURE, MEAN
from fixedvq.errors import InputError, InputWarning
from fixedvq.estimators.arithmetic import FloatArithmetic, IntegerArithmetic, VerifierArithmetic
from fixedvq.estimators.arrays import Floats, Rows, checked_numbers, checked_rows, is_feature_format, is_fxp
from fixedvq.estimators.loops import moments
from fixedvq.estimators.scaling import MARGIN, NarrowScaling, WideScaling, feature_format
from fixedvq.estimators.trainers import SPREAD, Start
from fixedvq.estimators.words import IntegerModel
from fixedvq.kernels.model.rows import DIAGONAL, LEAST_BITS, MOST_BITS, feature_bits

if TYPE_CHECKING:
    from fxpmath import Fxp

Random = np.random.Generator | np.random.RandomState
Seed = int | Random | None

Arithmetic = Literal["integer", "float", "verifier"]
REACH = 16.0  # standard deviations
MOST_REACH, MOST_STARTS = 1024, 1000
LEAST_FLOOR = 1e-12  # squared units; under it, a float variance is rounding error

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


class Learnt:
    """An attribute that `fit` sets, in the units of X. It is read-only: assign a new array to change the model."""

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, estimator: Any, owner: type) -> Floats:
        if not hasattr(estimator, "_learnt"):
            raise AttributeError(f"{self.name} exists after fit(X)")
        view = estimator._learnt[self.name].view()
        view.flags.writeable = False
        return view

    def __set__(self, estimator: Estimator, value: ArrayLike) -> None:
        estimator._check_fitted()
        changed, shape = shallow_copy(estimator), getattr(estimator, self.name).shape
        changed._adopt(estimator._learnt | {self.name: checked_numbers(self.name, value, shape)})
        vars(estimator).update(vars(changed))


@dataclass(eq=False, kw_only=True)
class Estimator:
    """Parameters are stored as given and checked by `fit`. What `fit` learns ends in an underscore.

    `arithmetic` is "integer", with words of `bits` bits; "float"; or "verifier", the speaker verifier's 8-bit kernels.
    Integer features span `reach` standard deviations to each side of the training rows' mean.
    """

    arithmetic: Arithmetic = "integer"
    bits: int = MOST_BITS
    reach: float = REACH

    _FORM: ClassVar[int] = DIAGONAL
    _ONE_UNIT: ClassVar[bool] = False  # of the scaling, for all columns
    _ARITHMETICS: ClassVar[tuple[str, ...]] = ("integer", "float", "verifier")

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
        """The operations that the integer kernels execute to train a copy on `X` from one start, by stage."""
        if self.arithmetic == "float":
            raise InputError("operations are observed in the integer kernels; set arithmetic='integer'")
        copy = replace(self)
        frames = copy._prepare(X, **fit_options)[1]
        with observe() as seen:
            copy._train(frames)
        return Operations.of(seen)

    def quantised(self, bits: int = MOST_BITS) -> Self:
        """A copy of the fitted estimator that runs in integers, with words of `bits` bits."""
        self._check_fitted()
        scaling = self.scaling_
        if not isinstance(scaling, WideScaling):
            scaling = WideScaling.spanning(scaling.centre, MARGIN * REACH * scaling.unit, self._ONE_UNIT)
        return replace(self, arithmetic="integer", bits=bits).restored(scaling, self._learnt)

    def learnt(self) -> dict[str, Floats]:
        """The attributes that define the fitted model, by name."""
        self._check_fitted()
        return {name: getattr(self, name) for name in self._learnt}

    def restored(self, scaling: WideScaling, learnt: Mapping[str, ArrayLike]) -> Self:
        """A copy that is fitted with this scaling and these attributes, which may be flat, without training."""
        copy = replace(self)
        copy._choose_arithmetic()
        if len(scaling.unit) > (most := copy._engine.most_columns):
            raise InputError(f"the model has {len(scaling.unit):,} columns, over the limit of {most}; use fewer")
        copy._set_scaling(scaling)
        shapes = copy._shapes()
        if {name: np.size(each) for name, each in learnt.items()} != {
            name: prod(each) for name, each in shapes.items()
        }:
            raise InputError(f"its arrays do not have the shapes {shapes}; fit it again after changing its parameters")
        copy._adopt({name: checked_numbers(name, learnt[name]).reshape(shape) for name, shape in shapes.items()})
        return copy

    def clipped(self, X: ArrayLike | Fxp) -> NDArray[np.bool_]:
        """Which rows hold a value beyond the features' range. It is scored as if it lay on the edge."""
        rows = self._rows(X)[0]
        return self._engine.beyond(rows, self.scaling_).any(axis=1)

    def features_fxp(self, X: ArrayLike | Fxp) -> Fxp:
        """`X` as the integer kernels see it: scaled, and in words."""
        rows = self._rows(X)[0]
        if isinstance(self.scaling_, NarrowScaling):
            return FEATURE.fxp(self.scaling_.narrow(rows))
        bits = feature_bits(self._FORM, self._bits)
        return feature_format(bits).fxp(self.scaling_.features(rows, bits))

    def integer_rows(self, X: ArrayLike | Fxp, input_fraction: ArrayLike | None = None) -> NDArray[np.int32]:
        """`X` as the exported C takes it: round(X 2^input_fraction), for the `input_fraction` given to `export`."""
        self.integer_model()
        return self.scaling_.integers(self._rows(X)[0], self.scaling_.fractions(input_fraction))

    def integer_model(self) -> IntegerModel:
        """The words that `export` writes."""
        self._check_fitted()
        if not isinstance(self._engine, IntegerArithmetic):
            raise InputError(f"this {type(self).__name__} has no words for a device; give its .quantised() copy")
        return self._words()

    def __sklearn_clone__(self) -> Self:
        return replace(self)

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import Tags, TargetTags, TransformerTags  # only scikit-learn calls this

        return Tags(None, TargetTags(required=False), TransformerTags() if hasattr(self, "transform") else None)

    def _fit(self, X: ArrayLike | Fxp, **options: Any) -> Self:
        copy = replace(self)
        rows, frames = copy._prepare(X, **options)
        copy._warn_of_clipping(rows, vars(copy).pop("_bounds"))
        best, *others = copy._trained_copies(rows, frames)
        if others:
            best = max(best, *others, key=lambda each: each._fitness(frames))
        vars(self).update(vars(best))
        return self

    def _trained_copies(self, rows: Rows, frames: Any) -> Iterator[Self]:
        """One for each start. Their seeds follow one another."""
        starts = getattr(self, "n_init", 1)
        _check_range("n_init", starts, Integral, 1, MOST_STARTS)
        for number in range(starts):
            copy, seed = shallow_copy(self), (self.design_.training.seed + number) % 2**31
            copy.design_ = with_training(self.design_, seed=seed) if number else self.design_
            copy._publish(copy._train(frames), rows, frames)
            yield copy

    def _prepare(self, X: ArrayLike | Fxp) -> tuple[Rows, Any]:
        rows = self._measure(X)
        return rows, self._engine.frames(rows, self.scaling_)

    def _choose_arithmetic(self) -> None:
        if not isinstance(self.arithmetic, str) or self.arithmetic not in self._ARITHMETICS:
            raise InputError(f"arithmetic = {self.arithmetic!r}: use {' or '.join(map(repr, self._ARITHMETICS))}")
        _check_range("bits", self.bits, Integral, LEAST_BITS, MOST_BITS)
        _check_range("reach", self.reach, Real, 1, MOST_REACH)
        self._bits = int(self.bits)
        self._engine: Any = {
            "integer": IntegerArithmetic(self._bits, feature_bits(self._FORM, self._bits)),
            "float": FloatArithmetic(),
            "verifier": VerifierArithmetic(),
        }[self.arithmetic]

    def _measure(self, X: ArrayLike | Fxp) -> Rows:
        """Check the parameters and the rows, and learn their scaling."""
        self._choose_arithmetic()
        rows, self._bounds = checked_rows(X, self._engine.most_columns)
        self._set_scaling(self._scaling(rows, X))
        if len(rows) < (wanted := self._least_rows()):
            raise InputError(f"X: {len(rows)} rows cannot train {wanted} components; give more rows or ask for fewer")
        return rows

    def _set_scaling(self, scaling: Any) -> None:
        self.scaling_, self.n_features_in_ = scaling, len(scaling.unit)
        self.design_ = _design(self._parameters(), self.arithmetic == "verifier")

    def _scaling(self, rows: Rows, given: Any) -> NarrowScaling | WideScaling:
        unscaled = np.zeros(rows.shape[1]), np.ones(rows.shape[1])
        if self.arithmetic == "verifier":
            if is_feature_format(given):
                return NarrowScaling(*unscaled)
            return NarrowScaling.learn(rows, self._ONE_UNIT, self._bounds)
        if is_feature_format(given):
            return WideScaling(*unscaled, FEATURE.fraction)
        return self._wide_scaling(given, rows)

    def _wide_scaling(self, given: Any, rows: Rows, means: Floats | None = None) -> WideScaling:
        scaling = WideScaling.learn(rows, self._bounds, self._ONE_UNIT, self._bits, self.reach, means, self._moments)
        return replace(scaling, input_fraction=int(given.n_frac)) if is_fxp(given) and given.n_word <= 32 else scaling

    def _moments(self, rows: Rows, centre: Floats, spread: Floats) -> Floats:
        return moments(rows, centre)

    def _parameters(self) -> dict[str, Any]:
        """Those that the design holds, as plain values."""
        given = {name: value for name, value in self.get_params().items() if name in SETTINGS}
        if isinstance(state := given.get("random_state", 0), Random | None):
            given["random_state"] = int((state or np.random.default_rng()).random() * 2**31)
        if (init := given.pop("init", None)) is not None and self._start() is None:
            given["init"] = init
        if given.get("variance_floor", 0) is None:
            half_step = 2.0 ** -(feature_format(self._bits).fraction + 1)
            verifiers = _design({}, True).training.variance_floor
            given["variance_floor"] = verifiers if self.arithmetic == "verifier" else half_step**2
        for name, value in given.items():
            given[name] = plain = value.item() if isinstance(value, np.generic) else value
            if not isinstance(plain, int | float | str | None) or isinstance(plain, str) != (
                name in ("trainer", "init")
            ):
                raise InputError(f"{name}: a {type(value).__name__} does not fit; see help({type(self).__name__})")
        return given

    def _start(self) -> Start:
        """Where K-means starts. The design holds the starts that the verifier has too."""
        name = "init" if getattr(self, "means_init", None) is None else "means_init"
        given = getattr(self, name, None)
        if isinstance(given, str) and given not in (SPREAD, "random", "onepass"):
            raise InputError(f"{name} = {given!r}: use {SPREAD!r}, 'random', 'onepass' or an array of means")
        if isinstance(given, str) and given != SPREAD:
            return None
        if self.arithmetic == "verifier" and given is not None:
            raise InputError(f"{name}: the verifier's kernels start from 'random' or 'onepass'; use one of those")
        if given is None or isinstance(given, str):
            return None if self.arithmetic == "verifier" else SPREAD
        count = getattr(self, "n_clusters", None) or getattr(self, "n_components", 0)
        return self._scaled_means(name, checked_numbers(name, given, (count, self.n_features_in_)))

    def _scaled_means(self, name: str, means: Floats) -> Floats:
        if self._engine.beyond(means, self.scaling_).any():
            raise InputError(f"{name}: a mean is beyond the features' range; give X that covers it, or more reach")
        return self.scaling_.apply(means)

    def _means_fxp(self, means: Floats) -> Fxp:
        word = MEAN if isinstance(self.scaling_, NarrowScaling) else feature_format(self._bits)
        return word.fxp(word.quantise(self.scaling_.apply(means)))

    def _least_rows(self) -> int:
        return self.design_.speaker_components

    def _train(self, frames: Any) -> Any:
        """All the work that `observed_counts` covers."""
        raise NotImplementedError

    def _publish(self, trained: Any, rows: Rows, frames: Any) -> None:
        raise NotImplementedError

    def _fitness(self, frames: Any) -> float:
        """Of the training rows. The start with the highest is kept."""
        raise NotImplementedError

    def _shapes(self) -> dict[str, tuple[int, ...]]:
        """Of the `Learnt` attributes."""
        raise NotImplementedError

    def _adopt(self, learnt: dict[str, Floats]) -> None:
        """Check the `Learnt` attributes, keep them, and make the model that they stand for."""
        self._learnt = learnt

    def _words(self) -> IntegerModel:
        raise NotImplementedError

    def _check_fitted(self) -> None:
        if not hasattr(self, "scaling_"):
            raise InputError(f"this {type(self).__name__} is not fitted; call fit(X) first")

    def _rows(self, X: ArrayLike | Fxp) -> tuple[Rows, Floats]:
        self._check_fitted()
        rows, bounds = checked_rows(X, FloatArithmetic.most_columns)
        if rows.shape[1] != self.n_features_in_:
            raise InputError(f"X: it has {rows.shape[1]} columns; give the {self.n_features_in_} that fit was given")
        return rows, bounds

    def _frames(self, X: ArrayLike | Fxp) -> Any:
        rows, bounds = self._rows(X)
        self._warn_of_clipping(rows, bounds)
        return self._engine.frames(rows, self.scaling_)

    def _warn_of_clipping(self, rows: Rows, bounds: Floats) -> None:
        if not np.count_nonzero(np.abs(bounds - self.scaling_.centre) > self._engine.sure_reach * self.scaling_.unit):
            return
        if count := np.count_nonzero(self._engine.beyond(rows, self.scaling_).any(axis=1)):
            message = f"X: {count:,} outlying rows are clipped to the features' range; clipped(X) marks them"
            warnings.warn(message, InputWarning, 4)


def _check_range(name: str, value: Any, kind: type, low: int, high: int) -> None:
    if isinstance(value, bool) or not isinstance(value, kind) or not low <= value <= high:  # type: ignore[operator]
        raise InputError(f"{name} = {value!r}: give a {'whole ' * (kind is Integral)}number from {low} to {high}")


def _design(parameters: Mapping[str, Any], is_verifier: bool) -> Design:
    try:
        return _cached_design(is_verifier, **parameters)
    except InputError as error:
        message = str(error)
        for name in parameters:
            message = message.replace(SETTINGS[name], name)
        raise InputError(message) from None


@lru_cache(typed=True)
def _cached_design(is_verifier: bool, **parameters: Any) -> Design:
    """Checking a design takes as long as clustering a thousand rows."""
    floor = None if is_verifier else parameters.pop("variance_floor", None)  # wider words hold lower floors
    design = Design().with_settings({SETTINGS[name]: value for name, value in parameters.items()})
    design = design.with_settings({"background.components": design.training.components})
    if floor is None:
        return design
    _check_range("variance_floor", floor, Real, 0, 1)
    return with_training(design, variance_floor=max(floor, LEAST_FLOOR))


def with_training(design: Design, **training: Any) -> Design:
    return design.model_copy(update={"training": design.training.model_copy(update=training)})

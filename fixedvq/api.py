"""What every public function and result has in common: checked arguments, and a repr that fits a line."""

import dataclasses
import functools
import inspect
import re
import reprlib
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from numbers import Integral, Real
from os import PathLike
from typing import Any

from fixedvq.errors import InputError

# By annotation: whether a value fits it, and what to ask for. Designs, models, paths and audio are checked where they
# are opened, so an argument that may be one of those is passed on as it is.
PLAIN_TYPES: dict[str, tuple[Callable[[Any], bool], str]] = {
    "None": (lambda value: value is None, "None"),
    "bool": (lambda value: _is_scalar(value) and value in (None, False, True), "True or False"),
    "int": (lambda value: isinstance(value, Integral), "a whole number"),
    "float": (lambda value: isinstance(value, Real), "a fraction or a whole number"),
    "str": (lambda value: isinstance(value, str), "a string"),
    "PathLike": (lambda value: isinstance(value, PathLike), "a path"),
    "Mapping": (lambda value: isinstance(value, Mapping), "a dict"),
    "Sequence": (lambda value: isinstance(value, Sequence), "a list"),
    "Iterable": (lambda value: isinstance(value, Iterable), "a list"),
    "Progress": (callable, "a function of items, their number and a label"),
}
FIELD_WIDTH = 40
LINE_WIDTH = 200


def checked(function: Callable[..., Any]) -> Callable[..., Any]:
    """The function, raising InputError for a number, flag or string of another type than its annotation says."""
    signature = inspect.signature(function)
    unions = {name: _alternatives(str(each.annotation)) for name, each in signature.parameters.items()}
    plain = {name: union for name, union in unions.items() if set(union) <= PLAIN_TYPES.keys()}

    @functools.wraps(function)
    def call(*positional: Any, **named: Any) -> Any:
        for name, value in (*zip(unions, positional, strict=False), *named.items()):
            if name in plain and not any(PLAIN_TYPES[each][0](value) for each in plain[name]):
                wanted = " or ".join(PLAIN_TYPES[each][1] for each in plain[name] if each != "None")
                raise InputError(f"{type(value).__name__} was given for {name}; give {wanted}")
        return function(*positional, **named)

    call.__module__ = "fixedvq"  # where pickle must look for it
    return call


def brief_repr(result: Any) -> str:
    """A dataclass's `__repr__`: its short fields in full, and the others by their size or type."""
    line = ""
    for field in (each for each in dataclasses.fields(result) if each.repr):
        text = f"{field.name}={_brief(getattr(result, field.name))}, "
        if len(line + text) > LINE_WIDTH:
            line += "..."
            break
        line += text
    return f"{type(result).__name__}({line.removesuffix(', ')})"


def _brief(value: Any) -> str:
    if isinstance(value, str):
        return reprlib.repr(value)
    if isinstance(value, float):
        return f"{value:.6g}"
    if shape := getattr(value, "shape", None):
        return f"<{' x '.join(map(str, shape))} {value.dtype}>"
    text = "" if isinstance(value, Collection) and len(value) > FIELD_WIDTH else repr(value)
    if 0 < len(text) <= FIELD_WIDTH and "\n" not in text:
        return text
    return f"<{type(value).__name__} of {len(value)}>" if isinstance(value, Collection) else f"<{type(value).__name__}>"


def _alternatives(annotation: str) -> list[str]:
    """`str | Sequence[str]` gives `str` and `Sequence`. The text is read because some names exist only for mypy."""
    while (shorter := re.sub(r"\[[^][]*\]", "", annotation)) != annotation:
        annotation = shorter
    return annotation.split(" | ")


def _is_scalar(value: Any) -> bool:
    return not getattr(value, "shape", None)

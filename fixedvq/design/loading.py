"""Designs from names, TOML files and `key=value` text."""

from __future__ import annotations

import tomllib
import warnings
from collections.abc import Iterable, Mapping
from functools import cache
from os import PathLike
from os.path import exists
from pathlib import Path
from typing import Any

from fixedvq.design.design import Design
from fixedvq.errors import InputError, InputWarning
from fixedvq.files.outputs import as_path
from fixedvq.files.text import read_text

NAMED_DESIGNS = {path.stem: path for path in sorted(Path(__file__).with_name("named").glob("*.toml"))}

MAX_DESIGN_BYTES = 1 << 20

DesignSource = Design | str | PathLike[str]


def load_design(source: DesignSource = "paper", settings: Mapping[str, Any] | None = None) -> Design:
    """A named design, a TOML file or a Design, with `settings` (dotted keys) changed."""
    if isinstance(source, str) and source in NAMED_DESIGNS and not settings:
        return _named(source)
    if isinstance(source, Design):
        return _noted(source.with_settings(settings)) if settings else source
    path = NAMED_DESIGNS.get(str(source), as_path(source, "a Design, its name or its file"))
    if not exists(path):  # noqa: PTH110 (Path.exists raises on a name that is too long)
        raise InputError(f"{source}: no such design; use {', '.join(NAMED_DESIGNS)} or the path of a TOML file")
    text = read_text(path, MAX_DESIGN_BYTES)
    if not text.strip():
        raise InputError(f"{source}: the design file is empty; write it again, or use --design paper")
    try:
        return _noted(Design().with_settings(_flattened(tomllib.loads(text)) | dict(settings or {})))
    except InputError as error:
        raise InputError(f"design {source}: {error}") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f'{source}: not TOML: {error}; write lines such as bits = 6 or trainer = "lbg"') from None


def _noted(design: Design) -> Design:
    if design.network_note:
        warnings.warn(design.network_note, InputWarning, 3)
    return design


@cache
def _named(name: str) -> Design:
    return load_design(NAMED_DESIGNS[name])


def _flattened(tables: Mapping[str, Any]) -> dict[str, Any]:
    flat = {key: value for key, value in tables.items() if not isinstance(value, dict)}
    for section in tables.keys() - flat.keys():
        flat |= {f"{section}.{name}": value for name, value in tables[section].items()}
    return flat


def parse_value(text: str) -> Any:
    """A TOML value, or a bare word as text. `none` unsets a field."""
    text = text.strip()
    try:
        (value,) = tomllib.loads(f"value = {text}").values()
    except (ValueError, RecursionError):
        return None if text.lower() == "none" else text
    return value


def parse_settings(assignments: Iterable[str]) -> dict[str, Any]:
    """`key=value` texts, as given to --set."""
    settings = {}
    for assignment in assignments:
        key, equals, value = assignment.partition("=")
        if not equals:
            raise InputError(f"--set {assignment!r:.80} has no value; write it as key=value, such as features.bits=6")
        settings[key.strip()] = parse_value(value)
    return settings

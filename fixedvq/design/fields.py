"""A design as commented TOML: the reference to its fields, from their own definitions."""

from __future__ import annotations

from enum import Enum
from typing import get_args

import tomli_w
from pydantic.fields import FieldInfo

from fixedvq.design.sections import Section


def described(design: Section) -> str:
    lines = []
    for name, section in design:
        lines += ["", f"# {section.__doc__}"]
        for key, value in section.model_dump(mode="json").items():
            field = type(section).model_fields[key]
            shown = f"# {name}.{key}" if value is None else f"{name}.{tomli_w.dumps({key: value}).strip()}"
            lines.append(f"{shown:38} # {_values(field)}: {field.description}")
    return "\n".join(lines[1:]) + "\n"


def _values(field: FieldInfo) -> str:
    bounds = [getattr(each, end) for each in field.metadata for end in ("ge", "le") if hasattr(each, end)]
    return " to ".join(map(str, bounds)) or ", ".join(_choices(field.annotation))


def _choices(kind: object) -> list[str]:
    if kind is bool:
        return ["true", "false"]
    if isinstance(kind, type):
        return [each.value for each in kind] if issubclass(kind, Enum) else []
    return [choice for each in get_args(kind) for choice in _choices(each)] or [str(kind)]

"""Every integer algorithm, written once. docs/arithmetic.md gives the format of each signal."""

from __future__ import annotations

from functools import cache
from importlib import import_module
from pkgutil import walk_packages
from typing import Any

from fixedvq.compiler.kinds import Definition


@cache
def all_definitions() -> list[Any]:
    """Everything that the kernels' modules name."""
    modules = (import_module(each.name) for each in walk_packages(__path__, f"{__name__}."))
    return [each for module in modules for each in vars(module).values()]


@cache
def all_kernels() -> dict[str, Definition]:
    return {each.name: each for each in all_definitions() if isinstance(each, Definition)}

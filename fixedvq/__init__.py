"""A bit-accurate fixed-point speaker verifier. docs/python.md describes this API.

Names are imported on first use, so that a command pays only for what it needs.
"""

from types import FunctionType
from typing import TYPE_CHECKING

import lazy_loader

if not TYPE_CHECKING:
    _imported, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

    def __getattr__(name: str) -> object:
        from fixedvq.api import checked

        found = _imported(name)
        globals()[name] = checked(found) if isinstance(found, FunctionType) else found
        return globals()[name]

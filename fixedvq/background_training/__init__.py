"""Trains a background, on a corpus or on synthetic voices."""

from typing import TYPE_CHECKING

import lazy_loader

if not TYPE_CHECKING:
    __getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

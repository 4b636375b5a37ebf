"""Whole programs for a core, as the benchmarks and the tests build and size them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from firmware_model.cores import Core
from firmware_model.image import Image
from firmware_model.toolchain import Compiler, compiled


def cross_compile(sources: Mapping[str, str], core: Core, *, keep: Sequence[str], flags: Sequence[str] = ()) -> Image:
    """Compile and link once, with Zig's clang."""
    with compiled(sources, core, Compiler(tuple(flags))) as link:
        return link(*keep)


def static_ram_bytes(image: Image) -> int:
    """Variables, without the stack."""
    return sum(segment.size for segment in image.segments if segment.writable)

"""Programs that an export's build files made in its folder. They hold its voices, and must not outlive them."""

import re
from collections.abc import Collection, Iterator
from pathlib import Path, PurePosixPath

from fixedvq.files.kinds import DEVICE_BYTES, head

MAKE_TARGETS = ("example", "board.elf")  # every other program is named after its source in extras/host
MACHINE_CODE = re.compile(rb"\x7fELF|MZ|\xcf\xfa\xed\xfe|\xca\xfe\xba\xbe|\x64\x86")  # ELF, PE, Mach-O, fat, COFF


def built_from(folder: Path, written: Collection[str]) -> Iterator[str]:
    """What make or CMake built from the `written` files: each has a program's name, machine code and a model."""
    if "Makefile" not in written:
        return
    programs = [*MAKE_TARGETS, *(path.stem for path in map(PurePosixPath, written) if path.match("extras/host/*.c"))]
    for build in {folder, *(cache.parent for cache in folder.glob("*/CMakeCache.txt"))}:
        for program in programs:
            objects = (build / "CMakeFiles" / f"{program}.dir").rglob("*")
            for path in (build / program, build / f"{program}.exe", *objects):
                if MACHINE_CODE.match(head(path)) and DEVICE_BYTES.search(path.read_bytes()):
                    yield path.relative_to(folder).as_posix()

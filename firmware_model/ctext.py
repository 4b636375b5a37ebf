"""The templates that make C and its companions, and the few forms of C text that they share."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from fnmatch import fnmatch
from functools import lru_cache, reduce
from importlib.resources import files
from pathlib import PurePosixPath
from typing import Any

import jinja2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from fixedvq.design import Design
from fixedvq.errors import InputError
from fixedvq.files.kinds import STAMP
from fixedvq.version import __version__

DEFAULT_PREFIX = "fvq"
TEMPLATES = files("firmware_model") / "templates"
# The prefix names a header on the include path and a CMake target, and starts the names of types.
RESERVED_PREFIXES = {
    "a header of the C library": """alloca assert complex ctype endian errno fcntl features fenv float inttypes io
        iso646 limits locale malloc math newlib process pthread reent sched setjmp signal stdalign stdarg stdatomic
        stdbool stddef stdint stdio stdlib stdnoreturn string strings tgmath threads time uchar unistd wchar wctype""",
    "types of the C library": "int uint",
    "a name in a build system": "all app arduino clean edit_cache help install kernel main makefile "
    "package package_source preinstall rebuild_cache sdkconfig test zephyr",
}


@dataclass(frozen=True, eq=False)
class Table:
    name: str
    values: NDArray[np.integer]
    note: str = ""
    fast: bool = False  # of the kernel type fast16

    @property
    def c_type(self) -> str:
        return "fast16_t" if self.fast else f"{self.values.dtype.name}_t"

    @property
    def hash(self) -> int:
        """FNV-1a over whole values, as the exported check computes it."""
        return reduce(lambda total, word: (total ^ word) * 16777619 % 2**32, self.values.ravel().tolist(), 2166136261)

    def hex(self) -> str:
        """One two's-complement word a line, for $readmemh."""
        digits, unsigned = 2 * self.values.itemsize, self.values.ravel().view(f"u{self.values.itemsize}")
        return "".join(f"{word:0{digits}x}\n" for word in unsigned.tolist())


def initialiser(values: ArrayLike) -> str:
    # -2147483648 is not a 32-bit literal in C, but the negation of a wider one.
    words = [str(each) if each != -(2**31) else "INT32_MIN" for each in np.ravel(values).tolist()] or ["0"]
    width = max(map(len, words))
    each_line = 116 // (width + 2)
    rows = (words[start : start + each_line] for start in range(0, len(words), each_line))
    return "\n".join("    " + " ".join(f"{word:>{width}}," for word in row) for row in rows)


def c_string(text: str) -> str:
    """A literal that is also safe inside a comment: all but plain characters are octal escapes."""
    plain = (
        chr(byte) if re.match(r"[\w .,:()=+<>/-]", chr(byte), re.ASCII) else f"\\{byte:03o}"
        for byte in text.encode(errors="replace")
    )
    return f'"{"".join(plain)}"'


def identifiers(names: Iterable[str]) -> list[str]:
    """A distinct tail of an identifier for each name, also where file names ignore case."""
    taken: list[str] = []
    for name in names:
        letters = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode().lower()
        stem = "_".join(re.findall("[a-z0-9]+", letters))[:32].rstrip("_") or "speaker"
        taken.append(
            next(each for n in range(1, len(taken) + 2) if (each := stem if n == 1 else f"{stem}_{n}") not in taken)
        )
    return taken


def stamp(source: Design | str) -> str:
    """`source` is a design, or our own words for a model that has none."""
    name = source if isinstance(source, str) else f"design {source.fingerprint()} (design.toml)"
    return f"{STAMP} {__version__} from {name}. Do not edit."


def template_names(pattern: str) -> list[str]:
    return sorted(filter(lambda name: fnmatch(name, pattern), (each.name for each in TEMPLATES.iterdir())))


def _prefixed(text: str, prefix: str) -> str:
    lower = re.sub(r"(?<![A-Za-z0-9])fvq(?![A-Za-z0-9])", prefix, text)
    return re.sub(r"(?<![A-Za-z0-9])FVQ_", f"{prefix.upper()}_", lower)


@lru_cache(8)
def _environment(prefix: str) -> jinja2.Environment:
    """It keeps the templates that it has compiled, which serve every design."""
    package = jinja2.PackageLoader("firmware_model", "templates")
    environment: jinja2.Environment = jinja2.Environment(
        loader=jinja2.FunctionLoader(lambda name: _prefixed(package.get_source(environment, name)[0], prefix)),
        undefined=jinja2.StrictUndefined,
        keep_trailing_newline=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(initialiser=initialiser, c_string=c_string)
    return environment


class Templates:
    """Renders this package's templates for one design. Templates and kernels say fvq where the prefix goes."""

    def __init__(self, design: Design | str, prefix: str = DEFAULT_PREFIX) -> None:
        if not re.fullmatch("[a-z][a-z0-9]{0,15}(_[a-z0-9]{1,15}){0,3}", prefix):
            raise InputError(f"--prefix {prefix!r} cannot start C names; use a short lower-case word such as door_lock")
        for owner, words in RESERVED_PREFIXES.items():
            if prefix in words.split():
                raise InputError(f"--prefix {prefix} clashes with {owner}; use another word, such as {prefix}_voice")
        self.has_design = isinstance(design, Design)
        self.prefix, self._shared = prefix, {"stamp": stamp(design), "design": design, "version": __version__}

    def prefixed(self, text: str) -> str:
        return _prefixed(text, self.prefix)

    def render(self, name: str, **values: Any) -> dict[str, str]:
        """The file's name and text."""
        return {self.prefixed(name): _environment(self.prefix).get_template(name).render(self._shared | values)}

    def copied(self, *names: str) -> dict[str, str]:
        """The names and texts of plain C files, which get only the stamp and the prefix."""
        head = f"/* {self._shared['stamp']} */\n"
        return {self.prefixed(name): head + self.prefixed((TEMPLATES / name).read_text("utf-8")) for name in names}

    def refuse_clashes(self, unprefixed: Mapping[str, str]) -> None:
        """Refuse a prefix that would give two identifiers, or two C files, of these one name."""
        sources = {name: text for name, text in unprefixed.items() if name.endswith((".c", ".h"))}
        code = re.sub(r'/\*.*?\*/|"[^"\n]*"', " ", "".join(sources.values()), flags=re.DOTALL)
        names = {*re.findall(r"\b[A-Za-z_]\w*", code), *(PurePosixPath(name).name for name in sources)}
        for name in sorted(names):
            if name != (renamed := self.prefixed(name)) and renamed in names:
                raise InputError(f"--prefix {self.prefix} makes the name {renamed}, which is taken; use another word")

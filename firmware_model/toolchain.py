"""Cross-compile C for a core, with the clang that `ziglang` ships or with the user's GCC or clang."""

import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

import platformdirs

from firmware_model.cores import THUMB, Core
from firmware_model.image import Image, read_image
from fixedvq.errors import InputError

LINKER_SCRIPT = Path(__file__).parent / "target" / "link.ld"
ZIG = (sys.executable, "-P", "-m", "ziglang", "cc")
DEFAULT_FLAGS = (
    "-O2",
    "-g1",  # or Zig would strip the symbols at -Os
    "-ffreestanding",
    "-fomit-frame-pointer",
    "-fno-sanitize=undefined",
    "-fno-stack-protector",
    "-fno-unwind-tables",
    "-fno-asynchronous-unwind-tables",
    "-ffunction-sections",
    "-fdata-sections",
)
STRICT_ALIGNMENT = {"-mno-unaligned-access": True, "-munaligned-access": False}


class BuildError(InputError):
    """The compiler or linker refused the sources or the flags. The message holds its first complaint."""


@dataclass(frozen=True)
class Compiler:
    """A C compiler. Its `flags` follow the defaults, so `-Os` overrides `-O2`."""

    flags: tuple[str, ...] = ()
    path: str | None = None  # None for Zig's clang
    banner: str = ""  # the first line of its --version

    @staticmethod
    def of(cc: str | os.PathLike[str] | None, cflags: str | Sequence[str] = ()) -> "Compiler":
        """The compiler that a user names, or else Zig's. A string of flags is split as a shell would, and not run."""
        try:
            flags = tuple(shlex.split(cflags) if isinstance(cflags, str) else cflags)
        except ValueError as error:
            raise InputError(f"the compiler's flags {cflags!r}: {error}; check their quotes") from None
        if cc is None:
            return Compiler(flags)
        if not (path := shutil.which(cc)):
            raise InputError(f"{cc}: no such compiler; give its name or its path alone, and its flags with --cflags")
        about = _run([path, "--version"]).stdout
        if not re.search("clang|Free Software Foundation", about):
            raise InputError(f"{cc} is neither GCC nor clang; give one of those, such as arm-none-eabi-gcc")
        return Compiler(flags, str(Path(path).absolute()), about.splitlines()[0])

    def __str__(self) -> str:
        flags = self.flags if any(flag.startswith("-O") for flag in self.flags) else (DEFAULT_FLAGS[0], *self.flags)
        return f"{self.banner or 'clang of Zig ' + version('ziglang')}, {shlex.join(flags)}"

    def commands(self, core: Core) -> tuple[list[str], list[str]]:
        """How it compiles, and how it links. The linker supplies the run-time helpers, such as division."""
        # Zig takes a processor's features from -mcpu alone, and drops the flags that would change them.
        asked = [STRICT_ALIGNMENT[flag] for flag in self.flags if flag in STRICT_ALIGNMENT]
        target = core.target.zig + "+strict_align" * (core.architecture is THUMB and asked[-1:] == [True])
        zig, flags = [*ZIG, *target.split(), *DEFAULT_FLAGS], [*DEFAULT_FLAGS, *self.flags]
        if self.path is None:
            return [*zig, *self.flags], [*zig, *self.flags]
        if "clang" in self.banner:  # a host's clang seldom has a linker or helpers for these cores
            return [self.path, core.target.clang, *core.target.gcc.split(), *flags], zig
        gcc = [self.path, *core.target.gcc.split(), *flags]
        return gcc, [*gcc, "-nostdlib", "-lgcc"]


@contextmanager
def compiled(sources: Mapping[str, str], core: Core, compiler: Compiler) -> Iterator[Callable[..., Image]]:
    """Compile the `.c` and `.S` files among `sources` (file name to text), and give a function that links them.

    That function takes the names of the symbols to keep, and drops all that they do not reach.
    """
    require_firmware_extra()
    compile_command, link_command = compiler.commands(core)
    with tempfile.TemporaryDirectory(prefix="fixedvq-") as name:
        folder, units = Path(name), [file for file in sources if file.endswith((".c", ".S"))]
        caches = {"ZIG_GLOBAL_CACHE_DIR": str(_runtime_cache(folder)), "ZIG_LOCAL_CACHE_DIR": str(folder / ".zig")}

        def build(*command: str, out: str) -> None:
            done = _run([*command, "-o", str(folder / out)], caches)
            if done.returncode or not (folder / out).exists():
                complaint = _first_complaint(done.stderr).replace(f"{folder}{os.sep}", "")
                raise BuildError(f"cannot build for {core.name} with {compiler}: {complaint}")

        def link(*keep: str) -> Image:
            roots = (f"-Wl,-e,{keep[0]}", "-Wl,--gc-sections", *(f"-Wl,-u,{root}" for root in keep))
            objects = (f"{folder / unit}.o" for unit in units)
            libraries = [flag for flag in link_command if flag.startswith("-l")]  # GNU ld looks in them last
            build(*link_command, "-T", str(LINKER_SCRIPT), *roots, *objects, *libraries, out="image.elf")
            image = read_image(folder / "image.elf", core)
            if missing := [root for root in keep if root not in image.sizes]:
                raise BuildError(f"the build does not define {', '.join(missing)}")
            return image

        for file, text in sources.items():
            (folder / file).parent.mkdir(parents=True, exist_ok=True)
            (folder / file).write_text(text, encoding="utf-8")
        includes = sorted({f"-I{(folder / file).parent}" for file in sources})
        for unit in units:
            build(*compile_command, *includes, "-c", str(folder / unit), out=f"{unit}.o")
        yield link


def _run(command: Sequence[str], variables: Mapping[str, str] | None = None) -> subprocess.CompletedProcess[str]:
    environment = {**os.environ, **(variables or {})}
    return subprocess.run(
        command, env=environment, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace"
    )


def _first_complaint(output: str) -> str:
    lines = output.splitlines() or ["it wrote no object file"]
    return next((line for line in lines if re.search("error|undefined", line, re.IGNORECASE)), lines[0])


def cache_folder() -> Path:
    """Return the folder for what can be built or fetched again."""
    return platformdirs.user_cache_path("fixedvq").absolute()


def require_firmware_extra() -> None:
    for module in ("ziglang", "elftools", "capstone", "unicorn"):
        if find_spec(module) is None:
            raise InputError(f"building for a core needs {module}, which is missing: pip install 'fixedvq[firmware]'")


def _runtime_cache(build_folder: Path) -> Path:
    """Where zig keeps a core's run-time helpers, which take seconds to build. Zig locks it against other builds."""
    try:
        cache = cache_folder() / "zig"
        cache.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=cache).close()
    except (OSError, RuntimeError):  # the home folder is read-only, or there is none
        return build_folder / ".zig"
    return cache

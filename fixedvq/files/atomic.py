"""Replacing files so that an interruption leaves the earlier ones whole and nothing half written.

Results go through `fixedvq.files.outputs`, which decides what may be replaced. Caches call this module directly.
"""

import os
import shutil
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from fixedvq.errors import InputError
from fixedvq.files.signals import signals_held, tidied_on_termination
from fixedvq.files.staging import staged

Content = bytes | str | Callable[[], Iterable[bytes | str]]  # a large file is made piece by piece

DESCRIPTOR_PATHS = ("/dev/stdout", "/dev/stderr", "/dev/fd/", "/proc/")


def replace_file(path: Path, data: Content, *, private: bool = False) -> None:
    """Create or replace a file in one step. Text is UTF-8; a `private` file is readable by its owner alone.

    A symbolic link is followed and kept. A device or pipe is written to.
    """
    replace_files(path.parent, {path.name: data}, private=private)


def replace_files(
    folder: Path, files: Mapping[str, Content], *, private: bool = False, remove: Sequence[str] = ()
) -> None:
    """Write and `remove` files, named relative to `folder`. Nothing changes until every new file is on the disk.

    The file that is written last goes into place first, so it can record the others.
    """
    streams = [name for name in files if is_stream(folder / name)]
    targets = {name: real_path(folder / name) for name in files if name not in streams}
    emptied = [folder / parent for name in remove for parent in Path(name).parents[:-1]]
    with explained(folder / min(files) if len(files) == 1 else folder), tidied_on_termination():
        made = [parent for target in targets.values() for parent in target.parents if not parent.exists()]
        try:
            with staged(targets) as stages:
                for name, stage in stages.items():
                    _write_new(stage, files[name], private)
                    if targets[name].exists() and not private:
                        shutil.copymode(targets[name], stage)
                for name in streams:
                    with (folder / name).open("ab") as stream:
                        stream.writelines(encoded(files[name]))
                with signals_held():  # never old and new files side by side
                    for name in remove:
                        (folder / name).unlink(missing_ok=True)
                    for name, stage in reversed(stages.items()):
                        stage.replace(targets[name])
                    _remove_if_empty(emptied)
        except BaseException:
            _remove_if_empty(made)
            raise


def encoded(data: Content) -> Iterator[bytes]:
    for piece in data() if callable(data) else [data]:
        yield piece.encode(errors="surrogateescape") if isinstance(piece, str) else piece


def real_path(path: Path) -> Path:
    return Path(os.path.realpath(path))


def is_stream(path: Path) -> bool:
    """Whether this is a device, a pipe or an open descriptor, even one that the shell pointed at a file."""
    return path.exists() and (not path.is_file() or path.absolute().as_posix().startswith(DESCRIPTOR_PATHS))


@contextmanager
def explained(path: Path) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise InputError(f"{path}: cannot write ({error.strerror}); free some space or write elsewhere") from error


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Take turns with other commands, so that a folder's files all come from one of them."""
    with ExitStack() as stack:
        if sys.platform != "win32":
            import fcntl

            with suppress(OSError):  # some network file systems have no locks; each file is still whole
                descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
                stack.callback(os.close, descriptor)
                fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield


@contextmanager
def created(folder: Path) -> Iterator[None]:
    """Make a folder, and remove it again if the block leaves it empty."""
    with tidied_on_termination():
        made = [each for each in (real_path(folder), *real_path(folder).parents) if not each.exists()]
        try:
            real_path(folder).mkdir(parents=True, exist_ok=True)
            yield
        finally:
            _remove_if_empty(made)


def _write_new(path: Path, data: Content, private: bool) -> None:
    mode = 0o600 if private else 0o666
    with open(path, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
        file.writelines(encoded(data))
        file.flush()
        os.fsync(file.fileno())  # a full disk may show only here


def _remove_if_empty(folders: Iterable[Path]) -> None:
    for folder in sorted(set(folders), reverse=True):  # a folder sorts before those inside it
        with suppress(OSError):
            folder.rmdir()

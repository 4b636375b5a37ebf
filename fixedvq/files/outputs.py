"""Writing results so that an interruption leaves earlier ones whole and no input is overwritten."""

import os
import secrets
import shutil
import signal
import stat
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from fixedvq.errors import InputError

Location = str | os.PathLike[str]
Content = bytes | str | Callable[[], Iterable[bytes | str]]  # a large file is made piece by piece

DESCRIPTOR_PATHS = ("/dev/stdout", "/dev/stderr", "/dev/fd/", "/proc/")
STAMP = "Made by fixedvq"  # near the top of each file whose name a user's own project may have, such as Makefile
STAMP_BYTES = 1024


def as_path(location: object, wanted: str) -> Path:
    """A caller's argument as a path. `wanted` says what belongs in its place."""
    if not isinstance(location, str | os.PathLike):
        raise InputError(f"{type(location).__name__} was given for {wanted}; check the order of the arguments")
    if "\0" in str(path := Path(location)):
        raise InputError(f"{str(path)!r:.80} holds a NUL character, so it is not {wanted}; check the name")
    return path


def check_writable(path: Location, folder: bool, inputs: Iterable[Location] = ()) -> None:
    """Refuse now an output file or folder that could not be written after the long work. Nothing is created."""
    path = as_path(path, "the path of an output")
    with _explained(path):
        if folder:
            _check_folder(path)
        else:
            _check_file(path, _identities(inputs))


def check_files_in(folder: Location, names: Iterable[str], inputs: Sequence[Location]) -> None:
    """`check_writable` for a folder and for the files that will be written into it."""
    check_writable(folder, True)
    for name in names:
        check_writable(Path(folder, name), False, inputs)


def check_stamped(path: Path) -> None:
    """Refuse to put a stamped file in the place of one that a user wrote."""
    with _explained(path):
        if path.is_file() and not _is_stream(path):
            with path.open("rb") as file:
                if STAMP.encode() not in file.read(STAMP_BYTES):
                    raise InputError(f"{path}: fixedvq did not write this file; move it, or write to another folder")


def write_file(path: Location, data: Content, *, private: bool = False, inputs: Iterable[Location] = ()) -> None:
    """Create or replace a file in one step. Text is UTF-8; a `private` file is readable by its owner alone.

    A symbolic link is followed and kept. A device or pipe is written to.
    """
    check_writable(path, False, inputs)
    with _explained(path):
        _replace_files({Path(path): data}, private, _real(Path(path)).parent)


def write_folder(
    folder: Location, files: Mapping[str, Content], *, private: bool = False, inputs: Iterable[Location] = ()
) -> None:
    """Write files, named relative to `folder`, as `write_file` does. None is replaced until all are on the disk.

    Whatever else is in the folder stays, and a file with the STAMP replaces only another with it.
    """
    check_writable(folder, True)
    folder = Path(folder)
    with _explained(folder):
        protected = _identities(inputs)
        for name, data in files.items():
            if Path(name).is_absolute() or ".." in Path(name).parts:
                raise InputError(f"{folder}: {name!r} would be outside this folder; give a name inside it")
            _check_file(folder / name, protected)
            if isinstance(data, str) and STAMP in data[:STAMP_BYTES]:
                check_stamped(folder / name)
        if folder.exists() or not _create_folder(_real(folder), files, private):
            _replace_files({folder / name: data for name, data in files.items()}, private, folder)


def _create_folder(folder: Path, files: Mapping[str, Content], private: bool) -> bool:
    """Make the whole folder appear in one step. Return False if another command made it first."""
    stage = _stage_beside(folder)
    try:
        stage.mkdir(parents=True)
        for name, data in files.items():
            _write_new(stage / name, data, private)
        try:
            stage.rename(folder)
        except OSError:
            if not folder.is_dir():
                raise
            return False
        return True
    finally:
        shutil.rmtree(stage, ignore_errors=True)


def _replace_files(files: Mapping[Path, Content], private: bool, folder: Path) -> None:
    streams = [path for path in files if _is_stream(path)]
    stages: list[tuple[Path, Path]] = []
    try:
        for path in (path for path in files if path not in streams):
            target = _real(path)
            stages.append((stage := _stage_beside(target), target))
            _write_new(stage, files[path], private)
            if target.exists() and not private:
                shutil.copymode(target, stage)
        for path in streams:
            with path.open("ab") as stream:
                stream.writelines(_encoded(files[path]))
        with _locked(folder), _signals_held():
            for stage, target in stages:
                stage.replace(target)
    finally:
        for stage, _ in stages:
            stage.unlink(missing_ok=True)


def _write_new(path: Path, data: Content, private: bool) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    mode = 0o600 if private else 0o666
    with open(path, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
        file.writelines(_encoded(data))
        file.flush()
        os.fsync(file.fileno())  # a full disk may show only here


def _encoded(data: Content) -> Iterator[bytes]:
    for piece in data() if callable(data) else [data]:
        yield piece.encode(errors="surrogateescape") if isinstance(piece, str) else piece


def _stage_beside(target: Path) -> Path:
    return target.with_name(f".fixedvq-{secrets.token_hex(8)}.part")


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))


def _is_stream(path: Path) -> bool:
    """Whether this is a device, a pipe or an open descriptor, even one that the shell pointed at a file."""
    return path.exists() and (not path.is_file() or path.absolute().as_posix().startswith(DESCRIPTOR_PATHS))


def _identities(paths: Iterable[Location]) -> set[tuple[int, int]]:
    """Identify regular files by device and inode, which sees through links and letter case."""
    found = (Path(path).stat() for path in set(paths) if Path(path).exists())
    return {(status.st_dev, status.st_ino) for status in found if stat.S_ISREG(status.st_mode)}


def _check_file(path: Path, inputs: set[tuple[int, int]]) -> None:
    if path.is_dir():
        raise InputError(f"{path}: it is a folder; name a file to write")
    if _identities([path]) & inputs:
        raise InputError(f"{path}: it is an input of this command; write to another name")
    if path.exists() and not os.access(path, os.W_OK):
        raise InputError(f"{path}: it is read-only; make it writable or write to another name")
    if not _is_stream(path):
        _check_folder(_real(path).parent)


def _check_folder(folder: Path) -> None:
    real = _real(folder)
    nearest = next(path for path in (real, *real.parents) if path.exists())
    if not nearest.is_dir():
        raise InputError(f"{nearest}: it is a file where a folder is needed; write somewhere else")
    if not os.access(nearest, os.W_OK | os.X_OK):
        raise InputError(f"{nearest}: the folder is read-only; make it writable or write somewhere else")


@contextmanager
def _explained(path: Location) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise InputError(f"{path}: cannot write ({error.strerror}); free some space or write elsewhere") from error


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """Take turns with other commands, so that a folder's files all come from one of them."""
    with ExitStack() as stack:
        if sys.platform != "win32":
            import fcntl

            with suppress(OSError):  # some network file systems have no locks; each file is still whole
                descriptor = os.open(folder, os.O_RDONLY)
                stack.callback(os.close, descriptor)
                fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield


@contextmanager
def _signals_held() -> Iterator[None]:
    """Put off Ctrl-C and a polite kill, so that they cannot leave old and new files side by side."""
    numbers = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    held: list[int] = []
    handlers = {number: signal.signal(number, lambda caught, _: held.append(caught)) for number in numbers}
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        for caught in held:
            signal.raise_signal(caught)

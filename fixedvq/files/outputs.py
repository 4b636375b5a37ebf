"""The one rule for outputs: a command replaces or removes only what the same command could have written.

A single file is known by its content, as a `Kind`. In a folder, each command keeps a hidden ledger of the files that it
wrote there. Call `check_file` or `check_folder` before the long work, and `write_file` or `write_folder` after it.
"""

import os
import stat
import warnings
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path

from fixedvq.errors import InputError, InputWarning
from fixedvq.files import atomic, ledgers
from fixedvq.files.atomic import Content
from fixedvq.files.kinds import Kind, is_stamped, kinds_of

Location = str | os.PathLike[str]
Identities = set[tuple[int, int]]


def as_path(location: object, wanted: str) -> Path:
    """A caller's argument as a path. `wanted` says what belongs in its place."""
    if not isinstance(location, str | os.PathLike):
        raise InputError(f"{type(location).__name__} was given for {wanted}; check the order of the arguments")
    if "\0" in str(path := Path(location)):
        raise InputError(f"{str(path)!r:.80} holds a NUL character, so it is not {wanted}; check the name")
    return path


def check_file(path: Location, kind: Kind, inputs: Iterable[object] = ()) -> None:
    """Refuse a file that cannot be written, that is of another kind, or that is among the paths in `inputs`."""
    path = as_path(path, "the path of an output")
    with atomic.explained(path):
        _check_writable(path, _identities(inputs))
        if _holds_data(path) and kind not in (found := kinds_of(path)):
            what = f"{found[0].value}, not {kind.value}" if found else f"not {kind.value}"
            raise InputError(f"{path}: it exists and is {what}, so it is not replaced; write to another name")


def write_file(
    path: Location, kind: Kind, data: Content, *, private: bool = False, inputs: Iterable[object] = ()
) -> None:
    """Create or replace a file in one step. A `private` file is readable by its owner alone."""
    check_file(path, kind, inputs)
    atomic.replace_file(Path(path), data, private=private)


def check_folder(folder: Location, command: str, names: Collection[str] = (), inputs: Iterable[object] = ()) -> None:
    """Refuse a folder in which `command` could not write the files with these `names`. Nothing is created."""
    folder = as_path(folder, "the path of an output")
    with atomic.explained(folder), atomic.locked(folder):
        _check_parent(folder)
        _check_names(folder, command, names, _identities(inputs), ledgers.read_all(folder))


def write_folder(
    folder: Location,
    command: str,
    files: Mapping[str, Content],
    *,
    private: bool = False,
    inputs: Iterable[object] = (),
) -> None:
    """Write `files`, named relative to `folder` with forward slashes, in place of all that `command` wrote before.

    An earlier file that is now one of the `inputs`, or that was edited since, is not removed.
    """
    check_folder(folder, command)
    folder, protected = Path(folder), _identities(inputs)
    with atomic.explained(folder), atomic.created(folder), atomic.locked(folder):
        earlier = ledgers.read_all(folder)
        _check_names(folder, command, files, protected, earlier)
        own = earlier.pop(command, {})
        left = [name for name in own if name not in files and not any(name in other for other in earlier.values())]
        unchanged = [name for name in left if ledgers.digest_of(folder / name) == own[name]]
        in_use = {name: own[name] for name in unchanged if _identities([folder / name]) & protected}
        stale = [name for name in unchanged if name not in in_use]
        atomic.replace_files(folder, ledgers.recorded(command, files, in_use), private=private, remove=stale)
    for name in (name for name in left if name not in unchanged):
        message = "it is from an earlier run, but was edited since, so it stays; delete it if it is not wanted"
        warnings.warn(f"{folder / name}: {message}", InputWarning, 3)


def _check_names(
    folder: Path, command: str, names: Collection[str], inputs: Identities, earlier: Mapping[str, ledgers.Ledger]
) -> None:
    own = earlier.get(command, {})
    for name in names:
        if not ledgers.is_inside(name):
            raise InputError(f"{folder}: {name!r} would be outside this folder; give a name inside it")
        _check_writable(folder / name, inputs)
    for name in names:
        path = folder / name
        if not _holds_data(path) or (name in own and ledgers.digest_of(path) == own[name]):
            continue
        others = [other for other, ledger in earlier.items() if name in ledger]
        if others and name not in own:
            raise InputError(f"{path}: it is an output of `{others[0]}`, not of `{command}`; write to another folder")
        if not (own and is_stamped(path)):  # a stamp tells its reader that edits are lost
            cause = "it was edited since fixedvq wrote it" if name in own else "fixedvq did not write this file here"
            raise InputError(f"{path}: {cause}; move it, or write to another folder")


def _holds_data(path: Path) -> bool:
    """An empty file, as `mktemp` makes, has nothing to lose."""
    return path.exists() and not atomic.is_stream(path) and path.stat().st_size > 0


def _identities(sources: Iterable[object]) -> Identities:
    """Identify regular files by device and inode, which sees through links and letter case."""
    paths = {Path(each) for each in sources if isinstance(each, str | os.PathLike)}
    found = (path.stat() for path in paths if path.exists())
    return {(status.st_dev, status.st_ino) for status in found if stat.S_ISREG(status.st_mode)}


def _check_writable(path: Path, inputs: Identities) -> None:
    if path.is_dir():
        raise InputError(f"{path}: it is a folder; name a file to write")
    if _identities([path]) & inputs:
        raise InputError(f"{path}: it is an input of this command; write to another name")
    if path.exists() and not os.access(path, os.W_OK):
        raise InputError(f"{path}: it is read-only; make it writable or write to another name")
    if not atomic.is_stream(path):
        _check_parent(atomic.real_path(path).parent)


def _check_parent(folder: Path) -> None:
    real = atomic.real_path(folder)
    nearest = next(path for path in (real, *real.parents) if path.exists())
    if not nearest.is_dir():
        raise InputError(f"{nearest}: it is a file where a folder is needed; write somewhere else")
    if not os.access(nearest, os.W_OK | os.X_OK):
        raise InputError(f"{nearest}: the folder is read-only; make it writable or write somewhere else")

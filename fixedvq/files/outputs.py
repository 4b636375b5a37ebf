"""The one rule for outputs: a command replaces or removes only what the same command wrote, and nobody has edited.

A single file is known by its content, as a `Kind`, and a speaker's by the name too. In a folder, each command keeps a
hidden ledger of the files that it wrote there. Call `check_file` or `check_folder` before the long work, and
`write_file` or `write_folder` after it.
"""

import os
import stat
import warnings
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from unicodedata import normalize

from fixedvq.errors import InputError, InputWarning
from fixedvq.files import atomic, ledgers
from fixedvq.files.atomic import Content
from fixedvq.files.kinds import FEATURES_START, Kind, head, kinds_of, speaker_in
from fixedvq.files.programs import built_from

Location = str | os.PathLike[str]
Identities = set[tuple[int, int]]

EDITED = "it was edited since fixedvq wrote it, and this run would replace it; move it, or write to another folder"


def as_path(location: object, wanted: str) -> Path:
    """A caller's argument as a path. `wanted` says what belongs in its place."""
    if not isinstance(location, str | os.PathLike):
        raise InputError(f"{type(location).__name__} was given for {wanted}; check the order of the arguments")
    if "\0" in str(path := Path(location)):
        raise InputError(f"{str(path)!r:.80} holds a NUL character, so it is not {wanted}; check the name")
    return path


def check_file(
    path: Location, kind: Kind, inputs: Iterable[object] = (), *, speaker: str | None = None, overwrite: bool = False
) -> None:
    """Refuse a file that cannot be written, that is of another kind, or that is among the paths in `inputs`.

    Without `overwrite`, also refuse the model of anyone but `speaker`, and an array that `features` did not write.
    A model with no name, such as a device's, goes by the name of its file.
    """
    path = as_path(path, "the path of an output")
    with atomic.explained(path):
        _check_writable(path, _identities(inputs))
        if not _holds_data(path):
            return
        if kind not in (found := kinds_of(path)):
            what = f"{found[0].value}, not {kind.value}" if found else f"not {kind.value}"
            raise InputError(f"{path}: it exists and is {what}, so it is not replaced; write to another name")
        if overwrite:
            return
        cure = "so it is not replaced; write to another name, or give --overwrite"
        if speaker is not None:
            owner, name = (_comparable(each or path.stem) for each in (speaker_in(path), speaker))
            if owner != name:
                raise InputError(f"{path}: it holds the model of {owner!r:.60}, not of {name!r:.60}, {cure}")
        if kind is Kind.FEATURES and not head(path).startswith(FEATURES_START):
            raise InputError(f"{path}: it exists and is an array that this command did not save, {cure}")


def write_file(
    path: Location,
    kind: Kind,
    data: Content,
    *,
    inputs: Iterable[object] = (),
    speaker: str | None = None,
    overwrite: bool = False,
) -> None:
    """Create or replace a file in one step. One that holds a `speaker` is readable by its owner alone."""
    path = as_path(path, "the path of an output")
    with atomic.explained(path):
        unchanged = isinstance(data, bytes) and _holds_data(path) and head(path, len(data) + 1) == data
    check_file(path, kind, inputs, speaker=speaker, overwrite=overwrite or unchanged)
    atomic.replace_file(path, data, private=speaker is not None)


def check_folder(folder: Location, command: str, names: Collection[str] = (), inputs: Iterable[object] = ()) -> None:
    """Refuse a folder in which `command` could not write the files with these `names`. Nothing is created.

    A name that ends in a slash stands for all that the command wrote in that subfolder before.
    """
    folder = as_path(folder, "the path of an output")
    with atomic.explained(folder), atomic.locked(folder):
        _check_parent(folder)
        earlier, subfolders = ledgers.read_all(folder), tuple(name for name in names if name.endswith("/"))
        files = [name for name in names if name not in subfolders]
        files += [name for name in earlier.get(command, {}) if name.startswith(subfolders)]
        if edited := _edited(folder, command, files, _identities(inputs), earlier):
            raise InputError(f"{folder / edited[0]}: {EDITED}")


def write_folder(
    folder: Location,
    command: str,
    files: Mapping[str, Content],
    *,
    private: bool = False,
    inputs: Iterable[object] = (),
) -> None:
    """Write `files`, named relative to `folder` with forward slashes, in place of all that `command` wrote before.

    An earlier file that is now one of the `inputs` stays. So does an edited one, and if this run has anything new to
    put in it, nothing is written. Programs that hold a voice and were built from the earlier files are removed.
    """
    check_folder(folder, command)
    folder, protected = Path(folder), _identities(inputs)
    with atomic.explained(folder), atomic.created(folder), atomic.locked(folder):
        earlier = ledgers.read_all(folder)
        edited = _edited(folder, command, files, protected, earlier)
        own = earlier.pop(command, {})
        for name in edited:
            if ledgers.digest_of(files[name]) != own[name]:
                raise InputError(f"{folder / name}: {EDITED}")
        left = [name for name in own if name not in files and not any(name in other for other in earlier.values())]
        unchanged = [name for name in left if ledgers.digest_of(folder / name) == own[name]]
        in_use = [name for name in unchanged if _identities([folder / name]) & protected]
        stale = [*(name for name in unchanged if name not in in_use), *built_from(folder, own)]
        fresh = {name: data for name, data in files.items() if name not in edited}
        kept = {name: own[name] for name in (*in_use, *edited)}
        ledgers.replace_recorded(folder, command, fresh, kept, private, stale)
    for name in edited:
        warnings.warn(f"{folder / name}: your edits are kept; delete the file to have it afresh", InputWarning, 3)
    for name in (name for name in left if name not in unchanged):
        message = "it is from an earlier run, but was edited since, so it stays; delete it if it is not wanted"
        warnings.warn(f"{folder / name}: {message}", InputWarning, 3)


def _edited(
    folder: Path, command: str, names: Collection[str], inputs: Identities, earlier: Mapping[str, ledgers.Ledger]
) -> list[str]:
    """Those of `names` that `command` wrote and someone has changed. Any other file in the way is refused."""
    own = earlier.get(command, {})
    for name in names:
        if not ledgers.is_inside(name):
            raise InputError(f"{folder}: {name!r} would be outside this folder; give a name inside it")
        _check_writable(folder / name, inputs)
    present = [name for name in names if _holds_data(folder / name)]
    for name in (name for name in present if name not in own):
        if others := [other for other, ledger in earlier.items() if name in ledger]:
            cause = f"it is an output of `{others[0]}`, not of `{command}`"
            raise InputError(f"{folder / name}: {cause}; write to another folder")
        cause = "fixedvq did not write this file here, or its ledger is gone"
        raise InputError(f"{folder / name}: {cause}; move it, or write to another folder")
    return [name for name in present if ledgers.digest_of(folder / name) != own[name]]


def _comparable(name: str) -> str:
    """As a model file would hold it, and with an accent the same whether a keyboard or a file system gave it."""
    return normalize("NFC", name.encode(errors="replace").decode())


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

"""Which command wrote which files of a folder. Each keeps a hidden ledger there of names and digests."""

import hashlib
import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path

from fixedvq.files.atomic import Content, encoded, replace_files

Ledger = dict[str, str]  # each file's name and digest

PREFIX, SUFFIX, NEXT = ".fixedvq-", ".json", ".next.json"
BLOCK_BYTES = 1 << 20


def read_all(folder: Path) -> dict[str, Ledger]:
    """Each command's files that are still there."""
    commands = {path.name.removeprefix(PREFIX).split(".")[0] for path in folder.glob(f"{PREFIX}*{SUFFIX}")}
    ledgers = {}
    for command in sorted(commands):
        last, killed = (_read(folder, PREFIX + command + end) for end in (SUFFIX, NEXT))
        ledgers[command] = last | {
            name: digest for name, digest in killed.items() if digest == digest_of(folder / name)
        }
    return ledgers


def replace_recorded(
    folder: Path, command: str, files: Mapping[str, Content], kept: Ledger, private: bool, remove: Sequence[str]
) -> None:
    """Write `files`, and a ledger of them and of `kept`.

    Digests are taken as the files are written, so that a large one is made only once. Both ledgers stand while files
    are renamed, so that those of a run that is killed halfway do not pass for a user's.
    """
    ledger = dict(kept)

    def pieces(name: str) -> Iterator[bytes]:
        digest = hashlib.sha256()
        for piece in encoded(files[name]):
            digest.update(_without_returns(piece))
            yield piece
        ledger[name] = digest.hexdigest()

    def text() -> Iterable[str]:
        return json.dumps(ledger, indent=1, sort_keys=True), "\n"

    contents: dict[str, Content] = {name: partial(pieces, name) for name in files}
    replace_files(folder, contents | {PREFIX + command + NEXT: text}, private=private, remove=remove)
    (folder / (PREFIX + command + NEXT)).replace(folder / (PREFIX + command + SUFFIX))


def digest_of(source: Path | Content) -> str:
    if isinstance(source, Path):
        with source.open("rb") as file:
            return digest_of(lambda: iter(partial(file.read, BLOCK_BYTES), b""))
    digest = hashlib.sha256()
    for piece in encoded(source):
        digest.update(_without_returns(piece))
    return digest.hexdigest()


def is_inside(name: str) -> bool:
    return not Path(name).anchor and ".." not in Path(name).parts


def _without_returns(data: bytes) -> bytes:
    """Git changes line endings on Windows, which is not an edit."""
    return data.replace(b"\r", b"")


def _read(folder: Path, ledger: str) -> Ledger:
    """A damaged ledger, as a merge may leave, counts as none."""
    try:
        listed = json.loads((folder / ledger).read_bytes()).items()
    except (FileNotFoundError, ValueError, AttributeError):
        return {}
    return {name: digest for name, digest in listed if is_inside(name) and (folder / name).is_file()}

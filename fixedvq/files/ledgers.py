"""Which command wrote which files of a folder. Each keeps a hidden ledger there of names and digests."""

import hashlib
import json
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from pathlib import Path

from fixedvq.files.atomic import Content, encoded
from fixedvq.files.recognition import recognise

Ledger = dict[str, str]  # each file's name and digest

PREFIX, SUFFIX = ".fixedvq-", ".json"
BLOCK_BYTES = 1 << 20


def read_all(folder: Path) -> dict[str, Ledger]:
    """Each command's files that are still there. Those of a command without a ledger are recognised by content."""
    written = {path.stem.removeprefix(PREFIX): _read(path) for path in sorted(folder.glob(f"{PREFIX}*{SUFFIX}"))}
    ledgers: dict[str, Ledger] = {
        command: {name: digest for name, digest in ledger.items() if is_inside(name) and (folder / name).is_file()}
        for command, ledger in written.items()
        if ledger
    }
    listed = {name for ledger in ledgers.values() for name in ledger}
    for command, names in recognise(folder).items():
        if command not in ledgers:
            ledgers[command] = {name: digest_of(folder / name) for name in names if name not in listed}
    return ledgers


def recorded(command: str, files: Mapping[str, Content], kept: Ledger) -> dict[str, Content]:
    """The `files`, then their ledger. Digests are taken as they are written, so that a large file is made only once."""
    ledger = dict(kept)

    def pieces(name: str) -> Iterator[bytes]:
        digest = hashlib.sha256()
        for piece in encoded(files[name]):
            digest.update(_without_returns(piece))
            yield piece
        ledger[name] = digest.hexdigest()

    def text() -> Iterable[str]:
        return json.dumps(ledger, indent=1, sort_keys=True), "\n"

    return {**{name: partial(pieces, name) for name in files}, f"{PREFIX}{command}{SUFFIX}": text}


def digest_of(path: Path) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while block := file.read(BLOCK_BYTES):
            digest.update(_without_returns(block))
    return digest.hexdigest()


def is_inside(name: str) -> bool:
    return not Path(name).anchor and ".." not in Path(name).parts


def _without_returns(data: bytes) -> bytes:
    """Git changes line endings on Windows, which is not an edit."""
    return data.replace(b"\r", b"")


def _read(path: Path) -> Ledger:
    """A damaged ledger, as a merge may leave, counts as none."""
    try:
        return dict(json.loads(path.read_bytes()).items())
    except (ValueError, AttributeError):
        return {}

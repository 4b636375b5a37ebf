"""The hidden names under which files are written, and clearing away those that a killed run left.

A run writes `.fixedvq-RUN-N.part`, beside a claim `.fixedvq-RUN.part` that it keeps locked. The lock ends with the
process, however that ends. The claim lists the run's folders, so that finding one claim leads to all that it left.
"""

import os
import secrets
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

if sys.platform != "win32":
    import fcntl

PREFIX, SUFFIX, RUN_DIGITS = ".fixedvq-", ".part", 16
HEADING = b"fixedvq is writing in:\n"


@contextmanager
def staged(targets: Mapping[str, Path]) -> Iterator[dict[str, Path]]:
    """A temporary path beside each target. Those that the block does not rename are removed."""
    run = PREFIX + secrets.token_hex(RUN_DIGITS // 2)
    stages = {name: target.with_name(f"{run}-{n}{SUFFIX}") for n, (name, target) in enumerate(targets.items())}
    folders = sorted({target.parent for target in targets.values()})
    remove_abandoned(folders)
    with ExitStack() as stack:
        for folder in folders:
            folder.mkdir(parents=True, exist_ok=True)
            stack.callback(_discard, claim := folder / (run + SUFFIX))
            stack.callback(os.close, descriptor := _locked_anew(claim))
            os.write(descriptor, HEADING + b"\0".join(map(os.fsencode, folders)))
        for stage in stages.values():
            stack.callback(_discard, stage)
        yield stages


def remove_abandoned(folders: Iterable[Path]) -> None:
    for folder in folders:
        for run in {path.name[: len(PREFIX) + RUN_DIGITS] for path in _parts(folder, PREFIX + "[0-9a-f]" * RUN_DIGITS)}:
            with suppress(OSError):  # it is still running, or it is another user's, or the file system has no locks
                _remove_run(folder, run)


def _remove_run(folder: Path, run: str) -> None:
    claim, listed = folder / (run + SUFFIX), []
    with ExitStack() as stack:
        if claim.is_file():
            file = stack.enter_context(claim.open("rb"))
            listed = file.read().split(b"\0") if file.read(len(HEADING)) == HEADING else []
            if sys.platform == "win32":
                file.close()  # there, a file that its writer holds open cannot be removed
            else:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            claim.unlink()
        for path in _parts(folder, run):
            path.unlink()
    remove_abandoned(Path(os.fsdecode(each)) for each in listed)


def _locked_anew(claim: Path) -> int:
    while True:
        descriptor = os.open(claim, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
        if sys.platform != "win32":
            with suppress(OSError):
                fcntl.flock(descriptor, fcntl.LOCK_EX)
        if claim.exists():
            return descriptor
        os.close(descriptor)  # another run took it for abandoned before it was locked


def _parts(folder: Path, run: str) -> list[Path]:
    return list(folder.glob(f"{run}*{SUFFIX}"))


def _discard(path: Path) -> None:
    with suppress(OSError):
        path.unlink()

"""Where points are evaluated: in this process's threads, or on a Dask cluster's workers."""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from concurrent.futures import CancelledError, Executor, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from fixedvq.corpus import load_corpus
from fixedvq.design import Design
from fixedvq.errors import InputError, InputWarning
from fixedvq.exploration.checkpoints import experiment_digest
from fixedvq.exploration.evaluator import Evaluator, Outcome
from fixedvq.progress import cores

POINTS_AT_ONCE = 3  # each spreads over all cores itself; the others fill its gaps, at a cost in memory
CONNECT_SECONDS = 5


@dataclass(frozen=True)
class RemoteEvaluator:
    """Stands for an Evaluator in another process, which opens the corpus by its path once."""

    corpus: Path
    trials: Path | None
    raw_rate: int | None
    digest: str
    raw_format: str | None = None

    def outcome(self, design: Design, seeds: int) -> Outcome | str:
        return _opened(self).outcome(design, seeds)


@lru_cache(1)
def _opened(remote: RemoteEvaluator) -> Evaluator:
    try:
        corpus = load_corpus(
            remote.corpus, trials=remote.trials, raw_rate=remote.raw_rate, raw_format=remote.raw_format
        )
    except InputError as error:
        raise InputError(f"on a worker, which needs the corpus at the same path: {error}") from None
    if experiment_digest(corpus) != remote.digest:
        raise InputError("a worker has other audio, code or libraries than this machine; give all of them the same")
    return Evaluator(corpus)


@contextmanager
def threads() -> Iterator[Executor]:
    pool = ThreadPoolExecutor(min(cores(), POINTS_AT_ONCE))
    try:
        yield pool
    finally:
        pool.shutdown(cancel_futures=True)


@contextmanager
def cluster(address: str) -> Iterator[Executor]:
    try:
        from distributed import Client, KilledWorker
    except ImportError:
        raise InputError("--scheduler needs Dask; install it with: pip install 'fixedvq[cluster]'") from None
    where = f"--scheduler {address!r:.80}"
    cure = "give the address that `dask scheduler` prints, such as tcp://127.0.0.1:8786"
    if not address.strip():
        raise InputError(f"{where}: the address is empty; {cure}")
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, OverflowError, RuntimeError):
        raise InputError(f"{where}: no Dask scheduler answers there; {cure}") from None
    with client:
        if not client.nthreads():
            warnings.warn(f"{where} has no workers yet, so the sweep waits; start `dask worker`", InputWarning, 3)
        try:
            yield client.get_executor(pure=False)
        except (CancelledError, KilledWorker, OSError, ImportError) as error:
            raise InputError(
                f"{where}: the cluster stopped work ({type(error).__name__}); "
                "check that it runs and has fixedvq installed, then repeat the command to resume"
            ) from None

"""The float front end's output, which is twice the size of the integers', kept on disk once there is much of it."""

from __future__ import annotations

import io
import threading
from collections.abc import Iterable
from dataclasses import dataclass
from tempfile import SpooledTemporaryFile

import numpy as np
from numpy.typing import NDArray

from fixedvq.audio.framing import Pcm
from fixedvq.design import Design

HELD_BYTES = 64 << 20  # nearly two hours of audio


class Spool:
    """A temporary file that threads share."""

    def __init__(self) -> None:
        self._file, self._lock = SpooledTemporaryFile(HELD_BYTES), threading.Lock()  # noqa: SIM115 (see close)

    def analyse(self, design: Design, blocks: Iterable[Pcm]) -> SpooledAnalysis:
        from fixedvq.reference.frontend import analyse

        recording = analyse(design, blocks)
        with self._lock:
            offset = self._file.seek(0, io.SEEK_END)
            self._file.write(recording.logs.ravel().data)
        return SpooledAnalysis(self, offset, design.frontend.filters, recording.speech, recording.levels)

    def read(self, offset: int, size: int) -> bytes:
        with self._lock:
            self._file.seek(offset)
            return self._file.read(size)

    def close(self) -> None:
        self._file.close()


@dataclass(frozen=True, eq=False)
class SpooledAnalysis:
    """The float reference's Analysis, with its logs read back when they are asked for."""

    spool: Spool
    offset: int
    filters: int
    speech: NDArray[np.bool_]
    levels: NDArray[np.float64]

    @property
    def logs(self) -> NDArray[np.float32]:
        data = self.spool.read(self.offset, 4 * self.filters * len(self.speech))
        return np.frombuffer(data, np.float32).reshape(-1, self.filters)

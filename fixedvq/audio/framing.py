"""Cuts a stream of samples into runs of whole frames, in bounded memory."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import NDArray

from fixedvq.design.sections import Frontend

Pcm = NDArray[np.int16]


def whole_frames(frontend: Frontend, blocks: Iterable[Pcm], run_samples: int = 1 << 18) -> Iterator[tuple[Pcm, int]]:
    """Yield samples and the number of frames in them. Each run starts one sample before its first frame.

    Before the first sample of all stands a copy of it, so that a microphone's offset makes no click.
    """
    pending: Pcm | None = None
    skipped = 0  # still to pass over, where the hop is longer than the window
    for block in blocks:
        for start in range(0, len(block), run_samples):
            before = block[:1] if pending is None else pending
            if len(before) <= start:  # it lies in this block, so nothing need be copied
                run = np.ascontiguousarray(block[start - len(before) : start + run_samples])
            else:
                run = np.concatenate([before, block[start : start + run_samples]])
            count = frontend.frames_in(len(run) - skipped - 1)
            if count:
                yield run[skipped:], count
            used = skipped + count * frontend.hop
            pending, skipped = run[used:].copy(), max(0, used - len(run))

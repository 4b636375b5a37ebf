"""Whether the frames fit a clock, and how many samples arrive while the core is busy."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from math import ceil

from fixedvq.design import Design
from fixedvq.errors import InputError

LEAST_MHZ, MOST_MHZ = 1e-3, 1e5


@dataclass(frozen=True)
class Deadline:
    """Times at one clock. Where a core's timing has a range they take its slow end, so that a yes can be trusted."""

    mhz: float
    load: float  # seconds of the core's time in a second, if every frame is speech
    hop_ms: float  # the deadline: the time from one frame to the next
    worst_frame_ms: float  # with a share of a decision
    decision_ms: float  # all its shares
    holds: bool
    least_mhz: float  # at which it holds
    buffer_samples: int | None  # that arrive during the longest backlog and a decision; None if it cannot keep up

    @staticmethod
    def of(design: Design, mhz: float, per_second: float, frames: Sequence[float], *shares: float) -> Deadline:
        """Given the cycles of a second of speech, of each frame in turn, and of each share of a decision after any."""
        hertz, front = 1e6 * mhz, design.frontend
        hop = hertz * front.hop / front.sample_rate
        backlog = max(accumulate(frames, lambda waiting, frame: max(waiting - hop, 0) + frame))
        worst = max(frames) + max(shares)
        for share in shares[1:]:
            backlog = max(backlog, backlog - hop + max(frames) + share)
        return Deadline(
            mhz=mhz,
            load=per_second / hertz,
            hop_ms=1e3 * hop / hertz,
            worst_frame_ms=1e3 * worst / hertz,
            decision_ms=1e3 * sum(shares) / hertz,
            holds=worst <= hop,
            least_mhz=mhz * worst / hop,
            buffer_samples=ceil((backlog + shares[0]) / hertz * front.sample_rate) if per_second < hertz else None,
        )


def check_clock(mhz: float) -> None:
    if not LEAST_MHZ <= mhz <= MOST_MHZ:
        raise InputError(f"a clock of {mhz:g} MHz: give it in megahertz, from {LEAST_MHZ:g} to {MOST_MHZ:g}")

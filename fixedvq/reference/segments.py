"""How the takes of a pass-phrase are shared among an HMM's states, for the integer trainer and the float one."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from fixedvq.errors import TooLittleSpeech


def check_takes(lengths: Sequence[int], states: int) -> None:
    for number, length in enumerate(lengths, 1):
        if length < states:
            raise TooLittleSpeech(
                f"take {number} has {length} frames of speech, fewer than the {states} states; "
                "give a longer phrase or use fewer states"
            )


def uniform_path(lengths: Sequence[int], states: int) -> NDArray[np.intp]:
    """Each frame's state when every take is cut into equal parts."""
    check_takes(lengths, states)
    return np.concatenate([np.arange(length) * states // length for length in lengths])


def members(path: NDArray[np.intp], state: int, components: int) -> NDArray[np.intp]:
    """The frames in a state. They are repeated if there are fewer of them than it has components."""
    own = np.flatnonzero(path == state)
    return np.resize(own, max(len(own), components))

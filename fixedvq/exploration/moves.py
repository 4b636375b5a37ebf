"""The space that `optimize` searches. To search another setting, give its field steps, or add a choice here."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from fixedvq.design import NAMED_DESIGNS, Design, load_design
from fixedvq.design.arithmetic import STEPS
from fixedvq.errors import InputError

Move = Mapping[str, Any]

STRUCTURE = {key: steps.values for key, steps in STEPS.items() if steps.values and not steps.word_length}
WORD_LENGTHS = {key: steps.values for key, steps in STEPS.items() if steps.values and steps.word_length}
LEAST_SCORED_RATE = 20  # frames a second; with fewer, a short test is so noisy that its threshold shuts owners out

# These cost almost nothing, and buy accuracy that the other moves can spend.
CLAMPS = {"scoring.lowest_ratio": -3.0, "scoring.highest_ratio": 4.0}
RUNNING_MEAN = {"features.mean_share": 0.5, "features.mean_frames": 32}
ADAPTED = {"training.trainer": "map", "scoring.method": "best", "scoring.best": 2}
SPARSE = {"frontend.window_ms": 16.0, "frontend.hop_ms": 32.0, "frontend.fft_size": None, "background.components": 32}

CHOICES: tuple[Move, ...] = (
    CLAMPS,
    RUNNING_MEAN,
    {"features.deltas": False},
    {"features.deltas": True},
    {"firmware.unroll": True},
    {"firmware.unroll": False},
    {"frontend.fft": "packed"},
    {"frontend.fft": "wide"},
    {"frontend.fft_size": None},
    {"frontend.fft_rounding": "floor"},
    {"frontend.fft_rounding": "nearest"},
    {"scoring.method": "best"},
    {"scoring.method": "logsumexp"},
)
TRAINERS: tuple[Move, ...] = (  # those that a device can run
    ADAPTED,
    {"training.trainer": "kmeans"},
    {"training.trainer": "lbg"},
    {"training.trainer": "kmeans", "background.trainer": None, "scoring.method": "codebook"},
)


def starting_points(start: Design) -> list[Design]:
    """The design with what usually helps it, at a sparse frame rate and at its own."""
    helped = applied(start, CLAMPS | RUNNING_MEAN | (ADAPTED if start.states == 1 else {})) or start
    return [applied(helped, SPARSE) or helped, helped]


def named_designs(start: Design) -> dict[str, Design]:
    """The named designs for tests like `start`'s, with the settings of `start` that are the user's own."""
    named = {name: load_design(name) for name in NAMED_DESIGNS}
    named = {name: each for name, each in named.items() if start.takes or not each.takes}
    usual, searched = [each.settings() for each in named.values()], STRUCTURE | WORD_LENGTHS
    own = {k: v for k, v in start.settings().items() if k not in searched and all(v != each[k] for each in usual)}
    changed = {name: applied(each, own) if own else each for name, each in named.items()}
    return {name: each for name, each in changed.items() if each and _kind_of_test(each) == _kind_of_test(start)}


def directions(design: Design) -> Iterator[list[Move]]:
    """Each way to leave a design, as ever longer steps. A pass-phrase design keeps its trainer."""
    settings = design.settings()
    for key, values in (STRUCTURE | WORD_LENGTHS).items():
        now = settings[key] if settings[key] is not None else values[-1] + 1
        yield [{key: value} for value in reversed(values) if value < now]
        yield [{key: value} for value in values if value > now]
    yield from ([move] for move in (*CHOICES, *(TRAINERS if design.states == 1 else ())))


def applied(design: Design, move: Move) -> Design | None:
    """The design after a move, or None if that is the same design or no usable one."""
    if (filters := move.get("frontend.filters")) and filters <= design.features.cepstra:
        move = {**move, "features.cepstra": filters - 1}
    if hop_ms := move.get("frontend.hop_ms"):  # a frame that is never computed saves more than one that is skipped
        most_step = max(1, int(1000 / hop_ms / LEAST_SCORED_RATE))
        move = {**move, "scoring.frame_step": min(design.scoring.frame_step, most_step)}
    try:
        moved = design.with_settings(move)
    except InputError:
        return None
    usable = _scored_rate(moved) >= min(LEAST_SCORED_RATE, _scored_rate(design))
    return moved if usable and moved != design and not _idle(moved, move) else None


def structure(design: Design) -> str:
    """The same for designs that differ only in details of their arithmetic."""
    settings = design.settings()
    keys = (*STRUCTURE, "features.deltas", "features.bits", "training.trainer", "scoring.method")
    return repr([settings[key] for key in keys])


def _kind_of_test(design: Design) -> tuple[int, float]:
    return design.states, design.decision.least_speech_s


def _scored_rate(design: Design) -> float:
    return design.frontend.frames_per_second / design.scoring.frame_step


def _idle(design: Design, move: Move) -> bool:
    """Whether the move sets only a field that this design does not use."""
    unused = {"training.components": design.adapted, "scoring.best": design.scoring.method != "best"}
    unused |= dict.fromkeys(("frontend.fft_bits", "frontend.spectrum_bits"), design.frontend.fft != "wide")
    return all(unused.get(key, False) for key in move)

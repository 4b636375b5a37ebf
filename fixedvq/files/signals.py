"""Putting off Ctrl-C and a polite kill while they would do harm."""

import signal
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

TERMINATIONS = tuple(each for each in signal.Signals if each.name in ("SIGTERM", "SIGHUP"))


@contextmanager
def signals_held() -> Iterator[None]:
    """Let the block finish before Ctrl-C, SIGTERM or SIGHUP takes effect."""
    with _signals_noted((signal.SIGINT, *TERMINATIONS), leave=False):
        yield


@contextmanager
def tidied_on_termination() -> Iterator[None]:
    """Where SIGTERM or SIGHUP would end the process at once, let the block's clean-up run first."""
    with _signals_noted([each for each in TERMINATIONS if signal.getsignal(each) == signal.SIG_DFL], leave=True):
        yield


@contextmanager
def _signals_noted(numbers: Iterable[int], leave: bool) -> Iterator[None]:
    """Deliver these signals only after the block. With `leave`, the first one also ends the block."""
    caught: list[int] = []

    def note(number: int, _: object) -> None:
        caught.append(number)
        if leave and len(caught) == 1:
            raise SystemExit(128 + number)

    in_main_thread = threading.current_thread() is threading.main_thread()
    handlers = {number: signal.signal(number, note) for number in numbers if in_main_thread}
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        for number in caught:
            signal.raise_signal(number)

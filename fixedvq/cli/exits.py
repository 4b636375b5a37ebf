"""How a command ends. Statuses 0 and 1 are decisions, so nothing that goes wrong may end in either."""

from __future__ import annotations

import os
import signal
import socket
import sys
import threading
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NoReturn

import typer

from fixedvq.cli.terminal import printable
from fixedvq.errors import InputError, NoExecutableMemory, TooLittleSpeech
from fixedvq.files.signals import TERMINATIONS

ERROR, TOO_LITTLE_SPEECH, PIPE_CLOSED = 2, 3, 141
SIGNALLED = 128  # plus the signal's number, as shells report it
TIDYING_SECONDS = 1.0
SHOW_CURSOR = b"\x1b[?25h\n"


class _Terminated(KeyboardInterrupt):
    """SIGTERM or SIGHUP, which end a command as Ctrl-C does. The argument is the signal."""


def run_to_exit(command: Callable[[], int]) -> NoReturn:
    try:
        _leave_soon_after_a_signal()
        status = command()
        print(end="", flush=True)  # a full disk or a closed pipe may show only here
    except KeyboardInterrupt as interrupt:
        _leave(SIGNALLED + (interrupt.args[0] if isinstance(interrupt, _Terminated) else signal.SIGINT))
    except BrokenPipeError:
        _leave(PIPE_CLOSED)
    except Exception as error:
        with suppress(OSError):
            if os.environ.get("FIXEDVQ_TRACEBACK"):
                traceback.print_exc()
            print(f"error: {printable(_explanation(error))}", file=sys.stderr, flush=True)
        if isinstance(error, OSError):
            _leave(ERROR)
        status = TOO_LITTLE_SPEECH if isinstance(error, TooLittleSpeech) else ERROR
    sys.exit(status)


def _explanation(error: Exception) -> str:
    if isinstance(error, InputError | NoExecutableMemory):
        return str(error)
    if isinstance(error, typer.TyperException):
        return f"{error.format_message().rstrip('.')} (see --help)"
    if isinstance(error, MemoryError):
        return "out of memory; allow more, or give less audio or fewer trials"
    if isinstance(error, OSError) and error.errno:
        return f"{error.filename or 'input or output'}: {error.strerror}; check its permissions and the free space"
    return f"unexpected {type(error).__name__}: {error!s:.300}; set FIXEDVQ_TRACEBACK=1 to see where, and report it"


def _leave(status: int) -> NoReturn:
    """Python's own exit would wait for every thread, and complain of output that it cannot flush."""
    if status > SIGNALLED and status != PIPE_CLOSED and os.isatty(2):
        os.write(2, SHOW_CURSOR)  # a progress bar hides it
    os._exit(status)


def _leave_soon_after_a_signal() -> None:
    """Python sees a signal only once a kernel returns, and drops it inside a callback from C. A thread sees it."""

    def watch() -> None:
        while (number := reader.recv(1)[0]) not in (signal.SIGINT, *TERMINATIONS):
            pass
        time.sleep(TIDYING_SECONDS)
        _leave(SIGNALLED + number)

    def terminate(number: int, _: object) -> None:
        raise _Terminated(number)

    def dropped(event: Any) -> None:
        if not isinstance(event.exc_value, KeyboardInterrupt):
            sys.__unraisablehook__(event)

    for number in TERMINATIONS:
        if signal.getsignal(number) == signal.SIG_DFL:  # nohup has set SIGHUP to be ignored
            signal.signal(number, terminate)
    reader, writer = socket.socketpair()
    writer.setblocking(False)
    signal.set_wakeup_fd(writer.detach())
    sys.unraisablehook = dropped
    threading.Thread(target=watch, daemon=True).start()

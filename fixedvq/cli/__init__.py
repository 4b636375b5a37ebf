"""The command line. It parses and prints; each command is one call into `fixedvq.workflows`."""

from __future__ import annotations

import atexit
import gc
import io
import os
import pkgutil
import sys
import warnings
from importlib import import_module
from typing import Annotated, Any

import typer

from fixedvq.cli import commands
from fixedvq.cli.exits import run_to_exit
from fixedvq.cli.terminal import printable
from fixedvq.errors import InputWarning
from fixedvq.version import __version__

KEPT_BYTES = 32 << 20

app = typer.Typer(add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)
for module in pkgutil.iter_modules(commands.__path__):
    app.add_typer(import_module(f"{commands.__name__}.{module.name}").app)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"fixedvq {__version__}")
        raise typer.Exit


@app.callback()
def about(version: Annotated[bool, typer.Option("--version", callback=_show_version, is_eager=True)] = False) -> None:
    """A bit-accurate fixed-point speaker verifier: its accuracy, its cost, and its C."""


def _show_warning(message: Warning | str, *details: Any, **more: Any) -> None:
    print(f"warning: {printable(str(message))}", file=sys.stderr)


def _run() -> int:
    """Typer's own runner would turn a closed pipe into status 1, which is a reject."""
    command = typer.main.get_command(app)
    try:
        with command.make_context("fixedvq", sys.argv[1:] or ["--help"]) as context:
            command.invoke(context)
    except typer.Exit as done:
        return int(done.exit_code)
    return 0


def main() -> None:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # the work is already spread over the cores
    # The compiler and matplotlib make many lasting objects, which the collector would otherwise scan over and over.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    # Once glibc has freed a large block, it keeps twice as much for reuse, so each new array need not fault in pages.
    bytes(KEPT_BYTES // 2)
    warnings.simplefilter("default", InputWarning)
    warnings.showwarning = _show_warning
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a name may be outside the terminal's character set
    run_to_exit(_run)

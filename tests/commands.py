"""Running a command of the product in a process of its own."""

import multiprocessing
import os
import runpy
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

# Importing these takes longer than most of the tests' commands do.
PRELOADED = ["fixedvq.cli", "fixedvq.workflows.evaluate", "fixedvq.evaluation.comparison", "scipy.signal"]


def run_fresh(*arguments):
    """In a new interpreter, as a user does."""
    command = [sys.executable, "-m", "fixedvq", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def run_forked(*arguments):
    """In a copy of an interpreter that has done its imports and nothing else."""
    context, arguments = multiprocessing.get_context("forkserver"), list(map(str, arguments))
    context.set_forkserver_preload(PRELOADED)
    with TemporaryDirectory() as folder:
        outputs = Path(folder, "stdout"), Path(folder, "stderr")
        process = context.Process(target=_main, args=(arguments, dict(os.environ), outputs), daemon=True)
        process.start()
        process.join()
        return subprocess.CompletedProcess(arguments, process.exitcode, *(each.read_text() for each in outputs))


def _main(arguments, environment, outputs):
    os.environ.clear()
    os.environ.update(environment)
    for descriptor, path in enumerate(outputs, 1):
        with path.open("w") as file:
            os.dup2(file.fileno(), descriptor)
    sys.argv[1:] = arguments
    runpy.run_module("fixedvq", run_name="__main__")

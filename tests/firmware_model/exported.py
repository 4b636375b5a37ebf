"""The exported library, to call from tests: on the host, or on an emulated core."""

import ctypes
import re
import subprocess
from functools import cache

import numpy as np
from programs import cross_compile

from firmware_model.cores import core_named
from firmware_model.emulator import Machine
from firmware_model.library import Options, library_sources
from fixedvq import load_design
from fixedvq.background_training.synthetic import synthetic_background
from fixedvq.design.network import FRONT_END

ENROLMENT = [f"fvq_enroll_{each}" for each in ("begin", "update", "next_recording", "push", "progress", "finish")]
ENROLMENT += ["fvq_enroll_force", "fvq_enroll_is_other_voice"]
NETWORK = tuple((FRONT_END | {"network.enabled": True}).items())  # settings for `lean_background`
SANITISED = "-O1 -g -Werror -fsanitize=address,undefined -fno-sanitize-recover=all"


def make(folder, *arguments):
    return subprocess.run(["make", "-sC", folder, *arguments], capture_output=True, text=True)


def passes_check(folder, *arguments):
    made = make(folder, "check", *arguments)
    assert made.returncode == 0, made.stdout + made.stderr
    return int(re.search(r"ok: 0 of (\d+) values", made.stdout)[1]) > 1000


@cache
def lean_background(*settings):
    """`lean` with some (key, value) settings, trained once on synthetic voices."""
    return synthetic_background(load_design("lean", dict(settings)))


class Host:
    """Built by GCC to trap on any undefined behaviour."""

    def __init__(self, background, folder):
        for name, text in library_sources(background, Options()).items():
            (folder / name).write_text(text)
        flags = ["-O1", "-shared", "-fPIC", "-fsanitize=undefined", "-fsanitize-undefined-trap-on-error"]
        subprocess.run(["gcc", *flags, "fvq.c", "-o", "fvq.so"], cwd=folder, check=True)
        self.library, self.buffers = ctypes.CDLL(folder / "fvq.so"), []
        self.library.fvq_enroll_finish.restype = ctypes.c_size_t

    def call(self, function, *arguments):
        return getattr(self.library, function)(*map(ctypes.c_size_t, arguments))

    def allocate(self, contents):
        self.buffers.append(np.frombuffer(bytes(contents), np.uint8).copy())
        return self.buffers[-1].ctypes.data

    def read(self, address, size):
        return ctypes.string_at(address, size)


class CortexM0Plus:
    """Enrolment on the emulated core, with the same methods as Host."""

    def __init__(self, background, folder):
        image = cross_compile(library_sources(background, Options()), core_named("cortex-m0plus"), keep=ENROLMENT)
        self.machine = Machine(image, count=False)
        self.allocate, self.read = self.machine.allocate, self.machine.read

    def call(self, function, *arguments):
        return self.machine.call(function, *arguments).result % 2**32

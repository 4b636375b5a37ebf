"""Commands when the machine gets in the way. test_atomic.py interrupts the writing itself."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import soundfile

import fixedvq
from fixedvq.audio.synthetic import voice
from fixedvq.progress import cores

resource = pytest.importorskip("resource")


def start(*arguments, before="", **options):
    """Start a command, after some Python that sets the scene."""
    program = f"import fixedvq.cli\n{before}\nfixedvq.cli.main()"
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True} | options
    return subprocess.Popen([sys.executable, "-c", program, *map(str, arguments)], **options)


def ending(process):
    errors = process.communicate(timeout=120)[1]
    return process.returncode, errors


def instead_of_verifying(statement):
    return f"import fixedvq.workflows.verify as v\ndef instead(*a, **k): {statement}\nv.verify = instead"


@pytest.fixture(scope="module")
def owner(tmp_path_factory):
    """A model, and a recording that it accepts."""
    folder = tmp_path_factory.mktemp("owner")
    soundfile.write(folder / "a.wav", voice(1, 0, 20, 16000), 16000)
    assert fixedvq.verify(fixedvq.enroll(folder / "a.wav", folder / "a.fvq", "lean"), folder / "a.wav")
    return folder / "a.fvq", folder / "a.wav"


@pytest.mark.parametrize(("fault", "cause"), [("1 / 0", "ZeroDivisionError"), ("raise MemoryError", "out of memory")])
def test_a_crash_is_not_a_decision(fault, cause, owner):
    status, errors = ending(start("verify", *owner, before=instead_of_verifying(fault)))
    assert (status, errors.count("\n")) == (2, 1) and cause in errors


def test_a_closed_pipe_is_not_a_decision(owner):
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer, "w") as pipe:
        assert ending(start("verify", *owner, stdout=pipe)) == (141, "")


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="there is no /dev/full")
def test_a_verdict_that_cannot_be_written_is_an_error(owner):
    with Path("/dev/full").open("w") as full:
        status, errors = ending(start("verify", *owner, stdout=full))
    assert (status, errors.count("\n")) == (2, 1) and "No space" in errors


@pytest.mark.parametrize(("number", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, 143)])
def test_a_signal_does_not_wait_for_compiled_code(owner, number, status):
    endless = "import hashlib; print(flush=True); hashlib.pbkdf2_hmac('sha512', b'', b'', 2**31 - 1)"
    terminal = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)\n"
    process = start("verify", *owner, before=terminal + instead_of_verifying(endless))
    process.stdout.readline()
    process.send_signal(number)
    assert ending(process) == (status, "")


def test_sigterm_during_a_write_leaves_nothing(owner, tmp_path):
    terminate = "import os; os.fsync = lambda _: os.kill(os.getpid(), 15)"
    assert ending(start("features", owner[1], "--out", tmp_path / "new/f.npy", before=terminate)) == (143, "")
    assert not list(tmp_path.iterdir())


def test_a_full_disk_leaves_the_earlier_file(owner, tmp_path):
    ending(start("features", owner[1], "--out", out := tmp_path / "f.npy"))
    earlier = out.read_bytes()
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (9000, 9000))"
    status, errors = ending(start("features", owner[1], "--out", out, before=limit))
    assert (status, errors.count("\n"), out.read_bytes(), list(tmp_path.iterdir())) == (2, 1, earlier, [out])
    assert "cannot write" in errors


@pytest.mark.skipif(sys.platform != "linux", reason="XDG_CACHE_HOME moves the cache only on Linux")
def test_a_cold_shared_damaged_or_missing_kernel_cache_gives_the_same_bits(tmp_path):
    program = "from fixedvq.estimators import PCA; print(PCA(1).fit_transform([[0, 1], [2, 5], [3, 4]]).tolist())"
    expected = f"{fixedvq.PCA(1).fit_transform(np.array([[0, 1], [2, 5], [3, 4]])).tolist()}\n"

    def printed(cache, at_once=1):
        options = {"env": os.environ | {"XDG_CACHE_HOME": str(cache)}, "stdout": subprocess.PIPE, "text": True}
        processes = [subprocess.Popen([sys.executable, "-c", program], **options) for _ in range(at_once)]
        return {each.communicate()[0] for each in processes}

    assert printed(tmp_path, at_once=2) == {expected}
    [build] = tmp_path.rglob("project_rows-*.bin")
    build.write_bytes(damaged := build.read_bytes()[:300] + bytes(600) + build.read_bytes()[900:])
    assert printed(tmp_path) == {expected}
    assert build.read_bytes() != damaged
    assert printed(build) == {expected}  # a file, where not even root can make a folder


def test_threads_fit_under_a_cap_on_address_space(monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    for cap, threads in ((2 << 30, 3), (1 << 28, 1), (resource.RLIM_INFINITY, 64)):
        monkeypatch.setattr(resource, "getrlimit", lambda _, cap=cap: (cap, cap))
        assert cores() == threads

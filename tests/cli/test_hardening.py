"""Commands in a process that may not make memory executable, as systemd's MemoryDenyWriteExecute leaves it."""

import subprocess
import sys

import pytest
import soundfile

from fixedvq.audio.synthetic import voice

NOT_SUPPORTED = 77
HARDENED = f"""
import ctypes, os, sys
PR_SET_MDWE, REFUSE_EXEC_GAIN = 65, 1
if sys.platform != "linux" or ctypes.CDLL(None).prctl(PR_SET_MDWE, *map(ctypes.c_ulong, (REFUSE_EXEC_GAIN, 0, 0, 0))):
    sys.exit({NOT_SUPPORTED})
os.execv(sys.executable, [sys.executable, "-m", "fixedvq", *sys.argv[1:]])
"""


def test_a_process_without_executable_memory_gets_one_line(tmp_path):
    soundfile.write(audio := tmp_path / "a.wav", voice(0, 0, 1, 16000), 16000)
    command = [sys.executable, "-c", HARDENED, "enroll", audio, "--out", tmp_path / "a.fvq"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode == NOT_SUPPORTED:
        pytest.skip("PR_SET_MDWE needs Linux 6.3")
    assert done.returncode == 2
    assert done.stderr.count("\n") == 1 and done.stderr.startswith("error: this process may not make memory exec")

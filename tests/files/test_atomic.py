import errno
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from fixedvq.errors import InputError
from fixedvq.files.atomic import replace_file
from fixedvq.files.kinds import Kind
from fixedvq.files.outputs import check_file, check_folder, write_file, write_folder

OLD = {"a.txt": "old", "c/b.h": "old"}
NEW = {"a.txt": "new", "c/b.h": "new"}


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and not path.match(".fixedvq-*.json"))
    return {path.relative_to(folder).as_posix(): path.read_text() for path in files}


def on_second_call(monkeypatch, name, action):
    real, calls = getattr(os, name), []

    def wrapped(*arguments):
        calls.append(arguments)
        if len(calls) == 2:
            action()
        return real(*arguments)

    monkeypatch.setattr(os, name, wrapped)


def fill_disk():
    raise OSError(errno.ENOSPC, "No space left on device")


def press_ctrl_c():
    signal.raise_signal(signal.SIGINT)


def test_a_file_is_written_exactly_as_named(tmp_path):
    replace_file(tmp_path / "new" / "model", "Zoë\n")
    assert (tmp_path / "new" / "model").read_bytes() == b"Zo\xc3\xab\n"
    assert len(contents(tmp_path)) == 1


def test_private_files_and_earlier_modes(tmp_path):
    path = tmp_path / "model"
    replace_file(path, b"1")
    path.chmod(0o640)
    replace_file(path, b"2")
    assert path.stat().st_mode & 0o777 == 0o640
    replace_file(path, b"3", private=True)
    write_folder(tmp_path / "out", "test", NEW, private=True)
    assert {file.stat().st_mode & 0o777 for file in (path, tmp_path / "out/c/b.h")} == {0o600}


@pytest.mark.parametrize("earlier", [OLD, {}])
@pytest.mark.parametrize(("fault", "error"), [(fill_disk, InputError), (press_ctrl_c, KeyboardInterrupt)])
def test_a_fault_while_writing_changes_nothing(tmp_path, monkeypatch, earlier, fault, error):
    if earlier:
        write_folder(tmp_path / "out", "test", earlier)
    before = sorted(tmp_path.rglob("*"))
    on_second_call(monkeypatch, "fsync", fault)
    with pytest.raises(error):
        write_folder(tmp_path / "out", "test", NEW)
    assert sorted(tmp_path.rglob("*")) == before
    assert contents(tmp_path / "out") == earlier


def test_ctrl_c_between_renames_waits_for_the_last(tmp_path, monkeypatch):
    write_folder(tmp_path, "test", OLD)
    on_second_call(monkeypatch, "replace", press_ctrl_c)
    with pytest.raises(KeyboardInterrupt):
        write_folder(tmp_path, "test", NEW)
    assert contents(tmp_path) == NEW


def killed(call, during, times):
    script = (
        "import os; from fixedvq.files.outputs import *; from itertools import count;"
        f"real, calls = os.{during}, count(1);"
        f"os.{during} = lambda *a: os.kill(os.getpid(), 9) if next(calls) == {times} else real(*a); {call}"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == -9


@pytest.mark.parametrize(("during", "times"), [("fsync", 2), ("replace", 1), ("replace", 3), ("replace", 4)])
def test_a_kill_leaves_whole_files_and_the_next_run_clears_up(tmp_path, during, times):
    write_folder(tmp_path, "test", OLD)
    killed(f"write_folder({str(tmp_path)!r}, 'test', {NEW | {'d/e/voice': 'new'}})", during, times)
    assert any(tmp_path.rglob("*.part"))
    assert {contents(tmp_path)[name] for name in OLD} <= ({"old"} if during == "fsync" else {"old", "new"})
    write_folder(tmp_path, "test", {"a.txt": "third"})
    assert contents(tmp_path) == {"a.txt": "third"}


def test_the_next_file_clears_up_after_a_kill_but_not_after_a_run_that_is_still_going(tmp_path):
    killed(f"write_file({str(tmp_path / 'model')!r}, Kind.SPEAKER, 'voice')", "fsync", 1)
    (tmp_path / ".fixedvq-0123456789abcdef.part").write_text("as release 0.2.0 left it")
    (tmp_path / ".fixedvq-mine.part").write_text("mine")

    def slowly():
        yield "first half, "
        replace_file(tmp_path / "model", "meanwhile")
        yield "second half"

    replace_file(tmp_path / "slow", slowly)
    assert contents(tmp_path) == {"model": "meanwhile", "slow": "first half, second half", ".fixedvq-mine.part": "mine"}


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
@pytest.mark.parametrize(("during", "expected"), [("fsync", OLD), ("replace", NEW)])
def test_termination_ends_a_program_only_after_tidying(tmp_path, number, during, expected):
    write_folder(tmp_path, "test", OLD)
    script = (
        f"import os, signal, sys; from fixedvq.files.outputs import write_folder; real = os.{during};"
        f"signal.signal({number}, signal.SIG_DFL); os.{during} = lambda *a: (os.kill(os.getpid(), {number}), real(*a));"
        f"write_folder(sys.argv[1], 'test', {NEW})"
    )
    assert subprocess.run([sys.executable, "-c", script, tmp_path]).returncode == -number
    assert contents(tmp_path) == expected


@pytest.mark.parametrize("link", [Path.symlink_to, Path.hardlink_to])
def test_inputs_are_never_overwritten(tmp_path, link):
    source = tmp_path / "source"
    source.write_text("mine")
    link(tmp_path / "a.txt", source)
    with pytest.raises(InputError, match="an input"):
        write_file(tmp_path / "a.txt", Kind.FEATURES, "new", inputs=[source])
    with pytest.raises(InputError, match="an input"):
        write_folder(tmp_path, "test", {"first": "new"} | NEW, inputs=[source])
    assert contents(tmp_path) == {"source": "mine", "a.txt": "mine"}


def test_links_are_followed_and_kept(tmp_path):
    (tmp_path / "link").symlink_to("real")
    write_file(tmp_path / "link", Kind.FEATURES, "new")
    assert (tmp_path / "link").is_symlink()
    assert (tmp_path / "real").read_text() == "new"


def test_a_pipe_is_written_to(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)) as reader:
        write_file(pipe, Kind.FEATURES, "new")
        assert reader.read() == "new"
    assert pipe.is_fifo()


def test_redirected_standard_output_is_added_to(tmp_path):
    (log := tmp_path / "log").write_text("old ")
    with log.open("a") as stdout:
        script = "from fixedvq.files.outputs import Kind, write_file; write_file('/dev/stdout', Kind.FEATURES, 'new')"
        subprocess.run([sys.executable, "-c", script], stdout=stdout, check=True)
    assert log.read_text() == "old new"


def test_writers_at_once_leave_one_whole_set(tmp_path):
    def write(writer):
        write_folder(tmp_path / "out", "test", {f"file{index}": str(writer) for index in range(20)})

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(write, range(8)))
    assert len(contents(tmp_path)) == 20
    assert len(set(contents(tmp_path).values())) == 1


def test_unwritable_places_are_refused_early(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    check_folder(tmp_path / "a" / "b", "test")
    assert not (tmp_path / "a").exists()
    for path, folder in [(tmp_path, False), (tmp_path / "file", True), (tmp_path / "file" / "below", False)]:
        with pytest.raises(InputError, match="folder"):
            check_folder(path, "test") if folder else check_file(path, Kind.SPEAKER)
    with pytest.raises(InputError, match="outside"):
        write_folder(tmp_path / "out", "test", {"../escaped": ""})
    monkeypatch.setattr(os, "access", lambda *_: False)  # permissions do not bind root
    with pytest.raises(InputError, match="read-only"):
        check_folder(tmp_path / "out", "test")

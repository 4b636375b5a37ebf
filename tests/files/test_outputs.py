"""The rule for outputs: what may be replaced, and what a rerun removes."""

import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
import typer

import fixedvq
from fixedvq import InputError, InputWarning
from fixedvq.audio.synthetic import voice, write_corpus
from fixedvq.cli import app
from fixedvq.files.kinds import STAMP
from fixedvq.files.outputs import check_folder, write_folder

PROGRAM = typer.main.get_command(app)
WRITERS = [name for name, each in PROGRAM.commands.items() if any("--out" in option.opts for option in each.params)]
OWN_KIND = {"enroll": "zoe.fvq", "convert": "zoe.fvq", "train": "background.fvq", "features": "cepstra.npy"}
# The first lines of files that release 0.1.0 wrote. Its export ran twice, with the prefixes `door` and `safe`.
RELEASED = json.loads((Path(__file__).parents[1] / "data" / "outputs-0.1.0.json").read_text())
PCM = voice(1, 0, 20, 16000)

quiet = pytest.mark.filterwarnings("ignore::fixedvq.InputWarning")


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def visible(folder):
    return {name for name in contents(folder) if not name.startswith(".fixedvq-")}


def filled(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """One of each thing that a user has."""
    home = tmp_path_factory.mktemp("home")
    manifest = write_corpus(home / "voices", 16000, speakers=3, background_speakers=2, tests=2, enroll_seconds=20)
    shutil.copy(manifest, home / "mine.csv")
    shutil.copy(home / "voices/synthetic01/take0.wav", home / "take.wav")
    speaker = fixedvq.enroll(PCM, home / "zoe.fvq", "lean")
    fixedvq.save(speaker.background, home / "background.fvq")
    fixedvq.convert(speaker, home / "zoe.bin", device=True)
    fixedvq.features(PCM, home / "cepstra.npy")
    np.save(home / "samples.npy", PCM / np.float32(32768))
    fixedvq.export(speaker, home / "export")
    fixedvq.evaluate(manifest, home / "evaluate", with_float=False)
    return home


def invoke(name, home, out):
    """Run a command with whatever its definition requires."""
    values = {"out": out, "corpus": home / "voices/manifest.csv", "audio": home / "voices/synthetic00/take0.wav"}
    values |= {"model": home / "zoe.fvq", "vary": "features.bits=4", "max_eer_loss": 1}
    arguments = [name]
    for each in (each for each in PROGRAM.commands[name].params if each.required):
        arguments += [*(flag for flag in each.opts[:1] if flag.startswith("-")), str(values[each.name])]
    with PROGRAM.make_context("fixedvq", arguments) as context:
        PROGRAM.invoke(context)


@quiet
@pytest.mark.parametrize("name", WRITERS)
def test_no_command_replaces_a_file_of_another_kind(name, home):
    before = contents(home)
    files = ["take.wav", "mine.csv", "zoe.fvq", "background.fvq", "zoe.bin", "cepstra.npy", "samples.npy"]
    for target in {*files, "evaluate/scores.csv", "export/design.toml"} - {OWN_KIND.get(name)}:
        with pytest.raises(InputError, match=rf"{target}: it (exists and is|is an input|is a file where a folder)"):
            invoke(name, home, home / target)
    assert contents(home) == before


@quiet
@pytest.mark.parametrize("name", WRITERS)
def test_no_command_harms_another_commands_folder(name, home, tmp_path):
    folder = shutil.copytree(home / ("export" if name in ("demo", "evaluate") else "evaluate"), tmp_path / "out")
    before = contents(folder)
    try:
        invoke(name, home, folder)
    except InputError as error:
        assert "is an output of" in str(error) or "is a folder" in str(error)
        assert contents(folder) == before
    assert contents(folder).items() >= before.items()


@quiet
def test_a_file_replaces_its_own_kind_or_an_empty_or_damaged_one(home, tmp_path):
    speaker = fixedvq.load(home / "zoe.fvq")
    writers = {
        "zoe.fvq": lambda path: fixedvq.save(speaker, path),
        "background.fvq": lambda path: fixedvq.save(speaker.background, path),
        "zoe.bin": lambda path: fixedvq.convert(speaker, path, device=True),
        "cepstra.npy": lambda path: fixedvq.features(PCM, path),
    }
    for name, write in writers.items():
        whole = (home / name).read_bytes()
        for earlier in (whole[:-1] + b"?", whole[:200], b""):
            (tmp_path / name).write_bytes(earlier)
            write(tmp_path / name)
            assert (tmp_path / name).read_bytes() == whole
        for other in writers.keys() - {name}:
            with pytest.raises(InputError, match="so it is not replaced"):
                writers[other](tmp_path / name)


@quiet
def test_no_voice_outlives_the_run_that_wrote_it(home, tmp_path):
    speaker = fixedvq.load(home / "zoe.fvq")
    fixedvq.export(speaker, tmp_path / "used", prefix="door")
    fixedvq.trace(PCM[:16000], tmp_path / "used", model=speaker)
    assert any("ratios" in name for name in visible(tmp_path / "used"))
    for folder in ("used", "fresh"):
        fixedvq.export([], tmp_path / folder, "lean")
        fixedvq.trace(PCM[:16000], tmp_path / folder, "lean")
    assert contents(tmp_path / "used") == contents(tmp_path / "fresh")


def test_a_rerun_removes_its_files_and_emptied_folders_and_nothing_else(tmp_path):
    write_folder(tmp_path, "one", {"kept": "1", "a/b/gone": "1", "c/gone": "1", "input": "1"})
    write_folder(tmp_path, "other", {"d/others": "2"})
    filled(tmp_path, {"c/mine": "3"})
    write_folder(tmp_path, "one", {"kept": "4"}, inputs=[tmp_path / "input"])
    assert visible(tmp_path) == {"kept", "input", "d/others", "c/mine"}
    assert not (tmp_path / "a").exists()
    write_folder(tmp_path, "one", {"kept": "5"})
    assert visible(tmp_path) == {"kept", "d/others", "c/mine"}


def test_edits_are_kept_unless_a_stamp_says_that_they_will_be_lost(tmp_path):
    files = {"main.c": f"// {STAMP}\n", "scores.csv": "1\n", "old.csv": "1\n", "checked out.csv": "1\n"}
    write_folder(tmp_path, "one", files)
    filled(
        tmp_path, {"main.c": f"// {STAMP}\nedit", "scores.csv": "edit", "old.csv": "edit", "checked out.csv": "1\r\n"}
    )
    with pytest.raises(InputError, match=r"scores\.csv: it was edited"):
        write_folder(tmp_path, "one", files)
    (tmp_path / "scores.csv").unlink()
    with pytest.warns(InputWarning, match=r"old\.csv: .* edited since, so it stays"):
        write_folder(tmp_path, "one", {"main.c": "new"})
    assert (visible(tmp_path), (tmp_path / "main.c").read_text()) == ({"main.c", "old.csv"}, "new")


@pytest.mark.parametrize("ledger", ["<<<<<<< HEAD", "[]", "{}", "moved"])
def test_a_damaged_ledger_removes_nothing(tmp_path, ledger):
    write_folder(tmp_path, "one", {"outside": "1"})
    text = (tmp_path / ".fixedvq-one.json").read_text().replace("outside", "../outside")
    filled(tmp_path / "out", {".fixedvq-one.json": text if ledger == "moved" else ledger, "mine": "1"})
    write_folder(tmp_path / "out", "one", {"new": "1"})
    assert visible(tmp_path) >= {"outside", "out/mine", "out/new"}


@pytest.mark.parametrize("command", RELEASED)
def test_a_folder_from_the_first_release_is_replaced_whole(tmp_path, command):
    files = RELEASED[command]
    mine = {"main.c": "int main;", "hex/boot.hex": ":00000001FF", "features.csv": "1,2\n"}
    mine |= {f"copy of {name}": text for name, text in files.items() if "/" not in name}
    mine |= {name.replace("door", "my"): text for name, text in files.items() if "door" in name}
    filled(tmp_path, files | mine)
    outputs = [name for name in files if not name.startswith("resume/")]
    for other in RELEASED.keys() - {command}:
        with pytest.raises(InputError, match=f"an output of `{command}`"):
            check_folder(tmp_path, other, outputs)
    check_folder(tmp_path, command, outputs)
    write_folder(tmp_path, command, {"new": "1"})
    assert visible(tmp_path) == {"new", *mine, *files} - set(outputs)


def test_a_manifest_saved_after_the_first_releases_run_is_the_users(tmp_path):
    manifest = filled(tmp_path, RELEASED["evaluate"]) / "manifest.csv"
    os.utime(manifest, (manifest.stat().st_mtime + 60,) * 2)
    write_folder(tmp_path, "evaluate", {"new": "1"})
    assert visible(tmp_path) == {"new", "manifest.csv"}


@quiet
@pytest.mark.parametrize("command", ["export", "evaluate"])
def test_a_folder_copied_without_its_ledger_is_still_its_commands(command, home, tmp_path):
    folder = shutil.copytree(home / command, tmp_path / "out", ignore=shutil.ignore_patterns(".fixedvq-*"))
    with pytest.raises(InputError, match=f"an output of `{command}`"):
        invoke("optimize", home, folder)
    check_folder(
        folder, command, [name for name in visible(folder) if not name.endswith(".raw")]
    )  # no room for a stamp

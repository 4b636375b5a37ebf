"""The rule for outputs: what may be replaced, and what a rerun removes."""

import ast
import re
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
# For each command that writes a folder: the name of its ledger, and one of its files.
FOLDERS = {
    "demo": ("evaluate", "report.html"),
    "evaluate": ("evaluate", "report.html"),
    "export": ("export", "fvq.h"),
    "optimize": ("optimize", "design.toml"),
    "reproduce": ("reproduce", "report.html"),
    "sweep": ("sweep", "report.html"),
    "synthesize": ("synthesize", "design.toml"),
    "trace": ("trace", "samples.hex"),
}
PYTHON_ONLY = ("loss", "models")  # tests/estimators covers what these replace
# These write caches, or temporary folders of their own.
MAY_WRITE_DIRECTLY = {"machine_code.py", "checkpoints.py", "synthesis.py", "simulation.py", "toolchain.py"}
DIRECT_WRITE = re.compile(
    r"(replace_files?|shutil\.(copy|move|rm)\w*|np\.save|[^(]*\.(write_text|write_bytes|tofile|unlink|rename))\("
    r"|[\w.]*open\(.*'[wax]b?'"
)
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
    values |= {"audio": home / "voices/synthetic00/take1.wav"} if name == "trace" else {}  # a short one is quicker
    values |= {"model": home / "zoe.fvq", "vary": "features.bits=4", "max_eer_loss": 1}
    arguments = [name]
    for each in (each for each in PROGRAM.commands[name].params if each.required or each.name == "out"):
        arguments += [*(flag for flag in each.opts[:1] if flag.startswith("-")), str(values[each.name])]
    with PROGRAM.make_context("fixedvq", arguments) as context:
        PROGRAM.invoke(context)


def test_every_command_that_writes_is_covered_here():
    assert set(WRITERS) == {*OWN_KIND, *FOLDERS}
    top = Path(fixedvq.__file__).parents[1]
    for path in (*top.glob("fixedvq/**/*.py"), *top.glob("firmware_model/*.py")):
        calls = [ast.unparse(node) for node in ast.walk(ast.parse(path.read_text())) if isinstance(node, ast.Call)]
        if path.parent.name == "workflows" and any(re.match(r"write_f|storage\.save", call) for call in calls):
            assert path.stem in (*WRITERS, *PYTHON_ONLY)
        if path.parent.name != "files" and path.name not in MAY_WRITE_DIRECTLY:
            assert not [call for call in calls if DIRECT_WRITE.match(call)], path


@quiet
@pytest.mark.parametrize("edited", [True, False], ids=["edited", "written"])
@pytest.mark.parametrize("name", FOLDERS)
def test_no_command_loses_a_file_that_a_user_wrote_or_edited(name, edited, home, tmp_path):
    command, file = FOLDERS[name]
    write_folder(tmp_path, command, {file if edited else "earlier": STAMP})
    before = contents(filled(tmp_path, {file: f"{STAMP}, and then by me"}))
    with pytest.raises(InputError, match=f"{file}: {'it was edited' if edited else 'fixedvq did not write'}"):
        invoke(name, home, tmp_path)
    assert contents(tmp_path) == before


@quiet
@pytest.mark.parametrize("name", ["enroll", "convert"])
def test_no_command_loses_another_speakers_model(name, home, tmp_path):
    fixedvq.enroll(PCM, out := tmp_path / "zoe.fvq", "lean", name="another")
    with pytest.raises(InputError, match="the model of 'another'"):
        invoke(name, home, out)
    assert fixedvq.load(out).name == "another"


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


def test_an_edited_picture_is_refused_before_its_name_is_known(tmp_path):
    write_folder(tmp_path, "one", {"figures/det.svg": "1"})
    check_folder(filled(tmp_path, {"figures/mine.svg": "2"}), "one", ["figures/"])
    with pytest.raises(InputError, match=r"det\.svg: it was edited"):
        check_folder(filled(tmp_path, {"figures/det.svg": "2"}), "one", ["figures/"])


def test_edits_are_never_lost(tmp_path):
    files = {"main.c": f"// {STAMP}\n", "old.csv": "1\n", "checked out.csv": "1\n"}
    write_folder(tmp_path, "one", files)
    before = contents(filled(tmp_path, {"main.c": f"// {STAMP}\nedit", "old.csv": "edit", "checked out.csv": "1\r\n"}))
    with pytest.raises(InputError, match=r"main\.c: it was edited"):
        write_folder(tmp_path, "one", files | {"main.c": "new"})
    assert contents(tmp_path) == before
    with pytest.warns(InputWarning) as caught:
        write_folder(tmp_path, "one", {"main.c": files["main.c"]})
    assert re.search(
        r"main\.c: your edits are kept.*old\.csv: .* so it stays", " ".join(str(each.message) for each in caught)
    )
    assert visible(tmp_path) == {"main.c", "old.csv"}
    assert (tmp_path / "main.c").read_text().endswith("edit")
    (tmp_path / "main.c").unlink()
    write_folder(tmp_path, "one", {"main.c": "new"})
    assert (tmp_path / "main.c").read_text() == "new"


@pytest.mark.parametrize("ledger", ["<<<<<<< HEAD", "[]", "{}", "moved"])
def test_a_damaged_ledger_removes_nothing(tmp_path, ledger):
    write_folder(tmp_path, "one", {"outside": "1"})
    text = (tmp_path / ".fixedvq-one.json").read_text().replace("outside", "../outside")
    filled(tmp_path / "out", {".fixedvq-one.json": text if ledger == "moved" else ledger, "mine": "1"})
    write_folder(tmp_path / "out", "one", {"new": "1"})
    assert visible(tmp_path) >= {"outside", "out/mine", "out/new"}


@quiet
def test_an_export_keeps_a_ported_board_for_any_design_and_speaker(home, tmp_path):
    folder = shutil.copytree(home / "export", tmp_path / "out")
    ported = {
        name: (folder / name).read_text() + "/* mine */" for name in ("extras/board/main.c", "extras/board/fvq_board.h")
    }
    filled(folder, ported)
    for design in ("lean", "paper"):
        with pytest.warns(InputWarning, match="your edits are kept"):
            fixedvq.export([], folder, design)
        assert {name: (folder / name).read_text() for name in ported} == ported


@quiet
def test_an_export_refuses_a_users_copy_of_one_of_its_files(home, tmp_path):
    folder = shutil.copytree(home / "export", tmp_path / "out")
    before = contents(filled(folder, {"door_models.h": (folder / "fvq_models.h").read_text() + "/* mine */"}))
    with pytest.raises(InputError, match=r"door_models\.h: fixedvq did not write"):
        fixedvq.export([], folder, "lean", prefix="door")
    assert contents(folder) == before


@quiet
def test_a_speakers_file_is_replaced_only_by_a_model_of_the_same_name(home, tmp_path):
    zoe, bob = fixedvq.load(home / "zoe.fvq"), fixedvq.enroll(voice(2, 0, 20, 16000), None, "lean", name="Bob")
    fixedvq.convert(zoe, tmp_path / "zoe.bin", device=True)
    writers = [
        ("bob.fvq", lambda out, **more: fixedvq.enroll(PCM, out, update=home / "zoe.fvq", **more)),
        ("bob.fvq", lambda out, **more: fixedvq.enroll(PCM, out, "lean", **more)),
        ("bob.fvq", lambda out, **more: fixedvq.convert(tmp_path / "zoe.bin", out, **more)),
        ("bob.fvq", lambda out, **more: fixedvq.save(zoe, out, **more)),
        ("bob.bin", lambda out, **more: fixedvq.convert(zoe, out, device=True, **more)),
    ]
    for name, write in writers:
        (out := tmp_path / name).unlink(missing_ok=True)
        fixedvq.convert(bob, out, device=name.endswith(".bin"))
        before = out.read_bytes()
        with pytest.raises(InputError, match=r"the model of '[Bb]ob', not of .* --overwrite"):
            write(out)
        assert out.read_bytes() == before
        write(out, overwrite=True)
        assert out.read_bytes() != before
    for spelling in ("Zo\u00eb", "Zoe\u0308"):
        assert fixedvq.enroll(PCM, tmp_path / "any.fvq", "lean", name=spelling)
    fixedvq.enroll(PCM, tmp_path / "any.fvq", update=tmp_path / "any.fvq")


def test_features_replace_an_array_of_the_users_only_when_told_to(tmp_path):
    ours = fixedvq.features(PCM, out := tmp_path / "cepstra.npy").values
    np.save(out, edited := np.load(out) + 1)
    with pytest.raises(InputError, match=r"did not save.*--overwrite"):
        fixedvq.features(PCM, out)
    assert np.array_equal(np.load(out), edited)
    fixedvq.features(PCM, out, overwrite=True)
    assert np.array_equal(np.load(out, mmap_mode="r"), ours)

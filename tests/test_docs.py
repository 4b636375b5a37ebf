"""The manual's examples run, and its tables and links are true."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import soundfile
import typer

from fixedvq import load_design
from fixedvq.audio.synthetic import voice, write_corpus
from fixedvq.cli import app
from fixedvq.design import NAMED_DESIGNS, parse_value

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    talk = voice(6, 0, 34, rate := 16000)
    soundfile.write(tmp_path / "zoe.wav", talk[: 24 * rate], rate)
    soundfile.write(tmp_path / "door.wav", talk[30 * rate : 34 * rate], rate)
    write_corpus(tmp_path, rate).rename(tmp_path / "corpus.csv")
    monkeypatch.chdir(tmp_path)
    return tmp_path


def test_the_python_examples_run(folder, capsys):
    exec("\n".join(blocks("docs/python.md", "python")), {})
    assert "ACCEPT" in capsys.readouterr().out


@pytest.mark.skipif(not (shutil.which("cc") and shutil.which("make")), reason="it needs a C compiler and make")
@pytest.mark.parametrize("page", ["README.md", "docs/firmware.md"])
def test_recordings_become_a_verified_build(page, folder):
    (script,) = (each for each in blocks(page, "sh") if "make -C" in each)
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    printed = subprocess.check_output(["sh", "-ec", script], env=os.environ | {"PATH": path}, text=True)
    assert "ok: 0 of" in printed
    assert "Every stage is bit-exact" in printed
    shown, printed = (re.sub(r"[\d.,]*\d", "N", each).splitlines() for each in ("".join(blocks(page, "text")), printed))
    assert set(shown) <= set(printed)


@pytest.mark.parametrize("name", NAMED_DESIGNS)
def test_the_design_page_lists_every_field_with_its_value(name):
    listed, section = {}, ""
    for line in (ROOT / "docs/design.md").read_text().splitlines():
        section = heading[1] if (heading := re.fullmatch(r"## `(\w+)`", line)) else section
        if section and (row := re.match(r"\| `(\w+)` \| (\S+) \|([^|]*)", line)):
            value = dict(re.findall(r"`(\w+)` ([^, ]+)", row[3])).get(name, row[2])
            listed[f"{section}.{row[1]}"] = None if value == "unset" else parse_value(value)
    assert listed.keys() == load_design().settings().keys()
    assert load_design("paper", listed) == load_design(name)


def test_the_commands_page_lists_every_command():
    first_cells = "".join(re.findall(r"^\| (`[^|]*)", (ROOT / "docs/commands.md").read_text(), re.MULTILINE))
    assert [name for name in typer.main.get_command(app).commands if f"`{name}`" not in first_cells] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_paths_lead_somewhere(page):
    paths = re.findall(r"\b(?:benchmarks|firmware_model|fixedvq|reports|tests)/[\w/]+\.py\b", page.read_text())
    assert [path for path in paths if not (ROOT / path).exists()] == []
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]

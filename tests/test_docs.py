"""The manual's examples run, its links lead somewhere, and the README's figures are the reports'."""

import difflib
import html
import os
import re
import shutil
import subprocess
import sys
from itertools import chain, product
from pathlib import Path

import pytest
import soundfile
import typer

from fixedvq import load_design
from fixedvq.audio.synthetic import voice, write_corpus
from fixedvq.cli import app
from fixedvq.design import NAMED_DESIGNS

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
README = PAGES[0].read_text("utf-8")
COMPARED = "paper", "lean", "accurate"
NEEDS_MAKE = pytest.mark.skipif(not (shutil.which("cc") and shutil.which("make")), reason="it needs cc and make")


def manual(name):
    return (ROOT / f"docs/{name}.md").read_text("utf-8")


def section(heading):
    return README.split(f"\n## {heading}")[1].split("\n## ")[0]


def blocks(text, language):
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


def run_script(script):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    return subprocess.check_output(["sh", "-ec", script], env=os.environ | {"PATH": path}, encoding="utf-8")


def plain(text):
    """Without HTML's markup, and with single spaces."""
    return " ".join(html.unescape(re.sub(r"</?[a-z][^>]*>", "", text)).split())


def masked(text):
    return re.sub(r"[\d,]+", "N", text)


def number(cell):
    return float(cell.split()[0].replace(",", ""))


def by_design(cell):
    return f"| {' | '.join(map(cell, COMPARED))} |"


def report(name):
    return (ROOT / f"reports/{name}.html").read_text("utf-8")


def tables(name, *columns):
    """Each table of a report that has these columns, as a dictionary for each row."""
    for table in re.findall(r"<table.*?</table>", report(name), re.DOTALL):
        header, *body = ([*map(plain, re.findall(r"<t[dh]\b.*?</t[dh]>", row))] for row in table.split("</tr>")[:-1])
        if set(columns) <= set(header):
            yield [dict(zip(header, row, strict=True)) for row in body]


def rows(name, *columns):
    return chain.from_iterable(tables(name, *columns))


@pytest.fixture
def folder(tmp_path, monkeypatch):
    talk = voice(6, 0, 34, rate := 16000)
    soundfile.write(tmp_path / "zoe.wav", talk[: 24 * rate], rate)
    soundfile.write(tmp_path / "door.wav", talk[30 * rate : 34 * rate], rate)
    write_corpus(tmp_path, rate).rename(tmp_path / "corpus.csv")
    monkeypatch.chdir(tmp_path)
    return tmp_path


def test_the_python_examples_run(folder, capsys):
    exec("\n".join(blocks(manual("python"), "python")), {})
    assert "ACCEPT" in capsys.readouterr().out


@NEEDS_MAKE
def test_recordings_become_a_verified_build(folder):
    (script,) = (each for each in blocks(manual("firmware"), "sh") if "make -C" in each)
    printed = run_script(script)
    assert "ok: 0 of" in printed
    assert "Every stage is bit-exact" in printed


@pytest.mark.parametrize("job", ["Count and price", pytest.param("Get the C tables", marks=NEEDS_MAKE)])
def test_the_readme_shows_what_its_commands_print(job, folder):
    (script,), (shown,) = blocks(section(job), "sh"), blocks(section(job), "text")
    printed = [plain(line) for line in run_script(script).splitlines()]
    for line in filter(None, map(plain, shown.splitlines())):
        (nearest,) = difflib.get_close_matches(line, printed, 1, 0)
        if line.startswith("To verify"):  # sizes move with the compiler's version, so the report checks them
            line, nearest = masked(line), masked(nearest)
        assert line == nearest, f"README.md shows: {line}\nThe command prints: {nearest}"


def test_the_readme_runs_on_a_folder_like_dev_clean(folder):
    for reader, chapter in product(range(9), range(2)):
        place = folder / f"LibriSpeech/dev-clean/{80 + reader}/{1200 + chapter}"
        place.mkdir(parents=True)
        stem = f"{place.parent.name}-{place.name}"
        (place / f"{stem}.trans.txt").write_text(f"{stem}-0000 WORDS\n")
        for number, samples in enumerate(voice(reader, chapter, 8, 16000).reshape(2, -1)):
            soundfile.write(place / f"{stem}-{number:04}.flac", samples, 16000)
    download, script = blocks(section("Trade accuracy"), "sh")[0].split("\n", 1)
    assert download.startswith("curl")
    assert "9 points: 0 invalid" in run_script(script)
    assert "features.bits" in (folder / "out/4-bits/report.html").read_text("utf-8")
    assert (folder / "out/trainers/figures/eer-against-training-cycles.svg").exists()


def test_the_readme_exports_a_model_and_verifies_a_speaker(folder):
    exec(blocks(section("Bring your own model"), "python")[0], {})
    assert "accept" in run_script(blocks(section("Verify a speaker"), "sh")[0])
    assert all((folder / "out" / each / "INTEGRATION.md").exists() for each in ("wine", "lock"))


def figures_of_the_reports():
    """What README.md must say."""
    yield re.search(r"The cheapest point within.*?(?=</p>)", report("trainers"))[0]

    eers = {(row["design"], row["corpus"]): row["EER"] for row in rows("designs", "corpus", "EER")}
    yield by_design(lambda name: f"{eers[name, 'same-chapter']} / {eers[name, 'cross-chapter']}")

    builds = {(row["design"], row["core"]): row for row in rows("device-cost", "cycles a second", "RAM to enrol")}
    small = {name: builds[name, "cortex-m0plus"] for name in COMPARED}
    yield f"To verify: {small['lean']['flash']} bytes of flash, {small['lean']['RAM']} of RAM"
    cycles = {key: f"{number(row['cycles a second']) / 1e6:.2f}" for key, row in builds.items()}
    yield by_design(lambda name: f"{cycles[name, 'cortex-m0plus']} / {cycles[name, 'cortex-m4']}")
    for sizes in ("flash", "RAM"), ("flash to enrol too", "RAM to enrol"):
        yield by_design(
            lambda name, sizes=sizes: " / ".join(f"{number(small[name][each]) / 1e3:.1f}" for each in sizes)
        )

    losses = [re.findall(r"[+-][\d.]+", row["fixed minus float"]) for row in rows("fixed-minus-float", "trainer")]
    means, _, highs = ([float(each) for each in column] for column in zip(*losses, strict=True))
    yield f"is {min(means):+.2f} to {max(means):+.2f} points, and the 95% intervals reach {max(highs):+.2f}."

    ends = next(tables("device-cost", "our fewest cycles"))
    peers = {row["core"]: number(row["the best peer's"]) for row in ends}
    shares = [number(row["our fewest cycles"]) / peers[row["core"]] for row in ends]
    yield f"front end takes {min(shares):.0%} to {max(shares):.0%} of the cycles"
    wide = next(row for row in rows("device-cost", "code") if (row["core"], row["code"]) == ("cortex-m4", "fixedvq"))
    yield f"without it, it takes {number(wide['cycles']) / peers['cortex-m4']:.0%}."


def test_the_readmes_figures_are_the_reports():
    missing = [each for each in map(plain, figures_of_the_reports()) if each not in plain(README)]
    assert not missing, "By the reports, README.md should say:\n" + "\n".join(missing)


def test_the_readmes_error_rates_are_the_reports():
    """A row's label ends with that of the report's row."""
    shown = re.search(r"^\| Condition .*\n.*\n((?:\|.*\n)+)", README, re.MULTILINE)[1]
    reported = [(next(iter(row.values())), by_design(row.get)) for row in rows("decisions", "condition", *COMPARED)]
    for line in shown.splitlines():
        label = line.split("|")[1].strip().lower()
        figures = [cells for name, cells in reported if label.endswith(name.lower())]
        assert any(map(line.endswith, figures)), f"README.md has: {line}\nreports/decisions.html has: {figures}"


@pytest.mark.parametrize("name", NAMED_DESIGNS)
def test_inspect_explains_every_field_in_a_file_that_loads(name, run, tmp_path):
    printed = run("inspect", name, "--fields").stdout
    (tmp_path / "copy.toml").write_text(printed, "utf-8")
    assert load_design(tmp_path / "copy.toml") == load_design(name)
    explained = dict(re.findall(r"^(?:# )?(\w+\.\w+) .*# (.+: .+)", printed, re.MULTILINE))
    assert explained.keys() == load_design().settings().keys()
    assert explained["features.bits"].startswith("2 to 8: word length")
    assert explained["features.rounding"].startswith("floor, nearest: ")
    assert explained["background.trainer"].startswith("kmeans, lbg, em, onepass: ")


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

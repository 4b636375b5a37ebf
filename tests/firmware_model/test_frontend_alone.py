"""`export` and `measure` with only="frontend"."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path
from runpy import run_path

import numpy as np
import pytest
import soundfile
from designs import OTHER_CHOICES, OUTPUT_CHOICES, other_front_end, straining_audio
from exported import SANITISED, make, passes_check
from tools import needs

import fixedvq
from firmware_model.cores import CORES
from fixedvq.audio.synthetic import voice

EXAMPLE = Path(__file__).parents[2] / "examples" / "keyword_features.py"
needs_gcc = needs("gcc", "make")
KALDI = fixedvq.design_like("kaldi")
TALK = voice(1, 0, 0.3, 16000)


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    fixedvq.export([], folder := tmp_path_factory.mktemp("kaldi") / "c", KALDI, only="frontend", audio=TALK)
    return folder


@needs_gcc
def test_the_c_gives_what_features_gives(exported):
    assert make(exported, "CFLAGS=-O0 -Werror").returncode == 0
    printed = subprocess.check_output([exported / "example"], input=TALK.tobytes()).decode()
    found = np.loadtxt(printed.splitlines(), delimiter=",")
    assert np.array_equal(found, fixedvq.features(TALK, design=KALDI).values)


def test_it_holds_nothing_of_a_verifier(exported):
    assert not [each for each in exported.iterdir() if re.search("model|verifier|background", each.name)]


@needs_gcc
@pytest.mark.parametrize(
    ("file", "old", "new", "stage"),
    [("fvq_frontend_kernels.h", "low + high", "low + high + 9", "cepstra["), ("fvq_tables.h", " 0,", " 1,", "hash")],
)
def test_check_fails_when_the_c_changes(file, old, new, stage, tmp_path):
    fixedvq.export([], tmp_path, KALDI, only="frontend", audio=TALK)
    (tmp_path / file).write_text((tmp_path / file).read_text().replace(old, new))
    done = make(tmp_path, "check", "CFLAGS=-O0")
    assert done.returncode
    assert stage in done.stdout


@needs_gcc
@pytest.mark.parametrize("seed", range(int(os.environ.get("FIXEDVQ_RANDOM_DESIGNS", 4))))
def test_nothing_overflows_or_differs_on_extreme_signals(seed, tmp_path):
    design = other_front_end(seed, OTHER_CHOICES | OUTPUT_CHOICES).with_settings({"features.pca": 0})
    audio = straining_audio(rate := design.frontend.sample_rate, seed)[2 * rate :]
    fixedvq.export([], tmp_path, design, only="frontend", audio=audio)
    assert passes_check(tmp_path, "CC=gcc", f"CFLAGS={SANITISED}")


@pytest.mark.parametrize("core", CORES, ids=lambda core: core.name)
def test_every_core_is_bit_exact(core):
    for design in (KALDI, fixedvq.design_like("librosa", sr=16000, n_fft=400, n_mels=40)):
        assert fixedvq.measure(core.name, design, only="frontend", audio=TALK[-1500:]).bit_exact


@pytest.mark.parametrize("start", ["paper", KALDI])
@pytest.mark.parametrize("hop_ms", [10, 10.06])
def test_the_packed_fft_makes_no_unaligned_access(start, hop_ms):
    design = fixedvq.load_design(start, {"frontend.fft": "packed", "frontend.hop_ms": hop_ms})
    measured = fixedvq.measure("cortex-m4", design, only="frontend", audio=TALK[-1500:])
    assert measured.bit_exact
    assert measured.costs["second"].split_transfers == 0


def test_the_commands_take_it(run, tmp_path):
    (design := tmp_path / "kaldi.toml").write_text(KALDI.to_toml())
    soundfile.write(audio := tmp_path / "talk.wav", TALK, 16000)
    options = ["--only", "frontend", "--design", design, "--audio", audio]
    assert json.loads(run("measure", *options, "--json").stdout)["bit_exact"]
    assert "meets the deadline" in run("measure", *options, "--mhz", 48).stdout
    assert run("export", *options, "--out", tmp_path / "c").returncode == 0
    assert run("features", audio, "--design", design, "--log-mel", "--out", tmp_path / "logs.npy").returncode == 0
    assert np.load(tmp_path / "logs.npy").shape == (28, 23)


def test_what_needs_more_than_a_front_end_is_refused_by_name(tmp_path):
    with pytest.raises(fixedvq.InputError, match=r"output\.c0.*--only frontend"):
        fixedvq.export([], tmp_path, KALDI)
    with pytest.raises(fixedvq.InputError, match=r"features\.pca"):
        fixedvq.export([], tmp_path, fixedvq.load_design("paper", {"features.pca": 4}), only="frontend")
    with pytest.raises(fixedvq.InputError, match="--only"):
        fixedvq.measure(only="scorer")


def test_the_manuals_python_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    soundfile.write("door.wav", TALK, 16000)
    exec(re.search("```python(.*?)```", (EXAMPLE.parents[1] / "docs/front-ends.md").read_text(), re.DOTALL)[1], {})
    assert fixedvq.load_design("kws.toml").frontend.points == 400


@needs_gcc
@pytest.mark.filterwarnings("ignore::DeprecationWarning:audioread")
def test_the_keyword_example_runs(tmp_path, monkeypatch, capsys):
    pytest.importorskip("librosa")
    soundfile.write(tmp_path / "yes.wav", TALK, 16000)
    monkeypatch.setattr(sys, "argv", ["", str(tmp_path / "yes.wav"), str(tmp_path / "c")])
    run_path(str(EXAMPLE))
    assert int(re.search(r"long: (\d+) dB", capsys.readouterr().out)[1]) > 40
    assert passes_check(tmp_path / "c", "CFLAGS=-O0")
    assert len(EXAMPLE.read_text().splitlines()) < 40

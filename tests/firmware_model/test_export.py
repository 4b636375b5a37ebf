"""The exported C on the host, built as users build it."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import soundfile
from _channels import non_speech
from designs import either_fft, straining_audio
from exported import SANITISED, lean_background, make, passes_check
from programs import static_ram_bytes
from tools import needs

import fixedvq
from firmware_model.cores import core_named
from firmware_model.ctext import Templates
from firmware_model.emulator import Machine
from firmware_model.library import Options, library_sources
from firmware_model.selftest import selftest_sources
from firmware_model.tables import constants_of, plans_of, table_headers, tables_of
from firmware_model.toolchain import Compiler, compiled
from fixedvq.audio.reading import read_audio
from fixedvq.audio.synthetic import voice
from fixedvq.background_training.synthetic import synthetic_background, synthetic_speaker
from fixedvq.design import NAMED_DESIGNS
from fixedvq.workflows.sources import open_background

pytestmark = [needs("gcc", "g++", "make"), pytest.mark.filterwarnings("ignore:this background was trained on synth")]

STRICT = "-O2 -Werror -pedantic -Wshadow"
CLANG = shutil.which("clang") or f"{sys.executable} -m ziglang cc"
RANDOM_DESIGNS = int(os.environ.get("FIXEDVQ_RANDOM_DESIGNS", "8"))


@pytest.fixture(scope="module")
def lean(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lean")
    fixedvq.export(synthetic_speaker(open_background("lean")), folder)
    return folder


def test_a_program_reads_back_the_tables_that_python_holds(tmp_path):
    scorer = open_background("paper").scorer
    constants, tables = constants_of(plans_of(scorer)), tables_of(plans_of(scorer))
    for name, text in table_headers(plans_of(scorer), Templates(scorer.design)).items():
        (tmp_path / name).write_text(text)
    shown = [f"SHOW(FVQ_{each.name.upper()});" for each in constants] + [f"ALL(fvq_{each.name});" for each in tables]
    (tmp_path / "main.c").write_text(
        '#include <stdio.h>\n#include "fvq_tables.h"\n#include "fvq_background.h"\n'
        '#define SHOW(x) printf("%ld\\n", (long)(x))\n'
        "#define ALL(t) for (size_t i = 0; i < sizeof t / sizeof t[0]; i++) SHOW(t[i])\n"
        "int main(void) {\n" + "\n".join(shown) + "\n}\n"
    )
    subprocess.run(["gcc", "-std=c99", "-Wall", "-Wextra", "-Werror", "main.c"], cwd=tmp_path, check=True)
    held = [each.value for each in constants] + [int(word) for each in tables for word in each.values.ravel()]
    assert list(map(int, subprocess.check_output([tmp_path / "a.out"]).split())) == held


def test_real_speech_is_bit_exact(speech, tmp_path):
    audio = read_audio(speech / "speakers/19/227.flac", 16000, end=24)
    fixedvq.export(fixedvq.enroll(audio, design="accurate"), tmp_path, audio=audio[:96000])
    assert passes_check(tmp_path)


@pytest.mark.parametrize("design", NAMED_DESIGNS)
def test_each_named_design_is_bit_exact_under_gcc_and_clang(design, tmp_path):
    fixedvq.export([], tmp_path, design)
    assert passes_check(tmp_path, "CC=gcc", f"CFLAGS={STRICT}")
    assert passes_check(tmp_path, f"CC={CLANG}", f"CFLAGS={STRICT}")


@pytest.mark.parametrize("seed", ["paper", "lean", "accurate", *range(RANDOM_DESIGNS)])
def test_nothing_overflows_or_differs_on_extreme_signals(seed, tmp_path):
    background = open_background(seed) if isinstance(seed, str) else synthetic_background(either_fft(seed))
    audio = straining_audio(background.design.frontend.sample_rate, 0 if isinstance(seed, str) else seed)
    fixedvq.export(background, tmp_path, audio=audio)
    assert passes_check(tmp_path, "CC=gcc", f"CFLAGS={SANITISED}")


@pytest.mark.parametrize("file", ["fvq_tables.h", "fvq_background.h", "fvq_models.h"])
def test_check_counts_each_table_that_has_one_entry_changed(file, lean, tmp_path):
    shutil.copytree(lean, tmp_path, dirs_exist_ok=True)
    text = (tmp_path / file).read_text()
    text, tables = re.subn(r"\d+(?=,\n};)", lambda last_entry: str(int(last_entry[0]) ^ 1), text)
    (tmp_path / file).write_text(text)
    assert tables
    assert f"FAILED: {tables} of " in make(tmp_path, "check", "CFLAGS=-O0").stdout


def test_check_fails_when_a_kernel_changes(lean, tmp_path):
    shutil.copytree(lean, tmp_path, dirs_exist_ok=True)
    frontend, model = tmp_path / "fvq_frontend_kernels.h", tmp_path / "fvq_model_kernels.h"
    frontend.write_text(frontend.read_text().replace("plus_re + sum_re", "plus_re + sum_re + 16", 1))
    # So small a change to the FFT may round away before it reaches a model.
    model.write_text(model.read_text().replace("sums[0] += 1;", "sums[0] += 2;", 1))
    printed = make(tmp_path, "check", "CFLAGS=-O0").stdout
    assert "power[" in printed
    assert "the self-test fails at logs" in printed
    assert "the self-test fails at enrolment" in printed


def test_the_library_needs_no_libc_and_has_no_mutable_globals(lean, tmp_path):
    flags = ["-O2", "-ffreestanding", "-fno-stack-protector", "-fno-pic"]
    subprocess.run(["gcc", *flags, "-c", lean / "fvq.c"], cwd=tmp_path, check=True)
    symbols = [
        line.split()[-2:] for line in subprocess.check_output(["nm", tmp_path / "fvq.o"], text=True).splitlines()
    ]
    assert {kind for kind, _ in symbols} == {"T", "t", "r"}
    assert all(name.startswith("fvq_") for kind, name in symbols if kind == "T")


def test_two_exports_link_into_one_cpp_program(tmp_path):
    for prefix, design in [("door", "lean"), ("safe_box", "paper")]:
        fixedvq.export(synthetic_speaker(open_background(design)), tmp_path / prefix, prefix=prefix)
    (tmp_path / "main.cpp").write_text(
        '#include "door/door_models.h"\n#include "safe_box/safe_box_models.h"\n'
        "int main() { static door_verifier a; static safe_box_verifier b;\n"
        "return door_init(&a, door_speakers[0].model, DOOR_MODEL_BYTES) != DOOR_OK\n"
        "|| safe_box_init(&b, door_speakers[0].model, SAFE_BOX_MODEL_BYTES) != SAFE_BOX_OTHER_BACKGROUND\n"
        "|| safe_box_decide(&b, nullptr) != SAFE_BOX_TOO_LITTLE_SPEECH; }\n"
    )
    subprocess.run(["gcc", "-c", "door/door.c", "safe_box/safe_box.c"], cwd=tmp_path, check=True)
    subprocess.run(["g++", "-Wall", "-Wextra", "-Werror", "main.cpp", "door.o", "safe_box.o"], cwd=tmp_path, check=True)
    assert subprocess.run([tmp_path / "a.out"]).returncode == 0


@pytest.mark.parametrize("prefix", ["check", "speaker"])
def test_a_prefix_may_be_a_word_that_the_sources_use(prefix, tmp_path):
    fixedvq.export([], tmp_path, "lean", prefix=prefix)
    assert passes_check(tmp_path, "all", "CFLAGS=-Werror")


@pytest.mark.parametrize("prefix", ["int", "string", "test", "compare", "golden"])
def test_a_prefix_that_would_clash_is_refused(prefix, tmp_path):
    with pytest.raises(fixedvq.InputError, match=f"--prefix {prefix} "):
        fixedvq.export([], tmp_path, "lean", prefix=prefix)
    assert not list(tmp_path.iterdir())


@needs("clang")
def test_a_16_bit_int_is_refused_by_name(lean):
    command = ["clang", "--target=msp430", "-ffreestanding", "-fsyntax-only", lean / "fvq.c"]
    assert "needs_a_32_bit_int" in subprocess.run(command, capture_output=True, text=True).stderr


def test_names_stay_text_and_never_collide(tmp_path):
    names = [
        "a*/b",
        "9 lives",
        "=1+1",
        "<b>",
        "Zoë",
        "Zoe",
        "zoe 2",
        '"; int x; //',
        "??/",
        "{{ stamp }} fvq",
        "李",
        "",
    ]
    speaker = synthetic_speaker(open_background("lean"))
    fixedvq.export([fixedvq.Speaker(name, speaker.background, speaker.words) for name in names], tmp_path)
    assert make(tmp_path, "CFLAGS=-Werror").returncode == 0
    printed = subprocess.run([tmp_path / "example"], input=b"", capture_output=True).stdout.decode()
    assert [line.rsplit(": too little", 1)[0] for line in printed.splitlines()] == names
    assert len(list(tmp_path.glob("hex/speaker_*.hex"))) == len(names)


def test_the_same_input_gives_the_same_stamped_private_files(lean, tmp_path):
    speaker = synthetic_speaker(open_background("lean"))
    stamp = f"fixedvq {fixedvq.__version__} from design {speaker.background.design.fingerprint()}"
    for path in fixedvq.export(speaker, tmp_path):
        assert path.read_bytes() == (lean / path.relative_to(tmp_path)).read_bytes()
        assert (
            path.suffix == ".raw" or ("for you to port" if path.parent.name == "board" else stamp) in path.read_text()
        )
        assert path.stat().st_mode & 0o077 == 0
    assert fixedvq.load_design(tmp_path / "design.toml") == speaker.background.design


def test_trace_writes_each_stage_as_csv_and_hex(run, tmp_path):
    soundfile.write(audio := tmp_path / "talk.wav", voice(0, 0, 2, 16000), 16000)
    assert run("trace", audio, "--out", tmp_path).returncode == 0
    cepstra = np.loadtxt(tmp_path / "cepstra.csv", int, delimiter=",")
    assert np.array_equal(cepstra / 256, fixedvq.features(audio).values)
    words = [int(line, 16) for line in (tmp_path / "cepstra.hex").read_text().splitlines() if not line.startswith("//")]
    assert np.array_equal(np.array(words, np.uint16).view(np.int16), cepstra.ravel())


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [(["--prefix", "9 x"], "--prefix"), (["--false-accept-rate", "5"], "false-accept"), (["none.fvq"], "none.fvq")],
)
def test_a_bad_export_leaves_nothing(arguments, cause, run, tmp_path):
    done = run("export", "--out", tmp_path / "out", *arguments)
    assert (done.returncode, len(done.stderr.splitlines())) == (2, 1)
    assert cause in done.stderr
    assert not list(tmp_path.iterdir())


def test_speakers_of_two_backgrounds_are_refused(tmp_path):
    with pytest.raises(fixedvq.InputError, match="another background"):
        fixedvq.export([synthetic_speaker(open_background(each)) for each in ("lean", "paper")], tmp_path)


def test_vectors_of_noise_that_fills_the_enrolment_buffer_still_pass(tmp_path):
    fixedvq.export([], tmp_path, audio=non_speech("white", 25, 16000, 1, bursts=True), enrolment_seconds=8)
    assert passes_check(tmp_path, "CFLAGS=-O1")


@pytest.mark.parametrize("core", ["cortex-m0plus", "cortex-m4", "rv32imc"])
def test_the_self_test_passes_on_each_kind_of_core_and_is_small(core):
    background = open_background("lean")
    sources = library_sources(background, Options()) | selftest_sources(background, Options())
    with compiled(sources, core_named(core), Compiler.of(None)) as link:
        image = link("fvq_selftest", "fvq_selftest_enrolment")
    machine = Machine(image, count=False)
    memory = machine.allocate(1 << 13)
    assert [machine.call(each, memory).result for each in ("fvq_selftest", "fvq_selftest_enrolment")] == [0, 0]
    assert image.flash_bytes < 32 * 1024
    assert static_ram_bytes(image) == 0


def test_only_a_background_without_cautions_promises_a_false_accept_rate(lean, tmp_path):
    assert "1% false accepts" in (lean / "INTEGRATION.md").read_text()
    doubtful = {"synthetic voices": lean_background(), "enrol again": Path(__file__).parents[1] / "data/format1.fvq"}
    for caution, model in doubtful.items():
        with pytest.warns(fixedvq.InputWarning, match=caution):
            paths = fixedvq.export(model, tmp_path)
        page = (tmp_path / "INTEGRATION.md").read_text()
        assert caution in page
        assert "promises no false-accept rate" in page
        assert not [each for each in paths if b"% false accepts" in each.read_bytes()]

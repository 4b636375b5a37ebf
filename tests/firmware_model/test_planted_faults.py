"""Faults planted in the exported C and at a Verilog engine's input, which `trace --against` must locate."""

import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

import fixedvq
from firmware_model.ctext import initialiser
from firmware_model.library import Options, library_sources
from fixedvq.audio.synthetic import voice
from fixedvq.background_training.synthetic import synthetic_speaker
from fixedvq.costs.engines import Sizes
from fixedvq.kernels.frontend.mel import MelPlan
from fixedvq.rtl.project import engine_files
from fixedvq.rtl.vectors import Vectors
from fixedvq.workflows.sources import open_background

DATA = Path(__file__).parents[1] / "data"
PCM = np.concatenate([np.zeros(1600, np.int16), voice(0, 1, 1, 16000)])
FIRST_FAULTY = 40

# A stage's kernel, and a change to its body that has no effect unless FAULT is 1.
ROUND_UP = (r" >> (\w+);", r" + (FAULT << \1 >> 1) >> \1;")
TRUNCATE = (r"\brescale\(", "rescale_unless(FAULT, ")
DROP_A_BIT = (r"return (.*);", r"return (\1) & ~FAULT;")
FAULTS = {
    "emphasised": ("emphasised", *DROP_A_BIT),
    "fft_first": ("windowed", *ROUND_UP),
    "fft_middle": ("butterfly", r"drop_fraction\(", "drop_fraction((FAULT << FVQ_TWIDDLE_FRACTION >> 1) + "),
    "power": ("power", *ROUND_UP),
    "exponent": ("transform_frame", r"return (.*);", r"return (\1) & ~(3 * FAULT);"),
    "logs": ("log_mel", *TRUNCATE),
    "speech": ("is_speech", r"maximum\(level,", "maximum(level & ~(4095 * FAULT),"),
    "cepstra": ("project", *TRUNCATE),
    "features": ("narrowed", *TRUNCATE),
    "background_cost": ("nats_q14", *TRUNCATE),
    "best": ("mixture_cost", r"picks\[0\] = (.*);", r"picks[0] = (\1) & ~FAULT;"),
    "ratios": ("ratio_q8", *TRUNCATE),
}
TAPPED = ("first_stage", "middle_stages", "last_stage")
PRELUDE = """#include <stdint.h>
extern int fault;
void tap(int step, const int32_t *work);
#define rescale_unless(wrong, x, shift, rounding) (((x) + (((rounding) & ~(wrong)) << (shift) >> 1)) >> (shift))
"""


def edit_kernel(sources, kernel, pattern, replacement):
    """In whichever files hold it."""

    def edited(function):
        body, count = re.subn(pattern, replacement, function[2])
        assert count, f"{kernel} has no {pattern}"
        return function[1] + body

    found = 0
    for name, text in sources.items():
        sources[name], count = re.subn(rf"(?ms)^(\w[\w *]* (?:fvq_)?{kernel}\([^;{{]*\)\n)(\{{.*?^\}})", edited, text)
        found += count
    assert found, f"no file holds {kernel}"


@pytest.fixture(scope="module")
def speaker():
    return synthetic_speaker(open_background("paper"))


@pytest.fixture(scope="module")
def dump(speaker, tmp_path_factory):
    """Runs one build, which holds every fault, with one of them on or with none."""
    if not shutil.which("gcc"):
        pytest.skip("it needs GCC")
    folder, sources = tmp_path_factory.mktemp("faulty"), library_sources(speaker.background, Options())
    for number, (kernel, pattern, replacement) in enumerate(FAULTS.values(), 1):
        edit_kernel(sources, kernel, pattern, replacement.replace("FAULT", f"(fault == {number})"))
    for step, kernel in enumerate(TAPPED):
        edit_kernel(sources, kernel, r"\A\{", f"{{ tap({step}, work);")
    band = MelPlan.of(speaker.background.design).band_words
    arrays = {"int16_t samples": PCM, "int32_t model": speaker.words, "int band_words": band}
    inputs = "".join(f"static const {name}[] = {{{initialiser(values)}}};\n" for name, values in arrays.items())
    for name, text in (sources | {"inputs.h": inputs, "prelude.h": PRELUDE}).items():
        (folder / name).write_text(text)
    files = [DATA / "dump_stages.c", *(name for name in sources if name.endswith(".c"))]
    subprocess.run(["gcc", "-I.", "-include", "prelude.h", *files, "-o", "dump"], cwd=folder, check=True)

    def dump(stage):
        out, number = tmp_path_factory.mktemp("dumps"), [None, *FAULTS].index(stage)
        subprocess.run([folder / "dump", str(number), str(FIRST_FAULTY)], cwd=out, check=True)
        return out

    return dump


def test_the_c_without_a_fault_agrees_at_every_stage(speaker, dump):
    dumps = fixedvq.trace(PCM, model=speaker, against=dump(None)).dumps
    assert dumps and [each.stage for each in dumps.stages] == list(FAULTS)


@pytest.mark.parametrize("stage", FAULTS)
def test_a_fault_in_the_c_is_found_at_its_stage_and_frame(speaker, dump, stage):
    faulty = dump(stage)
    right, wrong = (np.loadtxt(each / f"{stage}.csv", np.int64, delimiter=",") for each in (dump(None), faulty))
    row, column = np.argwhere(right != wrong)[0]  # the C writes each row's frame in the first column
    found = fixedvq.trace(PCM, model=speaker, against=faulty).dumps.first_difference
    assert (found.stage, found.frame, found.index) == (stage, right[row, 0], column - 1)
    assert (found.expected, found.got) == (right[row, column], wrong[row, column])
    assert found.frame >= FIRST_FAULTY


@pytest.mark.skipif(not shutil.which("iverilog"), reason="it needs Icarus Verilog")
def test_a_fault_at_a_verilog_engines_input_is_found_at_its_frame(tmp_path):
    speaker, pcm = synthetic_speaker(open_background("lean")), PCM[:12000]
    trace, sizes = fixedvq.trace(pcm, model=speaker), Sizes.of("scoring", speaker.background.design)
    vectors = Vectors.of_scoring(sizes, speaker.background.scorer.background, speaker.mixture, trace["features"])
    for name, text in engine_files(sizes, vectors).items():
        (tmp_path / name).write_text(text)
    (tmp_path / "dumps").mkdir()
    shape = re.findall(r"(IN_BITS|OUT_BITS|MODEL_WORDS|DIMENSIONS) = (\d+)", (tmp_path / "scoring_bench.v").read_text())
    frames = len(vectors.frames)

    def simulated(faulty):
        values = dict(shape, FRAMES=frames, FAULTY=faulty)
        flags = [f"-Pdump_scoring.{name}={value}" for name, value in values.items()]
        for command in (["iverilog", *flags, DATA / "dump_scoring.v", "scoring.v"], ["vvp", "a.out"]):
            subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
        return fixedvq.trace(pcm, model=speaker, against=tmp_path / "dumps").dumps

    clean, found = simulated(frames), simulated(5).first_difference
    assert clean and len(clean.stages) == 2
    assert (found.stage, found.frame) == ("background_cost", np.flatnonzero(trace["speech"])[5])
    assert found.frame > 5

"""The translated kernels as a C programmer meets them."""

import re
import subprocess

import pytest
from tools import needs

from firmware_model.library import Options, library_sources
from fixedvq.design import NAMED_DESIGNS
from fixedvq.workflows.sources import open_background

COMPILERS = ["gcc", "clang", "arm-none-eabi-gcc -mthumb -mcpu=cortex-m4", "clang --target=riscv32 -ffreestanding"]


@pytest.fixture(scope="module", params=NAMED_DESIGNS)
def sources(request):
    return library_sources(open_background(request.param), Options())


def test_each_stage_has_a_section_with_its_own_constants(sources):
    sections = dict(re.findall(r"/\* ==== ([\w ]+) =+\n(.*?)(?=/\* ====|\Z)", sources["fvq_kernels.h"], re.S))
    assert [each for each in sections if each in ("Scoring", "Cepstrum", "Mel")] == ["Mel", "Cepstrum", "Scoring"]
    assert re.search(r"/\* [^\n]+ \*/\n#define IMPOSSIBLE ", sections["Scoring"])
    assert "/* Mel */\n#define FVQ_" in sources["fvq_config.h"]


def test_the_fields_of_a_verdict_keep_their_comments(sources):
    assert "int32_t odds_q8; /* the confidence" in sources["fvq.h"]


def test_no_statement_does_nothing(sources):
    assert not re.findall(r" (\w+) = &?\1(?:\[0\])?;", sources["fvq_kernels.h"])


def test_comments_name_only_what_the_c_has(sources):
    text = "".join(sources[name] for name in ("fvq_kernels.h", "fvq_config.h", "fvq_tables.h"))
    comments = " ".join(re.findall(r"/\*.*?\*/", text, re.S))
    code = re.sub(r"/\*.*?\*/", "", "".join(sources.values()), flags=re.S)
    named = {each.strip("`") for each in re.findall(r"`\w+`|\b[A-Za-z]\w+_\w\w+", comments)}
    assert named - set(re.findall(r"\w+", code)) == set()


@needs("gcc", "clang", "arm-none-eabi-gcc")
@pytest.mark.parametrize("compiler", COMPILERS)
def test_it_compiles_without_a_warning_when_not_optimised(sources, compiler, tmp_path):
    for name, text in sources.items():
        (tmp_path / name).write_text(text)
    command = [*compiler.split(), "-std=c99", "-O0", "-Wall", "-Wextra", "-c", "fvq.c"]
    assert subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stderr == ""

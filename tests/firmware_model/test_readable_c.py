"""The translated kernels as a C programmer meets them."""

import re
import subprocess

import pytest
from tools import needs

import fixedvq
from firmware_model.library import Options, library_sources
from firmware_model.parts import PARTS
from fixedvq.design import NAMED_DESIGNS
from fixedvq.workflows.sources import open_background

COMPILERS = ["gcc", "clang", "arm-none-eabi-gcc -mthumb -mcpu=cortex-m4", "clang --target=riscv32 -ffreestanding"]


@pytest.fixture(scope="module", params=NAMED_DESIGNS)
def sources(request):
    return library_sources(open_background(request.param), Options())


def kernels_of(sources):
    return "".join(sources.get(f"fvq_{part}_kernels.h", "") for part in PARTS)


def test_each_stage_has_a_section_with_its_own_constants(sources):
    sections = dict(re.findall(r"/\* ==== ([\w ]+) =+\n(.*?)(?=/\* ====|\Z)", kernels_of(sources), re.S))
    assert [each for each in sections if each in ("Scoring", "Cepstrum", "Mel")] == ["Mel", "Cepstrum", "Scoring"]
    assert re.search(r"/\* [^\n]+ \*/\n#define FVQ_IMPOSSIBLE ", sections["Scoring"])
    assert "/* Mel */\n#define FVQ_" in sources["fvq_config.h"]


def test_the_fields_of_a_verdict_keep_their_comments(sources):
    assert "int32_t odds_q8; /* the confidence" in sources["fvq_types.h"]


def test_no_statement_does_nothing(sources):
    assert not re.findall(r" (\w+) = &?\1(?:\[0\])?;", kernels_of(sources))


def test_comments_name_only_what_the_c_has(sources):
    text = kernels_of(sources) + "".join(sources[name] for name in ("fvq_types.h", "fvq_config.h", "fvq_tables.h"))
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


@needs("gcc")
@pytest.mark.parametrize("part", ["frontend", "model"])
def test_a_part_compiles_without_the_others(sources, part, tmp_path):
    others = [f"fvq_{each}_" for each in PARTS if each not in ("arithmetic", part)] + ["fvq_background", "fvq."]
    for name, text in sources.items():
        if not name.startswith(tuple(others)):
            (tmp_path / name).write_text(text)
    (tmp_path / "alone.c").write_text(f'#include "fvq_{part}_kernels.h"\n')
    command = ["gcc", "-std=c99", "-Wall", "-Wno-unused-function", "-fsyntax-only", "alone.c"]
    assert subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stderr == ""


def test_every_macro_has_the_prefix(tmp_path):
    fixedvq.export([], tmp_path, "lean", prefix="door")
    generated = [*tmp_path.glob("*.[ch]"), tmp_path / "extras/host/door_vectors.h"]
    macros = {name for each in generated for name in re.findall(r"#define (\w+)", each.read_text())}
    assert len(macros) > 200
    assert [name for name in macros if not name.startswith("DOOR_")] == []

"""Where a core's own C or assembly stands in for a kernel, it gives the kernel's bits."""

import subprocess

import numpy as np
import pytest
from assembly import INSTRUCTION_SETS
from designs import random_design, straining_audio
from programs import cross_compile
from tools import needs

from firmware_model.cores import core_named
from firmware_model.emulator import Machine
from firmware_model.library import Options, library_sources
from firmware_model.measurement import measure_core
from firmware_model.toolchain import Compiler
from fixedvq import load_design
from fixedvq.background_training.synthetic import synthetic_background, synthetic_speaker
from fixedvq.workflows.sources import open_background

CALLERS = """
#include "fvq_kernels.h"
int32_t divided(uint32_t low, uint32_t high, int32_t by) { return divide_unsigned((int64_t)high << 32 | low, by); }
int32_t saturated(int32_t x, int bits) { return saturate(x, bits); }
"""
PACKED = {"frontend.fft": "packed"}
EDGES = sorted({2**k + step for k in range(31) for step in (-1, 0, 1)} | {2**31 - 1})


def mismatches(design, core, compiler=None):
    rate, speaker = design.frontend.sample_rate, synthetic_speaker(synthetic_background(design))
    audio = straining_audio(rate)[rate:]
    return measure_core(speaker, core_named(core), audio, compiler=compiler, enrol=False).mismatches


@pytest.mark.parametrize("core", INSTRUCTION_SETS, ids=lambda core: core.name)
def test_division_and_saturation_are_exact(core):
    sources = library_sources(open_background("lean"), Options()) | {"fvq.c": CALLERS}
    machine, random = Machine(cross_compile(sources, core, keep=["divided", "saturated"])), np.random.default_rng(0)
    for quotient, divisor in random.choice(EDGES, (400, 2)).tolist():
        for numerator in (quotient * divisor, (quotient + 1) * divisor - 1) if divisor else ():
            assert machine.call("divided", numerator, numerator >> 32, divisor).result == quotient
    for bits in (1, 2, 8, 16, 31):
        for x in (*EDGES, *(~each for each in EDGES)):
            assert machine.call("saturated", x, bits).result == max(-(2 ** (bits - 1)), min(x, 2 ** (bits - 1) - 1))


@pytest.mark.parametrize("seed", range(202, 206))
def test_the_cortex_m0_assembly_is_exact_for_any_design(seed):
    assert mismatches(random_design(seed), "cortex-m0plus") == ()


@needs("arm-none-eabi-gcc")
@pytest.mark.parametrize("flags", ["-O0", "-Os -flto", "-O2 -DFVQ_NO_ASSEMBLY"])
def test_gcc_is_exact_on_the_cortex_m0(flags):
    compiler = Compiler.of("arm-none-eabi-gcc", f"{flags} -Wall -Wextra -Werror")
    assert mismatches(random_design(206), "cortex-m0plus", compiler) == ()


@pytest.mark.parametrize("core", INSTRUCTION_SETS, ids=lambda core: core.name)
def test_the_packed_fft_is_exact_on_each_core(core):
    assert mismatches(load_design("lean", PACKED), core.name) == ()


@pytest.mark.parametrize("seed", range(210, 213))
def test_the_dsp_instructions_are_exact_for_any_design(seed):
    assert mismatches(random_design(seed).with_settings(PACKED), "cortex-m4") == ()


@needs("arm-none-eabi-gcc")
@pytest.mark.parametrize(
    ("flags", "expected"),
    [("-mcpu=cortex-m23", True), ("-mcpu=cortex-m0 -fstack-protector-all", False), ("-mcpu=arm7tdmi", False)],
)
def test_the_assembly_is_used_only_where_it_is_safe(flags, expected, tmp_path):
    for name, text in library_sources(open_background("lean"), Options()).items():
        (tmp_path / name).write_text(text)
    command = ["arm-none-eabi-gcc", "-mthumb", *flags.split(), "-E", "fvq.c"]
    assert (
        "naked" in subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stdout
    ) == expected

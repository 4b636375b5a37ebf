"""The cross-compiler and the emulator, against routines whose instructions were counted by hand."""

import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest
from assembly import INSTRUCTION_SETS, assemble
from programs import cross_compile, static_ram_bytes

from firmware_model.cores import CORES, RV32, THUMB, core_named
from firmware_model.emulator import EmulationError, Machine
from firmware_model.toolchain import BuildError
from fixedvq.errors import InputError

every_core = pytest.mark.parametrize("core", INSTRUCTION_SETS, ids=lambda core: core.name)

PROGRAM = """
#include <stdint.h>
const int16_t table[1000] = {1, 2, 3};
const int16_t unused_table[5000] = {4};
int32_t total = 5;
uint8_t scratch[300];
int32_t look_up(int32_t i) { scratch[i] = 1; return total += table[i]; }
uint32_t divide(uint32_t a, uint32_t b) { return a / b; }
int32_t halve(int32_t a) { return (int32_t)((float)a * 0.5f); }
int32_t weigh(int a, int b, int c, int d, int e, int f, int g, int h, int i, int j)
{ return a + 2 * b + 3 * c + 4 * d + 5 * e + 6 * f + 7 * g + 8 * h + 9 * i + 10 * j; }
int32_t load(const volatile int32_t *word) { return *word; }
void store(volatile int32_t *word) { *word = 1; }
void deep(void) { volatile uint8_t local[1000]; for (int i = 0; i < 1000; i++) local[i] = 1; }
void spin(void) { for (;;) scratch[0] = (uint8_t)*(volatile int32_t *)&total; }
"""
ROOTS = ["look_up", "divide", "halve", "weigh", "load", "store", "deep", "spin"]

# Both return twice the sum of 1..n, in 5 + 3n instructions of their own and 2 in `twice`.
SUM_ROUTINES = {
    THUMB: {
        "routine": "push {lr}; movs r1, #0; 1: adds r1, r1, r0; subs r0, #1; bne 1b; movs r0, r1; bl twice; pop {pc}",
        "twice": "lsls r0, r0, #1; bx lr",
    },
    RV32: {
        "routine": "mv t1, ra; li a1, 0; 1: add a1, a1, a0; addi a0, a0, -1; bnez a0, 1b; mv a0, a1; jal twice; jr t1",
        "twice": "slli a0, a0, 1; ret",
    },
}


@pytest.fixture(scope="module", params=INSTRUCTION_SETS, ids=lambda core: core.name)
def image(request):
    return cross_compile({"program.c": PROGRAM}, request.param, keep=ROOTS)


@every_core
def test_count_matches_a_hand_counted_loop(core):
    machine = Machine(assemble(core, **SUM_ROUTINES[core.architecture]))
    for n in (1, 10, 1000):
        call = machine.call("routine", n)
        assert call.result == n * (n + 1)
        assert {name: cost.instructions for name, cost in call.by_function.items()} == {
            "routine": 5 + 3 * n,
            "twice": 2,
        }
        assert call.instructions == 7 + 3 * n


@pytest.mark.parametrize("name", ["cortex-m3", "cortex-m4"])
def test_it_and_the_instructions_it_skips_are_counted(name):
    # Adds the word at r1 for each odd number up to r0, and takes 1 away for each even one.
    body = """movs r2, #0
           1: tst r0, #1; itte ne; ldrne r3, [r1]; addne r2, r2, r3; subeq r2, r2, #1; subs r0, #1; bne 1b
              mov r0, r2; bx lr"""
    machine = Machine(assemble(core_named(name), routine=body))
    words = machine.allocate(b"\x64\0\0\0\0\x64\0\0\0")
    for word in (words, words + 5):
        call = machine.call("routine", 9, word)
        assert (call.result, call.instructions) == (5 * 100 - 4, 3 + 7 * 9)


@every_core
def test_count_holds_for_straight_code_that_crosses_pages(core):
    add, leave = ("adds r0, #1", "bx lr") if core.architecture is THUMB else ("addi a0, a0, 100", "ret")
    assert Machine(assemble(core, routine=f".rept 3000; {add}; .endr; {leave}")).call("routine", 0).instructions == 3001


@pytest.mark.parametrize(
    ("name", "body"),
    [
        ("cortex-m0plus", ".inst.n 0xbf08; nop; bx lr"),  # it eq
        ("cortex-m0plus", ".inst.n 0xb100; nop; bx lr"),  # cbz
        ("cortex-m0plus", ".inst.w 0xfb000000; bx lr"),  # mla
        ("cortex-m3", ".inst.w 0xfb200000; bx lr"),  # smlad
        ("cortex-m3", ".inst.w 0xfa90f010; bx lr"),  # qadd16
        ("cortex-m3", ".inst.w 0xee300a00; bx lr"),  # vadd.f32
        ("cortex-m4", ".inst.w 0xee300b00; bx lr"),  # vadd.f64
        ("rv32imc", ".insn 0x0005202f; ret"),  # amoadd.w
    ],
)
def test_instructions_that_the_core_lacks_are_refused(name, body):
    machine = Machine(assemble(core_named(name), routine=body))
    with pytest.raises(EmulationError, match=f"{name}, at routine"):
        machine.call("routine", machine.allocate(8))


def test_unaligned_words_are_refused_where_the_core_refuses_them(image):
    machine = Machine(image)
    address = machine.allocate(bytes(range(8))) + 2
    if image.core.name in ("cortex-m3", "cortex-m4", "cortex-m33"):
        assert machine.call("load", address).result == 0x05040302
        return
    for function in ("load", "store"):
        with pytest.raises(EmulationError, match="unaligned"):
            machine.call(function, address)


@pytest.mark.parametrize("access", ["ldrd r2, r3, [r0]", "stm r0!, {r2, r3}", "vldr s0, [r0]"])
def test_multiple_transfers_need_alignment_even_on_m4(access):
    machine = Machine(assemble(core_named("cortex-m4"), routine=f"ldr r1, [r0]; {access}; bx lr"))
    address = machine.allocate(16)
    assert machine.call("routine", address + 4).instructions == 3
    with pytest.raises(EmulationError, match=r"routine\+0x2.*unaligned"):
        machine.call("routine", address + 2)


@pytest.mark.parametrize("count", [True, False])
def test_arguments_results_and_memory(image, count):
    machine = Machine(image, count=count)
    assert machine.call("weigh", *range(-10, 0)).result == np.arange(-10, 0) @ np.arange(1, 11)
    assert machine.call("halve", -84).result == -42
    assert machine.call("look_up", 2).result == 8
    machine.write("total", (100).to_bytes(4, "little"))
    assert machine.call("look_up", 1).result == 102
    assert machine.read("scratch", 4) == b"\0\1\1\0"


def test_sizes_cover_only_what_the_roots_reach(image):
    assert image.sizes["table"] == 2000
    assert "unused_table" not in image.sizes
    assert static_ram_bytes(image) == 304
    assert 0 <= image.flash_bytes - (image.sizes.total() - image.sizes["scratch"]) < 300  # padding, helpers' tables


def test_run_time_helpers_are_linked_and_counted(image):
    call = Machine(image).call("divide", 4_000_000_000, 7)
    assert call.result == 4_000_000_000 // 7
    assert (call.instructions > 50) == (image.core.name == "cortex-m0plus")


def test_a_helpers_cost_goes_to_its_callers_by_what_each_asked_of_it():
    image = assemble(
        CORES[0],
        outer="push {lr}; movs r0, #3; bl count; bl between; pop {pc}",
        between="push {lr}; bl inner; nop; pop {pc}",
        inner="push {lr}; movs r0, #10; bl count; pop {pc}",
        count="1: subs r0, #1; bne 1b; bx lr",
    )
    call = Machine(image, helpers=["count", "between"]).call("outer")
    counted = {name: cost.instructions for name, cost in call.by_function.items()}
    assert counted == pytest.approx({"outer": 5 + 7 + 4, "inner": 4 + 21}, abs=0.7)  # shares go by bytes


def test_stack_high_water_mark(image):
    machine = Machine(image)
    assert machine.stack_bytes == 0
    machine.call("deep")
    machine.call("divide", 1, 1)
    assert 1000 <= machine.stack_bytes <= 1032


@pytest.mark.parametrize("count", [True, False])
def test_endless_loops_and_stray_accesses_are_errors(image, count):
    machine = Machine(image, count=count, block_limit=10_000)
    with pytest.raises(EmulationError, match="did not return"):
        machine.call("spin")
    for address in (0, machine.allocate(16) + 16, image.symbol("table").address & ~3):
        with pytest.raises(EmulationError, match="store crashed"):
            machine.call("store", address)


def test_flags_override_the_defaults_and_headers_are_found():
    sources = {"a.c": '#include "sub/a.h"\nint f(void) { return SMALL; }', "sub/a.h": "#define SMALL __OPTIMIZE_SIZE__"}
    assert Machine(cross_compile(sources, CORES[0], keep=["f"], flags=["-Os"])).call("f").result == 1
    with pytest.raises(BuildError, match="__OPTIMIZE_SIZE__"):
        cross_compile(sources, CORES[0], keep=["f"])


def test_a_root_that_is_not_defined_is_named():
    with pytest.raises(BuildError, match="absent"):
        cross_compile({"program.c": PROGRAM}, CORES[0], keep=["divide", "absent"])


@pytest.mark.parametrize(("cache", "at_once"), [("empty", 2), ("file/unwritable", 1)])  # the second is not shared
def test_builds_with_a_cold_or_unwritable_cache(tmp_path, monkeypatch, cache, at_once):
    (tmp_path / "file").touch()
    monkeypatch.setenv("HOME", str(tmp_path / cache))
    monkeypatch.delenv("XDG_CACHE_HOME", raising=False)
    build = partial(cross_compile, core=CORES[0], keep=["divide"], flags=["-Os"])  # its helpers are quickest to build
    with ThreadPoolExecutor(at_once) as pool:
        (image,) = set(pool.map(build, [{"a.c": PROGRAM}] * at_once))
    assert Machine(image).call("divide", 42, 6).result == 7


def test_missing_extra_and_unknown_core_name_the_cure(monkeypatch):
    monkeypatch.setitem(sys.modules, "ziglang", None)
    with pytest.raises(InputError, match=r"fixedvq\[firmware\]"):
        cross_compile({"program.c": PROGRAM}, CORES[0], keep=ROOTS)
    with pytest.raises(InputError, match=r"'m4'.*cortex-m4"):
        core_named("m4")

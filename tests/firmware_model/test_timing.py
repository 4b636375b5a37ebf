"""Each core's timing table, against routines whose cycles were added up from the manuals, line by line."""

import pytest
from assembly import assemble

from firmware_model.cores import core_named
from firmware_model.deadline import Deadline
from firmware_model.emulator import Machine
from firmware_model.toolchain import Compiler, compiled
from fixedvq.design import Design

TURNS = 10

# An instruction, how often it runs, and its cycles. A triple is the least, the quoted figure and the most.
M0PLUS = [
    ("push {r4, r5, lr}", 1, 4),
    ("ldm r1!, {r4, r5}", 1, 3),
    ("1: ldr r2, [r1]", TURNS, 2),
    ("muls r2, r4", TURNS, 1),
    ("strh r2, [r1, #4]", TURNS, 2),
    ("subs r0, #1", TURNS, 1),
    ("bne 1b", TURNS - 1, 2),
    ("@ falls through", 1, 1),
    ("bl 2f", 1, 3),
    ("pop {r4, r5, pc}", 1, 6),
    ("2: bx lr", 1, 2),
]


def armv7m(load, mla, smull):
    return [
        ("push {r4, r5, lr}", 1, (load + 2, 4, 4)),
        ("movs r4, #0", 1, 1),
        ("1: ldr r2, [r1]", TURNS, (load, 2, 2)),
        ("ldrh r3, [r1, #4]", TURNS, (1, 1, 2)),  # overlaps the load before
        ("ldr r3, [r1, r3, lsl #2]", TURNS, (load, 2, 2)),  # needs that load's result
        ("mla r4, r2, r3, r4", TURNS, mla),
        ("str r4, [r1, #8]", TURNS, (1, 1, 2)),
        ("subs r0, #1", TURNS, 1),
        ("bne 1b", TURNS - 1, (2, 3, 4)),
        ("@ falls through", 1, 1),
        ("adds r1, #4", 1, 1),
        ("str r0, [r1, r0]", 1, (load, 3, 3)),  # needs the sum
        ("ldrd r2, r3, [r1]", 1, (load + 1, 3, 3)),
        ("smull r2, r3, r1, r1", 1, smull),
        ("udiv r2, r1, r1", 1, (2, 7, 12)),
        ("it ne", 1, (0, 1, 1)),
        ("ldrne r2, [r1]", 1, (1, 2, 2)),
        ("pop {r4, r5, pc}", 1, (load + 3, 6, 7)),
    ]


def rv32(alu, load, store, mul, mulh, div, taken, jal, jalr, jumped_into, run_into):
    return [
        (".option norvc; li a2, 3", 1, alu),
        ("1: lw a3, 0(a1)", TURNS, load),
        ("mul a3, a3, a2", TURNS, mul),
        ("sh a3, 4(a1)", TURNS, store),
        ("addi a0, a0, -1", TURNS, alu),
        ("bnez a0, 1b", TURNS - 1, taken),
        ("# falls through", 1, alu),
        ("mulh a3, a1, a2", 1, mulh),
        ("j 2f; .2byte 1", 1, jal),
        ("2: div a3, a1, a2", 1, div),
        ("# which starts in the middle of a word", 1, jumped_into),
        ("ret", 1, jalr),
        ("# and so does this", 1, run_into),
    ]


ROUTINES = {
    "cortex-m0plus": M0PLUS,
    "cortex-m3": armv7m(load=2, mla=2, smull=(3, 4, 5)),
    "cortex-m4": armv7m(load=2, mla=(1, 1, 2), smull=1),
    "cortex-m33": armv7m(load=1, mla=(1, 1, 2), smull=1),
    "rv32imc": rv32(1, (1, 1, 3), (1, 1, 2), (1, 1, 3), (1, 2, 5), (3, 35, 38), *[(1, 2, 4)] * 3, 0, 0),
    "ibex": rv32(alu=1, load=2, store=2, mul=3, mulh=4, div=37, taken=3, jal=2, jalr=2, jumped_into=1, run_into=0),
    "picorv32": rv32(alu=3, load=5, store=5, mul=6, mulh=6, div=40, taken=5, jal=3, jalr=6, jumped_into=1, run_into=1),
}


def cost_of(name, text, **options):
    machine = Machine(assemble(core_named(name).configured(**options), routine=text))
    return machine.call("routine", TURNS, machine.allocate(64)).cost


def listing(name):
    return "\n".join(line for line, _, _ in ROUTINES[name])


@pytest.mark.parametrize("name", ROUTINES)
def test_cycles_match_a_hand_counted_routine(name):
    expected = [
        sum(runs * (cycles if isinstance(cycles, int) else cycles[end]) for _, runs, cycles in ROUTINES[name])
        for end in range(3)
    ]
    cost = cost_of(name, listing(name))
    assert [cost.least_cycles, cost.cycles, cost.most_cycles] == expected


@pytest.mark.parametrize(
    ("name", "extra"), [("cortex-m0plus", 31 * TURNS), ("picorv32", 34 * TURNS + 66), ("ibex", 30 * TURNS + 29)]
)
def test_the_slow_multiplier_slows_each_product(name, extra):
    fast, slow = (cost_of(name, listing(name), slow_multiplier=each) for each in (False, True))
    assert slow.most_cycles - fast.most_cycles == extra


def test_each_word_from_flash_waits_and_none_from_ram():
    text = """ldr r2, =3f      @ word 0, and a literal
           1: ldr r3, [r2]     @ a constant in flash
              ldr r3, [r1]     @ word 1; RAM
              subs r0, #1
              bne 1b           @ word 2; a jump fetches word 0 again
              bx lr
           3: .word 7; .ltorg"""
    plain, waiting = (cost_of("cortex-m0plus", text, wait_states=each) for each in (0, 2))
    constants, fetches = 1 + TURNS, 3 * TURNS
    assert waiting.flash_reads == constants + fetches
    assert waiting.cycles == waiting.most_cycles == plain.cycles + 2 * (constants + fetches)
    assert waiting.least_cycles == plain.cycles + 2 * (constants + TURNS)  # prefetched, but for each jump's target


@pytest.mark.parametrize(
    ("access", "splits"),
    [
        ("ldr r2, [r1, #4]", 0),
        ("ldr r2, [r1, #2]", 1),
        ("str r2, [r1, #0x13]", 2),
        ("adds r1, #4; ldr r2, [r1, #-2]!", 1),
        ("ldr r2, [r1], #2", 0),
        ("ldr r2, [r1, r0]", 1),
        ("ldr r2, [sp, #-6]", 1),
        ("ldrsh r2, [r1, #2]", 0),
        ("strh r2, [r1, #3]", 1),
        ("ldrsb r2, [r1, #3]", 0),
        ("cmp r0, #0; it hi; ldrhi r2, [r1, #2]", 1),
        ("cmp r0, #0; it hs; ldrhhs r2, [r1, #2]", 0),
    ],
)
def test_an_unaligned_transfer_is_split(access, splits):
    assert cost_of("cortex-m4", f"{access}; bx lr").split_transfers == splits


@pytest.mark.parametrize(("flags", "splits"), [((), 1), (("-mno-unaligned-access",), 0)])
def test_a_split_takes_a_cycle_unless_the_compiler_is_told_to_make_none(flags, splits):
    source = "typedef int loose __attribute__((aligned(2))); int load(const loose *word) { return *word; }"
    with compiled({"load.c": source}, core_named("cortex-m4"), Compiler(flags)) as link:
        machine = Machine(link("load"))
    address = machine.allocate(bytes(range(8)))
    aligned, unaligned = (machine.call("load", address + each) for each in (0, 2))
    assert unaligned.result == 0x05040302
    assert unaligned.cost.cycles - aligned.cost.cycles == unaligned.cost.split_transfers == splits


def test_a_late_frame_delays_those_after_it():
    design = Design()  # a hop of 10 ms, or 160 samples, which is 10,000 cycles at 1 MHz
    assert Deadline.of(design, 1, 500_000, [4000, 10_000, 1000], 0).holds
    assert not Deadline.of(design, 1, 500_000, [4000, 10_000, 1000], 1).holds
    late = Deadline.of(design, 1, 900_000, [15_000, 12_000, 1000, 2000], 500)
    assert (late.holds, late.load, late.worst_frame_ms, late.least_mhz) == (False, 0.9, 15.5, 1.55)
    assert late.buffer_samples == 16 * (5 + 12 + 0.5)
    assert Deadline.of(design, 1, 1_100_000, [11_000], 0).buffer_samples is None

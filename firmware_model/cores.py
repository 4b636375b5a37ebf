"""The cores that firmware is built for and measured on. A new core is one more row of CORES."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from firmware_model import timing
from firmware_model.instructions import Access, rv32_access, thumb_access
from firmware_model.timing import Timing
from fixedvq.errors import InputError

MOST_WAIT_STATES = 100


@dataclass(frozen=True)
class Architecture:
    """An instruction set and its calling convention. Strings name constants of Unicorn and Capstone."""

    name: str
    emulator_mode: str
    disassembler_modes: tuple[str, ...]
    argument_registers: tuple[str, ...]  # the first also holds the result
    link_register: str
    code_bit: int  # set in every pointer to code
    access: Callable[[str], Access | None]  # given an instruction's text


@dataclass(frozen=True)
class Target:
    """How each compiler is told which core to build for. Cores with one target run the same binary."""

    zig: str
    clang: str
    gcc: str  # clang takes these flags too


@dataclass(frozen=True)
class Core:
    """How to build for a core, where the real one is stricter than the emulator's model, and how fast it is."""

    name: str
    architecture: Architecture
    target: Target
    emulator_model: str
    has_instruction: Callable[[str, int], bool]  # given a mnemonic without its condition, and a size in bytes
    timing_source: str
    timing: Timing
    slow_multiplier_timing: Timing | None = None
    wait_states: int = 0  # of each 32-bit read from flash
    slow_multiplier: bool = False

    def configured(self, *, wait_states: int = 0, slow_multiplier: bool = False) -> "Core":
        """Return the core as one chip has it."""
        if not 0 <= wait_states <= MOST_WAIT_STATES:
            raise InputError(f"{wait_states!r} wait states: give a whole number from 0 to {MOST_WAIT_STATES}")
        chosen = self.slow_multiplier_timing if slow_multiplier else self.timing
        if chosen is None:
            others = ", ".join(core.name for core in CORES if core.slow_multiplier_timing)
            raise InputError(f"{self.name} is made with only one multiplier; the slow one is an option of {others}")
        return replace(self, timing=chosen, wait_states=wait_states, slow_multiplier=slow_multiplier)


THUMB = Architecture("ARM", "THUMB", ("THUMB", "MCLASS", "V8"), ("R0", "R1", "R2", "R3"), "LR", 1, thumb_access)
RV32 = Architecture("RISCV", "RISCV32", ("RISCV32", "RISCVC"), tuple(f"A{n}" for n in range(8)), "RA", 0, rv32_access)

_DSP_EXTENSION = re.compile(
    r"(s|q|sh|u|uq|uh)(add8|add16|sub8|sub16|asx|sax)|qd?(add|sub)|[su]sat16|usada?8|sel|pkh(bt|tb)|umaal"
    r"|[su]xta[bh]|[su]xta?b16|sm(ul|la|lal)[bt][bt]|sm(ul|la)w[bt]|sm(u|l)[as]dx?|sml[as]ldx?|smm(ul|la|ls)r?"
)


def _in_armv6m(mnemonic: str, size: int) -> bool:
    if size == 4:
        return mnemonic in {"bl", "mrs", "msr", "dmb", "dsb", "isb"}
    return mnemonic not in {"it", "cbz", "cbnz"}


def _in_armv7m(mnemonic: str, size: int) -> bool:
    return not mnemonic.startswith("v") and not _DSP_EXTENSION.fullmatch(mnemonic)


def _in_armv7em(mnemonic: str, size: int) -> bool:
    return True  # the emulator's model already refuses double precision


def _in_rv32imc(mnemonic: str, size: int) -> bool:
    return not mnemonic.startswith(("amo", "lr.", "sc."))


def _arm(cpu: str, zig_features: str = "", fpu: str = "") -> Target:
    return Target(
        zig=f"-target thumb-freestanding-eabi{'hf' if fpu else ''} -mcpu=cortex_{cpu}{zig_features}",
        clang="--target=arm-none-eabi",
        gcc=f"-mthumb -mcpu=cortex-{cpu} " + (f"-mfloat-abi=hard -mfpu={fpu}" if fpu else "-mfloat-abi=soft"),
    )


def _rv32(name: str, timing_source: str, fast: Timing, slow: Timing) -> Core:
    zig = "-target riscv32-freestanding-none -mcpu=generic_rv32+m+c"
    target = Target(zig, "--target=riscv32-unknown-elf", "-march=rv32imc -mabi=ilp32")
    return Core(name, RV32, target, "RISCV32_SIFIVE_E31", _in_rv32imc, timing_source, fast, slow)


CORES = (
    Core(
        *("cortex-m0plus", THUMB, _arm("m0plus"), "ARM_CORTEX_M0", _in_armv6m),
        *("Arm's manual", timing.cortex_m0plus, partial(timing.cortex_m0plus, multiply=32)),
    ),
    Core("cortex-m3", THUMB, _arm("m3"), "ARM_CORTEX_M3", _in_armv7m, "Arm's manual", timing.cortex_m3),
    Core(
        *("cortex-m4", THUMB, _arm("m4", "+vfp4d16sp", "fpv4-sp-d16"), "ARM_CORTEX_M4", _in_armv7em),
        *("Arm's manual", timing.cortex_m4),
    ),
    Core(
        *("cortex-m33", THUMB, _arm("m33", "+dsp+fp_armv8d16sp", "fpv5-sp-d16"), "ARM_CORTEX_M33", _in_armv7em),
        *("the M4's manual, since Arm publishes none for the M33", timing.cortex_m33),
    ),
    _rv32("rv32imc", "an assumed short pipeline", timing.rv32_pipelined, partial(timing.rv32_pipelined, multiply=32)),
    _rv32("ibex", "its manual and its RTL", timing.ibex, partial(timing.ibex, slow_multiplier=True)),
    _rv32("picorv32", "its manual and its RTL", timing.picorv32, partial(timing.picorv32, slow_multiplier=True)),
)


def core_named(name: str) -> Core:
    """Return the core of that name."""
    for core in CORES:
        if core.name == name:
            return core
    raise InputError(f"unknown core {name!r}: choose one of {', '.join(core.name for core in CORES)}")

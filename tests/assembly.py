"""Small routines in assembly, for the tests of the emulator and of the cores' timing."""

from programs import cross_compile

from firmware_model.cores import CORES, THUMB

INSTRUCTION_SETS = [core for core in CORES if core.name not in ("ibex", "picorv32")]  # those run rv32imc's binary


def assemble(core, **functions):
    text = ".syntax unified\n" if core.architecture is THUMB else ""
    for name, body in functions.items():
        text += f".balign 4\n.global {name}\n.type {name}, %function\n{name}:\n{body}\n.size {name}, . - {name}\n"
    return cross_compile({"routine.S": text}, core, keep=list(functions))

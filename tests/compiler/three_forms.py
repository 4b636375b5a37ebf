"""Runs kernels of one signature in Python, on the host and in C, and writes such kernels at random."""

from __future__ import annotations

import importlib.util
import random
import subprocess
import sys
from textwrap import indent
from unittest.mock import patch

import numpy as np

from firmware_model.ctext import initialiser
from firmware_model.library import Options, library_sources
from firmware_model.translator import translate
from fixedvq.compiler.language import Kernel, Words
from fixedvq.workflows.sources import open_background

LENGTH = 128
SIGNATURE = "(d: Whole, a: i32, b: i64, n: Index, x: In[i16], out: Out[i32], small: Out[u8]) -> i64"
PREAMBLE = """
from dataclasses import dataclass
from fixedvq.compiler.language import *
from fixedvq.compiler.language import cursor, kernel, lanes, quotient, row, scratch, signal, unrolled, unrolled_by

limit, LOWEST, WIDE = 7, -(2**31), 2**40

@dataclass(frozen=True, eq=False)
class Part(Plan):
    three: Index
    table: In[i8]

@dataclass(frozen=True, eq=False)
class Whole(Plan):
    off: Index
    part: Part

class State(Record):
    age: i32

@kernel()
def bump(cell: Out[i32], by: i32) -> i32:
    cell[0] = i16(cell[0] + by)
    return cell[0]

@kernel()
def look_up(part: Part, limit: i32) -> i32:
    return part.table[limit & 7] if limit > 0 else part.three

@kernel()
def sign(value: i32) -> i32:
    if value < 0:
        return -1
    return 1

@kernel(native="NOT_ON_THIS_CORE")
def low_half(word: i32) -> i32:
    return i16(word)

@kernel()
def copy_frames(source: In[i32], target: Out[i32]) -> None:
    for t in lanes(20):
        target[t] = source[t]
"""
FIELDS = {"off": 0, "three": 3, "table": np.array([-128, 127, 0, 5, -6, 7, 80, -9])}
SAMPLES = np.random.default_rng(0).integers(-(2**15), 2**15, LENGTH, np.int16)
SCALARS = [(100, 2**40 + 5, 40), (-7, -(2**35), 17), (0, 0, 0), (-32768, 3, 1), (32767, -1, 33)]


def kernels_of(bodies, folder):
    """A module's plan and kernels. Each body follows its `def` line."""
    path = folder / f"kernels_{folder.name}.py"
    definitions = (f"@kernel()\ndef k{i}{SIGNATURE}:\n{indent(body, '    ')}\n" for i, body in enumerate(bodies))
    path.write_text(PREAMBLE + "".join(definitions))
    spec = importlib.util.spec_from_file_location(path.stem, path)
    module = sys.modules[path.stem] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    plan = module.Whole(FIELDS["off"], module.Part(FIELDS["three"], FIELDS["table"].view(Words)))
    return plan, [getattr(module, f"k{i}") for i in range(len(bodies))]


def on_host(plan, kernel):
    """For each row of SCALARS: the result, and both arrays that were written."""
    results = []
    for scalars in SCALARS:
        arrays = SAMPLES, np.arange(LENGTH, dtype=np.int32), np.arange(LENGTH, dtype=np.uint8)
        result = kernel(plan, *scalars, *(each.view(Words) for each in arrays))
        results.append([result, *arrays[1].tolist(), *arrays[2].tolist()])
    return results


def in_python(plan, kernel):
    with patch.object(Kernel, "__call__", lambda self, *arguments: self.function(*arguments)):
        return on_host(plan, kernel)


def in_c(kernels, folder):
    """The sanitisers stop the program at anything that C leaves undefined."""
    for name, text in library_sources(open_background("paper"), Options()).items():
        (folder / name).write_text(text)
    runs = "".join(f"run({each.name}, {a}, {b}, {n});\n" for each in kernels for a, b, n in SCALARS)
    (folder / "main.c").write_text(f"""#include <stdio.h>
        #include "fvq.h"
        #include "fvq_tables.h"
        #include "fvq_primitives.h"
        #define FVQ_OFF {FIELDS["off"]}
        #define FVQ_THREE {FIELDS["three"]}
        const int8_t fvq_table[] = {{{initialiser(FIELDS["table"])}}};
        const int16_t samples[] = {{{initialiser(SAMPLES)}}};
        {translate(kernels, FIELDS)}
        typedef int64_t kernel(int32_t, int64_t, int, const int16_t *, int32_t *, uint8_t *);
        static void run(kernel *k, int a, int64_t b, int n)
        {{
            int32_t out[{LENGTH}];
            uint8_t small[{LENGTH}];
            for (int i = 0; i < {LENGTH}; i++) out[i] = small[i] = i;
            printf("%lld ", (long long)k(a, b, n, samples, out, small));
            for (int i = 0; i < {2 * LENGTH}; i++) printf("%d ", i < {LENGTH} ? out[i] : small[i - {LENGTH}]);
        }}
        int main(void) {{ {runs} }}""")
    flags = ["-std=c99", "-pedantic-errors", "-w", "-fsanitize=address,undefined", "-fno-sanitize-recover"]
    subprocess.run(["cc", *flags, "main.c"], cwd=folder, check=True)
    printed = subprocess.run([folder / "a.out"], stdout=subprocess.PIPE, check=True).stdout
    return np.array(printed.split(), np.int64).reshape(len(kernels), len(SCALARS), -1).tolist()


class Writer:
    """Writes a body in which no value overflows and no index is out of bounds. It may break any other rule."""

    def __init__(self, seed):
        self.random, self.count = random.Random(seed), 0
        self.pick = self.random.choice

    def body(self):
        names = {"a": "i32", "n": "Index", "x": "In", "out": "Out", "small": "Out"}
        return "\n".join([*self.block(names, 3, 7), f"return {self.wide(names)}"])

    def named(self, names, *kinds):
        return self.pick([name for name, kind in names.items() if kind in kinds])

    def element(self, names, *kinds):
        return f"{self.named(names, *kinds)}[({self.short(names, 1)}) & 7]"

    def short(self, names, depth=2):
        """An expression of at most 16 bits and a sign."""
        if depth == 0 or self.random.random() < 0.15:
            constant = self.pick(["limit", "d.part.three", "d.off", str(self.random.randint(-40, 40))])
            return self.pick([constant, *(self.named(names, "i32", "Index", "variable", "frame") for _ in range(3))])

        def e():
            return self.short(names, depth - 1)

        return self.pick(
            [
                lambda: f"i16({e()} {self.pick('+-&|^')} {e()} {self.pick('+-&|^')} {e()})",
                lambda: f"{self.pick(['i8', 'u8', 'i16', 'u16'])}({e()} * i8({e()}) - -{e()})",
                lambda: f"i16({e()} {self.pick(['<<', '>>'])} ({e()} & 7))",
                lambda: f"({e()} // ({e()} | 1))",
                lambda: f"(quotient({e()}, {(name := self.named(names, 'i32', 'frame'))}) if {name} != 0 else {e()})",
                lambda: f"({e()} if {self.test(names, depth - 1)} else {e()})",
                lambda: f"i16({self.wide(names, depth - 1)} >> {self.random.randint(0, 40)})",
                lambda: f"i16({self.element(names, 'In', 'Out', 'scratch')})",
                lambda: self.pick([f"look_up(d.part, {e()})", f"low_half({e()} * 999)", f"signal('s', {e()})"]),
                lambda: self.pick([f"bump(out[{self.random.randint(0, 7)}:], {e()})", f"sign({e()})", *[e()] * 20]),
            ]
        )()

    def wide(self, names, depth=2):
        a, b, c = (self.short(names, depth) for _ in range(3))
        return self.pick([f"(b + i64({a}) * {b} * {c})", f"(b // ({a} | 1) - {b})", f"(b if d.off else {a}) * {b} * 9"])

    def test(self, names, depth=1):
        first, second = (f"{self.short(names, depth)} {self.pick(['<', '>=', '==', '!='])} a" for _ in range(2))
        return self.pick([first, f"{first} and {second}", f"not ({first}) or {second}", f"d.off or {first}", "n & 1"])

    def block(self, outer, depth, length=3):
        names = dict(outer)
        return [line for _ in range(self.random.randint(1, length)) for line in self.statement(names, depth)]

    def nested(self, head, names, depth):
        return [head, *(f"    {line}" for line in self.block(names, depth - 1))]

    def statement(self, names, depth):
        self.count += 1
        name, value, in_lanes = f"v{self.count}", self.short(names), "frame" in names.values()
        kinds = ["declare", "assign", "assign", "scratch", "store", "view"] + ["for", "if", "lanes"] * (depth > 0)
        match self.pick(kinds):
            case "assign" if "variable" in names.values():
                return [f"{self.named(names, 'variable')} {self.pick(['=', '^=', '&='])} {value}"]
            case "scratch":
                element, names[name] = self.pick(["i8", "u8", "i16", "u16", "i32"]), "scratch"
                return [f"{name} = scratch({element}, 8)", "for i in range(8):", f"    {name}[i] = {value} * i"]
            case "store" if not in_lanes or "scratch" in names.values():
                target = self.element(names, "scratch", *["Out"] * (not in_lanes))
                return [f"{target} {self.pick(['=', '+=', '^=', '-='])} {value}"]
            case "view":
                array, names[name] = self.named(names, "In"), "In"
                frame = in_lanes and f"row(x, {self.named(names, 'frame')}, 2, {self.pick([8, 21])})"
                return [f"{name} = {frame or f'{array}[n & 3:]'}"]
            case "for":
                bounds = self.pick(["3", "4, 0, -1", "n & 3", "-2, n & 7, 3", "0, 3 - (n & 6), (n & 2) - 1"])
                leave = [f"    if {name} == 2:", "        break"] * (self.random.random() < 0.3)
                head = f"for {name} in {self.pick(['range', 'unrolled'])}({bounds}):"
                return self.nested(head, names | {name: "Index"}, depth) + leave
            case "if":
                test = self.pick(["n > 9", "not d.off"] + [self.test(names)] * (1 if in_lanes else 6))
                return self.nested(f"if {test}:", names, depth) + self.nested("else:", names, depth)
            case "lanes" if not in_lanes:
                shared = {each: "i32" if kind == "variable" else kind for each, kind in names.items()}
                inner = {each: kind for each, kind in shared.items() if kind not in ("Out", "scratch")}
                inner[name] = "frame"
                lines = [line for _ in range(3) for line in self.statement(inner, depth - 1)]
                lines += [f"out[2 * {name} + 1] += {self.short(inner)}", f"small[{name}] = {self.short(inner)}"]
                return [f"for {name} in lanes(n, {self.pick([8, 16, 64])}):", *(f"    {line}" for line in lines)]
        names[name] = "variable"
        return [f"{name}: i32 = {value}"]

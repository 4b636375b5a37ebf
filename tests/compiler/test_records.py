"""Records mean the same in Python, on the host and in C."""

from __future__ import annotations

import subprocess
from dataclasses import dataclass
from unittest.mock import patch

import numpy as np
import pytest
from tools import needs

from firmware_model.structs import struct_definitions
from firmware_model.translator import translate
from fixedvq.compiler.kinds import layout
from fixedvq.compiler.language import (
    Const,
    In,
    Index,
    Kernel,
    Out,
    Plan,
    Record,
    as_record,
    as_words,
    clear,
    i8,
    i16,
    i32,
    i64,
    kernel,
    lanes,
    local,
    sized,
    u8,
    u16,
)
from fixedvq.compiler.syntax import check
from fixedvq.compiler.tree import KernelSyntaxError

SPARE = 2


@dataclass(frozen=True, eq=False)
class Sizes(Plan):
    taps: Index
    extra: Index


class Sums(Record):
    count: i32
    totals: Out[i32] = sized("taps")


class Room(Record):
    wide: Out[i64] = sized("extra")
    narrow: Out[i16] = sized("taps + SPARE")


class Filter(Record):
    started: bool
    line: Out[i8] = sized("(taps + 1) // 2")
    small: u16  # it wraps
    unused: Out[i64] = sized("extra")
    sums: Sums
    flag: u8
    room: Room
    place: Index


@kernel()
def first_total(sums: Const[Sums]) -> i32:
    return sums.totals[0] + sums.count


@kernel()
def last_or_zero(d: Sizes, values: In[i64]) -> i64:
    return values[d.extra - 1] if d.extra else 0


@kernel()
def step(d: Sizes, filters: Filter, n: Index, x: i32) -> i64:
    own, copy = filters[n], local(Sums, d)
    if not own.started:
        clear(own.sums.totals)
    own.started = x > 0
    own.small -= x * 1000
    own.flag = x * 77
    own.line[own.place] = x * 50
    own.place = own.place + 1 if own.place + 1 < (d.taps + 1) >> 1 else 0
    own.room.narrow[d.taps + 1] = x * 9000
    own.sums.count += 1
    own.sums.totals[d.taps - 1] += own.small + own.flag + own.line[0] + own.room.narrow[d.taps + 1]
    words, source = as_words(copy), as_words(own.sums)
    for i in range(d.taps + 1):
        words[i] = source[i] + 1
    if x == 3:
        clear(own.sums)
    if x == 5:
        clear(filters[2])
    return first_total(as_record(Sums, d, words)) + copy.totals[d.taps - 1] + last_or_zero(d, own.unused)


CALLS = [(0, 4), (1, -2), (2, 9), (1, 3), (1, 7), (0, -1), (0, 5), (0, 2)]
PLANS = [Sizes(1, 0), Sizes(5, 0), Sizes(4, 3)]


def run(plan):
    filters = Filter.zeroed(plan, 3)
    return [step(plan, filters, *each) for each in CALLS], filters.tobytes()


@pytest.mark.parametrize("plan", PLANS)
def test_one_build_gives_pythons_results_and_bytes_for_every_size(plan):
    on_host = run(plan)
    with patch.object(Kernel, "__call__", lambda self, *arguments: self.function(*arguments)):
        assert run(plan) == on_host
    assert len(set(on_host[0])) > 5


@needs("cc")
@pytest.mark.parametrize("plan", PLANS)
def test_c_gives_the_same_results_and_bytes(plan, tmp_path):
    calls = "".join(f'printf("%lld ", (long long)step(filters, {n}, {x}));' for n, x in CALLS)
    (tmp_path / "main.c").write_text(f"""#include <stdint.h>
        #include <stdio.h>
        #define FVQ_HELPER static
        #define FVQ_STAGE static
        #define FVQ_KEEP_LOOP
        #define FVQ_TAPS {plan.taps}
        #define FVQ_EXTRA {plan.extra}
        {struct_definitions([Filter], plan.by_name)}
        {translate([step], plan.by_name)}
        static fvq_filter filters[3];
        int main(void)
        {{
            {calls}
            for (size_t i = 0; i < sizeof filters; i++) printf("%d ", ((unsigned char *)filters)[i]);
        }}""")
    flags = ["-std=c99", "-pedantic-errors", "-Wconversion", "-Werror", "-fsanitize=address,undefined"]
    subprocess.run(["cc", *flags, "-fno-sanitize-recover", "main.c"], cwd=tmp_path, check=True)
    printed = subprocess.run([tmp_path / "a.out"], stdout=subprocess.PIPE, check=True).stdout
    results, memory = run(plan)
    assert list(map(int, printed.split())) == [*results, *memory]


def test_a_record_of_other_sizes_is_refused():
    assert layout(Filter, PLANS[0]) != layout(Filter, PLANS[1])
    with pytest.raises(TypeError, match="Filter"):
        step(PLANS[1], Filter.zeroed(PLANS[0]), 0, 1)


def test_a_column_is_a_plain_view_of_every_record():
    sums = Sums.zeroed(PLANS[1], 3)
    sums["totals"][:, 0] = [7, 8, 9]
    assert [first_total.function(sums[n]) for n in range(3)] == [7, 8, 9]
    assert np.asarray(as_words(sums)).tolist()[6:8] == [0, 8]


@kernel()
def copy_frames(source: In[i32], target: Out[i32]) -> None:
    for t in lanes(4):
        target[t] = source[t]


@kernel()
def writes_a_constant(sums: Const[Sums]) -> None:
    sums.totals[0] = 1


@kernel()
def hands_on_a_constant(d: Sizes, own: Const[Filter]) -> None:
    step(d, own, 0, 1)


@kernel()
def reads_bytes_as_words(own: Filter) -> i32:
    return as_words(own)[0]


@kernel()
def clears_an_unknown_length(values: Out[i32]) -> None:
    clear(values)


@kernel()
def moves_a_record(filters: Filter) -> None:
    own = filters[0]
    own = filters[1]
    own.flag = 1


@kernel()
def overlaps_in_lanes(sums: Sums) -> None:
    copy_frames(sums.totals, sums.totals[1:])


@pytest.mark.parametrize(
    ("refused", "reason"),
    [
        (writes_a_constant, "cannot be written"),
        (hands_on_a_constant, "Filter is needed"),
        (reads_bytes_as_words, "32-bit words alone"),
        (clears_an_unknown_length, "field of one"),
        (moves_a_record, "cannot be written"),
        (overlaps_in_lanes, "passed twice"),
    ],
)
def test_what_could_differ_is_refused(refused, reason):
    with pytest.raises(KernelSyntaxError, match=reason):
        check(refused)

"""The kernel language: what it counts, what it refuses, and the C that it becomes."""

from __future__ import annotations

import itertools
import os
import subprocess
import sys
from dataclasses import dataclass

import numpy as np
import pytest

from firmware_model.translator import translate
from fixedvq import observe
from fixedvq.compiler.language import (
    In,
    Index,
    Out,
    Plan,
    Variant,
    i8,
    i16,
    i32,
    i64,
    kernel,
    lanes,
    row,
    signal,
    u8,
    u16,
)
from fixedvq.kernels.elementary import LogPlan, log2_q15
from fixedvq.kernels.primitives import add_squared_gaps, bit_length, pair, quadratic, quadratic_term, saturate


@kernel("sums")
def sum_rows(rows: In[i16], count: Index, length: Index, out: Out[i32]) -> None:
    """Sum three times each row."""
    for t in lanes(count):
        values = row(rows, t, length, length)
        total: i32 = 0
        for i in range(length):
            # The factor is arbitrary.
            total += 3 * values[i]
        out[t] = signal("sum", saturate(total, 12))


@kernel("sums")
def sum_rows_with_one_more_multiply(rows: In[i16], count: Index, length: Index, out: Out[i32]) -> None:
    sum_rows(rows, count, length, out)
    out[0] = out[0] * 5


@dataclass(frozen=True, eq=False)
class Scale(Plan):
    doubles: Variant


@dataclass(frozen=True, eq=False)
class Holder(Plan):
    part: Scale


@dataclass(frozen=True, eq=False)
class Namesake(Plan):
    doubles: Index


@kernel()
def scale(d: Scale, other: Holder, x: i32) -> i32:
    if d.doubles:
        return 2 * x + other.part.doubles
    return x + other.part.doubles


@kernel()
def scale_beside(d: Scale, other: Namesake, x: i32) -> i32:
    return (x << d.doubles) + other.doubles


@kernel()
def add_rows(a: In[i8], b: In[u8], c: In[u16], e: In[i32], f: In[i64], count: Index, n: Index, out: Out[i64]) -> None:
    for t in lanes(count, 32):
        for i in range(n):
            narrow = row(a, t, n, n)[i] + row(b, t, n, n)[i] + row(c, t, n, n)[i]
            out[t * n + i] = row(f, t, n, n)[i] + row(e, t, n, n)[i] + narrow


@pytest.mark.parametrize(("count", "length"), [(1, 1), (15, 15), (16, 16), (17, 17), (50, 37)])
def test_counts_and_ranges_ignore_padding_lanes(count, length):
    rows = np.random.default_rng(count).integers(-300, 300, (count, length), np.int16)
    exact, plain, counted = 3 * rows.sum(axis=1), np.empty(count, np.int32), np.empty(count, np.int32)
    sum_rows(rows, count, length, plain)
    with observe() as seen:
        sum_rows(rows, count, length, counted)
    assert np.array_equal(plain, exact.clip(-2048, 2047))
    assert np.array_equal(counted, plain)
    assert seen.stages["sums"]["mul"] == seen.stages["sums"]["add"] == count * length
    extent = seen.signals["sum"]
    assert (extent.low, extent.high, extent.values) == (plain.min(), plain.max(), count)
    assert extent.saturations == np.sum(exact != plain)


@pytest.mark.parametrize("length", [1, 3, 4, 15, 16, 21])
def test_rows_of_every_element_type_reach_their_lanes(length):
    rng = np.random.default_rng(length)
    rows = [
        rng.integers(np.iinfo(each).min, np.iinfo(each).max, (70, length), each) for each in ("i1", "u1", "u2", "i4")
    ]
    wide, out = rng.integers(-(2**60), 2**60, (70, length)), np.empty((70, length), np.int64)
    add_rows(*rows, wide, 70, length, out)
    assert np.array_equal(out, sum(rows, wide))


def test_arguments_that_would_change_the_meaning_never_reach_a_kernel():
    words = np.zeros(64, np.int32)
    with pytest.raises(OverflowError, match="cannot hold"):
        sum_rows(np.ones(4, np.int16), 2**32 + 1, 4, words)
    with pytest.raises(ValueError, match="overlap"):
        sum_rows(words.view(np.int16), 4, 4, words[1:])
    with pytest.raises(TypeError, match="needs a LogPlan"):
        log2_q15(Plan(), 1)
    with pytest.raises(OverflowError, match="log_table"):
        log2_q15(LogPlan(1, np.array([0, 1, 70000])), 1)


def test_each_variant_has_its_own_build_and_namesakes_stay_apart():
    for doubles, other in itertools.product((0, 1), (0, 1, 5)):
        assert scale(Scale(doubles), Holder(Scale(other)), 100) == 100 * (1 + doubles) + other
        assert scale_beside(Scale(doubles), Namesake(other), 100) == 100 * (1 + doubles) + other


def test_the_hosts_own_instructions_match_the_kernels_that_they_stand_for():
    rng = np.random.default_rng(0)
    for x in [0, *(2**k + step for k in range(31) for step in (-1, 0, 1)), 2**31 - 1]:
        assert bit_length(x) == bit_length.function(x) == x.bit_length()
    for low, high, other in rng.integers(-2048, 2048, (200, 3)).tolist():
        pairs = 7, pair(low, high), pair(other, low)
        assert add_squared_gaps(*pairs) == add_squared_gaps.function(*pairs)
        terms = 7, pair(1 + low % 127, high), quadratic_term(other >> 4)
        assert quadratic(*terms) == quadratic.function(*terms)


def test_one_more_multiply_is_counted_as_one_more():
    rows, out, totals = np.ones((20, 4), np.int16), np.empty(20, np.int32), []
    for each in (sum_rows, sum_rows_with_one_more_multiply):
        with observe() as seen:
            each(rows, 20, 4, out)
        totals.append(seen.total())
    assert totals[1]["mul"] == totals[0]["mul"] + 1
    assert totals[1]["add"] == totals[0]["add"]


@pytest.mark.parametrize("rows", [np.ones((4, 4)), np.ones((4, 8), np.int16)[:, ::2]], ids=["float", "strided"])
def test_an_array_of_the_wrong_kind_never_reaches_a_kernel(rows):
    with pytest.raises(TypeError, match="contiguous"):
        sum_rows(rows, 4, 4, np.empty(4, np.int32))


def test_each_argument_is_checked_and_none_is_kept():
    rows, out = np.ones((4, 4), np.int16), np.zeros(4, np.int32)
    counts = sys.getrefcount(rows), sys.getrefcount(rows.dtype)
    for wrong in (None, [0] * 4, bytearray(16), out.view(np.uint32), out.view(">i4"), np.frombuffer(bytes(16), "i4")):
        with pytest.raises(TypeError, match=r"contiguous Out\[i32\] for out"):
            sum_rows(rows, 4, 4, wrong)
    for wrong in (2**31, -(2**31) - 1, 2**64, None):
        with pytest.raises(OverflowError, match="cannot hold"):
            sum_rows(rows, wrong, 4, out)
    for arguments in ((rows, 4, 4), (rows, 4, 4, out, out)):
        with pytest.raises(ValueError, match="takes 4 arguments"):
            sum_rows(*arguments)
    sum_rows(rows, -(2**31), 4, out[:0])
    assert not out.any()
    sum_rows(rows, np.int64(4), 4, out)
    del arguments
    assert out.all()
    assert (sys.getrefcount(rows), sys.getrefcount(rows.dtype)) == counts


def test_c_keeps_names_and_comments():
    text = translate([sum_rows], {})
    assert "/* Sum three times each row. */" in text
    assert "/* The factor is arbitrary. */" in text
    assert "total += 3 * values[i];" in text


def test_a_changed_callee_is_never_served_from_the_cache(tmp_path):
    head = "from fixedvq.compiler.language import i32, kernel\n"
    (tmp_path / "outer.py").write_text(
        f"{head}from inner import g\n@kernel()\ndef f(x: i32) -> i32:\n    return g(x)\n"
    )
    (tmp_path / "a file").touch()
    for factor, cache in [(2, "cache"), (3, "cache"), (4, "a file/cannot be written")]:
        (tmp_path / "inner.py").write_text(f"{head}@kernel()\ndef g(x: i32) -> i32:\n    return {factor} * x\n")
        environment = os.environ | {"XDG_CACHE_HOME": str(tmp_path / cache)}
        command = [sys.executable, "-B", "-c", "import outer; print(outer.f(10))"]
        assert int(subprocess.check_output(command, cwd=tmp_path, env=environment)) == 10 * factor

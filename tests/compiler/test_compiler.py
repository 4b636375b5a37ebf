"""The kernel language: what it counts, what it refuses, and the C that it becomes."""

from __future__ import annotations

import os
import subprocess
import sys

import numpy as np
import pytest

from firmware_model.translator import translate
from fixedvq import observe
from fixedvq.compiler.language import In, Index, Out, i16, i32, kernel, lanes, row, signal
from fixedvq.kernels.primitives import saturate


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

"""What only the host's build does: whole stores to frames' rows, and the key that its cache is under."""

import os
import subprocess
import sys

import numpy as np
import pytest

from fixedvq.compiler.language import In, Index, Out, i8, i32, kernel, lanes, row, u16


@kernel()
def spread_rows(given: In[i32], count: Index, n: Index, small: Out[i8], middle: Out[u16], large: Out[i32]) -> None:
    for t in lanes(count):
        frame = row(given, t, n, n)
        for i in range(n):
            small[t * n + i] = frame[i]
        for i in range(n):
            middle[t * n + i] = frame[i]
        for i in range(n):
            large[t * n + i] = frame[i]


@pytest.mark.parametrize("count", [1, 16, 37])
def test_rows_of_every_length_are_written_whole_and_nothing_after_them(count):
    for length in range(1, 35):
        given = np.random.default_rng(length).integers(-(2**31), 2**31, count * length, np.int32)
        outs = [np.full(len(given) + 16, 7, dtype) for dtype in (np.int8, np.uint16, np.int32)]
        spread_rows(given, count, length, *outs)
        for out in outs:
            assert out.tolist() == given.astype(out.dtype).tolist() + [7] * 16


IMPORTED = """
from dataclasses import dataclass
from fixedvq.compiler.language import Index, Plan
FACTOR = {factor}
@dataclass(frozen=True, eq=False)
class Inner(Plan):
    {first}: Index
    {second}: Index
@dataclass(frozen=True, eq=False)
class Outer(Plan):
    inner: Inner
plan = Outer(Inner(a=5, b=7))
"""
KERNEL = """
from fixedvq.compiler.language import i32, kernel
from imported import FACTOR, Outer, plan
@kernel()
def f(d: Outer) -> i32:
    return FACTOR * d.inner.a
print(f(plan))
"""


def test_a_changed_constant_or_plan_of_another_module_is_never_served_from_the_cache(tmp_path):
    (tmp_path / "main.py").write_text(KERNEL)
    environment = os.environ | {"XDG_CACHE_HOME": str(tmp_path / "cache")}
    for factor, first, second in [(2, "a", "b"), (3, "a", "b"), (3, "b", "a")]:
        (tmp_path / "imported.py").write_text(IMPORTED.format(factor=factor, first=first, second=second))
        assert int(subprocess.check_output([sys.executable, "-B", tmp_path / "main.py"], env=environment)) == 5 * factor

"""A kernel gives the same result in Python, on the host and in C, or is refused with its file and line."""

from __future__ import annotations

import os
import shutil
from contextlib import suppress

import pytest
from three_forms import PREAMBLE, Writer, in_c, in_python, kernels_of, on_host

from fixedvq import observe
from fixedvq.compiler.syntax import check
from fixedvq.compiler.tree import KernelSyntaxError

needs_c = pytest.mark.skipif(not shutil.which("cc"), reason="it needs a C compiler")

# Each body, and its result for a = 100, b = 2^40 + 5 and n = 40.
AGREED = {
    "brackets": (
        "return (a - (n - 3)) * (a + n >> 2) - (-a << 3) + (1 if a < n and (n > 3 or a == 0) else a & n | 3)",
        3040,
    ),
    "a local named like a constant": ("limit = a\nreturn limit + 1", 101),
    "a parameter named like a constant": ("return look_up(d.part, a) + limit", 1),
    "a loop that counts down": ("s = 0\nfor i in range(4, 0, -1):\n    s += i\nreturn s", 10),
    "a step of unknown sign": ("s = 0\nfor i in range(9, 0, 1 - 2 * (n >> 4)):\n    s += i\nreturn s", 18),
    "a bound that the body changes": ("m = n\nfor i in range(m):\n    m -= 1\nreturn m", 0),
    "a bound in memory": ("for i in range(Index(out[3])):\n    out[3] += 1\nreturn out[3]", 6),
    "a wide constant": ("return i64(1) + (i64(1) << 40)", 2**40 + 1),
    "the lowest word": ("return i64(LOWEST) - 1", -(2**31) - 1),
    "a constant floor": ("return -7 // 2", -4),
    "floors": ("return (-a // 8) * 1000 + b // -(i64(1) << 40)", -13002),
    "a quotient": ("return quotient(-a, 8)", -12),
    "a narrow scratch": ("s = scratch(i16, 1)\ns[0] = 70000\nreturn s[0]", 4464),
    "a narrow update": ("small[9] -= a\nreturn small[9]", 165),
    "a narrowing cast": ("return i32(b) + u8(-1) + i8(200)", 204),
    "a negative shifted left": ("m = -n\nm <<= 2\nreturn m + (-3 << (n & 8))", -928),
    "a view of scratch": ("s = scratch(i32, 2)\nv = s[1:]\nv[0] = 5\nreturn s[1]", 5),
    "a choice that the design makes": ("return (b if d.off else a) * 100000000", 10**10),
    "a choice of calls": ("c = bump(out, 1) if a < 0 else 2\nreturn c + out[0]", 2),
    "a short circuit": ("if a > 0 or bump(out, 1) > 0:\n    return out[0]\nreturn 9", 0),
    "a name in two resolved blocks": ("if not d.off:\n    v = 1\n    out[0] = v\nv = 2\nreturn v + out[0]", 3),
    "names that C has": (
        "short, int32_t, SHIFT_LEFT_32, limit_ = 1, 2, 3, 4\nreturn short + int32_t + (SHIFT_LEFT_32 << limit_)",
        51,
    ),
    "a comment that would end early": ("return a  # a */ b\n", 100),
    "a part of a plan by name": ("p = d.part\nreturn p.table[1] + look_up(p, 0)", 130),
    "a guarded division in lanes": ("for t in lanes(n):\n    out[t] = 80 // t if t > 0 else 0\nreturn out[3]", 26),
    "a guarded read in lanes": (
        "for t in lanes(n):\n    out[t] = d.part.table[t << 25] if t == 0 else 1\nreturn out[0]",
        -128,
    ),
    "an update in lanes": ("for t in lanes(n):\n    out[t] += 1\nreturn out[39]", 40),
    "lanes in lanes": (
        "for t in lanes(n):\n    s = scratch(i32, 20)\n    for u in lanes(20):\n        s[u] = t\n    out[t] = s[19]\n"
        "return out[7]",
        7,
    ),
}

# Each body, whose last line is at fault, and a part of the reason.
REFUSED = {
    "while": ("while a > 0: pass", "unsupported statement"),
    "a float": ("return a * 0.5", "unsupported expression"),
    "a true division": ("return a / 2", "unsupported expression"),
    "a Python function": ("return abs(a)", "unsupported expression"),
    "recursion": ("return k0(d, a, b, n, x, out, small)", "cannot call itself"),
    "writing an input": ("x[0] = 1", "cannot be written"),
    "writing a parameter": ("a = 1", "cannot be written"),
    "writing a counter": ("for i in range(3):\n    i = 2", "cannot be written"),
    "data in an Index": ("m: Index = a + 1", "is i32 where Index is needed"),
    "a swap": ("out[0], out[1] = out[1], out[0]", "reads what it has written"),
    "a swap through a view": ("v = out[1:]\nout[1], out[2] = 5, v[0]", "reads what it has written"),
    "a call beside a read": ("return bump(out, 1) + out[0]", "two statements"),
    "a call in an update": ("out[0] += bump(out, 1)", "two statements"),
    "a constant's name before a local's": ("for i in range(2):\n    limit = 1\nreturn limit", "unsupported expression"),
    "a wide constant expression": ("return i64(1) + (1 << 40)", "no result in 32 bits"),
    "a wide named constant": ("return b + WIDE", "must fit 32 bits"),
    "a wide product of constants": ("return 100000 * 100000", "must fit 32 bits"),
    "a wide shift count": ("return a >> b", "is i64 where i32 is needed"),
    "a division by zero": ("return a // 0", "no result"),
    "a negative index": ("return x[-1]", "cannot be negative"),
    "a step of zero": ("for i in range(0, 3, 0): out[0] = 1", "a step other than 0"),
    "a path without a result": ("if a > 0: return 1", "every path"),
    "a view that outlives its array": ("v = out\nif n > 0:\n    s = scratch(i32, 1)\n    v = s", "another array"),
    "a row outside lanes": ("v = row(x, n, 2, 2); return v[0]", "outside a `lanes` loop"),
    "one array twice for lanes": ("copy_frames(out, out[1:])", "passed twice"),
}
IN_LANES = {
    "a histogram": ("out[x[t] & 7] += 1", "index it only by"),
    "a shared element": ("out[0] = t", "index it only by"),
    "a neighbour's element": ("out[t] = out[t + 1]", "index it only by"),
    "rows that overlap": ("for i in range(3): out[2 * t + i] = t", "index it only by"),
    "two layouts": ("out[t], out[2 * t + 1] = 1, 2", "index it only by"),
    "a sum over frames": ("total += x[t]", "carries a value"),
    "a shared array in a call": ("bump(out, 1)", "may write"),
    "a branch on data": ("if x[t] > 0: out[t] = 1", "a branch"),
    "a bound from data": ("for i in range(t): out[t] = i", "bounds"),
    "a view by frame": ("v = x[t:]", "use `row`"),
    "an Index by frame": ("m = 0; m = t", "declare it i32"),
    "a chosen write": ("s = scratch(i32, 1); out[t] = bump(s, 1) if t > 3 else 0", "whether a call writes"),
    "a break": ("break", "cannot leave"),
    "a return": ("return 1", "cannot leave"),
}
REFUSED |= {
    f"{name} in lanes": (f"total: i32 = 0\nfor t in lanes(n):\n    {line}", reason)
    for name, (line, reason) in IN_LANES.items()
}


@needs_c
def test_awkward_kernels_agree(tmp_path):
    plan, kernels = kernels_of([body for body, _ in AGREED.values()], tmp_path)
    for (name, (_, expected)), kernel, c in zip(AGREED.items(), kernels, in_c(kernels, tmp_path), strict=True):
        assert in_python(plan, kernel) == on_host(plan, kernel) == c, name
        assert c[0][0] == expected, name


@pytest.mark.parametrize(("body", "reason"), REFUSED.values(), ids=REFUSED)
def test_what_could_differ_is_refused_with_its_line(body, reason, tmp_path):
    _, [kernel] = kernels_of([body if "return" in body.replace("    return", "") else f"{body}\nreturn 0"], tmp_path)
    line = kernel.function.__code__.co_firstlineno + 2 + body.count("\n")
    with pytest.raises(KernelSyntaxError, match=rf"kernels_\w+.py:{line}: .*{reason}"):
        check(kernel)


def test_a_callee_may_not_branch_on_a_frames_data(tmp_path):
    _, [kernel] = kernels_of(["for t in lanes(n):\n    out[t] = sign(x[t])\nreturn 0"], tmp_path)
    line = PREAMBLE.splitlines().index("    if value < 0:") + 1
    with pytest.raises(KernelSyntaxError, match=f".py:{line}: inside `lanes`, a branch"):
        check(kernel)


@needs_c
def test_generated_kernels_agree(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    bodies = [Writer(seed).body() for seed in range(int(os.environ.get("FIXEDVQ_RANDOM_KERNELS", 40)))]
    (plan, kernels), accepted = kernels_of(bodies, tmp_path), {}
    for kernel, body in zip(kernels, bodies, strict=True):
        with suppress(KernelSyntaxError):
            accepted[check(kernel).kernel] = body
    assert len(accepted) > 0.7 * len(bodies)
    assert sum("lanes" in body for body in accepted.values()) > 0.15 * len(bodies)
    for number, ((kernel, body), c) in enumerate(zip(accepted.items(), in_c(list(accepted), tmp_path), strict=True)):
        assert in_python(plan, kernel) == on_host(plan, kernel) == c, body
        if number % 4 == 0:
            with observe():
                assert on_host(plan, kernel) == c, body

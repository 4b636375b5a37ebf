"""Primitives against fxpmath and Python's integers, as scalars and on vectors of frames."""

from __future__ import annotations

import math
from fractions import Fraction

import numpy as np
import pytest
from fxpmath import Fxp
from hypothesis import given
from hypothesis import strategies as st

from fixedvq import InputError, Overflow, Q, Rounding, load_design
from fixedvq.compiler.language import In, Index, Out, i32, kernel, lanes
from fixedvq.kernels import primitives
from fixedvq.kernels.elementary import ExpPlan, LogPlan, exp_negative_q15, log2_q15, nats_q14, square_root
from fixedvq.kernels.primitives import (
    clamp,
    divide,
    maximum,
    minimum,
    quadratic,
    quadratic_term,
    rescale,
    saturate,
    wrap,
)

BYTES = np.arange(-128, 128, dtype=np.int32)
EDGES = sorted({sign * 2**k + step for sign in (1, -1) for k in range(31) for step in range(-2, 3)})
WORDS = np.array([*EDGES, *np.random.default_rng(0).integers(-(2**30), 2**30, 500)], np.int32)
FXP_ROUNDING = {Rounding.FLOOR: "floor", Rounding.NEAREST: "nearest_posinf"}


@kernel()
def cast_all(x: In[i32], count: Index, shift: Index, rounding: Index, bits: Index, wraps: Index, out: Out[i32]) -> None:
    for t in lanes(count):
        rounded = rescale(x[t], shift, rounding)
        out[t] = wrap(rounded, bits) if wraps else saturate(rounded, bits)


@kernel()
def pairs(a: In[i32], b: In[i32], count: Index, out: Out[i32]) -> None:
    for t in lanes(count):
        out[4 * t], out[4 * t + 1] = minimum(a[t], b[t]), maximum(a[t], b[t])
        out[4 * t + 2], out[4 * t + 3] = clamp(a[t], -5, maximum(b[t], -5)), divide(a[t], maximum(b[t], 1))


@kernel()
def quadratics(coefficients: In[i32], x: In[i32], count: Index, out: Out[i32]) -> None:
    for t in lanes(count):
        out[t] = quadratic(7, coefficients[t], quadratic_term(x[t]))


def cast(values, shift, rounding, bits, overflow):
    out = np.empty_like(values)
    cast_all(values, len(values), shift, rounding == Rounding.NEAREST, bits, overflow == Overflow.WRAP, out)
    return out


@pytest.mark.parametrize("overflow", Overflow)
@pytest.mark.parametrize("rounding", Rounding)
def test_casts_agree_with_fxpmath(rounding, overflow):
    every_byte = [(BYTES, shift, bits) for shift in range(8) for bits in range(2, 9)]
    for values, shift, bits in [*every_byte, *((WORDS, *each) for each in [(0, 16), (1, 30), (15, 16), (29, 2)])]:
        reals = values / 2**shift
        theirs = Fxp(reals, True, bits, 0, rounding=FXP_ROUNDING[rounding], overflow=str(overflow)).val
        assert np.array_equal(cast(values, shift, rounding, bits, overflow), theirs)
        assert np.array_equal(Q(bits, 0).quantise(reals, rounding, overflow), theirs)


def test_formats_carry_fxp_in_and_out():
    word, given = Q(8, 5), Fxp([-4.0, 0.109375, 3.96875], True, 12, 8)
    assert word.quantise(given).tolist() == [-128, 4, 127]
    assert word.quantise(given, Rounding.FLOOR).tolist() == [-128, 3, 127]
    assert word.fxp([-128, 4]).dtype == "fxp-s8/5"
    assert word.fxp([-128, 4]).astype(float).tolist() == [-4, 0.125]
    assert (str(word), str(Q(16, 10, signed=False))) == ("Q2.5", "UQ6.10")
    with pytest.raises(InputError, match="NaN"):
        word.quantise([np.nan])


@pytest.mark.parametrize("values", [BYTES, np.array(EDGES, np.int32)], ids=["every byte", "edges"])
def test_two_operand_primitives_agree_with_python(values):
    a, b = (np.ascontiguousarray(each.ravel()) for each in np.meshgrid(values, values))
    pairs(a, b, len(a), out := np.empty((len(a), 4), np.int32))

    def expected(x, y):
        nearest = math.floor(Fraction(abs(x), max(y, 1)) + Fraction(1, 2))
        return [min(x, y), max(x, y), min(max(x, -5), max(y, -5)), nearest if x > 0 else -nearest]

    assert out.tolist() == [expected(x, y) for x, y in zip(a.tolist(), b.tolist(), strict=True)]


def test_quadratic_is_exact_for_every_feature_and_precision():
    x, a = (each.ravel().astype(np.int32) for each in np.meshgrid(BYTES, np.arange(1, 256)))
    for b in (32767 - 128 * a, 128 * a - 32767, 0 * a):
        quadratics((b << 16) + a, x, len(x), out := np.empty_like(x))
        assert np.array_equal(out, 7 + a * x * x + b * x)


@given(st.lists(st.sampled_from(EDGES) | st.integers(-(2**31), 2**31 - 1), min_size=3, max_size=3))
def test_native_primitives_match_their_definitions(values):
    total, a, b = values
    for native, arguments in [
        (primitives.wrapping_mac, (total, a, b)),
        (primitives.wrapping_add, (a, b)),
        (primitives.mac, (total >> 2, a >> 17, b >> 16)),
        (primitives.add_if_negative, (a >> 1, b >> 1)),
        (primitives.bit_length, (a & 2**31 - 1,)),
        (primitives.word_at, (WORDS, a % 100 * 4)),
        (primitives.multiplier, (a,)),
    ]:
        assert native(*arguments) == native.function(*arguments)


@pytest.mark.parametrize("bits", [1, 3, 5, 8])
def test_log_keeps_its_bound(bits):
    plan = LogPlan.of(load_design("paper", {"frontend.log_table_bits": bits}))
    values = [*range(1, 257), *(abs(each) for each in WORDS.tolist() if each), 2**31 - 1]
    worst = max(abs(log2_q15(plan, x) / 2**15 - math.log2(x)) for x in values)
    assert 0.1 / 4**bits < worst < 0.19 / 4**bits + 2**-13


def test_nats_keep_their_bound():
    for octaves_q15 in range(0, 32 << 15, 997):
        exact = octaves_q15 / 2 * math.log(2)
        assert abs(nats_q14(octaves_q15) - exact) <= 5e-5 * exact + 1


@pytest.mark.parametrize("bits", [3, 8])
def test_exp_keeps_its_bound(bits):
    plan, step = ExpPlan.of(load_design("paper", {"scoring.exp_table_bits": bits})), 8 / 2**bits
    for x_q14 in [*range(0, 9 << 14, 101), 2**30]:
        steps = math.floor(x_q14 / 2**14 / step)
        exact = math.exp(-steps * step) if steps < 2**bits - 1 else 0
        assert abs(exp_negative_q15(plan, x_q14) / 2**15 - exact) <= 2**-16


def test_square_root_and_wide_division_are_exact():
    roots = [abs(each) for each in WORDS.tolist() if each]
    for x in [*range(256), *(root * root + step for root in roots for step in (-1, 0, 1)), 2**62 - 1]:
        assert square_root(x) == math.isqrt(x)
    for quotient, divisor in zip(WORDS.tolist(), reversed(roots), strict=False):
        assert divide(quotient * (divisor + 2) + (divisor + 1) // 2, divisor + 2) == quotient

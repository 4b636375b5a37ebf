"""Operations on pairs of signed 16-bit values in one word. Each is one instruction with Arm's DSP extension.

A pair is written (low, high). As a complex number, low is its real part. No half of a result may overflow.
"""

from __future__ import annotations

from fixedvq.compiler.language import In, Index, i16, i32, i64, kernel
from fixedvq.kernels.primitives import high_half, pair, wrapping_mac, wrapping_multiply

ONES = 0x10001  # the pair (1, 1)


@kernel(counts_as=("load", "load"), native="FVQ_DSP")
def pair_at(values: In[i16], n: Index) -> i32:
    """Return (values[n], values[n + 1]). They need not lie in one aligned word."""
    return pair(values[n], values[n + 1])


@kernel(counts_as=(), native="FVQ_DSP")
def pair_of_lows(a: i32, b: i32) -> i32:
    """Return the low halves of a and b."""
    return pair(a, i16(b))


@kernel(counts_as=(), native="FVQ_DSP")
def pair_of_highs(a: i32, b: i32) -> i32:
    """Return (a >> 16, b >> 16)."""
    return pair(a >> 16, b >> 16)


@kernel(counts_as=("add", "add"), native="FVQ_DSP")
def add_pairs(a: i32, b: i32) -> i32:
    return pair(i16(a) + i16(b), (a >> 16) + (b >> 16))


@kernel(counts_as=("add", "add"), native="FVQ_DSP")
def subtract_pairs(a: i32, b: i32) -> i32:
    return pair(i16(a) - i16(b), (a >> 16) - (b >> 16))


@kernel(counts_as=("add", "add"), native="FVQ_DSP")
def add_times_i(a: i32, b: i32) -> i32:
    """Return a + i b."""
    return pair(i16(a) - (b >> 16), (a >> 16) + i16(b))


@kernel(counts_as=("add", "add"), native="FVQ_DSP")
def subtract_times_i(a: i32, b: i32) -> i32:
    """Return a - i b."""
    return pair(i16(a) + (b >> 16), (a >> 16) - i16(b))


@kernel(counts_as=("add", "shift") * 2, native="FVQ_DSP")
def halving_add(a: i32, b: i32) -> i32:
    """Return (a + b) >> 1 in each half."""
    return pair((i16(a) + i16(b)) >> 1, ((a >> 16) + (b >> 16)) >> 1)


@kernel(counts_as=("add", "shift") * 2, native="FVQ_DSP")
def halving_subtract(a: i32, b: i32) -> i32:
    """Return (a - b) >> 1 in each half."""
    return pair((i16(a) - i16(b)) >> 1, ((a >> 16) - (b >> 16)) >> 1)


@kernel(counts_as=("mul", "add") * 2, native="FVQ_DSP")
def add_dot(total: i32, a: i32, b: i32) -> i32:
    """Return total + a.low b.low + a.high b.high, modulo 2^32."""
    return wrapping_mac(wrapping_mac(total, i16(a), i16(b)), a >> 16, b >> 16)


@kernel(counts_as=("mul", "add", "wide") * 2, native="FVQ_DSP")
def add_long_dot(total: i64, a: i32, b: i32) -> i64:
    """Return total + a.low b.low + a.high b.high, in 64 bits."""
    return total + i16(a) * i16(b) + (a >> 16) * (b >> 16)


@kernel(counts_as=("mul", "add", "wide") * 2, native="FVQ_DSP")
def add_long_lag(total: i64, before: i32, now: i32) -> i64:
    """Return total + each of two samples times the one before it, in 64 bits."""
    return total + i16(now) * (before >> 16) + (now >> 16) * i16(now)


@kernel(counts_as=("mul", "add") * 2, native="FVQ_DSP")
def add_product_re(total: i32, a: i32, b: i32) -> i32:
    """Return total + the real part of a b."""
    return total + i16(a) * i16(b) - (a >> 16) * (b >> 16)


@kernel(counts_as=("mul", "add") * 2, native="FVQ_DSP")
def add_product_im(total: i32, a: i32, b: i32) -> i32:
    """Return total + the imaginary part of a b."""
    return total + i16(a) * (b >> 16) + (a >> 16) * i16(b)


@kernel(counts_as=("mul", "add") * 2, native="FVQ_DSP")
def add_small_products(total: i32, a: i32, b: i32) -> i32:
    """Return total + a.low b.high + a.high b.low, for halves from 0 to 255 in a and from 0 to 127 in b.

    Both products land in the top half of one multiplication, and nothing carries into it or out of it.
    """
    return total + high_half(wrapping_multiply(a, b))


@kernel(counts_as=("mul", "add"), native="FVQ_DSP")
def add_low_product(total: i32, a: i32, b: i32) -> i32:
    """Return total + a.low b.low."""
    return total + i16(a) * i16(b)


@kernel(counts_as=("mul", "shift", "add"), native="FVQ_DSP")
def add_scaled(total: i32, x: i32, weight: i32) -> i32:
    """Return total + ((x weight) >> 16), for any 32-bit x and a 16-bit weight."""
    return total + (x >> 16) * weight + (((x & 65535) * weight) >> 16)

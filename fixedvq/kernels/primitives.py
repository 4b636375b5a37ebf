"""Single operations. Each is counted as what a datapath would spend on it, however C spells it."""

from __future__ import annotations

from fixedvq.compiler.language import In, Index, i16, i32, i64, kernel, quotient, u16

NEAREST = 1  # as a rounding argument; 0 floors


@kernel(counts_as=("compare",), inline=True)
def minimum(a: i32, b: i32) -> i32:
    return a if a < b else b


@kernel(counts_as=("compare",), inline=True)
def maximum(a: i32, b: i32) -> i32:
    return a if a > b else b


@kernel(counts_as=("compare", "compare"), inline=True)
def clamp(x: i32, low: i32, high: i32) -> i32:
    return low if x < low else high if x > high else x


@kernel(counts_as=("saturate",), native="FVQ_THUMB1")
def saturate(x: i32, bits: Index) -> i32:
    """Limit x to a signed word of 1 to 31 bits."""
    return clamp(x, -(1 << (bits - 1)), (1 << (bits - 1)) - 1)


@kernel(counts_as=("logic",), inline=True)
def wrap(x: i32, bits: Index) -> i32:
    """Keep the low 1 to 30 bits of x, as a signed word."""
    return ((x & ((1 << bits) - 1)) ^ (1 << (bits - 1))) - (1 << (bits - 1))


@kernel(counts_as=("add", "compare"), inline=True)
def absolute(x: i32) -> i32:
    return -x if x < 0 else x


@kernel(counts_as=("logic",), inline=True)
def magnitude(x: i32) -> i32:
    """Return |x|, less one if x is negative: a step cheaper than the exact value, and it cannot overflow."""
    return x ^ (x >> 31)


@kernel(counts_as=("shift",), inline=True)
def rescale(x: i32, shift: Index, rounding: Index) -> i32:
    """Drop `shift` bits. Rounding 0 is toward minus infinity; 1 is to the nearest, ties up."""
    return (x + ((rounding << shift) >> 1)) >> shift


@kernel(counts_as=("logic",), inline=True)
def byte_of(word: i32, place: Index) -> i32:
    """Return one byte of a word, unsigned. Place 0 is the lowest."""
    return (word >> (8 * place)) & 255


@kernel(counts_as=("shift", "logic"), inline=True)
def with_byte(word: i32, place: Index, byte: i32) -> i32:
    """Return a word with an unsigned byte put in a place that was zero."""
    return wrapping_mac(word, byte, 1 << (8 * place))


@kernel(counts_as=("shift",), inline=True)
def high_half(word: i32) -> i32:
    """Return the top 16 bits of an unsigned word."""
    return (word >> 16) & 65535


@kernel(counts_as=(), inline=True)
def pair(low: i32, high: i32) -> i32:
    """Put two 16-bit values in one word."""
    return (high << 16) | (low & 65535)


@kernel(counts_as=("div",), native="FVQ_NARROW_DIVIDER")
def divide_unsigned(numerator: i64, denominator: i32) -> i32:
    """Return the floor of numerator / denominator, which must fit 31 bits. Neither is negative."""
    return i32(quotient(numerator, denominator))


@kernel(counts_as=("div",))
def divide(numerator: i64, denominator: i32) -> i32:
    """Divide by a positive number, to the nearest with ties away from zero. The result must fit 32 bits."""
    size = -numerator if numerator < 0 else numerator
    steps = divide_unsigned(size + (denominator >> 1), denominator)
    return -steps if numerator < 0 else steps


@kernel(counts_as=("logic",), native=True)
def bit_length(x: i32) -> i32:
    """Return the bits that x >= 0 needs."""
    length: i32 = 0
    for place in range(31):
        length += 1 if x >> place > 0 else 0
    return length


@kernel(counts_as=("load",), native=True)
def word_at(words: In[i32], offset: Index) -> i32:
    """Return the word that starts `offset` bytes in, which saves scaling an index that comes from a table."""
    return words[offset >> 2]


@kernel(counts_as=("load",), native="FVQ_LITTLE_ENDIAN")
def low_half_of(word: In[i32]) -> i32:
    """Return the signed low half of the first word, which a core loads in one step."""
    return i16(word[0])


@kernel(counts_as=("compare", "load"), native=True)
def entry_or_zero(table: In[u16], place: Index, last: Index) -> i32:
    """Read a table whose entry `last` is zero, as are all that would follow. Most reads can then be skipped."""
    return table[minimum(place, last)]


@kernel(counts_as=(), native=True)
def unfused(x: i32) -> i32:
    """Return x, which ends with a shift. An Arm instruction can shift one operand, so let that be the other one."""
    return x


@kernel(counts_as=(), native=True)
def multiplier(factor: i32) -> i32:
    """Return a factor, hidden from a C compiler that would turn one multiplication by it into shifts and adds."""
    return factor


@kernel(counts_as=(), native=True)
def barrier(a: i32, b: i32) -> None:
    """Do nothing. On Arm, which is short of registers, C must compute a and b before it loads or stores again."""
    return


@kernel(counts_as=("mul", "add"), native=True)
def mac(total: i32, a: i32, b: i32) -> i32:
    """Return total + a b, in one instruction on a core that has it."""
    return total + a * b


@kernel(counts_as=("compare", "add"), native=True)
def add_if_negative(total: i32, x: i32) -> i32:
    return total + minimum(x, 0)


@kernel(counts_as=("add", "mul", "add") * 2, native=True)
def add_squared_gaps(total: i32, a: i32, b: i32) -> i32:
    """Add to total the squared gaps between the halves of two pairs. Each gap must fit 16 bits."""
    low, high = i16(a) - i16(b), (a >> 16) - (b >> 16)
    return total + low * low + high * high


@kernel(counts_as=("add",), native=True)
def wrapping_add(a: i32, b: i32) -> i32:
    """Return a + b modulo 2^32."""
    return i32(i64(a) + b)


@kernel(counts_as=("add",), inline=True)
def wrapping_subtract(a: i32, b: i32) -> i32:
    """Return a - b modulo 2^32."""
    return wrapping_mac(a, b, -1)


@kernel(counts_as=("mul",), inline=True)
def wrapping_multiply(a: i32, b: i32) -> i32:
    """Return a b modulo 2^32."""
    return wrapping_mac(0, a, b)


@kernel(counts_as=("mul", "add"), native=True)
def wrapping_mac(total: i32, a: i32, b: i32) -> i32:
    """Return total + a b modulo 2^32."""
    return i32(total + i64(a) * b)


@kernel(counts_as=("mul",), native=True)
def quadratic_term(x: i32) -> i32:
    """Prepare an 8-bit x for `quadratic`. Only `quadratic` reads the result, whose form differs between cores."""
    return (x << 16) + x * x


@kernel(counts_as=(), native=True)
def quadratic_shortfall(term: i32) -> i32:
    """Return what `quadratic` leaves out for this term, whatever the coefficients: nothing, except on RISC-V."""
    return 0


@kernel(counts_as=("mul", "mul", "add", "add"), native=True)
def quadratic(total: i32, coefficients: i32, term: i32) -> i32:
    """Return total + a x^2 + b x, for coefficients = b 2^16 + a with 0 < a < 256 and a x + b within 16 bits."""
    x = term >> 16
    return total + (coefficients & 0xFFFF) * x * x + (coefficients >> 16) * x

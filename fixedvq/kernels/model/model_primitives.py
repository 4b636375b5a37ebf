"""Single operations of scoring and training, whose C is written by hand."""

from __future__ import annotations

from fixedvq.compiler.language import In, Index, i32, kernel
from fixedvq.kernels.primitives import byte_of, quadratic, wrap


@kernel(counts_as=(), native=True)
def narrow_term(x: i32) -> i32:
    """Prepare an 8-bit x for `narrow_quadratic` and `add_narrow_gap`. The result's form differs between cores."""
    return (x << 16) + x * x


@kernel(counts_as=("load", "load", "shift", "add", "mul", "mul", "add"), native=True)
def narrow_quadratic(total: i32, words: In[i32], at: Index, member: Index, term: i32) -> i32:
    """Return total + a x (x - 2 mean), for the signed mean in one byte of a word and the a in that byte of the next."""
    mean = wrap(byte_of(words[at], member), 8)
    return quadratic(total, byte_of(words[at + 1], member) * (1 - (mean << 17)), term)


@kernel(counts_as=("load", "add", "mul", "add"), native=True)
def add_narrow_gap(total: i32, words: In[i32], at: Index, member: Index, term: i32) -> i32:
    """Return total + (x - mean)^2, for the signed mean in one byte of a word."""
    gap = (term >> 16) - wrap(byte_of(words[at], member), 8)
    return total + gap * gap


@kernel(counts_as=(), native=True)
def may_skip(is_needless: bool) -> bool:
    """Return whether to skip work that cannot change a result. A device does. The host's lanes cannot, and go on."""
    return False


@kernel(counts_as=(), native=True)
def running(total: i32) -> i32:
    """Return a running sum, hidden from a C compiler that would make a tree of it and run out of registers."""
    return total

"""The long FFT for a size that is no power of two, such as 400 = 25 x 4^2.

The first stage is a plain DFT of mixed_radix real values. It leaves a complex block for each of its bins up to the
middle one, and the usual radix-4 butterflies split those.
"""

from __future__ import annotations

from fixedvq.compiler.language import In, Index, Out, cursor, i32, kernel, scratch, signal, unrolled_by
from fixedvq.kernels.frontend.fft import FftPlan, split_complex_block
from fixedvq.kernels.pairs import add_scaled


@kernel(inline=True)
def frame_value(d: FftPlan, work: In[i32], n: Index, length: Index, shift: i32) -> i32:
    """Return value n of the frame, which is padded with zeros, without its low bits."""
    if n >= length:
        return 0
    value = work[2 * n if n < d.fft_slots else 2 * (n - d.fft_slots) + 1]
    return signal("windowed", (value + ((1 << shift) >> 1)) >> shift)


@kernel("fft")
def split_frame(d: FftPlan, work: Out[i32], length: Index, shift: i32) -> None:
    """With span = fft_size / mixed_radix, make slot n of block k the sum of x[n + j span] e^(2 pi i j k / mixed_radix).

    Terms j and mixed_radix - j share a cosine and a sine, so their sum and their difference are taken first.
    """
    span, terms = d.fft_size // d.mixed_radix, d.mixed_radix >> 1
    folded = scratch(i32, 2 * (d.mixed_radix >> 1))
    for n in range(span):
        first = frame_value(d, work, n, length, shift)
        for j in range(1, terms + 1):
            low, high = frame_value(d, work, n + j * span, length, shift), i32(0)
            if 2 * j < d.mixed_radix:
                high = frame_value(d, work, n + d.fft_size - j * span, length, shift)
            folded[2 * j - 2], folded[2 * j - 1] = (low + high) << 1, (low - high) << 1  # doubled for the Q15 roots
        slot, roots = work[2 * n :], d.radix_roots
        for _ in range(terms + 1):
            re, im, x = first, i32(0), cursor(folded)
            for j in unrolled_by(16, terms):
                re, im = add_scaled(re, x[2 * j], roots[2 * j]), add_scaled(im, x[2 * j + 1], roots[2 * j + 1])
            slot[0], slot[1] = signal("fft", re), signal("fft", im)
            slot, roots = slot[2 * span :], cursor(roots[2 * terms :])


@kernel("fft")
def split_blocks(d: FftPlan, work: Out[i32]) -> None:
    """Split every block in four, until each slot holds a bin."""
    w = d.twiddles
    for stage in range(4):
        step = (d.fft_size // d.mixed_radix) >> (2 * stage + 1)
        if step < 2:
            break
        for first in range(0, 2 * d.fft_slots, 4 * step):
            split_complex_block(d, work[first:], step, cursor(w))
            w = w[6:]

"""Frames onto principal axes, for arrays that did not come through the DCT, into which a verifier folds them."""

from __future__ import annotations

from fixedvq.compiler.language import In, Index, Out, i8, i16, i32, kernel
from fixedvq.design.formats import Q
from fixedvq.kernels.primitives import NEAREST, rescale

AXIS = Q(16, 14)
PROJECTION = Q(16, 9)  # a unit axis and 64 features within 4 give at most 32


@kernel("projection")
def project(frames: In[i8], count: Index, dimensions: Index, axes: In[i16], kept: Index, out: Out[i16]) -> None:
    for t in range(count):
        for k in range(kept):
            total_q19: i32 = 0
            for i in range(dimensions):
                total_q19 += frames[t * dimensions + i] * axes[k * dimensions + i]
            out[t * kept + k] = rescale(total_q19, 10, NEAREST)

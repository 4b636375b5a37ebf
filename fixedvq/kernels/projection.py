"""Projection onto principal axes, for the PCA estimator. A verifier folds its axes into the DCT's table instead."""

from __future__ import annotations

from fixedvq.compiler.language import In, Index, Out, i8, i16, i32, kernel
from fixedvq.design.formats import Q
from fixedvq.kernels.primitives import NEAREST, rescale

AXIS = Q(16, 14)
PROJECTION = Q(16, 9)  # an axis has length 1 and a frame at most 4 sqrt(64), so a projection is within 32


@kernel("projection")
def project(frames: In[i8], count: Index, dimensions: Index, axes: In[i16], kept: Index, out: Out[i16]) -> None:
    """out[t][k] = sum over i of frames[t][i] axes[k][i]. Q2.5 times Q1.14 is Q19, which is rounded to Q6.9."""
    for t in range(count):
        for k in range(kept):
            total_q19: i32 = 0
            for i in range(dimensions):
                total_q19 += frames[t * dimensions + i] * axes[k * dimensions + i]
            out[t * kept + k] = rescale(total_q19, 10, NEAREST)

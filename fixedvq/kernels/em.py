"""EM in the log domain. A component's share of a frame, its posterior probability, is exp(mixture's cost - its cost).

A frame therefore needs no division. Shares are UQ1.8.
"""

from __future__ import annotations

from fixedvq.compiler.language import In, Index, Out, i8, i32, kernel, lanes, row, scratch, u16, unrolled_by
from fixedvq.kernels.elementary import exp_negative_q15
from fixedvq.kernels.gaussians import MixturePlan, carry, clear_statistics, fit_mixture
from fixedvq.kernels.primitives import NEAREST, rescale
from fixedvq.kernels.scoring import combined_cost, component_keys, cost_of, prepare_terms

BLOCK = 16  # frames whose shares are held at once
SUMMED_FRAMES = 256  # whose shares of x^2 fit a word
WHOLE_SHARE = 256  # 1 in UQ1.8


@kernel("shares")
def find_shares(
    d: MixturePlan, frames: In[i8], count: Index, model: In[i32], components: Index, shares: Out[u16]
) -> None:
    for t in lanes(count):
        terms, keys = scratch(i32, d.dimensions), scratch(i32, d.most_components)
        prepare_terms(d, row(frames, t, d.dimensions, d.dimensions), terms)
        total = combined_cost(d, keys, components, component_keys(d, terms, model, components, keys))
        base = total - (1 << (d.exp.exp_shift - 1))  # half a step of the table rounds to the nearest
        for m in unrolled_by(4, components):
            shares[t * components + m] = rescale(exp_negative_q15(d.exp, cost_of(keys[m]) - base), 7, NEAREST)


@kernel("moments")
def add_moments(d: MixturePlan, frame: In[i8], shares: In[u16], components: Index, statistics: Out[i32]) -> None:
    """Add share, share x and share x^2 to each component's sums. Most shares are zero, and are skipped."""
    for m in range(components):
        share, sums = shares[m], statistics[m * (2 * d.dimensions + 1) :]
        if share > 0:
            sums[0] += share
            for i in unrolled_by(4, d.dimensions):
                x = frame[i]
                weighted = share * x
                sums[1 + i] += weighted
                sums[1 + d.dimensions + i] += weighted * x


@kernel("shares")
def em_iteration(
    d: MixturePlan, frames: In[i8], count: Index, model: Out[i32], components: Index, statistics: Out[i32]
) -> None:
    shares = scratch(u16, BLOCK * d.most_components)
    clear_statistics(d, statistics, components)
    for first in range(0, count, BLOCK):
        block, length = frames[first * d.dimensions :], BLOCK if first + BLOCK < count else count - first
        find_shares(d, block, length, model, components, shares)
        for t in range(length):
            add_moments(d, block[t * d.dimensions :], shares[t * components :], components, statistics)
        if (first + BLOCK) & (SUMMED_FRAMES - 1) == 0:
            carry(d, statistics, components)
    fit_mixture(d, statistics, components, WHOLE_SHARE, model)

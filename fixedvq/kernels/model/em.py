"""EM in the log domain. A component's share of a frame, its posterior probability, is exp(mixture's cost - its cost).

A frame therefore needs no division. Shares are UQ1.8.
"""

from __future__ import annotations

from fixedvq.compiler.language import In, Index, Out, i8, i32, kernel, lanes, row, scratch, u16, unrolled_by
from fixedvq.kernels.elementary import exp_negative_q15
from fixedvq.kernels.model.gaussians import MixturePlan, carry, clear_statistics, fit_mixture
from fixedvq.kernels.model.scoring import KEY_STEP, combined_cost, component_keys, cost_of, prepare_terms
from fixedvq.kernels.model.screening import SearchPlan
from fixedvq.kernels.primitives import NEAREST, rescale

BLOCK = 16  # frames whose shares are held at once
SUMMED_FRAMES = 256  # whose shares of x^2 fit a word
WHOLE_SHARE = 256  # 1 in UQ1.8


@kernel(inline=True)
def share_of(d: MixturePlan, key: i32, base: i32) -> i32:
    return rescale(exp_negative_q15(d.exp, cost_of(key) - base), 7, NEAREST)


@kernel(inline=True)
def share_base(d: MixturePlan, keys: In[i32], count: Index, least: i32) -> i32:
    """Return the mixture's cost less half a step of the exp table, which rounds shares to the nearest entry."""
    return combined_cost(d, keys, count, least) - (1 << (d.exp.exp_shift - 1))


@kernel("shares")
def find_shares(
    d: MixturePlan, frames: In[i8], count: Index, model: In[i32], components: Index, shares: Out[u16]
) -> None:
    for t in lanes(count):
        terms, keys = scratch(i32, d.dimensions), scratch(i32, d.most_components)
        prepare_terms(d, row(frames, t, d.dimensions, d.dimensions), terms)
        base = share_base(d, keys, components, component_keys(d, terms, model, components, keys))
        for m in range(components):
            shares[t * components + m] = share_of(d, keys[m], base)


@kernel("moments", inline=True)
def add_moments(d: MixturePlan, frame: In[i8], share: i32, sums: Out[i32]) -> None:
    """Add share, share x and share x^2 to a component's sums. Most shares are zero, and are skipped."""
    if share > 0:
        sums[0] += share
        for i in unrolled_by(64, d.dimensions):
            x = frame[i]
            weighted = share * x
            sums[1 + i] += weighted
            sums[1 + d.dimensions + i] += weighted * x


@kernel("moments")
def share_block(
    d: MixturePlan, frames: In[i8], count: Index, model: In[i32], components: Index, statistics: Out[i32]
) -> None:
    """Add a block of frames to the statistics, by finding every component's share."""
    shares = scratch(u16, BLOCK * d.most_components)
    find_shares(d, frames, count, model, components, shares)
    for t in range(count):
        for m in range(components):
            sums = statistics[m * (2 * d.dimensions + 1) :]
            add_moments(d, frames[t * d.dimensions :], shares[t * components + m], sums)


@kernel("shares")
def keep_near(d: MixturePlan, keys: Out[i32], components: Index, least: i32) -> Index:
    """Move to the front the keys that are within the exp table's span of the least, and return how many they are."""
    far, near = least + (d.exp.exp_last << d.exp.exp_shift), 0
    for m in unrolled_by(4, components):
        key = keys[m]
        if key < far:
            keys[near] = key
            near += 1
    return near


@kernel("moments")
def share_frame(d: MixturePlan, frame: In[i8], model: In[i32], components: Index, statistics: Out[i32]) -> None:
    """Add a frame to the statistics, by finding the shares of the near components. The others' are exactly zero."""
    terms, keys = scratch(i32, d.dimensions), scratch(i32, d.most_components)
    prepare_terms(d, frame, terms)
    least = component_keys(d, terms, model, components, keys)
    near = keep_near(d, keys, components, least)
    base = share_base(d, keys, near, least)
    for n in range(near):
        sums = statistics[Index(keys[n] & (KEY_STEP - 1)) * (2 * d.dimensions + 1) :]
        add_moments(d, frame, share_of(d, keys[n], base), sums)


@kernel("shares")
def em_iteration(
    d: SearchPlan, frames: In[i8], count: Index, model: Out[i32], components: Index, statistics: Out[i32]
) -> None:
    mixture = d.mixture
    clear_statistics(mixture, statistics, components)
    for first in range(0, count, BLOCK):
        block, length = frames[first * mixture.dimensions :], BLOCK if first + BLOCK < count else count - first
        if d.shortcuts:
            for t in range(length):
                share_frame(mixture, block[t * mixture.dimensions :], model, components, statistics)
        else:
            share_block(mixture, block, length, model, components, statistics)
        if (first + BLOCK) & (SUMMED_FRAMES - 1) == 0:
            carry(mixture, statistics, components)
    fit_mixture(mixture, statistics, components, WHOLE_SHARE, model)

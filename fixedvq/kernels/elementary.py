"""The logarithm, the exponential and the square root."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from fixedvq.compiler.language import In, Index, Plan, i32, i64, kernel, u16
from fixedvq.design import Design
from fixedvq.design.formats import COST, Q
from fixedvq.kernels.primitives import NEAREST, bit_length, entry_or_zero, rescale

UNIT = Q(16, 15, signed=False)
EXP_RANGE_BITS = 3  # the exp table spans 8 nats
LN2_Q12 = 2839  # ln(2)


@dataclass(frozen=True, eq=False)
class LogPlan(Plan):
    log_table_bits: Index
    log_table: In[u16]  # log2(1 + i / 2^bits), UQ1.15

    @staticmethod
    @lru_cache
    def of(design: Design) -> LogPlan:
        bits = design.frontend.log_table_bits
        return LogPlan(bits, UNIT.quantise(np.log2(np.linspace(1, 2, 2**bits + 1))))


@dataclass(frozen=True, eq=False)
class ExpPlan(Plan):
    exp_shift: Index  # from Q14 nats to steps of the table
    exp_last: Index
    exp_table: In[u16]  # exp(-i steps), UQ1.15; the last entry is zero

    @staticmethod
    @lru_cache
    def of(design: Design) -> ExpPlan:
        bits = design.scoring.exp_table_bits
        table = UNIT.quantise(np.exp(-np.arange(2**bits) * 2.0 ** (EXP_RANGE_BITS - bits)))
        table[-1] = 0
        shift = COST.fraction + EXP_RANGE_BITS - bits
        return ExpPlan(exp_shift=shift, exp_last=2**bits - 1, exp_table=table)


@kernel(counts_as=("log",))
def log2_q15(d: LogPlan, x: i32) -> i32:
    """Return log2(x) for x > 0, and 0 for 0. The error is under 0.19 / 4^log_table_bits + 2^-13.

    The place of the leading one is the whole part. The next bits choose an entry, and 15 more interpolate to the next.
    """
    length = bit_length(x | 1)
    mantissa = (x << (31 - length)) >> (15 - d.log_table_bits)
    entry = (mantissa >> 15) & ((1 << d.log_table_bits) - 1)
    below = d.log_table[entry]
    return ((length - 1) << 15) + below + (((d.log_table[entry + 1] - below) * (mantissa & 32767)) >> 15)


@kernel(inline=True)
def nats_q14(octaves_q15: i32) -> i32:
    """Turn a log2 of up to 32 octaves into a natural log. The relative error is under 5e-5."""
    return rescale((octaves_q15 >> 1) * LN2_Q12, 12, NEAREST)


@kernel(counts_as=("exp",), inline=True)
def exp_negative_q15(d: ExpPlan, x_q14: i32) -> i32:
    """Return exp(-x) for x >= 0: exact to 2^-16 at x rounded down to the table's step, and 0 at its last step."""
    return entry_or_zero(d.exp_table, Index(x_q14 >> d.exp_shift), d.exp_last)


@kernel(counts_as=("sqrt",))
def square_root(x: i64) -> i32:
    """Return the floor of the square root of 0 <= x < 2^62, exactly."""
    root: i32 = 0
    for bit in range(31):
        trial = root | (1 << (30 - bit))
        root = trial if i64(trial) * trial <= x else root
    return root

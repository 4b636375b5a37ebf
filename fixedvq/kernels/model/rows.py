"""An estimator's words, and how a row of the user's integers is scaled onto them.

A feature spans ±16 units, where a unit is about one standard deviation of its column. It is a word of 4 to 16 bits.
Full covariances and projections amplify the rounding of a feature, so theirs is finer: 24 bits, or 16 beside
coefficients that fit a byte.

A diagonal Gaussian's gain, 1 / sigma, takes a low and a high word, since its columns' deviations may differ by
thousands. Sigma is over half a step.

A model is an array of 32-bit constants and an array of words:

    form         constants                                    words
    CODES        for each code, |mean|^2 >> 8 and its low 8   each code's means
    DIAGONAL     for each Gaussian, its c                     for each Gaussian and two columns: both gains, and then
                                                              minus both means
    FULL         for each Gaussian, its c and an offset for   for each Gaussian and row j of its triangle: a shift, and
                 each row of its triangle                     j + 1 gains
    TIED         as FULL                                      one triangle, which all share
    AXES         an offset for each axis                      each axis's gains
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache
from math import log

from fixedvq.compiler.language import In, Index, Out, Plan, Variant, i32, kernel, scratch, unrolled_by, word
from fixedvq.design import Design
from fixedvq.kernels.elementary import ExpPlan, LogPlan
from fixedvq.kernels.primitives import wrapping_mac

CODES, DIAGONAL, FULL, TIED, AXES = range(5)
LEAST_BITS, MOST_BITS = 4, 16
MOST_COLUMNS = 128  # so that a sum over the columns of 24-bit products fits 32 bits
WHOLE_BITS = 5  # of a feature, with its sign
SCALED_BITS = 31  # of an input times its gain


def feature_bits(form: int, bits: int) -> int:
    return bits if form in (CODES, DIAGONAL) else 16 if bits <= 8 else 24


@dataclass(frozen=True, eq=False)
class ModelPlan(Plan):
    log: LogPlan
    exp: ExpPlan
    columns: Index  # of a row
    components: Index  # codes, Gaussians or axes
    form: Variant  # 0 CODES, 1 DIAGONAL, 2 FULL, 3 TIED or 4 AXES
    bits: Index  # of a mean, or of a gain in a triangle or an axis
    byte_words: Variant  # a word fits a byte
    constant_count: Index  # in a model
    word_count: Index  # in a model
    component_words: Index  # of those, for each component
    statistic_count: Index  # sums that training keeps
    trials: Index  # rows that k-means++ tries for each mean
    block: Index  # rows that training holds on the stack. It changes no result
    unrolls: Index  # flash is spent on unrolled loops

    @staticmethod
    @lru_cache
    def of(form: int, components: int, columns: int, bits: int, block: int = 64) -> ModelPlan:
        triangle = columns * (columns + 3) // 2
        constants = {CODES: 2, FULL: columns + 1, TIED: columns + 1}.get(form, 1)
        words = {DIAGONAL: 6 * ((columns + 1) // 2), FULL: triangle}.get(form, columns)
        return ModelPlan(
            log=LogPlan.of(Design()),
            exp=ExpPlan.of(Design()),
            columns=columns,
            components=components,
            form=form,
            bits=bits,
            byte_words=bits <= 8,
            constant_count=components * constants,
            word_count=triangle if form == TIED else components * words,
            component_words=words,
            statistic_count=components * (2 * columns + 1),
            trials=2 + int(log(components)),
            block=block,
            unrolls=True,
        )

    @property
    def feature_bits(self) -> int:
        return feature_bits(self.form, self.bits)


@dataclass(frozen=True, eq=False)
class InputPlan(Plan):
    columns: Index
    feature_shift: Index  # from an input times its gain to a feature
    highest_feature: Index
    coarsens: Index  # some column has more bits than are used
    unused_bits: In[i32]  # for each column, the low bits that are rounded away first
    input_scaling: In[i32]  # for each column: the lowest and highest input in range, a gain, and an offset


@kernel(counts_as=(), native="FVQ_BRANCH_HINTS")
def rarely(condition: bool) -> bool:
    """Return a condition, and tell a C compiler that it seldom holds."""
    return condition


@kernel(inline=True)
def scale_value(d: InputPlan, inputs: In[i32], i: Index, clipped: Out[i32]) -> i32:
    """Return (input - centre) gain as a feature. If it is beyond the range, count it and return the range's end."""
    value, scaling = inputs[i], d.input_scaling[4 * i :]
    if d.coarsens and d.unused_bits[i] > 0:
        value = (value >> d.unused_bits[i]) + ((value >> (d.unused_bits[i] - 1)) & 1)
    if rarely(value < scaling[0] or value > scaling[1]):
        clipped[0] += 1
        return d.highest_feature if value > scaling[1] else -d.highest_feature - 1
    return wrapping_mac(scaling[3], value, scaling[2]) >> d.feature_shift


@kernel("scaling")
def scale_row(d: InputPlan, inputs: In[i32], features: Out[word]) -> i32:
    """Write a row's features, and return how many were clipped."""
    clipped = scratch(i32, 1)
    clipped[0] = 0
    for i in unrolled_by(16, d.columns):
        features[i] = scale_value(d, inputs, i, clipped)
    return clipped[0]


@kernel("scaling")
def scale_row_finely(d: InputPlan, inputs: In[i32], features: Out[i32]) -> i32:
    """Write a row's features, and return how many were clipped."""
    clipped = scratch(i32, 1)
    clipped[0] = 0
    for i in unrolled_by(16, d.columns):
        features[i] = scale_value(d, inputs, i, clipped)
    return clipped[0]

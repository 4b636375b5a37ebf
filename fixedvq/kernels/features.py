"""From cepstra to features: deltas, the background's scaling, the running mean, and narrowing to 8 bits or fewer."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache

from fixedvq.compiler.language import In, Index, Out, Plan, i8, i16, i32, i64, kernel, signal, unrolled_by
from fixedvq.design import Design
from fixedvq.design.formats import FEATURE, Overflow, Rounding
from fixedvq.kernels.elementary import square_root
from fixedvq.kernels.primitives import NEAREST, divide, maximum, rescale, saturate, wrap

DELTA_HISTORY = 4  # frames
GAIN_FRACTION = 10  # a centred cepstrum times its gain is Q9 standard deviations, with this many bits more
LEAST_DEVIATION = 17  # in steps of a cepstrum: it keeps the gain within 16 bits


@dataclass(frozen=True, eq=False)
class FeaturePlan(Plan):
    statics: Index
    dimensions: Index
    deltas: Index
    mean_eighths: Index  # share of the running mean that is subtracted
    running_shift: Index
    feature_bits: Index
    feature_dropped: Index
    feature_rounding: Index
    feature_wraps: Index

    @staticmethod
    @lru_cache
    def of(design: Design) -> FeaturePlan:
        features = design.features
        return FeaturePlan(
            statics=features.statics,
            dimensions=features.dimensions,
            deltas=features.deltas,
            mean_eighths=round(8 * features.mean_share),
            running_shift=features.mean_frames.bit_length() - 1,
            feature_bits=features.bits,
            feature_dropped=FEATURE.bits - features.bits,
            feature_rounding=features.rounding == Rounding.NEAREST,
            feature_wraps=features.overflow == Overflow.WRAP,
        )


@kernel("deltas")
def append_deltas(d: FeaturePlan, history: Out[i16], first: Index, vector: Out[i16]) -> None:
    """Replace the cepstra at the start of `vector` by those of two frames ago, and put their slopes after them."""
    for i in range(d.statics):
        past, now = history[DELTA_HISTORY * i :], vector[i]
        if first:
            past[0], past[1], past[2], past[3] = now, now, now, now
        ago_1, ago_2, ago_3 = past[0], past[1], past[2]
        slope = ((now - past[3]) << 1) + (ago_1 - ago_3)
        vector[i] = ago_2
        vector[d.statics + i] = signal("deltas", saturate(rescale(slope, 2, NEAREST), 16))
        past[0], past[1], past[2], past[3] = now, ago_1, ago_2, ago_3


@kernel("deltas")
def append_deltas_to_frames(d: FeaturePlan, history: Out[i16], frames: Index, vectors: Out[i16]) -> None:
    for t in range(frames):
        append_deltas(d, history, 1 if t == 0 else 0, vectors[t * d.dimensions :])


@kernel(inline=True)
def standardised_q9(d: FeaturePlan, scaling: In[i16], vector: In[i16], i: Index) -> i32:
    return ((vector[i] - scaling[2 * i]) * scaling[2 * i + 1]) >> GAIN_FRACTION


@kernel(inline=True)
def narrowed(d: FeaturePlan, z_q9: i32) -> i32:
    rounded = rescale(z_q9, 4 + d.feature_dropped, d.feature_rounding)
    if d.feature_wraps:
        return signal("features", wrap(rounded, d.feature_bits)) << d.feature_dropped
    return signal("features", saturate(rounded, d.feature_bits)) << d.feature_dropped


@kernel("scaling")
def normalise(d: FeaturePlan, scaling: In[i16], running_q17: Out[i32], vector: In[i16], features: Out[i8]) -> None:
    """Turn a frame of speech into Q2.5 features. `scaling` holds a centre and a gain for each dimension."""
    for i in unrolled_by(4, d.statics):
        z_q9 = standardised_q9(d, scaling, vector, i)
        if d.mean_eighths:
            running_q17[i] += ((saturate(z_q9, 16) << 8) - running_q17[i]) >> d.running_shift
            z_q9 -= (running_q17[i] * d.mean_eighths) >> 11
        features[i] = narrowed(d, z_q9)
    for i in range(d.statics, d.dimensions):
        features[i] = narrowed(d, standardised_q9(d, scaling, vector, i))


@kernel("scaling")
def normalise_frames(
    d: FeaturePlan, scaling: In[i16], running_q17: Out[i32], vectors: In[i16], frames: Index, features: Out[i8]
) -> None:
    for t in range(frames):
        normalise(d, scaling, running_q17, vectors[t * d.dimensions :], features[t * d.dimensions :])


@kernel("learn scaling")
def learn_scaling(d: FeaturePlan, vectors: In[i16], frames: Index, scaling: Out[i16]) -> None:
    """Find each dimension's centre, and the gain that makes its standard deviation one."""
    for i in range(d.dimensions):
        total: i64 = 0
        squares: i64 = 0
        for t in range(frames):
            value = vectors[t * d.dimensions + i]
            total += value
            squares += value * value
        centre = divide(total, frames)
        spread = squares - centre * (2 * total - i64(centre) * frames)
        scaling[2 * i] = centre
        scaling[2 * i + 1] = divide(1 << (9 + GAIN_FRACTION), maximum(square_root(spread // frames), LEAST_DEVIATION))

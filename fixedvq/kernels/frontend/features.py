"""Features: from cepstra (Q7.8 nats) to the vectors that models see (Q2.5 standard deviations).

The steps are deltas, scaling by the background's mean and deviation, removal of a running mean, and narrowing.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache

from fixedvq.compiler.language import In, Index, Out, Plan, i8, i16, i32, i64, kernel, signal, unrolled_by
from fixedvq.design import Design
from fixedvq.design.formats import FEATURE, Overflow, Rounding
from fixedvq.kernels.elementary import square_root
from fixedvq.kernels.primitives import NEAREST, divide, maximum, rescale, saturate, wrap

DELTA_HISTORY = 4  # past frames that a delta needs
GAIN_FRACTION = 10  # (cepstrum - centre) * gain, shifted by this, is in Q9 standard deviations
LEAST_DEVIATION = 17  # Q7.8 nats; a smaller deviation would need a gain of over 16 bits


@dataclass(frozen=True, eq=False)
class DeltaPlan(Plan):
    statics: Index  # cepstra, without their deltas
    dimensions: Index  # of a feature vector
    deltas: Index

    @staticmethod
    def for_statics(design: Design, statics: int) -> DeltaPlan:
        return DeltaPlan(statics, statics * (1 + design.features.deltas), design.features.deltas)


@dataclass(frozen=True, eq=False)
class FeaturePlan(DeltaPlan):
    mean_eighths: Index  # share of the running mean that is subtracted
    running_shift: Index  # log2 of the running mean's time constant in frames
    feature_bits: Index
    feature_dropped: Index  # low bits of a feature's byte that stay zero
    feature_rounding: Index
    feature_wraps: Index

    @staticmethod
    @lru_cache
    def of(design: Design) -> FeaturePlan:
        design.require_verifier()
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
def append_deltas(d: DeltaPlan, history: Out[i16], first: Index, vector: Out[i16]) -> None:
    """Turn the cepstra c[t] in `vector` into c[t-2], followed by their deltas. All are Q7.8.

    delta = (2 (c[t] - c[t-4]) + c[t-1] - c[t-3]) / 4, to the nearest, saturated. The first frame fills the history.
    """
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
def append_deltas_to_frames(d: DeltaPlan, history: Out[i16], frames: Index, vectors: Out[i16]) -> None:
    for t in range(frames):
        append_deltas(d, history, 1 if t == 0 else 0, vectors[t * d.dimensions :])


@kernel(inline=True)
def standardised_q9(d: FeaturePlan, scaling: In[i16], vector: In[i16], i: Index) -> i32:
    """Return z = (c - centre) * gain in Q9 standard deviations, floored. It needs up to 22 bits."""
    return ((vector[i] - scaling[2 * i]) * scaling[2 * i + 1]) >> GAIN_FRACTION


@kernel(inline=True)
def narrowed(d: FeaturePlan, z_q9: i32) -> i32:
    """Return z as a Q2.5 feature, which spans 4 standard deviations each way, with feature_bits significant bits."""
    rounded = rescale(z_q9, 4 + d.feature_dropped, d.feature_rounding)
    if d.feature_wraps:
        return signal("features", wrap(rounded, d.feature_bits)) << d.feature_dropped
    return signal("features", saturate(rounded, d.feature_bits)) << d.feature_dropped


@kernel("scaling")
def normalise(d: FeaturePlan, scaling: In[i16], running_q17: Out[i32], vector: In[i16], features: Out[i8]) -> None:
    """Turn a frame of speech into Q2.5 features. `scaling` holds a centre and a gain for each dimension.

    For cepstra, the running mean r += (z - r) / 2^running_shift, in Q17, and then z -= r * mean_eighths / 8.
    """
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
    """Write each dimension's centre, its mean in Q7.8, and its gain, 2^19 / its standard deviation in Q7.8."""
    for i in range(d.dimensions):
        total: i64 = 0
        squares: i64 = 0
        for t in range(frames):
            value = vectors[t * d.dimensions + i]
            total += value
            squares += value * value
        centre = divide(total, frames)
        scatter = squares - centre * (2 * total - i64(centre) * frames)  # the sum of (value - centre)^2
        deviation = maximum(square_root(scatter // frames), LEAST_DEVIATION)
        scaling[2 * i] = centre
        scaling[2 * i + 1] = divide(1 << (9 + GAIN_FRACTION), deviation)

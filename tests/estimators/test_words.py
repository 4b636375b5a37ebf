"""The estimators' kernels against exact arithmetic, at the ends of their words."""

from fractions import Fraction
from math import floor

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import logsumexp

from fixedvq import InputError
from fixedvq.estimators.scaling import WideScaling, feature_format
from fixedvq.estimators.words import IntegerModel, Parameters
from fixedvq.kernels.model.rows import MOST_COLUMNS, scale_row_finely


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.floats(-20, 20), st.floats(-8, 8), st.integers(-4, 24), st.sampled_from([4, 8, 16, 24]), st.integers(0, 99))
def test_the_device_scales_integers_as_the_host_scales_floats(octaves, offset, fraction, bits, seed):
    reach = 2.0**octaves
    scaling = WideScaling.spanning(np.array([offset * reach]), np.array([reach]), False)
    try:
        plan = scaling.input_plan(bits, scaling.fractions(fraction))
    except InputError:
        assert abs(offset * reach) * 2.0**fraction > 2**30 or reach * 2.0**fraction < 1 or reach * 2.0**fraction > 2**33
        return
    ends = np.add.outer(plan.input_scaling[0, :2].astype(int), [-1, 0, 1]).ravel()
    inside = (np.random.default_rng(seed).uniform(-1.2, 1.2, 12) + offset) * reach * 2.0**fraction
    for value in np.clip([*ends, *inside, -(2**31), 2**31 - 1], -(2**31), 2**31 - 1).astype(np.int32):
        feature, real = np.empty(1, np.int32), np.array([[value * 2.0**-fraction]])
        clipped = scale_row_finely(plan, np.array([value]), feature)
        assert (feature[0], clipped) == (scaling.features(real, bits)[0, 0], scaling.beyond(real, bits)[0, 0])
        exact = (
            (Fraction(real[0, 0]) - Fraction(scaling.centre[0])) / Fraction(scaling.unit[0]) * Fraction(2) ** (bits - 5)
        )
        assert clipped or abs(feature[0] - floor(exact + Fraction(1, 2))) <= 1


def extreme_words(shape, bits, seed):
    top = 2 ** (bits - 1)
    random = np.random.default_rng(seed)
    words = random.choice([-top, top - 1, -1, 0, *random.integers(-top, top, 4)], shape)
    words[0], words[1] = -top, top - 1
    return words


@pytest.mark.parametrize("bits", [4, 8, 16])
@pytest.mark.parametrize("columns", [1, 2, 7, MOST_COLUMNS])
def test_distances_are_exact(columns, bits):
    rows, means = extreme_words((70, columns), bits, 0), extreme_words((5, columns), bits, 1)
    for codes in means, means[:1], means[1:2]:
        labels, distances = IntegerModel.of_codes(feature_format(bits).real(codes), bits).nearest(rows.astype(np.int16))
        exact = ((rows[:, None] - codes) ** 2).sum(axis=2)
        assert (labels.tolist(), distances.tolist()) == (exact.argmin(axis=1).tolist(), exact.min(axis=1).tolist())


@pytest.mark.parametrize("full", [False, True])
@pytest.mark.parametrize("deviation", [2.0**-12, 1, 300])
def test_the_farthest_rows_do_not_overflow_a_cost(deviation, full):
    means = feature_format(16).real(extreme_words((2, MOST_COLUMNS), 16, 0).clip(-32767))  # a mean is stored negated
    variances = np.full(means.shape, deviation**2)
    covariances = variances[..., None] * np.eye(MOST_COLUMNS) if full else variances
    model = IntegerModel.of_mixture(Parameters(np.array([1.0, 0.0]), means[[0, 0]], covariances), 16)
    rows = extreme_words((40, MOST_COLUMNS), bits := model.plan.feature_bits, 1)
    squares = (((feature_format(bits).real(rows) - means[0]) / deviation) ** 2).sum(axis=1, keepdims=True)
    exact = -logsumexp(-squares / 2 - MOST_COLUMNS * np.log(deviation), axis=1)
    costs = model.costs(rows.astype(np.int32 if full else np.int16))[1]
    np.testing.assert_allclose(costs / 2**14, exact, rtol=1e-3, atol=0.01)

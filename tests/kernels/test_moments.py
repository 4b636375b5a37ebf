"""The cepstra's moments, and the Gaussians fitted to them, against NumPy."""

from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fixedvq import load_design
from fixedvq.compiler.language import Kernel, Words
from fixedvq.kernels.verifier import moments
from fixedvq.kernels.verifier.moments import MOST_PAIRED_FRAMES, MomentPlan

PAIRED, UNPAIRED, LONGEST = MOST_PAIRED_FRAMES - 1, MOST_PAIRED_FRAMES + 1, 8000
RIDGE = moments.RIDGE_Q24 / 2**24


@pytest.fixture(params=[1, 2, 7, 20])
def statics(request):
    return request.param


def plan_of(statics, window=UNPAIRED):
    return MomentPlan.of(load_design("lean", {"features.cepstra": statics}), window)


def correlated(random, frames, statics):
    """Frames in standard deviations, on the grid of quarters that the moments keep."""
    z = random.normal(size=(frames, statics)) @ random.normal(0, statics**-0.5, (statics, statics))
    return np.clip(np.rint(4 * (z + random.normal(0, 0.7, statics))), -16, 15) / 4


def fitted(plan, z):
    sums, gaussian = moments.Moments.zeroed(plan), np.empty(plan.gaussian_words, np.int32)
    scaling = np.tile(np.int16([0, 2**19 // 256]), plan.statics)  # no centre, and a deviation of one nat
    for cepstra in (256 * z).astype(np.int16):
        moments.add_frame(plan, sums, scaling, cepstra)
    moments.fit_gaussian(plan, sums, gaussian)
    return gaussian


def unpacked(plan, gaussian):
    """The mean, and the whole covariance."""
    table, places = np.zeros((plan.statics, 1 + plan.statics)), np.tril_indices(plan.statics, 1, 1 + plan.statics)
    table[places] = gaussian.view("<i2")[: len(places[0])] / 1024
    return table[:, 0], table[:, 1:] + np.tril(table[:, 1:], -1).T


def assert_fits(plan, gaussian, z, weights=None, tolerance=0.008):
    mean, covariance = unpacked(plan, gaussian)
    np.testing.assert_allclose(mean, np.average(z, axis=0, weights=weights), atol=tolerance)
    np.testing.assert_allclose(covariance, np.cov(z.T, bias=True, aweights=weights), atol=tolerance)


def pooled(plan, enrolled, heard):
    moments.pool(plan, factor := moments.Factor.zeroed(plan), enrolled, heard)
    return factor.volume_q8 / 256, factor.distance_q12 / 4096


@given(st.integers(-32767, 32767), st.integers(1, 8000), st.integers(0, 7999))
def test_mean_divides_toward_zero(mean, frames, left):
    assert moments.mean_of(mean * frames + (left % frames) * (1 if mean >= 0 else -1), frames) == mean


def test_a_mean_is_limited_and_that_of_nothing_is_zero():
    random = np.random.default_rng(0)
    totals = [0, 1, -1, 2**31 - 1, 1 - 2**31, *(random.integers(-(2**30), 2**30, 60) >> random.integers(0, 30, 60))]
    for total in map(int, totals):
        assert moments.mean_of(total, 0) == 0
        for count in (1, 2, 3, 108, 8000, 2**15 - 1):
            assert moments.mean_of(total, count) == np.sign(total) * min(abs(total) // count, 32767)


@pytest.mark.parametrize("frames", [1, 30, PAIRED])
def test_paired_and_unpaired_sums_give_numpys_covariance(frames, statics):
    z, plans = correlated(np.random.default_rng(frames), frames, statics), [plan_of(statics, PAIRED), plan_of(statics)]
    assert [bool(each.paired_sums) for each in plans] == [True, False]
    np.testing.assert_array_equal(*(fitted(each, z) for each in plans))
    assert_fits(plans[0], fitted(plans[0], z), z)


def test_no_frames_give_zeros(statics):
    assert not fitted(plan_of(statics), np.zeros((0, statics))).any()


@pytest.mark.parametrize("window", [PAIRED, UNPAIRED])
def test_old_frames_halve_in_weight_whenever_the_window_is_full(window, statics):
    random, plan = np.random.default_rng(1), plan_of(statics, window)
    z = np.concatenate([correlated(random, frames, statics) for frames in (window, window // 2, 10)])
    assert_fits(plan, fitted(plan, z), z, np.repeat([1, 2, 4], [window, window // 2, 10]), 0.012)


@pytest.mark.parametrize("window", [PAIRED, LONGEST])
@pytest.mark.parametrize("signs", [[1], [-1], [1, -1], [-1, -1, 1]])
def test_the_largest_cepstra_are_limited_and_fit_their_sums(signs, window):
    plan, z = plan_of(7, window), 127 * np.resize(signs, (2 * window, 7))
    weights = np.repeat([1, 2, 4], [window, window // 2, window // 2])
    assert_fits(plan, fitted(plan, z), np.clip(z, -4, 3.75), weights, 0.012)


def test_merged_gaussians_are_that_of_all_their_frames(statics):
    random, plan = np.random.default_rng(2), plan_of(statics)
    parts = [correlated(random, frames, statics) for frames in (40, 100, 3)]
    gaussian, frames = np.zeros(plan.gaussian_words, np.int32), 0
    for part in parts:
        frames += len(part)
        moments.merge_gaussian(plan, gaussian, fitted(plan, part), len(part), frames)
    assert_fits(plan, gaussian, np.concatenate(parts))


@pytest.mark.parametrize("frames", [1, 12, 100])
def test_pooling_gives_numpys_determinant_and_distance(frames, statics):
    random, plan = np.random.default_rng(frames), plan_of(statics)
    for _ in range(5):
        gaussians = [fitted(plan, correlated(random, count, statics)) for count in (120, frames)]
        (mean, covariance), (other_mean, other) = (unpacked(plan, each) for each in gaussians)
        matrix, gap = (3 * covariance + other) / 4 + RIDGE * np.eye(statics), other_mean - mean
        volume, distance = pooled(plan, *gaussians)
        assert volume == pytest.approx(np.linalg.slogdet(matrix)[1] / np.log(2), abs=0.008 * statics)
        assert distance == pytest.approx(gap @ np.linalg.solve(matrix, gap), rel=0.01, abs=0.005)


def test_stored_words_that_are_no_covariance_cannot_overflow(statics):
    """Python's integers do not wrap, so the machine code agrees with the source only if its own did not."""
    random, plan = np.random.default_rng(3), plan_of(statics)
    for halves in ([32767], [-32768], [-32768, 32767], [-32768, 0, 0, 32767], np.arange(-32768, 32768)):
        stored, other = random.choice(halves, (2, 2 * plan.gaussian_words)).astype("<i2").view("<i4")
        factor = moments.Factor.zeroed(plan)
        with patch.object(Kernel, "__call__", lambda self, *arguments: self.function(*arguments)):
            moments.pool(plan, factor, stored.view(Words), other.view(Words))
        assert pooled(plan, stored, other) == (factor.volume_q8 / 256, factor.distance_q12 / 4096)
        assert 0 <= factor.distance_q12 <= statics << 22 and -4.01 * statics <= factor.volume_q8 / 256 <= 5.01 * statics

        merged, expected = stored.copy(), stored.copy()
        moments.merge_gaussian(plan, merged, other, 4000, 8000)
        moments.merge_gaussian.function(plan, expected.view(Words), other.view(Words), 4000, 8000)
        np.testing.assert_array_equal(merged, expected)

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from llreval.pav_rocch import PAV, ROCCH
from scipy.stats import binomtest
from sklearn.metrics import roc_curve

from fixedvq.errors import InputError
from fixedvq.evaluation.intervals import LEAST_SPEAKERS, rate_intervals
from fixedvq.evaluation.metrics import SMOOTHING, compare_eer, det_curve, eer, eer_draws, min_dcf, smoothed_eer

TIED = st.lists(st.sampled_from([-np.inf, -2.0, -1.0, 0.0, 0.5, 1.0, 3.0]), min_size=1, max_size=30)


def hull(scores, target):
    return ROCCH(PAV(np.asarray(scores, float), np.asarray(target, int)))


def hull_crossing(scores, target):
    """The EER from llreval's hull, without its numerical search, which can stall on degenerate hulls."""
    miss, false_accept = hull(scores, target).Pmiss_Pfa()
    return np.interp(0, miss - false_accept, miss)


def experiment(speakers=8, tests=5, seeds=2, seed=0):
    random = np.random.default_rng(seed)
    pairs = np.array([(owner, talker) for owner in range(speakers) for talker in range(speakers)] * tests).T
    target = pairs[0] == pairs[1]
    ease = random.normal(2.5, 1, speakers)
    return random.normal(size=(seeds, len(target))) + target * ease[pairs[0]], target, pairs


@pytest.mark.parametrize("step", [1e-9, 0.25, 2])
def test_eer_agrees_with_llreval(step):
    [scores], target, _ = experiment(30, 10, 1)
    scores = np.round(scores / step)
    assert eer(scores, target) == pytest.approx(hull(scores, target).EER(), abs=1e-7)


@settings(max_examples=200)
@given(TIED, TIED)
def test_ties_and_missing_scores_agree_with_llreval(targets, impostors):
    scores, target = targets + impostors, [1] * len(targets) + [0] * len(impostors)
    assert eer(scores, target) == pytest.approx(hull_crossing(scores, target), abs=1e-12)
    assert eer(scores[::-1], target[::-1]) == eer(scores, target)
    for prior in (0.01, 0.7):
        cost = hull(scores, target).Bayes_error_rate(np.log(prior / (1 - prior))) / min(prior, 1 - prior)
        assert min_dcf(scores, target, prior) == pytest.approx(cost)


def test_det_corners_trace_scikit_learns_roc():
    [scores], target, _ = experiment(seeds=1)
    scores = scores.round(1)
    curve = det_curve(scores, target)
    false_accept, hits, thresholds = roc_curve(target, scores, drop_intermediate=False)
    kept = np.isin(thresholds, curve.thresholds)
    assert np.allclose(curve.false_accept[::-1], false_accept[kept])
    assert np.allclose(curve.false_reject[::-1], 1 - hits[kept])
    assert np.trapezoid(hits[kept], false_accept[kept]) == pytest.approx(np.trapezoid(hits, false_accept))


def test_the_bootstrap_equals_rebuilding_each_drawn_trial_list():
    scores, target, pairs = experiment(tests=40)  # enough that the interval is not widened
    scores = scores.round(1)
    scores[:, ::17] = -np.inf
    eers = []
    for copies in np.random.default_rng(5).multinomial(8, np.full(8, 1 / 8), 40):
        repeats = np.where(target, copies[pairs[0]], copies[pairs[0]] * copies[pairs[1]])
        eers.append(np.mean([hull_crossing(row.repeat(repeats), target.repeat(repeats)) for row in scores]))
    interval = eer_draws(scores, target, pairs, resamples=40, seed=5).interval(0.8)
    assert interval.value == pytest.approx(np.mean([eer(row, target) for row in scores]))
    assert [interval.low, interval.high] == pytest.approx(np.quantile(eers, [0.1, 0.9]))


def test_the_difference_is_paired():
    scores, target, pairs = experiment(20, 10)
    same = compare_eer(scores, 2 * scores, target, pairs)
    assert same.difference.value == 0
    assert -same.difference.low == same.difference.high == pytest.approx(3 / target.sum() / 2, rel=0.01)
    assert same.first.high - same.first.low > 0.03
    worse = compare_eer(scores - target, scores, target, pairs)
    assert 0 < worse.difference.low < worse.first.value - worse.second.value < worse.difference.high


@pytest.mark.parametrize("speakers", [2, LEAST_SPEAKERS - 1])
def test_a_few_speakers_give_no_interval_however_many_their_tests(speakers):
    scores, target, pairs = experiment(speakers, 100)
    found = compare_eer(scores, scores[::-1], target, pairs)
    assert found.first.value == pytest.approx(np.mean([eer(row, target) for row in scores]))
    for interval in (found.first, found.difference, *rate_intervals(scores > 0, target, pairs)):
        assert interval.percent("x")["x_interval_percent"] is None


def test_no_error_seen_does_not_mean_none():
    _, target, pairs = experiment(10, 10)
    (rate,) = rate_intervals(np.zeros((1, len(target)), bool), target, pairs)
    exact = binomtest(0, 100, alternative="less").proportion_ci().high
    assert (rate.value, rate.low, rate.high) == (0, 0, pytest.approx(exact, rel=0.02))
    assert eer_draws(target, target, pairs).interval().high == pytest.approx(exact / 2, rel=0.02)


def test_a_rates_interval_covers_the_truth_though_speakers_differ():
    random, covered = np.random.default_rng(0), []
    _, target, pairs = experiment(24, 12)
    for _ in range(100):
        errors = random.random(len(target)) < random.beta(1, 4, 24)[pairs[0]]  # a mean of 0.2
        (rate,) = rate_intervals(errors[None], target, pairs)
        assert rate.value == pytest.approx(errors[target].mean())
        covered.append(rate.low <= 0.2 <= rate.high)
    assert 88 <= sum(covered) < 100


@pytest.mark.parametrize(
    ("scores", "target"), [([1, 2], [1, 1]), ([1, 2], [0, 0]), ([1, np.nan], [0, 1]), ([1], [0, 1]), ([1, 2], [0, 2])]
)
def test_unusable_trials_are_refused(scores, target):
    with pytest.raises(InputError):
        eer(scores, target)


def test_the_smoothed_eer_is_that_of_scores_with_noise_added():
    [scores], target, _ = experiment(30, 10, 1)
    scores[::50] = -np.inf
    scale = SMOOTHING * scores[~target & np.isfinite(scores)].std()
    noisy = scores + np.random.default_rng(0).logistic(0, scale, (100, len(scores)))
    assert smoothed_eer(scores, target) == pytest.approx(eer(noisy.ravel(), np.tile(target, 100)), rel=0.02)

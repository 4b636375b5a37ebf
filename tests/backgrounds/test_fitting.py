"""The decision's fitting, against finite differences and problems whose answers are known."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import approx_fprime

from fixedvq.background_training.fitting import threshold_passed
from fixedvq.background_training.levelling import quantile_loss
from fixedvq.background_training.network import Ensemble, Examples, draw_batches, fit_network, outputs
from fixedvq.background_training.recipe import RECIPE


def test_the_networks_gradients_are_those_of_its_loss():
    rng = np.random.default_rng(0)
    ensemble = Ensemble(rng.normal(size=(5, 6)), rng.normal(size=(5, 3)), rng.normal(size=6))
    x, labels, costs = rng.normal(size=(40, 5)), rng.integers(2, size=40), rng.uniform(1, 3, 40)
    for name, gradient in zip(("hidden", "direct", "output"), ensemble.gradients(x, labels, costs), strict=True):

        def loss(values, name=name, shape=gradient.shape):
            odds = replace(ensemble, **{name: values.reshape(shape)}).odds(x)
            return costs @ np.logaddexp(0, odds * (1 - 2 * labels[:, None])).sum(axis=1) / len(x)

        assert gradient.ravel() == pytest.approx(approx_fprime(getattr(ensemble, name).ravel(), loss), abs=1e-5)


def test_the_levellings_gradient_is_that_of_its_loss():
    rng = np.random.default_rng(0)
    x, weights = rng.normal(size=(200, 3)), rng.normal(size=4)
    data = np.column_stack([np.ones(200), x - x.mean(axis=0)]), rng.normal(size=200), np.array([0, 0.1, 0.1, 0.1]), 0.05
    expected = approx_fprime(weights, lambda each: quantile_loss(each, *data)[0])
    assert quantile_loss(weights, *data)[1] == pytest.approx(expected, abs=1e-4)


def two_normals(count=20_000):
    """Of means -1 and 1, so the log-odds are 2x."""
    positive = np.arange(count) % 4 == 0
    x = np.random.default_rng(0).normal(2 * positive - 1)
    return Examples(np.rint(256 * x[:, None]).astype(np.int32), positive, np.ones(count))


def test_drawing_the_hard_negatives_leaves_their_mean_as_it_was():
    examples = two_normals()
    x = examples.inputs[:, 0]
    rows, costs = draw_batches(examples, 2 * x, 3, np.random.default_rng(1))
    negative = ~examples.positive[rows]
    assert x[rows][negative].mean() > -0.5
    assert (x[rows] * costs)[negative].mean() == pytest.approx(-3, rel=0.05)


@pytest.mark.parametrize("cost", [1, 10])
def test_the_fit_finds_the_true_log_odds_whatever_a_negative_costs(cost):
    x = np.linspace(-1, 2, 7, dtype=np.float32)[:, None]
    network = fit_network(two_normals(), 6, 750, 1e-4, 0, cost, members=3)
    assert outputs(network, x) == pytest.approx(2 * x[:, 0], abs=0.3)


@pytest.mark.parametrize(("looks", "passed"), [([2], 2), ([2, 2], 2.5), ([-9, 2, 2], 2.5), ([3, 3, 3, 9], 11 / 3)])
def test_the_threshold_that_some_looks_would_pass(looks, passed):
    assert threshold_passed(looks, most_looks=3, bonus=1) == pytest.approx(passed)


def test_any_change_of_the_recipe_changes_its_digest():
    assert replace(RECIPE, fit=replace(RECIPE.fit, blur=0.71)).digest != RECIPE.digest == replace(RECIPE).digest

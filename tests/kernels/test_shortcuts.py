"""The device's shortcuts give the labels and models of the full search, on the host and on each core."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from programs import cross_compile

from firmware_model.cores import core_named
from firmware_model.emulator import Machine
from firmware_model.library import Options, library_sources
from fixedvq import load_design, observe
from fixedvq.frontend import Frames
from fixedvq.kernels.model import screening
from fixedvq.kernels.model.screening import NO_LABEL, SearchPlan
from fixedvq.model.training import Job, kmeans, train
from fixedvq.workflows.sources import open_background

PAPER = load_design("paper")
KINDS = ("normal", "corners", "twins", "faint")
SEARCH = """
#include "fvq_model_kernels.h"
void search(const int8_t *frames, const int32_t *means, int clusters, uint16_t *labels)
{
    int32_t screen[FVQ_SCREEN_WORDS];
    make_screen(means, clusters, screen);
    nearest_means(frames, 41, means, screen, clusters, labels);
}
"""


def straining(kind, random, count, clusters, dimensions):
    """Frames and Q2.9 means. Corners wrap the screen's halves, twins are ties or nearly, and faint ones round badly."""
    if kind == "corners":
        return random.choice([-128, 127], (count, dimensions)), random.choice([-2093, 2077], (clusters, dimensions))
    frames = np.clip(random.normal(0, 2 if kind == "faint" else 40, (count, dimensions)).round(), -128, 127)
    means = 16 * frames[random.integers(3 if kind == "twins" else count, size=clusters)]
    return frames, means + random.choice([-8, 0, 0, 7], means.shape) * random.integers(2, size=(clusters, 1))


def nearest(frames, means):
    return ((16 * frames[:, None].astype(np.int64) - means.astype(np.int64)) ** 2).sum(axis=2).argmin(axis=1)


def screened(frames, means, guesses):
    plan, labels = SearchPlan.of(PAPER, frames.shape[1]), np.array(guesses, np.uint16)
    means, screen = means.astype(np.int32), np.empty(plan.screen_length(len(means)), np.int32)
    screening.make_screen(plan, means, len(means), screen)
    screening.nearest_means(plan, frames.astype(np.int8), len(frames), means, screen, len(means), labels)
    return labels


@settings(max_examples=150, deadline=None, derandomize=True)
@given(st.sampled_from(KINDS), st.integers(1, 40), st.integers(1, 64), st.integers(0, 2**31))
def test_screening_finds_the_nearest_mean_from_any_guess(kind, clusters, dimensions, seed):
    random = np.random.default_rng(seed)
    frames, means = straining(kind, random, 60, clusters, dimensions)
    assert np.array_equal(
        screened(frames, means, random.choice([NO_LABEL, *range(clusters)], 60)), nearest(frames, means)
    )


@pytest.mark.parametrize("core", ["cortex-m0plus", "cortex-m4", "rv32imc"])
def test_each_cores_own_search_finds_the_nearest_mean(core):
    sources = library_sources(open_background("paper"), Options()) | {"fvq.c": SEARCH}
    machine, random = Machine(cross_compile(sources, core_named(core), keep=["search"])), np.random.default_rng(0)
    for kind, clusters in product(KINDS, (1, 2, 5, 19, 32)):
        frames, means = straining(kind, random, 41, clusters, 20)
        arrays = frames.astype("i1"), means.astype("<i4"), random.integers(clusters, size=41).astype("<u2")
        at_frames, at_means, at_labels = (machine.allocate(each.tobytes()) for each in arrays)
        machine.call("search", at_frames, at_means, clusters, at_labels)
        assert np.array_equal(np.frombuffer(machine.read(at_labels, 82), "<u2"), nearest(frames, means))


@pytest.mark.parametrize("dimensions", [1, 20, 32, 64])
def test_a_mean_that_rounding_moves_furthest_away_is_still_found(dimensions):
    """Each coordinate of the winner rounds away from the frame by all but a half step, and it wins by the least."""
    step = 1 << SearchPlan.of(PAPER, dimensions).coarse_shift
    for x in range(1, 128):
        means = np.full((3, dimensions), 16 * x // step * step - step // 2 - 1)
        means[:2, 0] -= 1
        assert screened(np.full((1, dimensions), x), means, [0]).tolist() == [2]


@pytest.mark.parametrize("trainer", ["kmeans", "lbg", "em"])
@pytest.mark.parametrize("kind", ["normal", "corners"])
def test_the_device_trains_the_hosts_model(trainer, kind):
    frames, _ = straining(kind, np.random.default_rng(1), 700, 1, 13)
    job = Job(PAPER, Frames.of(frames.astype(np.int8)), 16)
    assert np.array_equal(train(trainer, replace(job, on_device=True)).words, train(trainer, job).words)


@pytest.mark.parametrize("trainer", ["kmeans", "em"])
def test_sums_of_squares_beyond_32_bits_are_kept(trainer):
    frames = np.tile(np.array([[127], [95]], np.int8), (150_000, 1))
    design = PAPER.with_settings({"training.iterations": 1, "training.em_iterations": 1})
    _, means, variances = train(trainer, Job(design, Frames.of(frames), 1)).parameters()
    assert (means.item(), variances.item()) == (111 / 32, 0.25)


def test_the_counting_build_sees_the_shortcuts_fewer_multiplications():
    frames, _ = straining("normal", np.random.default_rng(2), 1000, 1, 20)
    counts = []
    for on_device in (False, True):
        with observe() as seen:
            kmeans.cluster(Job(PAPER, Frames.of(frames.astype(np.int8)), 32, on_device=on_device))
        counts.append(seen.total()["mul"])
    assert 0.5 < counts[1] / counts[0] < 0.75

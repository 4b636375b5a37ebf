"""Table 3's formulas, and the counts that the kernels are seen to make."""

import json
import subprocess
import sys
from dataclasses import asdict, replace
from typing import get_args

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import fixedvq
from fixedvq.compiler.language import In, Index, i32, kernel
from fixedvq.costs import table3
from fixedvq.costs.counting import count_training, stand_in_job
from fixedvq.costs.table3 import Counts, Size
from fixedvq.design.sections import Trainer
from fixedvq.frontend import Frames


def job(trainer, size, settings=None):
    chosen = {"training.trainer": trainer, "training.components": size.components, "background.components": 2}
    return stand_in_job(fixedvq.load_design("paper", chosen | (settings or {})), size.frames, size.dimensions)


@st.composite
def sizes(draw, components):
    count = draw(components)
    return Size(count + draw(st.integers(0, 700)), count, draw(st.integers(1, 64)))


def test_the_formulas_give_the_totals_of_the_papers_example():
    size = Size(6000, 32, 20)
    totals = [formula(size).total for formula in (table3.em, table3.kmeans, table3.lbg, table3.lbg_all_levels)]
    assert totals == [31_874_657, 11_640_640, 11_641_261, 22_922_385]


def test_numpy_sizes_do_not_overflow():
    assert table3.kmeans(Size(*np.array([4_000_000, 512, 64], np.int32))).mul == 4_000_000 * 512 * 64


@given(sizes(st.integers(1, 512)), st.booleans())
@example(Size(1, 1, 1), False)
@example(Size(6000, 32, 20), False)
def test_kmeans_equals_table_3_in_every_cell(size, leave_clusters_empty):
    chosen = job("kmeans", size)
    if leave_clusters_empty:
        chosen = replace(chosen, frames=Frames.of(np.zeros_like(chosen.frames.values)))
    assert count_training(chosen).iteration.counts == table3.kmeans(size)


@given(sizes(st.sampled_from([2**level for level in range(1, 10)])))
def test_lbg_differs_by_the_split_and_the_first_mean_alone(size):
    work, levels = count_training(job("lbg", size)), size.components.bit_length() - 1
    t, d = size.frames, size.dimensions
    assert work.iteration.counts - table3.lbg(size) == Counts(add=d - 1)
    extra = Counts(add=levels * (d - 1) + d * t, div=d)
    assert work.whole.counts - work.closing.counts == table3.lbg_all_levels(size) + extra


@given(sizes(st.integers(1, 40)))
def test_em_differs_from_table_3_as_its_notes_say(size):
    work, (t, m, d) = count_training(job("em", size)).iteration, asdict(size).values()
    assert (work.counts.div, work.counts.exp, work.counts.sqrt) == (5 * m * d, 2 * table3.em(size).exp, 0)
    assert work.totals["log"] == t + m * (d + 2)
    assert work.stages["gaussians"]["mul"] == (2 * m + 1) * d * t
    assert work.stages["moments"]["mul"] <= 2 * d * m * t
    assert work.counts.compare - work.stages["model"]["compare"] == 2 * m * t


def test_a_whole_training_is_its_iterations_and_the_closing_step():
    size = Size(900, 8, 5)
    work = count_training(job("kmeans", size, {"training.iterations": 3}))
    assert work.whole.counts.div == 3 * table3.kmeans(size).div + work.closing.counts.div
    assert work.closing.stages["variances"]["mul"] == size.frames * size.dimensions


@kernel("sum")
def squares(values: In[i32], count: Index) -> i32:
    total: i32 = 0
    for i in range(count):
        total += values[i] * values[i]
    return total


@kernel("sum")
def squares_times_three(values: In[i32], count: Index) -> i32:
    total: i32 = 0
    for i in range(count):
        total += values[i] * values[i]
    return total * 3


def test_a_kernel_with_one_more_multiply_reports_one_more():
    values = np.arange(10, dtype=np.int32)
    with fixedvq.observe() as before:
        squares(values, 10)
    with fixedvq.observe() as after:
        squares_times_three(values, 10)
    assert before.total()["mul"] == 10
    assert after.total() - before.total() == {"mul": 1}


def test_scoring_counts_follow_the_design():
    sparse = fixedvq.load_design("paper", {"scoring.frame_step": 4})
    every, fourth = (fixedvq.cost(design, frames=200, dims=7).frame for design in ("paper", sparse))
    assert every.scoring.stages["gaussians"]["mul"] == 2 * 7 * (64 + 32 + 1)
    assert fourth.scoring.totals["mul"] == every.scoring.totals["mul"] / 4
    assert fourth.frontend == every.frontend


@pytest.mark.parametrize("trainer", get_args(Trainer))
def test_the_command_counts_every_trainer(run, trainer):
    result = run("cost", "--trainer", trainer, "--frames", 400, "--components", 16, "--dims", 6, "--json")
    found = json.loads(result.stdout)
    assert (found["trainer"], found["frames"], found["components"], found["dimensions"]) == (trainer, 400, 16, 6)
    assert list(found["observed"]) == ["add", "mul", "div", "compare", "exp", "sqrt"]
    assert 0 < found["observed"]["mul"] <= found["training"]["total"]["mul"]
    assert (found["shortcut"] is not None) == (found["trainer"] in ("kmeans", "lbg", "em"))
    if trainer in ("kmeans", "lbg"):
        assert found["observed"]["mul"] == found["published"]["mul"] == 400 * 16 * 6
    assert (found["published"] is None) == (trainer not in ("kmeans", "lbg", "em"))


def test_the_command_takes_sizes_from_the_design(run):
    found = json.loads(run("cost", "--set", "features.deltas=true", "--published-only", "--json").stdout)
    assert (found["published"]["mul"], found["observed"]) == (6000 * 32 * 40, None)


def test_the_commands_table_is_readable(run):
    assert run("cost").stdout.count("7,614,000") == 2


@pytest.mark.parametrize("arguments", [["cost", "--published-only", "--trainer", "em"], ["--help"]])
def test_quick_answers_import_nothing_heavy(arguments):
    command = [sys.executable, "-X", "importtime", "-m", "fixedvq", *arguments]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "typer" in imported
    assert imported & {"numpy", "llvmlite", "matplotlib", "scipy"} == set()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--frames 0", "frames"),
        ("--components 0", "components"),
        ("--dims -1", "dimensions"),
        ("--frames 10", "32 components"),
        ("--frames 999999999", "limit"),
        ("--dims 65", "limit"),
        ("--components 513", "components"),
        ("--frames 4000000 --components 512 --dims 64", "limit"),
        ("--trainer lbg --components 24", "power of two"),
        ("--trainer lbg --components 24 --published-only", "power of two"),
        ("--trainer map --published-only", "no column"),
        ("--trainer kmean", "kmeans"),
    ],
)
def test_the_command_refuses_absurd_sizes(run, arguments, cause):
    result = run("cost", *arguments.split())
    assert result.returncode == 2
    assert cause in result.stderr
    assert (result.stdout, result.stderr.count("\n")) == ("", 1)

"""Results at the prompt. tests/workflows/test_api_arrays.py holds the checks of arguments."""

from dataclasses import dataclass, field, make_dataclass

import numpy as np

import fixedvq
from fixedvq.api import brief_repr


@dataclass
class Result:
    name: str
    score: float
    values: np.ndarray
    seeds: tuple
    design: fixedvq.Design
    names: list
    hidden: int = field(repr=False)

    __repr__ = brief_repr


def test_short_fields_are_shown_and_long_ones_summed_up():
    result = Result("Zoë", 1 / 3, np.zeros((99, 20), np.int8), (0, 1), fixedvq.Design(), ["a"] * 500, 7)
    assert repr(result) == (
        "Result(name='Zoë', score=0.333333, values=<99 x 20 int8>, seeds=(0, 1), design=<Design>, names=<list of 500>)"
    )


def test_results_fit_a_line():
    wide = make_dataclass("Wide", [f"field{index}" for index in range(99)], namespace={"__repr__": brief_repr})
    for result in (wide(*range(99)), fixedvq.cost(), fixedvq.features(np.zeros(16000))):
        assert len(repr(result)) < 220 and "\n" not in repr(result)

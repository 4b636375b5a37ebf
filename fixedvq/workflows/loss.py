"""What an estimator loses at each word length, and what it then costs."""

from __future__ import annotations

import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from firmware_model.cores import core_named
from firmware_model.toolchain import Compiler, require_firmware_extra
from fixedvq.api import brief_repr
from fixedvq.errors import InputError
from fixedvq.estimators.arrays import checked_rows
from fixedvq.estimators.base import Estimator
from fixedvq.estimators.device import Deployment
from fixedvq.estimators.loss import WordLength, compared, error_unit
from fixedvq.files.outputs import Location, check_folder, write_folder
from fixedvq.kernels.model.rows import MOST_COLUMNS
from fixedvq.report.loss import loss_page, loss_table
from fixedvq.report.page import FIGURES
from fixedvq.workflows.models import open_estimator
from fixedvq.workflows.sources import paths_among

COMMAND = "quantisation_loss"
TIMED_ROWS = 32


@dataclass(frozen=True)
class Loss:
    """Printed, it is a table."""

    word_lengths: tuple[WordLength, ...]  # the shortest first
    error_unit: str
    core: str | None
    rows: int

    __repr__ = brief_repr

    def __str__(self) -> str:
        return loss_table(self.word_lengths, self.error_unit, self.core).text()

    def to_json(self) -> dict[str, Any]:
        return asdict(self)


def quantisation_loss(
    model: Estimator | Location,
    X: ArrayLike,
    out: Location | None = None,
    *,
    bits: Iterable[int] = (6, 8, 10, 12, 14, 16),
    core: str | None = "cortex-m0plus",
) -> Loss:
    """Compare a fitted estimator at each word length with its own parameters in float, on held-out rows.

    Cycles and flash are measured on `core`, which needs the `firmware` extra; None leaves them out.
    With `out`, it writes report.html, its figures and result.json there.
    """
    estimator, rows, lengths = open_estimator(model), checked_rows(X, MOST_COLUMNS)[0], list(bits)
    if not lengths or not all(isinstance(each, int | np.integer) for each in lengths):
        raise InputError("bits: give a list of word lengths, such as [8, 12, 16]")
    if out is not None:
        check_folder(out, COMMAND, ["report.html", "result.json", FIGURES], paths_among([model]))
    results = compared(estimator, rows, sorted(set(map(int, lengths))))
    timed = rows[:: -(-len(rows) // TIMED_ROWS)]
    measured = tuple(_with_cost(own, length, timed, core) if core else length for own, length in results)
    loss = Loss(measured, error_unit(estimator), core, len(rows))
    if out is not None:
        page = loss_page(f"{type(estimator).__name__} in integers", measured, loss.error_unit, core, len(rows))
        write_folder(out, COMMAND, page.files() | {"result.json": json.dumps(loss.to_json(), indent=2) + "\n"})
    return loss


def _with_cost(estimator: Estimator, length: WordLength, rows: ArrayLike, core: str) -> WordLength:
    require_firmware_extra()
    from firmware_model.estimator_measurement import measure_estimator

    result = measure_estimator(Deployment.of(estimator, rows, None), core_named(core), Compiler(), fits=False)
    if not result.bit_exact:
        raise RuntimeError(f"the C differs from Python on {core}, in {', '.join(result.mismatches)}")
    return replace(length, cycles_per_row=result.cycles_per_row, flash_bytes=result.flash_bytes)

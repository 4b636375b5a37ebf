"""Evaluates the points of a grid through an Executor, and keeps each outcome as it arrives."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Executor, as_completed

from fixedvq.design import Design
from fixedvq.errors import InputError
from fixedvq.exploration.checkpoints import Checkpoints
from fixedvq.exploration.evaluator import Outcome, score_key, work_keys
from fixedvq.exploration.grid import Axes, Value
from fixedvq.exploration.points import Curve, Point
from fixedvq.exploration.study import Row
from fixedvq.progress import Progress


def design_or_reason(start: Design, settings: dict[str, Value]) -> Design | str:
    try:
        return start.with_settings(settings)
    except InputError as error:
        return str(error)


def outcomes_of(
    designs: Iterable[Design],
    evaluate: Callable[[Design], Outcome | str],
    executor: Executor,
    checkpoints: Checkpoints,
    progress: Progress,
) -> dict[str, Outcome | str]:
    """Outcomes by `score_key`. A reason is not kept, since its cause may pass."""
    distinct = {score_key(design): design for design in designs}
    futures = {executor.submit(evaluate, design): design for design in sorted(distinct.values(), key=work_keys)}
    outcomes = {}
    for future in progress(as_completed(futures), len(futures), "Points"):
        outcomes[score_key(futures[future])] = outcome = future.result()
        if isinstance(outcome, Outcome):
            checkpoints.write(futures[future], outcome)
    return outcomes


def curves_through(chosen: Point, rows: Sequence[Row], axes: Axes) -> tuple[Curve, ...]:
    centre = next(row.settings for row in rows if row.point is chosen)

    def along(key: str) -> list[Point]:
        return [row.point for row in rows if row.point and row.settings | {key: centre[key]} == centre]

    return tuple(Curve(key, points) for key in axes if len(points := along(key)) > 1)

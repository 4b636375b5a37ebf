"""Accuracy and cost at every combination of some settings."""

from __future__ import annotations

import warnings
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path

from fixedvq.corpus import load_corpus
from fixedvq.costs.estimates import Estimate
from fixedvq.costs.profiles import DEFAULT_PROFILE, Profile, ProfileSource, load_profile
from fixedvq.design import Design, DesignSource, load_design
from fixedvq.errors import InputError, InputWarning
from fixedvq.evaluation.accuracy import seeded
from fixedvq.evaluation.assessment import assess
from fixedvq.evaluation.intervals import SampleSize
from fixedvq.exploration import choosing, executors, grid, sweeping
from fixedvq.exploration.checkpoints import Checkpoints, experiment_digest
from fixedvq.exploration.enrolment import Enrolment
from fixedvq.exploration.evaluator import Evaluator, Outcome, score_key, work_keys
from fixedvq.exploration.points import Point, check_budget
from fixedvq.exploration.resources import resource_named
from fixedvq.exploration.study import Row, Study, Sweep
from fixedvq.files.outputs import Location, check_folder, write_folder
from fixedvq.progress import SILENT, Progress, in_parallel
from fixedvq.report.page import FIGURES
from fixedvq.report.sweep import CHOSEN, sweep_page
from fixedvq.workflows.evaluate import REPORT
from fixedvq.workflows.sources import paths_among

POINTS, RESUME = "points.csv", "resume"


def sweep(
    corpus: Location,
    vary: Mapping[str, Iterable[grid.Value]],
    out: Location | None = None,
    design: DesignSource = "paper",
    *,
    profile: ProfileSource = DEFAULT_PROFILE,
    max_eer_loss: float = 0.25,
    minimize: str | None = None,
    seeds: int = 1,
    trials: Location | None = None,
    raw_rate: int | None = None,
    raw_format: str | None = None,
    scheduler: str | None = None,
    progress: Progress = SILENT,
) -> Sweep:
    """Evaluate `design` under every combination of `vary`'s values, and choose the cheapest within `max_eer_loss`.

    Of points that cost the same and that the trials cannot tell apart, it keeps the one nearest `design`. The result's
    `chosen` is None if the trials are too few to choose. With `out`, write the report and the points, and resume from
    what an earlier run left there.
    """
    start, chip, inputs = load_design(design), load_profile(profile), paths_among([corpus, trials, design, profile])
    start.require_verifier()
    axes, resource = grid.checked_axes(start, vary), resource_named(minimize, chip)
    check_budget(max_eer_loss)
    seeded(start, seeds)
    check_outputs(out, inputs)
    wanted = [(settings, sweeping.design_or_reason(start, settings)) for settings in grid.combinations(axes)]
    if not (designs := [each for _, each in wanted if isinstance(each, Design)]):
        raise InputError(f"no point is a valid design; the first: {wanted[0][1]}")
    with executors.threads() if scheduler is None else executors.cluster(scheduler) as executor:
        lowest_rate = min(each.frontend.sample_rate for each in designs)
        loaded = load_corpus(corpus, trials=trials, raw_rate=raw_rate, raw_format=raw_format, rate=lowest_rate)
        evaluator, digest = Evaluator(loaded), experiment_digest(loaded)
        folder = None if out is None else Path(out, RESUME)
        size = SampleSize.of(loaded.trial_target, loaded.speaker_pairs())
        reference = _reference(evaluator, start, seeds, Checkpoints(folder, f"{digest} {seeds} float", size), progress)
        checkpoints = Checkpoints(folder, f"{digest} {seeds}", size)
        kept = {design: outcome for design in designs if (outcome := checkpoints.read(design))}
        remote = executors.RemoteEvaluator(
            Path.cwd() / corpus, Path.cwd() / trials if trials else None, raw_rate, digest, raw_format
        )
        evaluate = partial((evaluator if scheduler is None else remote).outcome, seeds=seeds)
        fresh = sweeping.outcomes_of(
            (each for each in designs if each not in kept), evaluate, executor, checkpoints, progress
        )

    outcomes = {design: kept.get(design) or fresh[score_key(design)] for design in designs}
    trained = sorted((design for design, each in outcomes.items() if isinstance(each, Outcome)), key=work_keys)
    if not trained:
        raise InputError(f"no point could be evaluated; the first: {outcomes[designs[0]]}")
    enrolment = Enrolment.typical(evaluator, start if start in trained else trained[0])
    priced = list(dict.fromkeys([*trained, start]))
    costs = dict(zip(priced, in_parallel(partial(_cost, enrolment, chip), priced, progress, "Costs"), strict=True))

    def row(settings: dict[str, grid.Value], design: Design | str) -> Row:
        if isinstance(design, str):
            return Row(settings, None, design)
        if isinstance(outcome := outcomes[design], str):
            return Row(settings, None, outcome)
        if isinstance(cost := costs[design], str):
            return Row(settings, None, cost)
        return Row(settings, Point(cost, outcome, reference))

    rows = tuple(row(*each) for each in wanted)
    if not (points := tuple(each.point for each in rows if each.point)):
        raise InputError(f"no point could be priced; the first: {costs[trained[0]]}")
    ties = choosing.ties(points, resource, max_eer_loss)
    chosen = choosing.nearest(ties, start)
    evaluation = assess(Path(corpus).absolute().name, loaded, chosen.design, with_float=False)
    curves = sweeping.curves_through(chosen, rows, axes)
    before = cost if isinstance(cost := costs[start], Estimate) else None
    study = Study(
        loaded,
        enrolment.speaker,
        start,
        before,
        resource,
        max_eer_loss,
        seeds,
        points,
        chosen,
        curves,
        evaluation,
    )
    result = Sweep(study, rows, sum(each in kept for each in designs), tuple(ties))
    if out is not None:
        files = sweep_page(result).files() | {POINTS: result.points_csv()}
        files |= {CHOSEN: chosen.design.to_toml()} if result.chosen else {}
        write_folder(out, "sweep", files, inputs=[*inputs, *(clip.path for clip in loaded.clips)])
    return result


def check_outputs(out: Location | None, inputs: Sequence[Location]) -> None:
    if out is not None:
        check_folder(out, "sweep", [REPORT, FIGURES, POINTS, CHOSEN], inputs)
        check_folder(Path(out, RESUME), "sweep")


def _cost(enrolment: Enrolment, chip: Profile, design: Design) -> Estimate | str:
    try:
        return enrolment.cost(design, chip)
    except InputError as error:
        return str(error)


def _reference(
    evaluator: Evaluator, start: Design, seeds: int, checkpoints: Checkpoints, progress: Progress
) -> Outcome | None:
    """It runs in this process even with a cluster, whose floating point might differ in the last bits."""
    if outcome := checkpoints.read(start):
        return outcome
    try:
        outcome = evaluator.float_outcome(start, seeds, progress)
    except InputError as error:
        warnings.warn(f"the points have no loss, since the starting design fails in float: {error}", InputWarning, 3)
        return None
    checkpoints.write(start, outcome)
    return outcome

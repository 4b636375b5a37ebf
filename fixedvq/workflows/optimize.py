"""The cheapest design within an accuracy budget."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from fixedvq.corpus import load_corpus
from fixedvq.costs.estimates import estimate
from fixedvq.costs.profiles import DEFAULT_PROFILE, ProfileSource, load_profile
from fixedvq.design import DesignSource, load_design
from fixedvq.evaluation.accuracy import seeded
from fixedvq.evaluation.assessment import assess
from fixedvq.exploration import guards, moves
from fixedvq.exploration.bench import Bench
from fixedvq.exploration.confirming import confirm
from fixedvq.exploration.halves import halves
from fixedvq.exploration.points import FLASH, INSTRUCTIONS, RAM, objective
from fixedvq.exploration.search import Goal, Search
from fixedvq.exploration.study import Attempt, Optimum, Study
from fixedvq.files.kinds import STAMP
from fixedvq.files.outputs import Location, check_folder, write_folder
from fixedvq.progress import SILENT, Progress
from fixedvq.report.optimum import optimum_page
from fixedvq.workflows.evaluate import DESIGN, REPORT
from fixedvq.workflows.sources import paths_among
from fixedvq.workflows.sweep import POINTS


def optimize(
    corpus: Location,
    max_eer_loss: float,
    out: Location | None = None,
    design: DesignSource = "paper",
    *,
    profile: ProfileSource = DEFAULT_PROFILE,
    minimize: str | None = None,
    max_flash: float | None = None,
    max_ram: float | None = None,
    max_instructions: float | None = None,
    seeds: int = 5,
    trials: Location | None = None,
    raw_rate: int | None = None,
    raw_format: str | None = None,
    progress: Progress = SILENT,
) -> Optimum:
    """Search on half of the speakers and confirm on the others. Raises InputError, naming the limit, if nothing fits.

    `max_eer_loss` is in percentage points over `design` in float. The limits are on the profile's estimates, in bytes
    and in instructions a second.
    """
    start, chip, inputs = load_design(design), load_profile(profile), paths_among([corpus, trials, design, profile])
    given = {FLASH: max_flash, RAM: max_ram, INSTRUCTIONS: max_instructions}
    goal = Goal(chip, objective(minimize, chip), max_eer_loss, {k: v for k, v in given.items() if v is not None})
    seeded(start, seeds)
    check_outputs(out, inputs)
    loaded = load_corpus(
        corpus, trials=trials, raw_rate=raw_rate, raw_format=raw_format, rate=start.frontend.sample_rate
    )
    searching, confirming = halves(loaded, Bench(loaded).scores(start))
    bench = Bench(searching)
    search = Search(bench, bench.judge_float(start, seeds, progress), goal, seeds, progress)
    for origin in moves.origins(start):
        search.descend(origin)
    *failed, held = confirm(search, Bench(confirming), start)
    curves = search.word_length_curves(held.searched)
    cost = estimate(guards.refitted(bench, start, held.searched.design), chip)  # guards change no score
    held, unguarded = Attempt(replace(held.searched, cost=cost), replace(held.confirmed, cost=cost)), held.searched
    points = tuple(held.searched if each is unguarded else each for each in search.points.values())
    evaluation = assess(Path(corpus).absolute().name, searching, cost.design, with_float=False)
    study = Study(searching, start, goal.objective, max_eer_loss, seeds, points, held.searched, curves, evaluation)
    result = Optimum(study, confirming, (*failed, held), goal.limits)
    if out is not None:
        page = optimum_page(result, DESIGN, POINTS)
        design_text = f"# {STAMP} optimize.\n\n{result.design.to_toml()}"
        files = {DESIGN: design_text, REPORT: page.html(), POINTS: result.points_csv()}
        write_folder(out, "optimize", files, inputs=[*inputs, *(clip.path for clip in loaded.clips)])
    return result


def check_outputs(out: Location | None, inputs: Sequence[Location]) -> None:
    if out is not None:
        check_folder(out, "optimize", [DESIGN, REPORT, POINTS], inputs)

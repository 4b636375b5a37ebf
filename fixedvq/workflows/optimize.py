"""The cheapest design within an accuracy budget, or the most accurate within limits on cost."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache, partial
from pathlib import Path

from fixedvq.corpus import Corpus, load_corpus
from fixedvq.costs.estimates import estimate
from fixedvq.costs.profiles import DEFAULT_PROFILE, ProfileSource, load_profile
from fixedvq.design import Design, DesignSource, load_design
from fixedvq.errors import InputError
from fixedvq.evaluation.accuracy import seeded
from fixedvq.evaluation.assessment import assess
from fixedvq.evaluation.decisions import Decisions, OperatingPoint, decide
from fixedvq.exploration import cheapest, most_accurate
from fixedvq.exploration.confirming import candidates, confirm
from fixedvq.exploration.evaluator import Evaluator, Outcome
from fixedvq.exploration.goal import EER, Goal
from fixedvq.exploration.moves import named_designs, starting_points
from fixedvq.exploration.resources import CLOCK, FLASH, INSTRUCTIONS, RAM, WITH_ENROLMENT, Resource, resource_named
from fixedvq.exploration.search import Search
from fixedvq.exploration.speaker_split import check_size, split_speakers
from fixedvq.exploration.study import Optimum, Study
from fixedvq.files.kinds import STAMP
from fixedvq.files.outputs import Location, check_folder, write_folder
from fixedvq.progress import SILENT, Progress
from fixedvq.report.optimum import optimum_page
from fixedvq.workflows.evaluate import DESIGN, REPORT, quick_background
from fixedvq.workflows.sources import paths_among
from fixedvq.workflows.sweep import POINTS


def optimize(
    corpus: Location,
    max_eer_loss: float | None = None,
    out: Location | None = None,
    design: DesignSource = "paper",
    *,
    profile: ProfileSource = DEFAULT_PROFILE,
    minimize: str | None = None,
    max_flash: float | None = None,
    max_ram: float | None = None,
    max_instructions: float | None = None,
    max_mhz: float | None = None,
    with_enrolment: bool = False,
    seeds: int = 5,
    trials: Location | None = None,
    raw_rate: int | None = None,
    raw_format: str | None = None,
    progress: Progress = SILENT,
) -> Optimum:
    """Search on half of the speakers and confirm on the others. Raises InputError, naming the limit, if nothing fits.

    `max_eer_loss` is in percentage points over `design` in float; `minimize="eer"` needs none. The limits are on the
    profile's estimates. `with_enrolment` makes flash and RAM those of a build that also enrols.
    """
    start, chip, inputs = load_design(design), load_profile(profile), paths_among([corpus, trials, design, profile])

    def as_built(resource: Resource) -> Resource:
        return WITH_ENROLMENT.get(resource, resource) if with_enrolment else resource

    given = {FLASH: max_flash, RAM: max_ram, INSTRUCTIONS: max_instructions, CLOCK: max_mhz}
    limits = {as_built(resource): most for resource, most in given.items() if most is not None}
    goal = Goal(chip, as_built(resource_named(minimize, chip, (EER,))), max_eer_loss, limits, minimize == EER)
    if with_enrolment and estimate(start, chip).enroll_flash_bytes is None:
        raise InputError(f"--with-enrolment: only the host runs {start.training.trainer}; start from another --trainer")
    seeded(start, seeds)
    check_outputs(out, inputs)
    loaded = load_corpus(
        corpus, trials=trials, raw_rate=raw_rate, raw_format=raw_format, rate=start.frontend.sample_rate
    )
    check_size(loaded, ample=goal.minimize_eer)
    searching, confirming = map(Evaluator, split_speakers(loaded, Evaluator(loaded).scores(start)))
    decisions_of = cache(partial(_decisions, searching.corpus, confirming, progress))
    try:
        decisions_of(start)  # before the search, whose result could not be confirmed without it
    except InputError as error:
        raise InputError(f"half of the speakers must train a decision for the other half: {error}") from None
    search = Search(searching, searching.float_outcome(start, seeds, progress), goal, seeds, progress)
    named = named_designs(start) if goal.minimize_eer else {}
    if max_eer_loss is None or goal.minimize_eer:
        most_accurate.improve(search, [*starting_points(start), start, *named.values()])
        ranked = candidates(goal, list(search.points.values()))
    else:
        path = cheapest.descend(search, starting_points(start), max_eer_loss)
        ranked = candidates(goal, path, search.evaluate([start]))
    outcomes = {name: confirming.outcome(each, seeds) for name, each in named.items() if search.fits(each)}
    fitting = {name: each for name, each in outcomes.items() if isinstance(each, Outcome)}
    attempts = confirm(search, ranked, confirming, start, decisions_of, {named[k]: v for k, v in fitting.items()})
    chosen, points = attempts[-1].searched, tuple(search.points.values())
    curves = search.word_length_curves(chosen)
    evaluation = assess(Path(corpus).absolute().name, searching.corpus, chosen.design, with_float=False)
    study = Study(searching.corpus, start, goal.resource, max_eer_loss, seeds, points, chosen, curves, evaluation)
    result = Optimum(study, confirming.corpus, tuple(attempts), goal, fitting, decisions_of(start))
    if out is not None:
        page = optimum_page(result, DESIGN, POINTS)
        design_text = f"# {STAMP} optimize.\n\n{result.design.to_toml()}"
        files = page.files() | {DESIGN: design_text, POINTS: result.points_csv()}
        write_folder(out, "optimize", files, inputs=[*inputs, *(clip.path for clip in loaded.clips)])
    return result


def check_outputs(out: Location | None, inputs: Sequence[Location]) -> None:
    if out is not None:
        check_folder(out, "optimize", [DESIGN, REPORT, POINTS], inputs)


def _decisions(searching: Corpus, confirming: Evaluator, progress: Progress, design: Design) -> Decisions:
    """Train on the background's and the search's speakers, and decide the confirming speakers' trials."""
    background = quick_background(design, searching.clips, len(searching.trial_speakers), progress)
    return decide(OperatingPoint.of(background, confirming.corpus, "trained"), confirming.analysed(design), progress)

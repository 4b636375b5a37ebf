"""The cheapest design within an accuracy budget, or the most accurate within limits on cost."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from firmware_model.toolchain import require_firmware_extra
from fixedvq.corpus import load_corpus
from fixedvq.costs.estimates import estimate
from fixedvq.costs.profiles import DEFAULT_PROFILE, Profile, ProfileSource, load_profile
from fixedvq.design import Design, DesignSource, load_design
from fixedvq.errors import InputError, InputWarning
from fixedvq.evaluation.accuracy import seeded
from fixedvq.evaluation.assessment import assess
from fixedvq.evaluation.decisions import Decisions, OperatingPoint, decide
from fixedvq.exploration import cheapest, most_accurate
from fixedvq.exploration.confirming import candidates, confirm
from fixedvq.exploration.enrolment import Enrolment
from fixedvq.exploration.evaluator import Evaluator, Outcome
from fixedvq.exploration.floors import check_limits
from fixedvq.exploration.goal import EER, Goal
from fixedvq.exploration.moves import named_designs, starting_points
from fixedvq.exploration.resources import (
    CLOCK,
    FLASH,
    INSTRUCTIONS,
    RAM,
    TRAINING,
    WITH_ENROLMENT,
    Resource,
    resource_named,
)
from fixedvq.exploration.search import Search
from fixedvq.exploration.speaker_split import check_size, split_speakers
from fixedvq.exploration.study import Optimum, Study
from fixedvq.files.kinds import STAMP
from fixedvq.files.outputs import Location, check_folder, write_folder
from fixedvq.kernels.verifier.enroller import enrolment_frames
from fixedvq.progress import SILENT, Progress
from fixedvq.report.optimum import optimum_page
from fixedvq.report.page import FIGURES
from fixedvq.verifier.models import Background
from fixedvq.workflows.evaluate import DESIGN, REPORT, quick_background
from fixedvq.workflows.measure import measure
from fixedvq.workflows.sources import paths_among
from fixedvq.workflows.sweep import POINTS

MOST_MEASURED_SECONDS = 60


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
    with_measure: bool = True,
    seeds: int = 5,
    trials: Location | None = None,
    raw_rate: int | None = None,
    raw_format: str | None = None,
    progress: Progress = SILENT,
) -> Optimum:
    """Search on half of the speakers and confirm on the others. Raises InputError, naming the limit, if nothing fits.

    `max_eer_loss` is in percentage points over `design` in float; `minimize="eer"` needs none. The limits are on the
    profile's estimates. `with_enrolment` makes flash and RAM those of a build that also enrols. With the firmware
    extra and `with_measure`, the finalists must also keep the limits on the profile's emulated core.
    """
    start, chip, inputs = load_design(design), load_profile(profile), paths_among([corpus, trials, design, profile])
    start.require_verifier()

    def as_built(resource: Resource) -> Resource:
        return WITH_ENROLMENT.get(resource, resource) if with_enrolment else resource

    given = {FLASH: max_flash, RAM: max_ram, INSTRUCTIONS: max_instructions, CLOCK: max_mhz}
    limits = {as_built(resource): most for resource, most in given.items() if most is not None}
    goal = Goal(chip, as_built(resource_named(minimize, chip, (EER,))), max_eer_loss, limits, minimize == EER)
    if with_enrolment and estimate(start, chip).enroll_flash_bytes is None:
        raise InputError(f"--with-enrolment: only the host runs {start.training.trainer}; start from another --trainer")
    seeded(start, seeds)
    check_outputs(out, inputs)
    check_limits(goal, [*starting_points(start), start, *named_designs(start).values()])
    loaded = load_corpus(
        corpus, trials=trials, raw_rate=raw_rate, raw_format=raw_format, rate=start.frontend.sample_rate
    )
    check_size(loaded, ample=goal.minimize_eer)
    searching, confirming = map(Evaluator, split_speakers(loaded, Evaluator(loaded).scores(start)))
    enrolment = Enrolment.typical(searching, start)

    @cache
    def background_of(design: Design) -> Background:
        """Trained on the background's and the search's speakers."""
        return quick_background(design, searching.corpus.clips, len(searching.corpus.trial_speakers), progress)

    @cache
    def decisions_of(design: Design) -> Decisions:
        point = OperatingPoint.of(background_of(design), confirming.corpus, "trained")
        return decide(point, confirming.analysed(design), progress)

    def measured(design: Design) -> dict[Resource, float]:
        try:
            return _measured(background_of(design), chip, enrolment if goal.resource is TRAINING else None)
        except InputError as error:  # not worth losing the search for
            warnings.warn(f"a finalist's costs stay estimates, since `measure` failed: {error}", InputWarning, 2)
            return {}

    try:
        decisions_of(start)  # before the search, whose result could not be confirmed without it
    except InputError as error:
        raise InputError(f"half of the speakers must train a decision for the other half: {error}") from None
    search = Search(searching, enrolment, searching.float_outcome(start, seeds, progress), goal, seeds, progress)
    named = named_designs(start) if goal.minimize_eer else {}
    if max_eer_loss is None or goal.minimize_eer:
        most_accurate.improve(search, [*starting_points(start), start, *named.values()])
        ranked = candidates(goal, list(search.points.values()))
    else:
        own_trainer = [start] if goal.resource.is_training else []  # the other starts adapt the background
        path = cheapest.descend(search, [*starting_points(start), *own_trainer], max_eer_loss)
        ranked = candidates(goal, path, search.evaluate([start]))
    outcomes = {name: confirming.outcome(each, seeds) for name, each in named.items() if search.fits(each)}
    fitting = {name: each for name, each in outcomes.items() if isinstance(each, Outcome)}
    rivals = {named[name]: outcome for name, outcome in fitting.items()}
    unmeasured = _why_unmeasured(chip) if with_measure else "that was turned off"
    attempts = confirm(search, ranked, confirming, start, decisions_of, rivals, None if unmeasured else measured)
    chosen, points = attempts[-1].searched, tuple(search.points.values())
    curves = search.word_length_curves(chosen)
    evaluation = assess(Path(corpus).absolute().name, searching.corpus, chosen.design, with_float=False)
    study = Study(
        searching.corpus,
        enrolment.speaker,
        start,
        enrolment.cost(start, chip),
        goal.resource,
        max_eer_loss,
        seeds,
        points,
        chosen,
        curves,
        evaluation,
    )
    result = Optimum(study, confirming.corpus, tuple(attempts), goal, fitting, decisions_of(start), unmeasured)
    if out is not None:
        page = optimum_page(result, DESIGN, POINTS)
        design_text = f"# {STAMP} optimize.\n\n{result.design.to_toml()}"
        files = page.files() | {DESIGN: design_text, POINTS: result.points_csv()}
        write_folder(out, "optimize", files, inputs=[*inputs, *(clip.path for clip in loaded.clips)])
    return result


def check_outputs(out: Location | None, inputs: Sequence[Location]) -> None:
    if out is not None:
        check_folder(out, "optimize", [DESIGN, REPORT, FIGURES, POINTS], inputs)


def _why_unmeasured(chip: Profile) -> str:
    if not chip.core:
        return "the profile names no core"
    if chip.compiler_factor != 1 or chip.extra_multiply_cycles or chip.extra_cycles or chip.wait_states % 1:
        return "the profile's compiler or timing is not the emulator's"
    try:
        require_firmware_extra()
    except InputError as error:
        return str(error)
    return ""


def _measured(background: Background, chip: Profile, enrolment: Enrolment | None) -> dict[Resource, float]:
    """Emulating a whole enrolment takes long. Without one, a short synthetic voice gives all but the training."""
    design = background.design
    audio = enrolment.samples(design)[: MOST_MEASURED_SECONDS * design.frontend.sample_rate] if enrolment else None
    found = measure(str(chip.core), model=background, audio=audio, mhz=1, wait_states=int(chip.wait_states))
    if not found.bit_exact:
        raise InputError(f"its C differs from Python in {', '.join(found.mismatches)}; please report this")
    assert found.deadline
    amounts = {INSTRUCTIONS: found.instructions_per_second, CLOCK: found.deadline.least_mhz}
    amounts |= {FLASH: found.flash_bytes, RAM: found.ram_bytes}
    if enrolled := found.enrolment:
        amounts |= {WITH_ENROLMENT[FLASH]: enrolled.flash_bytes, WITH_ENROLMENT[RAM]: enrolled.ram_bytes}
        if enrolment and enrolled.frames != enrolment_frames(design):  # or the device's buffer cut the speech short
            amounts[TRAINING] = enrolled.training_cycles
    return amounts

"""How often a verifier is wrong on a corpus, what fixed point adds to that, and what it costs in operations."""

from __future__ import annotations

import json
import warnings
from collections.abc import Sequence, Sized
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from firmware_model.ctext import Templates
from firmware_model.tables import plans_of, table_headers
from fixedvq import background_training
from fixedvq.backgrounds.shipped import conflicts, shipped_background
from fixedvq.corpus import Clip, Corpus, load_corpus
from fixedvq.corpus.clips import by_speaker
from fixedvq.design import Design, DesignSource, load_design
from fixedvq.errors import InputError, InputWarning
from fixedvq.evaluation.assessment import assess, collected_warnings
from fixedvq.evaluation.decisions import Fold, OperatingPoint
from fixedvq.evaluation.result import Evaluation
from fixedvq.exploration.speaker_split import split_speakers
from fixedvq.files.atomic import Content
from fixedvq.files.outputs import Location, check_folder, write_folder
from fixedvq.progress import SILENT, Progress
from fixedvq.report.evaluation import evaluation_page
from fixedvq.verifier.decision import DEFAULT_RATE
from fixedvq.verifier.models import Background
from fixedvq.workflows.requantising import background_to_study
from fixedvq.workflows.sources import BackgroundSource, open_background

REPORT, RESULT, SCORES, MANIFEST, DESIGN = "report.html", "result.json", "scores.csv", "manifest.csv", "design.toml"
REQUANTISED = "the background was quantised again for {}, and not trained again; to ship this design, `train` it"
QUICK_EFFORT, QUICK_SPEAKERS = 0.4, 24  # the effort of `train` on that many speakers; on more it takes no longer


def evaluate(
    corpus: Location,
    out: Location | None = None,
    design: DesignSource | None = None,
    *,
    background: BackgroundSource | None = None,
    false_accept_rate: float = DEFAULT_RATE,
    with_float: bool = True,
    with_decisions: bool = True,
    trials: Location | None = None,
    seeds: int = 1,
    raw_rate: int | None = None,
    raw_format: str | None = None,
    progress: Progress = SILENT,
) -> Evaluation:
    """Run a corpus's trials in integers and in float. With `out`, write the report, the scores and the C tables.

    The design is by default the `background`'s, or else `paper`. With a `background`, every figure is of that one, and
    the corpus needs no background clips. A `design` may change its word lengths and rounding: it is then quantised
    again, and float keeps it as it was trained.
    """
    if background is not None and not with_decisions:
        raise InputError("--background measures a background's decisions; leave out --no-decisions")
    stored = None if background is None else open_background(background)
    default = stored.design if stored else "paper"
    chosen = load_design(default if design is None else design)
    chosen.require_verifier()
    given = stored and background_to_study(stored, chosen)
    _check_rate(given, false_accept_rate)
    if out is not None:
        check_outputs(out, [corpus, trials, design, background])
    rate = chosen.frontend.sample_rate
    loaded = load_corpus(
        corpus, trials=trials, raw_rate=raw_rate, raw_format=raw_format, rate=rate, with_background=given is None
    )
    if out is not None and loaded.split_here:
        check_folder(out, "evaluate", [MANIFEST], [corpus, trials])
    with collected_warnings() as notes:
        point = None
        if given and stored:
            changed = conflicts(stored, chosen)
            fold = Fold(given, loaded.trial_speakers, stored if changed else None)
            point = OperatingPoint([fold], "given", false_accept_rate)
            for caution in (*given.origin.cautions, *[REQUANTISED.format(", ".join(changed))] * bool(changed)):
                warnings.warn(caution, InputWarning, 2)
        elif with_decisions:
            point = operating_point(chosen, loaded, false_accept_rate, progress)
    loaded, name = replace(loaded, warnings=(*loaded.warnings, *notes)), Path(corpus).absolute().name
    evaluation = assess(name, loaded, chosen, point, with_float=with_float, seeds=seeds, progress=progress)
    if out is not None:
        write_evaluation(evaluation, out, [corpus, *(clip.path for clip in loaded.clips)])
    return evaluation


def operating_point(design: Design, corpus: Corpus, rate: float, progress: Progress) -> OperatingPoint | None:
    """The design's shipped background, or else the best that a quick training allows. If none, a warning says why."""
    if shipped := shipped_background(design):
        _check_rate(shipped, rate)
        return OperatingPoint.of(shipped, corpus, "shipped", rate)

    def trained(clips: Sequence[Clip], speakers: Sized) -> Background:
        background = quick_background(design, clips, len(speakers), progress)
        _check_rate(background, rate)
        return background

    with suppress(InputError):
        return OperatingPoint.of(trained(corpus.background, by_speaker(corpus.background)), corpus, "trained", rate)
    try:
        halves = split_speakers(corpus)
        folds = [
            Fold(trained(others.clips, others.trial_speakers), own.trial_speakers)
            for own, others in (halves, halves[::-1])
        ]
    except InputError as error:
        cause = "no shipped background fits this design, and half of the corpus cannot train one for the other half"
        warnings.warn(f"no decisions were measured, since {cause}: {error}", InputWarning, 3)
        return None
    return OperatingPoint(folds, "cross-validated", rate)


def quick_background(design: Design, clips: Sequence[Clip], speakers: int, progress: Progress) -> Background:
    """For measuring a design. It is not kept, so the cautions about shipping it are left out."""
    effort = QUICK_EFFORT * QUICK_SPEAKERS / max(speakers, QUICK_SPEAKERS)
    with warnings.catch_warnings(action="ignore", category=InputWarning):
        return background_training.train_background(
            design, list(dict.fromkeys(clips)), effort=effort, progress=progress
        )


def _check_rate(background: Background | None, rate: float) -> None:
    if background:
        background.decider.check_rate(rate)
    elif not isinstance(rate, int | float | np.floating) or not 0 < rate < 1:
        raise InputError(f"--false-accept-rate {rate!r:.40}: give a fraction between 0 and 1 (0.01 is 1%)")


def check_outputs(out: Location, inputs: Sequence[object]) -> None:
    """Refuse, before the long work, a folder that cannot be written or whose files are among the inputs."""
    check_folder(out, "evaluate", [REPORT, RESULT, SCORES, DESIGN, "figures/"], inputs)


def write_evaluation(evaluation: Evaluation, out: Location, inputs: Sequence[Location] = ()) -> None:
    files: dict[str, Content] = {
        **evaluation_page(evaluation).files(),
        RESULT: json.dumps(evaluation.summary(), indent=2, allow_nan=False) + "\n",
        SCORES: evaluation.scores_csv,
    }
    if evaluation.corpus.split_here:
        files[MANIFEST] = evaluation.corpus.manifest(out)
    write_folder(
        out, "evaluate", files | table_headers(plans_of(evaluation.scorer), Templates(evaluation.design)), inputs=inputs
    )

"""What fixed point loses against float on real speech, for each trainer of the papers."""

import numpy as np
import pytest

from fixedvq import frontend, load_design
from fixedvq.corpus import load_corpus
from fixedvq.evaluation.accuracy import Run, seeded
from fixedvq.evaluation.experiment import Analysed, analyse_clips
from fixedvq.evaluation.metrics import eer
from fixedvq.model.scorer import Scorer
from fixedvq.progress import SILENT
from fixedvq.reference import frontend as float_frontend
from fixedvq.reference.scorer import Scorer as FloatScorer

SEEDS = {"kmeans": 5, "lbg": 1, "em": 2, "onepass": 2}  # LBG has no random start


def eers_percent(manifest, trainers):
    """Each trainer's EERs by seed, in integers and in float. The trainers share the front ends' work."""
    corpus, paper = load_corpus(manifest), load_design("paper")
    sides = analyse_clips(corpus.clips, paper, [frontend.analyse, float_frontend.analyse])

    def by_seed(system, recordings, trainer):
        designs = seeded(paper.with_settings({"training.trainer": trainer}), SEEDS[trainer])
        runs = (Run.of(system, each, Analysed(corpus, recordings), SILENT) for each in designs)
        return np.array([100 * eer(each.scores, corpus.trial_target) for each in runs])

    return (
        {trainer: by_seed(system, recordings, trainer) for trainer in trainers}
        for system, recordings in zip((Scorer, FloatScorer), sides, strict=True)
    )


def losses_over(limit, fixed, exact):
    return {trainer: loss for trainer in fixed if (loss := np.mean(fixed[trainer] - exact[trainer])) > limit}


def test_within_one_sitting_every_trainer_is_accurate_and_loses_little(speech):
    fixed, exact = eers_percent(speech / "same-chapter.csv", SEEDS)
    assert not losses_over(0.1, fixed, exact)
    assert max(fixed["kmeans"][0], fixed["em"].mean(), fixed["onepass"].mean()) <= 1.2


@pytest.mark.parametrize(("name", "limit"), [("cross-chapter", 0.3), ("cross-chapter-long", 0.5)])
def test_on_another_day_fixed_point_loses_little(speech, name, limit):
    assert not losses_over(limit, *eers_percent(speech / f"{name}.csv", ["kmeans", "lbg"]))

"""Divides a corpus's speakers between a search and its confirmation."""

from __future__ import annotations

import numpy as np

from fixedvq.corpus import Corpus
from fixedvq.errors import InputError
from fixedvq.evaluation.intervals import AMPLE_SPEAKERS, AMPLE_TRIALS, LEAST_SPEAKERS, Floats, SampleSize


def check_size(corpus: Corpus, ample: bool) -> None:
    """Refuse a corpus whose two parts could not each have an interval or, if they must be `ample`, rank designs."""
    size = SampleSize.of(corpus.trial_target, corpus.speaker_pairs())
    speakers, trials = (2 * AMPLE_SPEAKERS, 2 * AMPLE_TRIALS) if ample else (2 * LEAST_SPEAKERS, 0)
    if size.speakers < speakers or size.trials < trials:
        raise InputError(
            f"{size.speakers} speakers with {size.trials} target trials are too few to choose a design and confirm it; "
            f"give at least {speakers} speakers{f' and {trials} target trials' * ample}, "
            "and 40 or more speakers for a result to trust"
        )


def split_speakers(corpus: Corpus, scores: Floats | None = None) -> tuple[Corpus, Corpus]:
    """Alternate the speakers from the hardest down, since a few hard ones decide an EER. No trial spans the parts."""
    scores = np.zeros(len(corpus.trial_target)) if scores is None else scores
    target, names = corpus.trial_target, corpus.trial_speakers
    owners, impostors = corpus.speaker_pairs()[0][target], np.sort(scores[~target])
    outscored = len(impostors) - np.searchsorted(impostors, scores[target])  # by this many impostors
    trials = np.bincount(owners, minlength=len(names))
    difficulty = np.where(trials, np.bincount(owners, outscored, len(names)) / np.maximum(trials, 1), -1)
    ranked = [names[index] for index in np.argsort(-difficulty, kind="stable")]
    try:
        return corpus.restrict(ranked[1::4] + ranked[2::4]), corpus.restrict(ranked[0::4] + ranked[3::4])
    except InputError:
        raise InputError(
            "the speakers do not divide into two sets that each have target and impostor trials; "
            "give more speakers or trials"
        ) from None

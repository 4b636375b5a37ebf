"""95% intervals that resample speakers, and that claim no more than the trials can show."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fixedvq.errors import InputError

Floats = NDArray[np.float64]
Labels = NDArray[np.bool_]

RESAMPLES, CONFIDENCE = 500, 0.95
LEAST_SPEAKERS = 6  # resampling fewer says little about other people
AMPLE_SPEAKERS, AMPLE_TRIALS = 10, 100  # below either, a mean alone does not rank designs
BATCH_WEIGHTS = 1 << 21  # trial weights that the bootstrap holds at once


@dataclass(frozen=True)
class Interval:
    """A figure measured on all the trials, and its interval. The ends are NaN if the speakers are too few for one."""

    value: float
    low: float
    high: float

    @property
    def known(self) -> bool:
        return not math.isnan(self.low)

    def percent(self, name: str) -> dict[str, Any]:
        """For JSON, which has null in place of NaN."""
        return {
            f"{name}_percent": None if math.isnan(self.value) else 100 * self.value,
            f"{name}_interval_percent": [100 * self.low, 100 * self.high] if self.known else None,
        }


@dataclass(frozen=True)
class SampleSize:
    """How many trials a figure rests on, and how many speakers' models they use."""

    speakers: int
    trials: int

    @staticmethod
    def of(chosen: ArrayLike, speaker_pairs: ArrayLike) -> SampleSize:
        owners = np.asarray(speaker_pairs)[0, np.asarray(chosen, np.bool_)]
        return SampleSize(len(np.unique(owners)), len(owners))

    @property
    def ample(self) -> bool:
        return self.speakers >= AMPLE_SPEAKERS and self.trials >= AMPLE_TRIALS

    def unseen(self, confidence: float = CONFIDENCE) -> float:
        """The highest error rate that could well show no error in these trials. At 95% it is the rule of three."""
        return -math.log(1 - confidence) / max(self.trials, 1)


def interval_of(
    draws: Floats, size: SampleSize, least_width: float, lowest: float = 0, confidence: float = CONFIDENCE
) -> Interval:
    """Summarise a figure on the trials as they are, `draws[0]`, and on resamples, of which void ones are NaN.

    Resampling cannot show errors that never happened, so the interval reaches `least_width` to each side.
    """
    value, valid = float(draws[0]), draws[1:][~np.isnan(draws[1:])]
    if size.speakers < LEAST_SPEAKERS or not len(valid):
        return Interval(value, math.nan, math.nan)
    low, high = np.quantile(valid, [(1 - confidence) / 2, (1 + confidence) / 2]).tolist()
    return Interval(value, max(min(low, value - least_width), lowest), min(max(high, value + least_width), 1))


def rate_intervals(errors: Labels, counted: Labels, speaker_pairs: ArrayLike) -> list[Interval]:
    """For each row of `errors`, its share of the `counted` trials."""
    size, bootstrap = SampleSize.of(counted, speaker_pairs), Bootstrap.of(speaker_pairs)
    pairs, pair_of_trial = np.unique(bootstrap.pair[counted], return_inverse=True)
    counts = np.transpose([np.bincount(pair_of_trial, each[counted], len(pairs)) for each in (counted, *errors)])
    totals = np.concatenate([weights @ counts for weights in bootstrap.weights(pairs)])
    draws = totals[:, 1:] / np.where(totals[:, :1] > 0, totals[:, :1], np.nan)
    return [interval_of(each, size, size.unseen()) for each in draws.T]


@dataclass(frozen=True, eq=False)
class Bootstrap:
    """Draws of speakers with replacement. A trial counts once for each way to pick its speakers from those drawn."""

    pair: NDArray[np.intp]  # of each trial: its model's owner times the number of speakers, plus its test's talker
    copies: Floats  # draws x speakers; the first draw has everyone once

    @staticmethod
    def of(speaker_pairs: ArrayLike, resamples: int = RESAMPLES, seed: int = 0) -> Bootstrap:
        if resamples < 1:
            raise InputError(f"resamples: {resamples} cannot give an interval; give at least one")
        owners, talkers = np.asarray(speaker_pairs)
        count = len(names := np.union1d(np.unique(owners), np.unique(talkers)))
        pair = np.asarray(np.searchsorted(names, owners) * count + np.searchsorted(names, talkers))
        draws = np.random.default_rng(seed).multinomial(count, np.full(count, 1 / count), resamples)
        return Bootstrap(pair, np.vstack([np.ones(count), draws]))

    @property
    def pair_count(self) -> int:
        return self.copies.shape[1] ** 2

    def weights(self, pairs: NDArray[np.intp]) -> Iterator[Floats]:
        """Yield, for a batch of draws at a time, how often each draw counts each of `pairs`."""
        draws, speakers = self.copies.shape
        owner, talker = np.divmod(pairs, speakers)
        talker = np.where(owner == talker, speakers, talker)  # a target trial has one speaker to pick, not two
        for batch in np.array_split(self.copies, min(draws, 1 + draws * len(pairs) // BATCH_WEIGHTS)):
            batch = np.column_stack([batch, np.ones(len(batch))])
            weights = batch.take(owner, axis=1)
            weights *= batch.take(talker, axis=1)
            yield weights

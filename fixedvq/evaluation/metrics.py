"""Error rates of verification scores, as fractions.

A trial is accepted when its score reaches the threshold, so tied scores stand or fall together.
A clip without speech scores -inf.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from fixedvq.errors import InputError
from fixedvq.evaluation.intervals import (
    CONFIDENCE,
    RESAMPLES,
    Bootstrap,
    Floats,
    Interval,
    Labels,
    SampleSize,
    interval_of,
)

SMOOTHING = 0.25  # the kernel's scale, in standard deviations of the impostors' scores
SMOOTHING_BINS = 256


@dataclass(frozen=True, eq=False)
class DetCurve:
    """The corners of the error trade-off, from the lowest threshold to the last, which accepts nothing."""

    thresholds: Floats
    false_accept: Floats
    false_reject: Floats


@dataclass(frozen=True, eq=False)
class EerDraws:
    """The mean EER over seeds: first on the trials as they are, then on each draw of speakers."""

    values: Floats
    size: SampleSize  # of the target trials

    def interval(self, confidence: float = CONFIDENCE) -> Interval:
        return self._interval(self.values, 0, confidence)

    def minus(self, other: "EerDraws", confidence: float = CONFIDENCE) -> Interval:
        """The difference from a system that was run on the same trials and draws."""
        return self._interval(self.values - other.values, -1, confidence)

    def _interval(self, values: Floats, lowest: float, confidence: float) -> Interval:
        if not 0 < confidence < 1:
            raise InputError(f"confidence: {confidence} is not a usable probability; give one such as 0.95")
        # The EER is the mean of two rates, so false rejects that went unseen move it by half their share.
        return interval_of(values, self.size, self.size.unseen(confidence) / 2, lowest, confidence)


@dataclass(frozen=True)
class EerComparison:
    """Two systems' EERs on the same trials, and the first minus the second."""

    first: Interval
    second: Interval
    difference: Interval


def det_curve(scores: ArrayLike, target: ArrayLike) -> DetCurve:
    """Return the error rates at every threshold where the curve turns."""
    [values], labels = _checked(scores, target, single=True)
    targets, impostors = np.sort(values[labels]), np.sort(values[~labels])
    thresholds = np.unique(values)
    false_reject = np.append(np.searchsorted(targets, thresholds) / len(targets), 1.0)
    false_accept = np.append(1 - np.searchsorted(impostors, thresholds) / len(impostors), 0.0)
    straight = (false_reject[2:] == false_reject[:-2]) | (false_accept[2:] == false_accept[:-2])
    corners = np.concatenate([[True], ~straight, [True]])
    return DetCurve(np.append(thresholds, np.inf)[corners], false_accept[corners], false_reject[corners])


def eer(scores: ArrayLike, target: ArrayLike) -> float:
    """Return the equal error rate on the convex hull of the ROC."""
    curve = det_curve(scores, target)
    return float(_hull_eer(curve.false_reject[None], curve.false_accept[None])[0])


def smoothed_eer(scores: ArrayLike, target: ArrayLike) -> float:
    """Return the EER once each score is blurred by a logistic kernel. It is higher, and near misses count toward it."""
    [values], labels = _checked(scores, target, single=True)
    scored = np.isfinite(values)
    impostors = values[scored & ~labels]
    if not len(impostors) or not (scale := SMOOTHING * impostors.std()):
        return eer(values, labels)
    edges = np.histogram_bin_edges(values[scored], SMOOTHING_BINS)
    passing = (1 + np.tanh(((edges[1:] + edges[:-1])[:, None] / 2 - edges) / (2 * scale))) / 2  # scores x thresholds
    hits, accepts = (np.histogram(values[scored & kind], edges)[0] @ passing / kind.sum() for kind in (labels, ~labels))
    return float(np.interp(0, 1 - hits - accepts, (1 - hits + accepts) / 2))


def min_dcf(scores: ArrayLike, target: ArrayLike, target_prior: float = 0.01) -> float:
    """Return the lowest detection cost with equal costs, where 1 is the cost of the better fixed decision."""
    if not 0 < target_prior < 1:
        raise InputError(f"target_prior: {target_prior} is not a usable probability; give one between 0 and 1")
    curve = det_curve(scores, target)
    cost = target_prior * curve.false_reject + (1 - target_prior) * curve.false_accept
    return float(cost.min() / min(target_prior, 1 - target_prior))


def compare_eer(
    first: ArrayLike,
    second: ArrayLike,
    target: ArrayLike,
    speaker_pairs: ArrayLike,
    *,
    resamples: int = RESAMPLES,
    confidence: float = CONFIDENCE,
    seed: int = 0,
) -> EerComparison:
    """Return two systems' EERs and their difference, with both measured on the same resamples."""
    one, other = (eer_draws(scores, target, speaker_pairs, resamples, seed) for scores in (first, second))
    return EerComparison(one.interval(confidence), other.interval(confidence), one.minus(other, confidence))


def eer_draws(
    scores: ArrayLike, target: ArrayLike, speaker_pairs: ArrayLike, resamples: int = RESAMPLES, seed: int = 0
) -> EerDraws:
    """Resample the speakers of [seeds, trials] scores.

    `speaker_pairs` is [2, trials]: whose model each trial uses, and who speaks in its test.
    """
    values, labels = _checked(scores, target)
    if np.shape(speaker_pairs) != (2, len(labels)):
        raise InputError(f"speaker_pairs: give an array of shape (2, {len(labels)})")
    bootstrap = Bootstrap.of(speaker_pairs, resamples, seed)
    eers = np.mean([_resampled_eers(row, labels, bootstrap) for row in values], axis=0)
    return EerDraws(eers, SampleSize.of(labels, speaker_pairs))


def _checked(scores: ArrayLike, target: ArrayLike, *, single: bool = False) -> tuple[Floats, Labels]:
    values, labels = np.atleast_2d(np.asarray(scores, np.float64)), np.asarray(target)
    if not values.size or values.shape[1:] != labels.shape or labels.ndim != 1 or (single and len(values) > 1):
        raise InputError(f"scores: shape {np.shape(scores)} does not fit {labels.shape} labels; give one score a trial")
    if np.isnan(values).any():
        raise InputError("scores: some are NaN; give -inf for a trial without a score")
    if not ((labels == 0) | (labels == 1)).all() or labels.all() or not labels.any():
        raise InputError("target: an error rate needs both kinds of trial; label targets 1 and impostors 0")
    return values, labels.astype(np.bool_)


def _hull_eer(false_reject: Floats, false_accept: Floats) -> Floats:
    """Return where the convex hull of each row of ROC points crosses the diagonal.

    Start from the chord between accepting and rejecting everything. The point farthest below it is on the hull, and
    replaces the chord's end on its side of the diagonal. When no point is below, the chord is the hull's edge.
    """
    rows = np.arange(len(false_reject))
    zeros, ones = np.zeros(len(rows)), np.ones(len(rows))
    lenient, strict = np.stack([zeros, ones]), np.stack([ones, zeros])
    while True:
        normal = np.stack([lenient[1] - strict[1], strict[0] - lenient[0]])
        level = (normal * lenient).sum(axis=0)
        heights = normal[0, :, None] * false_reject + normal[1, :, None] * false_accept
        lowest = heights.argmin(axis=1)
        below = heights[rows, lowest] < level - 1e-15
        if not below.any():
            return level / normal.sum(axis=0)
        point = np.stack([false_reject[rows, lowest], false_accept[rows, lowest]])
        lenient = np.where(below & (point[0] <= point[1]), point, lenient)
        strict = np.where(below & (point[0] > point[1]), point, strict)


def _resampled_eers(scores: Floats, labels: Labels, bootstrap: Bootstrap) -> Floats:
    """Return the EER of each draw, or NaN for one that lacks target or impostor trials."""
    # The hull turns only at target scores, so trials between the same two, of the same speakers, are one entry.
    thresholds = np.unique(scores[labels])
    bins = len(thresholds) + 1
    slot = labels * bins + np.searchsorted(thresholds, scores, side="right")
    entries, trials = np.unique(slot * bootstrap.pair_count + bootstrap.pair, return_counts=True)
    slots, pairs = np.divmod(entries, bootstrap.pair_count)
    filled, firsts = np.unique(slots, return_index=True)
    eers = []
    for weights in bootstrap.weights(pairs):
        weights *= trials
        totals = np.zeros((len(weights), 2 * bins))
        totals[:, filled] = np.add.reduceat(weights, firsts, axis=1)
        rejected = totals.reshape(len(weights), 2, bins).cumsum(axis=2)
        shares = rejected / np.maximum(rejected[:, :, -1:], 1)
        eers.append(np.where(rejected[:, :, -1].all(axis=1), _hull_eer(shares[:, 1], 1 - shares[:, 0]), np.nan))
    return np.concatenate(eers)

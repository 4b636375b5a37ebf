"""A speaker's whole training on a device: K-means or LBG, the mixture of those clusters, and then any EM."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache

from fixedvq.compiler.language import In, Index, Out, Plan, Record, Variant, i8, i32, kernel, sized, u16
from fixedvq.design import Design
from fixedvq.kernels.model.clustering import fit_clusters, kmeans, lbg, means_from_picks
from fixedvq.kernels.model.em import em_iteration
from fixedvq.kernels.model.screening import SearchPlan


@dataclass(frozen=True, eq=False)
class TrainingPlan(Plan):
    search: SearchPlan
    speaker_components: Index
    trains_by_lbg: Variant  # which needs no picks
    start_seed: Index
    lbg_levels: Index
    kmeans_iterations: Index  # at most; for LBG, at each level
    em_iterations: Index
    statistics_words: Index
    screen_words: Index

    @staticmethod
    @lru_cache
    def of(design: Design) -> TrainingPlan:
        search, training, components = SearchPlan.of(design), design.training, design.speaker_components
        return TrainingPlan(
            search=search,
            speaker_components=components,
            trains_by_lbg=training.trainer == "lbg",
            start_seed=training.seed,
            lbg_levels=components.bit_length() - 1,
            kmeans_iterations=training.lbg_passes if training.trainer == "lbg" else training.iterations,
            em_iterations=training.em_iterations if training.trainer == "em" else 0,
            statistics_words=search.mixture.statistics_length(components),
            screen_words=search.screen_length(components),
        )


class TrainingMemory(Record):
    """What training works in. It need not start as zeros."""

    statistics: Out[i32] = sized("statistics_words")
    means: Out[i32] = sized("speaker_components * dimensions")  # Q2.9
    screen: Out[i32] = sized("screen_words")


@kernel("bookkeeping")
def train_mixture(
    d: TrainingPlan,
    frames: In[i8],
    count: Index,
    picks: In[i32],
    labels: Out[u16],
    work: TrainingMemory,
    model: Out[i32],
) -> None:
    """Train on `count` frames, of which `picks` names those that K-means starts from."""
    mixture, clusters = d.search.mixture, d.speaker_components
    if d.trains_by_lbg:
        lbg(
            d.search, frames, count, work.means, d.lbg_levels, d.kmeans_iterations, labels, work.statistics, work.screen
        )
    else:
        means_from_picks(mixture, frames, picks, clusters, work.means)
        kmeans(d.search, frames, count, work.means, clusters, d.kmeans_iterations, labels, work.statistics, work.screen)
    fit_clusters(mixture, frames, count, labels, clusters, work.statistics, model)
    for _ in range(d.em_iterations):
        em_iteration(d.search, frames, count, model, clusters, work.statistics)

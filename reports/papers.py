"""papers.html: the report that `reproduce` writes on all the real speech, and our trainers against scikit-learn's."""

from __future__ import annotations

import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
from evaluation import CREDIT
from fxpmath import Fxp
from sklearn import cluster, mixture

from fixedvq import Design, GaussianMixture, KMeans, OnePassVQ, frontend, reproduce
from fixedvq.corpus import load_corpus
from fixedvq.costs.engines import Sizes
from fixedvq.costs.gates import EngineCost
from fixedvq.design.formats import FEATURE
from fixedvq.evaluation.experiment import Analysed, analyse_clips
from fixedvq.files.atomic import replace_files
from fixedvq.model.training import Job
from fixedvq.papers.hardware import in_gates
from fixedvq.papers.li import operations
from fixedvq.reference.mixture import Floats
from fixedvq.report import Section, Table
from fixedvq.report.page import Cell
from fixedvq.report.papers import papers_page
from fixedvq.rtl.project import engine_verilog
from fixedvq.rtl.synthesis import mapped

CORPORA = ("same-chapter.csv", "cross-chapter.csv", "cross-chapter-long.csv", "digits")
SEEDS, CODES, SPEAKERS = 5, 32, 12
DIGITS_CREDIT = "The digits are from the Free Spoken Digit Dataset, CC BY-SA 4.0."


def build(speech: Path, out: Path) -> None:
    found = reproduce([speech / name for name in CORPORA], seeds=SEEDS)
    page = papers_page(replace(found, in_gates=in_gates(Design(), _synthesised)))
    more = [_against_scikit_learn(speech), Section("The speech", [CREDIT, DIGITS_CREDIT])]
    replace_files(out, replace(page, sections=[*page.sections, *more]).files("papers.html"))


def _synthesised(sizes: Sizes) -> EngineCost:
    """The cycles are the schedule's, which the tests and synthesis.html find equal to the simulated ones."""
    found = mapped(engine_verilog(sizes))
    return EngineCost(sizes.cycles_per_frame, sizes.cycles_per_model, round(found.area), found.memory_bits)


def _against_scikit_learn(speech: Path) -> Section:
    design, corpus = Design(), load_corpus(speech / CORPORA[0])
    enrolments = corpus.enrolments[:SPEAKERS]
    clips = [*corpus.background, *(clip for each in enrolments for clip in each)]
    analysed = Analysed(corpus, analyse_clips(clips, design, [frontend.analyse])[0])
    features = frontend.FeatureMap.learn(design, analysed.of(corpus.background))
    groups = {"the background": [corpus.background], f"{SPEAKERS} speakers, 24 s each": enrolments}
    rows: list[list[Cell]] = []
    for name, group in groups.items():
        sets = [features.frames(analysed.of(each)) for each in group]
        with warnings.catch_warnings(action="ignore"):  # scikit-learn is stopped early on purpose
            figures = np.array([np.mean([_figures(each, seed) for seed in range(SEEDS)], axis=0) for each in sets])
        rows.append([f"{name}: mean", *(f"{each:.3f}" for each in figures.mean(axis=0))])
        if len(sets) > 1:
            rows.append([f"{name}: highest", *(f"{each:.3f}" for each in figures.max(axis=0))])
    header = (
        "frames",
        "one-pass cost, iterations",
        "one-pass",
        "k-means++",
        "random",
        "with outliers",
        "EM gap, float",
        "EM gap, scikit-learn",
    )
    caption = (
        f"{CODES} code vectors on real 20-dimensional frames, as means of {SEEDS} seeds. The three starts each get one "
        "iteration, and their distortion is relative to converged K-means; k-means++ is scikit-learn's. With outliers: "
        "the distortion on the clean frames, with ignore_outliers, after adding 5% of frames spread evenly "
        "over ±4σ, relative to before. EM gap: how far integer EM's mean log-likelihood ends, in nats, from our float "
        "EM's and from scikit-learn's, which has no variance floor, all from the same start."
    )
    return Section("On real frames, against scikit-learn", [Table(header, rows, caption)])


def _figures(frames: frontend.Frames, seed: int) -> list[float]:
    exact, real = FEATURE.fxp(frames.values), FEATURE.real(frames.values)
    whole, iteration = operations(Job(Design().with_settings({"training.seed": seed}), frames, CODES))
    starts = (
        OnePassVQ(CODES, arithmetic="verifier", random_state=seed).fit(exact),
        cluster.KMeans(CODES, n_init=1, max_iter=1, random_state=seed).fit(real),
        KMeans(CODES, arithmetic="verifier", max_iter=1, random_state=seed).fit(exact),
    )
    converged = KMeans(CODES, arithmetic="verifier", random_state=seed).fit(exact).inertia_
    outliers = np.random.default_rng(seed).integers(-128, 128, (len(real) // 20, real.shape[1]))
    robust = OnePassVQ(CODES, arithmetic="verifier", ignore_outliers=True, random_state=seed)
    moved = robust.fit(FEATURE.fxp(np.vstack([frames.values, outliers]))).score(real) / robust.fit(exact).score(real)
    return [whole / iteration, *(each.inertia_ / converged for each in starts), moved, *_em_gaps(exact, real, seed)]


def _em_gaps(exact: Fxp, real: Floats, seed: int) -> list[float]:
    start = GaussianMixture(CODES, arithmetic="verifier", trainer="kmeans", random_state=seed).fit(exact)
    given = {"weights_init": start.weights_, "means_init": start.means_, "precisions_init": 1 / start.covariances_}
    peer = mixture.GaussianMixture(CODES, covariance_type="diag", max_iter=10, tol=0, init_params="random", **given)
    same = {"init": "random", "variance_floor": Design().training.variance_floor, "random_state": seed}
    ours, in_float = (GaussianMixture(CODES, arithmetic=each, **same).fit(exact) for each in ("verifier", "float"))
    return [abs(other.score(real) - ours.score(real)) for other in (in_float, peer.fit(real))]

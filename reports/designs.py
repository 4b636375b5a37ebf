"""designs.html: the named designs' error rates, what each technique adds, and noise, a room and the test's length."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from _channels import Channel
from _conditions import CORPORA, CREDIT, NAMES, RATE, Condition, analysed, audio_of, noisy, through

from fixedvq.corpus import Corpus, load_corpus
from fixedvq.design import Design, load_design
from fixedvq.evaluation.experiment import Analysed, enroll_speakers, score_trials
from fixedvq.evaluation.metrics import eer
from fixedvq.files.atomic import replace_files
from fixedvq.model.scorer import Scorer
from fixedvq.report import Headline, Headlines, Page, Section, Table

SEEDS = 3

# Each step keeps those before it. They lead from `paper` to `accurate`.
TECHNIQUES = {
    "Clamp each frame's ratio": ("scoring.lowest_ratio", "scoring.highest_ratio"),
    "Adapt the background (map)": ("training.trainer", "training.variance_relevance"),
    "Score the best 3 components": ("scoring.method", "scoring.best"),
    "Subtract part of a running mean": ("features.mean_share", "features.mean_frames"),
    "Add deltas": ("features.deltas",),
    "Floor the filters: accurate": ("silence.floor_db",),
}
ECONOMIES: dict[str, dict[str, Any]] = {
    "accurate, scoring every 4th frame": {"scoring.frame_step": 4},
    "accurate, scoring the best component": {"scoring.best": 1},
    "accurate, 4-bit features and 6-bit means": {"features.bits": 4, "model.mean_bits": 6},
    "accurate, with the packed FFT": {"frontend.fft": "packed"},
}


class Experiment:
    """A corpus in memory, with each design's seeds trained once."""

    def __init__(self, manifest: Path) -> None:
        self.corpus = load_corpus(manifest)
        self._audio = audio_of(self.corpus)
        self._analyses: dict[str, dict[Any, Any]] = {}
        self._systems: dict[Design, list[tuple[Scorer, list[Any]]]] = {}

    def scores(self, design: Design, changed: dict[Any, Any] | None = None) -> list[np.ndarray]:
        """Each seed's scores. `changed` audio replaces the corpus's in the tests and enrolments."""
        front = design.fingerprint("frontend", "silence")
        if front not in self._analyses:
            self._analyses[front] = analysed(design, self._audio)
        clean = Analysed(self.corpus, self._analyses[front])
        if design not in self._systems:
            seeded = (design.with_settings({"training.seed": seed}) for seed in range(SEEDS))
            scorers = [Scorer.train(each, clean.of(self.corpus.background)) for each in seeded]
            self._systems[design] = [(each, enroll_speakers(each, clean)) for each in scorers]
        heard = replace(clean, recordings=clean.recordings | analysed(design, changed or {}))
        anew = self.corpus.enrolments[0][0] in (changed or {})
        return [
            score_trials(scorer, enroll_speakers(scorer, heard) if anew else speakers, heard)
            for scorer, speakers in self._systems[design]
        ]

    def eer(self, scores: Sequence[np.ndarray], trials: Any = slice(None)) -> float:
        return 100 * float(np.mean([eer(each[trials], self.corpus.trial_target[trials]) for each in scores]))

    def row(self, label: str, condition: Condition, enrolments_too: bool = False) -> list[str]:
        clips = chain(self.corpus.tests, *(self.corpus.enrolments if enrolments_too else ()))
        changed = through(condition, self._audio, clips)
        return [label, *(f"{self.eer(self.scores(load_design(name), changed)):.2f}" for name in NAMES)]


def build(speech: Path, out: Path) -> None:
    experiments = [Experiment(speech / f"{name}.csv") for name in CORPORA]
    sections = [
        _named(experiments),
        _techniques(experiments[:2]),
        _conditions(experiments),
        Section("The speech", [CREDIT]),
    ]
    subtitle = f"Equal error rate in %, all integer and streaming, as a mean of {SEEDS} seeds"
    replace_files(out, {"designs.html": Page("The named designs", sections, subtitle).html()})


def _named(experiments: Sequence[Experiment]) -> Section:
    rows, headlines = [], []
    for name in NAMES:
        rates = []
        for index, experiment in enumerate(experiments):
            scores = experiment.scores(load_design(name))
            rates.append(experiment.eer(scores))
            halves = [f"{experiment.eer(scores, trials):.2f}" for trials in _halves(experiment.corpus)]
            rows.append([name, CORPORA[index], f"{rates[-1]:.2f}", *halves])
        headlines.append(Headline(name, f"{rates[0]:.2f}% / {rates[1]:.2f}%", "same-chapter / cross-chapter"))
    note = (
        "The halves take alternate speakers of the tests. Settings were chosen with both in view, so they show how "
        "much the figure depends on the speakers; neither is a blind confirmation."
    )
    table = Table(("design", "corpus", "EER", "half A", "half B"), rows)
    return Section("The answer", [Headlines(headlines), table, note])


def _halves(corpus: Corpus) -> list[np.ndarray]:
    talkers = np.unique(corpus.speaker_pairs()[1], return_inverse=True)[1]
    return [talkers % 2 == half for half in range(2)]


def _techniques(experiments: Sequence[Experiment]) -> Section:
    accurate, designs = load_design("accurate"), {"paper": load_design("paper")}
    for label, keys in TECHNIQUES.items():
        designs[label] = [*designs.values()][-1].with_settings({key: accurate.settings()[key] for key in keys})
    economies = {label: accurate.with_settings(settings) for label, settings in ECONOMIES.items()}

    def table(chosen: dict[str, Design], caption: str) -> Table:
        rows = [[label, *(f"{b.eer(b.scores(each)):.2f}" for b in experiments)] for label, each in chosen.items()]
        return Table(("design", *CORPORA[:2]), rows, caption)

    tables = [table(designs, "Each row keeps the rows above it."), table(economies, "Each saving alone.")]
    return Section("What each technique adds", tables)


def _conditions(experiments: Sequence[Experiment]) -> Section:
    same, _, long = experiments
    room = Channel.random(1, RATE).apply
    disturbed = [same.row(f"White noise at {snr} dB, tests only", noisy(snr)) for snr in (20, 10, 0)]
    disturbed += [same.row("Room, tests only", room), same.row("Room, enrolments too", room, enrolments_too=True)]
    lengths = [long.row(f"{seconds} s", lambda pcm, n=seconds * RATE: pcm[:n]) for seconds in (1, 3, 10)]
    note = (
        "The background is clean throughout. A test in which no speech is found counts as a reject; at 0 dB silence "
        "removal keeps almost nothing, so that row is near chance."
    )
    tables = [
        Table(("condition", *NAMES), disturbed, "Same-chapter trials."),
        note,
        Table(("length of a test", *NAMES), lengths, "Cross-chapter-long trials, with the start of each test."),
    ]
    return Section("Noise, a room, and the length of a test", tables)

"""Pass-phrases on spoken digits: an HMM against a GMM of as many Gaussians, in the four kinds of trial."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from types import MappingProxyType
from typing import Any

import numpy as np

from fixedvq import frontend
from fixedvq.corpus import Clip
from fixedvq.design import Design
from fixedvq.errors import InputError
from fixedvq.evaluation.accuracy import seeded
from fixedvq.evaluation.experiment import analyse_clips
from fixedvq.evaluation.metrics import EerComparison, Floats, compare_eer, eer
from fixedvq.model.scorer import Scorer
from fixedvq.progress import SILENT, Progress
from fixedvq.reference import frontend as float_frontend
from fixedvq.reference.scorer import Scorer as FloatScorer

FILE_NAME = re.compile(r"(?P<digit>\d)_(?P<speaker>.+)_(?P<take>\d+)\.wav")

RECIPE = MappingProxyType(
    {
        "frontend.sample_rate": 8000,
        "silence.margin_db": -1,
        "features.cepstra": 12,
        "background.trainer": "em",
        "training.trainer": "segmental",
        "training.states": 8,
        "training.components": 8,
        "training.variance_floor": 0.25,
    }
)

TARGET = "right speaker, right digit"
KINDS = (
    TARGET,
    "right speaker, wrong digit",
    "wrong speaker, right digit",
    "wrong speaker, wrong digit",
    "right speaker, right digit backwards",
)

Phrase = tuple[str, str]  # a speaker and a digit
Takes = Mapping[Phrase, Sequence[Clip]]


@dataclass(frozen=True)
class Impostors:
    """The targets against one other kind of trial."""

    kind: str
    trials: int
    eers: EerComparison  # the HMM's and the GMM's, in integers
    float_hmm_eer: float


@dataclass(frozen=True)
class PhraseTrials:
    name: str
    speakers: int
    targets: int
    kept_by_default: float  # the share of frames that the default silence removal would keep
    rows: Sequence[Impostors]


def holds_digits(path: Path) -> bool:
    """Whether this is a folder whose WAV files are all named as in the Free Spoken Digit Dataset."""
    return any(_wav_files(path)) and all(FILE_NAME.fullmatch(each.name) for each in _wav_files(path))


def _wav_files(folder: Path) -> Iterator[Path]:
    return folder.rglob("[!.]*.wav")


def list_takes(folder: Path) -> Takes:
    takes: dict[Phrase, list[Clip]] = {}
    named = [(match, path) for path in sorted(_wav_files(folder)) if (match := FILE_NAME.fullmatch(path.name))]
    for match, path in sorted(named, key=lambda each: int(each[0]["take"])):
        takes.setdefault((match["speaker"], match["digit"]), []).append(Clip(match["speaker"], path, name=path.name))
    speakers, digits = (set(each) for each in zip(*takes, strict=True))
    if len(speakers) < 4 or len(digits) < 2 or any(len(takes.get(each, ())) < 2 for each in product(speakers, digits)):
        raise InputError(f"{folder}: too few digits; give 4 or more speakers, each with 2 takes of the same 2 or more")
    return dict(sorted(takes.items()))


def try_phrases(name: str, takes: Takes, seeds: int, progress: Progress = SILENT) -> PhraseTrials:
    design, clips = Design().with_settings(RECIPE), [clip for each in takes.values() for clip in each]
    in_integers, in_float = analyse_clips(clips, design, [frontend.analyse, float_frontend.analyse], progress)
    gmm_design = design.with_settings({"training.trainer": "kmeans"})
    systems = ((Scorer, design, in_integers), (Scorer, gmm_design, in_integers), (FloatScorer, design, in_float))
    results = [
        [np.array(list(_trials(system, each, takes, recordings))).T for each in seeded(chosen, seeds)]
        for system, chosen, recordings in progress(systems, len(systems), "Pass-phrases")
    ]
    (hmm, gmm, float_hmm), (_, kinds, *pairs) = np.array(results)[:, :, 0], results[0][0]

    def against(kind: int) -> Impostors:
        chosen = (kinds == 0) | (kinds == kind)
        target, phrases = kinds[chosen] == 0, np.array(pairs, np.intp)[:, chosen]
        float_eer = float(np.mean([eer(row, target) for row in float_hmm[:, chosen]]))
        eers = compare_eer(hmm[:, chosen], gmm[:, chosen], target, phrases)
        return Impostors(KINDS[kind], int((~target).sum()), eers, float_eer)

    default = design.with_settings({"silence.margin_db": Design().silence.margin_db})
    kept = np.concatenate([each.speech for each in analyse_clips(clips, default, [frontend.analyse])[0].values()])
    rows = [against(kind) for kind in range(1, len(KINDS))]
    return PhraseTrials(name, len({each for each, _ in takes}), int((kinds == 0).sum()), float(kept.mean()), rows)


def _trials(
    system: type[Any], design: Design, takes: Takes, recordings: Mapping[Clip, Any]
) -> Iterator[tuple[float, int, int, int]]:
    """Each trial's score, kind, and the numbers of its model's and its test's phrases.

    Each half of the speakers is the other's background. A phrase's earlier takes enrol and its later ones test, and
    then they change places.
    """
    speakers, numbers = sorted({each for each, _ in takes}), {phrase: i for i, phrase in enumerate(takes)}
    for tested in (speakers[::2], speakers[1::2]):
        others = [recordings[clip] for (speaker, _), clips in takes.items() if speaker not in tested for clip in clips]
        scorer = system.train(design, others)
        split = {
            phrase: _earlier_and_later([recordings[clip] for clip in takes[phrase]])
            for phrase in takes
            if phrase[0] in tested
        }
        for enrolling in (0, 1):
            tests = [(phrase, each) for phrase, both in split.items() for each in both[1 - enrolling]]
            probe = scorer.probe([each for _, each in tests])
            for owner, both in split.items():
                try:
                    model = scorer.enroll(both[enrolling])
                except InputError as error:
                    raise InputError(f"digit {owner[1]} of {owner[0]!r}: {error}") from None
                for (phrase, _), score in zip(tests, probe.scores(model), strict=True):
                    yield score, 2 * (phrase[0] != owner[0]) + (phrase[1] != owner[1]), numbers[owner], numbers[phrase]
                backwards: Floats = scorer.probe([_reversed(each) for each in both[1 - enrolling]]).scores(model)
                yield from ((score, len(KINDS) - 1, numbers[owner], numbers[owner]) for score in backwards)


def _earlier_and_later(recordings: list[Any]) -> tuple[list[Any], list[Any]]:
    return recordings[: len(recordings) // 2], recordings[len(recordings) // 2 :]


def _reversed(recording: Any) -> Any:
    return replace(recording, logs=recording.logs[::-1].copy(), speech=recording.speech[::-1].copy())

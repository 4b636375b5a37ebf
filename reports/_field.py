"""Trials in which owner and impostors share one signal path, decided by the calls that `enroll` and `verify` make."""

from __future__ import annotations

import subprocess
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

import numpy as np
from _channels import Pcm
from _conditions import RATE, Condition, audio_of
from scipy.signal import butter, oaconvolve, sosfilt

from fixedvq import Background, Decision, Speaker, TooLittleSpeech
from fixedvq.audio import read_audio
from fixedvq.corpus import load_corpus
from fixedvq.frontend import analyse
from fixedvq.progress import in_parallel
from fixedvq.verifier.decision import DEFAULT_RATE
from fixedvq.verifier.verdicts import Verifier

Processing = Callable[[list[Pcm]], list[Pcm]]  # what a signal path does to all the clips of a condition
GAP = 4096  # samples between clips that pass through a codec together; more than any codec's delay


@dataclass(frozen=True)
class Clips:
    owners: list[str]
    enrolments: list[Pcm]
    talkers: list[str]
    tests: list[Pcm]

    @staticmethod
    def of(manifest: Path, tests: slice = slice(None)) -> Clips:
        corpus = load_corpus(manifest, with_background=False)
        audio, chosen = audio_of(corpus), corpus.tests[tests]
        enrolments = [np.concatenate([audio[clip] for clip in clips]) for clips in corpus.enrolments]
        return Clips(list(corpus.speakers), enrolments, [each.speaker for each in chosen], [audio[x] for x in chosen])

    def with_tests(self, owners: slice = slice(None)) -> Clips:
        """Some of the owners who have a test."""
        kept = [n for n, name in enumerate(self.owners) if name in self.talkers][owners]
        return replace(self, owners=[self.owners[n] for n in kept], enrolments=[self.enrolments[n] for n in kept])

    def joined(self, count: int, pause_s: float = 0, step: int = 1) -> Clips:
        """Tests that are each so many of one talker's in a row. Every `step`-th is kept."""
        starts = [n for n in range(len(self.tests) - count + 1) if self.talkers[n] == self.talkers[n + count - 1]][
            ::step
        ]
        runs = ([x for pcm in self.tests[n : n + count] for x in (pause_like(pcm, pause_s), pcm)] for n in starts)
        return Clips(self.owners, self.enrolments, [self.talkers[n] for n in starts], [*map(np.concatenate, runs)])

    def through(self, *paths: Processing) -> Clips:
        clips = [*self.enrolments, *self.tests]
        for path in paths:
            clips = path(clips)
        return Clips(self.owners, clips[: len(self.owners)], self.talkers, clips[len(self.owners) :])


class Trials:
    """Every owner whom `enroll` takes, against every test."""

    def __init__(self, background: Background, clips: Clips) -> None:
        models = in_parallel(lambda pcm: enrolled(background, [pcm]), clips.enrolments)
        self.speakers = [each for each in models if each]
        self.owners = [name for name, each in zip(clips.owners, models, strict=True) if each]
        self.talkers, self.verifier = clips.talkers, listening(background, clips.tests)
        self.is_owner = np.equal.outer(self.owners, self.talkers)

    def accepted(self, rate: float = DEFAULT_RATE) -> np.ndarray:
        return np.array(in_parallel(lambda each: accepts(self.verifier, each, rate), self.speakers))

    def errors(self, rate: float = DEFAULT_RATE) -> tuple[float, float]:
        """In percent. Too little speech, at enrolment or in a test, counts as a reject."""
        accepted = self.accepted(rate)
        return 100 * accepted[~self.is_owner].mean(), 100 - 100 * accepted[self.is_owner].sum() / len(self.talkers)


def any_accepted(background: Background, clips: Clips) -> tuple[float, float]:
    """As `Trials.errors`, where an accept of any attempt in a test counts."""
    runs = in_parallel(lambda pcm: background.attempts(analyse(background.design, [pcm])), clips.tests)
    verifier, starts = Verifier(background, [*chain(*runs)]), np.cumsum([0, *map(len, runs)])[:-1]
    speakers = dict(zip(clips.owners, (enrolled(background, [pcm]) for pcm in clips.enrolments), strict=True))
    accepted = {
        name: np.logical_or.reduceat(accepts(verifier, each), starts) for name, each in speakers.items() if each
    }
    marks, is_owner = np.array([*accepted.values()]), np.equal.outer(list(accepted), clips.talkers)
    return 100 * marks[~is_owner].mean(), 100 - 100 * marks[is_owner].sum() / len(clips.tests)


def pause_like(pcm: Pcm, seconds: float) -> Pcm:
    """Made of a clip's quietest moments."""
    moments = pcm[: len(pcm) // 320 * 320].reshape(-1, 320)
    return np.random.default_rng(0).choice(moments[moments.var(axis=1).argsort()[:8]], round(50 * seconds)).ravel()


def enrolled(background: Background, recordings: Sequence[Pcm], update: Speaker | None = None) -> Speaker | None:
    try:
        return background.enroll([analyse(background.design, [pcm]) for pcm in recordings], update=update)
    except TooLittleSpeech:
        return None


def listening(background: Background, recordings: Sequence[Pcm]) -> Verifier:
    return Verifier.of_recordings(background, in_parallel(lambda pcm: analyse(background.design, [pcm]), recordings))


def accepts(verifier: Verifier, speaker: Speaker, rate: float = DEFAULT_RATE) -> np.ndarray:
    return verifier.verdicts(speaker, rate)["decision"] == Decision.ACCEPT.value


def unclipped(wave: np.ndarray) -> Pcm:
    return np.rint(wave * 32767 / np.abs(wave).max(initial=32767)).astype(np.int16)


def one_by_one(condition: Condition) -> Processing:
    return lambda clips: in_parallel(condition, clips)


def room(response: Path) -> Processing:
    taps = read_audio(response, RATE).astype(float)
    return one_by_one(lambda pcm: unclipped(oaconvolve(pcm, taps / np.linalg.norm(taps))[: len(pcm)]))


def band(low_hz: float, high_hz: float, order: int) -> Processing:
    sections = butter(order, [low_hz, high_hz], "band", fs=RATE, output="sos")
    return one_by_one(lambda pcm: unclipped(sosfilt(sections, pcm)))


def stretch(sound: np.ndarray, like: Pcm, below_db: float, rng: np.random.Generator) -> np.ndarray:
    """A random part of a sound, as long as a clip and this far under it."""
    part = sound.take(rng.integers(len(sound)) + np.arange(len(like)), mode="wrap")
    return part * (like.std() / sound.std() * 10 ** (-below_db / 20))


def mixed(sound: np.ndarray, below_db: float) -> Processing:
    def apply(clips: list[Pcm]) -> list[Pcm]:
        rng = np.random.default_rng(0)
        return [unclipped(pcm + stretch(sound, pcm, below_db, rng)) for pcm in clips]

    return apply


def ffmpeg(options: str, container: str = "wav") -> Processing:
    """One of ffmpeg's codecs or filters."""
    raw = f"-f s16le -ar {RATE} -ac 1"

    def run(arguments: str, data: bytes) -> bytes:
        return subprocess.check_output(["ffmpeg", "-v", "error", *arguments.split(), "-"], input=data)

    def apply(clips: list[Pcm]) -> list[Pcm]:
        padded = [np.pad(pcm, (0, GAP)) for pcm in clips]
        coded = run(f"{raw} -i - {options} -f {container}", np.concatenate(padded).tobytes())
        decoded = np.frombuffer(run(f"-f {container} -i - {raw}", coded), np.int16)
        parts = np.split(decoded, np.cumsum([len(each) for each in padded])[:-1])
        return [part[: len(pcm) + GAP // 4] for part, pcm in zip(parts, clips, strict=True)]

    return apply

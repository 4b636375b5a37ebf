"""phrases.html: the `phrase` design on spoken words, against impostors who say the owner's word."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from itertools import compress, product
from pathlib import Path

import numpy as np
from _channels import Pcm, Wave, add_noise, non_speech
from _conditions import RATE
from numpy.typing import NDArray
from scipy import signal

from fixedvq import Background, Decision, TooLittleSpeech
from fixedvq.audio.reading import read_audio
from fixedvq.evaluation.metrics import eer
from fixedvq.files.atomic import replace_files
from fixedvq.frontend import Analysis, analyse
from fixedvq.report import Headline, Headlines, Page, Section, Table
from fixedvq.verifier.decision import DEFAULT_RATE
from fixedvq.verifier.verdicts import Verifier
from fixedvq.workflows.sources import open_background

Take = tuple[str, str, int]  # a speaker, a word and the take's number
Words = Mapping[Take, Pcm]

CHOOSING = ("1", "5", "9", "13", "17", "21", "25")  # the speakers that the design's first settings were chosen on
ENROLMENTS = (range(5), range(3, 8))  # the other three takes are the owner's attempts
SHARED = "Living room, household noise at 15 dB"
STATES = 8  # of the HMM; a take with fewer frames of speech is left out for every trainer
TRAINERS = {
    "em, as shipped": {},
    "kmeans": {"training.trainer": "kmeans"},
    "lbg": {"training.trainer": "lbg"},
    "map": {"training.trainer": "map", "training.variance_relevance": 4},
    f"segmental, {STATES} states; host only": {
        "training.trainer": "segmental",
        "training.states": STATES,
        "scoring.best": 2,
    },
}
CREDIT = (
    "The words are from the Arabic Speech Commands Dataset by Abdulkader Ghandoura, CC BY 4.0, "
    "github.com/abdulkaderghandoura/arabic-speech-commands-dataset. The rooms are measured responses from "
    "github.com/itsmusician/IR-Library, MIT; the household sounds are from "
    "github.com/OpenVoiceOS/ovos-ww-community-dataset, public domain; the babble is LibriSpeech, © 2014 Vassil "
    "Panayotov, CC BY 4.0. Rooms and noise are added by simulation, so each speaker keeps their own recording's "
    "microphone. A speaker's takes may all be from one sitting, and use on another day is not measured."
)


@dataclass(frozen=True)
class Errors:
    """In percent. Too little speech, in an enrolment or an attempt, counts as a false reject."""

    false_rejects: float
    same_word: float  # accepts of other speakers who say the owner's word
    wrong_word: float  # accepts of the owner saying another word


class Trials:
    """Every speaker enrolled on every word in two ways, against every take."""

    def __init__(self, background: Background, words: Words) -> None:
        self.background, self.heard = background, {take: self._analysed(background, x) for take, x in words.items()}
        self.enrolments = list(product(sorted({take[:2] for take in words}), ENROLMENTS))
        self.speakers, said, numbers = map(np.array, zip(*words, strict=True))
        self.owners = np.array([speaker for (speaker, _), _ in self.enrolments])
        self.same_speaker = self.owners[:, None] == self.speakers
        self.same_word = np.array([said == word for (_, word), _ in self.enrolments])
        unused = np.array([~np.isin(numbers, takes) for _, takes in self.enrolments])
        self.targets, self.impostors = self.same_speaker & self.same_word & unused, ~self.same_speaker & self.same_word
        self.models = {}
        for row, takes in enumerate(self._enrolled()):
            try:
                self.models[row] = background.enroll(takes)
            except TooLittleSpeech:
                continue

    def accepts(self, recordings: list[Analysis], rate: float = DEFAULT_RATE) -> NDArray[np.bool_]:
        """Enrolments x recordings."""
        verifier = Verifier.of_recordings(self.background, recordings)
        accepted = np.zeros((len(self.enrolments), len(recordings)), np.bool_)
        for row, model in self.models.items():
            accepted[row] = verifier.verdicts(model, rate)["decision"] == Decision.ACCEPT.value
        return accepted

    def errors(self, *groups: Collection[str], rate: float = DEFAULT_RATE) -> Iterator[Errors]:
        """For each group of speakers, the trials among them."""
        accepted = self.accepts(list(self.heard.values()), rate)
        enrolled = np.isin(range(len(accepted)), list(self.models))[:, None]
        for group in groups:
            among = np.outer(np.isin(self.owners, list(group)), np.isin(self.speakers, list(group)))
            yield Errors(
                false_rejects=100 - 100 * accepted[among & self.targets].mean(),
                same_word=100 * accepted[among & enrolled & self.impostors].mean(),
                wrong_word=100 * accepted[among & enrolled & self.same_speaker & ~self.same_word].mean(),
            )

    def accepted_hiss(self) -> int:
        return int(self.accepts([self._analysed(self.background, each) for each in hisses()]).sum())

    def eer_with(self, settings: Mapping[str, object]) -> float:
        """Of the scores alone, in percent, with the speakers' models made in another way."""
        scorer = self.background.under(self.background.design.with_settings(settings)).scorer
        long = np.array([each.speech.sum() >= STATES for each in self.heard.values()])
        probe = scorer.probe(list(compress(self.heard.values(), long)))
        models = (scorer.enroll([x for x in takes if x.speech.sum() >= STATES]) for takes in self._enrolled())
        scores, tried = np.array([probe.scores(each) for each in models]), (self.targets | self.impostors)[:, long]
        return 100 * eer(scores[tried], self.targets[:, long][tried])

    def _enrolled(self) -> Iterator[list[Analysis]]:
        return ([self.heard[*phrase, number] for number in takes] for phrase, takes in self.enrolments)

    @staticmethod
    def _analysed(background: Background, pcm: Pcm) -> Analysis:
        return analyse(background.design, [pcm])


def read_words(speech: Path) -> Words:
    names = {path: path.stem.split("_") for path in sorted(speech.glob("words/*/*.flac"))}
    return {(speaker, word, int(take)): read_audio(path, RATE) for path, (word, speaker, take) in names.items()}


def hisses() -> Iterator[Pcm]:
    """Three colours at four levels: steady, in bursts, and as long as a word with quiet around it."""
    for seed, (colour, gain) in enumerate(product(("white", "pink", "brown"), (0.002, 0.02, 0.2, 2))):
        steady, bursts = (non_speech(colour, 2, RATE, seed, bursts=each) * gain for each in (False, True))
        words = (np.pad(steady[: round(seconds * RATE)], RATE // 4) for seconds in (0.25, 0.5, 1.0))
        for wave in (steady, bursts, *words):
            yield add_noise(_pcm(wave), 40, seed)


def in_room(words: Words, response: Pcm, noise: NDArray[np.number], snr_db: float) -> Words:
    """Each take gets its own stretch of the noise, whose whole power is `snr_db` under the take's."""
    rng, response, noise = np.random.default_rng(0), response / np.linalg.norm(response * 1.0), noise / noise.std()

    def heard(pcm: Pcm) -> Pcm:
        wave = signal.oaconvolve(pcm * 1.0, response)[: len(pcm)]
        return _pcm(wave + noise[rng.integers(len(noise) - len(pcm)) :][: len(pcm)] * wave.std() * 10 ** (-snr_db / 20))

    return {take: heard(pcm) for take, pcm in words.items()}


def with_one_spectrum(words: Words) -> Words:
    """Filter each speaker to the mean long-term spectrum. It takes away their microphone, and part of their voice."""
    logs = {
        speaker: np.log(signal.welch(np.concatenate([words[x] for x in words if x[0] == speaker]), nperseg=64)[1]) / 2
        for speaker in sorted({take[0] for take in words})
    }
    mean = np.mean(list(logs.values()), axis=0)
    taps = {speaker: np.fft.fftshift(np.fft.irfft(np.exp(mean - own))) for speaker, own in logs.items()}
    return {take: _pcm(np.convolve(pcm, taps[take[0]], "same")) for take, pcm in words.items()}


def conditions(speech: Path) -> dict[str, Callable[[Words], Words]]:
    """The rooms and the household noise are those that the shipped backgrounds never heard."""
    living_room, office, household = (
        read_audio(speech / name, RATE)
        for name in ("rooms/old-home-living-room.flac", "rooms/college-house-office.flac", "noise/0.opus")
    )
    white = np.random.default_rng(1).normal(size=20 * RATE)
    talkers = [read_audio(path, RATE) for path in sorted(speech.glob("speakers/*/*.flac"))[:12:2]]
    babble = sum(np.resize(each, 20 * RATE) / each.std() for each in talkers)
    return {
        "As recorded": lambda words: words,
        SHARED: lambda words: in_room(words, living_room, household, 15),
        "Office, household noise at 15 dB": lambda words: in_room(words, office, household, 15),
        "Living room, white noise at 25 dB": lambda words: in_room(words, living_room, white, 25),
        "Living room, white noise at 15 dB": lambda words: in_room(words, living_room, white, 15),
        "Living room, babble at 15 dB": lambda words: in_room(words, living_room, babble, 15),
        "One long-term spectrum for all": with_one_spectrum,
    }


def build(speech: Path, out: Path) -> None:
    words, background = read_words(speech), open_background("phrase")
    everyone = {take[0] for take in words}
    groups = {"All speakers": everyone, "The harder group": everyone - {*CHOOSING}, "The easier group": CHOOSING}
    trials = {label: Trials(background, change(words)) for label, change in conditions(speech).items()}
    errors = {label: list(each.errors(*groups.values())) for label, each in trials.items()}
    plain, hiss = trials["As recorded"], {label: each.accepted_hiss() for label, each in trials.items()}
    header = ("false rejects", "same word accepted", "owner's wrong word accepted")
    tables = [
        Table(("condition", *header), [[label, *_cells(each[n])] for label, each in errors.items()], caption)
        for n, caption in enumerate(f"{name} ({len(group)}), %." for name, group in groups.items())
    ]
    shared = errors[SHARED][0]
    headlines = [
        Headline("false rejects", f"{shared.false_rejects:.1f}%", "all speakers, in one room and noise"),
        Headline("false accepts", f"{shared.same_word:.2f}%", "the same; every impostor says the owner's word"),
        Headline("most false accepts", f"{max(x.same_word for each in errors.values() for x in each):.2f}%", "any row"),
        Headline("hiss accepted", f"{sum(hiss.values())}", f"of {len(list(hisses()))} sounds, against every model"),
    ]
    method = (
        "Each speaker enrols each of four words from takes 0-4, and again from takes 3-7, with the shipped background "
        f"at its default threshold, for 1% false accepts. All speakers together give {plain.targets.sum():,} owners' "
        f"trials and {plain.impostors.sum():,} impostors'. Too little speech counts as a reject. Nothing is fitted to "
        "these words, but they were in view while the settings of the design and of its simulation were chosen. "
        "With so few people, one pair of like voices can move a rate by a point or more."
    )
    others = [[f"{100 * x:g}%", *_cells(*trials[SHARED].errors(everyone, rate=x))] for x in (0.001, 0.005, 0.02, 0.05)]
    refused = [[label, len(each.enrolments) - len(each.models), hiss[label]] for label, each in trials.items()]
    eers = [[name, *(f"{x.eer_with(each):.2f}" for x in (plain, trials[SHARED]))] for name, each in TRAINERS.items()]
    sections = [
        Section("The answer", [Headlines(headlines), method, *tables]),
        Section("Other rates", [Table(("rate asked for", *header), others, f"{SHARED}; all speakers, %.")]),
        Section(
            "Refusals and hiss",
            [
                Table(
                    ("condition", "enrolments refused", "hiss accepted"),
                    refused,
                    f"{len(plain.enrolments)} enrolments.",
                )
            ],
        ),
        Section(
            "Trainers",
            [
                Table(
                    ("trainer", "as recorded", SHARED),
                    eers,
                    "EER of the scores on the same word; all speakers, %.",
                )
            ],
        ),
        Section("The speech", [CREDIT]),
    ]
    replace_files(out, {"phrases.html": Page("Pass-phrases from five takes", sections).html()})


def _cells(errors: Errors) -> list[str]:
    return [f"{errors.false_rejects:.1f}", f"{errors.same_word:.2f}", f"{errors.wrong_word:.1f}"]


def _pcm(wave: Wave) -> Pcm:
    return np.round(wave * 32767 / np.abs(wave).max(initial=32767)).astype(np.int16)

"""Groups of people who share one simulated signal path, as an owner and impostors share one device.

A corpus's speakers usually have a microphone each, which makes impostors easier than they are in a product. So a
group is drawn from people whose long-term spectra are alike, and in some groups those are pulled closer still.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property, lru_cache
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from fixedvq.audio import sounds
from fixedvq.audio.channels import Channel, Surroundings, far_off
from fixedvq.audio.framing import Pcm
from fixedvq.audio.sounds import Random, Wave
from fixedvq.audio.synthetic import voice as synthetic_voice
from fixedvq.design import Design

Voice = Sequence[Pcm]  # one person's recordings: each a sitting, or a take of a pass-phrase

Hear = Callable[[int, int, float], Pcm]  # from a person, a recording of theirs and seconds, to audio

OWNERS, VISITORS = 7, 10  # in a group; a visitor only makes attempts
NEAREST_OWNERS, NEAREST_VISITORS = 14, 60  # whom they are drawn from
LIKENESS_NOISE = 0.8  # in standard deviations of the distances; more makes a group more like a random one
ATTEMPT_LENGTHS = (1.3, 1.7, 2.2, 3, 3, 3, 4.5)  # multiples of the least talk
ATTEMPTS = 4  # of each owner
TAKEOVERS = 2  # in a group
BYSTANDER_DB = (10.0, 24.0)  # under the owner
SPECTRUM_POINTS = 128
NOBODY = -1


class Kind(Enum):
    SPEECH = auto()
    ANOTHER_DAY = auto()  # from a recording that the talker did not enrol from
    TAKEOVER = auto()  # a visitor who talks on from an owner with no pause, so that some of the owner is remembered
    BYSTANDER = auto()  # someone who was talking far off while an owner enrolled
    SYNTHETIC = auto()  # a synthetic voice, which counts as speech so that an export can be tried without a recording
    TAKES = auto()  # several takes of a pass-phrase in a row, as an enrolment hears them
    AMBIENCE = auto()  # the path's own noise, alone; it may hold other people's talk
    SOUND = auto()  # not speech
    LOOP = auto()  # a moment of an owner's speech, repeated


@dataclass(frozen=True, eq=False)
class Group:
    owners: dict[int, Voice]  # each one's enrolment
    attempts: list[tuple[int, Kind, Pcm]]  # with who talks in each


@dataclass(frozen=True, eq=False)
class Crowd:
    """The people that groups are drawn from. Without `surroundings`, they are heard only as recorded."""

    design: Design
    voices: Sequence[Voice]
    surroundings: Surroundings | None

    most_groups: ClassVar[int] = 800  # that are worth simulating
    hardness: ClassVar[float] = 1.0  # how many times as often its impostors pass as real ones would
    least_of_an_owner: ClassVar[str] = "20 s"  # for messages

    @cached_property
    def spectra(self) -> list[list[NDArray[np.float32]]]:
        return [[_long_term_spectrum(pcm) for pcm in voice] for voice in self.voices]

    @cached_property
    def can_enrol(self) -> NDArray[np.bool_]:
        least = self._samples(self._least_enrolment_s + 2 * self.design.decision.least_speech_s)
        return np.array([max(map(len, voice)) >= least for voice in self.voices])

    def path(self, rng: Random) -> Channel | None:
        if self.surroundings is None or rng.random() < 0.1:
            return None
        return Channel.draw(self.design.frontend.sample_rate, rng, self.surroundings)

    def group(self, people: NDArray[np.intp], rng: Random) -> Group:
        """Draw a group from some of the people."""
        path, speed = self.path(rng), np.exp(rng.uniform(-0.12, 0.12)) if rng.random() < 0.7 else 1.0
        owners, visitors = self._members(people, rng)
        pull = rng.uniform(0.3, 0.9) * (rng.random() < 0.25)
        centre = np.mean([self.spectra[each][0] for each in owners], axis=0)

        def heard(person: int, recording: int, seconds: float) -> Pcm:
            pcm = stretch_of(self.voices[person][recording], self._samples(seconds), rng)
            if path is None:
                return pcm
            own = path.coloured(pull * (centre - self.spectra[person][recording]).clip(-2, 2)) if pull else path
            return own.apply(pcm, rng, speed)

        group = Group({}, [])
        for person in owners:
            self._add_sittings(group, person, heard, rng)
        earlier = [pcm for _, kind, pcm in group.attempts if kind is Kind.SPEECH]
        for turn, person in enumerate(visitors):
            recording = heard(person, int(rng.integers(len(self.voices[person]))), 1.5 * self.design.decision.window_s)
            group.attempts.extend((person, Kind.SPEECH, each) for each in self._split(recording, 2, rng)[0])
            if turn < TAKEOVERS:
                before = earlier[int(rng.integers(len(earlier)))]
                group.attempts.append((person, Kind.TAKEOVER, np.concatenate([before, recording])))
        self._add_sounds(group, path, rng)
        if self.surroundings and visitors:
            talk = heard(visitors[-1], 0, 3 * self._least_enrolment_s).astype(np.float32)
            self._add_bystander(group, far_off(talk, self.design.frontend.sample_rate, rng, self.surroundings), rng)
        return group

    def _members(self, people: NDArray[np.intp], rng: Random) -> tuple[list[int], list[int]]:
        """People with several sittings are drawn most, since only they show how a voice varies."""
        sittings = np.array([min(len(self.voices[each]), 3) for each in people]) * self.can_enrol[people]
        spectra = np.array([self.spectra[each][0] for each in people])
        distances = np.linalg.norm(spectra - spectra[rng.choice(len(people), p=sittings / sittings.sum())], axis=1)
        distances = distances / (distances.std() or 1) + rng.normal(0, LIKENESS_NOISE, len(people))
        nearest = people[np.argsort(distances - (sittings > 1) * rng.uniform(0, 2))]
        owners = rng.permutation(nearest[self.can_enrol[nearest]][:NEAREST_OWNERS])[:OWNERS]
        visitors = rng.permutation(nearest[~np.isin(nearest, owners)][:NEAREST_VISITORS])[:VISITORS]
        return owners.tolist(), visitors.tolist()

    def _add_sittings(self, group: Group, person: int, heard: Hear, rng: Random) -> None:
        """Enrol on the end of one recording and attempt with its start. Another adds to the enrolment, or attempts."""
        voice, unit, least = self.voices[person], self.design.decision.least_speech_s, self._least_enrolment_s
        long_enough = np.array([len(each) >= self._samples(least + 2 * unit) for each in voice])
        first, *others = sorted(rng.permutation(len(voice)), key=lambda each: not long_enough[each])
        recording = heard(person, first, ATTEMPTS * 3 * unit + least * (7 if rng.random() < 0.15 else 3.5))
        spare = max(len(recording) - self._samples(least), self._samples(unit))
        attempts, used = self._split(recording[:spare], ATTEMPTS, rng)
        enrolment = recording[used:]
        if rng.random() < 0.4:
            enrolment = enrolment[: rng.integers(min(self._samples(least), len(enrolment)), len(enrolment) + 1)]
        group.owners[person] = [enrolment]
        group.attempts.extend((person, Kind.SPEECH, each) for each in attempts)
        if others and rng.random() < 0.25:
            group.owners[person] = [enrolment, heard(person, others.pop(), least * rng.uniform(1, 2))]
        if others:
            later = self._split(heard(person, others[0], 6 * unit), 2, rng)[0]
            group.attempts.extend((person, Kind.ANOTHER_DAY, each) for each in later)

    def _add_bystander(self, group: Group, talk: Wave, rng: Random) -> None:
        """Put some talk under one owner's enrolment, and attempt with it alone."""
        person, (own, *later) = next(iter(group.owners.items()))
        level, under = float(own.std()), 10 ** (-rng.uniform(*BYSTANDER_DB) / 20)
        mixed = sounds.at_unit_power(own.astype(np.float32)) + under * np.resize(sounds.at_unit_power(talk), len(own))
        group.owners[person] = [sounds.at_level(mixed, level), *later]
        alone = self._split(sounds.at_level(talk, level * under), ATTEMPTS, rng)[0]
        group.attempts.extend((NOBODY, Kind.BYSTANDER, each) for each in alone)

    def _add_sounds(self, group: Group, path: Channel | None, rng: Random) -> None:
        rate, unit = self.design.frontend.sample_rate, self.design.decision.least_speech_s
        noises = self.surroundings.noises if self.surroundings else ()

        def add(kind: Kind, wave: NDArray[np.number], through_path: bool) -> None:
            pcm = path.apply(wave, rng) if path and through_path else sounds.at_level(wave, 10 ** rng.uniform(1, 4))
            group.attempts.append((NOBODY, kind, pcm))

        sources = (*sounds.SOUNDS, sounds.sweep, sounds.sweep)  # a wide sweep is the most like speech
        for source in (*sources, None) if noises else sources:
            samples = self._samples(unit * rng.uniform(2, 6))
            wave = (
                source(samples, rate, rng)
                if source
                else stretch_of(noises[int(rng.integers(len(noises)))], samples, rng) * 1.0
            )
            add(Kind.SOUND, sounds.in_bursts(wave, rate, rng) if rng.random() < 0.6 else wave, rng.random() < 0.5)
        for enrolment in list(group.owners.values())[:4]:
            moment = stretch_of(enrolment[0], self._samples(min(unit, 1) * 0.08 * 15 ** rng.random()), rng)
            gap = self._samples(rng.choice([0, rng.uniform(0, 1.6)]))
            add(Kind.LOOP, np.resize(np.pad(moment, (0, gap)), self._samples(unit * rng.uniform(4, 10))) * 1.0, False)
        for _ in range(2 if path and path.noise.any() else 0):
            add(Kind.AMBIENCE, np.zeros(self._samples(unit * rng.uniform(2, 6))), True)
        if self.surroundings:
            add(Kind.SYNTHETIC, self._synthetic_talk(unit * rng.choice(ATTEMPT_LENGTHS), rng), False)

    def _synthetic_talk(self, seconds: float, rng: Random) -> NDArray[np.floating]:
        pcm = _synthetic(int(rng.integers(40)), self.design.frontend.sample_rate)
        return stretch_of(pcm, self._samples(seconds), rng) * 1.0

    def _split(self, pcm: Pcm, most: int, rng: Random) -> tuple[list[Pcm], int]:
        """Cut attempts from the start of a recording, and say how many samples they took."""
        ends = np.cumsum(
            [self._samples(self.design.decision.least_speech_s * x) for x in rng.choice(ATTEMPT_LENGTHS, most)]
        )
        ends = ends[ends <= len(pcm)] if ends[0] <= len(pcm) else np.array([len(pcm)])
        return np.split(pcm, ends)[:-1], int(ends[-1])

    @property
    def _least_enrolment_s(self) -> float:
        """Audio that holds the least speech of an enrolment, or that of a few attempts if that is more."""
        decision = self.design.decision
        return 1.75 * max(decision.least_enrolment_s, 2 * decision.least_speech_s)

    def _samples(self, seconds: float) -> int:
        return round(seconds * self.design.frontend.sample_rate)


def stretch_of(pcm: Pcm, samples: int, rng: Random) -> Pcm:
    """So many samples from a random place, or all if there are fewer."""
    return pcm[rng.integers(max(1, len(pcm) - samples)) :][: max(samples, 1)]


def _long_term_spectrum(pcm: Pcm) -> NDArray[np.float32]:
    """The log of the mean magnitude at each frequency, about its mean."""
    frames = np.resize(pcm, (len(pcm) // SPECTRUM_POINTS + 1, SPECTRUM_POINTS)) * np.hanning(SPECTRUM_POINTS).astype(
        "f"
    )
    logs = np.log((np.abs(fft.rfft(frames)) ** 2).mean(axis=0) + 1) / 2
    return logs - logs.mean()


@lru_cache(64)
def _synthetic(speaker: int, rate: int) -> Pcm:
    return synthetic_voice(2000 + speaker, 0, 10, rate)

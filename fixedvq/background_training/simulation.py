"""Groups of people who share one simulated channel, as an owner and impostors share one device.

A corpus's speakers usually have a microphone each, which makes impostors easier than they are in a product. So a
group is drawn from people whose long-term spectra are alike, and in some groups those are pulled closer still.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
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
from fixedvq.background_training.recipe import RECIPE
from fixedvq.design import Design

Voice = Sequence[Pcm]  # one person's recordings: each a session, or a take of a pass-phrase

Hear = Callable[[int, int, float], Pcm]  # from a person, a recording of theirs and seconds, to audio

GROUPS = RECIPE.groups
SPECTRUM_POINTS = 128
NOBODY, SEVERAL = -1, -2


class Kind(Enum):
    SPEECH = auto()
    LONG = auto()  # all of one person's attempts of that kind, said as one
    ANOTHER_DAY = auto()  # from a recording that the talker did not enrol from
    TAKEOVER = auto()  # a visitor who talks on from an owner with no pause, so that some of the owner is remembered
    BYSTANDER = auto()  # someone who was talking far off while an owner enrolled
    SYNTHETIC = auto()  # a synthetic voice, which counts as speech so that an export can be tried without a recording
    TAKES = auto()  # several takes of a pass-phrase in a row, as an enrolment hears them
    AMBIENCE = auto()  # the channel's own noise, alone; it may hold other people's talk
    SOUND = auto()  # not speech
    LOOP = auto()  # a moment of an owner's speech, repeated


@dataclass(frozen=True, eq=False)
class Group:
    owners: dict[int, Voice]  # each one's enrolment
    attempts: list[tuple[int, Kind, Pcm]]  # with who talks in each
    blended: list[int] = field(default_factory=list)  # whose speech is in the enrolment of SEVERAL


@dataclass(frozen=True, eq=False)
class Crowd:
    """The people that groups are drawn from. Without `surroundings`, they are heard only as recorded."""

    design: Design
    voices: Sequence[Voice]
    surroundings: Surroundings | None

    most_groups: ClassVar[int] = GROUPS.most
    hardness: ClassVar[float] = 1.0  # how many times as often its impostors pass as real ones would
    least_of_an_owner: ClassVar[str] = "20 s"  # for messages

    @cached_property
    def spectra(self) -> list[list[NDArray[np.float32]]]:
        return [[_long_term_spectrum(pcm) for pcm in voice] for voice in self.voices]

    @cached_property
    def can_enrol(self) -> NDArray[np.bool_]:
        least = self._samples(self._least_enrolment_s + 2 * self.design.decision.least_speech_s)
        return np.array([max(map(len, voice)) >= least for voice in self.voices])

    def channel(self, rng: Random) -> Channel | None:
        if self.surroundings is None or rng.random() < GROUPS.plain_share:
            return None
        return Channel.draw(self.design.frontend.sample_rate, rng, self.surroundings)

    def group(self, people: NDArray[np.intp], rng: Random) -> Group:
        """Draw a group from some of the people."""
        channel, unit = self.channel(rng), self.design.decision.least_speech_s
        speed = np.exp(rng.uniform(*GROUPS.log_speed)) if rng.random() < GROUPS.sped_share else 1.0
        owners, visitors = self._members(people, rng)
        pull = rng.uniform(*GROUPS.pull) * (rng.random() < GROUPS.pulled_share)
        centre = np.mean([self.spectra[each][0] for each in owners], axis=0)
        has_television = channel is not None and rng.random() < GROUPS.television_share
        if channel and has_television:
            channel = self._with_television(channel, owners + visitors, rng)

        def heard(person: int, recording: int, seconds: float) -> Pcm:
            pcm = stretch_of(self.voices[person][recording], self._samples(seconds), rng)
            if channel is None:
                return pcm
            if has_television:
                pcm = self._in_spurts(pcm, rng)[: self._samples(seconds)]
            own = channel.coloured(pull * (centre - self.spectra[person][recording]).clip(-2, 2)) if pull else channel
            return own.apply(pcm, rng, speed)

        group = Group({}, [])
        for person in owners:
            self._add_sessions(group, person, heard, rng)
        earlier = [pcm for _, kind, pcm in group.attempts if kind in (Kind.SPEECH, Kind.LONG)]
        for turn, person in enumerate(visitors):
            session = int(rng.integers(len(self.voices[person])))
            recording = heard(person, session, unit * rng.uniform(*GROUPS.visit_lengths))
            self._add_attempts(group, person, recording, rng)
            if turn < GROUPS.takeovers:
                before = earlier[int(rng.integers(len(earlier)))]
                after = recording[: self._samples(unit * rng.uniform(*GROUPS.takeover_lengths))]
                group.attempts.append((person, Kind.TAKEOVER, np.concatenate([before, after])))
        self._add_sounds(group, channel, rng)
        if self.surroundings and visitors:
            self._add_several(group, rng)
            talk = heard(visitors[-1], 0, 3 * self._least_enrolment_s).astype(np.float32)
            self._add_bystander(group, far_off(talk, self.design.frontend.sample_rate, rng, self.surroundings), rng)
        return group

    def _with_television(self, channel: Channel, members: list[int], rng: Random) -> Channel:
        outsiders = np.setdiff1d(np.flatnonzero(self.can_enrol), members)
        if not len(outsiders):
            return channel
        talk = channel.filtered(max(self.voices[rng.choice(outsiders)], key=len))
        under = np.float32(10 ** (-rng.uniform(*GROUPS.television_db) / 20))
        return replace(channel, noise=channel.noise + under * np.resize(talk, len(channel.noise)))

    def _in_spurts(self, pcm: Pcm, rng: Random) -> Pcm:
        spurts = np.array_split(pcm, 1 + len(pcm) // self._samples(rng.uniform(*GROUPS.spurt_s)))
        return np.concatenate([np.pad(each, (0, self._samples(rng.uniform(*GROUPS.pause_s)))) for each in spurts])

    def _members(self, people: NDArray[np.intp], rng: Random) -> tuple[list[int], list[int]]:
        """People with several sessions are drawn most, since only they show how a voice varies."""
        sessions = np.array([min(len(self.voices[each]), 3) for each in people]) * self.can_enrol[people]
        spectra = np.array([self.spectra[each][0] for each in people])
        distances = np.linalg.norm(spectra - spectra[rng.choice(len(people), p=sessions / sessions.sum())], axis=1)
        distances = distances / (distances.std() or 1) + rng.normal(0, GROUPS.likeness_noise, len(people))
        nearest = people[np.argsort(distances - (sessions > 1) * rng.uniform(0, 2))]
        owners = rng.permutation(nearest[self.can_enrol[nearest]][: GROUPS.nearest_owners])[: GROUPS.owners]
        visitors = rng.permutation(nearest[~np.isin(nearest, owners)][: GROUPS.nearest_visitors])[: GROUPS.visitors]
        return owners.tolist(), visitors.tolist()

    def _add_sessions(self, group: Group, person: int, heard: Hear, rng: Random) -> None:
        """Enrol on the end of one recording and attempt with its start. Another adds to the enrolment, or attempts."""
        voice, unit, least = self.voices[person], self.design.decision.least_speech_s, self._least_enrolment_s
        long_enough = np.array([len(each) >= self._samples(least + 2 * unit) for each in voice])
        first, *others = sorted(rng.permutation(len(voice)), key=lambda each: not long_enough[each])
        wanted = least * rng.choice(GROUPS.enrolment_lengths)
        recording = heard(person, first, GROUPS.attempts * unit * np.mean(GROUPS.attempt_lengths) + wanted)
        spare = max(len(recording) - self._samples(least), self._samples(unit))
        enrolment = recording[self._add_attempts(group, person, recording[:spare], rng) :]
        group.owners[person] = [enrolment]
        if others and rng.random() < GROUPS.updated_share:
            group.owners[person] = [enrolment, heard(person, others.pop(), least * rng.uniform(1, 2))]
        if others:
            later = heard(person, others[0], unit * rng.uniform(*GROUPS.visit_lengths))
            group.attempts.extend((person, Kind.ANOTHER_DAY, each) for each in (*self._split(later, rng), later))

    def _add_attempts(self, group: Group, person: int, pcm: Pcm, rng: Random) -> int:
        """Attempt with the start of a recording, in parts and whole. Return how many samples that took."""
        parts = self._split(pcm, rng)
        used = sum(map(len, parts))
        group.attempts.extend((person, Kind.SPEECH, each) for each in parts)
        if len(parts) > 1:
            group.attempts.append((person, Kind.LONG, pcm[:used]))
        return used

    def _add_several(self, group: Group, rng: Random) -> None:
        group.blended.extend(list(group.owners)[-rng.choice(GROUPS.several) :])
        enrolments = [group.owners[person][0] for person in group.blended]
        group.owners[SEVERAL] = [each[: len(each) // len(enrolments)] for each in enrolments]

    def _add_bystander(self, group: Group, talk: Wave, rng: Random) -> None:
        """Put some talk under one owner's enrolment, and attempt with it alone."""
        person, (own, *later) = next(iter(group.owners.items()))
        level, under = float(own.std()), 10 ** (-rng.uniform(*GROUPS.bystander_db) / 20)
        mixed = sounds.at_unit_power(own.astype(np.float32)) + under * np.resize(sounds.at_unit_power(talk), len(own))
        group.owners[person] = [sounds.at_level(mixed, level), *later]
        alone = self._split(sounds.at_level(talk, level * under), rng)
        group.attempts.extend((NOBODY, Kind.BYSTANDER, each) for each in alone)

    def _add_sounds(self, group: Group, channel: Channel | None, rng: Random) -> None:
        rate, unit = self.design.frontend.sample_rate, self.design.decision.least_speech_s
        noises = self.surroundings.noises if self.surroundings else ()

        def add(kind: Kind, wave: NDArray[np.number], through_channel: bool) -> None:
            pcm = (
                channel.apply(wave, rng)
                if channel and through_channel
                else sounds.at_level(wave, 10 ** rng.uniform(1, 4))
            )
            group.attempts.append((NOBODY, kind, pcm))

        sources = (*sounds.SOUNDS, sounds.sweep, sounds.sweep)  # a wide sweep is the most like speech
        for source in (*sources, None) if noises else sources:
            samples = self._samples(unit * rng.uniform(*GROUPS.sound_lengths))
            wave = (
                source(samples, rate, rng)
                if source
                else stretch_of(noises[int(rng.integers(len(noises)))], samples, rng) * 1.0
            )
            add(Kind.SOUND, sounds.in_bursts(wave, rate, rng) if rng.random() < 0.6 else wave, rng.random() < 0.5)
        for enrolment in list(group.owners.values())[: GROUPS.loops]:
            moment = stretch_of(enrolment[0], self._samples(min(unit, 1) * log_uniform(GROUPS.loop_s, rng)), rng)
            gap = self._samples(rng.choice([0, rng.uniform(*GROUPS.loop_gap_s)]))
            samples = self._samples(2 * unit * rng.uniform(*GROUPS.sound_lengths))
            add(Kind.LOOP, np.resize(np.pad(moment, (0, gap)), samples) * 1.0, False)
        for _ in range(2 if channel and channel.noise.any() else 0):
            add(Kind.AMBIENCE, np.zeros(self._samples(unit * rng.uniform(*GROUPS.sound_lengths))), True)
        if self.surroundings:
            add(Kind.SYNTHETIC, self._synthetic_talk(unit * rng.choice(GROUPS.attempt_lengths), rng), False)

    def _synthetic_talk(self, seconds: float, rng: Random) -> NDArray[np.floating]:
        pcm = _synthetic(int(rng.integers(40)), self.design.frontend.sample_rate)
        return stretch_of(pcm, self._samples(seconds), rng) * 1.0

    def _split(self, pcm: Pcm, rng: Random) -> list[Pcm]:
        """Cut attempts from the start of a recording."""
        seconds = self.design.decision.least_speech_s * rng.choice(GROUPS.attempt_lengths, GROUPS.attempts)
        ends = np.cumsum([*map(self._samples, seconds)])
        return np.split(pcm, ends[ends <= len(pcm)])[:-1] or [pcm]

    @property
    def _least_enrolment_s(self) -> float:
        """Audio that holds the least speech of an enrolment, or that of a few attempts if that is more."""
        decision = self.design.decision
        return 1.75 * max(decision.least_enrolment_s, 2 * decision.least_speech_s)

    def _samples(self, seconds: float) -> int:
        return round(seconds * self.design.frontend.sample_rate)


def log_uniform(bounds: tuple[float, float], rng: Random) -> float:
    return float(np.exp(rng.uniform(*np.log(bounds))))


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

"""Groups of people who all say one pass-phrase, since an impostor who knows it will say it too.

Recorded takes are used whole. Free speech repeats no word, so it gives two kinds of group. In one, each person says
the stretch of their own speech that is most like the word. In the other, one person's word is warped into several
voices. Either way, a person's takes are slight warps of what they say.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from fixedvq.audio import sounds
from fixedvq.audio.channels import Channel, Surroundings, ambience
from fixedvq.audio.framing import Pcm
from fixedvq.audio.sounds import Random, Wave
from fixedvq.audio.warps import Warp, Word
from fixedvq.background_training.recipe import RECIPE
from fixedvq.background_training.simulation import NOBODY, Crowd, Group, Kind, Voice, log_uniform
from fixedvq.design import Design
from fixedvq.design.formats import CEPSTRUM, LOG_MEL
from fixedvq.frontend import Analysis, Transform, analyse

Shape = NDArray[np.float32]  # steps in time x (some cepstra, then the level): what words are compared by
Talker = Iterator[Wave]  # one person's takes of the group's phrase

PHRASES = RECIPE.phrases
LEAST_TAKES = 3  # of a person who enrols from recorded takes
SHAPE_SECONDS, SHAPE_CEPSTRA, TAKE_STEPS = 0.04, 10, 8


def crowd_of(design: Design, voices: Sequence[Voice], surroundings: Surroundings | None) -> Crowd:
    """For a pass-phrase, recordings are takes if most people have several, whose speech fits the decision's window."""
    if not design.takes:
        return Crowd(design, voices, surroundings)
    longest = design.frontend.frames_for(design.decision.window_s)
    repeated = [
        len(voice) >= LEAST_TAKES and all(analyse(design, [pcm]).speech.sum() <= longest for pcm in voice[:LEAST_TAKES])
        for voice in voices
    ]
    if 2 * sum(repeated) > len(voices):
        return RecordedTakes(design, voices, surroundings)
    return CutTakes(design, [voice if len(voice) == 1 else [np.concatenate(voice)] for voice in voices], surroundings)


class Takes(Crowd):
    """A crowd whose groups enrol from takes of one phrase."""

    most_groups = PHRASES.most_groups
    least_of_an_owner = "three takes or some seconds of free speech"

    def talkers(self, people: NDArray[np.intp], rng: Random) -> list[Talker]:
        """Some of the people, who all say one phrase."""
        raise NotImplementedError

    def channel(self, rng: Random) -> Channel | None:
        channel = super().channel(rng)
        if channel is None or self.surroundings is None or rng.random() > PHRASES.noisy_share:
            return channel
        if rng.random() < 0.6:
            noise = sounds.at_unit_power(ambience(self._samples(10), channel.rate, rng, self.surroundings))
        else:
            noise = sounds.coloured_noise(self._samples(10), rng.uniform(-0.5, 0.5), rng)
        return replace(channel, noise=noise * np.float32(10 ** (-rng.uniform(*PHRASES.noise_db) / 20)))

    def group(self, people: NDArray[np.intp], rng: Random) -> Group:
        channel, group = self.channel(rng), Group({}, [])

        def heard(wave: Wave) -> Pcm:
            return channel.apply(wave, rng) if channel else sounds.at_level(wave, 1000)

        for person, talker in enumerate(self.talkers(people[self.can_enrol[people]], rng)):
            wanted = self.design.takes * int(rng.choice(PHRASES.sessions))
            takes = [
                heard(each) for each in islice(talker, wanted + PHRASES.attempts if person < PHRASES.owners else 1)
            ]
            if enrolled := min(wanted, len(takes) - 1):
                group.owners[person] = takes[:enrolled]
                group.attempts.append((NOBODY, Kind.TAKES, np.concatenate(takes[: rng.integers(1, 4)])))
            group.attempts.extend((person, Kind.SPEECH, each) for each in takes[enrolled:])
        self._add_sounds(group, channel, rng)
        return group

    def _add_sounds(self, group: Group, channel: Channel | None, rng: Random) -> None:
        """Add sounds as long as a word, with quiet around them, and the channel's noise alone, and a synthetic word."""
        rate, quiet = self.design.frontend.sample_rate, self._quiet(rng)
        for source in sounds.SOUNDS:
            wave = source(self._samples(self._word_seconds(rng)), rate, rng)
            wave = quiet.around(sounds.in_bursts(wave, rate, rng) if rng.random() < 0.4 else wave, rng)
            pcm = (
                channel.apply(wave, rng)
                if channel and rng.random() < 0.7
                else sounds.at_level(wave, 10 ** rng.uniform(1, 4))
            )
            group.attempts.append((NOBODY, Kind.SOUND, pcm))
        if channel and channel.noise.any():
            silences = (np.zeros(self._samples(3 * self._word_seconds(rng))) for _ in range(2))
            group.attempts.extend((NOBODY, Kind.AMBIENCE, channel.apply(each, rng)) for each in silences)
        if self.surroundings:
            word = quiet.around(sounds.at_unit_power(self._synthetic_talk(self._word_seconds(rng), rng)), rng)
            group.attempts.append((NOBODY, Kind.SYNTHETIC, sounds.at_level(word, 10 ** rng.uniform(2, 4))))

    @cached_property
    def _word_range_s(self) -> tuple[float, float]:
        """Long enough to be judged, and well within the window."""
        design, decision = self.design, self.design.decision
        frames = 3 * design.states * design.scoring.frame_step
        shortest = max(2.5 * decision.least_speech_s, frames / design.frontend.frames_per_second)
        return shortest, max(shortest, decision.window_s / 2)

    def _word_seconds(self, rng: Random) -> float:
        return log_uniform(self._word_range_s, rng)

    def _quiet(self, rng: Random) -> Quiet:
        noise = sounds.coloured_noise(self._samples(2), 1, rng) * np.float32(
            10 ** (-rng.uniform(*PHRASES.quiet_db) / 20)
        )
        trimmed = self.design.silence.margin_db < 0
        return Quiet(self.design.frontend.sample_rate, noise, rng.uniform(*PHRASES.fade_s), trimmed)

    def _shape(self, recording: Analysis) -> Shape:
        """A row for each frame."""
        cepstra = CEPSTRUM.real(Transform.plain(self.design).cepstra(recording)[:, :SHAPE_CEPSTRA])
        return np.column_stack([cepstra, LOG_MEL.real(recording.logs[:, -1])]).astype(np.float32)


@dataclass(frozen=True, eq=False)
class Quiet:
    """What lies around a word that is said alone."""

    rate: int
    noise: Wave  # against a word of unit power
    fade_seconds: float
    trimmed: bool  # a design without silence removal expects no quiet

    def around(self, wave: Wave, rng: Random) -> Wave:
        seconds = np.arange(len(wave), dtype=np.float32) / self.rate
        wave = wave * np.minimum(seconds / PHRASES.rise_s, 1) * np.minimum(seconds[::-1] / self.fade_seconds, 1) ** 2
        before, after = (rng.uniform(*PHRASES.quiet_s, 2) * self.rate * (not self.trimmed)).astype(int)
        wave = np.pad(sounds.at_unit_power(wave), (before, after))
        return wave + np.resize(np.roll(self.noise, rng.integers(len(self.noise))), len(wave))


class RecordedTakes(Takes):
    """Each recording is one take. A corpus may hold several phrases, so a group says those most like one take."""

    @cached_property
    def can_enrol(self) -> NDArray[np.bool_]:
        return np.array([len(voice) >= LEAST_TAKES for voice in self.voices])

    @cached_property
    def shapes(self) -> list[NDArray[np.float32]]:
        """For each person, a row for each take: its speech at TAKE_STEPS even steps."""

        def of_take(pcm: Pcm) -> Shape:
            recording = analyse(self.design, [np.pad(pcm, (0, self.design.frontend.window))])
            shape = self._shape(recording)[recording.speech if recording.speech.any() else slice(None)]
            return np.array([each.mean(axis=0) for each in np.split(shape.repeat(TAKE_STEPS, axis=0), TAKE_STEPS)])

        return [_centred(np.array([*map(of_take, voice)])).reshape(len(voice), -1) for voice in self.voices]

    def talkers(self, people: NDArray[np.intp], rng: Random) -> list[Talker]:
        members = rng.permutation(people)[: PHRASES.talkers]
        phrase, talkers = rng.choice(self.shapes[members[0]]), []
        for person in members:
            shapes = self.shapes[person]
            nearest = shapes[np.linalg.norm(shapes - phrase, axis=1).argmin()]
            takes = np.linalg.norm(shapes - nearest, axis=1).argsort()[: self.design.takes + PHRASES.attempts]
            talkers.append(iter([self.voices[person][each].astype(np.float32) for each in rng.permutation(takes)]))
        return talkers


class CutTakes(Takes):
    """Each person has one recording of free speech."""

    hardness = PHRASES.hardness

    @cached_property
    def can_enrol(self) -> NDArray[np.bool_]:
        least = self._samples(2 * self._word_range_s[1]) + 4 * self._step_samples + self.design.frontend.window
        return np.array([len(pcm) >= least for [pcm] in self.voices])

    @cached_property
    def shapes(self) -> list[Shape]:
        step = self.design.frontend.frames_for(SHAPE_SECONDS)

        def of_speech(pcm: Pcm) -> Shape:
            shape = self._shape(analyse(self.design, [pcm]))
            return _centred(shape[: len(shape) // step * step].reshape(-1, step, shape.shape[1]).mean(axis=1))

        return [
            of_speech(pcm) if long else np.empty(0, "f")
            for [pcm], long in zip(self.voices, self.can_enrol, strict=True)
        ]

    def talkers(self, people: NDArray[np.intp], rng: Random) -> list[Talker]:
        searched, slowness = rng.permutation(people)[: PHRASES.searched], rng.uniform(*PHRASES.slowness)
        steps = max(1, round(self._samples(self._word_seconds(rng) / slowness) / self._step_samples))
        start = self._word_start(self.shapes[searched[0]][:, -1], steps, rng)
        if rng.random() < PHRASES.warped_share:
            words, voice_warp = [self._word(searched[0], start, steps)] * PHRASES.talkers, PHRASES.voice_warp
        else:
            gaps = {
                each: _gaps(self.shapes[each], self.shapes[searched[0]][start : start + steps]) for each in searched
            }
            best = sorted(gaps, key=lambda each: gaps[each].min())[: PHRASES.talkers]
            words, voice_warp = (
                [self._word(each, int(gaps[each].argmin()), steps) for each in best],
                PHRASES.matched_warp,
            )
        spread, usual, quiet = rng.uniform(*voice_warp), rng.uniform(*PHRASES.take_warp), self._quiet(rng)

        def talker(word: Word) -> Talker:
            voice, own = Warp.draw(PHRASES.voice_varying * spread, spread, rng), usual * rng.uniform(0.8, 1.2)
            while True:
                amount = own * rng.lognormal(0, PHRASES.odd_takes)
                yield quiet.around(
                    word.said(voice + Warp.draw(PHRASES.take_varying * amount, amount, rng), slowness), rng
                )

        return [talker(each) for each in words]

    @property
    def _step_samples(self) -> int:
        return self.design.frontend.frames_for(SHAPE_SECONDS) * self.design.frontend.hop

    def _word(self, person: int, start: int, steps: int) -> Word:
        pcm = self.voices[person][0][start * self._step_samples :][: steps * self._step_samples]
        return Word(pcm, self.design.frontend.sample_rate)

    @staticmethod
    def _word_start(levels: NDArray[np.float32], steps: int, rng: Random) -> int:
        """The best of a few random places: a word is loud within, and soft at its ends."""
        starts = rng.integers(len(levels) - steps, size=8)
        words = sliding_window_view(levels, steps)[starts]
        return int(starts[(words.mean(axis=1) - (words[:, 0] + words[:, -1]) / 4).argmax()])


def _centred(shapes: Shape) -> Shape:
    """Remove the mean, which is a person's voice and microphone, and make the level vary as much as c1."""
    rows = shapes.reshape(-1, shapes.shape[-1])
    centred = shapes - rows.mean(axis=0)
    centred[..., -1] *= rows[:, 0].std() / (rows[:, -1].std() or 1)
    return centred


def _gaps(speech: Shape, word: Shape) -> NDArray[np.float32]:
    """For each start in the speech, its squared distance from the word, less a constant."""
    pairs = (speech * speech).sum(axis=1, keepdims=True) - 2 * speech @ word.T
    return sliding_window_view(pairs, len(word), axis=0).trace(axis1=1, axis2=2)

"""Thresholds from people whom the background has not heard, with owner and impostors on one microphone."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fixedvq.audio.channels import Channel
from fixedvq.audio.framing import Pcm
from fixedvq.design import Design
from fixedvq.design.formats import RATIO
from fixedvq.errors import InputError
from fixedvq.kernels.decision import LENGTHS, DecisionPlan
from fixedvq.progress import SILENT, Progress, in_parallel
from fixedvq.verifier.frontend import Frames, analyse
from fixedvq.verifier.models import mixture_and_anchor
from fixedvq.verifier.pipeline import Verifier
from fixedvq.verifier.scoring import Probe
from fixedvq.verifier.thresholds import DEFAULT_RATE, Thresholds

Voice = Sequence[Pcm]  # one person's recordings
Floats = NDArray[np.float64]

RATES = (0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1)
FULL_LENGTH_SECONDS = 20.0  # of an enrolment
SCANT = 0.75  # a person with less than this share of the usual speech is no model of an owner
FEW_SPEAKERS = 6.0  # this, over the speakers squared, is a margin in standard deviations of impostors' scores


@dataclass(frozen=True, eq=False)
class Impostors:
    """For each length of test, the scores of impostors over their target's anchor, in nats."""

    scores: tuple[Floats, ...]
    speakers: int

    def thresholds(self) -> Floats:
        """Rates x lengths. A few people seldom include the closest pair of voices, so they get a margin."""
        margins = [FEW_SPEAKERS / self.speakers**2 * each.std() for each in self.scores]
        return np.transpose([np.quantile(each, 1 - np.array(RATES)) for each in self.scores]) + margins


def calibrate(
    verifier: Verifier, voices: Sequence[Voice], channels: Sequence[Channel], progress: Progress = SILENT
) -> Thresholds:
    """Give each rate and length the mean threshold of the worst third of the conditions, or that of the recordings.

    The single worst channel would make the result depend on the seed.
    """

    def trials(channel: Channel | None) -> Impostors:
        return _impostors(verifier, [[channel.apply(pcm) for pcm in each] if channel else each for each in voices])

    conditions = in_parallel(trials, [None, *channels], progress, "Thresholds")
    needed = [each.thresholds() for each in conditions]
    table = np.maximum(needed[0], np.sort(needed, axis=0)[-max(1, len(channels) // 3) :].mean(axis=0))
    table = np.maximum.accumulate(table[:, ::-1], axis=1)[:, ::-1]  # a shorter test is never the easier one
    seconds = np.median([sum(map(len, each)) for each in voices]) / verifier.design.frontend.sample_rate
    if not verifier.design.adapted and seconds < FULL_LENGTH_SECONDS:
        # Short enrolments misplace the body of a fitted model's scores, though not their tail.
        table = np.maximum(table, table[RATES.index(DEFAULT_RATE)])
    lowest_rate = min(DEFAULT_RATE, 2 / len(conditions[0].scores[0]))
    kept = np.array(RATES) >= lowest_rate
    return Thresholds(tuple(np.array(RATES)[kept].tolist()), RATIO.quantise(table[kept]).astype(np.int16))


def _impostors(verifier: Verifier, voices: Sequence[Voice]) -> Impostors:
    design = verifier.design
    tests = [(person, each) for person, voice in enumerate(voices) for each in pieces(design, voice)]
    frames = verifier.features.frames([analyse(design, [pcm]) for _, pcm in tests])
    talkers = np.array([person for person, _ in tests])
    probes = _probes(verifier, frames, talkers)
    scores: list[list[Floats]] = [[] for _ in probes]
    spoken = np.bincount(talkers, frames.lengths)
    least = max(
        design.states * design.speaker_components, min(SCANT * np.median(spoken), 8 * design.frontend.frames_per_second)
    )
    for person, voice in enumerate(voices):
        enrolment = [each for pcm in voice if (each := analyse(design, [pcm])).speech.sum() >= design.states]
        if sum(each.speech.sum() for each in enrolment) < least:
            continue
        speaker, anchor_q8 = mixture_and_anchor(verifier, enrolment)
        for found, (probe, heard) in zip(scores, probes, strict=True):
            over = probe.scores(speaker) - RATIO.real(anchor_q8)
            found.append(over[(heard != person) & np.isfinite(over)])
    if not probes or not sum(map(len, scores[-1])):
        raise InputError("the speakers who set the thresholds say too little; give 20 s or more of each person")
    padded = [*scores, *[scores[-1]] * (len(LENGTHS) - len(scores))]  # a length without tests takes the one before
    return Impostors(tuple(np.concatenate(each) for each in padded), len(scores[0]))


def pieces(design: Design, voice: Voice) -> Voice:
    """Cut a person's audio into pieces that can hold the longest test. A pass-phrase stays whole."""
    if design.states > 1:
        return voice
    whole = np.concatenate(voice)
    samples = round(2 * LENGTHS[-1] * max(design.decision.least_speech_s, 1) * design.frontend.sample_rate)
    return [whole[start : start + samples] for start in range(0, len(whole), samples)]


def _probes(verifier: Verifier, frames: Frames, talkers: NDArray[np.intp]) -> list[tuple[Probe, NDArray[np.intp]]]:
    """For each length that half of the people reach, the start of every test that long, and who speaks in it."""
    design = verifier.design
    if design.states > 1:
        return [(Probe(design, verifier.background, frames), talkers)]
    probes, starts = [], np.cumsum([0, *frames.lengths[:-1]])
    for multiple in LENGTHS:
        length = round(multiple * DecisionPlan.of(design).least_frames) * design.scoring.frame_step
        long_enough = np.array(frames.lengths) >= length
        if 2 * len(set(talkers[long_enough])) < len(set(talkers)):
            break
        rows = (starts[long_enough, None] + np.arange(length)).ravel()
        cut = Frames(frames.values[rows], frames.positions[rows], (length,) * int(long_enough.sum()))
        probes.append((Probe(design, verifier.background, cut), talkers[long_enough]))
    return probes

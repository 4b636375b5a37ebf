"""The two things that users keep: a background with its thresholds, and a speaker's model."""

from __future__ import annotations

import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from fixedvq.design import Design
from fixedvq.design.bounds import WORD
from fixedvq.errors import InputError, TooLittleSpeech
from fixedvq.kernels import stored
from fixedvq.kernels.cepstrum import CepstrumPlan, worst_sum
from fixedvq.kernels.decision import DecisionPlan
from fixedvq.kernels.features import GAIN_FRACTION, LEAST_DEVIATION
from fixedvq.kernels.scoring import ScoringPlan
from fixedvq.verifier.decision import joined, trusted_frames
from fixedvq.verifier.frontend import Analysis, FeatureMap, Frames, Transform
from fixedvq.verifier.mixture import Mixture
from fixedvq.verifier.pipeline import Verifier
from fixedvq.verifier.thresholds import Thresholds
from fixedvq.verifier.training import map as adaptation

LARGEST_GAIN = -(-(1 << 9 + GAIN_FRACTION) // LEAST_DEVIATION)  # the most that training gives
FAULTS = {
    stored.FOREIGN: "it is not a speaker's model of a layout that this release knows",
    stored.OTHER_BACKGROUND: "it was enrolled with another background or front end; use that one, or enrol again",
    stored.DAMAGED: "it is damaged; copy it again, or enrol again",
}


@dataclass(frozen=True)
class Origin:
    """What a background was trained on."""

    source: str = ""  # the corpus's name, or its credit
    speakers: int = 0  # in the mixture
    calibration_speakers: int = 0  # who set the thresholds, against a mixture that had not heard them
    seconds: float = 0.0  # of audio, over both
    synthetic: bool = False
    cautions: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Background:
    verifier: Verifier
    thresholds: Thresholds
    origin: Origin = Origin()

    @property
    def design(self) -> Design:
        return self.verifier.design

    @cached_property
    def fingerprint(self) -> int:
        """A signed word that changes with the front end, with what was learnt, and with a model's size or layout."""
        verifier, plan = self.verifier, stored.SpeakerPlan.of(self.design)
        sizes = np.array([plan.mixture.layout, plan.states, plan.scoring.speaker_components], np.int32)
        learnt = (verifier.features.transform.dct, verifier.features.scaling, verifier.background.words, sizes)
        crc = zlib.crc32(b"".join(part.astype("<i4").tobytes() for part in learnt))
        return int(np.uint32(zlib.crc32(self.design.fingerprint("frontend", "features").encode(), crc)).view(np.int32))

    def enroll(self, recordings: Sequence[Analysis], name: str = "") -> Speaker:
        heard, needed = trusted_frames(self.verifier, recordings), DecisionPlan.of(self.design).least_trusted
        if heard < needed:
            seconds = self.design.decision.least_enrolment_s
            raise TooLittleSpeech(
                f"too little speech to enrol: {seconds * heard / needed:.1f} s of the {seconds:g} s needed; "
                "record 20 s or more of one person talking"
            )
        return self.fit(recordings, name)

    def fit(self, recordings: Sequence[Analysis], name: str = "") -> Speaker:
        """Enrol without asking whether the recordings hold enough speech."""
        mixture, anchor = mixture_and_anchor(self.verifier, recordings)
        return Speaker.sealed(name, self, mixture.words, anchor)

    def under(self, design: Design) -> Background:
        """The same tables under a design that differs only in settings that they do not depend on."""
        features, mixture = self.verifier.features, self.verifier.background
        verifier = assemble(design, features.transform.dct, features.scaling, mixture.words)
        return replace(self, verifier=verifier)


@dataclass(frozen=True, eq=False)
class Speaker:
    """`words` are what the device stores. An instance is sound, and belongs to its background."""

    name: str
    background: Background
    words: NDArray[np.int32]

    def __post_init__(self) -> None:
        if not isinstance(self.name, str) or not isinstance(self.background, Background):
            raise InputError("a speaker needs a name that is a str, and a Background; check the arguments")
        if not isinstance(self.words, np.ndarray) or self.words.dtype != np.int32:
            raise InputError("a speaker's words are an int32 array; for a device's bytes, use Speaker.from_bytes")
        object.__setattr__(self, "words", self.words.copy())
        self.words.flags.writeable = False  # kernels rely on the checks below
        plan = stored.SpeakerPlan.of(self.background.design)
        if self.words.shape != (plan.model_words,):
            raise InputError(f"a speaker's model of this design has {4 * plan.model_words} bytes; this is not one")
        if fault := stored.examine(plan, self.words, self.background.fingerprint):
            raise InputError(FAULTS[fault])

    @staticmethod
    def sealed(name: str, background: Background, mixture_words: NDArray[np.int32], anchor_q8: int) -> Speaker:
        plan = stored.SpeakerPlan.of(background.design)
        words = np.concatenate([np.zeros(stored.HEADER_WORDS, np.int32), mixture_words.ravel()])
        if len(words) == plan.model_words:  # any other length is refused below, and must not reach the kernel
            stored.seal(plan, words, background.fingerprint, anchor_q8)
        return Speaker(name, background, words)

    @staticmethod
    def from_bytes(data: bytes, background: Background, name: str = "") -> Speaker:
        """Read a model that a device enrolled."""
        return Speaker(name, background, np.frombuffer(data + bytes(-len(data) % 4), "<i4").astype(np.int32))

    def to_bytes(self) -> bytes:
        return self.words.astype("<i4").tobytes()

    @property
    def anchor_q8(self) -> int:
        return int(self.words[stored.ANCHOR])

    @property
    def strangeness(self) -> float:
        """How far the model's centre lies from the background's, as a multiple of an ordinary voice's distance."""
        plan = stored.SpeakerPlan.of(self.background.design)
        return (stored.squared_centre_q8(plan, self.mixture.words) / max(plan.usual_offset_q8, 1)) ** 0.5

    @property
    def mixture(self) -> Mixture:
        design = self.background.design
        words = self.words[stored.HEADER_WORDS :].reshape(design.states, -1)
        return Mixture(self.background.verifier.background.plan, design.speaker_components, words)


def assemble(design: Design, dct: NDArray[np.int16], scaling: NDArray[np.int16], words: NDArray[np.int32]) -> Verifier:
    """Make a verifier of tables from outside, which must have the shapes and ranges that the kernels rely on."""
    features, half = design.features, design.frontend.filters // 2
    mixture = Mixture(ScoringPlan.of(design), design.background.components, words)
    if dct.shape != (features.statics, 2 * half if features.pca else half) or scaling.shape != (features.dimensions, 2):
        raise InputError("its tables do not have the shapes that its design gives")
    if worst_sum(dct, 2 * half) + (1 << CepstrumPlan.of(design, dct).dct_shift - 1) >= WORD:
        raise InputError("its DCT table could overflow 32 bits")
    if not ((scaling[:, 1] >= 1) & (scaling[:, 1] <= LARGEST_GAIN)).all():
        raise InputError("its features' gains are out of range")
    if len(words) != 1 or not mixture.is_safe_to_score():
        raise InputError("its background mixture is out of range")
    return Verifier(design, FeatureMap(Transform(design, dct), scaling), mixture)


def mixture_and_anchor(verifier: Verifier, recordings: Sequence[Analysis]) -> tuple[Mixture, int]:
    """Recordings count as one, unless they are takes of a pass-phrase.

    In short ones apart, the running mean would never settle, and the anchor would take that for a strange microphone.
    """
    takes = recordings if verifier.design.states > 1 else [joined(recordings)]
    mixture = verifier.enroll(takes)
    return mixture, anchor_q8(verifier, mixture, verifier.features.frames(takes))


def anchor_q8(verifier: Verifier, speaker: Mixture, enrolment: Frames) -> int:
    """The speaker's own part of the threshold."""
    plan = stored.SpeakerPlan.of(verifier.design)
    if not verifier.design.adapted:
        return stored.fitted_anchor_q8(plan, speaker.words, len(enrolment))
    offset = np.empty(plan.mixture.dimensions, np.int32)
    stored.mean_feature_q9(
        plan, adaptation.tally(plan.adaptation, verifier.background, enrolment), len(enrolment), offset
    )
    return stored.adapted_anchor_q8(plan, verifier.background.words, speaker.words, offset, len(enrolment))

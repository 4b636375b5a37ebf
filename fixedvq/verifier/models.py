"""The two things that users keep: a background with its decision, and a speaker's model."""

from __future__ import annotations

import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fixedvq.api import brief_repr
from fixedvq.compiler.language import as_record
from fixedvq.design import Design
from fixedvq.design.bounds import WORD
from fixedvq.design.network import Weights
from fixedvq.errors import InputError, TooLittleSpeech
from fixedvq.frontend import Analysis, FeatureMap, Transform
from fixedvq.kernels.frontend.cepstrum import CepstrumPlan, worst_sum
from fixedvq.kernels.frontend.features import GAIN_FRACTION, LEAST_DEVIATION
from fixedvq.kernels.model.scoring import ScoringPlan
from fixedvq.kernels.verifier import decision, stored
from fixedvq.kernels.verifier.enrolment import EnrolmentPlan, Profile
from fixedvq.kernels.verifier.frames import BackgroundPlan, StreamPlan
from fixedvq.model.mixture import Mixture
from fixedvq.model.scorer import Scorer
from fixedvq.verifier import migration
from fixedvq.verifier.attempts import Attempt, spoken_attempts, without_faint
from fixedvq.verifier.decision import DEFAULT_RATE, MILLION, Decider
from fixedvq.verifier.enrolment import Sitting

LARGEST_GAIN = -(-(1 << 9 + GAIN_FRACTION) // LEAST_DEVIATION)  # the most that training gives
FAULTS = {
    stored.FOREIGN: "it is not a speaker's model of a layout that this release knows",
    stored.OTHER_BACKGROUND: "it was enrolled with another background or other settings; use those, or enrol again",
    stored.DAMAGED: "it is damaged; copy it again, or enrol again",
}

# These choose a random start, the form of the C, or when an enrolment is refused. Models hold for any values.
FREE_SETTINGS = {"training.seed": 0, "firmware.unroll": True, "decision.least_enrolment_s": 4.0}


@dataclass(frozen=True)
class Origin:
    """What a background was trained on."""

    source: str = ""  # the corpus's name, or its credit
    speakers: int = 0  # in the mixture
    seconds: float = 0.0  # of audio
    synthetic: bool = False
    cautions: tuple[str, ...] = ()
    migrated: bool = False  # from 0.1.0, so its models never accept and it enrols no one


@dataclass(frozen=True, eq=False)
class Background:
    scorer: Scorer
    decider: Decider
    origin: Origin = Origin()

    def __repr__(self) -> str:
        return f"Background(fingerprint={self.fingerprint & 0xFFFFFFFF:08x}, speakers={self.origin.speakers})"

    @property
    def design(self) -> Design:
        return self.scorer.design

    @cached_property
    def plan(self) -> decision.DecisionPlan:
        return self.decider.plan(self.design, retired=self.origin.migrated)

    @cached_property
    def stream_plan(self) -> StreamPlan:
        return stream_plan(self.scorer, self.plan)

    @cached_property
    def fingerprint(self) -> int:
        """A signed word that changes with anything that was learnt, and with any setting that a verdict depends on."""
        decider, settings = self.decider, self.design.with_settings(FREE_SETTINGS).fingerprint()
        tables = (decider.speech.words, decider.owner.words, decider.table())
        return fingerprint_of(self.scorer, tables, settings + self.network_digest)

    @property
    def network_digest(self) -> str:
        """Of the speaker network's weights, which the package holds. It is empty without a network."""
        return Weights.shipped().digest if self.design.has_network else ""

    @property
    def fingerprint_1(self) -> int | None:
        """What device bytes of layout 1 hold. Only a background from 0.1.0 has one."""
        design, layout = self.design, self.scorer.background.plan.mixture.layout
        sizes, settings = [layout, design.states, design.speaker_components], design.fingerprint("frontend", "features")
        return fingerprint_of(self.scorer, [sizes], settings) if self.origin.migrated else None

    def threshold_q8(self, rate: float = DEFAULT_RATE, models: int = 1) -> int:
        """The odds that an accept must pass, for a stranger to have this chance in all against some models."""
        self.decider.check_rate(rate)
        if rate / models < self.decider.rates[0]:
            return self.decider.extrapolated_q8(rate / models) + self.decider.margin_q8(self.design)
        return decision.threshold_q8(self.plan, round(rate / models * MILLION))

    def heard(self, recording: Analysis) -> Analysis:
        """As a verifier hears it, without any faint talker."""
        return without_faint(self.design, recording, self.plan.faint_margin)

    def attempts(self, recording: Analysis) -> list[Attempt]:
        return spoken_attempts(self.design, self.heard(recording))

    def check_enrols(self) -> None:
        if self.origin.migrated:
            raise InputError(
                "this background is from fixedvq 0.1.0, and its models never accept; "
                "enrol again with a shipped background, or `train` a new one"
            )

    def sitting(self, recordings: Sequence[Analysis]) -> Sitting:
        self.check_enrols()
        if not recordings:
            raise TooLittleSpeech(f"there is no recording to enrol from; give {self._ample_enrolment}")
        return Sitting.of(self.scorer, self.plan, recordings)

    def enroll(
        self, recordings: Sequence[Analysis] | Sitting, name: str = "", update: Speaker | None = None
    ) -> Speaker:
        """Make a model, or add a sitting to the one to `update`. Raises TooLittleSpeech."""
        sitting = recordings if isinstance(recordings, Sitting) else self.sitting(recordings)
        if len(sitting.frames) < (least := EnrolmentPlan.of(self.design).least_enrolled):
            heard, needed = np.array([len(sitting.frames), least]) / self.design.frontend.frames_per_second
            raise TooLittleSpeech(
                f"too little speech to enrol: {heard:.1f} s of the {needed:.2g} s needed; "
                f"record {self._ample_enrolment}"
            )
        return self._speaker(sitting, name, update)

    def fit(self, recordings: Sequence[Analysis], name: str = "", update: Speaker | None = None) -> Speaker:
        """Enrol on every sound, without asking whether it is speech or whether there is enough."""
        plan = replace(self.decider, speech=Decider.blank().speech).plan(self.design)
        return self._speaker(Sitting.of(self.scorer, plan, recordings), name, update)

    @property
    def _ample_enrolment(self) -> str:
        if self.design.takes:
            return f"{self.design.takes} or more takes of the phrase, well above any noise and with quiet before each"
        least = EnrolmentPlan.of(self.design).least_enrolled / self.design.frontend.frames_per_second
        return f"{5 * least:.0f} s or more of one person talking"

    def _speaker(self, sitting: Sitting, name: str, update: Speaker | None) -> Speaker:
        if update is not None:
            update.check_updatable(self)
        profile, mixture = sitting.added_to(update.profile, update.mixture) if update else sitting.first_model()
        return Speaker.sealed(name, self, profile, mixture.words)

    def under(self, design: Design) -> Background:
        """The same tables under a design that differs only in settings that they do not depend on."""
        features, mixture = self.scorer.features, self.scorer.background
        scorer = assemble(design, features.transform.dct, features.scaling, mixture.words)
        return replace(self, scorer=scorer)


@dataclass(frozen=True, eq=False)
class Speaker:
    """`words` are what the device stores. An instance is valid, and belongs to its background."""

    name: str
    background: Background
    words: NDArray[np.int32]

    __repr__ = brief_repr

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
        if fault := stored.examine(
            plan, self.words, self.background.plan.layout_signature, self.background.fingerprint
        ):
            raise InputError(FAULTS[fault])

    @staticmethod
    def sealed(name: str, background: Background, profile: NDArray[Any], mixture: NDArray[np.int32]) -> Speaker:
        plan = stored.SpeakerPlan.of(background.design)
        words = np.concatenate(
            [np.zeros(stored.HEADER_WORDS, np.int32), np.frombuffer(profile, np.int32), mixture.ravel()]
        )
        if len(words) == plan.model_words:  # any other length is refused below, and must not reach the kernel
            stored.seal(plan, words, background.plan.layout_signature, background.fingerprint)
        return Speaker(name, background, words)

    @staticmethod
    def from_bytes(data: bytes, background: Background, name: str = "") -> Speaker:
        """Read a model that a device enrolled, in this release's layout or an earlier one."""
        if not isinstance(data, bytes | bytearray | memoryview) or not isinstance(background, Background):
            raise InputError("give a device's bytes, then their Background; `load` the background first")
        words = words_of(bytes(data))
        if len(words) and words[stored.SIGNATURE] == migration.SIGNATURE_1:
            if fault := migration.fault_of_layout_1(words, background.fingerprint_1):
                raise InputError(FAULTS[fault])
            profile = migration.empty_profile(background.design)
            return Speaker.sealed(name, background, profile, words[migration.FIRST_MIXTURE_WORD_1 :])
        if background.origin.migrated and migration.holds_old_threshold(words):
            words[stored.FINGERPRINT] = background.fingerprint
        return Speaker(name, background, words)

    def to_bytes(self) -> bytes:
        return self.words.astype("<i4").tobytes()

    @cached_property
    def profile(self) -> Profile:
        """What the decision knows of the enrolment."""
        return as_record(stored.StoredModel, stored.SpeakerPlan.of(self.background.design), self.words).profile

    @cached_property
    def mixture(self) -> Mixture:
        design = self.background.design
        words = self.words[stored.SpeakerPlan.of(design).first_mixture_word :].reshape(design.states, -1)
        return Mixture(self.background.scorer.background.plan, design.speaker_components, words)

    @property
    def speech_seconds(self) -> float | None:
        """The speech that it has learnt from, in all sittings. A model from 0.1.0 does not know."""
        design, frames = self.background.design, self.profile.summary.measures.frames
        return frames * design.scoring.frame_step / design.frontend.frames_per_second or None

    def check_updatable(self, background: Background) -> None:
        if self.background.origin.migrated or self.speech_seconds is None:
            raise InputError("a model on a background from fixedvq 0.1.0 cannot be updated; enrol again")
        if background.fingerprint != self.background.fingerprint:
            raise InputError("the model to update has another background; leave out --background and --design")


def words_of(data: bytes) -> NDArray[np.int32]:
    return np.frombuffer(data + bytes(-len(data) % 4), "<i4").astype(np.int32)


def stream_plan(scorer: Scorer, plan: decision.DecisionPlan) -> StreamPlan:
    """All the constants and tables of a device."""
    learnt = BackgroundPlan(scorer.features.scaling, scorer.background.words)
    return StreamPlan.of(scorer.design, scorer.features.transform.plan, learnt, plan)


def fingerprint_of(scorer: Scorer, more_tables: Iterable[object], settings: str) -> int:
    tables = (scorer.features.transform.dct, scorer.features.scaling, scorer.background.words, *more_tables)
    crc = zlib.crc32(b"".join(np.asarray(each).astype("<i4").tobytes() for each in tables))
    return int(np.uint32(zlib.crc32(settings.encode(), crc)).view(np.int32))


def assemble(design: Design, dct: NDArray[np.int16], scaling: NDArray[np.int16], words: NDArray[np.int32]) -> Scorer:
    """Make a scorer of tables from outside, which must have the shapes and ranges that the kernels rely on."""
    features, half = design.features, (design.frontend.filters + 1) // 2
    mixture = Mixture(ScoringPlan.of(design), design.background.components, words)
    if dct.shape != (features.statics, 2 * half if features.pca else half) or scaling.shape != (features.dimensions, 2):
        raise InputError("its tables do not have the shapes that its design gives")
    if worst_sum(dct, 2 * half) + (1 << CepstrumPlan.of(design, dct).dct_shift - 1) >= WORD:
        raise InputError("its DCT table could overflow 32 bits")
    if not ((scaling[:, 1] >= 1) & (scaling[:, 1] <= LARGEST_GAIN)).all():
        raise InputError("its features' gains are out of range")
    if len(words) != 1 or not mixture.is_safe_to_score():
        raise InputError("its background mixture is out of range")
    return Scorer(design, FeatureMap(Transform(design, dct), scaling), mixture)

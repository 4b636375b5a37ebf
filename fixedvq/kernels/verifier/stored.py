"""A speaker's model as the device keeps it in flash: little-endian words of a header, the profile and the mixtures."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache

from fixedvq.compiler.kinds import layout
from fixedvq.compiler.language import In, Index, Out, Plan, Record, as_record, as_words, i32, kernel, place_of, sized
from fixedvq.design import Design
from fixedvq.kernels.model.adaptation import MOST_ADAPTED_FRAMES
from fixedvq.kernels.model.gaussians import is_safe_to_score
from fixedvq.kernels.primitives import magnitude, wrapping_mac
from fixedvq.kernels.verifier.enrolment import EnrolmentPlan, Profile
from fixedvq.kernels.verifier.summary import Summary

SIGNATURE_2, SIGNATURE_3 = 0x02515646, 0x03515646  # "FVQ", then the layout's version
CRC_POLYNOMIAL = -0x12477CE0  # 0xEDB88320, as in zlib
HASH_PRIME = 16777619  # as in FNV-1a
VALID, FOREIGN, OTHER_BACKGROUND, DAMAGED = 0, 1, 2, 3


class StoredModel(Record):
    signature: i32
    fingerprint: i32  # of its background
    checksum: i32  # of all that follows
    profile: Profile
    mixtures: Out[i32] = sized("states * state_words")


SIGNATURE, FINGERPRINT, CHECKSUM, HEADER_WORDS = (
    place_of(StoredModel, name) for name in ("signature", "fingerprint", "checksum", "profile")
)
MEASURES = place_of(Summary, "gaussian")


@dataclass(frozen=True, eq=False)
class SpeakerPlan(Plan):
    enrolment: EnrolmentPlan
    first_mixture_word: Index
    model_words: Index

    @staticmethod
    @lru_cache
    def of(design: Design) -> SpeakerPlan:
        enrolment = EnrolmentPlan.of(design)
        first = HEADER_WORDS + layout(Profile, enrolment).itemsize // 4
        return SpeakerPlan(enrolment, first, first + design.states * enrolment.state_words)


@kernel("checksum")
def checksum(words: In[i32], count: Index) -> i32:
    """Return the CRC-32 of the words' little-endian bytes."""
    crc: i32 = -1
    for word in range(count):
        crc ^= words[word]
        for _ in range(32):
            crc = ((crc >> 1) & 0x7FFFFFFF) ^ (CRC_POLYNOMIAL if (crc & 1) != 0 else 0)
    return crc ^ -1


@kernel("checksum")
def quick_hash(d: SpeakerPlan, model: In[i32]) -> i32:
    """Return a hash that any change of one word alters. It is cheap enough to check a model at every decision."""
    value: i32 = 0
    for word in range(d.model_words):
        value = wrapping_mac(model[word], value ^ ((value >> 16) & 65535), HASH_PRIME)
    return value


@kernel("checksum")
def seal(d: SpeakerPlan, words: Out[i32], signature: i32, fingerprint: i32) -> None:
    model = as_record(StoredModel, d, words)
    model.signature, model.fingerprint = signature, fingerprint
    model.checksum = checksum(words[HEADER_WORDS:], d.model_words - HEADER_WORDS)


@kernel("checksum")
def examine(d: SpeakerPlan, words: In[i32], signature: i32, fingerprint: i32) -> i32:
    """Return VALID, or what is wrong with a stored model. A valid one cannot make a kernel overflow."""
    enrolment, model = d.enrolment, as_record(StoredModel, d, words)
    measures = model.profile.summary.measures
    if model.signature != SIGNATURE_2 and model.signature != SIGNATURE_3:
        return FOREIGN
    if model.fingerprint != fingerprint or model.signature != signature:
        return OTHER_BACKGROUND
    if model.checksum != checksum(words[HEADER_WORDS:], d.model_words - HEADER_WORDS):
        return DAMAGED
    for i in range(MEASURES):
        if magnitude(as_words(measures)[i]) >> 25 != 0:
            return DAMAGED
    if measures.frames < 0 or measures.frames > MOST_ADAPTED_FRAMES:
        return DAMAGED
    for state in range(enrolment.states):
        mixture = model.mixtures[state * enrolment.state_words :]
        if not is_safe_to_score(enrolment.mixture, mixture, enrolment.scoring.speaker_components):
            return DAMAGED
    return VALID

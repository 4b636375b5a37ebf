"""The words of a speaker's model from release 0.1.0, in today's layout.

That release's fixed rules let in most impostors on some microphones. So its models score, and never accept.
"""

from __future__ import annotations

import zlib

import numpy as np
from numpy.typing import NDArray

from fixedvq.compiler.language import place_of
from fixedvq.design import Design
from fixedvq.kernels.verifier import stored
from fixedvq.kernels.verifier.decision import MOST_VALUE
from fixedvq.kernels.verifier.enrolment import EnrolmentPlan, Profile

SIGNATURE_1 = 0x01515646
FIRST_MIXTURE_WORD_1 = 4  # after the signature, the fingerprint, a CRC-32 of the rest, and the speaker's threshold
CAUTION = (
    "this model's background is from fixedvq 0.1.0, whose decision let in too many impostors, so it never accepts; "
    "enrol again, with a shipped or newly trained background"
)
# 0.2.0 marked a converted profile with a length that no enrolment has, and kept the threshold as its dispersion.
MARK, THRESHOLD = place_of(Profile, "summary.measures.voice.length"), place_of(Profile, "traits.dispersion")
CONVERTED_Q8 = -8 << 8


def empty_profile(design: Design) -> NDArray[np.int32]:
    """0.1.0 kept nothing of an enrolment. The threshold is the highest, in case the words reach firmware of 0.2.0."""
    profile = np.frombuffer(Profile.zeroed(EnrolmentPlan.of(design)), np.int32)
    profile[MARK], profile[THRESHOLD] = CONVERTED_Q8, MOST_VALUE
    return profile


def fault_of_layout_1(words: NDArray[np.int32], fingerprint: int | None) -> int:
    """As `stored.examine`, for the header alone."""
    if len(words) < FIRST_MIXTURE_WORD_1:
        return stored.DAMAGED
    if words[stored.FINGERPRINT] != fingerprint:
        return stored.OTHER_BACKGROUND
    crc = zlib.crc32(words[stored.HEADER_WORDS :].astype("<i4").tobytes())
    return stored.VALID if crc == int(words[stored.CHECKSUM]) % 2**32 else stored.DAMAGED


def holds_old_threshold(words: NDArray[np.int32]) -> bool:
    """Whether 0.2.0 converted these words. Their fingerprint then covers its form of the rules, which is gone."""
    profile = words[stored.HEADER_WORDS :]
    return len(profile) > MARK and profile[MARK] == CONVERTED_Q8 and profile[THRESHOLD] != MOST_VALUE

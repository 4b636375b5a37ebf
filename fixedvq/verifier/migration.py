"""Models of format 1 and layout 1, in today's form.

Their decision was a set of rules: accept if the score passes a threshold for the attempt's length plus the speaker's
anchor, unless a guard fails. Here those rules become the weights of the two networks, so that one path decides for all.
"""

from __future__ import annotations

import math
import zlib
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fixedvq.design import Design
from fixedvq.design.formats import RATIO
from fixedvq.errors import InputError
from fixedvq.kernels import decision, enrolment, stored, summary
from fixedvq.kernels.decision import ENROLLED_LENGTH
from fixedvq.kernels.elementary import LogPlan
from fixedvq.kernels.gaussians import CODEBOOK
from fixedvq.kernels.moments import log2_q8
from fixedvq.verifier.decision import DEFAULT_RATE, WEIGHT, Decider, Network
from fixedvq.verifier.models import FAULTS, Background, Origin, Speaker, fingerprint_of
from fixedvq.verifier.scorer import Scorer

SIGNATURE_1 = 0x01515646
CAUTION = (
    "this model's background is from fixedvq 0.1.0, whose decision lets in far more impostors than it promises on some "
    "microphones; enrol again, with a shipped or newly trained background"
)
LENGTHS = (1, 1.5, 2, 3)  # the multiples of the least speech that each had a threshold
OVERFIT = 240 / 256  # a fitted model's anchor fell by this for each parameter, over its frames
OVERFIT_KNOTS = (7, 8.5, 9.25, 10, 10.75, 11.75, 14)  # log2 of the frames at which that curve is matched
# An adapted model's anchor squared its mean frame, which the profile lacks. That is about this many times its centre.
ADAPTED_OFFSET = 1.25

# A stored speaker's profile holds the anchor in place of the dispersion, and a length that no enrolment has.
ANCHOR = decision.OF_PROFILE + enrolment.DISPERSION
STORED_LENGTH = -8

Terms = dict[int | None, float]  # weights by input; None is the bias


def background_of(
    scorer: Scorer,
    settings: Mapping[str, Any],
    rates: tuple[float, ...],
    table_q8: NDArray[np.int16],
    origin: Origin,
) -> Background:
    """`table_q8` has a threshold for each rate and length."""
    design = scorer.design
    if table_q8.shape[1] != len(LENGTHS):
        raise InputError(f"thresholds need {len(LENGTHS)} values for each of one or more rates")
    usual = table_q8[np.abs(np.subtract(rates, DEFAULT_RATE)).argmin()].astype(int)
    by_length = usual - usual[0]
    decider = replace(
        Decider.blank(),
        speech=_guards(design, settings),
        owner=_score_less_anchor(design, settings, RATIO.real(by_length)),
        rates=rates,
        thresholds_q8=tuple(np.minimum((table_q8 - by_length).max(axis=1), RATIO.highest).tolist()),
    )
    return Background(scorer, decider, replace(origin, cautions=(*origin.cautions, CAUTION), migrated=True))


def speaker_of(name: str, background: Background, anchor_q8: int, mixture: NDArray[np.int32]) -> Speaker:
    inputs = np.zeros(decision.OWNER_INPUTS, np.int32)
    inputs[ENROLLED_LENGTH] = STORED_LENGTH << 8
    unanchored_q8 = decision.network_q8(
        background.plan.owner_network, inputs, decision.OWNER_INPUTS, decision.OWNER_UNITS
    )
    profile = np.zeros(enrolment.EnrolmentPlan.of(background.design).profile_words, np.int32)
    profile[ENROLLED_LENGTH - decision.OF_PROFILE] = STORED_LENGTH << 8
    profile[ANCHOR - decision.OF_PROFILE] = anchor_q8 + unanchored_q8
    return Speaker.sealed(name, background, profile, mixture)


def speaker_of_layout_1(name: str, background: Background, words: NDArray[np.int32]) -> Speaker:
    """The words are the signature, the fingerprint, a CRC-32 of the rest, the anchor, and then the mixtures."""
    if len(words) < 4 or words[1] != fingerprint_1(background):
        raise InputError(FAULTS[stored.OTHER_BACKGROUND if len(words) >= 4 else stored.DAMAGED])
    if zlib.crc32(words[3:].astype("<i4").tobytes()) != int(words[2]) % 2**32 or abs(int(words[3])) > RATIO.highest:
        raise InputError(FAULTS[stored.DAMAGED])
    return speaker_of(name, background, int(words[3]), words[4:])


def fingerprint_1(background: Background) -> int | None:
    """What layout 1 holds for a background of format 1. No other background has one."""
    design, layout = background.design, background.scorer.background.plan.mixture.layout
    sizes, settings = [layout, design.states, design.speaker_components], design.fingerprint("frontend", "features")
    return fingerprint_of(background.scorer, [sizes], settings) if background.origin.migrated else None


def _guards(design: Design, settings: Mapping[str, Any]) -> Network:
    """Each guard is a rectifier that is zero while it passes, and any that is not makes the output negative."""
    components = design.background.components
    visits = round(_setting(settings, "variety") * components)
    limits = (
        (summary.LENGTH, -1, _length(design, 1)),
        (summary.VISITED, -1, (visits << 8) // components / 256),
        (summary.SPREAD, -1, _setting(settings, "least_spread") / math.log(2)),
        (summary.SPREAD, 1, _setting(settings, "most_spread") / math.log(2)),
        (summary.REPETITION, -1, round(32 * _setting(settings, "repetition")) / 32),
    )
    units = [({place: sign, None: -sign * math.floor(256 * limit) / 256}, -8.0) for place, sign, limit in limits]
    return _network({}, units, decision.SPEECH_INPUTS, decision.SPEECH_UNITS)


def _score_less_anchor(design: Design, settings: Mapping[str, Any], by_length: NDArray[np.float64]) -> Network:
    """The anchor is a stored speaker's own, or else follows from the profile by the formula that 0.1.0 had."""
    linear: Terms = {decision.SCORE: 1}
    units: list[tuple[Terms, float]] = []
    for sign in (1, -1):
        units.append(({ANCHOR: sign, ENROLLED_LENGTH: -6, None: 6 * STORED_LENGTH}, -sign))
    for multiple, step in zip(LENGTHS[1:], np.diff(by_length), strict=True):
        for lag, sign in ((4 / 256, -1), (0, 1)):  # the gap between two ramps is a step
            units.append(({decision.OF_ATTEMPT: 4, None: -4 * (_length(design, multiple) - lag)}, sign * 16 * step))
    usual = design.features.statics * (_setting(settings, "usual_offset") * (1 - design.features.mean_share)) ** 2
    units.append(
        (
            {decision.OF_PROFILE + enrolment.CENTRE: ADAPTED_OFFSET if design.adapted else 1, None: -usual},
            -_setting(settings, "mismatch_gain"),
        )
    )
    if design.adapted:
        linear |= {decision.OF_PROFILE + enrolment.STRANGER_RATIO: -1 / 4}
        linear |= {ENROLLED_LENGTH: -_setting(settings, "length_gain")}
    else:
        codebook = enrolment.EnrolmentPlan.of(design).mixture.layout == CODEBOOK
        parameters = design.training.components * design.features.dimensions * (1 if codebook else 2)
        overfit = OVERFIT * parameters / 2 ** np.array(OVERFIT_KNOTS) / design.scoring.frame_step
        slopes = np.diff([0, *np.diff(overfit) / np.diff(OVERFIT_KNOTS), 0])
        linear |= {ENROLLED_LENGTH: -0.5, None: overfit[0]}
        units += [({ENROLLED_LENGTH: 1, None: -knot}, slope) for knot, slope in zip(OVERFIT_KNOTS, slopes, strict=True)]
    linear[None] = linear.get(None, 0) + linear[ENROLLED_LENGTH] * math.log2(design.scoring.frame_step)
    return _network(linear, units, decision.OWNER_INPUTS, decision.OWNER_UNITS)


def _network(linear: Terms, units: list[tuple[Terms, float]], inputs: int, most_units: int) -> Network:
    """Each unit is the terms of its rectifier, and its weight in the output."""

    def row(terms: Terms) -> list[float]:
        return [terms.get(place, 0) for place in (None, *range(inputs))]

    units = units + [({}, 0.0)] * (most_units - len(units))
    hidden, output = [row(terms) for terms, _ in units], row(linear) + [weight for _, weight in units]
    return Network(WEIGHT.quantise(hidden).astype(np.int16), WEIGHT.quantise(output).astype(np.int16))


def _length(design: Design, multiple: float) -> float:
    """The input that an attempt has with this multiple of the least speech."""
    least = max(design.states, design.frontend.frames_for(design.decision.least_speech_s / design.scoring.frame_step))
    return log2_q8(LogPlan.of(design), math.ceil(multiple * least)) / 256


def _setting(settings: Mapping[str, Any], name: str) -> float:
    value = settings.get(f"decision.{name}")
    if not isinstance(value, int | float) or not 0 <= value <= 5:
        raise InputError(f"decision.{name} is missing or out of range")
    return value

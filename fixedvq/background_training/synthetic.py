"""Models of synthetic voices, for work that needs tables of the right shape. They know nothing of real speech."""

from __future__ import annotations

from dataclasses import replace
from functools import lru_cache

import numpy as np

from fixedvq.audio.framing import Pcm
from fixedvq.audio.synthetic import voice
from fixedvq.design import Design
from fixedvq.frontend import analyse
from fixedvq.verifier.models import Background, Speaker

PEOPLE, GROUPS = 16, 4
MARGIN_Q8 = 256  # so few voices, with one take each, let in several times the rate; their owners have odds to spare
FIRST_VOICE = 1000  # clear of the voices that the demo and the tests enrol
CAUTION = "this background was trained on synthetic voices, so its thresholds say nothing of people; use `train`"


@lru_cache(8)
def synthetic_background(design: Design) -> Background:
    """A background for any design."""
    from fixedvq.background_training.simulation import (
        Crowd,  # SciPy is slow to import, and most exports need none of this
    )
    from fixedvq.background_training.takes import RecordedTakes
    from fixedvq.background_training.training import background_of

    lenient = _lenient(design)
    voices = [_takes(lenient, FIRST_VOICE + n, 20) for n in range(PEOPLE)]
    crowd = (RecordedTakes if design.takes else Crowd)(lenient, voices, None)
    seconds = max(48, 8 * design.background.components / design.frontend.frames_per_second)
    background = background_of(crowd, GROUPS, seconds).under(design)
    origin = replace(background.origin, source="synthetic voices", synthetic=True, cautions=(CAUTION,))
    thresholds = tuple(each + MARGIN_Q8 for each in background.decider.thresholds_q8)
    return replace(background, decider=replace(background.decider, thresholds_q8=thresholds), origin=origin)


def synthetic_speaker(background: Background, speaker: int = 0) -> Speaker:
    """A model of `synthetic.voice(speaker, ...)`, from takes that do not include the first hundred."""
    lenient = _lenient(background.design)
    takes = _takes(lenient, speaker, 16)
    return background.fit([analyse(lenient, [pcm]) for pcm in takes], f"synthetic{speaker:02}")


def _lenient(design: Design) -> Design:
    """A design's own rules may keep none of a synthetic voice, or need more of it than is quick to make."""
    fps, frames = design.frontend.frames_per_second, design.states * design.speaker_components
    return design.with_settings(
        {
            "silence.margin_db": min(design.silence.margin_db, 6),
            "silence.block_ms": max(design.silence.block_ms, 250, 3000 / fps),
            "decision.least_speech_s": min(max(1.0, 4 / fps), design.decision.window_s * 7 / 8),
            "decision.least_enrolment_s": min(max(2.0, 2 * frames / fps), 120),
            "decision.pause_s": 10,
        }
    )


def _takes(design: Design, speaker: int, seconds: float) -> list[Pcm]:
    """At least `seconds`, and enough to enrol with some to spare. A pass-phrase model gets several takes."""
    fps, rate = design.frontend.frames_per_second, design.frontend.sample_rate
    seconds = max(seconds, 4 * design.decision.least_enrolment_s)
    if not design.takes:
        return [_voice(speaker, 100, seconds, rate)]
    length = max(2.0, 5 * design.states * design.scoring.frame_step / fps, seconds / 8)
    return [_voice(speaker, 100 + take, length, rate) for take in range(int(np.ceil(max(seconds / length, 7))))]


_voice = lru_cache(32)(voice)

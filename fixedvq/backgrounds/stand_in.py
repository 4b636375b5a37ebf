"""Models of synthetic voices, for work that needs tables of the right shape. They know nothing of real speech."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from fixedvq.audio.synthetic import voice
from fixedvq.backgrounds.training import background_of
from fixedvq.design import Design
from fixedvq.verifier.calibration import Voice
from fixedvq.verifier.frontend import analyse
from fixedvq.verifier.models import Background, Speaker

CROWD, CALIBRATING = 12, 6
FIRST_VOICE = 1000  # clear of the voices that the demo and the tests enrol
CAUTION = "this background was trained on synthetic voices, so its thresholds say nothing of people; use `train`"


def synthetic_background(design: Design) -> Background:
    """A background for any design."""
    hearing = _hearing(design)
    crowd = [_takes(hearing, FIRST_VOICE + n, design.background.components / CROWD, 4) for n in range(CROWD)]
    held = [_takes(hearing, FIRST_VOICE + CROWD + n, _model_frames(design), 8) for n in range(CALIBRATING)]
    background = background_of(hearing, crowd, held, channels=0).under(design)
    origin = replace(background.origin, source="synthetic voices", synthetic=True, cautions=(CAUTION,))
    return replace(background, origin=origin)


def synthetic_speaker(background: Background, speaker: int = 0) -> Speaker:
    """A model of `synthetic.voice(speaker, ...)`, from takes that do not include the first hundred."""
    hearing = _hearing(background.design)
    takes = _takes(hearing, speaker, _model_frames(hearing), 16)
    return background.fit([analyse(hearing, [pcm]) for pcm in takes], f"synthetic{speaker:02}")


def _hearing(design: Design) -> Design:
    """A design's own silence rule may keep none of a synthetic voice, and its tests may be too long to be quick."""
    margin_db, least_speech_s = min(design.silence.margin_db, 6), min(design.decision.least_speech_s, 1)
    block_ms = max(design.silence.block_ms, 250)
    return design.with_settings(
        {"silence.margin_db": margin_db, "silence.block_ms": block_ms, "decision.least_speech_s": least_speech_s}
    )


def _model_frames(design: Design) -> int:
    return design.states * design.speaker_components


def _takes(design: Design, speaker: int, frames: float, seconds: float) -> Voice:
    """At least `seconds`, and enough for `frames` of speech. A pass-phrase model gets several takes."""
    fps, rate = design.frontend.frames_per_second, design.frontend.sample_rate
    seconds = max(seconds, 5 * frames / fps)
    length = max(2.0, 5 * design.states * design.scoring.frame_step / fps) if design.states > 1 else seconds
    return [voice(speaker, 100 + take, length, rate) for take in range(int(np.ceil(seconds / length)))]

"""How far each stage's integers lie from the float reference."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fixedvq.design.formats import CEPSTRUM, FEATURE, LOG_MEL, RATIO
from fixedvq.design.sections import MEL_FLOOR_LOG2
from fixedvq.evaluation.quantisation import Quantiser
from fixedvq.frontend import Analysis
from fixedvq.reference import frontend as float_frontend
from fixedvq.reference.mixture import Floats, Model

SAMPLE_FRAMES = 1000  # from the start of each recording


@dataclass(frozen=True)
class StageError:
    """Each stage takes the one before as its input, so errors add up along the way."""

    stage: str
    unit: str
    snr_db: float | None  # None where there is no error, or no signal
    rms: float
    largest: float

    @staticmethod
    def between(stage: str, unit: str, fixed: Floats, exact: Floats) -> StageError:
        scored = np.isfinite(fixed) & np.isfinite(exact)
        errors = fixed[scored] - exact[scored]
        signal, noise = np.square(exact[scored]).sum(), np.square(errors).sum()
        snr_db = 10 * math.log10(signal / noise) if signal and noise else None
        return StageError(
            stage, unit, snr_db, math.sqrt(noise / max(len(errors), 1)), float(np.abs(errors).max(initial=0))
        )


@dataclass(frozen=True)
class SilenceAgreement:
    frames: int
    speech: int  # by the integer rule
    differing: int

    @staticmethod
    def between(fixed: Sequence[NDArray[np.bool_]], exact: Sequence[NDArray[np.bool_]]) -> SilenceAgreement:
        ours, theirs = np.concatenate(fixed), np.concatenate(exact)
        return SilenceAgreement(len(ours), int(ours.sum()), int((ours != theirs).sum()))


def frame_errors(
    quantiser: Quantiser, speaker: Model, fixed: Sequence[Analysis], exact: Sequence[float_frontend.Analysis]
) -> list[StageError]:
    """Compare the same speech frames under the same learnt parameters, so that only the arithmetic differs."""
    scorer, twin = quantiser.scorer(), quantiser.twin
    skips = twin.design.silence.skip_fft  # then a frame has a spectrum only where that side takes it for speech
    marks = (a.speech & b.speech if skips else a.speech for a, b in zip(fixed, exact, strict=True))
    ours = [Analysis(a.logs[:SAMPLE_FRAMES], speech[:SAMPLE_FRAMES]) for a, speech in zip(fixed, marks, strict=True)]
    theirs = [
        float_frontend.Analysis(b.logs[:SAMPLE_FRAMES], a.speech, b.levels[:SAMPLE_FRAMES])
        for a, b in zip(ours, exact, strict=True)
    ]
    speech = np.concatenate([each.speech for each in ours])
    whole = Analysis(np.concatenate([each.logs for each in ours])[speech], speech[speech])
    logs, levels = np.concatenate([each.logs for each in theirs]), np.concatenate([each.levels for each in theirs])
    float_whole = float_frontend.Analysis(logs[speech], whole.speech, levels[speech])
    return [
        StageError.between(
            "log mel",
            "nats",
            (LOG_MEL.real(whole.logs[:, :-1]) + MEL_FLOOR_LOG2) * math.log(2),
            float_whole.logs.astype(np.float64),
        ),
        StageError.between(
            "cepstra",
            "nats",
            CEPSTRUM.real(scorer.features.transform.cepstra(whole)),
            float_frontend.cepstra(twin.design, float_whole) @ twin.features.axes.T,
        ),
        StageError.between(
            "features", "σ", FEATURE.real(scorer.features.frames(ours).values), twin.features.frames(theirs).values
        ),
        StageError.between(
            "frame ratios",
            "nats",
            RATIO.real(scorer.probe(ours).ratios(quantiser.speaker(speaker))),
            twin.probe(theirs).ratios(speaker),
        ),
    ]

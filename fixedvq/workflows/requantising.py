"""Trained models under shorter words, for the commands that only study them: `trace`, `measure` and `evaluate`."""

from __future__ import annotations

from fixedvq.backgrounds.shipped import conflicts
from fixedvq.design import Design, DesignSource, load_design
from fixedvq.design.arithmetic import ARITHMETIC
from fixedvq.verifier.models import Background, Speaker
from fixedvq.verifier.requantising import requantised_background, requantised_speaker
from fixedvq.workflows.device import ModelSource, models_for
from fixedvq.workflows.sources import under_design


def background_to_study(background: Background, design: Design) -> Background:
    """The design may differ from the background's in its arithmetic too."""
    trained = background.design.settings()
    kept = under_design(background, design.with_settings({key: trained[key] for key in ARITHMETIC}))
    return requantised_background(kept, design) if conflicts(kept, design) else kept


def models_to_study(model: ModelSource | None, design: DesignSource | None) -> tuple[Background, list[Speaker]]:
    if model is None or design is None:
        return models_for([] if model is None else [model], design)
    trained, speakers = models_for([model], None)
    background = background_to_study(trained, load_design(design))
    return background, [requantised_speaker(each, background) for each in speakers]

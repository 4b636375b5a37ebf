"""What a model or a design holds."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from fixedvq.api import brief_repr
from fixedvq.design import NAMED_DESIGNS, Design, load_design
from fixedvq.design.formats import RATIO
from fixedvq.files.kinds import format_of
from fixedvq.files.outputs import Location, as_path
from fixedvq.kernels.verifier.stored import SpeakerPlan
from fixedvq.verifier import storage
from fixedvq.verifier.models import Background, Speaker
from fixedvq.workflows.models import is_estimator, open_estimator
from fixedvq.workflows.sources import BackgroundSource, background_of, is_name, open_model

if TYPE_CHECKING:
    from fixedvq.estimators.base import Estimator


@dataclass(frozen=True, eq=False)
class Inspection:
    """A design alone, a background with its design, or a speaker with both."""

    design: Design
    background: Background | None = None
    speaker: Speaker | None = None
    format: int = field(default=storage.FORMAT, repr=False)  # of the model's file, or the layout of a device's bytes

    __repr__ = brief_repr

    def to_json(self) -> dict[str, Any]:
        design = self.design
        facts: dict[str, Any] = {"kind": "speaker" if self.speaker else "background" if self.background else "design"}
        if self.speaker:
            facts |= {"name": self.speaker.name, "speech_seconds": self.speaker.speech_seconds}
        facts |= {
            "named_design": next((name for name in NAMED_DESIGNS if load_design(name) == design), None),
            "dimensions": design.features.dimensions,
        }
        if design.output.plain:  # any other design is a front end alone
            plan = SpeakerPlan.of(design)
            facts["background_bytes"] = 4 * plan.enrolment.mixture.words(design.background.components)
            facts["speaker_bytes"] = 4 * plan.model_words
        if self.background:
            decider = self.background.decider
            facts |= {
                "format": self.format,
                "fingerprint": f"{self.background.fingerprint & 0xFFFFFFFF:08x}",
                "trained_on": asdict(self.background.origin),
                "thresholds": {
                    "false_accept_rates": decider.rates,
                    "nats": RATIO.real(self.background.plan.thresholds[1::2]).tolist(),
                },
            }
        return facts | {"design": design.model_dump(mode="json")}


@dataclass(frozen=True, eq=False)
class EstimatorInspection:
    estimator: Estimator

    def to_json(self) -> dict[str, Any]:
        fitted = self.estimator
        shapes = {name: each.shape for name, each in fitted.learnt().items()}
        plain = {name: each for name, each in fitted.get_params().items() if isinstance(each, int | float | str | None)}
        return {"kind": "estimator", "class": type(fitted).__name__, "shapes": shapes, "parameters": plain}


def inspect(
    source: Design | Background | Speaker | Estimator | Location, *, background: BackgroundSource | None = None
) -> Any:
    """Describe a model file, a device's bytes with their `background`, a design's TOML file, or a named design."""
    if is_estimator(source):
        return EstimatorInspection(open_estimator(source))
    source = cast("Design | Background | Speaker | Location", source)
    if isinstance(source, Design) or (not isinstance(source, Background | Speaker) and is_design(source)):
        return Inspection(load_design(source))
    model = open_model(source, background)
    stored_as = None if isinstance(source, Background | Speaker) else format_of(Path(source))
    own, speaker = background_of(model), model if isinstance(model, Speaker) else None
    return Inspection(own.design, own, speaker, stored_as or own.decider.format)


def is_design(source: Location) -> bool:
    return is_name(str(source)) or as_path(source, "a model or a design").suffix.lower() == ".toml"

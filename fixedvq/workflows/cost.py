"""What training and verifying cost in operations. The published formulas need neither NumPy nor a kernel."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any

from fixedvq import costs
from fixedvq.api import brief_repr
from fixedvq.costs import table3
from fixedvq.costs.operations import FrameOperations, TrainingOperations
from fixedvq.costs.table3 import Counts, Size
from fixedvq.errors import InputError

if TYPE_CHECKING:
    from fixedvq.costs import Estimate, Price, Profile, ProfileSource
    from fixedvq.design import Design, DesignSource


@dataclass(frozen=True)
class Cost:
    """`training` and `frame` are None if only the published counts were asked for; `estimate` needs a profile too."""

    trainer: str
    size: Size
    training: TrainingOperations | None = None
    frame: FrameOperations | None = None
    estimate: Estimate | None = None
    profile: Profile | None = None

    __repr__ = brief_repr

    @property
    def published(self) -> Counts | None:
        """Table 3's column, if the trainer has one."""
        return table3.published(self.trainer, self.size)

    @property
    def observed(self) -> Counts | None:
        return self.training.iteration.counts if self.training else None

    @property
    def prices(self) -> dict[str, Price]:
        """What the `published` and the `observed` counts cost on the profile; empty without one."""
        if self.profile is None:
            return {}
        counts = {"published": self.published, "observed": self.observed}
        return {name: costs.price(each, self.profile) for name, each in counts.items() if each}

    def summary(self) -> dict[str, Any]:
        """What `cost --json` prints.

        trainer, frames, components, dimensions
                            What was counted.
        published           Table 3's add, mul, div, compare, exp and sqrt. Null for a trainer without a column.
        observed            The same six, observed. Null with --published-only, which leaves out the other counts too.
        scope               What `observed` covers: one iteration, LBG's last level, or else a whole training.
        differences         Why `observed` is not `published`, in words.
        prices, estimate    With a profile: what those two cost, and the whole verifier (docs/cost-profiles.md).

        Each of these has `total`, a count for each operation, and `stages`, the same for each stage:

        iteration           The work in `scope`.
        closing             Weights and variances after K-means or LBG, with the paper's `published`. Otherwise null.
        training            A whole training of one speaker.
        shortcut            The same by the device's shortcuts, for K-means, LBG and EM. Otherwise null.
        frontend_per_frame  From samples to features, for a frame of speech.
        scoring_per_frame   The background and one speaker, averaged over scoring.frame_step, without the decision.
        """
        prices = {"prices": {name: asdict(each) for name, each in self.prices.items()}} if self.profile else {}
        if self.training and self.frame:
            estimate = self.estimate and self.estimate.summary()
            return self.training.summary() | self.frame.summary() | prices | {"estimate": estimate}
        return table3.summary(self.trainer, self.size) | {"observed": None} | prices

    def csv(self) -> str:
        """What `cost --csv` prints; docs/cost-profiles.md describes it."""
        from fixedvq.costs.rows import csv_of

        return csv_of(self.summary())


def cost(
    design: DesignSource | None = None,
    *,
    trainer: str | None = None,
    frames: int | None = None,
    components: int | None = None,
    dims: int | None = None,
    published_only: bool = False,
    profile: ProfileSource | None = None,
    pause_frames: int | None = None,
) -> Cost:
    """Count one speaker's training and one frame, without audio. What is not given is the design's, or `paper`'s.

    A `profile` prices Table 3 on that chip, and estimates the whole design, with an enrolment of `frames` and
    `pause_frames`. Other `dims` than the design's leave no whole design to estimate.
    """
    given = {"frames": frames, "components": components, "dimensions": dims}
    asked = Size(**{name: value for name, value in given.items() if value is not None})
    if pause_frames is not None and (profile is None or published_only):
        raise InputError("pauses count only in an estimate; give --profile, and leave out --published-only")
    chip = None if profile is None else costs.load_profile(profile)
    if published_only and design is None:
        return _published(trainer or "kmeans", asked, chip)
    chosen = _sized("paper" if design is None else design, trainer, components)
    size = Size(asked.frames, chosen.speaker_components * chosen.states, dims or chosen.features.dimensions)
    if published_only:
        return _published(chosen.training.trainer, size, chip)

    from fixedvq.costs.counting import count_design

    estimated = None
    if chip and size.dimensions == chosen.features.dimensions:
        estimated = costs.estimate(chosen, chip, enrolment_frames=frames and size.frames, pause_frames=pause_frames)
    elif pause_frames is not None:
        raise InputError(
            "pauses count only in a whole design, and --dims is not part of it; use --set features.cepstra=N"
        )
    return Cost(chosen.training.trainer, size, *count_design(chosen, size.frames, size.dimensions), estimated, chip)


def _published(trainer: str, size: Size, profile: Profile | None) -> Cost:
    if table3.published(trainer, size) is None:
        raise InputError(f"Table 3 has no column for {trainer!r}; use {', '.join(table3.COLUMNS)}, or observed counts")
    return Cost(trainer, size, profile=profile)


def _sized(source: DesignSource, trainer: str | None, components: int | None) -> Design:
    from fixedvq.design import load_design

    design = load_design(source)
    trainer = trainer or design.training.trainer
    key = "background.components" if trainer == "map" else "training.components"
    return design.with_settings({"training.trainer": trainer} | ({key: components} if components else {}))

"""Observed operations, by stage and without weights."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any

from fixedvq.costs import table3
from fixedvq.costs.table3 import OPERATIONS, Counts, Size

if TYPE_CHECKING:
    from fixedvq.compiler.counting import Observation

BOOKKEEPING = "bookkeeping"  # the stage of convergence tests and empty clusters, which Table 3 leaves out


@dataclass(frozen=True)
class Operations:
    """`stages[stage][operation]` is a count, or a mean count. docs/counting.md lists the operations."""

    stages: Mapping[str, Mapping[str, float]]

    @staticmethod
    def of(seen: Observation, frames: int | None = None) -> Operations:
        """All that was seen, or its mean over `frames`."""
        return Operations(
            {
                stage: {name: count / frames if frames else count for name, count in sorted(counts.items())}
                for stage, counts in seen.stages.items()
                if counts
            }
        )

    @property
    def totals(self) -> dict[str, float]:
        """Table 3's operations first, then the others that occur."""
        others = sorted({name for counts in self.stages.values() for name in counts}.difference(OPERATIONS))
        return {name: sum(each.get(name, 0) for each in self.stages.values()) for name in (*OPERATIONS, *others)}

    @property
    def counts(self) -> Counts:
        """As Table 3 counts."""
        counted = Operations({stage: each for stage, each in self.stages.items() if stage != BOOKKEEPING}).totals
        return Counts(*(round(counted[name]) for name in OPERATIONS))

    def summary(self) -> dict[str, Any]:
        return {"total": self.totals, "stages": self.stages}


@dataclass(frozen=True)
class TrainingOperations:
    """The training of one model."""

    trainer: str
    size: Size
    scope: str  # what `iteration` covers
    iteration: Operations
    closing: Operations | None  # weights and variances, where they are a step of their own
    whole: Operations
    differences: tuple[str, ...]  # why `iteration` is not Table 3's column
    shortcut: Operations | None = None  # `whole`, as the device runs it

    def summary(self) -> dict[str, Any]:
        closing = self.closing and {"published": asdict(table3.closing(self.size)), **self.closing.summary()}
        return table3.summary(self.trainer, self.size) | {
            "observed": asdict(self.iteration.counts),
            "scope": self.scope,
            "differences": list(self.differences),
            "iteration": self.iteration.summary(),
            "closing": closing,
            "training": self.whole.summary(),
            "shortcut": self.shortcut and self.shortcut.summary(),
        }


@dataclass(frozen=True)
class FrameOperations:
    """Means for one frame of speech. Scoring covers the background and one speaker."""

    frontend: Operations
    scoring: Operations

    def summary(self) -> dict[str, Any]:
        return {"frontend_per_frame": self.frontend.summary(), "scoring_per_frame": self.scoring.summary()}

"""All that `reproduce` measured."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from fixedvq.api import brief_repr
from fixedvq.costs.operations import TrainingOperations
from fixedvq.papers.digits import PhraseTrials
from fixedvq.papers.hardware import InGates
from fixedvq.papers.li import Distortions, ImageExample
from fixedvq.papers.singh import Comparison, Outcome


@dataclass(frozen=True, eq=False)
class Reproduction:
    table3: Mapping[str, TrainingOperations]  # by trainer, at the paper's example size
    in_gates: InGates
    sources: Sequence[Distortions]
    image_example: ImageExample
    comparisons: Sequence[Comparison]  # one for each corpus
    phrases: Sequence[PhraseTrials]  # one for each folder of digits

    __repr__ = brief_repr

    def summary(self) -> dict[str, Any]:
        """What `reproduce --json` prints."""
        return {
            "table3": {trainer: work.summary() for trainer, work in self.table3.items()},
            "table3_in_gates": asdict(self.in_gates),
            "li": [_source(each) for each in self.sources],
            "corpora": [_comparison(each) for each in self.comparisons],
            "digits": [asdict(each) for each in self.phrases],
        }


def _source(found: Distortions) -> dict[str, Any]:
    means = {name: float(getattr(found, name).mean()) for name in ("one_pass", "two_more", "direct", "principal")}
    return {"source": found.source.name, "mse": means, "speed_up": found.speed_up}


def _comparison(found: Comparison) -> dict[str, Any]:
    return {
        "name": found.name,
        "table": found.published.table,
        "trainers": [_outcome(each) | {"share_percent": found.share_percent(each.name)} for each in found.trainers],
        "scorers": [_outcome(each) for each in found.scorers],
        "covariance": [vars(each) | {"accuracy": each.accuracy.summary()} for each in found.covariance],
    }


def _outcome(outcome: Outcome) -> dict[str, Any]:
    return vars(outcome) | {"accuracy": outcome.accuracy.summary()}

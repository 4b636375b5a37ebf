"""What `optimize` is asked for."""

from __future__ import annotations

import math
from dataclasses import dataclass, field

from fixedvq.costs.estimates import Estimate
from fixedvq.costs.profiles import Profile
from fixedvq.errors import InputError
from fixedvq.exploration.points import check_budget
from fixedvq.exploration.resources import Resource

EER = "eer"  # as a value of --minimize
HEADROOM = 0.03  # of each limit is kept free, since `measure` can find that much more than the estimate
LIMIT_WEIGHT = 10  # going 1% past a limit is as bad as 10% more cost
LEAST_EXCESS = 0.025  # so that coming within a limit is worth a step, however near it is


@dataclass(frozen=True)
class Goal:
    profile: Profile
    resource: Resource  # to minimise; or, when the EER is minimised, to choose between equal EERs
    max_eer_loss: float | None  # percentage points
    limits: dict[Resource, float] = field(default_factory=dict)
    minimize_eer: bool = False

    def __post_init__(self) -> None:
        if self.max_eer_loss is not None:
            check_budget(self.max_eer_loss)
        elif not self.minimize_eer:
            raise InputError("give --max-eer-loss for the cheapest design, or --minimize eer for the most accurate")
        for resource, limit in self.limits.items():
            if not 0 < limit < math.inf:
                raise InputError(f"--max-{resource.name} {limit:g}: give a positive number of {resource.unit}")

    def usable(self, resource: Resource) -> float:
        return (1 - HEADROOM) * self.limits[resource]

    def broken(self, cost: Estimate) -> list[Resource]:
        return [each for each in self.limits if each.of(cost) > self.usable(each)]

    def penalty(self, cost: Estimate) -> float:
        """Zero within the limits, and on the scale of a log of the cost outside them."""
        excesses = (LEAST_EXCESS + math.log(each.of(cost) / self.usable(each)) for each in self.broken(cost))
        return LIMIT_WEIGHT * sum(excesses)

    def price(self, cost: Estimate) -> float:
        """The log of the resource, and the penalty."""
        return math.log(max(self.resource.of(cost), 1e-30)) + self.penalty(cost)

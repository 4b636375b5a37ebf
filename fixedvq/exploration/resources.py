"""What a design uses of a chip: the quantities that a search can minimise or be limited by."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass

from fixedvq.costs.estimates import EnrolmentEstimate, Estimate
from fixedvq.costs.profiles import Profile
from fixedvq.errors import InputError


@dataclass(frozen=True)
class Resource:
    name: str  # in `--minimize NAME` and `--max-NAME`
    column: str  # of points.csv
    label: str
    unit: str
    of: Callable[[Estimate], float]

    @property
    def is_training(self) -> bool:
        return self.name == "training"

    def shown(self, amount: float) -> str:
        return f"{figure(amount)} {self.unit}"


def figure(amount: float) -> str:
    if amount >= 1e6:
        return f"{amount / 1e6:,.{2 if amount < 1e7 else 1}f} M"
    return f"{amount:,.0f}" if amount >= 1000 else f"{amount:.3g}"


def _of_enrolment(amount: Callable[[EnrolmentEstimate], float | None]) -> Callable[[Estimate], float]:
    return lambda cost: (cost.enrolment and amount(cost.enrolment)) or math.inf


def _flash_to_enrol(cost: Estimate) -> float:
    return math.inf if cost.enroll_flash_bytes is None else cost.enroll_flash_bytes


def _ram_to_enrol(cost: Estimate) -> float:
    """A device does not enrol and verify at once, so the two share their memory."""
    return math.inf if cost.enroll_ram_bytes is None else max(cost.ram_bytes, cost.enroll_ram_bytes)


INSTRUCTIONS = Resource(
    "instructions",
    "instructions_per_second",
    "Instructions",
    "instructions a second",
    lambda cost: cost.instructions_per_second,
)
ENERGY = Resource("energy", "energy_uj_per_second", "Energy", "µJ a second", lambda cost: cost.energy_uj_per_second)
FLASH = Resource("flash", "flash_bytes", "Flash", "bytes of flash", lambda cost: cost.flash_bytes)
RAM = Resource("ram", "ram_bytes", "RAM", "bytes of RAM", lambda cost: cost.ram_bytes)
CLOCK = Resource("mhz", "deadline_mhz", "Clock", "MHz", lambda cost: cost.deadline_mhz)  # so that no frame is late
RESOURCES = {each.name: each for each in (INSTRUCTIONS, ENERGY, FLASH, RAM, CLOCK)}

# Of one speaker's enrolment. As in `measure`, its training is what follows the last sample.
TRAINING = Resource(
    "training", "training_cycles", "Training", "cycles to train", _of_enrolment(lambda each: each.training_cycles)
)
TRAINING_ENERGY = Resource(
    "training", "training_energy_uj", "Training", "µJ to train", _of_enrolment(lambda each: each.training_energy_uj)
)
OPERATIONS = Resource(
    "operations",
    "training_operations",
    "Training",
    "operations to train",
    _of_enrolment(lambda each: each.operations.total),
)
ENROLMENT_RAM = Resource(
    "ram", "enroll_ram_bytes", "RAM", "bytes of RAM to enrol", _of_enrolment(lambda each: each.ram_bytes)
)

# Of a build that enrols as well as verifies. They are infinite for a trainer that only the host runs.
WITH_ENROLMENT = {
    FLASH: Resource("flash", "enrolment_flash_bytes", "Flash", "bytes of flash, with enrolment", _flash_to_enrol),
    RAM: Resource("ram", "enrolment_ram_bytes", "RAM", "bytes of RAM, with enrolment", _ram_to_enrol),
}


def resource_named(name: str | None, profile: Profile, also: tuple[str, ...] = ()) -> Resource:
    """Word lengths change a custom datapath's energy and not its steps, so there energy is the default.

    `also` are other names that the caller takes, for which the default resource serves.
    """
    if name is None or name in also:
        return INSTRUCTIONS if profile.area is None else ENERGY
    if name == TRAINING.name:
        return TRAINING if profile.area is None else TRAINING_ENERGY
    if name not in RESOURCES:
        raise InputError(f"--minimize {name!r:.80}: choose among {', '.join([*also, *RESOURCES, TRAINING.name])}")
    return RESOURCES[name]

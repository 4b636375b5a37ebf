"""What training costs, on the pages of `sweep` and `optimize`."""

from __future__ import annotations

from collections.abc import Container, Sequence
from dataclasses import astuple

from fixedvq.costs import table3
from fixedvq.exploration.grid import written
from fixedvq.exploration.points import Point
from fixedvq.exploration.resources import ENROLMENT_RAM, OPERATIONS, TRAINING, Resource, figure, resource_named
from fixedvq.exploration.study import Study
from fixedvq.report.fronts import front_figure, varies
from fixedvq.report.page import Block, Cell, Section, Table

MOST_UNFOLDED = 20


def resource_of(study: Study) -> Resource:
    return resource_named(TRAINING.name, study.chosen.cost.profile)


def section(
    study: Study, keys: Sequence[str], points: Sequence[Point], shown_before: Container[Resource] = ()
) -> Section:
    """With a row for each of `points`, which `keys` tell apart."""
    enrolment, profile = study.chosen.enrolment, study.chosen.cost.profile
    pictured = [each for each in (resource_of(study), OPERATIONS, ENROLMENT_RAM) if each not in shown_before]
    method = (
        f"Each design trained a model of speaker {study.speaker}, who has the median amount of speech "
        f"({enrolment.frames:,} frames), and its operations were counted as it ran. Cycles, energy and RAM are "
        f"estimates for {profile.name}. Training is what follows the last sample; the enrolment adds the front end and "
        "the background's scores, and `map` gathers its sums there too."
    )

    def settings(point: Point) -> list[Cell]:
        return [str(written(point.design.settings()[key])) for key in keys]

    def costs(point: Point) -> list[Cell]:
        own = point.enrolment
        amounts = own.training_cycles, own.training_seconds, own.training_energy_uj, own.cycles, own.energy_uj
        return [*settings(point), *map(figure, amounts), own.ram_bytes or "host only"]

    def counts(point: Point) -> list[Cell]:
        return [*settings(point), *astuple(point.enrolment.operations), point.enrolment.operations.total]

    header = [
        "cycles to train",
        f"seconds at {profile.clock_mhz:g} MHz",
        "µJ to train",
        "cycles to enrol",
        "µJ to enrol",
    ]
    folded = len(points) > MOST_UNFOLDED
    blocks: list[Block] = [
        method,
        *(front_figure("", study, each) for each in pictured if varies(study, each)),
        Table([*keys, *header, "RAM, bytes"], list(map(costs, points)), "One enrolment", folded),
        Table(
            [*keys, *table3.OPERATIONS, "all"], list(map(counts, points)), "Operations of the whole training", folded
        ),
    ]
    return Section("The cost of training", blocks)

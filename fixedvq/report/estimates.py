"""Tables of a design's estimated cost, for a page or a terminal."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

from fixedvq.report.page import Cell, Table

if TYPE_CHECKING:
    from fixedvq.costs import Estimate, Price, Profile


def tables(estimate: Estimate) -> list[Table]:
    return [stage_table(estimate), *([area_table(estimate)] if estimate.area_by_part else []), total_table(estimate)]


def price_table(prices: Mapping[str, Price], profile: Profile, scope: str) -> Table:
    labels = {"published": "Table 3", "observed": "observed"}
    rows: list[list[Cell]] = [
        [labels[name], round(each.instructions), round(each.cycles), each.seconds, each.energy_uj]
        for name, each in prices.items()
    ]
    caption = f"The price of {scope}: its six operations alone, on 16-bit words, without loads, stores or loops."
    return Table(["", "instructions", "cycles", f"seconds at {profile.clock_mhz:g} MHz", "µJ"], rows, caption)


def area_table(estimate: Estimate) -> Table:
    rows: list[list[Cell]] = [[part, round(area)] for part, area in (estimate.area_by_part or {}).items()]
    return Table(["part", "µm²"], rows, "The area of a chip that verifies.")


def stage_table(estimate: Estimate) -> Table:
    rows: list[list[Cell]] = [
        [each.part, each.stage, round(each.instructions), round(each.cycles), f"{each.energy_uj:,.2f}"]
        for each in estimate.stages
    ]
    return Table(["part", "stage", "instructions", "cycles", "µJ"], rows, "A second of speech, by stage.")


def total_table(estimate: Estimate) -> Table:
    enrolment, profile = estimate.enrolment, estimate.profile
    rows: list[list[Cell]] = [
        ["instructions", round(estimate.instructions_per_second), round(enrolment.instructions) if enrolment else None],
        ["cycles", round(estimate.cycles_per_second), round(enrolment.cycles) if enrolment else None],
        [f"seconds at {profile.clock_mhz:g} MHz", estimate.load, enrolment.seconds if enrolment else None],
        ["of those, after the last sample", None, enrolment.training_seconds if enrolment else None],
        ["energy, µJ", estimate.energy_uj_per_second, enrolment.energy_uj if enrolment else None],
        [
            "flash, bytes" if profile.counts_code else "flash without code, bytes",
            estimate.flash_bytes,
            enrolment.flash_bytes if enrolment else None,
        ],
        ["RAM, bytes", estimate.ram_bytes, enrolment.ram_bytes if enrolment else None],
    ]
    if estimate.area_um2 is not None:
        rows.append(["area, µm²", round(estimate.area_um2), None])
    enrol = f"enrol on {enrolment.frames:,} frames" if enrolment else "enrol (on the host only)"
    caption = "In all. Energy rests on the profile's assumptions."
    if enrolment:
        source = "as given" if estimate.pause_frames is not None else "a guess that `cost --pause-frames` replaces"
        caption += f" The enrolment also hears {enrolment.pause_frames:,} frames of pause, {source}."
    return Table(["", "verify for a second", enrol], rows, caption)

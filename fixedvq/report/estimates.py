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
    idle_cycles = round(estimate.idle_cycles_per_second)
    flash = "flash, bytes" if profile.counts_code else "flash without code, bytes"
    figures: list[tuple[str, Cell, Cell, str]] = [
        ("instructions", round(estimate.instructions_per_second), None, "instructions"),
        ("cycles", round(estimate.cycles_per_second), idle_cycles, "cycles"),
        (f"seconds at {profile.clock_mhz:g} MHz", estimate.load, estimate.idle_load, "seconds"),
        ("of those, after the last sample", None, None, "training_seconds"),
        ("energy, µJ", estimate.energy_uj_per_second, estimate.idle_energy_uj_per_second, "energy_uj"),
        ("MHz at which no frame is late", estimate.deadline_mhz, None, ""),
        (flash, estimate.flash_bytes, None, "flash_bytes"),
        ("RAM, bytes", estimate.ram_bytes, None, "ram_bytes"),
    ]
    rows: list[list[Cell]] = [[*cells, getattr(enrolment, field, None)] for *cells, field in figures]
    if estimate.area_um2 is not None:
        rows.append(["area, µm²", round(estimate.area_um2), None, None])
    enrol = f"enrol on {enrolment.frames:,} frames" if enrolment else "enrol (on the host only)"
    caption = "In all. Energy rests on the profile's assumptions."
    if enrolment:
        source = "as given" if estimate.pause_frames is not None else "a guess that `cost --pause-frames` replaces"
        caption += f" The enrolment also hears {enrolment.pause_frames:,} frames of pause, {source}."
    return Table(["", "a second of speech", "of a quiet room", enrol], rows, caption)

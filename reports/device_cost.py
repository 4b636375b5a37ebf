"""device-cost.html: cycles, instructions, flash, RAM and SNR on each core, beside the peers."""

from __future__ import annotations

import sys
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING

from _conditions import CREDIT

from firmware_model.cores import CORES
from firmware_model.emulator import Cost
from fixedvq.files.atomic import replace_files
from fixedvq.report import Headline, Headlines, Page, Section, Table, draw

sys.path.append(str(Path(__file__).parents[1] / "benchmarks"))

import device
from device_peers import Row

if TYPE_CHECKING:
    from matplotlib.axes import Axes

TITLES = {"frontend": "Front end", "scoring": "Scoring 32 + 64 Gaussians"}
NOTES = {
    "frontend": "320 samples, a 512-point FFT, 24 filters and 20 cepstra. Ours also buffers and pre-emphasises, "
    "removes the offset, finds silence and scales the features; the peers are handed a frame. Each SNR is of cepstra "
    "against that implementation's own definition in float64: ours of c1 to c20, the peers' with the large c0 as well. "
    "Our RAM is that of the whole verifier.",
    "scoring": "20 dimensions, log-sum-exp. Flash holds both models, and ours also the decision and its guards. SNR is "
    "of frames' ratios against float64 on the same parameters and features.",
}


def build(speech: Path, out: Path) -> None:
    results = device.run(speech)
    stages = {stage: [row for row in results.rows if row.stage == stage] for stage in TITLES}
    headlines = [
        Headline(
            core.name,
            f"{_gain(stages['frontend'], core.name, 'cycles'):.1f}×",
            "fewer front-end cycles than the best peer",
        )
        for core in CORES
    ]
    method = (
        f"All code ran under Unicorn {version('unicorn')}, compiled by Zig {version('ziglang')}'s clang: ours at -O2, "
        "each peer at its fastest of -O2, -O3 and -Os. Cycles add up each executed instruction's timing, with no wait "
        f"states; none was measured on a chip. The audio is {device.SECONDS_EACH} s from each of {device.SPEAKERS} "
        "speakers."
    )
    timing = Table(("core", "timing from"), [(core.name, core.timing_source) for core in CORES])
    sections = [Section("The answer", [Headlines(headlines), method, timing])]
    sections += [_comparison(stage, rows) for stage, rows in stages.items()]
    sections += [_whole_designs(results), Section("The speech", [CREDIT])]
    replace_files(out, Page("Cost on each core", sections).files("device-cost.html"))


def _least(rows: list[Row], core: str, quantity: str, ours: bool) -> int:
    return min(getattr(row, quantity) for row in rows if row.core == core and row.name.startswith(device.OURS) == ours)


def _gain(rows: list[Row], core: str, quantity: str) -> float:
    return _least(rows, core, quantity, ours=False) / _least(rows, core, quantity, ours=True)


def _comparison(stage: str, rows: list[Row]) -> Section:
    names, cores = list(dict.fromkeys(row.name for row in rows)), [core.name for core in CORES]

    def paint(axes: Axes) -> None:
        for name in names:
            axes.plot([row.cycles for row in rows if row.name == name], cores, "o", markersize=9, label=name)
        axes.set(xscale="log", xlabel="cycles a frame", ylim=(len(cores) - 0.5, -0.5))
        axes.xaxis.set_major_formatter("{x:,.0f}")
        axes.xaxis.set_minor_formatter("")
        axes.legend(loc="upper left", bbox_to_anchor=(1, 1))

    summary = [
        [
            core,
            *(_least(rows, core, "cycles", ours) for ours in (True, False)),
            *(f"{_gain(rows, core, quantity):.2f}×" for quantity in ("cycles", "instructions")),
        ]
        for core in cores
    ]
    detail = [
        (
            row.core,
            row.name,
            row.cycles,
            row.instructions,
            row.flash_bytes,
            row.ram_bytes,
            f"{row.snr_db:.1f}",
            f"{row.quiet_snr_db:.1f}",
        )
        for row in rows
    ]
    blocks = [
        NOTES[stage],
        draw("Fewer is better; the scale is logarithmic.", paint, wide=True, height=3.4),
        Table(("core", "our fewest cycles", "the best peer's", "peer over ours", "the same in instructions"), summary),
        Table(
            ("core", "code", "cycles", "instructions", "flash, bytes", "RAM, bytes", "SNR, dB", "30 dB down"),
            detail,
            "Every implementation",
            folded=True,
        ),
    ]
    return Section(TITLES[stage], blocks)


def _cycles(cost: Cost) -> str:
    spread = f" ({cost.least_cycles / cost.cycles - 1:+.0%}, {cost.most_cycles / cost.cycles - 1:+.0%})"
    return f"{cost.cycles:,.0f}" + spread * (cost.least_cycles != cost.most_cycles)


def _whole_designs(results: device.Results) -> Section:
    rows = [
        (
            *(name, each.core, "yes" if each.bit_exact else "NO", round(each.instructions_per_second)),
            *(_cycles(each.costs[call]) for call in ("second", "worst_frame", "decision")),
            *(each.flash_bytes, each.ram_bytes),
            *((each.enrolment.flash_bytes, each.enrolment.ram_bytes) if each.enrolment else (None, None)),
        )
        for name, measurements in results.designs.items()
        for each in measurements
    ]
    header = ("design", "core", "bit-exact", "instructions a second", "cycles a second", "worst frame", "a decision")
    note = (
        "Every frame is taken to be speech. Brackets give the range of cycles where a core's timing is not fixed. "
        "Sizes are bytes: flash with both models, and RAM with the stack."
    )
    return Section(
        "Whole designs", [note, Table((*header, "flash", "RAM", "flash to enrol too", "RAM to enrol"), rows)]
    )

"""device-cost.html: instructions, flash, RAM and SNR on four cores, beside the peers."""

from __future__ import annotations

import sys
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING

from _conditions import CREDIT

from firmware_model.cores import CORES
from fixedvq.files.atomic import replace_files
from fixedvq.report import Headline, Headlines, Page, Section, Table, draw

sys.path.append(str(Path(__file__).parents[1] / "benchmarks"))

import device
from device_peers import Row

if TYPE_CHECKING:
    from matplotlib.axes import Axes

TARGETS = {
    "frontend": {"cortex-m0plus": 41_000, "cortex-m3": 21_500, "cortex-m4": 20_000, "rv32imc": 26_000},
    "scoring": {"cortex-m0plus": 14_000, "cortex-m3": 12_000, "cortex-m4": 6_400, "rv32imc": 12_000},
}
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
            core.name, f"{_gain(stages['frontend'], core.name):.1f}×", "fewer front-end instructions than the best peer"
        )
        for core in CORES
    ]
    method = (
        f"Instructions are not cycles. All were counted under Unicorn {version('unicorn')}, compiled by Zig "
        f"{version('ziglang')}'s clang: ours at -O2, each peer at its fastest of -O2, -O3 and -Os. The audio is "
        f"{device.SECONDS_EACH} s from each of {device.SPEAKERS} speakers."
    )
    sections = [Section("The answer", [Headlines(headlines), method])]
    sections += [_comparison(stage, rows) for stage, rows in stages.items()]
    sections += [_whole_designs(results), Section("The speech", [CREDIT])]
    replace_files(out, {"device-cost.html": Page("Cost on four cores", sections).html()})


def _gain(rows: list[Row], core: str) -> float:
    ours, *peers = (row.instructions for row in rows if row.core == core)
    return min(peers) / ours


def _comparison(stage: str, rows: list[Row]) -> Section:
    names, cores = list(dict.fromkeys(row.name for row in rows)), [core.name for core in CORES]

    def paint(axes: Axes) -> None:
        for name in names:
            axes.plot([row.instructions for row in rows if row.name == name], cores, "o", markersize=9, label=name)
        axes.set(xscale="log", xlabel="instructions a frame", ylim=(len(cores) - 0.5, -0.5))
        axes.xaxis.set_major_formatter("{x:,.0f}")
        axes.xaxis.set_minor_formatter("")
        axes.legend(loc="upper left", bbox_to_anchor=(1, 1))

    ours = {row.core: row.instructions for row in rows if row.name == device.OURS}
    summary = [
        (core, ours[core], target, "yes" if ours[core] <= target else "no", f"{_gain(rows, core):.2f}×")
        for core, target in TARGETS[stage].items()
    ]
    detail = [
        (
            row.core,
            row.name,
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
        draw("Fewer is better; the scale is logarithmic.", paint, wide=True, height=2.6),
        Table(("core", "our instructions", "target", "met", "best peer over ours"), summary),
        Table(("core", "code", "instructions", "flash, bytes", "RAM, bytes", "SNR, dB", "30 dB down"), detail),
    ]
    return Section(TITLES[stage], blocks)


def _whole_designs(results: device.Results) -> Section:
    rows = [
        (
            *(name, each.core, "yes" if each.bit_exact else "NO", round(each.instructions_per_second)),
            *(sum(each.worst_frame.values()), each.flash_bytes, each.ram_bytes),
            *((each.enrolment.flash_bytes, each.enrolment.ram_bytes) if each.enrolment else (None, None)),
        )
        for name, measurements in results.designs.items()
        for each in measurements
    ]
    header = ("design", "core", "bit-exact", "instructions a second", "worst frame", "flash", "RAM")
    note = "Every frame is taken to be speech. Sizes are bytes: flash with both models, and RAM with the stack."
    return Section("Whole designs", [note, Table((*header, "flash to enrol too", "RAM to enrol"), rows)])

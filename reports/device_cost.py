"""device-cost.html: cycles, instructions, flash, RAM and SNR on each core, beside the peers."""

from __future__ import annotations

import sys
from concurrent.futures import ProcessPoolExecutor
from dataclasses import astuple
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING

from _conditions import CREDIT

from firmware_model.cores import CORES
from firmware_model.emulator import Cost
from firmware_model.measurement import Measurement
from fixedvq.costs.table3 import OPERATIONS
from fixedvq.files.atomic import replace_files
from fixedvq.report import Headline, Headlines, Page, Section, Table, draw

sys.path.append(str(Path(__file__).parents[1] / "benchmarks"))

import device
import device_settings
import device_training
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
    with ProcessPoolExecutor(1) as pool:  # the settings take as long as all the rest
        settings = pool.submit(_changes, speech)
        results, training = device.run(speech), device_training.run(speech, *device.audio(speech))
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
    sections += [_training(training), _scorers(training), _settings(settings.result())]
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


def _builds(measured: dict[tuple[str, str, str], Measurement]) -> list[tuple[str, str]]:
    return list(dict.fromkeys(key[1:] for key in measured))


def _exact(measured: dict[tuple[str, str, str], Measurement], build: tuple[str, str]) -> str:
    return "yes" if all(each.bit_exact for key, each in measured.items() if key[1:] == build) else "NO"


def _training(found: device_training.Training) -> Section:
    builds, cores = _builds(found.trainers), [core.name for core in device_training.TIMED_CORES]
    cycles = {key: each.costs["training"].cycles for key, each in found.trainers.items()}
    a_term = {(f"{peer}, to label only", core): each for (peer, core), each in found.peers.items()}
    for compiler, core in builds:
        a_term[f"fixedvq by {compiler}, the whole training", core] = cycles["kmeans", compiler, core] / found.terms
    terms = [
        [name, *(f"{a_term[name, core]:.2f}" if (name, core) in a_term else None for core in cores)]
        for name in dict.fromkeys(name for name, _ in a_term)
    ]
    whole = [
        [
            *build[::-1],
            *(f"{cycles[trainer, *build] / 1e6:.1f}" for trainer in device_training.TRAINERS),
            _exact(found.trainers, build),
        ]
        for build in builds
    ]
    counts = [
        [trainer, label, *astuple(each), each.total]
        for trainer, pair in found.operations.items()
        for label, each in zip(("textbook", "shortcut"), pair, strict=True)
    ]
    gcc = {each.compiler for key, each in found.trainers.items() if key[1] == device_training.GCC}
    note = (
        "`paper` enrols one speaker from 24 s of audio. The figures are for the work after the last sample. A term is "
        "one frame, mean and dimension in one iteration, as Table 3 counts them. "
        + (f"GCC is {'; '.join(sorted(gcc))}." if gcc else "No GCC for these cores was installed.")
    )
    shortcut = (
        "The device gives the textbook's labels and models from fewer operations. It screens the means with two "
        "products in each multiplication, moves only the frames that change cluster, and finds only the shares that "
        "can be above zero. Cores with DSP instructions search in full instead, at two products an instruction."
    )
    blocks = [
        note,
        Table(("K-means", *cores), terms, "Cycles a term."),
        Table(("core", "compiler", *device_training.TRAINERS, "bit-exact"), whole, "Millions of cycles."),
        shortcut,
        Table(("trainer", "method", *OPERATIONS, "all"), counts, "Operations in that whole training."),
    ]
    return Section("Training", blocks)


def _scorers(found: device_training.Training) -> Section:
    cycles = {key: each.cycles_per_frame["scoring"] for key, each in found.scorers.items()}
    rows = [
        [
            *build[::-1],
            *(
                f"{cycles[form, *build]:,.0f} ({cycles[form, *build] / cycles['default', *build]:.2f}×)"
                for form in device_training.SCORERS
            ),
            _exact(found.scorers, build),
        ]
        for build in _builds(found.scorers)
    ]
    note = (
        "Means of 8 bits halve a model's flash, and cost a second multiplication. A codebook's search leaves a group "
        "of four as soon as none can win, so its time depends on the frame."
    )
    header = ("core", "compiler", *device_training.SCORERS, "bit-exact")
    return Section("Smaller models", [note, Table(header, rows, "Cycles to score a frame against 32 + 64 components.")])


def _changes(speech: Path) -> list[device_settings.Change]:
    return list(device_settings.run(speech, device.recordings(speech)[0]))


def _settings(changes: list[device_settings.Change]) -> Section:
    cores = [core.name for core in device_training.TIMED_CORES]
    header = ("setting", "arithmetic", *cores, *(f"to train, {core}" for core in cores), "bit-exact")

    def row(change: device_settings.Change) -> list[str | None]:
        ratios = change.ratios
        cells = [f"{each:.2f}" for each in (ratios.arithmetic, *ratios.second, *ratios.training)]
        untrained = [None] * (len(cores) - len(ratios.training))
        return [f"{change.key} = {change.value}", *cells, *untrained, "yes" if ratios.bit_exact else "NO"]

    slower = sorted((each for each in changes if each.is_slower_for_nothing), key=lambda each: -max(each.ratios.second))
    note = (
        f"Each field of `paper` is changed alone, on {device_settings.FRAMES} frames of talk. Each figure is a "
        "ratio to `paper`'s: the additions and multiplications in a second of speech, its cycles on each core, and the "
        "cycles to train. A field that acts only under another trainer or scorer is compared under that one. "
        "K-means soon settles on so few frames, so its ratios move by a tenth with the data."
    )
    caption = f"No more arithmetic, yet over {device_settings.TOLERANCE - 1:.0%} more cycles on some core."
    blocks = [Table(header, [*map(row, slower)], caption)] if slower else []
    return Section("Every setting", [note, *blocks, Table(header, [*map(row, changes)], "Every setting", folded=True)])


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

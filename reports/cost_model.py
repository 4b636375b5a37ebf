"""cost-model.html: the profiles' predictions against `measure`, on designs that they were not fitted to."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from firmware_model.cores import CORES
from firmware_model.measurement import Measurement, measure_core
from fixedvq.audio.synthetic import voice
from fixedvq.backgrounds.stand_in import synthetic_background, synthetic_speaker
from fixedvq.corpus import load_corpus
from fixedvq.costs import Estimate, estimate
from fixedvq.costs.sampling import CALIBRATION_SEEDS, random_design
from fixedvq.design import Design
from fixedvq.files.atomic import replace_files
from fixedvq.report import GREY, Figure, Headline, Headlines, Page, Section, Table, draw
from fixedvq.report.page import Cell
from fixedvq.workflows.device import bounded_audio

if TYPE_CHECKING:
    from matplotlib.axes import Axes

SEEDS = range(CALIBRATION_SEEDS.stop, CALIBRATION_SEEDS.stop + 10)
TARGET_PERCENT = 10
SECONDS = 4
SPEECH_RATE = 16000
QUANTITIES = {"instructions_per_second": "instructions a second", "flash_bytes": "flash", "ram_bytes": "RAM"}
ENROLMENT = {"training_instructions": "training alone", "flash_bytes": "flash", "ram_bytes": "RAM"}


@dataclass(frozen=True)
class Check:
    seed: int
    predicted: Estimate
    measured: Measurement
    frames: int  # of audio, pauses included

    def error(self, quantity: str) -> float:
        return _percent(getattr(self.predicted, quantity), getattr(self.measured, quantity))


def build(speech: Path, out: Path) -> None:
    audio = load_corpus(speech / "same-chapter.csv").enrolments[0][0].path
    checks = []
    for seed in SEEDS:
        design = random_design(seed)
        speaker = synthetic_speaker(synthetic_background(design))
        rate = design.frontend.sample_rate
        samples = max(SECONDS * rate, 4 * design.speaker_components * design.frontend.hop)
        pcm = bounded_audio(design, audio, None)[:samples] if rate <= SPEECH_RATE else voice(0, 0, samples / rate, rate)
        for core in CORES:
            measured = measure_core(speaker, core, pcm)
            frames = measured.enrolment.frames if measured.enrolment else None
            predicted = estimate(design, core.name, enrolment_frames=frames)
            checks.append(Check(seed, predicted, measured, design.frontend.frames_in(len(pcm))))
    replace_files(out, {"cost-model.html": _page(checks).html()})


def _page(checks: list[Check]) -> Page:
    worst = {label: max((each.error(name) for each in checks), key=abs) for name, label in QUANTITIES.items()}
    met = sum(all(abs(each.error(name)) <= TARGET_PERCENT for name in QUANTITIES) for each in checks)
    answer = (
        f"{met} of {len(checks)} builds are within {TARGET_PERCENT}% on instructions, flash and RAM. They are "
        f"{len(SEEDS)} random designs on {len(CORES)} emulated cores, and no profile was fitted to any of them. "
        f"Each ran {SECONDS} s or more of real speech (LibriSpeech, © 2014 Vassil Panayotov, CC BY 4.0), or of a "
        f"synthetic voice if its rate is over {SPEECH_RATE:,} Hz, against models of synthetic voices. "
        "Instructions are not cycles, and nothing here checks cycles, time or energy."
    )
    headlines = Headlines([Headline(f"Worst error, {label}", f"{error:+.1f}%") for label, error in worst.items()])
    enrolment = (
        "The prediction is for the frames of speech that the device kept. It leaves out the pauses between them, which "
        "also pass through the front end; the next column adds the predicted front end for each. It trains on noise, "
        "where K-means may need fewer or more iterations than on speech, so training is the least certain figure."
    )
    return Page(
        "Predicted against measured cost",
        [
            Section("The answer", [headlines, answer, *(_figure(checks, name) for name in QUANTITIES)]),
            Section("Verifying", [_verifying(checks, core.name) for core in CORES]),
            Section("Enrolling", [enrolment, _enrolling(checks)]),
            Section("The designs", [_designs({each.seed: each.predicted.design for each in checks})]),
        ],
    )


def _figure(checks: list[Check], quantity: str) -> Figure:
    def paint(axes: Axes) -> None:
        axes.axhspan(-TARGET_PERCENT, TARGET_PERCENT, color=GREY, alpha=0.08)
        for core, marker in zip(CORES, "os^D", strict=False):
            own = [each for each in checks if each.measured.core == core.name]
            sizes = [getattr(each.measured, quantity) / 1000 for each in own]
            axes.semilogx(sizes, [each.error(quantity) for each in own], marker, fillstyle="none", label=core.name)
        axes.xaxis.set_major_formatter("{x:,g}")
        axes.xaxis.set_minor_formatter(lambda value, _: f"{value:,g}" if f"{value:e}"[0] in "25" else "")
        unit = "kB" if quantity.endswith("bytes") else "thousands"
        axes.set(xlabel=f"Measured {QUANTITIES[quantity]}, {unit}", ylabel="Error, %")
        axes.margins(y=0.3)
        axes.legend(ncols=2, loc="upper center", fontsize="small")

    return draw(f"Error of the predicted {QUANTITIES[quantity]}. The band is the target.", paint, height=3.2)


def _verifying(checks: list[Check], core: str) -> Table:
    header = ["seed", *(column for label in QUANTITIES.values() for column in (f"measured {label}", "error"))]
    rows: list[list[Cell]] = []
    for each in (each for each in checks if each.measured.core == core):
        rows.append([str(each.seed)])
        for name in QUANTITIES:
            rows[-1] += [round(getattr(each.measured, name)), f"{each.error(name):+.1f}%"]
        for part in ("frontend", "scoring"):
            pair = each.predicted.instructions_per_frame[part], each.measured.instructions_per_frame[part]
            rows[-1].append(f"{_percent(*pair):+.1f}%")
    return Table([*header, "front end's error", "scoring's error"], rows, f"`{core}`. Sizes are in bytes.")


def _enrolling(checks: list[Check]) -> Table:
    rows: list[list[Cell]] = []
    for each in checks:
        if (predicted := each.predicted.enrolment) and (measured := each.measured.enrolment):
            pauses = (each.frames - measured.frames) * each.predicted.instructions_per_frame["frontend"]
            errors = [_percent(predicted.instructions + added, measured.instructions) for added in (0, pauses)]
            errors += [_percent(getattr(predicted, name), getattr(measured, name)) for name in ENROLMENT]
            trainer = each.predicted.design.training.trainer
            rows.append([str(each.seed), trainer, each.measured.core, *(f"{error:+.1f}%" for error in errors)])
    header = ["seed", "trainer", "core", "instructions", "with pauses", *ENROLMENT.values()]
    return Table(header, rows, "Errors, where the device can enrol.")


def _designs(designs: dict[int, Design]) -> Table:
    header = ("seed", "Hz", "window / hop / FFT", "filters", "dims", "components", "trainer", "scoring", "unrolled")
    rows: list[list[Cell]] = [
        [
            str(seed),
            design.frontend.sample_rate,
            f"{design.frontend.window} / {design.frontend.hop} / {design.frontend.points}",
            design.frontend.filters,
            design.features.dimensions,
            f"{design.background.components} + {design.states * design.speaker_components}",
            design.training.trainer,
            f"{design.scoring.method}, step {design.scoring.frame_step}",
            "yes" if design.firmware.unroll else "no",
        ]
        for seed, design in designs.items()
    ]
    return Table(header, rows, "`fixedvq.costs.sampling.random_design(seed)` gives each in full.")


def _percent(predicted: float, measured: float) -> float:
    return 100 * (predicted / measured - 1)

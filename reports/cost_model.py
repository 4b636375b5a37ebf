"""cost-model.html: the profiles' predictions against `measure`, on designs that they were not fitted to."""

from __future__ import annotations

import sys
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from _conditions import CREDIT

from firmware_model.cores import CORES
from firmware_model.measurement import Measurement, measure_core
from firmware_model.vectors import learnt_from
from fixedvq.audio.synthetic import voice
from fixedvq.background_training.synthetic import synthetic_background, synthetic_speaker
from fixedvq.corpus import load_corpus
from fixedvq.costs import EnrolmentEstimate, Estimate, estimate
from fixedvq.design import Design
from fixedvq.files.atomic import replace_files
from fixedvq.model.training import Job
from fixedvq.report import GREY, Figure, Headline, Headlines, Page, Section, Table, draw
from fixedvq.report.page import Cell
from fixedvq.workflows.device import bounded_audio

sys.path.append(str(Path(__file__).parents[1] / "benchmarks"))

import simulators
from random_designs import checked_designs

if TYPE_CHECKING:
    from matplotlib.axes import Axes

DESIGNS = 10
SECONDS = 4
SPEECH_RATE = 16000
QUANTITIES = {
    "cycles_per_second": "cycles a second",
    "instructions_per_second": "instructions a second",
    "flash_bytes": "flash",
    "ram_bytes": "RAM",
}
ENROLMENT = {"cycles": "cycles", "training_cycles": "training alone", "flash_bytes": "flash", "ram_bytes": "RAM"}


@dataclass(frozen=True)
class Check:
    seed: int
    predicted: Estimate
    measured: Measurement
    told: EnrolmentEstimate | None  # from the frames and pauses that the device heard

    def error(self, quantity: str) -> float:
        return _percent(getattr(self.predicted, quantity), getattr(self.measured, quantity))

    @property
    def deadline_error(self) -> float:
        hertz = self.measured.costs["worst_frame"].cycles * self.predicted.design.frontend.frames_per_second
        return _percent(1e6 * self.predicted.deadline_mhz, hertz)

    def told_error(self, quantity: str) -> float:
        return _percent(getattr(self.told, quantity), getattr(self.measured.enrolment, quantity))

    def enrolment_error(self, quantity: str) -> float:
        return _percent(getattr(self.predicted.enrolment, quantity), getattr(self.measured.enrolment, quantity))


def build(speech: Path, out: Path) -> None:
    audio = load_corpus(speech / "same-chapter.csv").enrolments[0][0].path
    checks = []
    for seed, design in checked_designs(DESIGNS).items():
        speaker = synthetic_speaker(synthetic_background(design))
        rate = design.frontend.sample_rate
        samples = max(SECONDS * rate, 6 * design.speaker_components * design.frontend.hop)
        pcm = bounded_audio(design, audio, None)[:samples] if rate <= SPEECH_RATE else voice(0, 0, samples / rate, rate)
        scorer = speaker.background.scorer
        frames = scorer.features.frames([learnt_from(speaker.background, pcm)])
        job = Job(design, frames, design.speaker_components, scorer.background)
        for core in CORES:
            measured = measure_core(speaker, core, pcm)
            heard = measured.enrolment
            predicted = estimate(design, core.name, enrolment_frames=heard.frames if heard else None)
            told = predicted.enrolment_on(job, heard.pause_frames) if heard else None
            checks.append(Check(seed, predicted, measured, told))
    replace_files(out, _page(checks, simulators.run(DESIGNS)).files("cost-model.html"))


def _page(checks: list[Check], simulated: list[simulators.Check]) -> Page:
    enrolled = [each for each in checks if each.measured.enrolment]
    errors = {label: [each.error(name) for each in checks] for name, label in QUANTITIES.items()}
    errors["the deadline's clock"] = [each.deadline_error for each in checks]
    errors["an enrolment's cycles"] = [each.enrolment_error("cycles") for each in enrolled]
    errors["a known training's cycles"] = [each.told_error("training_cycles") for each in enrolled]
    headlines = Headlines(
        [Headline(f"Worst error, {label}", f"{max(each, key=abs):+.1f}%") for label, each in errors.items()]
    )
    answer = (
        f"These are the profiles' errors against `measure`, for {DESIGNS} random designs on {len(CORES)} emulated "
        f"cores. No profile was fitted to any of them. Each ran {SECONDS} s or more of real speech, or of a synthetic "
        f"voice if its rate is over {SPEECH_RATE:,} Hz, against models of synthetic voices. Nothing checks energy."
    )
    enrolment = (
        "The prediction knows how many frames of speech the device kept, and nothing else about the audio. Its pauses "
        "and its trainer's iterations are those of a synthetic voice. The last two columns are for `enrolment_on`, "
        "which `sweep` uses: it is given the frames and the pauses."
    )
    return Page(
        "Predicted against measured cost",
        [
            Section("The answer", [headlines, answer, *(_figure(checks, name) for name in QUANTITIES)]),
            _simulators(simulated),
            Section("Verifying", [_verifying(checks, core.name) for core in CORES]),
            Section("Enrolling", [enrolment, _enrolling(enrolled)]),
            Section("The designs", [_designs({each.seed: each.predicted.design for each in checks})]),
            Section("The speech", [CREDIT]),
        ],
    )


def _figure(checks: list[Check], quantity: str) -> Figure:
    def paint(axes: Axes) -> None:
        axes.axvline(0, color=GREY, linewidth=1)
        axes.plot(
            [each.error(quantity) for each in checks], [each.measured.core for each in checks], "o", fillstyle="none"
        )
        axes.set(xlabel=f"Error in {QUANTITIES[quantity]}, %", ylim=(len(CORES) - 0.5, -0.5))

    return draw("Each mark is a design.", paint, name=f"error in {QUANTITIES[quantity]}", height=2.8)


def _simulators(checks: list[simulators.Check]) -> Section:
    rows: list[list[Cell]] = []
    for core, simulator in simulators.SIMULATORS.items():
        for phase in simulators.PHASES[1:]:
            own = [each for each in checks if (each.core, each.phase) == (core, phase)]
            measured = max((_percent(each.measured, each.simulated) for each in own), key=abs)
            predicted = [_percent(each.predicted, each.simulated) for each in own if each.predicted]
            profile = f"{max(predicted, key=abs):+.1f}%" if predicted else None
            rows.append([core, simulator, phase, len(own), f"{measured:+.2f}%", profile])
    note = (
        "The same binaries ran on simulators that share nothing with ours, and gave the same bits. The designs are "
        "`lean`, `paper` and the random ones, on a synthetic voice. rp2040js charges nothing for the LR in a PUSH or "
        "the PC in a POP, so it counts two cycles fewer for each such call."
    )
    header = ("core", "simulator", "phase", "designs", "worst measured error", "the profile's")
    return Section("Against other simulators", [note, Table(header, rows, "Errors in cycles.")])


def _verifying(checks: list[Check], core: str) -> Table:
    header = ["seed", *(column for label in QUANTITIES.values() for column in (f"measured {label}", "error"))]
    rows: list[list[Cell]] = []
    for each in (each for each in checks if each.measured.core == core):
        rows.append([str(each.seed)])
        for name in QUANTITIES:
            rows[-1] += [round(getattr(each.measured, name)), f"{each.error(name):+.1f}%"]
        for part in ("frontend", "scoring"):
            pair = each.predicted.cycles_per_frame[part], each.measured.cycles_per_frame[part]
            rows[-1].append(f"{_percent(*pair):+.1f}%")
        rows[-1].append(f"{each.deadline_error:+.1f}%")
    header += ["front end's error", "scoring's error", "deadline's error"]
    return Table(header, rows, f"`{core}`", folded=core != CORES[0].name)


def _enrolling(checks: list[Check]) -> Table:
    rows: list[list[Cell]] = []
    for each in checks:
        assert each.predicted.enrolment and each.measured.enrolment
        pauses = f"{each.measured.enrolment.pause_frames} / {each.predicted.enrolment.pause_frames}"
        errors = [f"{each.enrolment_error(name):+.1f}%" for name in ENROLMENT]
        errors += [f"{each.told_error(name):+.1f}%" for name in ("cycles", "training_cycles")]
        rows.append([str(each.seed), each.predicted.design.training.trainer, each.measured.core, pauses, *errors])
    header = [
        "seed",
        "trainer",
        "core",
        "frames of pause, true / assumed",
        *ENROLMENT.values(),
        "cycles, given the frames",
        "training, given the frames",
    ]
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
    return Table(header, rows, "`random_design(seed)` in `benchmarks/random_designs.py` gives each in full.")


def _percent(predicted: float, measured: float) -> float:
    return 100 * (predicted / measured - 1)

"""Our C beside the peers, with one emulator and the same audio: python benchmarks/device.py SPEECH [PART...]

The parts are `frames` (the front end and the scorer), `training` and `settings`.
"""

from __future__ import annotations

import argparse
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import device_settings
import device_training
import numpy as np
from device_peers import QUIET_GAIN, RATE, Floats, Pcm, Row, is_loud, measure_peers

import fixedvq
from firmware_model.cores import CORES
from firmware_model.measurement import Measurement, measure_core
from fixedvq.audio.reading import read_audio
from fixedvq.background_training.synthetic import synthetic_speaker
from fixedvq.design import NAMED_DESIGNS, Design
from fixedvq.frontend import analyse
from fixedvq.reference.mixture import Gmm
from fixedvq.workflows.device import models_for

OURS, PACKED = "fixedvq", "fixedvq, packed FFT"
SPEAKERS, SECONDS_EACH = 8, 1


@dataclass(frozen=True)
class Results:
    rows: list[Row]  # the `paper` design's front end and scorer, and the peers
    designs: dict[str, list[Measurement]]  # each named design, whole, on each core


def _snr_db(exact: Floats, found: Floats) -> float:
    return float(10 * np.log10(np.sum(exact**2) / np.sum((found - exact) ** 2)))


def _cepstral_snr_db(pcm: Pcm, loud: np.ndarray, design: Design) -> float:
    """Of c1 to c20. The peers' figures count c0 too, which is large and so flatters them."""
    return _snr_db(
        *(
            fixedvq.features(pcm, design=design, reference=each).values[loud].astype(np.float64)
            for each in (True, False)
        )
    )


def _ratio_snr_db(speaker: fixedvq.Speaker, pcm: Pcm) -> float:
    """Against float64 arithmetic on the same features and parameters, as for the peer."""
    scorer = speaker.background.scorer
    probe = scorer.probe([analyse(scorer.design, [pcm])])
    own, others = (
        Gmm(*each.parameters()).log_likelihoods(probe.values / 32) for each in (speaker.mixture, scorer.background)
    )
    return _snr_db(own - others, probe.ratios(speaker.mixture)[:, 0] / 256)


def recordings(speech: Path) -> list[Path]:
    """The first is enrolled from."""
    return [min(folder.iterdir()) for folder in sorted((speech / "speakers").iterdir())[:SPEAKERS]]


def audio(speech: Path) -> tuple[Pcm, Pcm]:
    """An enrolment, and several people's talk."""
    files = recordings(speech)
    talk = np.concatenate([read_audio(path, RATE, start=30, end=30 + SECONDS_EACH) for path in files])
    return read_audio(files[0], RATE, end=24), talk


def run(speech: Path) -> Results:
    enrolment, pcm = audio(speech)
    levels = pcm, np.round(pcm * QUIET_GAIN).astype(np.int16)
    speakers = {name: fixedvq.enroll(enrolment, design=name) for name in NAMED_DESIGNS}
    designs = {
        name: [fixedvq.measure(core.name, model=each, audio=pcm) for core in CORES] for name, each in speakers.items()
    }
    wide, packed = (fixedvq.load_design("paper", {"frontend.fft": form}) for form in ("wide", "packed"))
    cepstra, packed_cepstra = (
        [_cepstral_snr_db(each, is_loud(pcm), form) for each in levels] for form in (wide, packed)
    )
    ratios = [_ratio_snr_db(speakers["paper"], each) for each in levels]
    rows = []
    for ours in designs["paper"]:
        rows.append(_row(OURS, "frontend", ours, ours.frontend_flash_bytes, cepstra))
        rows.append(_row(OURS, "scoring", ours, ours.flash_bytes - ours.frontend_flash_bytes, ratios))
    stand_in = synthetic_speaker(models_for([], packed)[0])  # the front end's cost does not depend on the models
    for core in CORES:
        ours = measure_core(stand_in, core, pcm, enrol=False)
        rows.append(_row(PACKED, "frontend", ours, ours.frontend_flash_bytes, packed_cepstra))
    rows += measure_peers(pcm, CORES)
    order = [core.name for core in CORES]
    return Results(sorted(rows, key=lambda row: (order.index(row.core), row.stage)), designs)


def _row(name: str, part: str, ours: Measurement, flash_bytes: int, snrs: list[float]) -> Row:
    counts = round(ours.instructions_per_frame[part]), round(ours.cycles_per_frame[part])
    return Row(name, part, ours.core, *counts, flash_bytes, ours.ram_bytes, *snrs)


def print_frames(speech: Path) -> None:
    sizes = "".join(f"{title:>8}" for title in ("flash", "RAM", "SNR dB", "quiet"))
    print(f"{'core':14}{'stage':44}{'instructions':>13}{'cycles':>11}{sizes}")
    for row in run(speech).rows:
        print(
            f"{row.core:14}{row.stage:10}{row.name:34}{row.instructions:13,}{row.cycles:11,}"
            f"{row.flash_bytes:8,}{row.ram_bytes:8,}{row.snr_db:8.1f}{row.quiet_snr_db:8.1f}"
        )


def print_training(speech: Path) -> None:
    found = device_training.run(speech, *audio(speech))
    for (peer, core), cycles in found.peers.items():
        print(f"{core:14}{'':6}{peer:18}{cycles:8.2f} cycles a term, to label only")
    for (trainer, compiler, core), each in found.trainers.items():
        cycles = each.costs["training"].cycles
        a_term = f", {cycles / found.terms:.2f} a term" * (trainer == "kmeans")
        print(f"{core:14}{compiler:6}{trainer:18}{cycles / 1e6:8.1f} M cycles{a_term}", *each.mismatches)
    for (form, compiler, core), each in found.scorers.items():
        cycles, default = (one.cycles_per_frame["scoring"] for one in (each, found.scorers["default", compiler, core]))
        print(f"{core:14}{compiler:6}{form:18}{cycles:8,.0f} cycles a frame, {cycles / default:.2f}x", *each.mismatches)


def print_settings(speech: Path, only: list[str]) -> None:
    cores = ", ".join(core.name for core in device_training.TIMED_CORES)
    print(f"Over `paper`: arithmetic | cycles a second on {cores} | cycles to train")
    for change in device_settings.run(speech, recordings(speech)[0], tuple(only)):
        ratios = change.ratios
        figures = (
            " ".join(f"{each:5.2f}" for each in part) for part in ([ratios.arithmetic], ratios.second, ratios.training)
        )
        notes = ["NOT BIT-EXACT"] * (not ratios.bit_exact) + ["slower for nothing"] * change.is_slower_for_nothing
        print(f"{f'{change.key} = {change.value}':44}{' | '.join(figures)}", *notes, flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("speech", type=Path, help="the folder that holds speakers/")
    parser.add_argument("parts", nargs="*", metavar="PART", default=[], help="by default, all three")
    parser.add_argument("--only", nargs="+", default=[""], metavar="KEY", help="settings whose keys start so")
    given = parser.parse_args()
    parts = {"frames": print_frames, "training": print_training, "settings": partial(print_settings, only=given.only)}
    if unknown := set(given.parts) - set(parts):
        parser.error(f"no part is called {unknown.pop()}; give {', '.join(parts)}")
    for name in given.parts or parts:
        parts[name](given.speech)


if __name__ == "__main__":
    main()

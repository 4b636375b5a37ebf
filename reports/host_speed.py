"""host-speed.html: each feature's time beside its fastest peer's, from one run of benchmarks/host.py."""

from __future__ import annotations

import json
import os
import platform
import subprocess
import sys
from pathlib import Path

from _conditions import CREDIT

from fixedvq.files.atomic import replace_files
from fixedvq.progress import cores
from fixedvq.report import Page, Section, Table
from fixedvq.report.page import Cell

BENCHMARK = Path(__file__).parents[1] / "benchmarks" / "host.py"
INTERFACES = {
    "Python": (
        "Python calls",
        "One thread on each side. Our estimators' times include scaling and narrowing the array.",
    ),
    "command": (
        "Commands",
        "Whole processes, with every core. The peers are the scripts that a user would write, in "
        "benchmarks/host_peers.py. They only train and score: they make no decisions, intervals or report.",
    ),
    "C": (
        "The exported C",
        "Built with cc -O3 -march=native. It takes one frame at a time, and the peers take all at once.",
    ),
}


def build(speech: Path, out: Path) -> None:
    command = [sys.executable, BENCHMARK, speech, "--json"]
    unlimited = {name: value for name, value in os.environ.items() if not name.endswith("_NUM_THREADS")}
    timings = [json.loads(line) for line in subprocess.check_output(command, env=unlimited, text=True).splitlines()]
    header = ("feature", "input", "ours, ms", "fastest peer", "its time, ms", "speed-up")
    sections = [
        Section(title, [note, Table(header, [_row(**each) for each in timings if each["interface"] == interface])])
        for interface, (title, note) in INTERFACES.items()
    ]
    machine = f"Best of several alternating runs on {cores()} {platform.machine()} cores. Only the ratios carry over."
    replace_files(
        out,
        {"host-speed.html": Page("Speed on the host", [*sections, Section("The speech", [CREDIT])], machine).html()},
    )


def _row(feature: str, interface: str, size: str, seconds: float, peer: str, peer_seconds: float | None) -> list[Cell]:
    beside = [1000 * peer_seconds, f"{peer_seconds / seconds:.1f}×"] if peer_seconds else [None, None]
    return [feature, size, 1000 * seconds, peer, *beside]

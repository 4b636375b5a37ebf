"""A background with calibrated thresholds, from a corpus."""

from __future__ import annotations

from pathlib import Path

from fixedvq.backgrounds import train_background
from fixedvq.corpus import load_clips
from fixedvq.design import DesignSource, load_design
from fixedvq.files.kinds import Kind
from fixedvq.files.outputs import Location, check_file
from fixedvq.progress import SILENT, Progress
from fixedvq.verifier import storage
from fixedvq.verifier.models import Background


def train(
    corpus: Location,
    out: Location | None = None,
    design: DesignSource = "accurate",
    *,
    credit: str | None = None,
    raw_rate: int | None = None,
    raw_format: str | None = None,
    progress: Progress = SILENT,
) -> Background:
    """Use every speaker of the corpus, whatever their role. The model records `credit`, or else the corpus's name."""
    chosen = load_design(design)
    if out is not None:
        check_file(out, Kind.BACKGROUND)
    clips = load_clips(corpus, raw_rate, raw_format, rate=chosen.frontend.sample_rate)
    source = credit or Path(corpus).resolve().name
    background = train_background(chosen, clips, source=source, progress=progress)
    if out is not None:
        storage.save(background, out)
    return background

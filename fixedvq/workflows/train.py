"""A background with calibrated thresholds, from a corpus."""

from __future__ import annotations

from pathlib import Path

from fixedvq.backgrounds import train_background
from fixedvq.corpus import load_clips
from fixedvq.design import DesignSource, load_design
from fixedvq.files.outputs import Location, check_writable
from fixedvq.progress import SILENT, Progress
from fixedvq.verifier import storage
from fixedvq.verifier.models import Background
from fixedvq.workflows.sources import paths_among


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
    clips = load_clips(corpus, raw_rate, raw_format, rate=chosen.frontend.sample_rate)
    lists = [Path(corpus, name) for name in ("wav.scp", "utt2spk", "segments") if Path(corpus).is_dir()]
    inputs = paths_among([corpus, design, *lists, *(clip.path for clip in clips)])
    if out is not None:
        check_writable(out, False, inputs)
    source = credit or Path(corpus).resolve().name
    background = train_background(chosen, clips, source=source, progress=progress)
    if out is not None:
        storage.save(background, out, inputs)
    return background

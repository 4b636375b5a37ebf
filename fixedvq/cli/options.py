"""Options that several commands share."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

if TYPE_CHECKING:
    from fixedvq.design import Design

DESIGNS = "paper, lean, accurate, phrase, or a TOML file."

DesignName = Annotated[str, Option("--design", help=DESIGNS)]
OptionalDesign = Annotated[str | None, Option("--design", help=DESIGNS)]
Settings = Annotated[list[str] | None, Option("--set", metavar="KEY=VALUE", help="Change a field of the design.")]
Trainer = Annotated[str | None, Option(help="kmeans, lbg, em, onepass, map or segmental.")]
Seed = Annotated[int | None, Option(help="Seed of the training start.")]
Corpus = Annotated[Path, Argument(help="A manifest, a folder of speakers' folders, or a Kaldi data folder.")]
Trials = Annotated[Path | None, Option(help="A Kaldi or VoxCeleb trial list.")]
Audio = Annotated[Path, Argument(help="An audio file.")]
SpeakerModel = Annotated[Path, Argument(help="A speaker's model: a file from `enroll`, or a device's bytes.")]
Model = Annotated[Path | None, Option(help="A model's file. A speaker's or a background's brings its design.")]
SampleAudio = Annotated[Path | None, Option("--audio", help="Audio to run; by default a synthetic voice.")]
DeviceBackground = Annotated[
    str | None, Option("--background", help="For a device's bytes: their background's file, or its design's name.")
]
Only = Annotated[str | None, Option(help="frontend: just the part from samples to log mel powers and cepstra.")]
InputFraction = Annotated[int | None, Option(help="For an estimator: bits below the point in the rows that C takes.")]
RawRate = Annotated[int | None, Option(help="Sample rate of headerless PCM.")]
RawFormat = Annotated[
    str | None, Option(help="Its samples, by FFmpeg's name: s16le (the default), s16be, u16le, s32le, f32le, u8...")
]
FalseAcceptRate = Annotated[float, Option(help="Share of impostors to let in: 0.01 is 1%.")]
OutFolder = Annotated[Path, Option("--out", help="Folder to write into.")]
OutFile = Annotated[Path, Option("--out", help="File to write.")]
Overwrite = Annotated[
    bool, Option("--overwrite", help="Replace --out even if it is another speaker's model, or an array of yours.")
]
Seeds = Annotated[int, Option(help="Average over this many seeds, from --seed up.")]
Json = Annotated[bool, Option("--json", help="Print one JSON object.")]


def _changes(settings: list[str] | None, trainer: str | None = None, seed: int | None = None) -> dict[str, Any]:
    """The design fields that --set and its shortcuts name."""
    from fixedvq.design import parse_settings

    shortcuts = {"training.trainer": trainer, "training.seed": seed}
    return parse_settings(settings or []) | {key: value for key, value in shortcuts.items() if value is not None}


def chosen_design(name: str, settings: list[str] | None, trainer: str | None = None, seed: int | None = None) -> Design:
    from fixedvq.design import load_design

    return load_design(name, _changes(settings, trainer, seed))


def design_over(
    model: str | Path | None,
    name: str | None,
    settings: list[str] | None,
    trainer: str | None,
    seed: int | None,
    *,
    background: str | None = None,
    default: str = "paper",
) -> Design | None:
    """The design that the options ask for, if they ask for any. Without a name, they change the model's design."""
    from fixedvq.design import load_design
    from fixedvq.workflows.sources import open_background, open_speaker

    changes = _changes(settings, trainer, seed)
    if name is None and not changes:
        return None
    if name or not model:
        return load_design(name or default, changes)
    own = open_speaker(model, background).background if background else open_background(model)
    return load_design(own.design, changes)

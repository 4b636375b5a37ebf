"""Remake the shipped backgrounds: python -m fixedvq.background_training SPEECH [DESIGN ...]

SPEECH holds the folders `background`, `training`, `rooms` and `noise`, as docs/decisions.md describes.
"""

import sys
from pathlib import Path

from fixedvq.audio.channels import Surroundings
from fixedvq.audio.reading import read_audio
from fixedvq.background_training.training import train_background
from fixedvq.backgrounds.shipped import shipped_path
from fixedvq.corpus import Clip
from fixedvq.design import NAMED_DESIGNS, load_design
from fixedvq.verifier import storage

CREDIT = (
    "LibriSpeech (c) 2014 by Vassil Panayotov, CC BY 4.0, https://www.openslr.org/12; "
    "speechocean762 (Zhang and others, 2021), CC BY 4.0, https://www.openslr.org/101; "
    "rooms from https://github.com/itsmusician/IR-Library, MIT; "
    "household sounds from https://github.com/OpenVoiceOS/ovos-ww-community-dataset, public domain"
)
KEPT_FOR_TESTS = ("college-house-office.flac", "old-home-living-room.flac", "0.opus")


def sources(speech: Path, rate: int) -> tuple[list[Clip], Surroundings]:
    clips = [Clip(f"background/{path.stem}", path) for path in sorted(speech.glob("background/*.flac"))]
    for path in sorted(speech.glob("training/*/*/*.opus")):
        clips.append(Clip("/".join(path.parts[-3:-1]), path))
    rooms, noises = (
        [read_audio(path, rate) for path in sorted(speech.glob(pattern)) if path.name not in KEPT_FOR_TESTS]
        for pattern in ("rooms/*.flac", "noise/*.opus")
    )
    return clips, Surroundings(rooms, noises)


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    for name in sys.argv[2:] or NAMED_DESIGNS:
        design = load_design(name)
        clips, surroundings = sources(Path(sys.argv[1]), design.frontend.sample_rate)
        storage.save(train_background(design, clips, source=CREDIT, surroundings=surroundings), shipped_path(name))
        print(shipped_path(name))

"""Remake the shipped backgrounds: python -m fixedvq.backgrounds FOLDER, with one LibriSpeech FLAC a speaker in it."""

import sys
from pathlib import Path

from fixedvq.backgrounds.shipped import CREDIT, shipped_path
from fixedvq.backgrounds.training import train_background
from fixedvq.corpus import Clip
from fixedvq.design import NAMED_DESIGNS, load_design
from fixedvq.verifier import storage

if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    clips = [Clip(path.stem, path) for path in sorted(Path(sys.argv[1]).glob("*.flac"))]
    for name in NAMED_DESIGNS:
        storage.save(train_background(load_design(name), clips, source=CREDIT), shipped_path(name))
        print(shipped_path(name))

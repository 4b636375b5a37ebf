"""Remake the speaker network's shipped weights: python -m fixedvq.network_training SPEECH

It needs the `network` extra. SPEECH holds the folders `background`, `training`, `more`, `rooms` and `noise`.
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from rich.progress import track

from fixedvq.audio.reading import read_audio
from fixedvq.background_training.__main__ import CREDIT, sources
from fixedvq.design import load_design
from fixedvq.design.network import FRONT_END, WEIGHTS_PATH, Weights
from fixedvq.network_training.learning import Model, Recipe, batch_of, learn
from fixedvq.network_training.pieces import Recording, simulate
from fixedvq.network_training.quantising import quantised

PIECES = 70_000
MORE_CREDIT = "Speech Commands (Pete Warden, 2018), CC BY 4.0"


def recordings(speech: Path, rate: int) -> list[Recording]:
    """LibriSpeech counts twice, since only its speakers have several sessions. `background` is from it too."""
    paths = {path: ("librispeech", path.stem) for path in sorted(speech.glob("background/*.flac"))}
    for path in (*sorted(speech.glob("training/*/*/*.opus")), *sorted(speech.glob("more/*/*/*.opus"))):
        paths[path] = (path.parts[-3], path.parts[-2])
    numbers = {name: number for number, name in enumerate(dict.fromkeys(paths.values()))}
    return [
        Recording(numbers[name], read_audio(path, rate), 1 + (name[0] == "librispeech")) for path, name in paths.items()
    ]


def train_network(speech: Path, count: int, recipe: Recipe) -> Weights:
    design = load_design(settings=FRONT_END | {"network.enabled": True})
    voices = recordings(speech, design.frontend.sample_rate)
    surroundings = replace(sources(speech, design.frontend.sample_rate)[1], talkers=[each.pcm for each in voices])
    pieces = simulate(design, voices, surroundings, count, seed=0)
    torch.manual_seed(0)
    model = Model()
    for _ in track(learn(model, pieces, recipe), "Training", recipe.steps):
        pass
    typical, _ = batch_of(pieces, replace(recipe, batch=5000), np.random.default_rng(0))
    return quantised(model, typical, f"{CREDIT}; {MORE_CREDIT}")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    torch.set_flush_denormal(True)
    weights = train_network(Path(sys.argv[1]), PIECES, Recipe())
    np.savez(WEIGHTS_PATH, allow_pickle=False, credit=weights.credit, **weights.arrays)
    print(WEIGHTS_PATH, weights.digest)

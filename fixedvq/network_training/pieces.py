"""What the network learns from: pieces of speech, each heard through a simulated channel."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fixedvq.audio.channels import Channel, Surroundings
from fixedvq.audio.framing import Pcm
from fixedvq.background_training.simulation import stretch_of
from fixedvq.design import Design
from fixedvq.frontend import analyse
from fixedvq.verifier.embedding import Embedder

SECONDS = 4.0
LEAST_FRAMES, MOST_FRAMES = 80, 256  # that the network hears of a piece
SPEEDS = (0.86, 0.93, 1.0, 1.07, 1.14)  # each makes another speaker of a voice
PIECES_A_CHANNEL = 50  # drawing a channel takes as long as applying it 15 times


@dataclass(frozen=True, eq=False)
class Recording:
    speaker: int
    pcm: Pcm
    weight: float  # how often a second of it is drawn


def simulate(
    design: Design, recordings: Sequence[Recording], surroundings: Surroundings, count: int, seed: int
) -> NDArray[np.void]:
    """Pieces, each with its `speaker`, its `length` in frames and its `inputs`."""
    rng, front, embedder = np.random.default_rng(seed), design.frontend, Embedder.of(design)
    pieces = np.zeros(count, [("speaker", "i8"), ("length", "i8"), ("inputs", "i1", (MOST_FRAMES, front.filters))])
    shares = np.array([len(each.pcm) * each.weight for each in recordings])
    for turn, drawn in enumerate(rng.choice(len(recordings), count, p=shares / shares.sum())):
        if turn % PIECES_A_CHANNEL == 0:
            channel = Channel.draw(front.sample_rate, rng, surroundings)
        recording, speed = recordings[drawn], int(rng.integers(len(SPEEDS)))
        pcm = stretch_of(recording.pcm, round(SECONDS * front.sample_rate), rng)
        inputs = embedder.inputs(analyse(design, [channel.apply(pcm, rng, SPEEDS[speed])]))[:MOST_FRAMES]
        pieces["speaker"][turn], pieces["length"][turn] = recording.speaker * len(SPEEDS) + speed, len(inputs)
        pieces["inputs"][turn, : len(inputs)] = inputs
    return pieces[pieces["length"] >= LEAST_FRAMES]

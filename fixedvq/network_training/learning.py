"""The network in PyTorch, and its training to tell speakers apart by an additive-margin softmax."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from fixedvq.design.network import BAND_STRIDE, FRAMES_A_STEP

# Each layer's output channels, and the steps and bands that it spans. The frames of a step are the first channels.
LAYERS = ((16, 2, 4), (24, 2, 3), (64, 1, 5), (64, 2, 1), (128, 1, 1))
EMBEDDING = 64
INPUT_SCALE = 1 / 8  # brings the inputs' deviation near 1


@dataclass(frozen=True)
class Recipe:
    steps: int = 40_000
    batch: int = 128
    frames: int = 140  # heard of a piece: about 2.5 s of talk
    rate: float = 0.006  # the highest learning rate
    decay: float = 0.05  # of the weights; ten hours of speech are soon learnt by heart
    scale: float = 24.0  # of the cosines, as logits
    margin: float = 0.2  # by which a speaker's own cosine must win
    gentle_steps: int = 4000  # over which the margin grows; the rate takes a tenth of them
    colouring: float = 0.75  # deviation of each of four random cosines over the bands, in steps of the input


class Layer(nn.Module):
    def __init__(self, inputs: int, outputs: int, steps: int, bands: int) -> None:
        super().__init__()
        self.span = (steps, bands, inputs)
        self.weight = nn.Linear(steps * bands * inputs, outputs).weight  # a matrix, as Muon needs
        self.norm = nn.BatchNorm1d(outputs)

    def forward(self, x: Tensor) -> Tensor:
        """The input and the output are pieces x steps x bands x channels."""
        steps, bands, _ = self.span
        if bands == x.shape[2]:  # the same as the convolution, and three times as fast
            spans = [x[:, each : x.shape[1] - steps + 1 + each] for each in range(steps)]
            sums = functional.linear((torch.cat(spans, 2) if steps > 1 else x).flatten(2), self.weight)[:, :, None]
        else:
            weight = self.weight.view(-1, *self.span).permute(0, 3, 1, 2)
            sums = functional.conv2d(x.permute(0, 3, 1, 2), weight, stride=(1, BAND_STRIDE)).permute(0, 2, 3, 1)
        return self.norm(sums.flatten(0, 2)).relu_().view(sums.shape)


class Model(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        channels = [FRAMES_A_STEP, *(each[0] for each in LAYERS)]
        self.layers = nn.Sequential(*(Layer(inputs, *each) for inputs, each in zip(channels, LAYERS, strict=False)))
        self.pooled_norm = nn.BatchNorm1d(2 * channels[-1], affine=False)
        self.projection = nn.Linear(2 * channels[-1], EMBEDDING, bias=False)
        self.embedding_norm = nn.BatchNorm1d(EMBEDDING, affine=False)

    def forward(self, inputs: Tensor) -> Tensor:
        with torch.autocast("cpu"):
            outputs = self.layers(as_steps(inputs))
        outputs = outputs.flatten(2).float()
        mean = outputs.mean(1)
        deviation = (outputs.square().mean(1) - mean.square()).clamp(min=1e-4).sqrt()
        return self.embedding_norm(self.projection(self.pooled_norm(torch.cat([mean, deviation], 1))))


def as_steps(inputs: Tensor) -> Tensor:
    """From pieces x frames x bands to pieces x steps x bands x channels."""
    return inputs.unflatten(1, (-1, FRAMES_A_STEP)).transpose(2, 3).contiguous() * INPUT_SCALE


def batch_of(pieces: NDArray[np.void], recipe: Recipe, rng: np.random.Generator) -> tuple[Tensor, Tensor]:
    """Stretches of random pieces, newly coloured, and their speakers. A short piece is repeated."""
    drawn = rng.integers(len(pieces), size=recipe.batch)
    lengths = pieces["length"][drawn, None]
    frames = (rng.integers(np.maximum(lengths - recipe.frames, FRAMES_A_STEP)) + np.arange(recipe.frames)) % lengths
    inputs = pieces["inputs"][drawn[:, None], frames]
    cosines = np.cos(np.outer(np.arange(1, 5), np.linspace(0, np.pi, inputs.shape[2])))
    colours = rng.normal(0, recipe.colouring, (recipe.batch, 1, len(cosines))) @ cosines
    return torch.from_numpy(inputs + colours.astype(np.float32)), torch.from_numpy(pieces["speaker"][drawn])


def learn(model: Model, pieces: NDArray[np.void], recipe: Recipe) -> Iterator[float]:
    """Train the model, and yield each step's loss."""
    rng = np.random.default_rng(0)
    centres = nn.Parameter(0.1 * torch.randn(int(pieces["speaker"].max()) + 1, EMBEDDING))
    matrices, vectors = ([each for each in model.parameters() if each.ndim == rank] for rank in (2, 1))
    optimisers = (
        torch.optim.Muon(matrices, recipe.rate, recipe.decay, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW([centres, *vectors], recipe.rate, weight_decay=recipe.decay, fused=True),
    )
    for step in range(recipe.steps):
        grown, left = (step + 1) / recipe.gentle_steps, 1 - step / recipe.steps
        inputs, speakers = batch_of(pieces, recipe, rng)
        embeddings = recipe.scale * functional.normalize(model(inputs))
        with torch.autocast("cpu"):
            logits = embeddings @ centres.T
        logits[torch.arange(recipe.batch), speakers] -= recipe.scale * recipe.margin * min(1, grown)
        loss = functional.cross_entropy(logits, speakers)
        loss.backward()
        for optimiser in optimisers:
            optimiser.param_groups[0]["lr"] = recipe.rate * min(10 * grown, 1, 2 * left)
            optimiser.step()
            optimiser.zero_grad()
        with torch.no_grad():
            centres /= centres.norm(dim=1, keepdim=True)
        yield loss.item()

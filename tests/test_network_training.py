"""The speaker network's trainer. Without PyTorch, only its pieces of speech are tested."""

import numpy as np
import pytest

from fixedvq import load_design
from fixedvq.audio.channels import Surroundings
from fixedvq.audio.synthetic import voice
from fixedvq.design.network import Weights
from fixedvq.network_training.pieces import SPEEDS, Recording, simulate
from fixedvq.reference.embedding import Embedder
from fixedvq.reference.frontend import analyse

DESIGN = load_design("accurate", {"network.enabled": True})


@pytest.fixture(scope="module")
def pieces():
    voices = [Recording(speaker, voice(speaker, 0, 8, 16000), weight) for speaker, weight in enumerate((1, 4, 0))]
    return simulate(DESIGN, voices, Surroundings(), 100, seed=0)


def test_voices_are_drawn_by_weight_and_each_speed_is_a_speaker(pieces):
    assert set(pieces["speaker"]) <= set(range(2 * len(SPEEDS))) and len(set(pieces["speaker"])) > len(SPEEDS)
    assert np.mean(pieces["speaker"] >= len(SPEEDS)) == pytest.approx(0.8, abs=0.12)


def test_training_learns_and_its_8_bit_weights_give_the_same_embedding(pieces):
    torch = pytest.importorskip("torch", reason="only remaking the weights needs the `network` extra")
    from fixedvq.network_training.learning import Model, Recipe, batch_of, learn
    from fixedvq.network_training.quantising import quantised, whitening_of

    torch.manual_seed(0)
    model, recipe = Model(), Recipe(steps=80, batch=32, gentle_steps=40, margin=0)
    losses = list(learn(model, pieces, recipe))
    assert np.mean(losses[-10:]) < 0.5 * np.mean(losses[:5])
    typical, _ = batch_of(pieces, Recipe(), np.random.default_rng(0))
    weights = quantised(model, typical, "")
    shipped = Weights.shipped().arrays
    assert {name: (x.shape, x.dtype) for name, x in weights.arrays.items()} == {
        name: (x.shape, x.dtype) for name, x in shipped.items()
    }
    twin, recording = Embedder(DESIGN, weights), analyse(DESIGN, [voice(0, 1, 4, 16000)])
    inputs = twin.inputs(recording)
    expected = model(torch.tensor(inputs[None, : (len(inputs) - 3) // 4 * 4]).float())[0].detach().numpy()
    expected = whitening_of(model(typical).detach().numpy()) @ expected
    assert twin.embedding(recording) @ expected / np.linalg.norm(expected) > 0.99

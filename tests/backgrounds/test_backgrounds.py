import numpy as np
import pytest

import fixedvq
from fixedvq import InputError, InputWarning, load_design
from fixedvq.audio.synthetic import write_corpus
from fixedvq.backgrounds import shipped_background, synthetic_background, synthetic_speaker, train_background
from fixedvq.backgrounds.shipped import CREDIT, shipped_path
from fixedvq.corpus import Clip
from fixedvq.design import NAMED_DESIGNS
from fixedvq.verifier import storage

REBUILD = "run python -m fixedvq.backgrounds SPEECH/background"


@pytest.mark.parametrize("name", NAMED_DESIGNS)
def test_shipped_backgrounds_have_the_named_designs_and_a_credit(name):
    background = storage.load(shipped_path(name))
    assert background.design == load_design(name), REBUILD
    assert "CC BY 4.0" in background.origin.source and not background.origin.synthetic
    assert (np.diff(background.thresholds.table_q8, axis=0) <= 0).all()


def test_a_shipped_background_is_what_training_gives_now(speech):
    clips = [Clip(path.stem, path) for path in sorted((speech / "background").glob("*.flac"))]
    fresh, shipped = train_background(load_design("lean"), clips, source=CREDIT), storage.load(shipped_path("lean"))
    # The simulated channels are made in floating point, whose last bits may differ between machines.
    assert np.abs(fresh.verifier.features.scaling - shipped.verifier.features.scaling).max() <= 2, REBUILD
    assert np.abs(fresh.thresholds.at() - shipped.thresholds.at()).max() <= 16, REBUILD
    assert fresh.origin == shipped.origin


def test_a_shipped_background_serves_only_designs_that_leave_it_valid():
    stricter = load_design("lean", {"decision.variety": 0.6})
    assert shipped_background(stricter).design == stricter
    for change in ({"features.bits": 6}, {"scoring.best": 1}, {"decision.length_gain": 0}):
        assert shipped_background(load_design("lean", change)) is None


@pytest.mark.parametrize(
    "settings",
    [
        {"features.pca": 8, "scoring.method": "codebook", "frontend.sample_rate": 8000},
        {"training.trainer": "segmental", "training.states": 4, "training.components": 8},
        {"silence.margin_db": 40, "frontend.hop_ms": 100, "background.components": 1, "training.components": 2},
    ],
)
def test_unusual_designs_get_a_synthetic_background_that_can_be_stored(settings):
    speaker = synthetic_speaker(synthetic_background(load_design("paper", settings)))
    again = storage.decode(storage.encode(speaker))
    assert again.to_bytes() == speaker.to_bytes() and again.background.origin.synthetic
    assert again.background.design == load_design("paper", settings)


def test_few_speakers_get_a_warning_and_too_few_a_refusal(tmp_path):
    few = write_corpus(tmp_path / "few", 16000, speakers=4, background_speakers=4, tests=1)
    with pytest.warns(InputWarning, match="only 8 speakers"):
        background = fixedvq.train(few, design="lean")
    with pytest.raises(InputError, match="outside what this model was calibrated for"):
        background.thresholds.at(0.001)
    with pytest.raises(InputError, match="5 speakers cannot give a safe threshold"):
        fixedvq.train(write_corpus(tmp_path / "fewer", 16000, speakers=2, background_speakers=3, tests=1))

import numpy as np
import pytest

import fixedvq
from fixedvq import InputError, InputWarning, load_design
from fixedvq.audio.synthetic import write_corpus
from fixedvq.background_training import synthetic_background, synthetic_speaker, train_background
from fixedvq.background_training.recipe import RECIPE
from fixedvq.backgrounds.shipped import shipped_background, shipped_path
from fixedvq.corpus import load_corpus
from fixedvq.design import NAMED_DESIGNS
from fixedvq.frontend import analyse
from fixedvq.verifier import storage
from fixedvq.verifier.verdicts import Verifier

REBUILD = "run python -m fixedvq.background_training SPEECH"


@pytest.mark.parametrize("name", NAMED_DESIGNS)
def test_shipped_backgrounds_have_the_named_designs_and_a_credit(name):
    background = storage.load(shipped_path(name))
    assert background.design == load_design(name), REBUILD
    assert background.decider.recipe == RECIPE.digest, REBUILD
    assert "CC BY 4.0" in background.origin.source and not background.origin.synthetic
    assert (np.diff(background.decider.thresholds_q8) < 0).all() and not background.origin.cautions


def test_training_on_twenty_people_of_one_microphone_beats_the_shipped_background(speech):
    corpus = load_corpus(speech / "an4.csv", with_background=False)
    known = corpus.speakers[::4][:20]
    with pytest.warns(InputWarning, match="only 20 speakers"):
        trained = train_background(load_design("lean"), [each for each in corpus.clips if each.speaker in known])
    others = [
        (name, clips) for name, clips in zip(corpus.speakers, corpus.enrolments, strict=True) if name not in known
    ]
    tests = [each for each in corpus.tests if each.speaker not in known]
    own, rates = np.array([[name == each.speaker for each in tests] for name, _ in others]), []
    for background in (trained, storage.load(shipped_path("lean"))):
        heard = {clip: analyse(background.design, clip.blocks(16000)) for clip in corpus.clips}
        verifier = Verifier.of_recordings(background, [heard[each] for each in tests])
        speakers = (background.enroll([heard[each] for each in clips]) for _, clips in others)
        verdicts = np.array([verifier.verdicts(each) for each in speakers])
        accepted = verdicts["decision"] == fixedvq.Decision.ACCEPT.value
        rates.append((accepted[~own].mean(), 1 - accepted[own].mean()))
    assert rates[0][0] <= 0.02 and rates[0][1] < rates[1][1]


def test_a_shipped_background_serves_only_designs_that_leave_it_valid():
    stricter = load_design("lean", {"decision.least_enrolment_s": 8})
    assert shipped_background(stricter).design == stricter
    for change in ({"features.bits": 6}, {"scoring.best": 1}, {"decision.window_s": 3}):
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
    few = write_corpus(tmp_path / "few", 16000, speakers=12, background_speakers=4, tests=1)
    with pytest.warns(InputWarning, match="only 1. speakers"):
        background = fixedvq.train(few, design="lean", effort=0.1)
    with pytest.raises(InputError, match="outside what this model was calibrated for"):
        background.threshold_q8(0.001)
    with pytest.raises(InputError, match="speakers with enough speech cannot give a safe decision"):
        fixedvq.train(write_corpus(tmp_path / "fewer", 16000, speakers=4, background_speakers=4, tests=1))

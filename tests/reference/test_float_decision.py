"""The integer decision against its float twin, input by input."""

from dataclasses import replace

import numpy as np
import pytest

from fixedvq import frontend, load_design
from fixedvq.audio.synthetic import voice
from fixedvq.compiler.language import as_record, place_of
from fixedvq.evaluation.quantisation import dequantised_background
from fixedvq.kernels.verifier import decision as kernel
from fixedvq.kernels.verifier.summary import Measures
from fixedvq.model.scorer import Scorer
from fixedvq.reference import decision
from fixedvq.reference import frontend as float_frontend
from fixedvq.verifier.decision import Decider, Network
from fixedvq.verifier.models import Background
from fixedvq.verifier.verdicts import Verifier

RATE = 16000


def quiet(seconds):
    return np.random.default_rng(0).normal(0, 10, round(seconds * RATE)).astype(np.int16)


def talk(speaker, take, seconds):
    return voice(speaker, take, seconds, RATE)


def both(design, samples):
    return [[each.analyse(design, [pcm]) for pcm in samples] for each in (frontend, float_frontend)]


def random_background(design):
    """Random weights read every input, as a trained network need not."""
    random, blank = np.random.default_rng(0), Decider.blank()
    scorer = Scorer.train(design, [frontend.analyse(design, [talk(100 + n, 0, 4)]) for n in range(8)])
    zeros = Network.blank(kernel.OWNER_INPUTS, kernel.OWNER_UNITS)
    owner = Network(*(random.integers(-64, 64, each.shape, np.int16) for each in (zeros.hidden, zeros.output)))
    return Background(scorer, replace(blank, owner=owner))


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("lean", {}),
        ("accurate", {"background.components": 16, "scoring.frame_step": 2, "network.enabled": True}),
        ("paper", {"training.trainer": "lbg", "training.components": 8, "scoring.method": "codebook"}),
        ("paper", {"training.trainer": "segmental", "training.states": 2, "training.components": 2}),
    ],
)
def test_every_input_and_the_odds_are_near_the_twins(name, settings):
    design = load_design(name, settings)
    fixed = random_background(design)
    exact = dequantised_background(fixed)
    enrolments = both(design, [talk(0, 0, 7), np.r_[quiet(2), talk(0, 1, 7)]])
    later = np.r_[talk(2, 2, 3), quiet(12), talk(0, 3, 2), quiet(1)]
    tests = both(design, [talk(0, 2, 3), talk(1, 2, 3), talk(0, 4, 9), later, talk(0, 5, 0.6), quiet(1), quiet(0)])
    speaker, twin = fixed.enroll(enrolments[0]), exact.enroll(enrolments[1])
    verifier, float_verifier = Verifier.of_recordings(fixed, tests[0]), decision.Verifier(exact, tests[1])
    assert float_verifier.decidable.tolist() == (verifier.reasons == kernel.NO_REASON).tolist() == [1, 1, 1, 1, 0, 0, 0]

    speech_inputs = [each.speech_inputs for each in float_verifier.summaries[:4]]
    words = np.frombuffer(verifier.summaries, np.int32).reshape(7, -1)
    np.testing.assert_allclose(words[:4, : kernel.SPEECH_INPUTS] / 256, speech_inputs, atol=0.1)
    inputs = np.empty((4, kernel.OWNER_INPUTS), np.int32)
    records = as_record(kernel.OwnerInputs, fixed.plan, inputs)
    kernel.inputs_of_attempts(fixed.plan, speaker.profile, verifier.summaries, *verifier.likeness(speaker), 4, records)
    errors = np.abs(inputs / 256 - float_verifier.inputs(twin)[:4])
    assert errors.max() < 0.3 and errors.mean() < 0.03  # a frame near two components can go to either
    assert errors[:, -1].max() < 0.06 and inputs[:, -1].all() == design.has_network  # the cosine
    np.testing.assert_allclose(verifier.verdicts(speaker)["odds_q8"][:4] / 256, exact.owner(inputs / 256), atol=0.01)


def test_both_leave_the_same_sounds_out_of_an_enrolment():
    design = load_design("lean")
    fixed = random_background(design)
    output = fixed.decider.speech.output.copy()
    output[[0, 1 + place_of(Measures, "spread")]] = (
        -720,
        512,
    )  # speech, if the level is 1.4 octaves above the loudest filter's
    fixed = replace(fixed, decider=replace(fixed.decider, speech=replace(fixed.decider.speech, output=output)))
    times = np.arange(8 * RATE)
    beeps = (3000 * np.sin(times * 0.9) * (times % 3200 < 2400)).astype(np.int16) + quiet(8)
    ours, theirs = both(design, [np.r_[talk(0, 0, 8), beeps, talk(0, 1, 4)]])
    sitting = fixed.sitting(ours)
    assert sitting.left_out > 80
    assert dequantised_background(fixed).enroll(theirs).summary.frames == pytest.approx(len(sitting.frames), abs=2)

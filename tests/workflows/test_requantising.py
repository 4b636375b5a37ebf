"""Shorter words under a trained model."""

import json

import numpy as np
import pytest
import soundfile

import fixedvq
from fixedvq import InputError, InputWarning, load_design
from fixedvq.audio.synthetic import voice, write_corpus
from fixedvq.background_training.synthetic import synthetic_background, synthetic_speaker
from fixedvq.workflows.requantising import models_to_study

PCM = voice(0, 1, 2, 16000)


@pytest.fixture(scope="module")
def speaker():
    return fixedvq.enroll([voice(0, 0, 24, 16000)], background="lean")


def shorter(speaker, settings):
    return speaker.background.design.with_settings(settings)


@pytest.mark.parametrize(
    ("settings", "first_changed"),
    [
        ({"frontend.twiddle_bits": 6}, "fft_middle"),
        ({"frontend.log_bits": 10}, "logs"),
        ({"features.dct_bits": 7}, "cepstra"),
        ({"features.rounding": "floor"}, "cepstra"),
        ({"features.bits": 5}, "features"),
        ({"model.mean_bits": 7}, "background_cost"),
        ({"model.precision_bits": 7}, "background_cost"),
    ],
)
def test_only_the_stages_after_a_shorter_word_change_and_by_little(speaker, settings, first_changed):
    full, short = (fixedvq.trace(PCM, design=each, model=speaker) for each in (None, shorter(speaker, settings)))
    changed = [each.name for each in full.stages if not np.array_equal(each.values, short[each.name])]
    assert changed[0] == first_changed
    assert short.verdict.score == pytest.approx(full.verdict.score, rel=0.2)


def test_means_are_rounded_to_the_shorter_word(speaker):
    _, (short,) = models_to_study(speaker, shorter(speaker, {"model.mean_bits": 5}))
    was, now = (each.mixture.parameters()[1] for each in (speaker, short))
    assert np.array_equal(now, np.clip(np.floor(4 * was + 0.5), -16, 15) / 4)


def test_the_trained_design_changes_no_bit(speaker):
    assert np.array_equal(models_to_study(speaker, "lean")[1][0].words, speaker.words)


def test_a_shorter_dct_keeps_the_principal_axes():
    speaker = synthetic_speaker(synthetic_background(load_design("lean", {"features.pca": 8})))
    background, _ = models_to_study(speaker, shorter(speaker, {"features.dct_bits": 8}))
    was, now = (each.scorer.features.transform.dct for each in (speaker.background, background))
    assert np.abs(now - was / 32).max() <= 1.1


def test_the_c_of_a_requantised_model_is_bit_exact(speaker):
    pytest.importorskip("unicorn")
    design = shorter(speaker, {"model.mean_bits": 6, "features.bits": 5, "frontend.window_bits": 6})
    assert fixedvq.measure("cortex-m0plus", design, model=speaker, audio=PCM[:16000]).bit_exact


def test_float_keeps_the_background_as_it_was_trained(tmp_path):
    manifest = write_corpus(tmp_path, 16000, speakers=3, background_speakers=0, tests=2, enroll_seconds=10)
    full = fixedvq.evaluate(manifest, background="lean")
    with pytest.warns(InputWarning, match="quantised again for model.mean_bits"):
        short = fixedvq.evaluate(manifest, design=load_design("lean", {"model.mean_bits": 4}), background="lean")
    assert np.array_equal(short.comparison.reference.scores, full.comparison.reference.scores)
    assert not np.array_equal(short.fixed.scores, full.fixed.scores)
    assert short.error_budget[0].field == "model.mean_bits"


def test_only_arithmetic_may_change_and_only_for_study(run, speaker, tmp_path):
    with pytest.raises(InputError, match=r"trained with features\.cepstra"):
        fixedvq.trace(PCM, design=shorter(speaker, {"features.cepstra": 12, "features.bits": 5}), model=speaker)
    fixedvq.save(speaker, model := tmp_path / "zoe.fvq")
    soundfile.write(audio := tmp_path / "zoe.wav", PCM, 16000)
    short = ("--set", "features.bits=5", "--out", tmp_path / "out")
    for command in (("export", model), ("enroll", audio, "--background", "lean")):
        assert "trained with features.bits = 8" in run(*command, *short).stderr
    assert "ratios" in json.loads(run("trace", audio, "--model", model, *short, "--json").stdout)

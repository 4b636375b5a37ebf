"""`silence.skip_fft`: speech is found from the samples, and other frames have only their level."""

import numpy as np
import pytest
from designs import extreme_signals, straining_audio
from exported import lean_background

import fixedvq
from fixedvq import InputError, load_design
from fixedvq.audio.synthetic import voice
from fixedvq.design.formats import LOG_MEL
from fixedvq.frontend import analyse
from fixedvq.reference import frontend as reference

RATE = 16000
SKIPS, PLAIN = (load_design("lean", {"silence.skip_fft": each}) for each in (True, False))
SHAPES = {
    "in both halves of the slots": {},
    "in one half": {"frontend.fft_size": 512},
    "overlapping": {"frontend.hop_ms": 10, "frontend.window_ms": 20},
    "packed": {"frontend.fft": "packed"},
    "long and odd": {"frontend.fft": "long", "frontend.window_ms": 25.06, "frontend.fft_size": 768},
    "shortest": {"frontend.sample_rate": 4000, "frontend.window_ms": 4, "frontend.filters": 8, "features.cepstra": 5},
}


def room(seconds, deviation=60):
    return np.random.default_rng(0).normal(0, deviation, round(seconds * RATE)).astype(np.int16)


def test_it_keeps_nearly_the_same_frames_and_their_cepstra():
    talk = voice(2, 0, 20, RATE) + room(20, 20)
    skipped, plain = (
        fixedvq.features(talk, design=d.with_settings({"silence.floor_db": None})) for d in (SKIPS, PLAIN)
    )
    assert 0.3 < skipped.speech.mean() < 0.9
    assert np.mean(skipped.speech == plain.speech) > 0.93
    assert np.array_equal(skipped.values[skipped.speech], plain.values[skipped.speech])
    assert not skipped.values[~skipped.speech].any()


def test_a_skipped_frames_level_is_near_the_bands():
    skipped, plain = (LOG_MEL.real(analyse(each, [room(5)]).logs) for each in (SKIPS, PLAIN))
    assert not skipped[:, :-1].any()
    assert skipped[:, -1].mean() == pytest.approx(plain[:, -1].mean(), abs=1 / 3)  # 1 dB


@pytest.mark.parametrize("mains_hz", [50, 60])
def test_the_buzz_of_the_mains_is_not_speech(mains_hz):
    turns = np.arange(10 * RATE) * mains_hz / RATE
    buzz = sum(np.sin(2 * np.pi * k * turns) / k for k in range(1, 40, 2))
    assert analyse(SKIPS, [(1000 * buzz).astype(np.int16) + room(10, 20)]).speech.mean() < 0.02


@pytest.mark.parametrize("shape", SHAPES)
def test_the_integers_follow_the_float_reference_however_the_stream_is_cut(shape):
    design = SKIPS.with_settings(SHAPES[shape])
    pcm = straining_audio(design.frontend.sample_rate)
    fixed, exact = analyse(design, np.array_split(pcm, 7)), reference.analyse(design, [pcm])
    assert np.array_equal(fixed.logs, analyse(design, [pcm]).logs)
    assert np.mean(fixed.speech == exact.speech) > 0.99
    silent = ~fixed.speech & ~exact.speech
    nats = (LOG_MEL.real(fixed.logs[silent]) + design.mel_floor_log2) * np.log(2)
    assert nats == pytest.approx(np.column_stack([exact.logs, exact.levels])[silent], abs=0.002)


@pytest.mark.parametrize(
    ("shape", "core"), [*((each, "cortex-m0plus") for each in SHAPES), ("in both halves of the slots", "cortex-m4")]
)
def test_the_c_gives_the_same_bits_up_to_full_scale(shape, core):
    design = SKIPS.with_settings(SHAPES[shape])
    rate = design.frontend.sample_rate
    audio = np.concatenate([voice(1, 0, 0.6, rate), *extreme_signals(rate, 0.1).values()])
    assert 0 < analyse(design, [audio]).speech.mean() < 1
    assert fixedvq.measure(core, design, only="frontend", audio=audio).mismatches == ()


@pytest.mark.parametrize(("setting", "name"), [("features.deltas", "features.deltas"), ("output.c0", r"\[output\]")])
def test_what_needs_every_spectrum_is_refused_by_name(setting, name):
    with pytest.raises(InputError, match=f"{name} needs .* set silence.skip_fft to false"):
        SKIPS.with_settings({setting: True})


def test_a_trace_has_spectra_of_speech_alone_and_takes_dumps_with_or_without_the_rest(tmp_path):
    talk, background = voice(1, 0, 2, RATE), lean_background(("silence.skip_fft", True))
    trace = fixedvq.trace(talk, model=background)
    spoken = np.flatnonzero(trace["speech"])
    assert len(trace["power"]) == len(spoken) < len(trace["logs"])
    every_frame = np.zeros(len(trace["speech"]), int)
    every_frame[spoken] = trace["exponent"]
    every_frame[spoken[3]] += 1
    for dump in (every_frame, every_frame[spoken]):
        np.savetxt(tmp_path / "exponent.csv", dump, "%d")
        assert fixedvq.trace(talk, model=background, against=tmp_path).dumps.first_difference.frame == spoken[3]


@pytest.mark.parametrize("only", [None, "frontend"])
def test_a_quiet_room_costs_a_tenth_of_speech(only):
    found = fixedvq.measure(
        "cortex-m0plus", model=lean_background(("silence.skip_fft", True)), only=only, audio=room(3)
    )
    assert found.bit_exact and found.speech_is_synthetic
    assert found.cycles_per_second_of_audio < 100_000 < 700_000 < found.cycles_per_second < 1_050_000

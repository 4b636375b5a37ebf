"""The C on the emulated cores."""

import json
import shutil
import sys

import numpy as np
import pytest
from assembly import INSTRUCTION_SETS
from designs import random_design, straining_audio
from programs import cross_compile

import fixedvq
from firmware_model import measurement
from firmware_model.cores import core_named
from firmware_model.emulator import Machine
from fixedvq.audio.reading import read_audio
from fixedvq.audio.synthetic import voice
from fixedvq.background_training.synthetic import synthetic_background, synthetic_speaker
from fixedvq.verifier.decision import Verdict
from fixedvq.workflows.device import models_for

EXPORTED = {
    "paper": {},
    "lbg, compact": {"training.trainer": "lbg", "model.mean_bits": 7, "background.components": 16},
    "em, pca": {"training.trainer": "em", "features.pca": 9, "training.components": 6, "training.em_iterations": 2},
    "codebook": {"scoring.method": "codebook", "background.components": 10},
    "viterbi": {"training.trainer": "segmental", "training.states": 4, "training.components": 8},
}


@pytest.mark.parametrize("design", ["lean", "accurate", *EXPORTED, 100, 101])
def test_every_stage_and_the_trained_model_are_bit_exact(design):
    if isinstance(design, int):
        chosen = random_design(design)
    else:
        chosen = fixedvq.load_design("paper" if design in EXPORTED else design, EXPORTED.get(design))
    rate = chosen.frontend.sample_rate
    talk = voice(1, 0, 2, rate)
    audio, speaker = (
        np.concatenate([talk, straining_audio(rate)[2 * rate :]]),
        synthetic_speaker(models_for([], chosen)[0]),
    )
    for core in INSTRUCTION_SETS:
        if core.name == "cortex-m33" and design not in ("lean", "paper"):
            continue  # it runs the same primitives as the M4
        result = fixedvq.measure(core.name, model=speaker, audio=audio)
        assert (core.name, result.mismatches) == (core.name, ())
        assert result.scored_frames >= 10


def test_a_difference_is_found_and_named(monkeypatch):
    honest = measurement.sources_for_cores

    def altered(speaker):
        sources = honest(speaker)
        return sources | {"fvq_config.h": sources["fvq_config.h"].replace("ROUNDING 1", "ROUNDING 0")}

    monkeypatch.setattr(measurement, "sources_for_cores", altered)
    result = fixedvq.measure("cortex-m4", "lean")
    assert not result.bit_exact
    assert "logs" in result.mismatches
    assert "power" not in result.mismatches


def test_measure_prints_its_contract(run):
    done = run("measure", "--design", "lean", "--mhz", 1.6, "--json")
    result = json.loads(done.stdout)
    assert (done.returncode, result["bit_exact"]) == (0, True)
    each_frame = sum(result["instructions_per_frame"].values())
    per_second = fixedvq.load_design("lean").frontend.frames_per_second
    assert result["instructions_per_second"] == pytest.approx(each_frame * per_second)
    cycles, costs, deadline = sum(result["cycles_per_frame"].values()), result["costs"], result["deadline"]
    assert each_frame < cycles < costs["worst_frame"]["cycles"] <= sum(result["worst_frame_cycles"].values())
    assert cycles == pytest.approx(sum(stage["mean_cycles"] for stage in result["stages"]))
    assert result["cycles_per_second"] == pytest.approx(cycles * per_second)
    assert all(cost["instructions"] < cost["least_cycles"] == cost["most_cycles"] for cost in costs.values())
    assert deadline["load"] == pytest.approx(result["cycles_per_second"] / 1.6e6)
    assert deadline["worst_frame_ms"] == pytest.approx(costs["worst_frame"]["cycles"] / 1.6e3)
    assert deadline["holds"]
    assert costs["worst_frame"]["cycles"] > cycles + costs["attempt_end"]["cycles"]
    assert 7 * costs["attempt_end"]["cycles"] > costs["forced_end"]["cycles"] > 5 * costs["attempt_end"]["cycles"]
    assert result["flash_bytes"] <= 13.5 * 1024 and result["ram_bytes"] <= 2.75 * 1024
    assert 0 < result["stack_bytes"] < result["ram_bytes"] < result["enroll_ram_bytes"]
    assert result["frontend_flash_bytes"] < result["flash_bytes"] < result["enroll_flash_bytes"]
    assert "cortex-m0plus" in run("measure", "--core", "m7").stderr


def test_the_worst_frame_covers_an_attempt_that_the_audio_never_ends_or_passes():
    speaker = synthetic_speaker(models_for([], "lean")[0])
    talk, hiss = voice(0, 0, 3, 16000), np.random.default_rng(0).normal(0, 3000, 12000).astype(np.int16)
    hiss[:3000] //= 100
    on_talk, on_hiss = (
        fixedvq.measure(model=speaker, audio=each).costs["attempt_end"] for each in (talk, np.tile(hiss, 4))
    )
    assert on_hiss.cycles == pytest.approx(on_talk.cycles, rel=0.1)


def test_a_slow_chip_is_told_that_it_misses_the_deadline(run):
    done = run("measure", "--design", "lean", "--mhz", 2, "--wait-states", 1, "--slow-multiplier")
    assert done.returncode == 0
    assert "MISSES" in done.stdout
    assert "cannot keep up" in done.stdout


@pytest.mark.parametrize(
    ("cc", "core", "cflags"),
    [
        ("arm-none-eabi-gcc", "cortex-m0plus", "-O2"),
        ("arm-none-eabi-gcc", "cortex-m0plus", "-Os"),
        ("arm-none-eabi-gcc", "cortex-m4", "-Os"),
        ("arm-none-eabi-gcc", "cortex-m33", "-O2"),
        ("clang", "ibex", "-Os"),
    ],
)
def test_the_users_compiler_gives_the_same_bits(cc, core, cflags):
    if not shutil.which(cc):
        pytest.skip(f"no {cc}")
    result = fixedvq.measure(core, "lean", cc=cc, cflags=cflags)
    assert result.bit_exact
    assert cc in result.compiler
    assert result.compiler.endswith(cflags)
    assert {"fft", "gaussians"} < {stage.stage for stage in result.stages}


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"cc": "no-such-gcc"}, "no such compiler"),
        ({"cc": sys.executable}, "neither GCC nor clang"),
        ({"cflags": "-DA='"}, "quotes"),
        ({"cflags": "-Os --no-such-flag"}, "no-such-flag"),
        ({"cflags": "-O2;true"}, "cannot build"),
        ({"mhz": 0}, "megahertz"),
        ({"mhz": 48e6}, "megahertz"),
        ({"mhz": float("nan")}, "megahertz"),
        ({"wait_states": -1}, "whole number"),
        ({"core": "cortex-m4", "slow_multiplier": True}, "only one multiplier"),
    ],
)
def test_bad_options_are_refused_with_their_cause(options, cause):
    with pytest.raises(fixedvq.InputError, match=cause):
        fixedvq.measure(design="lean", **options)


@pytest.mark.skipif(not shutil.which("arm-none-eabi-gcc"), reason="no arm-none-eabi-gcc")
def test_a_build_for_another_core_is_refused_with_its_place():
    with pytest.raises(fixedvq.InputError, match=r"does not run on cortex-m0plus, at \w+\+0x"):
        fixedvq.measure(design="lean", cc="arm-none-eabi-gcc", cflags="-mcpu=cortex-m4 -O1")


def test_an_unknown_design_is_measured_with_a_synthetic_model():
    design = fixedvq.load_design("lean", {"features.cepstra": 8, "training.trainer": "onepass"})
    result = fixedvq.measure("rv32imc", model=synthetic_background(design))
    assert result.bit_exact
    assert result.to_json()["enroll_ram_bytes"] is None


def test_a_cortex_m0_enrols_stores_reloads_and_decides_as_python_does(speech):
    owner, other = (read_audio(speech / "speakers" / each, 16000, end=30) for each in ("19/227.flac", "26/495.flac"))
    takes = [owner[:160000], owner[160000:384000]]
    speaker = fixedvq.enroll(takes, design="lean")
    roots = [*measurement.VERIFY, *measurement.ENROLL]
    image = cross_compile(measurement.sources_for_cores(speaker), core_named("cortex-m0plus"), keep=roots)

    machine = Machine(image)
    enroller = machine.allocate(8192)
    machine.call("fvq_enroll_begin", enroller)
    assert machine.call("fvq_enroll_finish", enroller).result == 0
    for take in takes:
        machine.call("fvq_enroll_push", enroller, machine.allocate(take.tobytes()), len(take))
        machine.call("fvq_enroll_next_recording", enroller)
    stored = machine.read(machine.call("fvq_enroll_finish", enroller).result % 2**32, speaker.words.nbytes)
    assert stored == speaker.to_bytes()
    assert machine.call("fvq_enroll_finish", enroller).result == 0

    machine = Machine(image)  # after a power cycle
    verifier, verdict = machine.allocate(4096), machine.allocate(24)
    assert machine.call("fvq_init", verifier, machine.allocate(stored), len(stored)).result == 0
    for test, decision in [(owner[-96000:], fixedvq.Decision.ACCEPT), (other[-64000:], fixedvq.Decision.REJECT)]:
        machine.call("fvq_reset", verifier)
        machine.call("fvq_push", verifier, machine.allocate(test.tobytes()), len(test))
        machine.call("fvq_decide", verifier, verdict)
        found = Verdict.of(np.frombuffer(machine.read(verdict, 24), "<i4").tolist())
        expected = fixedvq.verify(fixedvq.Speaker.from_bytes(stored, speaker.background), test)
        assert found.decision == expected.decision == decision
        assert found.score == expected.score

"""The engines against the kernels: in Amaranth's simulator, and as Verilog under Icarus."""

import shutil
import subprocess
from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from amaranth.sim import Simulator
from designs import random_design
from tools import needs

from fixedvq import load_design
from fixedvq.audio import read_audio
from fixedvq.audio.synthetic import voice
from fixedvq.costs.engines import ENGINES, Sizes
from fixedvq.frontend import FeatureMap, analyse
from fixedvq.kernels.model.scoring import ScoringPlan
from fixedvq.model.mixture import Mixture
from fixedvq.rtl import em, parts
from fixedvq.rtl.project import engine_files, engine_verilog
from fixedvq.rtl.simulation import engine_of, simulate
from fixedvq.rtl.vectors import Vectors

SMALL = {"features.cepstra": 3, "training.components": 3, "background.components": 4}

needs_icarus = pytest.mark.skipif(not shutil.which("iverilog"), reason="it needs Icarus Verilog")


def spoken(sizes, pcm=None):
    design = sizes.design
    heard = analyse(design, [voice(0, 0, 4, design.frontend.sample_rate) if pcm is None else pcm])
    if pcm is None:
        heard = replace(heard, speech=np.ones_like(heard.speech))
    return Vectors.of_speech(sizes, FeatureMap.learn(design, [heard]).frames([heard]).values)


def extreme(sizes, seed, frames=12):
    """Features and means at or next to the ends of their words, with the least and the greatest variances."""
    random, plan, step = np.random.default_rng(seed), ScoringPlan.of(sizes.design), 1 << sizes.feature_dropped
    values = random.choice([-128, -128, 128 - step, 128 - step, 0, -step], (frames, sizes.dimensions)).astype(np.int8)

    def mixture(components):
        shape = components, sizes.dimensions
        means, variances = random.choice([-4, 4, 0, 0.013, -3.3], shape), random.choice([1e-4, 1, 2.7, 100], shape)
        return Mixture.quantised(plan, random.choice([1e-9, 0.5], components), means, variances)

    if sizes.engine == "kmeans":  # LBG uses fewer clusters than the engine holds, and its splits pass -4
        shape = sizes.components if seed % 4 > 1 else random.integers(sizes.components) + 1, sizes.dimensions
        return Vectors.of_kmeans(sizes, random.choice([-2093, 2077, 0, 5], shape).astype(np.int32), values)
    if sizes.engine == "em":
        return Vectors.of_em(sizes, mixture(sizes.components), values)
    background, *states = map(mixture, sizes.mixtures)
    return Vectors.of_scoring(sizes, background, Mixture.of_states(states), values)


def scheduled(sizes, vectors):
    """Cycles for a frame and for a model, with as many clusters as the vectors use."""
    used = replace(sizes, mixtures=(vectors.model[0] + 1,)) if sizes.engine == "kmeans" else sizes
    return used.cycles_per_frame, used.cycles_per_model


def check(sizes, vectors):
    run = simulate(sizes, vectors)
    assert run.bit_exact
    assert (run.cycles_per_frame, run.cycles_per_model) == scheduled(sizes, vectors)


def icarus(sizes, vectors, folder, change=lambda verilog: verilog):
    name = sizes.engine
    for file, text in engine_files(sizes, vectors).items():
        (folder / file).write_text(change(text) if file == f"{name}.v" else text)
    command = ["iverilog", "-Wall", "-o", "bench.vvp", f"{name}_bench.v", f"{name}.v"]
    assert subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False).stderr == ""
    return subprocess.run(["vvp", "bench.vvp"], cwd=folder, capture_output=True, text=True, check=False)


def check_verilog(sizes, vectors, folder):
    done = icarus(sizes, vectors, folder)
    assert done.returncode == 0, done.stdout
    assert done.stdout.startswith(f"PASS: {len(vectors.expected)} words")
    assert f" {scheduled(sizes, vectors)[0]} a frame" in done.stdout


def small_design(seed):
    """Random word lengths, scorers and trainers, at sizes that Python simulates quickly."""
    design = random_design(seed)
    components = design.states * min(design.speaker_components, 4)
    sizes = {"training.components": components, "background.components": min(design.background.components, 4)}
    return design.with_settings(sizes | {"features.pca": 0, "features.cepstra": 1 + seed % 2})


@pytest.mark.parametrize(("engine", "seed"), list(product(ENGINES, range(8))))
def test_random_word_lengths_are_bit_exact_on_a_voice_and_at_the_extremes(engine, seed):
    sizes = Sizes.of(engine, small_design(seed))
    check(sizes, extreme(sizes, seed) if seed % 2 else spoken(sizes))


@needs_icarus
@pytest.mark.parametrize("seed", range(100, 110))
def test_the_verilog_of_random_designs_passes_its_bench(seed, tmp_path):
    design = random_design(seed)
    design = design.with_settings({"features.pca": 0, "features.cepstra": min(design.features.cepstra, 5)})
    for sizes in (Sizes.of(engine, design) for engine in ENGINES):
        check_verilog(sizes, extreme(sizes, seed) if seed % 3 else spoken(sizes), tmp_path)


@needs("verilator")
@pytest.mark.parametrize("design", ["paper", "lean", "accurate", "phrase", *range(100, 104)])
def test_verilator_finds_nothing_to_warn_of(design, tmp_path):
    for engine in ENGINES:
        sizes = Sizes.of(engine, load_design(design) if isinstance(design, str) else random_design(design))
        (tmp_path / "engine.v").write_text(engine_verilog(sizes))
        done = subprocess.run(["verilator", "--lint-only", "engine.v"], cwd=tmp_path, capture_output=True, text=True)
        assert (done.returncode, done.stderr) == (0, "")


@needs_icarus
def test_real_speech_is_bit_exact(speech, tmp_path):
    pcm = read_audio(speech / "speakers/19/227.flac", 16000)[: 10 * 16000]
    for engine in ENGINES:
        small, lean = Sizes.of(engine, load_design("paper", SMALL)), Sizes.of(engine, load_design("lean"))
        check(small, spoken(small, pcm))
        check_verilog(lean, spoken(lean, pcm), tmp_path)


@pytest.mark.parametrize(("engine", "ends"), list(product(["kmeans", "em"], [(-128, -128), (-128, 127)])))
def test_the_sums_hold_the_most_frames_at_full_scale(engine, ends):
    settings = {"features.cepstra": 1, "training.components": 1, "frontend.hop_ms": 189}
    sizes = Sizes.of(engine, load_design("paper", settings))
    assert sizes.most_frames == 127  # the most that its counter holds
    frames, one = np.resize(np.array(ends, np.int8), (127, 1)), np.ones((1, 1))
    start = Mixture.quantised(ScoringPlan.of(sizes.design), one[0], 4 * one, one / 1e4)
    means = np.full((1, 1), 2077, np.int32)
    check(sizes, Vectors.of_em(sizes, start, frames) if engine == "em" else Vectors.of_kmeans(sizes, means, frames))


@pytest.mark.parametrize("engine", ENGINES)
def test_pauses_in_the_stream_and_a_second_model_change_nothing(engine):
    sizes = Sizes.of(engine, load_design("paper", SMALL | {"features.cepstra": 2, "training.components": 2}))
    rounds, unit, given = [extreme(sizes, seed, 5) for seed in (1, 2)], engine_of(sizes), []
    bits, random = len(unit.in_word), np.random.default_rng(0)

    async def feed(context):
        for word in (word for each in rounds for word in each.stimulus(bits)):
            context.set(unit.in_word, int(random.integers(2**bits)))
            context.set(unit.in_last, 1)
            for _ in range(random.integers(3)):
                await context.tick()
            for port, value in ((unit.in_word, word % 2**bits), (unit.in_last, word >> bits), (unit.in_valid, 1)):
                context.set(port, value)
            await context.tick().until(unit.in_ready)
            context.set(unit.in_valid, 0)
        await context.tick().repeat(sizes.cycles_per_model + sizes.cycles_per_frame)

    async def collect(context):
        async for _, _, valid, word in context.tick().sample(unit.out_valid, unit.out_word):
            given.extend([word] * valid)

    simulator = Simulator(unit)
    simulator.add_clock(1e-6)
    simulator.add_testbench(feed)
    simulator.add_process(collect)
    simulator.run()
    assert given == [word % 2 ** len(unit.out_word) for each in rounds for word in each.expected]


@pytest.mark.parametrize(
    ("engine", "module", "constant", "error"),
    [("scoring", parts, "LN2_Q12", 1), ("em", em, "UNIT_VARIANCE", 1 << 15), ("kmeans", Sizes, "feature_shift", 1)],
)
def test_a_wrong_constant_is_not_bit_exact(engine, module, constant, error, monkeypatch):
    sizes = Sizes.of(engine, load_design("paper", SMALL))
    vectors = spoken(sizes)
    monkeypatch.setattr(module, constant, getattr(sizes if module is Sizes else module, constant) + error)
    assert not simulate(sizes, vectors).bit_exact


@needs_icarus
@pytest.mark.parametrize(
    ("engine", "right", "wrong", "said"),
    [
        ("scoring", "exp_rom[0] = 32768", "exp_rom[0] = 32700", "FAIL: word 0 is"),
        ("em", "* 2839", "* 2840", "FAIL: word 2 is"),
        ("kmeans", "(count + 1)", "(count + 2)", "FAIL: word 2"),
        ("kmeans", "<= ACCUMULATE", "<= COMBINE", "FAIL: only 1 of 33"),
    ],
)
def test_a_wrong_constant_fails_the_verilog_bench(engine, right, wrong, said, tmp_path):
    sizes = Sizes.of(engine, load_design("paper", SMALL))
    done = icarus(sizes, spoken(sizes), tmp_path, lambda verilog: verilog.replace(right, wrong))
    assert done.returncode != 0
    assert said in done.stdout

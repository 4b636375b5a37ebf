import csv
import io
import json
import pickle
import re
import subprocess
import sys
from pathlib import Path

import pytest
from random_designs import CALIBRATION_SEEDS, random_design

from firmware_model.cores import CORES
from firmware_model.measurement import measure_core
from fixedvq import InputError, cost, estimate, load_design, load_profile, measure
from fixedvq.audio.synthetic import voice
from fixedvq.background_training.synthetic import synthetic_background, synthetic_speaker
from fixedvq.costs import NAMED_PROFILES
from fixedvq.costs.device import room_noise

EXAMPLES = Path(__file__).parents[2] / "examples"
M0PLUS = NAMED_PROFILES["cortex-m0plus"].read_text("utf-8")
DSP = NAMED_PROFILES["dsp16"].read_text("utf-8")


def saved(tmp_path, text, encoding="utf-8"):
    path = tmp_path / "my chip.toml"
    path.write_bytes(text.encode(encoding))
    return path


def example(name, *arguments):
    command = [sys.executable, str(EXAMPLES / name), *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=False)


@pytest.mark.parametrize(("place", "core"), list(enumerate(CORES)), ids=[core.name for core in CORES])
def test_a_design_outside_the_calibration_is_predicted(place, core):
    """If a change to the kernels or the C fails this, run benchmarks/calibrate_profiles.py."""
    design = random_design(CALIBRATION_SEEDS.stop + 100 + place)
    front = design.frontend
    pcm = voice(0, 0, max(2, 4 * design.speaker_components / front.frames_per_second), front.sample_rate)
    measured = measure_core(synthetic_speaker(synthetic_background(design)), core, pcm)
    predicted = estimate(design, core.name, enrolment_frames=measured.enrolment and measured.enrolment.frames)
    assert predicted.cycles_per_second == pytest.approx(measured.cycles_per_second, rel=0.1)
    worst_hertz = measured.costs["worst_frame"].cycles * front.frames_per_second
    assert 1e6 * predicted.deadline_mhz == pytest.approx(worst_hertz, rel=0.15)
    for name in ("instructions_per_second", "flash_bytes", "ram_bytes"):
        assert getattr(predicted, name) == pytest.approx(getattr(measured, name), rel=0.1)
    for part in ("frontend", "scoring"):
        assert predicted.instructions_per_frame[part] == pytest.approx(measured.instructions_per_frame[part], rel=0.1)
    assert predicted.ram_bytes - predicted.stack_bytes == measured.ram_bytes - measured.stack_bytes
    assert (predicted.enrolment is None) == (measured.enrolment is None)
    if measured.enrolment:
        assert predicted.enrolment.flash_bytes == pytest.approx(measured.enrolment.flash_bytes, rel=0.1)
        assert predicted.enrolment.ram_bytes == pytest.approx(measured.enrolment.ram_bytes, rel=0.1)
        assert predicted.enrolment.cycles == pytest.approx(measured.enrolment.cycles, rel=0.15)


def test_wait_states_and_a_slow_multiplier_are_predicted(tmp_path):
    text = M0PLUS.replace("wait_states = 0", "wait_states = 2")
    slow = saved(tmp_path, text.replace("multiply_cycles = 0", "multiply_cycles = 31"))
    measured = measure(design="lean", wait_states=2, slow_multiplier=True)
    assert estimate("lean", slow).cycles_per_second == pytest.approx(measured.cycles_per_second, rel=0.05)


def test_a_quiet_room_is_predicted():
    design = load_design("lean")
    measured = measure(design="lean", audio=room_noise(design, 200))
    assert estimate(design).idle_cycles_per_second == pytest.approx(measured.cycles_per_second_of_audio, rel=0.15)


def test_another_compiler_scales_the_cycles(tmp_path):
    other = estimate("lean", saved(tmp_path, M0PLUS.replace("factor = 1.0", "factor = 1.25")))
    assert other.cycles_per_second == pytest.approx(1.25 * estimate("lean").cycles_per_second)


def test_the_memory_to_enrol_is_known_without_a_long_training():
    lean = estimate("lean")
    assert lean.flash_bytes < lean.enroll_flash_bytes and lean.ram_bytes < lean.enroll_ram_bytes
    assert "enrolment" not in vars(lean)
    assert estimate(load_design("paper", {"training.trainer": "onepass"})).enroll_ram_bytes is None


@pytest.mark.parametrize("profile", NAMED_PROFILES)
def test_lean_is_cheaper_than_paper_on_every_profile(profile):
    lean, paper = estimate("lean", profile), estimate("paper", profile)
    for name in ("instructions_per_second", "cycles_per_second", "energy_uj_per_second", "flash_bytes", "ram_bytes"):
        assert 0 < getattr(lean, name) < getattr(paper, name)
    assert 0 < lean.enrolment.energy_uj < paper.enrolment.energy_uj
    assert (lean.area_um2 is not None) == (profile == "asic")
    assert pickle.loads(pickle.dumps(lean)).summary() == lean.summary()


def test_a_second_is_its_frames_with_only_every_nth_scored():
    every, third = (estimate(load_design("paper", {"scoring.frame_step": step})) for step in (1, 3))
    assert every.instructions_per_second == pytest.approx(100 * sum(every.instructions_per_frame.values()))
    always, thinned = ({stage.stage: stage.instructions for stage in each.stages} for each in (every, third))
    for stage in ("gaussians", "best", "log-sum-exp", "ratio"):
        assert thinned[stage] == pytest.approx(always[stage] / 3)
    assert third.instructions_per_frame["scoring"] == pytest.approx(every.instructions_per_frame["scoring"], rel=0.001)


@pytest.mark.parametrize(
    "settings",
    [{"frontend.twiddle_bits": 8}, {"frontend.fft_bits": 15}, {"model.mean_bits": 9, "model.precision_bits": 5}],
)
def test_shorter_words_save_energy_and_area_in_a_datapath(settings):
    full, short = estimate("paper", "asic"), estimate(load_design("paper", settings), "asic")
    assert short.energy_uj_per_second < full.energy_uj_per_second
    assert short.area_um2 < full.area_um2


def test_an_fft_that_fits_one_word_halves_its_cost_on_the_dsp_alone():
    def fft(profile, bits):
        design = load_design("paper", {"frontend.fft_bits": bits, "frontend.spectrum_bits": 15})
        return next(stage.instructions for stage in estimate(design, profile).stages if stage.stage == "fft")

    assert fft("dsp16", 15) < 0.6 * fft("dsp16", 16)
    assert fft("cortex-m4", 15) == pytest.approx(fft("cortex-m4", 16), rel=0.005)


def test_a_profile_of_products_alone_gives_the_count_by_hand(tmp_path):
    text = """clock_mhz = 1
        word_bits = 32
        twiddle_bytes = 2
        extra_cycles = {mul = 31}
        energy = {cycle_pj = 10, sleep_uw = 0}
        instructions = {default = {mul = 1}}
        stack_bytes = {fft = 0, mel = 0, scoring = 0, training = 0}"""
    dct = next(stage for stage in estimate("paper", saved(tmp_path, text)).stages if stage.stage == "dct")
    products = 100 * 20 * 12  # frames, cepstra, folded filters
    assert (dct.instructions, dct.cycles, dct.energy_uj) == pytest.approx((products, 32 * products, 320e-6 * products))


def test_a_copy_saved_on_windows_is_the_same_profile(tmp_path):
    copy = load_profile(saved(tmp_path, M0PLUS.replace("\n", "\r\n"), "utf-8-sig"))
    assert copy == load_profile("cortex-m0plus").model_copy(update={"name": "my chip"})


@pytest.mark.parametrize(
    ("old", "new", "named"),
    [
        ("clock_mhz = 48", "clock_mhz = 0", "clock_mhz"),
        ("clock_mhz = 48", "clock_mhz = true", "clock_mhz"),
        ("clock_mhz = 48", "clock_mhz = 4,8", "not TOML"),
        ("clock_mhz", "clock_MHz", "clock_MHz"),
        ("wait_states = 0", "wait_states = -1", "wait_states"),
        ("wait_states = 0", "word_bits = 16", "`word_bits` belongs in a profile without a `core`"),
        ('core = "cortex-m0plus"', 'core = "../named/x"', "one of cortex-m0plus, cortex-m3"),
        ("[extra_cycles]", "[extra_cycles]\nlaod = 1", "extra_cycles.laod"),
        ("cycle_pj = 100", "cycle_pj = nan", "energy.cycle_pj"),
        ("cycle_pj = 100", "cycle_pj = -1", "energy.cycle_pj"),
        ("[instructions.gaussians]", "[instructions.mell]", "instructions.mell"),
        ("[instructions.gaussians]", '[instructions."a\\nb"]', "instructions.a"),
        ("[stack_bytes]", "[code_bytes.fft]\nbase = 1\n[stack_bytes]", "from fixedvq 0.1.0.*cortex-m0plus.toml"),
        ("[instructions.gaussians]", '[instructions."gaussians spilling"]', "No such stage"),
        (M0PLUS, "", "clock_mhz"),
    ],
    ids=range(15),
)
def test_a_faulty_profile_is_refused_in_one_line_that_names_the_fault(tmp_path, old, new, named):
    with pytest.raises(InputError, match=rf"^profile .*my chip\.toml: .*{named}.*$"):
        load_profile(saved(tmp_path, (M0PLUS if old in M0PLUS else DSP).replace(old, new, 1)))


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        ({"profile": "z80"}, "no such profile; use asic, cortex-m0plus"),
        ({"profile": "asic", "published_only": True, "pause_frames": 5}, "--published-only"),
        ({"profile": "asic", "pause_frames": -1}, "none or more"),
        ({"pause_frames": 5}, "--profile"),
        ({"profile": "asic", "dims": 13, "pause_frames": 5}, "features.cepstra"),
        ({"profile": "asic", "frames": 5}, "5 frames cannot train 32"),
    ],
)
def test_cost_refuses_what_a_profile_cannot_weigh(arguments, named):
    with pytest.raises(InputError, match=named):
        cost(**arguments)


def test_the_frames_that_are_asked_for_are_priced_with_the_ram_to_keep_them():
    usual, short, long = (cost(profile="ibex", frames=frames).estimate.enrolment for frames in (None, 500, 6000))
    assert [each.frames for each in (usual, short, long)] == [2400, 500, 6000]
    assert long.cycles > 2 * usual.cycles
    assert long.ram_bytes - usual.ram_bytes >= 3600 * 20 and short.ram_bytes == usual.ram_bytes
    assert estimate(load_design("paper", {"training.trainer": "onepass"})).enrolment is None


def test_a_frame_of_pause_costs_about_a_front_end_unless_it_skips_the_fft():
    def share(design):
        none, some = (cost(design, profile="ibex", frames=300, pause_frames=each).estimate for each in (0, 100))
        return (some.enrolment.cycles - none.enrolment.cycles) / 100 / none.cycles_per_frame["frontend"]

    assert share(load_design("lean", {"silence.skip_fft": False})) == pytest.approx(1, rel=0.1)
    assert 0 < share("lean") < 0.2


def test_the_printed_enrolment_names_the_pauses_that_it_rests_on(run):
    arguments, assumed = ("cost", "--design", "lean", "--profile", "ibex"), estimate("lean").enrolment.pause_frames
    assert f"{assumed} frames of pause, a guess" in " ".join(run(*arguments).stdout.split())
    assert "900 frames of pause, as given" in " ".join(run(*arguments, "--pause-frames", "900").stdout.split())


def test_json_and_csv_hold_the_same_figures_and_the_manual_names_them(run):
    arguments = ("cost", "--design", "lean", "--profile", "asic")
    summary = json.loads(run(*arguments, "--json").stdout)
    header, *rows = csv.reader(io.StringIO(run(*arguments, "--csv").stdout))
    cells, figures = {tuple(row[:4]): float(row[4]) for row in rows}, summary["estimate"]
    assert header == ["section", "part", "stage", "quantity", "value"]
    assert len(cells) == len(rows)
    assert cells["estimate", "", "", "area_um2"] == figures["area_um2"] == estimate("lean", "asic").area_um2
    assert cells["estimate", "scoring", "", "cycles_per_frame"] == figures["cycles_per_frame"]["scoring"]
    assert cells["estimate_enrolment", "", "", "cycles"] == figures["enrolment"]["cycles"]
    assert cells["frontend_per_frame", "", "fft", "mul"] == summary["frontend_per_frame"]["stages"]["fft"]["mul"]
    by_stage = [value for key, value in cells.items() if key[0] == "estimate" and key[3] == "cycles"]
    assert sum(by_stage) == pytest.approx(figures["cycles_per_second"])
    manual = (EXAMPLES.parent / "docs" / "cost-profiles.md").read_text("utf-8")
    assert [key for key in (*figures, *figures["enrolment"]) if f"`{key}`" not in manual] == []


def test_the_command_labels_estimates_and_prints_published_counts_as_csv(run):
    assert run("cost", "--design", "lean", "--profile", "dsp16").stdout.startswith("Estimates for dsp16")
    assert f"published,,,mul,{6000 * 32 * 20}\n" in run("cost", "--published-only", "--csv").stdout
    assert run("cost", "--json", "--csv").returncode == 2


def test_an_estimate_needs_no_firmware_tools():
    code = "import sys, fixedvq; fixedvq.estimate('lean').enrolment; sys.exit('firmware_model' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_the_battery_example_spends_the_battery_at_the_mean_power():
    printed = example("battery_life.py", "--duty", 0.5, "--battery-mwh", 2400, "--other-uw", 20).stdout
    lean = estimate("lean")
    awake = (lean.load + lean.idle_load) / 2
    microwatts = (lean.energy_uj_per_second + lean.idle_energy_uj_per_second) / 2 + 5 * (1 - awake) + 20
    assert f"{microwatts:.1f} uW on average and {1e5 / microwatts:.0f} days" in printed
    assert example("battery_life.py", "--duty", 5).returncode == 2


def test_the_clock_example_gives_a_clock_that_is_loaded_as_asked():
    clocks = dict(re.findall(r"(\S+) +([\d.]+) MHz", example("smallest_clock.py", "--load", 0.5).stdout))
    assert list(clocks) == list(NAMED_PROFILES)
    slowed = load_profile("rv32imc").model_copy(update={"clock_mhz": float(clocks["rv32imc"])})
    assert estimate("lean", slowed).load == pytest.approx(0.5, abs=0.01)

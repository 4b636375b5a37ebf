import json
import os
import subprocess
import sys
import tomllib
from pathlib import Path
from runpy import run_path

import pytest

from fixedvq import InputError, cost, estimate, load_design, load_profile
from fixedvq.costs import NAMED_PROFILES, price
from fixedvq.costs.counting import count_training, stand_in_job

DSP = NAMED_PROFILES["dsp16"].read_text("utf-8")
EXAMPLE = Path(__file__).parents[2] / "examples" / "price_table3.py"


def test_the_example_prices_table_3_as_by_hand(capsys):
    run_path(str(EXAMPLE))
    t, m, d = 6000, 32, 20
    cycles = (2 * m * d - m + d + 1) * t + m * d * t + 18 * m * d + (m - 1) * t
    assert f"an iteration of Table 3: {cycles:,} cycles, {cycles / 100e6:.3f} s" in capsys.readouterr().out
    assert len(EXAMPLE.read_text().splitlines()) < 30


def test_a_dict_is_the_same_profile_as_its_file_and_is_checked_alike():
    fields = tomllib.loads(DSP)
    assert load_profile(fields | {"name": "dsp16"}) == load_profile("dsp16")
    with pytest.raises(InputError, match="the profile: 'clock': No such field"):
        estimate("lean", fields | {"clock": 5})


def test_counts_convert_to_a_dict_that_can_be_priced():
    published = cost(trainer="em", published_only=True).published
    assert list(json.loads(json.dumps(dict(published)))) == ["add", "mul", "div", "compare", "exp", "sqrt"]
    assert price(dict(published), "dsp16") == price(published, "dsp16")
    assert price({"div": 10}, "dsp16").cycles == 400
    with pytest.raises(InputError, match="among add, mul"):
        price({"divide": 10}, "dsp16")


@pytest.mark.parametrize("core", ["cortex-m0plus", "cortex-m4", "picorv32"])
def test_an_operation_alone_takes_an_instruction_or_more(core):
    assert all(price({name: 100}, core).instructions > 99.99 for name in ("add", "mul", "compare"))


def test_the_command_prints_table_3_with_its_price(run):
    alone = cost(published_only=True, profile="dsp16")
    for more in ([], ["--published-only"], ["--dims", "20"]):
        printed = run("cost", "--profile", "dsp16", *more).stdout
        assert f"{alone.published.add:,}" in printed and f"{alone.prices['published'].cycles:,.0f}" in printed
    assert "--set features.cepstra" in run("cost", "--profile", "dsp16", "--dims", "13").stdout
    assert f"prices,published,,cycles,{alone.prices['published'].cycles}\n" in alone.csv()


@pytest.mark.parametrize("profile", ["cortex-m4", "dsp16", "asic"])
def test_a_given_training_is_priced_whatever_its_trainer(profile):
    priced = {}
    for trainer in ("map", "onepass", "lbg", "em"):
        design = load_design("paper", {"training.trainer": trainer, "model.mean_bits": 8})
        job = stand_in_job(design, 400, 20)
        priced[trainer] = each = estimate(design, profile).enrolment_on(job, pause_frames=100)
        assert each.operations == count_training(job).whole.counts
        assert 0 < each.training_energy_uj < each.energy_uj
        assert (each.ram_bytes is None) == (trainer == "onepass")
    assert priced["lbg"].training_cycles < priced["em"].training_cycles


def test_the_csv_is_the_same_bytes_under_any_hash_seed():
    command = [sys.executable, "-m", "fixedvq", "cost", "--profile", "cortex-m0plus", "--design", "lean", "--csv"]
    first, second = (subprocess.check_output(command, env=os.environ | {"PYTHONHASHSEED": seed}) for seed in "12")
    assert first == second


def test_a_profile_without_a_stack_is_shown_a_line_that_mends_it(tmp_path):
    path = tmp_path / "chip.toml"
    path.write_text(cut := DSP[: DSP.index("[stack_bytes]")])
    with pytest.raises(InputError, match=r"dsp16\.toml") as refusal:
        load_profile(path)
    path.write_text(next(each for each in str(refusal.value).split("`") if "=" in each) + "\n" + cut)
    assert load_profile(path).stack_bytes["training"] > 0

"""What a sweep says that training costs, and how it shows it."""

import csv
import runpy
import sys
from pathlib import Path

import numpy as np
import pytest

from fixedvq import Background, Design, measure, sweep
from fixedvq.audio.synthetic import voice, write_corpus
from fixedvq.backgrounds.shipped import shipped_background
from fixedvq.corpus import load_corpus
from fixedvq.costs import NAMED_PROFILES, load_profile, table3
from fixedvq.design import load_design
from fixedvq.exploration.enrolment import Enrolment
from fixedvq.exploration.evaluator import Evaluator
from fixedvq.exploration.resources import TRAINING
from fixedvq.frontend import analyse
from fixedvq.report import fronts
from fixedvq.verifier.attempts import without_faint
from fixedvq.verifier.decision import Decider

TRAINERS = ["kmeans", "lbg", "em"]
SPANS = {"enroll": "0,5", "test": "24,27"}  # in seconds; emulating takes long


@pytest.fixture(scope="module")
def manifest(tmp_path_factory):
    folder = tmp_path_factory.mktemp("corpus")
    return write_corpus(folder, 16000, speakers=10, background_speakers=5, tests=10, enroll_seconds=3, test_seconds=0.4)


@pytest.fixture(scope="module")
def swept(manifest, tmp_path_factory):
    out = tmp_path_factory.mktemp("trainers")
    vary = {"training.trainer": [*TRAINERS, "map", "onepass"], "training.iterations": [2, 1000]}
    found = sweep(manifest, vary, out, minimize="training", max_eer_loss=50)
    with (out / "points.csv").open(encoding="utf-8") as file:
        return found, out, {(row["training.trainer"], row["training.iterations"]): row for row in csv.DictReader(file)}


def test_operations_are_table_3s_for_the_iterations_that_were_run(swept):
    _, _, rows = swept
    short, converged = rows["kmeans", "2"], rows["kmeans", "1000"]
    iteration = table3.kmeans(table3.Size(int(short["training_frames"]), 32, 20))
    assert int(short["training_mul"]) == pytest.approx(2 * iteration.mul, rel=0.03)  # and the variances
    assert 3 < int(converged["training_mul"]) / iteration.mul < 100
    assert int(short["training_operations"]) == sum(int(short[f"training_{each}"]) for each in table3.OPERATIONS)


def test_each_trainer_has_its_own_cost_and_the_cheapest_is_chosen(swept):
    found, _, rows = swept
    for column in ("training_operations", "training_cycles", "training_energy_uj", "enroll_cycles"):
        lbg, kmeans, em = (float(rows[each, "1000"][column]) for each in ("lbg", "kmeans", "em"))
        assert 0 < lbg < kmeans < em
    assert int(rows["map", "2"]["enroll_ram_bytes"]) < int(rows["kmeans", "2"]["enroll_ram_bytes"])
    assert rows["onepass", "2"]["enroll_ram_bytes"] == ""  # only the host runs it
    assert found.summary()["chosen"]["training_cycles"] == min(int(row["training_cycles"]) for row in rows.values())


def test_the_page_leads_with_training_and_leaves_out_costs_that_do_not_vary(swept, manifest, tmp_path):
    _, out, _ = swept
    first = (out / "report.html").read_text(encoding="utf-8").split("</svg>")[0]
    assert all(f">{text}</text>" in first for text in (*TRAINERS, "1000", "Estimated cycles to train, cortex-m0plus"))
    assert (out / "figures/eer-against-training-cycles.png").exists()
    found = sweep(manifest, {"scoring.lowest_ratio": [-1.0, -2.0]}, tmp_path, max_eer_loss=50)
    assert found.chosen.design.scoring.lowest_ratio == -2
    assert not [path for word in ("bytes", "second", "training") for path in tmp_path.glob(f"figures/*{word}*")]


def test_every_point_and_bar_is_inside_the_axes(swept, monkeypatch):
    from matplotlib.figure import Figure

    study, axes = swept[0].study, Figure().add_subplot()
    monkeypatch.setattr(fronts, "draw", lambda caption, paint, **_: paint(axes))
    fronts.front_figure("", study, TRAINING)
    ends = [(TRAINING.of(each.cost), 100 * end) for each in study.points for end in (each.eer.low, each.eer.high)]
    shares = (axes.transScale + axes.transLimits).transform(ends)
    assert np.all((shares > 0) & (shares < 1))


def test_every_profile_prices_a_training(manifest):
    enrolment = Enrolment(load_corpus(manifest), 0)
    costs = [enrolment.cost(Design(), load_profile(each)).enrolment for each in NAMED_PROFILES]
    assert len({each.operations.total for each in costs}) == 1
    assert all(0 < each.training_cycles < each.cycles and each.training_energy_uj > 0 for each in costs)


@pytest.mark.parametrize("trainer", TRAINERS)
def test_cycles_are_near_those_measured_on_the_same_real_enrolment(speech, tmp_path, trainer):
    pytest.importorskip("unicorn")
    names = [sorted((speech / "speakers" / name).iterdir())[0] for name in ("19", "26")]
    rows = [f"background,b{n},{each},," for n, each in enumerate(sorted((speech / "background").iterdir())[:8])]
    rows += [f"{role},{n},{each},{span}" for n, each in enumerate(names) for role, span in SPANS.items()]
    (tmp_path / "few.csv").write_text("\n".join(["role,speaker,path,start,end", *rows]), encoding="utf-8")
    corpus, sizes = load_corpus(tmp_path / "few.csv"), {"training.components": 16, "background.components": 16}
    design, enrolment = Design().with_settings({"training.trainer": trainer} | sizes), Enrolment(corpus, 0)
    background = Background(Evaluator(corpus).scorer(design), Decider.blank())
    measured = measure(model=background, audio=enrolment.samples(design)).enrolment
    estimated = enrolment.cost(design, load_profile()).enrolment
    assert (estimated.frames, estimated.pause_frames) == (measured.frames, measured.pause_frames)
    assert estimated.training_cycles == pytest.approx(measured.training_cycles, rel=0.15)
    assert estimated.cycles == pytest.approx(measured.cycles, rel=0.15)


def test_measure_does_not_count_frames_that_are_too_faint_to_enrol():
    pytest.importorskip("unicorn")
    loud, background = voice(0, 0, 2, 16000), shipped_background(load_design("lean"))
    pcm = np.concatenate([loud, loud // 4])
    recording = analyse(background.design, [pcm])
    learnt = without_faint(background.design, recording, background.plan.learnt_margin).speech.sum()
    assert measure(design="lean", audio=pcm).enrolment.frames == learnt < background.heard(recording).speech.sum()


def test_the_example_prints_the_trade_off(manifest, monkeypatch, capsys):
    script = Path(__file__).parents[2] / "examples" / "trainers.py"
    monkeypatch.setattr(sys, "argv", [str(script), str(manifest)])
    runpy.run_path(str(script))
    cycles = {
        tuple(row[:2]): int(row[4].replace(",", "")) for row in map(str.split, capsys.readouterr().out.splitlines()[2:])
    }
    assert len(cycles) == 9
    assert cycles["lbg", "8"] < cycles["kmeans", "32"] < cycles["em", "32"]
    assert len(script.read_text(encoding="utf-8").splitlines()) < 30

"""`sweep`: its grid, what it reuses, and how it resumes."""

import csv
import json
import os
import re
import shutil
import socket
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st
from llreval.quick_eval import tarnon_2_eer

from fixedvq import Design, InputError, InputWarning, evaluate, frontend, load_design, sweep
from fixedvq.audio.synthetic import write_corpus
from fixedvq.corpus import load_corpus
from fixedvq.evaluation.accuracy import Run
from fixedvq.evaluation.experiment import Analysed, analyse_clips
from fixedvq.exploration import checkpoints, evaluator, executors
from fixedvq.exploration.grid import MAX_POINTS, checked_axes, combinations, parse_vary
from fixedvq.model.scorer import Scorer
from fixedvq.progress import SILENT

VARY = ["frontend.fft_bits=14..20:2", "features.bits=2..9", "training.trainer=kmeans,map"]
BITS = {"features.bits": [2, 8]}


@pytest.fixture(scope="module")
def manifest(tmp_path_factory):
    folder = tmp_path_factory.mktemp("corpus")
    return write_corpus(folder, 16000, speakers=10, background_speakers=5, tests=10, enroll_seconds=3, test_seconds=0.4)


@pytest.fixture(scope="module")
def plain(manifest, tmp_path_factory):
    out = tmp_path_factory.mktemp("plain")
    sweep(manifest, parse_vary(VARY), out)
    return out


def command(manifest, out):
    return ["sweep", manifest, *(f"--vary={each}" for each in VARY), "--out", out, "--json"]


def test_lists_and_ranges():
    texts = ["a = 4..6, 8,4,", "b=32..8:12", "c=map, none,true,0.5,-2..-1"]
    assert parse_vary(texts) == {"a": (4, 5, 6, 8), "b": (32, 20, 8), "c": ("map", None, True, 0.5, -2, -1)}


@pytest.mark.parametrize(
    ("texts", "cause"),
    [
        (["features.bits"], "no values"),
        (["features.bit=4"], "did you mean features.bits"),
        (["features.bits=4", "features.bits=5"], "twice"),
        (["features.bits=0.5..2"], "not a range"),
        (["features.bits=4..8:0"], "not a range"),
        (["features.bits=" + "9" * 5000], "longer than any value"),
        (["training.seed=0.." + "9" * 70], f"limit of {MAX_POINTS:,}"),
        (["training.seed=1..9999", "training.iterations=1..1000"], "9,999,000 points"),
    ],
)
def test_a_bad_grid_is_refused_before_the_corpus_is_read(texts, cause):
    with pytest.raises(InputError, match=cause):
        sweep("no such corpus", parse_vary(texts))


PIECES = [*",:=-.019[{\"'\n\0٣\udcff", "..", "nan", "1e400", "true", "none", "0xff", "2020-01-01", "map"]


@given(st.sampled_from(list(Design().settings())), st.lists(st.sampled_from(PIECES), max_size=6).map("".join))
def test_any_text_gives_designs_or_one_line(key, values):
    try:
        Design().with_settings(combinations(checked_axes(Design(), parse_vary([f"{key}={values}"])))[0])
    except InputError as error:
        assert "\n" not in str(error)


def test_points_agree_with_evaluate_and_invalid_ones_are_listed(manifest, plain):
    with (plain / "points.csv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    assert len(rows) == 64
    assert [bool(row["reason"]) for row in rows] == [row["features.bits"] == "9" for row in rows]
    assert "features.bits = 9" in (plain / "report.html").read_text(encoding="utf-8")
    settings = {"frontend.fft_bits": 14, "features.bits": 2, "training.trainer": "map"}
    assert [rows[1][key] for key in settings] == ["14", "2", "map"]
    direct = evaluate(manifest, design=load_design("paper", settings), with_float=False, with_decisions=False)
    scores, target = direct.fixed.scores[0], direct.corpus.trial_target
    expected, exact = (
        tarnon_2_eer(scores[target], scores[~target]),
        evaluate(manifest, with_decisions=False).comparison.reference.eer.value,
    )
    assert expected > 0
    assert float(rows[1]["eer_percent"]) == pytest.approx(100 * expected, abs=1e-4)
    assert float(rows[1]["loss_percent"]) == pytest.approx(100 * (expected - exact), abs=1e-4)
    cheapest = min(float(row["instructions_per_second"]) for row in rows if float(row["loss_percent"] or 1) <= 0.25)
    chosen = load_design(plain / "chosen.toml").settings()
    (row,) = (row for row in rows if all(row[key] == str(chosen[key]) for key in settings))
    assert float(row["instructions_per_second"]) == pytest.approx(cheapest, rel=0.005)  # which counts as the same cost


@pytest.mark.parametrize("trainer", ["kmeans", "em", "map", "onepass", "segmental"])
def test_reuse_never_changes_a_score(manifest, trainer):
    corpus = load_corpus(manifest)
    shared = evaluator.Evaluator(corpus)
    small = {"background.components": 8, "training.components": 8, "training.states": 2, "scoring.method": "best"}
    start = load_design("paper", small | {"training.trainer": trainer})
    changes = {
        **{"scoring.best": 3, "scoring.lowest_ratio": -0.5, "scoring.highest_ratio": 0.5, "scoring.frame_step": 2},
        **{"training.trainer": "lbg", "training.components": 4, "training.states": 4, "training.seed": 1},
        **{"training.mean_relevance": 64, "training.variance_relevance": 2, "scoring.exp_table_bits": 3},
        **{"firmware.unroll": False, "decision.window_s": 2, "model.mean_bits": 5},
    }
    analysed = Analysed(corpus, analyse_clips(corpus.clips, start, [frontend.analyse])[0])
    for key, value in changes.items():
        shared.scores(start)
        design = start.with_settings({key: value})
        np.testing.assert_array_equal(shared.scores(design), Run.of(Scorer, design, analysed, SILENT).scores, key)


def test_shared_work_is_done_once_and_long_audio_is_not_held(manifest, monkeypatch):
    corpus, made = load_corpus(manifest), []
    designs = [Design().with_settings({"scoring.frame_step": step, "training.components": 8}) for step in (1, 2)]
    for module, name in ((frontend, "analyse"), (Scorer, "train"), (Scorer, "enroll")):
        real = getattr(module, name)
        monkeypatch.setattr(module, name, lambda *given, real=real, name=name: made.append(name) or real(*given))
    shared = evaluator.Evaluator(corpus)
    held = [shared.scores(each) for each in (Design(), *designs)]
    assert [made.count(name) for name in ("analyse", "train", "enroll")] == [len(corpus.clips), 1, 2 * 10]
    monkeypatch.setattr(evaluator, "MOST_HELD_SAMPLES", 0)
    np.testing.assert_array_equal(evaluator.Evaluator(corpus).scores(Design()), held[0])


def test_a_killed_sweep_resumes_to_the_same_bytes(manifest, plain, tmp_path, run):
    (tmp_path / "resume").mkdir()
    (own := tmp_path / "resume" / "notes.txt").write_text("mine")
    with subprocess.Popen([sys.executable, "-m", "fixedvq", *command(manifest, tmp_path)]) as process:
        while len(list(tmp_path.glob("resume/*.json"))) < 6 and process.poll() is None:
            time.sleep(0.005)
        process.kill()
    assert not (tmp_path / "points.csv").exists()
    next(tmp_path.glob("resume/*.json")).write_text("[0.5, 0")
    assert json.loads(run(*command(manifest, tmp_path)).stdout)["resumed"] >= 4
    assert (tmp_path / "points.csv").read_bytes() == (plain / "points.csv").read_bytes()
    assert own.read_text() == "mine"


def test_changed_audio_code_or_seeds_reuse_nothing(manifest, tmp_path, monkeypatch):
    corpus, code, out = shutil.copytree(manifest.parent, tmp_path / "corpus"), tmp_path / "code", tmp_path / "out"
    (code / "kernels").mkdir(parents=True)
    (kernel := code / "kernels" / "scoring.py").write_text("SHIFT = 1")
    monkeypatch.setattr(checkpoints, "PACKAGE", code)

    def resumed(**options):
        return sweep(corpus / manifest.name, BITS, out, **options).resumed

    assert [resumed(), resumed(profile="asic"), resumed(seeds=2)] == [0, 2, 0]
    clip = corpus / "synthetic00" / "take1.wav"
    before, (samples, rate) = clip.stat(), soundfile.read(clip, dtype="int16")
    soundfile.write(clip, samples[::-1], rate)
    os.utime(clip, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert (clip.stat().st_size, resumed()) == (before.st_size, 0)
    kernel.write_text("SHIFT = 2")
    assert resumed() == 0


def test_a_start_that_cannot_be_trained_spoils_only_its_own_point(manifest):
    start = load_design("paper", {"training.components": 512})
    with pytest.warns(InputWarning, match="no loss"):
        found = sweep(manifest, {"training.components": [512, 8]}, design=start)
    assert "cannot train 512" in found.rows[0].reason
    assert found.chosen is found.rows[1].point


def test_values_stay_text_and_inputs_stay_whole(manifest, tmp_path):
    sweep(manifest, {"training.trainer": ["lbg", "=1+1", "<b>"]}, tmp_path)
    assert "\n'=1+1," in (tmp_path / "points.csv").read_text(encoding="utf-8")
    assert "<b>" not in (tmp_path / "report.html").read_text(encoding="utf-8")
    with pytest.raises(InputError, match="an input"):
        sweep(manifest, BITS, tmp_path, tmp_path / "chosen.toml")


@pytest.mark.parametrize(("speakers", "tests"), [(2, 1), (5, 20), (8, 3)])
def test_too_few_trials_choose_nothing(plain, run, tmp_path, speakers, tests):
    out = shutil.copytree(plain, tmp_path / "out")
    assert (out / "chosen.toml").exists()
    sizes = {"speakers": speakers, "tests": tests, "background_speakers": 3, "enroll_seconds": 4, "test_seconds": 0.5}
    few = write_corpus(tmp_path / "few", 16000, **sizes)
    assert "No point is chosen" in run("sweep", few, "--vary", "features.bits=2,8", "--out", out).stdout
    assert not (out / "chosen.toml").exists()
    assert "The chosen design" not in (out / "report.html").read_text(encoding="utf-8")
    with (out / "points.csv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    assert all(row["eer_percent"] and bool(row["loss_high_percent"]) == (speakers >= 6) for row in rows)
    assert sweep(few, BITS).summary()["chosen"] is None
    assert bool(sweep(few, BITS, max_eer_loss=50).chosen) == (speakers >= 6)  # a whole interval within is enough


def test_the_documented_cluster_listens_on_loopback_and_gives_the_same_bytes(manifest, plain, tmp_path):
    distributed, psutil = pytest.importorskip("distributed"), pytest.importorskip("psutil")
    page = (Path(__file__).parents[2] / "docs/exploring.md").read_text(encoding="utf-8")
    recipe = re.findall(r"^dask (.*) &$", page, re.MULTILINE)
    assert [line.split()[0] for line in recipe] == ["scheduler", "worker"]
    assert all("--host 127.0.0.1 --dashboard-address 127.0.0.1:0" in line for line in recipe)  # before anything starts
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = str(free.getsockname()[1])
    address, started = f"tcp://127.0.0.1:{port}", []
    with ExitStack() as stack:
        for line in recipe:
            arguments = [sys.executable, "-m", "dask", *line.replace("8786", port).split()]
            started.append(stack.enter_context(psutil.Popen(arguments, cwd=tmp_path, stderr=subprocess.DEVNULL)))
            stack.callback(started[-1].terminate)
        client = stack.enter_context(distributed.Client(address, timeout=120))
        client.wait_for_workers(2, 120)
        sweep(manifest, parse_vary(VARY), tmp_path / "out", scheduler=address)
        assert list(client.run(lambda: executors._opened.cache_info().currsize).values()) == [1, 1]
        processes = [each for parent in started for each in (parent, *parent.children(recursive=True))]
        listening = [each.laddr.ip for one in processes for each in one.net_connections() if not each.raddr]
        assert len(listening) >= 6 and set(listening) == {"127.0.0.1"}
    assert (tmp_path / "out" / "points.csv").read_bytes() == (plain / "points.csv").read_bytes()


def test_a_worker_with_other_audio_or_code_refuses(manifest):
    with pytest.raises(InputError, match="other audio, code"):
        executors.RemoteEvaluator(manifest, None, None, "another digest").outcome(Design(), 1)


def test_a_missing_scheduler_or_extra_is_one_line(manifest, monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr(executors, "CONNECT_SECONDS", 0.3)
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unanswered.getsockname()[1]}"
        with pytest.raises(InputError, match="no Dask scheduler answers"):
            sweep(manifest, BITS, scheduler=address)
        monkeypatch.setitem(sys.modules, "distributed", None)
        with pytest.raises(InputError, match=r"fixedvq\[cluster\]"):
            sweep(manifest, BITS, scheduler=address)

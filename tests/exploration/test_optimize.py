"""`optimize`."""

import csv
import json
from dataclasses import replace

import numpy as np
import pytest
from designs import extreme_signals

import fixedvq
from fixedvq import Decision, InputError, load_design, optimize
from fixedvq.audio.reading import read_audio
from fixedvq.audio.synthetic import write_corpus
from fixedvq.corpus import load_corpus
from fixedvq.costs.estimates import estimate
from fixedvq.evaluation.assessment import assess
from fixedvq.exploration import confirming, moves
from fixedvq.exploration.bench import Outcome
from fixedvq.exploration.points import FLASH, INSTRUCTIONS, Point, pareto_front
from fixedvq.exploration.search import Goal, Search
from fixedvq.progress import SILENT


@pytest.fixture(scope="module")
def manifest(tmp_path_factory):
    folder = tmp_path_factory.mktemp("corpus")
    return write_corpus(folder, 16000, speakers=6, background_speakers=6, tests=3, enroll_seconds=4, test_seconds=1)


@pytest.fixture(scope="module")
def found(speech, run, tmp_path_factory):
    out = tmp_path_factory.mktemp("optimum")
    done = run("optimize", speech / "cross-chapter.csv", "--max-eer-loss", 0.25, "--out", out, "--json")
    assert done.returncode == 0, done.stderr
    return out / "design.toml", json.loads(done.stdout)


def test_the_budget_holds_on_speakers_that_the_search_never_heard(speech, found):
    file, summary = found
    corpus = load_corpus(speech / "cross-chapter.csv")
    assert sorted(summary["search_speakers"] + summary["confirming_speakers"]) == list(corpus.trial_speakers)
    others = corpus.restrict(summary["confirming_speakers"])
    exact = assess("", others, load_design("paper"), seeds=5).comparison.reference.eer.value
    loss = 100 * (assess("", others, load_design(file), with_float=False, seeds=5).fixed.eer.value - exact)
    assert loss <= 0.25
    assert summary["confirmed"]["loss_percent"] == pytest.approx(loss, abs=1e-5)
    with file.with_name("points.csv").open(encoding="utf-8") as table:
        assert [row["speakers"] for row in csv.DictReader(table) if row["chosen"] == "1"] == ["search", "confirm"]


def test_it_is_four_times_cheaper_on_an_emulated_core(found, run):
    pytest.importorskip("unicorn")
    chosen, paper = (json.loads(run("measure", "--design", each, "--json").stdout) for each in (found[0], "paper"))
    assert chosen["bit_exact"]
    assert 4 * chosen["instructions_per_second"] <= paper["instructions_per_second"]


@pytest.mark.filterwarnings("ignore::fixedvq.InputWarning")
def test_its_design_verifies_people_and_refuses_other_sounds(speech, found, tmp_path):
    background = fixedvq.train(speech / "cross-chapter.csv", design=found[0])
    voices = [read_audio(min(each.iterdir()), 16000, end=34) for each in sorted((speech / "speakers").iterdir())[:24]]
    owners = [fixedvq.enroll(each[: 24 * 16000], background=background) for each in voices]
    tests = [each[24 * 16000 :] for each in voices]
    accepted = np.array([[fixedvq.verify(a, b).decision == Decision.ACCEPT for b in tests] for a in owners])
    assert accepted.trace() >= 0.75 * 24
    assert accepted.sum() - accepted.trace() <= 0.03 * 24 * 23
    bursts = np.random.default_rng(0).normal(0, 3000, (16, 4000)) * np.resize([1, 0.01], 16)[:, None]
    for sound in (bursts.ravel().astype(np.int16), *extreme_signals(16000, 4).values()):
        assert fixedvq.verify(owners[0], sound).decision == Decision.TOO_LITTLE_SPEECH
    assert fixedvq.export(owners[0], tmp_path)


def test_an_asic_gets_short_words_within_a_limit(manifest):
    lean = load_design("lean").settings()
    design = optimize(manifest, 5, design="lean", profile="asic", seeds=1, max_flash=3500).design
    assert sum(design.settings()[key] < lean[key] for key in moves.WORD_LENGTHS if lean[key]) >= 4
    assert estimate(design, "asic").flash_bytes <= 3500 < estimate("lean", "asic").flash_bytes


def test_when_nothing_fits_the_binding_limit_is_named(manifest, run, tmp_path):
    quick = ("--design", "lean", "--seeds", 1, "--out", tmp_path / "out")
    done = run("optimize", manifest, "--max-eer-loss", 5, "--max-ram", 100, "--max-flash", 10**6, *quick)
    assert done.returncode == 2
    assert "--max-ram 100 binds" in done.stderr and "--max-flash" not in done.stderr
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("bad", [{"max_eer_loss": float("nan")}, {"max_ram": 0}, {"minimize": "fun"}, {"seeds": 0}])
def test_a_bad_goal_is_refused_before_the_corpus_is_read(bad):
    with pytest.raises(InputError, match=f"--{next(iter(bad)).replace('_', '-')}"):
        optimize("no such corpus", **{"max_eer_loss": 1} | bad)


def test_too_few_speakers_are_refused(tmp_path):
    with pytest.raises(InputError, match="3 trial speakers"):
        optimize(write_corpus(tmp_path, 16000, speakers=3, tests=1, enroll_seconds=2, background_speakers=2), 1)


def rate(percent):
    return Outcome(np.full(3, percent / 100), 0)


class HopBench:
    """Speakers on whom the EER is 1%, and one point more past a certain hop."""

    def __init__(self, longest_hop_ms):
        self.longest_hop_ms = longest_hop_ms

    def judge(self, design, seeds):
        return rate(1 + (design.frontend.hop_ms > self.longest_hop_ms))

    def judge_float(self, design, seeds, progress):
        return rate(1)


def test_a_candidate_that_fails_confirmation_gives_way_to_a_dearer_one():
    start = load_design("paper")
    search = Search(HopBench(32), rate(1), Goal(estimate(start).profile, INSTRUCTIONS, 0.25, {}), 1, SILENT)
    search.descend(start)
    assert search.path[-1].design.frontend.hop_ms == 32
    *failed, held = confirming.confirm(search, HopBench(20), start)
    assert failed and all(each.searched.design.frontend.hop_ms > 20 for each in failed)
    assert 10 < held.searched.design.frontend.hop_ms <= 20
    with pytest.raises(InputError, match=r"confirming speakers, the least loss was \+1.00"):
        confirming.confirm(search, HopBench(5), start)


def test_a_limit_outweighs_the_objective_and_a_budget_can_bind():
    start = load_design("paper")

    def best(budget, limits):
        search = Search(HopBench(32), rate(1), Goal(estimate(start).profile, INSTRUCTIONS, budget, limits), 1, SILENT)
        search.descend(start)
        return confirming.confirm(search, HopBench(32), start)[-1].searched.cost

    limit = best(0, {}).flash_bytes - 500
    assert best(0, {FLASH: limit}).flash_bytes <= limit
    with pytest.raises(InputError, match="--max-eer-loss -1 binds; on the search's speakers"):
        best(-1, {})


def test_a_pass_phrase_design_stays_one():
    start = load_design("paper", {"training.trainer": "segmental"})
    moved = [moves.applied(start, move) for way in moves.directions(start) for move in way]
    assert {each.training.trainer for each in (*moves.origins(start), *moved) if each} == {"segmental"}


def test_the_front_keeps_only_points_that_nothing_beats():
    pairs = [(1, 5), (1, 4), (2, 4), (3, 6), (4, 2), (5, 3)]
    points = [Point(replace(estimate(), flash_bytes=flash), rate(eer), None) for flash, eer in pairs]
    assert pareto_front(points, lambda cost: cost.flash_bytes) == [points[1], points[4]]

"""`optimize`."""

import csv
import json

import numpy as np
import pytest
from designs import extreme_signals

import fixedvq
from fixedvq import Background, Decision, InputError, load_design, optimize
from fixedvq.audio.reading import read_audio
from fixedvq.audio.synthetic import voice, write_corpus
from fixedvq.corpus import load_corpus
from fixedvq.costs.estimates import estimate
from fixedvq.evaluation.assessment import assess
from fixedvq.exploration import moves
from fixedvq.frontend import analyse
from fixedvq.model.scorer import Scorer
from fixedvq.verifier.decision import Decider

SEEDS = 2  # reports/trade_off.py runs the same search with five


@pytest.fixture(scope="module")
def manifest(tmp_path_factory):
    folder = tmp_path_factory.mktemp("corpus")
    return write_corpus(folder, 16000, speakers=20, background_speakers=6, tests=10, enroll_seconds=8, test_seconds=0.3)


@pytest.fixture
def taught(monkeypatch, few_moves):
    """Put a decision that accepts no one in place of training, and collect the speakers that training was given."""
    speakers = set()

    def train(design, clips, **_):
        speakers.update(clip.speaker for clip in clips)
        return Background(Scorer.train(design, [analyse(design, [voice(99, 0, 8, 16000)])]), Decider.blank())

    monkeypatch.setattr("fixedvq.background_training.train_background", train)
    return speakers


@pytest.fixture(scope="module")
def found(speech, run, tmp_path_factory):
    out = tmp_path_factory.mktemp("optimum")
    goal = ["--max-eer-loss", 0.25, "--seeds", SEEDS]
    done = run("optimize", speech / "cross-chapter.csv", *goal, "--out", out, "--json")
    assert done.returncode == 0, done.stderr
    return out / "design.toml", json.loads(done.stdout)


def test_the_budget_holds_on_speakers_that_the_search_did_not_use(speech, found):
    file, summary = found
    corpus = load_corpus(speech / "cross-chapter.csv")
    assert sorted(summary["search_speakers"] + summary["confirming_speakers"]) == list(corpus.trial_speakers)
    others = corpus.restrict(summary["confirming_speakers"])
    exact = assess("", others, load_design("paper"), seeds=SEEDS).comparison.reference.eer.value
    loss = 100 * (assess("", others, load_design(file), with_float=False, seeds=SEEDS).fixed.eer.value - exact)
    assert loss <= 0.25
    assert summary["confirmed"]["loss_percent"] == pytest.approx(loss, abs=1e-5)
    with file.with_name("points.csv").open(encoding="utf-8") as table:
        assert [row["speakers"] for row in csv.DictReader(table) if row["chosen"] == "1"] == ["search", "confirm"]


def test_it_is_four_times_cheaper_on_an_emulated_core(found, run):
    pytest.importorskip("unicorn")
    chosen, paper = (json.loads(run("measure", "--design", each, "--json").stdout) for each in (found[0], "paper"))
    assert chosen["bit_exact"]
    assert found[1]["measured"]["instructions_per_second"] == pytest.approx(chosen["instructions_per_second"], rel=0.02)
    assert 4 * chosen["instructions_per_second"] <= paper["instructions_per_second"]


@pytest.mark.filterwarnings("ignore::fixedvq.InputWarning")
def test_its_design_verifies_people_and_refuses_other_sounds(speech, found, tmp_path):
    background = fixedvq.train(speech / "cross-chapter.csv", design=found[0], effort=0.2)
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


def test_an_asic_gets_short_words_within_a_limit(manifest, taught):
    lean, limit = load_design("lean").settings(), estimate("lean", "asic").flash_bytes
    design = optimize(manifest, 5, design="lean", profile="asic", seeds=1, max_flash=limit).design
    assert all(design.settings()[key] < lean[key] for key in moves.WORD_LENGTHS)
    assert estimate(design, "asic").flash_bytes <= limit


def test_the_most_accurate_design_is_confirmed_with_its_decisions(manifest, taught, tmp_path):
    lean = estimate("lean")
    limits = {"max_flash": 1.1 * lean.enroll_flash_bytes, "max_mhz": 1.1 * lean.deadline_mhz}
    found = optimize(manifest, None, tmp_path, "lean", minimize="eer", with_enrolment=True, seeds=1, **limits)
    cost, summary = estimate(tmp_path / "design.toml"), found.summary()
    assert cost.enroll_flash_bytes == summary["limits"]["flash"]["estimate"] <= limits["max_flash"]
    assert cost.cycles_per_second / 1e6 < cost.deadline_mhz <= limits["max_mhz"]
    fitting = [each for each in found.study.points if not found.goal.broken(each.cost)]
    assert found.attempts[0].searched.eer.value == min(each.eer.value for each in fitting)
    assert found.confirmed.eer.value <= found.named["lean"].eer.value
    assert (summary["objective"], list(summary["named_designs"])) == ("eer", ["lean"])
    assert list(found.decisions.corpus.trial_speakers) == summary["confirming_speakers"]
    assert taught > set(summary["search_speakers"]) and not taught & set(summary["confirming_speakers"])
    first_section = (tmp_path / "report.html").read_text(encoding="utf-8").split("</section>")[0]
    assert first_section.count(">limit</text>") == 2
    assert f"<strong>{summary['decisions']['false_reject_percent']:.2f}%" in first_section


def test_when_nothing_fits_the_binding_limit_is_named(manifest, taught, tmp_path):
    with pytest.raises(InputError, match="fits: --max-ram 100 binds"):
        optimize(manifest, None, tmp_path / "out", "lean", minimize="eer", max_ram=100, max_flash=10**6, seeds=1)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("limit", [{"max_flash": 100}, {"max_mhz": 0.001}])
def test_a_limit_that_no_design_comes_near_is_refused_before_the_corpus_is_read(limit):
    with pytest.raises(InputError, match=f"fits: --{next(iter(limit)).replace('_', '-')} .* binds"):
        optimize("no such corpus", 1, **limit)


def test_a_limit_that_only_small_designs_meet_is_left_to_the_search():
    small = {"background.components": 16, "features.cepstra": 16, "frontend.hop_ms": 40.0, "firmware.unroll": False}
    cost = estimate(load_design("lean", small))
    with pytest.raises(InputError, match="no such corpus"):
        optimize("no such corpus", 1, max_flash=cost.flash_bytes, max_mhz=cost.deadline_mhz)


def test_training_can_be_what_is_minimised(manifest, taught):
    start = load_design("lean", {"training.trainer": "kmeans", "training.components": 32})
    found = optimize(manifest, 20, design=start, minimize="training", seeds=1, with_measure=False)
    summary, before = found.summary(), found.study.start_cost.enrolment.training_cycles
    assert (summary["objective"], summary["measured"]) == ("training", None)
    assert summary["chosen"]["training_cycles"] < 0.5 * before


def test_speakers_who_cannot_train_a_decision_are_refused_before_the_search(run, tmp_path):
    corpus = write_corpus(tmp_path, 16000, speakers=12, background_speakers=2, tests=1, enroll_seconds=2)
    done = run("optimize", corpus, "--max-eer-loss", 5, "--max-mhz", 9, "--with-enrolment", "--out", tmp_path / "out")
    assert done.returncode == 2
    assert "half of the speakers must train a decision" in done.stderr


@pytest.mark.parametrize(
    "bad",
    [
        {"max_eer_loss": float("nan")},
        {"max_eer_loss": None},
        {"max_ram": 0},
        {"max_mhz": float("nan")},
        {"minimize": "fun"},
        {"seeds": 0},
        {"with_enrolment": True, "design": load_design("paper", {"training.trainer": "segmental"})},
    ],
)
def test_a_bad_goal_is_refused_before_the_corpus_is_read(bad):
    with pytest.raises(InputError, match=f"--{next(iter(bad)).replace('_', '-')}"):
        optimize("no such corpus", **{"max_eer_loss": 1} | bad)


@pytest.mark.parametrize(
    ("speakers", "goal", "needed"),
    [(3, {"max_eer_loss": 1}, "12 speakers"), (12, {"minimize": "eer"}, "20 speakers and 200 target trials")],
)
def test_too_few_trials_are_refused(tmp_path, speakers, goal, needed):
    corpus = write_corpus(tmp_path, 16000, speakers=speakers, tests=1, enroll_seconds=1, background_speakers=1)
    with pytest.raises(InputError, match=f"{speakers} speakers with {speakers} target trials.*at least {needed}"):
        optimize(corpus, **goal)

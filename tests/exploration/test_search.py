"""The searches and their confirmation, on made-up speakers whose error rates are known functions of the design."""

from dataclasses import replace
from functools import cache
from itertools import product
from types import SimpleNamespace

import numpy as np
import pytest

from fixedvq import InputError, estimate, load_design
from fixedvq.evaluation.intervals import Interval, SampleSize
from fixedvq.evaluation.metrics import EerDraws
from fixedvq.exploration import cheapest, choosing, confirming, most_accurate, moves
from fixedvq.exploration.evaluator import Outcome
from fixedvq.exploration.goal import Goal
from fixedvq.exploration.points import Point, pareto_front
from fixedvq.exploration.resources import CLOCK, FLASH, INSTRUCTIONS
from fixedvq.exploration.search import Search
from fixedvq.progress import SILENT

PAPER, LEAN = load_design("paper"), load_design("lean")
MANY = SampleSize(100, 10_000)
cached = cache(estimate)


@pytest.fixture(autouse=True)
def estimates_made_once(monkeypatch):
    monkeypatch.setattr("fixedvq.exploration.search.estimate", lambda design, profile: cached(design))


def outcome(percent, size=MANY):
    return Outcome(EerDraws(np.full(3, percent / 100), size), 0, percent / 100)


class Speakers:
    """In place of an Evaluator. In float the EER is 1%."""

    def __init__(self, eer_percent, size=MANY):
        self.eer_percent, self.size = eer_percent, size

    def outcome(self, design, seeds):
        return outcome(self.eer_percent(design), self.size)

    def float_outcome(self, design, seeds, progress):
        return outcome(1, self.size)


def hop_up_to(longest_ms, size=MANY):
    return Speakers(lambda design: 1 + (design.frontend.hop_ms > longest_ms), size)


def decided(accepts, rejects):
    rates = {"false_accept": Interval(accepts, 0, 1), "false_reject": Interval(rejects, 0, 1)}
    return SimpleNamespace(operating=SimpleNamespace(**rates))


def search_on(speakers, budget=None, limits=None):
    goal = Goal(estimate().profile, INSTRUCTIONS, budget, limits or {}, budget is None)
    enrolment = SimpleNamespace(cost=lambda design, profile: cached(design))
    return Search(speakers, enrolment, speakers.float_outcome(PAPER, 1, SILENT), goal, 1, SILENT)


def attempts_of(search, others, decide=lambda design: decided(0, 0)):
    path = cheapest.descend(search, [PAPER], search.goal.max_eer_loss)
    ranked = confirming.candidates(search.goal, path, search.evaluate([PAPER]))
    return confirming.confirm(search, ranked, others, PAPER, decide, {})


@pytest.fixture
def search(few_moves):
    return search_on(hop_up_to(32), 0.25)


def test_a_candidate_that_fails_confirmation_gives_way_to_a_dearer_one(search):
    *failed, held = attempts_of(search, hop_up_to(20))
    assert failed[0].searched.design.frontend.hop_ms == 32
    assert all(each.searched.design.frontend.hop_ms > 20 and "+1.00 points" in each.fault for each in failed)
    assert 10 < held.searched.design.frontend.hop_ms <= 20
    with pytest.raises(InputError, match=r"confirming speakers, the last because its loss of \+1.00"):
        attempts_of(search, hop_up_to(5))


@pytest.mark.parametrize(
    ("accepts", "rejects", "start_rejects", "fault"),
    [
        (0.02, 0.15, 0.01, ""),
        (0.021, 0, 0, "accepts 2.1% of impostors"),
        (0, 0.16, 0.07, "rejects 16.0% of owners"),
        (0, 0.4, 0.2, ""),
    ],
)
def test_a_design_whose_decisions_fail_is_passed_over(search, accepts, rejects, start_rejects, fault):
    best = attempts_of(search, hop_up_to(32))[0].searched.design

    def decide(design):
        return decided(accepts, rejects) if design == best else decided(0, start_rejects)

    attempts = attempts_of(search, hop_up_to(32), decide)
    assert fault in attempts[0].fault
    assert len(attempts) == 1 + bool(fault)
    assert (moves.structure(attempts[-1].searched.design) == moves.structure(best)) == (not fault)


def test_only_so_many_decisions_are_trained(search, monkeypatch):
    trained = set()
    monkeypatch.setattr(confirming, "MOST_DECISIONS", 2)
    with pytest.raises(InputError, match=r"accepts 50\.0% of impostors"):
        attempts_of(search, hop_up_to(32), lambda design: trained.add(design) or decided(0.5, 0))
    assert len(trained - {PAPER}) == 2


def test_a_limit_outweighs_the_objective_and_a_budget_can_bind(search):
    limit = attempts_of(search, hop_up_to(32))[-1].searched.cost.flash_bytes - 200
    limited = search_on(hop_up_to(32), 0.25, {FLASH: limit})
    assert attempts_of(limited, hop_up_to(32))[-1].searched.cost.flash_bytes <= limit
    with pytest.raises(InputError, match="--max-eer-loss -1 binds; on the search's speakers"):
        attempts_of(search_on(hop_up_to(32), -1), hop_up_to(32))


def test_a_finalist_that_is_measured_over_a_limit_gives_way_to_one_that_is_not(few_moves):
    points = search_on(hop_up_to(99), 0.25).evaluate(
        [LEAN.with_settings({"background.components": each}) for each in (128, 96, 16)]
    )
    limit, largest = 1.1 * points[0].cost.flash_bytes, points[0].design
    limited = search_on(hop_up_to(99), 0.25, {FLASH: limit})

    def measure(design):
        return {FLASH: limit * cached(design).flash_bytes / points[2].cost.flash_bytes}

    failed, held = confirming.confirm(limited, points, hop_up_to(99), PAPER, lambda _: decided(0, 0), {}, measure)
    assert (failed.searched.design, held.searched.design) == (largest, points[2].design)
    assert "was measured at" in failed.fault
    assert held.measured == {FLASH: pytest.approx(limit)}


@pytest.mark.parametrize(
    ("eers", "dearer", "kept"),
    [
        ({3: 1.0, 6: 1.1, 8: 1.2}, 1, 8),
        ({3: 1.1, 4: 1.0, 6: 1.2}, 1, 6),  # the start is not among them
        ({3: 1.2, 8: 1.3}, 1, 8),  # it is over the budget, but only by chance
        ({3: 0.1, 8: 1.2}, 1, 3),  # the trials can tell
        ({3: 1.2, 8: 1.0}, 1.02, 3),  # the shorter word saves something
        ({3: 5.0, 8: 5.1}, 1, 8),  # neither is within the budget
    ],
)
def test_of_equals_the_one_nearest_the_start_is_kept(eers, dearer, kept):
    def point(bits, eer):
        design, flash = PAPER.with_settings({"features.bits": bits}), 1000 * (dearer if bits == 8 else 1)
        some = SampleSize(40, 500)  # so intervals reach 0.3 points to each side
        return Point(replace(cached(PAPER), design=design, flash_bytes=flash), outcome(eer, some), outcome(1, some))

    ties = choosing.ties([point(*each) for each in eers.items()], FLASH, 0.25)
    assert choosing.nearest(ties, PAPER).design.features.bits == kept


def test_a_budget_finer_than_few_trials_can_show_is_not_claimed(few_moves):
    few = hop_up_to(32, SampleSize(8, 24))
    with pytest.raises(InputError, match=r"too few trials.*could be up to \+6.24 points"):
        attempts_of(search_on(few, 0.25), few)


def test_the_most_accurate_design_within_limits_is_near_the_best_of_a_grid(few_moves):
    def eer_percent(design):
        harmless = all(design.settings()[key] == LEAN.settings()[key] for key in moves.WORD_LENGTHS)
        return design.frontend.hop_ms**0.3 / design.background.components**0.4 * (1 if harmless else 1.5)

    lean = estimate(LEAN)
    search = search_on(Speakers(eer_percent), None, {FLASH: 1.3 * lean.flash_bytes, CLOCK: 2 * CLOCK.of(lean)})
    most_accurate.improve(search, [PAPER, LEAN])
    best = confirming.candidates(search.goal, list(search.points.values()))[0]
    assert all(each.of(best.cost) <= limit for each, limit in search.goal.limits.items())
    keys = ("frontend.hop_ms", "background.components")
    grid = (dict(zip(keys, each, strict=True)) for each in product(*(moves.STRUCTURE[key] for key in keys)))
    lowest = min(eer_percent(design) for each in grid if search.fits(design := LEAN.with_settings(each)))
    assert 100 * best.eer.value <= lowest + 1e-9 < 0.8 * eer_percent(LEAN)


def test_a_gain_that_other_speakers_do_not_share_gives_way_to_a_named_design():
    search = search_on(Speakers(lambda design: 1 if design == LEAN else 0.5))
    twin = LEAN.with_settings({"model.mean_bits": 8})
    ranked = confirming.candidates(search.goal, search.evaluate([LEAN, twin]))
    others = Speakers(lambda design: 1 if design == LEAN else 2)
    failed, held = confirming.confirm(search, ranked, others, PAPER, lambda _: decided(0, 0), {LEAN: outcome(1)})
    assert (failed.searched.design, held.searched.design) == (twin, LEAN)
    assert "named design" in failed.fault


def test_a_search_that_starts_past_a_limit_comes_within_it_or_names_it(few_moves):
    speakers = Speakers(lambda design: design.frontend.hop_ms)
    search = search_on(speakers, None, {CLOCK: CLOCK.of(estimate(PAPER)) / 3})
    most_accurate.improve(search, [PAPER])
    assert search.fits(confirming.candidates(search.goal, list(search.points.values()))[0].design)
    hopeless = search_on(speakers, None, {CLOCK: 0.01, FLASH: 10**6})
    most_accurate.improve(hopeless, [LEAN])
    with pytest.raises(InputError, match=r"fits: --max-mhz 0\.01 binds"):
        confirming.candidates(hopeless.goal, list(hopeless.points.values()))


def test_every_move_names_settings_that_exist():
    keys = {*moves.STRUCTURE, *moves.WORD_LENGTHS}.union(*moves.CHOICES, *moves.TRAINERS)
    assert keys <= PAPER.settings().keys()


def test_named_designs_keep_the_users_own_settings():
    named = moves.named_designs(load_design("paper", {"frontend.high_hz": 4000, "features.bits": 4}))
    assert named["lean"] == LEAN.with_settings({"frontend.high_hz": 4000})
    assert moves.named_designs(load_design("accurate"))["lean"] == LEAN


def test_a_pass_phrase_design_stays_one():
    start = load_design("paper", {"training.trainer": "segmental"})
    moved = [moves.applied(start, move) for way in moves.directions(start) for move in way]
    designs = (*moves.starting_points(start), *moves.named_designs(start).values(), *moved)
    assert {each.training.trainer for each in designs if each} == {"segmental"}


def test_the_front_keeps_only_points_that_nothing_beats():
    pairs = [(1, 5), (1, 4), (2, 4), (3, 6), (4, 2), (5, 3)]
    points = [Point(replace(estimate(), flash_bytes=flash), outcome(eer), None) for flash, eer in pairs]
    assert pareto_front(points, lambda cost: cost.flash_bytes) == [points[1], points[4]]

"""The shipped verifiers with someone else talking, on people whom their backgrounds never heard."""

import numpy as np
import pytest
from _field import Clips, Trials, any_accepted, mixed
from _talkers import Talkers

from fixedvq import load_design
from fixedvq.audio import read_audio
from fixedvq.backgrounds.shipped import shipped_background


@pytest.fixture(scope="module", params=["lean", "accurate"])
def background(request):
    return shipped_background(load_design(request.param))


@pytest.fixture(scope="module")
def clean(speech):
    return Clips.of(speech / "same-chapter.csv", slice(None, None, 3)).with_tests(slice(None, None, 2))


@pytest.fixture(scope="module")
def talkers(background, clean):
    return Talkers(background, clean)


@pytest.fixture(scope="module")
def an4(speech):
    return Clips.of(speech / "an4.csv").with_tests(slice(1, None, 2))


def test_a_faint_talker_is_not_learnt(talkers):
    assert talkers.faint_talker_alone() <= 1


def test_faint_talk_after_the_owner_is_no_attempt(talkers):
    followed, alone = (talkers.owner_then_faint_talk(below_db) for below_db in (35, 200))
    assert followed >= alone - 4.2 > 30  # two owners of 48


@pytest.mark.parametrize("people", [2, 5])
def test_an_enrolment_of_several_people_keeps_the_rate(people, background, an4):
    assert Talkers(background, an4).strangers_against_several(people) <= 2


@pytest.mark.parametrize(("seconds", "most"), [(1, 57), (3, 7), (6, 0.2)])
def test_a_stranger_who_talks_on_from_the_owner_soon_counts_alone(seconds, most, talkers):
    assert talkers.takeover(seconds) <= most


def test_an_owners_undecided_attempt_does_not_let_a_stranger_in(talkers):
    assert talkers.stranger_after_undecided() <= 2


def test_a_talker_behind_everyone_does_not_break_the_rate(background, an4, speech):
    television = mixed(read_audio(max(speech.glob("speakers/*/*.flac")), 16000).astype(np.float64), 10)
    assert Trials(background, an4.joined(3).through(television)).errors()[0] <= 2
    assert any_accepted(background, an4.joined(3, pause_s=2).through(television))[0] <= 3

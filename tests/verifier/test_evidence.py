"""How undecided attempts add up, and which sound is too faint to count."""

import numpy as np
import pytest
from doubt import doubtful

import fixedvq
from fixedvq import Decision, load_design
from fixedvq.audio.synthetic import voice
from fixedvq.frontend import Analysis
from fixedvq.verifier.attempts import without_faint

pytestmark = pytest.mark.filterwarnings("ignore::fixedvq.InputWarning")

RATE = 16000
ACCEPT, REJECT, SHORT, MORE = None, "other_voice", "too_short", "undecided"


def spoken(script):
    """Seconds of talk and of quiet, in turn."""
    return np.concatenate(
        [np.zeros(x * RATE, np.int16) if n % 2 else voice(0, n, x, RATE) for n, x in enumerate(script)]
    )


SCRIPTS = [
    (0.25, [3, 2, 3, 2, 3], [MORE, ACCEPT, MORE]),  # an accept clears the evidence
    (0.625, [3, 2, 3, 2, 3], [MORE, MORE, ACCEPT]),
    (0.75, [3, 2, 3, 2, 3, 2, 3], [MORE, MORE, REJECT, MORE]),  # there are three looks
    (9, [3, 2, 3], [REJECT, REJECT]),
    (0.25, [3, 9, 3], [MORE, ACCEPT]),
    (0.25, [3, 12, 3], [MORE, MORE]),
    (0.25, [3, 2, 0.7, 3, 3], [MORE, SHORT, ACCEPT]),
    (0.25, [3, 7, 0.7, 7, 3], [MORE, SHORT, MORE]),  # a word does not renew it
]


@pytest.mark.parametrize(("shortfall", "script", "expected"), SCRIPTS)
def test_evidence_adds_up_until_it_is_cleared(shortfall, script, expected):
    speaker, pcm = doubtful(shortfall), spoken(script)
    found = fixedvq.verify_attempts(speaker, pcm)
    assert [(each.reason, bool(each)) for each in found] == [(each, each is ACCEPT) for each in expected]
    assert fixedvq.verify(speaker, pcm) == found[-1] == fixedvq.identify(pcm, [speaker]).ranking[0]


def test_undecided_is_false_and_asks_for_more():
    result = fixedvq.verify(doubtful(0.25), spoken([3]))
    assert not result and (result.reason, result.decision) == ("undecided", Decision.TOO_LITTLE_SPEECH)


@pytest.mark.parametrize(
    ("script", "heard"),
    [
        ([(90, 200), (65, 200)], [200, 30]),  # the hangover
        ([(90, 200), (55, 200)], [200, 0]),
        ([(90, 200), (72, 200)], [200, 200]),
        ([(60, 200), (90, 200)], [200, 200]),
        ([(60, 200), (90, 10), (60, 200)], [200, 10, 200]),  # a thump
        ([(90, 200), (55, 1101)], [200, 100]),  # after 10 s the first talker is forgotten
    ],
)
def test_sound_far_under_the_talker_is_not_heard(script, heard):
    """A script has decibels and frames."""
    decibels, frames = zip(*script, strict=True)
    logs = np.repeat(np.array(decibels) * 340, frames).astype(np.uint16)[:, None]
    speech = without_faint(load_design("paper"), Analysis(logs, np.ones(len(logs), bool)), 22 * 340).speech
    assert [each.sum() for each in np.split(speech, np.cumsum(frames)[:-1])] == heard

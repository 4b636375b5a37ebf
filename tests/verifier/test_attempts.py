"""Where attempts end, in cases worked out by hand.

`paper` has 100 frames a second. A click is under 25 frames of talk, and a brief gap is at most 40. An attempt ends
after a pause of 170 frames, or of 85 once it has 100 of talk and is 300 old. A verdict stands for 1,200.
"""

import numpy as np
import pytest

from fixedvq import load_design
from fixedvq.frontend import Analysis
from fixedvq.verifier.attempts import cut_at_pauses

LEVELS = {"talk": 40, "soft": 36, "faint": 34, "quiet": 20}  # octaves of power; 15 dB is 4.98


def attempts(script):
    """A script is such as "quiet 50, talk 100"."""
    kinds = [kind for part in script.split(", ") for kind in [part.split()[0]] * int(part.split()[1])]
    logs = np.zeros((len(kinds), 25), np.uint16)
    logs[:, -1] = [1024 * LEVELS[kind] for kind in kinds]
    return list(cut_at_pauses(load_design("paper"), Analysis(logs, np.array(kinds) != "quiet")))


@pytest.mark.parametrize(
    ("script", "stops_and_talk"),
    [
        ("quiet 50, talk 300, quiet 100", [(435, 300), (450, 0)]),
        ("talk 100, quiet 169", [(269, 100)]),  # too young for the short pause
        ("talk 100, quiet 171", [(270, 100), (271, 0)]),
        ("talk 200, quiet 120", [(301, 200), (320, 0)]),  # it comes of age 100 frames into its pause
        ("talk 60, quiet 40, talk 60, quiet 41, talk 100, quiet 90", [(386, 260), (391, 0)]),  # one gap is brief
        ("talk 300, quiet 60, talk 1, quiet 60", [(390, 301), (421, 0)]),  # a click takes back four frames of pause
        ("talk 300, faint 100", [(385, 300), (400, 15)]),
        ("talk 300, soft 100", [(400, 400)]),
        ("talk 50, faint 100", [(150, 150)]),  # no sound is faint until the attempt has settled
    ],
)
def test_attempts_end_where_the_rules_say(script, stops_and_talk):
    assert [(each.stop, each.talk) for each in attempts(script)] == stops_and_talk


def test_a_click_gets_no_verdict():
    assert [each.spoken for each in attempts("talk 24, quiet 170, talk 25, quiet 170")] == [False, True, False]


@pytest.mark.parametrize(
    ("after", "stands"),
    [("quiet 1199", True), ("quiet 1200", False), ("quiet 9, talk 24", True), ("quiet 9, talk 25", False)],
)
def test_a_verdict_stands_until_it_is_old_or_someone_talks(after, stands):
    assert attempts(f"talk 300, quiet 85, {after}")[-1].overruled == stands

"""The shipped verifiers, on people whom their backgrounds never heard."""

import numpy as np
import pytest
from _channels import Channel
from _field import Clips, any_accepted
from mishaps import MISHAPS, RATE, band, looped, moved_by

import fixedvq
from fixedvq import Decision, InputWarning
from fixedvq.audio.reading import read_audio
from fixedvq.frontend import analyse
from fixedvq.verifier.verdicts import Verifier

NAMES = ("paper", "lean", "accurate")

pytestmark = pytest.mark.filterwarnings("ignore::fixedvq.InputWarning")


@pytest.fixture(scope="module")
def people(speech):
    """Sixteen people's enrolments of 24 s, each with the 18 s that follow."""
    files = [max(each.glob("*.flac"), key=lambda f: f.stat().st_size) for each in sorted(speech.glob("speakers/*"))]
    return [np.split(read_audio(file, RATE, end=42), [24 * RATE]) for file in files[::3]]


@pytest.fixture(scope="module")
def owners(people):
    return {name: [fixedvq.enroll(enrolment, design=name) for enrolment, _ in people[:6]] for name in NAMES}


def error_rates(name, people, channel):
    speakers = [fixedvq.enroll(channel(enrolment), design=name) for enrolment, _ in people]
    background = speakers[0].background
    tests = [analyse(background.design, [channel(x)]) for _, rest in people for x in np.split(rest, 6)]
    verifier = Verifier.of_recordings(background, tests)
    accepted = np.array([verifier.verdicts(each)["decision"] == Decision.ACCEPT.value for each in speakers])
    own = np.repeat(np.eye(len(people), dtype=bool), 6, axis=1)
    return accepted[~own].mean(), 1 - accepted[own].mean()


def test_impostors_on_the_owners_microphone_are_kept_out(people):
    for name in NAMES:
        for channel in (Channel.random(300, RATE).apply, band(300, 3400)):
            assert error_rates(name, people, channel)[0] <= 0.02, name


def test_impostors_on_one_real_microphone_are_kept_out(speech):
    for name in NAMES:
        decisions = fixedvq.evaluate(speech / "an4.csv", background=name, with_float=False).decisions
        corpus, accepted = decisions.corpus, decisions.outcomes == Decision.ACCEPT.value
        owners = np.array([each[0] for each in corpus.speakers])[corpus.trial_model]
        talkers = np.array([each.speaker[0] for each in corpus.tests])[corpus.trial_test]
        assert decisions.operating.false_accept.value <= 0.02, name
        assert accepted[(owners == talkers) & ~corpus.trial_target].mean() <= 0.03, name  # of the owner's sex


def test_accurate_lets_owners_in_within_9_seconds(people):
    names, tests = [*map(str, range(len(people)))], [x for _, rest in people for x in np.split(rest, 2)]
    clips = Clips(names, [enrolment for enrolment, _ in people], np.repeat(names, 2).tolist(), tests)
    false_accepts, false_rejects = any_accepted(fixedvq.enroll(people[0][0]).background, clips)
    assert false_accepts <= 2 and false_rejects <= 5


@pytest.mark.parametrize("name", NAMES)
def test_more_sittings_let_more_owners_in_and_old_audio_locks_no_one_out(name, people):
    results = []
    for enrolment, rest in people:
        models = [fixedvq.enroll(enrolment[: 15 * RATE], design=name)]
        for pcm in (enrolment[15 * RATE :], rest[: 9 * RATE], enrolment, enrolment):
            models.append(fixedvq.enroll(pcm, update=models[-1]))
        results += [[fixedvq.verify(model, each) for model in models[::2]] for each in np.split(rest[9 * RATE :], 3)]
    first, added, _ = np.sum([[*map(bool, each)] for each in results], axis=0)
    odds = np.mean([[x.confidence for x in each] for each in results if each[0].confidence is not None], axis=0)
    assert added > first and odds[2] > odds[0]


def test_a_narrow_band_is_pointed_out(people):
    with pytest.warns(InputWarning, match="`train` a background"):
        fixedvq.enroll(band(300, 3400)(people[0][0]))


def test_a_loop_of_the_owners_voice_is_not_enough(owners, people):
    for name in NAMES:
        for owner, (enrolment, _) in zip(owners[name], people, strict=False):
            loops = (looped(enrolment, seconds, gap) for seconds in (0.1, 0.25, 0.4) for gap in (0, 0.3, 1.5))
            assert not any(fixedvq.verify(owner, each) for each in loops), name


def test_a_microphones_mishap_moves_the_score_little(owners, people):
    """Little is a sixth of the gap between the owner's score and an impostor's."""
    tests = [rest[: 4 * RATE] for _, rest in people]
    moves = {(name, mishap): moved_by(mishap, owners[name], tests) for name in NAMES for mishap in MISHAPS}
    assert not {key: move for key, move in moves.items() if move >= 1 / 6}

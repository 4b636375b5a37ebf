"""The `phrase` design with its shipped background."""

import numpy as np
import phrases
import pytest
from spoken import RATE, take, takes

import fixedvq
from fixedvq import InputWarning, TooLittleSpeech
from fixedvq.audio.synthetic import voice
from fixedvq.workflows.sources import open_background

pytestmark = pytest.mark.filterwarnings(
    "error::fixedvq.InputWarning",
    "ignore:.*is not speech, and was left out",  # a synthetic voice is sometimes taken for a sound
)

PAUSE = np.random.default_rng(0).normal(0, 8, RATE).astype(np.int16)


def in_one_recording(recordings):
    return np.concatenate([each for pcm in recordings for each in (pcm, PAUSE)])


@pytest.mark.parametrize("speaker", [0, 1, 2])
@pytest.mark.parametrize("given", [list, in_one_recording])
def test_five_takes_let_in_the_owners_word_and_nothing_else(speaker, given):
    model = fixedvq.enroll(given(takes(speaker, 0)), design="phrase")
    assert all(fixedvq.verify(model, take(speaker, 0, number)) for number in range(5, 9))
    others = [take(other, 0, 0) for other in range(3, 9)] + [take(speaker, 0, 5, speed) for speed in (0.75, 1.3)]
    assert not any(fixedvq.verify(model, each) for each in (*others, *phrases.hisses()))


def test_another_sitting_adds_its_takes():
    first = fixedvq.enroll(takes(0, 0), design="phrase")
    updated = fixedvq.enroll([take(0, 0, number) for number in (5, 6, 7)], update=first)
    assert updated.speech_seconds > 1.4 * first.speech_seconds and fixedvq.verify(updated, take(0, 0, 8))


def test_many_sittings_never_lock_the_owner_out():
    model = fixedvq.enroll(takes(0, 0), design="phrase")
    for sitting in range(1, 7):
        model = fixedvq.enroll([take(0, 0, 5 * sitting + number) for number in range(5)], update=model)
        assert fixedvq.verify(model, take(0, 0, 99)) and not fixedvq.verify(model, take(3, 0, 0))


def test_enrolment_asks_for_takes():
    with pytest.raises(TooLittleSpeech, match="record 5 or more takes"):
        fixedvq.enroll(takes(0, 0, 1), design="phrase")
    for given in (list, in_one_recording):
        with pytest.warns(InputWarning, match="only 3 of 5 takes"):
            fixedvq.enroll(given(takes(1, 0, 3)), design="phrase")
    with pytest.warns(InputWarning, match="for free speech, use --design accurate"):
        fixedvq.enroll(voice(0, 0, 24, RATE), design="phrase")


@pytest.mark.parametrize("condition", ["As recorded", phrases.SHARED])
def test_real_words_keep_the_promised_rates(speech, condition):
    words = {key: pcm for key, pcm in phrases.read_words(speech).items() if key[0] not in phrases.CHOOSING}
    trials = phrases.Trials(open_background("phrase"), phrases.conditions(speech)[condition](words))
    [errors] = trials.errors(trials.owners)
    assert (trials.targets.sum(), trials.impostors.sum()) == (192, 3584)
    assert errors.false_rejects <= 15 and errors.same_word <= 2 and trials.accepted_hiss() == 0

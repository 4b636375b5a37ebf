"""How the verifiers behave, on synthetic voices. test_error_rates.py has their accuracy on real speech."""

import numpy as np
import pytest
from _channels import NON_SPEECH, non_speech
from designs import extreme_signals
from mishaps import MISHAPS, RATE, clipped, hiss, looped, moved_by

import fixedvq
from fixedvq import Decision, InputError, InputWarning, TooLittleSpeech
from fixedvq.audio.synthetic import voice
from fixedvq.background_training import synthetic_background
from fixedvq.frontend import analyse

pytestmark = pytest.mark.filterwarnings("ignore::fixedvq.InputWarning")


@pytest.fixture(scope="module")
def people():
    """Enrolments of 24 s, each with the 18 s that follow."""
    return [np.split(voice(speaker, 0, 42, RATE), [24 * RATE]) for speaker in range(7)]


@pytest.fixture(scope="module", params=["paper", "lean", "accurate"])
def design(request):
    return fixedvq.load_design(request.param)


@pytest.fixture(scope="module")
def owners(design, people):
    """On a background that knows synthetic voices, and so tells them apart."""
    background = synthetic_background(design)
    return [fixedvq.enroll(pcm, background=background, name=f"{n}") for n, (pcm, _) in enumerate(people[:6])]


@pytest.fixture(scope="module")
def shipped(design, people):
    return [fixedvq.enroll(pcm, design=design) for pcm, _ in people[:6]]


def quiet(seconds):
    return np.random.default_rng(0).normal(0, 8, round(seconds * RATE)).astype(np.int16)


def test_an_accept_is_odds_over_the_threshold_and_nothing_else_is_true(owners, people):
    own, other, short = (fixedvq.verify(owners[0], x) for x in (people[0][1], people[1][1], people[0][1][: RATE // 2]))
    assert (own.decision, own.reason) == (Decision.ACCEPT, None)
    assert (other.decision, other.reason) == (Decision.REJECT, "other_voice")
    assert (short.decision, short.reason, short.confidence) == (Decision.TOO_LITTLE_SPEECH, "too_short", None)
    assert other.confidence < owners[0].background.threshold_q8() / 256 < own.confidence
    assert [(bool(each), bool(each.decision)) for each in (own, other, short)] == [(True, True), *[(False, False)] * 2]


def test_other_sounds_are_not_speech(shipped):
    sounds = [non_speech(kind, 4, RATE, 40 + n, bursts=n > 0) for kind in NON_SPEECH for n in range(4)]
    for sound in (*sounds, *extreme_signals(RATE, 3).values(), np.zeros(0, np.int16), np.ones(100, np.int16)):
        assert fixedvq.verify(shipped[0], sound).decision == Decision.TOO_LITTLE_SPEECH
    with pytest.raises(TooLittleSpeech):
        fixedvq.enroll(sounds, background=shipped[0].background)


@pytest.mark.parametrize("gap", [0, 0.3, 1.5])
def test_a_loop_of_the_owners_voice_is_not_enough(gap, shipped, people):
    for owner, (enrolment, _) in zip(shipped, people, strict=False):
        assert not any(fixedvq.verify(owner, looped(enrolment, seconds, gap)) for seconds in (0.1, 0.25, 0.4))


def test_shipped_backgrounds_keep_synthetic_strangers_out(shipped, people):
    assert not any(fixedvq.verify(owner, people[6][1]) for owner in shipped)


def test_only_the_last_speaker_counts(owners, people):
    owner, impostor = people[0][0], people[1][1][: 8 * RATE]
    assert fixedvq.verify(owners[0], np.concatenate([impostor, owner]))
    assert fixedvq.verify(owners[0], np.concatenate([owner, impostor])).decision == Decision.REJECT
    assert not fixedvq.verify(owners[0], np.concatenate([owner, quiet(1), impostor[: RATE * 3 // 4]]))


def test_each_attempt_of_a_stream_gets_its_own_verdict_within_a_second(owners, people):
    talkers = [0, 1, 0, 0, 2, 3, 0]
    said = [people[talker][1][2 * n * RATE :][: 3 * RATE] for n, talker in enumerate(talkers)]
    results = fixedvq.verify_attempts(owners[0], np.concatenate([part for x in said for part in (x, quiet(2))]))
    assert [bool(each) for each in results] == [bool(fixedvq.verify(owners[0], x)) for x in said]
    assert not any(each for each, talker in zip(results, talkers, strict=True) if talker) and any(results)
    assert [bool(results[n : n + 1]) for n in range(len(results))] == [bool(each) for each in results]
    assert all(0 < each.end_seconds - (5 * n + 2.5) < 1.5 for n, each in enumerate(results))


def test_a_short_pause_does_not_end_an_attempt_that_has_just_begun(owners, people):
    start, rest = np.split(people[0][1][: 4 * RATE], [RATE])
    assert len(fixedvq.verify_attempts(owners[0], np.concatenate([start, quiet(1.1), rest]))) == 1
    assert len(fixedvq.verify_attempts(owners[0], np.concatenate([rest, quiet(1.1), start]))) == 2


def test_clicks_long_after_the_speech_leave_its_verdict(owners, people):
    speech = people[0][1][: 4 * RATE]
    clicks = np.resize(np.pad(np.full(400, 9000, np.int16), (3 * RATE, 0)), 30 * RATE)
    alone, followed = (fixedvq.verify(owners[0], np.concatenate([speech, x])) for x in (0 * clicks, clicks))
    assert followed and followed == alone


def test_short_recordings_add_up_to_an_enrolment(people):
    enrolment, rest = people[0]
    assert fixedvq.verify(fixedvq.enroll(np.split(enrolment, 30), design="paper"), rest)
    with pytest.raises(TooLittleSpeech):
        fixedvq.enroll(enrolment[: 3 * RATE])


def test_enrolment_leaves_out_what_is_not_speech(shipped, people):
    background = shipped[0].background
    sounds = [non_speech(kind, 10, RATE, 1, bursts=True) for kind in ("sweep", "pink", "hum", "tone")]
    with pytest.warns(InputWarning, match="is not speech, and was left out"):
        speaker = fixedvq.enroll([people[0][0], *sounds], background=background)
    everything = background.fit([analyse(background.design, [x]) for x in (people[0][0], *sounds)])
    kept, offered = (each.speech_seconds - shipped[0].speech_seconds for each in (speaker, everything))
    assert offered > 10 and kept < offered / 4  # a segment that holds the end of the speech may be kept


def test_progress_counts_speech_alone(people):
    steps = [fixedvq.enrolment_progress(people[0][0][: seconds * RATE], "lean") for seconds in (0, 4, 8, 24)]
    assert fixedvq.enrolment_progress([], "lean") == steps[0] == 0 < steps[1] < 34 < steps[2] < steps[3] == 100
    assert fixedvq.enrolment_progress(clipped(hiss(people[0][0], 20, 0)), "lean") == 0


def test_an_update_adds_a_sitting_and_keeps_the_first(owners, people):
    later = voice(0, 5, 24, RATE)
    updated = fixedvq.enroll(later[: 14 * RATE], update=owners[0])
    alone = fixedvq.enroll(later[: 14 * RATE], background=owners[0].background)
    assert updated.name == "0"
    assert updated.speech_seconds == pytest.approx(owners[0].speech_seconds + alone.speech_seconds)
    assert fixedvq.verify(updated, later[-9 * RATE :]).score > fixedvq.verify(owners[0], later[-9 * RATE :]).score
    assert fixedvq.verify(updated, people[0][1]).score > fixedvq.verify(alone, people[0][1]).score
    assert not fixedvq.verify(updated, people[1][1])
    with pytest.raises(TooLittleSpeech):
        fixedvq.enroll(quiet(20), update=owners[0])


def test_an_adapted_update_is_close_to_enrolling_on_both_sittings(people):
    sittings = people[0][0], voice(0, 5, 14, RATE)
    updated = fixedvq.enroll(sittings[1], update=fixedvq.enroll(sittings[0], design="lean"))
    means = [each.mixture.parameters()[1] for each in (updated, fixedvq.enroll(sittings, design="lean"))]
    first = fixedvq.enroll(sittings[0], design="lean").mixture.parameters()[1]
    assert np.abs(means[0] - means[1]).mean() < np.abs(first - means[1]).mean() / 3


def test_identify_names_an_owner_and_no_stranger(people):
    owners = [fixedvq.enroll(pcm, design="paper", name=f"{n}") for n, (pcm, _) in enumerate(people[:6])]
    found = fixedvq.identify(people[2][1], owners)
    assert found and (found.speaker, found.reason) == ("2", None)
    assert list(found.ranking) == [fixedvq.verify(owners[n], people[2][1]) for n in found.order]
    stranger = fixedvq.identify(people[6][1], owners)
    assert not stranger and (stranger.speaker, stranger.reason) == (None, "other_voice")


def test_the_threshold_for_many_models_is_that_of_their_share_of_the_rate(shipped):
    background = shipped[0].background
    assert background.threshold_q8(0.01, 10) == background.threshold_q8(0.001) > background.threshold_q8(0.01)
    assert background.threshold_q8(0.01, 10**4) > background.threshold_q8(0.01, 10**3) > background.threshold_q8(0.001)


def test_a_bare_accept_is_not_enough_among_many_models(people):
    owner = fixedvq.enroll(people[0][0], design="paper")
    usual, strict = (owner.background.threshold_q8(0.01, models) / 256 for models in (1, 200))
    mixes = (clipped(people[0][1] * (1 - share) + people[1][1] * share) for share in np.linspace(0, 0.9, 46))
    bare = next(x for x in mixes if usual < fixedvq.verify(owner, x).confidence <= strict)
    among_many = fixedvq.identify(bare, [owner] * 200)
    assert fixedvq.identify(bare, [owner]) and among_many.ranking[0]
    assert not among_many and (among_many.decision, among_many.reason) == (Decision.REJECT, "uncertain")


def test_an_update_needs_the_same_background(people):
    with pytest.raises(InputError, match="was trained with"):
        fixedvq.enroll(people[0][1], design="paper", update=fixedvq.enroll(people[0][0], design="lean"))


@pytest.mark.parametrize("mishap", ["offset", "30 dB quieter", "click", "leading digital silence"])
def test_a_microphones_mishap_moves_the_score_little(mishap, owners, people):
    assert moved_by(mishap, owners, [rest[: 4 * RATE] for _, rest in people]) < 1 / 6


@pytest.mark.parametrize("mishap", ["level falls 20 dB", "level rises 20 dB", "click", "thump"])
def test_silence_removal_recovers_within_a_second(mishap, people):
    design = fixedvq.load_design("paper")
    for _, rest in people[:6]:
        level = np.where(np.arange(len(rest)) < RATE, 0, 0.1 if "falls" in mishap else 1)
        undisturbed, disturbed = (analyse(design, [clipped(x)]).speech for x in (rest * level, MISHAPS[mishap](rest)))
        assert np.array_equal(undisturbed[200:], disturbed[200:])


def test_silence_removal_keeps_what_stands_above_a_steady_sound():
    hum = non_speech("hum", 3, RATE) // 30
    burst = np.pad(non_speech("white", 0.2, RATE), (2 * RATE, round(0.8 * RATE)))
    marked = np.flatnonzero(analyse(fixedvq.load_design("paper"), [hum + burst]).speech)
    assert marked.tolist() == list(range(199, 221))


def test_a_decision_is_never_zero_and_does_not_pass_for_a_number():
    assert all(each.value and each != each.value for each in Decision)
    decisions = [Decision.ACCEPT, Decision.REJECT, Decision.TOO_LITTLE_SPEECH]
    for marks in (np.array(decisions, bool), np.array(decisions).astype(bool), np.array(decisions) == Decision.ACCEPT):
        assert marks.tolist() == [True, False, False]
    assert not np.any(decisions[1:])
    for use in (lambda: np.array(decisions, int), lambda: np.mean(decisions), lambda: int(Decision.REJECT)):
        with pytest.raises(TypeError):
            use()

"""The shipped verifiers, on people whom their backgrounds never heard."""

import numpy as np
import pytest
from designs import extreme_signals
from scipy.signal import butter, sosfilt

import fixedvq
from fixedvq import Decision, InputWarning, TooLittleSpeech
from fixedvq.audio.channels import NON_SPEECH, Channel, non_speech
from fixedvq.audio.reading import read_audio
from fixedvq.design import NAMED_DESIGNS
from fixedvq.verifier.decision import Listener
from fixedvq.verifier.frontend import analyse

RATE = 16000

pytestmark = pytest.mark.filterwarnings("ignore::fixedvq.InputWarning")


@pytest.fixture(scope="module")
def people(speech):
    """Sixteen people's enrolments of 24 s, each with the 18 s that follow."""
    files = [max(each.glob("*.flac"), key=lambda f: f.stat().st_size) for each in sorted(speech.glob("speakers/*"))]
    return [np.split(read_audio(file, RATE, end=42), [24 * RATE]) for file in files[::3]]


@pytest.fixture(scope="module", params=NAMED_DESIGNS)
def owners(request, people):
    return [fixedvq.enroll(enrolment, design=request.param) for enrolment, _ in people[:6]]


def band(low_hz, high_hz):
    return lambda pcm: clipped(sosfilt(butter(4, [low_hz, high_hz], "band", fs=RATE, output="sos"), pcm))


def clipped(wave, limit=32767):
    return np.round(wave).clip(-limit, limit).astype(np.int16)


def error_rates(name, people, channel):
    speakers = [fixedvq.enroll(channel(enrolment), design=name) for enrolment, _ in people]
    verifier = speakers[0].background.verifier
    tests = [Listener(verifier, analyse(verifier.design, [channel(x)])) for _, r in people for x in np.split(r, 6)]
    heard = [[t.hear(s.mixture, s.background.thresholds.at(), s.anchor_q8).latest for t in tests] for s in speakers]
    accepted = np.array([[verdict.decision == Decision.ACCEPT for verdict in row] for row in heard])
    own = np.repeat(np.eye(len(people), dtype=bool), 6, axis=1)
    return accepted[~own].mean(), 1 - accepted[own].mean()


@pytest.mark.parametrize("name", NAMED_DESIGNS)
@pytest.mark.parametrize("channel", [Channel.random(300, RATE).apply, band(300, 3400)], ids=["room", "telephone"])
def test_impostors_on_the_owners_microphone_are_kept_out(name, channel, people):
    assert error_rates(name, people, channel)[0] <= 0.02


def test_accurate_lets_owners_in(people):
    false_accepts, false_rejects = error_rates("accurate", people, np.asarray)
    assert false_accepts <= 0.02 and false_rejects <= 0.05


def test_a_narrow_band_is_pointed_out(people):
    with pytest.warns(InputWarning, match="`train` a background"):
        fixedvq.enroll(band(300, 3400)(people[0][0]))


def test_other_sounds_are_not_speech(owners):
    sounds = [non_speech(kind, 4, RATE, 40 + n, bursts=n > 0) for kind in NON_SPEECH for n in range(4)]
    for sound in (*sounds, *extreme_signals(RATE, 3).values(), np.zeros(0, np.int16), np.ones(100, np.int16)):
        assert fixedvq.verify(owners[0], sound).decision == Decision.TOO_LITTLE_SPEECH
    with pytest.raises(TooLittleSpeech):
        fixedvq.enroll(sounds, background=owners[0].background)


@pytest.mark.parametrize("gap", [0, 0.3, 1.5])
@pytest.mark.parametrize("seconds", [0.1, 0.25, 0.4])
def test_a_loop_of_the_owners_voice_is_not_enough(seconds, gap, owners, people):
    for owner, (enrolment, _) in zip(owners, people, strict=False):
        piece = enrolment[np.argmax(enrolment[: 20 * RATE]) :][: round(seconds * RATE)]
        assert not fixedvq.verify(owner, np.resize(np.pad(piece, (0, round(gap * RATE))), 12 * RATE))


def test_only_the_last_speaker_counts(owners, people):
    owner, impostor = people[0][0], people[1][1][: 8 * RATE]
    assert fixedvq.verify(owners[0], np.concatenate([impostor, owner]))
    assert fixedvq.verify(owners[0], np.concatenate([owner, impostor])).decision == Decision.REJECT


def test_clicks_long_after_the_speech_leave_its_verdict(owners, people):
    speech = people[0][1][: 4 * RATE]
    clicks = np.resize(np.pad(np.full(400, 9000, np.int16), (3 * RATE, 0)), 30 * RATE)
    alone, followed = (fixedvq.verify(owners[0], np.concatenate([speech, x])) for x in (0 * clicks, clicks))
    assert followed and followed.score == pytest.approx(alone.score, rel=0.15)


def test_short_recordings_add_up_to_an_enrolment(people):
    enrolment, rest = people[0]
    assert fixedvq.verify(fixedvq.enroll(np.split(enrolment, 30)), rest)
    with pytest.raises(TooLittleSpeech):
        fixedvq.enroll(enrolment[: 3 * RATE])


def hiss(pcm, seconds, db):
    return np.random.default_rng(0).normal(0, pcm.std() * 10 ** (db / 20), seconds * RATE)


def with_thump(pcm):
    time = np.arange(RATE // 10) / RATE
    return pcm + np.pad(30000 * np.sin(2 * np.pi * 70 * time) * np.exp(-30 * time), (RATE, len(pcm) - RATE - len(time)))


MISHAPS = {
    "offset": lambda x: x + 3000.0,
    "30 dB quieter": lambda x: x * 10**-1.5,
    "level falls 20 dB": lambda x: x * np.where(np.arange(len(x)) < RATE, 1, 0.1),
    "level rises 20 dB": lambda x: x * np.where(np.arange(len(x)) < RATE, 0.1, 1),
    "clipping at half the peak": lambda x: clipped(x, np.abs(x).max() // 2),
    "click": lambda x: x + 30000.0 * (np.arange(len(x)) == RATE),
    "thump": with_thump,
    "long pause": lambda x: np.concatenate([x[:RATE], hiss(x, 6, -50), x[RATE:]]),
    "trailing noise": lambda x: np.concatenate([x, hiss(x, 30, -30)]),
    "leading digital silence": lambda x: np.pad(x, (5 * RATE, 0)),
}


@pytest.mark.parametrize("mishap", MISHAPS)
def test_a_microphones_mishap_moves_the_score_little(mishap, owners, people):
    """Little is a sixth of the gap between the owner's score and an impostor's."""
    moves = []
    for index, owner in enumerate(owners):
        own, other = (people[each][1][: 4 * RATE] for each in (index, index + 1))
        clean, changed, impostor = (fixedvq.verify(owner, x) for x in (own, clipped(MISHAPS[mishap](own)), other))
        assert not clean or changed.decision != Decision.TOO_LITTLE_SPEECH
        moves.append(abs(changed.score - clean.score) / (clean.score - impostor.score))
    assert np.mean(moves) < 1 / 6


@pytest.mark.parametrize("mishap", ["level falls 20 dB", "level rises 20 dB", "click", "thump"])
def test_silence_removal_recovers_within_a_second(mishap, people):
    design = fixedvq.load_design("paper")
    for _, rest in people[:6]:
        level = np.where(np.arange(len(rest)) < RATE, 0, 0.1 if "falls" in mishap else 1)
        undisturbed, disturbed = (analyse(design, [clipped(x)]).speech for x in (rest * level, MISHAPS[mishap](rest)))
        assert np.array_equal(undisturbed[200:], disturbed[200:])

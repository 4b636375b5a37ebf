"""The C verifier on endless streams, and on models that it should not trust."""

import subprocess
import zlib

import numpy as np
import pytest
from _channels import NON_SPEECH, non_speech
from designs import extreme_signals
from doubt import doubtful
from exported import NETWORK, Host, lean_background
from tools import needs

import fixedvq
from fixedvq import Decision
from fixedvq.audio.synthetic import voice
from fixedvq.frontend import analyse
from fixedvq.kernels.frontend.silence import SilencePlan
from fixedvq.kernels.verifier.decision import OWNER_INPUTS
from fixedvq.kernels.verifier.stored import CHECKSUM, HEADER_WORDS
from fixedvq.verifier.attempts import cut_at_pauses
from fixedvq.verifier.decision import REASONS, Verdict

pytestmark = [needs("gcc", "make"), pytest.mark.filterwarnings("ignore::fixedvq.InputWarning")]

RATE = 16000
OK, NOT_A_MODEL, OTHER_BACKGROUND, DAMAGED = range(4)
NO_MODEL = 4
STATUSES = {Decision.ACCEPT: 0, Decision.REJECT: 1, Decision.TOO_LITTLE_SPEECH: 3}
REASONS_IN_STREAM = [None, "other_voice", "too_short", "not_speech", "other_voice", None]


class Device:
    def __init__(self, speaker, folder):
        self.speaker, self.host, self.state = speaker, Host(speaker.background, folder), np.zeros(1 << 11, np.int64)
        self.words, self.folder = np.zeros(6, np.int32), folder

    def call(self, name, *arguments):
        return self.host.call(f"fvq_{name}", self.state.ctypes.data, *arguments)

    def load(self, model):
        self.model = model  # it must outlive the verifier
        return self.call("init", model.ctypes.data, model.nbytes)

    def hear(self, pcm):
        self.call("push", pcm.ctypes.data, len(pcm))
        self.call("decide", self.words.ctypes.data)
        return Verdict.of(self.words)

    def take(self):
        return Verdict.of(self.words) if self.call("take_verdict", self.words.ctypes.data) else None

    def attempts(self, pcm, block=160):
        """Each verdict that a product would get, and how many samples it had pushed by then."""
        for start in range(0, len(pcm) + block, block):
            if len(part := pcm[start : start + block]):
                self.call("push", part.ctypes.data, len(part))
            else:
                self.call("end_attempt")
            if (verdict := self.take()) is not None:
                yield verdict, start + len(part)


def quiet(seconds):
    return np.zeros(round(seconds * RATE), np.int16)


def owner(take, seconds=3):
    return voice(0, take, seconds, RATE)


def stranger(take, seconds=3):
    return voice(1 + take, take, seconds, RATE)


@pytest.fixture(scope="module")
def stream():
    talk = [owner(1), stranger(0), owner(2, 0.7), non_speech("white", 3, RATE, 1, bursts=True), stranger(1), owner(3)]
    return np.concatenate([part for each in talk for part in (quiet(2.5), each)])


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    return Device(fixedvq.enroll(owner(0, 24), background=lean_background()), tmp_path_factory.mktemp("device"))


@pytest.fixture
def device(built):
    assert built.load(built.speaker.words.copy()) == OK
    return built


@pytest.mark.parametrize("block", [1, 256, 4001])
def test_each_attempt_of_a_stream_gets_the_verdict_that_python_gives(block, device, stream):
    stream = stream[-11 * RATE :] if block == 1 else stream
    expected = fixedvq.verify_attempts(device.speaker, stream)
    found = [verdict for verdict, _ in device.attempts(stream, block)]
    assert [(each.decision, REASONS[each.reason], each.score) for each in found] == [
        (each.decision, each.reason, each.score) for each in expected
    ]
    assert all(want.confidence in (None, each.odds_q8 / 256) for each, want in zip(found, expected, strict=True))
    assert block == 1 or [each.reason for each in expected] == REASONS_IN_STREAM


def test_with_the_speaker_network_the_odds_are_pythons_at_any_moment(stream, tmp_path):
    background = lean_background(*NETWORK)
    device = Device(fixedvq.enroll(owner(0, 24), background=background), tmp_path)
    device.load(device.speaker.words.copy())
    stream = np.concatenate([stream, quiet(2), owner(4, 12)])  # long enough for the pool to fade
    expected = [each.confidence for each in fixedvq.verify_attempts(device.speaker, stream)]
    found = [verdict.odds_q8 / 256 for verdict, _ in device.attempts(stream)]
    assert found == [each or 0 for each in expected]
    device.hear(stranger(2))
    device.call("reset")
    odds = [device.hear(part).odds_q8 for part in np.array_split(owner(5), 20)]
    assert odds[-1] / 256 == fixedvq.verify(device.speaker, owner(5)).confidence
    assert background.decider.owner.output[OWNER_INPUTS] != 0  # the cosine's weight


def test_deciding_in_the_middle_of_a_frame_keeps_its_samples(device):
    assert device.speaker.background.stream_plan.lends_fft_words
    whole = device.hear(talk := owner(1))
    device.call("reset")
    assert [device.hear(part) for part in np.array_split(talk, 500)][-1] == whole


def test_a_verdict_comes_soon_after_the_last_word(device):
    ((verdict, samples),) = device.attempts(np.concatenate([owner(1), quiet(5)]))
    assert verdict.decision == Decision.ACCEPT
    assert 3 < samples / RATE <= 4.25


@pytest.mark.parametrize("later", range(0, 8, 2))
def test_talk_that_starts_while_a_decision_is_being_made_changes_neither_verdict(later, device):
    design, first = device.speaker.background.design, np.concatenate([owner(1, 4), quiet(2)])
    end = next(cut_at_pauses(design, analyse(design, [first]))).stop
    talk = owner(2)[np.flatnonzero(np.abs(owner(2)) > 2000)[0] :]
    stream = np.concatenate([first[: (end + later) * design.frontend.hop], talk])
    expected = [(each.decision, each.confidence) for each in fixedvq.verify_attempts(device.speaker, stream)]
    (one, heard), (other, _) = device.attempts(stream)
    assert [(each.decision, each.odds_q8 / 256) for each in (one, other)] == expected
    assert 0 < heard - end * design.frontend.hop <= RATE / 4


def test_a_rate_chosen_at_run_time_has_pythons_threshold_and_survives_a_reset(device):
    background = device.speaker.background
    least, most = (round(1e6 * each) for each in (background.decider.rates[0], background.decider.rates[-1]))
    threshold = device.state.view(np.int32)[3:4]  # after the model's address and hash
    assert threshold == background.threshold_q8()
    for parts in np.geomspace(least, most, 40).round().astype(int).tolist():
        assert device.call("set_false_accept_rate", parts) == 1
        device.call("reset")
        assert threshold == background.threshold_q8(parts / 1e6)
    assert [device.call("set_false_accept_rate", parts) for parts in (0, least - 1, most + 1)] == [0, 0, 0]
    assert threshold == background.threshold_q8(most / 1e6) != background.threshold_q8()


@pytest.mark.parametrize("talking", [True, False])
def test_an_endless_stream_neither_wraps_nor_drifts(talking, device):
    """Once the whole state repeats, it repeats for ever, so no counter or sum can be growing."""
    design = device.speaker.background.design
    block = design.frontend.hop * SilencePlan.of(design).silence_block  # whole blocks keep the period short
    sound = owner(1, 8)[: 8 * RATE // block * block] * np.int16(talking)
    states = set()
    while device.state.tobytes() not in states:
        states.add(device.state.tobytes())
        assert device.hear(sound).decision == (Decision.ACCEPT if talking else Decision.TOO_LITTLE_SPEECH)
        assert len(states) < 1000


def test_ten_minutes_of_the_owner_do_not_vouch_for_an_impostor(device):
    talk, impostor = owner(1, 20), stranger(0, 12)
    for _ in range(30):
        verdict = device.hear(talk)
    assert verdict.decision == Decision.ACCEPT
    design = device.speaker.background.design
    spoken = fixedvq.features(impostor, design=design).speech.cumsum()
    frames = np.searchsorted(spoken, design.frontend.frames_for(design.decision.window_s))
    assert device.hear(impostor[: frames * design.frontend.hop]).decision == Decision.REJECT


def test_an_untaken_accept_does_not_answer_for_the_next_speaker(device):
    assert device.hear(np.concatenate([owner(1), quiet(2)])).decision == Decision.ACCEPT
    assert device.hear(stranger(0, 0.7)).decision == Decision.TOO_LITTLE_SPEECH
    assert device.take() is None


def test_speech_is_forgotten_after_silence_and_on_reset(device):
    first = device.hear(talk := owner(1, 6))
    assert first.decision == Decision.ACCEPT
    assert device.hear(quiet(17)).frames == 0
    assert device.take() is None
    device.hear(stranger(0, 5.01))
    device.call("reset")
    assert device.hear(talk[:0]).decision == Decision.TOO_LITTLE_SPEECH
    assert device.hear(talk) == first


def test_verifiers_that_share_a_front_end_each_count_their_own_talk(device):
    """The front end does not see a verifier's reset, so its count would let the end of a long attempt pass alone."""
    host, model = device.host, device.model
    frontend, frame, score, *scorers = (host.allocate(device.state.nbytes) for _ in range(5))
    host.call("fvq_frontend_reset", frontend)
    assert [host.call("fvq_init", each, model.ctypes.data, model.nbytes) for each in scorers] == [OK, OK]

    def reasons_after(pcm):
        while len(pcm):
            pcm = pcm[host.call("fvq_frontend_push", frontend, pcm.ctypes.data, len(pcm), frame) :]
            for each in scorers:
                host.call("fvq_push_frame", each, frame, score)
        for each in scorers:
            host.call("fvq_decide", each, device.words.ctypes.data)
            yield REASONS[Verdict.of(device.words).reason]

    start, brief, rest = np.split(owner(1, 7), [3 * RATE, round(3.7 * RATE)])
    assert list(reasons_after(start)) == [None, None]
    host.call("fvq_reset", scorers[1])
    assert list(reasons_after(brief)) == [None, "too_short"]
    assert list(reasons_after(rest)) == [None, None]


def test_other_sounds_are_never_accepted(device):
    sounds = [non_speech(name, 8, RATE, 77, bursts=bursts) for name in NON_SPEECH for bursts in (False, True)]
    for sound in [*sounds, *extreme_signals(RATE, 4).values()]:
        device.call("reset")
        assert Decision.ACCEPT not in {device.hear(part).decision for part in np.array_split(sound, 40)}


@pytest.mark.parametrize("fault", ["erased", "zeroed", "one_bit", "another_speaker"])
def test_a_model_that_changes_after_init_never_accepts(fault, device):
    assert device.hear(np.concatenate([owner(1), quiet(2)])).decision == Decision.ACCEPT
    if fault == "one_bit":
        device.model[-1] ^= 1
    elif fault == "another_speaker":
        device.model[:] = fixedvq.enroll(stranger(0, 20), background=device.speaker.background).words
    else:
        device.model[:] = -1 if fault == "erased" else 0
    for verdict in (device.take(), device.hear(owner(2)), device.hear(stranger(0, 8))):
        assert (verdict.decision, verdict.reason) == (Decision.TOO_LITTLE_SPEECH, NO_MODEL)


def test_an_unaligned_model_is_refused(device):
    assert device.load(np.frombuffer(b"\0\0" + device.speaker.to_bytes(), np.uint8).copy()[2:]) == NOT_A_MODEL
    assert device.hear(owner(1)).reason == NO_MODEL


def test_a_model_made_under_other_decision_settings_is_refused(device):
    background = device.speaker.background
    other = background.under(background.design.with_settings({"decision.least_speech_s": 0.9}))
    assert device.load(fixedvq.enroll(owner(0, 24), background=other).words) == OTHER_BACKGROUND


@pytest.mark.parametrize("settings", [(), (("model.mean_bits", 8),)], ids=["wide", "compact"])
def test_a_damaged_or_forged_model_is_refused_or_harmless(settings, tmp_path):
    speaker = fixedvq.enroll(owner(0, 12), background=lean_background(*settings))
    device, talk, random = Device(speaker, tmp_path), owner(1, 2), np.random.default_rng(0)
    assert speaker.words.view(np.uint32)[CHECKSUM] == zlib.crc32(speaker.words[HEADER_WORDS:].tobytes())
    assert device.load(speaker.words[:-1].copy()) == device.load(np.full_like(speaker.words, -1)) == NOT_A_MODEL
    statuses = set()
    for _ in range(400):
        words = speaker.words.copy()
        words.view(np.uint32)[random.integers(len(words))] ^= np.uint32(1 << random.integers(32))
        assert device.load(words) != OK
        assert device.hear(talk).decision == Decision.TOO_LITTLE_SPEECH
        words.view(np.uint32)[CHECKSUM] = zlib.crc32(words[HEADER_WORDS:].tobytes())
        statuses.add(device.load(words))
        device.hear(talk)
    assert {OK, DAMAGED} <= statuses


def test_the_example_enrols_updates_and_decides_as_the_commands_do(built, stream, tmp_path):
    speaker, stored, updated = built.speaker, tmp_path / "owner.bin", tmp_path / "updated.bin"
    fixedvq.export(speaker.background, tmp_path / "export")
    subprocess.run(["make", "-sC", tmp_path / "export", "CFLAGS=-O1 -Werror"], check=True)

    def example(pcm, *arguments):
        return subprocess.run([tmp_path / "export/example", *arguments], input=pcm.tobytes(), capture_output=True)

    assert example(owner(0, 1), "enroll", stored).returncode == 3
    assert example(owner(0, 24), "enroll", stored).returncode == 0
    assert example(stranger(0, 24), "enroll", stored).returncode == 2
    assert stored.read_bytes() == speaker.to_bytes()
    assert example(owner(4, 12), "update", tmp_path / "none.bin", updated).returncode == 2
    assert example(owner(4, 12), "update", stored, updated).returncode == 0
    assert updated.read_bytes() == fixedvq.enroll(owner(4, 12), update=speaker).to_bytes()
    clicks = np.zeros((7, 2 * RATE), np.int16)
    clicks[:, -800:] = np.random.default_rng(0).integers(-9000, 9000, 800)
    tests = [
        (Decision.ACCEPT, [stream]),
        (Decision.ACCEPT, [owner(1), quiet(20)]),
        (Decision.ACCEPT, [owner(1), *clicks]),
        (Decision.TOO_LITTLE_SPEECH, [owner(1), quiet(20), stranger(0, 0.7)]),
        (Decision.REJECT, [stranger(0)]),
        (Decision.TOO_LITTLE_SPEECH, [quiet(5)]),
    ]
    for decision, parts in tests:
        expected = fixedvq.verify_attempts(speaker, pcm := np.concatenate(parts))
        done = example(pcm, "verify", stored)
        assert done.returncode == STATUSES[decision] and expected[-1].decision == decision
        for line, each in zip(done.stdout.decode().splitlines(), expected, strict=True):
            assert f"score {int(256 * (each.score or 0))}/256" in line


def test_a_cleared_verdict_is_no_decision_and_the_codes_are_pythons(device, tmp_path):
    (tmp_path / "codes.c").write_text(
        '#include <stdio.h>\n#include "fvq.h"\n'
        'int main(void) { printf("%d %d %d", FVQ_ACCEPT, FVQ_REJECT, FVQ_TOO_LITTLE_SPEECH); }'
    )
    subprocess.run(["gcc", f"-I{device.folder}", "codes.c", "-o", "codes"], cwd=tmp_path, check=True)
    codes = [int(each) for each in subprocess.check_output(tmp_path / "codes").split()]
    assert 0 not in codes and codes == [each.value for each in Decision]
    device.state[:] = 0  # as if fvq_init had never been called
    assert device.hear(owner(1)).decision == Decision.TOO_LITTLE_SPEECH


def test_push_to_talk_keeps_the_evidence_until_a_reset_or_long_quiet(tmp_path):
    device = Device(doubtful(0.25), tmp_path)
    device.load(device.speaker.words.copy())

    def press(take):
        for part in np.split(owner(take, 4), 8):
            device.hear(part)  # with a look at the open attempt, which must not count
        device.call("end_attempt")
        verdict = device.take()
        return "accept" if verdict else REASONS[verdict.reason]

    assert [press(1), press(2), press(3)] == ["undecided", "accept", "undecided"]
    device.call("reset")
    assert press(4) == "undecided"
    device.hear(quiet(11))
    assert [press(5), press(6)] == ["undecided", "accept"]

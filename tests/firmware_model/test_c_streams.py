"""The C library on endless streams, and on models that it should not trust."""

import ctypes
import subprocess
import zlib

import numpy as np
import pytest
from _channels import NON_SPEECH, non_speech
from designs import extreme_signals
from tools import needs

import fixedvq
from fixedvq import Decision
from fixedvq.audio.synthetic import voice
from fixedvq.backgrounds.synthetic import synthetic_background, synthetic_speaker
from fixedvq.verifier.decision import Verdict

pytestmark = [needs("gcc", "make"), pytest.mark.filterwarnings("ignore:this background was trained on synthetic")]

RATE = 16000


class Device:
    """The exported library, built to trap on any signed overflow."""

    def __init__(self, speaker, folder):
        fixedvq.export(speaker, folder)
        flags = ["-O2", "-shared", "-fPIC", "-fsanitize=undefined", "-fsanitize-undefined-trap-on-error"]
        subprocess.run(["gcc", *flags, "fvq.c", "-o", "fvq.so"], cwd=folder, check=True)
        self.library, self.state = ctypes.CDLL(folder / "fvq.so"), np.zeros(1 << 13, np.int64)
        self.speaker, self.folder = speaker, folder
        assert self.load(speaker.words) == 0

    def load(self, words):
        self.words = words
        return self.library.fvq_init(self.state.ctypes, words.ctypes, ctypes.c_size_t(words.nbytes))

    def hear(self, pcm):
        self.library.fvq_push(self.state.ctypes, pcm.ctypes, ctypes.c_size_t(len(pcm)))
        self.library.fvq_decide(self.state.ctypes, (words := np.zeros(4, np.int32)).ctypes)
        return Verdict.of(words.tolist())


@pytest.fixture(scope="module")
def people():
    return [voice(speaker, 0, 50, RATE) for speaker in (0, 1)]


@pytest.fixture(scope="module")
def background():
    return synthetic_background(fixedvq.load_design("lean"))


@pytest.fixture(scope="module")
def built(people, background, tmp_path_factory):
    return Device(fixedvq.enroll(people[0][: 24 * RATE], background=background), tmp_path_factory.mktemp("device"))


@pytest.fixture
def device(built):
    built.load(built.speaker.words)
    return built


@pytest.mark.parametrize("talking", [True, False])
def test_an_endless_stream_neither_wraps_nor_drifts(talking, device, people):
    """Once the whole state repeats, it repeats for ever, so no counter or sum can be growing."""
    sound = people[0][24 * RATE :][: 528 * 8 * 30] * np.int16(talking)  # whole frames and silence blocks
    states = set()
    while device.state.tobytes() not in states:
        states.add(device.state.tobytes())
        assert device.hear(sound).decision == (Decision.ACCEPT if talking else Decision.TOO_LITTLE_SPEECH)
        assert len(states) < 1000


def test_ten_minutes_of_the_owner_do_not_vouch_for_an_impostor(device, people):
    owner, impostor = people
    for _ in range(12):
        verdict = device.hear(owner)
    assert verdict.decision == Decision.ACCEPT
    design = device.speaker.background.design
    spoken = fixedvq.features(impostor, design=design).speech.cumsum()
    frames = np.searchsorted(spoken, design.frontend.frames_for(design.decision.window_s))
    assert device.hear(impostor[: frames * design.frontend.hop]).decision == Decision.REJECT


def test_speech_is_forgotten_after_silence_and_on_reset(device, people):
    talk = people[0][30 * RATE : 36 * RATE]
    first = device.hear(talk)
    assert first.decision == Decision.ACCEPT
    assert device.hear(np.zeros(17 * RATE, np.int16)).frames == 0
    device.hear(people[1][: 5 * RATE + 77])
    device.library.fvq_reset(device.state.ctypes)
    assert device.hear(talk[:0]).decision == Decision.TOO_LITTLE_SPEECH
    assert device.hear(talk) == first


def test_other_sounds_are_never_accepted(device):
    sounds = [non_speech(name, 8, RATE, 77, bursts=bursts) for name in NON_SPEECH for bursts in (False, True)]
    for sound in [*sounds, *extreme_signals(RATE, 4).values()]:
        device.library.fvq_reset(device.state.ctypes)
        assert Decision.ACCEPT not in {device.hear(part).decision for part in np.array_split(sound, 40)}


def test_the_example_enrols_and_decides_as_the_commands_do(device, people, tmp_path):
    subprocess.run(["make", "-sC", device.folder], check=True)

    def example(pcm, *arguments):
        return subprocess.run([device.folder / "example", *arguments], input=pcm.tobytes(), capture_output=True)

    stored = tmp_path / "owner.bin"
    assert example(people[0][:RATE], "enroll", stored).returncode == 3
    assert example(people[0][: 24 * RATE], "enroll", stored).returncode == 0
    assert example(people[1][: 24 * RATE], "enroll", stored).returncode == 2
    assert stored.read_bytes() == device.speaker.to_bytes()
    quiet = np.zeros(20 * RATE, np.int16)
    owner, clicks = people[0][40 * RATE : 50 * RATE], np.zeros((7, 2 * RATE), np.int16)
    clicks[:, -800:] = np.random.default_rng(0).integers(-9000, 9000, 800)
    intruder = np.concatenate([owner, quiet, people[1][5 * RATE : 6 * RATE]])
    assert fixedvq.verify(device.speaker, np.concatenate([owner, *clicks]))
    assert fixedvq.verify(device.speaker, intruder).decision == Decision.TOO_LITTLE_SPEECH
    tests = (np.concatenate([owner, quiet]), np.concatenate([owner, *clicks]), intruder, people[1][: 5 * RATE], quiet)
    for test in tests:
        expected, done = fixedvq.verify(device.speaker, test), example(test, "verify", stored)
        assert done.returncode == expected.decision
        assert f"score {int(256 * (expected.score or 0))}/256" in done.stdout.decode()


@pytest.mark.parametrize("settings", [{}, {"model.mean_bits": 8}], ids=["wide", "compact"])
def test_a_damaged_or_forged_model_is_refused_or_harmless(settings, tmp_path):
    speaker = synthetic_speaker(synthetic_background(fixedvq.load_design("lean", settings)))
    device, talk, random = Device(speaker, tmp_path), voice(0, 0, 2, RATE), np.random.default_rng(0)
    assert speaker.words[2:3].view(np.uint32) == zlib.crc32(speaker.to_bytes()[12:])
    assert device.load(speaker.words[:-1].copy()) == device.load(np.full_like(speaker.words, -1)) == 1
    statuses = set()
    for _ in range(400):
        words = speaker.words.copy()
        words.view(np.uint32)[random.integers(len(words))] ^= np.uint32(1 << random.integers(32))
        assert device.load(words) != 0
        assert device.hear(talk).decision == Decision.TOO_LITTLE_SPEECH
        words.view(np.uint32)[2] = zlib.crc32(words[3:].tobytes())
        statuses.add(device.load(words))
        device.hear(talk)
    assert {0, 3} <= statuses


def test_noise_before_an_enrolment_is_named_and_cannot_block_the_device(people, background, tmp_path):
    noisy = np.concatenate([non_speech("white", 120, RATE, 1, bursts=True), people[0]])
    with pytest.warns(fixedvq.InputWarning, match="noise or repetition"):
        fixedvq.enroll(noisy, background=background)
    paper = synthetic_background(fixedvq.load_design("paper"))
    fixedvq.export(paper, tmp_path, enrolment_seconds=10)
    subprocess.run(["make", "-sC", tmp_path], check=True)
    subprocess.run([tmp_path / "example", "enroll", tmp_path / "owner.bin"], input=noisy.tobytes(), check=True)
    stored = fixedvq.load(tmp_path / "owner.bin", paper)
    assert stored.to_bytes() == (tmp_path / "owner.bin").read_bytes()

"""Enrolment and updates in C give Python's bytes, on the host and on an emulated Cortex-M0+."""

import numpy as np
import pytest
from _channels import non_speech
from exported import NETWORK, CortexM0Plus, Host, lean_background
from spoken import takes
from tools import needs

import fixedvq
from fixedvq.audio.synthetic import voice
from fixedvq.frontend import analyse
from fixedvq.verifier.updates import is_other_voice
from fixedvq.workflows.sources import open_background

pytestmark = [needs("gcc"), pytest.mark.filterwarnings("ignore::fixedvq.InputWarning")]

RATE = 16000
OK, NOT_A_MODEL = 0, 1
KMEANS = (("training.trainer", "kmeans"), ("training.components", 8))


class Enroller:
    def __init__(self, device):
        self.device, self.state = device, device.allocate(1 << 17)
        self.call("begin")

    def call(self, name, *arguments):
        return self.device.call(f"fvq_enroll_{name}", self.state, *arguments)

    def push(self, pcm):
        self.call("push", self.device.allocate(pcm.tobytes()), len(pcm))

    def update(self, model):
        return self.call("update", self.device.allocate(model), len(model))

    def finish(self, size):
        return self.device.read(model, size) if (model := self.call("finish")) else None


@pytest.fixture(scope="module")
def host(tmp_path_factory):
    return Host(lean_background(), tmp_path_factory.mktemp("host"))


@pytest.mark.parametrize("target", [Host, CortexM0Plus])
@pytest.mark.parametrize("settings", [(), KMEANS, NETWORK], ids=["map", "kmeans", "network"])
def test_two_recordings_with_noise_and_then_an_update_give_pythons_bytes(settings, target, tmp_path):
    background = lean_background(*settings)
    noisy = np.concatenate([non_speech("white", 12, RATE, 1, bursts=True), voice(0, 1, 8, RATE)])
    recordings, later = [noisy, voice(0, 2, 6, RATE)], voice(0, 3, 9, RATE)
    assert background.sitting([analyse(background.design, [noisy])]).left_out > 0
    first = fixedvq.enroll(recordings, background=background)
    enroller, size = Enroller(target(background, tmp_path)), first.words.nbytes
    for pcm in recordings:
        enroller.push(pcm)
        enroller.call("next_recording")
    assert enroller.finish(size) == first.to_bytes()
    assert enroller.update(first.to_bytes()) == OK
    enroller.push(later)
    assert enroller.finish(size) == fixedvq.enroll(later, update=first).to_bytes() != first.to_bytes()


@pytest.mark.parametrize("target", [Host, CortexM0Plus])
def test_five_takes_of_a_phrase_give_pythons_bytes(target, tmp_path):
    enroller, expected = (
        Enroller(target(open_background("phrase"), tmp_path)),
        fixedvq.enroll(takes(0, 0), None, "phrase"),
    )
    for pcm in takes(0, 0):
        enroller.push(pcm)
        enroller.call("next_recording")
    assert enroller.finish(expected.words.nbytes) == expected.to_bytes()


def test_progress_follows_pythons_and_finishing_early_loses_nothing(host):
    background, enroller, talk = lean_background(), Enroller(host), voice(0, 1, 24, RATE)
    speaker = fixedvq.enroll(talk, background=background)
    shown, expected = [], []
    for second in range(24):
        enroller.push(talk[second * RATE :][:RATE])
        shown.append(enroller.call("progress"))
        expected.append(fixedvq.enrolment_progress(talk[: (second + 1) * RATE], background=background))
        if second < 3:
            assert enroller.finish(speaker.words.nbytes) is None
    assert shown == expected
    assert shown == sorted(shown)
    assert shown[-1] == 100
    assert enroller.finish(speaker.words.nbytes) == speaker.to_bytes()


def test_an_update_refuses_the_voices_that_python_does_until_it_is_forced(host):
    model, enroller = fixedvq.enroll(voice(0, 1, 12, RATE), background=lean_background()), Enroller(host)
    refusals = []
    for speaker in range(6):
        talk = voice(speaker, 2, 8, RATE)
        enroller.update(model.to_bytes())
        enroller.push(talk)
        refused = enroller.finish(model.words.nbytes) is None
        sitting = model.background.sitting([analyse(model.background.design, [talk])])
        assert refused == enroller.call("is_other_voice") == is_other_voice(model, sitting)
        if refused:
            enroller.call("force")
            assert enroller.finish(model.words.nbytes) == fixedvq.enroll(talk, update=model, force=True).to_bytes()
        refusals.append(refused)
    assert any(refusals) and not refusals[0]


def test_an_update_with_the_same_audio_returns_the_same_model(host):
    talk, enroller = voice(0, 1, 12, RATE), Enroller(host)
    model = fixedvq.enroll(talk, background=lean_background()).to_bytes()
    enroller.update(model)
    enroller.push(talk)
    assert enroller.finish(len(model)) == model


def test_an_update_of_erased_flash_gives_no_model(host):
    enroller, size = Enroller(host), fixedvq.enroll(voice(0, 1, 9, RATE), background=lean_background()).words.nbytes
    assert enroller.update(b"\xff" * size) == NOT_A_MODEL
    enroller.push(voice(1, 1, 20, RATE))
    assert enroller.finish(size) is None


def test_an_update_of_the_model_inside_the_enroller_is_refused(host):
    """Beginning erases that model, so the update would add the new sitting to zeros and seal the result."""
    enroller, talk = Enroller(host), voice(0, 1, 12, RATE)
    size = fixedvq.enroll(talk, background=lean_background()).words.nbytes
    enroller.push(talk)
    stored = host.read(inside := enroller.call("finish"), size)
    assert enroller.call("update", inside, size) == NOT_A_MODEL
    enroller.push(talk)
    assert enroller.finish(size) is None
    assert enroller.update(stored) == OK

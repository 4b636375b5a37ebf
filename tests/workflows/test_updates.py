"""An update takes the owner's new speech, and neither another voice nor audio that the model already holds."""

import numpy as np
import pytest
import soundfile

import fixedvq
from fixedvq import InputError, InputWarning
from fixedvq.audio import read_audio
from fixedvq.audio.synthetic import voice
from fixedvq.frontend import analyse
from fixedvq.verifier.updates import is_other_voice
from fixedvq.workflows.sources import open_background

RATE = 16000


@pytest.fixture(scope="module")
def two_days(speech):
    """24 s of each chapter of every speaker who has two."""
    folders = [sorted(each.glob("*.flac")) for each in sorted((speech / "speakers").iterdir())]
    return [[read_audio(path, RATE)[: 24 * RATE] for path in paths] for paths in folders if len(paths) == 2]


@pytest.mark.parametrize("name", ["accurate", "lean", "paper"])
def test_owners_update_on_another_day_and_most_strangers_cannot(name, two_days):
    background = open_background(name)
    first, later = (
        [background.sitting([analyse(background.design, [x])]) for x in day] for day in zip(*two_days, strict=True)
    )
    models, later = [background.enroll(each) for each in first + later], later + first
    assert np.mean([is_other_voice(*each) for each in zip(models, later, strict=True)]) <= 0.05
    assert np.mean([is_other_voice(model, later[n - 1]) for n, model in enumerate(models)]) >= 0.7


def test_another_voice_is_refused_unless_forced(two_days, tmp_path, run):
    model = fixedvq.enroll(two_days[0][0], tmp_path / "owner.fvq", "lean")
    sittings = [model.background.sitting([analyse(model.background.design, [x])]) for x, _ in two_days]
    stranger = next(x for (x, _), each in zip(two_days, sittings, strict=True) if is_other_voice(model, each))
    with pytest.raises(InputError, match="firmly rejects this voice"):
        fixedvq.enroll(stranger, update=model)
    soundfile.write(tmp_path / "stranger.wav", stranger, RATE)
    command = "enroll", tmp_path / "stranger.wav", "--update", tmp_path / "owner.fvq", "--out", tmp_path / "owner.fvq"
    assert run(*command).returncode == 2
    assert fixedvq.load(tmp_path / "owner.fvq").to_bytes() == model.to_bytes()
    assert run(*command, "--force").returncode == 0
    assert fixedvq.load(tmp_path / "owner.fvq").speech_seconds > model.speech_seconds


@pytest.mark.filterwarnings("ignore:this audio is unlike")
@pytest.mark.parametrize("name", ["accurate", "lean", "paper"])
def test_the_same_audio_again_changes_nothing(name):
    talk = voice(0, 1, 24, RATE)
    model = fixedvq.enroll(talk, design=name)
    with pytest.warns(InputWarning, match="already learnt from this audio"):
        assert fixedvq.enroll(talk // 2, update=model).to_bytes() == model.to_bytes()
    with pytest.warns(InputWarning, match="recording 2: it repeats an earlier recording"):
        assert fixedvq.enroll([talk, talk], design=name).to_bytes() == model.to_bytes()
    assert fixedvq.enroll(voice(0, 2, 24, RATE), update=model).speech_seconds > 1.5 * model.speech_seconds

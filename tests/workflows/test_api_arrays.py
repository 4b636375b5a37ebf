"""Wrong arrays and arguments in Python calls: an InputError, and nothing reaches a kernel."""

import inspect
import pickle
from pathlib import Path

import numpy as np
import pytest
import soundfile
from sklearn import cluster

import fixedvq
from fixedvq import Design, InputError, InputWarning, Q
from fixedvq.audio.synthetic import voice
from fixedvq.frontend import Analysis, analyse

PCM = voice(1, 0, 20, 16000)


@pytest.fixture(scope="module")
def speaker():
    return fixedvq.enroll(PCM, design="lean")


@pytest.fixture(
    params=[
        lambda speaker, audio: fixedvq.features(audio),
        lambda speaker, audio: fixedvq.features(audio, reference=True),
        lambda speaker, audio: fixedvq.enroll([audio], design="lean"),
        lambda speaker, audio: fixedvq.verify(speaker, audio),
        lambda speaker, audio: fixedvq.identify(audio, [speaker]),
        lambda speaker, audio: fixedvq.trace(audio, model=speaker),
        lambda speaker, audio: fixedvq.export(speaker, "out", audio=audio),
        lambda speaker, audio: fixedvq.measure(model=speaker, audio=audio),
    ],
    ids=["features", "float", "enroll", "verify", "identify", "trace", "export", "measure"],
)
def listen(request, speaker, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda audio: request.param(speaker, audio)


def test_every_call_refuses_what_is_not_audio(listen):
    wrong = [PCM[:, None], PCM.astype(float), PCM.astype(np.int32) << 16, PCM.view(np.uint16), PCM * np.nan, PCM * 1j]
    for audio in (*wrong, PCM.tobytes(), (PCM, 16000)):
        with pytest.raises(InputError, match="samples: "):
            listen(audio)


def test_every_form_of_the_same_audio_gives_the_same_score(speaker, tmp_path):
    soundfile.write(path := tmp_path / "a.wav", PCM, 16000)
    forms = [PCM.astype(">i2"), PCM.astype(np.int64), PCM / 32768, PCM.repeat(2)[::2], PCM.tolist(), path, str(path)]
    assert {fixedvq.verify(speaker, each).score for each in forms} == {fixedvq.verify(speaker, PCM).score}


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda _: fixedvq.features(PCM, 16000), "int was given for the path of an output"),
        (lambda _: fixedvq.features(PCM, design={"features.bits": 4}), "dict was given for a Design"),
        (lambda _: fixedvq.features(PCM, "a\0"), "NUL"),
        (lambda _: fixedvq.features("a.raw", raw_rate=16000.0), "whole number"),
        (lambda _: fixedvq.evaluate(PCM), "path of a corpus"),
        (lambda _: fixedvq.train([Path("a.wav")]), "path of a corpus"),
        (lambda _: fixedvq.reproduce(seeds=1.5), "whole number"),
        (lambda _: fixedvq.inspect(PCM), "a model or a design"),
        (lambda speaker: fixedvq.verify(speaker, PCM, "1%"), "give a fraction"),
        (lambda speaker: fixedvq.verify(PCM, speaker), "ndarray was given for a model"),
        (lambda speaker: fixedvq.save("a.fvq", speaker), "str was given for a model"),
        (lambda _: fixedvq.load("a.bin", "lean"), "str was given for a Background"),
        (lambda _: fixedvq.cost(profile=3), "int was given for a Profile"),
        (lambda speaker: fixedvq.Speaker("a", speaker.background, speaker.words.astype(np.int64)), "int32"),
        (lambda speaker: fixedvq.Speaker(7, speaker.background, speaker.words), "is a str"),
        (lambda _: Design(features={"bits": 99}), "^features.bits = 99: "),
        (lambda _: Q(64, 0), "1 to 53 bits"),
        (lambda _: Q(8, 4).quantise([1j]), "real numbers"),
        (lambda _: Q(8, 4).quantise([1.05], "round"), "floor or nearest"),
        (lambda _: Q(8, 4).fxp([0.5]), "`quantise`"),
        (lambda _: Q(8, 4).fxp([128]), "fit it"),
        (lambda _: Analysis(np.zeros((9, 25), np.uint16), np.ones(99, bool)), "as many"),
    ],
)
def test_a_wrong_argument_is_named(call, cause, speaker):
    with pytest.raises(InputError, match=cause):
        call(speaker)


FUNCTIONS = [name for name in fixedvq.__all__ if inspect.isfunction(getattr(fixedvq, name))]


@pytest.mark.filterwarnings("ignore::fixedvq.InputWarning")
@pytest.mark.parametrize("name", FUNCTIONS)
def test_no_argument_of_any_function_takes_a_matrix_or_an_object(name, speaker, tmp_path):
    function = getattr(fixedvq, name)
    assert pickle.loads(pickle.dumps(function)) is function
    parameters = {key: each for key, each in inspect.signature(function).parameters.items() if key != "arguments"}
    fixedvq.save(speaker, path := tmp_path / "a.fvq")
    usual = {"model": speaker, "models": [speaker], "audio": PCM[:32000], "source": path, "path": path}
    usual |= {"corpus": tmp_path, "out": tmp_path / "out", "vary": {"features.bits": [4]}, "max_eer_loss": 1}
    usual |= {"library": "kaldi", "X": np.eye(2), "means": np.eye(2)}
    if name in ("from_sklearn", "quantisation_loss"):
        usual["model"] = (cluster.KMeans if name == "from_sklearn" else fixedvq.KMeans)(2).fit(np.eye(2))
    required = {key: usual[key] for key, each in parameters.items() if each.default is each.empty}
    for key in parameters.keys() - {"inputs"}:
        for wrong in (np.ones((3, 3)), object()):
            with pytest.raises(InputError):
                function(**required | {key: wrong})


def test_numpy_scalars_and_truth_values_serve_as_plain_ones():
    counts = fixedvq.cost(frames=np.int64(6000), published_only=np.True_).published
    assert counts == fixedvq.cost(frames=6000, published_only=1).published


def test_a_checked_model_cannot_be_changed(speaker):
    words = speaker.words.repeat(2)[::2]
    checked = fixedvq.Speaker("a", speaker.background, words)
    words[:] = 0
    assert checked.to_bytes() == speaker.to_bytes()
    with pytest.raises(ValueError, match="read-only"):
        checked.words[-1] = 0


def test_another_designs_analysis_is_refused(speaker):
    narrow = analyse(fixedvq.load_design("lean", {"frontend.filters": 8, "features.cepstra": 4}), [PCM])
    with pytest.raises(InputError, match="number of filters"):
        speaker.background.fit([narrow])


def test_a_silent_recording_in_an_enrolment_is_named():
    with pytest.warns(InputWarning, match="recording 2: it holds no speech"):
        fixedvq.enroll([PCM, np.zeros(16000)], design="lean")

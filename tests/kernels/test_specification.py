"""The listings of docs/arithmetic.md, given only an export's constants and tables, against the kernels."""

import re
from dataclasses import replace
from itertools import chain
from pathlib import Path

import numpy as np
import pytest
from designs import either_fft, straining_audio

from firmware_model.ctext import Templates
from firmware_model.tables import table_headers
from firmware_model.vectors import frames_of, trace_recording
from fixedvq import load_design
from fixedvq.audio.synthetic import voice
from fixedvq.background_training.synthetic import synthetic_speaker
from fixedvq.kernels.gaussians import MixturePlan, pack_mixture
from fixedvq.verifier.attempts import cut_at_pauses
from fixedvq.verifier.enrolment import Sitting
from fixedvq.verifier.frontend import analyse
from fixedvq.verifier.verdicts import Verifier
from fixedvq.workflows.device import models_for

PAGE = Path(__file__).parents[2] / "docs" / "arithmetic.md"
PACKED = {"frontend.fft": "packed"}
DESIGNS = {
    "paper": load_design("paper"),
    "lean": load_design("lean"),
    "skipping": load_design("lean", {"silence.skip_fft": True, "features.pca": 9}),
    "accurate": load_design("accurate"),
    "packed": load_design("paper", PACKED | {"model.mean_bits": 8, "background.components": 6}),
    "packed, nearest": load_design("lean", PACKED | {"frontend.fft_rounding": "nearest", "features.pca": 9}),
    "codebook": load_design("paper", {"scoring.method": "codebook", "background.components": 6}),
    **{f"random {seed}": either_fft(seed) for seed in range(300, 303)},
}
SMALL = {
    "lean": {},
    "every third frame": {
        "scoring.frame_step": 3,
        "frontend.hop_ms": 10,
        "model.mean_bits": 8,
        "features.deltas": True,
        "silence.skip_fft": False,
    },
    "kmeans": {"training.trainer": "kmeans", "training.components": 6, "scoring.method": "logsumexp"},
    "codebook": {"training.trainer": "lbg", "training.components": 4, "scoring.method": "codebook"},
    "pass-phrase": {
        "training.trainer": "segmental",
        "training.components": 6,
        "training.states": 3,
        "decision.window_s": 2,
    },
}


class Page:
    def __init__(self, background):
        c = re.sub(
            r"/\*.*?\*/",
            "",
            "".join(table_headers([background.stream_plan], Templates(background.design)).values()),
            flags=re.S,
        )
        names = {name: int(value) for name, value in re.findall(r"#define FVQ_(\w+) \(?(-?\d+)", c)}
        for name, entries in re.findall(r"fvq_(\w+)\[\d+\][\w ]* = \{(.*?)\}", c, re.S):
            names[name.upper()] = [int(each) for each in entries.replace("INT32_MIN", str(-(2**31))).split(",")[:-1]]
        exec("\n".join(re.findall(r"```python\n(.*?)```", PAGE.read_text("utf-8"), re.S)), names)
        self.__dict__ = names


@pytest.fixture(scope="module", params=SMALL)
def small(request):
    """`lean`, or another design with its networks: they need only the same cepstra, and take seconds to train."""
    lean = models_for([], DESIGNS["lean"])[0]
    other = models_for([], load_design("lean", SMALL[request.param]))[0]
    return replace(other, decider=lean.decider)


@pytest.fixture(scope="module", params=DESIGNS)
def background(request):
    return models_for([], DESIGNS[request.param])[0]


def words(record):
    return np.frombuffer(record, np.int32).tolist()


def attempts_of(page, logs, speech):
    """Each attempt's talk, and its frames as (logs, vector, features or None)."""
    levels, cepstra = [each[-1] for each in logs], [page.cepstrum(each) for each in logs]
    vectors = [page.with_deltas(cepstra, t) for t in range(len(logs))] if page.DELTAS else cepstra
    for start, stop, talk in page.attempts(levels, speech):
        running = [0] * page.STATICS
        features = [page.features(vectors[t], running) if speech[t] else None for t in range(start, stop)]
        yield talk, list(zip(logs[start:stop], vectors[start:stop], features, strict=True))


def frames_in(page, logs, speech):
    return [frame for _, frames in attempts_of(page, logs, speech) for frame in frames]


def stream(design):
    """A long attempt, a short one, a tone and a click, with pauses between them."""
    rate = design.frontend.sample_rate
    pause, tone = np.zeros(2 * rate), 9000 * np.sin(np.arange(2 * rate) / 4) * (np.arange(2 * rate) * 8 // rate % 2)
    parts = [voice(0, 1, 6, rate), pause, voice(1, 1, 0.7, rate), pause, tone, pause, voice(1, 2, 2.5, rate)]
    return analyse(design, [np.concatenate(parts).astype(np.int16)])


def test_the_page_gives_the_kernels_bits_on_every_frame(background):
    design, page, speaker = background.design, Page(background), synthetic_speaker(background)
    pcm = straining_audio(design.frontend.sample_rate)[2 * design.frontend.sample_rate :]
    kernels = trace_recording(background, speaker, pcm, 0.01)

    logs, speech = zip(*page.analysed(frames_of(design, pcm).tolist()), strict=True)
    assert list(logs) == kernels["logs"].tolist()
    frames = frames_in(page, logs, speech)
    assert [x is not None for _, _, x in frames] == kernels["speech"].tolist()
    assert [vector for _, vector, _ in frames] == kernels["cepstra"].tolist()
    features = [[x for _, _, x in each if x] for _, each in attempts_of(page, logs, speech)]
    assert list(chain(*features)) == kernels["features"].tolist()
    scored = [x for each in features for x in each[:: design.scoring.frame_step]]
    assert len(scored) >= 5
    for state, words in enumerate(speaker.mixture.words.tolist()):
        expected = [kernels["background_cost"], kernels["best"], kernels["ratios"][:, state]]
        assert [list(page.score(page.BACKGROUND, words, x)) for x in scored] == np.column_stack(expected).tolist()


def test_the_page_gives_the_kernels_verdicts(small):
    page, speaker, recording = Page(small), synthetic_speaker(small), stream(small.design)
    verifier, summaries, verdicts = Verifier(small, list(cut_at_pauses(small.design, recording))), [], []
    for talk, frames in attempts_of(page, recording.logs.tolist(), recording.speech):
        recent = page.Window()
        for frame in frames:
            recent.push(*frame)
        summaries.append(recent.summary())
        verdicts.append(page.verdict(words(speaker.profile), speaker.mixture.words.tolist(), recent, talk, 7000))
    assert list(chain(*summaries)) == words(verifier.summaries)
    assert verdicts == verifier.verdicts(speaker, 0.007).tolist()
    assert page.threshold(7000) == small.threshold_q8(0.007)
    assert any(odds for *_, odds in verdicts)


def test_the_page_enrols_and_updates_as_the_kernels_do(small):
    page, earlier, recording = Page(small), synthetic_speaker(small), stream(small.design)
    if page.STATES > 1:  # a take of a pass-phrase is one attempt
        recording = analyse(small.design, [voice(0, 1, 3, small.design.frontend.sample_rate)])
    sitting = Sitting.of(small.scorer, small.plan, [recording])
    summaries, features = zip(*page.segments(frames_in(page, recording.logs.tolist(), recording.speech)), strict=True)
    features = list(chain(*features))
    assert features == sitting.frames.values.tolist()

    profile, mixture = sitting.first_model()
    if page.ADAPTED:
        assert [page.adapt(page.BACKGROUND, [0] * page.SPEAKER_COMPONENTS, features)] == mixture.words.tolist()
    assert page.profile_of(summaries, mixture.words.tolist(), [0] * len(words(profile))) == words(profile)

    profile, mixture = sitting.added_to(earlier.profile, earlier.mixture)
    if page.STATES == 1:
        prior = earlier.mixture.words[0].tolist()
        assert [page.adapt(prior, page.frames_had(words(earlier.profile), prior), features)] == mixture.words.tolist()
    assert page.profile_of(summaries, mixture.words.tolist(), words(earlier.profile)) == words(profile)


def test_the_page_stores_a_mixture_as_the_kernels_do(background):
    plan, page, random = MixturePlan.of(background.design), Page(background), np.random.default_rng(0)
    shape = 7, plan.dimensions
    costs, means = random.integers(0, 1 << 17, 7, np.int32), random.integers(-2200, 2200, shape, np.int32)
    variances = np.exp2(random.uniform(6, 23, shape)).astype(np.int32)
    pack_mixture(plan, costs, means, variances, 7, expected := np.empty(plan.words(7), np.int32))
    words = [0] * len(expected)
    for m in range(7):
        page.store(words, m, int(costs[m]), means[m].tolist(), variances[m].tolist())
    assert words == expected.tolist()

"""The listings of docs/arithmetic.md, given only an export's constants and tables, against the kernels."""

import re
from itertools import chain
from pathlib import Path

import numpy as np
import pytest
from designs import either_fft, straining_audio

from firmware_model.ctext import Templates
from firmware_model.tables import table_headers
from firmware_model.vectors import frames_of, trace_recording
from fixedvq import load_design
from fixedvq.background_training.synthetic import synthetic_speaker
from fixedvq.frontend import analyse
from fixedvq.kernels.model.adaptation import AdaptationPlan, adapt_component, tally_frame
from fixedvq.kernels.model.gaussians import MixturePlan, pack_mixture
from fixedvq.verifier.attempts import cut_at_pauses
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


@pytest.fixture(scope="module", params=DESIGNS)
def background(request):
    return models_for([], DESIGNS[request.param])[0]


def test_the_page_gives_the_kernels_bits_on_every_frame(background):
    design, page, speaker = background.design, Page(background), synthetic_speaker(background)
    pcm = straining_audio(design.frontend.sample_rate)[2 * design.frontend.sample_rate :]
    kernels = trace_recording(background, speaker, pcm, 0.01)

    logs, speech = zip(*page.analysed(frames_of(design, pcm).tolist()), strict=True)
    assert list(logs) == kernels["logs"].tolist()
    recording = analyse(design, [pcm])
    assert list(speech) == recording.speech.tolist()
    speech = background.heard(recording).speech
    assert np.array_equal(speech, kernels["speech"])
    cepstra = [page.cepstrum(each) for each in logs]
    vectors = [page.with_deltas(cepstra, t) for t in range(len(logs))] if page.DELTAS else cepstra
    assert vectors == kernels["cepstra"].tolist()
    features = []
    for attempt in cut_at_pauses(design, background.heard(recording)):
        running = [0] * page.STATICS
        features.append([page.features(vectors[t], running) for t in range(attempt.start, attempt.stop) if speech[t]])
    assert list(chain(*features)) == kernels["features"].tolist()
    scored = [x for each in features for x in each[:: design.scoring.frame_step]]
    assert len(scored) >= 5
    for state, words in enumerate(speaker.mixture.words.tolist()):
        expected = [kernels["background_cost"], kernels["best"], kernels["ratios"][:, state]]
        assert [list(page.score(page.BACKGROUND, words, x)) for x in scored] == np.column_stack(expected).tolist()


@pytest.mark.parametrize("had", [0, 37])
def test_the_page_adapts_a_mixture_as_the_kernels_do(background, had):
    plan, page, random = AdaptationPlan.of(background.design), Page(background), np.random.default_rng(had)
    prior, dimensions = np.array(page.BACKGROUND, np.int32), plan.mixture.dimensions
    expected, words = np.zeros_like(prior), [0] * len(prior)
    for m in range(min(7, page.BACKGROUND_COMPONENTS)):
        frames, tallies = (
            random.integers(-128, 128, (m * m, dimensions), np.int8),
            np.zeros(2 * dimensions + 1, np.int32),
        )
        for frame in frames:
            tally_frame(plan.mixture, frame, 0, tallies)
        start = m // 4 * page.GROUP_WORDS
        adapt_component(plan, prior[start:], had, tallies, expected[start:], m % 4)
        page.adapt(page.BACKGROUND, m, had, frames.tolist(), words)
    assert words == expected.tolist()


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

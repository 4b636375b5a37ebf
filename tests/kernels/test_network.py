"""The speaker network: against its float twin, at the ends of its ranges, in C on each core, and on real speech."""

from copy import copy

import numpy as np
import pytest
from assembly import INSTRUCTION_SETS
from designs import straining_audio
from network import equal_error_rates
from programs import cross_compile

from firmware_model.ctext import DEFAULT_PREFIX, Templates
from firmware_model.emulator import Machine
from firmware_model.parts import completed
from fixedvq import InputError, InputWarning, load_design
from fixedvq.audio.synthetic import voice
from fixedvq.design.network import Weights
from fixedvq.frontend import Analysis, analyse
from fixedvq.kernels.network import embedding
from fixedvq.kernels.network.embedding import MOST_POOLED, Embedding, EmbeddingPlan, Pool, Projection
from fixedvq.kernels.network.network import NetworkState
from fixedvq.kernels.pairs import add_small_products
from fixedvq.reference import embedding as float_embedding
from fixedvq.reference import frontend as float_frontend
from fixedvq.verifier.embedding import Embedder

DESIGN = load_design("accurate", {"network.enabled": True})
EMBEDDER, TWIN = Embedder.of(DESIGN), float_embedding.Embedder.of(DESIGN)
PLAN = EMBEDDER.plan
SHELL = """
#include "fvq_kernels.h"
void frame(fvq_network_state *state, fvq_pool *pool, const uint16_t *logs, int speech)
{
    if (advance_network(state, logs, speech)) pool_step(state, pool);
}
void part(fvq_pool *pool, int n, fvq_projection *work, fvq_embedding *out) { embed_part(pool, n, work, out); }
int32_t cosine(const fvq_embedding *a, const fvq_embedding *b) { return cosine_q14(a, b); }
"""


def heard(speaker, take=0, seconds=4):
    return analyse(DESIGN, [voice(speaker, take, seconds, 16000)])


def cosine(a, b):
    return np.dot(a / np.linalg.norm(a), b / np.linalg.norm(b))


@pytest.mark.parametrize("speaker", range(3))
def test_the_embedding_is_that_of_the_float_twin(speaker):
    exact = TWIN.embedding(float_frontend.analyse(DESIGN, [voice(speaker, 0, 6, 16000)]))
    whole = EMBEDDER.embedding(heard(speaker, 0, 6))
    assert cosine(whole, exact) > 0.97
    assert np.linalg.norm(whole) == pytest.approx(128, abs=1.5)


def test_each_step_is_that_of_the_float_twin():
    """The level is steady, so that both hear the same frames."""
    recording = heard(1)
    logs = recording.logs[recording.speech] - recording.logs[recording.speech, -1:] + np.uint16(30000)
    speech, nats = np.arange(len(logs)) % 7 > 0, logs / 1024 * np.log(2)
    steps = EMBEDDER.outputs(Analysis(logs, speech))
    exact = TWIN.outputs(float_frontend.Analysis(nats[:, :-1], speech, nats[:, -1]))
    assert np.array_equal(steps.positions, exact.positions)
    assert np.std(steps.values - np.minimum(exact.values, 127)) < 0.1 * exact.values.std()


def test_a_stream_may_be_cut_anywhere():
    recording, state = heard(0), NetworkState.zeroed(PLAN)
    parts = zip(*(np.split(each, [1, 1, 50, 53, 201]) for each in (recording.logs, recording.speech)), strict=True)
    values = [EMBEDDER.outputs(Analysis(*each), state).values for each in parts]
    assert np.array_equal(np.concatenate(values), EMBEDDER.outputs(recording).values)


def test_gain_changes_nothing_and_faint_speech_is_not_heard():
    recording = heard(2)
    louder = Analysis(recording.logs + np.uint16(3000), recording.speech)
    assert np.array_equal(EMBEDDER.embedding(louder), EMBEDDER.embedding(recording))
    logs = np.full((60, 25), 30000, np.uint16)
    logs[50:] -= 7000
    assert len(EMBEDDER.inputs(Analysis(logs, np.ones(60, bool)))) == 50


def test_silence_has_an_embedding_of_zero():
    assert not EMBEDDER.embedding(analyse(DESIGN, [np.zeros(16000, np.int16)])).any()
    assert not TWIN.embedding(float_frontend.analyse(DESIGN, [np.zeros(16000, np.int16)])).any()


def test_pools_add_and_fade_without_moving_the_embedding():
    values = EMBEDDER.outputs(heard(0)).values
    pool, whole = EMBEDDER.pool(values[:20]), EMBEDDER.pool(values)
    embedding.add_pool(PLAN, pool, EMBEDDER.pool(values[20:]))
    assert pool.tobytes() == whole.tobytes()
    embedding.fade_pool(PLAN, pool, 100)
    assert pool.steps == len(values) * 100 // 256
    assert cosine(EMBEDDER.embed(pool), EMBEDDER.embed(whole)) > 0.999
    for _ in range(30):
        embedding.add_pool(PLAN, pool, copy(pool))
    assert cosine(EMBEDDER.embed(pool), EMBEDDER.embed(whole)) > 0.999


def test_the_fullest_pool_does_not_overflow():
    pool = EMBEDDER.pool(np.full((MOST_POOLED, PLAN.network.network_outputs), 127, np.uint8))
    embedding.add_pool(PLAN, pool, copy(pool))
    assert (pool.steps, set(pool["squares"][0])) == (MOST_POOLED, {127**2 * MOST_POOLED})


def test_the_weights_are_those_that_stored_models_were_enrolled_with():
    """Other weights need a design field that chooses between them and these."""
    assert Weights.shipped().digest == "85da576393aa5c7e"


def test_the_cosine_tells_apart_real_speakers_that_it_was_not_trained_on(speech):
    assert equal_error_rates(speech / "cross-chapter.csv", ["integer"])["integer"] < 0.08


def test_no_input_can_overflow_a_layer():
    weights = Weights.shipped()
    highest = [(each, 127) for each in (*weights.convolutions, weights.projection)] + [(weights.standardising, 2**14)]
    for layer, x in highest:
        totals = np.abs(layer.weights.astype(int)).reshape(len(layer.gains), -1).sum(axis=1) * x + np.abs(layer.biases)
        assert (totals * layer.gains).max() < 2**30


@pytest.mark.parametrize("a", [(0, 0), (255, 255), (255, 1), (3, 200)])
@pytest.mark.parametrize("b", [(127, 127), (0, 127), (90, 1)])
def test_one_multiplication_gives_two_products(a, b):
    assert add_small_products(-5, a[0] | a[1] << 16, b[0] | b[1] << 16) == a[0] * b[1] + a[1] * b[0] - 5


def test_a_design_that_the_weights_do_not_suit_runs_without_them_and_says_why():
    with pytest.warns(InputWarning, match="runs without the speaker network"):
        other = load_design(DESIGN, {"frontend.filters": 32})
    assert DESIGN.with_settings({"frontend.fft": "packed", "features.bits": 4}).has_network
    assert (other.has_network, DESIGN.network_note, load_design("lean").network_note) == (False, None, None)
    assert EmbeddingPlan.of(other).projection_weights.size == 0
    with pytest.raises(InputError, match=r"without the speaker network, whose weights need frontend\.filters = 24$"):
        Embedder.of(other)


@pytest.mark.parametrize("core", INSTRUCTION_SETS, ids=lambda core: core.name)
def test_the_c_is_exact_on_each_core(core):
    recording = analyse(DESIGN, [voice(0, 0, 1, 16000)[:8000], straining_audio(16000)[::4]])
    sources = completed({"fvq.c": SHELL}, [PLAN], Templates(DESIGN, DEFAULT_PREFIX))
    machine = Machine(cross_compile(sources, core, keep=["frame", "part", "cosine"]))
    expected, other = EMBEDDER.pool(EMBEDDER.outputs(recording).values), EMBEDDER.embedding(heard(1))
    records = (each.zeroed(PLAN).tobytes() for each in (NetworkState, Pool, Projection, Embedding))
    state, pool, work, result = map(machine.allocate, records)
    logs = machine.allocate(recording.logs.tobytes())
    frames = [
        machine.call("frame", state, pool, logs + 50 * t, int(x)).cost.cycles for t, x in enumerate(recording.speech)
    ]
    parts = [machine.call("part", pool, n, work, result).cost.cycles for n in range(PLAN.embedding_parts)]
    assert expected.steps > 3
    assert machine.read(pool, expected.nbytes) == expected.tobytes()
    assert machine.read(result, len(other)) == EMBEDDER.embed(expected).tobytes()
    assert machine.call("cosine", result, machine.allocate(other.tobytes())).result == EMBEDDER.cosines(
        EMBEDDER.embed(expected), other
    )
    assert max(parts) < 50_000
    assert max(frames) < 80_000

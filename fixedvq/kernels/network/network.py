"""The speaker network's convolutions, on a stream of log mel frames.

It hears only loud frames of speech, and makes a step of every four. The layers take turns over the next four, so that
no frame bears a whole step. Weights have 8 bits. Activations have 7 and no sign, and are kept two to a word.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from fixedvq.compiler.language import (
    Const,
    In,
    Index,
    Out,
    Plan,
    Record,
    as_record,
    clear,
    cursor,
    i8,
    i32,
    kernel,
    local,
    scratch,
    signal,
    sized,
    u8,
    u16,
    unrolled,
)
from fixedvq.design import Design
from fixedvq.design.formats import LOG_MEL, level_steps
from fixedvq.design.network import (
    ACTIVATION_BITS,
    ACTIVATION_ZERO,
    BAND_STRIDE,
    FRAMES_A_STEP,
    GATE_DB,
    INPUT_FRACTION,
    LAYER_GAIN_FRACTION,
    MEAN_FRAMES,
    MEAN_QUARTERS,
    Layer,
    Weights,
)
from fixedvq.kernels.frontend.silence import SilencePlan, followed
from fixedvq.kernels.pairs import add_small_products
from fixedvq.kernels.primitives import (
    NEAREST,
    divide_unsigned,
    maximum,
    pair,
    rescale,
    saturate,
)

GATE_DEPTH = level_steps(GATE_DB)  # UQ6.10 octaves
NETWORK_INPUT_SHIFT = LOG_MEL.fraction + 4 - INPUT_FRACTION  # from Q14 octaves
WEIGHT_ZERO = 128  # added to each stored weight
ALTERNATE_BYTES = 0x00FF00FF
CHANNEL_HEAD = 2  # a channel's bias and gain come before its weights


class Convolution(Record):
    """A layer's sizes. Its input is bands x steps x channels, so what one output spans is contiguous."""

    turn: Index  # frames after the last of a step at which it runs
    places: Index  # bands of its output
    channels: Index  # of its output
    span: Index  # words of weights in a channel
    first_weight: Index
    first_input: Index
    band_words: Index  # of its input: all steps of one band
    step_words: Index  # and one step


@dataclass(frozen=True, eq=False)
class NetworkPlan(Plan):
    """Without a network, every size is zero."""

    silence: SilencePlan
    network_layers: Index
    network_outputs: Index
    network_means: Index  # running means: each filter's, then the level's
    network_delay: Index  # frames heard before the first output whose span they fill
    activation_words: Index
    convolutions: In[i32]  # each layer's sizes, and then those of the outputs as another layer's input
    network_weights: In[i32]  # groups of four channels: their biases, their gains, then bytes of weights plus 128

    @staticmethod
    @lru_cache
    def of(design: Design) -> NetworkPlan:
        silence = SilencePlan.of(design)
        if not design.has_network:
            return NetworkPlan(silence, 0, 0, 0, 0, 0, np.empty(0, np.int32), np.empty(0, np.int32))
        layers = Weights.shipped().convolutions
        tables, turns = [packed(each) for each in layers], np.rint(np.linspace(0, FRAMES_A_STEP - 1, len(layers)))
        sizes, bands, first_weight, first_input, context = [], design.frontend.filters, 0, 0, 1
        for layer, table, turn in zip(layers, tables, turns, strict=True):
            channels, width, steps, inputs = layer.weights.shape
            places, span, step_words = (bands - width) // BAND_STRIDE + 1, table.shape[1] - CHANNEL_HEAD, inputs // 2
            sizes.append((turn, places, channels, span, first_weight, first_input, steps * step_words, step_words))
            first_weight, first_input = first_weight + table.size, first_input + bands * steps * step_words
            bands, context = places, context + steps - 1
        sizes.append((0, 0, 0, 0, 0, first_input, channels // 2, channels // 2))
        return NetworkPlan(
            silence=silence,
            network_layers=len(layers),
            network_outputs=channels,
            network_means=design.frontend.filters + 1,
            network_delay=context * FRAMES_A_STEP,
            activation_words=first_input + channels // 2,
            convolutions=np.array(sizes, np.int32).ravel(),
            network_weights=np.concatenate(tables, axis=None),
        )


def packed(layer: Layer) -> NDArray[np.int32]:
    """Groups x words x four channels. A word's bytes are in the order in which `add_four_products` meets them."""
    fours = (layer.weights.astype(np.int32) + WEIGHT_ZERO).astype(np.uint8).reshape(len(layer.weights), -1, 4)
    words = np.ascontiguousarray(fours[..., [1, 3, 0, 2]]).view("<i4")[..., 0]
    channels = np.column_stack([layer.biases, layer.gains, words]).astype(np.int32)
    return channels.reshape(len(channels) // 4, 4, -1).transpose(0, 2, 1)


class NetworkState(Record):
    """All zeros means that nothing has been heard."""

    running: i32  # the running level, UQ6.10
    heard: Index  # frames, counted up to the running means' time constant
    place: Index  # in a step, of the next frame that is heard
    means_q12: Out[i32] = sized("network_means")
    activations: Out[i32] = sized("activation_words")  # each layer's input, and then the outputs


@kernel(inline=True)
def weights_excess(inputs: In[i32], span: Index) -> i32:
    """Return what WEIGHT_ZERO adds to the total of every channel over these inputs."""
    halves: i32 = 0
    for i in range(span):
        halves += inputs[2 * i] + inputs[2 * i + 1]
    return ((halves & 65535) + (halves >> 16)) * WEIGHT_ZERO


@kernel(inline=True)
def add_four_products(total: i32, weights: i32, early: i32, late: i32) -> i32:
    with_early = add_small_products(total, weights & ALTERNATE_BYTES, early)
    return add_small_products(with_early, (weights >> 8) & ALTERNATE_BYTES, late)


@kernel("weights", native="FVQ_THUMB1")
def weighted_totals(weights: In[i32], inputs: In[i32], span: Index, totals: Out[i32]) -> None:
    """Write four channels' sums of weights times inputs. Each channel in turn has a word for two words of inputs."""
    a: i32 = 0
    b: i32 = 0
    c: i32 = 0
    e: i32 = 0
    words, pairs = weights[0:], inputs[0:]
    for _ in range(span >> 1):
        for i in unrolled(2):
            early, late = pairs[2 * i], pairs[2 * i + 1]
            a = add_four_products(a, words[4 * i], early, late)
            b = add_four_products(b, words[4 * i + 1], early, late)
            c = add_four_products(c, words[4 * i + 2], early, late)
            e = add_four_products(e, words[4 * i + 3], early, late)
        words = cursor(words[8:])
        pairs = cursor(pairs[4:])
    totals[0], totals[1], totals[2], totals[3] = a, b, c, e


@kernel(inline=True)
def four_outputs(group: In[i32], inputs: In[i32], span: Index, excess: i32, outputs: Out[i32]) -> None:
    """Write (weights . inputs + bias) * gain, to the nearest, for a group of four channels."""
    weighted_totals(group[4 * CHANNEL_HEAD :], inputs, span, outputs)
    for i in unrolled(4):
        outputs[i] = rescale((outputs[i] - excess + group[i]) * group[4 + i], LAYER_GAIN_FRACTION, NEAREST)


@kernel(inline=True)
def rectified(x: i32) -> i32:
    return signal("activations", saturate(maximum(x, 0), ACTIVATION_BITS + 1))


@kernel(inline=True)
def drop_oldest_step(layer: Const[Convolution], band: Out[i32]) -> None:
    for i in range(layer.band_words - layer.step_words):
        band[i] = band[i + layer.step_words]


@kernel("convolution")
def convolve(d: NetworkPlan, layer: Const[Convolution], activations: Out[i32]) -> None:
    """Write the newest step of the next layer's input."""
    after, span, outputs = layer[1], layer.span, scratch(i32, 4)
    kept = after.band_words - after.step_words
    for place in range(layer.places):
        inputs = activations[layer.first_input + BAND_STRIDE * place * layer.band_words :]
        band = activations[after.first_input + place * after.band_words :]
        drop_oldest_step(after, band)
        excess = weights_excess(inputs, span)
        for i in range(layer.channels >> 2):
            group = d.network_weights[layer.first_weight + 4 * i * (CHANNEL_HEAD + span) :]
            four_outputs(group, inputs, span, excess, outputs)
            band[kept + 2 * i] = pair(rectified(outputs[0]), rectified(outputs[1]))
            band[kept + 2 * i + 1] = pair(rectified(outputs[2]), rectified(outputs[3]))


@kernel(inline=True)
def admits_frame(d: NetworkPlan, state: NetworkState, logs: In[u16], speech: bool) -> bool:
    """Say whether a frame is loud speech, and if so take it into the running means. At first they are plain means."""
    level = logs[d.silence.filters]
    state.running = followed(d.silence, state.running, level)
    if not speech or level <= state.running - GATE_DEPTH:
        return False
    state.heard += 1 if state.heard < MEAN_FRAMES else 0
    rate_q12 = divide_unsigned(4096, state.heard)
    for i in range(d.network_means):
        state.means_q12[i] += rescale(((logs[i] << 2) - state.means_q12[i]) * rate_q12, 12, NEAREST)
    return True


@kernel(inline=True)
def network_input(d: NetworkPlan, state: Const[NetworkState], logs: In[u16], band: Index) -> i32:
    """Return a filter's log, less 3/4 of its running mean and 1/4 of the level's, in signed quarters of an octave."""
    mean_q14 = MEAN_QUARTERS * state.means_q12[band] + (4 - MEAN_QUARTERS) * state.means_q12[d.silence.filters]
    return signal(
        "inputs", saturate(rescale((logs[band] << 4) - mean_q14, NETWORK_INPUT_SHIFT, NEAREST), ACTIVATION_BITS)
    )


@kernel("network input")
def advance_network(d: NetworkPlan, state: NetworkState, logs: In[u16], speech: bool) -> bool:
    """Take any frame, speech or not. Say whether a step's outputs are ready."""
    if not admits_frame(d, state, logs, speech):
        return False
    layers, place = as_record(Convolution, d, d.convolutions), state.place
    for band in range(d.silence.filters):
        words = state.activations[band * layers.band_words :]
        if place == 0:
            drop_oldest_step(layers, words)
        at = layers.band_words - layers.step_words + (place >> 1)
        x = network_input(d, state, logs, band) + ACTIVATION_ZERO
        words[at] = x if (place & 1) == 0 else pair(words[at], x)
    state.place = (place + 1) & (FRAMES_A_STEP - 1)
    for n in range(d.network_layers):
        if layers[n].turn == state.place:
            convolve(d, layers[n], state.activations)
    return state.place == FRAMES_A_STEP - 1 and state.heard >= d.network_delay


@kernel(inline=True)
def network_output(d: NetworkPlan, state: Const[NetworkState], channel: Index) -> i32:
    """Return one of the latest step's outputs."""
    word = state.activations[d.activation_words - (d.network_outputs >> 1) + (channel >> 1)]
    return word & 65535 if (channel & 1) == 0 else word >> 16


@kernel()
def run_network(
    d: NetworkPlan, state: NetworkState, logs: In[u16], speech: In[u8], frames: Index, outputs: Out[u8], when: Out[i32]
) -> Index:
    """Write each step's outputs and the frame that completed it, and return the number of steps."""
    steps: Index = 0
    for t in range(frames):
        if advance_network(d, state, logs[t * d.network_means :], speech[t] != 0):
            for i in range(d.network_outputs):
                outputs[steps * d.network_outputs + i] = network_output(d, state, i)
            when[steps] = t
            steps += 1
    return steps


@kernel()
def network_inputs_of_frames(d: NetworkPlan, logs: In[u16], speech: In[u8], frames: Index, inputs: Out[i8]) -> Index:
    """Write the inputs of the frames that the network would hear, and return their number."""
    state = local(NetworkState, d)
    clear(state)
    heard: Index = 0
    for t in range(frames):
        if admits_frame(d, state, logs[t * d.network_means :], speech[t] != 0):
            for band in range(d.silence.filters):
                inputs[heard * d.silence.filters + band] = network_input(d, state, logs[t * d.network_means :], band)
            heard += 1
    return heard

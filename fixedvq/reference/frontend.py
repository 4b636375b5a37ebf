"""The front end in float64."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy import fft

from fixedvq.audio.framing import Pcm, whole_frames
from fixedvq.design import Design
from fixedvq.design.sections import FLOOR_FALL_S, FLOOR_RISE_S, Frontend
from fixedvq.reference.principal_axes import principal_axes

Floats = NDArray[np.float64]

LEAST_DEVIATION = 1 / 15  # nats; a constant dimension is not blown up


@dataclass(frozen=True, eq=False)
class Analysis:
    logs: NDArray[np.float32]  # frames x filters, natural log of power in squared sample steps
    speech: NDArray[np.bool_]
    levels: Floats  # the same log of each frame's power in the whole band


@dataclass(frozen=True, eq=False)
class Frames:
    """The speech frames of some recordings, end to end, in standard deviations of the background."""

    values: Floats
    positions: NDArray[np.intp]  # each frame's number among all frames, silent ones included
    lengths: tuple[int, ...]

    @staticmethod
    def of(values: Floats) -> Frames:
        return Frames(values, np.arange(len(values)), (len(values),))


@lru_cache
def mel_filters(frontend: Frontend) -> Floats:
    """Filters x bins: triangles of unit height."""
    bins, edges = frontend.filter_axis(np.arange(frontend.points // 2 + 1.0)), frontend.filter_axis(frontend.edges)
    return np.array([np.interp(bins, edges[i : i + 3], (0, 1, 0)) for i in range(frontend.filters)])


def power_spectra(frontend: Frontend, samples: Pcm) -> Floats:
    """Frames x bins. The first sample is the one before the first frame."""

    def framed(signal: NDArray[Any]) -> Floats:
        frames = sliding_window_view(signal, frontend.window)[:: frontend.hop]
        return frames - frames.mean(axis=1, keepdims=True) if frontend.remove_dc else frames

    if frontend.emphasis_in_frame:
        frames = framed(samples[1:])
        frames = frames - frontend.preemphasis * np.hstack([frames[:, :1], frames[:, :-1]])
    else:
        frames = framed(samples[1:] - frontend.preemphasis * samples[:-1].astype(np.float64))
    spectra = fft.rfft(frames * frontend.window_weights, frontend.points)
    return spectra.real**2 + spectra.imag**2


def step_powers(frontend: Frontend, samples: Pcm) -> Floats:
    """Each frame's power in the band, estimated from the steps between its middle samples."""
    steps = sliding_window_view(np.diff(samples.astype(np.float64)), frontend.window)[:: frontend.hop]
    span, gain = frontend.level_span, frontend.points / 2 * np.square(frontend.window_weights).sum()
    return gain * np.maximum(np.square(steps[:, span.start : span.stop]).sum(axis=1), 1) / len(span)


def find_speech(design: Design, powers: Floats) -> NDArray[np.bool_]:
    """Mark frames that stand above the quietest of this block so far and of the block before."""
    frontend, block = design.frontend, design.frontend.frames_for(design.silence.block_ms / 1000)
    levels = 10 * np.log10(np.maximum(powers, frontend.window * frontend.points / 32))
    blocks = np.pad(levels, (block, -len(levels) % block), constant_values=np.inf).reshape(-1, block)
    quietest = np.minimum(np.minimum.accumulate(blocks[1:], axis=1), blocks[:-1].min(axis=1, keepdims=True))
    return levels > quietest.ravel()[: len(levels)] + design.silence.margin_db


def analyse(design: Design, blocks: Iterable[Pcm]) -> Analysis:
    frontend, bins = design.frontend, np.arange(design.frontend.points // 2 + 1)
    filters, edges, floor = mel_filters(frontend), frontend.edges, 2.0**design.mel_floor_log2
    band = (bins > edges[0]) & (bins <= edges[-1])
    logs, powers = [np.empty((0, frontend.filters), np.float32)], [np.empty(0)]
    skips, estimates = design.silence.skip_fft, [np.empty(0)]
    for samples, _ in whole_frames(frontend, blocks):
        spectra = power_spectra(frontend, samples)
        logs.append(np.log(np.maximum(spectra @ filters.T, floor)).astype(np.float32))
        powers.append(spectra @ band)
        estimates.append(step_powers(frontend, samples) if skips else powers[-1])
    whole, judged = np.concatenate(logs), np.concatenate(estimates)
    speech = find_speech(design, judged)
    levels = np.log(np.maximum(np.where(speech, np.concatenate(powers), judged), floor))
    if design.silence.floor_db:
        lowest = running_level(frontend, levels) - design.silence.floor_db * np.log(10) / 10
        np.maximum(whole, lowest[:, None], out=whole)
    if skips:
        whole[~speech] = np.log(floor)
    return Analysis(whole, speech, levels)


def running_level(frontend: Frontend, levels: Floats) -> Floats:
    """Follow the levels, quickly up and slowly down."""
    rise, fall = (-math.expm1(-1 / each / frontend.frames_per_second) for each in (FLOOR_RISE_S, FLOOR_FALL_S))
    followed = accumulate(levels.tolist(), lambda was, now: was + (now - was) * (rise if now > was else fall))
    return np.fromiter(followed, float)


def log_mel(design: Design, recording: Analysis) -> Floats:
    """The filters' logs in the units of the design's output."""
    frontend, output, logs = design.frontend, design.output, recording.logs.astype(np.float64)
    if output.unit_samples:
        logs -= 2 * np.log(32768)
    if output.equal_area:
        hertz = frontend.edges * frontend.sample_rate / frontend.points
        logs += np.log(2 / (hertz[2:] - hertz[:-2]))
    if output.floor:
        logs[recording.levels <= np.log(2.0**design.mel_floor_log2)] = -np.inf
        logs = np.maximum(logs, np.log(output.floor))
    return logs * 10 / np.log(10) if output.decibels else logs


def cepstra(design: Design, recording: Analysis) -> Floats:
    output, basis = design.output, fft.dct(np.eye(design.frontend.filters), norm="ortho")
    if output.lifter:
        basis *= 1 + output.lifter / 2 * np.sin(np.pi * (np.arange(len(basis)) + output.lifter_from) / output.lifter)
    return log_mel(design, recording) @ basis[:, 0 if output.c0 else 1 : design.features.cepstra + 1]


def _speech_vectors(design: Design, axes: Floats, recording: Analysis) -> Floats:
    vectors = cepstra(design, recording) @ axes.T
    if design.features.deltas and len(vectors):
        past = np.pad(vectors, ((4, 0), (0, 0)), mode="edge")
        vectors = np.hstack([past[2:-2], (2 * (past[4:] - past[:-4]) + past[3:-1] - past[1:-3]) / 4])
    return vectors[recording.speech].reshape(-1, design.features.dimensions)


@dataclass(frozen=True, eq=False)
class FeatureMap:
    design: Design
    axes: Floats
    centre: Floats
    deviation: Floats

    @staticmethod
    def learn(design: Design, recordings: Sequence[Analysis]) -> FeatureMap:
        axes = np.eye(design.features.cepstra)
        if design.features.pca:
            speech = np.concatenate([cepstra(design, each)[each.speech] for each in recordings])
            axes = principal_axes(speech, design.features.pca)
        parts = [_speech_vectors(design, axes, each) for each in recordings]
        count = sum(map(len, parts))
        centre = np.sum([each.sum(axis=0) for each in parts], axis=0) / count
        variance = np.sum([np.square(each - centre).sum(axis=0) for each in parts], axis=0) / count
        return FeatureMap(design, axes, centre, np.maximum(np.sqrt(variance), LEAST_DEVIATION))

    def frames(self, recordings: Sequence[Analysis]) -> Frames:
        parts = [self._normalised(each) for each in recordings]
        positions = np.flatnonzero(np.concatenate([each.speech for each in recordings]))
        return Frames(np.concatenate(parts), positions, tuple(map(len, parts)))

    def standardised(self, recording: Analysis) -> Floats:
        """The frames of speech, before any running mean is taken off."""
        return (_speech_vectors(self.design, self.axes, recording) - self.centre) / self.deviation

    def _normalised(self, recording: Analysis) -> Floats:
        features, values = self.design.features, self.standardised(recording)
        if features.mean_share and len(values):
            from scipy.signal import lfilter

            statics, rate = values[:, : features.statics], 1 / features.mean_frames
            statics -= features.mean_share * lfilter([rate], [1, rate - 1], statics, axis=0)
        return values

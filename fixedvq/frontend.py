"""The integer front end: from samples to the frames that models see."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from fixedvq.audio.framing import Pcm, whole_frames
from fixedvq.design import Design
from fixedvq.design.formats import CEPSTRUM
from fixedvq.errors import InputError
from fixedvq.kernels.frontend import cepstrum, features, mel, mfcc, silence, units
from fixedvq.reference.principal_axes import principal_axes

RUN_SAMPLES = 1 << 20  # enough to hide the cost of the calls


@dataclass(frozen=True, eq=False)
class Analysis:
    """What a recording gives before anything learnt is applied. A frame that skips the FFT has only its level."""

    logs: NDArray[np.uint16]  # frames x (filters, then the level), UQ6.10
    speech: NDArray[np.bool_]

    def __post_init__(self) -> None:
        if (self.logs.dtype, self.logs.ndim, self.speech.dtype) != (np.uint16, 2, np.bool_):
            raise InputError("an analysis holds rows of uint16 logs and a bool for each; make it with `analyse`")
        if self.speech.shape != self.logs.shape[:1]:
            raise InputError(f"an analysis of {len(self.logs)} frames needs as many speech marks")


@dataclass(frozen=True, eq=False)
class Frames:
    """The speech frames of some recordings, end to end."""

    values: NDArray[np.int8]  # frames x dimensions, Q2.5
    positions: NDArray[np.int32]  # each frame's number among all frames, silent ones included
    lengths: tuple[int, ...]  # frames from each recording

    @staticmethod
    def of(values: NDArray[np.int8]) -> Frames:
        return Frames(np.ascontiguousarray(values), np.arange(len(values), dtype=np.int32), (len(values),))

    def __len__(self) -> int:
        return len(self.values)


def analyse(design: Design, blocks: Iterable[Pcm]) -> Analysis:
    """Analyse a recording that arrives in blocks of any size."""
    runs = [Analysis(np.empty((0, design.frontend.filters + 1), np.uint16), np.empty(0, np.bool_))]
    runs += analyse_runs(design, blocks)
    return Analysis(np.concatenate([each.logs for each in runs]), np.concatenate([each.speech for each in runs]))


def analyse_runs(design: Design, blocks: Iterable[Pcm]) -> Iterator[Analysis]:
    """Yield a recording's analysis in runs of frames that fit the processor's cache."""
    front, plan, state = design.frontend, silence.SilencePlan.of(design), silence.SilenceState.zeroed()
    for samples, count in whole_frames(front, blocks, RUN_SAMPLES):
        speech = np.empty(count, np.uint8)
        if design.silence.skip_fft:
            levels, logs = np.empty(count, np.uint16), np.zeros((count, front.filters + 1), np.uint16)
            mfcc.levels_of_frames(mfcc.LevelPlan.of(design), samples, front.hop, count, levels)
            silence.mark_speech(plan, state, levels, count, speech)
            spoken = np.flatnonzero(speech)
            frames = sliding_window_view(samples, front.window + 1)[spoken * front.hop]
            logs[:, -1], logs[spoken] = levels, _logs(design, frames, front.window + 1, len(frames))
        else:
            logs = _logs(design, samples, front.hop, count)
            silence.mark_speech(plan, state, np.ascontiguousarray(logs[:, -1]), count, speech)
        if plan.floor_depth:
            silence.floor_frames(plan, state, logs, count, speech if design.silence.skip_fft else np.ones_like(speech))
        yield Analysis(logs, speech.view(np.bool_))


def _logs(design: Design, samples: Pcm, hop: int, count: int) -> NDArray[np.uint16]:
    logs = np.empty((count, design.frontend.filters + 1), np.uint16)
    mel.analyse_frames(mel.MelPlan.of(design), samples, hop, count, logs)
    return logs


@dataclass(frozen=True, eq=False)
class Transform:
    """From log powers to cepstra and their deltas."""

    design: Design
    dct: NDArray[np.int16]

    @staticmethod
    @lru_cache
    def plain(design: Design) -> Transform:
        """The DCT without PCA, which must be learnt."""
        return Transform(design, cepstrum.dct_table(design))

    @staticmethod
    def learn(design: Design, recordings: Sequence[Analysis]) -> Transform:
        plain = Transform.plain(design)
        if not design.features.pca:
            return plain
        cepstra = np.concatenate([plain.cepstra(each)[each.speech] for each in recordings])
        return Transform(
            design, cepstrum.dct_table(design, principal_axes(CEPSTRUM.real(cepstra), design.features.pca))
        )

    @cached_property
    def plan(self) -> cepstrum.CepstrumPlan:
        return cepstrum.CepstrumPlan.of(self.design, self.dct)

    @cached_property
    def deltas(self) -> features.DeltaPlan:
        return features.DeltaPlan.for_statics(self.design, self.plan.statics)

    def log_mel(self, recording: Analysis) -> NDArray[np.int16]:
        """Every frame's filters' logs, in the units of the design's output."""
        out = np.empty((len(recording.logs), self.plan.filters), np.int16)
        units.frames_in_units(self.plan.units, self._logs(recording), len(out), out)
        return out

    def _logs(self, recording: Analysis) -> NDArray[np.uint16]:
        if recording.logs.shape[1] != self.design.frontend.filters + 1:
            raise InputError("the recording was analysed with another number of filters; analyse it with this design")
        return recording.logs

    def cepstra(self, recording: Analysis) -> NDArray[np.int16]:
        """Every frame's cepstra: Q7.8 nats, unless the design has an output."""
        out = np.empty((len(recording.logs), self.plan.statics), np.int16)
        cepstrum.cepstra_of_frames(self.plan, self._logs(recording), len(out), out)
        return out

    def vectors(self, recording: Analysis) -> NDArray[np.int16]:
        """Every frame's cepstra, with their deltas if the design has them."""
        vectors = self.cepstra(recording)
        if self.design.features.deltas:
            history = np.empty(features.DELTA_HISTORY * self.plan.statics, np.int16)
            vectors = np.hstack([vectors, vectors])
            features.append_deltas_to_frames(self.deltas, history, len(vectors), vectors)
        return vectors


@dataclass(frozen=True, eq=False)
class FeatureMap:
    """The part of the front end that is learnt from the background."""

    transform: Transform
    scaling: NDArray[np.int16]  # dimensions x (centre, gain)

    @staticmethod
    def learn(design: Design, recordings: Sequence[Analysis]) -> FeatureMap:
        transform = Transform.learn(design, recordings)
        vectors = np.concatenate([transform.vectors(each)[each.speech] for each in recordings])
        scaling = np.empty((design.features.dimensions, 2), np.int16)
        features.learn_scaling(features.FeaturePlan.of(design), vectors, len(vectors), scaling)
        return FeatureMap(transform, scaling)

    def frames(self, recordings: Sequence[Analysis]) -> Frames:
        """Each recording starts afresh, as after a reset of the device."""
        positions = np.flatnonzero(np.concatenate([each.speech for each in recordings]))
        values = [self.normalised(self.transform.vectors(each)[each.speech]) for each in recordings]
        return Frames(np.concatenate(values), positions.astype(np.int32), tuple(map(len, values)))

    def normalised(self, vectors: NDArray[np.int16]) -> NDArray[np.int8]:
        """The features of some frames of speech, with a running mean that starts at zero."""
        plan, values = features.FeaturePlan.of(self.transform.design), np.empty(vectors.shape, np.int8)
        features.normalise_frames(plan, self.scaling, np.zeros(plan.statics, np.int32), vectors, len(values), values)
        return values

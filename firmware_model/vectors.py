"""Each stage's integers for a recording, as Python computes them and as the C must."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from numpy.lib.recfunctions import structured_to_unstructured
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from firmware_model.ctext import Table
from firmware_model.differences import DumpCheck
from fixedvq.api import brief_repr
from fixedvq.audio.framing import Pcm
from fixedvq.design import Design
from fixedvq.frontend import Analysis, analyse
from fixedvq.kernels.frontend import fft, spectrum
from fixedvq.kernels.frontend.mel import MelPlan
from fixedvq.verifier.attempts import cut_at_pauses, without_faint
from fixedvq.verifier.decision import MILLION, Verdict
from fixedvq.verifier.models import Background, Speaker
from fixedvq.verifier.verdicts import Verifier


@dataclass(frozen=True, eq=False)
class Trace:
    """Every table has a row for each frame, or for each speech frame or scored frame where its note says so."""

    stages: list[Table]
    verdict: Verdict | None
    frames: dict[str, NDArray[np.intp]]  # for the stages that skip frames, the audio's frame of each row
    dumps: DumpCheck | None = None  # what `trace` found, if it was given dumps to compare

    __repr__ = brief_repr

    def __getitem__(self, name: str) -> np.ndarray:
        return next(stage.values for stage in self.stages if stage.name == name)


def frames_of(design: Design, pcm: Pcm) -> Pcm:
    """Frames x (the sample before, then the window)."""
    frontend = design.frontend
    if not frontend.frames_in(len(pcm)):
        return np.empty((0, frontend.window + 1), np.int16)
    return sliding_window_view(np.concatenate([pcm[:1], pcm]), frontend.window + 1)[:: frontend.hop]


def spectrum_stages(design: Design, frames: Pcm) -> list[Table]:
    """The FFT's work array after each of its functions, for some rows of `frames_of`."""
    plan = spectrum.SpectrumPlan.of(design)
    work, exponents = np.zeros((4, len(frames), plan.fft.work_words), np.int32), np.empty(len(frames), np.int32)
    for t, samples in enumerate(frames):
        spectrum.place_frame(plan, samples, work[0, t])
        work[1:, t] = work[0, t]
        emphasised, first, middle, powers = work[:, t]
        if not plan.fft.packed:
            (spectrum.window_long_frame if plan.fft.long_words else spectrum.emphasise)(plan, samples, emphasised)
        spectrum.start_fft(plan, samples, first)
        middle[:] = first
        fft.middle_stages(plan.fft, middle)
        exponents[t] = spectrum.power_spectrum(plan, samples, powers)
    slots = work[:3, :, :-1]
    if plan.fft.packed:
        slots = slots.astype("<i4").view("<i2")
        before = Table("mean", work[1, :, -1], "Q9: the pre-emphasised frame's mean")
    else:
        in_time_order = np.hstack([slots[0, :, 0::2], slots[0, :, 1::2]])[:, : plan.window_length]
        note = "Q12, and windowed" if plan.fft.long_words else "32 x[n] - preemphasis x[n - 1], less a rough offset"
        before = Table("emphasised", in_time_order, note)
    band = work[3][:, MelPlan.of(design).band_words].astype(np.uint32)
    return [
        before,
        Table("fft_first", slots[1], "the work array after windowing and the first stage"),
        *([] if plan.fft.mixed_radix else [Table("fft_middle", slots[2], "the work array before the last stage")]),
        Table("power", band, "each bin of the band, from low to high"),
        Table("exponent", exponents, "powers are 2^exponent times their value in squared sample steps"),
    ]


def trace_recording(background: Background, speaker: Speaker | None, pcm: Pcm, false_accept_rate: float) -> Trace:
    scorer, recording = background.scorer, background.heard(analyse(background.design, [pcm]))
    verifier = Verifier(background, list(cut_at_pauses(background.design, recording)))
    probe, skips = verifier.probe, background.design.silence.skip_fft
    transformed = np.flatnonzero(recording.speech | (not skips))
    spectra = spectrum_stages(background.design, frames_of(background.design, pcm)[transformed])
    logs = Table("logs", recording.logs, "UQ6.10: log2 of each filter's power over the floor, then of the band's")
    speech = Table("speech", recording.speech.astype(np.uint8), "1 for a speech frame")
    if skips:
        spectra = [replace(each, note=f"{each.note}; speech frames only") for each in spectra]
    stages = [
        Table("samples", pcm, "one a row"),
        *([speech, *spectra, logs] if skips else [*spectra, logs, speech]),
        Table("cepstra", scorer.features.transform.vectors(recording), "Q7.8 nats, and any deltas"),
        Table("features", verifier.features, "Q2.5; speech frames only"),
        Table("background_cost", probe.costs, "Q14 nats; scored frames only"),
        Table("best", probe.picks[:, 0], "the background's likeliest component; scored frames only"),
    ]
    spoken = [each.start + np.flatnonzero(each.speech) for each in verifier.attempts]
    scored = np.concatenate([each[:: scorer.design.scoring.frame_step] for each in spoken])
    frames = {"features": np.concatenate(spoken), "background_cost": scored, "best": scored, "ratios": scored}
    frames |= {each.name: transformed for each in spectra if skips}
    if speaker is None:
        return Trace(stages, None, frames)
    ratios = Table("ratios", probe.ratios(speaker.mixture), "Q7.8 nats for each state; scored frames only")
    verdicts = verifier.verdicts(speaker, false_accept_rate)
    return Trace([*stages, ratios], Verdict.of(verdicts[_standing(verifier)].tolist()), frames)


def _standing(verifier: Verifier) -> int:
    """The attempt that fvq_decide answers for after the last sample: the open one, unless a verdict is still held."""
    *ended, still_open = verifier.attempts
    return max(n for n, each in enumerate(ended) if each.spoken) if still_open.overruled else -1


@dataclass(frozen=True, eq=False)
class Stream:
    """Two stretches of sound with silence between them, heard at a false-accept rate that is chosen at run time."""

    pcm: Pcm
    pause: int  # samples
    parts_per_million: int
    threshold_q8: int
    verdicts: NDArray[np.int32]  # a row for each that fvq_take_verdict gives, the last after fvq_end_attempt

    @staticmethod
    def of(speaker: Speaker, first: Pcm, second: Pcm) -> Stream:
        background, design = speaker.background, speaker.background.design
        pause = round((2 * design.decision.pause_s + 0.25) * design.frontend.sample_rate)  # it ends any attempt
        parts_per_million = round(MILLION * np.mean(background.decider.rates[:2]))  # so that it is interpolated
        rate, pcm = parts_per_million / MILLION, np.concatenate([first, np.zeros(pause, np.int16), second])
        attempts = list(cut_at_pauses(design, background.heard(analyse(design, [pcm]))))
        spoken = [each.spoken for each in attempts]
        verdicts = structured_to_unstructured(Verifier(background, attempts).verdicts(speaker, rate)[spoken])
        return Stream(pcm, pause, parts_per_million, background.threshold_q8(rate), verdicts)


def learnt_from(background: Background, pcm: Pcm) -> Analysis:
    return without_faint(background.design, analyse(background.design, [pcm]), background.plan.learnt_margin)


def can_train_on(background: Background, pcm: Pcm) -> bool:
    """Say whether the audio has a frame for each component, once faint sound is left out."""
    return int(learnt_from(background, pcm).speech.sum()) >= background.design.speaker_components


def enrolled_on_any_sound(background: Background, pcm: Pcm, most_frames: int, update: Speaker | None = None) -> Speaker:
    """The model that the device trains on this audio with `keeps_all`, which short vectors need."""
    recording = learnt_from(background, pcm)
    kept = int(np.searchsorted(recording.speech.cumsum(), most_frames)) + 1
    return background.fit([Analysis(recording.logs[:kept], recording.speech[:kept])], update=update)

"""The front end on a stream: it collects samples into frames, and gives each frame's logs and cepstra."""

from __future__ import annotations

from dataclasses import dataclass

from fixedvq.compiler.language import In, Index, Out, Plan, Record, clear, i16, i32, kernel, scratch, sized, u16
from fixedvq.design import Design
from fixedvq.kernels.cepstrum import CepstrumPlan, cepstrum
from fixedvq.kernels.features import DELTA_HISTORY, DeltaPlan, append_deltas
from fixedvq.kernels.mel import MelPlan, log_mel
from fixedvq.kernels.silence import SilencePlan, SilenceState, floor_filters, is_speech
from fixedvq.kernels.spectrum import SpectrumPlan, transform_frame, word_of_sample

BEFORE = 1  # the place in the line of the sample before the frame, so that the frame starts at a word


@dataclass(frozen=True, eq=False)
class MfccPlan(Plan):
    spectrum: SpectrumPlan
    mel: MelPlan
    silence: SilencePlan
    cepstrum: CepstrumPlan
    features: DeltaPlan
    sample_rate: Index
    unrolls: Index  # the design spends flash on unrolled loops
    line_samples: Index
    slot_words_kept: Index
    delta_samples: Index

    @staticmethod
    def of(design: Design, cepstrum: CepstrumPlan) -> MfccPlan:
        mel, statics, deltas = MelPlan.of(design), cepstrum.statics, design.features.deltas
        spectrum = mel.spectrum
        return MfccPlan(
            spectrum=spectrum,
            mel=mel,
            silence=SilencePlan.of(design),
            cepstrum=cepstrum,
            features=DeltaPlan.for_statics(design, statics),
            sample_rate=design.frontend.sample_rate,
            unrolls=design.firmware.unroll,
            line_samples=BEFORE + 1 + (0 if spectrum.in_place else spectrum.window_length),
            slot_words_kept=spectrum.fft.work_words * spectrum.in_place,
            delta_samples=DELTA_HISTORY * statics * deltas,
        )


class Mfcc(Record):
    """All zeros is a front end that has heard nothing."""

    has_sample: bool
    has_frame: bool
    latest: i16  # sample; kept only if frames do not overlap
    silence: SilenceState
    filled: Index  # samples of the frame so far; negative between frames that do not touch
    line: Out[i16] = sized("line_samples")  # a spare, the sample before the frame, and the frame unless it is in_place
    history: Out[i16] = sized("delta_samples")
    work: Out[i32] = sized("slot_words_kept")


@kernel(native=True)
def copy_samples(source: In[i16], count: Index, target: Out[i16]) -> None:
    """`target` may overlap `source`, if it starts first."""
    for i in range(count):
        target[i] = source[i]


@kernel(native=True)
def spread_samples(source: In[i16], count: Index, words: Out[i32]) -> None:
    """Copy samples to every other word. Only a word's low half is read, and some cores are slow to extend a sign."""
    for i in range(count):
        words[2 * i] = u16(source[i])


@kernel(inline=True)
def keep_in_slots(d: SpectrumPlan, mfcc: Mfcc, samples: In[i16], count: Index) -> None:
    """A run of samples lies between two frames, or in one half of the FFT's input."""
    n, stop, run_start, half = mfcc.filled, mfcc.filled + count, samples, d.fft.fft_size >> 1
    mfcc.latest = samples[count - 1]
    for _ in range(3):
        end = 0 if n < 0 else half if n < half else d.fft.fft_size
        run = (end if end < stop else stop) - n
        if n < 0:
            mfcc.line[BEFORE] = run_start[run - 1]
        else:
            spread_samples(run_start, run, mfcc.work[word_of_sample(d, n) :])
        n, run_start = n + run, run_start[run:]
        if n == stop:
            break


@kernel(inline=True)
def keep_in_line(d: SpectrumPlan, mfcc: Mfcc, samples: In[i16], count: Index) -> None:
    """Of the samples between two frames, only the last is kept."""
    skipped = -1 - mfcc.filled if d.hop_length > d.window_length and mfcc.filled < -1 else 0
    if skipped < count:
        copy_samples(samples[skipped:], count - skipped, mfcc.line[BEFORE + 1 + mfcc.filled + skipped :])


@kernel(inline=True)
def take_samples(d: SpectrumPlan, mfcc: Mfcc, samples: In[i16], count: Index) -> Index:
    """Take samples until they run out or complete a frame, and return how many were taken."""
    wanted = d.window_length - mfcc.filled
    taken = count if count < wanted else wanted
    if taken > 0:
        if not mfcc.has_sample:
            mfcc.line[BEFORE] = samples[0]
        if d.in_place:
            keep_in_slots(d, mfcc, samples, taken)
        else:
            keep_in_line(d, mfcc, samples, taken)
        mfcc.filled += taken
        mfcc.has_sample = True
    return taken


@kernel(inline=True)
def is_complete(d: SpectrumPlan, mfcc: Mfcc) -> bool:
    return mfcc.filled == d.window_length


@kernel("shell")
def logs_of_line(d: MelPlan, samples: In[i16], logs: Out[u16]) -> None:
    """It stands alone so that the FFT's words are off the stack before the frame is scored."""
    work = scratch(i32, d.spectrum.fft.work_words)
    exponent = transform_frame(d.spectrum, samples, work)
    log_mel(d, work, exponent, logs)


@kernel(inline=True)
def analyse_frame(d: MfccPlan, mfcc: Mfcc, logs: Out[u16], cepstra: Out[i16]) -> bool:
    """Write a complete frame's logs and cepstra, make room for the next frame, and say whether this one is speech."""
    spectrum = d.spectrum
    if spectrum.in_place:
        exponent = transform_frame(spectrum, mfcc.line[BEFORE:], mfcc.work)
        log_mel(d.mel, mfcc.work, exponent, logs)
        mfcc.line[BEFORE] = mfcc.latest
    else:
        logs_of_line(d.mel, mfcc.line[BEFORE:], logs)
        if spectrum.hop_length <= spectrum.window_length:
            copy_samples(mfcc.line[spectrum.hop_length :], d.line_samples - spectrum.hop_length, mfcc.line)
    if d.silence.floor_depth:
        floor_filters(d.silence, mfcc.silence, logs)
    cepstrum(d.cepstrum, logs, cepstra)
    if d.features.deltas:
        append_deltas(d.features, mfcc.history, 0 if mfcc.has_frame else 1, cepstra)
    mfcc.filled -= spectrum.hop_length
    mfcc.has_frame = True
    return is_speech(d.silence, mfcc.silence, logs[d.mel.filters])


@kernel(inline=True)
def next_recording(mfcc: Mfcc) -> None:
    """Forget the samples and the noise floor. Deltas carry on, as in one long recording."""
    mfcc.filled, mfcc.has_sample = 0, False
    clear(mfcc.silence)


@kernel(inline=True)
def forget_audio(mfcc: Mfcc) -> None:
    clear(mfcc)

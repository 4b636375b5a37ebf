"""The front end on a stream: it collects samples into frames, and gives each frame's logs and cepstra.

A design that skips the FFT of silence takes a level from the samples first. The step from one sample to the next is
nearly the pre-emphasised signal, so the steps' energy is nearly the band's power, but for a constant.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from fixedvq.compiler.language import (
    In,
    Index,
    Out,
    Plan,
    Record,
    clear,
    cursor,
    i16,
    i32,
    i64,
    kernel,
    lanes,
    row,
    scratch,
    sized,
    u16,
    unrolled,
    unrolled_by,
)
from fixedvq.design import Design
from fixedvq.kernels.elementary import LogPlan, log2_q15
from fixedvq.kernels.frontend.cepstrum import CepstrumPlan, cepstrum
from fixedvq.kernels.frontend.features import DELTA_HISTORY, DeltaPlan, append_deltas
from fixedvq.kernels.frontend.mel import MelPlan, log_mel
from fixedvq.kernels.frontend.silence import SilencePlan, SilenceState, floor_filters, followed, is_speech
from fixedvq.kernels.frontend.spectrum import SpectrumPlan, transform_frame, word_of_sample
from fixedvq.kernels.primitives import (
    NEAREST,
    high_half,
    low_half_of,
    multiplier,
    rescale,
    wrapping_add,
    wrapping_multiply,
    wrapping_subtract,
)

BEFORE = 1  # the place in the line of the sample before the frame, so that the frame starts at a word


@dataclass(frozen=True, eq=False)
class LevelPlan(Plan):
    log: LogPlan
    skips_fft: Index  # in frames that are not speech
    level_start: Index  # the first sample whose step counts
    level_samples: Index  # a multiple of 8, as the start is
    level_offset_q15: Index  # from log2 of the steps' energy to a level

    @staticmethod
    @lru_cache
    def of(design: Design) -> LevelPlan:
        front, span = design.frontend, design.frontend.level_span
        gain = front.points / 2 * np.square(front.window_weights).sum() / len(span)  # by Parseval's theorem
        offset_q15 = round((math.log2(gain) - design.mel_floor_log2) * 2**15)
        return LevelPlan(LogPlan.of(design), design.silence.skip_fft, span.start, len(span), offset_q15)


@dataclass(frozen=True, eq=False)
class MfccPlan(Plan):
    spectrum: SpectrumPlan
    mel: MelPlan
    silence: SilencePlan
    level: LevelPlan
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
            level=LevelPlan.of(design),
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
def whole_sum(high: i32, wrapped: i32) -> i64:
    """Return the sum of unsigned words, from that of their top halves and their own sum modulo 2^32."""
    return (i64(high) << 16) + wrapping_subtract(wrapped, wrapping_multiply(high, 1 << 16))


@kernel("silence")
def line_energy(samples: In[i16], count: Index) -> i64:
    """Return the sum of (x[n] - x[n-1])^2. samples[0] is the one before the first."""
    high: i32 = 0
    wrapped: i32 = 0
    for n in unrolled_by(8, count):
        step = samples[n + 1] - samples[n]
        square = wrapping_multiply(step, step)
        high, wrapped = high + high_half(square), wrapping_add(wrapped, square)
    return whole_sum(high, wrapped)


@kernel("silence", native="FVQ_WIDE_THUMB1")
def slot_energy(slots: In[i32], before: i32, count: Index) -> i64:
    """Return the same for samples in every other word, of which there are a multiple of 8."""
    high: i32 = 0
    wrapped: i32 = 0
    previous, x = before, cursor(slots)
    for _ in range(count >> 2):
        for k in unrolled(4):
            now = low_half_of(x[2 * k :])
            square = wrapping_multiply(now - previous, now - previous)
            high, wrapped, previous = high + high_half(square), wrapping_add(wrapped, square), now
        x = cursor(x[8:])
    return whole_sum(high, wrapped)


@kernel("silence", inline=True)
def level_of_energy(d: LevelPlan, energy: i64) -> i32:
    """Return the level, UQ6.10, that the band would have if it held all of the steps' energy."""
    large = (energy >> 31) != 0
    octaves_q15 = log2_q15(d.log, i32(energy >> 16) if large else i32(energy)) + (16 << 15 if large else 0)
    return rescale(octaves_q15 + d.level_offset_q15, 5, NEAREST)


@kernel(inline=True)
def step_energy(d: MfccPlan, mfcc: Mfcc) -> i64:
    """In the FFT's slots, a frame's second half lies between the samples of its first."""
    start, count, half = d.level.level_start, d.level.level_samples, d.spectrum.fft.fft_slots
    if not d.spectrum.in_place:
        return line_energy(mfcc.line[BEFORE + start :], count)
    early = count if start + count <= half else half - start
    energy = slot_energy(mfcc.work[2 * start :], low_half_of(mfcc.work[2 * start - 2 :]), early)
    if start + count > half:
        energy += slot_energy(mfcc.work[1:], low_half_of(mfcc.work[2 * half - 2 :]), count - early)
    return energy


@kernel("silence")
def passes_gate(d: MfccPlan, mfcc: Mfcc, logs: Out[u16], cepstra: Out[i16]) -> bool:
    """Say from its samples whether a frame is speech. If it is not, write that level, and zeros for the rest."""
    level = level_of_energy(d.level, step_energy(d, mfcc))
    if is_speech(d.silence, mfcc.silence, level):
        return True
    zero = multiplier(0)  # a C compiler that saw it would call memset, which may take a byte at a time
    for i in range(d.cepstrum.statics):
        logs[i], cepstra[i] = zero, zero
    for i in range(d.cepstrum.statics, d.mel.filters):
        logs[i] = zero
    logs[d.mel.filters] = level
    if d.silence.floor_depth:
        mfcc.silence.running = followed(d.silence, mfcc.silence.running, level)
    return False


@kernel(inline=True)
def analyse_frame(d: MfccPlan, mfcc: Mfcc, logs: Out[u16], cepstra: Out[i16]) -> bool:
    """Write a complete frame's logs and cepstra, make room for the next frame, and say whether this one is speech."""
    spectrum, has_spectrum = d.spectrum, True
    if d.level.skips_fft:
        has_spectrum = passes_gate(d, mfcc, logs, cepstra)
    if spectrum.in_place:
        if has_spectrum:
            exponent = transform_frame(spectrum, mfcc.line[BEFORE:], mfcc.work)
            log_mel(d.mel, mfcc.work, exponent, logs)
        mfcc.line[BEFORE] = mfcc.latest
    else:
        if has_spectrum:
            logs_of_line(d.mel, mfcc.line[BEFORE:], logs)
        if spectrum.hop_length <= spectrum.window_length:
            copy_samples(mfcc.line[spectrum.hop_length :], d.line_samples - spectrum.hop_length, mfcc.line)
    if has_spectrum:
        if d.silence.floor_depth:
            floor_filters(d.silence, mfcc.silence, logs)
        cepstrum(d.cepstrum, logs, cepstra)
    if d.features.deltas:
        append_deltas(d.features, mfcc.history, 0 if mfcc.has_frame else 1, cepstra)
    mfcc.filled -= spectrum.hop_length
    mfcc.has_frame = True
    if d.level.skips_fft:
        return has_spectrum
    return is_speech(d.silence, mfcc.silence, logs[d.mel.filters])


@kernel(inline=True)
def next_recording(mfcc: Mfcc) -> None:
    """Forget the samples and the noise floor. Deltas carry on, as in one long recording."""
    mfcc.filled, mfcc.has_sample = 0, False
    clear(mfcc.silence)


@kernel(inline=True)
def forget_audio(mfcc: Mfcc) -> None:
    clear(mfcc)


@kernel("silence")
def levels_of_frames(d: LevelPlan, samples: In[i16], hop: Index, frames: Index, levels: Out[u16]) -> None:
    """samples[0] is the one before the first frame."""
    for t in lanes(frames):
        frame = row(samples, t, hop, d.level_start + d.level_samples + 1)
        levels[t] = level_of_energy(d, line_energy(frame[d.level_start :], d.level_samples))

"""The self-test that runs on the target."""

from __future__ import annotations

from dataclasses import fields
from typing import cast

import numpy as np

from firmware_model.ctext import Table, Templates
from firmware_model.library import Options
from firmware_model.translator import translate
from firmware_model.vectors import Stream, can_train_on, enrolled_on_any_sound, trace_recording
from fixedvq.background_training.synthetic import synthetic_speaker
from fixedvq.compiler.language import Index, Kernel, Out, i16, i32, kernel
from fixedvq.kernels.primitives import absolute, saturate, wrap, wrapping_mac
from fixedvq.verifier.decision import Verdict
from fixedvq.verifier.models import Background

TALK_SECONDS = 2.5  # before the pause, and again after it
NO_MODEL = np.empty(0, np.int32)
HASHED = ("logs", "speech", "cepstra", "features", "background_cost", "best", "ratios")
MULTIPLIER = 1103515245


@kernel()
def scramble(x: i32) -> i32:
    """Return 24 bits that look random."""
    mixed = wrapping_mac(1, x, MULTIPLIER)
    return (wrapping_mac(0, mixed ^ (mixed >> 15), MULTIPLIER) >> 8) & 0xFFFFFF


@kernel()
def babble(start: i32, count: Index, samples: Out[i16]) -> None:
    """Make syllables of two decaying triangle waves and some noise, from very quiet to clipped."""
    for i in range(count):
        n = start + i
        syllable, age = scramble(n >> 11), n & 127
        low = absolute(wrap(age * (16 + (syllable & 31)), 10)) - 256
        high = absolute(wrap(age * (56 + ((syllable >> 5) & 127)), 10)) - 256
        noise = wrap(scramble(n), 14) >> ((syllable >> 12) & 7)
        samples[i] = saturate(((low + high) * (128 - age) + noise) >> ((syllable >> 15) & 7), 16)


def selftest_sources(background: Background, options: Options) -> dict[str, str]:
    design, speaker = background.design, synthetic_speaker(background)
    templates = Templates(design, options.prefix)
    talk = np.empty(2 * round(TALK_SECONDS * design.frontend.sample_rate), np.int16)
    babble(0, len(talk), talk)
    stream = Stream.of(speaker, *np.split(talk, 2))
    trace = trace_recording(background, speaker, stream.pcm, options.false_accept_rate)
    models = []
    if most_frames := options.enrolled_frames(background):
        enough = can_train_on(background, stream.pcm)
        for stage, earlier in (("enrolment", None), ("update", speaker)):
            words = enrolled_on_any_sound(background, stream.pcm, most_frames, earlier).words if enough else NO_MODEL
            models.append(Table(stage, words))
    return templates.render("fvq_selftest.h") | templates.render(
        "fvq_selftest.c",
        talk=len(talk) // 2,
        stream=stream,
        generator=templates.prefixed(translate([cast(Kernel, babble)], {})),
        model=Table("model", speaker.words, "A synthetic voice"),
        stages=[*(Table(name, trace[name]) for name in HASHED), Table("verdicts", stream.verdicts)],
        verdict_fields=[each.name for each in fields(Verdict)],
        models=models,
    )

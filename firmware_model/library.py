"""The C library for one background: the handwritten shell, the translated kernels and the tables."""

from __future__ import annotations

import re
from dataclasses import dataclass
from types import SimpleNamespace

from firmware_model.ctext import DEFAULT_PREFIX, Table, Templates
from firmware_model.structs import struct_definitions
from firmware_model.tables import background_tables, design_entries, plan_values, table_headers
from firmware_model.translator import translate
from fixedvq.compiler.language import Kernel
from fixedvq.costs.memory import ENROLMENT_SECONDS, adaptation_words, enrolment_frames, lends_fft_words
from fixedvq.kernels import (
    adaptation,
    attempts,
    cepstrum,
    clustering,
    decision,
    em,
    enrolment,
    features,
    fft,
    gaussians,
    mel,
    moments,
    recent,
    scoring,
    screening,
    silence,
    spectrum,
    stored,
    summary,
    training,
)
from fixedvq.kernels.attempts import AttemptState
from fixedvq.kernels.decision import Verdict
from fixedvq.kernels.recent import RecentState
from fixedvq.kernels.silence import SilenceState
from fixedvq.kernels.training import TrainingMemory
from fixedvq.verifier.decision import DEFAULT_RATE, MILLION
from fixedvq.verifier.models import Background

# The C of the native kernels: what every core uses, then each core's own, for all parts or for one.
NATIVE_HEADERS = (
    "fvq_primitives.h",
    "fvq_dsp.h",
    "fvq_thumb1.h",
    "fvq_frontend_thumb1.h",
    "fvq_model_primitives.h",
    "fvq_model_thumb1.h",
)


@dataclass(frozen=True)
class Options:
    """What an export chooses that the design does not."""

    prefix: str = DEFAULT_PREFIX
    false_accept_rate: float = DEFAULT_RATE
    enrolment_seconds: float = ENROLMENT_SECONDS

    def enrolled_frames(self, background: Background) -> int | None:
        """The most frames that the device enrols with, or None if the library has no enrolment."""
        return None if background.origin.migrated else enrolment_frames(background.design, self.enrolment_seconds)


def kernels_by_name() -> dict[str, Kernel]:
    """The kernels that the shell may call."""
    modules = (
        fft,
        spectrum,
        mel,
        cepstrum,
        silence,
        features,
        gaussians,
        scoring,
        attempts,
        moments,
        recent,
        summary,
        enrolment,
        decision,
        screening,
        clustering,
        em,
        training,
        adaptation,
        stored,
    )
    return {each.name: each for module in modules for each in vars(module).values() if isinstance(each, Kernel)}


def library_tables(background: Background) -> list[Table]:
    return [*design_entries(background.scorer, background.plan)[1], *background_tables(background.scorer)]


def library_sources(background: Background, options: Options) -> dict[str, str]:
    design, rate = background.design, options.false_accept_rate
    values, templates = plan_values(background.scorer, background.plan), Templates(design, options.prefix)
    shared = {
        "plan": SimpleNamespace(**values),
        "enroll_frames": options.enrolled_frames(background),
        "lends_fft_words": lends_fft_words(design),
        "threshold_q8": background.threshold_q8(rate),
        "parts_per_million": round(rate * MILLION),
    }
    shell = templates.render("fvq.c", **shared, fingerprint=background.fingerprint)
    known, called = kernels_by_name(), re.findall(r"\b(\w+)\(", "".join(shell.values()))
    translated = translate((known[name] for name in called if name in known), values)
    records = [
        templates.prefixed(
            struct_definitions((SilenceState, AttemptState, RecentState, Verdict, TrainingMemory), values)
        )
    ]
    return {
        **table_headers(background.scorer, background.plan, templates, background.origin.source),
        **templates.render("fvq.h", **shared, records=records, adaptation_words=adaptation_words(design)),
        **shell,
        **templates.copied(*NATIVE_HEADERS),
        **templates.render("fvq_kernels.h", kernels=templates.prefixed(translated)),
    }

"""The C library for one background: the handwritten shell, the translated kernels and the tables."""

from __future__ import annotations

import re
from dataclasses import dataclass
from types import SimpleNamespace

from firmware_model.ctext import DEFAULT_PREFIX, Table, Templates
from firmware_model.tables import background_tables, design_entries, plan_values, table_headers
from firmware_model.translator import struct_definition, translate
from fixedvq.compiler.language import Kernel
from fixedvq.costs.memory import ENROLMENT_SECONDS, adaptation_words, enrolment_frames
from fixedvq.kernels import (
    adaptation,
    cepstrum,
    clustering,
    decision,
    em,
    features,
    fft,
    gaussians,
    mel,
    scoring,
    silence,
    spectrum,
    stored,
)
from fixedvq.kernels.decision import Verdict, WindowState
from fixedvq.kernels.silence import SilenceState
from fixedvq.verifier.models import Background
from fixedvq.verifier.thresholds import DEFAULT_RATE


@dataclass(frozen=True)
class Options:
    """What an export chooses that the design does not."""

    prefix: str = DEFAULT_PREFIX
    false_accept_rate: float = DEFAULT_RATE
    enrolment_seconds: float = ENROLMENT_SECONDS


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
        decision,
        clustering,
        em,
        adaptation,
        stored,
    )
    return {each.name: each for module in modules for each in vars(module).values() if isinstance(each, Kernel)}


def _thresholds(background: Background, options: Options) -> Table:
    note = f"Q7.8 nats, from the shortest test to the longest, for {100 * options.false_accept_rate:g}% false accepts"
    return Table("thresholds", background.thresholds.at(options.false_accept_rate), note)


def library_tables(background: Background, options: Options) -> list[Table]:
    verifier = background.verifier
    return [*design_entries(verifier)[1], *background_tables(verifier), _thresholds(background, options)]


def library_sources(background: Background, options: Options) -> dict[str, str]:
    design = background.design
    values, templates = plan_values(background.verifier), Templates(design, options.prefix)
    shared = {"plan": SimpleNamespace(**values), "enroll_frames": enrolment_frames(design, options.enrolment_seconds)}
    shell = templates.render("fvq.c", **shared, fingerprint=background.fingerprint)
    known, called = kernels_by_name(), re.findall(r"\b(\w+)\(", "".join(shell.values()))
    translated = translate((known[name] for name in called if name in known), values)
    records = [templates.prefixed(struct_definition(each)) for each in (SilenceState, WindowState, Verdict)]
    return {
        **table_headers(background.verifier, templates, [_thresholds(background, options)], background.origin.source),
        **templates.render("fvq.h", **shared, records=records, adaptation_words=adaptation_words(design)),
        **shell,
        **templates.render("fvq_primitives.h", **shared),
        **templates.render("fvq_kernels.h", kernels=templates.prefixed(translated)),
    }

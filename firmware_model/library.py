"""The verifier's C library for one background."""

from __future__ import annotations

from dataclasses import dataclass

from firmware_model.ctext import DEFAULT_PREFIX, Table, Templates
from firmware_model.parts import completed
from firmware_model.tables import tables_of
from fixedvq.kernels.verifier import decision, enroller, stored
from fixedvq.kernels.verifier.enroller import ENROLMENT_SECONDS, EnrollerPlan, enrolment_frames
from fixedvq.kernels.verifier.frames import StreamPlan
from fixedvq.verifier.decision import DEFAULT_RATE, MILLION
from fixedvq.verifier.models import Background


@dataclass(frozen=True)
class Options:
    """What an export chooses that the design does not."""

    prefix: str = DEFAULT_PREFIX
    false_accept_rate: float = DEFAULT_RATE
    enrolment_seconds: float = ENROLMENT_SECONDS

    def enrolled_frames(self, background: Background) -> int | None:
        """The most frames that the device enrols with, or None if the library has no enrolment."""
        return None if background.origin.migrated else enrolment_frames(background.design, self.enrolment_seconds)

    def plan(self, background: Background) -> StreamPlan | EnrollerPlan:
        frames, stream = self.enrolled_frames(background), background.stream_plan
        return EnrollerPlan.of(background.design, stream, frames) if frames else stream


def library_tables(background: Background) -> list[Table]:
    return tables_of([background.stream_plan])


def library_sources(background: Background, options: Options) -> dict[str, str]:
    rate, templates = options.false_accept_rate, Templates(background.design, options.prefix)
    values = {
        "enrols": bool(options.enrolled_frames(background)),
        "codes": vars(decision) | vars(stored) | vars(enroller),
        "thresholds": background.plan.thresholds,
        "threshold_q8": background.threshold_q8(rate),
        "parts_per_million": round(rate * MILLION),
        "fingerprint": background.fingerprint,
    }
    shell = templates.render("fvq.h", **values) | templates.render("fvq.c", **values)
    return completed(shell, [options.plan(background)], templates, background.origin.source)

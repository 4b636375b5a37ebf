"""What `verify` decides at its threshold: the parts of a page that show false accepts and false rejects."""

from __future__ import annotations

from fixedvq.evaluation.decisions import Decisions, ErrorRates, SpeakerErrors
from fixedvq.report.intervals import in_brackets, percent, rate_card, with_span
from fixedvq.report.page import Cell, Headline, Section, Table

SOURCES = {
    "given": "the background that was given",
    "shipped": "this design's shipped background",
    "trained": "a background trained quickly on the corpus's background speakers",
    "cross-validated": "a background for each half of the speakers, trained quickly on the others,",
}
RATES_HEADER = ("false accepts, %", "false rejects, %", "too little speech, %")
MOST_SPEAKERS = 500


def cards(rates: ErrorRates) -> list[Headline]:
    return [rate_card("False accepts", rates.false_accept), rate_card("False rejects", rates.false_reject)]


def verdict(decisions: Decisions) -> str:
    rates = decisions.operating
    broken = rates.false_accept.low > rates.requested
    return (
        f"Asked for {100 * rates.requested:g}% false accepts, `verify` with {SOURCES[decisions.source]} gives "
        f"{percent(rates.false_accept)} {in_brackets(rates.false_accept)}, and {percent(rates.false_reject)} false "
        f"rejects {in_brackets(rates.false_reject)}. {percent(rates.too_little_speech)} of the owners' tests are "
        "rejected for too little speech." + " The requested rate does not hold on this corpus." * broken
    )


def rate_cells(rates: ErrorRates) -> list[Cell]:
    """By RATES_HEADER."""
    return [with_span(each) for each in (rates.false_accept, rates.false_reject, rates.too_little_speech)]


def section(decisions: Decisions) -> Section:
    rows: list[list[Cell]] = []
    for rates in decisions.by_rate:
        operating, requested = rates is decisions.operating, f"{100 * rates.requested:g}"
        rows.append([requested, *rate_cells(rates), "the operating point" if operating else ""])
        if operating and decisions.in_float:
            rows.append([requested, *rate_cells(decisions.in_float), "its float twin"])
    speakers = sorted(decisions.by_speaker, key=lambda each: (-_accepted(each), -_rejected(each)))
    worst_accepts, worst_rejects = speakers[0], max(speakers, key=_rejected)
    header = ["speaker", "false accepts", "of", "false rejects", "too little speech", "of", "enrolled"]
    return Section(
        "Decisions",
        [
            f"These rates are of {int(decisions.counted.sum()):,} trials, made as `enroll` and `verify` would. "
            "A false reject is anything but an accept of the owner, so it includes too little speech. "
            "`--false-accept-rate` chooses the operating point.",
            Table(["requested, %", *RATES_HEADER, ""], rows),
            f"At the operating point, the model that lets in most impostors accepts {worst_accepts.false_accepts:,} "
            f"of {worst_accepts.impostor_trials:,}. The owner who fares worst is rejected "
            f"{worst_rejects.false_rejects:,} times of {worst_rejects.target_trials:,}.",
            Table(header, [_speaker_cells(each) for each in speakers[:MOST_SPEAKERS]], "By speaker", folded=True),
        ],
    )


def _speaker_cells(each: SpeakerErrors) -> list[Cell]:
    rejects = [each.false_rejects, each.too_little_speech, each.target_trials]
    return [each.speaker, each.false_accepts, each.impostor_trials, *rejects, "yes" if each.enrolled else "refused"]


def _accepted(speaker: SpeakerErrors) -> float:
    return speaker.false_accepts / max(speaker.impostor_trials, 1)


def _rejected(speaker: SpeakerErrors) -> float:
    return speaker.false_rejects / max(speaker.target_trials, 1)

"""Intervals as text, in percent."""

from __future__ import annotations

import math

from fixedvq.evaluation.intervals import Interval
from fixedvq.report.page import Headline

NO_INTERVAL = "too few speakers for an interval"


def percent(interval: Interval) -> str:
    return "not measured" if math.isnan(interval.value) else f"{100 * interval.value:.2f}%"


def span(interval: Interval, sign: str = "") -> str:
    return f"{100 * interval.low:{sign}z.2f} to {100 * interval.high:{sign}z.2f}" if interval.known else NO_INTERVAL


def in_brackets(interval: Interval, sign: str = "") -> str:
    """For a sentence."""
    return f"(95% interval {span(interval, sign)})" if interval.known else f"({NO_INTERVAL})"


def with_span(interval: Interval, sign: str = "") -> str:
    """For a table."""
    value = "–" if math.isnan(interval.value) else f"{100 * interval.value:{sign}z.2f}"
    return f"{value} ({span(interval, sign)})" if interval.known else value


def rate_card(label: str, rate: Interval) -> Headline:
    return Headline(label, percent(rate), span(rate))


def difference_card(label: str, difference: Interval) -> Headline:
    return Headline(label, f"{100 * difference.value:+z.2f}", "points, " + span(difference, "+"))

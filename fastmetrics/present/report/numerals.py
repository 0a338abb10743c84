"""How the report writes numbers. Rounding never turns some into none or all."""

import math
from typing import NamedTuple

from fastmetrics.present.report.phrases import say
from fastmetrics.results.differences import Difference

ALPHA = 0.05
MOST_DECIMALS = 10
"""Whatever is closer to a landmark than this is floating-point noise."""


def count(value: float) -> str:
    if isinstance(value, int):
        return f"{value:,}"
    return f"{value:.3g}" if 0 < value < 1 else f"{value:,.2f}"


def _decimals(value: float, fewest: int, landmarks: tuple[float, ...]) -> int:
    """Enough to tell the value from a landmark that it is not."""
    for decimals in range(fewest, MOST_DECIMALS + 1):
        if round(value, decimals) not in landmarks:
            return decimals
    return fewest


def figure(value: float, landmarks: tuple[float, ...] = (0, 1)) -> str:
    if math.isnan(value):
        return "–"
    return f"{value:z.{_decimals(value, 3, landmarks)}f}".replace("-", "−").replace("inf", "∞")


def percent(share: float) -> str:
    return f"{100 * share:.{_decimals(100 * share, 1, (0, 100))}f}".removesuffix(".0") + "%"


def span(low: float, high: float, lang: str) -> str:
    if math.isnan(low) or math.isnan(high):
        return say(lang, "no_interval")
    return say(lang, "to", low=figure(low), high=figure(high))


class Estimate(NamedTuple):
    """A table's cell, in which the interval has a line of its own."""

    value: str
    interval: str


def with_span(estimate: float, low: float, high: float, lang: str) -> str | Estimate:
    return figure(estimate) if math.isnan(estimate) else Estimate(figure(estimate), span(low, high, lang))


def p_value(p: float, found: Difference, lang: str) -> str:
    if math.isnan(p):
        return say(lang, "no_test")
    if p < 0.001:
        return "< 0.001"
    if found.p_is_upper_bound:
        return f"< {math.ceil(1000 * p) / 1000:.3f}"  # rounded up, so that it stays a bound
    return figure(p, landmarks=(ALPHA,))


class Crowd(NamedTuple):
    people: str
    hit: str
    miss: str


def crowd(rate: float) -> Crowd:
    """A rate among 100 people, or among as many more as it takes to show the rare outcome."""
    people = 10 ** _decimals(rate, 2, (0, 1))
    hit = round(people * rate)
    return Crowd(count(people), count(hit), count(people - hit))

"""How numbers are written for people: in tables, papers, plots and the report."""

import math
from collections.abc import Collection
from decimal import ROUND_CEILING, ROUND_FLOOR, Context

import numpy as np

from fastmetrics.data.scores import Scale
from fastmetrics.typing import Array

ALPHA = 0.05
PAPER_DIGITS = 3
MOST_DECIMALS = 12
"""Whatever is closer to a landmark than this is floating-point noise."""
MEASURED_DIGITS = 6
"""A score with no more digits is a reading that people know, and stays as it was recorded."""
HALF_UP = 1e-9
"""Of the last decimal. Adding it rounds a half up, as people do, whichever side of it floating point fell on."""


def fixed(value: float, decimals: int, spec: str = "z") -> str:
    """The one rounding of every figure that people read. `figure` in numbers.js repeats it."""
    return f"{value + math.copysign(HALF_UP / 10**decimals, value):{spec}.{decimals}f}"


def decimals_for(value: float, fewest: int, landmarks: Collection[float] = (0, 1)) -> int:
    """Enough to tell the value from a landmark that it is not."""
    for decimals in range(fewest, MOST_DECIMALS + 1):
        if float(fixed(value, decimals)) not in landmarks:
            return decimals
    return fewest


def rounded(value: float, decimals: int = PAPER_DIGITS, landmarks: Collection[float] = (0, 1)) -> str:
    """With more decimals where fewer would turn some into none or all: 0.9996 is never 1.000."""
    return fixed(value, decimals_for(value, decimals, landmarks)).replace("inf", "∞")


def percentage(share: float, decimals: int = 1) -> str:
    """Without the percent sign."""
    return rounded(100 * share, decimals, landmarks=(0, 100))


def p_text(p: float, digits: int = PAPER_DIGITS, is_bound: bool = False) -> str:
    """With at least three decimals, and more where a p just beside 0.05 would pass for it."""
    digits = max(digits, PAPER_DIGITS)
    least = 10.0**-digits
    if p < least:
        return f"< {least:.{digits}f}"
    if is_bound:
        return f"< {math.ceil(10**digits * p) * least:.{digits}f}"  # rounded up, so that it stays a bound
    return rounded(p, digits, landmarks=(ALPHA,))


def count(size: float) -> str:
    """Of people, which with weights need not be whole."""
    return fixed(size, 2, ",").removesuffix(".00") if 1 <= size < 1e15 else f"{size:.3g}"


def in_column(value: float, digits: int) -> str:
    """A number of any size, in a table that knows nothing of it. The decimals are fixed, so that they line up."""
    if value == 0 or 10.0 ** -min(digits, 3) <= abs(value) < 1e3:
        return fixed(value, digits, "")
    if 1e3 <= abs(value) < 1e12:
        return fixed(value, 1, ",")
    return f"{value:.3g}"


def as_given(value: object) -> str:
    """An option or a threshold, with every digit that it has."""
    return str(value).removesuffix(".0")


def given_percent(share: float) -> str:
    """A confidence level or a prevalence, without the noise of the multiplication."""
    return f"{100 * share:.12g}%"


def threshold_text(threshold: float, scale: Scale, scores: Array | None = None) -> str:
    """A grade, a limit or a number as recorded. With the `scores`, the shortest number that calls the same ones."""
    spelled = scale.spelled(threshold)
    if isinstance(spelled, str):
        return spelled
    if scores is None:
        return as_given(threshold)
    if scale.dtype == np.float32 and not scale.logits and float(np.float32(threshold)) == threshold:
        threshold = float(str(np.float32(threshold)))  # through text, a float32 0.1 stays 0.1
    return as_given(shortest_threshold(threshold, scores, scale))


def as_rule(threshold: str, scale: Scale, gap: str = " ") -> str:
    """Which results are positive, as in ≥ 7. A limit such as >1000 has its own sign."""
    sign, beyond = ("≥", ">") if scale.direction == "higher" else ("≤", "<")
    is_limit = not scale.is_graded and threshold.startswith(beyond)
    return threshold if is_limit else f"{sign}{gap}{threshold}"


def shortest_threshold(threshold: float, scores: Array, scale: Scale) -> float:
    """A computed score has 17 digits. This is the threshold of the fewest digits that calls the same scores."""
    if scale.dtype.kind != "f" or not math.isfinite(threshold) or threshold in dict(scale.words):
        return threshold
    if float(f"{threshold:.{MEASURED_DIGITS}g}") == threshold:
        return threshold
    called = scale.called(scores, threshold)
    leniently = ROUND_FLOOR if scale.direction == "higher" else ROUND_CEILING
    for digits in range(1, 17):
        shorter = float(Context(digits, leniently).create_decimal(str(threshold)))
        if scale.limit_hiding(shorter) is None and np.array_equal(scale.called(scores, shorter), called):
            return shorter
    return threshold

"""What every method shares: the question asked, the shape of the answer, and normal and Student theory."""

import math
from typing import NamedTuple

import numpy as np

from fastmetrics.errors import InputError
from fastmetrics.kernels.compiler import Array
from fastmetrics.typing import Alternative


class Estimate(NamedTuple):
    value: float
    low: float
    high: float
    standard_error: float


class Outcome(NamedTuple):
    statistic: float
    p_value: float
    df: float | None = None


class Question(NamedTuple):
    """A test of the first model against the second. `sign` is 1 if higher values of the metric are better."""

    alternative: Alternative = "two-sided"
    margin: float = 0.0
    sign: int = 1

    @property
    def null(self) -> float:
        """First minus second under the null hypothesis."""
        return -self.sign * self.margin

    def p_value(self, if_lower: float, if_higher: float) -> float:
        """Choose between the one-sided p-values, whose alternatives are a difference below and above the null."""
        if self.alternative == "two-sided":
            return float(min(2 * min(if_lower, if_higher), 1.0))
        claims_higher = (self.alternative == "better") == (self.sign > 0)
        return float(if_higher if claims_higher else if_lower)


def critical_value(level: float, df: float | None = None) -> float:
    from scipy import special

    tail = (1 - level) / 2
    return -float(special.ndtri(tail) if df is None else special.stdtrit(df, tail))


def wald_interval(value: float, error: float, level: float, df: float | None = None) -> Estimate:
    reach = critical_value(level, df) * error
    return Estimate(value, value - reach, value + reach, error)


def standardised(gap: float, error: float) -> float:
    """The gap in standard errors. Without any error, a gap is infinitely many and no gap is none."""
    if error:
        return gap / error
    return math.copysign(math.inf, gap) if gap else 0.0


def wald_test(difference: float, error: float, question: Question, df: float | None = None) -> Outcome:
    from scipy import special

    statistic = standardised(difference - question.null, error)
    if not (statistic or error):  # identical models
        return Outcome(0.0, 1.0, df)
    sides = np.array([statistic, -statistic])
    if_lower, if_higher = special.ndtr(sides) if df is None else special.stdtr(df, sides)
    return Outcome(statistic, question.p_value(if_lower, if_higher), df)


def adjusted(p_values: list[float], method: str | None) -> list[float]:
    """Holm's or Benjamini and Hochberg's adjustment. NaN stays NaN and is not counted."""
    result: Array = np.array(p_values, float)
    tests = np.count_nonzero(~np.isnan(result))
    order = np.argsort(result)[:tests]  # NaN sorts last
    rising = result[order]
    rank = np.arange(1, tests + 1)
    if method == "holm":
        tests_left = rank[::-1]
        result[order] = np.maximum.accumulate(rising * tests_left)
    elif method == "bh":
        scaled = rising * tests / rank
        result[order] = np.minimum.accumulate(scaled[::-1])[::-1]
    return np.minimum(result, 1.0).tolist()


def require_both_classes(positives: int, negatives: int, method: str, unit: str = "rows") -> None:
    if min(positives, negatives) < 2:
        raise InputError(
            f"{method} needs at least 2 {unit} of each class, but there are {positives:,} with a positive and "
            f"{negatives:,} with a negative label. Check pos_label and any filter, or collect more {unit}."
        )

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
        return float(if_higher if (self.alternative == "better") == (self.sign > 0) else if_lower)


def critical_value(level: float, df: float | None = None) -> float:
    from scipy import special

    return -float(special.ndtri((1 - level) / 2) if df is None else special.stdtrit(df, (1 - level) / 2))


def wald_interval(value: float, error: float, level: float, df: float | None = None) -> Estimate:
    reach = critical_value(level, df) * error
    return Estimate(value, value - reach, value + reach, error)


def standardised(gap: float, error: float) -> float:
    return gap / error if error else math.copysign(math.inf, gap) if gap else 0.0


def wald_test(difference: float, error: float, question: Question, df: float | None = None) -> Outcome:
    from scipy import special

    statistic = standardised(difference - question.null, error)
    if not (statistic or error):  # identical models
        return Outcome(0.0, 1.0, df)
    sides = np.array([statistic, -statistic])
    return Outcome(statistic, question.p_value(*(special.ndtr(sides) if df is None else special.stdtr(df, sides))), df)


def adjusted(p_values: list[float], method: str | None) -> list[float]:
    """Holm's or Benjamini and Hochberg's adjustment. NaN stays NaN and is not counted."""
    result: Array = np.array(p_values, float)
    order = np.argsort(result)[: np.count_nonzero(result == result)]
    rising, rank = result[order], np.arange(1, len(order) + 1)
    if method == "holm":
        result[order] = np.maximum.accumulate(rising * rank[::-1])
    elif method == "bh":
        result[order] = np.minimum.accumulate((rising * len(order) / rank)[::-1])[::-1]
    return np.minimum(result, 1.0).tolist()


def require_both_classes(positives: int, negatives: int, method: str, unit: str = "rows") -> None:
    if min(positives, negatives) < 2:
        raise InputError(
            f"{method} needs at least 2 {unit} of each class, but there are {positives:,} with a positive and "
            f"{negatives:,} with a negative label. Check pos_label and any filter, or collect more {unit}."
        )

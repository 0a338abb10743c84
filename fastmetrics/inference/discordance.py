"""The comparison of two proportions that are taken on the same rows, in every slice at once."""

from typing import Any, NamedTuple

import numpy as np

from fastmetrics.inference.estimates import Estimate, Outcome, Question, critical_value, furthest_inside, wald_test
from fastmetrics.typing import Array


class Discordance(NamedTuple):
    """Of `rows` rows, those that count for the first model only, and those that count for the second only.

    With weights or clusters these are effective counts, which need not be whole. `df` then comes from the clusters.
    """

    first: Array
    second: Array
    rows: Array
    df: Array | None = None

    @property
    def difference(self) -> Array:
        with np.errstate(invalid="ignore"):
            return (self.first - self.second) / self.rows

    def reversed(self) -> "Discordance":
        return self._replace(first=self.second, second=self.first)

    def _error_at(self, difference: Any) -> Array:
        """The standard error of the difference if the true one is this (Tango, 1998)."""
        first, second, rows = self.first, self.second, self.rows
        linear = (2 * rows - first + second) * difference - first - second
        root = np.sqrt(np.maximum(linear**2 + 8 * rows * second * difference * (1 - difference), 0))
        with np.errstate(invalid="ignore"):
            return np.sqrt(np.maximum((root - linear) / 2 + rows * difference * (1 - difference), 0)) / rows

    def interval(self, level: float) -> Estimate:
        """Tango's: the differences that his score test does not reject."""
        observed = self.difference
        critical = critical_value(level, self.df)

        def is_inside(difference: Array) -> Array:
            return np.abs(difference - observed) <= critical * self._error_at(difference)

        with np.errstate(invalid="ignore"):
            error = np.sqrt(np.maximum(self.first + self.second - self.rows * observed**2, 0)) / self.rows
        low, high = furthest_inside(is_inside, observed, -1.0), furthest_inside(is_inside, observed, 1.0)
        return Estimate(observed, low, high, error)

    def score_test(self, question: Question) -> Outcome:
        return wald_test(self.difference, self._error_at(question.null), question, self.df)

    def exact_test(self, question: Question) -> Outcome:
        """McNemar's, which knows no margin. The statistic is the score's z."""
        if_lower = _chance_of_at_most(heads=self.first, tails=self.second)
        if_higher = _chance_of_at_most(heads=self.second, tails=self.first)
        p_value = np.where(self.rows > 0, question.p_value(if_lower, if_higher), np.nan)
        return Outcome(self.score_test(question).statistic, p_value)


def _chance_of_at_most(heads: Array, tails: Array) -> Array:
    """That a fair coin shows this many heads or fewer in as many throws."""
    from scipy.special import betainc

    return np.where(tails > 0, betainc(np.maximum(tails, 1), heads + 1, 0.5), 1.0)

"""Differences between independent groups, for all pairs at once, and the test that all groups are equal.

Each method holds arrays with an entry per group. A group that cannot be tested is NaN in them. Each interval holds the
differences that its own test does not reject.
"""

from typing import Any, NamedTuple, Self

import numpy as np

from fastmetrics.engine.arithmetic import share
from fastmetrics.inference.estimates import (
    Estimate,
    Estimates,
    Outcome,
    Question,
    critical_value,
    furthest_inside,
    standardised,
    wald_test,
    welch_df,
)
from fastmetrics.inference.shortfalls import FEWEST_TO_TEST
from fastmetrics.metrics.metric import Metric
from fastmetrics.typing import Array

ANGLES = np.linspace(0, np.pi / 2, 65)
LARGEST_STATISTIC = 1e6


def can_be_tested(found: Estimates, people_by_class: Array) -> Array:
    """The groups that have enough of each class, and show a variance."""
    varies = (found.estimate.standard_error > 0) & (found.methods != "newcombe")
    is_finite = np.isfinite(found.estimate).all(axis=0)
    return np.asarray((people_by_class.min(axis=1) >= FEWEST_TO_TEST) & varies & is_finite)


class Logits(NamedTuple):
    """Values between 0 and 1, whose errors are taken on the logit scale. A unit is `span` of the metric."""

    logit: Array
    error: Array
    df: Array
    span: float

    @classmethod
    def of_aucs(cls, estimate: Estimate, df: Array, metric: Metric) -> Self:
        """Of a metric that is linear in the AUC."""
        from scipy.special import logit

        span, auc = float(np.ptp(metric.bounds)), metric.as_share(estimate.value)
        return cls(logit(auc), estimate.standard_error / span / (auc * (1 - auc)), df, span)

    def contrast(self, first: Array, second: Array, question: Question, level: float) -> tuple[Any, Any, Outcome]:
        df = welch_df(self.error[first], self.df[first], self.error[second], self.df[second])
        critical = critical_value(level, df)
        if question.margin:
            start = np.full(len(first), -LARGEST_STATISTIC)
            statistic = furthest_inside(
                lambda errors: self._difference_less(errors, first, second) >= question.null, start, LARGEST_STATISTIC
            )
            statistic = np.where(np.isnan(df), np.nan, statistic)
        else:
            statistic = (self.logit[first] - self.logit[second]) / np.hypot(self.error[first], self.error[second])
        outcome = wald_test(statistic, 1.0, question._replace(margin=0.0), df)
        return self._difference_less(critical, first, second), self._difference_less(-critical, first, second), outcome

    def _difference_less(self, errors: Array, first: Array, second: Array) -> Array:
        """The furthest difference within so many errors, however the two groups share them (Newcombe, 2011)."""
        from scipy.special import expit

        one, other = self.logit[first], self.logit[second]
        one_step, other_step = errors * self.error[first], errors * self.error[second]
        observed = expit(one) - expit(other)
        where_logits_meet = np.arctan2(self.error[second], self.error[first])
        reach = np.zeros(len(first))
        for angle in (where_logits_meet, *ANGLES):
            moved = expit(one - one_step * np.cos(angle)) - expit(other + other_step * np.sin(angle))
            reach = np.maximum(reach, np.abs(moved - observed))
        return self.span * (observed - np.sign(errors) * reach)

    def omnibus(self, tested: Array) -> Outcome:
        return welch_test(self.logit[tested], self.error[tested] ** -2.0, self.df[tested])


class Proportions(NamedTuple):
    """Miettinen and Nurminen's (1985) score method. With weights or clusters, `rows` is an effective count."""

    value: Array
    rows: Array
    df: Array

    def contrast(self, first: Array, second: Array, question: Question, level: float) -> tuple[Any, Any, Outcome]:
        observed = self.value[first] - self.value[second]
        df = welch_df(self.rows[first] ** -0.5, self.df[first], self.rows[second] ** -0.5, self.df[second])
        critical = critical_value(level, df)

        def is_inside(difference: Array) -> Array:
            return np.abs(difference - observed) <= critical * self._error_at(difference, first, second)

        outcome = wald_test(observed, self._error_at(question.null, first, second), question, df)
        return furthest_inside(is_inside, observed, -1.0), furthest_inside(is_inside, observed, 1.0), outcome

    def _error_at(self, difference: Any, first: Array, second: Array) -> Array:
        """From the likeliest proportions that differ by this much: a root of Farrington and Manning's (1990) cubic."""
        one, other = self.value[first], self.value[second]
        one_rows, other_rows = self.rows[first], self.rows[second]
        ratio = other_rows / one_rows
        square = -(1 + ratio + one + ratio * other + difference * (ratio + 2)) / (1 + ratio)
        linear = (difference**2 + difference * (2 * one + ratio + 1) + one + ratio * other) / (1 + ratio)
        constant = -one * difference * (1 + difference) / (1 + ratio)
        radius = np.sqrt(np.maximum(square**2 / 9 - linear / 3, 0))
        cosine = np.clip(share(square**3 / 27 - square * linear / 6 + constant / 2, radius**3), -1, 1)
        likeliest = 2 * radius * np.cos((np.pi + np.arccos(cosine)) / 3) - square / 3
        pooled = (one + ratio * other) / (1 + ratio)  # the same root at no difference, free of rounding
        likeliest = np.where(difference == 0, pooled, likeliest)
        likeliest_other = likeliest - difference
        variance = likeliest * (1 - likeliest) / one_rows + likeliest_other * (1 - likeliest_other) / other_rows
        all_rows = one_rows + other_rows
        return np.sqrt(np.maximum(variance, 0) * all_rows / (all_rows - 1))

    def omnibus(self, tested: Array) -> Outcome:
        """Pearson's chi-square, unless clusters limit the degrees of freedom."""
        values, rows = self.value[tested], self.rows[tested]
        if not np.ptp(values):
            return Outcome(0.0, 1.0, len(values) - 1)
        pooled = np.average(values, weights=rows)
        return welch_test(values, rows / (pooled * (1 - pooled)), self.df[tested])


class TwoSidedErrors(NamedTuple):
    """An error below each value and one above it (Zou and Donner's MOVER, 2008). Equal ones give Welch's t."""

    value: Array
    below: Array
    above: Array
    df: Array

    @classmethod
    def recovered_from(cls, estimate: Estimate, df: Array, level: float) -> Self:
        critical = critical_value(level, df)
        least = 1e-6 * estimate.standard_error  # an interval may end at its estimate, or short of it
        below = np.maximum((estimate.value - estimate.low) / critical, least)
        above = np.maximum((estimate.high - estimate.value) / critical, least)
        return cls(estimate.value, below, above, df)

    def distance_from(self, ideal: float) -> "TwoSidedErrors":
        is_above = self.value >= ideal
        nearer, further = np.where(is_above, self.below, self.above), np.where(is_above, self.above, self.below)
        return TwoSidedErrors(abs(self.value - ideal), nearer, further, self.df)

    def contrast(self, first: Array, second: Array, question: Question, level: float) -> tuple[Any, Any, Outcome]:
        observed = self.value[first] - self.value[second]
        error_below, df_below = self._error_below(first, second)
        error_above, df_above = self._error_below(second, first)
        is_above_null = observed > question.null
        error = np.where(is_above_null, error_below, error_above)
        outcome = wald_test(observed, error, question, np.where(is_above_null, df_below, df_above))
        low = observed - critical_value(level, df_below) * error_below
        high = observed + critical_value(level, df_above) * error_above
        return low, high, outcome

    def _error_below(self, first: Array, second: Array) -> tuple[Array, Array]:
        one, other = self.below[first], self.above[second]
        return np.hypot(one, other), welch_df(one, self.df[first], other, self.df[second])

    def omnibus(self, tested: Array) -> Outcome:
        """Each group has the error on the side of the common value."""
        values = self.value[tested]

        def weights_at(common: Array) -> Array:
            return np.where(values > common, self.below[tested], self.above[tested]) ** -2.0

        common = furthest_inside(lambda at: np.sum(weights_at(at) * (values - at)) >= 0, values.min(), values.max())
        return welch_test(values, weights_at(common), self.df[tested])


def welch_test(values: Array, weights: Array, df: Array) -> Outcome:
    """Welch's (1951) test of equal means; the weights are inverse variances. The statistic is on chi-square's scale."""
    from scipy import special

    size = len(values)
    gaps = standardised(values - np.average(values, weights=weights), weights**-0.5)
    statistic = float(np.sum(gaps**2))
    doubt = np.sum((1 - weights / weights.sum()) ** 2 / df) / (size**2 - 1)
    if doubt == 0:
        return Outcome(statistic, float(special.chdtrc(size - 1, statistic)), size - 1)
    ratio = statistic / (size - 1) / (1 + 2 * (size - 2) * doubt)
    return Outcome(statistic, float(special.fdtrc(size - 1, 1 / (3 * doubt), ratio)), size - 1)

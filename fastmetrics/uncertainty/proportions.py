"""Intervals from a 2x2 table, and the comparison of two proportions taken on the same rows."""

import math
from typing import Any, NamedTuple

import numpy as np

from fastmetrics.engine.areas import share
from fastmetrics.metrics.cell_metric import CellMetric, Proportion, Ratio
from fastmetrics.metrics.families.proportions import PredictiveValue
from fastmetrics.metrics.spelling import read_metric
from fastmetrics.samples.steps import Cells
from fastmetrics.uncertainty.inference import Estimate, Outcome, Question, critical_value, standardised, wald_test


def table_interval(metric: CellMetric, cells: Cells, method: str, level: float) -> Estimate:
    """By one of the metric's `table_intervals`, for a table of whole counts."""
    if isinstance(metric, PredictiveValue) and metric.prevalence is not None:
        return predictive_value(metric, cells, level)
    if isinstance(metric, Proportion):
        hits, misses = metric.hits_and_misses(cells)
        return proportion_interval(int(hits), int(misses), method, level)
    assert isinstance(metric, Ratio)
    return log_interval(metric, cells, level)


def wilson(hits: Any, misses: Any, level: float) -> tuple[Any, Any]:
    z = critical_value(level)
    rows = hits + misses
    centre = hits + z * z / 2
    reach = z * np.sqrt(share(1.0 * hits * misses, rows) + z * z / 4)
    low = (centre - reach) / (rows + z * z)
    high = (centre + reach) / (rows + z * z)
    return np.where(hits == 0, 0.0, low), np.where(misses == 0, 1.0, high)


def clopper_pearson(hits: int, misses: int, level: float) -> tuple[float, float]:
    from scipy.special import betaincinv

    tail = (1 - level) / 2
    low = betaincinv(hits, misses + 1, tail) if hits else 0.0
    high = betaincinv(hits + 1, misses, 1 - tail) if misses else 1.0
    return low, high


def proportion_interval(hits: int, misses: int, method: str, level: float) -> Estimate:
    ends_of = wilson if method == "wilson" else clopper_pearson
    low, high = ends_of(hits, misses, level)
    value = share(hits, hits + misses)
    error = math.sqrt(value * (1 - value) / (hits + misses)) if hits + misses else math.nan
    return Estimate(value, float(low), float(high), error)


def log_interval(metric: Ratio, cells: Cells, level: float) -> Estimate:
    """No correction for empty cells: where one makes the variance infinite, the interval is 0 to infinity."""
    value = float(metric.of_cells(cells))
    with np.errstate(all="ignore"):
        log_error = float(np.sqrt(np.maximum(metric.log_variance(cells), 0)))
    if not math.isfinite(log_error):
        return Estimate(value, 0.0, math.inf, math.nan)
    factor = math.exp(critical_value(level) * log_error)
    return Estimate(value, value / factor, value * factor, value * log_error)


def predictive_value(metric: PredictiveValue, cells: Cells, level: float) -> Estimate:
    """PPV or NPV at a prevalence. The logit interval (Mercaldo, 2007) is the likelihood ratio's, times the odds."""
    likelihood_ratio = read_metric(metric.likelihood_ratio)
    prevalence = metric.prevalence
    assert isinstance(likelihood_ratio, Ratio) and prevalence is not None
    ratio = log_interval(likelihood_ratio, cells, level)
    with np.errstate(all="ignore"):
        odds_of_condition = np.array([ratio.value, ratio.low, ratio.high]) * prevalence / (1 - prevalence)
        # A positive result is wrong without the condition, and a negative one with it.
        odds_of_wrong_result = 1 / odds_of_condition if likelihood_ratio.better == "higher" else odds_of_condition
        value, *ends = (1 / (1 + odds_of_wrong_result)).tolist()
    error = value * (1 - value) * ratio.standard_error / ratio.value if ratio.value else math.nan
    return Estimate(value, min(ends), max(ends), error)


class Discordance(NamedTuple):
    """Of `rows` rows, those that only the first model gets right, and those that only the second does."""

    first: int
    second: int
    rows: int

    def _error_at(self, difference: float) -> float:
        """The standard error of `first - second` if the true difference is this (Tango, 1998)."""
        first, second, rows = self
        linear = (2 * rows - first + second) * difference - first - second
        root = math.sqrt(max(linear**2 + 8 * rows * second * difference * (1 - difference), 0))
        return math.sqrt(max((root - linear) / 2 + rows * difference * (1 - difference), 0))

    def interval(self, level: float) -> Estimate:
        """Tango's: the differences that his score test does not reject."""
        from scipy.optimize import brentq

        first, second, rows = self
        observed = (first - second) / rows
        z = critical_value(level)

        def end(side: int) -> float:
            def excess(difference: float) -> float:
                gap = rows * side * (difference - observed)
                score = standardised(gap, self._error_at(difference))
                return min(score, 2 * z) - z  # capped, since the score is infinite at -1 and 1

            if observed == side:
                return float(side)
            return float(brentq(excess, observed, side, xtol=1e-15))

        error = math.sqrt(max(first + second - rows * observed**2, 0)) / rows
        return Estimate(observed, low=end(-1), high=end(1), standard_error=error)

    def test(self, question: Question) -> Outcome:
        """Exact McNemar, or Tango's score test if there is a margin. The statistic is the score z in both."""
        first, second, rows = self
        score = wald_test((first - second) / rows, self._error_at(question.null) / rows, question)
        if question.margin:
            return score
        if_lower = _chance_of_at_most(heads=first, tails=second)
        if_higher = _chance_of_at_most(heads=second, tails=first)
        return Outcome(score.statistic, question.p_value(if_lower, if_higher))


def _chance_of_at_most(heads: int, tails: int) -> float:
    """That a fair coin shows this many heads or fewer in as many throws."""
    from scipy.special import betainc

    return betainc(tails, heads + 1, 0.5) if tails else 1.0

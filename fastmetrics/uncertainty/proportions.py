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
    centre, reach = hits + z * z / 2, z * np.sqrt(share(1.0 * hits * misses, rows) + z * z / 4)
    low, high = (centre - reach) / (rows + z * z), (centre + reach) / (rows + z * z)
    return np.where(hits == 0, 0.0, low), np.where(misses == 0, 1.0, high)


def clopper_pearson(hits: int, misses: int, level: float) -> tuple[float, float]:
    from scipy.special import betaincinv

    tail = (1 - level) / 2
    return betaincinv(hits, misses + 1, tail) if hits else 0.0, betaincinv(
        hits + 1, misses, 1 - tail
    ) if misses else 1.0


def proportion_interval(hits: int, misses: int, method: str, level: float) -> Estimate:
    low, high = (wilson if method == "wilson" else clopper_pearson)(hits, misses, level)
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
    likelihood_ratio, prevalence = read_metric(metric.likelihood_ratio), metric.prevalence
    assert isinstance(likelihood_ratio, Ratio) and prevalence is not None
    ratio = log_interval(likelihood_ratio, cells, level)
    with np.errstate(all="ignore"):
        odds = np.array(ratio[:3]) * prevalence / (1 - prevalence)
        value, *ends = (1 / (1 + (1 / odds if likelihood_ratio.better == "higher" else odds))).tolist()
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
        observed, z = (first - second) / rows, critical_value(level)

        def end(side: int) -> float:
            def excess(difference: float) -> float:
                gap = rows * side * (difference - observed)
                return min(standardised(gap, self._error_at(difference)), 2 * z) - z

            return float(side if observed == side else brentq(excess, observed, side, xtol=1e-15))

        return Estimate(observed, end(-1), end(1), math.sqrt(max(first + second - rows * observed**2, 0)) / rows)

    def test(self, question: Question) -> Outcome:
        """Exact McNemar, or Tango's score test if there is a margin. The statistic is the score z in both."""
        from scipy.special import betainc

        first, second, rows = self
        score = wald_test((first - second) / rows, self._error_at(question.null) / rows, question)
        if question.margin:
            return score
        tails = [betainc(high, low + 1, 0.5) if high else 1.0 for low, high in ((first, second), (second, first))]
        return Outcome(score.statistic, question.p_value(*tails))

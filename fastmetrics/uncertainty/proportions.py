"""Intervals from 2x2 tables, for one or for many at once."""

from typing import Any

import numpy as np

from fastmetrics.engine.areas import share
from fastmetrics.metrics.cell_metric import CellMetric, Proportion, Ratio
from fastmetrics.metrics.families.proportions import PredictiveValue
from fastmetrics.metrics.spelling import read_metric
from fastmetrics.samples.steps import Cells
from fastmetrics.uncertainty.inference import Estimate, critical_value


def table_interval(metric: CellMetric, cells: Cells, method: str, level: float) -> Estimate:
    """By one of the metric's `table_intervals`, for a table of whole counts."""
    if isinstance(metric, PredictiveValue) and metric.prevalence is not None:
        return predictive_value(metric, cells, level)
    if isinstance(metric, Proportion):
        hits, misses = metric.hits_and_misses(cells)
        return proportion_interval(hits, misses, method, level)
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


def clopper_pearson(hits: Any, misses: Any, level: float) -> tuple[Any, Any]:
    from scipy.special import betaincinv

    tail = (1 - level) / 2
    low = np.where(hits > 0, betaincinv(hits, misses + 1, tail), 0.0)
    high = np.where(misses > 0, betaincinv(hits + 1, misses, 1 - tail), 1.0)
    return low, high


def proportion_interval(hits: Any, misses: Any, method: str, level: float) -> Estimate:
    ends_of = wilson if method == "wilson" else clopper_pearson
    low, high = ends_of(hits, misses, level)
    value = share(hits, hits + misses)
    with np.errstate(invalid="ignore"):
        error = np.sqrt(value * (1 - value) / (hits + misses))
    return Estimate(value, low, high, error)


def log_interval(metric: Ratio, cells: Cells, level: float) -> Estimate:
    """No correction for empty cells: where one makes the variance infinite, the interval is 0 to infinity."""
    value = metric.of_cells(cells)
    with np.errstate(all="ignore"):
        log_error = np.sqrt(np.maximum(metric.log_variance(cells), 0))
        factor = np.exp(critical_value(level) * log_error)
        is_bounded = np.isfinite(log_error)
        low, high = np.where(is_bounded, value / factor, 0.0), np.where(is_bounded, value * factor, np.inf)
        return Estimate(value, low, high, np.where(is_bounded, value * log_error, np.nan))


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
        value, *ends = 1 / (1 + odds_of_wrong_result)
        error = value * (1 - value) * ratio.standard_error / ratio.value
    return Estimate(value, np.minimum(*ends), np.maximum(*ends), error)

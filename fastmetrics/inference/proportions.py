"""Intervals from 2x2 tables, for one or for many at once."""

from typing import Any

import numpy as np

from fastmetrics.engine.arithmetic import share
from fastmetrics.inference.estimates import Estimate, critical_value
from fastmetrics.inference.propagation import propagated
from fastmetrics.inference.score_intervals import Ends, cornfield, koopman, miettinen_nurminen, wilson_end
from fastmetrics.metrics.cell_metric import CellMetric, Proportion, Ratio
from fastmetrics.metrics.families.agreement import FBeta
from fastmetrics.metrics.families.proportions import PredictiveValue
from fastmetrics.metrics.families.ratios import LikelihoodRatio
from fastmetrics.metrics.spelling import read_metric
from fastmetrics.samples.steps import Cells

RELATIVE_STEP = 1e-5  # of a central difference


def table_interval(metric: CellMetric, cells: Cells, method: str, level: float) -> Estimate:
    """By one of the metric's `table_intervals` or its `robust_table_interval`, for tables of whole counts."""
    if isinstance(metric, PredictiveValue) and metric.prevalence is not None:
        return predictive_value(metric, cells, method, level)
    if isinstance(metric, Proportion):
        hits, misses = metric.hits_and_misses(cells)
        return proportion_interval(hits, misses, method, level)
    if method == "score":
        return score_interval(metric, cells, level)
    assert isinstance(metric, Ratio)
    return log_interval(metric, cells, level)


def wilson(hits: Any, misses: Any, level: float) -> tuple[Any, Any]:
    z = critical_value(level)
    low = wilson_end(hits, misses, -z)
    high = wilson_end(hits, misses, z)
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


def score_interval(metric: CellMetric, cells: Cells, level: float) -> Estimate:
    """Where the metric is undefined the table says nothing of it, and the interval is its whole range."""
    cells = Cells.of(*cells)
    reading = metric.read_cells(cells)
    with np.errstate(all="ignore"):
        low, high = _score_ends(metric, cells, level)
        error = _standard_error(metric, cells, level)
    # Rounding must not leave the estimate outside.
    low = np.where(reading.is_undefined, metric.bounds[0], np.fmin(low, reading.values))
    high = np.where(reading.is_undefined, metric.bounds[1], np.fmax(high, reading.values))
    return Estimate(reading.values, low, high, np.where(reading.is_undefined, np.nan, error))


def _score_ends(metric: CellMetric, cells: Cells, level: float) -> Ends:
    z = critical_value(level)
    is_f1 = isinstance(metric, FBeta) and metric.beta == 1
    match "overlap" if is_f1 else metric.score_form:
        case "ratio_of_shares":
            assert isinstance(metric, LikelihoodRatio)
            return koopman(*metric.counts_by_class(cells), z)
        case "odds_ratio":
            return cornfield(cells, z)
        case "sum_of_shares":
            return miettinen_nurminen(metric, cells, z)
        case "overlap":
            # The metric rises with the share of TP among TP, FP and FN, and depends on nothing else.
            overlaps = np.array(wilson(cells.tp, cells.fp + cells.fn, level))
            low, high = metric.of_cells(Cells.of(tp=overlaps, fp=1 - overlaps, tn=0, fn=0))
            return low, high
    assert metric.score_form == "monotone"
    return propagated(metric, cells, z)


def _standard_error(metric: CellMetric, cells: Cells, level: float) -> Any:
    """By the delta method. For a formula that is free of scale, the cells vary as independent Poisson counts do."""
    if isinstance(metric, Ratio):
        return log_interval(metric, cells, level).standard_error
    variance = 0.0
    for name, count in cells._asdict().items():
        step = count * RELATIVE_STEP
        above = metric.of_cells(cells._replace(**{name: count + step}))
        below = metric.of_cells(cells._replace(**{name: count - step}))
        variance += count * share(above - below, 2 * step) ** 2
    return np.sqrt(variance)


def predictive_value(metric: PredictiveValue, cells: Cells, method: str, level: float) -> Estimate:
    """PPV or NPV at a prevalence. Its odds are the likelihood ratio's interval times the odds before the test.

    With the ratio's log interval, this is the logit interval (Mercaldo, 2007).
    """
    likelihood_ratio = read_metric(metric.likelihood_ratio)
    prevalence = metric.prevalence
    assert isinstance(likelihood_ratio, Ratio) and prevalence is not None
    interval_of = score_interval if method == "score" else log_interval
    ratio = interval_of(likelihood_ratio, cells, level)
    with np.errstate(all="ignore"):
        odds_of_condition = np.array([ratio.value, ratio.low, ratio.high]) * prevalence / (1 - prevalence)
        # A positive result is wrong without the condition, and a negative one with it.
        odds_of_wrong_result = 1 / odds_of_condition if likelihood_ratio.better == "higher" else odds_of_condition
        value, *ends = 1 / (1 + odds_of_wrong_result)
        error = value * (1 - value) * ratio.standard_error / ratio.value
    return Estimate(value, np.minimum(*ends), np.maximum(*ends), error)

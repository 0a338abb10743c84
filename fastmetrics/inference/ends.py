"""From a value and its standard error to the ends of an interval, on a scale that suits the metric's bounds.

Figures are numbers, or arrays with an entry per slice. Ends are an array of the low one and the high one.
"""

import math
from typing import Any

import numpy as np

from fastmetrics.inference.estimates import critical_value
from fastmetrics.inference.evidence import Evidence
from fastmetrics.inference.proportions import wilson
from fastmetrics.metrics.metric import Metric
from fastmetrics.samples.steps import Cells
from fastmetrics.typing import Array

TIE = 1e-12
"""Values this close differ by rounding alone."""
FEWEST_PAST_A_LIMIT = 0.5
"""With fewer rows expected past a limit, its threshold lies far beyond the data."""


def is_bounded(metric: Metric) -> bool:
    return math.isfinite(metric.bounds[1] - metric.bounds[0])


def wilson_ends(centre: Any, reach: Any, metric: Metric, evidence: Evidence, level: float) -> Array:
    """The metric as a share of its range, among as many rows as would give the same reach.

    At a bound, or without any spread, those are the units that the sample has.
    """
    share = np.clip(metric.as_share(centre), 0.0, 1.0)
    variance_of_a_row = share * (1 - share)
    with np.errstate(all="ignore"):
        rows = variance_of_a_row * np.divide(critical_value(level) * np.ptp(metric.bounds), reach) ** 2
        rows = np.where((variance_of_a_row > TIE) & (reach > TIE), rows, evidence.units_behind(metric))
        return np.asarray(metric.of_share(np.array(wilson(rows * share, rows * (1 - share), level))))


def df_of_tail(metric: Metric, evidence: Evidence) -> Any:
    """Few rows past a limit show little of the tail in which its threshold lies."""
    past_limit = evidence.rows_past_limit(metric)
    return np.minimum(2 * past_limit, past_limit + 1)


def least_doubt(metric: Metric, evidence: Evidence, level: float) -> Any:
    """The best that the worse end can be, in a sample of this size, even if its rows are independent.

    Where a metric judges the whole order or chooses its threshold freely, one row can cost next to nothing. A nearly
    perfect sample then varies far less than its population does.
    """
    best = max(metric.bounds, key=metric.merit)
    if not is_bounded(metric) or not metric.ranks_only:
        return best
    if metric.maximum_of is not None and evidence.knows_classes:
        return _best_of_a_perfect_table(metric, evidence, level)
    if metric.chooses_cutpoint:
        return best
    as_rows = evidence._replace(positive_units=evidence.positives, negative_units=evidence.negatives)
    return wilson_ends(best, 0.0, metric, as_rows, level)[0 if metric.sign > 0 else 1]


def _best_of_a_perfect_table(metric: Metric, evidence: Evidence, level: float) -> Array:
    """With either its sensitivity or its specificity at Wilson's limit."""
    assert metric.maximum_of is not None
    positives, negatives = evidence.positives, evidence.negatives
    tp, tn = (rows * wilson(rows, 0 * rows, level)[0] for rows in (positives, negatives))
    tables = Cells.of(tp, 0 * tn, negatives, positives - tp), Cells.of(positives, negatives - tn, tn, 0 * tp)
    return np.asarray(metric.sign * np.minimum(*(metric.sign * metric.maximum_of.of_cells(each) for each in tables)))


def widened(ends: Array, metric: Metric, worse_end: Any) -> Array:
    """So that the worse end reaches at least that far."""
    low, high = ends
    return np.array([np.minimum(low, worse_end), high] if metric.sign > 0 else [low, np.maximum(high, worse_end)])


def with_small_sample_limits(ends: Array, value: Any, metric: Metric, evidence: Evidence, level: float) -> Array:
    """Around the value, within the bounds, and allowing for what a sample of this size cannot show."""
    ends = np.array([np.minimum(ends[0], value), np.maximum(ends[1], value)])
    if metric.ideal is None:
        is_open = evidence.rows_past_limit(metric) < FEWEST_PAST_A_LIMIT
        ends = widened(ends, metric, np.where(is_open, metric.worst, least_doubt(metric, evidence, level)))
    return np.asarray(ends.clip(*metric.bounds))

"""From a value and its standard error to the ends of an interval, on a scale that suits the metric's bounds.

Figures are numbers, or arrays with an entry per slice. Ends are an array of the low one and the high one.
"""

import math
from typing import Any

import numpy as np

from fastmetrics.engine.arithmetic import share
from fastmetrics.inference.estimates import critical_value
from fastmetrics.inference.evidence import Evidence
from fastmetrics.inference.proportions import wilson
from fastmetrics.inference.score_intervals import wilson_end
from fastmetrics.metrics.metric import Metric
from fastmetrics.typing import Array

TIE = 1e-12
"""Values this close differ by rounding alone."""
FEWEST_PAST_A_LIMIT = 0.5
"""With fewer rows expected past a limit, its threshold lies far beyond the data."""
FEW_ROWS = 2.5
HARD_CASES_OF_AN_AREA = 0.45
"""Of those that a maximum allows for, since an area's other rows show part of its spread. Set by the coverage study."""
ROWS_OF_BIAS = 1.5
"""Set by the coverage study."""


def is_bounded(metric: Metric) -> bool:
    return math.isfinite(metric.bounds[1] - metric.bounds[0])


def student_ends(centre: Array, reaches: Array, metric: Metric) -> Array:
    """On the logit or the log scale, where the metric has bounds. `reaches` lie below the centre and above it."""
    from scipy.special import expit, logit

    lowest, highest = metric.bounds
    steps = reaches * [[-1], [1]]
    if is_bounded(metric):
        part = metric.as_share(centre)
        return np.asarray(metric.of_share(expit(logit(part) + steps / (highest - lowest) / (part * (1 - part)))))
    bound = lowest if math.isfinite(lowest) else highest
    if not math.isfinite(bound):
        return np.asarray(centre + steps)
    is_at_bound = (centre <= lowest) | (centre >= highest)  # where nothing shows the scale of what was not seen
    return np.where(is_at_bound, [[lowest], [highest]], bound + (centre - bound) * np.exp(steps / (centre - bound)))


def beside_a_bound(ends: Array, centre: Array, error: Array, metric: Metric, level: float) -> Array:
    """A value that a row or two keep from its bound may truly lie far nearer: as near as Poisson's limit.

    This is Brown, Cai and DasGupta's (2001) mending of Wilson's interval, on the rows that the error implies.
    """
    from scipy.special import gammaincinv

    shares = np.array([metric.as_share(centre), 1 - metric.as_share(centre)])
    rows = shares.prod(axis=0) / (error / np.ptp(metric.bounds)) ** 2
    are_few = (shares > 0) & (rows * shares < FEW_ROWS)
    if not are_few.any():
        return ends
    low, high = np.where(are_few, gammaincinv(np.where(are_few, rows * shares, 1), 1 - level) / rows, np.nan)
    return np.array([np.fmin(ends[0], metric.of_share(low)), np.fmax(ends[1], metric.of_share(1 - high))])


def wilson_ends(centre: Any, reach: Any, metric: Metric, evidence: Evidence, level: float) -> Array:
    """The metric as a share of its range, among as many rows as would give the same reach.

    At a bound, or without any spread, those are the units that the sample has.
    """
    part = np.clip(metric.as_share(centre), 0.0, 1.0)
    variance_of_a_row = part * (1 - part)
    with np.errstate(all="ignore"):
        rows = variance_of_a_row * np.divide(critical_value(level) * np.ptp(metric.bounds), reach) ** 2
        rows = np.where((variance_of_a_row > TIE) & (reach > TIE), rows, evidence.units_behind(metric))
        return np.asarray(metric.of_share(np.array(wilson(rows * part, rows * (1 - part), level))))


def df_of_tail(metric: Metric, evidence: Evidence) -> Any:
    """Few rows past a limit show little of the tail in which its threshold lies."""
    past_limit = evidence.rows_past_limit(metric)
    return np.minimum(2 * past_limit, past_limit + 1)


def judges_the_whole_order(metric: Metric) -> bool:
    """One row can then cost next to nothing, so a nearly perfect sample varies far less than its population does."""
    return is_bounded(metric) and metric.ranks_only and not metric.chooses_cutpoint


def bias_of_a_row(value: Array, variance: Array, metric: Metric) -> Array:
    """A row or so, of as many as this variance implies. It is lost in the error of one curve, but not of a mean."""
    room = np.abs(value)
    if is_bounded(metric):
        part = metric.as_share(value)
        room = np.ptp(metric.bounds) * part * (1 - part)
    return np.asarray(np.nan_to_num(np.fmin(ROWS_OF_BIAS * variance / room, np.sqrt(variance))))


def with_hard_cases(ends: Array, value: Any, metric: Metric, evidence: Evidence, level: float) -> Array:
    """A sample may lack some cases that score by chance, as a perfect one may lack misses. The ends allow for them."""
    scale = metric.maximum_of or metric
    if not (evidence.knows_classes and is_bounded(scale) and (metric.maximum_of or judges_the_whole_order(metric))):
        return ends
    hard = wilson_end(0.0, evidence.cases, critical_value(level))
    moved = value - (value - scale.of_share(0.5)) * hard * (1.0 if metric.maximum_of else HARD_CASES_OF_AN_AREA)
    return reaching(ends, moved)


def of_difference(first: Any, second: Any, own_variances: Any, variance: Any) -> Array:
    """How far a difference reaches below and above itself, from how far its two terms do (Zou and Donner, 2008).

    Near a bound, a model that looks better than it is also shows less variance than it has, which this allows for.
    """
    product = np.sqrt(own_variances[0]) * np.sqrt(own_variances[1])
    covariance = (own_variances[0] + own_variances[1] - variance) / 2
    correlation = np.clip(share(covariance * (product > 0), product), -1, 1)
    one, other = np.asarray(first), np.asarray(second)[::-1]
    return np.asarray(np.sqrt(np.maximum(one**2 + other**2 - 2 * correlation * one * other, 0)))


def reaching(ends: Array, value: Any) -> Array:
    return np.array([np.minimum(ends[0], value), np.maximum(ends[1], value)])


def around(value: Any, ends: Array, metric: Metric, evidence: Evidence) -> Array:
    """Within the bounds. The worse end is left open where a limit allows next to no mistakes."""
    is_open = evidence.rows_past_limit(metric) < FEWEST_PAST_A_LIMIT
    return np.asarray(reaching(reaching(ends, value), np.where(is_open, metric.worst, value)).clip(*metric.bounds))

"""What `method="robust"` makes of resamples.

An interval reaches as far as either of two others. Percentiles follow a skewed or lumpy statistic, but are too close
together with few cases or clusters. Student's t allows for those, but knows only the resamples' spread.
"""

import math
from typing import Any

import numpy as np

from fastmetrics.inference.bootstrap import Replicates
from fastmetrics.inference.ends import (
    TIE,
    around,
    df_of_tail,
    is_bounded,
    judges_the_whole_order,
    of_difference,
    reaching,
    wilson_ends,
    with_hard_cases,
)
from fastmetrics.inference.estimates import Estimate, Outcome, Question, critical_value, wald_interval, wald_test
from fastmetrics.inference.evidence import Evidence
from fastmetrics.metrics.metric import Metric
from fastmetrics.typing import Array

BIASES_OFF_PERCENTILES = 2
"""Resamples overstate the sample's maximum, which overstates the population's."""
BIASES_OFF_STUDENT = 3
"""The second overstatement is the larger, and a lucky sample shows the least spread. Set by the coverage study."""
BIASES_IN_A_DISTANCE = 4
"""Resamples add less noise to a distance than the sample did, and least where that added most. Set by simulation."""

Ends = tuple[float, float]


def name_for(metric: Metric) -> str:
    return "bias_corrected_bootstrap" if metric.maximum_of else "widened_bootstrap"


def degrees_of_freedom(evidence: Evidence) -> Any:
    return np.maximum(evidence.units - 1, 1)


def robust_interval(replicates: Replicates, metric: Metric, evidence: Evidence, level: float) -> Estimate:
    value = replicates.value
    percentiles = _without_bias(replicates, metric).interval(level)
    if math.isnan(percentiles.low):
        return percentiles

    reached = [value, percentiles.low, percentiles.high]
    df = degrees_of_freedom(evidence)
    centre = value - BIASES_OFF_STUDENT * _bias(replicates, metric)
    reached += _student_ends(replicates, centre, metric, evidence, level, df)

    if metric.grows_with_noise:  # no scale that keeps off the bound will do, since the truth may lie on it
        least = value - _most_noise(replicates)
        reached.append(least - critical_value(level, df) * _inflation(evidence) * _spread(replicates.resampled))

    tail = df_of_tail(metric, evidence)
    if 1 <= tail < df:  # no resample goes beyond the rows
        reached.append(min(_student_ends(replicates, value, metric, evidence, level, tail), key=metric.merit))
    ends = _allowing_for_the_unseen(np.array([min(reached), max(reached)]), value, metric, evidence, level)
    low, high = around(value, ends, metric, evidence).tolist()
    return Estimate(value, low, high, percentiles.standard_error * _inflation(evidence))


def robust_contrast(
    first: Replicates, second: Replicates, metric: Metric, evidence: Evidence, question: Question, level: float
) -> tuple[Estimate, Outcome]:
    """The p-value is the largest of those whose intervals are joined, so that the two always agree."""
    difference = first.minus(second)
    value = difference.value
    # The biases of two maxima may differ, but their difference is known too poorly to rely on it.
    views = [difference, _without_bias(difference, metric)] if metric.maximum_of else [difference]
    estimates = [_not_rejected(view, level) for view in views]
    outcomes = [view.test(question) for view in views]
    error = _spread(difference.resampled) * _inflation(evidence)
    if not math.isfinite(value + error):
        return estimates[0], outcomes[0]

    # A limit that allows no mistake sets each threshold by a single row.
    df = 1 if evidence.rows_past_limit(metric) < 1 else degrees_of_freedom(evidence)
    centres = [value]
    if metric.grows_with_noise and error > 0:  # either may be overstated, and the other not at all
        least, most = value - _most_noise(first), value + _most_noise(second)
        centres = [least, most, min(max(question.null, least), most), value]
    estimates += [wald_interval(centre, error, level, df) for centre in centres]
    outcomes += [wald_test(centre, error, question, df) for centre in centres]
    low, high = min(each.low for each in estimates), max(each.high for each in estimates)
    weakest = max(outcomes, key=_p_value)

    # As for influence values, what is said of no difference at all needs no allowance for the bounds.
    if error > 0 and is_bounded(metric):
        below, above = _recovered_reaches(first, second, metric, evidence, level)
        low, high = (low if low > 0 else min(low, value - below)), (high if high < 0 else max(high, value + above))
        if question.margin:
            reach = below if value > question.null else above
            at_margin = wald_test(value, reach / critical_value(level, df), question, df)
            _, at_zero = robust_contrast(first, second, metric, evidence, question._replace(margin=0.0), level)
            weakest = max(weakest, min(at_margin, at_zero, key=_p_value), key=_p_value)
    span = metric.bounds[1] - metric.bounds[0]
    low, high = max(low, -span), min(high, span)
    estimate = Estimate(value, low, high, difference.error() * _inflation(evidence))
    return estimate, Outcome(outcomes[-1].statistic, weakest.p_value, is_at_floor=weakest.is_at_floor)


def _p_value(outcome: Outcome) -> float:
    return float(outcome.p_value)


def _recovered_reaches(
    first: Replicates, second: Replicates, metric: Metric, evidence: Evidence, level: float
) -> list[float]:
    def reaches(model: Replicates) -> Array:
        ends = np.array(_student_ends(model, model.value, metric, evidence, level, degrees_of_freedom(evidence)))
        return np.asarray(np.abs(_allowing_for_the_unseen(ends, model.value, metric, evidence, level) - model.value))

    one, other, of_gap = (_spread(each.resampled) ** 2 for each in (first, second, first.minus(second)))
    return list(of_difference(reaches(first), reaches(second), (one, other), of_gap).tolist())


def widened_tail(evidence: Evidence, level: float) -> float:
    """The percentile at which normal resamples reach as far as Student's interval does (Hesterberg, 2015)."""
    from scipy.special import ndtr

    return float(ndtr(-critical_value(level, degrees_of_freedom(evidence)) * _inflation(evidence)))


def _not_rejected(replicates: Replicates, level: float) -> Estimate:
    """The percentiles at which the test just rejects. Interpolated ones may lie a resample further in."""
    found = replicates.interval(level)
    if math.isnan(found.low):
        return found
    ordered = np.sort(replicates.resampled[~np.isnan(replicates.resampled)])
    rank = max(math.floor((1 - level) / 2 * (len(ordered) + 1)), 1)
    return found._replace(low=float(ordered[rank - 1]), high=float(ordered[-rank]))


def _inflation(evidence: Evidence) -> float:
    """Resampling n units finds only (n - 1) / n of the variance."""
    df = degrees_of_freedom(evidence)
    return math.sqrt((df + 1) / df)


def _spread(values: Array) -> float:
    finite = values[np.isfinite(values)]
    return float(finite.std(ddof=1)) if len(finite) > 1 else math.nan


def _mean_excess(replicates: Replicates) -> float:
    finite = replicates.resampled[np.isfinite(replicates.resampled)]
    return float(finite.mean() - replicates.value) if math.isfinite(replicates.value) and len(finite) else 0.0


def _most_noise(replicates: Replicates) -> float:
    """By how much noise alone may have raised a distance, on average."""
    return BIASES_IN_A_DISTANCE * max(_mean_excess(replicates), 0.0)


def _bias(replicates: Replicates, metric: Metric) -> float:
    return _mean_excess(replicates) if metric.maximum_of else 0.0


def _without_bias(replicates: Replicates, metric: Metric) -> Replicates:
    return replicates._replace(resampled=replicates.resampled - BIASES_OFF_PERCENTILES * _bias(replicates, metric))


def _student_ends(
    replicates: Replicates, centre: float, metric: Metric, evidence: Evidence, level: float, df: float
) -> Ends:
    """On a scale that suits the metric's bounds. Where there is no spread to go on, both are the value."""
    lowest, highest = metric.bounds
    errors = float(critical_value(level, df)) * _inflation(evidence)
    spread = _spread(replicates.resampled)
    if is_bounded(metric):
        low, high = wilson_ends(centre, errors * spread, metric, evidence, level).tolist()
        return low, high

    is_at_bound = replicates.value == highest or replicates.value <= lowest + TIE
    if is_at_bound and not spread > TIE:
        return lowest, highest  # nothing shows the scale of what was not seen
    with np.errstate(all="ignore"):
        if lowest == 0 and centre > 0:
            factor = np.exp(errors * _spread(np.log(replicates.resampled)))
            ends = centre / factor, centre * factor
        else:
            ends = centre - errors * spread, centre + errors * spread
    return (replicates.value, replicates.value) if np.isnan(ends).any() else ends


def _allowing_for_the_unseen(ends: Array, value: float, metric: Metric, evidence: Evidence, level: float) -> Array:
    """No resample holds a row that is harder than those of the sample."""
    if judges_the_whole_order(metric):
        ends = reaching(ends, min(value, _end_of_perfect_sample(metric, evidence, level), key=metric.merit))
    return with_hard_cases(ends, value, metric, evidence, level)


def _end_of_perfect_sample(metric: Metric, evidence: Evidence, level: float) -> float:
    """No sample of this size proves more, even if its rows are independent."""
    as_rows = evidence._replace(positive_units=evidence.positives, negative_units=evidence.negatives)
    best = max(metric.bounds, key=metric.merit)
    return float(min(wilson_ends(best, 0.0, metric, as_rows, level), key=metric.merit))

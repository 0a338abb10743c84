"""Confidence intervals for one model."""

import math
from collections.abc import Iterable, Mapping
from typing import Unpack, overload

import numpy as np

from fastmetrics.api.averages import Averaged, is_matrix_call, replicate_averages
from fastmetrics.api.curves import curve_of_columns
from fastmetrics.api.points import confusion_of_columns
from fastmetrics.docstrings import with_shared_parameters
from fastmetrics.errors import check_on_undefined
from fastmetrics.inputs.columns import Columns, read_columns
from fastmetrics.inputs.labelled import read_labelled
from fastmetrics.inputs.predictions import warn_if_predicted_labels
from fastmetrics.inputs.scores import read_threshold
from fastmetrics.metrics.cell_metric import CellMetric
from fastmetrics.metrics.cutpoints import read_rule
from fastmetrics.metrics.metric import Metric, uses_call_threshold
from fastmetrics.metrics.spelling import MetricLike, is_one_metric, read_metrics
from fastmetrics.results.intervals import CutpointInterval, Interval, warn_if_degenerate
from fastmetrics.samples.resampled import SortedModel
from fastmetrics.samples.whole import Whole
from fastmetrics.typing import (
    Average,
    Column,
    Direction,
    IntervalMethod,
    Label,
    Matrix,
    MatrixOptions,
    NanPolicy,
    OnUndefined,
    Seed,
    Several,
    Table,
    Thresholds,
)
from fastmetrics.uncertainty import delong
from fastmetrics.uncertainty.bootstrap import Plan, Trial, read_plan, replicate
from fastmetrics.uncertainty.cutpoint_spread import choose_in_resamples
from fastmetrics.uncertainty.inference import Estimate
from fastmetrics.uncertainty.methods import RESAMPLING, choose_method, choose_resampling
from fastmetrics.uncertainty.resamples import in_order, units_of


class IntervalOptions(MatrixOptions, total=False):
    method: IntervalMethod | None
    threshold: Thresholds
    confidence_level: float
    n_resamples: int
    stratified: bool
    cluster: Column | None
    rng: Seed
    progress: bool


@overload
def interval(
    y_true: Matrix, y_score: Matrix, metric: MetricLike = ..., **options: Unpack[IntervalOptions]
) -> Interval: ...
@overload
def interval(
    y_true: Matrix, y_score: Matrix, metric: Several[MetricLike], **options: Unpack[IntervalOptions]
) -> dict[str, Interval]: ...
@with_shared_parameters
def interval(
    y_true: Matrix,
    y_score: Matrix,
    metric: MetricLike | Iterable[MetricLike] = "roc_auc",
    *,
    method: IntervalMethod | None = None,
    threshold: Thresholds = 0.5,
    average: Average | None = None,
    classes: Column | None = None,
    confidence_level: float = 0.95,
    n_resamples: int = 2000,
    stratified: bool = False,
    cluster: Column | None = None,
    rng: Seed = None,
    progress: bool = False,
    data: Table | None = None,
    pos_label: Label | None = None,
    direction: Direction = "higher",
    sample_weight: Column | None = None,
    nan_policy: NanPolicy = "raise",
    on_undefined: OnUndefined = "warn",
) -> Interval | dict[str, Interval]:
    """A metric with its confidence interval.

    A metric that chooses a cut-point chooses it again in every resample, so its uncertainty is in the interval.

    Parameters
    ----------
    {rows}
    metric : str or list of str, default "roc_auc"
        Any metric. Those in a list share their resamples.
    method : {"delong", "wilson", "exact", "log", "logit", "bootstrap", "bca"}, optional
        By default DeLong's for the AUC, Wilson's for a proportion, the log method for a ratio, the logit
        method for a predictive value at a prevalence, and the percentile bootstrap for all else and whenever there
        are weights or clusters.
    {threshold}
    {average}
    {classes}
    {resampling}
    {usual}

    Returns
    -------
    Interval or dict of Interval
        A dict for a list of metrics.

    Examples
    --------
    >>> import fastmetrics as fm
    >>> found = fm.interval([1, 1, 1, 0, 0, 0] * 10, [0.9, 0.7, 0.3, 0.6, 0.2, 0.1] * 10)
    >>> round(found.estimate, 2), round(found.low, 2), round(found.high, 2)
    (0.89, 0.81, 0.97)
    """
    check_on_undefined(on_undefined)
    plan = read_plan(confidence_level, n_resamples, stratified, rng, progress)
    metrics = read_metrics(metric)
    if is_matrix_call(y_true, y_score, data, average, classes):
        labelled = read_labelled(
            y_true,
            y_score,
            vector_kind="multiclass",
            threshold=threshold,
            classes=classes,
            cluster=cluster,
            data=data,
            pos_label=pos_label,
            direction=direction,
            sample_weight=sample_weight,
            nan_policy=nan_policy,
        )
        found = _intervals_of_averages(Averaged(labelled, metrics, average, on_undefined), method, plan)
    else:
        cutoff = read_threshold(threshold)
        columns = read_columns(y_true, y_score, data, pos_label, direction, sample_weight, nan_policy, cluster=cluster)
        if uses_call_threshold(metrics):
            warn_if_predicted_labels(columns, cutoff, pos_label)
        found = intervals_of(columns, metrics, cutoff, method, plan, on_undefined)
    return next(iter(found.values())) if is_one_metric(metric) else found


def intervals_of(
    columns: Columns,
    metrics: Mapping[str, Metric],
    threshold: float,
    method: str | None,
    plan: Plan,
    on_undefined: OnUndefined,
) -> dict[str, Interval]:
    methods = {key: choose_method(method, metric, columns) for key, metric in metrics.items()}
    resampled = {key: metric for key, metric in metrics.items() if methods[key] in RESAMPLING}
    estimates = _bootstrap(columns, resampled, threshold, plan, bca=method == "bca") if resampled else {}

    def interval_of(key: str, metric: Metric) -> Interval:
        if key in estimates:
            estimate = settled(estimates[key], metric, columns, threshold, on_undefined)
        elif isinstance(metric, CellMetric):
            table = confusion_of_columns(columns, metric.fixed_threshold(threshold), on_undefined)
            return table._interval(metric, methods[key], plan.level)
        else:
            estimate = delong.auc_interval(delong.place(columns), plan.level)
        return _interval(estimate, key, methods[key], plan, columns.n_omitted)

    return {key: interval_of(key, metric) for key, metric in metrics.items()}


def _intervals_of_averages(averaged: Averaged, method: str | None, plan: Plan) -> dict[str, Interval]:
    method = choose_resampling(method)
    (replicates,) = replicate_averages([averaged], plan, bca=method == "bca")
    n_omitted = averaged.labelled.rows.n_omitted
    return {key: _interval(each.interval(plan.level), key, method, plan, n_omitted) for key, each in replicates.items()}


def _interval(estimate: Estimate, key: str, method: str, plan: Plan, n_omitted: int) -> Interval:
    warn_if_degenerate(key, estimate.low, estimate.high)
    return Interval(
        estimate=estimate.value,
        low=estimate.low,
        high=estimate.high,
        standard_error=estimate.standard_error,
        method=method,
        metric=key,
        confidence_level=plan.level,
        n_omitted=n_omitted,
    )


def _bootstrap(
    columns: Columns, metrics: Mapping[str, Metric], threshold: float, plan: Plan, bca: bool
) -> dict[str, Estimate]:
    columns = in_order(columns)
    units = units_of(columns, plan.stratified)
    trial = Trial(SortedModel(columns, units.of_row), threshold, metrics)
    replicates = replicate([trial], units, plan, bca)
    return {key: each.interval(plan.level) for key, each in zip(metrics, replicates)}


def settled(
    estimate: Estimate, metric: Metric, columns: Columns, threshold: float, on_undefined: OnUndefined
) -> Estimate:
    """Resampling gives NaN for a metric that is undefined on the data; the user's rule may say otherwise."""
    if not math.isnan(estimate.value):
        return estimate
    return estimate._replace(value=metric.read(Whole(columns, threshold)).settled(metric.key, on_undefined))


@with_shared_parameters
def cutpoint_interval(
    y_true: Column,
    y_score: Column,
    metric: MetricLike = "youden",
    *,
    at_least: Mapping[str, float] | None = None,
    at_most: Mapping[str, float] | None = None,
    confidence_level: float = 0.95,
    n_resamples: int = 2000,
    stratified: bool = False,
    cluster: Column | None = None,
    rng: Seed = None,
    progress: bool = False,
    data: Table | None = None,
    pos_label: Label | None = None,
    direction: Direction = "higher",
    sample_weight: Column | None = None,
    nan_policy: NanPolicy = "raise",
    on_undefined: OnUndefined = "warn",
) -> CutpointInterval:
    """The best threshold with a percentile interval, and how such a choice does on rows that had no say in it.

    Parameters
    ----------
    {rows}
    metric : str, default "youden"
        What the threshold makes best, as for `Curve.best`. It may carry its limit, as ``"recall@fpr=0.1"`` does.
    at_least, at_most : dict of str to float, optional
        Limits on other metrics, such as ``{"sensitivity": 0.95}``.
    {resampling}
    {usual}

    Returns
    -------
    CutpointInterval
        With the mean sensitivity and specificity over the rows that each resample left out.

    Examples
    --------
    >>> import fastmetrics as fm
    >>> y, score = [1, 1, 1, 0, 0, 0] * 10, [9, 7, 3, 6, 2, 1] * 10
    >>> found = fm.cutpoint_interval(y, score, rng=0, n_resamples=200)
    >>> found.threshold, found.low, found.high
    (7, 3, 7)
    """
    check_on_undefined(on_undefined)
    plan = read_plan(confidence_level, n_resamples, stratified, rng, progress)
    rule = read_rule(metric, at_least, at_most)
    columns = read_columns(y_true, y_score, data, pos_label, direction, sample_weight, nan_policy, cluster=cluster)
    columns = in_order(columns)
    units = units_of(columns, stratified)
    best = curve_of_columns(columns, on_undefined).best(metric, at_least=at_least, at_most=at_most)
    spread = choose_in_resamples(SortedModel(columns, units.of_row), units, rule, plan)
    tails = [(1 - plan.level) / 2, (1 + plan.level) / 2]
    low, high = np.quantile(spread.thresholds, tails, method="inverted_cdf").tolist()
    warn_if_degenerate("the threshold", low, high)
    with np.errstate(all="ignore"):
        error = float(spread.thresholds.astype(float).std(ddof=1)) if len(spread.thresholds) > 1 else math.nan
    return CutpointInterval(
        estimate=best.threshold,
        low=low,
        high=high,
        standard_error=error,
        method="bootstrap",
        metric=f"threshold of best {rule.metric.key}",
        confidence_level=plan.level,
        n_omitted=columns.n_omitted,
        oob_sensitivity=spread.sensitivity,
        oob_specificity=spread.specificity,
    )

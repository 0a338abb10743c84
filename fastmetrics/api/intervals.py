"""Confidence intervals for one model."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Unpack, overload

from fastmetrics.api.averages import Averaged, is_matrix_call, replicate_averages
from fastmetrics.api.per_group import PerGroup, is_per_call
from fastmetrics.api.points import confusion_of_columns
from fastmetrics.data.columns import Columns, read_columns
from fastmetrics.data.images import cluster_or_images, with_whole_groups
from fastmetrics.data.keys import read_grouped
from fastmetrics.data.labelled import read_labelled
from fastmetrics.data.thresholds import threshold_for
from fastmetrics.docstrings import with_shared_parameters
from fastmetrics.errors import check_on_undefined
from fastmetrics.inference import delong
from fastmetrics.inference.auc_intervals import auc_estimates
from fastmetrics.inference.bootstrap import Plan, read_plan
from fastmetrics.inference.design import ALL_ROWS, design_of
from fastmetrics.inference.effective import effective_wilson
from fastmetrics.inference.estimates import Estimate, unstacked
from fastmetrics.inference.estimation import calibration_estimates, name_of, replicate_metrics, resampled_interval
from fastmetrics.inference.evidence import evidence_of, evidence_of_rows
from fastmetrics.inference.methods import RESAMPLING, WALD, choose_method, choose_resampling, is_robust
from fastmetrics.inference.shortfalls import Finding, warn_if_counts, warn_of_shortfalls
from fastmetrics.metrics.cell_metric import CellMetric, Proportion
from fastmetrics.metrics.metric import Metric, needing_threshold
from fastmetrics.metrics.spelling import MetricLike, is_one_metric, read_metrics
from fastmetrics.pickles import old_names_of
from fastmetrics.results.intervals import Interval, warn_if_degenerate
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


class IntervalOptions(MatrixOptions, total=False):
    method: IntervalMethod | None
    threshold: Thresholds | None
    confidence_level: float
    n_resamples: int | None
    stratified: bool
    cluster: Column | None
    rng: Seed
    progress: bool | None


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
    threshold: Thresholds | None = None,
    average: Average | None = None,
    classes: Column | None = None,
    per: Column | Table | None = None,
    confidence_level: float = 0.95,
    n_resamples: int | None = None,
    stratified: bool = False,
    cluster: Column | None = None,
    rng: Seed = None,
    progress: bool | None = None,
    data: Table | None = None,
    pos_label: Label | None = None,
    direction: Direction = "higher",
    from_logits: bool | None = None,
    sample_weight: Column | None = None,
    frequency: Column | None = None,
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
    method : str, default "robust"
        "robust" picks the method that holds best in small samples, and the result names it. "classic" picks R's:
        DeLong's for the AUC, Wilson's for a proportion, the log method for a ratio, and the percentile bootstrap for
        the others and whenever there are weights or clusters. Or name one: "delong", "wilson", "exact", "log",
        "logit", "score", "bootstrap" or "bca".
    {threshold}
    {average}
    {classes}
    {per}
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
    (0.89, 0.78, 0.95)
    """
    check_on_undefined(on_undefined)
    plan = read_plan(confidence_level, n_resamples, stratified, rng, progress)
    metrics = read_metrics(metric)
    units = cluster_or_images(cluster, y_true, data)
    if is_per_call(per, y_score, data, average, classes):
        columns = read_grouped(
            y_true,
            y_score,
            per,
            data,
            pos_label,
            direction,
            sample_weight,
            nan_policy,
            units,
            frequency,
            "per",
            from_logits,
        )
        if cluster is None:
            columns = with_whole_groups(columns)
        cutoff = threshold_for(columns, threshold, needing_threshold(metrics))
        found = {}
        for key, mean in PerGroup(columns, average, on_undefined).estimates(metrics, cutoff, method, plan).items():
            of_mean = interval_from(mean.estimate, key, mean.method, plan.level, columns.n_omitted)
            found[key] = replace(of_mean, n_groups=mean.n_groups)
    elif is_matrix_call(y_true, y_score, data, average, classes):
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
            from_logits=from_logits,
            sample_weight=sample_weight,
            frequency=frequency,
            nan_policy=nan_policy,
        )
        found = _intervals_of_averages(Averaged(labelled, metrics, average, on_undefined), method, plan)
    else:
        columns = read_columns(
            y_true,
            y_score,
            data,
            pos_label,
            direction,
            sample_weight,
            nan_policy,
            cluster=units,
            frequency=frequency,
            from_logits=from_logits,
        )
        cutoff = threshold_for(columns, threshold, needing_threshold(metrics))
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
    for metric in metrics.values():
        metric.check_scale(columns.scale)
    methods = {key: choose_method(method, metric, columns) for key, metric in metrics.items()}
    design = design_of(columns, columns.labels)
    evidence = evidence_of(design)
    resampled = {key: metric for key, metric in metrics.items() if methods[key] in RESAMPLING}
    replicates = {}
    if resampled:
        resampling = "bca" if method == "bca" else "bootstrap"
        replicates = dict(zip(resampled, replicate_metrics(columns, resampled, threshold, plan, resampling)))

    def interval_of(key: str, metric: Metric) -> Interval:
        chosen = methods[key]
        if key in replicates:
            estimate = resampled_interval(replicates[key], metric, chosen, evidence, plan.level)
        elif metric.is_auc:
            delong.require_variance(design)
            found = auc_estimates(delong.place(columns, design), metric, chosen, plan.level)
            (estimate,) = unstacked(found.estimate)
            chosen = found.methods[0]
        elif chosen == WALD:
            found = calibration_estimates(columns, design, metric, plan)
            (estimate,) = unstacked(found.estimate)
            chosen = found.methods[0]
        elif isinstance(metric, Proportion) and chosen == "effective_wilson":
            (estimate,) = unstacked(effective_wilson(columns, ALL_ROWS, metric, threshold, plan.level).estimate)
        else:
            assert isinstance(metric, CellMetric)
            table = confusion_of_columns(columns, metric.fixed_threshold(threshold), on_undefined)
            return table._interval(metric, chosen, plan.level)
        estimate = settled(estimate, metric, columns, threshold, on_undefined)
        return interval_from(estimate, key, name_of(chosen, metric), plan.level, columns.n_omitted)

    intervals = {key: interval_of(key, metric) for key, metric in metrics.items()}
    if not warn_if_counts(columns) and is_robust(method):
        findings = [Finding(metrics[key], found.method, found.estimate) for key, found in intervals.items()]
        warn_of_shortfalls(evidence, findings)
    return intervals


def _intervals_of_averages(averaged: Averaged, method: str | None, plan: Plan) -> dict[str, Interval]:
    method = choose_resampling(method)
    (replicates,) = replicate_averages([averaged], plan, bca=method == "bca")
    rows = averaged.labelled.rows
    evidence = evidence_of_rows(rows)
    intervals = {}
    for key, metric in averaged.metrics.items():
        estimate = resampled_interval(replicates[key], metric, method, evidence, plan.level)
        intervals[key] = interval_from(estimate, key, name_of(method, metric), plan.level, rows.n_omitted)
    return intervals


def interval_from(estimate: Estimate, key: str, method: str, level: float, n_omitted: int) -> Interval:
    warn_if_degenerate(key, estimate.low, estimate.high)
    return Interval(
        estimate=float(estimate.value),
        low=float(estimate.low),
        high=float(estimate.high),
        standard_error=float(estimate.standard_error),
        method=method,
        metric=key,
        confidence_level=level,
        n_omitted=n_omitted,
    )


def settled(
    estimate: Estimate, metric: Metric, columns: Columns, threshold: float, on_undefined: OnUndefined
) -> Estimate:
    """Resampling gives NaN for a metric that is undefined on the data; the user's rule may say otherwise."""
    if not math.isnan(estimate.value):
        return estimate
    return estimate._replace(value=metric.read(Whole(columns, threshold)).settled(metric.key, on_undefined))


__getattr__ = old_names_of(__name__)

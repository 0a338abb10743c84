"""Confidence intervals for one model."""

import math
from collections.abc import Iterable, Mapping
from typing import Any, overload

import numpy as np

from fastmetrics.api.curves import curve_of_columns
from fastmetrics.api.points import confusion_of_columns
from fastmetrics.inputs.columns import Columns, NanPolicy, read_columns
from fastmetrics.inputs.predictions import warn_if_predicted_labels
from fastmetrics.inputs.scores import Direction, read_number
from fastmetrics.metrics.catalog import find, names_in
from fastmetrics.metrics.cutpoints import read_goal
from fastmetrics.metrics.definition import OnUndefined, check_on_undefined
from fastmetrics.results.intervals import CutpointInterval, Interval, warn_if_degenerate
from fastmetrics.uncertainty import delong
from fastmetrics.uncertainty.bootstrap import read_plan, replicate
from fastmetrics.uncertainty.cutpoint_spread import choose_in_resamples
from fastmetrics.uncertainty.inference import Estimate
from fastmetrics.uncertainty.methods import RESAMPLING, choose_method
from fastmetrics.uncertainty.resamples import SortedModel, in_order, units_of


@overload
def interval(y_true: Any, y_score: Any, metric: str = ..., **options: Any) -> Interval: ...
@overload
def interval(y_true: Any, y_score: Any, metric: list[str] | tuple[str, ...], **options: Any) -> dict[str, Interval]: ...
def interval(  # type: ignore[misc]
    y_true: Any,
    y_score: Any,
    metric: str | Iterable[str] = "roc_auc",
    *,
    method: str | None = None,
    threshold: float = 0.5,
    confidence_level: float = 0.95,
    n_resamples: int = 2000,
    stratified: bool = False,
    cluster: Any = None,
    rng: Any = None,
    progress: bool = False,
    data: Any = None,
    pos_label: Any = None,
    direction: Direction = "higher",
    sample_weight: Any = None,
    nan_policy: NanPolicy = "raise",
    on_undefined: OnUndefined = "warn",
) -> Interval | dict[str, Interval]:
    """A metric with its confidence interval. A list of metrics gives a dict, and shares the resamples.

    By default the method is DeLong's for the AUC, Wilson's for a proportion, the log method for a ratio, and the
    percentile bootstrap for all else and whenever there are weights or clusters.
    """
    check_on_undefined(on_undefined)
    plan = read_plan(confidence_level, n_resamples, stratified, rng, progress)
    groups = None if cluster is None else ("cluster", cluster)
    threshold = read_number(threshold, "threshold")
    columns = read_columns(y_true, y_score, data, pos_label, direction, sample_weight, nan_policy, groups)
    methods = {name: choose_method(method, find(name), columns) for name in names_in(metric)}
    if any(find(name).formula is not None for name in methods):
        warn_if_predicted_labels(columns, threshold, pos_label)
    estimates = {name: delong.auc_interval(delong.place(columns), plan.level) for name in _using(methods, "delong")}
    if resampled := _using(methods, *RESAMPLING):
        columns = in_order(columns)
        units = units_of(columns, stratified)
        model = SortedModel(columns, units)
        statistics = [(name, model.statistic(find(name), threshold)) for name in resampled]
        for name, replicates in zip(resampled, replicate(statistics, units, plan, method == "bca")):
            estimates[name] = settled(replicates.interval(plan.level), name, columns, threshold, on_undefined)
    table = confusion_of_columns(columns, threshold, on_undefined) if len(estimates) < len(methods) else None

    def result(name: str) -> Interval:
        if table and name not in estimates:
            return table.interval(name, methods[name], confidence_level=plan.level)
        found = estimates[name]
        warn_if_degenerate(name, found.low, found.high)
        return Interval(*found, methods[name], metric=name, confidence_level=plan.level, n_omitted=columns.n_omitted)

    return result(metric) if isinstance(metric, str) else {name: result(name) for name in methods}


def _using(methods: dict[str, str], *wanted: str) -> list[str]:
    return [name for name, method in methods.items() if method in wanted]


def settled(estimate: Estimate, name: str, columns: Columns, threshold: float, on_undefined: OnUndefined) -> Estimate:
    """Resampling gives NaN for a threshold metric that is undefined on the data; the user's rule may say otherwise."""
    if not math.isnan(estimate.value):
        return estimate
    return estimate._replace(value=getattr(confusion_of_columns(columns, threshold, on_undefined), name))


def cutpoint_interval(
    y_true: Any,
    y_score: Any,
    metric: str = "youden",
    *,
    at_least: Mapping[str, float] | None = None,
    at_most: Mapping[str, float] | None = None,
    confidence_level: float = 0.95,
    n_resamples: int = 2000,
    stratified: bool = False,
    cluster: Any = None,
    rng: Any = None,
    progress: bool = False,
    data: Any = None,
    pos_label: Any = None,
    direction: Direction = "higher",
    sample_weight: Any = None,
    nan_policy: NanPolicy = "raise",
    on_undefined: OnUndefined = "warn",
) -> CutpointInterval:
    """The best threshold with a percentile interval, and the sensitivity and specificity of choosing it, out of bag."""
    check_on_undefined(on_undefined)
    plan = read_plan(confidence_level, n_resamples, stratified, rng, progress)
    groups = None if cluster is None else ("cluster", cluster)
    columns = read_columns(y_true, y_score, data, pos_label, direction, sample_weight, nan_policy, groups)
    columns = in_order(columns)
    units = units_of(columns, stratified)
    best = curve_of_columns(columns, on_undefined).best(metric, at_least=at_least, at_most=at_most)
    goal = read_goal(metric, at_least, at_most)
    chosen, (sensitivity, specificity) = choose_in_resamples(SortedModel(columns, units), units, goal, plan)
    low, high = np.quantile(chosen, [(1 - plan.level) / 2, (1 + plan.level) / 2], method="inverted_cdf").tolist()
    warn_if_degenerate("the threshold", low, high)
    with np.errstate(all="ignore"):
        error = float(chosen.astype(float).std(ddof=1)) if len(chosen) > 1 else math.nan
    return CutpointInterval(
        *(best.threshold, low, high, error, "bootstrap"),
        metric=f"threshold of best {metric}",
        confidence_level=plan.level,
        n_omitted=columns.n_omitted,
        oob_sensitivity=sensitivity,
        oob_specificity=specificity,
    )

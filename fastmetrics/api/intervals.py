"""Confidence intervals for one model."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Literal, Unpack, overload

from fastmetrics.analysis.calibrating import calibration_of
from fastmetrics.analysis.cutpoints import threshold_interval
from fastmetrics.analysis.estimating import intervals
from fastmetrics.api.sources import options_of, rows_within
from fastmetrics.data.keys import Keys
from fastmetrics.data.reading import read
from fastmetrics.data.scores import read_fraction
from fastmetrics.docstrings import with_shared_parameters
from fastmetrics.errors import check_choice
from fastmetrics.inference.methods import FAMILIES
from fastmetrics.inference.plans import Plan
from fastmetrics.metrics.cutpoints import read_rule
from fastmetrics.metrics.metric import needing_queries
from fastmetrics.metrics.spelling import MetricLike, is_one_metric, read_metrics
from fastmetrics.options import MatrixOptions
from fastmetrics.results.calibrations import Calibration
from fastmetrics.results.intervals import CutpointInterval, Interval
from fastmetrics.typing import (
    Average,
    Column,
    DataSource,
    Direction,
    IntervalMethod,
    Label,
    Matrix,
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
    class_axis: int | None = None,
    per: Column | Table | None = None,
    confidence_level: float = 0.95,
    n_resamples: int | None = None,
    stratified: bool = False,
    cluster: Column | None = None,
    rng: Seed = None,
    progress: bool | None = None,
    data: DataSource | None = None,
    pos_label: Label | None = None,
    direction: Direction = "higher",
    from_logits: bool | None = None,
    sample_weight: Column | None = None,
    frequency: Column | None = None,
    nan_policy: NanPolicy = "raise",
    on_undefined: OnUndefined = "warn",
    ignore_index: Label | None = None,
    memory_limit: int | str | None = None,
) -> Interval | dict[str, Interval]:
    """A metric with its confidence interval.

    The interval of a metric that chooses a cut-point allows for that choice.

    Parameters
    ----------
    {outputs}
    metric : str, list of str or dict, default "roc_auc"
        Any metric, or several. A dict names the results.
    method : str, default "robust"
        "robust" picks the method that holds best, and the result names it. It resamples only small samples, and
        metrics that have no derivative. "classic" picks R's: DeLong's for the AUC, Wilson's for a proportion, the log
        method for a ratio, and the percentile bootstrap for the others and whenever there are weights or clusters. Or
        name one: "influence", "delong", "wilson", "exact", "log", "logit", "score", "bootstrap" or "bca".
    {threshold}
    {average}
    {classes}
    {class_axis}
    {per}
    {resampling}
    {usual}
    {memory_limit}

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
    options = options_of(locals())
    plan = Plan.among(locals())
    metrics = read_metrics(metric)
    with rows_within(
        memory_limit,
        metrics,
        plan,
        y_true,
        y_score,
        options,
        threshold=threshold,
        matrix="allowed",
        average=average,
        classes=classes,
        class_axis=class_axis,
        ranked_by=needing_queries(metrics),
        per=Keys.if_given("per", per),
        cluster=cluster,
        for_inference=True,
    ) as rows:
        found = intervals(rows, metrics, plan)
    return next(iter(found.values())) if is_one_metric(metric) else found


@with_shared_parameters
def cutpoint_interval(
    y_true: Column,
    y_score: Column,
    metric: MetricLike = "youden",
    *,
    method: Literal["robust", "classic", "bootstrap"] | None = None,
    at_least: Mapping[str, float] | None = None,
    at_most: Mapping[str, float] | None = None,
    confidence_level: float = 0.95,
    n_resamples: int | None = None,
    stratified: bool = False,
    cluster: Column | None = None,
    rng: Seed = None,
    progress: bool | None = None,
    data: DataSource | None = None,
    pos_label: Label | None = None,
    direction: Direction = "higher",
    from_logits: bool = False,
    sample_weight: Column | None = None,
    frequency: Column | None = None,
    nan_policy: NanPolicy = "raise",
    on_undefined: OnUndefined = "warn",
    ignore_index: Label | None = None,
) -> CutpointInterval:
    """The best threshold with a percentile interval, and how such a choice does on rows that had no say in it.

    Parameters
    ----------
    {rows}
    metric : str, default "youden"
        What the threshold makes best, as for `Curve.best`. It may carry its limit, as ``"recall@fpr=0.1"`` does.
    method : {"robust", "classic", "bootstrap"}, default "robust"
        "robust" widens the percentiles for few cases or clusters, as Student's t does. The others do not.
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
    options = options_of(locals())
    check_choice("method", method, (None, *FAMILIES, "bootstrap"))
    plan = Plan.among(locals())
    rule = read_rule(metric, at_least, at_most)
    return threshold_interval(read(y_true, y_score, options, cluster=cluster, for_inference=True), rule, plan)


@with_shared_parameters
def calibration(
    y_true: Column,
    y_score: Column,
    *,
    method: Literal["robust", "classic"] | None = None,
    confidence_level: float = 0.95,
    cluster: Column | None = None,
    frequency: Column | None = None,
    data: DataSource | None = None,
    pos_label: Label | None = None,
    direction: Direction = "higher",
    from_logits: bool = False,
    sample_weight: Column | None = None,
    nan_policy: NanPolicy = "raise",
    on_undefined: OnUndefined = "warn",
    ignore_index: Label | None = None,
) -> Calibration:
    """Whether predicted probabilities can be taken at their word: on average, in their spread, and at each level.

    Parameters
    ----------
    {y_true}
    y_score : array-like or column name
        The probabilities of the positive class.
    method : {"robust", "classic"}, default "robust"
        "classic" takes the fitted model's own variance, as R does. "robust" takes the sandwich variance instead where
        the rows contradict that, as they do for the intercept when the slope is far from 1.
    confidence_level : float, default 0.95
        Of the intervals and of the band. With `sample_weight` or `cluster` they rest on a sandwich variance.
    cluster : array-like or column name, optional
        A key per row, such as the patient. Rows that share it are not taken to be independent. For masks, by default
        the image.
    {usual}

    Returns
    -------
    Calibration
        A fit that does not exist, as under separation, gives NaN and says why.

    Examples
    --------
    >>> import fastmetrics as fm
    >>> found = fm.calibration([1, 0, 1, 0], [0.1, 0.1, 0.9, 0.9], frequency=[25, 75, 75, 25])
    >>> slope = found.calibration_slope
    >>> round(slope.estimate, 2), round(slope.low, 2), round(slope.high, 2), round(found.ici, 2)
    (0.5, 0.35, 0.65, 0.15)
    """
    options = options_of(locals())
    level = read_fraction(confidence_level, "confidence_level")
    check_choice("method", method, (None, *FAMILIES))
    rows = read(y_true, y_score, options, cluster=cluster, for_inference=True).rows
    return calibration_of(rows, level, on_undefined, method)

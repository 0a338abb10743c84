"""Metrics as plain numbers, the usual evaluation, and the curve."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from typing import Any, Literal, Unpack, overload

from fastmetrics.analysis import measuring
from fastmetrics.analysis.measuring import ROC_AUC, curve_of, evaluation, measure_unread, sorted_unread
from fastmetrics.api.sources import options_of, rows_within
from fastmetrics.data.keys import Keys
from fastmetrics.data.reading import WEIGHTING_OF_AVERAGE, read, read_rows
from fastmetrics.data.thresholds import threshold_for
from fastmetrics.docstrings import with_shared_parameters
from fastmetrics.errors import check_choice
from fastmetrics.metrics.metric import needing_queries
from fastmetrics.metrics.spelling import MetricLike, MetricList, is_one_metric, read_metric, read_metrics
from fastmetrics.options import MatrixOptions, Options
from fastmetrics.results.curves import Curve
from fastmetrics.results.evaluations import Evaluation
from fastmetrics.samples.streamed import sample_of_rows
from fastmetrics.samples.whole import Whole
from fastmetrics.typing import (
    Average,
    Column,
    DataSource,
    Direction,
    Label,
    Matrix,
    NanPolicy,
    OnUndefined,
    Table,
    Threshold,
    Thresholds,
)

AVERAGE_PRECISION = read_metric("average_precision")
GROUP_AUC = replace(ROC_AUC, spelling="group_auc")
AVERAGE_OF_WEIGHTING = {weighting: average for average, weighting in WEIGHTING_OF_AVERAGE.items()}


@overload
def measure(
    y_true: Matrix,
    y_score: Matrix,
    metrics: MetricLike,
    threshold: Thresholds | None = ...,
    **options: Unpack[MatrixOptions],
) -> float: ...
@overload
def measure(
    y_true: Matrix,
    y_score: Matrix,
    metrics: MetricList,
    threshold: Thresholds | None = ...,
    **options: Unpack[MatrixOptions],
) -> dict[str, float]: ...
@with_shared_parameters
def measure(
    y_true: Matrix,
    y_score: Matrix,
    metrics: MetricLike | Iterable[MetricLike],
    threshold: Thresholds | None = None,
    *,
    average: Average | None = None,
    classes: Column | None = None,
    class_axis: int | None = None,
    per: Column | Table | None = None,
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
) -> float | dict[str, float]:
    """One metric or several, by the cheapest route that serves them all, and with no curve in memory.

    Parameters
    ----------
    {outputs}
    metrics : str, list of str or dict
        Each written ``name[:option=value,...][@where]``, or made by `threshold_metric`. A dict names the results.
    {threshold}
    {average}
    {classes}
    {class_axis}
    {per}
    {usual}
    {memory_limit}

    Returns
    -------
    float or dict
        A float for one metric. For a list, a dict by the names as they were written.

    Examples
    --------
    >>> import fastmetrics as fm
    >>> y, score = [1, 1, 0, 1, 0, 0], [0.9, 0.8, 0.7, 0.4, 0.3, 0.1]
    >>> fm.measure(y, score, "precision@k=4")
    0.75
    >>> fm.measure(y, score, ["cost:fp=3,fn=6", "fpr@recall=0.6"])
    {'cost:fp=3,fn=6': 1.5, 'fpr@recall=0.6': 0.0}
    >>> fm.measure([[1, 0], [0, 1], [1, 1]], [[0.9, 0.7], [0.2, 0.8], [0.6, 0.4]], "roc_auc", average="macro")
    0.75
    >>> fm.measure(["ant", "bee", "cat", "cat"], ["ant", "bee", "cat", "bee"], {"hits": "accuracy"})
    {'hits': 0.75}
    """
    options = options_of(locals())
    wanted = read_metrics(metrics)
    is_one = is_one_metric(metrics)
    if len(wanted) == 1 and threshold is None and average is classes is class_axis is per is memory_limit is None:
        ((key, metric),) = wanted.items()
        area = measure_unread(y_true, y_score, metric, options)
        if area is not None:
            return area if is_one else {key: area}
    with rows_within(
        memory_limit,
        wanted,
        None,
        y_true,
        y_score,
        options,
        threshold=threshold,
        matrix="allowed",
        average=average,
        classes=classes,
        class_axis=class_axis,
        per=Keys.if_given("per", per),
        ranked_by=needing_queries(wanted),
    ) as rows:
        values = measuring.measure(rows, wanted)
    return next(iter(values.values())) if is_one else values


@with_shared_parameters
def average_precision(
    y_true: Column,
    y_score: Column,
    *,
    data: DataSource | None = None,
    pos_label: Label | None = None,
    direction: Direction = "higher",
    from_logits: bool = False,
    sample_weight: Column | None = None,
    frequency: Column | None = None,
    nan_policy: NanPolicy = "raise",
    on_undefined: OnUndefined = "warn",
    ignore_index: Label | None = None,
) -> float:
    """The sum of each rise in recall times the precision that it reaches, without interpolation.

    Parameters
    ----------
    {rows}
    {usual}

    Returns
    -------
    float
        Guessing gives the prevalence. The conventional value without positives is 0.

    Examples
    --------
    >>> import fastmetrics as fm
    >>> fm.average_precision([1, 0, 0, 1], [0.9, 0.6, 0.4, 0.1])
    0.75
    """
    sample = _sample_to_sort(y_true, y_score, options_of(locals()))
    return AVERAGE_PRECISION.read(sample).settled(AVERAGE_PRECISION.name, on_undefined)


def _sample_to_sort(y_true: Any, y_score: Any, options: Options) -> Whole:
    return sorted_unread(y_true, y_score, options) or Whole(read_rows(y_true, y_score, options))


@with_shared_parameters
def group_auc(
    y_true: Column,
    y_score: Column,
    groups: Column | Table,
    weighting: Literal["rows", "positives", "uniform"] = "rows",
    *,
    data: DataSource | None = None,
    pos_label: Label | None = None,
    direction: Direction = "higher",
    from_logits: bool = False,
    sample_weight: Column | None = None,
    frequency: Column | None = None,
    nan_policy: NanPolicy = "raise",
    on_undefined: OnUndefined = "warn",
    ignore_index: Label | None = None,
) -> float:
    """The mean AUC of the groups that hold both classes.

    Parameters
    ----------
    {rows}
    groups : array-like, column name, list, dict or table
        One key or several, as for `by_group`.
    weighting : {"rows", "positives", "uniform"}, default "rows"
        What each group's AUC is weighted by.
    {data}
    {pos_label}
    {direction}
    {from_logits}
    {sample_weight}
    {frequency}
    nan_policy : {"raise", "omit"}, default "raise"
        Whether a row with a missing value or key is an error, or is left out.
    on_undefined : {"warn", "nan", "raise"}, default "warn"
        What happens if no group holds both classes.
    {ignore_index}

    Returns
    -------
    float
        The weighted mean.

    Examples
    --------
    >>> import fastmetrics as fm
    >>> fm.group_auc([1, 0, 1, 0], [0.9, 0.2, 0.3, 0.6], ["a", "a", "b", "b"])
    0.5
    """
    options = options_of(locals())
    check_choice("weighting", weighting, AVERAGE_OF_WEIGHTING)
    rows = read(y_true, y_score, options, per=Keys("groups", groups), average=AVERAGE_OF_WEIGHTING[weighting])
    return measuring.measure(rows, {GROUP_AUC.key: GROUP_AUC})[GROUP_AUC.key]


@with_shared_parameters
def evaluate(
    y_true: Column,
    y_score: Column,
    threshold: Threshold | None = None,
    *,
    metrics: MetricLike | Iterable[MetricLike] = (),
    data: DataSource | None = None,
    pos_label: Label | None = None,
    direction: Direction = "higher",
    from_logits: bool = False,
    sample_weight: Column | None = None,
    frequency: Column | None = None,
    nan_policy: NanPolicy = "raise",
    on_undefined: OnUndefined = "warn",
    ignore_index: Label | None = None,
    memory_limit: int | str | None = None,
) -> Evaluation:
    """The areas, the 2x2 table and the best Youden and F1 cut-points, from one sort and with no curve in memory.

    Parameters
    ----------
    {rows}
    {threshold}
    metrics : str or list of str, optional
        Further metrics, such as ``"recall@fpr=0.01"``. The result holds each under its name.
    {usual}
    {memory_limit}

    Returns
    -------
    Evaluation
        Without a 2x2 table if no threshold is given and the scores have no default.

    Examples
    --------
    >>> import fastmetrics as fm
    >>> result = fm.evaluate([1, 1, 0, 0], [0.9, 0.4, 0.6, 0.1], metrics=["f1@best"])
    >>> result.roc_auc, result.specificity, result["f1@best"]
    (0.75, 0.5, 0.8)
    """
    options = options_of(locals())
    wanted = read_metrics(metrics)
    if memory_limit is None and data is None:
        sample = _sample_to_sort(y_true, y_score, options)
        stated = None if threshold is None else threshold_for(sample.columns, threshold, None)
        return evaluation(sample, stated, wanted, on_undefined)
    with rows_within(memory_limit, wanted, None, y_true, y_score, options, threshold=threshold) as rows:
        return evaluation(sample_of_rows(rows.rows), rows.thresholds.get(None), wanted, on_undefined)


@with_shared_parameters
def curve(
    y_true: Column,
    y_score: Column,
    *,
    data: DataSource | None = None,
    pos_label: Label | None = None,
    direction: Direction = "higher",
    from_logits: bool = False,
    sample_weight: Column | None = None,
    frequency: Column | None = None,
    nan_policy: NanPolicy = "raise",
    on_undefined: OnUndefined = "warn",
    ignore_index: Label | None = None,
) -> Curve:
    """The counts at every distinct score, from which come any metric, tables, cut-points and plots.

    Parameters
    ----------
    {rows}
    {usual}

    Returns
    -------
    Curve

    Examples
    --------
    >>> import fastmetrics as fm
    >>> curve = fm.curve([1, 1, 0, 0], [0.9, 0.4, 0.6, 0.1])
    >>> curve.thresholds.tolist(), curve.fpr.tolist()
    ([0.9, 0.6, 0.4, 0.1], [0.0, 0.5, 0.5, 1.0])
    """
    return curve_of(read_rows(y_true, y_score, options_of(locals())), on_undefined)

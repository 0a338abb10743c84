"""`measure`: any metrics, as plain numbers."""

from collections.abc import Iterable
from typing import Unpack, overload

from fastmetrics.docstrings import with_shared_parameters
from fastmetrics.errors import check_on_undefined
from fastmetrics.inputs.columns import read_columns
from fastmetrics.inputs.predictions import warn_if_predicted_labels
from fastmetrics.inputs.scores import read_threshold
from fastmetrics.metrics.metric import uses_call_threshold, values_of
from fastmetrics.metrics.spelling import MetricLike, MetricList, is_one_metric, read_metrics
from fastmetrics.samples.whole import Whole
from fastmetrics.typing import Column, Direction, Label, NanPolicy, OnUndefined, Table, Threshold, UsualOptions


@overload
def measure(
    y_true: Column, y_score: Column, metrics: MetricLike, threshold: Threshold = ..., **options: Unpack[UsualOptions]
) -> float: ...
@overload
def measure(
    y_true: Column, y_score: Column, metrics: MetricList, threshold: Threshold = ..., **options: Unpack[UsualOptions]
) -> dict[str, float]: ...
@with_shared_parameters
def measure(
    y_true: Column,
    y_score: Column,
    metrics: MetricLike | Iterable[MetricLike],
    threshold: Threshold = 0.5,
    *,
    data: Table | None = None,
    pos_label: Label | None = None,
    direction: Direction = "higher",
    sample_weight: Column | None = None,
    nan_policy: NanPolicy = "raise",
    on_undefined: OnUndefined = "warn",
) -> float | dict[str, float]:
    """One metric or several, by the cheapest route that serves them all, and with no curve in memory.

    Parameters
    ----------
    {rows}
    metrics : str or list of str
        Each written ``name[:option=value,...][@where]``, or made by `threshold_metric`.
    {threshold}
    {usual}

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
    """
    check_on_undefined(on_undefined)
    wanted = read_metrics(metrics)
    threshold = read_threshold(threshold)
    columns = read_columns(y_true, y_score, data, pos_label, direction, sample_weight, nan_policy)
    if uses_call_threshold(wanted):
        warn_if_predicted_labels(columns, threshold, pos_label)
    values = values_of(Whole(columns, threshold), wanted, on_undefined)
    return next(iter(values.values())) if is_one_metric(metrics) else values

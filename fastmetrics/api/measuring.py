"""`measure`: any metrics, as plain numbers."""

from collections.abc import Iterable
from typing import Unpack, overload

from fastmetrics.api.averages import Averaged, is_matrix_call
from fastmetrics.api.per_group import PerGroup, is_per_call
from fastmetrics.data.columns import read_columns
from fastmetrics.data.keys import read_grouped
from fastmetrics.data.labelled import read_labelled
from fastmetrics.data.thresholds import threshold_for
from fastmetrics.docstrings import with_shared_parameters
from fastmetrics.errors import check_on_undefined
from fastmetrics.metrics.metric import needing_threshold, values_of
from fastmetrics.metrics.spelling import MetricLike, MetricList, is_one_metric, read_metrics
from fastmetrics.samples.whole import Whole
from fastmetrics.typing import (
    Average,
    Column,
    Direction,
    Label,
    Matrix,
    MatrixOptions,
    NanPolicy,
    OnUndefined,
    Table,
    Thresholds,
)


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
    per: Column | Table | None = None,
    data: Table | None = None,
    pos_label: Label | None = None,
    direction: Direction = "higher",
    from_logits: bool | None = None,
    sample_weight: Column | None = None,
    frequency: Column | None = None,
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
    {average}
    {classes}
    {per}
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
    >>> fm.measure([[1, 0], [0, 1], [1, 1]], [[0.9, 0.7], [0.2, 0.8], [0.6, 0.4]], "roc_auc", average="macro")
    0.75
    """
    check_on_undefined(on_undefined)
    wanted = read_metrics(metrics)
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
            frequency=frequency,
            argument="per",
            from_logits=from_logits,
        )
        cutoff = threshold_for(columns, threshold, needing_threshold(wanted))
        values = PerGroup(columns, average, on_undefined).values(wanted, cutoff)
    elif is_matrix_call(y_true, y_score, data, average, classes):
        labelled = read_labelled(
            y_true,
            y_score,
            vector_kind="multiclass",
            threshold=threshold,
            classes=classes,
            data=data,
            pos_label=pos_label,
            direction=direction,
            from_logits=from_logits,
            sample_weight=sample_weight,
            frequency=frequency,
            nan_policy=nan_policy,
        )
        values = Averaged(labelled, wanted, average, on_undefined).values()
    else:
        columns = read_columns(
            y_true,
            y_score,
            data,
            pos_label,
            direction,
            sample_weight,
            nan_policy,
            frequency=frequency,
            from_logits=from_logits,
        )
        cutoff = threshold_for(columns, threshold, needing_threshold(wanted))
        values = values_of(Whole(columns, cutoff), wanted, on_undefined)
    return next(iter(values.values())) if is_one_metric(metrics) else values

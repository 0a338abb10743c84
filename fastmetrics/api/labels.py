"""Tables with a row per column of a matrix: markers, labels or classes."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from fastmetrics.api.groups import DEFAULT_METRICS
from fastmetrics.api.readings import read_for
from fastmetrics.data.labelled import Labelled, read_labelled, with_a_class_per_row
from fastmetrics.docstrings import with_shared_parameters
from fastmetrics.errors import InputError, check_on_undefined
from fastmetrics.metrics.metric import Metric
from fastmetrics.metrics.spelling import MetricLike, read_metrics
from fastmetrics.results.group_tables import as_column, figures_of, group_table, join_figures
from fastmetrics.samples.segments import sample_of
from fastmetrics.typing import Column, Direction, Label, Matrix, NanPolicy, OnUndefined, Table, Thresholds

if TYPE_CHECKING:
    import pyarrow as pa

MOST_CLASSES = 10_000  # in a k by k table


@with_shared_parameters
def by_column(
    y_true: Matrix,
    matrix_or_table: Matrix,
    metrics: MetricLike | Iterable[MetricLike] = DEFAULT_METRICS,
    threshold: Thresholds | None = None,
    *,
    data: Table | None = None,
    pos_label: Label | None = None,
    direction: Direction = "higher",
    from_logits: bool | None = None,
    sample_weight: Column | None = None,
    frequency: Column | None = None,
    nan_policy: NanPolicy = "raise",
    on_undefined: OnUndefined = "warn",
) -> "pa.Table":
    """Metrics for each column of scores: many markers against one outcome, or each label of a multilabel model.

    Parameters
    ----------
    y_true : array-like of shape (n,) or (n, k)
        One label per row for all the columns, or a matrix of labels like the scores. It may be sparse.
    matrix_or_table : array-like of shape (n, k), table, or list of column names
        The scores, dense or sparse. With ``nan_policy="omit"``, a missing cell is dropped from its own column only.
    metrics : str or list of str, default ("roc_auc", "average_precision")
        Any metrics.
    threshold : float, or one per column, optional
        Scores that reach it are called positive, for metrics of the 2x2 table that have no ``@``. By default 0.5 for
        scores within [0, 1] and under `from_logits`; other scores have no default.
    {usual}

    Returns
    -------
    pyarrow.Table
        A row per column, in their order: ``group`` (its name or number), ``n_pos``, ``n_neg`` and the metrics, with
        ``<metric>_threshold`` for one that chooses a cut-point. An undefined value is NaN.

    Examples
    --------
    >>> import fastmetrics as fm
    >>> labels, scores = [[1, 0], [0, 1], [1, 1]], [[0.9, 0.7], [0.2, 0.8], [0.6, 0.4]]
    >>> fm.by_column(labels, scores, "roc_auc")["roc_auc"].to_pylist()
    [1.0, 0.5]
    """
    check_on_undefined(on_undefined)
    wanted = read_metrics(metrics)
    labelled = read_labelled(
        y_true,
        matrix_or_table,
        vector_kind="shared",
        threshold=threshold,
        data=data,
        pos_label=pos_label,
        direction=direction,
        from_logits=from_logits,
        sample_weight=sample_weight,
        frequency=frequency,
        nan_policy=nan_policy,
    )
    return table_of_labelled(labelled, wanted, on_undefined)


@with_shared_parameters
def by_class(
    y_true: Column,
    y_score: Matrix,
    metrics: MetricLike | Iterable[MetricLike] = DEFAULT_METRICS,
    *,
    classes: Column | None = None,
    data: Table | None = None,
    pos_label: Label | None = None,
    direction: Direction = "higher",
    from_logits: bool | None = None,
    sample_weight: Column | None = None,
    frequency: Column | None = None,
    nan_policy: NanPolicy = "raise",
    on_undefined: OnUndefined = "warn",
) -> "pa.Table":
    """Metrics for each class against the rest.

    Parameters
    ----------
    {multiclass}
    metrics : str or list of str, default ("roc_auc", "average_precision")
        Any metrics. One of the 2x2 table calls each row's best score, unless it has an ``@``.
    {classes}
    {usual}

    Returns
    -------
    pyarrow.Table
        As from `by_column`, with the class as ``group``.

    Examples
    --------
    >>> import fastmetrics as fm
    >>> scores = [[0.7, 0.2, 0.1], [0.5, 0.3, 0.2], [0.1, 0.1, 0.8]]
    >>> table = fm.by_class(["ant", "bee", "cat"], scores, "recall")
    >>> table["group"].to_pylist(), table["recall"].to_pylist()
    (['ant', 'bee', 'cat'], [1.0, 0.0, 1.0])
    """
    check_on_undefined(on_undefined)
    wanted = read_metrics(metrics)
    labelled = _read_multiclass(
        y_true, y_score, classes, data, pos_label, direction, from_logits, sample_weight, frequency, nan_policy
    )
    return table_of_labelled(labelled, wanted, on_undefined)


@with_shared_parameters
def class_confusion(
    y_true: Column,
    y_score: Matrix,
    *,
    classes: Column | None = None,
    data: Table | None = None,
    pos_label: Label | None = None,
    direction: Direction = "higher",
    from_logits: bool | None = None,
    sample_weight: Column | None = None,
    frequency: Column | None = None,
    nan_policy: NanPolicy = "raise",
    on_undefined: OnUndefined = "warn",
) -> "pa.Table":
    """The k by k table of actual against predicted classes. Each row is called as the class of its best score.

    Parameters
    ----------
    {multiclass}
    {classes}
    {usual}

    Returns
    -------
    pyarrow.Table
        A row per class: its name as ``actual``, then its rows, or their weight, under each predicted class.

    Examples
    --------
    >>> import fastmetrics as fm
    >>> fm.class_confusion(["ant", "bee", "bee"], [[0.7, 0.3], [0.6, 0.4], [0.1, 0.9]]).to_pydict()
    {'actual': ['ant', 'bee'], 'ant': [1, 1], 'bee': [0, 1]}
    """
    import pyarrow as pa

    check_on_undefined(on_undefined)
    labelled = _read_multiclass(
        y_true, y_score, classes, data, pos_label, direction, from_logits, sample_weight, frequency, nan_policy
    )
    size, rows = len(labelled.names), labelled.rows
    if size > MOST_CLASSES:
        raise InputError(f"There are {size:,} classes; the most in a k by k table is {MOST_CLASSES:,}. Use by_class.")
    called = np.asarray(labelled.with_decisions().top_columns)[rows.scores]
    actual = np.asarray(labelled.labels)[rows.scores].astype(np.int64)
    counts = np.bincount(called + size * actual, rows.weights, size * size)
    counts = counts if rows.is_weighted else counts.astype(np.int64, copy=False)
    columns = [as_column(labelled.names), *counts.reshape(size, size).T]
    names = ["actual", *map(str, labelled.names)]
    return pa.table(columns, names=names, metadata={"n_omitted": str(rows.n_omitted)})


def _read_multiclass(
    y_true: Any,
    y_score: Any,
    classes: Any,
    data: Any,
    pos_label: Any,
    direction: Direction,
    from_logits: bool | None,
    sample_weight: Any,
    frequency: Any,
    nan_policy: NanPolicy,
) -> Labelled:
    labelled = read_labelled(
        y_true,
        y_score,
        vector_kind="multiclass",
        classes=classes,
        data=data,
        pos_label=pos_label,
        direction=direction,
        from_logits=from_logits,
        sample_weight=sample_weight,
        frequency=frequency,
        nan_policy=nan_policy,
    )
    return with_a_class_per_row(labelled, "This table")


def table_of_labelled(labelled: Labelled, metrics: Mapping[str, Metric], on_undefined: OnUndefined) -> "pa.Table":
    labelled = read_for(labelled, metrics, by_label=True)
    for key, metric in metrics.items():
        if labelled.kind == "multiclass" and metric.top_classes:
            raise InputError(f"{key} is one figure for all the classes; take it with fm.measure.")
    figures = labelled.map(lambda batch: figures_of(sample_of(batch), metrics), compact=True)
    return group_table(labelled.names, join_figures(figures), labelled.rows.n_omitted, on_undefined)

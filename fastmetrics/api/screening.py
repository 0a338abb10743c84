"""Many score columns against the same labels. Each column is treated as a group."""

from collections.abc import Iterable, Mapping
from functools import partial
from itertools import chain, pairwise
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from fastmetrics import threads
from fastmetrics.api.groups import DEFAULT_METRICS
from fastmetrics.docstrings import with_shared_parameters
from fastmetrics.errors import InputError, check_on_undefined
from fastmetrics.inputs.columns import Columns, missing_error, read_columns
from fastmetrics.inputs.matrices import flatten, read_matrix
from fastmetrics.inputs.predictions import misread_labels, warn_of_labels
from fastmetrics.inputs.scores import read_scores, read_threshold
from fastmetrics.kernels.compiler import Array
from fastmetrics.metrics.metric import Metric, uses_call_threshold
from fastmetrics.metrics.spelling import MetricLike, read_metrics
from fastmetrics.results.group_tables import Figures, figures_of, group_table, join_figures
from fastmetrics.samples.grouped import Grouped
from fastmetrics.typing import (
    Column,
    Direction,
    Label,
    NanPolicy,
    OnUndefined,
    Table,
    Threshold,
)

if TYPE_CHECKING:
    import pyarrow as pa


class Screened(NamedTuple):
    """A batch of columns."""

    figures: Figures
    missing: Array
    """A row of flags per column."""
    misread: list[list[Any]]
    """For each column, its distinct scores if they are predicted labels that the threshold mistakes."""


@with_shared_parameters
def by_column(
    y_true: Column,
    matrix_or_table: ArrayLike | Table,
    metrics: MetricLike | Iterable[MetricLike] = DEFAULT_METRICS,
    threshold: Threshold = 0.5,
    *,
    data: Table | None = None,
    pos_label: Label | None = None,
    direction: Direction = "higher",
    sample_weight: Column | None = None,
    nan_policy: NanPolicy = "raise",
    on_undefined: OnUndefined = "warn",
) -> "pa.Table":
    """Metrics for each of many score columns, such as candidate markers, against the same labels.

    Parameters
    ----------
    {y_true}
    matrix_or_table : 2-D array, table or list of column names
        A column per score. With `data`, a list names its columns.
    metrics : str or iterable of str, default ("roc_auc", "average_precision")
        Any metrics. One that chooses a cut-point, such as ``"f1@best"``, chooses it for each column.
    {threshold}
    {data}
    {pos_label}
    {direction}
    {sample_weight}
    nan_policy : {"raise", "omit"}, default "raise"
        Whether a missing value is an error, or is left out. A missing score is left out of its own column only.
    on_undefined : {"warn", "nan", "raise"}, default "warn"
        An undefined value is NaN in the table, or an error under "raise".

    Returns
    -------
    pyarrow.Table
        As from `by_group`, with a row per score column in the order given. `group` holds its name or position.

    Examples
    --------
    >>> import fastmetrics as fm
    >>> markers = {"crp": [9, 4, 6, 1], "age": [70, 65, 50, 45]}
    >>> fm.by_column([1, 1, 0, 0], markers, "roc_auc").to_pydict()
    {'group': ['crp', 'age'], 'n_pos': [2, 2], 'n_neg': [2, 2], 'roc_auc': [0.75, 1.0]}
    """
    check_on_undefined(on_undefined)
    wanted = read_metrics(metrics)
    threshold = read_threshold(threshold)
    matrix = read_matrix(matrix_or_table, data)
    # Row numbers stand in for the scores, and so tell which rows are kept.
    rows = read_columns(y_true, matrix.row_numbers(), data, pos_label, direction, sample_weight, nan_policy)
    screen = partial(_screen, rows=rows, length=matrix.rows, metrics=wanted, threshold=threshold, pos_label=pos_label)
    parts = threads.run(screen, matrix.batches)
    if nan_policy == "raise":
        _refuse_missing_scores(parts, matrix.names)
    _warn_of_first_misread_column(parts, matrix.names, threshold, pos_label)
    figures = join_figures([part.figures for part in parts])
    if not (figures.columns["n_pos"].any() or figures.columns["n_neg"].any()):
        raise InputError("There are no rows left: every score is missing. Check the columns.")
    return group_table(matrix.names, figures, rows.n_omitted, on_undefined)


def _screen(
    batch: Any, *, rows: Columns, length: int, metrics: Mapping[str, Metric], threshold: float, pos_label: Label | None
) -> Screened:
    """The figures of a few columns. `length` counts all rows of the matrix, and `rows` holds those that are kept."""
    vector = flatten(batch)
    kept_rows = rows.scores
    missing = np.zeros(len(vector.values), bool).reshape(-1, length)
    if vector.missing is not None:  # a gap in a row of weight zero is no gap
        missing[:, kept_rows] = vector.missing.reshape(-1, length)[:, kept_rows]

    # One long data set, with an entry for each score that is present, grouped by its column.
    column_of_entry, row_of_entry = np.nonzero(~missing[:, kept_rows])
    scores, scale = read_scores(vector, rows.scale.direction)
    entries = rows.take(row_of_entry)
    entries = entries._replace(scores=scores[column_of_entry * length + entries.scores], scale=scale)
    sizes = np.bincount(column_of_entry, minlength=len(missing))

    misread: list[list[Any]] = [[] for _ in sizes]
    if pos_label is not None and uses_call_threshold(metrics):
        each_column = (entries.take(slice(start, stop)) for start, stop in pairwise([0, *sizes.cumsum()]))
        misread = [misread_labels(column, threshold, pos_label) for column in each_column]
    figures = figures_of(Grouped(entries, column_of_entry, len(sizes), threshold), metrics)
    return Screened(figures, missing, misread)


def _refuse_missing_scores(parts: list[Screened], names: list[Any]) -> None:
    if not any(part.missing.any() for part in parts):
        return
    missing = np.concatenate([part.missing for part in parts])
    first_column = int(missing.any(axis=1).argmax())
    gaps = missing[first_column]
    raise missing_error(f"column {names[first_column]!r}", gaps.sum(), int(gaps.argmax()))


def _warn_of_first_misread_column(
    parts: list[Screened], names: list[Any], threshold: float, pos_label: Label | None
) -> None:
    for name, labels in zip(names, chain.from_iterable(part.misread for part in parts)):
        if labels:
            warn_of_labels(labels, threshold, pos_label, f"column {name!r}")
            return

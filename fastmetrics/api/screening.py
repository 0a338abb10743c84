"""Many score columns against the same labels. Each column is treated as a group."""

from collections.abc import Iterable, Mapping
from functools import partial
from itertools import chain, pairwise
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from fastmetrics import threads
from fastmetrics.api.groups import DEFAULT_METRICS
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
from fastmetrics.typing import Direction, NanPolicy, OnUndefined

if TYPE_CHECKING:
    import pyarrow as pa


class Screened(NamedTuple):
    """A batch of columns."""

    figures: Figures
    missing: Array
    """A row of flags per column."""
    misread: list[list[Any]]
    """For each column, its distinct scores if they are predicted labels that the threshold mistakes."""


def by_column(
    y_true: Any,
    matrix_or_table: Any,
    metrics: MetricLike | Iterable[MetricLike] = DEFAULT_METRICS,
    threshold: float = 0.5,
    *,
    data: Any = None,
    pos_label: Any = None,
    direction: Direction = "higher",
    sample_weight: Any = None,
    nan_policy: NanPolicy = "raise",
    on_undefined: OnUndefined = "warn",
) -> "pa.Table":
    """`by_group`'s table with a row per score column, in order. A missing score is omitted from its own column."""
    check_on_undefined(on_undefined)
    wanted = read_metrics(metrics)
    threshold = read_threshold(threshold)
    matrix = read_matrix(matrix_or_table, data)
    # Row numbers stand in for the scores, and so tell which rows are kept.
    rows = read_columns(y_true, matrix.row_numbers(), data, pos_label, direction, sample_weight, nan_policy)
    uses_threshold = uses_call_threshold(wanted)
    screen = partial(_screen, rows, matrix.rows, wanted, threshold, pos_label if uses_threshold else None)
    parts = threads.run(screen, matrix.batches)
    if nan_policy == "raise" and any(part.missing.any() for part in parts):
        missing = np.concatenate([part.missing for part in parts])
        first = int(missing.any(axis=1).argmax())
        raise missing_error(f"column {matrix.names[first]!r}", missing[first].sum(), int(missing[first].argmax()))
    for name, labels in zip(matrix.names, chain.from_iterable(part.misread for part in parts)):
        if labels:
            warn_of_labels(labels, threshold, pos_label, f"column {name!r}")
            break
    figures = join_figures([part.figures for part in parts])
    if not (figures.columns["n_pos"].any() or figures.columns["n_neg"].any()):
        raise InputError("There are no rows left: every score is missing. Check the columns.")
    return group_table(matrix.names, figures, rows.n_omitted, on_undefined)


def _screen(
    rows: Columns, length: int, metrics: Mapping[str, Metric], threshold: float, pos_label: Any, batch: Any
) -> Screened:
    """With a `pos_label`, it also looks for columns of predicted labels."""
    vector = flatten(batch)
    missing = np.zeros(len(vector.values), bool).reshape(-1, length)
    if vector.missing is not None:  # a gap in a row of weight zero is no gap
        missing[:, rows.scores] = vector.missing.reshape(-1, length)[:, rows.scores]
    column, row = np.nonzero(~missing[:, rows.scores])
    sizes = np.bincount(column, minlength=len(missing))
    misread: list[list[Any]] = [[]] * len(sizes)
    scores, scale = read_scores(vector, rows.scale.direction)
    cells = rows.take(row)
    cells = cells._replace(scores=scores[column * length + cells.scores], scale=scale)
    if pos_label is not None:
        each_column = (cells.take(slice(start, stop)) for start, stop in pairwise([0, *sizes.cumsum()]))
        misread = [misread_labels(each, threshold, pos_label) for each in each_column]
    return Screened(figures_of(Grouped(cells, column, len(sizes), threshold), metrics), missing, misread)
